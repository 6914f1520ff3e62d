import pickle
import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from references import assert_close
from scipy import sparse, stats

from idmfast import IDM, CategoryTree, Interval, TreeDirichlet, TreeIDM, log_normalizer

TREE = CategoryTree({"c234": ["c2", "c3", "c4"], "all": ["c1", "c234", "c5"]})


def random_parents(rng, size):
    """With long chains, and labelled in random order."""
    parents = np.array([-1, *(rng.integers(max(0, i - 3), i) for i in range(1, size))])
    names = np.append(rng.permutation(size), -1)
    return names[parents][np.argsort(names[:-1])]


def ancestors(parents, node):
    while node >= 0:
        yield node
        node = parents[node]


@pytest.mark.parametrize("size", [1, 2, 7, 40])
def test_every_node_against_the_flat_model(rng, size):
    parents = random_parents(rng, size)
    tree = CategoryTree.from_parents(parents)
    counts = rng.poisson(1, (3, len(tree.leaves)))
    model = TreeIDM(tree, counts, [1, 2, 0.5])
    flat, everything, branches = model.to_idm(), model.probability(), model.branch_probability()
    under = [[x for x in tree.leaves if node in ancestors(parents, x)] for node in range(size)]
    for node, event in enumerate(under):
        assert tree.leaves_under(node) == event
        assert everything[:, node] == model.probability(node) == flat.probability(event)
        given = under[parents[node]] if parents[node] >= 0 else event
        assert branches[:, node] == model.branch_probability(node) == flat.conditional(event, given)
    assert model.probability(list(range(size))) == everything
    assert TreeIDM(tree, sparse.csr_array(counts), [1, 2, 0.5]).probability() == everything


def test_cutting_anywhere(rng):
    tree = CategoryTree.from_parents(random_parents(rng, 25))
    alpha = rng.integers(1, 30, len(tree.leaves)) / 4
    precise, imprecise = TreeDirichlet(tree, alpha), TreeIDM(tree, alpha, 1.5)
    for node in tree.nodes:
        above, below = precise.cut(node)
        assert node in above.tree.leaves
        assert below.tree.root == node
        assert_close(
            above.log_normalizer() + below.log_normalizer(), precise.log_normalizer(), 1e-13
        )
        above, below = imprecise.cut(node)
        kept, event = list(above.tree.nodes), tree.leaves_under(node)
        assert above.probability() == imprecise.probability(kept)
        assert below.to_idm().probability() == imprecise.to_idm().restrict(event).probability()


def cut_by_hand(parents, counts, node):
    """Both sides, each as the parent of every node and the counts of every leaf."""
    lineage = {x: [x] for x in parents}
    for line in lineage.values():
        while parents[line[-1]] is not None:
            line.append(parents[line[-1]])
    above = {x: parents[x] for x in parents if node not in lineage[x][1:]}
    below = {x: parents[x] for x in parents if node in lineage[x]} | {node: None}
    inside = {x: counts[x] for x in counts if x in below}
    outside = {x: counts[x] for x in counts if x not in below} | {node: sum(inside.values())}
    return (above, outside), (below, inside)


