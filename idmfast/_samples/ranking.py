"""Reduces two samples to the levels of a rank test: how many of each rank speak for each side.

Rounding must not decide a tie: 0.9 - 0.8 and 0.8 - 0.7 are the same size. So each computed number
comes with a bound on its error, and those that agree within it share a rank. Whole numbers have no
error, and large ones are computed as Python's integers.
"""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from idmfast._base.types import Array, Positions
from idmfast._samples.two_samples import EXACT_SIZE, Measured

ROUNDING = 2.0**-53
# Relative to the values. It leaves a margin thousands of times their rounding.
FINEST_MARGIN = 2.0**-40


class Ranking(NamedTuple):
    levels: Positions  # a row for each, from the lowest, with a's count and b's
    zeros: int  # the differences that equal the margin
    missing: tuple[int, int]


def rank_differences(a: Measured, b: Measured, margin: float) -> Ranking:
    present = ~(np.isnan(a.floats) | np.isnan(b.floats))
    x, y, shift = _operands(a, b, margin, present, present)
    (finite_x, sign_x), (finite_y, sign_y) = _without_infinities(x), _without_infinities(y)
    # Equal infinities differ by 0, and opposite ones cancel in a sum as any equal sizes do.
    is_finite = (sign_x == 0) & (sign_y == 0)
    gains = np.where(is_finite, finite_x - finite_y, 0) - shift
    errors = np.zeros(len(gains))
    if gains.dtype != object:
        errors += _error(finite_x, a.precision) + _error(finite_y, b.precision)
        errors += _error(shift, ROUNDING)
        errors += (errors > 0) * ROUNDING * (2 * np.abs(gains) + abs(shift))
    is_zero = np.abs(gains) <= (errors if _is_rounded(a, b, margin) else 0)
    is_zero &= sign_x == sign_y
    gains[sign_x > sign_y], gains[sign_x < sign_y] = math.inf, -math.inf
    gains, lost = gains[~is_zero], int((~present).sum())
    levels = _levels(np.abs(gains), errors[~is_zero], gains > 0)
    return Ranking(levels, int(is_zero.sum()), (lost, lost))


def rank_samples(a: Measured, b: Measured, margin: float) -> Ranking:
    x, y, shift = _operands(a, b, margin, ~np.isnan(a.floats), ~np.isnan(b.floats))
    values = np.concatenate([x, y + shift])
    errors = np.zeros(len(values))
    if values.dtype != object and _is_rounded(a, b, margin):
        errors += _error(np.concatenate([x, y]), max(a.precision, b.precision))
        errors += _error(shift, ROUNDING) + _error(values, ROUNDING)
    levels = _levels(values, errors, np.arange(len(values)) < len(x))
    return Ranking(levels, 0, (len(a.floats) - len(x), len(b.floats) - len(y)))


def _is_rounded(a: Measured, b: Measured, margin: float) -> bool:
    """If not, a value of one sample is compared with one of the other just as it is."""
    return margin != 0 or a.precision != b.precision


def _would_be_lost(margin: float, a: Measured, b: Measured) -> bool:
    """Whether adding it to these values in floats would blur it."""
    if not (fraction := abs(margin - round(margin))):
        return abs(margin) >= EXACT_SIZE
    sizes = np.abs(np.concatenate([a.floats, b.floats]))
    return bool(fraction < FINEST_MARGIN * sizes[np.isfinite(sizes)].max(initial=0))


def _operands(
    a: Measured, b: Measured, margin: float, in_a: NDArray[np.bool_], in_b: NDArray[np.bool_]
) -> tuple[NDArray[Any], NDArray[Any], Any]:
    """The values that are present, and the margin: all as floats, or all as exact numbers."""
    if a.exact is None and b.exact is None and not _would_be_lost(margin, a, b):
        return a.floats[in_a], b.floats[in_b], margin
    x, y = (
        np.fromiter(map(_exact, np.array(side.exact or side.floats, object)[present]), object)
        for side, present in ((a, in_a), (b, in_b))
    )
    return x, y, _exact(margin)


def _exact(number: Any) -> Any:
    """A float that is not whole counts as the decimal that it prints as."""
    if number in (math.inf, -math.inf):
        return float(number)
    return int(number) if number == int(number) else Fraction(str(number))


def _without_infinities(values: NDArray[Any]) -> tuple[NDArray[Any], Positions]:
    signs = (values == math.inf).astype(np.intp) - (values == -math.inf)
    return np.where(signs, 0, values), signs


def _error(values: Any, precision: float) -> Array:
    return np.where(values == np.floor(values), 0, np.abs(values)) * precision


def _levels(values: NDArray[Any], errors: Array, is_for_a: NDArray[np.bool_]) -> Positions:
    """Neighbouring ranks that speak for one side alone act alike, and become one level."""
    if not len(values):
        return np.empty((0, 2), np.intp)
    order = np.argsort(values)
    values = values[order]
    starts = _starts(values[1:] != values[:-1])
    if errors.any():
        starts = starts[_apart(values[starts], np.maximum.reduceat(errors[order], starts))]
    for_a = np.add.reduceat(is_for_a[order], starts, dtype=np.intp)
    for_b = np.diff(starts, append=len(values)) - for_a
    sides = np.sign(for_a) - np.sign(for_b)
    runs = _starts((sides[1:] != sides[:-1]) | (sides[1:] == 0))
    return np.add.reduceat(np.stack([for_a, for_b], axis=-1), runs)


def _starts(differs: NDArray[np.bool_]) -> Positions:
    return np.flatnonzero(np.append(True, differs))


def _apart(distinct: Array, errors: Array) -> NDArray[np.bool_]:
    """Which sorted values begin a rank. Near ties share one if all could be the same number."""
    low, high = distinct - errors, distinct + errors
    is_first = np.append(True, low[1:] > high[:-1])
    starts = np.flatnonzero(is_first)
    is_chain = np.maximum.reduceat(low, starts) > np.minimum.reduceat(high, starts)
    return is_first | np.repeat(is_chain, np.diff(starts, append=len(distinct)))
