"""Counts the 2 x 2 table of every pair of binary variables.

One product of the indicators gives the count of both. The other cells follow by subtraction, which
is exact because the weights are first split into parts whose sums are never rounded.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idmfast._base import frames
from idmfast._base.progress import in_slices
from idmfast._base.types import Array, is_sparse
from idmfast._base.validation import as_array, as_floats, read_weights, show
from idmfast._labels.columns import read_labels
from idmfast._labels.index import Labels
from idmfast._labels.pairing import align_rows

# Seven tables with a cell for each pair take 1.4 GB at this many variables.
MAX_VARIABLES = 5000
# Below 2^24, so that single precision counts a block's rows exactly.
BLOCK_CELLS = 2**22
# A sparse product spends on one pair of ones what BLAS spends on about this many pairs of cells.
SPARSE_COST = 400
# BLAS does this many pairs of cells in the time that it takes to set up a sparse product.
SPARSE_OVERHEAD = 3e7
HINT = "binary_data must hold booleans, or 0 and 1 (compare, or use pandas.get_dummies)"


def count_binary_pairs(data: Any, weights: Any) -> tuple[Labels, Array]:
    """For each pair: both true, only the first true, both false, and either unknown."""
    if isinstance(data, Mapping) and not is_sparse(data):
        raise TypeError("binary_data must be a table; make a DataFrame of a mapping first")
    data, names = frames.native(data), None
    if frames.is_frame(data):
        names = read_labels(frames.names_of(data), "the columns of binary_data")
        _, weights = align_rows(binary_data=data, weights=weights)
    elif is_sparse(data):
        data = data.tocsr()
    elif not isinstance(data, np.ndarray):
        data = as_floats(data, "binary_data")
    if len(data.shape) != 2 or data.shape[1] > MAX_VARIABLES:
        raise ValueError(
            f"binary_data needs rows and at most {MAX_VARIABLES} columns, got shape {data.shape}"
        )
    length, width = data.shape
    names = names or Labels.default(width)
    parts = [None] if weights is None else _exact_parts(read_weights(weights, length))
    counts = np.zeros((4, width, width))
    for part in parts if width else []:
        _add_tables(counts, data, names, part)
    return names, counts


def _exact_parts(weights: Array) -> Iterator[Array]:
    """At least one array, none negative, that sum to the weights. Whole counts need just one."""
    bits = 52 - len(weights).bit_length()
    while True:
        unit = max(math.ldexp(1, math.frexp(weights.max(initial=0))[1] - bits), math.ulp(0))
        part = np.floor(weights / unit) * unit
        yield part
        weights = weights - part
        if not weights.any():
            return


def _add_tables(counts: Array, data: Any, names: Labels, weights: Array | None) -> None:
    length, width = data.shape
    both, true_and_absent, both_absent = (np.zeros((width, width)) for _ in range(3))
    for rows in in_slices(length, max(BLOCK_CELLS // width, 2048), "counting rows"):
        true, absent = _outcomes(frames.take_rows(data, rows), rows.start, names)
        own = None if weights is None else weights[rows]
        _add_product(both, true, true, own)
        if absent is not None:
            _add_product(true_and_absent, true, absent, own)
            _add_product(both_absent, absent, absent, own)
    # In place, since these tables are the bulk of the memory.
    only = np.subtract(both.diagonal()[:, None], true_and_absent, out=true_and_absent)
    only -= both
    absences = both_absent.diagonal().copy()
    unknown = np.subtract(absences, both_absent, out=both_absent)
    unknown += absences[:, None]
    counts[0] += both
    counts[1] += only
    counts[3] += unknown
    for table in (only, only.T, unknown):
        both += table
    counts[2] += np.subtract(length if weights is None else weights.sum(), both, out=both)


def _add_product(total: Array, left: Any, right: Any, weights: Array | None) -> None:
    """Add the weight of the rows in which a column of `left` and one of `right` are both true."""
    length, width = left.shape
    sides = [left] if left is right else [left, right]
    ones = [x.nnz if is_sparse(x) else np.count_nonzero(x) for x in sides]
    # Each one costs about as much to find as ten pairs do to count.
    sparse_cost = SPARSE_COST * (ones[0] * (ones[-1] / length) + 10 * sum(ones)) + SPARSE_OVERHEAD
    if sparse_cost < length * width**2:
        sides = [_compressed(x) for x in sides]
        weighted = sides[-1] if weights is None else sides[-1].multiply(weights[:, None])
        found = (sides[0].T @ weighted).tocoo()
        total[found.row, found.col] += found.data
    else:
        precision = np.float32 if weights is None else np.float64
        sides = [(x.toarray() if is_sparse(x) else x).astype(precision) for x in sides]
        total += sides[0].T @ (sides[-1] if weights is None else sides[-1] * weights[:, None])


def _compressed(flags: Any) -> Any:
    """As a sparse array of ones. SciPy's own conversion is several times slower."""
    from scipy.sparse import csr_array

    if is_sparse(flags):
        return flags.astype(float)
    if flags.flags.f_contiguous and not flags.flags.c_contiguous:
        return _compressed(flags.T).T
    places = np.flatnonzero(flags)
    starts = np.searchsorted(places, np.arange(len(flags) + 1) * flags.shape[1])
    return csr_array((np.ones(len(places)), places % flags.shape[1], starts), flags.shape)


def _outcomes(block: Any, start: int, names: Labels) -> tuple[Any, Any]:
    """Where a block of rows is true, and where it is missing; None if that is nowhere."""
    if is_sparse(block):
        block = block.copy()
        block.sum_duplicates()
        values = _numbers(block.data, "binary_data")
    elif frames.is_frame(block):
        named = zip(names.as_tuple, frames.columns_of(block), strict=True)
        try:
            values = np.array([_numbers(x, f"column {show(name)}") for name, x in named]).T
        except TypeError as error:
            raise TypeError(f"{HINT}: {error}") from None
    else:
        values = _numbers(block, "binary_data")

    true, absent = values, None
    if values.dtype != bool:
        true = values == 1
        if np.count_nonzero(true) != np.count_nonzero(values != 0):
            absent = np.isnan(values)
            if (values[~(true | absent)] != 0).any():
                _refuse(block.toarray() if is_sparse(block) else values, start, names)
    if is_sparse(block):
        return _stored_where(block, true), None if absent is None else _stored_where(block, absent)
    return true, absent


def _numbers(values: Any, name: str) -> NDArray[Any]:
    """Booleans and integers stay as narrow as they are."""
    array = as_array(values, name)
    is_whole = array.dtype.kind in "biu" and not isinstance(values, np.ma.MaskedArray)
    return array if is_whole else as_floats(values, name)


def _stored_where(block: Any, flags: NDArray[np.bool_]) -> Any:
    chosen = type(block)((flags, block.indices, block.indptr), block.shape, copy=True)
    chosen.eliminate_zeros()
    return chosen


def _refuse(block: Any, start: int, names: Labels) -> None:
    values = as_floats(block, "binary_data")
    row, column = np.argwhere(~((values == 0) | (values == 1) | np.isnan(values)))[0]
    where = f"row {start + row} of column {show(names[column])}"
    raise ValueError(f"{HINT}, got {values[row, column]} in {where}")
