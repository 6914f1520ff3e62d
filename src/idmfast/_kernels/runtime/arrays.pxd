cimport numpy as cnp

ctypedef struct Matrix:
    const char* data
    Py_ssize_t height, width
    Py_ssize_t row_step, step  # in bytes
    char kind  # NumPy's letter
    int itemsize

cdef Matrix matrix_of(cnp.ndarray array) except *
cdef void load_cells(
    const Matrix* matrix, Py_ssize_t row, Py_ssize_t column, Py_ssize_t count, double* out
) noexcept nogil
cdef void load_rows(
    const Matrix* matrix, Py_ssize_t row, Py_ssize_t count, double* out
) noexcept nogil
