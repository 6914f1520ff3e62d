import itertools

import networkx
import numpy as np
import pandas as pd
import pytest
from scipy import special

from idmfast import ContingencyTable
from idmfast._kernels.tables.information import CodedColumns
from idmfast.network import CredalNetwork, dependency_tree


def noisy_chain(rng, rows):
    flips = rng.random((rows, 5)) < [0.5, 0.05, 0.1, 0.15, 0.5]
    return pd.DataFrame(flips.cumsum(-1) % 2, columns=list("abcde"))


def test_a_dependency_tree_finds_the_chain(rng):
    data = noisy_chain(rng, 1500)
    tree = dependency_tree(data)
    assert set(tree.certain) >= {("a", "b"), ("b", "c"), ("c", "d")}
    assert len(tree.edges) == len(tree.information.lower) == 4
    assert CredalNetwork(tree.edges).fit(data).parents["c"] == ("b",)
    assert len(dependency_tree(data[:8]).certain) < 3
    assert dependency_tree(data[["a"]]).edges == []


def test_certain_edges_are_in_the_best_tree_of_every_prior(rng):
    data = noisy_chain(rng, 60)
    certain = {frozenset(edge) for edge in dependency_tree(data).certain}
    counts = np.bincount(data @ 2 ** np.arange(4, -1, -1), minlength=32)
    assert certain
    for prior in [*np.eye(32), *rng.dirichlet(np.full(32, 0.1), 20)]:
        joint, graph = (counts + prior).reshape([2] * 5), networkx.Graph()
        for i, j in itertools.combinations(range(5), 2):
            table = ContingencyTable(np.einsum(joint, range(5), [i, j]), s=1e-12)
            graph.add_edge("abcde"[i], "abcde"[j], weight=table.expected_mutual_information().lower)
        assert certain <= set(map(frozenset, networkx.maximum_spanning_tree(graph).edges))


def test_incomplete_rows_are_bounded_for_every_completion(rng):
    data = noisy_chain(rng, 400)[["a", "b", "c"]]
    gaps = data.mask(rng.random(data.shape) < 0.02)
    tree = dependency_tree(gaps)
    assert tree.certain == tree.edges == dependency_tree(data).edges
    for filled in data, gaps.fillna(0), gaps.fillna(1), gaps.fillna(1 - data):
        lower, upper = dependency_tree(filled).information.inner
        assert (tree.information.lower <= lower).all() and (upper <= tree.information.upper).all()
    pair = gaps[["a", "b"]]
    assert (
        dependency_tree(pair, missing="ignore").information
        == dependency_tree(pair.dropna()).information
    )


@pytest.mark.parametrize("rows", [0, 63, 64, 2500])
@pytest.mark.parametrize("states", [[1, 2, 3, 10], [2, 5, 11, 40]])
def test_pair_tables_against_a_tally(rng, rows, states):
    codes = [rng.integers(-(place % 2), count, rows) for place, count in enumerate(states)]
    columns = CodedColumns(codes, np.array(states), rows)
    for i, j in itertools.product(range(4), repeat=2):
        expected = np.zeros((states[i] + 1, states[j] + 1))
        np.add.at(expected, (codes[i], codes[j]), 1)
        assert (columns.tables(np.array([[i, j]] * 2)) == expected[:-1, :-1]).all()


def log_factors(table, s=1):
    """Of dependence, on a grid of strengths."""
    strengths = np.geomspace(s / 10, 10 * s, 201)[:, None]

    def evidence(counts):
        shares = strengths / counts.size
        cells = special.gammaln(shares + counts.ravel()) - special.gammaln(shares)
        return cells.sum(1) - np.log(strengths + np.arange(counts.sum())).sum(1)

    return evidence(table) - evidence(table.sum(0)) - evidence(table.sum(1))


@pytest.mark.parametrize(
    ("rows", "columns", "states"), [(2000, 4, 2), (40, 4, 3), (300, 2, 6), (100, 150, 2)]
)
def test_independent_columns_are_seldom_certain(rng, rows, columns, states):
    frames = (rng.integers(0, states, (rows, columns)) for _ in range(150 // (columns - 1)))
    assert sum(len(dependency_tree(pd.DataFrame(x)).certain) for x in frames) <= 4


def test_gaps_cannot_feign_a_certain_edge(rng):
    data = pd.DataFrame(rng.integers(0, 2, (1000, 2)))
    data[1] = data[1].mask((data[0] != data[1]) & (rng.random(1000) < 0.5))
    assert dependency_tree(data, missing="ignore").certain == [(0, 1)]
    assert dependency_tree(data).certain == []


def test_certain_edges_are_those_that_beat_every_rival_and_independence(rng):
    hidden = rng.integers(0, 60, 150)
    data = pd.DataFrame(
        {
            place: np.where(rng.random(150) < 0.1 * place, rng.integers(0, 60, 150), hidden) % count
            for place, count in enumerate([2, 3, 4, 12, 2, 3, 5])
        }
    )
    tree = dependency_tree(data, 3)
    brackets = {
        pair: ContingencyTable(pd.crosstab(data[pair[0]], data[pair[1]]), 3)
        .expected_mutual_information(tol=1e-7)
        .outer
        for pair in itertools.permutations(data, 2)
    }
    assert 0 < len(tree.certain) < len(tree.edges)
    for edge in tree.edges:
        graph = networkx.Graph(tree.edges)
        graph.remove_edge(*edge)
        sides = (networkx.node_connected_component(graph, node) for node in edge)
        best = max(brackets[pair].upper for pair in itertools.product(*sides) if pair != edge)
        least = log_factors(pd.crosstab(data[edge[0]], data[edge[1]]).to_numpy(), 3).min()
        assert (edge in tree.certain) == (best < brackets[edge].lower and least > np.log(2.5))
