# Arrays of other types and layouts as contiguous float64.

cdef enum:
    TURNED_ROWS = 128


cdef void load_by_columns(const Matrix* matrix, double* out) noexcept nogil:
    """For columns that lie together, as a frame's do. A block of rows stays in the cache."""
    cdef double cells[TURNED_ROWS]
    cdef Py_ssize_t start = 0, column, count, i
    cdef Matrix turned = matrix[0]
    turned.row_step, turned.step = matrix.step, matrix.row_step
    while start < matrix.height:
        count = min(<Py_ssize_t>TURNED_ROWS, matrix.height - start)
        for column in range(matrix.width):
            load_cells(&turned, column, start, count, cells)
            for i in range(count):
                out[(start + i) * matrix.width + column] = cells[i]
        start += count


def float_rows(cnp.ndarray matrix):
    """A copy of anything that `matrix_of` takes."""
    cdef Matrix source = matrix_of(matrix)
    cdef cnp.ndarray floats = cnp.PyArray_EMPTY(2, cnp.PyArray_DIMS(matrix), cnp.NPY_DOUBLE, 0)
    cdef double* cells = <double*>floats.data
    with nogil:
        load_by_columns(&source, cells)
    return floats


def plain_floats(cnp.ndarray objects):
    """Python's floats and integers converted, and the flat positions of all else, left unset."""
    cdef cnp.ndarray floats = np.empty(np.shape(objects))
    cdef double* cells = <double*>floats.data
    cdef list others = []
    cdef Py_ssize_t i = 0
    for item in objects.flat:
        if type(item) is float or type(item) is int:
            try:
                cells[i] = item
            except OverflowError:
                others.append(i)
        else:
            others.append(i)
        i += 1
    return floats, others
