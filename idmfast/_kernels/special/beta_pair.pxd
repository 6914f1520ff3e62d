from idmfast._kernels.special.beta cimport Beta, Share

cdef enum:
    # With every parameter this large, the kinks where a line leaves (0, 1) are too faint to matter.
    SMOOTH_FROM = 20

# The map x -> at_zero + slope * x. short_of_one is 1 minus its value at 1, given to full precision.
ctypedef struct Line:
    double slope
    double at_zero
    double short_of_one

cdef inline bint are_smooth(const Beta* one, const Beta* other) noexcept nogil:
    return min(one.a.high, one.b.high, other.a.high, other.b.high) >= SMOOTH_FROM

cdef double above_line(
    const Beta* first, const Beta* second, Line line, double tolerance
) noexcept nogil
cdef Share beta_order(const Beta* first, const Beta* second) noexcept nogil
