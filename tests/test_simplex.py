import itertools
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from references import assert_close

from idmfast import IDM, IntervalSimplex


def exact_vertices(lower, upper):
    found = set()
    for free in range(len(lower)):
        for point in map(list, itertools.product(*zip(lower, upper, strict=True))):
            point[free] += 1 - sum(point)
            if lower[free] <= point[free] <= upper[free]:
                found.add(tuple(point))
    return np.array(sorted(found), float)


def sorted_rows(rows):
    return np.array(sorted(np.round(rows, 12).tolist()))


@pytest.mark.parametrize("grain", [4, 10, 1000])
def test_against_exact_enumeration(rng, grain):
    """Coarse bounds give many degenerate vertices; tenths are also inexact in binary."""
    for _ in range(60):
        size = rng.integers(1, 7)
        centre = rng.multinomial(grain, np.ones(size) / size)
        slack = rng.integers(0, grain // 3 + 2, (2, size)) * (rng.random((2, size)) < 0.8)
        lower, upper = (centre - slack[0]).clip(0), (centre + slack[1]).clip(0, grain)
        vertices = exact_vertices(*([Fraction(int(x), grain) for x in b] for b in (lower, upper)))
        box, values = IntervalSimplex(lower / grain, upper / grain), rng.normal(size=size)
        streamed = np.concatenate(list(box.extreme_points(chunk=3)))
        assert_close(sorted_rows(streamed), sorted_rows(vertices), atol=1e-12)
        assert_close([box.lower, box.upper], [vertices.min(0), vertices.max(0)], atol=1e-15)
        sums = vertices @ values
        assert_close(box.expectation(values), [sums.min(), sums.max()], atol=1e-14)


def test_the_idm_has_k_vertices(rng):
    model = IDM(rng.poisson(3, 300))
    box = IntervalSimplex(*model.probability())
    assert sum(map(len, box.extreme_points())) == 300
    assert_close(box.expectation(), model.expectation(), rtol=1e-13)


def test_counts_of_vertices():
    assert sum(map(len, IntervalSimplex(0, [0.1] * 20).extreme_points())) == math.comb(20, 10)
    assert next(IntervalSimplex(0, [0.011] * 200).extreme_points(5)).shape == (5, 200)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_bounds_that_meet_in_one_point(dtype):
    (block,) = IntervalSimplex(np.full(10, 0.1, dtype), 1).extreme_points()
    assert_close(block, np.full((1, 10), 0.1), rtol=1e-15)


def test_labels_and_batches():
    box = IntervalSimplex(pd.Series({"a": 0.5, "b": 0}), {"b": 0.25, "a": 1})
    assert (box.categories, box.lower.tolist()) == (("a", "b"), [0.75, 0])
    assert tuple(box.expectation({"b": 4, "a": 0})) == (0, 1)
    assert IntervalSimplex([[0, 0], [0.5, 0]], 1).expectation([0, 1]).upper.tolist() == [1, 0.5]


@pytest.mark.parametrize(
    ("lower", "upper", "message"),
    [
        ([0.6, 0.6], 1, "empty: lower sums to 1.2"),
        (0, [0.25, 0.25], "empty: upper sums to 0.5"),
        ([0.5, 0], [0.4, 1], "lower must not exceed upper"),
        ([-0.1, 0], 1, "between 0 and 1"),
        ([0, 0], [1, 1, 1], "broadcast"),
        ({"b": 0.2, "a": 0.1}, [0.9, 0.5], "upper must be a mapping"),
        (0, 1, "one entry per category"),
    ],
)
def test_bad_input(lower, upper, message):
    with pytest.raises(ValueError, match=message):
        IntervalSimplex(lower, upper)
