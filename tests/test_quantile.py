import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from idmfast import ImpreciseQuantile


@pytest.mark.parametrize("p", [0.1, 0.5, 0.95])
def test_s_of_one_gives_the_interval_from_order_statistics(p):
    sample = np.random.default_rng(0).lognormal(size=200)
    expected = stats.quantile_test(sample, p=p).confidence_interval(0.9)
    assert tuple(ImpreciseQuantile(sample, p, 1).credible_interval(level=0.9)) == tuple(expected)


def test_tails_are_those_of_the_share_up_to_a_value():
    model = ImpreciseQuantile([1, 2, 2, 5, 9], 0.7)
    expected = stats.beta(3, 4).sf(0.7), stats.beta(5, 2).sf(0.7)
    assert tuple(model.cdf(2)) == tuple(model.cdf(4.9)) == pytest.approx(expected)
    assert tuple(model.sf(2)) == pytest.approx((1 - expected[1], 1 - expected[0]))


@pytest.mark.parametrize("s", [1, 2])
def test_a_level_that_is_met_exactly_is_reached(s):
    for n in range(3, 120):
        model = ImpreciseQuantile(np.arange(1, n + 1), 0.5, s)
        assert tuple(model.quantile(0.5)) == (np.ceil((n - s) / 2), np.ceil((n + s) / 2))


def test_levels_that_are_binomial_tails_give_their_order_statistics():
    for n in range(3, 30):
        ranks = np.arange(1, n)
        levels = [sum(math.comb(n, j) for j in range(k + 1)) / 2**n for k in ranks]
        lower, upper = ImpreciseQuantile(np.arange(1, n + 1), 0.5, 1).quantile(levels)
        assert lower.tolist() == ranks.tolist()
        assert upper.tolist() == (ranks + 1).tolist()


def test_intervals_cover():
    sample = np.random.default_rng(1).exponential(size=(4000, 70))
    model = ImpreciseQuantile(sample.ravel(), 0.9, 1, by=np.arange(4000).repeat(70))
    low, high = model.credible_interval()
    assert 0.95 <= np.mean((low <= np.log(10)) & (np.log(10) <= high)) < 0.99


def test_too_few_data_reach_the_edge_of_the_support():
    assert ImpreciseQuantile([3, 4, 5], 0.95).credible_interval().upper == np.inf
    assert tuple(ImpreciseQuantile([3, 4], 0.5, support=(0, 10)).credible_interval()) == (0, 10)
    assert tuple(ImpreciseQuantile([], 0.5).cdf(1)) == (0, 1)
    assert tuple(ImpreciseQuantile([3], 0.5, support=(0, 10)).cdf(10)) == (1, 1)


def test_weights_groups_and_missing_values():
    frame = pd.DataFrame({"x": [4, 1, None, 7, 2], "g": list("uuuvv"), "w": [30, 20, 3, 9, 40]})
    model = ImpreciseQuantile(frame["x"], 0.4, by=frame["g"], weights=frame["w"])
    alone = ImpreciseQuantile([1] * 20 + [4] * 30, 0.4, s=5)
    assert model.cdf(2)[0] == model.group("u").cdf(2) == alone.cdf(2)
    assert model.credible_interval()[0] == alone.credible_interval()
    assert model.summary()["total"].tolist() == [50, 49]
    dropped = ImpreciseQuantile([1, None, 4], 0.4, missing="ignore")
    assert dropped.cdf(2) == ImpreciseQuantile([1, 4], 0.4).cdf(2)


def test_float32_gives_what_the_printed_numbers_give():
    sample = [0.1, 0.3, 0.7, 0.9] * 20
    narrow, wide = (ImpreciseQuantile(np.array(sample, x), 0.3) for x in ("f4", "f8"))
    assert narrow.cdf(sample) == narrow.cdf(np.float32(sample)) == wide.cdf(sample)
    assert narrow.credible_interval() == wide.credible_interval()


def test_several_quantiles_at_once():
    found = ImpreciseQuantile(range(500), [0.5, 0.9]).credible_interval()
    assert found[1] == ImpreciseQuantile(range(500), 0.9).credible_interval()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"p": 95}, "p must"), ({"p": 0.5, "support": (0, 2)}, "sample"), ({"p": 0.5, "s": -1}, "s ")],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        ImpreciseQuantile([1, 2, 3], **arguments)


def test_a_small_weight_counts_beside_a_huge_one():
    """The share up to 1 is about Gamma(30) / 1e18, so it is all but sure to exceed 1e-18."""
    model = ImpreciseQuantile([1, 2], 1e-18, weights=[30, 1e18])
    assert tuple(model.cdf(1)) == pytest.approx((1, 1), abs=1e-12)
    assert model.credible_interval().upper == 1
