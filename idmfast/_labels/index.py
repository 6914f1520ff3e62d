"""An ordered list of labels, for categories or groups."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idmfast._base.types import Label, Positions
from idmfast._base.validation import show
from idmfast._kernels.counts import keys
from idmfast._labels.spelling import label_key, python_label

ABSENT = -1


class Labels:
    """Distinct labels in a fixed order.

    `given_order` says whether the caller chose it, and so can match input to it by position.
    """

    def __init__(self, values: range | NDArray[np.int64] | list[Label], given_order: bool) -> None:
        if isinstance(values, list) and values:
            values = as_integers(values)
        if isinstance(values, np.ndarray) and np.array_equal(values, np.arange(len(values))):
            values = range(len(values))
        self.values = values
        self.given_order = given_order or isinstance(values, range)

    @staticmethod
    def default(size: int) -> "Labels":
        return Labels(range(size), given_order=True)

    def __reduce__(self) -> tuple[Any, ...]:
        """For Dask's workers, without the hash tables. No stored model holds this class."""
        return Labels, (self.values, self.given_order)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, position: int) -> Label:
        return python_label(self.values[position])

    @cached_property
    def as_tuple(self) -> tuple[Label, ...]:
        return tuple(self.values.tolist() if isinstance(self.values, np.ndarray) else self.values)

    def as_array(self) -> NDArray[Any]:
        if isinstance(self.values, list):
            return np.fromiter(self.values, object, len(self))
        return self.values if isinstance(self.values, np.ndarray) else np.arange(len(self))

    def stored(self) -> int | list[Label]:
        return len(self) if isinstance(self.values, range) else list(self.as_tuple)

    def stored_with_order(self) -> tuple[int | list[Label], bool]:
        """The arguments of `restored`."""
        return self.stored(), self.given_order

    @staticmethod
    def restored(stored: int | list[Label], given_order: bool) -> "Labels":
        return Labels(range(stored) if isinstance(stored, int) else stored, given_order)

    @cached_property
    def _by_label(self) -> dict[Label, int]:
        return {label_key(label): position for position, label in enumerate(self.as_tuple)}

    @cached_property
    def _by_integer(self) -> keys.KeyTable:
        return keys.KeyTable(self.as_array())

    def position(self, label: Label) -> int:
        """Where a tidy label stands, or ABSENT."""
        if not isinstance(self.values, range):
            return self._by_label.get(label_key(label), ABSENT)
        candidate = hash(label)  # a number equal to a small integer hashes to it
        return candidate if 0 <= candidate < len(self) and label == candidate else ABSENT

    def quick_positions(self, column: Any) -> Positions | None:
        """Where each entry of an array stands, if that is clear without tidying it."""
        if isinstance(column, np.ndarray):
            if column.dtype == np.int64 and not isinstance(self.values, list):
                return self._integer_positions(column)
            if column.dtype == object and isinstance(self.values, list):
                with suppress(TypeError):  # tidying names an unhashable label
                    found = keys.find_objects(self._by_label, column.ravel().tolist())
                    if found.min(initial=0) != ABSENT:
                        return found.reshape(column.shape)
        return None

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
            return Labels([*self.as_tuple, *other.as_tuple], given_order=False)
        return Labels(np.concatenate([self.as_array(), other.as_array()]), given_order=False)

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


def as_integers(labels: list[Any]) -> Any:
    """An int64 array if that holds the labels exactly; else the list."""
    if set(map(type, labels)) <= {int, float}:
        with suppress(OverflowError, ValueError):
            integers = np.array(labels, np.int64)
            if integers.tolist() == labels:
                return integers
    return labels


NO_LABELS = Labels([], given_order=False)
