"""Merges categories, for the IDM and the Dirichlet."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from idmfast._base.types import Positions
from idmfast._base.validation import show
from idmfast._counts.counts import Counts
from idmfast._labels.columns import coded_sequence, is_one_label, read_labels
from idmfast._labels.events import read_event
from idmfast._labels.index import ABSENT, NO_LABELS, Labels


def pooled(counts: Counts, groups: Mapping[Any, Any]) -> Counts:
    """Each pool stands where its first member stood."""
    categories, closed = counts.categories, counts.closed
    if not isinstance(groups, Mapping):
        raise TypeError(f"groups must map new labels to lists of labels, got {show(groups)}")
    width, names = len(categories), read_labels(list(groups), "groups")
    members, pools = _members(groups, categories, closed)
    columns = categories.positions_of(members)
    columns, pools = columns[columns != ABSENT], pools[columns != ABSENT]
    # A pool of unseen labels has no member to stand for it, and goes at the end.
    leaders = np.arange(width, width + len(names))
    np.minimum.at(leaders, pools, columns)
    is_left = np.ones(width, bool)
    is_left[columns] = False
    left = categories.take(np.flatnonzero(is_left))
    if (clashes := left.positions_of(names)).max(initial=ABSENT) != ABSENT:
        label = show(left[clashes.max()])
        raise ValueError(f"the pooled list of categories has the duplicate label {label}")
    order = np.argsort(np.append(np.flatnonzero(is_left), leaders), kind="stable")
    places, targets = np.empty_like(order), np.empty(width, np.intp)
    places[order] = np.arange(len(order))
    targets[is_left], targets[columns] = places[: len(left)], places[len(left) + pools]
    counts.refuse_pooled(categories.lacking(members), "groups")
    kept = left.followed_by(names).take(order)
    gone = NO_LABELS if closed else kept.lacking(counts.pooled.followed_by(members))
    if len(gone):
        kept.kinds |= gone.kinds  # more of those may come
    table = counts.table.regroup(targets, len(kept))
    return counts._replace(table=table, categories=kept, pooled=gone).within_limit()


def _members(
    groups: Mapping[Any, Any], categories: Labels, closed: bool
) -> tuple[Labels, Positions]:
    """The distinct members, and the pool of each. They are read together, as one column."""
    lists = [x if type(x) is list else _listed(x, categories) for x in groups.values()]
    sizes = np.fromiter(map(len, lists), np.intp, len(lists))
    if not sizes.all():
        raise ValueError(f"groups[{show(list(groups)[sizes.argmin()])}] is empty")
    column = coded_sequence(list(itertools.chain.from_iterable(lists)), "groups")
    unseen = categories.lacking(column.labels)
    has_booleans = column.labels.are_objects and bool in map(type, column.labels.as_tuple)
    if (closed and len(unseen)) or has_booleans or column.first_missing() is not None:
        for name, members in groups.items():  # to say which pool is at fault
            read_event(members, categories, closed, f"groups[{show(name)}]")
    categories.screen(unseen, "groups")
    codes, owners = column.positions(), np.repeat(np.arange(len(lists)), sizes)
    pools = np.empty(len(column.labels), np.intp)
    pools[codes] = owners
    if (is_twice := pools[codes] != owners).any():
        label = column.labels[codes[is_twice.argmax()]]
        raise ValueError(f"groups names the category {show(label)} twice")
    return column.labels, pools


def _listed(event: Any, categories: Labels) -> list[Any]:
    if isinstance(event, frozenset) and categories.position(event) != ABSENT:
        return [event]
    if is_one_label(event) or getattr(event, "ndim", 1) == 0:
        return [event[()] if isinstance(event, np.ndarray) else event]
    column = coded_sequence(event, "groups").observed()
    return [*column.labels.as_tuple, *([] if column.first_missing() is None else [None])]
