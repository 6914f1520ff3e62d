/* The terms of a Dirichlet's log density, in the saddle-point form of special/gamma.pyx. */

/* log_peak(a) - log(theta) - deviance, at the mean m = scale * theta. Both are positive. */
static TARGET void density_terms(double *a, double *theta, ptrdiff_t n, double scale, double *out)
{
    double log_gamma[CHUNK], factors[CHUNK], log_a[CHUNK], log_theta[CHUNK], log_ratio[CHUNK];
    double log_scale = log(scale);
    padded(theta, n);
    n = padded(a, n);
    for (ptrdiff_t i = 0; i < n; i++) {
        log_a[i] = scaled_log(a[i] * 0x1p64, 64);
        log_theta[i] = scaled_log(theta[i] * 0x1p64, 64);
    }
    memcpy(log_gamma, a, n * sizeof(double));
    log_gammas_apart(log_gamma, n, factors);
    logs(factors, n);
    for (ptrdiff_t i = 0; i < n; i++) {
        double small = a[i] * (log_a[i] - 1) - (log_gamma[i] - factors[i]);
        double large = 0.5 * log_a[i] - HALF_LOG_TWO_PI - stirling_remainder(lifted(a[i]));
        out[i] = (a[i] < STIRLING_FROM ? small : large) - log_theta[i];
        log_ratio[i] = scale * theta[i] / a[i];
    }
    logs(log_ratio, n);
    for (ptrdiff_t i = 0; i < n; i++) {
        double excess = fma(scale, theta[i], -a[i]), z = excess / (2 * a[i] + excess);
        int is_in_range = (scale * theta[i] > 1e-200) & (a[i] > 1e-200);
        double ratio = is_in_range ? log_ratio[i] : log_scale + log_theta[i] - log_a[i];
        double near = z * (excess - a[i] * atanh_beyond_first(fabs(z) < 0.17 ? z : 0));
        out[i] -= fabs(z) < 0.17 ? near : excess - a[i] * ratio;
    }
}
