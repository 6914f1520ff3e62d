"""The ratio of the chances of two disjoint events. Arguments: their counts, s, then a query.

It is the odds of the first event given their union. s = 0 marks an empty first event.
"""

from libc.math cimport INFINITY

from idmfast._kernels.models.chance cimport Chance, chance_in, quantile_under, tail_bounds
from idmfast._kernels.runtime.batch cimport Batch, Bounds, Item, ordered, put_bounds
from idmfast._kernels.special.beta cimport Share, Tail, share, share_of


cdef void expectation_item(Item* item) noexcept nogil:
    cdef double top = item.numbers[0], bottom = item.numbers[1] - 1, s = item.numbers[2]
    put_bounds(item, Bounds(0, 0) if s == 0 else Bounds(
        top / (bottom + s) if bottom + s > 0 else INFINITY,
        (top + s) / bottom if bottom > 0 else INFINITY,
    ))


def expectation(top, bottom, s):
    return Batch((), (top, bottom, s), (None, None)).by_items(expectation_item, 3)


cdef void tail_item(Item* item) noexcept nogil:
    cdef Chance chance = chance_in(item)
    cdef double u = item.numbers[3]
    cdef Share point = share_of(u, 1) if 0 <= u < INFINITY else share(u)
    put_bounds(item, tail_bounds(&chance, point, (<Tail*>item.context)[0]))


def tail(top, bottom, s, u, Tail tail):
    cdef Batch batch = Batch((), (top, bottom, s, u), (None, None))
    batch.context = &tail
    return batch.by_items(tail_item, 500)


cdef void quantile_item(Item* item) noexcept nogil:
    cdef Chance chance = chance_in(item)
    cdef Share start = quantile_under(&chance, &chance.low, share(item.numbers[3]))
    cdef Share end = quantile_under(&chance, &chance.high, Share(item.numbers[4], item.numbers[5]))
    put_bounds(item, ordered(start.x / start.y, end.x / end.y))


def quantiles(top, bottom, s, below_start, below_end, above_end):
    """The low Beta's quantile and the high one's, for which both tails are given."""
    cdef Batch batch = Batch((), (top, bottom, s, below_start, below_end, above_end), (None, None))
    return batch.by_items(quantile_item, 1500)
