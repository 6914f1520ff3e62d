"""Input that could pass for something else is refused, and its look-alikes are not."""

import datetime
import warnings
from decimal import Decimal

import networkx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from idmfast.network import CredalNetwork, dependency_tree

ROWS = 400
RNG = np.random.default_rng(0)
FLAGS, NOISE = RNG.integers(0, 2, ROWS), RNG.normal(size=ROWS)
PRICES = RNG.integers(1000, 3000, ROWS)
PAIR = CredalNetwork([("flag", "x")])
MEASUREMENTS = {
    "floats": NOISE,
    "rounded": NOISE.round(1),
    "singles": NOISE.astype(np.float32),
    "with gaps": np.where(np.arange(ROWS) < 15, NOISE, np.nan),
    "infinite": np.append(np.inf, NOISE[1:].round(1)),
    "decimals": [Decimal(f"{x:.1f}") for x in NOISE],
    "integers": PRICES,
    "blood sugar": RNG.integers(60, 200, ROWS),
    "whole floats": np.where(FLAGS, PRICES, np.nan),
    "times": PRICES.astype("M8[ms]"),
    "durations": PRICES.astype("m8[ms]"),
    "dates": [datetime.date.fromordinal(730_000 + x // 4) for x in PRICES],
    "prices": [f"${x // 4 / 100:.2f}" for x in PRICES],
    "names": ["".join(RNG.choice(list("abcdefgh"), 8)) for _ in range(ROWS)],
}
STATES = {
    "doses": RNG.choice([0.5, 1, 2], ROWS),
    "half marks": RNG.integers(0, 21, ROWS) / 2,
    "codes": RNG.integers(0, 100, ROWS),
    "codes with gaps": np.where(FLAGS, RNG.integers(0, 40, ROWS), np.nan),
    "days": RNG.integers(0, 30, ROWS).astype("M8[D]").astype("M8[s]"),
    "words": [f"species {x % 250}" for x in range(ROWS)],
}


@pytest.mark.parametrize("kind", MEASUREMENTS)
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_measurements_are_no_states(kind, make):
    frame = make({"flag": FLAGS, "x": MEASUREMENTS[kind]})
    for learn in (PAIR.fit, PAIR.update, dependency_tree):
        with pytest.raises(ValueError, match=r"column 'x'.*measurements.*qcut"):
            learn(frame)


@pytest.mark.parametrize("kind", STATES)
def test_levels_and_codes_are_states(kind):
    frame = pd.DataFrame({"flag": FLAGS, "x": STATES[kind]})
    assert len(PAIR.fit(frame).states["x"]) == frame.x.nunique()


def test_declared_states_may_be_anything():
    data = {"flag": FLAGS, "x": NOISE}
    networks = [
        CredalNetwork([("flag", "x")], states={"x": NOISE}).fit(data),
        PAIR.fit(data | {"x": pd.Categorical(NOISE)}).update(data),
        PAIR.fit(data | {"x": pl.Series(NOISE.astype(str), dtype=pl.Categorical)}),
    ]
    assert [len(network.states["x"]) for network in networks] == [ROWS] * 3


def test_weights_and_earlier_rows_count_as_rows():
    counted = {"flag": FLAGS[:30], "x": range(30)}
    network = PAIR.fit(counted, weights=[50] * 30)
    assert len(network.update({"flag": FLAGS[:30], "x": range(30, 60)}).states["x"]) == 60
    PAIR.fit({"flag": FLAGS, "x": STATES["codes"]}, weights=np.full(ROWS, 1 / ROWS))
    network = PAIR.fit({"flag": [0, 1] * 3, "x": NOISE[:6]})
    with pytest.raises(ValueError, match="12 distinct values in 12 rows"):
        network.update({"flag": [0, 1] * 3, "x": NOISE[6:12]})


CASES = pd.DataFrame({"g": list("ab") * 4, "h": list("xxyy") * 2, "y": [1, 0] * 4})
FORK = CredalNetwork([("g", "y"), ("h", "y")]).fit(CASES)


@pytest.mark.parametrize("ask", [FORK.query_many, FORK.predict_set])
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, dict])
def test_a_stray_column_needs_every_other_node(ask, make):
    g, h = CASES.g.tolist(), CASES.h.tolist()
    assert np.all(ask("y", make({"g": g, "h": h, "id": g})) == ask("y", CASES))
    ask("y", make({"h": h, "y": [0] * 8}))
    with pytest.raises(ValueError, match=r"\['G'\], which are no nodes.*\['g'\]"):
        ask("y", make({"G": g, "h": h}))


