"""Labels of categories and groups: how they are told apart, ordered and found."""

import datetime
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idmfast._kernels import keys
from idmfast._numbers import position_of, show
from idmfast._types import Label, Positions, is_missing, is_pandas, is_pandas_column

ABSENT = -1


def tidy(label: Any) -> Label:
    """The Python value that a NumPy scalar stands for. None for anything missing."""
    if type(label) is str or type(label) is int:
        return label
    if is_missing(label):
        return None
    if isinstance(label, np.float32 | np.float16):
        return float(str(label))  # 0.1 in any width is the label 0.1
    if isinstance(label, np.datetime64 | np.timedelta64):
        coarse = label.astype(f"{label.dtype.char}8[us]")
        return coarse.item() if coarse == label else label
    return label.item() if isinstance(label, np.generic) else label


def key_of(label: Label) -> Label:
    """One spelling for the tidy labels that mean the same but hash differently."""
    if type(label) is datetime.date:
        return datetime.datetime.combine(label, datetime.time())
    return tidy(label.to_numpy()) if getattr(label, "nanosecond", 0) else label  # type: ignore[attr-defined]


class Labels:
    """Distinct labels in a fixed order.

    `given_order` says whether the caller chose it, and so can match input to it by position.
    """

    def __init__(self, values: range | NDArray[np.int64] | list[Label], given_order: bool) -> None:
        if isinstance(values, list) and values:
            values = _as_integers(values)
        if isinstance(values, np.ndarray) and np.array_equal(values, np.arange(len(values))):
            values = range(len(values))
        self.values = values
        self.given_order = given_order or isinstance(values, range)

    @staticmethod
    def default(size: int) -> "Labels":
        return Labels(range(size), True)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, position: int) -> Label:
        return tidy(self.values[position])

    @cached_property
    def as_tuple(self) -> tuple[Label, ...]:
        return tuple(self.values.tolist() if isinstance(self.values, np.ndarray) else self.values)

    def as_array(self) -> NDArray[Any]:
        if isinstance(self.values, list):
            return np.fromiter(self.values, object, len(self))
        return self.values if isinstance(self.values, np.ndarray) else np.arange(len(self))

    def stored(self) -> int | list[Label]:
        return len(self) if isinstance(self.values, range) else list(self.as_tuple)

    @staticmethod
    def restored(stored: int | list[Label], given_order: bool) -> "Labels":
        return Labels(range(stored) if isinstance(stored, int) else stored, given_order)

    @cached_property
    def _by_label(self) -> dict[Label, int]:
        return {key_of(label): position for position, label in enumerate(self.as_tuple)}

    @cached_property
    def _by_integer(self) -> keys.KeyTable:
        return keys.KeyTable(self.as_array())

    def position(self, label: Label) -> int:
        """Where a tidy label stands, or ABSENT."""
        if not isinstance(self.values, range):
            return self._by_label.get(key_of(label), ABSENT)
        candidate = hash(label)  # a number equal to a small integer hashes to it
        return candidate if 0 <= candidate < len(self) and label == candidate else ABSENT

    def positions(self, data: Any, name: str) -> Positions:
        """Where each label of an array stands, or ABSENT. Missing labels are refused."""
        column = label_column(data, name)
        if isinstance(column, np.ndarray):
            if column.dtype == np.int64 and not isinstance(self.values, list):
                return self._integer_positions(column)
            if column.dtype == object and isinstance(self.values, list):
                with suppress(TypeError):  # an unhashable label gets its message below
                    found = keys.find_objects(self._by_label, column.ravel().tolist())
                    if found.min(initial=0) != ABSENT:
                        return found.reshape(column.shape)
        codes, distinct = factorize(column, name)
        refuse_missing(codes, name)
        return np.asarray(self.positions_of(distinct)[codes])

    def positions_of(self, other: "Labels") -> Positions:
        if not (isinstance(self.values, list) or isinstance(other.values, list)):
            return self._integer_positions(other.as_array())
        return np.fromiter(map(self.position, other.as_tuple), np.intp, len(other))

    def _integer_positions(self, column: NDArray[np.int64]) -> Positions:
        if isinstance(self.values, range):
            return np.where(column.view(np.uint64) < len(self), column, ABSENT)
        return self._by_integer.find(column)

    def take(self, positions: Positions, given_order: bool = False) -> "Labels":
        if isinstance(self.values, list):
            return Labels([self.values[i] for i in positions.tolist()], given_order)
        values = positions if isinstance(self.values, range) else self.values[positions]
        return Labels(values.astype(np.int64), given_order)

    def selected(self, positions: Positions) -> "Labels | None":
        """The labels of an indexed batch; None if it has other axes, or a row twice."""
        distinct = positions.ndim == 1 and len(np.unique(positions)) == len(positions)
        return self.take(positions) if distinct else None

    def sorting(self) -> Positions:
        """The order that sorts the labels; their own if they cannot be compared."""
        if not isinstance(self.values, list):
            return np.argsort(self.as_array())
        try:
            return np.array(sorted(range(len(self)), key=self.values.__getitem__), np.intp)  # type: ignore[arg-type]
        except TypeError:
            return np.arange(len(self))

    def sorted(self) -> "Labels":
        return self.take(self.sorting())

    def followed_by(self, other: "Labels") -> "Labels":
        if isinstance(self.values, list) or isinstance(other.values, list):
            return Labels([*self.as_tuple, *other.as_tuple], False)
        return Labels(np.concatenate([self.as_array(), other.as_array()]), False)

    def lacking(self, other: "Labels") -> "Labels":
        """The labels of `other` that are not among these."""
        return other.take(np.flatnonzero(self.positions_of(other) == ABSENT))

    def union(self, other: "Labels") -> "Labels":
        """All labels, sorted, so that the order in which they arrive leaves no trace."""
        new = self.lacking(other)
        return self.followed_by(new).sorted() if len(new) else self

    def __repr__(self) -> str:
        shown = [show(self[i]) for i in range(min(len(self), 6))]
        return f"[{', '.join(shown)}{', ...' if len(self) > 6 else ''}]"


