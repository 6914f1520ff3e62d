"""Values that training never showed, and columns that are not what they were."""

import datetime
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from classifiers import every_classifier
from references import assert_close
from samples import mixed
from scipy import sparse

from idmfast.classify import CredalForestClassifier, CredalTreeClassifier, NaiveCredalClassifier

LATE = np.arange(40) >= 20
DAYS = pd.date_range("2024", periods=40)
COLUMNS = {
    "numbers": np.arange(40.0) + 2,
    "booleans": LATE,
    "times": DAYS,
    "zoned times": DAYS.tz_localize("Asia/Tokyo"),
    "durations": DAYS - DAYS[0],
    "text": np.where(LATE, "u", "v"),
}


@every_classifier
@pytest.mark.parametrize("dtype", [object, pd.CategoricalDtype(["blue", "green", "red"])])
def test_an_unseen_category_is_not_certain(model, dtype):
    X = pd.DataFrame({"c": ["red"] * 30 + ["green"] * 10 + ["blue"]}, dtype=dtype)
    model.fit(X[:40], ["a"] * 30 + ["b"] * 10)
    assert model.predict_labels(X[[True, *[False] * 38, True, True]]) == [["a"], ["b"], ["a", "b"]]
    assert model.predict_interval(X[40:]).width.min() > 0.8


@every_classifier
def test_an_unseen_category_may_count_as_missing(rng, model):
    X, y = mixed(rng)
    model.set_params(unseen="missing").fit(X, y)
    assert model.predict_interval(X.assign(text="z")) == model.predict_interval(X.assign(text=None))


@every_classifier
def test_an_unseen_category_holds_the_answer_of_every_level(rng, model):
    X, y = mixed(rng)
    unseen = X.assign(text="z")
    (lower, upper), sets = model.fit(X, y).predict_interval(unseen), model.predict_set(unseen)
    assert model.predict_proba(unseen) in model.predict_interval(unseen)
    assert sets[np.arange(300), model.predict(unseen)].all()
    for level in "a", "b", "c", None:
        known = model.predict_interval(X.assign(text=level))
        assert (lower <= known.lower + 1e-15).all() and (known.upper <= upper + 1e-15).all()
        assert sets[model.predict_set(X.assign(text=level))].all()


def test_an_unseen_category_costs_trees_only_what_its_feature_is_worth(rng):
    X = pd.DataFrame({"noise": rng.choice(list("abc"), 600), "x": rng.normal(size=600)})
    for trees in CredalTreeClassifier(), CredalForestClassifier(random_state=0):
        trees.fit(X, X.x > 0)
        assert (trees.predict_set(X.assign(noise="z")).sum(1) == 1).mean() > 0.85
        assert trees.predict_set(X.assign(x=np.nan)).all()


def test_a_declared_level_keeps_a_conservative_feature():
    X = pd.DataFrame({"c": pd.Categorical(["red"] * 30 + [None] * 10 + ["green"])})
    model = NaiveCredalClassifier(missing="conservative", unseen="missing")
    assert model.fit(X[:40], ["a"] * 30 + ["b"] * 10).predict_labels(X[40:]) == [["a", "b"]]


@every_classifier
@pytest.mark.parametrize("trained", COLUMNS)
def test_a_column_of_another_kind_is_refused(model, trained):
    model.fit(pd.DataFrame({"x": COLUMNS[trained]}), LATE)
    for kind, column in COLUMNS.items():
        new = pd.DataFrame({"x": column}).mask(np.arange(40)[:, None] < 3)
        for table in new, new.astype(object), pd.concat([new] * 3):
            if kind == trained or (trained, kind) == ("numbers", "booleans"):
                assert len(model.predict(table)) == len(table)
                continue
            with pytest.raises(TypeError, match=f"'x' of X held {trained} .* has .* position 3"):
                model.predict(table)


@every_classifier
def test_one_cell_of_another_kind_is_named_with_its_row(model):
    with pytest.raises(TypeError, match="has 'n/a' at position 2"):
        model.fit([[1], [2]], [0, 1]).predict([[1], [2], ["n/a"]])
    with pytest.raises(TypeError, match="has 7 at position 1"):
        model.fit([["a"], ["b"]], [0, 1]).predict([["a"], [7]])


