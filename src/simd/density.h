/* The terms of a Dirichlet's log density, in the saddle-point form of special/gamma.pxi. */

static TARGET void peak_terms(double *a, ptrdiff_t n, double *out)
{
    double log_gamma[CHUNK], factors[CHUNK];
    n = padded(a, n);
    memcpy(log_gamma, a, n * sizeof(double));
    log_gammas_apart(log_gamma, n, factors);
    logs(factors, n);
    for (ptrdiff_t i = 0; i < n; i++) {
        double log_a = scaled_log(a[i] * 0x1p64, 64);
        double small = a[i] * (log_a - 1) - (log_gamma[i] - factors[i]);
        double large = 0.5 * log_a - HALF_LOG_TWO_PI - stirling_remainder(lifted(a[i]));
        out[i] = (a[i] < STIRLING_FROM ? small : large) - log_a;
    }
}

static TARGET void add_departures(double *a, double *theta, double *scale, ptrdiff_t n,
                                  double *restrict out)
{
    padded(theta, n);
    padded(scale, n);
    n = padded(a, n);
    for (ptrdiff_t i = 0; i < n; i++) {
        double mean = scale[i] * theta[i];
        Departure away = departure(a[i], mean, fma(scale[i], theta[i], -a[i]));
        int is_in_range = (mean > 1e-200) & (a[i] > 1e-150);
        out[i] += is_in_range ? away.log_ratio + away.deviance : NAN;
    }
}
