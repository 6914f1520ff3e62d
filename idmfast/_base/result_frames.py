"""Builds the DataFrames that results and summaries give."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from idmfast._base import frames


class LabelCells(NamedTuple):
    """Labels for a table, and the names of the places of those that are tuples."""

    values: NDArray[Any]
    names: Any = None


def flat_columns(name: str, cells: LabelCells) -> list[tuple[Any, NDArray[Any]]]:
    """A column for each place of tuples, which files and databases cannot hold.

    Tuples of several lengths, or among other labels, have no places in common, and become text.
    """
    values, names = cells
    if not values.dtype.hasobject or tuple not in set(map(type, values.flat)):
        return [(name, values)]
    sizes = {len(x) if type(x) is tuple else 0 for x in values.flat if x is not None}
    if len(sizes) > 1 or sizes == {0}:
        return [(name, np.fromiter(map(as_text, values.flat), object).reshape(values.shape))]
    size, columns = sizes.pop(), []
    for place, own in enumerate(names if names and len(names) == size else [None] * size):
        part = np.fromiter((x and x[place] for x in values.flat), object).reshape(values.shape)
        inner = own if type(own) is tuple else None
        title = f"{name}_{place}" if own is None or inner else own
        columns += flat_columns(title, LabelCells(part, inner))
    return columns


def as_text(label: Any) -> str | None:
    if type(label) is tuple:
        return ", ".join(as_text(part) or "" for part in label)
    return None if label is None else str(label)


def dataframe(columns: dict[Any, Any], index: Sequence[Any] = ()) -> Any:
    """For a table of results. Its rows are the product of the labels in `index`, if any.

    Each entry of that is an array, or a caller's pandas index, which keeps its levels and names.
    """
    pandas = _pandas()
    axes = [x if frames.is_index(x) else _as_index(x) for x in index]
    rows = axes[0].copy() if axes else None
    if len(axes) > 1:
        rows = _product(axes)
    elif axes and not frames.is_index(index[0]) and _are_rows(index[0]):
        rows = pandas.MultiIndex.from_tuples(rows)
    return pandas.DataFrame({name: _as_column(x) for name, x in columns.items()}, rows)


def named_index(labels: NDArray[Any], names: tuple[Any, ...]) -> Any:
    """The pandas index that these labels came from. With several names, they are tuples."""
    if len(names) == 1:
        return _as_index(labels).set_names(list(names))
    return _pandas().MultiIndex.from_tuples(labels.tolist(), names=names)


def index_of_levels(levels: list[NDArray[Any]], names: Any) -> Any:
    if len(levels) == 1:
        return named_index(levels[0], names)
    return _pandas().MultiIndex.from_arrays(list(map(_as_index, levels)), names=names)


def _pandas() -> Any:
    try:
        import pandas
    except ModuleNotFoundError as error:
        raise ImportError("this table is a DataFrame, so it needs 'pip install pandas'") from error
    return pandas


def _typed(values: NDArray[Any]) -> Any:
    """Labels of several types stay objects, or large integers would turn into floats."""
    if not values.dtype.hasobject:
        return values
    objects = _pandas().Index(values, object, tupleize_cols=False)
    is_uniform = objects.inferred_type in ("string", "datetime") or len(set(map(type, values))) == 1
    return objects.infer_objects() if is_uniform else objects


def _as_column(values: NDArray[Any]) -> Any:
    """Floats beside nulls or small integers become floats, or SQL would store them as text."""
    typed = _typed(values)
    if typed.dtype != object or typed.inferred_type == "string":
        return typed
    types = set(map(type, values))
    has_floats = float in types and types <= {float, int, type(None)}
    if has_floats and all(abs(x) <= 2**53 for x in values if type(x) is int):
        return values.astype(float)
    return typed


def _as_index(labels: NDArray[Any]) -> Any:
    return _typed(labels) if labels.dtype.hasobject else _pandas().Index(labels)


def _are_rows(labels: NDArray[Any]) -> bool:
    are_tuples = len(labels) and all(type(x) is tuple for x in labels)
    return bool(are_tuples and len(labels[0]) > 1 and len(set(map(len, labels))) == 1)


def _product(axes: list[Any]) -> Any:
    shape, distinct, codes, names = tuple(map(len, axes)), [], [], []
    for place, axis in enumerate(axes):
        for level in frames.levels_of(axis) or [axis]:
            # The rows of a user's frame may share labels, which a level may not.
            own, labels = level.factorize(use_na_sentinel=False)
            narrow = own.astype(np.min_scalar_type(-len(own)))
            along = narrow.reshape(-1, *[1] * (len(shape) - place - 1))
            codes.append(np.broadcast_to(along, shape).ravel())
            distinct.append(labels)
            names.append(level.name)
    return _pandas().MultiIndex(distinct, codes, names=names)
