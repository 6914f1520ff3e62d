"""The integer keys under which a tally files the labels of one column."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from idmfast._base.types import Label, Positions
from idmfast._labels.columns import declared_categories, factorize, refuse_missing
from idmfast._labels.index import ABSENT, Labels
from idmfast._labels.spelling import label_key

Keys = NDArray[np.int64]
Kinds = NDArray[np.uint8]
# An integer label is its own key. The kind says whether a key instead numbers another label.
NAMED_GROUP, NAMED_CATEGORY, MISSING = 1, 2, 4


class Keyring(NamedTuple):
    """Learning gives a new keyring, and leaves this one as it was.

    The two share `names`, which only grows. What lies beyond a keyring's own `size` is left from
    an addition that failed: no weight is filed under it, and the next addition discards it.
    """

    named: int  # the kind of a key that numbers a label
    names: dict[Label, tuple[int, Label]]  # the number and the first spelling of each such label
    size: int = 0
    booleans: frozenset[bool] = frozenset()  # the integer keys that were spelt as booleans
    # The whole list, for as long as every addition is a pandas categorical that declares it.
    declared: Labels | None = None

    def find(self, column: Any, name: str) -> tuple[Keys, Kinds]:
        if _is_integers(column):
            return column, np.zeros((), np.uint8)
        codes, labels = factorize(column, name)
        refuse_missing(codes, name)
        return self._keys(codes, labels)

    def learn(self, column: Any, name: str, *, first: bool) -> tuple["Keyring", Keys, Kinds]:
        declared = declared_categories(column)
        if not first:
            declared = self.declared if _same_list(self.declared, declared) else None
        if _is_integers(column):
            return self._replace(declared=declared), column, np.zeros((), np.uint8)
        codes, labels = factorize(column, name)
        if self.named == NAMED_GROUP:
            refuse_missing(codes, name)
        while len(self.names) > self.size:
            self.names.popitem()
        for label in labels.as_tuple:
            if not _is_own_key(label):
                self.names.setdefault(label_key(label), (len(self.names), label))
        booleans = self.booleans.union(x for x in labels.as_tuple if isinstance(x, bool))
        learned = self._replace(size=len(self.names), booleans=booleans, declared=declared)
        return learned, *self._keys(codes, labels)

    def labels(self, keys: Keys, kinds: Kinds) -> NDArray[Any]:
        is_named = kinds & self.named > 0
        is_missing = (kinds & MISSING > 0) & (self.named == NAMED_CATEGORY)
        if not (is_named.any() or is_missing.any() or self.booleans):
            return keys
        labels = keys.astype(object)
        for boolean in self.booleans:
            labels[keys == boolean] = boolean
        spellings = np.fromiter((label for _, label in self.names.values()), object, self.size)
        labels[is_named] = spellings[keys[is_named]]
        labels[is_missing] = None
        return labels

    def _keys(self, codes: Positions, labels: Labels) -> tuple[Keys, Kinds]:
        pairs = [*map(self._key, labels.as_tuple), (0, MISSING)]
        keys, kinds = np.array(pairs, np.int64).T
        return np.asarray(keys[codes]), np.asarray(kinds.astype(np.uint8)[codes])

    def _key(self, label: Any) -> tuple[int, int]:
        if _is_own_key(label):
            return int(label), 0
        return self.names.get(label_key(label), (ABSENT, None))[0], self.named


def _is_integers(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype == np.int64


def _is_own_key(label: Any) -> bool:
    return isinstance(label, int | float) and abs(label) < 2**63 and label == int(label)


def _same_list(one: Labels | None, other: Labels | None) -> bool:
    return bool(one and other and len(one) == len(other) and not one.lacking(other))
