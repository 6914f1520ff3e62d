"""Tables from experts and from incomplete data, and evidence as users hold it."""

import itertools
import warnings
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import networkx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from references import assert_close

from idmfast import IDM, IntervalSimplex, VertexSet, threads
from idmfast.network import CredalNetwork

EDGES = [("a", "c"), ("b", "c")]


def records(rng, rows, gaps=0):
    frame = pd.DataFrame(
        {x: rng.choice(list(y), rows) for x, y in zip("abc", ["xy", "uvw", "pqr"], strict=True)}
    )
    return frame.mask(rng.random(frame.shape) < gaps)


def test_a_tiny_posterior_keeps_its_digits():
    tests = dict.fromkeys(range(10), 0)
    counts = {"d": [500, 500], **{i: [[990, 10], [10, 990]] for i in tests}}
    found = CredalNetwork.from_counts({i: ["d"] for i in tests}, counts).query("d", tests)[1]
    odds = (
        Fraction(500, 501) * Fraction(10, 991) ** 10,
        Fraction(501, 500) * Fraction(11, 990) ** 10,
    )
    assert_close([found.inner, found.outer], [[float(x / (1 + x)) for x in odds]] * 2, rtol=1e-12)


def test_a_table_is_labelled_by_all_its_parents(rng):
    data = records(rng, 50)
    table = CredalNetwork(networkx.DiGraph(EDGES).edges).fit(data).tables["c"]
    rows = data[(data.a == "y") & (data.b == "v")]
    assert table.group(("y", "v")).counts.tolist() == [(rows.c == x).sum() for x in "pqr"]
    assert table.group("y").group("v").total == len(rows)
    assert table.probability().to_frame().loc[("y", "v", "p"), "lower"] == (rows.c == "p").sum() / (
        len(rows) + 1
    )
    with pytest.raises(ValueError, match="unknown label 'z'"):
        table.group(("y", "z"))


def test_integer_data_fit_a_pyagrum_network():
    with warnings.catch_warnings(action="ignore"):
        import pyagrum
    data = pd.DataFrame({"a": [0, 1, 1], "b": [3, 1, 1]})
    for rows, state in (data, 3), (data.astype(str), "3"):
        network = CredalNetwork(pyagrum.fastBN("a->b[1,3]")).fit(rows).update(rows[:0])
        assert_close(network.query("a", {"b": state}).outer[0], [1 / 3, 1], atol=1e-6)


def test_incomplete_rows_give_the_hull_of_all_completions(rng):
    data = records(rng, 14).to_numpy(object)
    cells = [(0, 0), (0, 2), (1, 1), (2, 2), (3, 0), (3, 1)]
    network = CredalNetwork(EDGES, states={"a": list("xy"), "b": list("uvw"), "c": list("pqr")})

    def bounds(values):
        data[tuple(np.transpose(cells))] = values
        return np.array(
            network.fit(dict(zip("abc", data.T, strict=True))).tables["c"].probability()
        )

    completed = np.array(
        [bounds(x) for x in itertools.product(*(network.states["abc"[j]] for _, j in cells))]
    )
    assert_close(bounds([None] * 6), [completed[:, 0].min(0), completed[:, 1].max(0)], atol=1e-15)


def test_ignoring_counts_the_rows_that_are_complete_in_a_table(rng):
    data = records(rng, 80, 0.2)
    tables = CredalNetwork(EDGES).fit(data, missing="ignore").tables
    assert (tables["a"].total, tables["c"].total.sum()) == (data.a.count(), len(data.dropna()))


@pytest.mark.parametrize("missing", ["conservative", "ignore"])
def test_updates_equal_one_fit_though_states_arrive_late(rng, missing):
    data, weights = records(rng, 90, 0.1), rng.integers(0, 3, 90)
    data[:30] = data[:30].replace({"u": "v", "q": "r"})
    network = CredalNetwork(EDGES)
    for part in slice(30), slice(30, 31), slice(31, None):
        network = network.update(pl.from_pandas(data[part]), weights=weights[part], missing=missing)
    whole = network.fit(data, weights=weights, missing=missing)
    assert network.states == whole.states
    assert all(network.tables[x].probability() == whole.tables[x].probability() for x in "abc")


def test_given_tables_are_matched_by_label_and_left_by_fit(rng):
    data = records(rng, 40)
    data = data[(data.a != "x") | (data.b != "w")]
    learned = CredalNetwork(EDGES).fit(data)
    states = {"a": ["y", "x"], "c": ["r", "p", "q"]}
    by_tuples = IDM.from_observations(data.c, 1, by=data[["b", "a"]], categories=list("qpr"))
    for table in learned.tables["c"], by_tuples:
        mixed = CredalNetwork(EDGES, states=states, tables={"c": table}).fit(data[["a", "b"]])
        assert_close(
            mixed.query("a", {"c": "q"}).outer[::-1],
            learned.query("a", {"c": "q"}).outer,
            atol=1e-6,
        )
    chances = pd.DataFrame({"no": [0.9, 0.2], "yes": [0.1, 0.8]}, ["well", "ill"])
    clinic = CredalNetwork.from_tables(
        {"test": ["health"]}, {"health": {"ill": 0.1, "well": 0.9}, "test": chances}
    )
    assert_close(clinic.query("health", {"test": "yes"}).outer[0], [8 / 17] * 2, atol=1e-14)


