"""Reads a lower and an upper probability for each category."""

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
SLACK, FLOAT32_SLACK = 1e-12, 1e-6


class ProbabilityIntervals(NamedTuple):
    """Tightened to what the set reaches. The last of the axes has the categories."""

    lower: Array
    upper: Array
    axes: LastAxes


def read_intervals(lower: Any, upper: Any, categories: Any = None) -> ProbabilityIntervals:
    given = {"lower": lower, "upper": upper}
    axes = labels_among(given)
    if categories is not None:
        axes = (*axes[:-1], read_labels(categories, "categories"))
    raw = {
        name: in_order(x, axes, name, exact=True) if is_labelled(x) else as_array(x, name)
        for name, x in given.items()
    }
    low, high = (checked_array(x, name, PROBABILITY) for name, x in raw.items())
    for name, bound in zip(given, (low, high), strict=True):
        if axes and bound.ndim and not is_labelled(given[name]):
            require_order(axes[-1], name)
    shape = common_shape(lower=low.shape, upper=high.shape)
    if not shape or not shape[-1] or (axes and len(axes[-1]) != shape[-1]):
        raise ValueError(f"lower and upper need one entry per category, got shape {shape}")
    check_not_above(low, high, "lower", "upper")
    low, high = np.broadcast_to(low, shape), np.broadcast_to(high, shape)
    slack = FLOAT32_SLACK if any(x.dtype == np.float32 for x in raw.values()) else SLACK
    for name, bound, sign in (("lower", low, 1), ("upper", high, -1)):
        sums = np.asarray(counting.totals(bound))
        if (wrong := sign * (sums - 1) > slack).any():
            flat = int(wrong.argmax())
            problem = f"the set is empty: {name} sums to {sums.flat[flat]}"
            raise value_error(problem, position_of(flat, sums.shape))
    low, high = map(read_only, extreme_points.tighten(low, high))
    return ProbabilityIntervals(low, high, filled_axes(shape, axes))
