"""The chance of outliving a time."""

from __future__ import annotations

from typing import Any, NamedTuple, Self

import numpy as np

from idmfast._base.persistence import State
from idmfast._base.shapes import float_or_array, rows_of, shape_of, shape_repr
from idmfast._base.types import Ends, Numbers, Positions, Shape
from idmfast._kernels.special.distributions import Tail
from idmfast._kernels.survival import surviving
from idmfast._kernels.survival.surviving import Rates
from idmfast._labels.axes import LastAxes, restored_axes, stored_axes
from idmfast._queries.members import Members, numbered
from idmfast._queries.quantity import Quantity, tail_levels
from idmfast.results import Interval

__all__ = ["SurvivalChance"]


class Factors(NamedTuple):
    """Of a product of Betas. All have the shape of the batch."""

    first: Numbers  # among the rates
    deaths: Numbers
    at_risk: Numbers
    s: Numbers  # 0 for a negative time, which everyone outlives


class _Parts(NamedTuple):
    rates: Rates
    factors: Factors
    labels: LastAxes
    is_list: bool  # of times, for a single curve


class SurvivalChance(Quantity[Interval]):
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

    __slots__ = ()
    _parts: _Parts

    def __init__(self, rates: Rates, factors: Factors, labels: LastAxes, is_list: bool) -> None:
        self._parts = _Parts(rates, factors, labels, is_list)

    @property
    def shape(self) -> Shape:
        """The shape of the :term:`batch`, with the axes of the times before the groups."""
        return shape_of(self._parts.factors.s)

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
        factors = self._parts.factors
        return self._summary(level, deaths=factors.deaths, at_risk=factors.at_risk)

    def __idmfast_members__(self) -> Members:
        rates, factors, labels, is_list = self._parts
        flat = surviving.chance_members(rates, *factors, numbered(self.shape))
        return Members(flat, self.shape, labels, (0, 1), is_list)

    def _tail(self, u: Numbers, tail: Tail) -> Ends:
        return surviving.chance_tail(self._parts.rates, *self._parts.factors, u, tail)

    def _quantiles(self, below: Numbers, two_sided: bool) -> Ends:
        below_start, below_end, above_end = tail_levels(below, two_sided)
        first, deaths, _, s = self._parts.factors
        lower = self._quantile(*self._parts.factors, below_start, 1 - below_start)
        upper = self._quantile(first, deaths, 0.0, 0.0, below_end, above_end)
        lower, upper = (np.where(s, end, 1.0) for end in (np.minimum(lower, upper), upper))
        return float_or_array(lower), float_or_array(upper)

    def _quantile(self, *operands: Numbers) -> Numbers:
        """Of one member. Times between the same two steps share one answer."""
        varying = [x for x in operands if shape_of(x)]
        if not varying:
            return surviving.chance_quantile(self._parts.rates, *operands)
        states = np.array(np.broadcast_arrays(*varying))
        shape, states = states.shape[1:], states.reshape(len(varying), -1)
        order = np.lexsort(states)
        states, is_new = states.take(order, 1), np.ones(len(order), bool)
        is_new[1:] = (states[:, 1:] != states[:, :-1]).any(0)
        distinct, found = iter(states[:, is_new]), np.empty(len(order))
        operands = tuple(next(distinct) if shape_of(x) else x for x in operands)
        found[order] = surviving.chance_quantile(self._parts.rates, *operands)[is_new.cumsum() - 1]
        return found.reshape(shape)

    def _selected(self, positions: Positions, labels: LastAxes) -> Self:
        factors = Factors(*(rows_of(x, self.shape, positions) for x in self._parts.factors))
        is_list = self._parts.is_list and positions.ndim == 1
        return self._with(factors=factors, labels=labels, is_list=is_list)

    def __repr__(self) -> str:
        if self.shape:
            return f"SurvivalChance(<shape {shape_repr(self.shape)}>)"
        deaths, at_risk = self._parts.factors.deaths, self._parts.factors.at_risk
        return f"SurvivalChance(<{deaths:,.10g} deaths, {at_risk:,.10g} at risk>)"

    def _stored(self) -> State:
        return {
            "rates": self._parts.rates.values,
            **self._parts.factors._asdict(),
            "labels": stored_axes(self._parts.labels),
            "is_list": self._parts.is_list,
        }

    def _restore(self, state: State) -> None:
        rates = Rates(state["rates"], np.unique(state["first"]).astype(np.intp))
        factors = Factors(*(state[name] for name in Factors._fields))
        labels = restored_axes(state["labels"])
        self._parts = _Parts(rates, factors, labels, state.get("is_list", False))
