from idmfast._kernels.runtime.batch cimport Bounds, Row, Scratch

cpdef enum Entropy:
    OF_MEAN  # of the next observation
    EXPECTED  # of the chances, on average

cdef Bounds entropy_bounds(Row row, double s, Entropy kind, Scratch* scratch) noexcept nogil
