"""The tails of a chance, a block of rows at a time, in the vector loop of simd/beta_bounds.h.

A row that is out of its range, or does not converge, goes to the scalar code in bounds.pxi.
"""


cdef Bounds one_row_tails(ChanceQuery query, Tail tail) noexcept nogil:
    cdef Chance chance = chance_given(query.counts)
    return tail_bounds(&chance, share(query.value), tail)


cdef inline void read_block(
    Operand operand, Py_ssize_t first, Py_ssize_t count, double* block
) noexcept nogil:
    cdef Py_ssize_t k
    if operand.step == 1:
        memcpy(block, operand.data + first, count * sizeof(double))
    elif operand.step == 0:
        for k in range(count):
            block[k] = operand.data[0]
    else:
        for k in range(count):
            block[k] = number_in(operand, first + k)


cdef inline void write_block(
    Operand operand, Py_ssize_t first, Py_ssize_t count, const double* block
) noexcept nogil:
    cdef Py_ssize_t k
    if operand.step == 1:
        memcpy(operand.data + first, block, count * sizeof(double))
    else:
        for k in range(count):
            put_in(operand, first + k, block[k])


cdef bint tails_run(Run* run) noexcept nogil:
    cdef Tail tail = (<Tail*>run.context)[0]
    cdef QueryOperands operands = (<QueryOperands*>run.operands)[0]
    cdef Py_ssize_t k, count, first = 0
    cdef ChanceRows rows
    while first < run.count:
        count = min(run.count - first, <Py_ssize_t>BETA_BLOCK)
        read_block(operands.inside, first, count, rows.inside)
        read_block(operands.outside, first, count, rows.outside)
        read_block(operands.s, first, count, rows.s)
        read_block(operands.value, first, count, rows.u)
        loops().chance_tails(&rows, count, tail == ABOVE)
        write_block(operands.lower, first, count, rows.lower)
        write_block(operands.upper, first, count, rows.upper)
        if not loops().all_within(rows.lower, count, -INFINITY, INFINITY):
            for k in range(first, first + count):
                if isnan(rows.lower[k - first]):
                    put_ends(&operands, k, one_row_tails(query_at(&operands, k), tail))
        first += count
    return False


def tail(inside, outside, s, u, Tail tail):
    cdef Batch batch = Batch((), (inside, outside, s, u), (None, None))
    batch.context = &tail
    return by_distinct_runs(batch, tails_run, 60)
