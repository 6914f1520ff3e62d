/*
 * The bounds on a tail of a chance, from its two Betas. Each row is mirrored so that Beta(a + s, b)
 * is the one that lies further from the threshold, which is then on its left. For a small whole s,
 * the tail of Beta(a, b + s) follows by a recurrence of positive terms. Otherwise it takes a lane.
 */

#define MOST_RECURRENCE_S 4
#define LEAST_RECURRENCE_X 1e-20 /* it divides by powers of x */
/* Between these log-kernels the first tail underflows, though the second may not. */
#define UNDERFLOW_FROM -650
#define BOTH_VANISH_FROM -1600
/* The recurrence gives an upper tail as 1 minus a multiple of the kernel, whose error is about
   10 - log(kernel) roundings. The difference may have so many. Only a < 1 leads to more. */
#define MOST_ROUNDINGS 250
/* The rounding of an excess in plain doubles grows with the smaller parameter. Up to here it
   changes no tail by more than 1e-11 of itself. */
#define PLAIN_EXCESS_TO 5000

INLINE double lost_in_sum(double p, double q)
{
    return at_most(p, q) - ((p + q) - at_least(p, q));
}

/* The excess of Beta(a + s, b) at x = 1 - y, of which the smaller is exact. */
INLINE double exact_excess(double a, double s, double b, double x, double y)
{
    double first = a + s, first_rest = lost_in_sum(a, s);
    double total = first + b, total_rest = lost_in_sum(first, b) + first_rest;
    double point = x <= y ? x : y, count = x <= y ? first : b, rest = x <= y ? first_rest : 0;
    double excess = fma(total, point, -count) + (total_rest * point - rest);
    return x <= y ? excess : -excess;
}

/* The tails of Beta(a + s, b), at the points that the lanes hold. */
INLINE void shifted_tails(const double *a, const double *s, const double *b, ptrdiff_t n,
                          BetaLanes *restrict lanes)
{
    double leeway[BETA_ROOM];
    EACH_LANE(n) {
        lanes->a[i] = a[i] + s[i], lanes->b[i] = b[i];
        leeway[i] = PLAIN_EXCESS_TO - at_most(a[i] + s[i], b[i]);
    }
    find_excesses(lanes, n);
    EACH_VECTOR(n) {
        if (any_below(leeway + start, 0))
            ONE_VECTOR(start) {
                double exact = exact_excess(a[i], s[i], b[i], lanes->x[i], lanes->y[i]);
                lanes->excess[i] = leeway[i] < 0 ? exact : lanes->excess[i];
            }
    }
    find_peaks(lanes, n);
    find_tails(lanes, n);
}

/* What the lower tail gains when a whole s moves from a to b; NaN for any other s. */
INLINE void find_gains(const BetaLanes *lanes, const double *s, ptrdiff_t n, double *restrict gain)
{
    double term[BETA_ROOM], total[BETA_ROOM];
    const double *a = lanes->a, *b = lanes->b, *x = lanes->x, *y = lanes->y;
    int64_t any_more = 0;
    EACH_LANE(n) {
        total[i] = term[i] = lanes->kernel[i] / (x[i] * b[i]);
        gain[i] = s[i] == 1 ? total[i] : NAN;
        any_more |= s[i] >= 2;
    }
    for (double k = 2; any_more && k <= MOST_RECURRENCE_S; k++) {
        any_more = 0;
        EACH_LANE(n) {
            term[i] *= y[i] * (a[i] - (k - 1)) / (x[i] * (b[i] + (k - 1)));
            total[i] += term[i];
            double sum = total[i], earlier = gain[i];
            gain[i] = s[i] == k ? sum : earlier;
            any_more |= s[i] > k;
        }
    }
}

