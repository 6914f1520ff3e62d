"""Bounds on a sum of one term per category, from a bounded number of calls on the whole batch."""

import sys
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from idmfast._base.errors import position_of, value_error
from idmfast._base.progress import tracked
from idmfast._base.shapes import float_or_array, read_only, with_last_axis
from idmfast._base.types import Array, Numbers
from idmfast._kernels.optimise import separable_sums
from idmfast._kernels.optimise.separable_sums import PriceSearch, Station
from idmfast._queries.optimize import Function
from idmfast._queries.vertices import call, refuse_nan
from idmfast.results import Optimum, unchecked_interval

# The steps, as shares of s, of the lines along which rounding is measured. Over the short one a
# smooth term has no third difference. The long ones are for terms too coarse to change along it.
SHORT_STEP, LONG_STEPS = 7.236e-7, (3.1e-4, 0.06)
# No line is needed if all terms are straight to 4 ulps, and this many of the largest fit in their
# sum. To outweigh the 8 ulps allowed for each, one term must err by 8 * CROWD of its own. It then
# looks straight once in 2 * CROWD times, which is less often than a line misses its rounding.
CROWD = 10_000
# Without a shape, the search is repeated with only these shares of s free to leave the best point.
NEIGHBOURHOODS = 0.5, 0.2, 0.04


class End(NamedTuple):
    value: Numbers
    bound: Numbers  # which no prior passes
    t: Array


