"""The index of labels: its stores, its growth, and the checks on unseen labels."""

import copy
import datetime as dt
import pickle
import sys
import warnings
from collections import Counter
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from idmfast import IBM, IDM, Interval, Tally
from idmfast._kernels.labels.hashing import label_key
from idmfast._labels.columns import are_listed_by, read_labels

count = IDM.from_observations
ROWS = pd.DataFrame({"u": list("aabb"), "v": list("abab"), "o": list("wxyz")})
AUTUMN = pd.date_range("2021-10-31", periods=6, freq="h", tz="Europe/Berlin")


def tally_of(*arguments, **options):
    tally = Tally()
    tally.add(*arguments, **options)
    return tally


def test_the_key_of_a_time_is_numpys_count(rng):
    micros = rng.integers(-62_000 * 10**12, 253_000 * 10**12, 500)
    for ticks, time in zip(micros.tolist(), micros.astype("M8[us]"), strict=True):
        assert label_key(time.item()) == label_key(time)
        assert label_key(time)[1] == 1000 * ticks
        assert label_key(dt.timedelta(microseconds=ticks))[1] == 1000 * ticks


@pytest.mark.parametrize(
    "times",
    [
        AUTUMN,
        AUTUMN.as_unit("ns") + pd.Timedelta(1),
        pl.Series(pd.Series(AUTUMN)),
        pa.array(AUTUMN),
        pa.array(AUTUMN).cast(pa.timestamp("ns", "-03:30")),
        [x.to_pydatetime().astimezone(ZoneInfo("Europe/Berlin")) for x in AUTUMN],
        pd.date_range("2020", periods=6, freq="ns"),
        pd.to_timedelta(range(6)),
        np.arange(6).astype("M8[Y]"),
        np.arange(9000, 9006).astype("M8[Y]"),
        pa.array([dt.date(2020, 1, day) for day in range(1, 7)]),
    ],
)
def test_times_stay_apart_and_are_stored_without_pandas(times):
    for made in (count(times, by=times), tally_of(times, by=times).freeze()):
        for model in (made, copy.copy(made), pickle.loads(pickle.dumps(made))):
            assert model.counts.tolist() == np.eye(6).tolist()
            assert model.lookup(times, times) == Interval([1 / 3] * 6, [1] * 6)
            assert all(model.lookup(x, x) == Interval(1 / 3, 1) for x in times)
            assert model.update(made).total.tolist() == [2] * 6
    assert b"pandas" not in pickle.dumps(count(times))


def test_a_time_of_day_with_nanoseconds_is_refused():
    fine = pa.array([1000, 1001], pa.time64("ns"))
    for column in (fine, pl.Series(fine)):
        with pytest.raises(ValueError, match="nanoseconds"):
            count(column)
    assert len(count(pa.array([1000, 2000], pa.time64("ns"))).categories) == 2


def test_levels_match_by_name():
    model = count(ROWS.o, by=ROWS[["u", "v"]])
    assert (model.update(pd.crosstab([ROWS.v, ROWS.u], ROWS.o)).counts == 2 * np.eye(4)).all()
    swapped = pd.MultiIndex.from_frame(ROWS[["v", "u"]])
    for source in (model, tally_of(ROWS.o, by=ROWS[["u", "v"]])):
        assert source.lookup(swapped, list("wxyz")).lower.tolist() == [1 / 3] * 4
        with pytest.raises(ValueError, match="rename"):
            source.lookup(swapped.set_names(["v", "other"]), "w")


def test_stored_groups_keep_their_column_names():
    model = IBM.from_observations([1, 1, 0, 0], by=ROWS[["u", "v"]])
    more = IBM.from_observations([1, 1, 0, 0], by=ROWS[["v", "u"]])
    grown = pickle.loads(pickle.dumps(model)).update(
        pd.Series(more.successes, pd.MultiIndex.from_tuples(more.groups, names=["v", "u"])),
        trials=1,
    )
    assert grown.successes.tolist() == [2, 2, 0, 0]


def test_a_missing_level_is_missing():
    by = pd.MultiIndex.from_tuples([("a", 1), ("a", None), ("b", 2)])
    assert count(list("xyz"), by=by, missing="ignore").groups == (("a", 1), ("b", 2))


@pytest.mark.parametrize(
    "column",
    [
        pa.DictionaryArray.from_arrays(pa.array([1, None, 1, 0], "u1"), list("cba"), ordered=True),
        pa.DictionaryArray.from_arrays([1, 2, 1, 0], ["c", "b", None, "a"]),
    ],
)
def test_a_dictionary_declares_nothing(column):
    model = count(column)
    assert (model.categories, model.exhaustive, model.s) == (("b", "c"), False, 3)


def test_a_categorical_of_nulls():
    assert count(pd.Series([None, None], dtype="category")).s == 4


@pytest.mark.parametrize("label", ["w{:04}".format, int, lambda i: np.datetime64(i, "D").item()])
def test_a_list_grows_in_order(rng, label):
    seen = list(map(label, rng.integers(1, 5000, 2000).tolist()))
    model = count(seen)
    for more in ([0], [9999], *rng.integers(5000, size=(5, 6)).tolist()):
        seen += map(label, more)
        model = model.observe(seen[-len(more) :])
        pairs = zip(model.categories, model.counts, strict=True)
        assert list(pairs) == sorted(Counter(seen).items())


def test_a_tally_outgrows_the_way_it_holds_labels():
    tally = tally_of(np.array([3, 1]), by=["a", "b"])
    for more in ([2.5, None], np.array([3, 2**63], "u8"), [1, 7]):
        tally.add(more, by=["a", "c"])
    whole = count([3, 1, 2.5, None, 3, 2**63, 1, 7], by=list("abacacac"))
    assert tally.freeze().categories == whole.categories
    assert tally.freeze().probability() == whole.probability()


