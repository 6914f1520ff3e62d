"""Bounds on the probability of the next observation. Rows are summed as in totals.pxi."""

ctypedef struct EventOperands:
    Operand count
    Operand total
    Operand s
    Operand lower
    Operand upper

ctypedef struct RowOperands:
    Operand counts
    Operand s
    Operand lower
    Operand upper

ctypedef struct IntegerRows:
    Matrix counts
    Operand s
    double* lower
    double* upper

cdef enum:
    FEW_EVENTS = 4  # for which the vector loop is not worth calling


cdef inline void put_event_bounds(EventOperands events, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    cdef Bounds bounds
    if (
        n > FEW_EVENTS and events.count.step == events.lower.step == events.upper.step == 1
        and 0 <= events.total.step <= 1 and events.s.step == 0
    ):
        loops().event_bounds(
            events.count.data, n, events.total.data, events.total.step, events.s.data[0],
            events.lower.data, events.upper.data,
        )
        return
    for i in range(n):
        bounds = next_bounds(
            number_in(events.count, i), number_in(events.total, i), number_in(events.s, i)
        )
        put_in(events.lower, i, bounds.lower)
        put_in(events.upper, i, bounds.upper)


cdef bint event_bounds_run(Run* run) noexcept nogil:
    put_event_bounds((<EventOperands*>run.operands)[0], run.count)
    return False


def event_bounds(count, total, s, tuple out=(None, None)):
    cdef Bounds bounds
    if type(count) is type(total) is type(s) is float and out[0] is None:
        bounds = next_bounds(count, total, s)
        return bounds.lower, bounds.upper
    cdef Batch batch = Batch((), (count, total, s), out)
    batch.by_runs(event_bounds_run, 1.5)
    return batch.results()


cdef inline Operand along_row(Operand rows, Py_ssize_t row) noexcept nogil:
    """Its members are the cells of that row."""
    return Operand(place_in(rows, row), step=rows.stride, stride=0, width=1)


cdef inline Operand same_for_all(double* number) noexcept nogil:
    return Operand(number, step=0, stride=0, width=1)


cdef inline bint is_packed(Operand rows) noexcept nogil:
    return rows.stride == 1 and rows.step == rows.width


cdef bint are_counts(Operand cells, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t k
    if cells.step == 1:
        return loops().all_within(cells.data, n, 0, LARGEST)
    for k in range(n):
        if not 0 <= number_in(cells, k) <= LARGEST:
            return False
    return True


cdef bint row_bounds_run(Run* run) noexcept nogil:
    cdef RowOperands rows = (<RowOperands*>run.operands)[0]
    cdef Py_ssize_t i, width = rows.counts.width
    cdef double total
    cdef EventOperands cells
    if (
        width <= CHUNK and rows.s.step == 0
        and is_packed(rows.counts) and is_packed(rows.lower) and is_packed(rows.upper)
    ):
        return not loops().row_bounds(
            rows.counts.data, run.count, width, rows.s.data[0], rows.lower.data, rows.upper.data
        )
    for i in range(run.count):
        cells = EventOperands(
            along_row(rows.counts, i), same_for_all(&total), same_for_all(place_in(rows.s, i)),
            along_row(rows.lower, i), along_row(rows.upper, i),
        )
        if not are_counts(cells.count, width):
            return True
        total = strided_sum(cells.count.data, width, cells.count.step)
        put_event_bounds(cells, width)
    return False


def row_bounds(counts, s, tuple out=None):
    """Bounds for each cell of float64 rows, or None if a count is invalid."""
    width = last_axis(counts)
    if width > PIECE:
        if not all_within(counts, 0, LARGEST):
            return None
        total, s = cnp.PyArray_FROM_O(totals(counts)), cnp.PyArray_FROM_O(s)
        return event_bounds(counts, total[..., None], s[..., None], out or (None, None))
    cdef Batch batch = Batch((counts,), (s,), out or (width, width), strided=True)
    return None if width and batch.by_runs(row_bounds_run, 1.5 * width) else batch.results()


cdef bint integer_rows_task(
    void* context, Py_ssize_t start, Py_ssize_t stop, Scratch* _
) noexcept nogil:
    cdef const IntegerRows* rows = <IntegerRows*>context
    cdef double cells[CHUNK]
    cdef Py_ssize_t count, width = rows.counts.width
    while start < stop:
        count = 1 if rows.s.step or width > CHUNK else min(stop - start, CHUNK // width)
        if width > CHUNK:
            if not bound_long_row(rows, start, cells):
                return True
        else:
            load_rows(&rows.counts, start, count, cells)
            if not loops().row_bounds(
                cells, count, width, number_in(rows.s, start), rows.lower + start * width,
                rows.upper + start * width,
            ):
                return True
        start += count
    return False


cdef bint bound_long_row(const IntegerRows* rows, Py_ssize_t row, double* cells) noexcept nogil:
    """False for an invalid count. The row waits for its total where its upper bounds belong."""
    cdef Py_ssize_t size, at = 0, width = rows.counts.width
    cdef double* lower = rows.lower + row * width
    cdef double* upper = rows.upper + row * width
    load_cells(&rows.counts, row, 0, width, upper)
    if not loops().all_within(upper, width, 0, LARGEST):
        return False
    cdef double total = strided_sum(upper, width, 1), s = number_in(rows.s, row)
    while at < width:
        size = min(width - at, <Py_ssize_t>CHUNK)
        memcpy(cells, upper + at, size * sizeof(double))
        loops().event_bounds(cells, size, &total, 0, s, lower + at, upper + at)
        at += size
    return True


def converted_row_bounds(counts, s, cnp.ndarray lower, cnp.ndarray upper):
    """The same for a matrix of integers, into contiguous outputs. False if a count is invalid."""
    cdef list held = []
    cdef Operand strengths = same_for_all(<double*>contents(s, cnp.NPY_DOUBLE, held))
    if type(s) is not float:
        strengths.step = 1
    cdef IntegerRows rows = IntegerRows(
        matrix_of(counts), strengths, <double*>lower.data, <double*>upper.data
    )
    return not run_parallel(integer_rows_task, &rows, len(counts), 1.5 * rows.counts.width)


def few_row_bounds(counts, s):
    """row_bounds without its set-up, for a few clean counts. None for any other input."""
    cdef bint is_number = type(s) is int or type(s) is float
    if not (cnp.PyArray_CheckExact(counts) and is_number and 0 < s <= LARGEST):
        return None
    cdef cnp.ndarray array = counts, lower, upper
    cdef int axes = cnp.PyArray_NDIM(array)
    cdef Py_ssize_t size = cnp.PyArray_SIZE(array)
    if not (
        cnp.PyArray_TYPE(array) == cnp.NPY_DOUBLE and cnp.PyArray_ISCARRAY_RO(array)
        and axes > 0 and 0 < size <= CHUNK
    ):
        return None
    cdef Py_ssize_t width = cnp.PyArray_DIM(array, axes - 1)
    lower = cnp.PyArray_EMPTY(axes, cnp.PyArray_DIMS(array), cnp.NPY_DOUBLE, 0)
    upper = cnp.PyArray_EMPTY(axes, cnp.PyArray_DIMS(array), cnp.NPY_DOUBLE, 0)
    if loops().row_bounds(
        <double*>array.data, size // width, width, s, <double*>lower.data, <double*>upper.data
    ):
        return lower, upper
    return None


def clean_row(counts):
    """A read-only float copy of a short list or row of valid counts, and its total. Else None."""
    if not ((type(counts) is list or is_plain_row(counts)) and 1 < len(counts) <= CHUNK):
        return None
    cdef cnp.npy_intp k, size = len(counts)
    cdef cnp.ndarray floats, row = cnp.PyArray_EMPTY(1, &size, cnp.NPY_DOUBLE, 0)
    cdef double* cells = <double*>row.data
    if type(counts) is list:
        for k in range(size):
            count = (<list>counts)[k]
            if not ((type(count) is int or type(count) is float) and 0 <= count <= LARGEST):
                return None
            cells[k] = count
    else:
        floats = counts
        if not (cnp.PyArray_TYPE(floats) == cnp.NPY_DOUBLE and cnp.PyArray_ISCARRAY_RO(floats)):
            floats = cnp.PyArray_Cast(floats, cnp.NPY_DOUBLE)
        memcpy(cells, floats.data, size * sizeof(double))
        if not loops().all_within(cells, size, 0, LARGEST):
            return None
    cnp.PyArray_CLEARFLAGS(row, cnp.NPY_ARRAY_WRITEABLE)
    return row, loops().sum(cells, size)


cdef inline bint is_plain_row(counts) except -1:
    return cnp.PyArray_CheckExact(counts) and cnp.PyArray_NDIM(counts) == 1 and (
        cnp.PyArray_ISINTEGER(counts) or cnp.PyArray_TYPE(counts) == cnp.NPY_DOUBLE
    )