@every_classifier
def test_a_position_counts_the_rows_without_weight(model):
    with pytest.raises(ValueError, match="position 2"):
        model.fit([[0], [1], [np.inf]], [0, 1, 1], [0, 1, 1])


@every_classifier
def test_dates_and_zones_of_any_library(model):
    dates = pd.DataFrame({"x": DAYS.date})
    expected = model.fit(pd.DataFrame({"x": DAYS}), LATE).predict_interval(dates)
    for X in dates.astype("date32[pyarrow]"), pl.DataFrame({"x": DAYS.date.tolist()}):
        assert model.predict_interval(X) == model.fit(X, LATE).predict_interval(X) == expected
    zoned = pd.DataFrame({"x": DAYS.tz_localize(datetime.UTC).tz_convert("Asia/Tokyo")})
    model.fit(zoned, LATE)
    for X in (
        zoned.astype("timestamp[s, tz=UTC][pyarrow]"),
        pl.from_pandas(zoned),
        zoned.astype(object),
    ):
        assert model.predict_interval(X) == expected


@every_classifier
def test_a_few_rows_are_read_as_many_are(rng, model):
    X, y = mixed(rng)
    typed = X.astype({"text": "category", "flag": "boolean", "few": "Int8", "many": float})
    expected = model.fit(X, y).predict_proba(X)[:40]
    for table in X, typed, pl.from_pandas(typed), pl.from_pandas(typed).to_arrow():
        assert_close(model.predict_proba(table[:40]), expected, rtol=1e-14)


@every_classifier
@pytest.mark.parametrize("density", [0.03, 0.4])
@pytest.mark.parametrize("dtype", [bool, int, float])
def test_sparse_input_is_dense_input(rng, model, density, dtype):
    y = rng.integers(0, 3, 500)
    X = (rng.random((500, 40)) < density * (0.5 + (np.arange(40) % 3 == y[:, None]))) * rng.normal(
        1, 2, (500, 40)
    )
    X, weights = X.astype(dtype), rng.integers(0, 3, 300)
    X[:300, 0] = True
    if dtype is float:
        X[rng.random(X.shape) < 0.01] = np.nan
    if isinstance(model, NaiveCredalClassifier):
        model.set_params(epsilon=0.3 * (dtype is int), missing=[1, 2, 3])
    model.fit(X[:300], y[:300], weights)
    bounds, sets, table = model.predict_interval(X), model.predict_set(X), model.explain(X[7])
    for kind in sparse.csr_matrix, sparse.csc_array, sparse.coo_array:
        model.fit(kind(X[:300]), y[:300], weights)
        assert_close(model.predict_interval(kind(X)), bounds, rtol=1e-11)
        assert np.array_equal(model.predict_set(kind(X)), sets)
        assert_close(model.explain(kind(X[7:8])).to_numpy(), table.to_numpy(), atol=1e-14)


