"""One column of X: what kind of values it holds, and those values as numbers or codes."""

import datetime
import enum
import math
import numbers
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from idmfast._base import frames
from idmfast._base.errors import add_advice, type_error
from idmfast._base.types import Array, Label, is_missing
from idmfast._base.validation import FINITE, as_array, as_floats, refuse, show
from idmfast._kernels.classify import features
from idmfast._kernels.labels.hashing import label_key
from idmfast._labels.coded import Coded
from idmfast._labels.columns import coded_sequence
from idmfast._labels.index import ABSENT, Labels
from idmfast._labels.spelling import other_kind, strange_kinds


class Kind(enum.IntEnum):
    """Stored models hold these numbers."""

    EMPTY = 0  # nothing but missing values
    CATEGORIES = 1
    BOOLEANS = 2
    NUMBERS = 3
    TIMES = 4
    ZONED_TIMES = 5
    DURATIONS = 6
    QUANTITIES = 7  # numbers, times or durations; older formats did not record which

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")

    def admits(self, found: "Kind") -> bool:
        """Whether values of the kind `found` can stand in a column of this kind."""
        if self is Kind.QUANTITIES:
            return found is not Kind.CATEGORIES
        return found in (self, Kind.EMPTY) or {self, found} == {Kind.BOOLEANS, Kind.NUMBERS}


class Categories(NamedTuple):
    labels: Labels
    is_named: bool = True  # whether the caller vouches for them; those of a stored model stand


def refuse_other_kind(known: Labels, column: Coded, unseen: Labels, name: str) -> None:
    """As every model does, but in a classifier's words, and with the row."""
    if strange_kinds(unseen.kinds, known.kinds):
        label, held = other_kind(unseen.as_tuple, known.kinds)
        row = int((column.positions() == column.labels.position(label)).argmax())
        problem = f"{name} held {held} in training, but has {show(label)}"
        raise type_error(problem, row, ", which is of another type")


ORIGINS: dict[Kind, Any] = {
    Kind.TIMES: datetime.datetime(1970, 1, 1),
    Kind.ZONED_TIMES: datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC),
    Kind.DURATIONS: datetime.timedelta(),
}

# Numbers of any type, with NaN for missing and seconds for times; or the labels of categories.
Column: TypeAlias = Array | Coded


def kind_of(label: Any) -> Kind:
    if isinstance(label, bool):
        return Kind.BOOLEANS
    if isinstance(label, datetime.timedelta | np.timedelta64):
        return Kind.DURATIONS
    if isinstance(label, numbers.Real | Decimal):
        return Kind.NUMBERS
    if isinstance(label, datetime.date | np.datetime64):
        return Kind.ZONED_TIMES if getattr(label, "tzinfo", None) else Kind.TIMES
    return Kind.CATEGORIES


def canonical(labels: Labels) -> Labels:
    """Sorted, even if of mixed types, so that nothing depends on the order of the rows."""
    if labels.are_objects and len(set(map(type, labels.as_tuple))) > 1:
        labels = Labels(sorted(labels.as_tuple, key=repr), given_order=False)
    return labels.sorted()


def coded_column(column: Any, name: str) -> Coded:
    try:
        return coded_sequence(column, name).observed()
    except TypeError as error:
        add_advice(error, ": each argument must be a string or a number")
        raise


def by_type(column: Any, name: str) -> tuple[Kind, Column]:
    """Categories, unless all its values are of one other kind."""
    letter = frames.kind_of(column)
    if letter in "biuf":
        array = as_array(column, name)
        values = array if letter != "f" else _finite(as_floats(array, name), name)
        kind = Kind.BOOLEANS if letter == "b" else Kind.NUMBERS
    elif letter in "mM":
        values = _seconds(as_array(column, name))
        times = Kind.ZONED_TIMES if frames.has_zone(column) else Kind.TIMES
        kind = Kind.DURATIONS if letter == "m" else times
    elif _holds_objects(column) and (found := features.unboxed(np.asarray(column))):
        kind, values = Kind.BOOLEANS if found[1] else Kind.NUMBERS, _finite(found[0], name)
    else:
        coded = coded_column(column, name)
        kind = _common_kind(coded.labels)
        if kind is Kind.CATEGORIES:
            return kind, coded
        values = _finite(
            np.append(_as_numbers(coded.labels, kind), np.nan)[coded.positions()], name
        )
    is_empty = math.isnan(values[0]) and np.isnan(values).all()
    return Kind.EMPTY if is_empty else kind, values


