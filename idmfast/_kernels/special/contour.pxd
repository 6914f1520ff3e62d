from idmfast._kernels.runtime.arena cimport Arena, take

cdef enum:
    GAMMA_SUM_ARRAYS = 5

# The sum of (slope + slope_error) * Gamma(shape) over independent terms.
ctypedef struct GammaSum:
    Py_ssize_t size
    double* shapes
    double* slopes
    double* slope_errors
    double* near_shapes  # work space
    double* near_slopes

cdef inline GammaSum empty_gamma_sum(double* scratch, Py_ssize_t room) noexcept nogil:
    """`scratch` has GAMMA_SUM_ARRAYS times the room."""
    cdef Arena space = Arena(scratch)
    return GammaSum(
        size=0, shapes=take(&space, room), slopes=take(&space, room),
        slope_errors=take(&space, room), near_shapes=take(&space, room),
        near_slopes=take(&space, room),
    )

cdef inline void add_term(GammaSum* terms, double shape, double slope, double error) noexcept nogil:
    cdef Py_ssize_t i = terms.size
    terms.shapes[i], terms.slopes[i], terms.slope_errors[i] = shape, slope, error
    terms.size = i + 1

cdef double chance_of_positive(GammaSum* terms) noexcept nogil
