"""The integer keys under which a tally files the labels of one column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from idmfast._columns import declared_categories, factorize, refuse_missing
from idmfast._labels import ABSENT, Labels
from idmfast._spelling import key_of
from idmfast._types import Label

Keys = NDArray[np.int64]
Kinds = NDArray[np.uint8]
# An integer label is its own key. The kind says whether a key instead numbers another label.
NAMED_GROUP, NAMED_CATEGORY, MISSING = 1, 2, 4


class Keyring:
    def __init__(self, named: int) -> None:
        self._named = named
        self._names: list[Label] = []
        self._numbers: dict[Label, int] = {}
        self._booleans: set[bool] = set()
        # The whole list, for as long as every addition is a pandas categorical that declares it.
        self.declared: Labels | None = None

    def find(self, column: Any, name: str) -> tuple[Keys, Kinds]:
        return self._keys(column, name, learn=False)

    def learn(self, column: Any, name: str) -> tuple[Keys, Kinds]:
        return self._keys(column, name, learn=True)

    def note_declared(self, column: Any, first: bool) -> None:
        declared, held = declared_categories(column), self.declared
        if first:
            self.declared = declared
        elif not (held and declared and len(held) == len(declared) and not held.lacking(declared)):
            self.declared = None

    def labels(self, keys: Keys, kinds: Kinds) -> NDArray[Any]:
        is_named = kinds & self._named > 0
        is_missing = (kinds & MISSING > 0) & (self._named == NAMED_CATEGORY)
        if not (is_named.any() or is_missing.any() or self._booleans):
            return keys
        labels = keys.astype(object)
        for boolean in self._booleans:
            labels[keys == boolean] = boolean
        labels[is_named] = np.fromiter(self._names, object, len(self._names))[keys[is_named]]
        labels[is_missing] = None
        return labels

    def _keys(self, column: Any, name: str, *, learn: bool) -> tuple[Keys, Kinds]:
        if isinstance(column, np.ndarray) and column.dtype == np.int64:
            return column, np.zeros((), np.uint8)
        codes, labels = factorize(column, name)
        if not (learn and self._named == NAMED_CATEGORY):
            refuse_missing(codes, name)
        pairs = [*(self._key(label, learn) for label in labels.as_tuple), (0, MISSING)]
        keys, kinds = np.array(pairs, np.int64).T
        return np.asarray(keys[codes]), np.asarray(kinds.astype(np.uint8)[codes])

    def _key(self, label: Any, learn: bool) -> tuple[int, int]:
        if learn and isinstance(label, bool):
            self._booleans.add(label)
        if isinstance(label, int | float) and abs(label) < 2**63 and label == int(label):
            return int(label), 0
        if learn and key_of(label) not in self._numbers:
            self._numbers[key_of(label)] = len(self._names)
            self._names.append(label)
        return self._numbers.get(key_of(label), ABSENT), self._named