def assert_is_the_model(part, parents, counts, s):
    nodes, tree = list(parents), part.tree
    numbered = [-1 if parents[x] is None else nodes.index(parents[x]) for x in nodes]
    leaves = [x for x in nodes if x in counts]
    table = np.stack([counts[x] for x in leaves], axis=-1)
    fresh = TreeIDM(CategoryTree.from_parents(numbered), table, s)
    for query in TreeIDM.probability, TreeIDM.branch_probability, TreeIDM.credible_interval:
        expected = query(fresh)
        for i, node in enumerate(nodes):
            assert_close(query(part, node), expected[:, i], 1e-12)
        assert query(part) == expected
        assert query(part, nodes[::-1]) == expected[:, ::-1]
        assert query(part, nodes[-1:]).to_frame().index.tolist() == [(0, nodes[-1]), (1, nodes[-1])]
    assert (list(tree.nodes), list(tree.leaves), tree.parents.tolist()) == (nodes, leaves, numbered)
    assert tree.root == nodes[numbered.index(-1)]
    assert tree.leaves_under(tree.root) == leaves
    assert sparse.csr_array(part.counts).toarray().tolist() == table.tolist()
    assert pickle.loads(pickle.dumps(part)).probability() == fresh.probability()
    assert part[1].probability() == fresh[1].probability()
    assert TreeIDM(tree, table, s).cut(nodes[0])[1].probability() == fresh.cut(0)[1].probability()


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("spell", [None, "n{}".format, lambda i: ("n", i), lambda i: 7 * i])
def test_cuts_of_cuts_against_parts_built_by_hand(rng, spell, storage):
    numbered, s = random_parents(rng, 30), [1, 2.5]
    tree = CategoryTree.from_parents(numbered)
    if spell:
        families = {i: np.flatnonzero(numbered == i).tolist() for i in range(30)}
        tree = CategoryTree({spell(i): list(map(spell, x)) for i, x in families.items() if x})
    parents = dict(zip(tree.nodes, ([*tree.nodes, None][i] for i in tree.parents), strict=True))
    table = rng.poisson(2, (2, len(tree.leaves)))
    counts = dict(zip(tree.leaves, table.T, strict=True))
    models = [(TreeIDM(tree, storage(table), s), parents, counts)]
    for _ in range(10):
        models.sort(key=lambda entry: len(entry[1]))
        model, parents, counts = models.pop()
        node = list(parents)[rng.integers(len(parents))]
        for part, side in zip(model.cut(node), cut_by_hand(parents, counts, node), strict=True):
            assert_is_the_model(part, *side, s)
            for stranger in set(tree.nodes) - set(side[0]):
                for asked in stranger, [node, stranger]:
                    with pytest.raises(ValueError, match="unknown label"):
                        part.probability(asked)
            models.append((part, *side))


@pytest.mark.parametrize("node", [1, 40, 700])
def test_queries_of_a_whole_part_build_no_tree(rng, monkeypatch, node):
    tree = CategoryTree({f"n{i}": [f"n{2 * i + 1}", f"n{2 * i + 2}"] for i in range(1000)})
    alpha = rng.integers(1, 9, (2, len(tree.leaves)))
    model, precise = TreeIDM(tree, alpha), TreeDirichlet(tree, alpha)
    with monkeypatch.context() as patch:
        patch.setattr("idmfast._trees.parts.Hierarchy", None)
        patch.setattr("idmfast._trees.parts.Structure", None)
        found = [
            (x.tree, x.counts, x.summary(), x.branch_probability(), y.mean(), y.log_normalizer())
            for x, y in zip(model.cut(f"n{node}"), precise.cut(f"n{node}"), strict=True)
        ]
    for part, counts, summary, branches, mean, normalizer in found:
        own = pickle.loads(pickle.dumps(part))
        fresh = TreeIDM(own, counts)
        pd.testing.assert_frame_equal(summary, fresh.summary())
        pd.testing.assert_frame_equal(branches.to_frame(), fresh.branch_probability().to_frame())
        assert_close(mean, TreeDirichlet(own, counts).mean(), 1e-15)
        assert_close(normalizer, log_normalizer(counts), 1e-14)


