"""Copies and sums of compressed rows, whose columns ascend and whose counts are positive."""

ctypedef fused column_number:
    int32_t
    int64_t

ctypedef struct Compressed:
    Py_ssize_t* starts
    Py_ssize_t* columns
    double* values


cdef Compressed compressed(SparseRows rows) except *:
    return Compressed(
        starts=<Py_ssize_t*>cnp.PyArray_DATA(rows.starts),
        columns=<Py_ssize_t*>cnp.PyArray_DATA(rows.columns),
        values=<double*>cnp.PyArray_DATA(rows.values),
    )


cdef bint copy_columns(
    const column_number* columns, Compressed copy, Py_ssize_t height, Py_ssize_t width
) noexcept nogil:
    """False unless they ascend within each row and its width. The starts are already sound."""
    cdef Py_ssize_t row, i, start, stop, size = copy.starts[height]
    cdef column_number unordered
    for i in range(size):
        copy.columns[i] = columns[i]
    for row in range(height):
        start, stop = copy.starts[row], copy.starts[row + 1]
        unordered = start < stop and (columns[start] < 0 or columns[stop - 1] >= width)
        for i in range(start + 1, stop):
            unordered |= columns[i] <= columns[i - 1]
        if unordered:
            return False
    return True


def ordered_columns(starts, cnp.ndarray columns, Py_ssize_t width):
    """Copies of a CSR matrix's two index arrays, as intp. None if they need sorting or checking."""
    starts = np.array(starts, np.intp)
    cdef Py_ssize_t height = len(starts) - 1
    if starts[0] or starts[height] != len(columns) or (starts[1:] < starts[:height]).any():
        return None
    cdef list held = []
    cdef bint is_ordered, is_narrow = cnp.PyArray_TYPE(columns) == cnp.NPY_INT32
    cdef void* given = contents(columns, cnp.NPY_INT32 if is_narrow else cnp.NPY_INT64, held)
    cdef SparseRows rows = SparseRows(starts, np.empty(len(columns), np.intp), np.empty(0), width)
    cdef Compressed copy = compressed(rows)
    with nogil:
        if is_narrow:
            is_ordered = copy_columns(<const int32_t*>given, copy, height, width)
        else:
            is_ordered = copy_columns(<const int64_t*>given, copy, height, width)
    return (starts, rows.columns) if is_ordered else None


cdef inline Py_ssize_t append_cells(
    Compressed source, Py_ssize_t start, Py_ssize_t stop, Compressed total, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(start, stop):
        total.columns[size], total.values[size] = source.columns[i], source.values[i]
        size += 1
    return size


cdef Py_ssize_t merge_row(
    Compressed one, Compressed other, Py_ssize_t row, Compressed total
) noexcept nogil:
    """Returns where the row of the total ends."""
    cdef Py_ssize_t i = one.starts[row], i_stop = one.starts[row + 1]
    cdef Py_ssize_t j = other.starts[row], j_stop = other.starts[row + 1]
    cdef Py_ssize_t column, size = total.starts[row]
    cdef bint in_one, in_other
    while i < i_stop and j < j_stop and one.columns[i] == other.columns[j]:
        total.columns[size], total.values[size] = one.columns[i], one.values[i] + other.values[j]
        i, j, size = i + 1, j + 1, size + 1
    while i < i_stop and j < j_stop:  # without branches, which no processor could predict here
        column = min(one.columns[i], other.columns[j])
        in_one, in_other = one.columns[i] <= other.columns[j], other.columns[j] <= one.columns[i]
        total.columns[size] = column
        total.values[size] = in_one * one.values[i] + in_other * other.values[j]
        i, j, size = i + in_one, j + in_other, size + 1
    return append_cells(other, j, j_stop, total, append_cells(one, i, i_stop, total, size))


def sparse_sum(SparseRows one, SparseRows other):
    """The starts, columns and values of the sum of two tables of one shape."""
    cdef Py_ssize_t row, height = len(one.starts) - 1, most = len(one.values) + len(other.values)
    starts, columns, values = np.zeros(height + 1, np.intp), np.empty(most, np.intp), np.empty(most)
    cdef Compressed first = compressed(one), second = compressed(other)
    cdef Compressed total = compressed(SparseRows(starts, columns, values, one.width))
    with nogil:
        for row in range(height):
            total.starts[row + 1] = merge_row(first, second, row, total)
    # At most half is left over, and untouched. Shrinking would cost each later sum fresh pages.
    columns.flags.writeable = values.flags.writeable = False
    return starts, columns[:total.starts[height]], values[:total.starts[height]]
