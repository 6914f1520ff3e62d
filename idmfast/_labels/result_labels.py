"""The labels of a result's axes, which are worked out only when someone asks for them."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from idmfast._base import frames
from idmfast._base.html import Axis, plain
from idmfast._base.result_frames import index_of_levels, named_index
from idmfast._base.types import Shape
from idmfast._labels.columns import coded_sequence, read_labels
from idmfast._labels.fine_times import packed, unpacked
from idmfast._labels.index import Labels
from idmfast._labels.labelled import read_labelled
from idmfast._labels.matching import in_order
from idmfast._labels.rows import RowLabels
from idmfast._labels.spelling import python_label

PandasIndex: TypeAlias = Any
# What labels the last axes, or a function that gives that.
Known: TypeAlias = tuple[Labels | NDArray[Any] | PandasIndex | None, ...]
Source: TypeAlias = Known | Callable[[], Known]


def every_axis(source: Source, shape: Shape) -> list[Any]:
    """The labels of every axis. One without any is numbered."""
    known = (*[None] * len(shape), *(source() if callable(source) else source))
    pairs = zip(known[len(known) - len(shape) :], shape, strict=True)
    return [Labels.numbering(n) if x is None or len(x) != n else x for x, n in pairs]


def label_arrays(source: Source, shape: Shape, most: int | None = None) -> list[Any]:
    """An array or a pandas index of up to `most` for each axis."""
    axes = every_axis(source, shape)
    return [_as_array(x if most is None else _part(x, slice(most))) for x in axes]


def shown_axis(axis: Any) -> Axis:
    if isinstance(axis, Labels):
        return axis.as_axis("")
    names = axis.names if frames.is_index(axis) else ()
    return Axis(", ".join(plain(x) for x in names if x is not None), axis)


def _part(axis: Any, part: Any) -> Any:
    if not isinstance(axis, Labels):
        return axis[part]
    if isinstance(part, slice):
        return axis.take(np.arange(*part.indices(len(axis))))
    return axis.selected(np.arange(len(axis))[part]) or _as_array(axis)[part]


def _as_array(axis: Any) -> Any:
    if not isinstance(axis, Labels):
        return axis
    if isinstance(axis, RowLabels):
        return axis.rows
    return named_index(axis.as_array(), axis.index_names) if axis.index_names else axis.as_array()


def matched(value: Any, source: Source, shape: Shape, name: str, ndim: int | None = None) -> Any:
    """A labelled argument in the order of a result's last axes, or the last of its first `ndim`."""
    labelled = read_labelled(value)
    wanted = every_axis(source, shape)[:ndim]
    sides = zip((labelled.keys, labelled.rows), reversed(wanted), strict=False)
    axes = [_to_match(own, axis, name) for own, axis in sides]
    return in_order(value, tuple(reversed(axes)), name)


def _to_match(own: Any, axis: Any, name: str) -> Labels | None:
    """None to go by position: along the same index, or a numbering that the argument lacks."""
    if own is None or (isinstance(axis, Labels) and axis.fields):
        return None if own is None else axis
    axis = _as_array(axis)
    if frames.is_index(own) and frames.with_levels_of(own, axis).equals(axis):
        return None
    wanted = read_labels(axis, f"to match {name} by label, the result")
    is_numbered = not frames.is_index(axis) and isinstance(wanted.values, range)
    return None if is_numbered and len(coded_sequence(own, name).labels.lacking(wanted)) else wanted


def index_by_axis(index: Any, axes: int) -> list[Any] | None:
    """A slice or an array of our own for each axis. None if the index mixes or adds axes."""
    parts = [x if x is ... or isinstance(x, slice) else np.array(x) for x in np.index_exp[index]]
    arrays = [x for x in parts if isinstance(x, np.ndarray)]
    if any(x.dtype.kind not in "iu" for x in arrays if not x.ndim):
        return None
    if any(x.ndim for x in arrays) and [x.ndim for x in arrays] != [1]:
        return None
    parts = [slice(0) if isinstance(x, np.ndarray) and not x.size else x for x in parts]
    gap = next((i for i, part in enumerate(parts) if part is ...), len(parts))
    before, after = parts[:gap], parts[gap + 1 :]
    return [*before, *[slice(None)] * (axes - len(before) - len(after)), *after]


def indexed(source: Source, shape: Shape, index: Any) -> Source:
    """Those of ``result[index]``. They are lost where the index mixes axes."""
    parts = index_by_axis(index, len(shape))
    return () if parts is None else partial(_indexed, source, shape, parts)


def _indexed(source: Source, shape: Shape, parts: list[Any]) -> Known:
    pairs = zip(every_axis(source, shape), parts, strict=True)
    return tuple(_part(x, part) for x, part in pairs if isinstance(part, slice) or part.ndim)


def stored_labels(source: Source, shape: Shape) -> list[Any] | None:
    """Plain data, with None for an axis that is only numbered, and None if all are."""
    stored = list(map(_stored, label_arrays(source, shape)))
    return stored if any(x is not None for x in stored) else None


def _stored(axis: Any) -> list[Any] | dict[str, Any] | None:
    if frames.is_index(axis):
        levels = [list(map(python_label, x.tolist())) for x in frames.levels_of(axis) or [axis]]
        return {"levels": list(map(packed, levels)), "names": list(axis.names)}
    if axis.dtype.kind in "iu" and np.array_equal(axis, np.arange(len(axis))):
        return None
    return list(axis) if axis.dtype.kind == "m" else packed(axis.tolist())


def restored_labels(stored: list[Any]) -> Source:
    return lambda: tuple(map(_restored, stored))


def _restored(axis: Any) -> Any:
    if isinstance(axis, dict):
        return index_of_levels(list(map(_restored, axis["levels"])), axis["names"])
    return None if axis is None else np.fromiter(unpacked(axis), object)
