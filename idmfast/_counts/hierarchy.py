"""A labelled tree of categories, as the models over it need it."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from idmfast._base.types import Positions
from idmfast._base.validation import show
from idmfast._kernels.counts.category_tree import Structure
from idmfast._labels.columns import known_position
from idmfast._labels.index import ABSENT, Labels


class Part(NamedTuple):
    """One side of a cut."""

    hierarchy: "Hierarchy"
    targets: Positions  # for each leaf of the whole, the part's leaf that it falls into, or ABSENT


class Hierarchy:
    def __init__(self, nodes: Labels, parents: Positions) -> None:
        self.nodes, self.structure = nodes, checked_structure(nodes, parents)
        self.leaves = nodes.take(self.structure.leaves, given_order=True)

    @cached_property
    def trunk(self) -> Positions:
        """The nodes that hold every leaf. The root is the last."""
        return self.structure.trunk()

    def position(self, node: Any) -> int:
        return known_position(self.nodes, node, "node")

    def cut(self, node: Any) -> tuple[Part, Part]:
        """The part above, in which the node is a leaf, and the part below."""
        top, leaves = self.position(node), self.structure.leaves
        below = self.structure.below(top)
        above = ~below
        above[top] = True
        return self._part(above, np.where(below[leaves], top, leaves)), self._part(below, leaves)

    def _part(self, kept: NDArray[np.bool_], leaves: Positions) -> Part:
        places = np.append(np.where(kept, np.cumsum(kept) - 1, ABSENT), ABSENT)
        nodes = self.nodes.take(np.flatnonzero(kept))
        part = Hierarchy(nodes, places[self.structure.parents[kept]])
        columns = np.full(len(places), ABSENT)
        columns[part.structure.leaves] = np.arange(len(part.leaves))
        return Part(part, columns[places[leaves]])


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
