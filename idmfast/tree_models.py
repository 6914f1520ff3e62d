"""The Dirichlet and the IDM over the leaves of a tree, and node-cutting (Bernard, 1997)."""

from abc import abstractmethod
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
from idmfast._counts.strength import Strength
from idmfast._counts.tree_counts import TreeCounts
from idmfast._counts.tree_parts import Part
from idmfast._kernels.counts import bounds
from idmfast._labels.axes import LastAxes, group_column
from idmfast._labels.coded import Coded
from idmfast._labels.columns import is_one_label, label_sequence, read_labels
from idmfast._labels.grouped import Grouped
from idmfast._labels.labelled import is_labelled
from idmfast._labels.matching import Axes, in_order
from idmfast._labels.result_labels import Source
from idmfast._queries.chance import Chance
from idmfast._queries.summary import frame
from idmfast.category_tree import CategoryTree, hierarchy_of, tree_of, trimmed
from idmfast.dirichlet import Dirichlet, dirichlet_of
from idmfast.idm import IDM, idm_of, strength_of
from idmfast.results import Interval, labelled, unchecked_interval


class _OnTree(Grouped):
    """A flat model of the leaves, with the tree.

    The parts of a cut share `_uncut` and `_shared` with their source. A question about some nodes
    reads those; one about all of them builds the part's own `_hierarchy`, `_sums` or `_flat`.
    """

    _tree: CategoryTree
    _uncut: Any  # the flat model before any cut
    _shared: TreeCounts  # its counts, on its tree
    _part: Part  # of that tree

    def _set(self, tree: CategoryTree, flat: Any) -> None:
        whole = hierarchy_of(tree)
        self._tree, self._uncut = tree, flat
        self._shared, self._part = TreeCounts(whole, counts_of(flat)), Part.all_of(whole)

    @classmethod
    def _of(cls, tree: CategoryTree, flat: Any) -> Self:
        model = object.__new__(cls)
        model._set(tree, flat)
        return model

    @abstractmethod
    def _flat_of(self, counts: Counts) -> Any:
        """The flat model of a part that has these counts."""

    def _within(self, part: Part) -> Self:
        if not self._shared.are_worth_sharing:
            return self._of(tree_of(part), self._flat_of(self._shared.of_leaves(part)))
        model = object.__new__(type(self))
        model._uncut, model._shared = self._uncut, self._shared
        model._tree, model._part = tree_of(part), part
        return model

    @property
    def tree(self) -> CategoryTree:
        return self._tree

    @property
    def shape(self) -> Shape:
        """The shape of the batch."""
        return self._uncut.shape

    @property
    def _batch_axes(self) -> Axes:
        return counts_of(self._uncut).batch_axes

    @property
    def _hierarchy(self) -> Hierarchy:
        return self._part.hierarchy

    @cached_property
    def _flat(self) -> Any:
        if self._part.is_whole:
            return self._uncut
        return self._flat_of(self._shared.of_leaves(self._part))

    @cached_property
    def _sums(self) -> Array:
        sums = self._shared.sums
        return sums if self._part.is_whole else read_only(sums.take(self._part.nodes, axis=-1))

    def _selected(self, positions: Positions, labels: LastAxes) -> Self:
        return self._of(self._tree, self._flat._selected(positions, labels))

    def _vacuous(self) -> Self | None:
        flat = self._flat._vacuous()
        return None if flat is None else self._of(self._tree, flat)

    def _summary(self, **columns: Any) -> Any:
        groups = group_column(self._batch_axes, self.shape)[..., None]
        return frame({"group": groups, "node": self._hierarchy.nodes.as_array(), **columns})

    def _positions(self, node: Any) -> Positions:
        """In the uncut tree."""
        if node is None:
            return self._part.nodes
        if is_one_label(node):
            return np.array(self._part.position(node))
        nodes = label_sequence(node, "node")
        if isinstance(nodes, Coded) and len(nodes.labels) and type(nodes.labels[0]) is bool:
            raise TypeError("node looks like a boolean mask, but must hold labels")
        return self._part.positions(nodes)

    def _labels(self, at: Positions) -> Source:
        """Those of an answer about these nodes."""
        axes, part = self._batch_axes, self._part
        if not at.ndim:
            return axes
        return lambda: (*axes, part.hierarchy.nodes.as_array()[part.renumbered(at)])

    def _credible_interval(self, node: Any, s: Numbers, level: Any) -> Interval:
        at, axes = self._positions(node), self._batch_axes
        if at.ndim:
            if is_labelled(level):  # a list may name a node twice, which labels cannot
                distinct, repeats = np.unique(at, return_inverse=True)
                named = (*axes, self._part.whole.nodes.take(distinct))
                level = in_order(level, named, "level")[..., repeats]
            s, axes = with_last_axis(s), (*axes, None)
        # With nothing outside it and no prior strength, a chance is 1 for sure.
        certain = self._part.has_every_leaf(at)
        inside, s = np.where(certain, 1.0, self._shared.sums[..., at]), np.where(certain, 0.0, s)
        outside = self._shared.outside(at, self._part.top)
        return labelled(Chance(inside, outside, s, axes).credible_interval(level), self._labels(at))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._tree!r}, {repr(self._flat).partition('(')[2]}"

    def _stored(self) -> dict[str, Any]:
        return {"tree": self._tree, "leaves": self._flat}

    def _restore(self, state: dict[str, Any]) -> None:
        self._set(state["tree"], state["leaves"])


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

    _uncut: Dirichlet

    def __init__(self, tree: CategoryTree, alpha: Any) -> None:
        data = _read_leaves(tree, alpha, "alpha")
        data.refuse_missing("alpha")
        self._set(tree, dirichlet_of(data.counts, "alpha"))

    def _flat_of(self, counts: Counts) -> Dirichlet:
        return dirichlet_of(counts, "alpha")

    @property
    def alpha(self) -> Any:
        """The strengths of the leaves."""
        return self._flat.alpha

    def mean(self, node: Any = None) -> Numbers:
        """The expected chance of a node or a list of nodes; by default of all, in order."""
        sums, total = self._shared.sums, self._shared.sums[..., self._part.top]
        if node is None:
            return self._sums / total[..., None]
        at = self._positions(node)
        return float_or_array(sums[..., at] / (total[..., None] if at.ndim else total))

    def log_normalizer(self) -> Numbers:
        """``log B`` of the leaves, which equals the sum of ``log B(children)`` over inner nodes."""
        return self._flat.log_normalizer()

    def sample(self, size: int | Shape, *, rng: Any = None) -> Array:
        """Chances of the leaves, in shape ``size + batch + (leaves,)``, drawn down the tree."""
        generator = np.random.default_rng(rng)
        return self._hierarchy.structure.sample(self._sums, sample_shape(size), generator)

    def cut(self, node: Any) -> tuple[Self, Self]:
        """The independent Dirichlets above and below the node, with unchanged strengths."""
        above, below = self._part.cut(node)
        if not (self._shared.are_worth_sharing and self._shared.sums[..., below.top].all()):
            self._shared.of_leaves(below).require_positive_rows(f"below {show(node)}, alpha")
        return self._within(above), self._within(below)

    def update(self, counts: Any) -> Self:
        """The posterior after more counts of the leaves.

        Parameters
        ----------
        counts : mapping by leaf, or counts of shape (..., leaves)

        Returns
        -------
        TreeDirichlet
        """
        data = _read_leaves(self._tree, counts, "counts")
        data.refuse_missing("counts")
        alpha = counts_of(self._flat).plus(data.counts, "counts")
        return self._of(self._tree, self._flat_of(alpha))

    def summary(self, *, level: float = 0.95) -> Any:
        """`Dirichlet.summary` with a row for each ``node``, in place of each category."""
        credible = self._credible_interval(None, 0.0, one_number(level, "level", LEVEL))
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

    _uncut: IDM

    def __init__(self, tree: CategoryTree, counts: Any, s: ArrayLike = 2) -> None:
        self._set(tree, idm_of(*Strength.read(s, _read_leaves(tree, counts, "counts"))))

    def _flat_of(self, counts: Counts) -> IDM:
        return idm_of(counts, strength_of(self._uncut))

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
        return self._uncut.s

    def probability(self, node: Any = None) -> Interval:
        """That the next observation falls under a node: ``[x, x + s] / (n + s)``.

        `node` is one node or a list, by default all in order. A node over every leaf has [1, 1].
        This is tighter than the product of the branch bounds along the path, which share one `s`.
        """
        if node is not None:
            at = self._positions(node)
            return self._given(at, np.full_like(at, self._part.top), self._part.has_every_leaf(at))
        trunk = self._hierarchy.trunk
        lower, upper = bounds.event_bounds(
            self._sums, self._sums[..., trunk[-1:]], with_last_axis(self.s)
        )
        lower[..., trunk] = 1
        return unchecked_interval((lower, upper), (*self._batch_axes, self._hierarchy.nodes))

    def branch_probability(self, node: Any = None) -> Interval:
        """The same, given the node's parent: ``[x, x + s] / (x_parent + s)``.

        The root and an only child have [1, 1].
        """
        if node is None:
            return unchecked_interval(
                self._hierarchy.structure.branch_bounds(self._sums, self.s),
                (*self._batch_axes, self._hierarchy.nodes),
            )
        at = self._positions(node)
        return self._given(at, *self._part.branches(at))

    def _given(self, at: Positions, given: Positions, certain: Any) -> Interval:
        sums, s = self._shared.sums, with_last_axis(self.s) if at.ndim else self.s
        ends = bounds.event_bounds(sums[..., at], sums[..., given], s)
        lower, upper = (float_or_array(np.where(certain, 1.0, end)) for end in ends)
        return unchecked_interval((lower, upper), self._labels(at))

    def credible_interval(self, node: Any = None, *, level: ArrayLike = 0.95) -> Interval:
        """An interval that holds a node's chance with probability `level` under every prior.

        Parameters
        ----------
        node : label or list of labels, optional
            By default all, in order. A node over every leaf has [1, 1].
        level : float or array_like
            At most ``(1 - level) / 2`` lies on each side. It broadcasts against the result.

        Returns
        -------
        Interval

        Examples
        --------
        >>> tree = CategoryTree({"all": ["a", "bc"], "bc": ["b", "c"]})
        >>> round(TreeIDM(tree, [4, 1, 1]).credible_interval("bc"), 3)
        Interval(lower=0.037, upper=0.816)
        """
        return self._credible_interval(node, self.s, level)

    def cut(self, node: Any) -> tuple[Self, Self]:
        """The models above and below the node. Each keeps the whole of `s`.

        They share this model's arrays, so only the first cut of a tree takes a pass over it.
        """
        above, below = self._part.cut(node)
        return self._within(above), self._within(below)

    def update(self, counts: Any) -> Self:
        """A new model with more counts of the leaves. Labelled ones may bring new groups.

        Parameters
        ----------
        counts : mapping by leaf, counts of shape (..., leaves), TreeIDM or IDM
            Another model must have been given the same `s`. Its missing data come along.

        Returns
        -------
        TreeIDM

        Examples
        --------
        >>> tree = CategoryTree({"all": ["a", "bc"], "bc": ["b", "c"]})
        >>> TreeIDM(tree, [4, 1, 1]).update({"c": 2}).node_counts
        array([8., 4., 4., 1., 3.])
        """
        if isinstance(counts, TreeIDM):
            counts = counts.to_idm()
        if isinstance(counts, IDM):
            return self._of(self._tree, self._flat.update(counts))
        data, old = _read_leaves(self._tree, counts, "counts"), counts_of(self._flat)
        new = old.plus(data.counts, "counts")
        return self._of(self._tree, idm_of(new, strength_of(self._flat).updated(old, data, new)))

    def summary(self, *, level: float = 0.95) -> Any:
        """`IDM.summary` with a row for each ``node``, in place of each category."""
        return self._summary(
            count=self._sums,
            total=with_last_axis(self._flat.total),
            expectation=self.probability(),
            credible=self.credible_interval(level=one_number(level, "level", LEVEL)),
        )

    def to_idm(self) -> IDM:
        """The flat model of the leaves, for its other queries; see `CategoryTree.leaves_under`."""
        return self._flat
