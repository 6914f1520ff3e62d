import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from references import assert_close, beta_tails, exact, log_uniform
from scipy import special

from idmfast import IBM, IDM, Dirichlet, Interval

COUNTS = [0, 1e-300, 1e-9, 0.3, 1, 7, 150, 3e4, 1e9, 1e13 + 0.1, 1e18]


def extreme_betas(x, y, s):
    with mp.workdps(400):
        return (exact(x), exact(y) + exact(s)), (exact(x) + exact(s), exact(y))


@pytest.mark.parametrize("x", COUNTS)
def test_tails_against_mpmath(rng, x):
    for y in COUNTS:
        s = rng.choice([0.01, 1, 2, 7.5])
        model = IBM(x, failures=y, s=s)
        u = model.quantile(rng.choice([1e-200, 1e-20, 0.01, 0.4, 0.8, 1 - 1e-12])).upper
        u = u if 0 < u < 1 else rng.random()
        low, high = (beta_tails(a, b, u) for a, b in extreme_betas(x, y, s))
        assert_close(model.cdf(u), [high[0], low[0]], rtol=1e-11, atol=1e-320)
        assert_close(model.sf(u), [low[1], high[1]], rtol=1e-11, atol=1e-320)


@pytest.mark.parametrize("x", COUNTS[3:])
def test_quantiles_against_mpmath(rng, x):
    for y in COUNTS[3:]:
        q = rng.choice([1e-30, 0.025, 0.5, 0.975, 1 - 1e-12])
        for u, (a, b) in zip(IBM(x, failures=y).quantile(q), extreme_betas(x, y, 2), strict=True):
            assert beta_tails(a, b, u * (1 - 1e-11))[0] <= q
            assert u * (1 + 1e-11) >= 1 or beta_tails(a, b, u * (1 + 1e-11))[0] >= q


@pytest.mark.parametrize("s", [1.5, 2, 4])
def test_moderate_counts_in_every_vector_build(variant, rng, s):
    x, y = log_uniform(rng, 1, 2400, (2, 24))
    y[:4] = log_uniform(rng, 1e4, 1e12, 4)
    q = np.where(rng.random(24) < 0.5, rng.random(24), log_uniform(rng, 1e-15, 1, 24))
    model = IBM(x, failures=y, s=s)
    u, (start, end) = model.quantile(q).lower, model.credible_interval()
    cdf, sf = model.cdf(u), model.sf(u)
    for i in range(24):
        betas = extreme_betas(x[i], y[i], s)
        low, high = (beta_tails(a, b, u[i]) for a, b in betas)
        assert_close([cdf[i], sf[i]], [[high[0], low[0]], [low[1], high[1]]], rtol=1e-12)
        tails = low[0], beta_tails(*betas[0], start[i])[0], beta_tails(*betas[1], end[i])[1]
        assert_close(tails, [q[i], 0.025, 0.025], rtol=1e-11)
        assert IBM(x[i], failures=y[i], s=s).cdf(u[i]) == cdf[i]


@pytest.mark.parametrize("s", [1.3, 2])
def test_large_counts_in_every_vector_build(variant, rng, s):
    x, y = log_uniform(rng, 100, 1e11, (2, 12))
    x[:4] = log_uniform(rng, 128, 2000, 4)  # where the expansion begins, and converges slowest
    model = IBM(x, failures=y, s=s)
    u = model.quantile(rng.choice([1e-250, 1e-40, 1e-5, 0.02, 0.3, 0.5, 0.9, 0.9999], 12)).upper
    cdf, sf = model.cdf(u), model.sf(u)
    for i in range(12):
        low, high = (beta_tails(a, b, u[i]) for a, b in extreme_betas(x[i], y[i], s))
        assert_close([cdf[i], sf[i]], [[high[0], low[0]], [low[1], high[1]]], rtol=1e-12)
        assert IBM(x[i], failures=y[i], s=s).cdf(u[i]) == cdf[i]


@pytest.mark.parametrize("small", [128, 160, 400, 3000, 1e5])
def test_the_expansion_holds_to_the_edge_of_its_range(small):
    """A total of over 1e12 keeps these off the vector loops. The skew is then greatest."""
    for deviations in np.array([-0.99, 0, 0.99]) * np.sqrt(min(small / 16 - 8, 1200)):
        u = (small + deviations * np.sqrt(small)) / 1e13
        model = Dirichlet([small, 1e13])
        assert_close([model.cdf(u, 0), model.sf(u, 0)], beta_tails(small, 1e13, u), rtol=3e-13)


@pytest.mark.parametrize(
    "query",
    [
        lambda model: model.cdf(0.3),
        lambda model: model.credible_interval(),
        lambda model: model.predict(7).pmf(2),
        lambda model: model.predict(7).sf(2),
    ],
)
def test_repeated_counts_change_no_answer(rng, query):
    """Long-tailed counts, with a stretch of distinct ones, beside batches too small to remember."""
    x, y = rng.zipf(1.6, (2, 12_000)) - 1.0
    x[1000:1600] += rng.random(600)
    s = rng.choice([1, 2.5], len(x))
    whole = query(IBM(x, failures=y, s=s))
    for start in range(0, len(x), 500):
        part = slice(start, start + 31)
        assert whole[part] == query(IBM(x[part], failures=y[part], s=s[part]))


