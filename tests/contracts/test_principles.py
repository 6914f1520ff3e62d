"""The principles of the IDM (Walley, 1996), on seeded random models."""

import numpy as np
import pytest
from references import assert_close
from scipy import stats

from idmfast import IDM

NESTING = [
    lambda model, event: model.probability(event),
    lambda model, event: model.cdf(0.3, event),
    lambda model, event: model.sf(0.6, event),
    lambda model, event: model.quantile(0.2, event),
    lambda model, event: model.credible_interval(event, level=0.9),
]
QUERIES = [
    *NESTING,
    lambda model, event: model.variance(event),
    lambda model, event: model.credible_interval(event, method="shortest"),
]
EVENT = [0, 2, 3]


@pytest.fixture
def counts(rng):
    """Quarters add exactly in any order, so answers must agree to the last bit."""
    return rng.poisson(rng.choice([0.3, 8, 400], (200, 1)), (200, 6)) / 4


@pytest.mark.parametrize("query", QUERIES)
def test_permuting_pooling_and_refining_change_nothing(rng, counts, query):
    model, order = IDM(counts), rng.permutation(6)
    expected = query(model, EVENT)
    assert query(IDM(counts[:, order], categories=order), EVENT) == expected
    assert query(model.pool({"in": EVENT, "out": [1, 5]}), "in") == expected
    refined = np.concatenate([counts / 4, counts * 3 / 4, np.zeros((200, 3))], axis=1)
    assert query(IDM(refined), [*EVENT, *(k + 6 for k in EVENT), 13]) == expected


@pytest.mark.parametrize("query", NESTING)
def test_bounds_nest_in_s(counts, query):
    found = query(IDM(counts, np.array([0.1, 1, 2, 10])[:, None]), EVENT)
    assert (np.diff(found.lower, axis=0) <= 0).all()
    assert (np.diff(found.upper, axis=0) >= 0).all()


def test_conjugacy(counts):
    model = IDM(counts)
    assert_close(model.probability(EVENT).lower, 1 - model.probability([1, 4, 5]).upper, atol=1e-15)
    assert_close(model.cdf(0.25, EVENT), model.sf(0.75, [1, 4, 5]), rtol=1e-13)


def test_batches_in_any_order_give_the_same_model(rng):
    labels = rng.choice(np.array(["a", "b", "c", "d", "e", None], object), 40)
    groups, weights = rng.integers(0, 9, 40), rng.integers(1, 9, 40) / 4
    whole = IDM.from_observations(labels, by=groups, weights=weights)
    for _ in range(10):
        model = IDM.from_observations([], by=[])
        for part in np.array_split(rng.permutation(40), 13):
            model = model.observe(labels[part], by=groups[part], weights=weights[part])
        assert (model.groups, model.categories) == (whole.groups, whole.categories)
        assert model.probability() == whole.probability()


def test_every_sampled_prior_lies_inside(rng, counts):
    model, values = IDM(counts), rng.normal(size=6)
    alpha = counts + 2 * rng.dirichlet(np.full(6, 0.5), (25, 1))
    chance = stats.beta(alpha[..., EVENT].sum(-1), alpha[..., [1, 4, 5]].sum(-1))
    assert chance.mean() in model.probability(EVENT)
    assert chance.var() in model.variance(EVENT)
    assert chance.cdf(0.45) in model.cdf(0.45, EVENT)
    assert chance.ppf(0.3) in model.quantile(0.3, EVENT)
    assert alpha @ values / alpha.sum(-1) in model.expectation(values)
    assert alpha[..., 0] / alpha[..., EVENT].sum(-1) in model.conditional([0, 1], EVENT)
    for method in ("equal-tailed", "shortest"):
        lower, upper = model.credible_interval(EVENT, method=method)
        assert (chance.cdf(upper) - chance.cdf(lower) >= 0.95).all()