@every_classifier
def test_fifty_thousand_words(rng, model):
    y = rng.integers(0, 2, 2000)
    words = np.column_stack(
        [rng.integers(20, 50_000, (2000, 20)), rng.integers(0, 4, (2000, 3)) + 4 * y[:, None]]
    )
    X = sparse.csr_array(
        (np.ones(words.size), (np.arange(2000).repeat(23), words.ravel())), (2000, 50_000)
    )
    tracemalloc.start()
    score = model.fit(X[:1500], y[:1500]).score(X[1500:], y[1500:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score > 0.9 and peak < 2000 * 50_000 / 2


@every_classifier
def test_bad_sparse_input_is_named(model):
    X = sparse.csr_array(np.eye(3))
    with pytest.raises(ValueError, match=r"column 1 of X must be finite.*position 1"):
        model.fit(X * np.array([1, 1e200, 1]), [0, 1, 1])
    with pytest.raises(TypeError, match="held categories in training"):
        model.set_params(categorical_features="all").fit(np.eye(3), [0, 1, 1]).predict(X)
    with pytest.raises(ValueError, match="categorical_features must be 'auto'"):
        model.fit(X, [0, 1, 1])


@every_classifier
def test_large_codes_in_lists_stay_apart(model):
    X = [[2**60 + int(late), 0.5] for late in LATE]
    assert model.set_params(categorical_features=[0]).fit(X, LATE).score(X, LATE) == 1


@every_classifier
@pytest.mark.parametrize("dtype", ["M8[M]", "M8[Y]", "m8[M]"])
def test_months_and_years(model, dtype):
    X = np.arange(40).astype(dtype)[:, None]
    in_seconds = X.astype(f"{dtype[0]}8[s]")
    assert np.array_equal(
        model.fit(X, LATE).predict_proba(X), model.fit(in_seconds, LATE).predict_proba(X)
    )


@every_classifier
def test_sparse_columns_of_a_frame_may_be_categories(model):
    y = np.arange(100) % 3
    X = pd.DataFrame({"code": pd.arrays.SparseArray(y)})
    assert model.set_params(categorical_features="all").fit(X, y).score(X, y) == 1


def test_trees_make_no_dense_copy_of_a_fairly_full_sparse_array(rng):
    dense = rng.random((2000, 500)) < 0.11
    X, y = sparse.csr_array(dense, dtype=float), dense[:, 0]
    tracemalloc.start()
    model = CredalTreeClassifier().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * dense.size
    assert model.score(X, y) == 1


def table_of_every_type(rng):
    n = pd.Series(rng.integers(6, size=200), dtype="Int64").mask(rng.random(200) < 0.1)
    text, times = "w" + n.astype("string"), pd.to_datetime(n * 86_400_123, unit="ms")
    columns = {"nullable": n, "on Arrow": n.astype("double[pyarrow]"), "boolean": n > 2}
    columns |= {
        "text": text,
        "Arrow text": text.astype("string[pyarrow]"),
        "float": n.astype(float),
    }
    columns |= {"time": times, "zoned": times.dt.tz_localize("Europe/Berlin")}
    columns |= {"duration": times - times.min(), "nanoseconds": pd.to_datetime(n * 300, unit="ns")}
    columns |= {
        f"{x} category": columns[x].astype("category") for x in ("text", "nullable", "time")
    }
    return pd.DataFrame(columns), n.fillna(0).to_numpy(int) % 3


@pytest.mark.parametrize("hold", [lambda x: x, pl.from_pandas, pa.table, pd.DataFrame.to_numpy])
def test_a_few_rows_of_any_dtype_are_read_as_many_are(rng, hold):
    frame, y = table_of_every_type(rng)
    for names in (
        frame.columns.drop("nanoseconds"),
        frame.columns[-3:].append(frame.columns[:8]),
        *([name] for name in frame),
    ):
        X = hold(frame[names])
        model = NaiveCredalClassifier().fit(X, y)
        whole = model.predict_interval(X).lower
        for rows in (slice(0, 1), slice(1, 4), slice(4, 64)):
            assert model.predict_interval(X[rows]).lower.tolist() == whole[rows].tolist(), names


@pytest.mark.parametrize("box", [float, int, bool, np.float32, np.int8, np.bool_, Decimal])
@pytest.mark.parametrize("absent", [None, np.nan, pd.NA])
def test_numbers_as_objects_are_those_numbers(rng, box, absent):
    numbers = rng.integers(2 if box in (bool, np.bool_) else 9, size=200).tolist()
    rows = [[absent if i % 9 == 0 else box(x)] for i, x in enumerate(numbers)]
    plain = np.where(np.arange(200) % 9, numbers, np.nan)[:, None]
    y = np.array(numbers) > rng.integers(max(numbers), size=200)
    model = NaiveCredalClassifier().fit(np.array(rows, object), y)
    assert model.categorical_features_.tolist() == [max(numbers) == 1]
    expected = NaiveCredalClassifier().fit(plain, y).predict_proba(plain)
    assert model.predict_proba(rows).tolist() == expected.tolist()


@pytest.mark.parametrize("cell", [5, "2020", datetime.timedelta(1), pd.Timestamp("2020", tz="UTC")])
def test_one_row_of_another_kind_than_times_is_refused(cell):
    model = NaiveCredalClassifier().fit([[DAYS[0]], [DAYS[1]]], [0, 1])
    with pytest.raises(TypeError, match="held times"):
        model.predict([[cell]])
