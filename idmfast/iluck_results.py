"""What the queries of an iLUCK model return, beside intervals."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from idmfast._base.persistence import Model, StoredFields
from idmfast._base.shapes import common_shape, number_repr, read_only, shape_of
from idmfast._base.types import Array, Numbers
from idmfast._base.validation import THRESHOLD
from idmfast._iluck.parameter_set import ParameterSet
from idmfast._kernels.iluck.extremes import Query
from idmfast._labels.axes import (
    restored_axes,
    stored_axes,
)
from idmfast._labels.matching import Axes, align_numbers
from idmfast._queries.summary import frame
from idmfast.families import Family, kernel_of
from idmfast.results import Interval, unchecked_interval


class WorstWidth(NamedTuple):
    """The widest range of ``y`` that a next sample can leave, and that sample."""

    width: Numbers
    size: Numbers
    tau: Numbers


class NextSample(Model):
    """The statistic ``tau`` of a future sample, from `ILUCK.predict`."""

    __slots__ = ("_axes", "_family", "_set", "_size")

    def __init__(self, family: Family, parameters: ParameterSet, size: Numbers, axes: Axes) -> None:
        self._family, self._set, self._size, self._axes = family, parameters, read_only(size), axes

    def cdf(self, tau: ArrayLike) -> Interval:
        """The probability that the statistic is at most `tau`."""
        return self._tail(Query.NEXT_CDF, tau)

    def sf(self, tau: ArrayLike) -> Interval:
        """The probability that it exceeds `tau`, accurate in small tails."""
        return self._tail(Query.NEXT_SF, tau)

    def _tail(self, query: Query, tau: ArrayLike) -> Interval:
        value = align_numbers(tau, self._axes, "tau", THRESHOLD)
        common_shape(model=self._set.shape, size=shape_of(self._size), tau=shape_of(value))
        ends = self._set.extremes(kernel_of(self._family), query, value, self._size)
        return unchecked_interval(ends, self._axes)

    def __repr__(self) -> str:
        return f"NextSample({self._family!r}, size={number_repr(self._size)})"

    def _stored(self) -> dict[str, Any]:
        return {
            "family": self._family,
            "set": tuple(self._set),
            "size": self._size,
            "labels": stored_axes(self._axes),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._family, self._set = state["family"], ParameterSet(*state["set"])
        self._size = state["size"]
        self._axes = restored_axes(state["labels"])


@dataclass(frozen=True, eq=False, repr=False)
class Sequence(StoredFields):
    """The course of a model over several samples, from `ILUCK.sequence`.

    Each array has shape ``batch + (steps,)``, followed by the categories of a multinomial model.

    Attributes
    ----------
    direct : Interval
        The range of ``y`` after each step, under exact updating.
    rectangularized : Interval
        The same if the set is replaced by its enclosing box before each step. It holds `direct`.
    conflict : ndarray
        The distance of each sample's mean from the direct range before it.
    """

    direct: Interval
    rectangularized: Interval
    conflict: Array
    groups: NDArray[Any]
    categories: NDArray[Any] | None

    @property
    def conflict_on_the_way(self) -> NDArray[np.bool_]:
        """Where the two ranges differ, which shows a conflict that the total alone would hide."""
        direct, boxed = self.direct, self.rectangularized
        return (boxed.lower < direct.lower) | (boxed.upper > direct.upper)

    def to_frame(self) -> Any:
        """A DataFrame with a row for each step, counted from 1, and each group and category."""
        per_step = () if self.categories is None else (np.newaxis,)
        steps = np.arange(self.conflict.shape[self.groups.ndim]) + 1
        columns = {
            "group": self.groups[..., None, *per_step] if self.groups.ndim else None,
            "step": steps[:, *per_step],
            "category": self.categories,
            "direct": self.direct,
            "rectangularized": self.rectangularized,
            "conflict": self.conflict,
            "conflict_on_the_way": self.conflict_on_the_way,
        }
        return frame({name: column for name, column in columns.items() if column is not None})

    def __repr__(self) -> str:
        flagged = int(self.conflict_on_the_way.sum())
        return f"Sequence(<shape {self.conflict.shape}, {flagged:,} with conflict on the way>)"
