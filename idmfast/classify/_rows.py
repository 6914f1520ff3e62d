"""Reads X, y and the weights by scikit-learn's rules."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from idmfast._base import frames
from idmfast._base.errors import move_position
from idmfast._base.types import Array, Positions, is_sparse
from idmfast._base.validation import read_weights
from idmfast._labels.columns import coded_sequence
from idmfast.classify._classes import class_array
from idmfast.classify._schema import names_of
from idmfast.classify._values import Target


class Extent(NamedTuple):
    """How much data some rows are."""

    rows: int  # that have weight
    unit: float  # the given weight that counts as one occurrence; 0 while no row has any

    def joined(self, other: "Extent") -> "Extent":
        return Extent(self.rows + other.rows, max(self.unit, other.unit))

    def share_of(self, whole: "Extent") -> float:
        """What one occurrence among these rows counts among those of a whole."""
        return self.unit / whole.unit if self.unit else 1.0


NO_ROWS = Extent(0, 0.0)


class TrainingRows(NamedTuple):
    """Rows without weight are gone, but their classes stay."""

    table: Any
    classes: NDArray[Any]  # sorted
    target: Target
    kept: Positions | None  # where the rows stood in X, if some are gone
    extent: Extent

    @contextmanager
    def positions_as_given(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError) as error:
            if self.kept is not None:
                move_position(error, self.kept)
            raise


def read_table(X: Any, estimator: Any) -> Any:
    """A DataFrame, a sparse array or an array with two axes, which is not empty."""
    X = frames.native(X)
    if isinstance(X, np.ma.MaskedArray):
        X = _unmasked(X)
    elif isinstance(X, list | tuple):
        X = _exact_array(X)
    is_plain = type(X) is np.ndarray and X.dtype.kind in "biufOU" and X.ndim == 2
    if (is_plain or frames.is_frame(X)) and 0 not in X.shape:
        return X
    return check_array(X, ["csr", "csc"], dtype=None, ensure_all_finite=False, estimator=estimator)


def _unmasked(array: Any) -> NDArray[Any]:
    """As objects, with None for missing. NumPy would make integers of times in nanoseconds."""
    data = array.data
    cells = np.fromiter(data.flat, object) if data.dtype.kind in "mM" else data.astype(object)
    return np.where(np.ma.getmaskarray(array), np.array(None), cells.reshape(data.shape))


def _exact_array(items: Sequence[Any]) -> NDArray[Any]:
    """NumPy turns numbers beside text into text, drops final NULs, and rounds large integers."""
    first = items[0] if items and isinstance(items[0], list | tuple) else items[:1]
    if not any(isinstance(cell, str | bytes) for cell in first):
        array = np.asarray(items)
        is_rounded = array.dtype == np.float64 and (np.abs(array) >= 2**53).any()
        if not is_rounded and array.dtype.kind not in "US":
            return array
    return np.array(items, object)


def as_one_row(row: Any, names: Any) -> Any:
    """A table from one row, which may also come as a Series, a mapping or a flat sequence."""
    row = frames.native(row)
    if frames.is_frame(row):
        return row
    if is_sparse(row):
        return row if row.ndim == 2 else row.reshape(1, -1)
    if isinstance(row, np.ndarray):
        return row.reshape(1, -1) if row.ndim == 1 else row
    if isinstance(row, Mapping) or frames.index_of(row) is not None:
        if lacking := [name for name in names if name not in row]:
            raise ValueError(f"row has no value for the feature {lacking[0]!r}")
        return np.fromiter((row[name] for name in names), object)[None]
    cells = np.array(frames.to_list(row) if frames.is_column(row) else row, object)
    return cells[None] if cells.ndim == 1 else cells


def read_y(y: Any, rows: int) -> Any:
    if y is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None")
    if frames.is_frame(y) and y.shape[1] == 1:
        y = frames.columns_of(y)[0]
    if isinstance(y, list | tuple):
        # Tuples of one entry are the rows of a column, as a database hands them out.
        has_tuples = y and isinstance(y[0], tuple) and len(y[0]) != 1
        y = np.fromiter(y, object) if has_tuples else _exact_array(y)
    elif isinstance(y, np.ma.MaskedArray):
        y = _unmasked(y) if np.ma.is_masked(y) else y.data
    if not frames.is_column(y):
        y = np.asarray(y)
        if y.ndim != 1 or y.dtype.kind == "c":
            y = column_or_1d(y, warn=True)
    if len(y) != rows:
        raise ValueError(f"y has {len(y)} entries, for {rows} rows of X")
    return y


def read_training(
    table: Any, y: Any, sample_weight: Any, earlier: Extent | None = None
) -> TrainingRows:
    """Weights are occurrences. If the largest is below 1, they are scaled so that it is 1.

    For a batch, that is the largest in it or in the `earlier` rows, and all its weights may be 0.
    """
    column = read_y(y, table.shape[0])
    if earlier is None:
        weights = read_sample_weight(sample_weight, len(column))
    else:
        weights = read_weights(sample_weight, len(column), "sample_weight")
    labels = coded_sequence(column, "y").over(None, "y")
    labels.refuse_missing("y")
    classes, kept, unit = labels.positions(), None, 1.0
    if sample_weight is not None:
        unit = max(min(float(weights.max()), 1.0), (earlier or NO_ROWS).unit)
        if 0 < unit < 1:
            weights = weights / unit
        if not weights.all():
            kept = np.flatnonzero(weights)
            table = (
                sparse.csr_array(table)[kept] if is_sparse(table) else frames.take_rows(table, kept)
            )
            classes, weights = classes[kept], weights[kept]
    target = Target(classes, weights, len(labels.labels))
    extent = Extent(len(classes), unit)
    rows = TrainingRows(table, class_array(labels.labels, column), target, kept, extent)
    if earlier is None and has_class_per_row(target.totals, extent):
        warn_of_classes(target.totals, extent, stacklevel=4)
    return rows


def has_class_per_row(totals: Array, extent: Extent) -> bool:
    """By scikit-learn's limits. A heavy row stands for several."""
    if len(totals) <= 10:
        return False
    rows = max(extent.rows, totals.sum())
    return bool(rows > 20 and np.count_nonzero(totals) > round(rows / 2))


