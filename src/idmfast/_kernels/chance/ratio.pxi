"""The ratio of the chances of two disjoint events. Arguments: their counts, s, then a query.

It is the odds of the first event given their union. s = 0 marks an empty first event.
"""


cdef bint expectation_run(Run* run) noexcept nogil:
    cdef double top, bottom, s, lower, upper
    cdef Py_ssize_t i
    for i in range(run.count):
        top, s = operand(run, 0, i)[0], operand(run, 2, i)[0]
        bottom = operand(run, 1, i)[0] - 1
        lower = top / (bottom + s) if bottom + s > 0 else INFINITY
        upper = (top + s) / bottom if bottom > 0 else INFINITY
        operand(run, 3, i)[0] = lower if s else 0
        operand(run, 4, i)[0] = upper if s else 0
    return False


def ratio_expectation(top, bottom, s):
    cdef Batch batch = Batch((), (top, bottom, s), (None, None))
    batch.by_runs(expectation_run, 3)
    return batch.results()


cdef void tail_item(Item* item) noexcept nogil:
    cdef Chance chance = chance_in(item)
    cdef double u = item.numbers[3]
    cdef Share point = share_of(u, 1) if 0 <= u < INFINITY else share(u)
    put_bounds(item, tail_bounds(&chance, point, (<Tail*>item.context)[0]))


def ratio_tail(top, bottom, s, u, Tail tail):
    cdef Batch batch = Batch((), (top, bottom, s, u), (None, None))
    batch.context = &tail
    return batch.by_items(tail_item, 500)


cdef void quantile_item(Item* item) noexcept nogil:
    cdef Chance chance = chance_in(item)
    cdef Share start = quantile_under(&chance, &chance.low, share(item.numbers[3]))
    cdef Share end = quantile_under(&chance, &chance.high, Share(item.numbers[4], item.numbers[5]))
    put_bounds(item, ordered(start.x / start.y, end.x / end.y))


def ratio_quantiles(top, bottom, s, below_start, below_end, above_end):
    """The low Beta's quantile and the high one's, for which both tails are given."""
    cdef Batch batch = Batch((), (top, bottom, s, below_start, below_end, above_end), (None, None))
    return batch.by_items(quantile_item, 1500)
