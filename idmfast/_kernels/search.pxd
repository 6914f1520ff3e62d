ctypedef double (*Function)(double x, void* context) noexcept nogil

cdef double find_root(
    Function f, void* context, double low, double high, double tolerance
) noexcept nogil
