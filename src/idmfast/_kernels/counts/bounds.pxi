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
    # Rows that do not lie one after another are copied so, a tile at a time.
    TILE_CELLS = 1024  # which stay in the first-level cache, with their bounds
    LEAST_TILE_ROWS = 16  # so that a column is read in whole cache lines
    MOST_TILE_CELLS = 65536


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


cdef inline Operand same_for_all(double* number) noexcept nogil:
    return Operand(number, step=0, stride=0, width=1)


cdef inline bint is_packed(Operand rows) noexcept nogil:
    return rows.stride == 1 and rows.step == rows.width


cdef inline Operand packed(double* cells, Py_ssize_t width) noexcept nogil:
    return Operand(cells, step=width, stride=1, width=width)


cdef inline Operand from_member(Operand operand, Py_ssize_t first) noexcept nogil:
    operand.data = place_in(operand, first)
    return operand


cdef inline Py_ssize_t tile_height(Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t wanted = max(TILE_CELLS // width, <Py_ssize_t>LEAST_TILE_ROWS)
    return max(1, min(wanted, MOST_TILE_CELLS // width))


cdef void copy_rows(Operand source, Operand target, Py_ssize_t count) noexcept nogil:
    """The inner loop runs down a column, unless the rows are long and lie together."""
    cdef Py_ssize_t i, k
    cdef double* column
    cdef double* copy
    if source.stride == target.stride == 1 and source.width > LANES:
        for i in range(count):
            memcpy(place_in(target, i), place_in(source, i), source.width * sizeof(double))
        return
    for k in range(source.width):
        column, copy = source.data + k * source.stride, target.data + k * target.stride
        for i in range(0, count - 1, 2):
            copy[i * target.step] = column[i * source.step]
            copy[(i + 1) * target.step] = column[(i + 1) * source.step]
        copy[(count - 1) * target.step] = column[(count - 1) * source.step]


cdef bint bound_packed_rows(RowOperands rows, Py_ssize_t count) noexcept nogil:
    """False for an invalid count."""
    cdef Py_ssize_t i, width = rows.counts.width
    cdef double total
    if width <= CHUNK:
        return loops().row_bounds(
            rows.counts.data, count, width, rows.s.data, rows.s.step, rows.lower.data,
            rows.upper.data,
        )
    for i in range(count):
        if not loops().all_within(place_in(rows.counts, i), width, 0, LARGEST):
            return False
        total = strided_sum(place_in(rows.counts, i), width, 1)
        loops().event_bounds(
            place_in(rows.counts, i), width, &total, 0, number_in(rows.s, i),
            place_in(rows.lower, i), place_in(rows.upper, i),
        )
    return True


cdef inline Operand room_for(
    Py_ssize_t count, Py_ssize_t width, double* nearby, Scratch* scratch
) noexcept nogil:
    """For a packed tile. `nearby` holds TILE_CELLS."""
    return packed(nearby if count * width <= TILE_CELLS else take(scratch, count * width), width)


cdef inline Operand tile_of(
    Operand rows, Py_ssize_t first, Py_ssize_t count, double* nearby, Scratch* scratch
) noexcept nogil:
    """These rows themselves if they are packed, and else room for them."""
    if is_packed(rows) or (count == 1 and rows.stride == 1):
        return from_member(rows, first)
    return room_for(count, rows.width, nearby, scratch)


cdef bint row_bounds_run(Run* run) noexcept nogil:
    cdef RowOperands tile, rows = (<RowOperands*>run.operands)[0]
    if is_packed(rows.counts) and is_packed(rows.lower) and is_packed(rows.upper):
        return not bound_packed_rows(rows, run.count)
    cdef Py_ssize_t count, first = 0, height = tile_height(rows.counts.width)
    cdef double[TILE_CELLS] counts, lower, upper
    cdef Mark empty = mark(run.scratch)
    while first < run.count:
        count = min(height, run.count - first)
        tile = RowOperands(
            tile_of(rows.counts, first, count, counts, run.scratch), from_member(rows.s, first),
            tile_of(rows.lower, first, count, lower, run.scratch),
            tile_of(rows.upper, first, count, upper, run.scratch),
        )
        if tile.counts.data != place_in(rows.counts, first):
            copy_rows(from_member(rows.counts, first), tile.counts, count)
        if not bound_packed_rows(tile, count):
            return True
        if tile.lower.data != place_in(rows.lower, first):
            copy_rows(tile.lower, from_member(rows.lower, first), count)
        if tile.upper.data != place_in(rows.upper, first):
            copy_rows(tile.upper, from_member(rows.upper, first), count)
        give_back(run.scratch, empty)
        first += count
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


cdef void load_columns(
    const Matrix* matrix, Py_ssize_t first, Py_ssize_t count, Operand tile
) noexcept nogil:
    """`load_rows` for columns that lie together."""
    cdef double cells[TILE_CELLS]
    cdef Py_ssize_t i, k
    cdef Matrix turned = matrix[0]
    turned.row_step, turned.step = matrix.step, matrix.row_step
    for k in range(tile.width):
        load_cells(&turned, k, first, count, cells)
        for i in range(count):
            place_in(tile, i)[k] = cells[i]


cdef bint integer_rows_task(
    void* context, Py_ssize_t start, Py_ssize_t stop, Scratch* scratch
) noexcept nogil:
    cdef const IntegerRows* rows = <IntegerRows*>context
    cdef Py_ssize_t row, count, width = rows.counts.width
    cdef bint is_by_column = 0 < rows.counts.row_step < rows.counts.step
    cdef Py_ssize_t height = tile_height(width) if is_by_column else max(1, CHUNK // width)
    cdef RowOperands tile
    if width > CHUNK and height == 1:
        for row in range(start, stop):
            if not bound_long_row(rows, row):
                return True
        return False
    cdef double cells[TILE_CELLS]
    tile.counts = room_for(height, width, cells, scratch)
    while start < stop:
        count = min(stop - start, height)
        if is_by_column:
            load_columns(&rows.counts, start, count, tile.counts)
        else:
            load_rows(&rows.counts, start, count, tile.counts.data)
        tile.s = from_member(rows.s, start)
        tile.lower = packed(rows.lower + start * width, width)
        tile.upper = packed(rows.upper + start * width, width)
        if not bound_packed_rows(tile, count):
            return True
        start += count
    return False


cdef bint bound_long_row(const IntegerRows* rows, Py_ssize_t row) noexcept nogil:
    """False for an invalid count. The row waits for its total where its upper bounds belong."""
    cdef double cells[CHUNK]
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
    cdef double strength = s
    if loops().row_bounds(
        <double*>array.data, size // width, width, &strength, 0, <double*>lower.data,
        <double*>upper.data,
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
