"""Bounds on P(X - Y > margin) for the chances of two independent IBMs."""

import numpy as np

from idmfast._kernels.models.chance cimport Chance, chance_of
from idmfast._kernels.runtime.batch cimport Batch, Item, ordered, put_bounds
from idmfast._kernels.special.beta cimport Beta
from idmfast._kernels.special.beta_pair cimport Line, above_line, beta_order


cdef double leads_by(const Beta* first, const Beta* second, double margin) noexcept nogil:
    if margin == 0:
        return beta_order(first, second).x
    if not -1 < margin < 1:
        return margin < 0
    return above_line(first, second, Line(slope=1, at_zero=margin, short_of_one=-margin), 1e-10)


cdef void greater_item(Item* item) noexcept nogil:
    cdef const double* x = item.numbers
    cdef Chance first = chance_of(x[0], x[1], x[2]), second = chance_of(x[3], x[4], x[5])
    cdef double margin = x[6]
    put_bounds(item, ordered(
        leads_by(&first.low, &second.high, margin), leads_by(&first.high, &second.low, margin)
    ))


def greater(tuple first, tuple second, margin):
    """Each model is successes, failures and s."""
    cdef Batch batch = Batch((), (*first, *second, margin), (None, None))
    return batch.by_items(greater_item, 1e5 if np.any(margin) else 1500)
