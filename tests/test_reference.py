from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from references import assert_close, log_uniform
from scipy import sparse, stats

from idmfast import IDM, Dirichlet, ReferencePosterior


def exact_means(counts):
    """From the definition: each category takes the mean of its Beta from what is left."""
    x, means, left = list(map(Fraction, counts)), [], Fraction(1)
    for k in range(len(x) - 1):
        means.append(left * (x[k] + Fraction(1, 2)) / (sum(x[k:]) + 1))
        left -= means[-1]
    return [*means, left]


def exact_covering_s(counts):
    n, pairs = sum(map(Fraction, counts)), zip(counts, exact_means(counts), strict=True)
    return [max(Fraction(x) / m - n, (m * n - Fraction(x)) / (1 - m), 0) for x, m in pairs]


def test_worked_values():
    model = ReferencePosterior([3, 2, 1])
    assert_close(model.mean(), [0.5, 0.3125, 0.1875], 1e-15)
    assert_close(model.covering_s(), [0, 0.4, 2 / 13], 1e-15)
    assert_close(ReferencePosterior([0] * 19 + [1]).covering_s()[-1], (4 / 3) ** 19 - 1, 1e-14)
    assert_close(ReferencePosterior([7, 2]).mean(), Dirichlet.objective("jeffreys", [7, 2]).mean())


@pytest.mark.parametrize("size", [2, 3, 8, 40])
@pytest.mark.parametrize("most", [10, 1e18, 1e100])
def test_against_fractions(rng, size, most):
    counts = log_uniform(rng, 1e-3, most, (10, size)) * (rng.random((10, size)) < 0.7)
    model = ReferencePosterior(counts)
    assert_close(model.mean(), list(map(exact_means, counts)), 1e-14)
    assert_close(model.covering_s(), list(map(exact_covering_s, counts)), 1e-12, 1e-14)
    assert model.covering_s()[:, 0].max() <= 1


@pytest.mark.parametrize("counts", [[1e30, 1e15, 1], [1e30, 1, 1e15], [1e-30, 2e-30, 0, 1e-31]])
def test_the_covering_s_does_not_cancel(counts):
    assert_close(ReferencePosterior(counts).covering_s(), exact_covering_s(counts), 1e-14)


def test_the_covering_s_is_the_least_that_covers(rng):
    counts = rng.poisson(2, 12)
    model = ReferencePosterior(counts)
    for k, (mean, s) in enumerate(zip(model.mean(), model.covering_s(), strict=True)):
        assert mean in IDM(counts, s + 1e-9).probability(k)
        assert s < 1e-6 or mean not in IDM(counts, s - 1e-6).probability(k)


def test_a_long_empty_tail_leaves_the_range_of_a_float():
    model = ReferencePosterior([1] + [0] * 5000 + [5e-324])
    assert_close(model.mean().sum(), 1, 1e-15)
    assert model.covering_s()[-2:].tolist() == [0, np.inf]
    assert not ReferencePosterior(np.zeros(5000)).covering_s().any()


def test_events_labels_and_storage():
    model = ReferencePosterior(pd.Series({"c": 1, "a": 3}), categories=["a", "b", "c"])
    assert model.mean().tolist() == ReferencePosterior([3, 0, 1]).mean().tolist()
    assert (model.mean([]), model.mean("a"), model.mean(list("abc"))) == (0, 0.7, 1)
    assert_close(model.mean({"b", "c"}), 0.3)
    assert ReferencePosterior({"z": 1, "a": 2}).categories == ("z", "a")
    assert model.summary().iloc[0].tolist() == [None, "a", 3, 0.7, model.covering_s()[0]]
    rows = np.array([[0, 2, 1], [4, 0, 0]])
    thin = ReferencePosterior(sparse.csr_array(rows))
    assert thin.mean([0, 2]).tolist() == ReferencePosterior(rows).mean([0, 2]).tolist()
    lone = ReferencePosterior([4], categories=["a"])
    assert (*lone.mean(), *lone.covering_s(), *lone.sample(1)[0]) == (1, 0, 1)


def test_the_shares_are_independent_betas():
    counts = np.array([[3, 0, 2.5, 1], [0, 0, 0, 0]])
    draws = ReferencePosterior(counts).sample(10_000, rng=1)
    assert_close(draws.sum(-1), np.ones((10_000, 2)), 1e-14)
    shares = draws / draws[..., ::-1].cumsum(-1)[..., ::-1]
    for row, k in np.ndindex(2, 3):
        law = stats.beta(counts[row, k] + 0.5, counts[row, k + 1 :].sum() + 0.5)
        assert stats.kstest(shares[:, row, k], law.cdf).pvalue > 0.001
    assert_close(np.corrcoef(shares[..., :3].reshape(-1, 6).T), np.eye(6), atol=0.04)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ReferencePosterior({"a": 3}), "pass for certain"),
        (lambda: ReferencePosterior([]), "no categories"),
        (lambda: ReferencePosterior([1, -1]), "non-negative"),
        (lambda: ReferencePosterior({"a": 1, "b": 1, None: 1}), "missing label"),
        (lambda: ReferencePosterior({"a": 1}, categories={"a", "b"}), "a set has no order"),
        (lambda: ReferencePosterior({"a": 1, "b": 1}).mean("c"), "unknown label 'c'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
