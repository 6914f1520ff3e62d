"""Reads events: one label, or a collection of labels."""

from typing import Any, NamedTuple, NoReturn

import numpy as np

from idmfast._base.types import Positions
from idmfast._labels.columns import coded_sequence, is_one_label, read_label
from idmfast._labels.index import ABSENT, NO_LABELS, Labels, refuse_unknown

# So many labels are found faster one by one than by reading them as a column.
FEW_LABELS = 50


class Event(NamedTuple):
    columns: Positions  # sorted and distinct
    unseen: Labels  # those that an open model has not met
    in_order: bool = True  # whether the caller listed the columns that way

    @property
    def size(self) -> int:
        return len(self.columns) + len(self.unseen)

    def within(self, other: "Event") -> "Event":
        columns = np.intersect1d(self.columns, other.columns, assume_unique=True)
        if not len(self.unseen):
            return Event(columns, NO_LABELS)
        shared = np.flatnonzero(other.unseen.positions_of(self.unseen) != ABSENT)
        return Event(columns, self.unseen.take(shared))


def read_event(event: Any, categories: Labels, closed: bool, name: str = "event") -> Event:
    if isinstance(event, np.ndarray) and event.ndim == 0:
        event = event[()]
    if (position := categories.position(event)) != ABSENT:
        return Event(np.array([position], np.intp), NO_LABELS)
    if (few := _few_known_labels(event, categories)) is not None:
        return few
    if is_one_label(event):
        label = read_label(event, name)
        if closed:
            refuse_unknown(label, categories, name)
        categories.screen(unseen := Labels([label], given_order=False), name)
        return Event(np.empty(0, np.intp), unseen)
    column = coded_sequence(event, name).by_appearance()
    column.refuse_missing(name)
    labels = column.labels
    if _is_mask(event, len(column), labels, categories):
        raise TypeError(
            f"{name} looks like a boolean mask, but must hold labels; select the labels with the "
            "mask, or pass a set if the labels themselves are booleans"
        )
    positions = categories.positions_of(labels)
    unseen = labels.take(np.flatnonzero(positions == ABSENT))
    if closed and len(unseen):
        column.over(categories, name)  # which names the first of them
    categories.screen(unseen, name)
    columns = np.sort(positions)[len(unseen) :]
    return Event(columns, unseen, np.array_equal(columns, positions))


def refuse_sure_event() -> NoReturn:
    raise ValueError(
        "event is empty or holds every category, so its chance is known to be 0 or 1; "
        "name some of the categories"
    )


def _few_known_labels(event: Any, categories: Labels) -> Event | None:
    """None unless it is a short list or set of labels that are all among the categories."""
    if type(event) not in (list, set) or len(event) > FEW_LABELS:
        return None
    if set(map(type, event)) & {bool, np.bool_}:  # which may be a mask
        return None
    positions = list(dict.fromkeys(map(categories.position, event)))
    if ABSENT in positions:
        return None
    columns = sorted(positions)
    return Event(np.array(columns, np.intp), NO_LABELS, columns == positions)


def _is_mask(event: Any, length: int, labels: Labels, categories: Labels) -> bool:
    if not 0 < len(labels) <= 2 or any(type(label) is not bool for label in labels.as_tuple):
        return False
    if isinstance(event, set | frozenset):
        return False
    boolean_labels = len(categories) <= 2 and all(type(x) is bool for x in categories.as_tuple)
    return not boolean_labels or length == len(categories) > 1
