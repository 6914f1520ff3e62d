from idmfast._kernels.search cimport Function

cdef double gauss_legendre(Function f, void* context, double low, double high) noexcept nogil
