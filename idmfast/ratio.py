"""The ratio of two chances."""

from __future__ import annotations

from typing import Any, Self

from idmfast._base.shapes import rows_of, shape_of
from idmfast._base.types import Ends, Numbers, Positions, Shape
from idmfast._base.validation import show
from idmfast._counts.counts import Counts
from idmfast._kernels.chance import betas
from idmfast._kernels.special.distributions import Tail
from idmfast._labels.axes import LastAxes, filled_axes, restored_axes, stored_axes
from idmfast._labels.matching import Axes
from idmfast._queries.chance import Chance
from idmfast._queries.quantity import Quantity, tail_levels
from idmfast.results import Interval


class Ratio(Quantity[Interval]):
    """How many times as likely one event is as another, as the ratio of their unknown chances.

    It comes from `IDM.ratio`. For disjoint events A and B with counts ``x_A`` and ``x_B``, it is
    ``theta_A / theta_B``. That is the odds of A given A or B, whose :term:`chance` lies between
    ``Beta(x_A, x_B + s)`` and ``Beta(x_A + s, x_B)``.

    References
    ----------
    [Walley1996]_; [Bernard2003]_.

    Examples
    --------
    Does the bag have more red marbles than blue ones? And how many for each blue one?

    >>> from idmfast import IDM
    >>> odds = IDM({"red": 6, "blue": 3, "green": 9}).ratio("red", "blue")
    >>> round(odds.sf(1), 3)
    Interval(lower=0.623, upper=0.945)
    >>> round(odds.credible_interval(), 2)
    Interval(lower=0.36, upper=13.98)
    """

    __slots__ = ()
    _parts: Chance

    def __init__(self, counts: Counts, s: Numbers, event: Any, other: Any) -> None:
        top, bottom = counts.event(event), counts.event(other, "other")
        if not bottom.size:
            raise ValueError("other is empty, so its chance is 0 and the ratio has no value")
        if (shared := top.within(bottom)).size:
            label = (
                counts.categories[shared.columns[0]] if len(shared.columns) else shared.unseen[0]
            )
            raise ValueError(f"event and other must be disjoint, but both hold {show(label)}")
        self._parts = (
            Chance(counts.inside(top), counts.inside(bottom), s, counts.batch_axes)
            if top.size
            else Chance.sure(counts.table.total, counts.batch_axes, happens=False)
        )

    @property
    def shape(self) -> Shape:
        """The shape of the :term:`batch`; ``()`` for a single model."""
        return shape_of(self._parts.inside)

    def expectation(self) -> Interval:
        """The expected value of the ratio of the two chances.

        It is ``[x_A / (x_B + s - 1), (x_A + s) / (x_B - 1)]``. An end is infinite if its
        denominator is not positive, so with few observations of B, `quantile` says more.

        Returns
        -------
        Interval
            The least and the greatest expectation over all priors.

        References
        ----------
        [Walley1996]_, for the set of priors.

        Examples
        --------
        How many red marbles can we expect the bag to have for each blue one?

        >>> from idmfast import IDM
        >>> IDM({"red": 6, "blue": 3, "green": 9}).ratio("red", "blue").expectation()
        Interval(lower=1.5, upper=4.0)
        """
        return self._parts.interval(betas.ratio_expectation(*self._parts.numbers))

    def summary(self, *, level: float = 0.95) -> Any:
        """A table of the expectation and the credible interval of each group's ratio.

        Parameters
        ----------
        level : float, default 0.95
            The :term:`level` of the credible intervals.

        Returns
        -------
        pandas.DataFrame
            A row for each ``group``, with ``expectation_lower``, ``expectation_upper``,
            ``credible_lower`` and ``credible_upper``.
        """
        return self._summary(level, expectation=self.expectation())

    @property
    def _axes(self) -> Axes:
        return self._parts.axes

    def _selected(self, positions: Positions, labels: LastAxes) -> Self:
        top, bottom, s = (rows_of(x, self.shape, positions) for x in self._parts.numbers)
        return self._with(
            inside=top, outside=bottom, s=s, axes=filled_axes(positions.shape, labels)
        )

    def _tail(self, u: Numbers, tail: Tail) -> Ends:
        return betas.ratio_tail(*self._parts.numbers, u, tail)

    def _quantiles(self, below: Numbers, two_sided: bool) -> Ends:
        return betas.ratio_quantiles(*self._parts.numbers, *tail_levels(below, two_sided))

    def __repr__(self) -> str:
        if self.shape:
            return f"Ratio(<shape {self.shape}>)"
        return "Ratio({:.10g} to {:.10g}, s={:g})".format(*self._parts.numbers)

    def _stored(self) -> dict[str, Any]:
        top, bottom, s = self._parts.numbers
        return {"counts": (top, bottom), "s": s, "labels": stored_axes(self._axes)}

    def _restore(self, state: dict[str, Any]) -> None:
        axes = restored_axes(state["labels"])
        self._parts = Chance(state["counts"][0], state["counts"][1], state["s"], axes)
