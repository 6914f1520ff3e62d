"""What the sets of distributions share that are given outright, and not learned from data."""

from abc import abstractmethod
from typing import Any, Self

from idmfast._base.html import Axis
from idmfast._base.persistence import State
from idmfast._base.shapes import rows_of
from idmfast._base.types import Label, Positions, Shape
from idmfast._labels.axes import LastAxes, filled_axes, group_cells
from idmfast._labels.grouped import Grouped
from idmfast._queries.summary import frame
from idmfast.results import Interval


class GivenSet(Grouped):
    """Its parts are arrays that begin with the batch, then `axes`, with the categories last."""

    __slots__ = ()

    @abstractmethod
    def probability(self, event: Any = None) -> Interval: ...

    @property
    def categories(self) -> tuple[Label, ...]:
        """The labels of the categories, in the order of the last axis."""
        return self._parts.axes[-1].as_tuple

    @property
    def shape(self) -> Shape:
        """The shape of the :term:`batch`; ``()`` for a single set."""
        return self._parts[0].shape[: len(self._batch_axes)]

    def summary(self) -> Any:
        """A table of each category's lower and upper probability.

        Returns
        -------
        DataFrame
            A row for each ``group`` and ``category``, with its ``lower`` and ``upper`` bound.
        """
        groups, (lower, upper) = group_cells(self._batch_axes, self.shape, 1), self.probability()
        labels = {"group": groups, "category": self._parts.axes[-1].as_array()}
        return frame({**labels, "lower": lower, "upper": upper})

    @property
    def _batch_axes(self) -> LastAxes:
        return self._parts.axes[:-1]

    def _selected(self, positions: Positions, labels: LastAxes) -> Self:
        arrays, batch = self._parts._asdict(), self.shape
        axes = (*filled_axes(positions.shape, labels), arrays.pop("axes")[-1])
        rows = {k: rows_of(x, batch, positions, x.ndim - len(batch)) for k, x in arrays.items()}
        return self._with(**rows, axes=axes)

    def _stored(self) -> State:
        state = self._parts._asdict()
        state["labels"] = [axis.stored_with_order() for axis in state.pop("axes")]
        return state

    def _shown(self) -> dict[str, Any]:
        return {"": self.probability()}

    def _item_axes(self) -> list[Axis]:
        return [self._parts.axes[-1].as_axis("category")]
