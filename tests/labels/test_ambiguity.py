"""Input that could mean two things gets a message that names the cause."""

import datetime as dt
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest

from idmfast import IBM, IDM, CategoryTree, ContingencyTable, Dirichlet, Tally, TreeIDM
from idmfast.classify import NaiveCredalClassifier

ROWS, COLUMNS = pd.Series(list("aabbbab")), pd.Series(list("cdcddcd"))


@pytest.mark.parametrize("name", ["All", "Sum", "Gesamt"])
@pytest.mark.parametrize(
    "build",
    [
        IDM,
        Dirichlet,
        ContingencyTable,
        IDM({}).update,
        lambda x: ContingencyTable(x.stack()),
        lambda x: IDM(pl.from_pandas(x), groups=list(x.index)),
    ],
)
def test_margins_under_any_name(build, name):
    with pytest.raises(ValueError, match="total"):
        build(pd.crosstab(ROWS, COLUMNS, margins=True, margins_name=name))


@pytest.mark.parametrize(
    "counts",
    [
        {"a": 3, "b": 4, "Total": 7},
        {"a": 3, None: 1, "b": 4, "all": 8},
        pl.DataFrame({"word": ["a", "b", "SUM"], "count": [3, 4, 7]}),
        pl.DataFrame({"a": [1, 2], "b": [4, 4], "total": [5, 6]}),
    ],
)
def test_a_last_entry_that_is_called_a_total_and_is_one(counts):
    with pytest.raises(ValueError, match="total"):
        IDM(counts)


def test_what_only_resembles_totals_is_counted():
    assert IDM({"a": 3, "b": 4, "c": 7}).total == 14
    assert IDM({"a": 3, "b": 4, "total": 6}).total == 13
    assert IDM({"none": 3, "all": 3}, categories=["none", "all"]).total == 6
    assert IDM({"all": 1}).update({"none": 3, "all": 3}).total == 7
    assert ContingencyTable(pd.DataFrame(1, list("xy"), list("xy"))).counts.sum() == 4


def test_proportions_are_no_counts_but_may_be_a_prior():
    shares = ROWS.value_counts(normalize=True)
    for build in (IDM, IDM({}).update, lambda x: IBM(x, trials=1), lambda x: IDM(x.reset_index())):
        with pytest.raises(ValueError, match="proportion"):
            build(shares)
    with pytest.raises(ValueError, match="proportion"):
        ContingencyTable(pd.DataFrame({"a": ROWS, "b": COLUMNS}).value_counts(normalize=True))
    assert Dirichlet(shares).mean("a") == pytest.approx(3 / 7)


def test_a_column_named_count_among_numbers():
    pairs = pl.DataFrame({"a": [1, 1], "b": [1, 2], "count": [5, 6]})
    with pytest.raises(ValueError, match="could be a category"):
        IDM(pairs)
    assert IDM(pairs, categories=pairs.columns).total.tolist() == [7, 9]
    assert IDM(pairs.select("a", "count"), categories=["a", "count"]).total.tolist() == [6, 7]
    assert IDM(pairs.with_columns(a=pl.lit("x"))).categories == (("x", 1), ("x", 2))


def test_a_column_of_row_labels_belongs_in_groups():
    with pytest.raises(TypeError, match="groups="):
        IDM(pl.DataFrame({"site": ["x", "y"], "yes": [1, 2], "no": [3, 4]}))


def tally_of(*labels):
    tally = Tally()
    tally.add(labels, by=labels)
    return tally


USES = {
    "event": lambda a, b: IDM({a: 1}).probability(b),
    "events": lambda a, b: IDM({a: 1}).probability([a, b]),
    "closed": lambda a, b: IDM({a: 1}, exhaustive=True).probability(b),
    "update": lambda a, b: IDM({a: 1}).update({b: 1}),
    "observe": lambda a, b: IDM({a: 1}).observe([b]),
    "pool": lambda a, b: IDM({a: 1}).pool({"both": {b}}),
    "values": lambda a, b: IDM({a: 1}, exhaustive=True).expectation({b: 1}),
    "category": lambda a, b: IDM.from_observations([a], by=[a]).lookup(a, b),
    "groups": lambda a, b: IDM.from_observations([a], by=[a]).lookup([b], [a]),
    "group": lambda a, b: IBM({a: 1}, trials=2).group(b),
    "new group": lambda a, b: IBM({a: 1}, trials=2).update({b: 1}, trials=2),
    "leaf": lambda a, b: TreeIDM(CategoryTree({"root": [a]}), {b: 1}),
    "tally category": lambda a, b: tally_of(a).lookup(a, b),
    "tally group": lambda a, b: tally_of(a).add([a], by=[b]),
    "feature": lambda a, b: (
        NaiveCredalClassifier(categorical_features="all")
        .fit(pd.DataFrame({"x": [a, a]}), [0, 1])
        .predict(pd.DataFrame({"x": [b, b]}))
    ),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    "pair",
    [
        (1, "1"),
        (-2.5, "-2.5"),
        (True, "True"),
        (b"abc", "abc"),
        (dt.date(2024, 3, 1), "2024-03-01"),
        (pd.Timestamp("2024-03-01 12:30"), "2024-03-01 12:30:00"),
        (("a", 1), ("a", "1")),
        (("a", 1), ("a", 1, 2)),
        (("a", 1), "a"),
        (pd.Period("2020-03"), "2020-03"),
        (pd.Period("2020-03"), pd.Period("2020-03-01")),
        (pd.Timestamp("2020", tz="UTC"), dt.datetime(2020, 1, 1)),
        (Decimal("9.99"), 9.99),
    ],
)
def test_an_unseen_label_of_another_kind(use, pair):
    for known, other in (pair, pair[::-1]):
        with pytest.raises(
            (TypeError, ValueError) if use == "feature" else ValueError, match="type"
        ):
            USES[use](known, other)


def test_labels_that_only_resemble_each_other():
    model = IDM.from_observations([1, 7, "1", "x"])
    assert model.probability(1) == model.probability("1") == model.probability(7)
    assert tuple(model.probability("007")) == tuple(model.probability("true")) == (0, 1 / 3)
    tally = tally_of(1, "1")
    tally.add(["1", 1, "x"], by=[1, "1", 2])
    assert tuple(tally.lookup(1, "1")) == (0.25, 0.75)


def test_a_table_may_have_a_category_named_count():
    table = pd.DataFrame([[0, 2, 1], [1, 0, 2]], ["u", "v"], ["abs", "avg", "count"])
    assert (
        ContingencyTable(table).counts.tolist()
        == IDM(table).counts.tolist()
        == table.values.tolist()
    )
    model = IDM({"len": 1, "b": 5}, exhaustive=True)
    assert model.expectation(pl.DataFrame({"b": [0], "len": [1]})).lower.tolist() == [0.125]


def test_totals_of_trials_and_of_sparse_tables():
    with pytest.raises(ValueError, match="total"):
        IBM({"a": 1, "b": 2, "Total": 3}, trials={"a": 5, "b": 5, "Total": 10})
    with pytest.raises(ValueError, match="total"):
        IDM(pd.crosstab(ROWS, COLUMNS, margins=True).astype(pd.SparseDtype(int, 0)))


def test_a_refused_addition_makes_no_label_known():
    tally = Tally()
    tally.add(["a"])
    with pytest.raises(ValueError, match="weights"):
        tally.add(["b", "x"], weights=[1, -1])
    tally.add(["B"])  # which would warn of its twin
    assert tally.freeze().categories == ("B", "a")
