"""Dense and sparse storage of counts, behind one interface. Both own their read-only arrays."""

import math
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from idmfast._base.shapes import gathered_runs, placed, read_only, shape_repr
from idmfast._base.types import Array, Numbers, Positions, Shape
from idmfast._base.validation import COUNT, own_floats
from idmfast._kernels.counts import counting
from idmfast._kernels.runtime import arrays
from idmfast._kernels.runtime.batch import SparseRows

# The most cells, 2 GiB of float64, that an answer about sparse counts may spread into.
DENSE_LIMIT = 2**28
# A table of observations with no more cells than this is stored densely however empty it is.
ALWAYS_DENSE = 2**22
# With fewer cells than this, summing the rows costs less than putting it off.
SUMMED_AT_ONCE = 2**12


class DenseTable:
    def __init__(self, array: Array, total: float | None = None) -> None:
        """With its `total`, the array is one row that is already contiguous and read-only."""
        self.rows = read_only(np.ascontiguousarray(array)) if total is None else array
        self.shape: Shape = array.shape
        if total is not None:
            self.total = total
        elif array.size < SUMMED_AT_ONCE:
            self.total = read_only(counting.totals(self.rows))

    @cached_property
    def total(self) -> Numbers:
        """Of each row. A table that is only added to another never needs it."""
        return read_only(counting.totals(self.rows))

    def public(self) -> Array:
        return self.rows.view()

    def dense(self, copies: int = 1) -> Array:
        return self.rows

    def select(self, positions: Positions) -> "Table":
        """The rows at these flat positions, in their shape."""
        if positions.ndim == 1 and len(self.shape) == 2 and len(positions) > self.shape[0]:
            return _RepeatedDense(self, positions)
        flat = self.rows.reshape(math.prod(self.shape[:-1]), self.shape[-1])
        return DenseTable(flat.take(positions, 0))

    def regroup(self, targets: Positions, width: int) -> "Table":
        """Add column k into column targets[k] of a new table; -1 drops it."""
        return DenseTable(counting.pool(self.rows, targets, width))

    def cells(self) -> tuple[Positions, Positions, Array]:
        """Row, column and count of the entries that are not zero."""
        table = np.atleast_2d(self.rows)
        rows, columns = np.nonzero(table)
        return rows, columns, table[rows, columns]

    def stored(self) -> Any:
        return self.rows


class SparseTable:
    """Compressed rows. There is always exactly one batch axis."""

    def __init__(self, starts: Any, columns: Any, values: Any, width: int) -> None:
        self.rows = SparseRows(
            read_only(np.ascontiguousarray(starts, np.intp)),
            read_only(np.ascontiguousarray(columns, np.intp)),
            read_only(np.ascontiguousarray(values, np.float64)),
            width,
        )
        self.shape: Shape = (len(starts) - 1, width)

    @cached_property
    def total(self) -> Numbers:
        return read_only(counting.totals(self.rows))

    @staticmethod
    def of_clean_matrix(matrix: Any) -> "SparseTable | None":
        """A copy of a compressed SciPy matrix, if its cells are in order, valid and not zero."""
        if matrix.format not in ("csr", "csc") or matrix.dtype.kind not in "biuf":
            return None
        matrix = matrix.tocsr()
        places = counting.ordered_columns(matrix.indptr, matrix.indices, matrix.shape[1])
        if places is None or len(matrix.data) != len(matrix.indices):
            return None
        values = own_floats(matrix.data, "counts")
        if not arrays.all_within(values, math.ulp(0.0), COUNT.high):
            return None
        return SparseTable(*places, values, matrix.shape[1])

    @staticmethod
    def from_cells(rows: Any, columns: Any, values: Array, shape: Shape) -> "SparseTable":
        """Repeated cells add up."""
        from scipy.sparse import csr_array

        matrix = csr_array((values, (rows, columns)), shape=shape)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return SparseTable(matrix.indptr, matrix.indices, matrix.data, shape[1])

    def public(self) -> Any:
        from scipy.sparse import csr_array

        # Built by assignment, since the constructor would narrow and copy the indices.
        matrix = csr_array(self.shape)
        matrix.indptr, matrix.indices = self.rows.starts.view(), self.rows.columns.view()
        matrix.data = self.rows.values.view()
        matrix.has_canonical_format = True
        return matrix

    def dense(self, copies: int = 1) -> Array:
        check_dense_size(self.shape, copies)
        return self.public().toarray()

    def select(self, positions: Positions) -> "Table":
        if positions.ndim == 0:
            check_dense_size(self.shape[1:])
            span = slice(*self.rows.starts[int(positions) : int(positions) + 2])
            row = np.zeros(self.shape[1])
            row[self.rows.columns[span]] = self.rows.values[span]
            return DenseTable(row)
        if positions.ndim > 1:
            raise ValueError(f"sparse counts have one batch axis, got shape {positions.shape}")
        if len(positions) > self.shape[0]:
            return _RepeatedSparse(self, positions)
        return self.gathered(positions)

    def gathered(self, positions: Positions) -> "SparseTable":
        starts, cells = gathered_runs(self.rows.starts, positions)
        return SparseTable(starts, self.rows.columns[cells], self.rows.values[cells], self.shape[1])

    def placed(self, targets: Positions, height: int) -> "SparseTable":
        """Row i becomes row targets[i] of a table that is otherwise empty."""
        starts, columns, values, width = self.stored()
        lengths = np.zeros(height + 1, np.intp)
        lengths[targets + 1] = np.diff(starts)
        if (np.diff(targets) < 0).any():
            cells = gathered_runs(starts, np.argsort(targets))[1]
            columns, values = columns[cells], values[cells]
        return SparseTable(lengths.cumsum(), columns, values, width)

    def plus(self, other: "SparseTable") -> "SparseTable":
        return SparseTable(*counting.sparse_sum(self.rows, other.rows), self.shape[1])

    def regroup(self, targets: Positions, width: int) -> "Table":
        rows, columns, values = self.cells()
        columns = targets[columns]
        kept = columns >= 0
        return self.from_cells(rows[kept], columns[kept], values[kept], (self.shape[0], width))

    def cells(self) -> tuple[Positions, Positions, Array]:
        rows = np.repeat(np.arange(self.shape[0]), np.diff(self.rows.starts))
        return rows, self.rows.columns, self.rows.values

    def stored(self) -> Any:
        return self.rows.starts, self.rows.columns, self.rows.values, self.shape[1]