/* For padded rows. Those that are not taken get bounds of no meaning. */
INLINE void inner_tails(ChanceRows *restrict rows, const double *is_taken, ptrdiff_t n, int above)
{
    BetaLanes lanes;
    Chosen chosen;
    double a[BETA_ROOM], b[BETA_ROOM], s[BETA_ROOM], wants_below[BETA_ROOM];
    double first[BETA_ROOM], second[BETA_ROOM], needs_lane[BETA_ROOM];
    double gains[BETA_ROOM], if_mirrored = above ? 1 : 0;
    EACH_LANE(n) { /* A row that is not taken stands in as two point masses. */
        double p = rows->inside[i], q = rows->outside[i], t = rows->s[i], u = rows->u[i];
        p = is_taken[i] > 0 ? p : 0, q = is_taken[i] > 0 ? q : 0;
        /* A zero count goes to a, so that the second Beta is the point mass. */
        double side = at_most(p, q) > 0 ? u * (p + q + t) - (p + 0.5 * t) : p - q;
        a[i] = side > 0 ? q : p, b[i] = side > 0 ? p : q, s[i] = t;
        lanes.x[i] = side > 0 ? 1 - u : u, lanes.y[i] = side > 0 ? u : 1 - u;
        wants_below[i] = side > 0 ? if_mirrored : 1 - if_mirrored;
    }
    shifted_tails(a, s, b, n, &lanes);
    find_gains(&lanes, s, n, gains);
    EACH_LANE(n) {
        double gain = gains[i], log_kernel = lanes.log_kernel[i];
        gain = (log_kernel > BOTH_VANISH_FROM) & (log_kernel < UNDERFLOW_FROM) ? NAN : gain;
        gains[i] = lanes.x[i] > LEAST_RECURRENCE_X ? gain : NAN;
    }
    EACH_LANE(n) {
        double below = lanes.below[i], over = lanes.above[i];
        double sum = at_most(below + gains[i], 1), difference = over - gains[i];
        double roundings = (1 - difference) * (10 - at_most(lanes.log_kernel[i], 0));
        difference = roundings > MOST_ROUNDINGS * difference ? NAN : difference;
        first[i] = wants_below[i] > 0 ? below : over;
        second[i] = wants_below[i] > 0 ? sum : difference;
    }
    EACH_LANE(n) {
        double same = first[i], moved = second[i], of_mass = wants_below[i];
        moved = s[i] == 0 ? same : moved;
        second[i] = a[i] > 0 ? moved : of_mass;
    }
    EACH_LANE(n) needs_lane[i] = second[i] == second[i] ? 0 : 1;
    choose_lanes(needs_lane, n, &chosen);
    if (chosen.count) { /* Beta(a, b + s) is the mirror image of Beta(b + s, a). */
        double p[BETA_ROOM], q[BETA_ROOM], x[BETA_ROOM], y[BETA_ROOM];
        gather_lanes(&chosen, b, p), gather_lanes(&chosen, a, q), gather_lanes(&chosen, rows->s, s);
        gather_lanes(&chosen, lanes.y, x), gather_lanes(&chosen, lanes.x, y);
        EACH_LANE(chosen.count) lanes.x[i] = x[i], lanes.y[i] = y[i];
        shifted_tails(p, s, q, chosen.count, &lanes);
        for (ptrdiff_t i = 0; i < chosen.count; i++) {
            ptrdiff_t row = chosen.places[i];
            second[row] = (wants_below[row] > 0 ? lanes.above : lanes.below)[i];
        }
    }
    EACH_LANE(n) {
        double one = first[i], other = second[i], lower = at_most(one, other);
        rows->lower[i] = other == other ? lower : NAN;
        rows->upper[i] = at_least(one, other);
    }
}

static TARGET void chance_tails(ChanceRows *restrict rows, ptrdiff_t n, int above)
{
    double is_taken[BETA_ROOM], at_zero = above ? 1 : 0;
    int64_t any_taken = 0;
    pad_lanes(rows->inside, n), pad_lanes(rows->outside, n);
    pad_lanes(rows->s, n), pad_lanes(rows->u, n);
    EACH_LANE(n) {
        double p = rows->inside[i], q = rows->outside[i], t = rows->s[i], u = rows->u[i];
        int suits = suits_lanes(p + t, q) & suits_lanes(p, q + t) & (u >= LEAST_POINT) & (u < 1);
        is_taken[i] = suits ? 1 : 0;
        rows->lower[i] = rows->upper[i] = NAN;
    }
    EACH_LANE(n) any_taken |= is_taken[i] > 0;
    if (any_taken)
        inner_tails(rows, is_taken, n, above);
    EACH_LANE(n) { /* Only a precise chance can have mass at 0 itself. That is the caller's. */
        double u = rows->u[i], lower = rows->lower[i], upper = rows->upper[i];
        double outer = (u <= 0) & (rows->inside[i] + rows->s[i] > 0) ? at_zero : NAN;
        outer = u >= 1 ? 1 - at_zero : outer;
        rows->lower[i] = is_taken[i] > 0 ? lower : outer;
        rows->upper[i] = is_taken[i] > 0 ? upper : outer;
    }
}
