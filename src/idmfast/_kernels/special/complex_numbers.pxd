# Plain pairs, since C's own complex type is missing from MSVC and checks each product for NaN.

from libc.math cimport atan2, cos, exp, expm1, fabs, hypot, log, log1p, sin

ctypedef struct Complex:
    double re
    double im

cdef inline Complex product(Complex a, Complex b) noexcept nogil:
    return Complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)

cdef inline Complex quotient(Complex a, Complex b) noexcept nogil:
    cdef double size = fabs(b.re) + fabs(b.im), re = b.re / size, im = b.im / size
    size *= re * re + im * im
    return product(a, Complex(re / size, -im / size))

cdef inline Complex logarithm_of(Complex a) noexcept nogil:
    return Complex(log(hypot(a.re, a.im)), atan2(a.im, a.re))

cdef inline Complex log_one_plus(Complex a) noexcept nogil:
    if fabs(a.re) + fabs(a.im) < 0.5:
        return Complex(0.5 * log1p(a.re * (2 + a.re) + a.im * a.im), atan2(a.im, 1 + a.re))
    return logarithm_of(Complex(1 + a.re, a.im))

cdef inline Complex exp_minus_one(Complex a) noexcept nogil:
    return Complex(expm1(a.re) * cos(a.im) - 2 * sin(0.5 * a.im) ** 2, exp(a.re) * sin(a.im))
