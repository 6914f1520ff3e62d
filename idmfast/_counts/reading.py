"""Turns counts, as users hold them, into Counts."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from idmfast._base.types import Array, Numbers, is_pandas, is_sparse
from idmfast._base.validation import COUNT, checked_array, show
from idmfast._counts.counts import Counts
from idmfast._counts.storage import DenseTable, SparseTable, Table, check_dense_size, table_of_cells
from idmfast._labels.columns import (
    declared_categories,
    factorize,
    label_sequence,
    read_labels,
    refuse_duplicates,
)
from idmfast._labels.index import ABSENT, Labels
from idmfast._labels.matching import is_labelled, last_axis, require_order


class Data(NamedTuple):
    counts: Counts
    missing: Numbers = 0.0  # the weight of missing observations in each row

    def refuse_missing(self, name: str) -> None:
        if np.any(self.missing):
            raise ValueError(f"{name} has an entry under a missing label (None, NaN or NA)")


def read_counts(
    counts: Any, categories: Any = None, exhaustive: bool | None = None, name: str = "counts"
) -> Data:
    if exhaustive is not None and not isinstance(exhaustive, bool | np.bool_):
        raise TypeError(f"exhaustive must be True, False or None, got {show(exhaustive)}")
    listed = categories
    if categories is not None and not isinstance(categories, Labels):
        listed = read_labels(categories, "categories")
    if is_labelled(counts):
        read, missing = _labelled(counts, name)
        if listed is not None:
            if exhaustive is not None and not exhaustive:
                listed = listed.union(read.categories)
            read = read.over(listed, name)._replace(closed=True)
    else:
        read, missing = _positional(counts, listed, name), 0.0
    if exhaustive is not None:
        return Data(read._replace(closed=bool(exhaustive)), missing)
    return Data(read.as_inferred() if listed is None else read, missing)


def read_update(counts: Any, categories: Labels, name: str = "counts") -> Data:
    """More counts for a model that has these categories."""
    if is_labelled(counts):
        return _labelled(counts, name)
    require_order(categories, name)
    return Data(_positional(counts, categories, name))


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
    array = checked_array(counts, name, COUNT)
    if array.ndim == 0:
        raise ValueError(f"{name} needs an axis of categories, got the single number {array}")
    return DenseTable(np.array(array, order="C"))


def _sparse_table(counts: Any, name: str) -> Table:
    if counts.ndim > 2:
        raise ValueError(f"sparse {name} must have one or two axes, got shape {counts.shape}")
    cells = counts.tocoo()
    # Checked and widened before repeated cells add up, which could hide a sign or overflow.
    values = checked_array(
        cells.data, name, COUNT, lambda i: tuple(int(x[i]) for x in cells.coords)
    )
    if counts.ndim == 2:
        return SparseTable.from_cells(cells.row, cells.col, values, counts.shape)
    check_dense_size(counts.shape)
    return table_of_cells(np.zeros(len(values), np.intp), cells.col, values, counts.shape)


def _labelled(counts: Any, name: str) -> Data:
    """A count under a missing label, as from value_counts(dropna=False), is of missing data."""
    keys, values = last_axis(counts)
    codes, categories = factorize(label_sequence(keys, name), name)
    refuse_duplicates(codes, categories, name)
    is_frame = is_pandas(counts, "DataFrame")
    groups = read_labels(counts.index, f"the index of {name}") if is_frame else None

    def where(flat: int) -> str:
        row, column = divmod(flat, len(codes))
        return f"for {show(keys[column])}" + (f" in group {show(groups[row])}" if groups else "")

    if isinstance(counts, Mapping) and values and np.ndim(values[0]):
        raise ValueError(f"{name} must map each category to one number; a batch is a DataFrame")
    table: Table
    if is_frame and len(codes) and all(map(_is_sparse_column, counts.dtypes)):
        table = _sparse_table(counts.sparse.to_coo(), name)
    else:
        table = DenseTable(np.array(checked_array(values, name, COUNT, where), order="C"))
        if is_frame:
            refuse_totals(counts, table.rows, name)
    missing = 0.0
    if len(categories) < len(codes):
        missing = table.regroup(np.where(codes == ABSENT, 0, ABSENT), 1).total
        table = table.regroup(codes, len(categories))
    read = Counts(table, categories, groups, closed=is_frame)
    declared = declared_categories(keys)
    if declared is not None:
        whole = categories.followed_by(categories.lacking(declared))
        read = read.over(declared if declared.given_order else whole, name)._replace(closed=True)
    return Data(read, missing)


def refuse_totals(frame: Any, array: Array, name: str) -> None:
    """The margins of a crosstab would pass for one more group and category."""
    for axis, lines in zip(frame.axes, (array, array.T), strict=True):
        last = axis.get_level_values(0)[-1] if len(axis) > 1 else ""
        if str(last).lower() in ("all", "total") and np.allclose(lines[:-1].sum(0), lines[-1]):
            raise ValueError(
                f"{name} ends in the totals {last!r}; drop them, or pass margins=False"
            )


def _is_sparse_column(dtype: Any) -> bool:
    return is_pandas(dtype, "SparseDtype") and np.array_equal(dtype.fill_value, 0)
