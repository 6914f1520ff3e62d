import pickle

import mpmath
import numpy as np
import pandas as pd
import pytest
from references import assert_close
from scipy import special, stats

from idmfast import IBM, ImpreciseSurvival, Interval

# The 6-MP arm of the leukaemia trial in Gehan (1965).
TIMES = [6, 6, 6, 6, 7, 9, 10, 10, 11, 13, 16, 17, 19, 20, 22, 23, 25, 32, 32, 34, 35]
RELAPSED = [1, 1, 1, 0, 1, 0, 1, 0, 0, 1, 1, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0]


def test_gehans_trial():
    found = ImpreciseSurvival(TIMES, RELAPSED).survival([12.5, 30])
    assert_close(
        found, [[0.6645770436320981, 0.34459550410553247], [0.7753398842374478, 0.5168932561582986]]
    )


def test_against_the_prior_mass_at_every_position(rng):
    grid = np.arange(0, 9, 0.25)
    for _ in range(10):
        times, died, s = rng.integers(1, 8, 12), rng.random(12) < 0.6, rng.choice([0.5, 2])
        # In the limit, the prior at one position is s more deaths there.
        risk = (times >= grid[:, None]).sum(-1) + s * (grid[:, None] >= grid)
        deaths = ((times == grid[:, None]) & died).sum(-1) + s * np.eye(len(grid))
        curves = np.cumprod(1 - deaths / np.maximum(risk, 1e-9), -1)[:, :-2:2]
        model, t = ImpreciseSurvival(times, died, s), grid[:-2:2]
        assert_close(model.survival(t), [curves.min(0), curves.max(0)], atol=1e-15)
        kaplan_meier = stats.ecdf(stats.CensoredData.right_censored(times, ~died)).sf.evaluate(t)
        lower, upper = model.survival(t)
        assert (lower <= kaplan_meier + 1e-15).all() and (kaplan_meier <= upper + 1e-15).all()


@pytest.mark.parametrize("s", [1, 2, 0.3, 100])
def test_without_censoring_it_is_the_idm(s):
    times, t = np.array([1, 2, 2, 2, 5, 7]), np.array([0.5, 1, 2, 6, 7])
    model, plain = (
        ImpreciseSurvival(times, True, s),
        IBM((times > t[:, None]).sum(-1), trials=6, s=s),
    )
    assert_close(model.survival(t), plain.probability(), rtol=1e-14)
    assert_close(model.credible_band(t, level=0.9), plain.credible_interval(level=0.9), rtol=1e-8)


@pytest.mark.parametrize("s", [2, 1.5])
def test_the_band_against_draws_of_the_product(rng, s):
    lower, upper = ImpreciseSurvival(TIMES, RELAPSED, s).credible_band(12.5)
    draws = rng.beta(np.array([18, 16, 14]) + s, [3, 1, 1], (400_000, 3)).prod(-1)
    assert_close(
        [special.betainc(12, s, (lower / draws).clip(0, 1)).mean(), np.mean(draws > upper)],
        [0.025] * 2,
        atol=8e-4,
    )


@pytest.mark.parametrize("s", [1e-6, 0.03, 0.5, 2, 3.7, 64, 1000.5, 1e9])
@pytest.mark.parametrize("size", [3, 45, 700])
def test_the_whole_band_without_censoring_is_the_betas(size, s):
    deaths = np.arange(size + 1)
    chance = ImpreciseSurvival(deaths[1:], True, s).at(deaths)
    plain = IBM(size - deaths, trials=size, s=s)
    for level in (0.01, 0.95, 1 - 1e-12):
        expected = plain.credible_interval(level=level)
        assert_close(chance.credible_interval(level=level), expected, rtol=1e-11)
    for q in (1e-40, 0.3, 1 - 1e-9):
        u = plain.quantile(q).lower
        assert_close(chance.cdf(u), plain.cdf(u), rtol=1e-10, atol=1e-290)
        assert_close(chance.sf(u), plain.sf(u), rtol=1e-10, atol=1e-290)


