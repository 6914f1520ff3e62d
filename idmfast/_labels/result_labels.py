"""The labels of a result's axes, which are worked out only when someone asks for them."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from idmfast._base.types import Shape
from idmfast._labels.index import Labels

# What labels the last axes, or a function that gives that.
Known: TypeAlias = tuple[Labels | NDArray[Any] | None, ...]
Source: TypeAlias = Known | Callable[[], Known]


def label_arrays(source: Source, shape: Shape, most: int | None = None) -> list[NDArray[Any]]:
    """Up to `most` for each axis. One that a query added or stretched is numbered."""
    known = (*[None] * len(shape), *(source() if callable(source) else source))
    arrays = []
    for axis, size in zip(known[len(known) - len(shape) :], shape, strict=True):
        shown = size if most is None else min(size, most)
        if axis is None or len(axis) != size:
            arrays.append(np.arange(shown))
        elif isinstance(axis, Labels):
            arrays.append((axis if shown == size else axis.take(np.arange(shown))).as_array())
        else:
            arrays.append(axis[:shown])
    return arrays


def indexed(source: Source, shape: Shape, index: Any) -> Source:
    """Those of ``result[index]``. They are lost where the index mixes axes."""
    parts = [x if x is ... or isinstance(x, slice) else np.array(x) for x in np.index_exp[index]]
    arrays = [x for x in parts if isinstance(x, np.ndarray)]
    if any(x.dtype.kind not in "iu" for x in arrays if not x.ndim):
        return ()
    if any(x.ndim for x in arrays) and [x.ndim for x in arrays] != [1]:
        return ()
    return partial(_indexed, source, shape, parts)


def _indexed(source: Source, shape: Shape, parts: list[Any]) -> Known:
    gap = next((i for i, part in enumerate(parts) if part is ...), len(parts))
    before, after = parts[:gap], parts[gap + 1 :]
    whole = [*before, *[slice(None)] * (len(shape) - len(before) - len(after)), *after]
    pairs = zip(label_arrays(source, shape), whole, strict=True)
    return tuple(
        axis[part] if isinstance(part, slice) or part.size else axis[:0]
        for axis, part in pairs
        if isinstance(part, slice) or part.ndim
    )


def stored_labels(source: Source, shape: Shape) -> list[list[Any] | None] | None:
    """Plain lists, with None for an axis that is only numbered, and None if all are."""
    lists = [
        None if x.dtype != object and np.array_equal(x, np.arange(len(x))) else x.tolist()
        for x in label_arrays(source, shape)
    ]
    return lists if any(x is not None for x in lists) else None


def restored_labels(stored: list[list[Any] | None]) -> Known:
    return tuple(None if x is None else np.fromiter(x, object, len(x)) for x in stored)
