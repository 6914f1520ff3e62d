"""Turns counts, as users hold them, into Counts."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from idmfast._base import frames
from idmfast._base.errors import add_advice
from idmfast._base.types import Numbers, is_sparse
from idmfast._base.validation import COUNT, checked_array, own_floats, show
from idmfast._counts.counts import Counts
from idmfast._counts.storage import (
    ALWAYS_DENSE,
    DenseTable,
    SparseTable,
    Table,
    check_dense_size,
    table_of_cells,
)
from idmfast._counts.totals import refuse_totals
from idmfast._kernels.counts import counting
from idmfast._labels.coded import Coded
from idmfast._labels.columns import are_listed_by, distinct_sequence, read_labels
from idmfast._labels.index import ABSENT, Labels
from idmfast._labels.labelled import is_labelled, read_counted, refuse_observations
from idmfast._labels.matching import entry_positions, known_positions, require_order
from idmfast._labels.pairing import align_rows


class Data(NamedTuple):
    counts: Counts
    missing: Numbers = 0.0  # the weight of missing observations in each row

    def refuse_missing(self, name: str) -> None:
        if np.any(self.missing):
            raise ValueError(f"{name} has an entry under a missing label (None, NaN or NA)")


def read_counts(
    counts: Any,
    categories: Any = None,
    exhaustive: bool | None = None,
    name: str = "counts",
    groups: Any = None,
    *,
    may_be_shares: bool = False,
) -> Data:
    """A prior's strengths `may_be_shares`, so their column may have any name."""
    if exhaustive is not None and not isinstance(exhaustive, bool | np.bool_):
        raise TypeError(f"exhaustive must be True, False or None, got {show(exhaustive)}")
    listed = categories
    if categories is not None and not isinstance(categories, Labels):
        listed = read_labels(categories, "categories")
    if groups is None and not may_be_shares:
        refuse_observations(counts, name, listed)
    if groups is not None and frames.is_frame(counts) and frames.index_of(counts) is not None:
        counts, groups = _paired_with_rows(counts, groups)
    if is_labelled(counts):
        read, missing = _labelled(counts, name, listed, may_be_shares=may_be_shares)
        if listed is not None:
            if exhaustive is not None and not exhaustive:
                listed = listed.union(read.categories, name)
            read = read.over(listed, name)._replace(closed=True)
    else:
        read, missing = _positional(counts, listed, name), 0.0
    if groups is not None:
        are_named = frames.has_row_labels(counts)
        read, missing = _with_groups(Data(read, missing), groups, name, are_named=are_named)
        if len(read.batch) == 1 and not read.is_sparse:
            refuse_totals(read.table.dense(), read.groups, read.categories, name, listed)
    if exhaustive is not None:
        return Data(read._replace(closed=bool(exhaustive)), missing)
    return Data(read.as_inferred() if listed is None else read, missing)


def read_update(counts: Any, model: Counts, name: str = "counts") -> Data:
    """More counts for a model."""
    refuse_observations(counts, name, model.categories if frames.is_frame(counts) else None)
    if is_labelled(counts):
        return _labelled(counts, name, model.categories, model.groups)
    require_order(model.categories, name)
    return Data(_positional(counts, model.categories, name))


def _paired_with_rows(frame: Any, groups: Any) -> tuple[Any, Any]:
    """Takes the index from a pandas frame whose rows the groups are to name."""
    index, own = frames.index_of(frame), frames.index_of(groups)
    shares_index = own is not None and (
        own.equals(index) or frames.order_of(own, index) is not None
    )
    if shares_index or not frames.has_row_labels(frame):
        frame, groups = align_rows(counts=frame, groups=groups)
        return frames.without_index(frame), groups
    return frame, groups


def _with_groups(data: Data, groups: Any, name: str, *, are_named: bool) -> Data:
    """They name rows that are only numbered, and order those that have names."""
    (counts, missing), labels = data, read_labels(groups, "groups", tuples=True)
    if counts.groups is not None and are_named:
        known_positions(counts.groups, labels, f"the index of {name}")
        order = entry_positions(counts.groups, labels, name)
        counts, missing = counts.selected(order), missing[order] if np.ndim(missing) else missing
    elif counts.batch[:1] != (len(labels),):
        raise ValueError(
            f"groups has {len(labels)} labels, but {name} has shape {counts.table.shape}"
        )
    return Data(counts._replace(groups=labels), missing)


