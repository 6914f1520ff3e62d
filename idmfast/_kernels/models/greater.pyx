"""Bounds on P(X - Y > margin) for the chances of two independent IBMs."""

from idmfast._kernels.models.chance cimport Chance, chance_of
from idmfast._kernels.runtime.batch cimport Batch, Item, ordered, put_bounds
from idmfast._kernels.special.beta cimport Beta
from idmfast._kernels.special.beta_pair cimport Line, above_line, beta_order


cdef double leads_by(const Beta* first, const Beta* second, double margin) noexcept nogil:
    if margin == 0:
        return beta_order(first, second).x
    if not -1 < margin < 1:
        return margin < 0
    return above_line(first, second, Line(1, margin, -margin), 1e-10)


cdef void greater_item(Item* item) noexcept nogil:
    cdef const double* x = item.numbers
    cdef Chance first = chance_of(x[0], x[1], x[2]), second = chance_of(x[3], x[4], x[5])
    put_bounds(item, ordered(
        leads_by(&first.low, &second.high, x[6]), leads_by(&first.high, &second.low, x[6])
    ))


def greater(tuple first, tuple second, margin, bint any_margin):
    """Each model is successes, failures and s."""
    cdef Batch batch = Batch((), (*first, *second, margin), (None, None))
    return batch.by_items(greater_item, 1e5 if any_margin else 1500)
