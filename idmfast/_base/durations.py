"""Reads lengths of time."""

import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idmfast._base.errors import position_of, type_error, value_error
from idmfast._base.types import is_missing
from idmfast._base.validation import as_array, show

DURATIONS = (datetime.timedelta, np.timedelta64)


def read_durations(value: Any, name: str) -> NDArray[np.timedelta64] | None:
    """In microseconds, or in nanoseconds if they need that. None if these are no durations."""
    if type(value) is float or type(value) is int:
        return None
    array = as_array(value, name)
    if array.dtype.hasobject and any(isinstance(x, DURATIONS) for x in array.flat):
        items = [_duration(x, name, position_of(i, array.shape)) for i, x in enumerate(array.flat)]
        array = np.array(items).reshape(array.shape)
    if array.dtype.kind != "m":
        return None
    if np.isnat(array).any():
        where = position_of(np.isnat(array).argmax(), array.shape)
        raise value_error(f"{name} has a missing value (NaT)", where)
    if np.datetime_data(array.dtype)[0] in ("Y", "M", "generic"):
        raise TypeError(f"{name} has dtype {array.dtype}, whose unit has no fixed length")
    coarse = array.astype("m8[us]")
    return coarse if (coarse == array).all() else array.astype("m8[ns]")


def _duration(item: Any, name: str, position: Any) -> np.timedelta64:
    if is_missing(item):
        return np.timedelta64("NaT", "us")
    if not isinstance(item, DURATIONS):
        raise type_error(f"{name} mixes durations with {show(item)}", position)
    return item.to_numpy() if hasattr(item, "to_numpy") else np.timedelta64(item)


def forever(dtype: np.dtype[Any]) -> Any:
    """Infinity, or the longest duration that the type holds."""
    return np.array(np.iinfo(np.int64).max).astype(dtype)[()] if dtype.kind == "m" else np.inf
