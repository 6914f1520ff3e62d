"""Hierarchies of categories."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Set
from typing import Any, Self

import numpy as np

from idmfast._base import frames
from idmfast._base.errors import type_error, value_error
from idmfast._base.model import Model, from_parts
from idmfast._base.shapes import read_only
from idmfast._base.types import Label, Positions
from idmfast._base.validation import Allowed, check_whole, show
from idmfast._kernels.tree.node_cutting import number_prefixes
from idmfast._labels.columns import coded_sequence, is_one_label, read_labels
from idmfast._labels.index import ABSENT, Labels
from idmfast._labels.matching import align_numbers
from idmfast._labels.spelling import python_label
from idmfast._trees.hierarchy import Hierarchy, checked_structure
from idmfast._trees.parts import Part

__all__ = ["CategoryTree"]


class CategoryTree(Model):
    """A hierarchy of categories: they are its leaves, and each inner node pools those below it.

    It is only the structure. `TreeIDM` and `TreeDirichlet` put numbers on it.

    Parameters
    ----------
    children : mapping
        ``{node: [children]}`` for each inner node. There must be one root, no cycle, and one parent
        for every other node. The nodes are put in depth-first order.

    See Also
    --------
    CategoryTree.from_paths : Build the tree from the columns of a taxonomy.
    CategoryTree.from_parents : Build it from an array of parents.

    References
    ----------
    [Bernard1997]_.

    Examples
    --------
    A dish is fish or meat, and meat is beef or pork:

    >>> tree = CategoryTree({"all": ["fish", "meat"], "meat": ["beef", "pork"]})
    >>> tree.nodes
    ('all', 'fish', 'meat', 'beef', 'pork')
    >>> tree.leaves
    ('fish', 'beef', 'pork')
    """

    _parts: Part

    def __init__(self, children: Mapping[Any, Iterable[Any]]) -> None:
        if not isinstance(children, Mapping):
            raise TypeError(f"children must map nodes to lists of nodes, got {show(children)}")
        families = [_family(node, members) for node, members in children.items()]
        mentioned = coded_sequence([*children, *itertools.chain(*families)], "children")
        mentioned.refuse_missing("children")
        codes, nodes = mentioned.positions(), mentioned.labels
        listed = codes[len(children) :]
        owners = np.repeat(codes[: len(children)], list(map(len, families)))
        if len(listed) and (mentions := np.bincount(listed)).max() > 1:
            node = int(mentions.argmax())
            one, other = (show(nodes[i]) for i in owners[listed == node][:2])
            raise ValueError(f"the node {show(nodes[node])} has two parents, {one} and {other}")
        parents = np.full(len(nodes), ABSENT)
        parents[listed] = owners
        places, _ = checked_structure(nodes, parents).depth_first(listed)
        order = np.argsort(places)
        whole = Hierarchy(nodes.take(order), np.append(places, ABSENT)[parents[order]])
        self._parts = Part.all_of(whole)

    @classmethod
    def from_parents(cls, parents: Any) -> Self:
        """Build the tree of the nodes ``0..n-1`` from the parent of each.

        Parameters
        ----------
        parents : array_like of int, shape (n,)
            Node ``i`` has the parent ``parents[i]``. The root has -1.

        Returns
        -------
        CategoryTree
            The tree, with its nodes in increasing order.

        Examples
        --------
        The root 0 has the children 1 and 2, and node 1 has the child 3:

        >>> CategoryTree.from_parents([-1, 0, 0, 1]).leaves
        (2, 3)
        """
        if not isinstance(parents, Mapping) and np.ndim(parents) != 1:
            raise ValueError(f"parents must have one axis, got shape {np.shape(parents)}")
        nodes = Labels.default(len(parents))
        allowed = Allowed(-1, len(nodes) - 1, f"-1 or a node from 0 to {len(nodes) - 1}")
        numbers = align_numbers(parents, (nodes,), "parents", allowed)
        check_whole(numbers, "parents")
        return from_parts(cls, Part.all_of(Hierarchy(nodes, numbers.astype(np.intp))))

    @classmethod
    def from_paths(cls, paths: Any) -> Self:
        """Build the tree of a taxonomy from the path to each category.

        Parameters
        ----------
        paths : sequence of sequences, DataFrame, 2-D array or MultiIndex
            The steps from the root down, with one path in each row. Paths may repeat, and missing
            values at the end shorten a path.

        Returns
        -------
        CategoryTree
            Each node is labelled by its path, a tuple, and the root by ``()``. The nodes are in
            order of appearance.

        Examples
        --------
        Two kinds of fruit, and nuts:

        >>> CategoryTree.from_paths([("fruit", "fig"), ("fruit", "pear"), ("nut",)]).nodes
        ((), ('fruit',), ('fruit', 'fig'), ('fruit', 'pear'), ('nut',))
        """
        if frames.is_frame(paths):
            paths = frames.distinct_rows(paths)
        elif frames.is_column(paths):
            paths = frames.to_list(paths)
        prefixes, parents = number_prefixes(paths, _path)
        if len(prefixes) == 1:
            raise ValueError("paths is empty")
        return from_parts(cls, Part.all_of(Hierarchy(Labels(prefixes, given_order=False), parents)))

    @property
    def nodes(self) -> tuple[Label, ...]:
        """The labels of all nodes, as a tuple in the order of answers about every node."""
        return self._parts.labels.as_tuple

    @property
    def leaves(self) -> tuple[Label, ...]:
        """The categories, which are the nodes without children, in the order of `nodes`."""
        return self._parts.leaf_labels.as_tuple

    @property
    def root(self) -> Label:
        """The label of the top node, which pools every leaf."""
        return self._parts.whole.nodes[self._parts.top]

    @property
    def parents(self) -> Positions:
        """The position in `nodes` of each node's parent; -1 for the root."""
        return read_only(self._parts.parents.view())

    def leaves_under(self, node: Any) -> list[Label]:
        """The categories that a node pools, to use as an :term:`event` in a flat model.

        Parameters
        ----------
        node : label
            Any node. A leaf pools only itself.

        Returns
        -------
        list of labels
            The leaves under the node.
        """
        _, below = self._parts.cut(node)
        return list(below.leaf_labels.as_tuple)

    def cut(self, node: Any) -> tuple[Self, Self]:
        """Split the tree at a node, into the part above it and the part below.

        Both parts share this tree's arrays, and keep its order of nodes.

        Parameters
        ----------
        node : label
            Where to cut.

        Returns
        -------
        above : CategoryTree
            The tree in which the node is a leaf.
        below : CategoryTree
            The tree whose root is the node.

        Examples
        --------
        Separate the choice of fish or meat from the choice of a meat:

        >>> tree = CategoryTree({"all": ["fish", "meat"], "meat": ["beef", "pork"]})
        >>> above, below = tree.cut("meat")
        >>> above.leaves, below.leaves
        (('fish', 'meat'), ('beef', 'pork'))
        """
        above, below = self._parts.cut(node)
        return from_parts(type(self), above), from_parts(type(self), below)

    def __repr__(self) -> str:
        size = f"{len(self._parts.nodes):,} nodes, {len(self._parts.leaves):,} leaves"
        return f"CategoryTree(<{size}, root {show(self.root)}>)"

    def _stored(self) -> dict[str, Any]:
        return {"nodes": self._parts.labels.stored(), "parents": self.parents}

    def _restore(self, state: dict[str, Any]) -> None:
        nodes = Labels.restored(state["nodes"], given_order=False)
        self._parts = Part.all_of(Hierarchy(nodes, state["parents"]))


def _family(node: Any, members: Any) -> list[Any]:
    if isinstance(members, set):
        return list(read_labels(members, f"the children of {show(node)}").as_tuple)
    if is_one_label(members) and not isinstance(members, tuple):
        raise TypeError(f"the children of {show(node)} must be a list, got {show(members)}")
    return list(members)


def trimmed(label: Any) -> Any:
    """A path without the missing steps that pad it in a table."""
    while isinstance(label, tuple) and label and label[-1] is None:
        label = label[:-1]
    return label


def _path(path: Any, position: int) -> tuple[Label, ...]:
    if isinstance(path, str | bytes | Mapping | Set) or not isinstance(path, Iterable):
        raise type_error(f"paths must hold sequences, got {show(path)}", position)
    steps = trimmed(tuple(map(python_label, path)))
    if any(step is None for step in steps):
        raise value_error(f"the path {show(path)}", position, " has a missing step")
    return steps
