"""Tidy tables of results."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idmfast._base.types import Shape
from idmfast._labels.index import Labels
from idmfast._labels.matching import Axes
from idmfast.results import Interval


def frame(columns: dict[str, Any]) -> Any:
    """A DataFrame of columns that broadcast together. An Interval becomes two columns."""
    try:
        import pandas
    except ModuleNotFoundError as error:
        raise ImportError("this table is a DataFrame, so it needs 'pip install pandas'") from error
    flat: dict[str, Any] = {}
    for name, column in columns.items():
        if isinstance(column, Interval):
            flat |= {f"{name}_lower": column.lower, f"{name}_upper": column.upper}
        else:
            flat[name] = column
    arrays = map(np.ravel, np.broadcast_arrays(*flat.values()))
    return pandas.DataFrame(dict(zip(flat, arrays, strict=True))).infer_objects()


def group_column(axes: Axes, batch: Shape) -> NDArray[Any]:
    """Labels for one batch axis, tuples of them for several, and None without a batch."""
    labels = [axis or Labels.default(size) for axis, size in zip(axes, batch, strict=True)]
    if len(batch) == 1:
        return labels[0].as_array()
    tuples = itertools.product(*(axis.as_tuple for axis in labels))
    return np.fromiter(tuples if batch else [None], object).reshape(batch)
