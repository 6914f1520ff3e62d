import enum
import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from references import assert_close
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_wine

from idmfast._kernels.classify import naive
from idmfast.classify import NaiveCredalClassifier

JNCC2 = json.loads(Path(__file__).with_name("jncc2.json").read_text())["cases"]


def rows_of(text):
    return np.array([[np.nan if x == "?" else int(x) for x in row] for row in text.split()])


@pytest.mark.parametrize("case", JNCC2, ids=lambda case: case["name"])
def test_the_sets_of_jncc2(case):
    model = NaiveCredalClassifier(missing=case["conservative"])
    model.fit(rows_of(case["X_train"]), rows_of(case["y_train"])[0])
    expected = [list(map(int, labels)) for labels in case["sets"].split()]
    assert model.predict_labels(rows_of(case["X_test"])) == expected


def least_log_ratio(X, y, row, one, two, s, epsilon, conservative):
    """Over a dense grid of z, straight from the definition."""
    fixed, free = epsilon * s / len(set(y)), (1 - epsilon) * s
    z = free * np.linspace(1e-12, 1 - 1e-12, 1001)
    ratio = ((y == one).sum() + fixed + free - z) / ((y == two).sum() + fixed + z)
    for column, value, cautious in zip(X.T, row, conservative, strict=True):
        levels, known = np.unique(column[~np.isnan(column)]), ~np.isnan(column) | cautious
        if len(levels) < 2 or (value not in levels and not cautious):
            continue
        m1, m2 = (((y == c) & known).sum() + fixed for c in (one, two))
        lost = ((y == two) & np.isnan(column)).sum() * cautious
        factors = []
        for level in [value] if value in levels else levels:
            k1, k2 = (
                ((y == c) & (column == level)).sum() + fixed / len(levels) for c in (one, two)
            )
            factors.append(k1 / (m1 + free - z) * (m2 + z) / (k2 + lost + z))
        ratio = ratio * np.min(factors, 0)
    return np.log(ratio.min() + 1e-300)


def random_problem(rng):
    rows, features = rng.choice([12, 60, 300]), rng.integers(1, 6)
    y = rng.choice(3, rows + 25, p=[0.6, 0.3, 0.1])
    X = (y[:, None] * rng.integers(0, 2, features) + rng.binomial(2, 0.3, (len(y), features))) % 3
    X = np.where(rng.random(X.shape) < rng.choice([0, 0.05, 0.2]), np.nan, X)
    X[rows:][rng.random((25, features)) < 0.2] = np.nan
    options = {"s": rng.choice([1, 2, 6]), "epsilon": rng.choice([0, 0, 0.1, 1])}
    return X[:rows], y[:rows], X[rows:], options, rng.random(features) < 0.4


def test_sets_against_a_dense_grid(rng):
    for _ in range(40):
        X, y, queries, options, conservative = random_problem(rng)
        weights = rng.choice([1, 1, 3], 3)
        model = NaiveCredalClassifier(
            **options, missing=conservative, categorical_features="all", unseen="missing"
        ).set_params(class_weight={c: weights[c] for c in set(y)})
        for row, kept in zip(queries, model.fit(X, y).predict_set(queries), strict=True):
            for two, is_kept in zip(model.classes_, kept, strict=True):
                margins = [
                    least_log_ratio(X, y, row, one, two, **options, conservative=conservative)
                    + np.log(weights[one] / weights[two])
                    for one in set(y) - {two}
                ]
                assert max(margins, default=0) < 1e-4 if is_kept else max(margins) > 1e-13


def test_the_answers_hold_one_another(rng):
    for _ in range(60):
        X, y, queries, options, conservative = random_problem(rng)
        model = NaiveCredalClassifier(**options, missing=conservative).fit(X, y)
        p, sets = model.predict_proba(queries), model.predict_set(queries)
        lower, upper = model.predict_interval(queries)
        assert (lower <= p + 1e-14).all() and (p <= upper + 1e-14).all()
        assert sets[np.arange(25), p.argmax(-1)].all()
        assert (upper >= lower.max(-1, keepdims=True) - 1e-14)[sets].all()


