"""Sample weights are occurrences, or relative if the largest is below 1."""

import itertools
import pickle

import numpy as np
import pytest
from classifiers import every_classifier
from references import assert_close
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score

from idmfast.classify import NaiveCredalClassifier

X, Y = load_iris(return_X_y=True)


@every_classifier
@pytest.mark.parametrize("scale", [1 - 1e-9, 0.5, 1 / 150, 1e-310])
def test_equal_small_weights_are_one_row_each(model, scale):
    expected = model.fit(X, Y).predict_interval(X)
    assert model.fit(X, Y, np.full(150, scale)).predict_interval(X) == expected


@pytest.mark.parametrize(
    ("weights", "counts"),
    [
        ([0.25, 0.25, 0.5], [0.5, 0.5, 1]),
        ([0.5, 0.5, 0], [1, 1, 0]),
        ([0.125, 0.25, 0], [0.5, 1, 0]),
        ([0.25, 0.5, 1], [0.25, 0.5, 1]),
        ([0.25, 0.5, 4], [0.25, 0.5, 4]),
    ],
)
def test_the_largest_weight_counts_at_least_once(weights, counts):
    model = NaiveCredalClassifier().fit([["a"]] * 3, [0, 1, 2], weights)
    assert model.class_count_.tolist() == counts


@every_classifier
def test_normalised_weights_survive_cross_validation(model):
    scores = cross_val_score(model, X, Y, params={"sample_weight": np.full(150, 1 / 150)})
    assert scores.tolist() == cross_val_score(model, X, Y).tolist()


@pytest.mark.parametrize("scales", list(itertools.permutations([0, 0.01, 0.3, 5], 3)))
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("is_stored", [False, True])
def test_batches_are_scaled_together(rng, scales, kind, is_stored):
    order, model = rng.permutation(150), NaiveCredalClassifier(class_weight="balanced")
    weights = rng.uniform(0.5, 1, 150) * np.repeat(scales, [120, 25, 5])
    for rows in np.split(np.arange(150), [120, 145]):
        model.partial_fit(kind(X[order[rows]]), Y[order[rows]], sample_weight=weights[rows])
        model = pickle.loads(pickle.dumps(model)) if is_stored else model
    occurrences = weights / min(weights.max(), 1)
    whole = NaiveCredalClassifier(class_weight="balanced").fit(X[order], Y[order], occurrences)
    assert_close(model.class_count_, np.bincount(Y[order], occurrences), rtol=1e-13)
    assert_close(model.predict_interval(X), whole.predict_interval(X), rtol=1e-11)


def test_a_fit_goes_on_in_the_scale_of_its_weights():
    model = NaiveCredalClassifier().fit([["a"]] * 2, [0, 1], [0.25, 0.125])
    assert model.partial_fit([["a"]], [1], None, [0.125]).class_count_.tolist() == [1, 1]
    assert model.partial_fit([["a"]], [0]).class_count_.tolist() == [1.25, 0.25]


def test_counts_that_were_stored_without_a_scale_are_occurrences():
    state = NaiveCredalClassifier().fit([["a"]] * 2, [0, 1]).__getstate__()
    del state["fitted"]["learned"]["extent"]
    model = NaiveCredalClassifier()
    model.__setstate__(state)
    assert model.partial_fit([["a"]], [1], None, [0.5]).class_count_.tolist() == [1, 1.5]
