# Numbers of about 32 digits, each the unevaluated sum of two doubles.

from libc.math cimport fma

ctypedef struct DoubleDouble:
    double high
    double low

cdef inline DoubleDouble exact_sum(double a, double b) noexcept nogil:
    cdef double total = a + b
    cdef double b_part = total - a
    return DoubleDouble(total, (a - (total - b_part)) + (b - b_part))

cdef inline DoubleDouble exact_product(double a, double b) noexcept nogil:
    cdef double product = a * b
    return DoubleDouble(product, fma(a, b, -product))

cdef inline void accumulate(DoubleDouble* total, double term) noexcept nogil:
    """One step of a compensated sum; `rounded` reads it."""
    cdef DoubleDouble step = exact_sum(total.high, term)
    total.high = step.high
    total.low += step.low

cdef inline double rounded(DoubleDouble x) noexcept nogil:
    return x.high + x.low

cdef inline DoubleDouble widen(double x) noexcept nogil:
    return DoubleDouble(x, 0)

cdef inline DoubleDouble plus(DoubleDouble a, DoubleDouble b) noexcept nogil:
    cdef DoubleDouble total = exact_sum(a.high, b.high)
    return exact_sum(total.high, total.low + (a.low + b.low))

cdef inline DoubleDouble minus(DoubleDouble a, DoubleDouble b) noexcept nogil:
    return plus(a, DoubleDouble(-b.high, -b.low))

cdef inline DoubleDouble times(DoubleDouble a, DoubleDouble b) noexcept nogil:
    cdef DoubleDouble product = exact_product(a.high, b.high)
    return exact_sum(product.high, product.low + (a.high * b.low + a.low * b.high))

cdef inline DoubleDouble over(DoubleDouble a, DoubleDouble b) noexcept nogil:
    cdef double quotient = a.high / b.high
    return exact_sum(quotient, minus(a, times(b, widen(quotient))).high / b.high)
