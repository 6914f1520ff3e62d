"""Reads sequences of labels, in whatever container they come."""

from collections.abc import Iterable, Mapping, Sequence, Set
from copy import copy
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from idmfast._base import frame_labels, frames
from idmfast._base.errors import value_error
from idmfast._base.types import Label, Positions
from idmfast._base.validation import aligned, show
from idmfast._kernels.labels.hashing import TextTable
from idmfast._labels.coded import Coded
from idmfast._labels.coding import (
    check_hashable,
    code_array,
    code_objects,
    code_tuples,
    is_integers,
)
from idmfast._labels.index import ABSENT, Labels, refuse_unknown
from idmfast._labels.spelling import python_label
from idmfast._labels.stores import Times

# Integers can be looked up or filed as they are, so they are coded only when that is needed.
Column: TypeAlias = NDArray[np.integer[Any]] | Coded


def label_column(data: Any, name: str) -> Column:
    """Labels in any shape. A frame gives one for each row: a tuple, if it has several columns."""
    if type(data) is list:
        return code_objects(data, name)
    if isinstance(data, Coded):
        return data
    if not isinstance(data, np.ndarray):
        if frames.is_frame(data):
            return _rows(frames.columns_of(data), frames.names_of(data), name)
        if levels := frames.levels_of(data):
            return _rows(levels, data.names, name)
        if frames.is_column(data):
            data = frame_labels.labels_of(data)
            if isinstance(data, frame_labels.Encoded):
                return _decoded(data, name)
            if isinstance(data, frame_labels.Instants):
                return _dated(data, name)
        elif isinstance(data, Mapping):
            raise TypeError(f"{name} must be a sequence of labels, got a {type(data).__name__}")
        elif is_one_label(data):
            return replace(code_objects([data], name), shape=())
        elif isinstance(data, range) and max(abs(data.start), abs(data.stop)) < 2**62:
            return np.arange(data.start, data.stop, data.step)
        elif not hasattr(data, "__array__"):
            return code_objects(list(data), name)
    array = np.asanyarray(data)
    return array if type(array) is np.ndarray and is_integers(array) else code_array(array, name)


def _rows(columns: list[Any], names: Any, name: str) -> Column:
    if not columns:
        raise ValueError(f"{name} is a frame without columns")
    if len(columns) == 1:
        return label_column(columns[0], name)
    return code_tuples([coded_sequence(column, name) for column in columns], list(names))


def _decoded(column: frame_labels.Encoded, name: str) -> Coded:
    if isinstance(column.values, TextTable):
        return Coded.of(column.codes, Labels(column.values, given_order=False), is_numbered=True)
    values = coded_sequence(column.values, name).by_appearance()
    rows = values.picked(aligned(column.codes), is_numbered=False)
    rows.labels = values.labels.with_order(given=column.is_ordered)
    rows.declared = rows.labels if column.is_declared and len(rows.labels) else None
    return rows


def _dated(column: frame_labels.Instants, name: str) -> Coded:
    rows = code_array(column.array, name)
    if isinstance(times := rows.labels.values, Times):
        rows.labels = Labels(replace(times, zone=column.zone, are_dates=not column.zone), False)
    return rows


def is_one_label(value: Any) -> bool:
    """Strings and tuples are labels, although they can be iterated."""
    if hasattr(value, "__array__"):
        return isinstance(value, np.generic)
    return isinstance(value, str | bytes | tuple) or not (
        isinstance(value, Sequence | Set) or _is_stream(value)
    )


def _is_stream(value: Any) -> bool:
    return hasattr(value, "__next__") or isinstance(value, type({}.values()))


def label_sequence(data: Any, name: str, *, tuples: bool = False) -> Column:
    """The same for an argument that always holds many labels, so a tuple is a sequence.

    With `tuples`, it may be a frame of several columns.
    """
    if frames.is_frame(data):
        if not tuples and data.shape[1] != 1:
            raise TypeError(f"{name} must be a sequence of labels, got a DataFrame")
    elif not (isinstance(data, Coded) or frames.is_column(data)):
        if isinstance(data, str | bytes) or not isinstance(data, Iterable):
            raise TypeError(f"{name} must be a sequence of labels, got {show(data)}")
        if is_one_label(data) and not isinstance(data, Mapping):
            data = list(data)
    column = label_column(data, name)
    if column.ndim != 1:
        raise ValueError(f"{name} must have one axis, got shape {column.shape}")
    return column