def product_cdf(rates, u, at_risk=None, s=None):
    """Of a product of Beta(rate, 1), by partial fractions, and perhaps of Beta(at_risk, s)."""
    with mpmath.workdps(150):
        u, rates = mpmath.mpf(u), [mpmath.mpf(float(rate)) for rate in rates]
        terms = [u**a * mpmath.fprod(b / (b - a) for b in rates if b != a) for a in rates]
        if s is None:
            return float(mpmath.fsum(terms))
        parts = (mpmath.betainc(s, at_risk - a, 0, 1 - u) for a in rates)
        total = mpmath.betainc(at_risk, s, 0, u) + mpmath.fdot(terms, parts)
        return float(total / mpmath.beta(at_risk, s))


@pytest.mark.parametrize("s", [0.3, 2.6])
@pytest.mark.parametrize(("size", "died", "t"), [(12, 0.5, 9), (150, 0.1, 147), (130, 0.6, 80)])
def test_the_censored_band_against_partial_fractions(rng, size, died, t, s):
    times, observed = np.arange(size), rng.random(size) < died
    rates = (size - 1 - times + s)[observed & (times <= t)]
    lower, upper = ImpreciseSurvival(times, observed, s).credible_band(t + 0.5)
    found = product_cdf(rates, lower, size - 1 - t, s), 1 - product_cdf(rates, upper)
    assert_close(found, [0.025, 0.025], rtol=1e-10)


@pytest.mark.parametrize("died", [0.05, 0.6])
def test_a_whole_s_adds_factors_like_those_of_deaths(rng, died):
    times, observed = np.arange(150), rng.random(150) < died
    model = ImpreciseSurvival(times, observed, 2)
    for t in (30, 100, 147):
        rates = [*(151 - times)[observed & (times <= t)], 149 - t, 150 - t]
        assert_close(product_cdf(rates, model.credible_band(t + 0.5).lower), 0.025, rtol=1e-10)


def test_the_far_tail_of_a_tiny_s():
    """It is a trace beside the deaths' own transform."""
    model, plain = ImpreciseSurvival([1, 2], True, 1e-13, weights=[3, 1]), IBM(1, trials=4, s=1e-13)
    assert_close(model.at(1.5).cdf(1e-30), plain.cdf(1e-30), rtol=1e-8)
    censored = ImpreciseSurvival([1, 2, 3], [1, 0, 1], 1e-13, weights=[1, 50, 1]).at(2.5)
    expected = product_cdf([51 + 1e-13], 0.1, 1, 1e-13)
    assert_close(censored.cdf(0.1).upper, expected, rtol=1e-7)


@pytest.mark.parametrize("s", [1e-4, 1e-9, 1e-40, 1e-100])
@pytest.mark.parametrize(("censored", "at_risk"), [(40.3, 0.002), (55.1, 1.7), (30.4, 16)])
def test_what_a_tiny_s_adds_to_the_lower_tail(s, censored, at_risk):
    chance = ImpreciseSurvival([1, 1.2, 2], [1, 0, 0], s, weights=[4, censored, at_risk]).at(1.5)
    rates = censored + at_risk + s + np.arange(4)
    for u in (0.002, 0.3, 0.8):
        expected = product_cdf(rates, u, mpmath.mpf(at_risk), s)
        assert_close(chance.cdf(u).upper, expected, rtol=1e-11)
        assert_close(chance.cdf(chance.quantile(expected).lower).upper, expected, rtol=1e-7)


@pytest.mark.parametrize("weights", [[0, 0, 5], [3, 1e18, 1e18]])
def test_a_band_within_one_ulp_of_1_rounds_outwards(weights):
    model = ImpreciseSurvival([1, 1.2, 2], [1, 0, 0], 1e-6, weights=weights)
    assert tuple(model.credible_band(1.5)) == (1 - 2.0**-53, 1)


