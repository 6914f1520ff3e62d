"""Arguments whose numbers come with labels: mappings, pandas Series, and frames."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from idmfast._base import frames
from idmfast._base.types import is_sparse
from idmfast._base.validation import show
from idmfast._labels.index import ABSENT, Labels

# What the libraries call the column that `value_counts`, or counting by group, adds.
COUNT_COLUMNS = ("count", "len", "count_all", "proportion")
# Names that such a column often has, but that a category may have too.
SIZE_COLUMNS = ("size", "n", "counts", "freq", "frequency")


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


def _ends_in_counts(frame: Any, known: Labels | None, key_columns: int) -> bool:
    """Whether it has columns of labels, and then one that counts them.

    Numbers are labels only in exactly `key_columns` columns. Under row labels they are a table, and
    so are those whose last column is a `known` category.
    """
    names = frames.names_of(frame)
    if len(names) < 2 or not (isinstance(last := names[-1], str) and last in COUNT_COLUMNS):
        return False
    if len(names) == key_columns + 1 and not _is_declared_table(frame, last, known):
        return True
    return any(frames.kind_of(column) not in "iuf" for column in frames.columns_of(frame))


def may_end_in_counts(frame: Any, known: Labels | None = None) -> bool:
    """Whether only a guess could tell a table from labels beside their counts."""
    names = frames.names_of(frame)
    if len(names) < 2 or _is_declared_table(frame, last := names[-1], known):
        return False
    if not isinstance(last, str):  # `size().reset_index()` calls its column 0
        return type(last) is int and last == 0 and all(isinstance(x, str) for x in names[:-1])
    if last.endswith("_count"):  # as Arrow's `aggregate` names it
        return not str(names[0]).endswith("_count")
    return last.lower() in (*COUNT_COLUMNS, *SIZE_COLUMNS)


def _is_declared_table(frame: Any, last: Any, known: Labels | None) -> bool:
    return frames.has_row_labels(frame) or (known is not None and known.position(last) != ABSENT)


def read_counted(
    value: Any, name: str, known: Labels | None = None, key_columns: int = 1
) -> Labelled:
    """`read_labelled` for counts, whose keys may fill several columns."""
    if not frames.is_frame(value := frames.native(value)):
        return read_labelled(value)
    if _ends_in_counts(value, known, key_columns):
        return _split_counts(value)
    if may_end_in_counts(value, known):
        raise ValueError(
            f"the column {show(frames.names_of(value)[-1])} of {name} could be a category, or "
            "count the columns before it; if it counts, pass it as weights= to from_observations, "
            "and if not, rename it or list it in categories="
        )
    return _as_table(value)


def refuse_observations(value: Any, name: str, listed: Labels | None = None) -> None:
    """A named column with numbered rows holds observations, unless each row is `listed`."""
    if type(value) in (np.ndarray, list, dict):
        return
    if frames.is_frame(value):
        title = frames.names_of(value)[0] if value.shape[1] == 1 else None
        if title is None or (listed is not None and listed.position(title) != ABSENT):
            return
    else:
        title = frames.name_of(value)
    if not isinstance(title, str) or title in ("", "counts", *COUNT_COLUMNS):
        return
    if not frames.has_row_labels(value) and (listed is None or len(listed) != len(value)):
        raise ValueError(
            f"{name} is the column {show(title)} with numbered rows, which looks like "
            "observations; count them with value_counts or IDM.from_observations. If they are "
            "counts already, label the rows or name the column 'count'"
        )


def _split_counts(frame: Any) -> Labelled:
    """For a frame that ends in counts. Its keys are a frame too."""
    names = frames.names_of(frame)
    keys = frames.take_columns(frame, range(len(names) - 1))
    return Labelled(keys, frames.columns_of(frame)[-1], title=names[-1])


def _as_table(frame: Any) -> Labelled:
    return Labelled(frames.names_of(frame), frame, is_table=True, rows=frames.index_of(frame))


def read_labelled(value: Any, known: Labels | None = None) -> Labelled:
    if isinstance(value, Mapping):
        return Labelled(list(value), list(value.values()))
    value = frames.native(value)
    if frames.is_frame(value):
        is_long = value.shape[1] == 2 and _ends_in_counts(value, known, key_columns=1)
        return _split_counts(value) if is_long else _as_table(value)
    if fields := frames.value_counts_of(value):
        return Labelled(*fields)
    return Labelled(frames.index_of(value), value, title=frames.name_of(value))
