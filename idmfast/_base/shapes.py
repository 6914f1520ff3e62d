"""Handles checked numbers, which are a plain float for one model and an array for a batch."""

from typing import TypeVar

import numpy as np

from idmfast._base.types import Numbers, Positions, Shape

T = TypeVar("T")


def shape_of(value: Numbers) -> Shape:
    return () if type(value) is float else value.shape


def common_shape(**shapes: Shape) -> Shape:
    distinct = set(shapes.values()) - {()}
    if len(distinct) < 2:
        return distinct.pop() if distinct else ()
    try:
        return np.broadcast_shapes(*distinct)
    except ValueError:
        listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items() if shape)
        raise ValueError(f"these shapes do not broadcast together: {listed}") from None


def float_or_array(value: Numbers) -> Numbers:
    return value if isinstance(value, np.ndarray) and value.ndim else float(value)


def with_last_axis(value: Numbers) -> Numbers:
    """One number per batch member, made to broadcast along a last axis."""
    return value if type(value) is float else value[..., None]


def read_only(value: T) -> T:
    """Make an array of our own read-only."""
    if isinstance(value, np.ndarray):
        value.setflags(write=False)
    return value


def read_only_copy(value: Numbers, shape: Shape) -> Numbers:
    """A read-only copy, broadcast to `shape`."""
    return read_only(np.array(np.broadcast_to(value, shape), order="C")) if shape else float(value)


def number_repr(value: Numbers) -> str:
    """For a repr."""
    return "<varies>" if shape_of(value) else f"{value:.10g}"


def rows_of(value: Numbers, batch: Shape, positions: Positions, further: int = 0) -> Numbers:
    """The members at these flat positions, of numbers for a batch and `further` axes."""
    if not (shape := shape_of(value)):
        return value
    whole = np.broadcast_to(value, batch + shape[len(shape) - further :])
    return read_only(float_or_array(whole[np.unravel_index(positions, batch)].copy()))


def shape_repr(shape: Shape) -> str:
    """For a repr or a message."""
    return " x ".join(f"{n:,}" for n in shape)
