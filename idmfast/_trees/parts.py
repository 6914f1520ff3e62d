"""The parts that cuts leave of a tree. They copy nothing until they are asked for every node."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idmfast._base.types import Positions
from idmfast._kernels.tree.node_cutting import Structure, marked_runs
from idmfast._labels.columns import (
    Column,
    known_position,
    known_positions_in,
    positions_in,
    read_label,
)
from idmfast._labels.index import ABSENT, Labels
from idmfast._trees.hierarchy import Hierarchy

NO_STUMPS = np.empty(0, np.intp)
# A part with a larger share of the nodes is listed and renumbered through a table over the whole
# tree, which is then cheaper than a sort, or a binary search for each node.
LARGE_SHARE = 1 / 32


class Part:
    """The subtree of `top`, without what lies below its stumps, the nodes at which it was cut.

    A node is named by its position in the whole tree, and a stump by its depth-first place. Stumps
    are sorted, and none lies below another. A cut of a part is again a part of the whole.
    """

    def __init__(self, whole: Hierarchy, top: int, stumps: Positions) -> None:
        self.whole, self.top, self._stumps = whole, top, stumps
        self.is_whole = top == whole.root and not len(stumps)

    @staticmethod
    def all_of(whole: Hierarchy) -> "Part":
        return Part(whole, whole.root, NO_STUMPS)

    def cut(self, node: Any) -> tuple["Part", "Part"]:
        """The part above, in which the node is a leaf, and the part below."""
        at, layout, stumps = self.position(node), self.whole.layout, self._stumps
        first, last = stumps.searchsorted((layout.starts[at], layout.stops[at]))
        above = np.concatenate([stumps[:first], layout.starts[at : at + 1], stumps[last:]])
        return Part(self.whole, self.top, above), Part(self.whole, at, stumps[first:last])

    def position(self, node: Any) -> int:
        at = self.whole.nodes.position(read_label(node, "node"))
        if at == ABSENT or not self._holds(at):
            known_position(self.labels, node, "node")  # which refuses it
        return at

    def positions(self, nodes: Column) -> Positions:
        if self.is_whole:
            return known_positions_in(self.whole.nodes, nodes, "node")
        at = positions_in(self.whole.nodes, nodes, "node")
        if not np.all((at != ABSENT) & self._holds(at)):
            known_positions_in(self.labels, nodes, "node")  # which refuses the first
        return at

    def _under_top(self, places: Any) -> Any:
        layout = self.whole.layout
        return (layout.starts[self.top] <= places) & (places < layout.stops[self.top])

    def _holds(self, at: int | Positions) -> Any:
        if self.is_whole:
            return True
        layout, stumps = self.whole.layout, self._stumps
        places = layout.starts[at]
        held = self._under_top(places)
        if not len(stumps):
            return held
        earlier = stumps.searchsorted(places)  # only the last of those stumps can lie above it
        return held & ((earlier == 0) | (layout.stops[layout.order[stumps[earlier - 1]]] <= places))

    def has_every_leaf(self, at: Positions) -> NDArray[np.bool_]:
        """A cut takes all of a node's children or none, so the whole tree's leaves can tell."""
        if self.is_whole:
            return self.whole.on_trunk[at]
        start, stop = self.whole.layout.leaf_ranges(self.top)
        starts, stops = self.whole.layout.leaf_ranges(at)
        return stops - starts == stop - start

    def branches(self, at: Positions) -> tuple[Positions, NDArray[np.bool_]]:
        """The parent of each node, and whether it has no sibling. The top has no true parent."""
        structure = self.whole.structure
        return structure.parents[at], structure.only_child[at] | (at == self.top)

    @cached_property
    def nodes(self) -> Positions:
        """In the order that they have in the whole."""
        if self.is_whole:
            return np.arange(len(self.whole.nodes))
        # Depth first they lie in runs, each of which but the last ends with a stump.
        layout, stumps = self.whole.layout, self._stumps
        starts = np.append(layout.starts[self.top], layout.stops[layout.order[stumps]])
        stops = np.append(stumps + 1, layout.stops[self.top])
        lengths = stops - starts
        if lengths.sum() >= LARGE_SHARE * len(self.whole.nodes):
            return np.flatnonzero(marked_runs(layout.order, starts, stops))
        skipped = np.repeat(stops - lengths.cumsum(), lengths)
        return np.sort(layout.order[np.arange(len(skipped)) + skipped])

    @cached_property
    def leaves(self) -> Positions:
        is_leaf = self.whole.is_leaf.take(self.nodes)
        is_leaf[self.nodes.searchsorted(self.whole.layout.order[self._stumps])] = True
        return self.nodes.compress(is_leaf)

    @cached_property
    def labels(self) -> Labels:
        return self.whole.nodes if self.is_whole else self.whole.nodes.take(self.nodes)

    @cached_property
    def leaf_labels(self) -> Labels:
        if self.is_whole:
            return self.whole.leaves
        return self.whole.nodes.take(self.leaves, given_order=True)

    @cached_property
    def trunk(self) -> Positions:
        """The positions, among the part's own, of the nodes that hold every leaf."""
        if self.is_whole:
            return self.whole.trunk
        layout = self.whole.layout
        first_leaf = layout.starts[layout.leaves[layout.leaf_ranges(self.top)[0]]]
        way_down = layout.order[layout.starts[self.top] : self._stumps.min(initial=first_leaf) + 1]
        return self.renumbered(way_down[self.has_every_leaf(way_down)])

    @cached_property
    def parents(self) -> Positions:
        """Among the part's own nodes."""
        if self.is_whole:
            return self.whole.structure.parents
        parents = self.renumbered(self.whole.structure.parents.take(self.nodes))
        parents[self.nodes.searchsorted(self.top)] = ABSENT
        return parents

    def leaf_targets(self) -> Positions:
        """For each leaf of the whole, the part's leaf that it falls into, or ABSENT."""
        layout, leaves = self.whole.layout, self.whole.structure.leaves
        places, own = layout.starts[leaves], layout.starts[self.leaves]
        order = own.argsort()
        targets = order[own[order].searchsorted(places, "right") - 1]
        return np.where(self._under_top(places), targets, ABSENT)

    def renumbered(self, at: Positions) -> Positions:
        """The positions of nodes among the part's own."""
        if len(at) < LARGE_SHARE * len(self.whole.nodes):
            return self.nodes.searchsorted(at)
        table = np.zeros(len(self.whole.nodes), np.intp)
        table[self.nodes] = np.arange(len(self.nodes))
        return table.take(at)

    @cached_property
    def structure(self) -> Structure:
        """For a walk over the part's own nodes."""
        return self.whole.structure if self.is_whole else Structure(self.parents)

    @cached_property
    def hierarchy(self) -> Hierarchy:
        """The part as a tree of its own, to put other counts on. No query needs it."""
        return self.whole if self.is_whole else Hierarchy(self.labels, self.parents)
