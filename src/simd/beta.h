/* Beta tails across rows. The method and the terms are those of special/beta.pxi. */

#include "beta_expansion.h"

/* Lanes that differ in method pay for both, so the expansion waits until it saves much. */
#define EXPANDED_FROM 1000

/* Kept as a loop, which vectorises where unrolled copies would not. */
#define EACH_LANE _Pragma("GCC unroll 1") for (int i = 0; i < BETA_LANES; i++)

/* Stirling's remainder, at x + 8 for a small x. */
INLINE double lifted_remainder(double x)
{
    return stirling_remainder(lifted(x));
}

/* What that falls short of the remainder at x. */
INLINE double remainder_shortfall(double x)
{
    double z = x < STIRLING_FROM ? x : 1;
    double shortfall = (z + 7.5) * scaled_log(z + 8, 0) - (z - 0.5) * scaled_log(z, 0) - 8 -
                       scaled_log(lifted_rising(z), 64);
    return x < STIRLING_FROM ? shortfall : 0;
}

/* kernel / tail, in the lanes that are open. Each keeps the value at which it converged, whatever
   its neighbours do. One that has not converged gets NaN, and callers turn to the scalar code. */
INLINE void continued_fractions(const double *a, const double *b, const double *x, const double *y,
                                const double *excess, double *restrict open, double *restrict slope)
{
    double top[BETA_LANES], earlier_top[BETA_LANES], bottom[BETA_LANES], earlier_bottom[BETA_LANES];
    double reciprocal[BETA_LANES];
    EACH_LANE {
        reciprocal[i] = 1 / (a[i] + 1);
        top[i] = a[i] * reciprocal[i] * (1 - excess[i]);
        earlier_top[i] = bottom[i] = 1, earlier_bottom[i] = 0;
    }
    for (int first = 1; first < 2000; first += 4) {
        for (double m = first; m < first + 4; m++)
            EACH_LANE {
                double r = reciprocal[i], scale = m * (b[i] - m) * x[i] * r;
                double numerator = scale * (a[i] + (m - 1)) * r * (a[i] + b[i] + (m - 1)) * x[i];
                reciprocal[i] = r = 1 / (a[i] + (2 * m + 1));
                double denominator = m + scale + (a[i] + m) * r * (1 - excess[i] + m * (1 + y[i]));
                double next_top = denominator * top[i] + numerator * earlier_top[i];
                double next_bottom = denominator * bottom[i] + numerator * earlier_bottom[i];
                earlier_top[i] = top[i], earlier_bottom[i] = bottom[i];
                top[i] = next_top, bottom[i] = next_bottom;
            }
        int64_t any_open = 0;
        EACH_LANE {
            double unit = 1 / bottom[i];
            top[i] *= unit, earlier_top[i] *= unit, earlier_bottom[i] *= unit, bottom[i] = 1;
            slope[i] = open[i] > 0 ? top[i] : slope[i];
            double change = fabs(top[i] * earlier_bottom[i] - earlier_top[i]);
            open[i] = change > 2e-15 * fabs(earlier_top[i]) ? open[i] : 0;
        }
        EACH_LANE any_open |= open[i] > 0;
        if (!any_open)
            return;
    }
    EACH_LANE slope[i] = open[i] > 0 ? NAN : slope[i];
}

static TARGET void beta_tails(const double *a, const double *b, const double *x, const double *y,
                              const double *excess, double *restrict log_kernel,
                              double *restrict slope)
{
    double near[BETA_LANES], far[BETA_LANES], u[BETA_LANES], v[BETA_LANES];
    double near_excess[BETA_LANES], fall[BETA_LANES], open[BETA_LANES];
    int64_t any_small = 0, open_count = 0;
    EACH_LANE {
        double p = a[i], q = b[i], s = x[i], t = y[i], total = p + q, d = excess[i];
        fall[i] = departure(p, total * s, d).deviance + departure(q, total * t, -d).deviance;
        log_kernel[i] = 0.5 * scaled_log(p * q / total, 0) - HALF_LOG_TWO_PI +
                        lifted_remainder(total) - lifted_remainder(p) - lifted_remainder(q) -
                        fall[i];
        near[i] = d > 0 ? q : p, far[i] = d > 0 ? p : q, near_excess[i] = -fabs(d);
        u[i] = d > 0 ? t : s, v[i] = d > 0 ? s : t;
    }
    EACH_LANE any_small |= (a[i] < STIRLING_FROM) | (b[i] < STIRLING_FROM);
    if (any_small)
        EACH_LANE log_kernel[i] += remainder_shortfall(a[i] + b[i]) - remainder_shortfall(a[i]) -
                                   remainder_shortfall(b[i]);
    EACH_LANE {
        int is_large = (a[i] >= EXPANDED_FROM) & (b[i] >= EXPANDED_FROM);
        open[i] = is_large & expansion_holds(a[i], b[i], fall[i]) ? 0 : 1;
    }
    EACH_LANE open_count += open[i] > 0;
    if (open_count < BETA_LANES)
        EACH_LANE slope[i] = expanded_slope(near[i], far[i], open[i] > 0 ? 0 : fall[i]);
    if (open_count > 0)
        continued_fractions(near, far, u, v, near_excess, open, slope);
    EACH_LANE slope[i] = excess[i] > 0 ? -slope[i] : slope[i];
}
