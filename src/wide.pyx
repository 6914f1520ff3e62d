"""Logarithms and log-gammas in double-double, for sums whose terms cancel."""

from libc.math cimport frexp, ldexp

from idmfast._kernels.gamma cimport stirling_beyond_first

cdef Wide LOG_TWO = Wide(0.6931471805599453, 2.3190468138462996e-17)
cdef Wide HALF_LOG_TWO_PI = Wide(0.9189385332046728, -3.8782941580672414e-17)
cdef double STIRLING_FROM = 16

cdef enum:
    WIDE_TERMS = 10  # of the series for atanh; doubles suffice for as many again

cdef Wide odd_reciprocals[WIDE_TERMS]
for term in range(WIDE_TERMS):
    odd_reciprocals[term] = over(wide(1), wide(2 * term + 1))


cdef Wide twice_atanh(Wide z) noexcept nogil:
    """For |z| <= 0.18."""
    cdef Wide square = times(z, z), series = wide(0)
    cdef int term
    for term in range(2 * WIDE_TERMS, WIDE_TERMS - 1, -1):
        series.high = series.high * square.high + 1.0 / (2 * term + 1)
    for term in range(WIDE_TERMS - 1, -1, -1):
        series = plus(times(series, square), odd_reciprocals[term])
    return times(series, Wide(2 * z.high, 2 * z.low))


cdef Wide wide_log(Wide x) noexcept nogil:
    cdef int exponent
    if frexp(x.high, &exponent) < 0.7071067811865476:
        exponent -= 1
    x = Wide(ldexp(x.high, -exponent), ldexp(x.low, -exponent))
    return plus(
        times(LOG_TWO, wide(exponent)), twice_atanh(over(minus(x, wide(1)), plus(x, wide(1))))
    )


cdef Wide remainder(Wide x) noexcept nogil:
    return plus(over(wide(1), times(x, wide(12))), wide(stirling_beyond_first(x.high)))


cdef Wide wide_log_gamma(Wide x) noexcept nogil:
    cdef Wide skipped = wide(1), result = HALF_LOG_TWO_PI
    if x.high < 1e-200:  # a product would lose its low part to underflow
        return minus(wide(0), wide_log(x))
    if x.high < STIRLING_FROM:
        while x.high < STIRLING_FROM:
            skipped = times(skipped, x)
            x = plus(x, wide(1))
        result = minus(result, wide_log(skipped))
    result = plus(result, minus(times(minus(x, wide(0.5)), wide_log(x)), x))
    return plus(result, remainder(x))


cdef Wide wide_log_rising(Wide x, Wide h) noexcept nogil:
    """log Gamma(x + h) - log Gamma(x), for x > 0 and h >= 0, however far x dwarfs h."""
    cdef Wide end = plus(x, h)
    if x.high < STIRLING_FROM or h.high > 0.4 * x.high:
        return minus(wide_log_gamma(end), wide_log_gamma(x))
    cdef Wide result = times(minus(x, wide(0.5)), twice_atanh(over(h, plus(x, end))))
    result = plus(result, times(h, minus(wide_log(end), wide(1))))
    return plus(result, minus(remainder(end), remainder(x)))
