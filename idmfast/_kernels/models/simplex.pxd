from idmfast._kernels.special.double_double cimport DoubleDouble

cdef DoubleDouble remaining(const double* x, Py_ssize_t size) noexcept nogil
cdef void tighten_row(double* lower, double* upper, Py_ssize_t size) noexcept nogil
