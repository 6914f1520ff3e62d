"""The ratio of two chances."""

from typing import Any, Self

from idmfast._base.shapes import rows_of, shape_of
from idmfast._base.types import Ends, Numbers, Positions, Shape
from idmfast._base.validation import LEVEL, one_number, show
from idmfast._counts.counts import Counts
from idmfast._kernels.models import ratio
from idmfast._kernels.special.beta import Tail
from idmfast._labels.axes import (
    LastAxes,
    filled_axes,
    group_column,
    restored_axes,
    stored_axes,
)
from idmfast._labels.matching import Axes
from idmfast._queries.chance import Chance
from idmfast._queries.quantity import Quantity
from idmfast._queries.summary import frame
from idmfast.results import Interval


class Ratio(Quantity[Interval]):
    """``theta_A / theta_B`` for disjoint events, from `IDM.ratio`.

    It is the odds of a chance between ``Beta(x_A, x_B + s)`` and ``Beta(x_A + s, x_B)``.
    """

    __slots__ = ("_odds",)

    def __init__(self, counts: Counts, s: Numbers, event: Any, other: Any) -> None:
        top, bottom = counts.event(event), counts.event(other, "other")
        if not bottom.size:
            raise ValueError("other is empty, so its chance is 0 and the ratio has no value")
        if (shared := top.within(bottom)).size:
            label = (
                counts.categories[shared.columns[0]] if len(shared.columns) else shared.unseen[0]
            )
            raise ValueError(f"event and other must be disjoint, but both hold {show(label)}")
        self._odds = (
            Chance(counts.inside(top), counts.inside(bottom), s, counts.batch_axes)
            if top.size
            else Chance.sure(counts.table.total, counts.batch_axes, happens=False)
        )

    @property
    def shape(self) -> Shape:
        return shape_of(self._odds.inside)

    def expectation(self) -> Interval:
        """``[x_A / (x_B + s - 1), (x_A + s) / (x_B - 1)]``.

        An end is infinite if its denominator is not positive.
        """
        return self._answer(ratio.expectation(*self._odds.numbers))

    def summary(self, *, level: float = 0.95) -> Any:
        """A DataFrame with a row per ``group``, and the ``_lower`` and ``_upper`` ends of
        ``expectation`` and ``credible``.
        """
        return frame(
            {
                "group": group_column(self._axes, self.shape),
                "expectation": self.expectation(),
                "credible": self.credible_interval(level=one_number(level, "level", LEVEL)),
            }
        )

    @property
    def _axes(self) -> Axes:
        return self._odds.axes

    def _answer(self, ends: Ends) -> Interval:
        return self._odds.interval(ends)

    def _selected(self, positions: Positions, labels: LastAxes) -> Self:
        top, bottom, s = (rows_of(x, self.shape, positions) for x in self._odds.numbers)
        model = object.__new__(type(self))
        model._odds = Chance(top, bottom, s, filled_axes(positions.shape, labels))
        return model

    def _tail(self, u: Numbers, tail: Tail) -> Ends:
        return ratio.tail(*self._odds.numbers, u, tail)

    def _quantiles(self, below_start: Numbers, below_end: Numbers, above_end: Numbers) -> Ends:
        return ratio.quantiles(*self._odds.numbers, below_start, below_end, above_end)

    def __repr__(self) -> str:
        if self.shape:
            return f"Ratio(<shape {self.shape}>)"
        return "Ratio({:.10g} to {:.10g}, s={:g})".format(*self._odds.numbers)

    def _stored(self) -> dict[str, Any]:
        top, bottom, s, axes = self._odds
        return {"counts": (top, bottom), "s": s, "labels": stored_axes(axes)}

    def _restore(self, state: dict[str, Any]) -> None:
        axes = restored_axes(state["labels"])
        self._odds = Chance(state["counts"][0], state["counts"][1], state["s"], axes)
