"""Pairs arguments entry by entry. pandas objects pair by their index, and frames by column."""

from typing import Any

import numpy as np

from idmfast._base import frames
from idmfast._labels.labelled import may_end_in_counts


def align_rows(**arguments: Any) -> list[Any]:
    """Order the rows of the pandas objects among these like those of the first of them."""
    aligned, first, first_name = [], None, ""
    for name, value in arguments.items():
        if isinstance(value, set):
            raise TypeError(f"{name} is a set, which has no order; pass a sequence")
        value = frames.native(value)
        index = frames.index_of(value)
        if first is None:
            first, first_name = index, name
        elif index is not None and not frames.with_levels_of(index, first).equals(first):
            order = frames.order_of(index, first)
            if order is None:
                raise _unmatched(name, first_name)
            value = frames.take_rows(value, order)
        aligned.append(value)
    return aligned


def align_series(**arguments: Any) -> list[Any]:
    """The same for arguments that broadcast, so that the columns of frames must match too."""
    aligned = dict(zip(arguments, align_rows(**arguments), strict=True))
    tables = [name for name, value in aligned.items() if frames.is_frame(value)]
    if tables:
        wanted = list(frames.names_of(aligned[tables[0]]))
        for name, value in aligned.items():
            if name not in tables and frames.index_of(value) is not None:
                raise _unmatched(name, tables[0])
            if name in tables and (own := list(frames.names_of(value))) != wanted:
                places = {label: place for place, label in enumerate(own)}
                if not len(own) == len(places) == len(wanted) or places.keys() != set(wanted):
                    raise _unmatched(name, tables[0])
                aligned[name] = frames.take_columns(value, [places[label] for label in wanted])
    return list(aligned.values())


def row_labels(*aligned: Any) -> tuple[Any, ...]:
    """For an answer to each row: the index of the first pandas object among these, if any."""
    for value in aligned:
        if (index := frames.index_of(value)) is not None:
            return (index.view(),)  # the caller may rename the index later
    return ()


def cell_labels(*aligned: Any) -> tuple[Any, ...]:
    """The same for an answer to each cell, so with the columns of a frame."""
    for value in aligned:
        if frames.is_frame(value):
            names = frames.names_of(value)
            columns = names.copy() if frames.is_index(names) else np.array(names, object)
            return *row_labels(*aligned), columns
    return row_labels(*aligned)


def without_row_labels(counts: Any) -> tuple[Any, tuple[Any, ...]]:
    """Counts and their `row_labels`. An index that cannot name groups is taken off."""
    labels = row_labels(counts) if frames.is_frame(counts) else ()
    if not labels or frames.has_distinct_labels(labels[0]):
        return counts, labels
    bare = frames.without_index(counts)
    return counts if may_end_in_counts(bare) else bare, labels  # which would be read another way


def _unmatched(name: str, other: str) -> ValueError:
    return ValueError(
        f"{name} and {other} have different pandas labels or column names, so they cannot be "
        "matched by label; pass .to_numpy() to pair them by position"
    )
