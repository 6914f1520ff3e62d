"""Reads probabilities in the precision that they came in, and bounds on them."""

from typing import Any, NamedTuple

import numpy as np

from idmfast._base.errors import position_of, value_error
from idmfast._base.shapes import common_shape, read_only
from idmfast._base.types import Array
from idmfast._base.validation import PROBABILITY, as_array, check_not_above, checked_array
from idmfast._kernels.counts import counting
from idmfast._kernels.optimise import extreme_points
from idmfast._labels.axes import LastAxes, filled_axes, labels_among
from idmfast._labels.columns import read_labels
from idmfast._labels.labelled import is_labelled
from idmfast._labels.matching import in_order, require_order

# Bounds that meet in one point, such as ten times 0.1, miss 1 by their own rounding.
SLACK = 1e-12
# How far a softmax in each coarser type can miss 1: a few ulps.
COARSE_SLACKS = {"float32": 1e-6, "float16": 4e-3, "bfloat16": 2e-2}
# What each category adds, up to a limit: an addition in float32, or an underflow in float16.
SLACK_PER_CATEGORY, MOST_ADDED_SLACK = 2.0**-24, 1e-2


class ProbabilityIntervals(NamedTuple):
    """Tightened to what the set reaches. The last of the axes has the categories."""

    lower: Array
    upper: Array
    axes: LastAxes


def read_probabilities(value: Any, axes: LastAxes, name: str) -> tuple[Array, str]:
    """As float64, with the name of the type that they came in. Labelled ones follow `axes`."""
    kind = ""
    if is_labelled(value):
        value = in_order(value, axes, name, exact=True)
    elif not isinstance(value, np.ndarray):
        if str(getattr(value, "dtype", "")).endswith("bfloat16") and hasattr(value, "float"):
            value, kind = value.float(), "bfloat16"  # a tensor that NumPy has no type for
        value = as_array(value, name)
    kind = kind or value.dtype.type.__name__
    if kind == "bfloat16":
        value = value.astype(np.float64)
    return checked_array(value, name, PROBABILITY), kind


def rounding_of_sum(kind: str, width: int) -> float:
    """How far so many probabilities of that type can miss 1; nothing for float64."""
    if kind not in COARSE_SLACKS:
        return 0.0
    return COARSE_SLACKS[kind] + min(width * SLACK_PER_CATEGORY, MOST_ADDED_SLACK)


def read_intervals(lower: Any, upper: Any, categories: Any = None) -> ProbabilityIntervals:
    given = {"lower": lower, "upper": upper}
    axes = labels_among(given)
    if categories is not None:
        axes = (*axes[:-1], read_labels(categories, "categories"))
    low, low_kind = read_probabilities(lower, axes, "lower")
    high, high_kind = read_probabilities(upper, axes, "upper")
    for name, bound in zip(given, (low, high), strict=True):
        if axes and bound.ndim and not is_labelled(given[name]):
            require_order(axes[-1], name)
    shape = common_shape(lower=low.shape, upper=high.shape)
    if not shape or not shape[-1] or (axes and len(axes[-1]) != shape[-1]):
        raise ValueError(f"lower and upper need one entry per category, got shape {shape}")
    check_not_above(low, high, "lower", "upper")
    low, high = np.broadcast_to(low, shape), np.broadcast_to(high, shape)
    rounding = max(rounding_of_sum(low_kind, shape[-1]), rounding_of_sum(high_kind, shape[-1]))
    least, most = np.asarray(counting.totals(low)), np.asarray(counting.totals(high))
    for name, sums, sign in (("lower", least, 1), ("upper", most, -1)):
        if (wrong := sign * (sums - 1) > (rounding or SLACK)).any():
            flat = int(wrong.argmax())
            problem = f"the set is empty: {name} sums to {sums.flat[flat]}"
            raise value_error(problem, position_of(flat, sums.shape))
    if rounding:
        low, high = _rescaled(low, high, least, most, rounding)
    low, high = map(read_only, extreme_points.tighten(low, high))
    return ProbabilityIntervals(low, high, filled_axes(shape, axes))


def _rescaled(
    low: Array, high: Array, least: Array, most: Array, rounding: float
) -> tuple[Array, Array]:
    """Bounds on each vector between these that sums to 1 but for rounding, divided by its sum.

    Only for sets whose `least` or `most` sum is that close to 1. Their free mass may be all
    rounding, so tightening could shrink them to a point. That point is meant only if the other
    bound is far off, as with ten times 0.1 and 1.
    """
    is_close = ((least > 1 - rounding) | (most < 1 + rounding)) & (most - least < 0.5)
    if not is_close.any():
        return low, high
    greatest_sum = np.where(is_close, np.minimum(most, 1 + rounding), 1)[..., None]
    least_sum = np.where(is_close, np.maximum(least, 1 - rounding), 1)[..., None]
    return low / greatest_sum, np.minimum(high / least_sum, 1)
