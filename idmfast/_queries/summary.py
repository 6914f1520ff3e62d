"""Tidy tables of results."""

from typing import Any

import numpy as np

from idmfast._base.result_frames import dataframe
from idmfast.results import Interval


def frame(columns: dict[str, Any]) -> Any:
    """A DataFrame of columns that broadcast together. An Interval becomes two columns."""
    flat: dict[str, Any] = {}
    for name, column in columns.items():
        if isinstance(column, Interval):
            flat |= {f"{name}_lower": column.lower, f"{name}_upper": column.upper}
        else:
            flat[name] = column
    arrays = map(np.ravel, np.broadcast_arrays(*flat.values()))
    return dataframe(dict(zip(flat, arrays, strict=True)))
