"""Scalar pieces of the gamma function, arranged so that nothing large is subtracted.

A Gamma(a) density at m, times m, is exp(log_peak(a) - deviance). Beta and Dirichlet densities
are products of these, as in Loader's saddle-point form.
"""

from libc.math cimport fabs, log, log1p

cdef double HALF_LOG_TWO_PI = 0.9189385332046728
cdef double STIRLING_FROM = 10

cdef enum:
    STIRLING_TERMS = 8

# log Gamma(x) - Stirling's formula = sum of STIRLING[k] / x^(2k + 1).
cdef double[STIRLING_TERMS] STIRLING = [
    1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680,
    1.0 / 1188, -691.0 / 360360, 1.0 / 156, -3617.0 / 122400,
]


cdef double log1p_minus(double t) noexcept nogil:
    """log(1 + t) - t."""
    if fabs(t) > 0.2:
        return log1p(t) - t
    cdef double z = t / (2 + t), series = 0
    cdef int k
    for k in range(8, 0, -1):
        series = (series + 2.0 / (2 * k + 1)) * (z * z)
    return z * (series - t)


cdef double stirling_beyond_first(double x) noexcept nogil:
    """Stirling's remainder without its first term, 1 / (12 x)."""
    cdef double r = 1 / x, series = 0
    cdef int k
    for k in range(STIRLING_TERMS - 1, 0, -1):
        series = (series + STIRLING[k]) * (r * r)
    return r * series


cdef inline double remainder(double x) noexcept nogil:
    return STIRLING[0] / x + stirling_beyond_first(x)


cdef double remainder_step(double x, double h) noexcept nogil:
    """remainder(x + h) - remainder(x), by a divided difference that keeps a tiny h."""
    cdef double p = 1 / (x + h), q = 1 / x, at_q = 0, slope = 0
    cdef int k
    for k in range(STIRLING_TERMS - 1, -1, -1):
        slope = slope * p * p + at_q
        at_q = at_q * q * q + STIRLING[k]
    return -h * p * q * (at_q + p * (p + q) * slope)


cdef double log_gamma(double x) noexcept nogil:
    cdef double skipped = 1, result = HALF_LOG_TWO_PI
    if x < 1e-200:
        return -log(x)
    if x < STIRLING_FROM:
        while x < STIRLING_FROM:
            skipped *= x
            x += 1
        result -= log(skipped)
    return result + (x - 0.5) * log(x) - x + remainder(x)


cdef double log_rising(double x, double h) noexcept nogil:
    """log Gamma(x + h) - log Gamma(x), for x > 0 and h >= 0. The error shrinks with h."""
    cdef double t, growth = 0
    if x < STIRLING_FROM and h > 1e6 * x:
        return log_gamma(x + h) - log_gamma(x)
    while x < STIRLING_FROM:
        t = h / x
        growth += t + growth * t
        x += 1
    t = h / x
    return (
        x * log1p_minus(t) - 0.5 * log1p(t) + h * log(x + h) + remainder_step(x, h) - log1p(growth)
    )


cdef Polygammas polygammas(double x) noexcept nogil:
    """psi and its first two derivatives, for x >= 1."""
    cdef Polygammas at = Polygammas(0, 0, 0)
    cdef double r = 1 / x, first = 0, second = 0, third = 0, coefficient
    cdef int k
    while x < STIRLING_FROM:
        at = Polygammas(at.digamma - r, at.trigamma + r * r, at.tetragamma - 2 * r * r * r)
        x += 1
        r = 1 / x
    for k in range(STIRLING_TERMS - 1, -1, -1):
        coefficient = STIRLING[k] * (2 * k + 1)
        first = (first + coefficient) * (r * r)
        second = (second + coefficient * (2 * k + 2)) * (r * r)
        third = (third + coefficient * (2 * k + 2) * (2 * k + 3)) * (r * r)
    return Polygammas(
        at.digamma + log(x) - 0.5 * r - first,
        at.trigamma + r * (1 + 0.5 * r + second),
        at.tetragamma - r * r * (1 + r + third),
    )


cdef double digamma_step(double x, double h) noexcept nogil:
    """psi(x + h) - psi(x), for x >= 1 and h >= 0. The error shrinks with h."""
    cdef double skipped = 0, at_q = 0, slope = 0
    cdef int k
    while x < STIRLING_FROM:
        skipped += h / (x * (x + h))
        x += 1
    cdef double p = 1 / (x + h), q = 1 / x
    for k in range(STIRLING_TERMS - 1, -1, -1):
        slope = slope * p * p + at_q
        at_q = at_q * q * q + STIRLING[k] * (2 * k + 1)
    return skipped + log1p(h * q) + h * p * q * (0.5 + (p + q) * (at_q + p * p * slope))


cdef double log_peak(double a) noexcept nogil:
    """a log(a) - a - log Gamma(a)."""
    if a < STIRLING_FROM:
        return a * log(a) - a - log_gamma(a)
    return 0.5 * log(a) - HALF_LOG_TWO_PI - remainder(a)


cdef double deviance(double a, double total, double share, double excess) noexcept nogil:
    """a log(a / m) + m - a at m = total * share, given excess = m - a to full precision."""
    if fabs(excess) < 0.5 * a:
        return -a * log1p_minus(excess / a)
    cdef double m = total * share
    if m > 1e-200 and a > 1e-200:
        return excess - a * log(m / a)
    return excess - a * (log(total) - log(a) + log(share))
