from idmfast._kernels.runtime.batch cimport Bounds

cdef Bounds shortest_interval(double inside, double outside, double s, double level) noexcept nogil
