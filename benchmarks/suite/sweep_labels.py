"""Labels of every ordinary kind, beside plain ones or the library that holds them."""

import datetime as dt
import pickle
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from idmfast import IDM, Tally, probability_bounds
from idmfast.classify import NaiveCredalClassifier

from .labelled import names, zipf_codes
from .workload import _Sweep, beside

count = IDM.from_observations
YEAR = pd.date_range("2020", periods=365)


def sales(rng, rows=200_000):
    """Each day is there as a time and as its number."""
    number = rng.integers(len(YEAR), size=rows)
    return pd.DataFrame(
        {
            "shop": names(300, "shop")[rng.integers(300, size=rows)],
            "item": names(20, "item")[zipf_codes(20, rng, rows)],
            "day": YEAR[number],
            "number": number,
        }
    )


def history(rng, large):
    """For a query of one row, it is the model that is small or large."""
    return sales(rng, 200_000 if large else 2000)


def tally_of(observations, by):
    tally = Tally()
    tally.add(observations, by=by)
    return tally


def one_group(rng, large, column, spell):
    """A look-up with a group in some spelling, and one with a Python integer."""
    rows = history(rng, large)
    model, plain = (count(rows["item"], by=rows[x]) for x in (column, "number"))
    return (
        partial(model.lookup, spell(rows[column][0]), "item 1"),
        partial(plain.lookup, int(rows["number"][0]), "item 1"),
    )


class FindingLabels(_Sweep):
    @beside("a Python integer", small=1 / 2, large=1 / 2)
    def numpy_integer(self, rng, large):
        return one_group(rng, large, "number", np.int64)

    @beside("a Python integer")
    def whole_float(self, rng, large):
        return one_group(rng, large, "number", float)

    @beside("a Python integer")
    def numpy_text(self, rng, large):
        return one_group(rng, large, "shop", np.str_)

    @beside("a Python integer", small=1 / 8, large=1 / 8)
    def timestamp(self, rng, large):
        return one_group(rng, large, "day", pd.Timestamp)

    @beside("a Python integer")
    def date(self, rng, large):
        return one_group(rng, large, "day", pd.Timestamp.date)

    @beside("a Python integer")
    def numpy_time(self, rng, large):
        return one_group(rng, large, "day", pd.Timestamp.to_numpy)

    @beside("a Python integer")
    def unseen_date(self, rng, large):
        return one_group(rng, large, "day", lambda _: dt.date(1999, 1, 1))

    @beside("text", small=1 / 2, large=1 / 2)
    def boolean(self, rng, large):
        rows = history(rng, large)
        flags, items = (count(x, by=rows["shop"]) for x in (rows["number"] > 99, rows["item"]))
        return partial(flags.lookup, "shop 1", True), partial(items.lookup, "shop 1", "item 1")

    @beside("two lists", small=1 / 1.5)
    def groups_and_one_label(self, rng, large):
        rows = sales(rng)
        model, asked = count(rows["item"], by=rows["shop"]), rows[: 10_000 if large else 10]
        shops, items = asked["shop"].tolist(), asked["item"].tolist()
        return partial(model.lookup, shops, "item 1"), partial(model.lookup, shops, items)

    @beside("the same, made lists first", small=1 / 1.5)
    def pandas_columns(self, rng, large):
        rows = sales(rng)
        model, asked = count(rows["item"], by=rows["shop"]), rows[: 10_000 if large else 10]
        shops, items = asked["shop"], asked["item"]
        return partial(model.lookup, shops, items), lambda: model.lookup(
            shops.tolist(), items.tolist()
        )

    @beside("the same, made lists first")
    def polars_columns(self, rng, large):
        rows = pl.from_pandas(sales(rng))
        model, asked = count(rows["item"], by=rows["shop"]), rows[: 10_000 if large else 10]
        shops, items = asked["shop"], asked["item"]
        return partial(model.lookup, shops, items), lambda: model.lookup(
            shops.to_list(), items.to_list()
        )

    @beside("the frozen model", small=1 / 4, large=1 / 4)
    def tuple_in_a_tally(self, rng, large):
        rows = history(rng, large)
        tally = tally_of(rows["item"], rows[["shop", "number"]])
        model = tally.freeze()
        key = model.groups[5]
        return partial(tally.lookup, key, "item 1"), partial(model.lookup, key, "item 1")

    @beside("a polars join", large=1)
    def keys_of_text_and_date(self, rng, large):
        rows, keys = sales(rng), ["shop", "day", "item"]
        model, asked = count(rows["item"], by=rows[keys[:2]]), rows if large else rows[:10]
        cells = pl.from_pandas(rows).group_by(keys).len()
        cells = cells.with_columns(total=pl.col("len").sum().over(keys[:2]))
        return (
            partial(model.lookup, asked[keys[:2]], asked["item"]),
            partial(pl.from_pandas(asked[keys]).join, cells, on=keys, how="left"),
        )


