"""Counts observations, as users hold them."""

from typing import Any

import numpy as np

from idmfast._base.errors import value_error
from idmfast._base.types import Positions
from idmfast._base.validation import one_of, read_weights
from idmfast._counts.counts import Counts
from idmfast._counts.reading import Data
from idmfast._counts.storage import table_of_cells
from idmfast._labels.columns import (
    declared_categories,
    encode,
    label_sequence,
)
from idmfast._labels.index import ABSENT, Labels
from idmfast._labels.matching import align_series


def read_observations(
    observations: Any,
    categories: Labels | None,
    by: Any,
    weights: Any,
    missing: str,
    groups: Labels | None = None,
) -> Data:
    """Count over `categories` and `groups`, or else over those that the data hold or declare."""
    observations, by, weights = align_series(observations=observations, by=by, weights=weights)
    column = label_sequence(observations, "observations")
    listed = declared_categories(column) if categories is None else categories
    columns, labels = encode(column, listed, "observations")
    data = count_observations(columns, labels, by, weights, missing, groups)
    counts = data.counts._replace(closed=listed is not None)
    return data._replace(counts=counts.as_inferred() if categories is None else counts)


def count_observations(
    columns: Positions,
    categories: Labels,
    by: Any,
    weights: Any,
    missing: str,
    groups: Labels | None = None,
) -> Data:
    """Count observations that are given by their column in a closed list, or ABSENT."""
    one_of(missing, "missing", ("conservative", "ignore"))
    weights = read_weights(weights, len(columns))

    rows = np.zeros_like(columns)
    if by is not None:
        group_column = label_sequence(by, "by")
        if len(group_column) != len(columns):
            raise ValueError(f"by has {len(group_column)} entries, for {len(columns)} observations")
        rows, groups = encode(group_column, groups or declared_categories(group_column), "by")
        if missing == "conservative" and rows.min(initial=0) == ABSENT:
            raise value_error(
                "by is missing",
                np.argmin(rows),
                ", so that observation has no group; "
                "give it a label, or drop it with missing='ignore'",
            )

    batch = () if groups is None else (len(groups),)
    absent, unknown_weight = columns == ABSENT, 0.0
    if missing == "conservative" and absent.any():
        lost = table_of_cells(rows[absent], columns[absent] + 1, weights[absent], (*batch, 1))
        unknown_weight = lost.total
    kept = ~absent & (rows != ABSENT)
    if not kept.all():
        rows, columns, weights = rows[kept], columns[kept], weights[kept]
    table = table_of_cells(rows, columns, weights, (*batch, len(categories)))
    return Data(Counts(table, categories, groups, closed=True).within_limit(), unknown_weight)
