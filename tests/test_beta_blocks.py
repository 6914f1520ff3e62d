"""Zero, small and huge counts side by side in the vector loops of the Beta distribution."""

import mpmath as mp
import numpy as np
import pytest
from references import assert_close, beta_tails, log_uniform

from idmfast import IBM, Dirichlet

SIZES = [0, 0, 1e-190, 1e-12, 1e-3, 0.1, 0.9, 1, 3, 40, 900, 1e6, 4e11]
STRENGTHS = [1e-9, 0.01, 0.5, 1, 2, 2, 3, 4, 7.5]


def mixed_rows(rng, rows):
    x, y = rng.choice(SIZES, (2, rows)) * rng.uniform(0.5, 1.1, (2, rows))
    return x, y, rng.choice(STRENGTHS, rows)


def thresholds(rng, model):
    """In the bulk and the far tails of either Beta, where a double can be there."""
    q = rng.choice([1e-250, 1e-30, 1e-4, 0.2, 0.5, 0.9, 0.999, 1 - 1e-13], len(model.successes))
    u = np.where(rng.random(len(q)) < 0.5, *model.quantile(q))
    return np.where((u > 1e-300) & (u < 1), u, log_uniform(rng, 1e-25, 1, len(q)))


def both_betas(x, y, s):
    return (x, mp.fadd(y, s, exact=True)), (mp.fadd(x, s, exact=True), y)


def test_tails_of_mixed_counts(variant, rng):
    x, y, s = mixed_rows(rng, 90)
    model = IBM(x, failures=y, s=s)
    u = thresholds(rng, model)
    cdf, sf = model.cdf(u), model.sf(u)
    for i in range(len(u)):
        low, high = (beta_tails(a, b, u[i]) for a, b in both_betas(x[i], y[i], s[i]))
        expected = [[high[0], low[0]], [low[1], high[1]]]
        assert_close([cdf[i], sf[i]], expected, rtol=1e-12, atol=1e-320)


@pytest.mark.parametrize("a", [1e-100, 1e-4, 0.5, 0.999])
def test_both_sides_of_the_edge_of_the_series(variant, a):
    for b in [1e-3, 0.7, 1, 3.9, 4.1, 60, 1e11]:
        for u in min(0.5, 2 / b) * np.array([0.999, 1, 1.001]):
            model = Dirichlet([a, b])
            assert_close([model.cdf(u, 0), model.sf(u, 0)], beta_tails(a, b, u), rtol=3e-13)


def test_thresholds_at_and_beyond_the_ends(variant):
    u = np.array([-1, 0, 0.5, 1, 2])
    vacuous, some = IBM(0, failures=0), IBM(1, failures=0, s=1)
    assert_close(tuple(vacuous.cdf(u)), [[0, 0, 0, 1, 1], [0, 0, 1, 1, 1]])
    assert_close(tuple(some.sf(u)), [[1, 1, 0.5, 0, 0], [1, 1, 1, 0, 0]])


@pytest.mark.parametrize("q", [1e-15, 0.025, 0.5, 0.975])
def test_quantiles_of_mixed_counts(variant, rng, q):
    x, y, s = mixed_rows(rng, 30)
    ends = IBM(x, failures=y, s=s).quantile(q)
    for i in range(len(x)):
        for u, (a, b) in zip(ends[i], both_betas(x[i], y[i], s[i]), strict=True):
            slack = 1e-12 * q if min(a, b) < 0.3 else 0  # where the cdf is nearly flat
            before, after = u * (1 - 1e-11) - 1e-323, u * (1 + 1e-11) + 1e-323
            assert before <= 0 or beta_tails(a, b, before)[0] <= q + slack
            assert after >= 1 or beta_tails(a, b, after)[0] >= q - slack


@pytest.mark.parametrize("s", [0.01, 0.5, 1, 2, 30])
def test_no_successes_or_no_failures(variant, s):
    trials = np.array([0.2, 1, 17, 1e5, 1e11])
    none = IBM(0 * trials, failures=trials, s=s).credible_interval()
    every = IBM(trials, failures=0 * trials, s=s).credible_interval()
    assert (none.lower == 0).all()
    assert (every.upper == 1).all()
    for n, upper, lower in zip(trials, none.upper, every.lower, strict=True):
        # Near 1 a double is coarse, and the ends round outwards.
        assert beta_tails(s, n, upper)[1] <= 0.025 * (1 + 1e-11)
        assert beta_tails(s, n, upper * (1 - 1e-11))[1] >= 0.025
        assert beta_tails(n, s, lower)[0] <= 0.025 * (1 + 1e-11)
        assert lower > 1 - 1e-11 or beta_tails(n, s, lower * (1 + 1e-11))[0] >= 0.025


@pytest.mark.parametrize("query", ["cdf", "sf", "quantile", "credible_interval"])
def test_a_row_does_not_depend_on_its_neighbours(variant, rng, query):
    x, y, s = mixed_rows(rng, 700)
    x[::50], y[::70] = 1e15, 1e-300  # out of the loops' range
    model = IBM(x, failures=y, s=s)
    at = thresholds(rng, model) if query in ("cdf", "sf") else rng.random(len(x))

    def ask(model, at):
        if query == "credible_interval":
            return model.credible_interval(level=at)
        return getattr(model, query)(at)

    whole = ask(model, at)
    for i in range(len(x)):
        assert ask(IBM(x[i], failures=y[i], s=s[i]), at[i]) == whole[i]
