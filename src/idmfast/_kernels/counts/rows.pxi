"""Sums over the rows of a dense or sparse table of counts."""

# Beyond this count, the rounding of a total could move a Beta's tail in its twelfth digit.
cdef double MOST_SUBTRACTED = 1e6

cdef enum Part:
    INSIDE
    OUTSIDE

ctypedef struct Columns:
    const Py_ssize_t* at
    Py_ssize_t size


cdef Columns columns_of(cnp.ndarray array):
    assert array.dtype == np.intp and cnp.PyArray_ISCARRAY_RO(array)
    return Columns(<Py_ssize_t*>cnp.PyArray_DATA(array), cnp.PyArray_SIZE(array))


cdef double strided_sum(const double* x, Py_ssize_t n, Py_ssize_t stride) noexcept nogil:
    """Good to a few ulps at any length, and the same for any stride."""
    cdef double chunk[CHUNK]
    cdef DoubleDouble total = DoubleDouble(0, 0)
    cdef Py_ssize_t i, size
    while n > 0:
        size = min(n, <Py_ssize_t>CHUNK)
        if stride != 1:
            for i in range(size):
                chunk[i] = x[i * stride]
        accumulate(&total, loops().sum(x if stride == 1 else chunk, size))
        n -= size
        x += size * stride
    return rounded(total)


cdef object piece_starts(Py_ssize_t width):
    return np.arange(0, width, PIECE, dtype=np.float64)


cdef bint total_run(Run* run) noexcept nogil:
    cdef Py_ssize_t i, start
    cdef const Loops* vector = loops()
    if run.operands[0].width <= CHUNK and run.operands[0].stride == 1:  # the same sum, with less to set up
        for i in range(run.count):
            operand(run, 2, i)[0] = vector.sum(operand(run, 0, i), run.operands[0].width)
        return False
    for i in range(run.count):
        start = <Py_ssize_t>operand(run, 1, i)[0]
        operand(run, 2, i)[0] = strided_sum(
            operand(run, 0, i) + start * run.operands[0].stride,
            min(run.operands[0].width - start, <Py_ssize_t>PIECE),
            run.operands[0].stride,
        )
    return False


cdef void total_item(Item* item) noexcept nogil:
    item.out[0][0] = row_sum(item.rows[0])


def totals(rows):
    if isinstance(rows, SparseRows):
        return Batch((rows,), (), (None,)).by_items(total_item, 5 + 0.3 * row_length(rows))
    cdef Py_ssize_t width = last_axis(rows)
    cdef Batch batch
    if width > PIECE:
        batch = Batch((rows[..., None, :],), (piece_starts(width),), (None,), strided=True)
        batch.by_runs(total_run, 0.3 * PIECE)
        return totals(batch.results())
    batch = Batch((rows,), (0.0,), (None,), strided=True)
    batch.by_runs(total_run, 5 + 0.3 * width)
    return batch.results()


cdef inline Py_ssize_t find(Columns columns, Py_ssize_t column) noexcept nogil:
    """The place of `column` among sorted columns, or -1."""
    cdef Py_ssize_t half, place = 0, size = columns.size
    while size > 1:
        half = size >> 1
        place += half if columns.at[place + half] <= column else 0
        size -= half
    return place if size and columns.at[place] == column else -1


cdef double count_at(Row row, Py_ssize_t column) noexcept nogil:
    if row.columns != NULL:
        column = find(Columns(row.columns, row.size), column)
    return row.values[column] if column >= 0 else 0


cdef double sum_where(Row row, Columns event, Part part) noexcept nogil:
    cdef DoubleDouble total = DoubleDouble(0, 0)
    cdef Py_ssize_t i, passed = 0
    if part == INSIDE and event.size <= row.size:
        for i in range(event.size):
            accumulate(&total, count_at(row, event.at[i]))
    elif row.columns != NULL:
        for i in range(row.size):
            if (find(event, row.columns[i]) >= 0) == (part == INSIDE):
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
    cdef DoubleDouble inside
    cdef Py_ssize_t i, k
    for i in range(run.count):
        inside = DoubleDouble(0, 0)
        for k in range(event.size):
            accumulate(&inside, operand(run, 0, i)[event.at[k]])
        operand(run, 2, i)[0] = min(rounded(inside), operand(run, 1, i)[0])
    return False


cdef void inside_item(Item* item) noexcept nogil:
    cdef double inside = sum_where(item.rows[0], (<Columns*>item.context)[0], INSIDE)
    item.out[0][0] = min(inside, item.numbers[0])


