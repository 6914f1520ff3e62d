"""Counts observations, as users hold them."""

from typing import Any

from idmfast._base import frames
from idmfast._base.errors import value_error
from idmfast._base.shapes import float_or_array
from idmfast._base.validation import one_of, read_weights
from idmfast._counts.counts import Counts
from idmfast._counts.reading import Data
from idmfast._counts.storage import DenseTable, SparseTable, Table, is_mostly_empty
from idmfast._kernels.counts import counting
from idmfast._labels.coded import Coded
from idmfast._labels.columns import coded_sequence
from idmfast._labels.index import Labels
from idmfast._labels.pairing import align_rows


def read_observations(
    observations: Any,
    categories: Labels | None,
    by: Any,
    weights: Any,
    missing: str,
    groups: Labels | None = None,
) -> Data:
    """Count over `categories` and `groups`, or else over those that the data hold or declare."""
    observations, by, weights = align_rows(observations=observations, by=by, weights=weights)
    column = coded_sequence(observations, "observations")
    closed = categories is not None or column.declared is not None
    data = count_observations(
        _over(column, categories, "observations"), by, weights, missing, groups
    )
    labels = data.counts.categories.from_column(frames.title_of(observations))
    counts = data.counts._replace(categories=labels, closed=closed)
    return data._replace(counts=counts.as_inferred() if categories is None else counts)


def read_groups(by: Any, length: int, groups: Labels | None = None) -> Coded:
    column = coded_sequence(by, "by", tuples=True)
    if len(column) != length:
        raise ValueError(f"by has {len(column)} entries, for {length} observations")
    column = _over(column, groups or None, "by")
    column.labels = column.labels.from_column(frames.title_of(by))
    return column


def _over(column: Coded, listed: Labels | None, name: str) -> Coded:
    return column.as_declared(name) if listed is None else column.over(listed, name)


def counts_missing(missing: str) -> bool:
    return one_of(missing, "missing", ("conservative", "ignore")) == "conservative"


def read_counted_groups(
    by: Any, length: int, is_conservative: bool, groups: Labels | None = None
) -> Coded:
    rows = read_groups(by, length, groups)
    if is_conservative and (first := rows.first_missing()) is not None:
        raise value_error(
            "by is missing",
            first,
            ", so that observation has no group; give it a label, or drop it with missing='ignore'",
        )
    return rows


def count_observations(
    column: Coded, by: Any, weights: Any, missing: str, groups: Labels | None = None
) -> Data:
    """Count over the column's labels, as a closed list."""
    is_conservative = counts_missing(missing)
    numbers = None if weights is None else read_weights(weights, len(column))
    width = len(column.labels)
    table: Table
    if by is None:
        if numbers is None:
            sums = column.frequencies().astype(float)
        else:
            sums = counting.dense_crosstab(None, column.kernel, numbers, 1, width)[0]
        table, unknown, groups = DenseTable(sums[1:]), sums[0], None
    else:
        rows = read_counted_groups(by, len(column), is_conservative, groups)
        groups = rows.labels
        arguments = rows.kernel, column.kernel, numbers, len(groups), width
        if is_mostly_empty((len(groups), width), len(column)):
            starts, columns, values, unknown = counting.sparse_crosstab(*arguments)
            table = SparseTable(starts, columns, values, width)
        else:
            sums = counting.dense_crosstab(*arguments)
            table, unknown = DenseTable(sums[:, 1:]), sums[:, 0].copy()
    counts = Counts(table, column.labels, groups, closed=True)
    lost = float_or_array(unknown) if is_conservative and unknown.any() else 0.0
    return Data(counts if numbers is None else counts.within_limit(), lost)
