"""Tails and limits for the number J of the next m observations that fall in an event.

J <= j exactly when the (j + 1)th smallest of m uniform numbers, a Beta(j + 1, m - j), exceeds the
event's chance. So the time does not grow with m.
"""

ctypedef struct TailQuery:
    EventCounts counts
    double m, j

ctypedef struct LimitsQuery:
    EventCounts counts
    double m, level


cdef Share count_tails(const Beta* chance, double m, double j) noexcept nogil:
    """P(J <= j) and P(J > j)."""
    j = floor(j)
    if j < 0 or j >= m:
        return share(j >= m)
    cdef Beta order_statistic = beta_of(exact_sum(j, 1), exact_sum(m, -j))
    return beta_order(&order_statistic, chance)


cdef void tails_item(Item* item) noexcept nogil:
    cdef const TailQuery* query = <TailQuery*>item.inputs
    cdef Chance chance = chance_given(query.counts)
    cdef Share low = count_tails(&chance.low, query.m, query.j)
    cdef Share high = low if chance.precise else count_tails(&chance.high, query.m, query.j)
    cdef Tail tail = (<Tail*>item.context)[0]
    put_bounds(item, ordered(tail_of(low, tail), tail_of(high, tail)))


def tail(inside, outside, s, m, j, Tail tail):
    cdef Batch batch = Batch((), (inside, outside, s, m, j), (None, None))
    batch.context = &tail
    return by_distinct_items(batch, tails_item, 5000)


cdef double count_quantile(const Beta* chance, double m, double tail, Tail side) noexcept nogil:
    """The least j whose lower tail reaches `tail`, or whose upper tail is down to it."""
    cdef double too_few = -1, enough = m, middle
    cdef Share tails
    cdef bint is_enough
    if side == ABOVE and tail == 0 and chance.a.high > 0:  # a tail that underflows is not empty
        return m
    while True:
        middle = floor(0.5 * (too_few + enough))
        if not too_few < middle < enough or stopping():
            return enough
        tails = count_tails(chance, m, middle)
        is_enough = has_fallen_to(tails.y, tail) if side == ABOVE else has_risen_to(tails.x, tail)
        if is_enough:
            enough = middle
        else:
            too_few = middle


cdef void limits_item(Item* item) noexcept nogil:
    cdef const LimitsQuery* query = <LimitsQuery*>item.inputs
    cdef Chance chance = chance_given(query.counts)
    cdef double m = query.m, tail = 0.5 * (1 - query.level)
    put_bounds(item, Bounds(
        count_quantile(&chance.low, m, tail, BELOW), count_quantile(&chance.high, m, tail, ABOVE)
    ))


def limits(inside, outside, s, m, level):
    cdef Batch batch = Batch((), (inside, outside, s, m, level), (None, None))
    return by_distinct_items(batch, limits_item, 1e5)


cdef void quantiles_item(Item* item) noexcept nogil:
    cdef const LimitsQuery* query = <LimitsQuery*>item.inputs
    cdef Chance chance = chance_given(query.counts)
    cdef double m = query.m, tail = min(query.level, 1 - query.level)
    cdef Tail side = BELOW if query.level <= 0.5 else ABOVE  # the smaller tail keeps its digits
    put_bounds(item, Bounds(
        count_quantile(&chance.low, m, tail, side), count_quantile(&chance.high, m, tail, side)
    ))


def quantiles(inside, outside, s, m, below):
    cdef Batch batch = Batch((), (inside, outside, s, m, below), (None, None))
    return by_distinct_items(batch, quantiles_item, 1e5)
