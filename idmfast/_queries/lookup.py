"""Paired queries on a batch: one group and one category each."""

from typing import Any

import numpy as np

from idmfast._base.errors import position_of, value_error
from idmfast._base.frame_labels import short_list
from idmfast._base.shapes import common_shape
from idmfast._base.types import Numbers, Positions
from idmfast._base.validation import aligned, as_array, show
from idmfast._counts.counts import Counts
from idmfast._kernels.counts import counting
from idmfast._kernels.runtime import arrays
from idmfast._labels.coded import Coded
from idmfast._labels.columns import coded, known_positions_in, label_column, positions_in
from idmfast._labels.index import ABSENT, Labels
from idmfast._labels.pairing import align_rows, align_series, cell_labels, row_labels
from idmfast.results import Interval, labelled, unchecked_interval


def indexed_cells(counts: Counts, s: Numbers) -> counting.Cells:
    """The table with the indexes of its labels, which answers short queries."""
    is_certain = counts.closed and len(counts.categories) == 1  # left to `_bounds`
    return counting.Cells(
        counts.table.rows,
        counts.table.total,
        s,
        _groups(counts).index,
        None if is_certain else counts.categories.index,
        allows_unseen=not (counts.closed or len(counts.pooled)),
    )


def by_label(
    counts: Counts, s: Numbers, cells: counting.Cells, groups: Any, categories: Any
) -> Interval:
    listed = _groups(counts)
    groups, categories = align_rows(groups=groups, categories=categories)
    labels = row_labels(groups, categories)
    if ends := cells.short_bounds(short_list(groups), short_list(categories)):
        return unchecked_interval(ends, labels)
    categories = label_column(categories, "categories")
    find = known_positions_in if counts.closed else positions_in
    columns = find(counts.categories, categories, "categories", may_be_missing=True)
    if len(counts.pooled) and columns.min(initial=0) == ABSENT:
        counts.refuse_pooled(coded(categories).observed().labels, "categories")
    rows = positions_in(listed, label_column(groups, "groups"), "groups", may_be_missing=True)
    common_shape(groups=rows.shape, categories=columns.shape)
    if isinstance(categories, Coded) and categories.first_missing() is not None:
        rows = np.where(categories.positions() == ABSENT, ABSENT, rows)
    return labelled(_bounds(counts, s, rows, columns), labels)


def _groups(counts: Counts) -> Labels:
    if counts.last_batch_axis is None:
        raise ValueError(f"lookup needs a batch with one axis, but its shape is {counts.batch}")
    return counts.last_batch_axis


def _cells(counts: Counts, s: Numbers) -> counting.Cells:
    return counting.Cells(counts.table.rows, counts.table.total, s)


def by_position(counts: Counts, s: Numbers, rows: Any, columns: Any) -> Interval:
    if not counts.batch:
        raise ValueError("take needs a batch of models; ask a single one with probability")
    if _is_one_cell(counts, rows, columns):
        return unchecked_interval(_cells(counts, s).bounds(np.array(rows), columns))
    if len(counts.batch) == 1:
        given = {"rows": rows}
    elif isinstance(rows, tuple) and len(rows) == len(counts.batch):
        given = {f"rows[{i}]": axis for i, axis in enumerate(rows)}
    else:
        raise ValueError(f"rows must be a tuple of positions for each axis of {counts.batch}")
    *axes, columns = align_series(**given, columns=columns)
    labels, indices = cell_labels(*axes, columns), list(map(_positions, axes, counts.batch, given))
    flat = indices[0]
    if len(indices) > 1:
        common_shape(**{name: index.shape for name, index in zip(given, indices, strict=True)})
        flat = np.asarray(np.ravel_multi_index(tuple(indices), counts.batch))
    columns = _positions(columns, len(counts.categories), "columns")
    common_shape(rows=flat.shape, columns=columns.shape)
    return labelled(_bounds(counts, s, flat, columns), labels)


def _is_one_cell(counts: Counts, row: Any, column: Any) -> bool:
    """Whether these are two valid positions, which need no reading as arrays."""
    shape = counts.table.shape
    if len(shape) != 2 or not {type(row), type(column)} <= {int, np.intp}:
        return False
    return 0 <= row < shape[0] and 0 <= column < shape[1] and shape[1] > 1


def _positions(value: Any, size: int, name: str) -> Positions:
    array = as_array(value, name)
    if array.dtype.kind not in "iu" and array.size:
        raise TypeError(f"{name} must be integer positions, got {show(array.flat[0])}")
    positions = aligned(array.astype(np.intp, copy=False))
    if not arrays.all_positions(positions, size):
        flat = int(np.argmax((array < 0) | (array >= size)))
        raise value_error(
            f"{name} must lie between 0 and {size - 1}, got {array.flat[flat]}",
            position_of(flat, array.shape),
        )
    return positions


def _bounds(counts: Counts, s: Numbers, rows: Positions, columns: Positions) -> Interval:
    rows, columns = np.broadcast_arrays(rows, columns)
    if counts.closed and len(counts.categories) == 1:
        return Interval(np.ones(rows.shape), 1)
    return unchecked_interval(_cells(counts, s).bounds(rows, columns))
