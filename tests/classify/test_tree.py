import numpy as np
import pytest
from references import assert_close
from sklearn.datasets import load_iris

from idmfast import IDM
from idmfast.classify import (
    CredalTreeClassifier,
)


def leaf_by_definition(X, y, row, s):
    def information(labels):
        return len(labels) * IDM(np.bincount(labels, minlength=3), s).entropy().upper

    falls = [information(y) - sum(information(y[x == v]) for v in set(x)) for x in X.T]
    best = int(np.argmax(np.round(falls, 9)))
    follow = X[:, best] == row[best]
    if falls[best] < 1e-9 or not follow.any():
        return np.bincount(y, minlength=3)
    return leaf_by_definition(X[follow], y[follow], row, s)


@pytest.mark.parametrize("s", [0.3, 1, 2])
def test_trees_against_the_definition(rng, s):
    X = rng.integers(-1, 3, (250, 4))
    y = (X[:, 0] + X[:, 1] * (X[:, 2] > 0) + (rng.random(250) < 0.2)) % 3
    coded = np.where(X < 0, np.nan, X)
    tree = CredalTreeClassifier(s).fit(coded[:210], y[:210])
    leaves = np.array([leaf_by_definition(X[:210], y[:210], row, s) for row in X[210:]])
    assert_close(tree.predict_interval(coded[210:]), IDM(leaves, s).probability(), rtol=1e-14)
    assert np.array_equal(
        tree.predict_set(coded[210:]), leaves + s >= leaves.max(-1, keepdims=True)
    )


def test_a_tree_prints_and_obeys_its_limits():
    X, y = load_iris(return_X_y=True, as_frame=True)
    assert str(CredalTreeClassifier(max_depth=1).fit(X, y)).splitlines() == [
        "all: 0 50, 1 50, 2 50",
        "  petal width (cm) <= 0.8: 0 50 -> 0",
        "  petal width (cm) in (0.8, 1.75]: 1 49, 2 5 -> 1",
        "  petal width (cm) > 1.75: 1 1, 2 45 -> 2",
    ]
    narrow = CredalTreeClassifier(min_samples_leaf=20).fit(X, y).predict_interval(X)
    assert narrow.width.max() <= 1 / 21 + 1e-15


def test_a_tie_that_rounding_breaks_keeps_both_classes():
    assert 0.1 + 0.7 < 0.8
    for weight, kept in (0.8, ["a", "b"]), (0.8 + 1e-9, ["b"]):
        tree = CredalTreeClassifier(s=0.7).fit([[0], [0]], ["a", "b"], [0.1, weight])
        assert tree.predict_labels([[0]]) == [kept]
