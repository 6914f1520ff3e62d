"""Counts of a stream."""

import os
import threading
import weakref
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from idmfast._base.persistence import Model
from idmfast._base.shapes import common_shape, float_or_array
from idmfast._base.validation import STRENGTH, one_number, read_weights
from idmfast._counts.keyring import MISSING, NAMED_CATEGORY, NAMED_GROUP, Keyring
from idmfast._counts.observations import read_observations
from idmfast._counts.strength import Strength
from idmfast._kernels.counts import bounds
from idmfast._kernels.counts.tally import Entries, Ledger
from idmfast._labels.columns import label_column, label_sequence
from idmfast._labels.index import Labels
from idmfast._labels.matching import align_series
from idmfast.idm import IDM, idm_of
from idmfast.results import Interval, unchecked_interval


class _Notes(NamedTuple):
    """What changes together with the weights."""

    groups: Keyring
    categories: Keyring
    grouped: bool | None = None  # None before the first addition

    def check_grouping(self, groups: Any, name: str) -> None:
        if self.grouped == (groups is None):
            raise ValueError(f"{name} must be given exactly if the first addition had groups")


class Tally(Model):
    """Counts by group and category that grow as a stream arrives. It is the one mutable model.

    New groups and categories may come at any time, and an addition costs the same however much is
    stored. Threads may share a tally.

    Examples
    --------
    >>> tally = Tally()
    >>> tally.add(["cat", "dog"], by=["the", "the"])
    >>> tally.lookup("the", "cat")
    Interval(lower=0.25, upper=0.75)
    """

    __slots__ = ("_ledger", "_lock", "_s")

    def __init__(self, s: float = 2) -> None:
        self._s = one_number(s, "s", STRENGTH)
        self._ledger = Ledger(_Notes(Keyring(NAMED_GROUP, {}), Keyring(NAMED_CATEGORY, {})))
        self._lock = threading.Lock()
        _LIVING.add(self)

    @property
    def s(self) -> float:
        return self._s

    def add(self, observations: Any, *, by: Any = None, weights: ArrayLike | None = None) -> None:
        """Count a sequence of labels. A missing one adds its weight to its group's `s`.

        The addition happens whole or not at all, under Ctrl-C and lack of memory too.
        """
        observations, by, weights = align_series(observations=observations, by=by, weights=weights)
        column = label_sequence(observations, "observations")
        groups = np.zeros((), np.int64) if by is None else label_sequence(by, "by")
        if groups.shape not in ((), column.shape):
            raise ValueError(f"by has {len(groups)} entries, for {len(column)} observations")
        number = read_weights(weights, len(column))
        with self._lock:
            notes = self._ledger.notes
            notes.check_grouping(by, "by")
            first = notes.grouped is None
            group_keys, rows, row_kinds = notes.groups.learn(groups, "by", first=first)
            keys, columns, kinds = notes.categories.learn(column, "observations", first=first)
            rows, row_kinds, kinds, zeros = (
                np.broadcast_to(x, columns.shape)
                for x in (rows, row_kinds, kinds | row_kinds, np.int64(0))
            )
            self._ledger.add(
                Entries(rows, columns, kinds, number),
                Entries(rows, zeros, row_kinds, number),
                _Notes(group_keys, keys, grouped=by is not None),
            )

    def lookup(self, groups: Any, categories: Any) -> Interval:
        """As `IDM.lookup` on an open list, so far. `groups` is None if the stream has none."""
        groups, categories = align_series(groups=groups, categories=categories)
        with self._lock:
            notes, cells = self._ledger.notes, self._ledger.cells
            notes.check_grouping(groups, "groups")
            column = label_column(0 if groups is None else groups, "groups")
            rows, row_kinds = notes.groups.find(column, "groups")
            columns, kinds = notes.categories.find(
                label_column(categories, "categories"), "categories"
            )
            shape = common_shape(groups=rows.shape, categories=columns.shape)
            rows, row_kinds, columns, kinds = (
                np.broadcast_to(x, shape).ravel()
                for x in (rows, row_kinds, columns, kinds | row_kinds)
            )
            none = np.zeros_like(rows)
            count, total = (
                cells.weights(rows, columns, kinds),
                self._ledger.totals.weights(rows, none, row_kinds),
            )
            unknown = cells.weights(rows, none, row_kinds | np.uint8(MISSING))
        ends = bounds.event_bounds(count, np.maximum(total - unknown, count), self._s + unknown)
        lower, upper = (float_or_array(end.reshape(shape)) for end in ends)
        return unchecked_interval((lower, upper))

    def freeze(self) -> IDM:
        """The model that one `IDM.from_observations` over everything so far would give.

        Its list is closed only if every addition was a pandas categorical with the same two or more
        categories.
        """
        state = self._stored()
        groups, categories = map(_restored, state["declared"])
        data = read_observations(
            state["categories"],
            categories,
            state["groups"],
            state["weights"],
            "conservative",
            groups,
        )
        return idm_of(*Strength.read(self._s, data._replace(counts=data.counts.as_inferred())))

    def __repr__(self) -> str:
        return f"Tally(<{self._ledger.cells.size:,} pairs>, s={self._s:g})"

    def _stored(self) -> dict[str, Any]:
        with self._lock:
            notes = self._ledger.notes
            rows, columns, kinds, weights = self._ledger.cells.entries()
            return {
                "groups": notes.groups.labels(rows, kinds) if notes.grouped else None,
                "categories": notes.categories.labels(columns, kinds),
                "weights": weights,
                "declared": [
                    None if labels is None else labels.stored_with_order()
                    for labels in (notes.groups.declared, notes.categories.declared)
                ],
                "s": self._s,
            }

    def _restore(self, state: dict[str, Any]) -> None:
        Tally.__init__(self, state["s"])
        if len(state["weights"]) or state["groups"] is not None or any(state["declared"]):
            self.add(state["categories"], by=state["groups"], weights=state["weights"])
        notes, (groups, categories) = self._ledger.notes, map(_restored, state["declared"])
        self._ledger.notes = notes._replace(
            groups=notes.groups._replace(declared=groups),
            categories=notes.categories._replace(declared=categories),
        )


def _restored(declared: Any) -> Labels | None:
    return None if declared is None else Labels.restored(*declared)


_LIVING: weakref.WeakSet[Tally] = weakref.WeakSet()


def _unlock_all() -> None:
    """A forked child lacks the thread that held a lock. Its addition is whole, or has not begun."""
    for tally in _LIVING:
        tally._lock = threading.Lock()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_unlock_all)
