"""Non-parametric inference on a quantile of a population."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from idmfast._base.model import parts_of
from idmfast._base.persistence import State
from idmfast._base.shapes import (
    common_shape,
    float_or_array,
    groups_repr,
    placed,
    read_only_copy,
    rows_of,
    shape_of,
)
from idmfast._base.types import Array, Ends, Numbers, Positions, Shape
from idmfast._base.validation import LEVEL, THRESHOLD
from idmfast._counts.model import WithStrength
from idmfast._counts.strength import Strength
from idmfast._kernels.chance import betas
from idmfast._kernels.special.distributions import Tail
from idmfast._kernels.survival import surviving
from idmfast._labels.axes import LastAxes, restored_axes, stored_axes, unless_numbered
from idmfast._labels.queries import batch_labels, read_query
from idmfast._queries.members import numbered
from idmfast._queries.quantity import Quantity, tail_levels
from idmfast._samples.lifetimes import Steps
from idmfast._samples.measurements import is_float32, read_sample, require_same_support
from idmfast.results import Interval

__all__ = ["ImpreciseQuantile"]


class _Parts(NamedTuple):
    steps: Steps
    rows: Positions  # the group among the steps of each member of the batch
    p: Numbers
    strength: Strength
    support: Any
    labels: LastAxes
    column: str | None = None  # the name of the user's column of values


class ImpreciseQuantile(Quantity[Interval], WithStrength):
    """A median or other quantile of a population, with no assumption about its distribution.

    The `p`-quantile is at most ``u`` when a share `p` or more of the population is. That share is
    the :term:`chance` of an `IBM` whose successes are the observations up to ``u``. At ``s = 1``
    the credible interval is the classical one from order statistics. If the data are too few, an
    end is at the edge of the support, and so may be infinite.

    Every query is about that one unknown number. So ``quantile(0.5)`` is the posterior median of
    the `p`-quantile, and not the median of the population.

    Parameters
    ----------
    sample : array_like of shape (n,)
        The observed numbers, all finite. None or NaN is :term:`missing data`.
    p : float or array_like
        Which quantile, strictly between 0 and 1: 0.95 for the 95th percentile. It may be
        :term:`several values`.
    s : float or array_like, default 2
        The :term:`prior strength`. An array broadcasts against the groups, and a mapping is matched
        to labelled groups, which refuse a list.
    support : (float, float), optional
        The least and the greatest possible value. Either may be infinite, as both are by default.
    by, weights, missing
        As in `IDM.from_observations`.

    See Also
    --------
    ImpreciseMean : The mean of a population.

    References
    ----------
    [Walley1996]_, for the bounds on the share of the population up to a value.

    Examples
    --------
    A hundred requests took from 1 to 100 ms. What is the 90th percentile of all requests?

    >>> slow = ImpreciseQuantile(range(1, 101), 0.9)
    >>> slow.credible_interval()
    Interval(lower=84.0, upper=97.0)

    How probable is it that 90% of all requests take at most 95 ms?

    >>> round(slow.cdf(95), 3)
    Interval(lower=0.889, upper=0.978)
    """

    _parts: _Parts

    def __init__(
        self,
        sample: ArrayLike,
        p: ArrayLike,
        s: ArrayLike = 2,
        *,
        support: Any = None,
        by: Any = None,
        weights: ArrayLike | None = None,
        missing: str = "conservative",
    ) -> None:
        ends = (-math.inf, math.inf) if support is None else support
        read = read_sample(sample, ends, THRESHOLD, by, weights, missing)
        data = read.totals
        if weights is not None:
            data.counts.within_limit()
        counts, strength = Strength.read(s, data)
        labels: LastAxes = () if counts.groups is None else (counts.groups,)
        steps = Steps.of(
            read.numbers,
            np.intp(0) if read.rows is None else read.rows,
            1.0 if read.weights is None else read.weights,
            0.0,
            math.prod(data.counts.batch),
        )
        if is_float32(sample):  # so that u = 0.1 meets a value of 0.1
            steps = steps.as_printed()
        share, known = read_query(p, labels, counts.batch, "p", LEVEL)
        shape = common_shape(**{"the groups": counts.batch, "p": shape_of(share)})
        rows = np.broadcast_to(numbered(data.counts.batch), shape).astype(np.intp)
        labels = batch_labels(known, shape, "p")
        share, edges = read_only_copy(share, shape_of(share)), tuple(read.support.tolist())
        self._parts = _Parts(steps, rows, share, strength, edges, labels, counts.categories.column)

    @property
    def p(self) -> Numbers:
        """The share of the population at or below the quantile, such as 0.5 for the median."""
        return self._parts.p

    @property
    def shape(self) -> Shape:
        """The shape of the :term:`batch`; ``()`` for a single model."""
        return self._parts.rows.shape

    def summary(self, *, level: float = 0.95) -> Any:
        """A table of an estimate and the credible interval of each group's `p`-quantile.

        Parameters
        ----------
        level : float, default 0.95
            The :term:`level` of the credible intervals.

        Returns
        -------
        pandas.DataFrame
            A row for each ``group`` and ``p``, with the ``total`` and the ``missing`` weight,
            ``median_lower`` and ``median_upper`` for the posterior median of the `p`-quantile, and
            ``credible_lower`` and ``credible_upper``.
        """
        total = self._curves.left[self._parts.steps.starts[self._parts.rows]]
        return self._summary(
            level, p=self.p, total=total, missing=self.missing, median=self.quantile(0.5)
        )

    @cached_property
    def _curves(self) -> surviving.Curves:
        """For the weight above each step."""
        return self._parts.steps.curves(1.0)

    @cached_property
    def _up_to(self) -> Array:
        return surviving.weights_up_to(self._curves, self._parts.steps.deaths)

    def _tail(self, u: Numbers, tail: Tail) -> Ends:
        low, high = self._parts.support
        is_inside, sure = (
            (low <= u) & (u < high) & (u > -math.inf),
            (u >= high) == (tail == Tail.BELOW),
        )
        rows = float_or_array(self._parts.rows.astype(float))
        place = self._parts.steps.place_of_number(self._curves, rows, u)
        step, above = self._curves.state(rows, place)
        other = Tail.ABOVE if tail == Tail.BELOW else Tail.BELOW
        ends = betas.tail(self._up_to[np.intp(step)], above, self.s, self.p, other)
        lower, upper = (float_or_array(np.where(is_inside, end, sure)) for end in ends)
        return lower, upper

    def _quantiles(self, below: Numbers, two_sided: bool) -> Ends:
        _, rows, p, strength, support, *_ = self._parts
        model = self._curves, self._up_to, support, rows.astype(float), strength.s, p
        return surviving.population_quantiles(*model, *tail_levels(below, two_sided))

    def _selected(self, positions: Positions, labels: LastAxes) -> Self:
        steps, rows = self._parts.steps, np.asarray(self._parts.rows.ravel()[positions])
        if rows.size < len(steps.starts):  # else sharing the steps takes less
            steps, rows = steps.of_groups(rows.ravel()), np.arange(rows.size).reshape(rows.shape)
        return self._with(
            steps=steps,
            rows=rows,
            p=rows_of(self.p, self.shape, positions),
            strength=self._parts.strength.selected(self.shape, positions),
            labels=labels,
        )

    @property
    def _own_steps(self) -> Steps:
        """With a group for each member of the batch."""
        return self._parts.steps.of_groups(self._parts.rows.ravel())

    def _placed(self, targets: Positions, axes: LastAxes) -> Self:
        batch = tuple(map(len, axes))
        return self._with(
            steps=self._own_steps.placed(targets.ravel(), math.prod(batch)),
            rows=np.arange(math.prod(batch)).reshape(batch),
            p=placed(self.p, targets, batch, math.nan) if shape_of(self.p) else self.p,
            strength=self._parts.strength.placed(targets, batch),
            labels=unless_numbered(axes),
        )

    def _plus(self, other: Self) -> Self:
        require_same_support(self._parts.support, parts_of(other).support)
        p = float_or_array(np.fmax(self.p, other.p))  # NaN where a model lacks the group
        if np.any(p != np.fmin(self.p, other.p)):
            raise ValueError("only models of the same p can be merged")
        rows = np.arange(math.prod(self.shape)).reshape(self.shape)
        steps = self._own_steps.plus(other._own_steps)
        return self._with(steps=steps, rows=rows, p=read_only_copy(p, shape_of(p)))

    def _vacuous(self) -> Self | None:
        if shape_of(self.p):
            return None
        steps, strength = Steps.of(np.empty(0), np.intp(0), 0.0, 0.0, 1), self._parts.strength
        rows = np.zeros((), np.intp)
        return self._with(steps=steps, rows=rows, strength=strength.without_data(), labels=())

    def _shown(self) -> dict[str, Any]:
        return {"p": self.p} | super()._shown()

    def __repr__(self) -> str:
        groups = groups_repr(self.shape)
        share = "" if shape_of(self.p) else f", p={self.p:g}"
        return f"ImpreciseQuantile(<{groups}total {self._parts.steps.deaths.sum():,.10g}>{share})"

    def _stored(self) -> State:
        steps = self._parts.steps
        return {
            "values": steps.times,
            "keys": steps.keys,
            "counts": steps.deaths,
            "group_count": len(steps.starts) - 1,
            "rows": self._parts.rows,
            "p": self.p,
            **self._parts.strength.stored(),
            "support": self._parts.support,
            "labels": stored_axes(self._parts.labels),
            "column": self._parts.column,
        }

    def _restore(self, state: State) -> None:
        counts, labels = state["counts"], restored_axes(state["labels"])
        steps = Steps.restored(
            state["values"], state["keys"], counts, np.zeros(len(counts)), state["group_count"]
        )
        strength = Strength.restored(state)
        p = read_only_copy(state["p"], shape_of(state["p"]))
        self._parts = _Parts(
            steps, state["rows"], p, strength, state["support"], labels, state.get("column")
        )
