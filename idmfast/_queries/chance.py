"""The chance of one event, which the IDM, the IBM and the Dirichlet all ask about."""

from typing import Any, NamedTuple

import numpy as np

from idmfast._base.shapes import float_or_array, shape_of, with_last_axis
from idmfast._base.types import Ends, Numbers
from idmfast._base.validation import LEVEL, PROBABILITY, THRESHOLD, Allowed, one_of
from idmfast._counts.counts import Counts
from idmfast._kernels.chance import betas
from idmfast._kernels.chance.betas import Quantiles
from idmfast._kernels.counts import counting
from idmfast._kernels.special.distributions import Tail
from idmfast._labels.matching import Axes
from idmfast._labels.queries import read_query
from idmfast._labels.result_labels import Known
from idmfast.results import Interval, unchecked_interval


class Chance(NamedTuple):
    """Between Beta(inside, outside + s) and Beta(inside + s, outside); one Beta if s is 0."""

    inside: Numbers
    outside: Numbers
    s: Numbers
    axes: Axes
    further: int = 0  # how many of the last axes hold categories, not groups

    @staticmethod
    def of(event: Any, counts: Counts, s: Numbers) -> "Chance":
        if event is None:
            inside = counts.table.dense(copies=2)
            if counts.closed and len(counts.categories) == 1:
                return Chance.sure(inside, counts.axes, happens=True)._replace(further=1)
            outside = counting.complements(inside)
            return Chance(inside, outside, with_last_axis(s), counts.axes, further=1)
        chosen = counts.event(event)
        if not chosen.size or counts.is_whole(chosen):
            return Chance.sure(counts.table.total, counts.batch_axes, happens=chosen.size > 0)
        inside = counts.inside(chosen)
        return Chance(inside, counts.outside(chosen, inside), s, counts.batch_axes)

    @staticmethod
    def sure(like: Numbers, axes: Axes, *, happens: bool) -> "Chance":
        inside = float_or_array(np.full(shape_of(like), float(happens)))
        return Chance(inside, 1 - inside, 0.0, axes)

    @property
    def numbers(self) -> tuple[Numbers, Numbers, Numbers]:
        """As the kernels take them."""
        return self.inside, self.outside, self.s

    def interval(self, ends: Ends) -> Interval:
        return unchecked_interval(ends, self.axes)

    def variance(self) -> Interval:
        return self.interval(betas.variance(*self.numbers))

    def cdf(self, u: Any) -> Interval:
        return self._tail(u, Tail.BELOW)

    def sf(self, u: Any) -> Interval:
        return self._tail(u, Tail.ABOVE)

    def _tail(self, u: Any, tail: Tail) -> Interval:
        threshold, labels = self.query(u, "u", THRESHOLD)
        return unchecked_interval(betas.tail(*self.numbers, threshold, tail), labels)

    def quantile(self, q: Any) -> Interval:
        below, labels = self.query(q, "q", PROBABILITY)
        ends = betas.quantiles(*self.numbers, below, Quantiles.QUANTILE)
        return unchecked_interval(ends, labels)

    def credible_interval(self, level: Any, method: str = "equal-tailed") -> Interval:
        one_of(method, "method", ("equal-tailed", "shortest"))
        level, labels = self.query(level, "level", LEVEL)
        if method == "shortest":
            return unchecked_interval(betas.shortest(*self.numbers, level), labels)
        ends = betas.quantiles(*self.numbers, (1 - level) / 2, Quantiles.TWO_SIDED)
        return unchecked_interval(ends, labels)

    def query(self, value: Any, name: str, allowed: Allowed) -> tuple[Numbers, Known]:
        return read_query(value, self.axes, shape_of(self.inside), name, allowed, self.further)
