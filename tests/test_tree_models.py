from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from references import assert_close
from scipy import sparse, stats

from idmfast import CategoryTree, Interval, TreeDirichlet, TreeIDM, log_normalizer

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
        (lambda: TreeDirichlet(TREE, {"c1": 1}).cut("c234"), "positive entry"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
