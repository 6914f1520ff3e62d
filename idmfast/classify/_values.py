"""A table of features as the kernels take it.

Every value is a number. A category is its position among its feature's labels, or `UNSEEN`, and
NaN is missing.
"""

import itertools
import math
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from idmfast._base.progress import in_slices
from idmfast._base.types import Array, Positions
from idmfast._kernels.classify.features import Block
from idmfast._labels.coded import Coded

UNSEEN = -1.0
# Rows go to the kernels in blocks of about this many cells, so no copy of the whole is made.
BLOCK_CELLS = 2**18
TOGETHER = 8


class Recoded(NamedTuple):
    """A column of labels, with the value for each of them and, last, for missing."""

    column: Coded
    values: Array


class DenseValues:
    """An array of numbers, or a list of columns."""

    def __init__(self, data: NDArray[Any] | list[NDArray[Any] | Recoded], rows: int) -> None:
        self._data = data
        self.shape = data.shape if isinstance(data, np.ndarray) else (rows, len(data))

    def columns(self) -> Iterator[Array]:
        """Each in turn. Neighbours are read together, since they share their lines of the cache."""
        length, width = self.shape
        for first in range(0, width, TOGETHER):
            group = np.empty((min(TOGETHER, width - first), length))
            for start in range(0, length, 4096):
                rows = slice(start, start + 4096)
                group[:, rows] = self.by_column(rows, slice(first, first + TOGETHER))
            yield from group

    def by_column(self, rows: slice = slice(None), columns: slice = slice(None)) -> NDArray[Any]:
        """In shape (features, rows), and any numeric type."""
        if isinstance(self._data, np.ndarray):
            return self._data[rows, columns].T
        return np.array(
            [
                x.values[x.column.part(rows)] if isinstance(x, Recoded) else x[rows]
                for x in self._data[columns]
            ],
            float,
        )

    def blocks(self) -> Iterator[tuple[slice, Block]]:
        length, width = self.shape
        size = max(min(BLOCK_CELLS // width, max(length // 32, 10_000)), 1)
        if isinstance(self._data, list):
            size = max(size, 1024)  # each column of a block costs a few calls
        for rows in in_slices(length, size, "rows") if length > size else [slice(0, length)]:
            yield rows, Block.dense(self.by_column(rows).T)


class SparseValues:
    def __init__(self, matrix: Any) -> None:
        """`matrix` is a CSR array of float64, in canonical form."""
        self.matrix, self.shape = matrix, matrix.shape

    def columns(self) -> Iterator[Array]:
        """Each in turn, with its zeros."""
        matrix = self.matrix.tocsc()
        for start, stop in itertools.pairwise(matrix.indptr):
            column = np.zeros(self.shape[0])
            column[matrix.indices[start:stop]] = matrix.data[start:stop]
            yield column

    def blocks(self) -> Iterator[tuple[slice, Block]]:
        (length, width), matrix = self.shape, self.matrix
        size = max(BLOCK_CELLS * length // max(matrix.nnz, 64 * length), 1)
        for rows in in_slices(length, size, "rows"):
            starts = matrix.indptr[rows.start : rows.stop + 1]
            stored = slice(starts[0], starts[-1])
            yield (
                rows,
                Block.sparse(
                    starts - starts[0], matrix.indices[stored], matrix.data[stored], width
                ),
            )


Values: TypeAlias = DenseValues | SparseValues


class Target(NamedTuple):
    """The class and the weight of each training row."""

    classes: Positions
    weights: Array
    width: int  # the number of classes

    @property
    def totals(self) -> Array:
        return np.bincount(self.classes, self.weights, self.width).astype(float, copy=False)


def weight_of_zeros(matrix: Any, target: Target) -> Array:
    """By feature and class, that of the rows in which a CSR array stores nothing.

    It is the total less the weight that is stored, which would lose a small weight beside a huge
    one. So the weights are taken a few leading bits at a time, few enough for exact sums.
    """
    sizes, zeros = np.diff(matrix.indptr), np.zeros((matrix.shape[1], target.width))
    cells = matrix.indices.astype(np.intp) * target.width + np.repeat(target.classes, sizes)
    rest, bits = target.weights, sys.float_info.mant_dig - len(sizes).bit_length()
    while largest := rest.max(initial=0):
        shift = bits - math.frexp(largest)[1]
        leading = np.ldexp(np.floor(np.ldexp(rest, shift)), -shift)
        stored = np.bincount(cells, np.repeat(leading, sizes), zeros.size).reshape(zeros.shape)
        zeros += np.bincount(target.classes, leading, target.width) - stored
        rest = rest - leading
    return zeros
