"""The labels of a batch that has a model for each row of a pandas object."""

from functools import cached_property
from typing import Any

from idmfast._base import frames
from idmfast._base.types import Positions
from idmfast._labels.columns import read_labels
from idmfast._labels.index import Labels, Values


class RowLabels(Labels):
    """Answers show the index as it is. It is read only when something is matched to it.

    An index that repeats or lacks a label names no row, so its rows match by position.
    """

    def __init__(self, rows: Any) -> None:
        self.rows, self.given_order, self.is_numbering = rows, True, False
        names = tuple(rows.names)
        self.fields = names if len(names) > 1 and None not in names else None
        self.index_names = names if any(x is not None for x in names) else None

    @cached_property
    def values(self) -> Values:  # type: ignore[override]
        if frames.is_default_index(self.rows) or not frames.has_distinct_labels(self.rows):
            return range(len(self.rows))
        return read_labels(self.rows, "the index of groups", tuples=True).values

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Positions, given_order: bool = False) -> Labels:
        if not frames.has_distinct_labels(self.rows) and positions.ndim == 1:
            return RowLabels(self.rows[positions])
        return super().take(positions, given_order)
