"""Bounds on a function of the posterior parameters that only the user can evaluate."""

import itertools
import math
from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from idmfast._base.progress import Progress, in_slices, tracked
from idmfast._base.shapes import float_or_array
from idmfast._base.types import Array, Numbers
from idmfast._queries.vertices import block_rows, call, refuse_nan, vertex_blocks
from idmfast.results import Optimum, unchecked_interval

Function = Callable[[Array], Any]

# A scan of the vertices passes K^2 numbers to the function.
MAX_CATEGORIES = 2**17
# How many numbers one local search may pass to it, roughly.
SEARCH_CELLS = 2**30
EPSILON = float(np.finfo(float).eps)
# Searches stay this far inside the simplex, where slopes are finite.
MARGIN = 1e-13
# A ceiling this close to the best value, as a share of the function's spread, is not improved on.
CLOSE_ENOUGH = 1e-7
# How far from the best point towards the centre a tangent is drawn. A chord needs room behind it,
# and trades its rounding against its bend, so several of each are tried.
TANGENT_BLENDS, CHORD_BLENDS = (0, 1e-9), (1e-7, 1e-5, 1e-3, 0.1)
CHORD_LENGTHS = 1e-8, 1e-7, 1e-6, 1e-4, 1e-2, 1


class Point(NamedTuple):
    value: float
    t: Array


