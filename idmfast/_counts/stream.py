"""The weights of a stream by label: a ledger in the kernel, and the keyrings that go with it.

Nothing here takes a lock. Each function changes the ledger in one step, or not at all.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from idmfast._base.shapes import common_shape, float_or_array
from idmfast._base.types import Array, Ends, Numbers
from idmfast._counts.counts import Counts
from idmfast._counts.keyring import Keyring, Keys
from idmfast._kernels.counts.counting import Entries, Kind, Ledger
from idmfast._labels.coded import Coded
from idmfast._labels.columns import Column, coded, label_column
from idmfast._labels.index import ABSENT, Fields, Labels

KINDS = len(Kind)
NO_GROUP = Keys(np.zeros((), np.int64), np.zeros((), np.uint8))


class Notes(NamedTuple):
    """What changes together with the weights."""

    groups: Keyring
    categories: Keyring
    grouped: bool | None = None  # None before the first addition

    def check_grouping(self, groups: Any, name: str) -> None:
        if self.grouped == (groups is None):
            raise ValueError(f"{name} must be given exactly if the first addition had groups")


class Weights(NamedTuple):
    """Weighted observations, a missing category among them."""

    groups: Any  # None if there are none
    categories: Any
    weights: Array
    declared: tuple[Labels | None, Labels | None] | None = None  # by default, as the columns say
    fields: Fields = None  # of the groups

    @property
    def by(self) -> Column | None:
        if self.groups is None:
            return None
        column = label_column(self.groups, "by")
        if self.fields is None or not isinstance(column, Coded):
            return column
        return replace(column, labels=Labels(column.labels.values, False, self.fields))


def new_ledger(s: float) -> Ledger:
    return Ledger(s, Notes(Keyring.empty(), Keyring.empty()))


def add(ledger: Ledger, more: Weights) -> None:
    notes, by = ledger.notes, more.by
    notes.check_grouping(by, "by")
    first, groups, rows = notes.grouped is None, notes.groups, NO_GROUP
    column = label_column(more.categories, "observations")
    if isinstance(by, Coded):
        by.refuse_missing("by")
    if more.declared is not None:
        by = None if by is None else _declaring(by, more.declared[0])
        column = _declaring(column, more.declared[1])
    if by is not None:
        groups, rows = groups.learn(by, "by", lambda: _filed(ledger)[0], first=first)
    categories, columns = notes.categories.learn(
        column, "observations", lambda: _filed(ledger)[1], first=first
    )
    group_keys, row_kinds, kinds, zeros = (
        np.broadcast_to(x, column.shape)
        for x in (rows.numbers, rows.kinds * np.uint8(KINDS), _kinds(rows, columns), np.int64(0))
    )
    quick = groups.quick(), categories.quick()
    ledger.add(
        Entries(group_keys, columns.numbers, kinds, more.weights),
        Entries(group_keys, zeros, row_kinds, more.weights),
        Notes(groups, categories, grouped=by is not None),
        *((None, None) if by is not None and quick[0] is None else quick),
        takes_few=groups.declared is None and categories.declared is None,
    )


def bounds(ledger: Ledger, groups: Any, categories: Any) -> Ends:
    notes, rows = ledger.notes, NO_GROUP
    notes.check_grouping(groups, "groups")
    if groups is not None:
        rows = notes.groups.find(
            label_column(groups, "groups"), "groups", lambda: _filed(ledger)[0]
        )
    column = label_column(categories, "categories")
    columns = notes.categories.find(column, "categories", lambda: _filed(ledger)[1])
    shape = common_shape(groups=rows.numbers.shape, categories=column.shape)
    keys = rows.numbers, columns.numbers, _kinds(rows, columns)
    lower, upper = ledger.bounds(*(np.broadcast_to(x, shape).reshape(-1) for x in keys))
    return float_or_array(lower.reshape(shape)), float_or_array(upper.reshape(shape))


def weights_of(ledger: Ledger) -> Weights:
    """All that it holds, in order of arrival."""
    return _with_labels(ledger.notes, *_filed(ledger))


def _with_labels(notes: Notes, rows: Keys, columns: Keys, weights: Array) -> Weights:
    return Weights(
        notes.groups.labels(rows) if notes.grouped else None,
        notes.categories.labels(columns),
        weights,
        (notes.groups.declared, notes.categories.declared),
        notes.groups.fields,
    )


def heavy_weights(ledger: Ledger, factor: float, least: float) -> Weights:
    """Those that are at least `least` after scaling.

    Missing data widen the bounds, so their weight goes only with the last count of its group.
    """
    rows, columns, weights = _filed(ledger)
    kept = weights * factor >= least
    is_missing = columns.kinds == Kind.MISSING
    for kind in np.unique(rows.kinds[is_missing]):
        of_kind = rows.kinds == kind
        light = is_missing & of_kind & ~kept
        kept[light] = np.isin(rows.numbers[light], rows.numbers[kept & of_kind])
    rows, columns = (Keys(keys.numbers[kept], keys.kinds[kept]) for keys in (rows, columns))
    return _with_labels(ledger.notes, rows, columns, weights[kept] * factor)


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
        Coded.of(columns, counts.categories),
        np.concatenate([values, np.zeros(len(unseen)), unknown[listed]]),
        (None, counts.categories if counts.closed else None),
    )


def _declaring(column: Column, declared: Labels | None) -> Column:
    return column if declared is None else replace(coded(column), declared=declared)


def _kinds(groups: Keys, categories: Keys) -> Any:
    return groups.kinds * np.uint8(KINDS) + categories.kinds


def _filed(ledger: Ledger) -> tuple[Keys, Keys, Array]:
    rows, columns, kinds, weights = ledger.cells.entries()
    return Keys(rows, kinds // KINDS), Keys(columns, kinds % KINDS), weights
