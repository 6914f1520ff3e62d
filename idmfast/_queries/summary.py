"""Tidy tables of results."""

from typing import Any

import numpy as np

from idmfast._base.result_frames import LabelCells, dataframe, flat_columns
from idmfast.results import Interval


def frame(columns: dict[str, Any]) -> Any:
    """A DataFrame of columns that broadcast together. An Interval becomes two columns.

    So do tuples become several. One whose name is taken gets that of the whole in front.
    """
    named: list[tuple[str, Any, Any]] = []
    for name, column in columns.items():
        if isinstance(column, Interval):
            parts = [(f"{name}_lower", column.lower), (f"{name}_upper", column.upper)]
            named += [("", *part) for part in parts]
        else:
            cells = column if isinstance(column, LabelCells) else LabelCells(np.asarray(column))
            split = flat_columns(name, cells)
            named += [(name if x is not cells.values else "", own, x) for own, x in split]
    fixed, flat = {own for whole, own, _ in named if not whole}, {}
    for whole, own, values in named:
        title = own
        while whole and (title in fixed or title in flat):
            title = f"{whole}_{title}"
        flat[title] = values
    arrays = map(np.ravel, np.broadcast_arrays(*flat.values()))
    return dataframe(dict(zip(flat, arrays, strict=True)))
