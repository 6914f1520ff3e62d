/* The quantiles of a block of Betas, by Halley's method on log(lower tail) against log(x / y). That
   is concave. No bracket is kept: the caller's scalar search is the safeguard. */

#define MOST_QUANTILE_ROUNDS 12
/* Halley's step from this error in log(tail), if it is so short, leaves 1e-14. */
#define SETTLED_ERROR 2e-5
#define SETTLED_STEP 5e-5
/* A longer step from LEAST_POINT, in log(x / y), ends well below the least double. */
#define STEP_TO_ZERO 90

/* The excess at the quantile, by the Cornish-Fisher expansion to the kurtosis. */
INLINE double guess_excess(double a, double b, double z)
{
    double n = a + b, root = sqrt(a * b / (n + 1)), skew = 2 * (b - a) / ((n + 2) * root);
    double kurtosis = (1.5 * skew * skew * (n + 2) - 6) / (n + 3);
    z += skew * (z * z - 1) * (1.0 / 6) +
         z * (kurtosis * (z * z - 3) * (1.0 / 24) - skew * skew * (2 * z * z - 5) * (1.0 / 36));
    return at_most(at_least(root * z, -0.97 * a), 0.97 * b);
}

/* Sets a lane's point by the odds of part to rest. */
INLINE void place_point(BetaLanes *lanes, ptrdiff_t i, double part, double rest)
{
    lanes->x[i] = at_least(part / (part + rest), LEAST_POINT);
    lanes->y[i] = at_least(rest / (part + rest), LEAST_POINT);
}

/* For one vector's lanes with no leeway. The tail near 0 is about x^a / (a B(a, b)), and that near
   1 is alike. With b < 1 < a, the first lacks a factor y^(b - 1), at a typical y. */
INLINE void guess_from_ends(BetaLanes *restrict lanes, const double *log_tail, const double *leeway,
                            ptrdiff_t start)
{
    double log_beta[BETA_ROOM], from_zero[BETA_ROOM], from_one[BETA_ROOM];
    const double *a = lanes->a, *b = lanes->b;
    ONE_VECTOR(start) {
        log_beta[i] = -a[i] * log_one_plus(b[i] / a[i]) - b[i] * log_one_plus(a[i] / b[i]) -
                      lanes->log_peak[i];
    }
    ONE_VECTOR(start) {
        double lacking = at_least(1 - b[i], 0) * scaled_log(at_most(2 / (a[i] + 1), 1), 0);
        double log_x = (log_tail[i] + scaled_log(a[i], 0) + log_beta[i] + lacking) / a[i];
        from_zero[i] = at_most(log_x, -0.6 / at_least(a[i], 1));
    }
    ONE_VECTOR(start) {
        double above = -exponential(log_tail[i]).minus_one;
        from_one[i] = at_most((scaled_log(above * b[i], 0) + log_beta[i]) / b[i], 0);
    }
    ONE_VECTOR(start) {
        Exponential x = exponential(from_zero[i]);
        double y = exponential(from_one[i]).value, old_x = lanes->x[i], old_y = lanes->y[i];
        double reach = b[i] < 1 ? y * at_least(a[i], 1) : 1;
        double new_x = reach < 0.5 ? 1 - y : x.value, new_y = reach < 0.5 ? y : -x.minus_one;
        lanes->x[i] = leeway[i] < 0 ? at_least(new_x, LEAST_POINT) : old_x;
        lanes->y[i] = leeway[i] < 0 ? at_least(new_y, LEAST_POINT) : old_y;
    }
}