def counted_beside(hold, peer, rng, large, labels=3000):
    column = hold(zipf_codes(labels, rng, 200_000 if large else 20))
    return partial(count, column), partial(peer, column)


class CountingLabels(_Sweep):
    @beside("value_counts", large=1 / 1.5)
    def zoned_times(self, rng, large):
        days = pd.date_range("2020", periods=3000, tz="UTC")
        return counted_beside(lambda x: pd.Series(days[x]), pd.Series.value_counts, rng, large)

    @beside("value_counts")
    def periods(self, rng, large):
        days = pd.period_range("2020", periods=3000, freq="D")
        return counted_beside(lambda x: pd.Series(days[x]), pd.Series.value_counts, rng, large)

    @beside("value_counts")
    def intervals(self, rng, large):
        return counted_beside(
            lambda x: pd.cut(pd.Series(x), 50), pd.Series.value_counts, rng, large
        )

    @beside("value_counts")
    def nullable_integers(self, rng, large):
        return counted_beside(partial(pd.Series, dtype="Int64"), pd.Series.value_counts, rng, large)

    @beside("value_counts")
    def float32(self, rng, large):
        return counted_beside(
            lambda x: pd.Series(x / 10, dtype="f4"), pd.Series.value_counts, rng, large
        )

    @beside("value_counts")
    def unsigned_hashes(self, rng, large):
        hashes = rng.integers(2**64, size=100_000, dtype=np.uint64)
        return counted_beside(
            lambda x: pd.Series(hashes[x]), pd.Series.value_counts, rng, large, len(hashes)
        )

    @beside("value_counts")
    def polars_dates(self, rng, large):
        return counted_beside(
            lambda x: pl.Series(x).cast(pl.Date), pl.Series.value_counts, rng, large
        )

    @beside("value_counts")
    def polars_decimals(self, rng, large):
        return counted_beside(
            lambda x: pl.Series(x).cast(pl.Decimal(9, 2)), pl.Series.value_counts, rng, large
        )

    @beside("value_counts")
    def arrow_bytes(self, rng, large):
        texts = names(3000)
        return counted_beside(
            lambda x: pa.array(texts[x], pa.binary()), pa.Array.value_counts, rng, large
        )

    @beside("Counter")
    def list_of_dates(self, rng, large):
        return counted_beside(lambda x: x.astype("M8[D]").tolist(), Counter, rng, large)

    @beside("Counter")
    def list_of_tuples(self, rng, large):
        return counted_beside(
            lambda x: [(f"shop {i % 9}", i) for i in x.tolist()], Counter, rng, large
        )

    @beside("text of a fixed width", large=1 / 1.5)
    def string_dtype(self, rng, large):
        fixed = names(3000).astype("U")[zipf_codes(3000, rng, 200_000 if large else 20)]
        return partial(count, fixed.astype("T")), partial(count, fixed)

    @beside("the same, made lists first", small=1 / 2)
    def arrays_into_a_tally(self, rng, large):
        rows = sales(rng)
        tally, more = tally_of(rows["item"], rows["shop"]), rows[: 10_000 if large else 10]
        items, shops = (np.array(more[x].tolist()) for x in ("item", "shop"))
        return partial(tally.add, items, by=shops), lambda: tally.add(
            items.tolist(), by=shops.tolist()
        )

    @beside("a known label", large=1 / 4)
    def new_label(self, rng, large):
        model = count(names(100_000 if large else 20))
        return partial(model.observe, ["new"]), partial(model.observe, ["label 5"])


