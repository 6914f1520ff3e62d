"""Scalar pieces of the gamma function, arranged so that nothing large is subtracted.

- From 10 on, Stirling's series, whose first omitted term is there below 2e-18.
- Below that, the recurrence up to 10. Below 1e-200 its product could underflow, and log Gamma(x) is
  -log(x) to all digits.
- A step from x to x + h is taken in the series term by term, so that its error shrinks with h.
- The `precise_` functions work in double-double, for sums whose terms cancel. They start the series
  at 16, where it is good to 1e-21.

A Gamma(a) density at m, times m, is exp(log_peak(a) - deviance). Beta and Dirichlet densities are
products of these. That is the saddle-point form of Loader (2000), Fast and accurate computation of
binomial probabilities. The series is 6.1.40 in Abramowitz and Stegun (1964).
"""

cdef extern from "stirling.h" nogil:
    enum: STIRLING_TERMS
    const double HALF_LOG_TWO_PI
    const double STIRLING[STIRLING_TERMS]

cdef double STIRLING_FROM = 10
cdef double TINY_ARGUMENT = 1e-200
# Within this distance of 0, log(1 + t) - t would lose a digit, and eight terms of atanh suffice.
cdef double LOG_SERIES_WITHIN = 0.2

cdef DoubleDouble LOG_TWO = DoubleDouble(0.6931471805599453, 2.3190468138462996e-17)
cdef DoubleDouble PRECISE_HALF_LOG_TWO_PI = DoubleDouble(
    0.9189385332046728, -3.8782941580672414e-17
)
cdef double PRECISE_STIRLING_FROM = 16

cdef enum:
    PRECISE_TERMS = 10  # of the series for atanh; doubles suffice for as many again

cdef DoubleDouble ODD_RECIPROCALS[PRECISE_TERMS]


cdef void fill_odd_reciprocals() noexcept:
    cdef int k
    for k in range(PRECISE_TERMS):
        ODD_RECIPROCALS[k] = over(widen(1), widen(2 * k + 1))


fill_odd_reciprocals()


cdef double log1p_minus(double t) noexcept nogil:
    """log(1 + t) - t."""
    if fabs(t) > LOG_SERIES_WITHIN:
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


cdef inline double stirling_remainder(double x) noexcept nogil:
    return STIRLING[0] / x + stirling_beyond_first(x)


cdef double remainder_step(double x, double h) noexcept nogil:
    """Its change from x to x + h, by a divided difference that keeps a tiny h."""
    cdef double p = 1 / (x + h), q = 1 / x, at_q = 0, slope = 0
    cdef int k
    for k in range(STIRLING_TERMS - 1, -1, -1):
        slope = slope * p * p + at_q
        at_q = at_q * q * q + STIRLING[k]
    return -h * p * q * (at_q + p * (p + q) * slope)


cdef double log_gamma(double x) noexcept nogil:
    cdef double skipped = 1, result = HALF_LOG_TWO_PI
    if x < TINY_ARGUMENT:
        return -log(x)
    if x < STIRLING_FROM:
        while x < STIRLING_FROM:
            skipped *= x
            x += 1
        result -= log(skipped)
    return result + (x - 0.5) * log(x) - x + stirling_remainder(x)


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
    cdef Polygammas at = Polygammas(digamma=0, trigamma=0, tetragamma=0)
    cdef double r = 1 / x, first = 0, second = 0, third = 0, coefficient
    cdef int k
    while x < STIRLING_FROM:
        at = Polygammas(
            digamma=at.digamma - r, trigamma=at.trigamma + r * r,
            tetragamma=at.tetragamma - 2 * r * r * r,
        )
        x += 1
        r = 1 / x
    for k in range(STIRLING_TERMS - 1, -1, -1):
        coefficient = STIRLING[k] * (2 * k + 1)
        first = (first + coefficient) * (r * r)
        second = (second + coefficient * (2 * k + 2)) * (r * r)
        third = (third + coefficient * (2 * k + 2) * (2 * k + 3)) * (r * r)
    return Polygammas(
        digamma=at.digamma + log(x) - 0.5 * r - first,
        trigamma=at.trigamma + r * (1 + 0.5 * r + second),
        tetragamma=at.tetragamma - r * r * (1 + r + third),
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
    return 0.5 * log(a) - HALF_LOG_TWO_PI - stirling_remainder(a)


cdef double deviance(double a, double total, double share, double excess) noexcept nogil:
    """a log(a / m) + m - a at m = total * share, given excess = m - a to full precision."""
    if fabs(excess) < 0.5 * a:
        return -a * log1p_minus(excess / a)
    cdef double m = total * share
    if m > 1e-200 and a > 1e-200:
        return excess - a * log(m / a)
    return excess - a * (log(total) - log(a) + log(share))


cdef DoubleDouble twice_atanh(DoubleDouble z) noexcept nogil:
    """For |z| <= 0.18."""
    cdef DoubleDouble square = times(z, z), series = widen(0)
    cdef int term
    for term in range(2 * PRECISE_TERMS, PRECISE_TERMS - 1, -1):
        series.high = series.high * square.high + 1.0 / (2 * term + 1)
    for term in range(PRECISE_TERMS - 1, -1, -1):
        series = plus(times(series, square), ODD_RECIPROCALS[term])
    return times(series, DoubleDouble(2 * z.high, 2 * z.low))


cdef DoubleDouble precise_log(DoubleDouble x) noexcept nogil:
    cdef int exponent
    if frexp(x.high, &exponent) < M_SQRT1_2:
        exponent -= 1
    x = DoubleDouble(ldexp(x.high, -exponent), ldexp(x.low, -exponent))
    return plus(
        times(LOG_TWO, widen(exponent)), twice_atanh(over(minus(x, widen(1)), plus(x, widen(1))))
    )


cdef DoubleDouble precise_remainder(DoubleDouble x) noexcept nogil:
    return plus(over(widen(1), times(x, widen(12))), widen(stirling_beyond_first(x.high)))


cdef DoubleDouble precise_log_gamma(DoubleDouble x) noexcept nogil:
    cdef DoubleDouble skipped = widen(1), result = PRECISE_HALF_LOG_TWO_PI
    if x.high < TINY_ARGUMENT:  # a product would lose its low part to underflow
        return minus(widen(0), precise_log(x))
    if x.high < PRECISE_STIRLING_FROM:
        while x.high < PRECISE_STIRLING_FROM:
            skipped = times(skipped, x)
            x = plus(x, widen(1))
        result = minus(result, precise_log(skipped))
    result = plus(result, minus(times(minus(x, widen(0.5)), precise_log(x)), x))
    return plus(result, precise_remainder(x))


cdef DoubleDouble precise_log_rising(DoubleDouble x, DoubleDouble h) noexcept nogil:
    """log Gamma(x + h) - log Gamma(x), for x > 0 and h >= 0, however far x dwarfs h."""
    cdef DoubleDouble end = plus(x, h)
    if x.high < PRECISE_STIRLING_FROM or h.high > 0.4 * x.high:
        return minus(precise_log_gamma(end), precise_log_gamma(x))
    cdef DoubleDouble result = times(minus(x, widen(0.5)), twice_atanh(over(h, plus(x, end))))
    result = plus(result, times(h, minus(precise_log(end), widen(1))))
    return plus(result, minus(precise_remainder(end), precise_remainder(x)))
