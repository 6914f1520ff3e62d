"""The generalised Hartley measure: the sum of m(A) log |A|, for the Moebius transform m."""

import decimal
import math
from functools import cache

import numpy as np

from idmfast._base.shapes import read_only
from idmfast._base.types import Array
from idmfast._base.validation import nats_per_unit

# There are 2^K events. At this limit, one set of ten members takes a few tenths of a second.
MOST_CATEGORIES = 26


def coefficients(width: int, base: float | None) -> Array:
    """The weight of an event's lower probability, for each size from 0 to `width`."""
    if width > MOST_CATEGORIES:
        raise ValueError(
            f"hartley sums over all 2^K events, so it takes at most {MOST_CATEGORIES} categories, "
            f"got {width:,}; merge some, or use the width of entropy()"
        )
    return _in_nats(width) / nats_per_unit(base)


@cache
def _in_nats(width: int) -> Array:
    """m(A) has lower(B) with the sign (-1)^|A - B|, and C(K - b, j) such A have j more than B.

    These alternating sums cancel up to 16 digits. The sum that they enter does not: all but the
    last are negative, and over all events they add up to a few units.
    """
    with decimal.localcontext(decimal.Context(prec=50)):
        logs = [decimal.Decimal(max(size, 1)).ln() for size in range(width + 1)]
        sums = [
            sum((-1) ** j * math.comb(width - size, j) * x for j, x in enumerate(logs[size:]))
            for size in range(width + 1)
        ]
    return read_only(np.array(sums, dtype=float))
