"""Turns a table of features, as users hold it, into level codes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idmfast._base import frames
from idmfast._base.errors import value_error
from idmfast._base.progress import in_slices, tracked
from idmfast._base.validation import show
from idmfast._kernels.classify import encoding
from idmfast.classify._features import MAX_NUMERIC_LEVELS, UNDECIDED, Feature, Target, learn

Codes = NDArray[np.intc]
# Rows are encoded in blocks of about this many cells, so that all the codes never exist at once.
BLOCK_CELLS = 2**18


class Encoder:
    """Takes a DataFrame or a 2-D array."""

    def __init__(self, features: list[Feature], names: list[Any]) -> None:
        self.features, self.names = features, names
        self.sizes = np.array([feature.size for feature in features], np.intp)
        edges = [feature.edges for feature in features]
        self._coder = None
        if all(x is not None for x in edges):
            exact = [x.kind == "categories" or not x.size for x in features]
            self._coder = encoding.NumberCoder([x for x in edges if x is not None], exact)

    @staticmethod
    def blank(names: list[Any]) -> "Encoder":
        return Encoder([UNDECIDED] * len(names), names)

    def learned(self, table: Any, categorical: list[bool | None], target: Target) -> "Encoder":
        columns = _columns(table)
        if _is_numeric(table):
            # A column of small whole numbers is known by the few that occur, found in one pass.
            seen = np.zeros((table.shape[1], encoding.SMALL + 1), np.uint8)
            for rows in _slices(table):
                encoding.mark_small(_numbers(table[rows]), seen)
            for j in np.flatnonzero(~seen[:, -1].astype(bool)):
                old = self.features[j]
                levels = (
                    seen[j].sum()
                    if old.kind != "levels"
                    else len(np.union1d(np.flatnonzero(seen[j]), old.values))
                )
                if categorical[j] or levels <= MAX_NUMERIC_LEVELS:
                    columns[j] = np.flatnonzero(seen[j]).astype(table.dtype)
        each = zip(self.features, columns, categorical, strict=True)
        features = [
            learn(old, column, kind, target, j, self._name(j))
            for j, (old, column, kind) in tracked(enumerate(each), len(columns), "features")
        ]
        return Encoder(features, self.names)

    def blocks(self, table: Any) -> Iterator[tuple[slice, Codes]]:
        if self._coder is not None and _is_numeric(table):
            for rows in _slices(table):
                codes = self._coder.encode(_numbers(table[rows]))
                if codes is None:
                    i, j = np.argwhere(np.isinf(table[rows]))[0]
                    raise value_error(f"{self._name(j)} must be finite, got inf", rows.start + i)
                yield rows, codes
            return
        columns = [
            feature.encode(column, self._name(j)).astype(np.min_scalar_type(-feature.size - 1))
            for j, (feature, column) in enumerate(zip(self.features, _columns(table), strict=True))
        ]
        for rows in _slices(table, least=4096):
            yield rows, np.array([column[rows] for column in columns], np.intc).T.copy()

    def by_feature(self, table: Any) -> Codes:
        """All the codes, in shape (features, rows)."""
        codes = np.empty(table.shape[::-1], np.intc)
        for rows, block in self.blocks(table):
            codes[:, rows] = block.T
        return codes

    def _name(self, j: int) -> str:
        return f"column {show(self.names[j])} of X"


def _is_numeric(table: Any) -> bool:
    return isinstance(table, np.ndarray) and table.dtype.kind in "biuf"


def _numbers(block: NDArray[Any]) -> NDArray[Any]:
    whole = block.dtype.kind in "bi" or (block.dtype.itemsize < 8 and block.dtype.kind == "u")
    return np.require(block, np.longlong if whole else np.float64, ["C", "A"])


def _columns(table: Any) -> list[Any]:
    return frames.columns_of(table) if frames.is_frame(table) else list(table.T)


def _slices(table: Any, least: int = 1) -> Iterator[slice]:
    length, width = table.shape
    size = max(min(BLOCK_CELLS // width, max(length // 32, 1024)), least)
    return in_slices(length, size, "rows")
