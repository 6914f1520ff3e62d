"""Reads a sample of numbers that lie within a support."""

import math
from typing import Any, NamedTuple

import numpy as np

from idmfast._base import frames
from idmfast._base.types import Array, Ends, Positions
from idmfast._base.validation import (
    FINITE,
    Allowed,
    as_array,
    checked_array,
    own_floats,
    read_weights,
    refuse,
)
from idmfast._counts.counts import Counts
from idmfast._counts.observations import count_observations, counts_missing, read_counted_groups
from idmfast._counts.reading import Data
from idmfast._counts.storage import DenseTable
from idmfast._kernels.counts import counting
from idmfast._kernels.runtime import arrays
from idmfast._labels.coded import Coded
from idmfast._labels.index import ABSENT, Labels
from idmfast._labels.pairing import align_rows

ONE_CATEGORY = Labels.default(1)


class Sample(NamedTuple):
    """It owns its arrays."""

    numbers: Array  # NaN for missing
    weights: Array | None
    rows: Positions | None  # the group of each, or ABSENT
    support: Array
    totals: Data  # the weight of each group, as one category
    sums: Ends  # of each group's weighted numbers, in a high and a low part

    def tally(self) -> tuple[Counts, Array]:
        """The counts of the distinct values, and those values, which include the support's ends."""
        is_absent, groups = np.isnan(self.numbers), self.totals.counts.groups
        if self.weights is None and self.rows is None:  # a plain sort, at a quarter of the cost
            values, counts = np.unique(
                np.append(self.numbers[~is_absent], self.support), return_counts=True
            )
            counts[0] -= 1
            counts[-1] -= 1
            table = DenseTable(counts.astype(float))
            return Counts(table, self._labels(values), None, closed=True), values
        numbers = np.where(is_absent, self.support[0], self.numbers)
        values, columns = np.unique(np.append(numbers, self.support), return_inverse=True)
        column = Coded.of(np.where(is_absent, ABSENT, columns[:-2]), self._labels(values))
        by = None if self.rows is None or groups is None else Coded.of(self.rows, groups)
        return count_observations(column, by, self.weights, "ignore", groups).counts, values

    def _labels(self, values: Array) -> Labels:
        return Labels.default(len(values)).from_column(self.totals.counts.categories.column)


def read_sample(
    sample: Any, support: Any, allowed_ends: Allowed, by: Any, weights: Any, missing: str
) -> Sample:
    sample, by, weights = align_rows(sample=sample, by=by, weights=weights)
    ends = checked_array(support, "support", allowed_ends).copy()
    if ends.shape != (2,) or ends[0] > ends[1]:
        raise ValueError(f"support must be a pair (low, high) in that order, got {ends}")
    numbers, is_complete = _read_numbers(sample, ends)
    is_conservative, length = counts_missing(missing), len(numbers)
    weights = None if weights is None else read_weights(weights, length).copy()
    sums: tuple[Any, ...]
    if by is None:
        rows, groups, sums = None, None, counting.sample_sums(numbers, weights, is_complete)
    else:
        column = read_counted_groups(by, length, is_conservative)
        rows, groups = column.positions(), column.labels
        each = np.broadcast_to(1.0, length) if weights is None else weights
        sums = counting.group_sums(numbers, each, rows, len(groups))
    known, lost, high, low = sums
    measured = ONE_CATEGORY.from_column(frames.title_of(sample))
    counts = Counts(DenseTable(np.asarray(known)[..., None]), measured, groups, closed=True)
    is_raised = is_conservative and not is_complete and np.any(lost)
    return Sample(
        numbers, weights, rows, ends, Data(counts, lost if is_raised else 0.0), (high, low)
    )


def require_same_support(mine: Any, theirs: Any) -> None:
    if tuple(mine) != tuple(theirs):
        first, second = ("({:g}, {:g})".format(*ends) for ends in (mine, theirs))
        raise ValueError(
            f"only models of the same support can be merged, but these have {first} and {second}"
        )


def _read_numbers(sample: Any, ends: Array) -> tuple[Array, bool]:
    """A copy, and whether none is missing."""
    numbers = own_floats(sample, "sample")
    if numbers.ndim != 1:
        raise ValueError(f"sample must have one axis, got shape {numbers.shape}")
    if is_float32(sample):  # 0.1 as a float32 exceeds 0.1
        rounded = ends.clip(-1e38, 1e38).astype(np.float32)
        for end, single in zip(ends, rounded, strict=True):
            if end != single and math.isfinite(end):
                numbers[numbers == single] = end
    low, high = (min(max(end, FINITE.low), FINITE.high) for end in ends.tolist())
    if arrays.all_within(numbers, low, high):
        return numbers, True
    if (numbers < low).any() or (numbers > high).any():
        wording = f"{'' if np.isfinite(ends).all() else 'finite and '}within the support {ends}"
        refuse(np.where(np.isnan(numbers), low, numbers), "sample", Allowed(low, high, wording))
    return numbers, False


def is_float32(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(type(item) is np.float32 for item in value)
    return as_array(value, "").dtype.type is np.float32
