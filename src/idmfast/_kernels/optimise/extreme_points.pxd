cdef void tighten_row(double* lower, double* upper, Py_ssize_t size) noexcept nogil
