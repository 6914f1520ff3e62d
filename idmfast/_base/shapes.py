"""Handles checked numbers, which are a plain float for one model and an array for a batch."""

import math
from typing import TypeVar

import numpy as np

from idmfast._base.types import Array, Numbers, Positions, Shape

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
    if not shape:
        return float(value)
    whole = value if np.shape(value) == shape else np.broadcast_to(value, shape)
    return read_only(np.array(whole, order="C"))


def number_repr(value: Numbers) -> str:
    """For a repr."""
    return "<varies>" if shape_of(value) else f"{value:.10g}"


def rows_of(value: Numbers, batch: Shape, positions: Positions, further: int = 0) -> Numbers:
    """The members at these flat positions, of numbers for a batch and `further` axes."""
    if not (shape := shape_of(value)):
        return value
    member = shape[len(shape) - further :]
    if shape == batch + member and value.flags.c_contiguous:
        flat = value.reshape(math.prod(batch), *member)
        return read_only(float_or_array(flat.take(positions, 0)))
    whole = np.broadcast_to(value, batch + member)
    return read_only(float_or_array(whole[np.unravel_index(positions, batch)].copy()))


def placed(
    value: Numbers, targets: Positions, batch: Shape, elsewhere: float = 0.0, member: Shape = ()
) -> Array:
    """Numbers for a larger batch, in which these members stand at the flat positions `targets`."""
    whole = np.full((math.prod(batch), *member), elsewhere)
    whole[targets] = value
    return read_only(whole.reshape(batch + member))


def gathered_runs(starts: Positions, rows: Positions) -> tuple[Positions, Positions]:
    """Of rows whose entries lie end to end: where the chosen ones start anew, and their entries."""
    firsts = starts[rows]
    sizes, edges = starts[rows + 1] - firsts, np.zeros(len(rows) + 1, np.intp)
    sizes.cumsum(out=edges[1:])
    return edges, np.arange(edges[-1]) + (firsts - edges[:-1]).repeat(sizes)


def shape_repr(shape: Shape) -> str:
    """For a repr or a message."""
    return " x ".join(f"{n:,}" for n in shape)


def groups_repr(batch: Shape) -> str:
    """How a repr's sizes begin; empty for a single model."""
    return f"{shape_repr(batch)} groups, " if batch else ""
