"""Reads two-way tables."""

from typing import Any

import numpy as np

from idmfast._base.types import Array, is_pandas, is_sparse
from idmfast._base.validation import COUNT, checked_array, show
from idmfast._counts.reading import refuse_totals
from idmfast._counts.storage import check_dense_size
from idmfast._labels.columns import (
    declared_categories,
    factorize,
    label_sequence,
    read_labels,
    refuse_duplicates,
)
from idmfast._labels.index import ABSENT, Labels
from idmfast._labels.matching import is_labelled, last_axis


def read_crosstab(counts: Any) -> tuple[Array, Labels, Labels, float]:
    """The counts, the labels of their last two axes, and the count under missing labels."""
    if is_labelled(counts):
        array, rows, columns, missing = _labelled(counts)
    else:
        if is_sparse(counts):
            check_dense_size(counts.shape)
            counts = counts.toarray()
        array, missing = checked_array(counts, "counts", COUNT), 0.0
        if array.ndim < 2:
            raise ValueError(f"counts must have rows and columns, got shape {array.shape}")
        rows, columns = map(Labels.default, array.shape[-2:])
    if 0 in array.shape[-2:]:
        raise ValueError(f"counts needs at least one row and column, got shape {array.shape}")
    return array, rows, columns, missing


def _labelled(counts: Any) -> tuple[Array, Labels, Labels, float]:
    """Rows and columns stay in order of appearance, before any that are only declared."""
    is_frame = is_pandas(counts, "DataFrame")
    keys, values = last_axis(counts)
    sides = counts.axes if is_frame else _sides(keys)
    values = checked_array(values, "counts", COUNT)
    codes, labels = [], []
    for side in sides:
        side_codes, seen = factorize(label_sequence(side, "counts"), "counts")
        if is_frame:
            refuse_duplicates(side_codes, seen, "counts")
        declared = declared_categories(side)
        codes.append(side_codes)
        labels.append(seen if declared is None else seen.followed_by(seen.lacking(declared)))
    if is_frame:
        refuse_totals(counts, values, "counts")
    rows, columns = np.broadcast_arrays(codes[0][:, None] if is_frame else codes[0], codes[1])
    known = (rows != ABSENT) & (columns != ABSENT)
    check_dense_size((len(labels[0]), len(labels[1])))
    array = np.zeros((len(labels[0]), len(labels[1])))
    array[rows[known], columns[known]] = values[known]
    return array, labels[0], labels[1], float(values[~known].sum())


def _sides(keys: Any) -> list[Any]:
    """The row and the column of each count that is keyed by a pair."""
    read_labels(list(keys), "counts")
    for key in keys:
        if not (isinstance(key, tuple) and len(key) == 2):
            raise ValueError(f"counts needs two index levels, or pairs as keys; got {show(key)}")
    if is_pandas(keys, "MultiIndex"):
        return [keys.get_level_values(level) for level in range(2)]
    return [[key[level] for key in keys] for level in range(2)]