def test_a_pooled_list_still_takes_the_kind_that_it_pooled():
    pooled = count([1, 2, 3]).pool({"low": [1, 2], "high": [3]})
    for model in (pooled, pickle.loads(pickle.dumps(pooled)), pooled.observe(["none"])):
        assert model.observe([7]).probability(7).lower > 0


@pytest.mark.parametrize(
    "use",
    [
        lambda: count(["Late", "late "]),
        lambda: count([1, 2], by=["Late", "late "]),
        lambda: count([1, 2], by=pd.DataFrame({"a": ["Late", "late "], "b": [1, 2]})),
        lambda: count(["Late"]).observe(["late "]),
        lambda: count(["Late"]).observe(["late ", "Late"]),
        lambda: count(["Late"]).probability("late "),
        lambda: count(["Late"], by=[0]).lookup(0, "late "),
        lambda: count([0], by=[("Late", 1)]).lookup([("late ", 1)], 0),
        lambda: tally_of(["Late", "late "]).freeze(),
        lambda: tally_of(["x"]).add(["Late", "late "]),
        lambda: tally_of(["Late"]).add(["late "]),
        lambda: tally_of(["Late"]).lookup(None, "late "),
    ],
)
def test_twins_get_one_warning(use):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        use()
    (warning,) = caught
    assert "'Late'" in str(warning.message) and "'late '" in str(warning.message)
    assert warning.filename == __file__


def test_a_vocabulary_may_have_twins():
    words = ["a", "A", *map(str, range(1000)), "b"]
    assert count(words).probability("B") == tally_of(words).lookup(None, "B")


def by_levels(values, order):
    return pd.Series(values, pd.MultiIndex.from_frame(ROWS[list(order)]))


def test_paired_rows_match_their_levels_by_name():
    model = count(by_levels(list("wxyz"), "uv"), weights=by_levels([1, 2, 3, 4], "vu"))
    assert model.counts.tolist() == [1, 2, 3, 4]


def test_a_result_matches_levels_by_name():
    model, values = count(ROWS.o, by=ROWS[["u", "v"]]), by_levels([0, 0.9, 0, 0], "vu")
    asked = model.lookup(ROWS[["u", "v"]].set_index(by_levels(0, "uv").index), "x")
    for answer in model.probability("x"), asked:
        assert answer.contains(values).all()
        assert answer[1:].contains(values).all()
        assert answer[[2, 1]].contains(values).all()
        assert answer[values > 0].upper.tolist() == [1]


def test_a_short_duration_is_shown_with_its_unit():
    with pytest.raises(ValueError, match=r"timedelta64\(1,'ns'\)"):
        count(["a"]).probability(np.timedelta64(1, "ns"))


FINE = pd.date_range("2020", periods=3, freq="ns", tz=ZoneInfo("Europe/Berlin"))


@pytest.mark.parametrize("has_pandas", [True, False])
@pytest.mark.parametrize("make", [count, tally_of])
@pytest.mark.parametrize("by", [FINE, list(FINE), pd.DataFrame({"at": FINE, "n": 1})])
def test_zoned_nanoseconds_are_stored_as_plain_values(by, make, has_pandas, monkeypatch):
    model, asked = make(list("aab"), by=by), pl.Series(FINE)
    if isinstance(by, pd.DataFrame):
        asked = pl.DataFrame({"at": asked, "n": 1})
    with monkeypatch.context() as patch:
        stored = pickle.dumps(model)
        if not has_pandas:
            patch.setitem(sys.modules, "pandas", None)
        stored_again = pickle.dumps(opened := pickle.loads(stored))
    for data in stored, stored_again, pickle.dumps(model.lookup(by, "a")):
        assert b"pandas" not in data
        assert b"idmfast._" not in data
    for same in opened, pickle.loads(stored_again):
        assert same.lookup(asked, "a").lower.tolist() == [1 / 3, 1 / 3, 0]


def test_a_result_keeps_zoned_nanoseconds():
    by_index = count(list("aab"), by=FINE).lookup(pd.Series(FINE, FINE), "a")
    for answer in count(FINE).probability(), by_index:
        stored = pickle.dumps(answer)
        assert b"pandas" not in stored
        assert list(pickle.loads(stored).to_frame().index) == list(FINE)


@pytest.mark.parametrize(
    "index",
    [pd.Index([5, 3, 9]), FINE, FINE.tz_localize(None), AUTUMN[:3], AUTUMN[:3] - AUTUMN[0]],
)
def test_an_update_tells_an_equal_index_from_a_similar_one(index):
    frame = pd.DataFrame({"a": [1, 2, 4], "b": 0}, index)
    model = IDM(frame)
    for same in frame, frame[::-1]:
        assert model.update(same).counts[:, 0].tolist() == [2, 4, 8]
    if index.dtype.kind == "i":
        other = pd.to_timedelta(index, "us")
    elif getattr(index, "tz", None):
        other = index.tz_convert(None)
    else:
        other = pd.Index(index.asi8)
    with pytest.raises(ValueError, match="another type"):
        model.update(frame.set_axis(other))


@pytest.mark.parametrize("hold", [pa.array, pl.Series, pd.Index])
def test_text_is_listed_only_by_the_same_text(hold):
    texts = [f"label {'x' * (i % 9)}{i}" for i in range(1200)]
    labels = read_labels(texts, "texts")
    assert are_listed_by(labels, hold(texts))
    for place in 0, 511, 512, 1199:
        for other in texts[place].upper(), texts[place] + "x", None:
            assert not are_listed_by(labels, hold([*texts[:place], other, *texts[place + 1 :]]))