def test_the_upper_cdf_outlives_the_underflow_of_the_lower():
    u = np.logspace(-19, -13, 13)
    exact = [float(beta_tails(17, 7, x)[0]) for x in u]
    assert_close(IBM(17, failures=3, s=4).cdf(u).upper, exact, rtol=1e-11, atol=1e-320)


@pytest.mark.parametrize("successes", [1e3, 1e6, 1e18])
@pytest.mark.parametrize("s", [2, 1e99])
def test_a_quantile_beside_the_least_positive_count(successes, s):
    assert IBM(successes, failures=5e-324, s=s).quantile(0.4).upper == 1


def test_a_subnormal_quantile_rounds_outwards():
    """Under Beta(a, 1) the cdf is x^a."""
    for a in np.linspace(0.01860, 0.01930, 15):
        lower = IBM(a, failures=0, s=1).quantile(1e-6).lower
        exact_end = mp.mpf(1e-6) ** (1 / mp.mpf(a))
        assert -1e-11 * exact_end <= exact_end - lower <= 1e-11 * exact_end + 1e-323


def test_quantile_inverts_the_cdf_at_every_scale(rng):
    x, y = (log_uniform(rng, rng.choice([1e-300, 0.01], 20_000), 1e18) for _ in range(2))
    q, model = log_uniform(rng, rng.choice([1e-300, 0.01], 20_000), 0.9), IBM(x, failures=y, s=0.1)
    u = model.quantile(q).lower
    assert (model.cdf(u * (1 - 1e-11) - 1e-322).upper <= q * (1 + 1e-12)).all()
    assert (model.cdf(u * (1 + 1e-11) + 1e-322).upper >= q * (1 - 1e-12)).all()


@pytest.mark.parametrize(
    ("x", "y", "level", "expected"),
    [(0, 18, 0.99, [0, 0.25498502848277504]), (18, 0, 0.99, [0.745014971517225, 1])],
)
def test_interval_at_a_zero_or_full_count(x, y, level, expected):
    assert_close(IBM(x, failures=y, s=1).credible_interval(level=level), expected)


@pytest.mark.parametrize("method", ["equal-tailed", "shortest"])
def test_no_data(method):
    assert IBM(0, failures=0).credible_interval(method=method) == Interval(0, 1)


def test_huge_counts():
    found = IBM(10**11 - 1, failures=10**13, s=1).credible_interval(level=0.99)
    assert_close(found.upper, 0.009901070347340288)


def test_a_tiny_upper_tail():
    assert_close(IBM(2, failures=998).sf(0.2), [2.4727661635439824e-95, 2.594014438654401e-91])


def test_a_rare_event_among_a_billion_trials_is_nearly_poisson():
    found = IBM(1000, failures=1e9, s=1).credible_interval()
    assert_close(found, special.gammaincinv([1000, 1001], [0.025, 0.975]) / 1e9, rtol=1e-5)


def test_the_ends_of_the_unit_interval():
    model = IBM([0, 3, 3, 0], failures=[3, 0, 3, 0])
    for u, p in [(-np.inf, 0), (0, 0), (1, 1), (7, 1)]:
        assert model.cdf(u) == Interval([p] * 4, p)
        assert model.sf(u) == Interval([1 - p] * 4, 1 - p)
    assert model.quantile(0) == Interval([0] * 4, 0)
    assert model.quantile(1) == Interval([1] * 4, 1)


@pytest.mark.parametrize(
    ("x", "y", "s"), [(0, 0, 2), (1, 5, 2), (0, 9, 0.1), (40, 1, 0.2), (3, 3, 9)]
)
def test_variance_is_that_of_the_best_and_worst_mixtures(x, y, s):
    a, total = x + s * np.linspace(0, 1, 101), x + y + s
    mean, square = a / total, a * (a + 1) / (total * (total + 1))
    weight = np.linspace(0, 1, 20_001)[:, None]
    mixed_mean = weight * mean[0] + (1 - weight) * mean
    variances = weight * square[0] + (1 - weight) * square - mixed_mean**2
    found = IBM(x, failures=y, s=s).variance()
    assert_close(found, [variances.min(), variances.max()], rtol=1e-8, atol=1e-15)


def shortest_on_a_grid(x, y, s, level):
    betas = [(x, y + s), (x + s, y)]
    starts = special.betaincinv(*betas[0], np.linspace(0, 1 - level, 4001))
    stops = [
        special.betaincinv(a, b, np.minimum(special.betainc(a, b, starts) + level, 1))
        for a, b in betas
    ]
    return (np.maximum(*stops) - starts).min()


