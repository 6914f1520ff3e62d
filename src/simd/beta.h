/* The tails of a block of Betas. The methods and the terms are those of special/beta.pxi. The lanes
   of each method are gathered, so that none pays for another's. */

#include "beta_expansion.h"
#include "beta_fraction.h"
#include "beta_lanes.h"
#include "beta_series.h"

#define TERMS_IN_ROUND 8 /* between rescalings, and tests of convergence */
#define MOST_FRACTION_TERMS 2000

/* Adds Stirling's remainder at each x, times a sign. A small x is lifted by 8, and then made up for
   among the other small ones. */
INLINE void add_remainders(const double *x, double sign, ptrdiff_t n, double *restrict sum)
{
    Chosen small;
    double is_small[BETA_ROOM], z[BETA_ROOM], shortfall[BETA_ROOM];
    EACH_LANE(n) {
        sum[i] += sign * stirling_remainder(lifted(x[i]));
        is_small[i] = (x[i] > 0) & (x[i] < STIRLING_FROM) ? 1 : 0;
    }
    choose_lanes(is_small, n, &small);
    gather_lanes(&small, x, z);
    EACH_LANE(small.count) shortfall[i] = (z[i] + 7.5) * scaled_log(z[i] + 8, 0) - 8;
    EACH_LANE(small.count) shortfall[i] -= (z[i] - 0.5) * scaled_log(z[i], 0);
    EACH_LANE(small.count) shortfall[i] -= scaled_log(lifted_rising(z[i]), 64);
    for (ptrdiff_t i = 0; i < small.count; i++)
        sum[small.places[i]] += sign * shortfall[i];
}

static TARGET void find_peaks(BetaLanes *restrict lanes, ptrdiff_t n)
{
    double less[BETA_ROOM], more[BETA_ROOM], total[BETA_ROOM], *log_peak = lanes->log_peak;
    EACH_LANE(n) {
        double a = lanes->a[i], b = lanes->b[i];
        less[i] = at_most(a, b), more[i] = at_least(a, b), total[i] = a + b;
        log_peak[i] = less[i] * (more[i] / total[i]);
    }
    logs(log_peak, whole_vectors(n));
    EACH_LANE(n) log_peak[i] = 0.5 * log_peak[i] - HALF_LOG_TWO_PI;
    add_remainders(total, 1, n, log_peak);
    add_remainders(more, -1, n, log_peak);
    add_remainders(less, -1, n, log_peak);
}

/* Betas, mirrored if need be so that the tail to compute is the lower. */
typedef struct {
    double a[BETA_ROOM], b[BETA_ROOM], x[BETA_ROOM], y[BETA_ROOM], excess[BETA_ROOM];
} LeftTails;

INLINE void copy_left_tail(const LeftTails *from, ptrdiff_t i, LeftTails *to, ptrdiff_t k)
{
    to->a[k] = from->a[i], to->b[k] = from->b[i], to->x[k] = from->x[i], to->y[k] = from->y[i];
    to->excess[k] = from->excess[i];
}

/* kernel / tail, or NaN if that does not converge. A lane that has converged gives its place to the
   last, so that no lane waits for a slower one. */
static TARGET void by_fractions(const LeftTails *all, Chosen *chosen, double *restrict slope)
{
    LeftTails open;
    Chosen closed;
    double value[BETA_ROOM], last_top[BETA_ROOM], last_bottom[BETA_ROOM], ratios[BETA_ROOM];
    double bottoms[BETA_ROOM], is_closed[BETA_ROOM];
    ptrdiff_t n = chosen->count, *places = chosen->places;
    EACH_LANE(n) copy_left_tail(all, places[i], &open, i);
    EACH_LANE(n) {
        FractionTerm term = leading_term(open.a[i], open.excess[i]);
        value[i] = term.denominator, ratios[i] = term.ratio, last_top[i] = 1, last_bottom[i] = 0;
    }
    for (double m = 1; n && m < MOST_FRACTION_TERMS; m += TERMS_IN_ROUND) {
        EACH_LANE(n) {
            double top = value[i], earlier_top = last_top[i], ratio = ratios[i];
            double bottom = 1, earlier_bottom = last_bottom[i];
            UNROLLED for (int k = 0; k < TERMS_IN_ROUND; k++) {
                FractionTerm term = fraction_term(open.a[i], open.b[i], open.x[i], open.y[i],
                                                  open.excess[i], m + k, ratio);
                double next_top = term.numerator * earlier_top + term.denominator * top;
                double next_bottom = term.numerator * earlier_bottom + term.denominator * bottom;
                earlier_top = top, earlier_bottom = bottom;
                top = next_top, bottom = next_bottom, ratio = term.ratio;
            }
            value[i] = top, last_top[i] = earlier_top, ratios[i] = ratio;
            bottoms[i] = bottom, last_bottom[i] = earlier_bottom;
        }
        EACH_LANE(n) {
            double unit = 1 / bottoms[i];
            value[i] *= unit, last_top[i] *= unit, last_bottom[i] *= unit;
            double change = fabs(value[i] * last_bottom[i] - last_top[i]);
            is_closed[i] = change > 2e-15 * fabs(last_top[i]) ? 0 : 1;
        }
        choose_lanes(is_closed, n, &closed);
        for (ptrdiff_t k = closed.count - 1; k >= 0; k--) {
            ptrdiff_t i = closed.places[k];
            slope[places[i]] = value[i];
            copy_left_tail(&open, --n, &open, i);
            value[i] = value[n], last_top[i] = last_top[n], last_bottom[i] = last_bottom[n];
            ratios[i] = ratios[n], places[i] = places[n];
        }
    }
    for (ptrdiff_t i = 0; i < n; i++)
        slope[places[i]] = NAN;
}

