"""Reads the two arguments of a rank test as columns, and matches them by label."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from idmfast._base import frames
from idmfast._base.frame_labels import ordered_categories
from idmfast._base.types import Array, Positions, Shape, is_missing
from idmfast._base.validation import as_array, as_floats, show
from idmfast._labels.axes import LastAxes
from idmfast._labels.columns import read_labels
from idmfast._labels.index import Labels
from idmfast._labels.matching import entry_positions
from idmfast._labels.pairing import align_rows

# Below this size, sums of three whole numbers are exact in float64.
EXACT_SIZE = 2.0**51


class Column(NamedTuple):
    name: str
    given: Any
    scale: list[Any] | None  # its ordered categories, if it has them

    def items(self) -> list[Any]:
        """As Python's own values, which keep every digit."""
        if frames.is_column(self.given):
            return frames.to_list(self.given)
        return self.given.tolist() if isinstance(self.given, np.ndarray) else list(self.given)


class Side(NamedTuple):
    """One argument."""

    columns: list[Column]
    places: Positions  # into the columns, in the shape of its batch
    labels: Labels | None = None


class Measured(NamedTuple):
    floats: Array  # NaN for missing
    precision: float  # relative, of those that are not whole
    exact: list[Any] | None = None  # if some are too large for arithmetic in floats


def read_sides(a: Any, b: Any, *, is_paired: bool) -> tuple[Side, Side, LastAxes]:
    a, b = align_rows(a=a, b=b) if is_paired else (frames.native(a), frames.native(b))
    if is_paired and (_is_keyed(a) or _is_keyed(b)):
        a, b = _paired_by_key(a, b)
    first, second = _read_side(a, "a"), _read_side(b, "b")
    if first.labels is not None and second.labels is not None:
        entry_positions(first.labels, second.labels, "a")
        second = second._replace(places=entry_positions(second.labels, first.labels, "b"))
    labels = second.labels if first.labels is None else first.labels
    for name, side in ("a", first), ("b", second):
        if labels is not None and side.labels is None and side.places.ndim:
            raise ValueError(
                f"{name} has several samples without labels, which could be its rows or its "
                "columns; pass both as frames, or both as arrays with a sample in each row"
            )
    return first, second, () if labels is None else (labels,)


def _is_keyed(value: Any) -> bool:
    """Whether it maps each item to one observation, and not each comparison to a sample."""
    return isinstance(value, Mapping) and not any(map(_is_sample, value.values()))


def _is_sample(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def _paired_by_key(a: Any, b: Any) -> tuple[Any, Any]:
    keys, values = [], []
    for name, value in ("a", a), ("b", b):
        own = list(value) if _is_keyed(value) else frames.index_of(value)
        if own is None:
            raise ValueError(f"{name} has no labels to pair with the keys of the other sample")
        keys.append(read_labels(own, name, given_order=False))
        values.append(np.fromiter(value.values(), object) if _is_keyed(value) else value)
    entry_positions(keys[0], keys[1], "a")
    return values[0], frames.take_rows(values[1], entry_positions(keys[1], keys[0], "b"))


def _read_side(value: Any, name: str) -> Side:
    if _is_keyed(value):
        value = list(value.values())
    if isinstance(value, Mapping):
        keys, samples = list(value), list(value.values())
    elif frames.is_frame(value):
        keys, samples = frames.names_of(value), frames.columns_of(value)
    elif frames.is_column(value):
        return Side([_column(value, name)], np.array(0))
    else:
        array = value if isinstance(value, np.ndarray) else as_array(value, name)
        if not array.ndim:
            raise TypeError(f"{name} must be a sequence of observations, got {show(value)}")
        if isinstance(value, list | tuple) and array.dtype == float and _is_large(array):
            array = np.array(value, object)
        batch: Shape = array.shape[:-1]
        rows = np.asarray(array) if isinstance(array, np.matrix) else array
        columns = [
            _column(rows[place], f"{name}{list(place)}" if place else name)
            for place in np.ndindex(batch)
        ]
        return Side(columns, np.arange(math.prod(batch)).reshape(batch))
    labels = read_labels(keys, f"the columns of {name}", given_order=False)
    columns = [_column(x, f"{name}[{show(key)}]") for key, x in zip(keys, samples, strict=True)]
    return Side(columns, np.arange(len(columns)), labels)


def _column(given: Any, name: str) -> Column:
    given = frames.native(given)
    if frames.is_column(given):
        return Column(name, given, ordered_categories(given))
    if as_array(given, name).ndim != 1:
        raise ValueError(f"{name} must be one sequence of observations, got {show(given)}")
    return Column(name, given, None)


def _is_large(floats: Array) -> bool:
    sizes = np.abs(floats)
    return bool(((sizes >= EXACT_SIZE) & (sizes < math.inf)).any())


def read_pairs(a: Column, b: Column) -> tuple[Measured, Measured]:
    for column in a, b:
        if column.scale is not None:
            raise TypeError(
                f"{column.name} holds ordered categories, which have no differences to rank; "
                "give each category a score, or test the signs with ImpreciseMean"
            )
    aligned = align_rows(**{a.name: a.given, b.name: b.given})
    first, second = _numbers(a._replace(given=aligned[0])), _numbers(b._replace(given=aligned[1]))
    if len(first.floats) != len(second.floats):
        raise ValueError(
            f"{a.name} has {len(first.floats):,} observations and {b.name} has "
            f"{len(second.floats):,}, so they are not paired; for independent samples use rank_sum"
        )
    return first, second


def read_independent(a: Column, b: Column, margin: float) -> tuple[Measured, Measured]:
    if a.scale is None and b.scale is None:
        return _numbers(a), _numbers(b)
    if margin:
        raise ValueError(
            f"margin is {margin:g}, but ordered categories have no distances; give each a score"
        )
    scale = max(a.scale or [], b.scale or [], key=len)
    ranks = {category: rank for rank, category in enumerate(scale)}
    for column in a, b:
        own = [ranks.get(category, -1) for category in column.scale or ()]
        if -1 in own or own != sorted(own):
            raise ValueError(
                f"{a.name} is ordered as {show(a.scale)} and {b.name} as {show(b.scale)}; "
                "give both the same ordered categories"
            )
    return _on_scale(a, ranks), _on_scale(b, ranks)


def _on_scale(column: Column, ranks: dict[Any, int]) -> Measured:
    items = column.items()
    floats = np.array([ranks.get(item, math.nan) for item in items], float)
    for row in np.flatnonzero(np.isnan(floats)).tolist():
        if not is_missing(items[row]):
            raise ValueError(
                f"{column.name} has {show(items[row])} at position {row}, which is not among "
                f"the ordered categories {show(list(ranks))}"
            )
    return Measured(floats, 0.0)


def _numbers(column: Column) -> Measured:
    given = column.given
    array = given if isinstance(given, np.ndarray) else as_array(given, column.name)
    try:
        floats = as_floats(array, column.name)
    except TypeError as error:
        raise TypeError(
            f"{error}; convert it to numbers, or for rank_sum to an ordered Categorical or an Enum"
        ) from None
    precision = float(np.finfo(np.float32 if array.dtype == np.float32 else float).eps) / 2
    may_overflow = array.dtype == object and np.isinf(floats).any()
    is_large = may_overflow or _is_large(floats)
    return Measured(floats, precision, column.items() if is_large else None)
