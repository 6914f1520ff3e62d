"""Quantities that arrive as text, or as classes."""

import warnings

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from classifiers import every_classifier
from sklearn.base import clone

from idmfast import distributed
from idmfast.classify import NaiveCredalClassifier

ROWS = 200
Y = np.arange(ROWS) % 2
PRICES = np.random.default_rng(0).uniform(10, 90_000, ROWS)
TIMES = pd.Timestamp("2024") + pd.to_timedelta(PRICES * 1000, "s")
NUMBERS, STRAYS, DIGITS = "numbers as text", "but for a few", "mostly digits"

REFUSED = {
    "thousands": ([f"{x:,.2f}" for x in PRICES], NUMBERS),
    "dollars": ([f"${x:.2f}" for x in PRICES], NUMBERS),
    "euros": ([f"{x:_.2f} €".replace(".", ",").replace("_", ".") for x in PRICES], NUMBERS),
    "percentages that recur": ([f"{i % 20}%" for i in range(ROWS)], NUMBERS),
    "decimal commas that recur": ([f"{i % 20},5" for i in range(ROWS)], NUMBERS),
    "one stray": ([f"{i}.5" for i in range(ROWS - 1)] + ["?"], r"'\?'"),
    "a stray among few": ([1, 2, 3] * 66 + ["n/a"] * 2, STRAYS),
    "a price among few": (["1", "2", "3"] * 66 + ["$3"] * 2, STRAYS),
    "many strays of one kind": (["-"] * 100 + [f"{i % 25}" for i in range(100)], "'-'"),
    "whole numbers": ([f"{x:.0f}" for x in PRICES], DIGITS),
    "weights": ([f"{x / 100:.1f} kg" for x in PRICES], DIGITS),
    "mostly nothing": (["none"] * 140 + [f"USD {x:.2f}" for x in PRICES[:60]], DIGITS),
    "mostly missing": ([None] * 140 + list(TIMES[:60].astype(str)), DIGITS),
    "timestamps": (list(TIMES.strftime("%Y-%m-%dT%H:%M:%SZ")), DIGITS),
    "dates": (list(TIMES.strftime("%d/%m/%Y")), DIGITS),
    "dates in words": (list(TIMES.strftime("%B %d, %Y")), DIGITS),
    "clock times": (list(TIMES.strftime("%I:%M %p")), DIGITS),
    "durations": (list((TIMES - TIMES[0]).astype(str)), DIGITS),
}
ACCEPTED = {
    "doors": ["2", "3", "4", "5more"] * 50,
    "padded codes": [f"{i:05}" for i in range(ROWS)],
    "codes that recur": [f"{1000 + i % 40}" for i in range(ROWS)],
    "parts that recur": [f"A-{1000 + i % 40}" for i in range(ROWS)],
    "ranges": [f"{i % 15 * 5}-{i % 15 * 5 + 4}" for i in range(ROWS)],
    "bins": list(pd.cut(PRICES, 15).astype(str)),
    "a few prices": ["$4.99", "$9.99", "$19.99", "free"] * 50,
    "names with a number": [f"sample-donor-{i}" for i in range(ROWS)],
}


def in_batches(model, X, y, size):
    for at in range(0, len(y), size):
        model.partial_fit(X[at : at + size], y[at : at + size])
    return model


def by_dask(model, X, y):
    with dask.config.set(scheduler="sync"):
        return distributed.fit(model, dd.from_pandas(X.assign(y=y), npartitions=10), "y")


@every_classifier
@pytest.mark.parametrize("case", REFUSED)
def test_a_quantity_as_text_is_refused_unless_it_is_named(model, case):
    column, message = REFUSED[case]
    X = pd.DataFrame({"x": column})
    with pytest.raises(ValueError, match=f"'x' of X .*{message}.*position.*categorical_features"):
        model.fit(X, Y)
    assert model.fit(X.astype("category"), Y).categorical_features_.all()
    assert model.set_params(categorical_features=["x"]).fit(X, Y).categorical_features_.all()


@pytest.mark.parametrize("case", REFUSED)
def test_batches_and_partitions_hide_nothing(case):
    column, message = REFUSED[case]
    X, named = pd.DataFrame({"x": column}), NaiveCredalClassifier(categorical_features=["x"])
    with pytest.raises(ValueError, match=message):
        by_dask(NaiveCredalClassifier(), X, Y)
    assert by_dask(named, X, Y).categorical_features_.all()
    for size in [] if "among few" in case else [4, ROWS]:
        with pytest.raises(ValueError, match=r"'x' of X .*categorical_features"):
            in_batches(NaiveCredalClassifier(), X, Y, size)
        assert in_batches(clone(named), X, Y, size).categorical_features_.all()


@pytest.mark.parametrize("case", ACCEPTED)
def test_text_with_digits_is_still_text(case):
    X, model = pd.DataFrame({"x": ACCEPTED[case]}), NaiveCredalClassifier()
    expected = clone(model).fit(X, Y).predict_interval(X)
    assert by_dask(clone(model), X, Y).predict_interval(X) == expected
    model.partial_fit(X[:120], Y[:120])
    assert in_batches(model, X[120:], Y[120:], 40).predict_interval(X) == expected


def test_a_partition_of_numeric_codes_is_not_judged_alone():
    X = pd.DataFrame({"x": [*map(str, range(19)), "?"] + list("abcdef") * 30})
    assert by_dask(NaiveCredalClassifier(), X, Y).categorical_features_.all()


@pytest.mark.parametrize("case", ["dollars", "dates"])
def test_any_container_is_judged(case):
    column, message = REFUSED[case]
    text = np.array(column)[:, None]
    frames = pl.DataFrame({"x": column}), pa.table({"x": column})
    for X in text, text.astype("S"), text.astype(object), text.tolist(), *frames:
        with pytest.raises(ValueError, match=message):
            NaiveCredalClassifier().fit(X, Y, np.full(ROWS, 1000))


def test_the_refusal_names_a_row_that_shows_it():
    with pytest.raises(ValueError, match=r"'\?' at position 30"):
        NaiveCredalClassifier().fit([[f"${i}"] for i in range(30)] + [["?"]], Y[:31])


def test_a_refused_batch_changes_nothing():
    X = pd.DataFrame({"x": REFUSED["dates"][0]})
    model = NaiveCredalClassifier().partial_fit(X[:10], Y[:10])
    with pytest.raises(ValueError, match=DIGITS):
        model.partial_fit(X, Y)
    assert model.class_count_.tolist() == [5, 5]


@every_classifier
@pytest.mark.parametrize("dtype", [int, float, str])
def test_a_class_for_nearly_every_row_warns_once(model, dtype):
    X, y = PRICES[:40, None], np.arange(40).astype(dtype)
    with pytest.warns(UserWarning, match="40 classes in 40 rows") as caught:
        model.fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        model.fit(X[:20], y[:20]).fit(X, y[:20].repeat(2)).fit(X, y, np.full(40, 5))
        model.fit(X, y[:2].repeat(20), np.eye(40)[0] / 2 + 1e-3)


@pytest.mark.parametrize("fit", [by_dask, lambda *arguments: in_batches(*arguments, 25)])
def test_batches_and_partitions_warn_once(fit):
    X = pd.DataFrame({"x": PRICES})
    with pytest.warns(UserWarning, match="classes") as caught:
        fit(NaiveCredalClassifier(), X, np.arange(ROWS))
    assert [warning.filename for warning in caught] == [__file__]