def _as_integers(labels: list[Any]) -> Any:
    """An int64 array if that holds the labels exactly; else the list."""
    if set(map(type, labels)) <= {int, float}:
        with suppress(OverflowError, ValueError):
            integers = np.array(labels, np.int64)
            if integers.tolist() == labels:
                return integers
    return labels


def label_column(data: Any, name: str) -> Any:
    """Labels as a NumPy array (int64 for integers) or a pandas extension array."""
    if is_pandas_column(data):
        if not isinstance(data.dtype, np.dtype):
            return getattr(data, "array", data)
        data = data.to_numpy()
    elif is_pandas(data, "DataFrame") or isinstance(data, Mapping):
        raise TypeError(f"{name} must be a sequence of labels, got a {type(data).__name__}")
    elif isinstance(data, np.ndarray):
        if type(data) is not np.ndarray and np.ma.is_masked(data):
            items = np.fromiter(np.ravel(data), object, data.size)
            items[np.ma.getmaskarray(data).ravel()] = None
            return items.reshape(data.shape)
    elif is_one_label(data):
        return np.fromiter([data], object, 1).reshape(())
    else:
        items = _as_integers(list(data))
        return items if isinstance(items, np.ndarray) else np.fromiter(items, object, len(items))
    array = np.asarray(data)
    if array.dtype.kind == "i" or (array.dtype.kind == "u" and array.max(initial=0) < 2**63):
        return array.astype(np.int64, copy=False)
    return array


def is_one_label(value: Any) -> bool:
    """Strings and tuples are labels, although they can be iterated."""
    if isinstance(value, np.ndarray):
        return False
    return isinstance(value, str | bytes | tuple) or not (
        isinstance(value, Sequence | Set) or is_pandas_column(value) or _is_stream(value)
    )