class Objective:
    """`sign` times the user's function, over the prior means t of one model."""

    def __init__(self, f: Function, gradient: Function | None, counts: Array, s: float) -> None:
        self.f, self.gradient, self.counts, self.s = f, gradient, counts, s
        self.size, self.sign = len(counts), 1.0
        self.centre = np.full(self.size, 1 / self.size)
        self.spread = 1.0  # of the values over the simplex
        self.noise = 0.0  # the rounding error of one value

    def values(self, parameters: Array) -> Array:
        return self.sign * refuse_nan(call(self.f, parameters, "f"), parameters, "f")

    def at(self, t: Array) -> Point:
        return Point(float(self.values((self.counts + self.s * t)[None])[0]), t)

    def vertex(self, k: int) -> Array:
        return np.eye(1, self.size, k)[0]

    def towards_vertices(self, t: Array, steps: Array) -> Array:
        """For each k, the value at t + steps[k] (e_k - t)."""
        parts = []
        for block in in_slices(self.size, block_rows(None, self.size), "slopes"):
            columns = np.arange(block.start, block.stop)
            means = np.outer(1 - steps[block], t)
            means[columns - block.start, columns] += steps[block]
            parts.append(self.values(self.counts + self.s * means))
        return np.concatenate(parts)

    def scan(self) -> Array:
        rows = block_rows(None, self.size)
        blocks = tracked(vertex_blocks(self.counts, self.s, rows), self.size, "vertices", rows)
        return np.concatenate([self.values(block) for block in blocks])

    def slopes(self, t: Array) -> Array:
        """The derivative towards each vertex."""
        if self.gradient is not None:
            point = (self.counts + self.s * t)[None]
            partial = call(self.gradient, point, "gradient", per_cell=True)
            partial = refuse_nan(partial, point, "gradient")[0] * (self.sign * self.s)
            return partial - partial @ t
        resolution = min(max(self.noise / self.spread, EPSILON), 0.01)
        ahead = np.clip(t / 1000, resolution ** (1 / 2), resolution ** (1 / 3))
        back = np.minimum(ahead, t / 2)
        return (self.towards_vertices(t, ahead) - self.towards_vertices(t, -back)) / (ahead + back)

    def measure(self, vertex_values: Array) -> None:
        """Find the scales of the function and of its rounding, which cancellation can inflate.

        High differences along a short line are all rounding. A longer line is needed if the
        function, or x + s t, is too coarse to change along the first.
        """
        start, end = (_scattered(self.size, 4)[[0, 3]] + 4 * self.centre) / 5
        for step in (1e-3, 0.06):
            line = start + np.outer(np.arange(17) * step, end - start)
            nearby = self.values(self.counts + self.s * line)
            if len(np.unique(nearby)) == len(nearby):
                break
        finite = np.concatenate([x[np.isfinite(x)] for x in (vertex_values, nearby)])
        if len(finite):
            jitter = np.abs(np.diff(nearby, 8)).max() / 16 if np.isfinite(nearby).all() else 0.0
            self.noise = max(4 * EPSILON * abs(float(finite[-1])), float(jitter), 1e-300)
            self.spread = max(float(np.ptp(finite)), self.noise)
            grain = float(np.spacing(self.counts.max() + self.s)) / self.s
            self.noise = max(self.noise, self.spread * min(4 * max(grain, EPSILON), 1))

    def climb(self, start: Array) -> Point:
        """A local maximum, by L-BFGS-B over weights that are normalised to give t."""
        from scipy.optimize import Bounds, minimize

        best = origin = self.at(start)
        if not math.isfinite(origin.value):
            return origin

        def loss(weights: Array) -> tuple[float, Array]:
            nonlocal best
            progress.reach(min(next(steps), evaluations))
            point = self.at(weights / weights.sum())
            best = max(best, point, key=lambda found: found.value)
            slopes = np.nan_to_num(self.slopes(point.t) / self.spread, posinf=1e9, neginf=-1e9)
            value = np.clip((origin.value - point.value) / self.spread, -1e100, 1e100)
            return value * self.size, -slopes * (self.size / weights.sum())

        cells = self.size * (20 if self.gradient else 2 * self.size)
        evaluations = min(max(SEARCH_CELLS // cells, 10), 1000)
        progress, steps = Progress(evaluations, "search"), itertools.count()
        with closing(progress):
            minimize(
                loss,
                start * self.size,
                jac=True,
                method="L-BFGS-B",
                bounds=Bounds(MARGIN, np.inf),
                options={"maxfun": evaluations, "ftol": 1e-16, "gtol": 1e-11},
            )
        return best

    def ceiling(self, best: Point) -> float:
        """A value that a concave function cannot exceed: a tangent plane's highest vertex.

        Without a gradient, the slope towards a vertex is bounded by that of a chord behind the
        point. Chords need room, so points ever nearer to `best` are tried, and the lowest counts.
        """
        ceiling, enough = math.inf, best.value + CLOSE_ENOUGH * self.spread
        for blend in TANGENT_BLENDS if self.gradient else CHORD_BLENDS:
            value, t = self.at((1 - blend) * best.t + blend * self.centre)
            if not math.isfinite(value):
                continue
            slopes = np.full(self.size, math.inf)
            if self.gradient is not None and t.all():
                slopes = self.slopes(t)
            elif self.gradient is None:
                for longest in CHORD_LENGTHS:
                    back = np.minimum(t / 2, longest)
                    chords = (value - self.towards_vertices(t, -back) + 2 * self.noise) / back
                    slopes = np.fmin(slopes, chords)
            ceiling = float(np.fmin(ceiling, value + slopes.max() + self.noise))
            if ceiling <= enough:
                break
        return ceiling


def _scattered(size: int, count: int) -> Array:
    """Fixed points spread over the simplex, some of them near its edges and faces."""
    strides = np.sqrt(np.arange(2, size + 2) + 0.1 * math.pi) % 1
    uniform = (np.outer(np.arange(1, count + 1), strides) % 1).clip(1e-9, 1 - 1e-9)
    weights = (-np.log(uniform)) ** (1 + 2 * (np.arange(count) % 3))[:, None]
    return weights / weights.sum(-1, keepdims=True)


def _greatest(objective: Objective, vertex_values: Array, shape: str | None) -> tuple[Point, float]:
    """The best point found, and a value that no point exceeds. `shape` is that of sign * f."""
    top = int(vertex_values.argmax())
    best = Point(float(vertex_values[top]), objective.vertex(top))
    if shape in ("linear", "convex") or objective.size == 1 or best.value == math.inf:
        return best, best.value
    starts = [objective.centre]
    if shape is None or objective.at(objective.centre).value == -math.inf:
        trials = _scattered(objective.size, min(max(2**20 // objective.size, 4), 512))
        values = objective.values(objective.counts + objective.s * trials)
        starts += [0.99 * best.t + 0.01 * objective.centre, *trials[np.argsort(-values)[:4]]]
    climbed = max(map(objective.climb, starts), key=lambda point: point.value)
    best = max(best, climbed, key=lambda point: point.value)
    if shape is None:
        return best, math.inf
    ceiling = objective.ceiling(climbed)
    if ceiling < best.value - 1e-6 * objective.spread - 100 * objective.noise:
        raise ValueError("f lies beyond its own tangent plane, so its shape or gradient is wrong")
    return best, max(ceiling, best.value)


def _check_shape(objective: Objective, vertex_values: Array, shape: str) -> None:
    """A cheap test, since a wrong declaration would give bounds that are too narrow."""
    bulge = objective.at(objective.centre).value - vertex_values.mean()
    doubt = 1e-7 * objective.spread + 100 * objective.noise
    if (bulge > doubt and shape != "concave") or (bulge < -doubt and shape != "convex"):
        side = "above" if bulge > 0 else "below"
        raise ValueError(f"f is not {shape}: at the centre it lies {side} its mean at the vertices")


def _extremes(objective: Objective, shape: str | None) -> tuple[Point, float, Point, float]:
    if shape == "linear" and objective.gradient is not None:
        slopes = objective.slopes(objective.centre)
        low, high = (
            objective.at(objective.vertex(int(k))) for k in (slopes.argmin(), slopes.argmax())
        )
        centre, trial = map(objective.at, (objective.centre, _scattered(objective.size, 1)[0]))
        doubt = 1e-6 * np.ptp(slopes) + 1e-12 * abs(centre.value)
        if any(abs(x.value - centre.value - slopes @ x.t) > doubt for x in (low, high, trial)):
            raise ValueError(
                "f departs from its tangent plane: it is not linear with that gradient"
            )
        return low, low.value, high, high.value
    if objective.size > MAX_CATEGORIES:
        raise ValueError(
            f"optimize evaluates f at every vertex, for up to {MAX_CATEGORIES:,} categories; got "
            f"{objective.size:,}. There is no limit for a sum of terms with separable=True, "
            "or for a linear f with its gradient"
        )
    vertex_values = objective.scan()
    objective.measure(vertex_values)
    if shape is not None:
        _check_shape(objective, vertex_values, shape)
    high, ceiling = _greatest(objective, vertex_values, shape)
    objective.sign = -1
    mirror = {"concave": "convex", "convex": "concave"}.get(shape or "", shape)
    low, floor = _greatest(objective, -vertex_values, mirror)
    return Point(-low.value, low.t), -floor, high, ceiling


def optimize(
    counts: Array, s: Numbers, f: Function, shape: str | None, gradient: Function | None
) -> Optimum:
    batch = counts.shape[:-1]
    ends, places = np.empty((4, *batch)), np.empty((2, *counts.shape))
    strengths = np.broadcast_to(s, batch)
    for row in tracked(np.ndindex(batch), math.prod(batch), "models"):
        with np.errstate(invalid="ignore", over="ignore"):  # f may be infinite
            low, floor, high, ceiling = _extremes(
                Objective(f, gradient, counts[row], float(strengths[row])), shape
            )
        ends[(..., *row)] = low.value, high.value, floor, ceiling
        places[0][row], places[1][row] = low.t, high.t
    lower, upper, floors, ceilings = map(float_or_array, ends)
    return Optimum(
        unchecked_interval((lower, upper)),
        unchecked_interval((floors, ceilings)),
        places[0],
        places[1],
    )