class LabelledCounts(_Sweep):
    @beside("a dict", small=1 / 2)
    def from_series(self, rng, large):
        labels = names(100_000 if large else 5)
        counts = pd.Series(rng.poisson(5, len(labels)).astype(float), labels)
        return partial(IDM, counts), partial(IDM, counts.to_dict())

    @beside("an array", large=1 / 2.5)
    def bounds_of_a_frame(self, rng, large):
        counts = rng.poisson(5, (250_000 if large else 5, 4))
        return partial(probability_bounds, pd.DataFrame(counts)), partial(
            probability_bounds, counts
        )

    @beside("the same, made floats first", large=1 / 2)
    def frame_of_objects(self, rng, large):
        counts = pd.DataFrame(rng.poisson(5, (25_000 if large else 5, 4))).astype(object)
        return partial(IDM, counts), lambda: IDM(counts.astype(float))

    @beside("integer groups", large=1 / 2)
    def pickle_with_times(self, rng, large):
        minutes = rng.integers(100_000, size=200_000 if large else 20)
        models = (count(minutes % 5, by=x) for x in (pd.to_datetime(minutes, unit="m"), minutes))
        return tuple(partial(pickle.dumps, model) for model in models)

    @beside("a DataFrame of the bounds", large=1 / 1.5)
    def to_frame_with_text(self, rng, large):
        model = count(names(100_000 if large else 5))
        bounds = model.probability()
        columns = {"lower": bounds.lower, "upper": bounds.upper}
        return bounds.to_frame, lambda: pd.DataFrame(columns, pd.Index(model.categories))


def features(rng, rows=20_000):
    """Ten columns of numbers, ten of text, and the classes."""
    numbers = pd.DataFrame(rng.normal(size=(rows, 10))).add_prefix("x")
    texts = pd.DataFrame(names(5)[rng.integers(5, size=(rows, 10))]).add_prefix("t")
    return numbers, texts, numbers["x0"] > 0


def predicted_beside_numbers(rng, large, make):
    numbers, texts, y = features(rng)
    return tuple(
        partial(NaiveCredalClassifier().fit(X, y).predict_set, X if large else X[:1])
        for X in (make(numbers, texts), numbers)
    )


def fitted_beside_a_frame(rng, large, make):
    numbers, texts, y = features(rng, 20_000 if large else 50)
    mixed = numbers.iloc[:, :5].join(texts.iloc[:, :5])
    return tuple(partial(NaiveCredalClassifier().fit, X, y) for X in (make(mixed), mixed))


class ClassifyingLabels(_Sweep):
    @beside("a frame of numbers", small=1 / 4)
    def categoricals(self, rng, large):
        return predicted_beside_numbers(rng, large, lambda _, texts: texts.astype("category"))

    @beside("a frame of numbers")
    def nullable_numbers(self, rng, large):
        return predicted_beside_numbers(rng, large, lambda numbers, _: numbers.astype("Float64"))

    @beside("a frame of numbers")
    def with_a_time(self, rng, large):
        days = YEAR[rng.integers(len(YEAR), size=20_000)]
        return predicted_beside_numbers(rng, large, lambda numbers, _: numbers.assign(x9=days))

    @beside("a frame of numbers")
    def arrow_text(self, rng, large):
        return predicted_beside_numbers(rng, large, lambda _, texts: pa.table(texts))

    @beside("the frame", large=1 / 3)
    def array_of_objects(self, rng, large):
        return fitted_beside_a_frame(rng, large, pd.DataFrame.to_numpy)

    @beside("the frame")
    def list_of_rows(self, rng, large):
        return fitted_beside_a_frame(rng, large, lambda frame: frame.to_numpy().tolist())
