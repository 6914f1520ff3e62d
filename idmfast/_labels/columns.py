"""Reads sequences of labels, in whatever container they come."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NoReturn

import numpy as np

from idmfast._base.errors import Position, position_of, type_error, value_error
from idmfast._base.types import Label, Positions, is_pandas, is_pandas_column
from idmfast._base.validation import aligned, show
from idmfast._kernels.counts import keys
from idmfast._labels.index import ABSENT, Labels, as_integers
from idmfast._labels.spelling import label_key, python_label, python_times


def label_column(data: Any, name: str) -> Any:
    """Labels as a NumPy array (int64 for integers) or a pandas extension array."""
    if is_pandas_column(data):
        if not isinstance(data.dtype, np.dtype):
            return getattr(data, "array", data)
        data = data.to_numpy()
    elif is_pandas(data, "DataFrame") or isinstance(data, Mapping):
        raise TypeError(f"{name} must be a sequence of labels, got a {type(data).__name__}")
    elif isinstance(data, np.ndarray):
        if type(data) is not np.ndarray and np.ma.is_masked(data):
            items = np.fromiter(np.ravel(data), object, data.size)
            items[np.ma.getmaskarray(data).ravel()] = None
            return items.reshape(data.shape)
    elif is_one_label(data):
        return np.fromiter([data], object, 1).reshape(())
    elif hasattr(data, "to_pylist") or not hasattr(data, "__array__"):
        items = as_integers(data.to_pylist() if hasattr(data, "to_pylist") else list(data))
        return items if isinstance(items, np.ndarray) else np.fromiter(items, object, len(items))
    array = np.asarray(data)
    if array.dtype.kind == "i" or (array.dtype.kind == "u" and array.max(initial=0) < 2**63):
        return aligned(array.astype(np.int64, copy=False))
    return array


def is_one_label(value: Any) -> bool:
    """Strings and tuples are labels, although they can be iterated."""
    if hasattr(value, "__array__"):
        return isinstance(value, np.generic)
    return isinstance(value, str | bytes | tuple) or not (
        isinstance(value, Sequence | Set) or _is_stream(value)
    )


def _is_stream(value: Any) -> bool:
    return hasattr(value, "__next__") or isinstance(value, type({}.values()))


def label_sequence(data: Any, name: str) -> Any:
    """The same for an argument that always holds many labels, so a tuple is a sequence."""
    if isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise TypeError(f"{name} must be a sequence of labels, got {show(data)}")
    iterate = is_one_label(data) and not isinstance(data, Mapping)
    column = label_column(list(data) if iterate else data, name)
    if column.ndim != 1:
        raise ValueError(f"{name} must have one axis, got shape {column.shape}")
    return column


def factorize(column: Any, name: str) -> tuple[Positions, Labels]:
    """The code of each label (ABSENT if missing), and the labels by first appearance."""
    distinct: Any
    if not isinstance(column, np.ndarray):
        codes, distinct = column.factorize()
        distinct = np.asarray(distinct)
    elif column.dtype.hasobject or not column.itemsize:
        codes, distinct = _number_objects(column.ravel().tolist(), name)
    else:
        table = keys.KeyTable(column)
        codes, distinct = table.codes, table.distinct()
        if distinct.dtype == np.int64:
            return codes.reshape(column.shape), Labels(distinct, given_order=False)
    if isinstance(distinct, np.ndarray) and distinct.dtype != np.float32:
        distinct = python_times(distinct) if distinct.dtype.kind in "Mm" else distinct.tolist()
    # Spellings of one label, or of missing, merge here, where there are few.
    merged: dict[Label, tuple[int, Label]] = {None: (ABSENT, None)}
    recode = [
        merged.setdefault(label_key(label), (len(merged) - 1, label))[0]
        for label in map(python_label, distinct)
    ]
    labels = Labels([label for _, label in merged.values()][1:], given_order=False)
    return np.array([*recode, ABSENT], np.intp)[codes].reshape(column.shape), labels


def _number_objects(items: list[Any], name: str) -> tuple[Positions, list[Label]]:
    try:
        return keys.number_objects(items)
    except TypeError:
        if any(item is np.ma.masked for item in items):
            return _number_objects([None if x is np.ma.masked else x for x in items], name)
        for i, item in enumerate(items):
            check_hashable(item, name, i)
        raise


def check_hashable(label: Any, name: str, position: Position = None) -> None:
    try:
        hash(label)
    except TypeError:
        raise type_error(f"{name} must hold hashable labels, got {show(label)}", position) from None


def refuse_missing(codes: Positions, name: str) -> None:
    if codes.min(initial=0) == ABSENT:
        where = position_of(int(np.argmin(codes)), codes.shape)
        raise value_error(
            f"{name} has a missing value (None, NaN or NA)", where, ", which is no label"
        )


def refuse_duplicates(codes: Positions, labels: Labels, name: str) -> None:
    present = np.flatnonzero(codes != ABSENT)
    if len(present) > len(labels):
        repeat = present[np.argmax(codes[present] != np.arange(len(present)))]
        raise value_error(f"{name} has the duplicate label {show(labels[codes[repeat]])}", repeat)


def refuse_unknown(label: Any, among: Labels, name: str, position: Position = None) -> NoReturn:
    problem = f"{name} has the unknown label {show(label)}"
    raise value_error(problem, position, f"; the labels are {among}")


def encode(
    column: Any, listed: Labels | None, name: str, owners: Positions | None = None
) -> tuple[Positions, Labels]:
    """Where each entry stands among the listed labels, or else among its own, sorted.

    A missing entry gets ABSENT, and one that is not listed is refused. `owners` are the positions
    to report, for a column that was flattened.
    """
    codes, seen = factorize(column, name)
    if listed is None:
        order = seen.sorting()
        listed, places = seen.take(order), np.argsort(order)
    else:
        places = listed.positions_of(seen)
        if places.min(initial=0) == ABSENT:
            code = int(np.argmin(places))
            first = np.argmax(codes == code)
            refuse_unknown(seen[code], listed, name, first if owners is None else owners[first])
    return np.append(places, ABSENT)[codes], listed


def read_label(label: Any, name: str) -> Label:
    check_hashable(label, name)
    label = python_label(label)
    if label is None:
        raise ValueError(f"{name} is a missing value (None, NaN or NA), which is no label")
    return label


def read_labels(data: Any, name: str, *, given_order: bool = True) -> Labels:
    """Distinct labels that the caller listed. A set has no order, and is sorted."""
    codes, labels = factorize(label_sequence(data, name), name)
    refuse_missing(codes, name)
    refuse_duplicates(codes, labels, name)
    if isinstance(data, set | frozenset):
        return labels.sorted()
    return Labels(labels.values, given_order)


def declared_categories(column: Any) -> Labels | None:
    """The whole list behind a pandas categorical, observed or not."""
    dtype: Any = getattr(column, "dtype", None)
    if not is_pandas(dtype, "CategoricalDtype"):
        return None
    return read_labels(dtype.categories, "categories", given_order=bool(dtype.ordered))


def positions_in(labels: Labels, column: Any, name: str) -> Positions:
    """Where each entry of a label column stands, or ABSENT. Missing entries are refused."""
    found = labels.quick_positions(column)
    if found is None:
        codes, distinct = factorize(column, name)
        refuse_missing(codes, name)
        found = np.asarray(labels.positions_of(distinct)[codes])
    return found


def known_positions_in(labels: Labels, column: Any, name: str) -> Positions:
    """The same for a closed list, which refuses any other label."""
    positions = positions_in(labels, column, name)
    if positions.min(initial=0) == ABSENT:
        flat = int(np.argmin(positions))
        refuse_unknown(np.ravel(column)[flat], labels, name, position_of(flat, positions.shape))
    return positions


def known_position(labels: Labels, label: Any, name: str) -> int:
    """Where one label stands in a closed list."""
    label = read_label(label, name)
    position = labels.position(label)
    if position == ABSENT:
        refuse_unknown(label, labels, name)
    return position