def test_a_cut_allocates_and_pickles_nothing_like_the_tree(rng):
    size = 200_000
    tree = CategoryTree.from_parents(np.arange(-1, size - 1) // 2)
    model = TreeIDM(tree, rng.poisson(3, len(tree.leaves)))
    precise = TreeDirichlet(tree, model.counts + 1)
    model.cut(1)[0].credible_interval(1), precise.mean(1)
    tracemalloc.start()
    try:
        above, below = model.cut(20_000)
        for part, node in (above.cut(500)[0], 20_000), (below, 40_001):
            part.probability(node), part.branch_probability([node]), part.credible_interval(node)
        below.probability(), below.counts, tree.cut(7)[0].root, precise.cut(7)[0].mean(7)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < size / 4
    assert len(pickle.dumps(below)) < 2000


def test_a_small_part_of_sparse_counts_too_large_for_their_sums():
    tree = CategoryTree.from_parents([-1, 0, 1, 1] + [0] * 30_000)
    counts = sparse.csr_array(([3, 1, 9], ([5, 5, 5], [0, 1, 2])), shape=(10_000, 30_002))
    above, below = TreeIDM(tree, counts).cut(1)
    assert below.probability(2)[5] == Interval(0.5, 5 / 6)
    assert above.counts[[5], :2].toarray().tolist() == [[4, 9]]


def test_credible_intervals_against_scipy(rng):
    tree = CategoryTree.from_parents(random_parents(rng, 40))
    model = TreeIDM(tree, rng.gamma(2, 3, len(tree.leaves)), 1.5)
    x, found = model.node_counts, model.credible_interval(level=0.9)
    certain = np.array([len(tree.leaves_under(i)) == len(tree.leaves) for i in tree.nodes])
    x, y = x[~certain], x.max() - x[~certain]
    expected = stats.beta.ppf(0.05, x, y + 1.5), stats.beta.ppf(0.95, x + 1.5, y)
    assert_close(found[~certain], expected)
    assert found[certain] == Interval(np.ones(certain.sum()), 1)
    assert model.summary(level=0.9)["credible_lower"].tolist() == found.lower.tolist()


def test_levels_broadcast_and_are_matched_by_label():
    model = TreeIDM(TREE, [4, 1, 0, 2, 3])
    both = model.credible_interval("c2", level=[0.5, 0.9])
    by_label = model.credible_interval(["c2", "c1", "c2"], level={"c1": 0.5, "c2": 0.9})
    assert_close(by_label[2], both[1])
    assert_close(by_label[1], model.credible_interval("c1", level=0.5))
    assert type(model.credible_interval("all").lower) is float
    assert model.credible_interval([]).lower.shape == (0,)


def test_small_counts_beside_huge_ones_keep_their_digits():
    model = TreeIDM(TREE, [1e40, 3, 1e-3, 2, 1e30])
    above, below = model.cut("c234")
    assert_close(below.credible_interval("c2"), IDM([3, 2.001]).credible_interval(0), 1e-13)
    assert_close(above.probability("c234").lower, 5.001 / (1e40 + 1e30), 1e-15)
    # The total rounds to 2**53, so subtracting from it would leave nothing outside c1.
    summary = TreeIDM(TREE, [2.0**53, 0.9, 0, 0, 0], 1e-9).summary()
    assert summary["credible_lower"][1] == IDM([2.0**53, 0.9], 1e-9).credible_interval(0).lower < 1


def test_updating_adds_counts_groups_and_missing_data():
    first = pd.DataFrame({"c1": [1, 2], "c3": [0, 5]}, index=["u", "v"])
    second = pd.DataFrame({"c3": [1, 1], "c5": [4, 0]}, index=["w", "u"])
    expected = TreeIDM(TREE, first.add(second, fill_value=0).fillna(0)).probability()
    model, other = TreeIDM(TREE, first), TreeIDM(TREE, second)
    for more in second, other, other.to_idm():
        assert model.update(more).probability() == expected
    assert TreeIDM(TREE, [1] * 5).update({"c2": 1, None: 3}).s == 5
    above, below = TreeIDM(TREE, [1, 2, 3, 4, 5]).cut("c234")
    assert above.update({"c234": 1}).node_counts.tolist() == [16, 1, 10, 5]
    assert below.update([1, 0, 0]).node_counts.tolist() == [10, 3, 3, 4]
    assert above.node_counts.tolist() == [15, 1, 9, 5]
    assert TreeDirichlet(TREE, [1] * 5).update({"c2": 5}).mean("c234") == 0.8


def test_the_normalizer_factorises_over_inner_nodes(rng):
    parents = random_parents(rng, 30)
    tree = CategoryTree.from_parents(parents)
    alpha = rng.gamma(1, 3, len(tree.leaves))
    strengths = TreeIDM(tree, alpha).node_counts
    factors = [log_normalizer(strengths[parents == node]) for node in set(parents) - {-1}]
    model = TreeDirichlet(tree, alpha)
    assert_close(
        [model.log_normalizer(), model.to_dirichlet().log_normalizer()],
        [sum(factors)] * 2,
        rtol=1e-12,
    )


@pytest.mark.parametrize("alpha", [[4, 1, 0.5, 2, 3], [0.3, 0.2, 0.4, 0.1, 0.5]])
def test_samples_are_dirichlet_and_the_two_parts_independent(alpha):
    draws = TreeDirichlet(TREE, alpha).sample(20_000, rng=3)
    assert_close(draws.sum(-1), np.ones(20_000), rtol=1e-14)
    for column, a in zip(draws.T, alpha, strict=True):
        assert stats.kstest(column, stats.beta(a, sum(alpha) - a).cdf).pvalue > 0.001
    pooled = draws[:, 1:4].sum(-1)
    quartiles = [pd.qcut(x, 4) for x in (pooled, draws[:, 1] / pooled)]
    assert stats.chi2_contingency(pd.crosstab(*quartiles)).pvalue > 0.001


def test_samples_with_tiny_and_zero_strengths():
    draws = TreeDirichlet(TREE, [[1e-310, 0, 0, 0, 3e-310], [0, 1e-4, 1e-4, 0, 0]]).sample(
        4000, rng=0
    )
    assert_close(draws.mean(0), [[0.25, 0, 0, 0, 0.75], [0, 0.5, 0.5, 0, 0]], atol=0.03)


def test_a_deep_chain():
    depth = 300_000
    chain = CategoryTree.from_parents([*range(-1, depth - 1), depth - 1, depth - 1])
    model = TreeIDM(chain, [1, 5])
    assert model.probability()[-3:] == Interval([1, 0.125, 0.625], [1, 0.375, 0.875])
    assert [len(part.tree.nodes) for part in model.cut(10)] == [11, depth - 8]
    assert TreeDirichlet(chain, [1, 0]).sample(1).tolist() == [[1, 0]]
    assert CategoryTree({i: [i + 1] for i in range(5000)}).leaves == (5000,)


def test_sums_of_many_fractional_leaves():
    model = TreeIDM(CategoryTree.from_parents([-1] + [0] * 100_000), np.full(100_000, 0.1))
    assert model.node_counts[0] == float(100_000 * Fraction(0.1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TreeIDM(TREE, {"c9": 1}), "leaf.*unknown label 'c9'"),
        (lambda: TreeIDM(TREE, {"c234": 1}), "leaf.*unknown label 'c234'"),
        (lambda: TreeIDM(TREE, [1, 2]), "2 entries"),
        (lambda: TreeIDM(TREE, [1] * 5).probability(["c1", "c9"]), "unknown label 'c9'"),
        (lambda: TreeIDM(TREE, [1] * 5).probability([True] * 7), "mask"),
        (lambda: TreeIDM(TREE, [1] * 5).update({"c234": 1}), "leaf.*unknown label 'c234'"),
        (lambda: TreeIDM(TREE, [1] * 5).update(TreeIDM(TREE, [1] * 5, 1)), "same s"),
        (lambda: TreeIDM(TREE, [1] * 5).credible_interval(level=1), "level must be strictly"),
        (lambda: TREE.cut("c234")[1].cut("c1"), r"'c1'; the labels are \['c234', 'c2'"),
        (lambda: TreeDirichlet(TREE, {"c1": 1}).cut("c234"), "positive entry"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
