import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from references import assert_close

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


def test_an_unseen_value_counts_as_missing():
    model = NaiveCredalClassifier().fit([["red"]] * 3 + [["green"]], [0, 0, 0, 1])
    assert model.predict_set([["blue"]])[0].tolist() == [True, False]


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
        model = NaiveCredalClassifier(**options, missing=conservative, categorical_features="all")
        for row, kept in zip(queries, model.fit(X, y).predict_set(queries), strict=True):
            for two, is_kept in zip(model.classes_, kept, strict=True):
                margins = [
                    least_log_ratio(X, y, row, one, two, **options, conservative=conservative)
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


def test_the_first_batch_fixes_cuts_and_classes():
    X = np.arange(40.0)[:, None]
    model = NaiveCredalClassifier().partial_fit(X, X[:, 0] // 20, [0, 1, 2])
    assert model.predict_proba(X[:1]).shape == (1, 3)
    assert model.partial_fit(X + 100, X[:, 0] // 30).cuts_[0].tolist() == [19.5]
    with pytest.raises(ValueError, match="unknown label 7"):
        model.partial_fit(X[:1], [7])
    assert model.class_count_.tolist() == [50, 30, 0]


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
