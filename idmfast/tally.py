"""Counts of a stream."""

import threading
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from idmfast._columns import factorize, label_column, label_sequence, refuse_missing
from idmfast._kernels import bounds
from idmfast._kernels.tally import PairTable
from idmfast._labels import ABSENT
from idmfast._matching import align_series
from idmfast._model import Model
from idmfast._numbers import COUNT, STRENGTH, checked, common_shape, one_number, plain, shape_of
from idmfast._spelling import key_of
from idmfast._types import Label
from idmfast.idm import IDM
from idmfast.results import Interval, interval

Keys = NDArray[np.int64]
# An integer label is its own key. The kinds say which keys instead number another label.
NAMED_GROUP, NAMED_CATEGORY, MISSING = 1, 2, 4


class Tally(Model):
    """Counts by group and category that grow as a stream arrives. It is the one mutable model.

    New groups and categories may come at any time, and an addition costs the same however much is
    stored. The list of categories is open. Threads may share a tally.

    Examples
    --------
    >>> tally = Tally()
    >>> tally.add(["cat", "dog"], by=["the", "the"])
    >>> tally.lookup("the", "cat")
    Interval(lower=0.25, upper=0.75)
    """

    __slots__ = ("_cells", "_grouped", "_lock", "_names", "_numbers", "_s", "_totals")

    def __init__(self, s: float = 2) -> None:
        self._s = one_number(s, "s", STRENGTH)
        self._cells, self._totals, self._lock = PairTable(), PairTable(), threading.Lock()
        self._names: list[Label] = []
        self._numbers: dict[Label, int] = {}
        self._grouped: bool | None = None

    @property
    def s(self) -> float:
        return self._s

    def add(self, observations: Any, *, by: Any = None, weights: ArrayLike | None = None) -> None:
        """Count a sequence of labels. A missing one adds its weight to its group's `s`."""
        observations, by, weights = align_series(observations=observations, by=by, weights=weights)
        column = label_sequence(observations, "observations")
        groups = np.zeros((), np.int64) if by is None else label_sequence(by, "by")
        number = checked(1 if weights is None else weights, "weights", COUNT)
        for name, shape in (("by", groups.shape), ("weights", shape_of(number))):
            if shape not in ((), column.shape):
                raise ValueError(f"{name} has shape {shape}, for {len(column)} observations")
        with self._lock:
            self._check_grouping(by, "by")
            rows, row_kinds = self._keys(groups, "by", NAMED_GROUP, learn=True)
            columns, kinds = self._keys(
                column, "observations", NAMED_CATEGORY, learn=True, may_lack=True
            )
            rows, row_kinds, kinds, number = (
                np.broadcast_to(x, columns.shape)
                for x in (rows, row_kinds, kinds | row_kinds, number)
            )
            self._cells.add(rows, columns, kinds, number)
            self._totals.add(rows, np.broadcast_to(np.int64(0), rows.shape), row_kinds, number)
            self._grouped = by is not None

    def lookup(self, groups: Any, categories: Any) -> Interval:
        """As `IDM.lookup`, on everything so far. `groups` is None if the stream has none."""
        groups, categories = align_series(groups=groups, categories=categories)
        with self._lock:
            self._check_grouping(groups, "groups")
            column = label_column(0 if groups is None else groups, "groups")
            rows, row_kinds = self._keys(column, "groups", NAMED_GROUP)
            columns, kinds = self._keys(
                label_column(categories, "categories"), "categories", NAMED_CATEGORY
            )
            shape = common_shape(groups=rows.shape, categories=columns.shape)
            rows, row_kinds, columns, kinds = (
                np.broadcast_to(x, shape).ravel()
                for x in (rows, row_kinds, columns, kinds | row_kinds)
            )
            none = np.zeros_like(rows)
            count, total = (
                self._cells.weights(rows, columns, kinds),
                self._totals.weights(rows, none, row_kinds),
            )
            unknown = self._cells.weights(rows, none, row_kinds | np.uint8(MISSING))
        ends = bounds.event_bounds(count, np.maximum(total - unknown, count), self._s + unknown)
        lower, upper = (plain(end.reshape(shape)) for end in ends)
        return interval((lower, upper))

    def freeze(self) -> IDM:
        """The model that one `IDM.from_observations` over everything so far would give."""
        state = self._stored()
        return IDM.from_observations(
            state["categories"], self._s, by=state["groups"], weights=state["weights"]
        )

    def _check_grouping(self, groups: Any, name: str) -> None:
        if self._grouped == (groups is None):
            raise ValueError(f"{name} must be given exactly if the first addition had groups")

    def _keys(
        self, column: Any, name: str, named: int, *, learn: bool = False, may_lack: bool = False
    ) -> tuple[Keys, NDArray[np.uint8]]:
        if isinstance(column, np.ndarray) and column.dtype == np.int64:
            return column, np.zeros((), np.uint8)
        codes, labels = factorize(column, name)
        if not may_lack:
            refuse_missing(codes, name)
        pairs = [(0, MISSING)] * (len(labels) + 1)
        label: Any
        for i, label in enumerate(labels.as_tuple):
            if isinstance(label, int | float) and abs(label) < 2**63 and label == int(label):
                pairs[i] = int(label), 0
                continue
            if learn and self._numbers.setdefault(key_of(label), len(self._names)) == len(
                self._names
            ):
                self._names.append(label)
            pairs[i] = self._numbers.get(key_of(label), ABSENT), named
        keys, kinds = np.array(pairs, np.int64).T
        return np.asarray(keys[codes]), np.asarray(kinds.astype(np.uint8)[codes])

    def _labels(self, keys: Keys, is_named: Any, is_missing: Any) -> NDArray[Any]:
        if not (is_named.any() or is_missing.any()):
            return keys
        labels = keys.astype(object)
        labels[is_named] = np.fromiter(self._names, object, len(self._names))[keys[is_named]]
        labels[is_missing] = None
        return labels

    def __repr__(self) -> str:
        return f"Tally(<{self._cells.size:,} pairs>, s={self._s:g})"

    def _stored(self) -> dict[str, Any]:
        with self._lock:
            rows, columns, kinds, weights = self._cells.entries()
            groups = (
                self._labels(rows, kinds & NAMED_GROUP > 0, kinds > 8) if self._grouped else None
            )
            categories = self._labels(columns, kinds & NAMED_CATEGORY > 0, kinds & MISSING > 0)
        return {"groups": groups, "categories": categories, "weights": weights, "s": self._s}

    def _restore(self, state: dict[str, Any]) -> None:
        Tally.__init__(self, state["s"])
        if len(state["weights"]):
            self.add(state["categories"], by=state["groups"], weights=state["weights"])
