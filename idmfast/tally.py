"""Counts of a stream."""

import threading
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from idmfast._columns import label_column, label_sequence
from idmfast._kernels import bounds
from idmfast._kernels.tally import PairTable
from idmfast._keyring import MISSING, NAMED_CATEGORY, NAMED_GROUP, Keyring
from idmfast._labels import Labels
from idmfast._matching import align_series
from idmfast._model import Model
from idmfast._numbers import STRENGTH, one_number, read_weights
from idmfast._observations import read_observations
from idmfast._shapes import common_shape, plain
from idmfast._strength import Strength
from idmfast.idm import IDM
from idmfast.results import Interval, interval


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

    __slots__ = ("_categories", "_cells", "_grouped", "_groups", "_lock", "_s", "_totals")

    def __init__(self, s: float = 2) -> None:
        self._s = one_number(s, "s", STRENGTH)
        self._cells, self._totals, self._lock = PairTable(), PairTable(), threading.Lock()
        self._groups, self._categories = Keyring(NAMED_GROUP), Keyring(NAMED_CATEGORY)
        self._grouped: bool | None = None

    @property
    def s(self) -> float:
        return self._s

    def add(self, observations: Any, *, by: Any = None, weights: ArrayLike | None = None) -> None:
        """Count a sequence of labels. A missing one adds its weight to its group's `s`.

        After Ctrl-C, the tally holds the observations up to some point.
        """
        observations, by, weights = align_series(observations=observations, by=by, weights=weights)
        column = label_sequence(observations, "observations")
        groups = np.zeros((), np.int64) if by is None else label_sequence(by, "by")
        if groups.shape not in ((), column.shape):
            raise ValueError(f"by has {len(groups)} entries, for {len(column)} observations")
        number = read_weights(weights, len(column))
        with self._lock:
            self._check_grouping(by, "by")
            rows, row_kinds = self._groups.learn(groups, "by")
            columns, kinds = self._categories.learn(column, "observations")
            self._groups.note_declared(groups, first=self._grouped is None)
            self._categories.note_declared(column, first=self._grouped is None)
            self._grouped = by is not None
            entries: list[Any] = [rows, row_kinds, columns, kinds, number]
            self._cells.add(self._totals, *(np.broadcast_to(x, columns.shape) for x in entries))

    def lookup(self, groups: Any, categories: Any) -> Interval:
        """As `IDM.lookup` on an open list, so far. `groups` is None if the stream has none."""
        groups, categories = align_series(groups=groups, categories=categories)
        with self._lock:
            self._check_grouping(groups, "groups")
            column = label_column(0 if groups is None else groups, "groups")
            rows, row_kinds = self._groups.find(column, "groups")
            columns, kinds = self._categories.find(
                label_column(categories, "categories"), "categories"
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
        """The model that one `IDM.from_observations` over everything so far would give.

        Its list is closed only if every addition was a pandas categorical with the same categories.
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
        return IDM._of(*Strength.read(self._s, data))

    def _check_grouping(self, groups: Any, name: str) -> None:
        if self._grouped == (groups is None):
            raise ValueError(f"{name} must be given exactly if the first addition had groups")

    def __repr__(self) -> str:
        return f"Tally(<{self._cells.size:,} pairs>, s={self._s:g})"

    def _stored(self) -> dict[str, Any]:
        with self._lock:
            rows, columns, kinds, weights = self._cells.entries()
            return {
                "groups": self._groups.labels(rows, kinds) if self._grouped else None,
                "categories": self._categories.labels(columns, kinds),
                "weights": weights,
                "declared": [
                    None if labels is None else (labels.stored(), labels.given_order)
                    for labels in (self._groups.declared, self._categories.declared)
                ],
                "s": self._s,
            }

    def _restore(self, state: dict[str, Any]) -> None:
        Tally.__init__(self, state["s"])
        if len(state["weights"]) or state["groups"] is not None or any(state["declared"]):
            self.add(state["categories"], by=state["groups"], weights=state["weights"])
        self._groups.declared, self._categories.declared = map(_restored, state["declared"])


def _restored(declared: Any) -> Labels | None:
    return None if declared is None else Labels.restored(*declared)