def _is_stream(value: Any) -> bool:
    return hasattr(value, "__next__") or isinstance(value, type({}.values()))


def label_sequence(data: Any, name: str) -> Any:
    """The same for an argument that always holds many labels, so a tuple is a sequence."""
    if isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise TypeError(f"{name} must be a sequence of labels, got {show(data)}")
    column = label_column(list(data) if is_one_label(data) and not _is_table(data) else data, name)
    if column.ndim != 1:
        raise ValueError(f"{name} must have one axis, got shape {column.shape}")
    return column


def _is_table(data: Any) -> bool:
    return isinstance(data, Mapping) or is_pandas(data, "DataFrame")


def factorize(column: Any, name: str) -> tuple[Positions, Labels]:
    """The code of each label (ABSENT if missing), and the labels by first appearance."""
    distinct: Any
    if not isinstance(column, np.ndarray):
        codes, distinct = column.factorize()
        distinct = np.asarray(distinct)
    elif column.dtype.hasobject or not column.itemsize:
        codes, distinct = _number_objects(column.ravel().tolist(), name)
    else:
        table = keys.KeyTable(column)
        codes, distinct = table.codes, table.distinct()
        if distinct.dtype == np.int64:
            return codes.reshape(column.shape), Labels(distinct, False)
    if isinstance(distinct, np.ndarray) and distinct.dtype.char not in "efMm":
        distinct = distinct.tolist()
    # Spellings of one label, or of missing, merge here, where there are few.
    merged: dict[Label, tuple[int, Label]] = {None: (ABSENT, None)}
    recode = [
        merged.setdefault(key_of(label), (len(merged) - 1, label))[0]
        for label in map(tidy, distinct)
    ]
    labels = Labels([label for _, label in merged.values()][1:], False)
    return np.array([*recode, ABSENT], np.intp)[codes].reshape(column.shape), labels


def _number_objects(items: list[Any], name: str) -> tuple[Positions, list[Label]]:
    try:
        return keys.number_objects(items)
    except TypeError:
        if any(item is np.ma.masked for item in items):
            return _number_objects([None if x is np.ma.masked else x for x in items], name)
        for i, item in enumerate(items):
            check_hashable(item, name, f" at position {i}")
        raise


def check_hashable(label: Any, name: str, where: str = "") -> None:
    try:
        hash(label)
    except TypeError:
        raise TypeError(f"{name} must hold hashable labels, got {show(label)}{where}") from None


def refuse_missing(codes: Positions, name: str) -> None:
    if codes.min(initial=0) == ABSENT:
        where = position_of(int(np.argmin(codes)), codes.shape)
        raise ValueError(f"{name} has a missing value (None, NaN or NA){where}, which is no label")


def refuse_duplicates(codes: Positions, labels: Labels, name: str) -> None:
    present = np.flatnonzero(codes != ABSENT)
    if len(present) > len(labels):
        repeat = present[np.argmax(codes[present] != np.arange(len(present)))]
        raise ValueError(
            f"{name} has the duplicate label {show(labels[codes[repeat]])} at position {repeat}"
        )


def read_label(label: Any, name: str) -> Label:
    check_hashable(label, name)
    if is_missing(label):
        raise ValueError(f"{name} is a missing value (None, NaN or NA), which is no label")
    return tidy(label)


def read_labels(data: Any, name: str, *, given_order: bool = True) -> Labels:
    """Distinct labels that the caller listed. A set has no order, and is sorted."""
    codes, labels = factorize(label_sequence(data, name), name)
    refuse_missing(codes, name)
    refuse_duplicates(codes, labels, name)
    if isinstance(data, set | frozenset):
        return labels.sorted()
    return Labels(labels.values, given_order)


def declared_categories(column: Any) -> Labels | None:
    """The whole list behind a pandas categorical, observed or not."""
    dtype: Any = getattr(column, "dtype", None)
    if not is_pandas(dtype, "CategoricalDtype"):
        return None
    return read_labels(dtype.categories, "categories", given_order=bool(dtype.ordered))
