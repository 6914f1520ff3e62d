"""The IDM for observations that are only known to lie in a set."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from idmfast._base import frames
from idmfast._base.errors import value_error
from idmfast._base.persistence import Model
from idmfast._base.shapes import float_or_array
from idmfast._base.types import Array, Label
from idmfast._base.validation import STRENGTH, one_number, read_weights, show
from idmfast._counts.storage import SparseTable
from idmfast._kernels.counts.rows import complements
from idmfast._labels.columns import coded_sequence, is_one_label, read_labels
from idmfast._labels.events import read_event
from idmfast._labels.index import ABSENT, Labels
from idmfast._labels.matching import per_category
from idmfast._labels.pairing import align_rows
from idmfast.results import Interval, unchecked_interval


class CoarseIDM(Model):
    """The IDM over every way of completing set-valued observations (Zaffalon, 2002).

    Nothing is assumed about why an observation is coarse.

    Parameters
    ----------
    observations : sequence
        Each is a set or list of possible categories, one label, or missing, which allows them all.
    s : float
    categories : sequence of labels
    weights : array_like, optional

    Examples
    --------
    >>> seen = ["a"] * 3 + [{"a", "b"}] * 2 + ["c"]
    >>> CoarseIDM(seen, categories=["a", "b", "c"]).probability("a")
    Interval(lower=0.375, upper=0.875)
    """

    __slots__ = ("_categories", "_s", "_sets", "_unknown", "_weights")

    def __init__(
        self, observations: Any, s: float = 2, *, categories: Any, weights: ArrayLike | None = None
    ) -> None:
        self._categories, self._s = (
            read_labels(categories, "categories"),
            one_number(s, "s", STRENGTH),
        )
        if not len(self._categories):
            raise ValueError("categories is empty")
        if (
            isinstance(observations, str | Mapping)
            or frames.is_frame(observations)
            or not (isinstance(observations, Iterable) or frames.is_column(observations))
        ):
            raise TypeError(f"observations must be a sequence of sets, got {show(observations)}")
        observations, weights = align_rows(observations=observations, weights=weights)
        if frames.is_column(observations):
            observations = frames.to_list(observations)
        sets = [[x] if is_one_label(x) else x for x in observations]
        sizes = np.fromiter(map(len, sets), np.intp, len(sets))
        if not sizes.all():
            raise value_error("observations has an empty set", sizes.argmin())
        number = read_weights(weights, len(sets))
        members = coded_sequence(list(itertools.chain(*sets)), "observations")
        rows = np.repeat(np.arange(len(sets)), sizes)
        columns = members.over(self._categories, "observations", owners=rows).positions()
        # An observation that could be anything acts exactly as more prior strength.
        known = np.bincount(rows[columns == ABSENT], minlength=len(sets)) == 0
        kept = known[rows]
        self._weights, self._unknown = number[known], float(number[~known].sum())
        shape = int(known.sum()), len(self._categories)
        table = SparseTable.from_cells(
            (known.cumsum() - 1)[rows[kept]], columns[kept], np.ones(kept.sum()), shape
        )
        self._sets = table.public().astype(bool).astype(float)

    @property
    def categories(self) -> tuple[Label, ...]:
        return self._categories.as_tuple

    @property
    def s(self) -> float:
        return self._s

    @property
    def total(self) -> float:
        return float(self._weights.sum()) + self._unknown

    def probability(self, event: Any = None) -> Interval:
        """The lower counts the sets inside the event; the upper those that meet it, and `s`."""
        return self._given(event, np.ones(len(self._categories)))

    def conditional(self, event: Any, given: Any) -> Interval:
        """The lower is ``i / (i + m + s)``: i sets lie in both, and m meet the rest of `given`."""
        condition = self._indicator(given, "given")
        if not condition.any():
            raise ValueError("given is empty, so nothing can be said given it")
        return self._given(event, condition)

    def expectation(self, values: Any = None) -> Interval:
        """With each observation, and `s`, on its least or its greatest possible value."""
        array = per_category(values, (self._categories,), "values")
        members, starts = array[..., self._sets.indices], self._sets.indptr[:-1]
        free, ends = self._s + self._unknown, []
        for pick in (np.minimum, np.maximum):
            total = pick.reduceat(members, starts, -1) @ self._weights + free * pick.reduce(
                array, -1
            )
            ends.append(
                float_or_array(
                    np.clip(total / (self.total + self._s), array.min(-1), array.max(-1))
                )
            )
        return unchecked_interval((ends[0], ends[1]))

    def _indicator(self, event: Any, name: str) -> Array:
        indicator = np.zeros(len(self._categories))
        indicator[read_event(event, self._categories, closed=True, name=name).columns] = 1
        return indicator

    def _given(self, event: Any, condition: Array) -> Interval:
        sets, weights = self._sets, self._weights
        sizes, within = np.diff(sets.indptr), sets @ condition
        if event is None:
            chosen = condition
            meets = (weights @ sets) * chosen
            inside = ((weights * (sizes == 1)) @ sets) * chosen
            only = ((weights * (within == 1)) @ sets) * chosen
            meets_rest = weights[within > 1].sum() + complements(only)
            contained = weights * (within == sizes)
            inside_rest = np.maximum(contained.sum() - contained @ sets, 0)
        else:
            indicator = self._indicator(event, "event") * condition
            chosen, hits = indicator.sum(), sets @ indicator
            meets, inside = weights[hits > 0].sum(), weights[hits == sizes].sum()
            meets_rest, inside_rest = (
                weights[within > hits].sum(),
                weights[within - hits == sizes].sum(),
            )
        free = self._s + self._unknown
        lower = np.where(chosen == condition.sum(), 1.0, inside / (inside + meets_rest + free))
        upper = np.where(chosen == 0, 0.0, (meets + free) / (meets + free + inside_rest))
        ends = float_or_array(lower), float_or_array(np.maximum(lower, upper))
        return unchecked_interval(ends, (self._categories,) if event is None else ())

    def __repr__(self) -> str:
        size = f"{len(self._categories):,} categories, total {self.total:,.10g}"
        return f"CoarseIDM(<{size}>, s={self._s:g})"

    def _stored(self) -> dict[str, Any]:
        return {
            "categories": self._categories.stored_with_order(),
            "sets": (self._sets.indptr, self._sets.indices),
            "weights": self._weights,
            "unknown": self._unknown,
            "s": self._s,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._categories, (starts, columns) = Labels.restored(*state["categories"]), state["sets"]
        self._sets = SparseTable(
            starts, columns, np.ones(len(columns)), len(self._categories)
        ).public()
        self._weights, self._unknown, self._s = state["weights"], state["unknown"], state["s"]
