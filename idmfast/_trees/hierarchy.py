"""A labelled tree of categories, as the models over it need it."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from idmfast._base.types import Positions
from idmfast._base.validation import show
from idmfast._kernels.tree.node_cutting import Structure
from idmfast._labels.index import ABSENT, Labels


class Layout(NamedTuple):
    """The nodes in depth-first order, in which each subtree is one run of places."""

    order: Positions  # the node at each place
    starts: Positions  # the place of each node
    stops: Positions  # the first place after its subtree
    leaves: Positions  # in this order
    leaves_before: Positions  # for each place, and for the end

    def leaf_ranges(self, at: int | Positions) -> tuple[Any, Any]:
        """Where the leaves under each node start and stop in `leaves`."""
        return self.leaves_before[self.starts[at]], self.leaves_before[self.stops[at]]


class Hierarchy:
    def __init__(self, nodes: Labels, parents: Positions) -> None:
        self.nodes, self.structure = nodes, checked_structure(nodes, parents)
        self.leaves = nodes.take(self.structure.leaves, given_order=True)

    @cached_property
    def trunk(self) -> Positions:
        """The nodes that hold every leaf. The root is the last."""
        return self.structure.trunk()

    @cached_property
    def root(self) -> int:
        return int(self.trunk[-1])

    @cached_property
    def on_trunk(self) -> NDArray[np.bool_]:
        mask = np.zeros(len(self.nodes), bool)
        mask[self.trunk] = True
        return mask

    @cached_property
    def is_leaf(self) -> NDArray[np.bool_]:
        mask = np.zeros(len(self.nodes), bool)
        mask[self.structure.leaves] = True
        return mask

    @cached_property
    def layout(self) -> Layout:
        starts, sizes = self.structure.depth_first(np.flatnonzero(self.structure.parents != ABSENT))
        order = np.empty_like(starts)
        order[starts] = np.arange(len(starts))
        is_leaf = self.is_leaf[order]
        return Layout(order, starts, starts + sizes, order[is_leaf], np.append(0, is_leaf.cumsum()))


def checked_structure(nodes: Labels, parents: Positions) -> Structure:
    if not len(nodes):
        raise ValueError("a tree needs at least one node")
    roots = np.flatnonzero(parents == ABSENT)
    if len(roots) > 1:
        raise ValueError(f"a tree has one root, but this has {len(roots)}: {nodes.take(roots)}")
    structure = Structure(parents)
    if structure.on_cycle is not None:
        raise ValueError(f"this is no tree: {show(nodes[structure.on_cycle])} lies on a cycle")
    return structure
