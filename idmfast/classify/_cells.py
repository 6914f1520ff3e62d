"""Reads a few rows of a frame cell by cell, which is quicker than column by column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from idmfast._base import frames


def to_objects(frame: Any, *, expect_categoricals: bool) -> NDArray[Any] | None:
    """Each cell of a few rows as a Python object; None if Python cannot hold some time."""
    frame, name = frames.unwrapped(frame)
    try:
        if name == "pandas.DataFrame":
            # Even a look at the dtypes takes as long as reading a row of numbers.
            if expect_categoricals and 4 * _categoricals_in(frame) > frame.shape[1]:
                return _pandas_objects(frame)
            return frame.to_numpy(object)
        if name == "pyarrow.Table":
            cells = (cell for column in frame.columns for cell in _arrow_cells(column))
            return np.fromiter(cells, object).reshape(frame.shape[::-1]).T
        for j, dtype in enumerate(frame.dtypes):
            is_fine = getattr(dtype, "time_unit", "") == "ns" or type(dtype).__name__ == "Time"
            if is_fine and any(x and x % 1000 for x in frame.to_series(j).to_physical().to_list()):
                return None
        cells = (cell for row in frame.rows() for cell in row)
        return np.fromiter(cells, object).reshape(frame.shape)
    except (ValueError, OverflowError):
        return None


def _arrow_cells(column: Any) -> list[Any]:
    if type(column.type).__name__ == "Time64Type":
        column = column.cast("time64[us]")  # which refuses to drop nanoseconds
    return column.to_pylist()


def _categoricals_in(frame: Any) -> int:
    return sum(type(dtype).__name__ == "CategoricalDtype" for dtype in frame.dtypes.to_numpy())


def _pandas_objects(frame: Any) -> NDArray[Any]:
    arrays = (column.array for _, column in frame.items())
    cells = (cell for array in arrays for cell in _cells_of(array))
    return np.fromiter(cells, object).reshape(frame.shape[::-1]).T


def _cells_of(array: Any) -> Any:
    if array.dtype.name != "category":
        return array.to_numpy(object, na_value=None)
    # pandas would convert all the categories, however few of them occur.
    categories, codes = array.categories.array, array.codes.tolist()
    used = [code for code in set(codes) if code >= 0]
    if getattr(categories.dtype, "storage", "") == "pyarrow" and categories.dtype.type is str:
        texts = categories.__arrow_array__()
        labels = [texts[code].as_py() for code in used]
    else:
        labels = categories[used].astype(object)
    return map(dict(zip(used, labels, strict=True)).get, codes)
