"""The chance of one event, which the IDM, the IBM and the Dirichlet all ask about."""

from typing import Any, NamedTuple

import numpy as np

from idmfast._base.shapes import float_or_array, shape_of, with_last_axis
from idmfast._base.types import Ends, Numbers
from idmfast._base.validation import LEVEL, PROBABILITY, THRESHOLD, Allowed, one_of
from idmfast._counts.counts import Counts
from idmfast._counts.outcomes import Outcomes
from idmfast._kernels.counts import rows as row_kernels
from idmfast._kernels.models import chance, chance_blocks, shortest
from idmfast._kernels.models.chance_blocks import Span
from idmfast._kernels.special.beta import Tail
from idmfast._labels.axes import (
    filled_axes,
)
from idmfast._labels.matching import Axes, read_query
from idmfast.results import Interval, unchecked_interval


class Chance(NamedTuple):
    """Between Beta(inside, outside + s) and Beta(inside + s, outside); one Beta if s is 0."""

    inside: Numbers
    outside: Numbers
    s: Numbers
    axes: Axes

    @staticmethod
    def of(event: Any, counts: Counts, s: Numbers) -> "Chance":
        if event is None:
            inside = counts.table.dense(copies=2)
            if counts.closed and len(counts.categories) == 1:
                return Chance.sure(inside, counts.axes, happens=True)
            outside = row_kernels.complements(inside)
            return Chance(inside, outside, with_last_axis(s), counts.axes)
        chosen = counts.event(event)
        if not chosen.size or counts.is_whole(chosen):
            return Chance.sure(counts.table.total, counts.batch_axes, happens=chosen.size > 0)
        inside = counts.inside(chosen)
        return Chance(inside, counts.outside(chosen, inside), s, counts.batch_axes)

    @staticmethod
    def of_success(outcomes: Outcomes) -> "Chance":
        successes, failures, s, labels = outcomes
        return Chance(successes, failures, s, filled_axes(shape_of(successes), labels))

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
        return self.interval(chance.variance(*self.numbers))

    def cdf(self, u: Any) -> Interval:
        return self.interval(chance_blocks.tail(*self.arguments(u, "u", THRESHOLD), Tail.BELOW))

    def sf(self, u: Any) -> Interval:
        return self.interval(chance_blocks.tail(*self.arguments(u, "u", THRESHOLD), Tail.ABOVE))

    def quantile(self, q: Any) -> Interval:
        return self.interval(
            chance_blocks.quantiles(*self.arguments(q, "q", PROBABILITY), Span.QUANTILE)
        )

    def credible_interval(self, level: Any, method: str = "equal-tailed") -> Interval:
        one_of(method, "method", ("equal-tailed", "shortest"))
        inside, outside, s, level = self.arguments(level, "level", LEVEL)
        if method == "shortest":
            return self.interval(shortest.shortest(inside, outside, s, level))
        return self.interval(
            chance_blocks.quantiles(inside, outside, s, (1 - level) / 2, Span.TWO_SIDED)
        )

    def arguments(
        self, value: Any, name: str, allowed: Allowed
    ) -> tuple[Numbers, Numbers, Numbers, Numbers]:
        query = read_query(value, self.axes, shape_of(self.inside), name, allowed)
        return *self.numbers, query
