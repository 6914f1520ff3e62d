"""Credal decision trees."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from idmfast._base.persistence import State
from idmfast._base.types import Array, Positions
from idmfast._base.validation import COUNT, STRENGTH, one_number, show, whole_number
from idmfast._kernels.classify import credal_tree
from idmfast._kernels.runtime import parallel
from idmfast.classify._base import CredalClassifier, feature_names_of, from_format_1
from idmfast.classify._encoder import Codes, Encoder

Tree = tuple[NDArray[np.intc], Array]


class Trees(NamedTuple):
    """They lie end to end."""

    nodes: NDArray[np.intc]  # feature, first child, number of children, level
    counts: Array  # by node and class
    roots: Positions
    s: float


class TreeEnsemble(CredalClassifier):
    """One or more trees, whose leaves' IDM intervals are averaged."""

    s: float
    max_depth: int | None
    min_samples_leaf: float
    _learned: Trees
    _derived: Array  # each node's lower probabilities, then their common width
    _migrations = (
        lambda state: from_format_1(
            state, {"_nodes": "nodes", "_counts": "counts", "_roots": "roots", "_strength": "s"}
        ),
    )

    def _grower(
        self, encoder: Encoder, codes: Codes, classes: Positions, width: int
    ) -> Callable[[Array, int, int], Tree]:
        """A function of the rows' weights, the features to try at a node, and a seed."""
        s = one_number(self.s, "s", STRENGTH)
        depth = len(codes) if self.max_depth is None else whole_number(self.max_depth, "max_depth")
        least = one_number(self.min_samples_leaf, "min_samples_leaf", COUNT)
        start = functools.partial(credal_tree.Grower, codes, classes)
        settings = width, encoder.sizes, s, min(depth, len(codes)), least if least > 1 else 0
        return lambda weights, tried, seed: start(weights, *settings, tried, seed).grow()

    def _adopt_trees(self, table: Any, encoder: Encoder, classes: Any, trees: list[Tree]) -> None:
        nodes, counts = map(np.concatenate, zip(*trees, strict=True))
        roots = np.cumsum([0, *(len(tree[0]) for tree in trees[:-1])], dtype=np.intp)
        learned = Trees(nodes=nodes, counts=counts, roots=roots, s=float(self.s))
        self._adopt(feature_names_of(table), encoder, classes, learned)

    def _prepare(self, encoder: Encoder, learned: Trees) -> Array:
        cells = np.column_stack([learned.counts, np.full(len(learned.counts), learned.s)])
        return cells / cells.sum(-1, keepdims=True)

    def _stored_learned(self) -> State:
        trees = self._learned
        return {"nodes": trees.nodes, "counts": trees.counts, "roots": trees.roots, "s": trees.s}

    def _restored_learned(self, state: State) -> Trees:
        return Trees(state["nodes"], state["counts"], state["roots"], state["s"])

    def _averages(self, codes: Codes) -> tuple[Array, Array]:
        sums = credal_tree.sum_over_trees(
            codes, self._learned.nodes, self._learned.roots, self._derived
        )
        sums /= len(self._learned.roots)
        return sums[:, :-1], sums[:, -1:]

    def _probabilities(self, codes: Codes) -> Array:
        lower, width = self._averages(codes)
        return np.minimum(lower + width / len(self.classes_), 1)

    def _intervals(self, codes: Codes) -> Array:
        lower, width = self._averages(codes)
        return np.array([lower, np.minimum(lower + width, 1)])


class CredalTreeClassifier(TreeEnsemble):
    """A decision tree grown by upper entropy (Abellan and Moral). It prints as text.

    Each node splits on the feature that lowers the weighted upper entropy of the class most, with
    a branch per level, and is a leaf if none lowers it. That needs no pruning. A missing value is
    a level of its own. A row with no branch to follow gets the answer of the node where it stops.
    A class is dropped there if its count plus `s` is below another's count.

    Parameters
    ----------
    s : float
    max_depth : int, optional
    min_samples_leaf : float
        A level with less weight than this gets no branch. The default of 1 sets no limit.
    categorical_features : "auto", "all", or a list of names or positions

    Examples
    --------
    >>> X, y = [["red"]] * 6 + [["green"]] * 5, ["apple"] * 7 + ["pear"] * 4
    >>> print(CredalTreeClassifier().fit(X, y))
    all: apple 7, pear 4
      x0 = 'green': apple 1, pear 4 -> pear
      x0 = 'red': apple 6 -> apple
    """

    def __init__(
        self,
        s: float = 1,
        *,
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        categorical_features: Any = "auto",
    ) -> None:
        self.s = s
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.categorical_features = categorical_features

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. A weight is a number of occurrences. Ties go to the first feature."""
        table, classes, target = self._read(X, y, sample_weight)
        encoder = self._learn_features(table, target)
        grow = self._grower(encoder, encoder.by_feature(table), target.classes, target.width)
        weights, width = np.ascontiguousarray(target.weights), table.shape[1]
        trees = parallel.each(lambda seed: grow(weights, width, seed), [0], "trees")
        self._adopt_trees(table, encoder, classes, trees)
        return self

    def export_text(self, max_lines: int | None = None) -> str:
        """A line for each node, with its class counts, and the classes that a leaf keeps."""
        check_is_fitted(self)
        lines: list[str] = []
        pending = [(0, 0, "all")]
        while pending and len(lines) != max_lines:
            node, depth, test = pending.pop()
            feature, first, children, _ = self._learned.nodes[node]
            counts = zip(self.classes_, self._learned.counts[node], strict=True)
            line = f"{'  ' * depth}{test}: {', '.join(f'{c} {n:g}' for c, n in counts if n)}"
            kept = " or ".join(map(str, self.classes_[self._kept(self._learned.counts[node])]))
            lines.append(line if children else f"{line} -> {kept}")
            name, levels = self._encoder.names[feature], self._encoder.features[feature]
            name = name if isinstance(name, str) else f"x{show(name)}"
            for child in reversed(range(first, first + children)):
                pending.append(
                    (child, depth + 1, f"{name} {levels.describe(self._learned.nodes[child, 3])}")
                )
        return "\n".join([*lines, "..."] if pending else lines)

    def _kept(self, counts: Array) -> NDArray[np.bool_]:
        return counts + self._learned.s >= counts.max(-1, keepdims=True) * (1 - 1e-13)

    def _sets(self, codes: Codes) -> NDArray[np.bool_]:
        return self._kept(
            credal_tree.sum_over_trees(
                codes, self._learned.nodes, self._learned.roots, self._learned.counts
            )
        )

    def __str__(self) -> str:
        return self.export_text(max_lines=200) if hasattr(self, "_learned") else repr(self)