def test_evidence_as_users_hold_it(rng):
    network = CredalNetwork(EDGES).fit(records(rng, 60))
    cases = records(rng, 200, 0.3).assign(note="ignored").set_axis(range(1000, 1200))
    found = network.query_many("a", cases)
    same_label = network.query_many("a", cases.set_axis([7] * len(cases))).to_frame()
    assert same_label.index.get_level_values(0).tolist() == [7] * found.lower.size
    assert found.to_frame().index[0] == (1000, "x")
    for i in range(10):
        assert found[i] == network.query("a", cases[["b", "c"]].iloc[i])
    with threads(1):
        for other in pl.from_pandas(cases), cases.astype("category"), dict(cases.items()):
            assert network.query_many("a", other) == found
    assert (
        network.query_many("a", cases[:0]).outer.shape
        == network.predict_set("a", cases[:0]).shape
        == (0, 2)
    )
    assert network.query("a", {"c": list("pqr"), "b": ["u"]}) == network.query("a", {"b": "u"})


def test_marginals_and_sensitivity_by_name(rng):
    data = records(rng, 300)
    network = CredalNetwork(EDGES).fit(data[(data.a != "x") | (data.b != "w")])
    table = network.marginals({"c": "p"}).set_index(["node", "state"])
    assert tuple(table.loc[("b", "v")][:2]) == tuple(network.query("b", {"c": "p"}).outer[1])
    assert table.loc["c"].lower.tolist() == table.loc["c"].upper.tolist() == [1, 0, 0]
    widest = network.sensitivity("a", "x", {"c": "p", "b": "w"}).iloc[0]
    assert (widest.node, widest.parents, widest["count"]) == (
        "c",
        "x, w",
        0,
    ) and widest.share > 0.8


def test_threads_share_a_network_and_its_plans(rng):
    network = CredalNetwork(EDGES).fit(records(rng, 30))
    cases = [{"c": x} for x in "pqr"] * 100
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda x: network.query("b", x), cases)) == [
            network.query("b", x) for x in cases
        ]


COPY = CredalNetwork.from_tables(
    {1: [0], 2: []}, {0: VertexSet([[1, 0], [0.5, 0.5]]), 1: np.eye(2), 2: [1, 0]}
)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: COPY.query(0, {2: 1}), "probability 0"),
        (lambda: COPY.query(0, {0: 0, 1: 1}), "probability 0"),
        (lambda: COPY.query_many(0, {2: [0, 0, 1]}), "probability 0.*position 2"),
        (lambda: COPY.query_many(0, {1: [0, 7]}), "unknown label 7 at position 1"),
        (lambda: COPY.query_many(0, {"1": [0]}), r"columns \['1'\], which are no nodes"),
        (lambda: COPY.query(0, {1: set()}), "empty set"),
        (
            lambda: CredalNetwork.from_tables({1: [0]}, {0: [1, 0], 1: [1, 0]}),
            "a batch axis for each",
        ),
        (
            lambda: CredalNetwork.from_tables({1: [0]}, {0: [1, 0], 1: np.eye(3)}),
            "must be the 2 of",
        ),
        (
            lambda: CredalNetwork.from_tables({0: [], 1: [0]}, {0: [1, 0]}),
            "no counts or table for 1",
        ),
        (lambda: CredalNetwork.from_tables({}, {0: [0.5, 0.6]}), "sum to 1"),
        (
            lambda: CredalNetwork.from_tables({}, {0: IDM.from_observations(["a", "b"])}),
            "unseen states",
        ),
        (
            lambda: CredalNetwork([(0, 1)], tables={1: IntervalSimplex(np.zeros((2, 2)), 1)}).fit(
                {0: ["v", "u"]}
            ),
            "was inferred",
        ),
    ],
)
def test_bad_tables_and_evidence(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_labels_from_0_are_matched_to_states_in_another_order():
    parents, states = {"y": ["x"]}, {"x": [2, 0, 1], "y": [True, False]}
    prior, rows = [0.1, 0.2, 0.7], [[0.9, 0.1], [0.6, 0.4], [0.2, 0.8]]
    labelled = {"x": dict(enumerate(prior)), "y": pd.DataFrame(rows)}
    network = CredalNetwork.from_tables(parents, labelled, states=states)
    assert_close(network.query("x").lower, [0.7, 0.1, 0.2])
    assert_close(network.query("y", {"x": 2}).lower, [0.8, 0.2])
    network = CredalNetwork.from_tables(parents, {"x": prior, "y": rows}, states=states)
    assert_close(network.query("x").lower, prior)
    assert_close(network.query("y", {"x": 2}).lower, rows[0])
    with pytest.raises(ValueError, match="their order or their new names"):
        CredalNetwork.from_tables(parents, {"x": VertexSet([prior]), "y": rows}, states=states)


def test_the_edges_of_an_undirected_graph_are_no_structure():
    with pytest.raises(ValueError, match="directed"):
        CredalNetwork(networkx.Graph(EDGES).edges)
