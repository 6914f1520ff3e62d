"""Data as users hold it gives the answers of clean data, or an error that names the cause."""

import datetime
import enum
from collections import Counter
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from references import assert_close
from scipy import sparse

from idmfast import IDM, Interval, Tally

CLEAN = np.array([[200.0, 100.0, 0.0], [1.0, 0.0, 255.0]])


@pytest.mark.parametrize(
    "counts",
    [
        *(CLEAN.astype(t) for t in ("uint8", "int32", "uint64", "f2", "f4", "g", ">f8", object)),
        *(pd.DataFrame(CLEAN).astype(t) for t in ("UInt8", "Int64", "Float32")),
        *(kind(CLEAN.astype("uint8")) for kind in (sparse.csc_array, sparse.lil_matrix)),
        sparse.dok_array(CLEAN),
        np.asfortranarray(CLEAN),
        np.repeat(CLEAN, 2, axis=1)[:, ::2],
        np.ma.masked_array(CLEAN),
        [(Fraction(200), Decimal(100), False), (True, 0, 255)],
    ],
)
def test_any_dtype_or_layout(counts):
    assert IDM(counts).probability() == IDM(CLEAN).probability()
    assert IDM(counts).credible_interval([0, 2]) == IDM(CLEAN).credible_interval([0, 2])


def test_integers_do_not_overflow():
    found = IDM(np.array([200, 100], dtype="uint8"), s=1).probability(0)
    assert_close(found, [0.6644518272425249, 0.6677740863787376])
    assert IDM(np.array([2**62] * 4)).total == 2.0**64
    assert IDM([10**30, 1]).total == 1e30
    repeated = sparse.coo_array((np.array([200, 100], "uint8"), ([0, 0], [1, 1])))
    assert IDM(repeated).total.tolist() == [300]


def test_empty_input():
    assert IDM(np.zeros((0, 3))).credible_interval().shape == (0, 3)
    for model in (IDM({}), IDM.from_observations([]), IDM.from_observations(pd.Series([None]))):
        assert model.probability("red") == Interval(0, 1)
        assert model.cdf(0.5).shape == (0,)
        assert model.summary().empty
    nothing = IDM.from_observations([], by=[])
    assert nothing.lookup(["g"], ["a"]) == Interval([0], [1])
    assert nothing.lookup([], []).shape == nothing.take([], []).shape == (0,)
    assert nothing.observe(["a"], by=["g"]).counts.tolist() == [[1]]


@pytest.mark.parametrize(
    "observations",
    [
        ["A", "B", None],
        ["A", "B", np.nan],
        ("A", "B", pd.NaT),
        np.array(["A", "B", pd.NA], object),
        np.ma.masked_array(["A", "B", "C"], [0, 0, 1]),
        pd.Series(["A", "B", pd.NA], dtype="string"),
        pd.Series(["A", "B", None]),
        pa.chunked_array([["A"], ["B", None]]),
        list(pa.array(["A", "B", None])),
        pd.Categorical(["A", "B", None], categories=["B", "A"]),
    ],
)
def test_every_spelling_of_missing(observations):
    assert_close(IDM.from_observations(observations, s=1).probability("A"), [0.25, 0.75])
    ignored = IDM.from_observations(observations, s=1, missing="ignore")
    assert_close(ignored.probability("A"), [1 / 3, 2 / 3])


def test_counted_missing_values_are_missing_too():
    observations = pd.Series(["A", "B", None])
    for counts in (observations.value_counts(dropna=False), Counter(["A", "B", None])):
        assert IDM(counts, s=1).probability("A") == Interval(0.25, 0.75)


def test_missing_values_raise_s_by_their_weight_in_their_own_group():
    model = IDM.from_observations([1, None, 2], by=list("aab"), weights=[1, 0.5, 3])
    assert model.s.tolist() == [2.5, 2]
    assert model.observe([None, 1], by=["b", "0"]).s.tolist() == [2, 2.5, 3]
    assert model.group("new").s == 2


