# Arrays of other types and layouts as contiguous float64.

cdef enum:
    CACHED_CELLS = 2048


def float_rows(cnp.ndarray matrix):
    """A copy of a matrix that is not empty, in blocks that stay in the cache as columns turn."""
    cdef Matrix source = matrix_of(matrix)
    cdef cnp.ndarray floats = cnp.PyArray_EMPTY(2, cnp.PyArray_DIMS(matrix), cnp.NPY_DOUBLE, 0)
    cdef double* cells = <double*>floats.data
    cdef Py_ssize_t start = 0, rows = len(matrix), block = max(CACHED_CELLS // source.width, 16)
    with nogil:
        while start < rows:
            load_rows(&source, start, min(block, rows - start), cells + start * source.width)
            start += block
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