def _holds_objects(column: Any) -> bool:
    return getattr(column, "dtype", None) is np.dtype(object)


def seconds_in(cell: Any, kind: Kind) -> Any:
    """A cell of a column of times as its number, or None. NotImplemented needs a closer look."""
    if type(cell) is datetime.date:
        cell = datetime.datetime.combine(cell, datetime.time())
    if not isinstance(cell, datetime.datetime | datetime.timedelta) or cell != cell:
        return None if is_missing(cell) else NotImplemented
    if kind_of(cell) is not kind or getattr(cell, "nanosecond", getattr(cell, "nanoseconds", 0)):
        return NotImplemented
    elapsed = cell - ORIGINS[kind]
    return ((elapsed.days * 86_400 + elapsed.seconds) * 10**6 + elapsed.microseconds) / 10**6


def as_kind(column: Any, kind: Kind, name: str) -> Array:
    """The numbers of a column that held this kind of quantity in training."""
    found, values = by_type(column, name)
    if isinstance(values, Coded):
        label, row = _first(values, lambda x: not kind.admits(kind_of(x)) or isinstance(x, str))
        refuse_change(kind, label, row, name)
    wrong = None if kind.admits(found) else ~np.isnan(values)
    if kind is Kind.BOOLEANS and found is Kind.NUMBERS:
        wrong = is_no_boolean(values)
    if wrong is not None and wrong.any():
        row = int(wrong.argmax())
        cell = coded_column(frames.take_rows(column, slice(row, row + 1)), name)
        refuse_change(kind, cell.labels[0], row, name)
    return values


def is_no_boolean(values: Array) -> Any:
    return (values != 0) & (values != 1) & ~np.isnan(values)


def refuse_change(kind: Kind, value: Any, row: int, name: str) -> NoReturn:
    held = Kind.NUMBERS if kind is Kind.QUANTITIES else kind
    shown = value if isinstance(value, datetime.date | datetime.timedelta) else show(value)
    raise type_error(f"{name} held {held} in training, but has {shown}", row)


def _first(column: Coded, is_wanted: Callable[[Label], bool]) -> tuple[Label, int]:
    """The first cell whose label is wanted, and its row."""
    wanted = np.array([*map(is_wanted, column.labels.as_tuple), False])
    positions = column.positions()
    row = int(wanted[positions].argmax() if wanted.any() else (positions != ABSENT).argmax())
    return column.labels[positions[row]], row


def _common_kind(labels: Labels) -> Kind:
    if not labels.are_objects and len(labels):
        return kind_of(labels[0])
    kinds = set(map(kind_of, labels.as_tuple)) or {Kind.EMPTY}
    if kinds == {Kind.BOOLEANS, Kind.NUMBERS}:
        return Kind.NUMBERS
    return kinds.pop() if len(kinds) == 1 else Kind.CATEGORIES


def _as_numbers(labels: Labels, kind: Kind) -> Array:
    if kind in (Kind.EMPTY, Kind.BOOLEANS, Kind.NUMBERS):
        return as_floats(labels.as_array(), "")
    keys: Any = map(label_key, labels.as_tuple)
    return _seconds(np.array([nanoseconds // 1000 for _, nanoseconds in keys], "m8[us]"))


def _seconds(times: Any) -> Array:
    if np.datetime_data(times.dtype)[0] in ("Y", "M"):  # which NumPy will not divide by seconds
        times = times.astype(f"{times.dtype.kind}8[s]")
    return (times - np.zeros(1, times.dtype)) / np.timedelta64(1, "s")


def _finite(values: Array, name: str) -> Array:
    if not features.are_finite_or_missing(values[:, None]):
        refuse(np.where(np.isnan(values), 0, values), name, FINITE)
    return values