@pytest.mark.parametrize(
    "observations",
    [
        [3, 1, 3],
        iter([3.0, 1, np.int8(3)]),
        *(np.array([3, 1, 3], t) for t in ("uint8", "uint64", ">i4", "f4", "f8", object)),
        *(pd.Series([3, 1, 3], dtype=t) for t in ("Int8", "Float64", "category")),
    ],
)
def test_numeric_labels_in_any_type(observations):
    model = IDM.from_observations(observations)
    assert (model.categories, model.counts.tolist()) == ((1, 3), [1, 2])
    assert model.probability(3.0) == model.probability(np.array([3], "int16")) == Interval(0.4, 0.8)


class Colour(enum.Flag):
    RED = 1
    BLUE = 2


DAY = datetime.date(2020, 1, 2)
INSTANT = "2020-01-02 03:04:05.000000006"


@pytest.mark.parametrize(
    ("observations", "spellings"),
    [
        (np.array([0.1, 0.1, 0.2], "f4"), [0.1, np.float32(0.1), float(np.float32(0.1))]),
        (np.array([2**30, 2**30, 0.5], "f4"), [2**30]),
        (pa.array([5, 5, 1]), [5, pa.scalar(5)]),
        ([("a", float("nan")), ("a", None), ("a", 1)], [("a", np.nan)]),
        ([(DAY, 1), (DAY, 1), (DAY, 2)], [(pd.Timestamp(DAY), 1.0)]),
        (pd.to_timedelta([1500, 1500, 2500]), [pd.Timedelta(1500)]),
        (np.array([1, 1, 2], "m8[M]"), [np.timedelta64(1, "M")]),
        (pd.Series([0.1, 0.1, 0.2], dtype="Float32"), [0.1]),
        (np.array([0.0, -0.0, 0.5]), [0, -0.0]),
        (np.array(["ab", "ab", "a long label"]), ["ab", np.str_("ab")]),
        ([(1, "a"), (1, "a"), (2, "b")], [(1, "a")]),
        ([True, True, False], [True, np.True_]),
        ([Colour.BLUE, Colour.BLUE, Colour.RED], [Colour.BLUE]),
        ([2**70, 2**70, 2**70 + 1], [2**70]),
        (pd.Series([2**60 + 1, 2**60 + 1, 2**60], dtype="Int64"), [2**60 + 1]),
        (np.array([DAY, DAY, "2021"], "M8[ns]"), [DAY, pd.Timestamp(DAY), np.datetime64(DAY)]),
        (pd.Series([DAY, DAY, datetime.date.max]), [DAY, pd.Timestamp(DAY)]),
        (np.array([INSTANT, INSTANT, DAY], "M8[ns]"), [pd.Timestamp(INSTANT)]),
    ],
)
def test_one_label_in_several_spellings(observations, spellings):
    model = IDM.from_observations(observations, by=[0, 0, 0])
    assert model.lookup(0, observations).lower.tolist() == [0.4, 0.4, 0.2]
    for label in spellings:
        assert model[0].probability(label) == model[0].probability([label]) == Interval(0.4, 0.8)
        assert model.lookup([0], [label])[0] == model.lookup(0, label) == Interval(0.4, 0.8)


def test_labels_that_cannot_be_sorted_keep_their_first_appearance():
    assert IDM.from_observations(["b", 1, "1", "b"]).categories == ("b", 1, "1")


def test_boolean_labels_are_no_mask():
    model = IDM.from_observations([True, True, False])
    assert model.probability({True, False}) == Interval(0.6, 1)
    with pytest.raises(TypeError, match="mask"):
        model.probability([True, False])


def frozen_tally(observations):
    tally = Tally()
    tally.add(observations)
    return tally.freeze()


SAME = pd.Series([0, 0, 0])


@pytest.mark.parametrize(
    "model",
    [
        IDM(np.bincount(SAME)),
        IDM(sparse.csr_array([[3]]))[0],
        IDM(pd.crosstab(SAME, SAME))[0],
        IDM(SAME.astype("category").value_counts()),
        IDM.from_observations(SAME.astype("category")),
        frozen_tally(SAME.astype("category")),
    ],
)
def test_one_category_seen_is_an_open_list(model):
    assert model.probability(0) == Interval(0.6, 1)
    assert model.observe([1]).probability(1) == Interval(1 / 6, 0.5)


