"""The labels of a batch that has a model for each row of a pandas object."""

from functools import cached_property
from typing import Any

from idmfast._base import frames
from idmfast._base.result_frames import as_text
from idmfast._base.types import Positions
from idmfast._labels.columns import read_labels
from idmfast._labels.index import Fields, Labels, Stored, Values


class RowLabels(Labels):
    """Answers show the index as it is. It is read only when something is matched to it.

    An index that repeats or lacks a label names no row. Its labels are then pairs of a position
    and a text, which match only those of the same index. A pickle numbers such rows.
    """

    def __init__(self, rows: Any) -> None:
        self.rows, self.given_order, self.is_numbering = rows, True, False

    @cached_property
    def _are_distinct(self) -> bool:
        return frames.has_distinct_labels(self.rows)

    @cached_property
    def index_names(self) -> Fields:  # type: ignore[override]
        names = tuple(self.rows.names)
        return names if any(x is not None for x in names) and self._are_distinct else None

    @cached_property
    def fields(self) -> Fields:  # type: ignore[override]
        names = self.index_names or ()
        return names if len(names) > 1 and None not in names else None

    @cached_property
    def values(self) -> Values:  # type: ignore[override]
        if not self._are_distinct:
            return list(enumerate(map(as_text, self.rows)))
        return read_labels(self.rows, "the index of groups", tuples=True).values

    def stored(self) -> Stored:
        return super().stored() if self._are_distinct else range(len(self))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Positions, given_order: bool = False) -> Labels:
        if not self._are_distinct and positions.ndim == 1:
            return RowLabels(self.rows[positions])
        return super().take(positions, given_order)
