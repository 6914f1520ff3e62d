# Where each term of a separable sum is first sampled.

from libc.math cimport INFINITY, isfinite, nextafter

from idmfast._kernels.special.double_double cimport DoubleDouble, accumulate

cdef inline double top_of(double x, double s) noexcept nogil:
    """x + s, or the next number if s is lost in x."""
    return x + s if x + s > x else nextafter(x, INFINITY)

cdef inline double probe_of(double x, double s, double spacing, int index) noexcept nogil:
    """A point of a line inside the range, about `spacing` times s from the next.

    Start and step are multiples of the top's ulp, so the points are exactly even. A step is at
    least a thousand ulps if there is room, so that f rounds anew at each.
    """
    cdef double top = x + s
    cdef double start = (top + (x + 0.381966 * s)) - top
    cdef double step = (top + min(max(spacing * s, 2.3e-13 * top), s / 16)) - top
    return min(max(start + index * step, x), top)

cdef inline double near_of(double x, double s, Py_ssize_t width, int index) noexcept nogil:
    """Points so close to x that the term's bend between them is about its rounding."""
    return x + index * min(1e-7 * max(x, s / width), s / 8)

cdef inline void add_term(DoubleDouble* total, double term) noexcept nogil:
    """A compensated sum that may become infinite."""
    if isfinite(total.high + term):
        accumulate(total, term)
    else:
        total[0] = DoubleDouble(total.high + term, 0)