def test_a_band_does_not_depend_on_the_rest_of_the_batch(rng):
    times, by = rng.integers(0, 90, 700), rng.integers(0, 4, 700)
    model = ImpreciseSurvival(times, rng.random(700) < 0.7, 1.5, by=by)
    t = rng.uniform(-1, 95, (30, 1))
    band = model.credible_band(t)
    for group in range(4):
        assert model[group].credible_band(t[:, 0]) == band[:, group]
        assert model[group].credible_band(t[7, 0]) == band[7, group]
    assert pickle.loads(pickle.dumps(model.at(t)[:, 1::2])).credible_interval() == band[:, 1::2]


def test_both_zeros_are_one_time():
    assert ImpreciseSurvival([0.0, -0.0, 0.0, 1], True).times.tolist() == [0, 1]


def test_quantiles_are_where_the_curves_fall():
    model = ImpreciseSurvival(TIMES, RELAPSED)
    t, q = np.arange(40.0), np.array([0, 0.05, 0.3, 0.45, 1])
    fallen = np.array(model.survival(t + 1e-9))[:, None] <= 1 - q[:, None]
    assert_close(model.quantile(q), np.where(fallen, t, np.inf).min(-1))
    assert ImpreciseSurvival([], []).survival([-1, 3]) == Interval([1, 0], [1, 1])
    assert ImpreciseSurvival([], []).credible_band(3) == Interval(0, 1)


@pytest.mark.parametrize("s", [100.5, 2321, 1e6])
def test_the_band_for_a_large_s_against_a_closed_form(s):
    """With one death and one survivor, the product of the two Betas is a single Beta."""
    lower = ImpreciseSurvival([1, 3], [1, 1], s).credible_band(2).lower
    assert_close(lower, stats.beta(1, s + 1).ppf(0.025), rtol=1e-8)


@pytest.mark.parametrize("size", [8, 23, 98])
def test_a_curve_that_meets_a_level_exactly_has_reached_it(size):
    """Without censoring, k deaths leave the curves at 1 - (k + s) / (n + s) and 1 - k / (n + s)."""
    k = np.arange(1, size + 1)
    found = ImpreciseSurvival(k, True, s=2).quantile(k / (size + 2))
    assert found == Interval(np.maximum(k - 2, 0), k)


def test_quantiles_at_tiny_probabilities():
    times, observed = [1, 2, 3, 4, 5, 6], [1, 1, 0, 1, 0, 1]
    assert ImpreciseSurvival(times, observed).quantile(1e-13) == Interval(0, 1)
    # Each death takes 1e-18 from the upper curve, and s takes 1.7e-21 from the lower.
    assert ImpreciseSurvival(times, observed, 1e18).quantile(2.5e-18) == Interval(0, 4)
    assert ImpreciseSurvival(times, observed, 1e-20).quantile([1e-21, 2e-21]) == Interval([0, 1], 1)


def test_single_precision_times_and_queries_meet():
    typed = [0.1, 0.7, 0.9]
    single = np.float32(typed)
    expected = ImpreciseSurvival(typed, [1, 0, 1]).survival(typed)
    assert_close(expected, [[0.4, 0.4, 0], [0.8, 0.8, 0.8 * 2 / 3]])
    for times in (typed, single, list(single), pd.Series(single, dtype="Float32")):
        model = ImpreciseSurvival(times, [1, 0, 1])
        for t in (typed, single, single.astype(float)):
            assert model.survival(t) == expected
        assert model.survival(single[1]) == expected[1]
    assert ImpreciseSurvival(single.astype(float), [1, 0, 1]).survival(single) == expected


def test_a_large_study(rng):
    lifetimes, ends = rng.exponential(size=(2, 100_000))
    model = ImpreciseSurvival(np.minimum(lifetimes, ends), lifetimes < ends)
    band = model.credible_band(1, level=0.999)
    assert np.exp(-1) in band and band.width < 0.02


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ImpreciseSurvival([1, -1], [1, 1]), "times must be non-negative"),
        (lambda: ImpreciseSurvival([1, 2], [1, 2]), "observed must be between 0 and 1"),
        (lambda: ImpreciseSurvival([1, 2], [1, 0.5]), "observed must be whole"),
        (lambda: ImpreciseSurvival([1, 2], [1]), "equally long"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