def warn_of_classes(totals: Array, extent: Extent, *, stacklevel: int) -> None:
    # It begins as scikit-learn's own does, which 1.6 lacks, so that one filter serves for both.
    warnings.warn(
        "The number of unique classes is greater than 50% of the number of samples: y has "
        f"{np.count_nonzero(totals):,} classes in {extent.rows:,} rows. If it is a quantity, bin "
        "it or use a regression model.",
        UserWarning,
        stacklevel,
    )


def feature_names_of(table: Any) -> Any:
    """``feature_names_in_``, or None."""
    if not frames.is_frame(table):
        return None
    probe = BaseEstimator()
    validate_data(probe, table, reset=True, skip_check_array=True)
    return getattr(probe, "feature_names_in_", None)


def check_columns(table: Any, known: Any, estimator: Any) -> None:
    """That they are the `known` ones, on which the estimator was fitted."""
    names = names_of(table)
    if names == known:
        return
    validate_data(estimator, table, reset=False, skip_check_array=True)
    # scikit-learn checks only names that are text.
    if frames.is_frame(table) and list(names) != list(known) and set(names) == set(known):
        raise ValueError("the columns of X must be in the same order as in training")


def read_sample_weight(sample_weight: Any, length: int) -> Array:
    """scikit-learn's weights, of which some must be positive."""
    weights = read_weights(sample_weight, length, "sample_weight")
    if sample_weight is not None and not weights.any():
        raise ValueError("sample_weight is zero throughout")
    return weights
