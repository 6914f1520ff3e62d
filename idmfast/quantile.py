"""Non-parametric inference on a quantile of a population."""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from idmfast._base.persistence import State
from idmfast._base.shapes import (
    common_shape,
    float_or_array,
    groups_repr,
    read_only_copy,
    rows_of,
    shape_of,
)
from idmfast._base.types import Ends, Numbers, Positions, Shape
from idmfast._base.validation import LEVEL, THRESHOLD, is_float32, one_number
from idmfast._counts.lifetimes import Steps
from idmfast._counts.measurements import read_sample
from idmfast._counts.strength import Strength
from idmfast._kernels.chance import betas
from idmfast._kernels.special.distributions import Tail
from idmfast._kernels.survival import surviving
from idmfast._labels.axes import LastAxes, group_column, restored_axes, stored_axes
from idmfast._labels.queries import batch_labels, read_query
from idmfast._queries.members import numbered
from idmfast._queries.quantity import LabelledQuantity
from idmfast._queries.summary import frame

__all__ = ["ImpreciseQuantile"]


class ImpreciseQuantile(LabelledQuantity):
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

    __slots__ = ("_curves", "_fresh", "_p", "_rows", "_s", "_steps", "_support", "_up_to")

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
        rows = np.broadcast_to(numbered(data.counts.batch), shape)
        labels = batch_labels(known, shape, "p")
        edges = tuple(read.support.tolist())
        self._set(steps, rows, share, strength.s, strength.fresh, edges, labels)

    def _set(
        self,
        steps: Steps,
        rows: Numbers,
        p: Numbers,
        s: Numbers,
        fresh: float,
        support: Any,
        labels: LastAxes,
    ) -> Self:
        self._steps, self._rows, self._labels = steps, np.asarray(rows).astype(np.intp), labels
        self._p, self._s = read_only_copy(p, shape_of(p)), read_only_copy(s, shape_of(s))
        self._fresh, self._support = fresh, support
        self._curves = steps.curves(1.0)  # for the weight above each step
        self._up_to = surviving.weights_up_to(self._curves, steps.deaths)
        return self

    @property
    def p(self) -> Numbers:
        """The share of the population at or below the quantile, such as 0.5 for the median."""
        return self._p

    @property
    def s(self) -> Numbers:
        """The :term:`prior strength`, with the weight of missing observations added."""
        return self._s

    @property
    def shape(self) -> Shape:
        """The shape of the :term:`batch`; ``()`` for a single model."""
        return self._rows.shape

    def summary(self, *, level: float = 0.95) -> Any:
        """A table of an estimate and the credible interval of each group's `p`-quantile.

        Parameters
        ----------
        level : float, default 0.95
            The :term:`level` of the credible intervals.

        Returns
        -------
        pandas.DataFrame
            A row for each ``group`` and ``p``, with the ``total`` weight of the observations,
            ``median_lower`` and ``median_upper`` for the posterior median of the `p`-quantile, and
            ``credible_lower`` and ``credible_upper``.
        """
        return frame(
            {
                "group": group_column(self._axes, self.shape),
                "p": self._p,
                "total": self._totals,
                "median": self.quantile(0.5),
                "credible": self.credible_interval(level=one_number(level, "level", LEVEL)),
            }
        )

    @property
    def _totals(self) -> Numbers:
        return self._curves.left[self._steps.starts[self._rows]]

    def _tail(self, u: Numbers, tail: Tail) -> Ends:
        low, high = self._support
        is_inside, sure = (
            (low <= u) & (u < high) & (u > -math.inf),
            (u >= high) == (tail == Tail.BELOW),
        )
        rows = float_or_array(self._rows.astype(float))
        step, above = self._curves.state(rows, self._steps.place_of_number(self._curves, rows, u))
        other = Tail.ABOVE if tail == Tail.BELOW else Tail.BELOW
        ends = betas.tail(self._up_to[np.intp(step)], above, self._s, self._p, other)
        lower, upper = (float_or_array(np.where(is_inside, end, sure)) for end in ends)
        return lower, upper

    def _quantiles(self, below_start: Numbers, below_end: Numbers, above_end: Numbers) -> Ends:
        model = self._curves, self._up_to, self._support, self._rows.astype(float), self._s, self._p
        return surviving.population_quantiles(*model, below_start, below_end, above_end)

    def _derived(
        self, steps: Steps, rows: Numbers, p: Numbers, s: Numbers, labels: LastAxes
    ) -> Self:
        return object.__new__(type(self))._set(
            steps, rows, p, s, self._fresh, self._support, labels
        )

    def _selected(self, positions: Positions, labels: LastAxes) -> Self:
        steps = self._steps.of_groups(self._rows.ravel()[positions.ravel()])
        p, s = (rows_of(x, self.shape, positions) for x in (self._p, self._s))
        return self._derived(steps, numbered(positions.shape), p, s, labels)

    def _vacuous(self) -> Self | None:
        if shape_of(self._p):
            return None
        return self._derived(
            Steps.of(np.empty(0), np.intp(0), 0.0, 0.0, 1), 0, self._p, self._fresh, ()
        )

    def __repr__(self) -> str:
        groups = groups_repr(self.shape)
        share = "" if shape_of(self._p) else f", p={self._p:g}"
        return f"ImpreciseQuantile(<{groups}total {self._steps.deaths.sum():,.10g}>{share})"

    def _stored(self) -> State:
        steps = self._steps
        return {
            "values": steps.times,
            "keys": steps.keys,
            "counts": steps.deaths,
            "group_count": len(steps.starts) - 1,
            "rows": self._rows,
            "p": self._p,
            "s": self._s,
            "s_of_new_groups": self._fresh,
            "support": self._support,
            "labels": stored_axes(self._labels),
        }

    def _restore(self, state: State) -> None:
        counts, labels = state["counts"], restored_axes(state["labels"])
        steps = Steps.restored(
            state["values"], state["keys"], counts, np.zeros(len(counts)), state["group_count"]
        )
        self._set(
            steps,
            state["rows"],
            state["p"],
            state["s"],
            state["s_of_new_groups"],
            state["support"],
            labels,
        )
