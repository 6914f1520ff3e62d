"""Reads two-way tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from idmfast._columns import declared_categories, factorize, label_sequence, refuse_duplicates
from idmfast._labels import ABSENT, Labels
from idmfast._numbers import COUNT, checked_array
from idmfast._tables import check_dense_size
from idmfast._types import Array, is_pandas, is_sparse


def read_crosstab(counts: Any) -> tuple[Array, Labels, Labels, float]:
    """The counts, the labels of their last two axes, and the count under missing labels."""
    if is_pandas(counts, "Series") and counts.index.nlevels == 2:
        counts = counts.unstack(fill_value=0)
    elif isinstance(counts, Mapping) and not is_sparse(counts):
        raise TypeError("counts must be a table; make a DataFrame of a mapping first")
    elif is_sparse(counts):
        check_dense_size(counts.shape)
        counts = counts.toarray()
    array = checked_array(counts, "counts", COUNT)
    if array.ndim < 2:
        raise ValueError(f"counts must have rows and columns, got shape {array.shape}")
    labels, missing = list(map(Labels.default, array.shape[-2:])), 0.0
    if is_pandas(counts, "DataFrame"):
        _refuse_margins(counts, array)
        for axis, name in enumerate(("the index of counts", "the columns of counts")):
            codes, labels[axis] = factorize(label_sequence(counts.axes[axis], name), name)
            refuse_duplicates(codes, labels[axis], name)
            missing += float(array.compress(codes == ABSENT, axis).sum())
            array = array.compress(codes != ABSENT, axis)
            if (declared := declared_categories(counts.axes[axis])) is not None:
                unseen = labels[axis].lacking(declared)
                labels[axis] = labels[axis].followed_by(unseen)
                array = np.pad(array, [(0, len(unseen) * (i == axis)) for i in range(2)])
    if 0 in array.shape[-2:]:
        raise ValueError(f"counts needs at least one row and column, got shape {array.shape}")
    return array, labels[0], labels[1], missing


def _refuse_margins(frame: Any, array: Array) -> None:
    if min(array.shape) > 1 and str(frame.index[-1]) == str(frame.columns[-1]) == "All":
        sums = np.append(array[:-1].sum(0), array[:, :-1].sum(1))
        if np.allclose(sums, np.append(array[-1], array[:, -1])):
            raise ValueError("counts ends in a row and a column of totals; pass margins=False")