static TARGET void by_expansions(const LeftTails *all, const double *falls, const Chosen *chosen,
                                 double *restrict slope)
{
    double a[BETA_ROOM], b[BETA_ROOM], fall[BETA_ROOM], found[BETA_ROOM];
    gather_lanes(chosen, all->a, a);
    gather_lanes(chosen, all->b, b);
    gather_lanes(chosen, falls, fall);
    EACH_LANE(chosen->count) found[i] = expanded_slope(a[i], b[i], fall[i]);
    scatter_lanes(chosen, found, slope);
}

static TARGET void by_series(const LeftTails *all, const Chosen *chosen, double *near, double *far)
{
    double a[BETA_ROOM], b[BETA_ROOM], x[BETA_ROOM], below[BETA_ROOM], above[BETA_ROOM];
    if (!chosen->count)
        return;
    gather_lanes(chosen, all->a, a);
    gather_lanes(chosen, all->b, b);
    gather_lanes(chosen, all->x, x);
    series_tails(a, b, x, chosen->count, below, above);
    scatter_lanes(chosen, below, near);
    scatter_lanes(chosen, above, far);
}

/* For padded lanes that have their peaks. A zero parameter makes a point mass, with no kernel. */
static TARGET void find_tails(BetaLanes *restrict lanes, ptrdiff_t n)
{
    LeftTails left;
    Chosen chosen;
    double is_mirrored[BETA_ROOM], in_series[BETA_ROOM], in_expansion[BETA_ROOM];
    double in_fraction[BETA_ROOM], fall[BETA_ROOM], slope[BETA_ROOM];
    double near[BETA_ROOM], far[BETA_ROOM];
    const double *a = lanes->a, *b = lanes->b, *x = lanes->x, *y = lanes->y;
    const double *excess = lanes->excess;
    EACH_LANE(n) fall[i] = departure(a[i], (a[i] + b[i]) * x[i], excess[i]).deviance;
    EACH_LANE(n) fall[i] += departure(b[i], (a[i] + b[i]) * y[i], -excess[i]).deviance;
    EACH_LANE(n) {
        lanes->log_kernel[i] = at_most(a[i], b[i]) > 0 ? lanes->log_peak[i] - fall[i] : -INFINITY;
        lanes->kernel[i] = exponential(lanes->log_kernel[i]).value;
    }
    EACH_LANE(n) {
        double p = a[i], q = b[i], u = x[i], v = y[i], is_spread = at_most(p, q) > 0 ? 1 : 0;
        double from_zero = series_holds(p, q, u) ? 1 : 0, from_one = series_holds(q, p, v) ? 1 : 0;
        double side = from_zero > 0 ? -1 : from_one > 0 ? 1 : excess[i];
        side = is_spread > 0 ? side : q - p;
        is_mirrored[i] = side > 0 ? 1 : 0;
        left.a[i] = side > 0 ? q : p, left.b[i] = side > 0 ? p : q;
        left.x[i] = side > 0 ? v : u, left.y[i] = side > 0 ? u : v;
        left.excess[i] = -fabs(excess[i]);
        in_series[i] = from_zero + from_one > 0 ? is_spread : 0;
        in_expansion[i] = expansion_holds(p, q, fall[i]) ? is_spread : 0;
        /* A tail is 0 where its kernel is. */
        in_fraction[i] = lanes->kernel[i] > 0 ? 1 - in_series[i] - in_expansion[i] : 0;
        slope[i] = 1;
    }
    choose_lanes(in_fraction, n, &chosen);
    by_fractions(&left, &chosen, slope);
    choose_lanes(in_expansion, n, &chosen);
    by_expansions(&left, fall, &chosen, slope);
    EACH_LANE(n) near[i] = lanes->kernel[i] / slope[i], far[i] = 1 - near[i];
    choose_lanes(in_series, n, &chosen);
    by_series(&left, &chosen, near, far);
    EACH_LANE(n) {
        double one = near[i], other = far[i];
        lanes->below[i] = is_mirrored[i] > 0 ? other : one;
        lanes->above[i] = is_mirrored[i] > 0 ? one : other;
    }
}

INLINE void pad_points(BetaLanes *lanes, ptrdiff_t n)
{
    pad_lanes(lanes->a, n), pad_lanes(lanes->b, n), pad_lanes(lanes->x, n), pad_lanes(lanes->y, n);
}

INLINE void find_excesses(BetaLanes *lanes, ptrdiff_t n)
{
    EACH_LANE(n) lanes->excess[i] = lanes->b[i] * lanes->x[i] - lanes->a[i] * lanes->y[i];
}

static TARGET void beta_tails(BetaLanes *lanes, ptrdiff_t n)
{
    pad_points(lanes, n);
    find_excesses(lanes, n);
    find_peaks(lanes, n);
    find_tails(lanes, n);
}

#include "beta_bounds.h"
#include "beta_quantiles.h"
