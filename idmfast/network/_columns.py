"""Reads the columns of data that are the nodes of a network."""

from collections.abc import Container, Mapping, Sized
from typing import Any

import numpy as np

from idmfast._base import frames
from idmfast._base.types import Array, Label, Positions
from idmfast._base.validation import read_weights, show
from idmfast._labels.coded import Coded
from idmfast._labels.columns import coded_sequence, read_labels
from idmfast._labels.index import ABSENT, Labels
from idmfast._labels.pairing import align_rows


class Columns:
    """The columns of the data that are nodes. Each is read once, however many tables it is in."""

    def __init__(self, columns: dict[Label, Any], length: int, weights: Array) -> None:
        self.columns, self.length, self.weights = columns, length, weights
        self._coded: dict[Label, Coded] = {}
        self._positions: dict[Label, Positions] = {}

    def coded(self, node: Label) -> Coded:
        if node not in self.columns:
            raise ValueError(f"the data have no column {show(node)}")
        if node not in self._coded:
            self._coded[node] = coded_sequence(self.columns[node], f"column {show(node)}")
        return self._coded[node]

    def is_categorical(self, node: Label) -> bool:
        column = self.columns[node]
        return frames.is_column(column) and frames.kind_of(column) == frames.CATEGORICAL

    def rows_with(self, node: Label) -> float:
        """How many rows have a value for it. One that weighs more than 1 stands for as many."""
        return float(np.maximum(self.weights, 1).sum(where=self.coded(node).positions() != ABSENT))

    def positions(self, node: Label, states: Labels) -> Positions:
        """Each row's state, or ABSENT."""
        if node not in self._positions:
            self._positions[node] = (
                self.coded(node).over(states, f"column {show(node)}").positions()
            )
        return self._positions[node]


def row_index(frame: Any, nodes: Container[Label]) -> Any:
    """The pandas index that `read_columns` puts the rows in the order of, or None."""
    parts = [frame[x] for x in frame if x in nodes] if isinstance(frame, Mapping) else [frame]
    return next((x for x in map(frames.index_of, parts) if x is not None), None)


def read_columns(frame: Any, nodes: Container[Label], weights: Any = None) -> Columns:
    if frames.is_frame(frame):
        frame, weights = align_rows(frame=frame, weights=weights)
        pairs = zip(frames.names_of(frame), frames.columns_of(frame), strict=True)
        listed = [(name, column) for name, column in pairs if name in nodes]
        columns, lengths = dict(listed), {frame.shape[0]}
        if len(columns) < len(listed):
            read_labels([name for name, _ in listed], "the columns")  # which names the repeat
    elif isinstance(frame, Mapping):
        names = [name for name in frame if name in nodes]
        labelled = {f"column {name!r}": frame[name] for name in names}
        *aligned, weights = align_rows(**labelled, weights=weights)
        columns = {
            name: x if isinstance(x, Sized) else list(x)
            for name, x in zip(names, aligned, strict=True)
        }
        lengths = set(map(len, columns.values())) or {0}
    else:
        raise TypeError(f"frame must be a DataFrame or a mapping of columns, got {show(frame)}")
    if len(lengths) > 1:
        raise ValueError(f"the columns must be equally long, got {sorted(lengths)}")
    (length,) = lengths
    return Columns(columns, length, read_weights(weights, length))
