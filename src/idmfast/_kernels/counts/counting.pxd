from idmfast._kernels.runtime.batch cimport Bounds, Row

cdef enum:
    PIECE = 65536  # a longer row is cut into pieces, so that threads can share it

cdef double strided_sum(const double* x, Py_ssize_t n, Py_ssize_t stride) noexcept nogil
cdef object piece_starts(Py_ssize_t width)

cdef inline double row_sum(Row row) noexcept nogil:
    return strided_sum(row.values, row.size, 1)

cdef inline Bounds next_bounds(double count, double total, double s) noexcept nogil:
    """The probability that the next observation falls in an event."""
    return Bounds(count / (total + s), (count + s) / (total + s))