def test_evidence_in_the_index_is_not_overlooked():
    with pytest.raises(ValueError, match=r"\['g'\] in its index"):
        FORK.query_many("y", CASES.set_index("g"))
    assert FORK.query_many("y", CASES.set_index("g", drop=False)) == FORK.query_many("y", CASES)


@pytest.mark.parametrize(
    "index",
    [
        range(80, 0, -10),
        pd.Index(list("hgfedcba"), name="case"),
        pd.date_range("2020", periods=8, tz="UTC"),
        pd.MultiIndex.from_product([[2, 1], list("wxyz")], names=["site", "bed"]),
    ],
)
def test_answers_keep_the_index(index):
    cases = CASES.set_axis(index)
    expected = [FORK.query("y", row[["g", "h"]]).upper[1] for _, row in cases.iterrows()]
    for frame in (cases, {"g": cases.g, "h": cases.h[::-1]}):
        answers = FORK.query_many("y", frame)[:, 1].to_frame()
        assert answers.index.names == cases.index.names
        assert cases.join(answers).upper.tolist() == expected


SENSOR = CredalNetwork.from_counts(
    {"b": ["a"], "c": ["a"]}, {"a": [5, 5], "b": [[8, 1, 1], [1, 1, 8]], "c": [[9, 1], [2, 8]]}
)


@pytest.mark.parametrize("make", [list, np.array, pd.Series, pl.Series, pa.array, iter])
@pytest.mark.parametrize(
    ("node", "vector"),
    [
        ("b", [0, 0, 1]),
        ("b", [0.0, 1.0, 1.0]),
        ("b", [1, 2, 1]),
        ("b", [0, 0, 1, 0]),
        ("c", [0, 1]),
        ("c", [1, 0]),
        ("c", [1, 1]),
        ("c", [0.2, 0.8]),
        ("c", [True, False]),
    ],
)
def test_a_likelihood_is_no_set_of_states(make, node, vector):
    with pytest.raises(ValueError, match=r"likelihood.*list of states.*as a set"):
        SENSOR.query("a", {node: make(vector)})


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_likelihood_in_a_cell(make):
    with pytest.raises(ValueError, match=r"\{2\} for the first, or \{0, 1\} for the second"):
        SENSOR.query_many("a", make({"b": [[0], [0, 0, 1]]}))
    found = SENSOR.query_many("a", make({"b": [[0, 1], [2]]}))
    assert found == SENSOR.query_many("a", {"b": [{0, 1}, 2]})


def test_sets_and_other_lists_are_states():
    assert SENSOR.query("a", {"b": [0, 1]}) == SENSOR.query("a", {"b": {0, 1}})
    assert SENSOR.query("a", {"c": {0, 1}, "b": range(3)}) == SENSOR.query("a")


def assert_refused_by_name(*graphs):
    for graph in graphs:
        with pytest.raises(ValueError, match=f"kind {type(graph).__name__};"):
            CredalNetwork(graph)


def test_undirected_graphs_of_networkx():
    plain, multiple = networkx.Graph([(1, 2)]), networkx.MultiGraph([(1, 2)])
    assert_refused_by_name(plain, plain.edges, plain.edges([1]), multiple, multiple.edges())


def test_other_graphs_of_pyagrum():
    with warnings.catch_warnings(action="ignore"):
        import pyagrum

        network = pyagrum.fastBN("a->b")
        models = pyagrum.fastID("a->*d->$u<-a"), pyagrum.fastMRF("a--b")
    assert_refused_by_name(
        *models, pyagrum.UndiGraph(), pyagrum.MixedGraph(), pyagrum.EssentialGraph(network)
    )


def test_other_graphs_of_pgmpy():
    edges = [("a", "b")]
    with warnings.catch_warnings(action="ignore"):
        base = pytest.importorskip("pgmpy.base", reason="pgmpy needs NumPy 2")
        from pgmpy import models

    assert_refused_by_name(
        base.PDAG(edges, [("b", "c")]),
        base.ADMG(edges, [("b", "c")]),
        models.DiscreteMarkovNetwork(edges),
        models.LinearGaussianBayesianNetwork(edges),
        models.DynamicBayesianNetwork(),
        models.MarkovChain(),
    )
    for graph in (base.DAG(edges), base.PDAG(edges)):
        assert CredalNetwork(graph).parents == {"a": (), "b": ("a",)}
