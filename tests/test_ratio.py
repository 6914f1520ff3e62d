import numpy as np
import pytest
from references import assert_close
from scipy import stats

from idmfast import IDM, Interval


def test_ratio_against_the_beta_prime():
    ratio = IDM([4, 3, 9, 1]).ratio([0, 3], 1)
    low, high = stats.betaprime(5, 5), stats.betaprime(7, 3)
    assert_close(ratio.expectation(), [low.mean(), high.mean()])
    assert_close(ratio.cdf(1.5), [high.cdf(1.5), low.cdf(1.5)], rtol=1e-13)
    assert_close(ratio.sf(1e30), [low.sf(1e30), high.sf(1e30)], rtol=1e-12)
    assert_close(ratio.quantile(0.3), [low.ppf(0.3), high.ppf(0.3)], rtol=1e-12)
    assert_close(ratio.credible_interval(), [low.ppf(0.025), high.ppf(0.975)], rtol=1e-12)


def test_ratio_at_small_counts():
    bag = IDM({"a": 3, "b": 1}, s=1)
    assert bag.ratio("a", "b").expectation() == Interval(3, np.inf)
    assert bag.ratio("a", "unseen").expectation() == Interval(np.inf, np.inf)
    assert bag.ratio("x", "y").quantile(0.5) == Interval(0, np.inf)
    assert bag.ratio("x", "a").cdf([-1, 0, np.inf]) == Interval([0, 0, 1], [0, 0, 1])
    assert bag.ratio([], "b").expectation() == bag.ratio([], "b").quantile(0.5) == Interval(0, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: IDM([1, 2]).ratio([0, 1], 1), "disjoint"),
        (lambda: IDM([1, 2]).ratio(0, []), "other is empty"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