class Terms:
    """The user's terms on the ranges ``[x, x + s]``, and the samples that both ends use."""

    def __init__(
        self, counts: Array, s: Numbers, f: Function, shape: str | None, gradient: Function | None
    ) -> None:
        self.counts, self.s, self.f, self.shape, self.gradient = counts, s, f, shape, gradient
        self.is_single = False  # whether f answers in float32
        self.at_counts, self.at_top = self.at(counts), self.at_station(Station.TOP)
        self.at_probe = self.at_station(Station.PROBE)
        self.is_straight = False  # whether the samples so far show every term to be linear
        self.noise = np.zeros(counts.shape) if shape is None else self.measure_noise()

    def at(self, points: Array, *, copy: bool = True) -> Array:
        return _per_cell(self.watched_f, points, "f", copy=copy)

    def watched_f(self, points: Array) -> Any:
        values = self.f(points)
        self.is_single |= getattr(values, "dtype", None) == np.float32
        return values

    def at_station(self, station: Station, index: int = 0, spacing: float = 0) -> Array:
        return self.at(separable_sums.place(self.counts, self.s, station, index, spacing))

    @cached_property
    def samples(self) -> tuple[Array, ...]:
        near = (self.at_station(Station.NEAR, index) for index in (1, 2))
        return self.at_counts, *near, self.at_probe, self.at_top

    def line(self, spacing: float) -> tuple[Array, ...]:
        further = range(1, separable_sums.LINE_POINTS)
        return self.at_probe, *(self.at_station(Station.PROBE, i, spacing) for i in further)

    def measure_noise(self) -> Array:
        """The rounding in each term, which cancellation can make far more than its own ulps."""
        if self.shape == "linear" and self.counts.shape[-1] >= CROWD and not self.is_single:
            samples = self.at_counts, self.at_probe, self.at_top
            noise = separable_sums.straight_noise(self.counts, self.s, *samples)
            most = noise.max(-1)
            self.is_straight = bool(np.all((most < np.inf) & (CROWD * most <= noise.sum(-1))))
            if self.is_straight:
                return noise
        noise, repeats = separable_sums.jitter(self.line(SHORT_STEP))
        if np.any(repeats):
            sign = -1 if self.shape == "convex" else 1
            for spacing in LONG_STEPS:
                noise = separable_sums.ripple(self.line(spacing), noise, repeats, sign)
        if self.is_single:
            sizes = np.nan_to_num(np.abs([self.at_counts, self.at_top]), posinf=0).max(0)
            noise = np.maximum(noise, 2 * float(np.finfo(np.float32).eps) * sizes)
        return noise

    def check_linear(self) -> None:
        if self.is_straight:
            return
        samples = self.at_counts, self.at_probe, self.at_top
        columns = np.ravel(separable_sums.first_bent(self.counts, self.s, *samples, self.noise))
        if (columns >= 0).any():
            row = int(np.argmax(columns >= 0))
            self.refuse_shape(row * self.counts.shape[-1] + int(columns[row]))

    def refuse_shape(self, cell: int) -> NoReturn:
        has_slopes = self.gradient is not None and self.shape != "linear"
        claim = f"{self.shape} with that gradient" if has_slopes else self.shape
        problem = f"shape must hold for every term of f, but one is not {claim}"
        raise value_error(problem, position_of(cell, self.counts.shape))

    def extreme_vertices(self) -> tuple[End, End]:
        found = separable_sums.scan(self.counts, self.s, self.at_counts, self.at_top, self.noise)
        if (undefined := np.isnan(found[0])).any():
            problem = "f has no sum at a vertex: its terms there are both inf and -inf"
            raise value_error(problem, position_of(int(undefined.argmax()), undefined.shape))
        return self.vertex(*found[:3]), self.vertex(*found[3:])

    def vertex(self, value: Numbers, bound: Numbers, column: Numbers) -> End:
        t = np.zeros(self.counts.shape)
        np.put_along_axis(t, np.asarray(column, np.intp)[..., None], 1, -1)
        return End(value, bound, t)

    def extreme(self, sign: int, vertex: End, opposite: End) -> End:
        """Improve on the vertex at which `sign` times the sum is greatest."""
        t, ceiling = self.search(sign, vertex.value, opposite.value)
        best = self.better(sign, vertex, t)
        for share in NEIGHBOURHOODS if self.shape is None else ():
            fixed = (1 - share) * best.t
            free = (1 - 1e-9) * share * self.s  # so that rounding does not carry past x + s
            nearby = Terms(self.parameters(fixed), free, self.f, None, None)
            t, _ = nearby.search(sign, best.value, opposite.value)
            best = self.better(sign, best, fixed + share * t)
        return best._replace(bound=sign * np.maximum(ceiling, sign * best.value))

    def parameters(self, t: Array) -> Array:
        return self.counts + with_last_axis(self.s) * t

    def better(self, sign: int, known: End, t: Array) -> End:
        """For each model the better of the two points. Overwrites `t`."""
        with np.errstate(invalid="ignore", over="ignore"):  # terms may be infinite
            value = self.at(self.parameters(t), copy=False).sum(-1)
        is_better = np.asarray(sign * value > sign * known.value)
        np.copyto(t, known.t, where=~is_better[..., None])
        return known._replace(value=np.where(is_better, value, known.value), t=t)

    def search(self, sign: int, best: Numbers, worst: Numbers) -> tuple[Array, Array]:
        """Prior means that make `sign` times the sum great, and a value that it cannot exceed."""
        is_declared = self.shape is not None
        # A declared shape is still put to the test, since the other end rests on it.
        skipped = (sign * best == np.inf) & (not is_declared)
        search = PriceSearch(
            self.counts, self.s, self.samples, self.noise, sign * worst, skipped, sign, is_declared
        )
        for _ in tracked(range(search.most_passes), search.most_passes, "search"):
            if not search.is_open:
                break
            slopes = None
            if self.gradient is not None and is_declared:
                slopes = _per_cell(self.gradient, search.points, "gradient")
            # Only the new points can give a NaN, and the search looks at those anyway.
            values = _called(self.watched_f, search.points, "f")
            search.advance(values, slopes)
            if search.met_nan:
                refuse_nan(values, search.points, "f")
        if search.disproved >= 0:
            self.refuse_shape(search.disproved)
        return search.result()


def _called(function: Function, points: Array, name: str) -> Array:
    """The points are used again, so the function may not write to them."""
    return call(function, read_only(points.view()), name, per_cell=True, copy=False)


def _per_cell(function: Function, points: Array, name: str, *, copy: bool = True) -> Array:
    values = _called(function, points, name)
    # A function may reuse its output, but not one that only this name refers to.
    alone = object()
    if copy and not (values.flags.owndata and sys.getrefcount(values) == sys.getrefcount(alone)):
        values = values.copy()
    return refuse_nan(values, points, name)


def optimize_separable(
    counts: Array, s: Numbers, f: Function, shape: str | None, gradient: Function | None
) -> Optimum:
    is_one_point = counts.shape[-1] == 1
    terms = Terms(counts, s, f, "linear" if is_one_point else shape, gradient)
    low, high = lowest, highest = terms.extreme_vertices()
    if shape == "linear":
        terms.check_linear()
    elif not is_one_point:
        if shape != "convex":
            high = terms.extreme(1, highest, lowest)
        if shape != "concave":
            low = terms.extreme(-1, lowest, highest)
    inner = float_or_array(low.value), float_or_array(high.value)
    outer = float_or_array(low.bound), float_or_array(high.bound)
    return Optimum(unchecked_interval(inner), unchecked_interval(outer), low.t, high.t)