class Repeated:
    """More rows than their source has. They are copied only when a query needs them all."""

    def __init__(self, source: Any, picks: Positions) -> None:
        self.source, self.picks = source, np.array(picks)
        self.shape: Shape = (len(picks), source.shape[1])

    @cached_property
    def total(self) -> Numbers:
        return read_only(self.source.total.take(self.picks))

    def select(self, positions: Positions) -> "Table":
        return self.source.select(np.asarray(self.picks[positions]))


class _RepeatedDense(Repeated, DenseTable):
    @cached_property
    def rows(self) -> Array:  # type: ignore[override]
        return read_only(self.source.rows.take(self.picks, 0))


class _RepeatedSparse(Repeated, SparseTable):
    @cached_property
    def rows(self) -> SparseRows:  # type: ignore[override]
        check_dense_size((int(np.diff(self.source.rows.starts)[self.picks].sum()),))
        return self.source.gathered(self.picks).rows


Table: TypeAlias = DenseTable | SparseTable


def placed_table(table: Table, targets: Positions, batch: Shape) -> Table:
    """The rows at these flat positions of a table that is otherwise empty."""
    if isinstance(table, SparseTable):
        return table.placed(targets, batch[0])
    return DenseTable(placed(table.rows, targets, batch, member=table.shape[-1:]))


def restored_table(stored: Any) -> Table:
    return SparseTable(*stored) if isinstance(stored, tuple) else DenseTable(stored)


def check_dense_size(shape: Shape, copies: int = 1) -> None:
    if math.prod(shape) * copies > DENSE_LIMIT:
        raise ValueError(
            f"an answer for each of {shape_repr(shape)} cells is too large for "
            "memory; ask for the pairs that you need with lookup or take, or select fewer groups"
        )


def is_mostly_empty(shape: Shape, entries: int) -> bool:
    """Whether a table with at most so many entries is better stored sparsely."""
    return len(shape) == 2 and math.prod(shape) > max(ALWAYS_DENSE, 2 * entries)


def table_of_cells(
    rows: Positions, columns: Positions, weights: Array, shape: Shape, *, sparse: bool = False
) -> Table:
    """Add up weighted cells, sparsely if a large table would be mostly empty."""
    if sparse or is_mostly_empty(shape, len(weights)):
        return SparseTable.from_cells(rows, columns, weights, shape)
    size = math.prod(shape)
    return DenseTable(counting.tally(rows * shape[-1] + columns, weights, size).reshape(shape))
