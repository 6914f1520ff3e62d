/* Beta tails for moderate parameters, across rows. The method is that of src/beta.pyx. */

#define GROUP 16

/* a log(a / m) + m - a, given excess = m - a. */
INLINE double deviance(double a, double m, double excess)
{
    double t = excess / a, u = t < -0.5 ? m / a : 1 + t;
    return excess - a * (scaled_log(u, 0) + (t < -0.5 ? 0 : (t - (u - 1)) / u));
}

/* kernel / tail for GROUP rows. Each row stops changing at its own convergence, so that its value
   does not depend on its neighbours. */
INLINE void continued_fractions(const double *a, const double *b, const double *x, const double *y,
                                const double *excess, double *restrict slope)
{
    double top[GROUP], earlier_top[GROUP], earlier_bottom[GROUP], reciprocal[GROUP], open[GROUP];
    for (int i = 0; i < GROUP; i++) {
        reciprocal[i] = 1 / (a[i] + 1);
        slope[i] = top[i] = a[i] * reciprocal[i] * (1 - excess[i]);
        earlier_top[i] = open[i] = 1, earlier_bottom[i] = 0;
    }
    for (double first = 1; first < 500; first += 4) {
        int64_t any_open = 0;
#pragma GCC unroll 1
        for (int i = 0; i < GROUP; i++) {
            double p = top[i], p0 = earlier_top[i], q = 1, q0 = earlier_bottom[i], r = reciprocal[i];
#pragma GCC unroll 4
            for (int step = 0; step < 4; step++) {
                double m = first + step, scale = m * (b[i] - m) * x[i] * r;
                double numerator = scale * (a[i] + (m - 1)) * r * (a[i] + b[i] + (m - 1)) * x[i];
                r = 1 / (a[i] + (2 * m + 1));
                double denominator = m + scale + (a[i] + m) * r * (1 - excess[i] + m * (1 + y[i]));
                double next_p = denominator * p + numerator * p0;
                double next_q = denominator * q + numerator * q0;
                p0 = p, q0 = q, p = next_p, q = next_q;
            }
            double unit = 1 / q;
            top[i] = p * unit, earlier_top[i] = p0 * unit, earlier_bottom[i] = q0 * unit;
            reciprocal[i] = r;
            slope[i] = open[i] > 0 ? top[i] : slope[i];
            open[i] = fabs(top[i] * q0 - p0) > 2e-15 * fabs(p0) ? open[i] : 0;
            any_open |= open[i] > 0;
        }
        if (!any_open)
            return;
    }
}

static TARGET void beta_tails(const double *a, const double *b, const double *x, ptrdiff_t n,
                              double *restrict log_kernel, double *restrict slope)
{
    for (ptrdiff_t at = 0; at < n; at += GROUP) {
        double near[GROUP], far[GROUP], u[GROUP], v[GROUP], excess[GROUP], side[GROUP];
#pragma GCC unroll 1
        for (int i = 0; i < GROUP; i++) {
            double p = a[at + i], q = b[at + i], s = x[at + i], t = 1 - s, total = p + q;
            double d = q * s - p * t;
            log_kernel[at + i] = 0.5 * scaled_log(p * q / total, 0) - HALF_LOG_TWO_PI +
                                 stirling_remainder(total) - stirling_remainder(p) -
                                 stirling_remainder(q) - deviance(p, total * s, d) -
                                 deviance(q, total * t, -d);
            near[i] = d > 0 ? q : p, far[i] = d > 0 ? p : q, excess[i] = -fabs(d);
            u[i] = d > 0 ? t : s, v[i] = d > 0 ? s : t, side[i] = d > 0 ? -1 : 1;
        }
        continued_fractions(near, far, u, v, excess, slope + at);
        for (int i = 0; i < GROUP; i++)
            slope[at + i] *= side[i];
    }
}