def test_what_is_open_and_what_is_closed():
    declared = pd.Series(pd.Categorical(["a"], categories=["z", "a"]))
    seen_only = declared.groupby(declared, observed=True).size()
    for model in (IDM.from_observations(declared), IDM(declared.value_counts()), IDM(seen_only)):
        assert model.exhaustive
        assert_close(model.probability("z"), [0, 2 / 3])
    assert IDM(pd.DataFrame({"a": [1], "b": [0]})).exhaustive
    assert not IDM(pd.Series({"a": 1})).exhaustive
    listed = IDM({"a": 1, "c": 2}, categories=["c", "b", "a"])
    assert (listed.exhaustive, listed.counts.tolist()) == (True, [2, 0, 1])
    assert IDM([5], exhaustive=False).probability(9) == Interval(0, 2 / 7)


def test_series_of_observations_are_matched_by_index():
    frame = pd.DataFrame({"x": list("aab"), "g": list("uvv"), "w": [1, 2, 4]})
    model = IDM.from_observations(frame.x, by=frame.g[::-1], weights=frame.w[::-1])
    assert model.counts.tolist() == [[1, 0], [2, 4]]


def test_many_integer_labels(rng):
    labels = rng.integers(-(2**63), 2**63, 30_000)
    observations = rng.choice(labels[:20_000], 50_000)
    tally = Counter(observations.tolist())
    found = IDM.from_observations(observations, by=np.zeros(50_000, int)).lookup(0, labels)
    assert found.lower.tolist() == [tally[label] / 50_002 for label in labels.tolist()]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: IDM([1, -2]), "counts must be non-negative.*-2.0 at position 1"),
        (lambda: IDM([[1, 2], [np.inf, 1]]), r"inf at position \(1, 0\)"),
        (lambda: IDM({"a": 1, "b": None}), "nan for 'b'"),
        (lambda: IDM(pd.DataFrame({"a": [1, None]}, ["u", "v"], dtype="Int64")), "in group 'v'"),
        (lambda: IDM(np.ma.masked_array([1, 2], [0, 1])), "nan at position 1"),
        (lambda: IDM(sparse.coo_array(([2, -1], ([0, 0], [3, 3])))), r"position \(0, 3\)"),
        (lambda: IDM([1, "2"]), "real numbers, got '2' at position 1"),
        (lambda: IDM([1j]), "real numbers"),
        (lambda: IDM([[1], [1, 2]]), "rectangular"),
        (lambda: IDM(3), "axis of categories"),
        (lambda: IDM([]), "at least one"),
        (lambda: IDM([1], s=0), "s must be positive"),
        (lambda: IDM([1], s=np.inf), "s must be positive"),
        (lambda: IDM([1], s="2"), "s must be real"),
        (lambda: IDM(np.ones((2, 3)), s=[1, 2, 3]), "do not broadcast"),
        (lambda: IDM([1, 2], categories=["a"]), "2 entries.*1 categories"),
        (lambda: IDM([1, 2], categories=["a", "a"]), "duplicate label 'a' at position 1"),
        (lambda: IDM([1, 2], categories={"a", "b"}), "order"),
        (lambda: IDM([1, 2], categories=["a", None]), "missing"),
        (lambda: IDM(pd.Series([1, 2], ["a", "a"])), "duplicate label 'a'"),
        (lambda: IDM(pd.DataFrame([[1], [2]], ["g", "g"])), "duplicate label 'g'"),
        (lambda: IDM({"c": 1}, categories=["a"]), "unknown label 'c'"),
        (lambda: IDM.from_observations({"a", "b"}, weights=[1, 2]), "no order"),
        (lambda: IDM.from_observations("abc"), "sequence of labels"),
        (lambda: IDM.from_observations(Counter("abc")), "sequence of labels"),
        (lambda: IDM.from_observations(np.ones((2, 2))), "one axis"),
        (lambda: IDM.from_observations(["a", "c"], categories=["a"]), "'c' at position 1"),
        (lambda: IDM.from_observations(["a"], by=[1, 2]), "by has 2 entries"),
        (lambda: IDM.from_observations(["a"], by=[None]), "by is missing at position 0"),
        (lambda: IDM.from_observations(["a"], weights=[-1]), "weights must be non-negative"),
        (lambda: IDM.from_observations(["a"], weights=[1, 2]), "weights has shape"),
        (lambda: IDM.from_observations(["a"], missing="drop"), "missing must be one of"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
