import itertools

import numpy as np
import pytest
from samples import mixed
from sklearn.base import clone

from idmfast import threads
from idmfast.classify import (
    CredalForestClassifier,
)


def test_a_forest_depends_on_its_seed_alone(rng):
    X, y = mixed(rng)
    with threads(1):
        one, other = (CredalForestClassifier(20, random_state=i).fit(X, y) for i in (0, 1))
    assert (
        clone(one).fit(X, y).predict_interval(X)
        == one.predict_interval(X)
        != other.predict_interval(X)
    )


def best_by_u65(lower):
    """Among all sets of classes, the one with the greatest lower expected u65, for each row."""
    sets = np.array(list(itertools.product([False, True], repeat=lower.shape[1]))[1:])
    reward = np.array([1, 0.65, 1.4 / 3, 0.3625])[sets.sum(-1) - 1]
    return sets[(lower @ sets.T * reward).argmax(-1)]


def close_to_the_best(lower, upper):
    """The classes whose interval's middle reaches the greatest lower probability."""
    return (lower + upper) / 2 >= lower.max(-1, keepdims=True)


@pytest.mark.parametrize("s", [1, 4])
def test_a_set_joins_the_close_classes_and_those_that_raise_u65(rng, s):
    X = rng.integers(0, 4, (1200, 5))
    y = np.where(rng.random(1200) < 0.3, rng.integers(0, 4, 1200), (X[:, 0] + X[:, 1] // 2) % 4)
    forest = CredalForestClassifier(15, s=s, random_state=0).fit(X[:150], y[:150])
    lower, upper = forest.predict_interval(X[150:])
    useful, close = best_by_u65(lower), close_to_the_best(lower, upper)
    assert np.array_equal(forest.predict_set(X[150:]), useful | close)
    # Each half of the rule keeps classes that the other would drop.
    assert (useful & ~close).any() and (close & ~useful).any()


def test_constant_features_do_not_count_towards_the_square_root(rng):
    X = np.column_stack([rng.integers(0, 3, (200, 4)), np.zeros((200, 60))])
    y = X[:, :4].sum(-1) > 4

    def answers(tried):
        forest = CredalForestClassifier(5, max_features=tried, random_state=0)
        return forest.fit(X, y).predict_interval(X)

    assert answers("sqrt") == answers(2) != answers(8)