def test_probabilities_and_intervals_by_hand():
    model = NaiveCredalClassifier(s=2).fit([["a"]] * 3 + [["b"]] * 3, [0, 0, 1, 0, 1, 1])
    assert_close(model.predict_proba([["a"]]), [[2.5 / 4, 1.5 / 4]])
    low, high = np.array([3 * 2 / 5, 3 * 1 / 5]), np.array([5 * 4 / 5, 5 * 3 / 5])
    assert_close(
        model.predict_interval([["a"]])[0], [low / (low + high[::-1]), high / (high + low[::-1])]
    )


def test_a_tie_keeps_both_classes():
    model = NaiveCredalClassifier().fit([[0]] * 2, [0, 1], sample_weight=[1.1 + 0.2, 0.3])
    assert model.predict_labels([[0]]) == [[0, 1]]


@pytest.mark.parametrize("classes", [None, ["r", "q", "p"]])
def test_batches_equal_one_fit(rng, classes):
    X = pd.DataFrame({"text": rng.choice([*"abcd", None], 90), "number": rng.integers(0, 6, 90)})
    y = rng.choice(list("pqr"), 90)
    X.loc[:3, "text"], y[:4] = None, "r"
    model = NaiveCredalClassifier()
    for part in np.split(np.arange(90), [4, 7, 40]):
        model.partial_fit(X.iloc[part], y[part], classes)
    assert model.predict_interval(X) == NaiveCredalClassifier().fit(X, y).predict_interval(X)


