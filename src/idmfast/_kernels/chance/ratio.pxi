"""The ratio of the chances of two disjoint events.

It is the odds of the first event given their union, so the top count is inside and the bottom one
outside. s = 0 marks an empty first event.
"""

ctypedef struct RatioQuantiles:
    EventCounts counts
    double below_start
    Share end_tails


cdef bint ratio_expectation_run(Run* run) noexcept nogil:
    cdef MomentOperands operands = (<MomentOperands*>run.operands)[0]
    cdef double top, bottom, s, lower, upper
    cdef Py_ssize_t i
    for i in range(run.count):
        top, s = number_in(operands.inside, i), number_in(operands.s, i)
        bottom = number_in(operands.outside, i) - 1
        lower = top / (bottom + s) if bottom + s > 0 else INFINITY
        upper = (top + s) / bottom if bottom > 0 else INFINITY
        put_in(operands.lower, i, lower if s else 0)
        put_in(operands.upper, i, upper if s else 0)
    return False


def ratio_expectation(top, bottom, s):
    cdef Batch batch = Batch((), (top, bottom, s), (None, None))
    batch.by_runs(ratio_expectation_run, 3)
    return batch.results()


cdef void ratio_tail_item(Item* item) noexcept nogil:
    cdef const ChanceQuery* query = <ChanceQuery*>item.inputs
    cdef Chance chance = chance_given(query.counts)
    cdef double u = query.value
    cdef Share point = share_of(u, 1) if 0 <= u < INFINITY else share(u)
    put_bounds(item, tail_bounds(&chance, point, (<Tail*>item.context)[0]))


def ratio_tail(top, bottom, s, u, Tail tail):
    cdef Batch batch = Batch((), (top, bottom, s, u), (None, None))
    batch.context = &tail
    return batch.by_items(ratio_tail_item, 500)


cdef void ratio_quantiles_item(Item* item) noexcept nogil:
    cdef const RatioQuantiles* query = <RatioQuantiles*>item.inputs
    cdef Chance chance = chance_given(query.counts)
    cdef Share start = quantile_under(&chance, &chance.low, share(query.below_start))
    cdef Share end = quantile_under(&chance, &chance.high, query.end_tails)
    put_bounds(item, ordered(start.x / start.y, end.x / end.y))


def ratio_quantiles(top, bottom, s, below_start, below_end, above_end):
    """The low Beta's quantile and the high one's, for which both tails are given."""
    cdef Batch batch = Batch((), (top, bottom, s, below_start, below_end, above_end), (None, None))
    return batch.by_items(ratio_quantiles_item, 1500)
