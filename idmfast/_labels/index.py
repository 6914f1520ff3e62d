"""The index of labels: an ordered list of categories or groups, in which any can be found."""

import bisect
import operator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from idmfast._base.errors import Position, value_error
from idmfast._base.html import Axis, plain
from idmfast._base.types import Label, Positions
from idmfast._base.validation import show
from idmfast._kernels.labels import hashing
from idmfast._kernels.labels.hashing import Index, KeyTable, TextTable, kinds_of, label_key
from idmfast._labels import spelling
from idmfast._labels.fine_times import packed, unpacked
from idmfast._labels.spelling import Kinds
from idmfast._labels.stores import Times, Tuples

ABSENT = -1
# Only a list costs a Python object for each label.
Values: TypeAlias = range | NDArray[np.int64] | TextTable | Times | Tuples | list[Label]
Fields: TypeAlias = tuple[Label, ...] | None
# An integer stands for the labels 0, 1, ... A range or an array is a numbering.
Stored: TypeAlias = int | list[Label] | Times | range | NDArray[np.int64]


class Labels:
    """Labels in a fixed order. They are distinct, unless they are values that a query asked twice.

    `given_order` says whether the caller chose it, and so can match input to it by position.
    `fields` names the places of tuples that are a frame's rows, so that those match by name too.
    `is_numbering` marks the positions that stand in for labels along a batch that was given none.
    A caller's own labels may be 0, 1, ... too.
    """

    index_names: Fields = None  # of the pandas index that they were, for tables of results
    column: str | None = None  # the name of the user's column, for display alone
    is_sorted = False  # as far as is known

    def __init__(
        self, values: Values, given_order: bool, fields: Fields = None, is_numbering: bool = False
    ) -> None:
        if isinstance(values, list) and values:
            texts = hashing.encode_strings(values)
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
        if isinstance(self.values, TextTable | Times):
            return Labels.restored, (self.stored(), self.given_order, self.fields)
        return Labels, (self.values, self.given_order, self.fields, self.is_numbering)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, position: int) -> Label:
        label = self.values[position]
        return int(label) if self.are_integers else label  # type: ignore[arg-type]

    @property
    def are_integers(self) -> bool:
        return isinstance(self.values, range | np.ndarray)

    @property
    def are_objects(self) -> bool:
        """Whether they may be of several kinds, and may have no order."""
        if isinstance(self.values, Tuples):
            return any(level.are_objects for level in self.values.levels)
        return isinstance(self.values, list)

    @property
    def has_tuples(self) -> bool:
        return any(kind.startswith("tuples") for _, kind in self.kinds)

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
        if isinstance(self.values, Times) and len(self):
            return self.values
        if isinstance(self.values, list | Tuples):
            return packed(list(self.as_tuple))
        return len(self) if isinstance(self.values, range) else list(self.as_tuple)

    def stored_with_order(self) -> tuple[Stored, bool]:
        """The arguments of `restored`."""
        return self.stored(), self.given_order

    @staticmethod
    def restored(stored: Stored, given_order: bool, fields: Fields = None) -> "Labels":
        values: Any = range(stored) if isinstance(stored, int) else stored
        if isinstance(values, list) and values:
            is_whole = type(first := values[0]) is dict and first["utc"].ndim
            values = Times(first["utc"], first["zone"]) if is_whole else unpacked(values)
        return Labels(values, given_order, fields, isinstance(stored, range | np.ndarray))

    def with_order(self, *, given: bool) -> "Labels":
        if given == self.given_order:
            return self
        labels = Labels(self.values, given, self.fields).named(self.index_names)
        labels.column = self.column
        return labels

    def named(self, index_names: Fields) -> "Labels":
        """Name labels that nothing else holds yet."""
        self.index_names = index_names
        return self

    def in_fields(self, fields: Fields) -> "Labels":
        """With the places of the tuples in this order, if they have the same names."""
        own, values = self.fields, self.values
        if not (fields and own) or fields == own or len(fields) != len(own):
            return self
        if set(fields) != set(own):
            if any(x != y and x in fields for x, y in zip(own, fields, strict=True)):
                raise ValueError(
                    f"the columns {list(own)} do not match {list(fields)}; rename them"
                )
            return self
        reorder: Any = operator.itemgetter(*map(own.index, fields))
        if isinstance(values, Tuples):
            values = Tuples(reorder(values.levels), np.stack(reorder(values.codes.T), axis=1))
        else:
            values = list(map(reorder, self.as_tuple))
        return Labels(values, self.given_order, fields).named(self.index_names and fields)

    @cached_property
    def kinds(self) -> Kinds:
        """Those that an unseen label may have. Typed labels all have the same."""
        return kinds_of(self.as_tuple if self.are_objects or not len(self) else [self[0]])

    @cached_property
    def index(self) -> Index:
        """What finds a label of any type here, for the kernels too."""
        values = self.values
        if isinstance(values, Tuples):
            return Index(values, self.kinds, self._keys, parts=[x.index for x in values.levels])
        if isinstance(values, Times):
            return Index(values, self.kinds, self._keys, tick=values.tick)
        return Index(values, self.kinds, self._keys if isinstance(values, np.ndarray) else None)

    @cached_property
    def _keys(self) -> KeyTable:
        if isinstance(self.values, Tuples):
            return KeyTable(self.values.rows(self.values.levels))
        return KeyTable(self.values.array if isinstance(self.values, Times) else self.as_array())

    def position(self, label: Any) -> int:
        """Where a label stands, or ABSENT, as for anything that is no label."""
        return self.index.position(label)

    def equals(self, other: "Labels") -> bool:
        """Whether both have the same labels in the same order."""
        other = other.in_fields(self.fields)
        mine, theirs = self.values, other.values
        if mine is theirs or len(mine) != len(theirs):
            return mine is theirs
        if isinstance(mine, TextTable):
            return isinstance(theirs, TextTable) and mine.equals(theirs)
        if self.are_integers or other.are_integers or isinstance(theirs, TextTable):
            is_alike = type(mine) is type(theirs)
            return is_alike and (type(mine) is range or np.array_equal(mine, theirs))  # type: ignore[arg-type]
        found = self._find(other)
        return np.array_equal(found, np.arange(len(mine))) or (
            found.min() != ABSENT and np.array_equal(found, self._find(self))
        )

    def positions_of(self, other: "Labels") -> Positions:
        """Where each of the other's labels stands, or ABSENT."""
        other = other.in_fields(self.fields)
        is_flat = self.are_integers or isinstance(self.values, TextTable)  # so quick to compare
        if other.values is self.values or not len(other) or (is_flat and self.equals(other)):
            return np.arange(len(other))
        return self._find(other)

    def _find(self, other: "Labels") -> Positions:
        mine, theirs = self.values, other.values
        if self.are_integers and other.are_integers:
            return self.integer_positions(other.as_array())
        if isinstance(mine, TextTable) and isinstance(theirs, TextTable):
            return mine.find(theirs)
        if isinstance(mine, Times) and isinstance(theirs, Times) and mine.shares_clock(theirs):
            return self._keys.find(theirs.array)
        if isinstance(mine, Tuples) and isinstance(theirs, Tuples) and mine.fits(theirs):
            return self._keys.find(theirs.rows(mine.levels))
        return self.index.numbers(other.as_tuple)[0]

    def integer_positions(self, column: NDArray[np.int64]) -> Positions:
        """For labels that are integers."""
        if isinstance(self.values, range):
            return np.where(column.view(np.uint64) < len(self), column, ABSENT)
        return self._keys.find(column)

    def screen(self, unseen: "Labels", name: str) -> None:
        """Before labels that are not among these count as new: see `screen`."""
        if len(unseen):
            screen(self.index, unseen, name)

    def warn_of_twins(self, name: str) -> bool:
        """For labels that were counted together. Whether there were any."""
        if isinstance(self.values, Tuples):
            return any(level.warn_of_twins(name) for level in self.values.levels)
        if twins := self.may_have_twins and NO_LABELS.index.twins(self.as_tuple):
            spelling.warn_of_twins(twins, name)
        return bool(twins)

    @property
    def may_have_twins(self) -> bool:
        has_text = not (self.are_integers or isinstance(self.values, Times))
        return has_text and len(self) <= hashing.LONGEST_CHECKED_FOR_TWINS

    def take(self, positions: Positions, given_order: bool = False) -> "Labels":
        held = self.values
        if isinstance(held, list):
            held = list(map(held.__getitem__, positions.tolist()))
        else:
            held = positions.astype(np.int64) if isinstance(held, range) else held.take(positions)
        taken = Labels(held, given_order, self.fields, self.is_numbering).named(self.index_names)
        taken.column = self.column
        return taken

    def selected(self, positions: Positions) -> "Labels | None":
        """The labels of an indexed batch; None if it has other axes, or a row twice."""
        distinct = positions.ndim == 1 and np.diff(np.sort(positions)).all()
        return self.take(positions) if distinct else None

    def sorting(self) -> Positions:
        """The order that sorts the labels; their own if they cannot be compared."""
        values = self.values
        if self.are_objects:
            keys: list[Any] = list(map(label_key, self.as_tuple))
            with suppress(TypeError):
                return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.intp)
            return np.arange(len(keys))
        if isinstance(values, TextTable):
            return hashing.text_order(values)
        if isinstance(values, Tuples):
            return values.sorting()
        numbers = values.array.view(np.int64) if isinstance(values, Times) else self.as_array()
        return np.argsort(numbers, kind="stable")

    def sorted(self) -> "Labels":
        return self.take(self.sorting())

    def followed_by(self, other: "Labels") -> "Labels":
        other = other.in_fields(self.fields)
        mine, theirs = self.values, other.values
        both: Values | None = None
        if not (len(mine) and len(theirs)):
            return (self if len(mine) else other).with_order(given=False)
        if self.are_integers and other.are_integers:
            both = np.concatenate([self.as_array(), other.as_array()])
        elif isinstance(mine, TextTable) and isinstance(theirs, TextTable):
            both = mine.inserted(np.full(len(theirs), len(mine)), theirs)
        elif isinstance(mine, Times) and isinstance(theirs, Times):
            if mine.shares_clock(theirs) and mine.are_dates == theirs.are_dates:
                both = replace(mine, array=np.concatenate([mine.array, theirs.array]))
        elif isinstance(mine, Tuples) and isinstance(theirs, Tuples) and mine.fits(theirs):
            both = mine.followed_by(theirs)
        both = [*self.as_tuple, *other.as_tuple] if both is None else both
        return Labels(both, False, self.fields or other.fields)

    def lacking(self, other: "Labels") -> "Labels":
        """The labels of `other` that are not among these."""
        other = other.in_fields(self.fields)
        return other.take(np.flatnonzero(self.positions_of(other) == ABSENT))

    def union(self, other: "Labels", name: str) -> "Labels":
        """All labels, sorted, so that the order in which they arrive leaves no trace."""
        return self.joined(other, name)[0]

    def joined(self, other: "Labels", name: str) -> tuple["Labels", Positions, Positions]:
        """The union, and where these labels and the other's stand in it."""
        other = other.in_fields(self.fields)
        theirs = self.positions_of(other)
        if not len(unseen := np.flatnonzero(theirs == ABSENT)):
            return self, np.arange(len(self)), theirs
        new = other.take(unseen)
        screen(self.index, new, name, counted_with=other)
        union, targets = self._merged(new)
        theirs[unseen] = np.arange(len(self), len(union))
        names = self.index_names if self.index_names == other.index_names else None
        union.kinds = self.kinds | new.kinds
        union.column = self.column or other.column
        return union.named(names), targets[: len(self)], targets[theirs]

    def _merged(self, new: "Labels") -> tuple["Labels", Positions]:
        """Both sorted, and where each label goes. Other stores sort in one pass if most are."""
        mine, order = self.values, new.sorting()
        theirs = new.take(order).values
        is_few = self.is_sorted and 64 * len(new) < len(self)
        if is_few and isinstance(mine, TextTable) and isinstance(theirs, TextTable):
            places = np.array([bisect.bisect(mine, text) for text in theirs.tolist()])
            union = Labels(mine.inserted(places, theirs), given_order=False)
            targets = np.arange(len(union))
            runs = np.diff(places, prepend=0, append=len(self))
            targets[: len(self)] += np.repeat(np.arange(len(runs)), runs)
            targets[len(self) + order] = places + np.arange(len(new))
        else:
            both = self.followed_by(new)
            order, targets = both.sorting(), np.empty(len(both), np.intp)
            union, targets[order] = both.take(order), np.arange(len(both))
        union.is_sorted = True
        return union, targets

    def from_column(self, name: str | None) -> "Labels":
        """The same labels with the name of their column. These stay as they are, being shared."""
        if name is None or self.column is not None:
            return self
        twin = Labels.default(0)
        vars(twin).update(vars(self), column=name)
        return twin

    @property
    def title(self) -> str | None:
        """What the user calls them, if that is known."""
        names = tuple(x for x in self.fields or self.index_names or () if x is not None)
        return self.column or (plain(names) if names else None)

    def as_axis(self, default_title: str) -> Axis:
        return Axis(self.title or default_title, self)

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


def screen(known: Index, unseen: Labels, name: str, counted_with: Labels | None = None) -> None:
    """Refuse an unseen label if the known ones are all of another kind, and warn of a twin.

    Twins among the labels that they were `counted_with` have had their warning.
    """
    if spelling.strange_kinds(unseen.kinds, known.kinds):
        label, held = spelling.other_kind(unseen.as_tuple, known.kinds)
        raise ValueError(
            f"{name} has the unknown label {show(label)}, but the known labels are {held}, so it "
            "is of another type or length; convert one side"
        )
    twins = unseen.may_have_twins and known.twins(unseen.as_tuple)
    if twins and (counted_with is None or counted_with.position(twins[0]) == ABSENT):
        spelling.warn_of_twins(twins, name)


def refuse_unknown(label: Any, among: Labels, name: str, position: Position = None) -> NoReturn:
    advice = f"; the labels are {among}"
    if spelling.strange_kinds(kinds_of([label]), among.kinds):
        advice += ", of another type or length"
    elif twins := among.index.twins([label]):
        advice += f", and {show(twins[0])} differs only in case or surrounding spaces"
    raise value_error(f"{name} has the unknown label {show(label)}", position, advice)