def test_listed_classes_are_fixed():
    X = np.arange(40.0)[:, None]
    model = NaiveCredalClassifier().partial_fit(X, X[:, 0] // 20, [0, 1, 2])
    assert model.predict_proba(X[:1]).shape == (1, 3)
    assert model.partial_fit(X + 100, X[:, 0] // 30).cuts_[0].tolist() == [19.5, 69.5, 129.5]
    with pytest.raises(ValueError, match="unknown label 7"):
        model.partial_fit(X[:1], [7])
    with pytest.raises(TypeError, match="held numbers"):
        model.partial_fit([["a"]], [0])
    assert model.class_count_.tolist() == [50, 30, 0]


@pytest.mark.parametrize("size", [1, 7, 50])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_batches_of_numbers_equal_one_fit(size, kind):
    X, y = load_wine(return_X_y=True)
    X[:60, 0], X[::3, 1] = np.nan, 0
    model = NaiveCredalClassifier(class_weight="balanced").fit(kind(X[:size]), y[:size])
    for at in range(size, len(y), size):
        model.partial_fit(kind(X[at : at + size]), y[at : at + size])
        if at == 2 * size:
            model = pickle.loads(pickle.dumps(model))
    assert model.predict_interval(X) == clone(model).fit(X, y).predict_interval(X)


@pytest.mark.parametrize("in_order", [False, True])
def test_batches_are_close_beyond_the_limit(rng, in_order):
    x = rng.random(600_000)
    X = (np.sort(x) if in_order else x)[:, None]
    y = rng.random(600_000) < np.where(X[:, 0] > 0.4, 0.9, 0.2)
    model, whole = NaiveCredalClassifier(), NaiveCredalClassifier().fit(X, y)
    for at in range(0, 600_000, 5000):
        model.partial_fit(X[at : at + 5000], y[at : at + 5000])
    assert_close(model.cuts_, whole.cuts_, atol=2e-4)
    assert_close(
        model.predict_proba([[0.2], [0.7]]), whole.predict_proba([[0.2], [0.7]]), atol=1e-3
    )
    assert max(len(pickle.dumps(x)) for x in (model, whole)) < 45 * 2**16


def test_a_batch_is_merged_only_a_few_times(rng, monkeypatch):
    def counting(starts, values, *others):
        sorted_entries.append(len(values))
        return count(starts, values, *others)

    count, sorted_entries = naive.count_values, []
    monkeypatch.setattr(naive, "count_values", counting)
    model = NaiveCredalClassifier()
    for _ in range(500):
        model.partial_fit(rng.random((20, 1)), rng.integers(0, 2, 20))
    assert sum(sorted_entries) < 15 * 500 * 20


def test_values_that_differ_in_their_last_bits_stay_in_order(rng):
    steps = rng.permutation(3000)
    X = (1 + steps * 2.0**-52)[:, None] * [1, -1]
    model = NaiveCredalClassifier().fit(X, steps > 1234)
    assert model.score(X, steps > 1234) == 1 and list(map(len, model.cuts_)) == [1, 1]


@pytest.mark.parametrize("dtype", [int, float])
def test_a_tiny_first_batch_does_not_fix_the_levels(dtype):
    X = np.arange(15, dtype=dtype).repeat(4)[:, None]
    y = X[:, 0] > 9
    model = NaiveCredalClassifier().partial_fit(X[:28], y[:28]).partial_fit(X[28:], y[28:])
    assert model.predict_interval(X) == NaiveCredalClassifier().fit(X, y).predict_interval(X)


def test_prediction_needs_little_memory(rng):
    X, y = rng.integers(0, 5, (200_000, 20), "uint8"), rng.integers(0, 10, 200_000)
    model = NaiveCredalClassifier().fit(X, y)
    tracemalloc.start()
    sets = model.predict_set(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes + sets.nbytes


def test_a_lone_class_is_certain_only_if_declared():
    X, y = [[0]] * 3, ["a"] * 3
    assert_close(NaiveCredalClassifier().fit(X, y).predict_interval(X[:1])[0, 0], [0.75, 1])
    declared = NaiveCredalClassifier().partial_fit(X, y, classes=["a"])
    assert_close(declared.predict_interval(X[:1])[0, 0], [1, 1])


Colour = enum.Enum("Colour", "RED GREEN")


def test_batches_match_categories_that_cannot_be_sorted():
    X, y = [[Colour.RED], [Colour.GREEN]] * 5, [0, 1] * 5
    model = NaiveCredalClassifier().partial_fit(X, y).partial_fit(X[::-1], y[::-1])
    assert_close(model.predict_proba(X[:2]), np.array([[41, 1], [1, 41]]) / 42)


def test_batches_match_classes_that_cannot_be_sorted():
    X, y = [["r"]] * 15 + [["g"]] * 5, [Colour.RED] * 15 + [Colour.GREEN] * 5
    model = NaiveCredalClassifier().partial_fit(X, y, list(Colour))
    model.partial_fit(X, y, list(Colour)[::-1])
    counts = dict(zip(model.classes_, model.class_count_, strict=True))
    assert counts == {Colour.RED: 30, Colour.GREEN: 10}
    assert model.predict_labels([["r"], ["g"]]) == [[Colour.RED], [Colour.GREEN]]


def test_a_heavy_value_does_not_thin_out_the_others(rng):
    x = np.append(0, 1 + rng.random(100_000))
    y, weights = x > 1.4, np.where(x, 1, 1e9)
    model = NaiveCredalClassifier()
    for part in np.array_split(np.arange(len(x)), 2):
        model.partial_fit(x[part, None], y[part], sample_weight=weights[part])
    assert_close(model.cuts_[0][-1], 1.4, atol=2e-4)
    assert model.score(x[:, None], y) > 0.999


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 0}])
@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_a_batch_may_have_no_weight(kind, class_weight):
    X, y = load_wine(return_X_y=True)
    weights = np.arange(len(y)) // 10 % 3
    model = NaiveCredalClassifier(class_weight=class_weight)
    for at in range(0, len(y), 10):
        rows = slice(at, at + 10)
        model.partial_fit(kind(X[rows]), y[rows], sample_weight=weights[rows])
        assert_close(model.predict_proba(X[:1]).sum(), 1)
    assert model.predict_interval(X) == clone(model).fit(X, y, weights).predict_interval(X)
