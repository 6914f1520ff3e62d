"""The tails of a chance, a block of rows at a time, in the vector loop of simd/beta_bounds.h.

A row that is out of its range, or does not converge, goes to the scalar code in bounds.pxi.
"""


cdef Bounds one_row_tails(ChanceQuery query, Tail tail) noexcept nogil:
    cdef Chance chance = chance_given(query.counts)
    return tail_bounds(&chance, share(query.value), tail)


cdef bint tails_run(Run* run) noexcept nogil:
    cdef Tail tail = (<Tail*>run.context)[0]
    cdef QueryOperands operands = (<QueryOperands*>run.operands)[0]
    cdef Py_ssize_t k, count, first = 0
    cdef ChanceQuery query
    cdef ChanceRows rows
    while first < run.count:
        count = min(run.count - first, <Py_ssize_t>BETA_BLOCK)
        for k in range(count):
            query = query_at(&operands, first + k)
            rows.inside[k], rows.outside[k] = query.counts.inside, query.counts.outside
            rows.s[k], rows.u[k] = query.counts.s, query.value
        loops().chance_tails(&rows, count, tail == ABOVE)
        for k in range(count):
            if isnan(rows.lower[k]):
                put_ends(&operands, first + k, one_row_tails(query_at(&operands, first + k), tail))
            else:
                put_ends(&operands, first + k, Bounds(rows.lower[k], rows.upper[k]))
        first += count
    return False


def tail(inside, outside, s, u, Tail tail):
    cdef Batch batch = Batch((), (inside, outside, s, u), (None, None))
    batch.context = &tail
    return by_distinct_runs(batch, tails_run, 60)