def _positional(counts: Any, categories: Labels | None, name: str) -> Counts:
    table = _sparse_table(counts, name) if is_sparse(counts) else _dense_table(counts, name)
    if categories is None:
        return Counts(table, Labels.default(table.shape[-1]), None, closed=True)
    if len(categories) != table.shape[-1]:
        raise ValueError(
            f"{name} has {table.shape[-1]} entries on its last axis, but there are "
            f"{len(categories)} categories"
        )
    require_order(categories, name)
    return Counts(table, categories, None, closed=True)


def _dense_table(counts: Any, name: str) -> Table:
    if row := counting.clean_row(counts):
        return DenseTable(*row)
    array = checked_array(own_floats(counts, name), name, COUNT)
    if array.ndim == 0:
        raise ValueError(f"{name} needs an axis of categories, got the single number {array}")
    return DenseTable(array)


def _sparse_table(counts: Any, name: str) -> Table:
    if counts.ndim > 2:
        raise ValueError(f"sparse {name} must have one or two axes, got shape {counts.shape}")
    if counts.ndim == 2 and (table := SparseTable.of_clean_matrix(counts)):
        return table
    cells = counts.tocoo()
    # Checked and widened before repeated cells add up, which could hide a sign or overflow.
    values = checked_array(
        cells.data, name, COUNT, lambda i: tuple(int(x[i]) for x in cells.coords)
    )
    if counts.ndim == 2:
        return SparseTable.from_cells(cells.row, cells.col, values, counts.shape)
    check_dense_size(counts.shape)
    return table_of_cells(np.zeros(len(values), np.intp), cells.col, values, counts.shape)


def _labelled(
    counts: Any,
    name: str,
    known: Labels | None,
    groups: Labels | None = None,
    *,
    may_be_shares: bool = False,
) -> Data:
    """A count under a missing label, as from value_counts(dropna=False), is of missing data.

    `known` and `groups` are labels that the counts may well have, which then need no reading.
    """
    labelled = read_counted(counts, name, known)
    if not may_be_shares:
        labelled.refuse_proportions(name)
    if known is not None and are_listed_by(known, labelled.keys):
        keys = Coded.of(np.arange(len(known)), known, is_numbered=True)
    else:
        keys = distinct_sequence(labelled.keys, name, tuples=True)
    categories = keys.labels
    if labelled.rows is None:
        groups = None
    elif frames.is_default_index(labelled.rows):
        groups = Labels.default(len(labelled.rows))
    elif groups is None or not are_listed_by(groups, labelled.rows):
        groups = read_labels(labelled.rows, f"the index of {name}")

    def where(flat: int) -> str:
        row, column = divmod(flat, len(keys))
        code = keys.part(slice(column, column + 1))[0]
        label = None if code == ABSENT else categories[code]
        if not labelled.is_table:
            return f"for {show(label)}"
        return f"for {show(label)} in " + (f"group {show(groups[row])}" if groups else f"row {row}")

    values = labelled.values
    if isinstance(counts, Mapping) and values and np.ndim(values[0]):
        raise ValueError(f"{name} must map each category to one number; a batch is a DataFrame")
    table: Table
    if (matrix := frames.matrix_of(values)) is not None:
        values = matrix
    if is_sparse(values):
        table = _sparse_table(values, name)
        if math.prod(table.shape) <= ALWAYS_DENSE:
            refuse_totals(table.dense(), groups, categories, name, known)
    else:
        try:
            table = DenseTable(checked_array(own_floats(values, name), name, COUNT, where))
        except TypeError as error:
            if labelled.is_table:
                add_advice(error, "; a column that labels the rows belongs in groups=")
            raise
        if len(keys) and keys.part(slice(-1, None))[0] != ABSENT:
            refuse_totals(table.rows, groups, categories, name, known)
    missing = 0.0
    if len(categories) < len(keys):
        codes = keys.positions()
        missing = table.regroup(np.where(codes == ABSENT, 0, ABSENT), 1).total
        table = table.regroup(codes, len(categories))
    read = Counts(table, categories.with_order(given=False), groups, closed=labelled.is_table)
    if (declared := keys.declared) is not None:
        whole = categories.followed_by(categories.lacking(declared))
        read = read.over(declared if declared.given_order else whole, name)._replace(closed=True)
    return Data(read, missing)
