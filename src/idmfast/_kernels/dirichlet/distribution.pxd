from idmfast._kernels.runtime.batch cimport Bounds, Row

from idmfast._kernels.runtime import arrays

cpdef enum Entropy:
    OF_MEAN  # of the next observation
    EXPECTED  # of the chances, on average

cdef inline Py_ssize_t entropy_scratch(Py_ssize_t stored) noexcept nogil:
    return 3 * stored + 16

cdef Bounds entropy_bounds(Row row, double s, Entropy kind, double* scratch) noexcept nogil
