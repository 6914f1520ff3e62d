"""Reads a matrix of integers or floats where it lies, as doubles, a few cells at a time."""

cdef extern from "prefetch.h" nogil:
    void prefetch(const void* address)

cdef enum:
    CACHE_LINE = 64

ctypedef fused number:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double


cdef Matrix matrix_of(cnp.ndarray array) except *:
    """It has two axes, is aligned and in the machine's byte order, and outlives the result."""
    return Matrix(
        data=array.data, height=array.shape[0], width=array.shape[1], row_step=array.strides[0],
        step=array.strides[1], kind=ord(array.dtype.kind), itemsize=array.itemsize,
    )


cdef inline void convert(
    const number* cells, Py_ssize_t step, Py_ssize_t count, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    if step == sizeof(number):
        for i in range(count):
            out[i] = <double>cells[i]
    else:
        for i in range(count):
            out[i] = <double>(<const number*>(<const char*>cells + i * step))[0]


cdef inline bint convert_small(const uint64_t* cells, Py_ssize_t count, double* out) noexcept nogil:
    """False unless all are below 2^52. Placed under that power, they convert in vectors."""
    cdef uint64_t bits, seen = 0
    cdef double shifted
    cdef Py_ssize_t i
    for i in range(count):
        seen |= cells[i]
        bits = cells[i] | 0x4330000000000000ULL  # the bits of 2^52
        memcpy(&shifted, &bits, sizeof(double))
        out[i] = shifted - 2.0**52
    return not seen >> 52


cdef void load_cells(
    const Matrix* matrix, Py_ssize_t row, Py_ssize_t column, Py_ssize_t count, double* out
) noexcept nogil:
    cdef const char* at = matrix.data + row * matrix.row_step + column * matrix.step
    cdef Py_ssize_t step = matrix.step
    cdef int size = matrix.itemsize
    if matrix.kind == b"f":
        if size == 8:
            convert(<const double*>at, step, count, out)
        else:
            convert(<const float*>at, step, count, out)
        return
    if size == step == 8 and convert_small(<const uint64_t*>at, count, out):
        return
    if matrix.kind == b"i":
        if size == 8:
            convert(<const int64_t*>at, step, count, out)
        elif size == 4:
            convert(<const int32_t*>at, step, count, out)
        elif size == 2:
            convert(<const int16_t*>at, step, count, out)
        else:
            convert(<const int8_t*>at, step, count, out)
    elif size == 8:
        convert(<const uint64_t*>at, step, count, out)
    elif size == 4:
        convert(<const uint32_t*>at, step, count, out)
    elif size == 2:
        convert(<const uint16_t*>at, step, count, out)
    else:
        convert(<const uint8_t*>at, step, count, out)


cdef void load_rows(
    const Matrix* matrix, Py_ssize_t row, Py_ssize_t count, double* out
) noexcept nogil:
    cdef size_t ahead = <size_t>matrix.data + (row + 2 * count) * matrix.row_step
    cdef Py_ssize_t i
    if matrix.row_step == matrix.width * matrix.step:
        load_cells(matrix, row, 0, count * matrix.width, out)
        if matrix.step == matrix.itemsize:  # the next rows arrive while these are worked on
            for i in range(count * matrix.row_step // CACHE_LINE + 1):
                prefetch(<void*>(ahead + i * CACHE_LINE))
    else:
        for i in range(count):
            load_cells(matrix, row + i, 0, matrix.width, out + i * matrix.width)
