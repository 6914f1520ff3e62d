cdef enum:
    TERMS = 16

# The interpolant of a function's values at the nodes of a range.
ctypedef struct Series:
    double terms[TERMS]

cdef double node_in(double start, double stop, int number) noexcept nogil
cdef Series series_through(const double* values) noexcept nogil
cdef double series_error(const Series* series) noexcept nogil
cdef double series_at(const Series* series, double x) noexcept nogil
cdef double slope_at_end(const Series* series, int sign) noexcept nogil
cdef double integral_against(const Series* weight, const Series* mass) noexcept nogil
