"""Turns arrays and lists of labels into codes, each type by its fastest way."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idmfast._base.errors import Position, type_error
from idmfast._base.validation import aligned, show
from idmfast._kernels.labels import hashing
from idmfast._kernels.labels.hashing import Codes, encode_strings
from idmfast._labels.coded import Coded
from idmfast._labels.index import ABSENT, Labels
from idmfast._labels.spelling import as_printed, python_label
from idmfast._labels.stores import Tuples, typed_times

# Integers are counted directly if there are this many rows for each value in their range.
ROWS_PER_VALUE = 6
SAMPLE_ROWS = 1024
BLOCK_ROWS = 2**16


def is_integers(array: NDArray[Any]) -> bool:
    """Whether int64 holds them."""
    kind = array.dtype.kind
    return kind == "i" or (kind == "u" and (array.itemsize < 8 or array.max(initial=0) < 2**63))


def code_array(array: NDArray[Any], name: str) -> Coded:
    flat = np.asarray(array).reshape(-1)
    if type(array) is not np.ndarray and np.ma.is_masked(array):
        is_present = ~np.ma.getmaskarray(array).reshape(-1)
        coded = _among(code_array(flat[is_present], name), is_present)
    elif flat.dtype.kind != "T" and (flat.dtype.hasobject or not flat.itemsize):
        coded = code_objects(np.ascontiguousarray(flat, object), name)
    elif flat.dtype.kind == "b":
        coded = Coded(
            flat.view(np.uint8), 0, np.arange(2), Labels([False, True], False), flat.shape
        )
    elif is_integers(flat):
        coded = _integers(flat)
    else:
        coded = _hashed(flat)
    return coded if array.ndim == 1 else replace(coded, shape=array.shape)


def code_objects(items: list[Any] | NDArray[Any], name: str) -> Coded:
    if encoded := encode_strings(items):
        return Coded.of(encoded[0], Labels(encoded[1], given_order=False), is_numbered=True)
    try:
        codes, distinct = hashing.number_objects(items)
    except TypeError:
        for i, item in enumerate(items):
            check_hashable(None if item is np.ma.masked else item, name, i)
        raise
    return Coded.of(codes, Labels(list(map(python_label, distinct)), False), is_numbered=True)


def check_hashable(label: Any, name: str, position: Position = None) -> None:
    try:
        hash(label)
    except TypeError:
        raise type_error(f"{name} must hold hashable labels, got {show(label)}", position) from None


def pair_codes(first: Coded, second: Coded) -> NDArray[Any]:
    """Each row's cell in the table of both columns, or ABSENT, in the narrowest type."""
    width = len(second.labels)
    pairs = np.empty(len(first), np.min_scalar_type(-len(first.labels) * width - 1))
    for start in range(0, len(pairs), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        left, right = first.part(block), second.part(block)
        pairs[block] = np.where((left | right) < 0, ABSENT, left * width + right)
    return pairs


def code_tuples(columns: list[Coded], names: Any) -> Coded:
    """The rows of equally long columns. A row with a missing value is missing."""
    rows, parts = columns[0], [np.arange(len(columns[0].labels))]
    for column in columns[1:]:
        width = len(column.labels)
        rows = _integers(pair_codes(rows, column)).observed()
        seen = rows.labels.as_array()
        present = seen != ABSENT
        left, right = np.divmod(seen[present], max(width, 1))
        parts = [*(part[left] for part in parts), right]
        targets = np.where(present, np.cumsum(present) - 1, ABSENT)
        rows = rows.relabelled(targets, Labels.default(len(right)))
    fields = tuple(names) if None not in names and len(set(names)) == len(columns) else None
    tuples = Tuples(tuple(column.labels for column in columns), np.stack(parts, axis=1))
    values = tuples.tolist() if len(columns) > hashing.WIDEST_TUPLE else tuples
    return replace(rows, labels=Labels(values, False, fields))


def _integers(flat: NDArray[Any]) -> Coded:
    if not flat.dtype.isnative:
        flat = flat.astype(np.int64)
    flat = aligned(flat.view(np.int64) if flat.itemsize == 8 else flat)
    if len(flat) > SAMPLE_ROWS:
        # A guess from a sample mostly saves the two passes that find the range.
        sample = flat[:: len(flat) // SAMPLE_ROWS]
        low, high = int(sample.min()), int(sample.max())
        margin = (high - low) // 16 + 64
        if (high - low) * ROWS_PER_VALUE < len(flat):
            counted = _counted(flat, low - margin, high + margin)
            if counted is None:
                counted = _counted(flat, int(flat.min()), int(flat.max()))
            if counted is not None:
                return counted
    return _hashed(flat)


def _counted(flat: NDArray[Any], low: int, high: int) -> Coded | None:
    """None if the range is too wide, or does not hold them all."""
    span = high - low + 1
    if span * ROWS_PER_VALUE > len(flat) or low < -(2**63) or high >= 2**63:
        return None
    places = np.full(span, ABSENT)
    kernel = Codes(flat, low, places)
    counted = kernel.frequencies()
    if kernel.has_strayed:
        return None
    seen = np.flatnonzero(counted > 0)
    places[seen] = np.arange(len(seen))
    labels, frequencies = Labels(seen + np.int64(low), False), np.append(0, counted[seen])
    return Coded(flat, low, places, labels, flat.shape, is_sorted=True, counted=frequencies)


def _among(present: Coded, is_present: NDArray[np.bool_]) -> Coded:
    """With missing entries in between."""
    return present.picked(
        np.where(is_present, np.cumsum(is_present) - 1, ABSENT), is_numbered=False
    )


def _hashed(flat: NDArray[Any]) -> Coded:
    """Rows are told apart by their bytes. Spellings of one label then merge among the few left."""
    table = hashing.KeyTable(flat)
    distinct, kind = table.distinct(), flat.dtype.kind
    if kind in "iu":
        integers = distinct.astype(np.int64) if is_integers(distinct) else distinct.tolist()
        return Coded.of(table.codes, Labels(integers, False), is_numbered=True)
    if kind not in "Mmf":
        return code_objects(distinct.astype(object), "").picked(table.codes)
    is_present = distinct == distinct
    if (typed := (_floats if kind == "f" else _times)(distinct[is_present])) is None:
        return code_objects(list(distinct), "").picked(table.codes)
    return _among(typed, is_present).picked(table.codes)


def _times(distinct: NDArray[Any]) -> Coded | None:
    times = typed_times(distinct)
    return None if times is None else Coded.of(np.arange(len(times)), Labels(times, False))


def _floats(distinct: NDArray[Any]) -> Coded | None:
    """Whole ones are integers that a NaN has turned into floats. None if some must be merged."""
    numbers = distinct.astype(np.float64)
    if ((np.abs(numbers) < 2**63) & (numbers == np.floor(numbers))).all():
        return _integers(numbers.astype(np.int64)).by_appearance()  # which merges 0 and -0
    printed = as_printed(numbers)
    if distinct.itemsize > 8 or len(np.unique(printed)) < len(numbers):
        return None
    labels = printed if distinct.itemsize == 4 else numbers
    return Coded.of(np.arange(len(numbers)), Labels(labels.tolist(), False))
