"""When two values are the same label."""

import datetime
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idmfast._base.types import Array, Label, is_missing
from idmfast._base.validation import show
from idmfast._kernels.labels import hashing


def python_label(label: Any) -> Label:
    """The Python value that a NumPy or Arrow scalar stands for. None for anything missing."""
    if type(label) is str or type(label) is int:
        return label
    if isinstance(label, tuple):
        return tuple(map(python_label, label))
    if hasattr(label, "as_py"):
        return python_label(label.as_py())
    if is_missing(label):
        return None
    if isinstance(label, np.float32):
        return label_key(float(label))
    if isinstance(label, np.datetime64 | np.timedelta64):
        return python_times(np.array([label]))[0]
    return label.item() if isinstance(label, np.generic) else label


def python_times(times: NDArray[Any]) -> list[Label]:
    """Python's datetimes or timedeltas, except where those cannot hold the value."""
    if times.dtype.kind == "m" and np.datetime_data(times.dtype)[0] in "YM":
        return [None if np.isnat(time) else time for time in times]
    coarse = times.astype(f"{times.dtype.kind}8[us]")
    labels = coarse.tolist()
    for i in np.flatnonzero((coarse != times) & ~np.isnat(times)):
        labels[i] = times[i]
    return labels


def label_key(label: Any) -> Label:
    """One spelling for the tidy labels that mean the same but are unequal or hash differently."""
    kind = type(label)
    if kind is str or kind is int:
        return label
    if kind is tuple:
        return tuple(map(label_key, label))
    if kind is float:
        # 0.1 is one label as a double, as a float32, and as that float32 widened again.
        widened = abs(label) < 2**24 and float(np.float32(label)) == label
        return float(str(np.float32(label))) if widened else label
    if kind is datetime.date:
        return datetime.datetime.combine(label, datetime.time())
    if getattr(label, "nanosecond", 0) or getattr(label, "nanoseconds", 0):
        return python_label(label.to_numpy())
    if isinstance(label, datetime.datetime) and label.tzinfo and 1 < label.year < 9999:
        return label.astimezone(datetime.UTC)  # Python takes the hour that repeats in autumn as one
    return label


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


def are_plain(labels: list[Any]) -> bool:
    """Whether each is its own key: text, an integer, a boolean, or a tuple of those."""
    types = set(map(type, labels))
    if types == {tuple}:
        types = set(map(type, itertools.chain.from_iterable(labels)))
    return types <= {str, int, bool, bytes}


def are_naive_times(labels: list[Any]) -> bool:
    """Whether all have one type of time without a zone, so that unequal ones are distinct."""
    types = set(map(type, labels))
    if types == {datetime.datetime}:
        return not any(map(operator.attrgetter("tzinfo"), labels))
    return types in ({datetime.date}, {datetime.timedelta})


def refuse_respelt(labels: Iterable[Label], is_known: Callable[[Any], bool], name: str) -> None:
    """A known label in another type would pass for unseen, and its counts would be lost."""
    for label in labels:
        for other in _in_other_types(label):
            if is_known(other) and not is_known(label):
                raise ValueError(
                    f"{name} has the unknown label {show(label)}, which spells the known "
                    f"{show(other)} in another type; convert one of them"
                )


def _in_other_types(label: Any) -> Iterator[Any]:
    if isinstance(label, tuple):
        choices = itertools.product(*([part, *_in_other_types(part)] for part in label))
        yield from itertools.islice(choices, 1, 256)
    elif isinstance(label, str):
        yield label.encode(errors="replace")
        yield from _parsed(label)
    elif isinstance(label, bytes):
        yield label.decode(errors="replace")
    elif isinstance(label, datetime.date):
        time: Any = label_key(label)
        if isinstance(time, datetime.datetime):
            yield from (str(time), time.isoformat())
            if time.time() == datetime.time():
                yield str(time.date())
    elif isinstance(label, bool):
        yield from (str(label), str(label).lower())
    elif type(label) is int:
        yield from (f"{label}", f"{label}.0") if abs(label) < 10**100 else ()
    elif label is not None:
        yield str(label)


def _parsed(text: str) -> Iterator[Any]:
    """Only as Python would print it, since "007" may well be another code than 7."""
    if text.lower() in ("true", "false"):
        yield text.lower() == "true"
    if text[:1].isdigit() or text[:1] == "-":
        for parse in (int, float):
            with suppress(ValueError):
                if str(parse(text)) == text:
                    yield parse(text)
        if text[4:5] == "-":
            with suppress(ValueError):
                yield datetime.datetime.fromisoformat(text)
