cdef double log_beta(const double* alpha, Py_ssize_t size) noexcept nogil
