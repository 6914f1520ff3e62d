"""An ordered list of labels, for categories or groups."""

import operator
from contextlib import suppress
from functools import cached_property
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from idmfast._base.errors import Position, value_error
from idmfast._base.types import Label, Positions
from idmfast._base.validation import show
from idmfast._kernels.labels import hashing
from idmfast._kernels.labels.hashing import TextTable, encode_strings
from idmfast._labels.spelling import are_plain, label_key, python_label, refuse_respelt

ABSENT = -1
# Integers and text are held without a Python object for each. A list is for any other labels.
Values: TypeAlias = range | NDArray[np.int64] | TextTable | list[Label]
Fields: TypeAlias = tuple[Label, ...] | None
# An integer stands for the labels 0, 1, ... A range or an array is a numbering.
Stored: TypeAlias = int | list[Label] | range | NDArray[np.int64]


class Labels:
    """Labels in a fixed order. They are distinct, unless they are values that a query asked twice.

    `given_order` says whether the caller chose it, and so can match input to it by position.
    `fields` names the places of tuples that are a frame's rows, so that those match by name too.
    `is_numbering` marks the positions that stand in for labels along a batch that was given none.
    A caller's own labels may be 0, 1, ... too.
    """

    index_names: Fields = None  # of the pandas index that they were, for tables of results

    def __init__(
        self, values: Values, given_order: bool, fields: Fields = None, is_numbering: bool = False
    ) -> None:
        if isinstance(values, list) and values:
            texts = encode_strings(values)
            values = texts[1] if texts and len(texts[1]) == len(values) else as_integers(values)
        if isinstance(values, np.ndarray) and _are_numbering(values):
            values = range(len(values))
        self.values, self.fields, self.is_numbering = values, fields, is_numbering
        self.given_order = given_order or isinstance(values, range)

    @staticmethod
    def default(size: int) -> "Labels":
        return Labels(range(size), given_order=True)

    @staticmethod
    def numbering(size: int) -> "Labels":
        return Labels(range(size), True, None, True)

    @property
    def is_plain_numbering(self) -> bool:
        """Whether it is one that no indexing has thinned or reordered."""
        return self.is_numbering and isinstance(self.values, range)

    def __reduce__(self) -> tuple[Any, ...]:
        """For Dask's workers, without the hash tables. No stored model holds this class."""
        values = self.values.tolist() if isinstance(self.values, TextTable) else self.values
        return Labels, (values, self.given_order, self.fields, self.is_numbering)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, position: int) -> Label:
        return python_label(self.values[position])

    @property
    def are_integers(self) -> bool:
        return isinstance(self.values, range | np.ndarray)

    @property
    def has_tuples(self) -> bool:
        return isinstance(self.values, list) and tuple in map(type, self.values)

    @cached_property
    def as_tuple(self) -> tuple[Label, ...]:
        values = self.values
        return tuple(values if isinstance(values, range | list) else values.tolist())

    def as_array(self) -> NDArray[Any]:
        if not self.are_integers:
            return np.fromiter(self.as_tuple, object, len(self))
        return self.values if isinstance(self.values, np.ndarray) else np.arange(len(self))

    def stored(self) -> Stored:
        if self.is_numbering:
            return self.values if isinstance(self.values, range) else self.as_array()
        return len(self) if isinstance(self.values, range) else list(self.as_tuple)

    def stored_with_order(self) -> tuple[Stored, bool]:
        """The arguments of `restored`."""
        return self.stored(), self.given_order

    @staticmethod
    def restored(stored: Stored, given_order: bool, fields: Fields = None) -> "Labels":
        values = range(stored) if isinstance(stored, int) else stored
        return Labels(values, given_order, fields, isinstance(stored, range | np.ndarray))

    def with_order(self, *, given: bool) -> "Labels":
        if given == self.given_order:
            return self
        return Labels(self.values, given, self.fields).named(self.index_names)

    def named(self, index_names: Fields) -> "Labels":
        """Name labels that nothing else holds yet."""
        self.index_names = index_names
        return self

    def in_fields(self, fields: Fields) -> "Labels":
        """With the places of the tuples in this order, if they have the same names."""
        if not (fields and self.fields) or fields == self.fields or set(fields) != set(self.fields):
            return self
        reorder: Any = operator.itemgetter(*map(self.fields.index, fields))
        return Labels(list(map(reorder, self.as_tuple)), self.given_order, fields)

    @cached_property
    def _keys(self) -> list[Label]:
        labels = list(self.as_tuple)
        return labels if are_plain(labels) else list(map(label_key, labels))

    @cached_property
    def _by_label(self) -> dict[Label, int]:
        return dict(zip(self._keys, range(len(self)), strict=True))

    @cached_property
    def _by_integer(self) -> hashing.KeyTable:
        return hashing.KeyTable(self.as_array())

    @cached_property
    def _places_of_distinct(self) -> Positions | None:
        """Where each integer stands, and then ABSENT. None unless one repeats."""
        table = self._by_integer
        if len(table.distinct()) == len(self):
            return None
        return np.append(np.unique(table.codes, return_index=True)[1], ABSENT)

    @cached_property
    def _types(self) -> list[set[type]]:
        """Those of the labels, or those at each place in their tuples."""
        if not isinstance(self.values, list):
            return [{int if self.are_integers else str}]
        types = set(map(type, self.values))
        if types != {tuple} or len(set(map(len, self.values))) > 1:  # type: ignore[arg-type]
            return [types]
        return [set(map(type, place)) for place in zip(*self.values, strict=True)]

    def finder(self) -> hashing.Finder:
        """For a kernel that looks up one label at a time."""
        if isinstance(self.values, TextTable):
            return hashing.Finder(self.values)
        if isinstance(self.values, list):
            return hashing.Finder(self._by_label)
        return hashing.Finder(len(self) if isinstance(self.values, range) else self._by_integer)

    def position(self, label: Label) -> int:
        """Where a tidy label stands, or ABSENT."""
        if type(self.values) is range:
            place = hash(label)  # a number equal to a small integer hashes to it
            return place if place in self.values and label == place else ABSENT
        if isinstance(self.values, TextTable):
            return self.values.position(str.__str__(label)) if isinstance(label, str) else ABSENT
        is_long = isinstance(self.values, np.ndarray) and len(self) > 1000  # a dict would be slow
        if is_long and type(label) is int and abs(label) < 2**63:
            return int(self.integer_positions(np.array([label]))[0])
        return self._by_label.get(label_key(label), ABSENT)

    def equals(self, other: "Labels") -> bool:
        """Whether both have the same labels in the same order."""
        other = other.in_fields(self.fields)
        mine, theirs = self.values, other.values
        if mine is theirs or len(mine) != len(theirs) or type(mine) is not type(theirs):
            return mine is theirs
        if isinstance(mine, TextTable) and isinstance(theirs, TextTable):
            return mine.equals(theirs)
        if isinstance(mine, list):
            return self._keys == other._keys
        return isinstance(mine, range) or np.array_equal(self.as_array(), other.as_array())

    def positions_of(self, other: "Labels") -> Positions:
        """Where each of the other's labels stands, or ABSENT."""
        other = other.in_fields(self.fields)
        if self.equals(other) or not len(other):
            return np.arange(len(other))
        if isinstance(self.values, TextTable) and isinstance(other.values, TextTable):
            return self.values.find(other.values)
        if self.are_integers and other.are_integers:
            return self.integer_positions(other.as_array())
        if isinstance(self.values, list):
            return hashing.find_objects(self._by_label, other._keys)
        return np.fromiter(map(self.position, other.as_tuple), np.intp, len(other))

    def integer_positions(self, column: NDArray[np.int64]) -> Positions:
        """For labels that are integers."""
        if isinstance(self.values, range):
            return np.where(column.view(np.uint64) < len(self), column, ABSENT)
        found = self._by_integer.find(column)
        return found if self._places_of_distinct is None else self._places_of_distinct[found]

    def refuse_respelt(self, others: "Labels", name: str) -> None:
        """Refuse any of the others that is only one of these in another type."""
        if len(self) and len(others):
            self._refuse_other_width(others.fields, name)
            is_uniform = all(len(types) == 1 and tuple not in types for types in self._types)
            if not is_uniform or self._types != others._types:
                refuse_respelt(others.as_tuple, self._has, name)

    def _refuse_other_width(self, fields: Fields, name: str) -> None:
        if fields and len(self._types) != len(fields) and tuple not in self._types[0]:
            raise ValueError(f"{name} has the columns {list(fields)}, but the labels are {self}")

    def _has(self, label: Label) -> bool:
        position = self.position(label)
        # "true" spells True, and not the 1 that equals it.
        return position != ABSENT and (type(label) is not bool or self[position] is label)

    def take(self, positions: Positions, given_order: bool = False) -> "Labels":
        return self._taken(positions, given_order).named(self.index_names)

    def _taken(self, positions: Positions, given_order: bool) -> "Labels":
        if isinstance(self.values, TextTable):
            return Labels(self.values.take(positions), given_order)
        if isinstance(self.values, list):
            taken = list(map(self.values.__getitem__, positions.tolist()))
            return Labels(taken, given_order, self.fields)
        values = positions if isinstance(self.values, range) else self.values[positions]
        return Labels(values.astype(np.int64), given_order, None, self.is_numbering)

    def selected(self, positions: Positions) -> "Labels | None":
        """The labels of an indexed batch; None if it has other axes, or a row twice."""
        distinct = positions.ndim == 1 and np.diff(np.sort(positions)).all()
        return self.take(positions) if distinct else None

    def sorting(self) -> Positions:
        """The order that sorts the labels; their own if they cannot be compared."""
        if isinstance(self.values, TextTable):
            return hashing.text_order(self.values)
        if not isinstance(self.values, list):
            return np.argsort(self.as_array(), kind="stable")
        try:
            return np.array(sorted(range(len(self)), key=self.values.__getitem__), np.intp)  # type: ignore[arg-type]
        except TypeError:
            return np.arange(len(self))

    def sorted(self) -> "Labels":
        return self.take(self.sorting())

    def followed_by(self, other: "Labels") -> "Labels":
        if not (len(self) and len(other)):
            return (self if len(self) else other).with_order(given=False)
        if isinstance(self.values, TextTable) and isinstance(other.values, TextTable):
            return Labels(self.values.followed_by(other.values), given_order=False)
        if self.are_integers and other.are_integers:
            return Labels(np.concatenate([self.as_array(), other.as_array()]), given_order=False)
        both = [*self.as_tuple, *other.in_fields(self.fields).as_tuple]
        return Labels(both, False, self.fields or other.fields)

    def lacking(self, other: "Labels") -> "Labels":
        """The labels of `other` that are not among these."""
        other = other.in_fields(self.fields)
        return other.take(np.flatnonzero(self.positions_of(other) == ABSENT))

    def union(self, other: "Labels", name: str) -> "Labels":
        """All labels, sorted, so that the order in which they arrive leaves no trace."""
        new = self.lacking(other)
        self.refuse_respelt(new, name)
        names = self.index_names if self.index_names == other.index_names else None
        return self.followed_by(new).sorted().named(names) if len(new) else self

    def __repr__(self) -> str:
        shown = [show(self[i]) for i in range(min(len(self), 6))]
        return f"[{', '.join(shown)}{', ...' if len(self) > 6 else ''}]"


def _are_numbering(values: NDArray[Any]) -> bool:
    count = len(values)
    return not count or (values[-1] == count - 1 and np.array_equal(values, np.arange(count)))


def as_integers(labels: list[Any]) -> Any:
    """An int64 array if that holds the labels exactly; else the list."""
    if set(map(type, labels)) <= {int, float}:
        with suppress(OverflowError, ValueError):
            integers = np.array(labels, np.int64)
            if integers.tolist() == labels:
                return integers
    return labels


NO_LABELS = Labels([], given_order=False)


def refuse_unknown(label: Any, among: Labels, name: str, position: Position = None) -> NoReturn:
    among.refuse_respelt(Labels([python_label(label)], given_order=False), name)
    problem = f"{name} has the unknown label {show(label)}"
    raise value_error(problem, position, f"; the labels are {among}")
