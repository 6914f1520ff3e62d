"""The Dirichlet and the IDM over the leaves of a tree, and node-cutting (Bernard, 1997)."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from idmfast._base import frames
from idmfast._base.shapes import float_or_array, read_only, with_last_axis
from idmfast._base.types import Array, Numbers, Positions, Shape
from idmfast._base.validation import LEVEL, one_number, sample_shape, show
from idmfast._counts.counts import Counts
from idmfast._counts.hierarchy import Hierarchy
from idmfast._counts.model import counts_of
from idmfast._counts.reading import Data, read_counts
from idmfast._counts.storage import check_dense_size
from idmfast._counts.strength import Strength
from idmfast._kernels.counts import bounds
from idmfast._labels.axes import LastAxes, group_column
from idmfast._labels.coded import Coded
from idmfast._labels.columns import is_one_label, known_positions_in, label_sequence, read_labels
from idmfast._labels.grouped import Grouped
from idmfast._labels.labelled import is_labelled
from idmfast._labels.matching import Axes
from idmfast._queries.chance import Chance
from idmfast._queries.summary import frame
from idmfast.category_tree import CategoryTree, hierarchy_of, tree_of, trimmed
from idmfast.dirichlet import Dirichlet, dirichlet_of
from idmfast.idm import IDM, idm_of, strength_of
from idmfast.results import Interval, unchecked_interval


class _OnTree(Grouped):
    """A flat model of the leaves, with the tree."""

    _tree: CategoryTree
    _flat: Any

    @classmethod
    def _of(cls, tree: CategoryTree, flat: Any) -> Self:
        model = object.__new__(cls)
        model._tree, model._flat = tree, flat
        return model

    @property
    def tree(self) -> CategoryTree:
        return self._tree

    @property
    def shape(self) -> Shape:
        """The shape of the batch."""
        return self._flat.shape

    @property
    def _batch_axes(self) -> Axes:
        return counts_of(self._flat).batch_axes

    def _selected(self, positions: Positions, labels: LastAxes) -> Self:
        return self._of(self._tree, self._flat._selected(positions, labels))

    def _vacuous(self) -> Self | None:
        flat = self._flat._vacuous()
        return None if flat is None else self._of(self._tree, flat)

    def _summary(self, **columns: Any) -> Any:
        groups = group_column(self._batch_axes, self.shape)[..., None]
        return frame({"group": groups, "node": self._hierarchy.nodes.as_array(), **columns})

    def _credible_intervals(self, s: Numbers, level: float) -> Interval:
        """Those of the chances of all nodes."""
        trunk, inside = self._hierarchy.trunk, self._sums
        outside = np.maximum(inside[..., trunk[-1:]] - inside, 0)
        chance = Chance(inside, outside, with_last_axis(s), ())
        found = chance.credible_interval(one_number(level, "level", LEVEL))
        found.lower[..., trunk] = 1
        return found

    @property
    def _hierarchy(self) -> Hierarchy:
        return hierarchy_of(self._tree)

    @cached_property
    def _sums(self) -> Array:
        counts = counts_of(self._flat)
        if counts.is_sparse:
            check_dense_size((*counts.batch, len(self._hierarchy.nodes)))
        return read_only(self._hierarchy.structure.node_sums(counts.table.rows))

    def _parts(self, node: Any) -> Iterator[tuple[CategoryTree, Counts]]:
        counts = counts_of(self._flat)
        for hierarchy, targets in self._hierarchy.cut(node):
            table = counts.table.regroup(targets, len(hierarchy.leaves))
            yield tree_of(hierarchy), counts._replace(table=table, categories=hierarchy.leaves)

    def _positions(self, node: Any) -> Positions:
        if is_one_label(node):
            return np.array(self._hierarchy.position(node))
        nodes = label_sequence(node, "node")
        if isinstance(nodes, Coded) and len(nodes.labels) and type(nodes.labels[0]) is bool:
            raise TypeError("node looks like a boolean mask, but must hold labels")
        return known_positions_in(self._hierarchy.nodes, nodes, "node")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._tree!r}, {repr(self._flat).partition('(')[2]}"

    def _stored(self) -> dict[str, Any]:
        return {"tree": self._tree, "leaves": self._flat}

    def _restore(self, state: dict[str, Any]) -> None:
        self._tree, self._flat = state["tree"], state["leaves"]


def _read_leaves(tree: CategoryTree, counts: Any, name: str) -> Data:
    if not isinstance(tree, CategoryTree):
        raise TypeError(f"tree must be a CategoryTree, got {show(tree)}")
    name, leaves = f"{name} (one per leaf)", hierarchy_of(tree).leaves
    if not is_labelled(counts):
        return read_counts(counts, leaves, name=name)
    # As tuples, since a short path is padded with missing steps that are no missing data.
    read, missing = read_counts(frames.with_flat_index(counts), name=name)
    if tree.root == () and len(leaves.lacking(read.categories)):
        paths = read_labels(list(map(trimmed, read.categories.as_tuple)), name)
        read = read._replace(categories=paths)
    return Data(read.over(leaves, name)._replace(closed=True), missing)


class TreeDirichlet(_OnTree):
    """A Dirichlet over the leaves of a tree. A node's strength is the sum over its leaves.

    `alpha` is a mapping by leaf, or has shape (..., leaves) in the order of ``tree.leaves``.

    Examples
    --------
    >>> tree = CategoryTree({"all": ["a", "bc"], "bc": ["b", "c"]})
    >>> above, below = TreeDirichlet(tree, [4, 1, 3]).cut("bc")
    >>> above.mean("bc"), below.mean("b")
    (0.5, 0.25)
    """

    _flat: Dirichlet

    def __init__(self, tree: CategoryTree, alpha: Any) -> None:
        data = _read_leaves(tree, alpha, "alpha")
        data.refuse_missing("alpha")
        self._tree, self._flat = tree, dirichlet_of(data.counts, "alpha")

    @property
    def alpha(self) -> Any:
        """The strengths of the leaves."""
        return self._flat.alpha

    def mean(self, node: Any = None) -> Numbers:
        """The expected chance of a node or a list of nodes; by default of all, in order."""
        means = self._sums / self._sums[..., self._hierarchy.trunk[-1:]]
        return means if node is None else float_or_array(means[..., self._positions(node)])

    def log_normalizer(self) -> Numbers:
        """``log B`` of the leaves, which equals the sum of ``log B(children)`` over inner nodes."""
        return self._flat.log_normalizer()

    def sample(self, size: int | Shape, *, rng: Any = None) -> Array:
        """Chances of the leaves, in shape ``size + batch + (leaves,)``, drawn down the tree."""
        generator = np.random.default_rng(rng)
        return self._hierarchy.structure.sample(self._sums, sample_shape(size), generator)

    def cut(self, node: Any) -> tuple[Self, Self]:
        """The independent Dirichlets above and below the node, with unchanged strengths."""
        above, below = (
            self._of(tree, dirichlet_of(counts, f"below {show(node)}, alpha"))
            for tree, counts in self._parts(node)
        )
        return above, below

    def summary(self, *, level: float = 0.95) -> Any:
        """`Dirichlet.summary` with a row for each ``node``, in place of each category."""
        credible = self._credible_intervals(0.0, level)
        return self._summary(alpha=self._sums, mean=self.mean(), credible=credible)

    def to_dirichlet(self) -> Dirichlet:
        return self._flat


class TreeIDM(_OnTree):
    """The IDM over the leaves of a tree.

    Parameters
    ----------
    tree : CategoryTree
    counts : mapping by leaf, or counts of shape (..., leaves)
        A leaf that a mapping leaves out has count 0.
    s : float or array_like

    Examples
    --------
    >>> tree = CategoryTree({"all": ["a", "bc"], "bc": ["b", "c"]})
    >>> model = TreeIDM(tree, {"a": 4, "b": 1, "c": 1})
    >>> model.probability("bc"), model.branch_probability("b")
    (Interval(lower=0.25, upper=0.5), Interval(lower=0.25, upper=0.75))
    """

    _flat: IDM

    def __init__(self, tree: CategoryTree, counts: Any, s: ArrayLike = 2) -> None:
        self._tree = tree
        self._flat = idm_of(*Strength.read(s, _read_leaves(tree, counts, "counts")))

    @property
    def counts(self) -> Any:
        """The counts of the leaves."""
        return self._flat.counts

    @property
    def node_counts(self) -> Array:
        """The count under each node, in the order of ``tree.nodes``."""
        return self._sums.view()

    @property
    def s(self) -> Numbers:
        return self._flat.s

    def probability(self, node: Any = None) -> Interval:
        """That the next observation falls under a node: ``[x, x + s] / (n + s)``.

        `node` is one node or a list, by default all in order. A node over every leaf has [1, 1].
        This is tighter than the product of the branch bounds along the path, which share one `s`.
        """
        trunk = self._hierarchy.trunk
        if node is not None:
            at = self._positions(node)
            return self._of_nodes(at, np.full_like(at, trunk[-1]), np.isin(at, trunk))
        lower, upper = bounds.event_bounds(
            self._sums, self._sums[..., trunk[-1:]], with_last_axis(self.s)
        )
        lower[..., trunk] = 1
        return unchecked_interval((lower, upper), (*self._batch_axes, self._hierarchy.nodes))

    def branch_probability(self, node: Any = None) -> Interval:
        """The same, given the node's parent: ``[x, x + s] / (x_parent + s)``.

        The root and an only child have [1, 1].
        """
        structure = self._hierarchy.structure
        if node is None:
            return unchecked_interval(
                structure.branch_bounds(self._sums, self.s),
                (*self._batch_axes, self._hierarchy.nodes),
            )
        at = self._positions(node)
        return self._of_nodes(at, structure.parents[at], structure.only_child[at])

    def _of_nodes(self, nodes: Positions, given: Positions, certain: Any) -> Interval:
        s = with_last_axis(self.s) if nodes.ndim else self.s
        ends = bounds.event_bounds(self._sums[..., nodes], self._sums[..., given], s)
        lower, upper = (float_or_array(np.where(certain, 1.0, end)) for end in ends)
        axes, listed = self._batch_axes, self._hierarchy.nodes
        labels = (lambda: (*axes, listed.as_array()[nodes])) if nodes.ndim else axes
        return unchecked_interval((lower, upper), labels)

    def cut(self, node: Any) -> tuple[Self, Self]:
        """The models above and below the node. Each keeps the whole of `s`."""
        above, below = (
            self._of(tree, idm_of(counts, strength_of(self._flat)))
            for tree, counts in self._parts(node)
        )
        return above, below

    def summary(self, *, level: float = 0.95) -> Any:
        """`IDM.summary` with a row for each ``node``, in place of each category."""
        return self._summary(
            count=self._sums,
            total=with_last_axis(self._flat.total),
            expectation=self.probability(),
            credible=self._credible_intervals(self.s, level),
        )

    def to_idm(self) -> IDM:
        """The flat model of the leaves, for its other queries; see `CategoryTree.leaves_under`."""
        return self._flat
