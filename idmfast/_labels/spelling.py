"""The Python value that a label is shown as, and the checks on a label that is not yet known.

When two values are the same label is the kernel's to say, by `label_key`.
"""

import datetime
import inspect
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from idmfast._base.types import Array, Label
from idmfast._base.validation import show
from idmfast._kernels.labels import hashing
from idmfast._kernels.labels.hashing import kinds_of, label_key
from idmfast._labels.stores import typed_times

Kinds = set[tuple[tuple[int, ...], str]]
PLAIN = str, int, bool, bytes, datetime.date, datetime.datetime, datetime.timedelta


def python_label(label: Any) -> Label:
    """The Python value that a NumPy, pandas or Arrow scalar stands for. None if it is missing."""
    if type(label) in PLAIN:
        return label
    if isinstance(label, tuple):
        return tuple(map(python_label, label))
    if hasattr(label, "as_py"):
        return python_label(label.as_py())
    if type(label).__hash__ is not None or label is np.ma.masked:
        if (key := label_key(label)) is None:
            return None
        if isinstance(label, np.float32):
            return float(key)  # type: ignore[arg-type]
    if isinstance(label, datetime.datetime) and not getattr(label, "nanosecond", 1):
        return label.to_pydatetime() if 0 < label.year < 10_000 else label  # type: ignore[attr-defined]
    if hasattr(label, "asm8") and not getattr(label, "tzinfo", None):
        label = label.asm8
    if isinstance(label, np.datetime64 | np.timedelta64):
        return (typed_times(np.array([label])) or [label])[0]
    return label.item() if isinstance(label, np.generic) else label


def as_printed(values: Array) -> Array:
    """Widened float32 values as the decimals that they print as: 0.1 for 0.100000001."""
    typed = np.array(values)
    narrow = typed.clip(-(2**24), 2**24).astype(np.float32)
    widened = (narrow == typed) & (typed != np.floor(typed))
    singles = np.asarray(narrow)[widened]
    printed = hashing.shortest_decimals(singles)
    if (is_tiny := np.isnan(printed)).any():
        printed[is_tiny] = singles[is_tiny].astype(str).astype(float)
    typed[widened] = printed
    return typed


def strange_kinds(kinds: Kinds, known: Kinds) -> Kinds:
    """Those in whose place the known labels are all of one other kind."""
    return {x for x in kinds - known if sum(place == x[0] for place, _ in known) == 1}


def other_kind(unseen: Sequence[Label], known: Kinds) -> tuple[Label, str]:
    """The first of these that has a strange kind, and the kind that is known in that place."""
    label = next(x for x in unseen if strange_kinds(kinds_of([x]), known))
    place = min(strange_kinds(kinds_of([label]), known))[0]
    held, parts = dict(known)[place], [i for i in place if i >= 0]
    return label, f"tuples with {held} at index {parts[0]}" if parts else held


def warn_of_twins(twins: tuple[Label, Label], name: str) -> None:
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("idmfast."):
        level, frame = level + 1, frame.f_back
    warnings.warn(
        f"{name} has the label {show(twins[1])}, which differs from {show(twins[0])} only in case "
        "or surrounding spaces; they count as two labels, so tidy them if they are one",
        stacklevel=level,
    )
