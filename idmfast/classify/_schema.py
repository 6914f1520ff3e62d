"""The columns of X as they were in training, and reading a table against them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from idmfast._base import frames
from idmfast._base.errors import value_error
from idmfast._base.persistence import State
from idmfast._base.types import is_sparse
from idmfast._base.validation import FINITE, show
from idmfast._kernels.classify import features
from idmfast._labels.coded import Coded
from idmfast._labels.index import ABSENT, Labels
from idmfast.classify import _columns
from idmfast.classify._cells import to_objects
from idmfast.classify._columns import Categories, Kind
from idmfast.classify._misread import Portion, refuse_misread_column
from idmfast.classify._values import UNSEEN, DenseValues, Recoded, SparseValues, Values

# Up to here, reading a table cell by cell is quicker than column by column.
FEW_ROWS = 64
TIMES_PER_COLUMN = 8  # these cells cost much more than others
PLAIN_KINDS = Kind.EMPTY, Kind.BOOLEANS, Kind.NUMBERS, Kind.QUANTITIES


@dataclass(frozen=True)
class Schema:
    """A table is a DataFrame, an array with two axes, or a SciPy sparse array."""

    names: Sequence[Any]
    kinds: NDArray[np.int8]
    categories: dict[int, Categories]  # by column

    @staticmethod
    def blank(table: Any) -> "Schema":
        names = names_of(table)
        return Schema(names, np.full(len(names), Kind.EMPTY, np.int8), {})

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        """The number of labels in each column; 0 unless it holds categories."""
        sizes = np.zeros(len(self.kinds), np.intp)
        sizes[list(self.categories)] = [len(x.labels) for x in self.categories.values()]
        return sizes

    def read(self, table: Any, *, keep_unseen: bool) -> Values:
        """For prediction. A category that training lacked is missing, unless `keep_unseen`."""
        length = table.shape[0]
        if length <= FEW_ROWS and (block := self._read_cells(table)) is not None:
            return DenseValues(block, length)
        if (values := self._read_matrix(self._matrix_of(table))) is not None:
            return values
        columns: list[Any] = []
        for j, column in enumerate(_columns_of(table)):
            kind, name = Kind(self.kinds[j]), self.describe(j)
            if kind is Kind.CATEGORIES and self.sizes[j]:
                coded = _columns.coded_column(column, name)
                columns.append(self._recoded(j, coded, UNSEEN if keep_unseen else np.nan))
            elif kind in (Kind.EMPTY, Kind.CATEGORIES):
                columns.append(np.broadcast_to(np.nan, length))
            else:
                columns.append(_columns.as_kind(column, kind, name))
        return DenseValues(columns, length)

    def learn(
        self, table: Any, choice: Any, portion: Portion, *, keep_declared: bool = False
    ) -> tuple["Schema", Values]:
        """The schema and the values of some training rows. Kinds that are known here stay.

        Parameters
        ----------
        choice
            The estimator's ``categorical_features``.
        portion : Portion
            How much of the training data the rows are.
        keep_declared : bool
            Whether to list the labels that a column's type declares, but no row has.
        """
        is_auto = isinstance(choice, str) and choice == "auto"
        named = named_categories(choice, self.names)
        matrix = self._matrix_of(table)
        if named.any() and is_sparse(table):
            raise ValueError("a sparse X holds numbers, so categorical_features must be 'auto'")
        if not named.any() and (values := self._read_matrix(matrix)) is not None:
            kind = Kind.BOOLEANS if matrix.dtype == bool else Kind.NUMBERS
            is_new = (self.kinds == Kind.EMPTY) & ~_empty_columns(matrix)
            kinds = np.where(is_new, kind, self.kinds).astype(np.int8)
            return Schema(self.names, kinds, {}), values
        kinds, categories, columns = self.kinds.copy(), {}, list[Any]()
        for j, column in enumerate(_columns_of(table)):
            is_named = named[j] or (is_auto and frames.kind_of(column) == frames.CATEGORICAL)
            kinds[j], found = self._learn_column(j, column, is_named=is_named)
            if isinstance(found, Coded):
                declared = found.declared if keep_declared else None
                labels = _columns.canonical(declared or found.labels)
                found = found.over(labels, self.describe(j))
                if not is_named:
                    refuse_misread_column(found, self.describe(j), portion)
                if j not in self.categories:
                    labels.warn_of_twins(self.describe(j))
                categories[j] = Categories(labels, is_named)
                columns.append(Recoded(found, np.append(np.arange(len(labels)), np.nan)))
            else:
                columns.append(found)
        return Schema(self.names, kinds, categories), DenseValues(columns, table.shape[0])

    def joined(self, other: "Schema") -> "Schema":
        """The schema of two sets of rows together."""
        kinds = np.where(self.kinds == Kind.EMPTY, other.kinds, self.kinds)
        for j in np.flatnonzero((kinds != other.kinds) & (other.kinds != Kind.EMPTY)).tolist():
            mine, theirs = Kind(kinds[j]), Kind(other.kinds[j])
            raise TypeError(f"{self.describe(j)} holds {mine} in some rows, and {theirs} in others")
        categories = self.categories | other.categories
        for j in self.categories.keys() & other.categories.keys():
            one, two = self.categories[j], other.categories[j]
            labels = one.labels.union(two.labels, self.describe(j))
            labels = labels if labels is one.labels else _columns.canonical(labels)
            categories[j] = Categories(labels, two.is_named)
        return Schema(self.names, kinds, categories)

    def describe(self, j: Any) -> str:
        return f"column {show(self.names[j])} of X"

    def stored(self) -> State:
        labels = {j: x.labels.stored() for j, x in self.categories.items()}
        return {"names": self.names, "kinds": self.kinds, "labels": labels}

    @staticmethod
    def restored(state: State) -> "Schema":
        labels = {j: Labels.restored(x, given_order=False) for j, x in state["labels"].items()}
        categories = {j: Categories(x) for j, x in labels.items()}
        return Schema(state["names"], state["kinds"], categories)

    def _learn_column(self, j: int, column: Any, *, is_named: bool) -> tuple[Kind, _columns.Column]:
        kind, name = Kind(self.kinds[j]), self.describe(j)
        if kind is Kind.CATEGORIES or (kind is Kind.EMPTY and is_named):
            found: _columns.Column = _columns.coded_column(column, name)
        elif kind is Kind.EMPTY:
            kind, found = _columns.by_type(column, name)
        else:
            found = _columns.as_kind(column, kind, name)
        if not isinstance(found, Coded):
            return kind, found
        if j in self.categories:
            known = self.categories[j].labels
            _columns.refuse_other_kind(known, found, known.lacking(found.labels), name)
        return Kind.CATEGORIES, found

    def _recoded(self, j: int, column: Coded, unseen: float) -> Recoded:
        known, name = self.categories[j], self.describe(j)
        places = known.labels.positions_of(column.labels)
        if places.min(initial=0) == ABSENT:
            new = column.labels.take(np.flatnonzero(places == ABSENT))
            _columns.refuse_other_kind(known.labels, column, new, name)
            known.labels.screen(new, name)
        return Recoded(column, np.append(np.where(places == ABSENT, unseen, places), np.nan))

    @cached_property
    def _cell_reader(self) -> features.CellReader:
        indexes = {j: x.labels.index for j, x in self.categories.items()}
        return features.CellReader(indexes, self.kinds == Kind.BOOLEANS)

    def _read_cells(self, table: Any) -> NDArray[Any] | None:
        """None unless every cell is a plain number or time, a known label or missing."""
        if table.shape[0] * len(self._time_columns) > TIMES_PER_COLUMN * len(self.kinds):
            return None
        if frames.is_frame(table):
            cells = to_objects(table, expect_categoricals=self._has_named_categories)
        elif is_sparse(table) or table.dtype.kind not in ("OUbiuf" if self.categories else "O"):
            return None
        else:
            cells = table.astype(object, copy=False)
        if cells is None:
            return None
        if self._time_columns:
            cells = cells.copy()
            for j, kind in self._time_columns:
                cells[:, j] = [_columns.seconds_in(cell, kind) for cell in cells[:, j]]
        return self._cell_reader.read(cells)

    @cached_property
    def _has_named_categories(self) -> bool:
        return any(x.is_named for x in self.categories.values())

    @cached_property
    def _time_columns(self) -> list[tuple[int, Kind]]:
        kinds = enumerate(map(Kind, self.kinds.tolist()))
        return [(j, kind) for j, kind in kinds if kind in _columns.ORIGINS]

    @cached_property
    def _unplain_columns(self) -> NDArray[np.intp]:
        return np.flatnonzero(~np.isin(self.kinds, PLAIN_KINDS))

    @cached_property
    def _boolean_columns(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.kinds == Kind.BOOLEANS)

    def _matrix_of(self, table: Any) -> Any:
        """The table as one dense or sparse array of numbers, or None to go by its columns."""
        if frames.is_frame(table):
            return None if len(self._unplain_columns) else frames.matrix_of(table)
        return table if table.dtype.kind in "biuf" else None

    def _read_matrix(self, matrix: Any) -> Values | None:
        """None unless it can be taken as it is. Its columns then name any fault."""
        if is_sparse(matrix):
            return self._read_sparse(matrix)
        if matrix is None or len(self._unplain_columns):
            return None
        if matrix.dtype != bool and len(self._boolean_columns):
            return None
        if matrix.dtype.kind == "f" and not features.are_finite_or_missing(matrix):
            return None
        return DenseValues(matrix, len(matrix))

    def _read_sparse(self, matrix: Any) -> SparseValues:
        for j in self._unplain_columns:
            kind = Kind(self.kinds[j])
            raise TypeError(f"{self.describe(j)} held {kind} in training, so X cannot be sparse")
        rows = sparse.csr_array(matrix, dtype=np.float64)
        if not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
        wrong = np.abs(rows.data) > FINITE.high
        if len(self._boolean_columns):
            wrong |= (self.kinds == Kind.BOOLEANS)[rows.indices] & _columns.is_no_boolean(rows.data)
        if wrong.any():
            at = wrong.argmax()
            row, j = int(np.searchsorted(rows.indptr, at, "right")) - 1, rows.indices[at]
            if self.kinds[j] == Kind.BOOLEANS:
                _columns.refuse_change(Kind.BOOLEANS, rows.data[at], row, self.describe(j))
            raise value_error(
                f"{self.describe(j)} must be {FINITE.wording}, got {rows.data[at]}", row
            )
        return SparseValues(rows)


def names_of(table: Any) -> Sequence[Any]:
    if not frames.is_frame(table):
        return range(table.shape[1])
    names = frames.names_of(table)
    return names if isinstance(names, list) else names.tolist()


def named_categories(choice: Any, names: Sequence[Any]) -> NDArray[np.bool_]:
    return chosen(choice, names, "categorical_features", {"auto": False, "all": True})


def chosen(
    choice: Any, names: Sequence[Any], name: str, words: dict[str, bool]
) -> NDArray[np.bool_]:
    """A mask of the features, from a word, a mask, or a list of names or positions."""
    if isinstance(choice, str) or not np.iterable(choice):
        if not isinstance(choice, str) or choice not in words:
            raise ValueError(f"{name} must be a list or one of {list(words)}, got {show(choice)}")
        return np.full(len(names), words[choice])
    items = list(choice)
    if len(items) == len(names) and all(isinstance(x, bool | np.bool_) for x in items):
        return np.array(items)
    mask, positions = np.zeros(len(names), bool), {label: j for j, label in enumerate(names)}
    for item in items:
        if isinstance(item, bool | np.bool_):
            raise ValueError(f"a mask for {name} needs an entry for each of {len(names)} columns")
        if isinstance(item, int | np.integer) and 0 <= item < len(names):
            if positions.get(item, item) != item:
                raise ValueError(f"{item} in {name} is both a position and another column's name")
            mask[item] = True
        elif item in positions:
            mask[positions[item]] = True
        else:
            raise ValueError(f"{name} has {show(item)}, which is no column of X")
    return mask


def _columns_of(table: Any) -> list[Any]:
    return frames.columns_of(table) if frames.is_frame(table) else list(table.T)


def _empty_columns(matrix: Any) -> NDArray[np.bool_]:
    if is_sparse(matrix) or matrix.dtype.kind != "f":
        return np.zeros(matrix.shape[1], bool)
    is_empty = np.isnan(matrix[0])
    is_empty[is_empty] = np.isnan(matrix[:, is_empty]).all(0)
    return is_empty
