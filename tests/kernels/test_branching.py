"""Branch and bound, on problems small enough for brute force."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import pytest


class Relaxation(NamedTuple):
    bound: float
    attained: float
    variable: int
    split: float


class Cones:
    """The lowest of several cones. Each tip is a local minimum, and the lowest tip the least."""

    def __init__(self, rng, variables, top):
        self.tips, self.heights = rng.uniform(0, top, (8, variables)), rng.normal(size=8) / 10
        self.least, self.boxes, self.relaxed = self.heights.min(), [], []

    def __call__(self, low, high):
        middle, sides = np.add(low, high) / 2, np.subtract(high, low)
        value = (self.heights + np.abs(self.tips - middle).sum(-1)).min()
        widest = sides.argmax()
        self.boxes.append((low, high))
        # No slope exceeds 1.
        self.relaxed.append(Relaxation(value - sides.sum() / 2, value, widest, middle[widest]))
        return self.relaxed[-1]


@pytest.mark.parametrize("variables", [1, 2, 3])
@pytest.mark.parametrize("top", [1, 2.5])
def test_the_gap_closes_round_the_least_of_many_minima(probes, rng, variables, top):
    for _ in range(5):
        cones = Cones(rng, variables, top)
        bound, attained = probes.branch_and_bound(
            cones, variables, top=top, tolerance=1e-9, steps=5000
        )
        assert bound - 1e-15 <= cones.least <= attained <= bound + 1e-9
        assert cones.boxes[0] == ([0] * variables, [top] * variables)


def test_the_bracket_is_valid_and_narrows_when_steps_run_out(probes):
    brackets = []
    for steps in range(40):
        cones = Cones(np.random.default_rng(1), 3, 1)
        bound, attained = probes.branch_and_bound(cones, 3, top=1, tolerance=0, steps=steps)
        assert bound <= cones.least <= attained == min(x.attained for x in cones.relaxed)
        assert len(cones.boxes) == 1 + 2 * steps
        brackets.append((bound, -attained))
    assert (np.diff(brackets, axis=0) >= 0).all() and brackets[-1][0] > brackets[0][0]


def test_the_open_box_with_the_lowest_bound_is_halved_next(probes, rng):
    """Bounds that rise at random leave many boxes open, in no order."""
    bounds, halved = {}, []

    def relax(low, high):
        (low,), (high,) = low, high
        outer = [bound for (a, b), bound in bounds.items() if a <= low and high <= b]
        bounds[low, high] = max(outer, default=0) + rng.random()
        halved.append((low, high))
        return Relaxation(bounds[low, high], math.inf, 0, low + 0.4 * (high - low))

    bound, _ = probes.branch_and_bound(relax, 1, top=1, tolerance=0, steps=200)
    open_boxes = {halved[0]}
    for first, second in zip(halved[1::2], halved[2::2], strict=True):
        low, high = lowest = min(open_boxes, key=bounds.get)
        split = low + 0.4 * (high - low)
        assert {first, second} == {(low, split), (split, high)}
        open_boxes = open_boxes - {lowest} | {first, second}
    assert len(open_boxes) == 201 and bound == min(map(bounds.get, open_boxes))


def test_binary_quadratic_programs_against_every_vertex(probes, rng):
    vertices = np.array(list(itertools.product([0, 1], repeat=7)))
    for costs in rng.normal(size=(10, 7, 7)):

        def relax(low, high, costs=costs):
            # A variable is 0 or 1, and so is settled once its range is halved.
            low, high = np.ceil(low), np.floor(high)
            bound = np.minimum(costs * np.outer(low, low), costs * np.outer(high, high)).sum()
            free = np.flatnonzero(low < high)
            return Relaxation(bound, low @ costs @ low, free[0] if len(free) else -1, 0.5)

        least = np.einsum("vi,ij,vj->v", vertices, costs, vertices).min()
        found = probes.branch_and_bound(relax, 7, top=1, tolerance=0, steps=len(vertices))
        assert found == pytest.approx((least, least), abs=1e-13)


def test_a_search_stops_as_soon_as_the_gap_is_within_tolerance(probes):
    def search(steps):
        cones = Cones(np.random.default_rng(2), 2, 1)
        bound, attained = probes.branch_and_bound(cones, 2, top=1, tolerance=0.01, steps=steps)
        return attained - bound, len(cones.boxes) // 2

    gap, steps = search(1000)
    assert gap <= 0.01 < search(steps - 1)[0]


def test_a_box_that_no_branching_helps_ends_the_search(probes):
    answers = [Relaxation(bound=1, attained=3, variable=-1, split=0)]
    found = probes.branch_and_bound(lambda *box: answers.pop(), 2, top=1, tolerance=0, steps=9)
    assert found == (1, 3)


@pytest.mark.parametrize(
    ("known", "expected"),
    [
        ({"bound": 2}, (2, 5)),
        ({"attained": 4}, (1, 4)),
        ({"bound": 0, "attained": 9}, (1, 5)),
        ({"attained": 0.5}, (0.5, 0.5)),
    ],
)
def test_what_was_known_before_is_kept_if_it_is_better(probes, known, expected):
    def relax(low, high):
        return Relaxation(bound=1, attained=5, variable=0, split=(low[0] + high[0]) / 2)

    assert probes.branch_and_bound(relax, 1, top=1, tolerance=0, steps=3, **known) == expected
