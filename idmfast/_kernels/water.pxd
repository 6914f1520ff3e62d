cdef double water_level(
    double* floors, double* widths, Py_ssize_t count, double volume
) noexcept nogil