cdef void outside_item(Item* item) noexcept nogil:
    cdef double total = item.numbers[0], inside = item.numbers[1]
    # Subtracting from the total would lose a small remainder, or shift a very narrow Beta.
    item.out[0][0] = (
        total - inside if inside <= min(0.5 * total, MOST_SUBTRACTED)
        else sum_where(item.rows[0], (<Columns*>item.context)[0], OUTSIDE)
    )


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


cdef void complements_item(Item* item) noexcept nogil:
    cdef Row row = item.rows[0]
    cdef DoubleDouble total = DoubleDouble(0, 0)
    cdef Py_ssize_t k
    for k in range(row.size):
        accumulate(&total, row.values[k])
    for k in range(row.size):
        item.out[0][k] = minus(total, DoubleDouble(row.values[k], 0)).high


def complements(rows):
    """For each cell of dense rows, the sum of the others."""
    width = last_axis(rows)
    return Batch((rows,), (), (width,)).by_items(complements_item, 4 * width)


ctypedef struct Pooling:
    const Py_ssize_t* targets
    Py_ssize_t width


cdef void pool_item(Item* item) noexcept nogil:
    cdef Pooling* pooling = <Pooling*>item.context
    cdef DoubleDouble* sums = <DoubleDouble*>item.old_scratch
    cdef Py_ssize_t k
    memset(sums, 0, pooling.width * sizeof(DoubleDouble))
    for k in range(item.rows[0].size):
        if pooling.targets[k] >= 0:
            accumulate(sums + pooling.targets[k], item.rows[0].values[k])
    for k in range(pooling.width):
        item.out[0][k] = rounded(sums[k])


def pool(rows, targets, Py_ssize_t width):
    """Add column k of dense rows into column targets[k] of new ones; -1 drops it."""
    cdef Pooling pooling = Pooling(columns_of(targets).at, width)
    cdef Batch batch = Batch((rows,), (), (width,))
    batch.context, batch.scratch = &pooling, 2 * width
    return batch.by_items(pool_item, 2 * (len(targets) + width))


def tally(cells, weights, Py_ssize_t size):
    """np.bincount with compensated sums. Every cell is in range."""
    cdef list held = []
    cdef const Py_ssize_t* cell = <Py_ssize_t*>contents(cells, cnp.NPY_INTP, held)
    cdef const double* weight = <double*>contents(weights, cnp.NPY_DOUBLE, held)
    parts = np.zeros((size, 2))
    cdef DoubleDouble* sums = <DoubleDouble*>cnp.PyArray_DATA(parts)
    cdef Py_ssize_t i, count = len(cells)
    with nogil:
        for i in range(count):
            accumulate(sums + cell[i], weight[i])
    return parts[:, 0] + parts[:, 1]


cdef inline DoubleDouble weighted_sum(Row row, const double* values, double lift) noexcept nogil:
    """Of lift times each count times its value. A dense row is summed in lanes, side by side."""
    cdef DoubleDouble total = DoubleDouble(0, 0)
    cdef Lanes lanes
    cdef Py_ssize_t k, i = 0
    if row.columns == NULL and row.size >= 3 * LANES:
        memset(&lanes, 0, sizeof(lanes))
        while i + LANES <= row.size:
            for k in range(LANES):
                add_to_lane(&lanes, k, lift * row.values[i + k] * values[i + k])
            i += LANES
        total = joined(&lanes)
    for k in range(i, row.size):
        accumulate(&total, lift * row.values[k] * values[column_at(row, k)])
    return total


cdef void expectation_item(Item* item) noexcept nogil:
    """With s on the least value, and on the greatest."""
    cdef double least = item.numbers[0], greatest = item.numbers[1], s = item.numbers[2]
    cdef double strength = item.numbers[3] + s
    # A power of two lifts small counts exactly, so that products with tiny values survive.
    cdef double lift = 1 if strength >= 1 else 2.0 ** 300
    cdef DoubleDouble weighted = weighted_sum(item.rows[0], item.rows[1].values, lift)
    cdef double lower = ((weighted.high + lift * s * least) + weighted.low) / (lift * strength)
    cdef double upper = ((weighted.high + lift * s * greatest) + weighted.low) / (lift * strength)
    put_bounds(item, Bounds(min(max(lower, least), greatest), min(max(upper, least), greatest)))


def expectation(rows, total, values, s):
    numbers = values.min(-1), values.max(-1), s, total
    cdef Batch batch = Batch((rows, values), numbers, (None, None))
    return batch.by_items(expectation_item, 10 + row_length(rows))
