import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from idmfast import CategoryTree, Interval, TreeIDM

TREE = CategoryTree({"c234": ["c2", "c3", "c4"], "all": ["c1", "c234", "c5"]})


def test_order_of_nodes():
    assert TREE.nodes == ("all", "c1", "c234", "c2", "c3", "c4", "c5")
    assert (TREE.root, TREE.leaves) == ("all", ("c1", "c2", "c3", "c4", "c5"))
    numbered = CategoryTree.from_parents([3, 3, -1, 2, 2])
    assert (numbered.nodes, numbered.leaves, numbered.root) == ((0, 1, 2, 3, 4), (0, 1, 4), 2)


def test_a_taxonomy_from_a_ragged_frame():
    frame = pd.DataFrame([["b", "x"], ["a", None], ["b", "y"], ["b", "x"]])
    tree = CategoryTree.from_paths(frame)
    assert (tree.root, tree.leaves) == ((), (("b", "x"), ("a",), ("b", "y")))
    assert TreeIDM(tree, {("b", "x"): 2, ("a",): 4}).probability(("b",)) == Interval(0.25, 0.5)
    assert TreeIDM(tree, frame.value_counts(dropna=False)).counts.tolist() == [2, 1, 1]
    assert CategoryTree.from_paths(pa.table(frame.rename(columns=str))).nodes == tree.nodes
    assert CategoryTree.from_paths(np.array([[1, 2], [1, 3]])).leaves == ((1, 2), (1, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CategoryTree({"a": ["b"], "b": ["a"]}), "cycle"),
        (lambda: CategoryTree({"r": ["x"], "a": ["b", "y"], "b": ["a"]}), "'a' lies on a cycle"),
        (lambda: CategoryTree({"a": ["x"], "b": ["y"]}), r"one root.*\['a', 'b'\]"),
        (lambda: CategoryTree({"r": ["a", "x"], "a": ["x"]}), "'x' has two parents, 'r' and 'a'"),
        (lambda: CategoryTree({"r": "ab"}), "must be a list"),
        (lambda: CategoryTree({}), "at least one node"),
        (lambda: CategoryTree.from_parents([-1, 1]), "1 lies on a cycle"),
        (lambda: CategoryTree.from_parents([-1, -1]), "one root"),
        (lambda: CategoryTree.from_parents([-1, 2]), "got 2.0 at position 1"),
        (lambda: CategoryTree.from_parents([-1, 0.5]), "whole"),
        (lambda: CategoryTree.from_paths(["a/b"]), "sequences"),
        (lambda: CategoryTree.from_paths([("a", None, "c")]), "missing step"),
        (lambda: CategoryTree.from_paths([{"x": "a"}]), "sequences"),
        (lambda: TREE.cut("c9"), "unknown label 'c9'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
