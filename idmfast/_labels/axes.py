"""The labelled axes of a batch of models.

A caller's labels, from a mapping or a pandas object, belong to the last axes. The others are only
numbered.
"""

import itertools
import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from idmfast._base import frames
from idmfast._base.result_frames import LabelCells
from idmfast._base.types import Positions, Shape
from idmfast._labels.index import Labels
from idmfast._labels.labelled import is_labelled
from idmfast._labels.matching import Axes, in_order, labelled_axes
from idmfast._labels.result_labels import index_by_axis
from idmfast._labels.rows import RowLabels

LastAxes: TypeAlias = tuple[Labels, ...]


def filled_axes(shape: Shape, given: LastAxes = ()) -> LastAxes:
    """Labels for every axis: those given for the last ones, and numbers for the rest."""
    if not (shape or given):
        return ()
    numbered = len(shape) - len(given)
    if numbered < 0 or shape[numbered:] != tuple(map(len, given)):
        raise ValueError(f"the labelled arguments do not fill the batch of shape {shape}")
    return (*map(Labels.numbering, shape[:numbered]), *given)


def unless_numbered(axes: LastAxes) -> LastAxes:
    """The reverse, for axes that may all be mere numbers."""
    return () if all(axis.is_plain_numbering for axis in axes) else axes


def labels_among(arguments: dict[str, Any]) -> LastAxes:
    """Those of the first labelled argument that has the most axes."""
    found = (labelled_axes(x, name) for name, x in arguments.items() if is_labelled(x))
    return max(found, key=len, default=())


def group_column(axes: Axes, batch: Shape) -> NDArray[Any]:
    """Labels for one batch axis, tuples of them for several, and None without a batch."""
    labels = [axis or Labels.default(size) for axis, size in zip(axes, batch, strict=True)]
    if len(batch) == 1 and isinstance(labels[0], RowLabels):
        return np.fromiter(labels[0].rows, object, batch[0])
    if len(batch) == 1:
        return labels[0].as_array()
    tuples = itertools.product(*(axis.as_tuple for axis in labels))
    return np.fromiter(tuples if batch else [None], object).reshape(batch)


def group_cells(axes: Axes, batch: Shape, further: int = 0) -> LabelCells:
    """The same for a table with `further` axes, with the names of the places in any tuples."""
    names: list[Any] = [
        tuple(x.rows.names) if isinstance(x, RowLabels) else x and (x.fields or x.index_names)
        for x in axes
    ]
    each = tuple(x[0] if x and len(x) == 1 else x for x in names)
    values = group_column(axes, batch).reshape(batch + (1,) * further)
    return LabelCells(values, names[0] if len(batch) == 1 else each)


def require_alike(first: LastAxes, second: LastAxes, name: str) -> None:
    """Labels cannot be matched to positions, nor positions along axes of different lengths."""
    shapes = [tuple(map(len, axes)) for axes in (first, second)]
    if len(first) != len(second) or any(
        x.is_numbering != y.is_numbering
        or (x.is_plain_numbering and y.is_plain_numbering and len(x) != len(y))
        for x, y in zip(first, second, strict=True)
    ):
        raise ValueError(
            f"{name} has the shape {shapes[1]} and this model {shapes[0]}, which cannot be "
            "matched; give both labels, or neither and the same shape"
        )


def joined_batches(
    first: LastAxes, second: LastAxes, name: str
) -> tuple[LastAxes, Positions, Positions]:
    """The axes that hold the groups of both, and the flat positions there of their members."""
    axes, mine, theirs = [], np.zeros((), np.intp), np.zeros((), np.intp)
    for own, other in zip(first, second, strict=True):
        union, here, there = own.joined(other, name)
        axes.append(union)
        mine, theirs = mine[..., None] * len(union) + here, theirs[..., None] * len(union) + there
    return tuple(axes), mine, theirs


def select_rows(axes: Axes, batch: Shape, index: Any) -> tuple[Positions, LastAxes]:
    """Index a batch as NumPy would: the flat positions chosen, and any labels that they keep."""
    index = _checked_index(index, axes)
    positions = _flat_positions(batch, index)
    if _is_integer(index):
        return positions, tuple(axis for axis in axes[1:] if axis is not None)
    if len(batch) > 1:
        return positions, _labels_kept(axes, batch, index)
    if axes[0] is None:
        return positions, ()
    kept = axes[0].take(positions) if type(index) is slice else axes[0].selected(positions)
    return positions, () if kept is None else (kept,)


def _labels_kept(axes: Axes, batch: Shape, index: Any) -> LastAxes:
    """Of several axes. They are lost where the index mixes axes, or takes a row twice."""
    if all(axis is None or axis.is_numbering for axis in axes):
        return ()
    kept = []
    for axis, size, part in zip(axes, batch, index_by_axis(index, len(batch)) or (), strict=False):
        if (rows := np.arange(size)[part]).ndim:
            kept.append((Labels.numbering(size) if axis is None else axis).selected(rows))
    return () if None in kept else tuple(axis for axis in kept if axis is not None)


def _is_integer(index: Any) -> bool:
    return type(index) is int or isinstance(index, np.integer)


def _flat_positions(batch: Shape, index: Any) -> Positions:
    """Without a pass over the batch."""
    if len(batch) == 1 and type(index) is slice:
        return np.arange(*index.indices(batch[0]))
    if _is_integer(index) and -batch[0] <= index < batch[0]:
        size = math.prod(batch[1:])
        start = int(index) % batch[0] * size
        return np.arange(start, start + size).reshape(batch[1:])
    first, *rest = index if type(index) is tuple and index else (index,)
    rows, within = _first_axis(batch[0], first)
    size = math.prod(batch[1:])
    block = (rows[:, None] * size + np.arange(size)).reshape(len(rows), *batch[1:])
    return np.asarray(block[(within, *rest) if rest else within])


def _first_axis(size: int, index: Any) -> tuple[Positions, Any]:
    """The rows that an index needs, and the same index into those. NumPy judges any other index."""
    if type(index) is slice:
        return np.arange(*index.indices(size)), slice(None)
    if _is_integer(index) or isinstance(index, list | np.ndarray):
        rows = np.asarray(index)
        if rows.dtype.kind in "iu" and rows.size and -size <= rows.min() <= rows.max() < size:
            return rows.ravel().astype(np.intp) % size, np.arange(rows.size).reshape(rows.shape)
    return np.arange(size), index


def _checked_index(index: Any, axes: Axes) -> Any:
    """A pandas mask is put in the batch's order."""
    if not axes:
        raise TypeError("this model has no batch to index")
    if isinstance(index, str):
        raise TypeError(f"indexing is by position, but {index!r} is a label; see .groups")
    if frames.index_of(index) is not None and np.asarray(index).dtype == bool:
        return in_order(index, axes[: index.ndim], "the mask")
    return index


def stored_axes(axes: Axes) -> list[Any]:
    """For axes that are never matched by position, so that whose order it is does not matter."""
    return [None if axis is None else axis.stored() for axis in axes]


def restored_axes(stored: list[Any]) -> tuple[Any, ...]:
    return tuple(None if x is None else Labels.restored(x, given_order=False) for x in stored)
