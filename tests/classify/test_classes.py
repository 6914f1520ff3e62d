"""Classes come back as they were given. labels/test_identity.py tries every kind and container."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier

from idmfast.classify import (
    CredalForestClassifier,
    CredalTreeClassifier,
    NaiveCredalClassifier,
    cross_val_predict_set,
    predict_set,
    u65_scorer,
)

X = [[0], [1]] * 20
PAIRS = [
    [5, 2**63 + 1],
    [-1, 2**63 + 1],
    [2**64, 2**64 + 1],
    ["b", "b\0"],
    [b"", b"\0"],
    [("a", 1), ("a", 2)],
]


@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize(
    "kind", [NaiveCredalClassifier, CredalTreeClassifier, CredalForestClassifier]
)
def test_classes_that_numpy_would_change(kind, pair):
    y = pair * 20
    model = pickle.loads(pickle.dumps(kind().fit(X, y)))
    assert (model.classes_.tolist(), model.predict(X).tolist()) == (pair, y)
    assert model.explain([0]).columns.tolist() == pair
    assert model.score(X, y) == u65_scorer(model, X, y) == 1
    assert cross_val_predict_set(kind(), X, y, cv=2).tolist() == [[True, False], [False, True]] * 20


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f4", "U5", "S1", "M8[ns]", "M8[D]", "m8[ns]"])
def test_classes_keep_their_dtype(dtype):
    y = np.array([0, 1] * 20).astype(dtype)
    batches = NaiveCredalClassifier().partial_fit(X[:1], y[:1]).partial_fit(X[1::2], y[1::2])
    for model in (NaiveCredalClassifier().fit(X, y), batches):
        assert model.classes_.dtype == dtype
        assert np.array_equal(model.classes_, y[:2])


def test_a_later_batch_does_not_narrow_earlier_classes():
    for first, later in ((300, np.int8([1])), ("long", np.array(["z"])), (-1, np.uint64([2**63]))):
        model = NaiveCredalClassifier().partial_fit([[0]], [first]).partial_fit([[1]], later)
        assert model.classes_.tolist() == sorted([first, later.item()])


def test_unsigned_classes_are_integers_to_scikit_learn():
    y = pl.Series([2**63 + 1, 5] * 20, dtype=pl.UInt64)
    assert NaiveCredalClassifier().fit(X, y).classes_.dtype == np.uint64


def test_a_masked_class_is_missing():
    with pytest.raises(ValueError, match="missing"):
        NaiveCredalClassifier().fit(X[:2], np.ma.array([0, 1], mask=[False, True]))


def test_the_set_of_a_precise_classifier_is_its_class():
    model = DummyClassifier().fit(X[:3], pd.Series(["b", "a", "b"]))
    assert predict_set(model, X[:1]).tolist() == [[False, True]]
