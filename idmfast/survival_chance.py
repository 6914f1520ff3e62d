"""The chance of outliving a time."""

from __future__ import annotations

from typing import Any, NamedTuple, Self

import numpy as np

from idmfast._base.persistence import State
from idmfast._base.shapes import float_or_array, rows_of, shape_of, shape_repr
from idmfast._base.types import Ends, Numbers, Positions, Shape
from idmfast._base.validation import LEVEL, one_number
from idmfast._kernels.special.distributions import Tail
from idmfast._kernels.survival import surviving
from idmfast._kernels.survival.surviving import Rates
from idmfast._labels.axes import LastAxes, group_column, restored_axes, stored_axes
from idmfast._queries.members import Members, numbered
from idmfast._queries.quantity import LabelledQuantity
from idmfast._queries.summary import frame

__all__ = ["SurvivalChance"]


class Factors(NamedTuple):
    """Of a product of Betas. All have the shape of the batch."""

    first: Numbers  # among the rates
    deaths: Numbers
    at_risk: Numbers
    s: Numbers  # 0 for a negative time, which everyone outlives


class SurvivalChance(LabelledQuantity):
    """The unknown share of a population that outlives a given time.

    It comes from `ImpreciseSurvival.at`. Ask it for `cdf`, `sf`, `quantile` or `credible_interval`,
    or pass it to `compare` or `probability_best`.

    References
    ----------
    [Coolen1997]_.

    Examples
    --------
    Four pumps failed, and two were still running after 3 and 5 years. Do most pumps outlast 2.5
    years? What share does?

    >>> from idmfast import ImpreciseSurvival
    >>> share = ImpreciseSurvival([1, 2, 3, 4, 5, 6], [1, 1, 0, 1, 0, 1]).at(2.5)
    >>> round(share.sf(0.5), 3)
    Interval(lower=0.5, upper=0.938)
    >>> f"{share.credible_interval():.1%}"
    '[18.4%, 96.3%]'
    """

    __slots__ = ("_factors", "_is_list", "_rates")

    def __init__(self, rates: Rates, factors: Factors, labels: LastAxes, is_list: bool) -> None:
        self._rates, self._factors, self._labels = rates, factors, labels
        self._is_list = is_list  # of times, for a single curve

    @property
    def shape(self) -> Shape:
        """The shape of the :term:`batch`, with the axes of the times before the groups."""
        return shape_of(self._factors.s)

    def summary(self, *, level: float = 0.95) -> Any:
        """A table of the credible interval of each share, with the counts behind it.

        Parameters
        ----------
        level : float, default 0.95
            The :term:`level` of the credible intervals.

        Returns
        -------
        pandas.DataFrame
            A row for each entry of the batch, with its ``group``, the ``deaths`` up to the time,
            ``at_risk`` for the subjects known to outlive it, and ``credible_lower`` and
            ``credible_upper``.
        """
        credible = self.credible_interval(level=one_number(level, "level", LEVEL))
        counts = {"deaths": self._factors.deaths, "at_risk": self._factors.at_risk}
        return frame(
            {"group": group_column(self._axes, self.shape), **counts, "credible": credible}
        )

    def __idmfast_members__(self) -> Members:
        flat = surviving.chance_members(self._rates, *self._factors, numbered(self.shape))
        return Members(flat, self.shape, self._labels, (0, 1), self._is_list)

    def _tail(self, u: Numbers, tail: Tail) -> Ends:
        return surviving.chance_tail(self._rates, *self._factors, u, tail)

    def _quantiles(self, below_start: Numbers, below_end: Numbers, above_end: Numbers) -> Ends:
        first, deaths, _, s = self._factors
        lower = self._quantile(*self._factors, below_start, 1 - below_start)
        upper = self._quantile(first, deaths, 0.0, 0.0, below_end, above_end)
        lower, upper = (np.where(s, end, 1.0) for end in (np.minimum(lower, upper), upper))
        return float_or_array(lower), float_or_array(upper)

    def _quantile(self, *operands: Numbers) -> Numbers:
        """Of one member. Times between the same two steps share one answer."""
        varying = [x for x in operands if shape_of(x)]
        if not varying:
            return surviving.chance_quantile(self._rates, *operands)
        states = np.array(np.broadcast_arrays(*varying))
        shape, states = states.shape[1:], states.reshape(len(varying), -1)
        order = np.lexsort(states)
        states, is_new = states.take(order, 1), np.ones(len(order), bool)
        is_new[1:] = (states[:, 1:] != states[:, :-1]).any(0)
        distinct, found = iter(states[:, is_new]), np.empty(len(order))
        operands = tuple(next(distinct) if shape_of(x) else x for x in operands)
        found[order] = surviving.chance_quantile(self._rates, *operands)[is_new.cumsum() - 1]
        return found.reshape(shape)

    def _selected(self, positions: Positions, labels: LastAxes) -> Self:
        return type(self)(
            self._rates,
            Factors(*(rows_of(x, self.shape, positions) for x in self._factors)),
            labels,
            self._is_list and positions.ndim == 1,
        )

    def __repr__(self) -> str:
        if self.shape:
            return f"SurvivalChance(<shape {shape_repr(self.shape)}>)"
        deaths, at_risk = self._factors.deaths, self._factors.at_risk
        return f"SurvivalChance(<{deaths:,.10g} deaths, {at_risk:,.10g} at risk>)"

    def _stored(self) -> State:
        return {
            "rates": self._rates.values,
            **self._factors._asdict(),
            "labels": stored_axes(self._labels),
            "is_list": self._is_list,
        }

    def _restore(self, state: State) -> None:
        self._rates = Rates(state["rates"], np.unique(state["first"]).astype(np.intp))
        self._labels = restored_axes(state["labels"])
        self._is_list = state.get("is_list", False)
        self._factors = Factors(*(state[name] for name in Factors._fields))
