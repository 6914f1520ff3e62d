"""The classes as the array ``classes_``, which holds each exactly as it was given."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite

from idmfast._labels.columns import coded_sequence
from idmfast._labels.index import Labels
from idmfast.classify._columns import Kind, kind_of


def class_array(labels: Labels, like: Any = None) -> NDArray[Any]:
    """In the dtype of `like` if that changes none of them, or else in NumPy's, or as objects."""
    values = labels.as_tuple
    _check_classes(labels)
    classes, dtype = _plain_array(values), getattr(like, "dtype", None)
    if not isinstance(dtype, np.dtype) or dtype.hasobject or dtype == classes.dtype:
        return classes
    if dtype.kind in "mM":  # NumPy would read pandas' times only to the microsecond
        exact = np.fromiter((x.to_numpy() if hasattr(x, "to_numpy") else x for x in values), object)
    else:
        exact = classes
    with suppress(TypeError, ValueError, OverflowError), np.errstate(all="ignore"):
        cast = exact.astype(dtype)
        if coded_sequence(cast, "y").by_appearance().labels.equals(labels):
            return cast
    return classes


def _check_classes(labels: Labels) -> None:
    """By scikit-learn's rules: one type, and no fractional floats, which mark a regression."""
    values = labels.as_tuple
    if len({type(x) if kind_of(x) is Kind.CATEGORIES else kind_of(x) for x in values}) > 1:
        raise ValueError(f"y mixes labels of several types: {labels}")
    if floats := [x for x in values if isinstance(x, float)]:
        assert_all_finite(np.array(floats), input_name="y")
        with np.errstate(invalid="ignore"):  # it casts them to integers
            check_classification_targets(np.repeat(floats, 3))


def _plain_array(values: Sequence[Any]) -> NDArray[Any]:
    """Text and numbers in NumPy's own types, unless those drop a final NUL or round an integer."""
    if all(isinstance(x, int | float | str | bytes) for x in values):
        is_unsigned = all(type(x) is int and 0 <= x < 2**64 for x in values)
        array = np.array(
            values, np.uint64 if is_unsigned and max(values, default=0) >= 2**63 else None
        )
        if array.tolist() == list(values):
            return array
    return np.fromiter(values, object, len(values))
