"""The count of each row inside and outside an event, which is a sorted list of columns."""

# Beyond this count, the rounding of a total could move a Beta's tail in its twelfth digit.
cdef double MOST_SUBTRACTED = 1e6

cdef enum Part:
    INSIDE
    OUTSIDE

ctypedef struct Columns:
    const Py_ssize_t* at
    Py_ssize_t size

ctypedef struct InsideQuery:
    Row counts
    double total

ctypedef struct InsideOperands:
    Operand counts, total, inside

ctypedef struct OutsideQuery:
    Row counts
    double total, inside


cdef Columns columns_of(cnp.ndarray array):
    assert array.dtype == np.intp and cnp.PyArray_ISCARRAY_RO(array)
    return Columns(<Py_ssize_t*>cnp.PyArray_DATA(array), cnp.PyArray_SIZE(array))


cdef inline Py_ssize_t place_among(Columns columns, Py_ssize_t column) noexcept nogil:
    """The place of `column` among sorted columns, or -1."""
    cdef Py_ssize_t half, place = 0, size = columns.size
    while size > 1:
        half = size >> 1
        place += half if columns.at[place + half] <= column else 0
        size -= half
    return place if size and columns.at[place] == column else -1


cdef double count_at(Row row, Py_ssize_t column) noexcept nogil:
    cdef Py_ssize_t place = column
    if row.columns != NULL:
        place = place_among(Columns(row.columns, row.size), column)
    return row.values[place] if place >= 0 else 0


cdef double sum_where(Row row, Columns event, Part part) noexcept nogil:
    cdef DoubleDouble total = DoubleDouble(0, 0)
    cdef Py_ssize_t i, passed = 0
    if part == INSIDE and event.size <= row.size:
        for i in range(event.size):
            accumulate(&total, count_at(row, event.at[i]))
    elif row.columns != NULL:
        for i in range(row.size):
            if (place_among(event, row.columns[i]) >= 0) == (part == INSIDE):
                accumulate(&total, row.values[i])
    else:
        for i in range(row.size):
            if passed < event.size and event.at[passed] == i:
                passed += 1
            else:
                accumulate(&total, row.values[i])
    return rounded(total)


cdef bint dense_inside_run(Run* run) noexcept nogil:
    """What `inside_item` does, without its cost for each row."""
    cdef Columns event = (<Columns*>run.context)[0]
    cdef InsideOperands operands = (<InsideOperands*>run.operands)[0]
    cdef DoubleDouble inside
    cdef Py_ssize_t i, k
    for i in range(run.count):
        inside = DoubleDouble(0, 0)
        for k in range(event.size):
            accumulate(&inside, place_in(operands.counts, i)[event.at[k]])
        put_in(operands.inside, i, min(rounded(inside), number_in(operands.total, i)))
    return False


cdef void inside_item(Item* item) noexcept nogil:
    cdef const InsideQuery* query = <InsideQuery*>item.inputs
    cdef double inside = sum_where(query.counts, (<Columns*>item.context)[0], INSIDE)
    only_output(item)[0] = min(inside, query.total)


cdef void outside_item(Item* item) noexcept nogil:
    cdef const OutsideQuery* query = <OutsideQuery*>item.inputs
    if query.inside <= min(0.5 * query.total, MOST_SUBTRACTED):
        only_output(item)[0] = query.total - query.inside
    else:  # subtracting would lose a small remainder, or shift a very narrow Beta
        only_output(item)[0] = sum_where(query.counts, (<Columns*>item.context)[0], OUTSIDE)


def count_inside(rows, total, columns):
    """The count of each row within these sorted columns."""
    cdef Columns event = columns_of(columns)
    cdef Batch batch = Batch((rows,), (total,), (None,))
    batch.context = &event
    if isinstance(rows, SparseRows):
        return batch.by_items(inside_item, 5 + 2 * min(event.size, row_length(rows)))
    batch.by_runs(dense_inside_run, 2 + event.size)
    return batch.results()


def count_outside(rows, total, inside, columns):
    cdef Columns event = columns_of(columns)
    cdef Batch batch = Batch((rows,), (total, inside), (None,))
    batch.context = &event
    return batch.by_items(outside_item, 5 + row_length(rows))
