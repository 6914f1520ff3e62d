"""One feature: its levels, and how they are learned from a column."""

import datetime
import numbers
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from idmfast._base import frames
from idmfast._base.errors import add_advice
from idmfast._base.types import Array, Positions
from idmfast._base.validation import FINITE, as_array, as_floats, checked_array, show
from idmfast._kernels.classify import encoding
from idmfast._labels.coded import Coded
from idmfast._labels.columns import coded_sequence
from idmfast._labels.index import ABSENT, Labels
from idmfast._labels.spelling import label_key

# A numeric feature with more distinct values than this is discretised.
MAX_NUMERIC_LEVELS = 10


class Target(NamedTuple):
    classes: Positions
    weights: Array
    width: int
    earlier: list[Array] | None = None  # for each feature, the counts so far by level and class


class Feature(NamedTuple):
    """`values` are the sorted Labels of "categories", the numbers of "levels", or for "cuts" the
    two training values beside each cut.
    """

    kind: str
    values: Any

    @property
    def size(self) -> int:
        return len(self.values) + (self.kind == "cuts")

    @property
    def edges(self) -> Array | None:
        """For the kernel; None for categories that floats cannot tell apart."""
        if self.kind != "categories":
            below, above = (
                self.values.T if self.kind == "cuts" else (self.values[:-1], self.values[1:])
            )
            # A number exactly halfway goes down, whether it was rounded as float32 or as float64.
            middle = below / 2 + above / 2
            middle += np.minimum(2e-7 * np.maximum(-below, above), (above - below) / 8)
            return np.minimum(middle, np.nextafter(above, below))
        whole = all(isinstance(x, int) and abs(x) < 2**53 for x in self.values.as_tuple)
        return np.array(self.values.as_tuple, float) if whole else None

    @property
    def cuts(self) -> Array | None:
        return self.values.mean(-1) if self.kind == "cuts" else None

    def describe(self, code: int) -> str:
        if code == ABSENT:
            return "is missing"
        if self.kind == "categories":
            return f"= {show(self.values[code])}"
        if self.cuts is None:
            return f"= {self.values[code]:.12g}"
        ends = [f"{x:.12g}" for x in self.cuts[max(code - 1, 0) : code + 1]]
        if len(ends) == 2:
            return f"in ({ends[0]}, {ends[1]}]"
        return f"> {ends[0]}" if code else f"<= {ends[0]}"

    def encode(self, column: Any, name: str) -> Any:
        if self.kind == "categories":
            seen = _coded(column, name)
            places = self.values.positions_of(seen.labels)
            if self.size and len(places) and places.max() == ABSENT:
                refuse_other_type(seen.labels, self.values, name)
            self.values.refuse_respelt(seen.labels.take(np.flatnonzero(places == ABSENT)), name)
            return seen.relabelled(places, self.values).positions()
        if not self.size:
            return np.full(len(column), ABSENT)
        values = numbers_in(column, name)
        if values is None:
            raise TypeError(f"{name} held numbers in training, but now holds other values")
        coder = encoding.NumberCoder([self.edges], [False])  # type: ignore[list-item]
        return np.ravel(coder.encode(np.ascontiguousarray(values)[:, None]))  # type: ignore[arg-type]

    def places_in(self, grown: "Feature") -> Positions:
        """Where each level stands among those of the same feature after more data."""
        if not self.size or self.kind == "cuts":
            return np.arange(self.size)
        if self.kind == "levels":
            return grown.encode(self.values, "").astype(np.intp)
        return grown.values.positions_of(self.values)

    def stored(self) -> tuple[str, Any]:
        return self.kind, self.values.stored() if self.kind == "categories" else self.values

    @staticmethod
    def restored(kind: str, values: Any) -> "Feature":
        return Feature(
            kind, Labels.restored(values, given_order=False) if kind == "categories" else values
        )


UNDECIDED = Feature("levels", np.empty(0))


def refuse_other_type(labels: Labels, known: Labels, name: str) -> None:
    """Text never equals a number, so every such label would pass for unseen."""
    new, old = ({isinstance(x, str) for x in side.as_tuple} for side in (labels, known))
    if not new & old:
        raise TypeError(f"{name} has the labels {labels}, of another type than {known}")


def canonical(labels: Labels) -> Labels:
    """Sorted, even if of mixed types, so that nothing depends on the order of the rows."""
    if len(set(map(type, labels.as_tuple))) > 1:
        labels = Labels(sorted(labels.as_tuple, key=repr), given_order=False)
    return labels.sorted()


def _coded(column: Any, name: str) -> Coded:
    try:
        return coded_sequence(column, name).observed()
    except TypeError as error:
        add_advice(error, ": each argument must be a string or a number")
        raise


def numbers_in(column: Any, name: str) -> Array | None:
    """The column as floats, with NaN for missing; None if it holds anything but numbers."""
    kind = frames.kind_of(column)
    if kind in "mM":
        times = as_array(column, name)
        values = (times - np.zeros(1, times.dtype)) / np.timedelta64(1, "s")
    elif kind in "biuf":
        values = as_floats(column, name)
    else:
        seen = _coded(column, name)
        labels = seen.labels
        if len(labels) and all(isinstance(x, datetime.date) for x in labels.as_tuple):
            days: Any = map(label_key, labels.as_tuple)
            seconds = [
                (x if x.tzinfo else x.replace(tzinfo=datetime.UTC)).timestamp() for x in days
            ]
            return np.append(seconds, np.nan)[seen.positions()]
        if not all(isinstance(x, numbers.Real | Decimal) for x in labels.as_tuple):
            return None
        values = np.append(as_floats(labels.as_array(), name), np.nan)[seen.positions()]
    checked_array(np.where(np.isnan(values), 0, values), name, FINITE)
    return values


def looks_categorical(column: Any, name: str) -> bool:
    kind = frames.kind_of(column)
    if kind == "O":
        return any(isinstance(x, bool) for x in _coded(column, name).labels.as_tuple[:2])
    return kind in ("b", frames.CATEGORICAL)


def learn(
    old: Feature, column: Any, categorical: bool | None, target: Target, index: int, name: str
) -> Feature:
    """The feature after this column. Whether it is numeric, and any cuts, are fixed once known.

    `categorical` is None if the column's type is to decide.
    """
    if old.kind == "cuts":
        return old
    if old.size:
        categorical = old.kind == "categories"
    elif categorical is None:
        categorical = looks_categorical(column, name)
    values = None if categorical else numbers_in(column, name)
    if values is None:
        if old.size and not categorical:
            return old  # encoding will say what is wrong
        seen = _coded(column, name).labels
        return Feature("categories", canonical(old.values.union(seen, name) if old.size else seen))
    rows = np.flatnonzero(~np.isnan(values))
    levels = np.union1d(old.values if old.size else [], values[rows])
    if len(levels) <= MAX_NUMERIC_LEVELS:
        return Feature("levels", levels)
    values, classes, weights = values[rows], target.classes[rows], target.weights[rows]
    if old.size and target.earlier:  # the few earlier values are still known exactly
        counts = target.earlier[index]
        level, label = np.nonzero(counts)
        values, classes = np.append(values, old.values[level]), np.append(classes, label)
        weights = np.append(weights, counts[level, label])
    order = np.argsort(values)
    below = encoding.mdl_cuts(values[order], classes[order], weights[order], target.width)
    return Feature("cuts", values[order[np.column_stack([below - 1, below])]])
