"""Zoned times that Python's own type cannot hold: as labels, and as plain values for storage."""

import datetime
import itertools
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from idmfast._base.types import Label


@dataclass(frozen=True)
class ZonedInstant:
    """Stands in for a Timestamp where pandas is not installed."""

    asm8: np.datetime64  # in UTC
    tzinfo: datetime.tzinfo = field(compare=False)


def fine_time(utc: np.datetime64, zone: datetime.tzinfo) -> Label:
    try:
        import pandas
    except ImportError:
        return ZonedInstant(utc, zone)
    return pandas.Timestamp(utc, tz="UTC").tz_convert(zone)


def packed(labels: list[Any]) -> list[Any]:
    """With a dict, which no label can be, for each such time."""
    has_any = any(x.__name__ in ("Timestamp", "ZonedInstant") for x in _types_in(labels))
    return list(map(_packed, labels)) if has_any else labels


def unpacked(stored: list[Any]) -> list[Any]:
    return list(map(_unpacked, stored)) if dict in _types_in(stored) else stored


def _types_in(labels: list[Any]) -> set[type]:
    if tuple not in (types := set(map(type, labels))):
        return types
    return types | _types_in([*itertools.chain(*(x for x in labels if type(x) is tuple))])


def _packed(label: Any) -> Any:
    if type(label) is tuple:
        return tuple(map(_packed, label))
    is_fine = hasattr(label, "asm8") and getattr(label, "tzinfo", None)
    return {"utc": label.asm8, "zone": label.tzinfo} if is_fine else label


def _unpacked(entry: Any) -> Any:
    if type(entry) is tuple:
        return tuple(map(_unpacked, entry))
    return fine_time(**entry) if type(entry) is dict and "utc" in entry else entry
