"""The total of each row of a dense or sparse table of counts."""

ctypedef struct TotalOperands:
    Operand rows
    Operand start  # of the piece to sum
    Operand total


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
    cdef TotalOperands operands = (<TotalOperands*>run.operands)[0]
    cdef Operand rows = operands.rows
    cdef const Loops* vector = loops()
    cdef Py_ssize_t i, start
    if rows.width <= CHUNK and rows.stride == 1:  # the same sum, with less to set up
        for i in range(run.count):
            put_in(operands.total, i, vector.sum(place_in(rows, i), rows.width))
        return False
    for i in range(run.count):
        start = <Py_ssize_t>number_in(operands.start, i)
        put_in(operands.total, i, strided_sum(
            place_in(rows, i) + start * rows.stride, min(rows.width - start, <Py_ssize_t>PIECE),
            rows.stride,
        ))
    return False


cdef void total_item(Item* item) noexcept nogil:
    only_output(item)[0] = row_sum((<Row*>item.inputs)[0])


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
