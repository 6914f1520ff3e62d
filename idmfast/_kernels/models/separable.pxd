# Where each term of a separable sum is first sampled.

from libc.math cimport INFINITY, isfinite, nextafter

from idmfast._kernels.special.double_double cimport DoubleDouble, accumulate

cdef inline double top_of(double x, double s) noexcept nogil:
    """x + s, or the next number if s is lost in x."""
    return x + s if x + s > x else nextafter(x, INFINITY)

cdef inline double probe_of(double x, double s, double spacing, double steps) noexcept nogil:
    """A point of a line inside the range, whose step is `spacing` times s.

    A step is at least a thousand ulps if there is room, so that f rounds anew at each.
    """
    return x + (0.381966 * s + steps * min(max(spacing * s, 2.3e-13 * (x + s)), s / 16))

cdef inline double near_of(double x, double s, Py_ssize_t width, int index) noexcept nogil:
    """Points so close to x that the term's bend between them is about its rounding."""
    return x + index * min(1e-7 * max(x, s / width), s / 8)

cdef inline void add_term(DoubleDouble* total, double term) noexcept nogil:
    """A compensated sum that may become infinite."""
    if isfinite(total.high + term):
        accumulate(total, term)
    else:
        total[0] = DoubleDouble(total.high + term, 0)