def coded(column: Column) -> Coded:
    return column if isinstance(column, Coded) else code_array(column, "")


def coded_sequence(data: Any, name: str, *, tuples: bool = False) -> Coded:
    return coded(label_sequence(data, name, tuples=tuples))


def distinct_sequence(data: Any, name: str, *, tuples: bool = False) -> Coded:
    """For labels that may be missing, but may not repeat. They keep their order."""
    column = coded_sequence(data, name, tuples=tuples).by_appearance()
    if len(column) > len(column.labels):
        codes = column.positions()
        present = np.flatnonzero(codes != ABSENT)
        if len(present) > len(column.labels):
            repeat = present[np.argmax(codes[present] != np.arange(len(present)))]
            label = column.labels[codes[repeat]]
            raise value_error(f"{name} has the duplicate label {show(label)}", repeat)
    return column


def read_label(label: Any, name: str) -> Label:
    check_hashable(label, name)
    label = python_label(label)
    if label is None:
        raise ValueError(f"{name} is a missing value (None, NaN or NA), which is no label")
    return label


def read_labels(data: Any, name: str, *, given_order: bool = True, tuples: bool = False) -> Labels:
    """Distinct labels that the caller listed. A set has no order, and is sorted."""
    column = distinct_sequence(data, name, tuples=tuples)
    if len(column) > len(column.labels):
        column.refuse_missing(name)
    if isinstance(data, set | frozenset):
        return column.labels.sorted()
    labels = column.labels.with_order(given=given_order)
    if frames.is_index(data) and any(x is not None for x in data.names):
        return copy(labels).named(tuple(data.names))
    return labels


def are_listed_by(labels: Labels, data: Any) -> bool:
    """Whether a column is these very labels in order. False may also mean that it takes reading."""
    held = labels.values
    if type(data) is list:
        return isinstance(held, TextTable) and held.is_listed_by(data)
    if not frames.is_column(data) or len(data) != len(held) or frames.levels_of(data):
        return False
    if isinstance(held, TextTable):
        return frame_labels.lists(data, held)
    if frames.kind_of(data) not in ("i" if labels.are_integers else "Mm"):
        return False
    column = frame_labels.labels_of(data)
    array, zone = column if isinstance(column, frame_labels.Instants) else (column, None)
    if type(array) is not np.ndarray:
        return False
    if isinstance(held, Times):
        return held.are(array, zone)
    return array.dtype.kind == "i" and np.array_equal(array, labels.as_array())


def positions_in(
    labels: Labels, column: Column, name: str, *, may_be_missing: bool = False
) -> Positions:
    """Where each entry of a label column stands, or ABSENT."""
    if isinstance(column, np.ndarray) and labels.are_integers:
        return labels.integer_positions(aligned(column.astype(np.int64, copy=False)))
    column = coded(column)
    if not may_be_missing:
        column.refuse_missing(name)
    targets = labels.positions_of(column.labels)
    if targets.min(initial=0) == ABSENT:
        labels.screen(labels.lacking(column.observed().labels), name)
    return column.relabelled(targets, labels).positions()


def known_positions_in(
    labels: Labels, column: Column, name: str, *, may_be_missing: bool = False
) -> Positions:
    """The same for a closed list, which refuses any other label."""
    positions = positions_in(labels, column, name, may_be_missing=may_be_missing)
    if positions.min(initial=0) == ABSENT:
        coded(column).over(labels, name)  # which names the first of them
    return positions


def known_position(labels: Labels, label: Any, name: str) -> int:
    """Where one label stands in a closed list."""
    label = read_label(label, name)
    position = labels.position(label)
    if position == ABSENT:
        refuse_unknown(label, labels, name)
    return position