/* Moves each point, and flags the lanes that go on. The others hold their quantile, or NaN. */
static TARGET void step_to_quantiles(BetaLanes *restrict lanes, const double *log_tail, ptrdiff_t n,
                                     double *restrict is_open)
{
    double errors[BETA_ROOM], steps[BETA_ROOM], is_beyond[BETA_ROOM];
    EACH_LANE(n) errors[i] = scaled_log(at_least(lanes->below[i], 1e-300), 0) - log_tail[i];
    EACH_LANE(n) {
        double error = errors[i], slope = at_least(lanes->kernel[i] / lanes->below[i], 1e-300);
        double bent = slope + 0.5 * error * (lanes->excess[i] + slope);
        double step = -error / at_least(bent, 0.5 * slope);
        double longest = at_most(3 / at_most(at_most(lanes->a[i], lanes->b[i]), 1), 600);
        double ahead = error > 0 ? lanes->x[i] : lanes->y[i];
        steps[i] = at_most(at_least(step, -longest), longest);
        int is_far = fabs(error) > STEP_TO_ZERO * slope + 1e-12;
        is_beyond[i] = (ahead == LEAST_POINT) & is_far ? 1 : 0;
        is_open[i] = (fabs(error) > SETTLED_ERROR) | (fabs(step) > SETTLED_STEP) ? 1 : 0;
    }
    EACH_LANE(n) place_point(lanes, i, lanes->x[i] * exponential(steps[i]).value, lanes->y[i]);
    EACH_LANE(n) { /* A quantile between LEAST_POINT and 0 is the caller's. */
        double x = lanes->x[i], y = lanes->y[i], at_zero = errors[i] > 0 ? 1 : 0;
        x = (at_most(x, y) == LEAST_POINT) & (is_open[i] == 0) ? NAN : x;
        lanes->x[i] = is_beyond[i] > 0 ? 1 - at_zero : x;
        lanes->y[i] = is_beyond[i] > 0 ? at_zero : y;
        is_open[i] = is_beyond[i] > 0 ? 0 : is_open[i];
    }
}

static TARGET void beta_quantiles(BetaTargets *restrict targets, ptrdiff_t n)
{
    BetaLanes lanes;
    Chosen open;
    double log_tail[BETA_ROOM], is_open[BETA_ROOM], is_taken[BETA_ROOM], leeway[BETA_ROOM];
    ptrdiff_t places[BETA_ROOM], count = n;
    pad_lanes(targets->a, n), pad_lanes(targets->b, n);
    pad_lanes(targets->log_tail, n), pad_lanes(targets->deviate, n);
    EACH_LANE(n) { /* A Beta out of range stands in as the uniform. */
        double a = targets->a[i], b = targets->b[i];
        is_taken[i] = suits_lanes(a, b) ? 1 : 0;
        lanes.a[i] = is_taken[i] > 0 ? a : 1, lanes.b[i] = is_taken[i] > 0 ? b : 1;
        log_tail[i] = targets->log_tail[i], places[i] = i;
    }
    EACH_LANE(n) {
        double z = targets->deviate[i], excess = guess_excess(lanes.a[i], lanes.b[i], z);
        /* That guess fails for a parameter below 1, and far out beside a small a. */
        leeway[i] = at_most(lanes.a[i] - at_least(z * z / 3, 1), lanes.b[i] - 1);
        place_point(&lanes, i, lanes.a[i] + excess, lanes.b[i] - excess);
    }
    find_peaks(&lanes, n);
    EACH_VECTOR(n) {
        if (any_below(leeway + start, 0))
            guess_from_ends(&lanes, log_tail, leeway, start);
    }
    for (int round = 0; n && round < MOST_QUANTILE_ROUNDS; round++) {
        find_excesses(&lanes, n);
        find_tails(&lanes, n);
        step_to_quantiles(&lanes, log_tail, n, is_open);
        for (ptrdiff_t i = 0; i < n; i++)
            targets->x[places[i]] = lanes.x[i], targets->y[places[i]] = lanes.y[i];
        choose_lanes(is_open, n, &open);
        n = open.count;
        for (ptrdiff_t i = 0; i < n; i++) {
            ptrdiff_t k = open.places[i];
            lanes.a[i] = lanes.a[k], lanes.b[i] = lanes.b[k], lanes.log_peak[i] = lanes.log_peak[k];
            lanes.x[i] = lanes.x[k], lanes.y[i] = lanes.y[k];
            log_tail[i] = log_tail[k], places[i] = places[k];
        }
    }
    for (ptrdiff_t i = 0; i < n; i++)
        targets->x[places[i]] = NAN;
    for (ptrdiff_t i = 0; i < count; i++)
        targets->x[i] = is_taken[i] > 0 ? targets->x[i] : NAN;
}
