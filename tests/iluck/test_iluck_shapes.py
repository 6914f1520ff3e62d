"""Members without a single mode, and families whose extremes lie inside the range of y."""

import numpy as np
import pytest
from references import assert_close
from scipy import optimize, special, stats

from idmfast import ILUCK, Interval
from idmfast.families import Bernoulli, Family


class OwnBernoulli(Bernoulli):
    """A subclass is searched as a user's family."""


class Flat(Family):
    """Uniform about y, with a half-width that is a function of y."""

    def __init__(self, half):
        self.half = half

    def distribution(self, n, y):
        return stats.uniform(y - self.half(y), 2 * self.half(y))


class Pieces:
    """Uniform between each two knots, which have these cumulative probabilities."""

    def __init__(self, knots, probabilities):
        self.knots, self.probabilities = np.array(knots), np.array(probabilities)

    def ppf(self, p):
        return np.interp(p, self.probabilities, self.knots)

    def isf(self, p):
        return self.ppf(1 - p)

    def logpdf(self, x):
        densities = np.diff(self.probabilities) / np.diff(self.knots)
        return np.log(densities[np.searchsorted(self.knots[1:-1], x)] + 1e-300)


class TwoBells:
    """Normal bells at -4 and 4, the first of which has this share."""

    def __init__(self, share):
        self.shares, self.centres = np.array([share, 1 - share]), np.array([-4, 4])

    def cdf(self, x):
        return self.shares @ special.ndtr(x - self.centres)

    def ppf(self, p):
        return optimize.brentq(lambda x: self.cdf(x) - p, -50, 50, xtol=1e-14) if p else -np.inf

    def isf(self, p):
        return -TwoBells(self.shares[1]).ppf(p)

    def logpdf(self, x):
        return special.logsumexp(-((x - self.centres) ** 2) / 2, b=self.shares)


def shortest(member, level):
    class One(Family):
        def distribution(self, n, y):
            return member

    return ILUCK(One(), y=0, n=1).hdi_union(level=level)


def test_the_least_variance_lies_inside_the_range_of_y():
    model = ILUCK(Flat(lambda y: np.hypot(1, y - 0.4)), y=(-3, 3), n=2)
    assert_close(model.variance().lower, 1 / 3, rtol=1e-8)


def test_the_greatest_spread_lies_inside_the_range_of_y():
    def half(y):
        return 1 + 9 * np.exp(-20 * (y - 0.3) ** 2)

    model, y = ILUCK(Flat(half), y=(0, 1), n=2), np.linspace(0, 1, 200_001)
    assert_close(model.variance().upper, 100 / 3, rtol=1e-8)
    assert_close(model.quantile(0.9).upper, (y + 0.8 * half(y)).max(), rtol=1e-8)
    assert_close(model.cdf(-3).upper, ((half(y) - y - 3) / (2 * half(y))).max(), rtol=1e-8)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_tail_that_is_zero_over_most_of_the_box(sign):
    model, y = ILUCK(Flat(lambda y: 4 - y * y), y=(-1.9, 1.9), n=1), np.linspace(0.4, 0.6, 200_001)
    found = model.sf(4.249) if sign > 0 else model.cdf(-4.249)
    assert_close(found, [0, ((y + 4 - y * y - 4.249) / (8 - 2 * y * y)).max()], rtol=1e-7)


def test_a_hump_near_the_large_end_of_a_wide_range():
    model, y = ILUCK(Flat(lambda y: 3 + 2 * np.sin(y)), y=(0, 30), n=1), np.linspace(20, 30, 10**6)
    assert_close(model.quantile(1).upper, (y + 3 + 2 * np.sin(y)).max())


def test_a_dip_at_a_small_y_in_a_range_of_many_decades():
    model = ILUCK(Flat(lambda y: 2 - np.exp(-(np.log(y / 30) ** 2))), y=(1e-3, 1e9), n=2)
    assert_close(model.variance().lower, 1 / 3, rtol=1e-8)


@pytest.mark.parametrize("family", ["bernoulli", OwnBernoulli()], ids=["built in", "own"])
def test_u_shaped_and_flat_members(family):
    def union(y, n):
        return ILUCK(family, y=y, n=n).hdi_union(level=0.5)

    assert_close(union(0.7, 1), [stats.beta(0.7, 0.3).ppf(0.5), 1])
    assert_close(union(0.3, 1), [0, stats.beta(0.3, 0.7).ppf(0.5)])
    for y, n in [(0.5, 1), (0.5, 2), ((0.2, 0.5), 1), ((0.5, 0.8), 1)]:
        assert union(y, n) == Interval(0, 1)


def test_a_member_that_is_flat_for_one_n_alone():
    assert ILUCK("bernoulli", y=0.5, n=(1.999, 50)).hdi_union(level=0.5) == Interval(0, 1)
    # The interval touches 0 while a <= 1 and a <= b, which is for n from 1.666 to 1.667 alone.
    model = ILUCK("bernoulli", y=0.4, n=(1, 9)).update_statistic(0.3333, 0.3334)
    assert model.hdi_union(level=0.5).lower == 0


@pytest.mark.parametrize("share", [0.45, 0.5, 0.55])
def test_two_modes(share):
    half = stats.norm.ppf(0.5 + 0.15 / max(share, 1 - share))
    expected = [(4 if share < 0.5 else -4) - half, (-4 if share > 0.5 else 4) + half]
    assert_close(shortest(TwoBells(share), 0.3), expected)


def test_a_flat_top_gives_all_its_ties():
    assert_close(shortest(Pieces([-3, -1, 1.5, 4], [0, 0.13, 0.81, 1]), 0.3), [-1, 1.5])


def test_thirty_bins():
    heights = [6, 19, 3, 17, 18, 3, 17, 8, 9, 8, 15, 2, 12, 10, 9]
    heights += [4, 15, 16, 11, 17, 16, 12, 4, 5, 13, 10, 8, 9, 1, 18]
    member = Pieces(np.arange(31), np.cumsum([0, *heights]) / sum(heights))
    assert_close(shortest(member, 0.5), [7.8125, 22])


def test_a_gap_in_the_support():
    """The interval ends where the gap begins, and takes what it lacks from the thinner side."""
    member = Pieces([0, 2, 3, 10, 11], [0, 0.3, 0.73, 0.73 + 1e-15, 1])
    assert_close(shortest(member, 0.58), [1, 3], rtol=1e-8)
