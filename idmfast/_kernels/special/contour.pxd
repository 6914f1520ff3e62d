# The sum of (slope + slope_error) * Gamma(shape) over independent terms.
ctypedef struct GammaSum:
    Py_ssize_t size
    double* shapes
    double* slopes
    double* slope_errors
    double* scratch  # 2 * size doubles

cdef double chance_of_positive(GammaSum* terms) noexcept nogil
