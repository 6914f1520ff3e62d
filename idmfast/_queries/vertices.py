"""The vertices of the IDM, in blocks, and calls to the user's function on them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from idmfast._base.types import Array, Numbers
from idmfast._base.validation import as_floats, whole_number

# The cells in a default block, few enough to stay in the cache.
BLOCK_CELLS = 2**15
# No block is made larger, whatever the caller allows.
MAX_BLOCK_CELLS = 2**27


def block_rows(chunk: int | None, row_cells: int) -> int:
    row_cells = max(row_cells, 1)
    rows = BLOCK_CELLS // row_cells if chunk is None else whole_number(chunk, "chunk", least=1)
    return max(min(rows, MAX_BLOCK_CELLS // row_cells), 1)


def vertex_blocks(base: Array, step: Numbers, rows: int) -> Iterator[Array]:
    """Blocks of shape (..., rows, K) whose kth row in all is `base` with `step` added at k."""
    width = base.shape[-1]
    for start in range(0, width, rows):
        columns = np.arange(start, min(start + rows, width))
        block = np.repeat(base[..., None, :], len(columns), axis=-2)
        block[..., columns - start, columns] += step
        yield block


def call(
    function: Callable[[Array], Any],
    points: Array,
    name: str,
    *,
    per_cell: bool = False,
    copy: bool = True,
) -> Array:
    """The user's function at points of shape (..., K). They may hold zeros: no warnings."""
    with np.errstate(all="ignore"):
        values = as_floats(function(points), f"the result of {name}")
    expected = points.shape if per_cell else points.shape[:-1]
    if values.shape != expected:
        raise ValueError(
            f"{name} must map shape {points.shape} to {expected}, got {values.shape}; "
            "it should work along the last axis"
        )
    return values.copy() if copy else values  # a view would keep the whole block alive


def refuse_nan(values: Array, points: Array, name: str) -> Array:
    if np.isnan(values.min(initial=0)):
        wrong = np.isnan(values)
        point = points[np.unravel_index(wrong.argmax(), wrong.shape)[: points.ndim - 1]]
        shown = np.array2string(point, separator=", ", threshold=12)
        raise ValueError(f"{name} gave NaN at the point {shown}; it must allow for zeros")
    return values
