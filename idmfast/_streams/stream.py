"""The weights of a stream by label: a ledger in the kernel, and an index that grows for each side.

Nothing here takes a lock. Each function changes the ledger in one step, or not at all.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from idmfast._base.frame_labels import short_list
from idmfast._base.persistence import State
from idmfast._base.shapes import common_shape, float_or_array
from idmfast._base.types import Array, Ends, Numbers
from idmfast._counts.counts import Counts
from idmfast._kernels.counts.counting import Entries, Ledger
from idmfast._kernels.labels.hashing import Index, TextTable
from idmfast._labels.coded import Coded
from idmfast._labels.columns import Column, coded, label_column
from idmfast._labels.fine_times import packed, unpacked
from idmfast._labels.index import ABSENT, Fields, Labels, screen

# The number of each entry of a column in an index, and whether it has one.
Numbered = tuple[NDArray[np.int64], NDArray[np.bool_]]
NO_GROUP: Numbered = np.zeros((), np.int64), np.ones((), bool)


@dataclass(frozen=True)
class Side:
    """The groups or the categories. A failed addition may leave labels here, but no weight."""

    index: Index | None = None  # until the first label, which decides how they are held
    declared: Labels | None = None  # the whole list, while every addition has declared it
    fields: Fields = None  # those of the first addition that had any

    def read(self, column: Column, name: str) -> Column:
        """The column, with its unseen labels screened."""
        index = self.index
        if isinstance(column, np.ndarray) and (index is None or index.labels is None):
            return column
        column = coded(column).observed()
        labels = column.labels.in_fields(self.fields)
        if index is None:
            labels.warn_of_twins(name)
        elif labels.may_have_twins or not labels.kinds <= index.kinds:
            screen(index, labels.take(np.flatnonzero(~_numbered(index, labels)[1])), name)
        return column if labels is column.labels else replace(column, labels=labels)

    def holds(self, column: Column) -> bool:
        """Whether the index can take these labels. One of objects takes all."""
        if self.index is None or isinstance(column, np.ndarray) or not len(column.labels):
            return True
        return type(self.index.labels) in (list, type(_store_for(column.labels)))

    def numbers(self, column: Column, *, enter: bool = False) -> Numbered:
        if self.index is None:
            return np.zeros(column.shape, np.int64), np.zeros((), bool)
        if isinstance(column, np.ndarray):
            return np.require(column, np.int64, "A"), np.ones((), bool)
        (numbers, known), codes = _numbered(self.index, column.labels, enter), column.positions()
        return np.append(numbers, 0)[codes], np.append(known, False)[codes]

    def learn(self, column: Column, *, first: bool) -> "Side":
        labels = column.labels if isinstance(column, Coded) else Labels.default(column.size)
        index, declared = self.index, getattr(column, "declared", None)
        if index is None and len(labels):
            index = Index(_store_for(labels), set())
        if index is not None:
            index.kinds.update(labels.kinds)
        if not first:
            declared = self.declared if _same_list(self.declared, declared) else None
        return Side(index, declared, self.fields or labels.fields)

    def column(self, numbers: NDArray[np.int64], is_missing: Any = False) -> Coded:
        held = [] if self.index is None else self.index.labels
        if held is None:
            column = coded(label_column(np.ma.array(numbers, mask=is_missing), ""))
        else:  # a copy, as the index goes on growing
            labels = held.copy() if isinstance(held, list) else held.take(np.arange(len(held)))
            codes = np.where(is_missing, ABSENT, numbers)
            column = Coded.of(codes, Labels(labels, False, self.fields)).observed()
        return replace(column, declared=self.declared)


def _store_for(labels: Labels) -> TextTable | list[Any] | None:
    """An empty one. Integers need none."""
    return None if labels.are_integers else TextTable() if type(labels.values) is TextTable else []


def _numbered(index: Index, labels: Labels, enter: bool = False) -> Numbered:
    if index.labels is None and labels.are_integers:
        return labels.as_array(), np.ones(len(labels), bool)
    if isinstance(index.labels, TextTable) and isinstance(labels.values, TextTable):
        numbers = (index.labels.enter if enter else index.labels.find)(labels.values)
        return numbers, numbers != ABSENT
    return index.numbers(labels.as_tuple, enter=enter)


def _same_list(one: Labels | None, other: Labels | None) -> bool:
    return bool(one and other and len(one) == len(other) and not one.lacking(other))


class Notes(NamedTuple):
    """What changes together with the weights."""

    groups: Side
    categories: Side
    grouped: bool | None = None  # None before the first addition

    def check_grouping(self, groups: Any, name: str) -> None:
        if self.grouped == (groups is None):
            raise ValueError(f"{name} must be given exactly if the first addition had groups")


class Weights(NamedTuple):
    """Weighted observations, a missing category among them."""

    groups: Any  # a Column; None if there are none
    categories: Any
    weights: Array

    def without_missing(self) -> "Weights":
        """A group whose observations are all missing stays listed."""
        groups, categories, weights = self.groups, coded(self.categories), self.weights
        columns = categories.positions()
        weights = np.where(columns == ABSENT, 0.0, weights)
        if not isinstance(groups, Coded) or groups.first_missing() is None:
            return Weights(groups, categories, weights)
        kept = np.flatnonzero(groups.positions() != ABSENT)
        groups, categories = (
            replace(x.picked(kept, is_numbered=False), declared=x.declared)
            for x in (groups, categories)
        )
        return Weights(groups, categories, weights[kept])

    def stored(self) -> State:
        sides = {"groups": self.groups, "categories": self.categories}
        declared = [None if x is None else x.declared for x in sides.values()]
        return {
            **{name: None if x is None else _entries(x) for name, x in sides.items()},
            "weights": self.weights,
            "declared": [x.stored_with_order() if x else None for x in declared],
            "fields": None if self.groups is None else self.groups.labels.fields,
        }

    @staticmethod
    def restored(state: State) -> "Weights":
        columns = []
        for side, listed in zip(("groups", "categories"), state["declared"], strict=True):
            column = None if state[side] is None else _column(state[side], side)
            if column is not None:
                column.declared = listed and Labels.restored(*listed)
                column.labels.fields = state.get("fields") if side == "groups" else None
            columns.append(column)
        return Weights(columns[0], columns[1], state["weights"])


def _entries(column: Coded) -> NDArray[Any]:
    labels, positions = column.labels.as_array(), column.positions()
    if labels.dtype.hasobject:
        labels = np.fromiter(packed(labels.tolist()), object)
    return (labels if positions.min(initial=0) >= 0 else np.append(labels, [None]))[positions]


def _column(entries: NDArray[Any], name: str) -> Coded:
    return coded(
        label_column(unpacked(entries.tolist()) if entries.dtype == object else entries, name)
    )


def new_ledger(s: float, held: Weights | None = None, *, as_objects: bool = False) -> Ledger:
    """Any weights that it starts with have been checked."""
    groups, categories = (Side(Index([], set()) if as_objects else None) for _ in range(2))
    ledger = Ledger(s, Notes(groups, categories))
    if held is not None:
        _file(ledger, held)
    return ledger


def added(ledger: Ledger, more: Weights) -> Ledger:
    """The same ledger; or a new one, the first time that its labels must be held as objects."""
    notes, rows = ledger.notes, more.groups
    notes.check_grouping(rows, "by")
    if isinstance(rows, Coded):
        rows.refuse_missing("by")
    rows = None if rows is None else notes.groups.read(rows, "by")
    columns = notes.categories.read(more.categories, "observations")
    if not (notes.categories.holds(columns) and (rows is None or notes.groups.holds(rows))):
        ledger = new_ledger(ledger.s, weights_of(ledger), as_objects=True)
        rows, columns = None if rows is None else coded(rows).observed(), coded(columns).observed()
    _file(ledger, Weights(rows, columns, more.weights))
    return ledger


def _file(ledger: Ledger, more: Weights) -> None:
    (groups, categories, grouped), rows = ledger.notes, NO_GROUP[0]
    if more.groups is not None:
        groups = groups.learn(more.groups, first=grouped is None)
        rows = groups.numbers(more.groups, enter=True)[0]
    categories = categories.learn(more.categories, first=grouped is None)
    columns, is_present = categories.numbers(more.categories, enter=True)
    rows, zeros = np.broadcast_to(rows, columns.shape), np.broadcast_to(np.int64(0), columns.shape)
    is_missing = np.broadcast_to(np.asarray(~is_present).view(np.uint8), columns.shape)
    ledger.add(
        Entries(rows, columns, is_missing, more.weights),
        Entries(rows, zeros, np.broadcast_to(np.uint8(0), columns.shape), more.weights),
        Notes(groups, categories, grouped=more.groups is not None),
        None if more.groups is None else groups.index,
        None if more.groups is not None and groups.index is None else categories.index,
        takes_short=groups.declared is None and categories.declared is None,
    )


def bounds(ledger: Ledger, groups: Any, categories: Any) -> Ends:
    if ends := ledger.short_bounds(short_list(groups), short_list(categories)):
        return ends
    notes = ledger.notes
    notes.check_grouping(groups, "groups")
    rows = NO_GROUP if groups is None else _asked(notes.groups, groups, "groups")
    categories = label_column(categories, "categories")
    columns = _asked(notes.categories, categories, "categories")
    shape = common_shape(groups=rows[0].shape, categories=columns[0].shape)
    if isinstance(categories, Coded) and categories.first_missing() is not None:
        rows = rows[0], rows[1] & (categories.positions() != ABSENT)
    pairs: list[Any] = [np.broadcast_to(x, shape).reshape(-1) for x in rows + columns]
    lower, upper = ledger.bounds(*pairs)
    return float_or_array(lower.reshape(shape)), float_or_array(upper.reshape(shape))


def _asked(side: Side, labels: Any, name: str) -> Numbered:
    return side.numbers(side.read(label_column(labels, name), name))


def weights_of(ledger: Ledger) -> Weights:
    """All that it holds, in order of arrival."""
    return _with_labels(ledger.notes, *ledger.cells.entries())


def _with_labels(notes: Notes, *entries: NDArray[Any]) -> Weights:
    rows, columns, is_missing, weights = entries
    groups = notes.groups.column(rows) if notes.grouped else None
    return Weights(groups, notes.categories.column(columns, is_missing.view(bool)), weights)


def heavy_weights(ledger: Ledger, factor: float, least: float) -> Weights:
    """Those that are at least `least` after scaling.

    Missing data widen the bounds, so their weight goes only with the last count of its group.
    """
    rows, columns, is_missing, weights = ledger.cells.entries()
    kept = weights * factor >= least
    light = is_missing.view(bool) & ~kept
    kept[light] = np.isin(rows[light], rows[kept])
    return _with_labels(
        ledger.notes, *(x[kept] for x in (rows, columns, is_missing, weights * factor))
    )


def weights_of_counts(counts: Counts, missing: Numbers) -> Weights:
    """Groups and categories without a count come with weight 0, so that they stay listed."""
    if len(counts.batch) > 1:
        raise ValueError(f"a tally has one axis of groups, but the model has shape {counts.batch}")
    if len(counts.pooled):
        raise ValueError("a tally would take the labels that this model has pooled for new ones")
    height, width = (*counts.batch, 1)[0], len(counts.categories)
    rows, columns, values = counts.table.cells()
    unseen = np.flatnonzero(np.bincount(columns, minlength=width) == 0)[: width * height]
    unknown = np.broadcast_to(missing, height)
    listed = np.flatnonzero((unknown > 0) | (np.bincount(rows, minlength=height) == 0))
    rows = np.concatenate([rows, np.zeros_like(unseen), listed])
    columns = np.concatenate([columns, unseen, np.full_like(listed, ABSENT)])
    groups = counts.group_labels
    return Weights(
        None if groups is None else Coded.of(rows, groups),
        replace(
            Coded.of(columns, counts.categories),
            declared=counts.categories if counts.closed else None,
        ),
        np.concatenate([values, np.zeros(len(unseen)), unknown[listed]]),
    )
