"""Turns arrays and lists of labels into codes, each type by its fastest way."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idmfast._base.errors import Position, type_error
from idmfast._base.types import Label
from idmfast._base.validation import aligned, show
from idmfast._kernels.labels import hashing
from idmfast._kernels.labels.hashing import Codes, encode_strings
from idmfast._labels.coded import Coded
from idmfast._labels.index import ABSENT, Labels
from idmfast._labels.spelling import (
    are_naive_times,
    are_plain,
    as_printed,
    label_key,
    python_label,
    python_times,
)

# Integers are counted directly if there are this many rows for each value in their range.
ROWS_PER_VALUE = 6
SAMPLE_ROWS = 1024
BLOCK_ROWS = 2**16


def is_integers(array: NDArray[Any]) -> bool:
    """Whether int64 holds them."""
    kind = array.dtype.kind
    return kind == "i" or (kind == "u" and (array.itemsize < 8 or array.max(initial=0) < 2**63))


def code_array(array: NDArray[Any], name: str) -> Coded:
    if type(array) is not np.ndarray and np.ma.is_masked(array):
        return _masked(array.reshape(-1), name).reshaped(array.shape)
    flat = np.asarray(array).reshape(-1)
    if flat.dtype.hasobject or not flat.itemsize:
        coded = code_objects(np.ascontiguousarray(flat, object), name)
    elif flat.dtype.kind == "b":
        coded = Coded(
            flat.view(np.uint8), 0, np.arange(2), Labels([False, True], False), flat.shape
        )
    elif is_integers(flat):
        coded = _integers(flat)
    else:
        table = hashing.KeyTable(flat)
        coded = _tidied(table.codes, table.distinct())
    return coded if array.ndim == 1 else coded.reshaped(array.shape)


def code_objects(items: list[Any] | NDArray[Any], name: str) -> Coded:
    if encoded := encode_strings(items):
        return Coded.of(encoded[0], Labels(encoded[1], given_order=False), is_numbered=True)
    try:
        return _tidied(*hashing.number_objects(items))
    except TypeError:
        if any(item is np.ma.masked for item in items):
            return code_objects([None if x is np.ma.masked else x for x in items], name)
        for i, item in enumerate(items):
            check_hashable(item, name, i)
        raise


def code_distinct(labels: list[Any]) -> Coded:
    """For labels that their library holds distinct, though Python may take some as equal."""
    return _tidied(np.arange(len(labels)), labels)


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
    values = (x.labels.as_array()[part].tolist() for x, part in zip(columns, parts, strict=True))
    fields = tuple(names) if None not in names and len(set(names)) == len(columns) else None
    return replace(rows, labels=Labels(list(zip(*values, strict=True)), False, fields))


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
    table = hashing.KeyTable(flat)
    return _tidied(table.codes, table.distinct())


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


def _masked(flat: Any, name: str) -> Coded:
    if flat.dtype.hasobject:
        return code_objects(np.where(flat.mask, np.array(None), flat.data), name)
    table = hashing.KeyTable(flat.data)
    table.codes[flat.mask] = ABSENT
    return replace(_tidied(table.codes, table.distinct()), is_numbered=False)


def _tidied(codes: NDArray[Any], distinct: Any) -> Coded:
    """Spellings of one label, or of missing, merge here, where there are few."""
    if isinstance(distinct, np.ndarray):
        if is_integers(distinct):
            return Coded.of(codes, Labels(distinct.astype(np.int64), False), is_numbered=True)
        if distinct.dtype.kind == "f" and (floats := _floats(codes, distinct)) is not None:
            return floats
        if distinct.dtype != np.float32:
            distinct = python_times(distinct) if distinct.dtype.kind in "Mm" else distinct.tolist()
    if isinstance(distinct, list):
        present = [label for label in distinct if label is not None]
        if are_plain(present) or are_naive_times(present):
            return _without_missing(codes, [label is not None for label in distinct], present)
    merged: dict[Label, tuple[int, Label]] = {None: (ABSENT, None)}
    targets = [
        merged.setdefault(label_key(label), (len(merged) - 1, label))[0]
        for label in map(python_label, distinct)
    ]
    labels = Labels([label for _, label in merged.values()][1:], given_order=False)
    places = np.array([ABSENT, *targets], np.intp)
    return Coded(codes, ABSENT, places, labels, codes.shape, is_numbered=True)


def _without_missing(codes: NDArray[Any], is_present: Any, present: list[Any]) -> Coded:
    places = np.append(
        ABSENT, np.where(is_present, np.cumsum(is_present, dtype=np.intp) - 1, ABSENT)
    )
    return Coded(codes, ABSENT, places, Labels(present, False), codes.shape, is_numbered=True)


def _floats(codes: NDArray[Any], distinct: NDArray[Any]) -> Coded | None:
    """Whole ones are integers that a NaN has turned into floats. None if some must be merged."""
    is_present = ~np.isnan(distinct)
    numbers = distinct[is_present].astype(np.float64)
    if not ((np.abs(numbers) < 2**63) & (numbers == np.floor(numbers))).all():
        if distinct.dtype != np.float64 or len(np.unique(as_printed(numbers))) < len(numbers):
            return None
        return _without_missing(codes, is_present, numbers.tolist())
    integers = _integers(numbers.astype(np.int64)).by_appearance()  # which merges 0 and -0
    places = np.full(len(distinct) + 1, ABSENT)
    places[1:][is_present] = integers.positions()
    return Coded(codes, ABSENT, places, integers.labels, codes.shape, is_numbered=True)
