"""Sets of distributions given by probability intervals."""

from collections.abc import Iterator
from typing import Any, Self

from idmfast._base.shapes import common_shape, read_only, rows_of
from idmfast._base.types import Array, Label, Positions, Shape
from idmfast._counts.intervals import ProbabilityIntervals, read_intervals
from idmfast._kernels.models import simplex
from idmfast._labels.axes import LastAxes, filled_axes, group_column
from idmfast._labels.grouped import Grouped
from idmfast._labels.index import Labels
from idmfast._labels.matching import (
    per_category,
)
from idmfast._queries.summary import frame
from idmfast._queries.vertices import block_rows
from idmfast.results import Interval, unchecked_interval

__all__ = ["IntervalSimplex"]


class IntervalSimplex(Grouped):
    """The distributions ``t`` with ``lower <= t <= upper`` and ``sum(t) = 1``.

    The bounds are tightened to what the set reaches.

    Parameters
    ----------
    lower, upper : array_like of shape (..., K), mapping or pandas object
    categories : sequence of labels, optional

    Examples
    --------
    >>> box = IntervalSimplex([0.25, 0.25, 0], [1, 1, 0.25])
    >>> box.upper
    array([0.75, 0.75, 0.25])
    >>> box.expectation([0, 4, 8])
    Interval(lower=1.0, upper=4.0)
    """

    __slots__ = ("_axes", "_lower", "_upper")

    def __init__(self, lower: Any, upper: Any, *, categories: Any = None) -> None:
        self._lower, self._upper, self._axes = read_intervals(lower, upper, categories)

    @property
    def lower(self) -> Array:
        return self._lower.view()

    @property
    def upper(self) -> Array:
        return self._upper.view()

    @property
    def categories(self) -> tuple[Label, ...]:
        return self._axes[-1].as_tuple

    @property
    def shape(self) -> Shape:
        """The shape of the batch."""
        return self._lower.shape[:-1]

    def summary(self) -> Any:
        """A DataFrame of ``group``, ``category``, ``lower`` and ``upper``."""
        groups = group_column(self._batch_axes, self.shape)[..., None]
        labels = {"group": groups, "category": self._axes[-1].as_array()}
        return frame({**labels, "lower": self._lower, "upper": self._upper})

    def expectation(self, values: Any = None) -> Interval:
        """The range of ``sum(t * values)``, found greedily after a sort."""
        array = per_category(values, self._axes, "values")
        common_shape(**{"the batch": self._lower.shape[:-1], "values": array.shape[:-1]})
        return unchecked_interval(
            simplex.expectation(self._lower, self._upper, array), self._batch_axes
        )

    def extreme_points(self, chunk: int | None = None) -> Iterator[Array]:
        """Every vertex once, lazily, in blocks of at most `chunk` rows.

        There can be exponentially many. Vertices that differ only by rounding count as one.

        Examples
        --------
        >>> sum(map(len, IntervalSimplex([0.1] * 3, [0.6] * 3).extreme_points()))
        6
        """
        if self._lower.ndim > 1:
            raise ValueError(
                f"extreme_points needs one set, got a batch of {self._lower.shape[:-1]}"
            )
        return self._blocks(block_rows(chunk, len(self._lower)))

    @property
    def _batch_axes(self) -> LastAxes:
        return self._axes[:-1]

    def _selected(self, positions: Positions, labels: LastAxes) -> Self:
        model = object.__new__(type(self))
        model._lower = rows_of(self._lower, self.shape, positions, 1)
        model._upper = rows_of(self._upper, self.shape, positions, 1)
        model._axes = (*filled_axes(positions.shape, labels), self._axes[-1])
        return model

    def _blocks(self, rows: int) -> Iterator[Array]:
        stream = simplex.VertexStream(self._lower, self._upper)
        while len(block := stream.take(rows)):
            yield block

    def __repr__(self) -> str:
        bounds = repr(unchecked_interval((self._lower, self._upper)))
        return bounds.replace("Interval", "IntervalSimplex", 1)

    def _stored(self) -> dict[str, Any]:
        labels = [axis.stored_with_order() for axis in self._axes]
        return {"lower": self._lower, "upper": self._upper, "labels": labels}

    def _restore(self, state: dict[str, Any]) -> None:
        self._lower, self._upper = read_only(state["lower"]), read_only(state["upper"])
        self._axes = tuple(Labels.restored(*axis) for axis in state["labels"])


def intervals_of(model: IntervalSimplex) -> ProbabilityIntervals:
    return ProbabilityIntervals(model._lower, model._upper, model._axes)
