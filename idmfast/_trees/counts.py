"""The counts on a whole tree, which all the parts that are cut from it share."""

from functools import cached_property

import numpy as np

from idmfast._base.shapes import read_only
from idmfast._base.types import Array, Positions
from idmfast._counts.counts import Counts
from idmfast._counts.storage import (
    DenseTable,
    SparseTable,
    Table,
    check_dense_size,
    is_mostly_empty,
)
from idmfast._kernels.runtime import arrays
from idmfast._kernels.tree import node_cutting
from idmfast._labels.index import Labels
from idmfast._trees.hierarchy import Hierarchy
from idmfast._trees.parts import Part


class TreeCounts:
    def __init__(self, whole: Hierarchy, leaves: Counts) -> None:
        self._whole, self.leaves = whole, leaves
        self._shape = (*leaves.batch, len(whole.nodes))

    @property
    def are_worth_sharing(self) -> bool:
        """Not if the sums would dwarf sparse counts, and a small part be better off on its own."""
        table = self.leaves.table
        return not (
            isinstance(table, SparseTable) and is_mostly_empty(self._shape, len(table.rows.values))
        )

    @cached_property
    def sums(self) -> Array:
        """The count under each node. No cut changes it."""
        if self.leaves.is_sparse:
            check_dense_size(self._shape)
        return read_only(self._whole.structure.node_sums(self.leaves.table.rows))

    @cached_property
    def _segments(self) -> Array:
        return node_cutting.segment_trees(self.sums.take(self._whole.layout.leaves, axis=-1))

    @cached_property
    def _are_sums_exact(self) -> bool:
        return self.sums.max(initial=0) < 2**53 and arrays.all_whole(self.sums)

    def outside(self, at: Positions, top: int) -> Array:
        """The count under `top` that is not under each node. A subtraction must not round."""
        if self._are_sums_exact:
            return self.sums[..., np.full_like(at, top)] - self.sums[..., at]
        layout = self._whole.layout
        gaps = layout.leaf_ranges(at.ravel())
        sums = node_cutting.sums_around(self._segments, *layout.leaf_ranges(top), *gaps)
        return sums.reshape(self.leaves.batch + at.shape)

    def of_leaves(self, part: Part, *, labelled: bool = True) -> Counts:
        """A copy of those of a part. Copying their labels can cost far more."""
        table: Table
        if self.leaves.is_sparse:
            table = self.leaves.table.regroup(part.leaf_targets(), len(part.leaves))
        else:
            table = DenseTable(np.take(self.sums, part.leaves, axis=-1))
        labels = part.leaf_labels if labelled else Labels.default(len(part.leaves))
        return self.leaves._replace(table=table, categories=labels)
