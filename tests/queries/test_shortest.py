"""The conditions that make an interval the shortest, in 40 digits."""

import mpmath
import numpy as np
import pytest
from references import assert_close

from idmfast import IBM, ILUCK
from idmfast.families import Normal


@pytest.fixture(autouse=True)
def digits():
    with mpmath.workdps(40):
        yield


def outside(a, b, lower, upper):
    below = mpmath.betainc(a, b, 0, lower, regularized=True)
    return float(below + mpmath.betainc(a, b, upper, 1, regularized=True))


def log_height_ratio(a, b, lower, upper):
    lower, upper = mpmath.mpf(lower), mpmath.mpf(upper)
    return float(
        (a - 1) * mpmath.log(lower / upper) + (b - 1) * mpmath.log((1 - lower) / (1 - upper))
    )


@pytest.mark.parametrize("level", [0.01, 0.06, 0.5, 0.95, 0.9999])
def test_the_interval_is_one_betas_shortest_or_is_held_by_both(rng, level):
    for x, y, s in np.exp(rng.uniform([-1, 1.5, 0.1], [4, 6, 3], (40, 3))):
        s = s if x < 2 else s * rng.choice([1, 0.02, 1e-7])
        ends = IBM(x, failures=y, s=s).credible_interval(level=level, method="shortest")
        betas = (x, y + s), (x + s, y)
        low, high = (outside(*beta, *ends) / (1 - level) for beta in betas)
        assert_close(max(low, high), 1, rtol=1e-10)
        # Moving away from where the other Beta binds must not shorten it.
        low_ratio, high_ratio = (log_height_ratio(*beta, *ends) for beta in betas)
        if high < 1 - 1e-10 or low < 1 - 1e-10:
            assert abs(low_ratio if high < low else high_ratio) < 1e-9
        else:
            assert high_ratio < 1e-6
            assert low_ratio > -1e-6


@pytest.mark.parametrize("level", [0.01, 0.5, 0.95, 1 - 1e-9])
@pytest.mark.parametrize("shape", [1.1, 2, 7.5, 3000])
def test_gamma_members_have_equal_density_at_both_ends(level, shape):
    rates = np.array(ILUCK("poisson", y=shape, n=1).hdi_union(level=level))
    lives = np.array(ILUCK("exponential", y=1, n=shape - 1).hdi_union(level=level))
    for (low, high), power in ((rates, shape - 1), ((shape - 1) / lives[::-1], shape + 1)):
        tails = mpmath.gammainc(shape, 0, low) + mpmath.gammainc(shape, high)
        assert_close(float(tails / mpmath.gamma(shape)), 1 - level, rtol=1e-11)
        assert_close(power * np.log(high / low), high - low, rtol=1e-11)


@pytest.mark.parametrize("family", ["bernoulli", Normal(1), "poisson", "exponential"], ids=str)
def test_a_union_holds_members_of_every_shape(rng, family):
    for _ in range(25):
        y, n = np.sort(rng.random(2) ** 2), np.sort(np.exp(rng.uniform(-2, 7, 2)))
        size, level = rng.integers(0, 12), rng.uniform(0.3, 0.999)
        tau = rng.integers(0, size + 1)
        union, members = (
            ILUCK(family, y=means, n=strengths).update_statistic(tau, size).hdi_union(level=level)
            for means, strengths in [(tuple(y), tuple(n)), (y[:, None], np.geomspace(*n, 400))]
        )
        assert union.lower <= members.lower.min() + 1e-9 * union.width
        assert union.upper >= members.upper.max() - 1e-9 * union.width


def test_a_strength_that_is_lost_in_the_sum_with_a_count():
    ends = IBM(3e20, failures=30, s=38_000).credible_interval(level=0.4, method="shortest")
    assert 1 - ends.lower > 37_900 / 3e20
