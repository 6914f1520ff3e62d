# Numbers of about 32 digits, each the unevaluated sum of two doubles.

from libc.math cimport fma

ctypedef struct Wide:
    double high
    double low

cdef inline Wide exact_sum(double a, double b) noexcept nogil:
    cdef double total = a + b
    cdef double b_part = total - a
    return Wide(total, (a - (total - b_part)) + (b - b_part))

cdef inline Wide exact_product(double a, double b) noexcept nogil:
    cdef double product = a * b
    return Wide(product, fma(a, b, -product))

cdef inline void accumulate(Wide* total, double term) noexcept nogil:
    """One step of a compensated sum; `rounded` reads it."""
    cdef Wide step = exact_sum(total.high, term)
    total.high = step.high
    total.low += step.low

cdef inline double rounded(Wide x) noexcept nogil:
    return x.high + x.low

cdef inline Wide wide(double x) noexcept nogil:
    return Wide(x, 0)

cdef inline Wide plus(Wide a, Wide b) noexcept nogil:
    cdef Wide total = exact_sum(a.high, b.high)
    return exact_sum(total.high, total.low + (a.low + b.low))

cdef inline Wide minus(Wide a, Wide b) noexcept nogil:
    return plus(a, Wide(-b.high, -b.low))

cdef inline Wide times(Wide a, Wide b) noexcept nogil:
    cdef Wide product = exact_product(a.high, b.high)
    return exact_sum(product.high, product.low + (a.high * b.low + a.low * b.high))

cdef inline Wide over(Wide a, Wide b) noexcept nogil:
    cdef double quotient = a.high / b.high
    return exact_sum(quotient, minus(a, times(b, wide(quotient))).high / b.high)

cdef Wide wide_log_gamma(Wide x) noexcept nogil
cdef Wide wide_log_rising(Wide x, Wide h) noexcept nogil
