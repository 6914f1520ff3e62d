"""The integer keys under which a tally files the labels of one column."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from idmfast._base.types import Label
from idmfast._kernels.counts.counting import Kind, QuickKeys
from idmfast._kernels.labels.hashing import TextTable, encode_strings
from idmfast._labels.coded import Coded
from idmfast._labels.columns import Column, coded
from idmfast._labels.index import ABSENT, Fields, Labels
from idmfast._labels.spelling import label_key, refuse_respelt

Integers = NDArray[np.int64]


class Keys(NamedTuple):
    """An integer label is its own key. The kind says whether a key instead numbers another."""

    numbers: Integers
    kinds: NDArray[np.uint8]  # without axes, if all have the same


class Keyring(NamedTuple):
    """Learning gives a new keyring, and leaves this one as it was.

    The two share `texts` and `others`, which only grow. An addition that fails may leave labels in
    them, but no weight under their keys.
    """

    texts: TextTable
    others: dict[Label, tuple[int, Label]]  # the number and the first spelling of each such label
    # The keys that were spelt as a boolean, or as a subclass of str, with that spelling.
    spellings: dict[tuple[int, int], Label]
    types: frozenset[Any] = frozenset()  # of the labels so far; for a tuple, those of its parts
    # The whole list, for as long as every addition has a type that declares it.
    declared: Labels | None = None
    fields: Fields = None  # those of the first addition that had any

    @staticmethod
    def empty() -> "Keyring":
        return Keyring(TextTable(), {}, {})

    def quick(self) -> QuickKeys | None:
        """For the kernel, if no label can be a known one in another type."""
        if len(self.types) != 1 or not self.types <= {int, str}:
            return None
        return QuickKeys(self.texts if str in self.types else None)

    def find(self, column: Column, name: str, filed: Callable[[], Keys]) -> Keys:
        """`filed` gives all keys that have a weight."""
        if isinstance(column, np.ndarray) and self.types <= {int}:
            return _own_keys(column)
        column = self._read(column, name)
        column.refuse_missing(name)
        self._refuse_respelt(column.labels, name, filed)
        return self._keys(column, enter=False)

    def learn(
        self, column: Column, name: str, filed: Callable[[], Keys], *, first: bool
    ) -> tuple["Keyring", Keys]:
        if isinstance(column, np.ndarray) and self.types <= {int}:
            types = frozenset([int]) if column.size else self.types
            return self._replace(types=types, declared=None), _own_keys(column)
        column = self._read(column, name)
        declared, labels = column.declared, column.labels
        if not first:
            declared = self.declared if _same_list(self.declared, declared) else None
        self._refuse_respelt(labels, name, filed)
        keys, spellings = self._keys(column, enter=True), self.spellings
        if isinstance(labels.values, list):
            odd = [x for x in labels.values if isinstance(x, bool | str) and type(x) is not str]
            spellings = {self._key(x, enter=False): x for x in odd} | spellings
        types, fields = self.types | _types_of(labels), self.fields or labels.fields
        return self._replace(
            spellings=spellings, types=types, declared=declared, fields=fields
        ), keys

    def labels(self, keys: Keys) -> NDArray[Any]:
        """With None for missing."""
        numbers, kinds = keys
        if not (kinds.any() or self.spellings):
            return numbers
        labels = numbers.astype(object)
        others = [label for _, label in self.others.values()]
        for kind, listed in (Kind.TEXT, self.texts.tolist()), (Kind.OTHER, others):
            chosen = kinds == kind
            labels[chosen] = np.fromiter(listed, object, len(listed))[numbers[chosen]]
        for (number, spelt_kind), label in self.spellings.items():
            labels[(numbers == number) & (kinds == spelt_kind)] = label
        labels[kinds == Kind.MISSING] = None
        return labels

    def _read(self, column: Column, name: str) -> Coded:
        seen = coded(column).observed()
        fields, widths = seen.labels.fields, {len(x) for x in self.types if type(x) is tuple}
        if fields and self.types and len(fields) not in widths:
            raise ValueError(
                f"{name} has the columns {list(fields)}, but no label so far has as many"
            )
        return replace(seen, labels=seen.labels.in_fields(self.fields)) if fields else seen

    def _refuse_respelt(self, labels: Labels, name: str, filed: Callable[[], Keys]) -> None:
        if not self.types or len(self.types | _types_of(labels)) == 1:
            return

        @cache
        def integers() -> set[int]:
            numbers, kinds = filed()
            return set(numbers[kinds == Kind.INTEGER].tolist())

        def is_known(label: Label) -> bool:
            number, kind = self._key(label, enter=False)
            if isinstance(label, bool):
                return (number, kind) in self.spellings
            if kind == Kind.INTEGER:
                return bool(self.types & {int, bool, float}) and number in integers()
            return number != ABSENT

        refuse_respelt(
            (x for x in labels.as_tuple if _is_own_key(x) or not is_known(x)), is_known, name
        )

    def _keys(self, column: Coded, *, enter: bool) -> Keys:
        values = column.labels.values
        if isinstance(values, list):
            pairs = np.array([self._key(label, enter=enter) for label in values], np.int64)
            numbers, kinds = pairs.reshape(-1, 2).T
        elif isinstance(values, TextTable):
            numbers = (self.texts.enter if enter else self.texts.find)(values)
            kinds = np.full(len(numbers), Kind.TEXT)
        else:
            numbers, kinds = column.labels.as_array(), np.full(len(values), Kind.INTEGER)
        codes = column.positions()
        return Keys(
            np.asarray(np.append(numbers, 0).astype(np.int64)[codes]),
            np.asarray(np.append(kinds, Kind.MISSING).astype(np.uint8)[codes]),
        )

    def _key(self, label: Any, *, enter: bool) -> tuple[int, int]:
        if _is_own_key(label):
            return int(label), Kind.INTEGER
        if isinstance(label, str) and (encoded := encode_strings([str.__str__(label)])):
            return int((self.texts.enter if enter else self.texts.find)(encoded[1])[0]), Kind.TEXT
        if enter:
            self.others.setdefault(label_key(label), (len(self.others), label))
        return self.others.get(label_key(label), (ABSENT, None))[0], Kind.OTHER


def _own_keys(column: NDArray[Any]) -> Keys:
    return Keys(np.require(column, np.int64, "A"), np.zeros((), np.uint8))


def _types_of(labels: Labels) -> frozenset[Any]:
    if isinstance(labels.values, list) or not len(labels):
        return frozenset(map(_type_of, labels.as_tuple))
    return frozenset([int if labels.are_integers else str])


def _type_of(label: Label) -> Any:
    return tuple(map(_type_of, label)) if type(label) is tuple else type(label)


def _is_own_key(label: Any) -> bool:
    return isinstance(label, int | float) and -(2**63) <= label < 2**63 and label == int(label)


def _same_list(one: Labels | None, other: Labels | None) -> bool:
    return bool(one and other and len(one) == len(other) and not one.lacking(other))
