import numpy as np
import pytest
from references import entropy, simplex_grid
from scipy import special, stats

from idmfast import IDM, Interval


def test_simulating_a_linear_function():
    model, values = IDM([[2, 0, 5], [0, 0, 0]]), np.array([1.0, 2, 4])
    draws = model.simulate(lambda theta: theta @ values, shape="quasilinear", rng=1)
    u = np.array([[2.5], [3]])
    for found, truth in [
        (draws.expectation(), model.expectation(values)),
        (draws.cdf(u), model.mean_of(values).cdf(u)),
    ]:
        assert found.inner == found.outer
        assert (np.abs(np.array(found.inner) - np.array(truth)) <= 4 * found.stderr).all()
        assert found.stderr.max() < 0.006


def test_outer_holds_priors_between_the_vertices():
    def g(theta):
        return (theta @ [1, 5, 2]) / (theta @ [1, 4, 0.1])

    counts = np.array([1, 0, 2])
    found = IDM(counts).simulate(g, shape="quasilinear", rng=2).expectation()
    rng = np.random.default_rng(0)
    for t in simplex_grid(3, 3).clip(0.01):
        assert (
            found.lower
            < g(rng.dirichlet(counts + 2 * t / t.sum(), 20_000)).mean()
            < found.upper + 4 * found.stderr
        )
    assert found.gap > 0
    undeclared = IDM(counts).simulate(g, rng=2)
    assert undeclared.expectation().inner == found.inner
    assert undeclared.expectation().outer == Interval(-np.inf, np.inf)
    assert undeclared.cdf(2).outer == Interval(0, 1)


def test_a_vertex_where_a_ratio_is_undefined_is_skipped():
    def conditional(theta):
        return theta[..., 0] / theta[..., :2].sum(-1)

    found = IDM([0, 0, 4]).simulate(conditional, shape="quasilinear", rng=0).expectation()
    assert found.inner == found.outer == Interval(0, 1)
    faint = IDM([0, 0, 4], s=0.001).simulate(conditional, shape="quasilinear", rng=0)
    assert faint.expectation().outer == Interval(0, 1)
    with pytest.raises(ValueError, match=r"NaN at the point \[0\., 0\., 1\.\]"):
        IDM([0, 0, 4]).simulate(conditional, rng=0)


@pytest.mark.parametrize("shape", [None, "quasilinear"])
def test_a_tail_without_a_draw_has_an_error(shape):
    model, truth = IDM([50, 50]), stats.beta(50, 52).cdf(0.3)
    by_cdf = model.simulate(lambda t: t[..., 0], shape=shape, rng=0).cdf(0.3)
    assert by_cdf.inner.upper == 0 and truth < by_cdf.stderr < 2e-4
    loss = model.simulate(lambda t: 1e6 * (t[..., 0] < 0.3), shape=shape, rng=0).expectation()
    assert loss.inner.upper == 0 and loss.stderr > 1e6 * truth


def test_what_is_not_random_has_no_error():
    assert IDM([0, 0]).simulate(lambda t: t[..., 0], rng=0).cdf(0.3).stderr == 0
    constant = IDM([3, 1]).simulate(lambda t: 0 * t[..., 0], shape="quasilinear", rng=0)
    assert constant.expectation().stderr == 0


@pytest.mark.parametrize("shape", [None, "quasilinear"])
@pytest.mark.parametrize("sign", [1, -1])
def test_draws_without_a_variance_have_an_infinite_error(shape, sign):
    """The odds have moments below the order of the second count."""
    model = IDM([[4, count] for count in (0.5, 1, 1.5, 2, 4, 30)])
    odds = model.simulate(lambda t: sign * t[..., 0] / t[..., 1], shape=shape, rng=0)
    assert np.isinf(odds.expectation().stderr).tolist() == [True] * 4 + [False] * 2


def test_a_bounded_function_has_a_finite_error_however_skewed():
    skewed = IDM([0.002, 5], s=0.002).simulate(lambda t: t[..., 0], shape="quasilinear", rng=0)
    assert skewed.expectation().stderr < 1e-3
    power = IDM([10, 10]).simulate(lambda t: t[..., 0] ** 100, shape="quasilinear", rng=0)
    found = power.expectation()
    assert 10 * found.upper < special.beta(112, 10) / special.beta(12, 10) < found.stderr < 1e-3


def test_draws_too_many_to_keep_are_repeated_exactly(monkeypatch):
    def answer():
        return IDM([1, 2, 3]).simulate(lambda theta: theta.max(-1), rng=5).cdf(0.6)

    kept = answer()
    monkeypatch.setattr("idmfast.simulation.KEPT_VALUES", 0)
    assert answer() == kept


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.simulate(lambda t: t[..., 0] * np.nan, shape="quasilinear"), "NaN"),
        (lambda m: m.simulate(entropy, draws=1), "draws must be at least 2"),
        (lambda m: m.simulate(entropy, draws=10**12), "limit"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(IDM([1, 0]))


@pytest.mark.parametrize("shape", [None, "quasilinear"])
def test_tails_and_quantiles_against_the_beta(shape, monkeypatch):
    model = IDM([[4, 1, 2], [0, 3, 9], [0, 0, 0]])
    draws = model.simulate(lambda t: t[..., 0], shape=shape, rng=0)
    q = np.array([[0.1], [0.5]])
    for found, truth in [
        (draws.sf(0.3), model.sf(0.3, 0)),
        (draws.quantile(q), model.quantile(q, 0)),
        (draws.credible_interval(), model.credible_interval(0)),
    ]:
        assert (np.abs(np.array(found.inner) - np.array(truth)) <= 4 * found.stderr).all()
        assert found.stderr.max() < 0.01
        assert (found.outer == found.inner) == bool(shape)
    assert np.isinf(draws.quantile(1).stderr[0]) == (shape is None)
    expected = draws.quantile(q)
    monkeypatch.setattr("idmfast._queries.sampled.SORTED_VALUES", 40_000)
    assert draws.quantile(q) == expected
