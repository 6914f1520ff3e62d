"""Compensated sums of the cells of a row: all but one, pooled, or weighted for an expectation."""

ctypedef struct Pooling:
    const Py_ssize_t* targets
    Py_ssize_t width

ctypedef struct ExpectationQuery:
    Row counts, values
    double least, greatest  # of the values; NaN if they are yet to be found
    double s, total


cdef void complements_item(Item* item) noexcept nogil:
    cdef Row row = (<Row*>item.inputs)[0]
    cdef double* others = only_output(item)
    cdef DoubleDouble total = DoubleDouble(0, 0)
    cdef Py_ssize_t k
    for k in range(row.size):
        accumulate(&total, row.values[k])
    for k in range(row.size):
        others[k] = minus(total, DoubleDouble(row.values[k], 0)).high


def complements(rows):
    """For each cell of dense rows, the sum of the others."""
    width = last_axis(rows)
    return Batch((rows,), (), (width,)).by_items(complements_item, 4 * width)


cdef void pool_item(Item* item) noexcept nogil:
    cdef const Pooling* pooling = <Pooling*>item.context
    cdef Row row = (<Row*>item.inputs)[0]
    cdef double* pooled = only_output(item)
    cdef DoubleDouble* sums = <DoubleDouble*>take_items(
        item.scratch, pooling.width, sizeof(DoubleDouble)
    )
    cdef Py_ssize_t k
    memset(sums, 0, pooling.width * sizeof(DoubleDouble))
    for k in range(row.size):
        if pooling.targets[k] >= 0:
            accumulate(sums + pooling.targets[k], row.values[k])
    for k in range(pooling.width):
        pooled[k] = rounded(sums[k])


def pool(rows, targets, Py_ssize_t width):
    """Add column k of dense rows into column targets[k] of new ones; -1 drops it."""
    cdef Pooling pooling = Pooling(columns_of(targets).at, width)
    cdef Batch batch = Batch((rows,), (), (width,))
    batch.context = &pooling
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


cdef inline Bounds extremes(Row row) noexcept nogil:
    """Of a dense row. A long one is searched in lanes, side by side."""
    cdef Bounds found = Bounds(row.values[0], row.values[0])
    cdef double[LANES] least, greatest
    cdef Py_ssize_t k, i = 1
    if row.size >= 3 * LANES:
        memcpy(least, row.values, sizeof(least))
        memcpy(greatest, row.values, sizeof(greatest))
        i = LANES
        while i + LANES <= row.size:
            for k in range(LANES):
                least[k] = min(least[k], row.values[i + k])
                greatest[k] = max(greatest[k], row.values[i + k])
            i += LANES
        for k in range(LANES):
            found = Bounds(min(found.lower, least[k]), max(found.upper, greatest[k]))
    for k in range(i, row.size):
        found = Bounds(min(found.lower, row.values[k]), max(found.upper, row.values[k]))
    return found


cdef void extremes_item(Item* item) noexcept nogil:
    put_bounds(item, extremes((<Row*>item.inputs)[0]))


cdef void expectation_item(Item* item) noexcept nogil:
    """With s on the least value, and on the greatest."""
    cdef const ExpectationQuery* query = <ExpectationQuery*>item.inputs
    cdef Bounds ends = Bounds(query.least, query.greatest)
    if isnan(ends.lower):
        ends = extremes(query.values)
    cdef double least = ends.lower, greatest = ends.upper, s = query.s
    cdef double strength = query.total + s
    # A power of two lifts small counts exactly, so that products with tiny values survive.
    cdef double lift = 1 if strength >= 1 else 2.0 ** 300
    cdef DoubleDouble weighted = weighted_sum(query.counts, query.values.values, lift)
    cdef double lower = ((weighted.high + lift * s * least) + weighted.low) / (lift * strength)
    cdef double upper = ((weighted.high + lift * s * greatest) + weighted.low) / (lift * strength)
    put_bounds(item, Bounds(min(max(lower, least), greatest), min(max(upper, least), greatest)))


def expectation(rows, total, values, s):
    cdef tuple value_rows = batch_shape(values), count_rows = getattr(total, "shape", ())
    if values.ndim == 2 and values.flags.f_contiguous and not values.flags.c_contiguous:
        values = float_rows(values)
    ends = NAN, NAN
    if value_rows[max(0, len(value_rows) - len(count_rows)):] != count_rows:  # rows share values
        ends = Batch((values,), (), (None, None)).by_items(extremes_item, last_axis(values))
    cdef Batch batch = Batch((rows, values), (*ends, s, total), (None, None))
    return batch.by_items(expectation_item, 10 + row_length(rows))
