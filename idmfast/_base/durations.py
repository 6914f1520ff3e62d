"""Reads lengths of time."""

import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idmfast._base.errors import position_of, type_error, value_error
from idmfast._base.types import is_missing
from idmfast._base.validation import as_array, show

LONGEST = 2**63 - 1
DURATIONS = (datetime.timedelta, np.timedelta64)


def read_durations(value: Any, name: str) -> NDArray[np.timedelta64] | None:
    """In microseconds, or in nanoseconds if they need that. None if these are no durations."""
    if isinstance(value, float) or type(value) is int:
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
    coarse, is_whole = in_unit(array, np.dtype("m8[us]"))
    return coarse if is_whole.all() else in_unit(array, np.dtype("m8[ns]"))[0]


def in_unit(durations: Any, dtype: np.dtype[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Rounded down, and whether that lost nothing. One too long becomes the longest."""
    own, wanted = (np.ones((), np.int64).astype(x) for x in (durations.dtype, dtype))
    ticks = np.asarray(durations.astype(np.int64))
    if own < wanted:
        whole, rest = np.divmod(ticks, wanted // own)
        return np.asarray(whole).astype(dtype), np.asarray(rest == 0)
    most = LONGEST // int(own // wanted)
    scaled = ticks.clip(-most, most) * (own // wanted)
    longest = np.where(np.abs(ticks) > most, np.sign(ticks) * LONGEST, scaled)
    return longest.astype(dtype), np.ones(ticks.shape, bool)


def _duration(item: Any, name: str, position: Any) -> np.timedelta64:
    if is_missing(item):
        return np.timedelta64("NaT", "us")
    if not isinstance(item, DURATIONS):
        raise type_error(f"{name} mixes durations with {show(item)}", position)
    if isinstance(item, np.timedelta64):
        return item
    if hasattr(item, "to_numpy"):
        return item.to_numpy()
    return np.timedelta64(min(max(item // datetime.timedelta.resolution, -LONGEST), LONGEST), "us")


def in_days(durations: Any) -> Any:
    """The longest duration that a type holds stands for infinity."""
    is_forever = np.asarray(durations).view(np.int64) == LONGEST
    return np.where(is_forever, np.inf, durations / np.timedelta64(1, "D"))[()]
