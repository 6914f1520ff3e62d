"""Arguments whose numbers come with labels: mappings, pandas Series, and frames."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from idmfast._base import frames
from idmfast._base.types import is_sparse
from idmfast._labels.index import ABSENT, Labels

# What the libraries call the column that `value_counts`, or counting by group, adds.
COUNT_COLUMNS = ("count", "len", "count_all", "proportion")


class Labelled(NamedTuple):
    keys: Any  # the labels of the last axis; of the first, for a mapping to arrays
    values: Any
    is_table: bool = False  # whether it has rows too
    rows: Any = None  # their labels; None if they are only numbered
    title: Any = None  # the name of the numbers

    def refuse_proportions(self, name: str) -> None:
        if isinstance(self.title, str) and self.title == "proportion":
            raise ValueError(
                f"{name} is named 'proportion', but shares do not say how much was seen; "
                "count without normalize=True"
            )


def is_labelled(value: Any) -> bool:
    if type(value) in (np.ndarray, float, int, list) or is_sparse(value):  # a dok_array is a dict
        return False
    if isinstance(value, Mapping) or frames.is_frame(value):
        return True
    return frames.index_of(value) is not None or frames.value_counts_of(value) is not None


def ends_in_counts(value: Any, known: Labels | None = None) -> bool:
    """Whether it is a frame with columns of labels, and then one that counts them.

    Numbers under row labels are a table, and so are those whose last column is a `known` category.
    """
    if not frames.is_frame(value) or len(names := frames.names_of(value)) < 2:
        return False
    if not (isinstance(names[-1], str) and names[-1] in COUNT_COLUMNS):
        return False
    is_table = frames.has_row_labels(value) or (
        known is not None and known.position(names[-1]) != ABSENT
    )
    return not (is_table and are_numbers(value))


def are_numbers(frame: Any) -> bool:
    return all(frames.kind_of(column) in "iuf" for column in frames.columns_of(frame))


def split_counts(frame: Any) -> Labelled:
    """For a frame that ends in counts. Its keys are a frame too."""
    names = frames.names_of(frame)
    keys = frames.take_columns(frame, range(len(names) - 1))
    return Labelled(keys, frames.columns_of(frame)[-1], title=names[-1])


def as_table(frame: Any) -> Labelled:
    return Labelled(frames.names_of(frame), frame, is_table=True, rows=frames.index_of(frame))


def read_labelled(value: Any, known: Labels | None = None) -> Labelled:
    if isinstance(value, Mapping):
        return Labelled(list(value), list(value.values()))
    value = frames.native(value)
    if frames.is_frame(value):
        is_long = value.shape[1] == 2 and ends_in_counts(value, known)
        return split_counts(value) if is_long else as_table(value)
    if fields := frames.value_counts_of(value):
        return Labelled(*fields)
    return Labelled(frames.index_of(value), value, title=frames.name_of(value))