def test_shortest_interval_covers_and_none_is_shorter(rng):
    for _ in range(60):
        x, y, s = log_uniform(rng, 0.1, rng.choice([2, 500]), 3)
        level = rng.choice([0.1, 0.5, 0.9, 0.999])
        found = IBM(x, failures=y, s=s).credible_interval(level=level, method="shortest")
        a = x + s * np.linspace(0, 1, 11)
        cdf = [special.betainc(a, x + y + s - a, u) for u in np.nextafter(tuple(found), [0, 1])]
        assert (cdf[1] - cdf[0]).min() >= level - 1e-11
        assert found.width <= shortest_on_a_grid(x, y, s, level) + 1e-12


def test_shortest_interval_at_a_zero_count():
    end = IBM(0, failures=9).quantile(0.9).upper
    found = IBM([0, 9], failures=[9, 0]).credible_interval(level=0.9, method="shortest")
    assert_close(found, [[0, 1 - end], [end, 1]], rtol=1e-14)


def test_is_the_idm_for_two_categories(rng):
    counts = rng.poisson(2, (30, 2))
    ibm, idm = IBM(counts[:, 0], trials=counts.sum(-1), s=1.5), IDM(counts, 1.5)
    assert ibm.probability() == idm.probability(0)
    assert ibm.variance() == idm.variance(0)
    assert ibm.quantile(0.3) == idm.quantile(0.3, 0)


def test_integers_keep_their_difference():
    assert IBM(10**18 - 3, trials=10**18).failures == 3
    assert IBM(np.array([10**18 - 3]), trials=np.array([10**18])).failures.tolist() == [3]
    assert IBM(np.uint8(200), failures=np.uint8(100)).trials == 300


def test_series_are_matched_by_label():
    model = IBM(pd.Series({"b": 1, "a": 2}), trials=pd.Series({"a": 10, "b": 4}))
    assert (model.groups, model.failures.tolist()) == (("b", "a"), [3, 8])
    more = model.update(pd.Series({"c": 5, "a": 1}), failures=1)
    table = more.summary().set_index("group")
    assert table["count"].to_dict() == {"a": 3, "b": 1, "c": 5}
    assert table["total"].to_dict() == {"a": 12, "b": 4, "c": 6}
    assert more[1:].groups == ("b", "c")
    assert model.cdf(pd.Series({"a": 0.1, "b": 0.2})) == model.cdf(np.array([0.2, 0.1]))


def test_frames_and_mappings_are_matched_by_label():
    frame = pd.DataFrame([[1, 9], [8, 2]], ["g", "h"], ["a", "b"])
    model = IBM(frame, trials={"b": 20, "a": 10})
    assert model.failures.tolist() == [[9, 11], [2, 18]]
    assert model.update(frame.iloc[::-1, ::-1], failures=0).successes.tolist() == [[2, 18], [16, 4]]
    assert model.cdf(frame.iloc[::-1] / 10) == model.cdf(frame.to_numpy() / 10)
    assert model.summary().loc[1, ["group_0", "group_1"]].tolist() == ["g", "b"]
    with pytest.raises(ValueError, match="duplicate label 'b'"):
        IBM(pd.Series([5, 5], ["b", "b"]), trials=5)


@pytest.mark.parametrize("method", ["equal-tailed", "shortest"])
@pytest.mark.parametrize(("x", "y", "s"), [(10, 0, 0.001), (0, 10, 1e-6), (0.1, 0.1, 100)])
def test_coverage_where_much_mass_lies_within_an_ulp_of_an_end(x, y, s, method):
    lower, upper = IBM(x, failures=y, s=s).credible_interval(method=method)
    for a, b in extreme_betas(x, y, s):
        outside = beta_tails(a, b, lower)[0] if lower > 0 else 0
        outside += beta_tails(a, b, upper)[1] if upper < 1 else 0
        assert outside <= 0.05 + 1e-12


def test_update_adds_trials():
    model = IBM(1, trials=6, s=1).update([2, 0], failures=3)
    assert (model.successes.tolist(), model.failures.tolist(), model.s) == ([3, 1], [8, 8], 1)
    assert repr(model[0]) == "IBM(3, failures=8, s=1)"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: IBM(1), "exactly one"),
        (lambda: IBM(1, failures=1, trials=2), "exactly one"),
        (lambda: IBM([1, 5], trials=4), "5.0 against 4.0 at position 1"),
        (lambda: IBM([1, 2], failures=[1, 2, 3]), r"successes \(2,\), failures \(3,\)"),
        (lambda: IBM(1, failures=-1), "failures must be non-negative"),
        (lambda: IBM(1, failures=1).cdf(np.nan), "u must be a number"),
        (lambda: IBM(1, failures=1).quantile(1.1), "q must be between"),
        (lambda: IBM(1, failures=1).credible_interval(level=95), "level must be strictly"),
        (lambda: IBM(1, failures=1).credible_interval(level=0), "level must be strictly"),
        (lambda: IBM(1, failures=1).credible_interval(method="hdi"), "method must be one of"),
        (lambda: IBM([1, 2], failures=1).cdf([0.1, 0.2, 0.3]), "do not broadcast"),
        (lambda: IBM(pd.Series({"a": 1}), failures=pd.Series({"b": 1})), "no entry for 'a'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
