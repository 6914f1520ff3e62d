"""Counting over a Dask DataFrame. Partitions are counted apart, and merged by label."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import dask
import numpy as np
import pandas as pd
from dask.dataframe.utils import make_meta

from idmfast._base.errors import forget_position
from idmfast._base.validation import show
from idmfast._counts.counting import Counting, DistinctRows, Survey
from idmfast.idm import IDM

# To find cuts, a numeric column with more distinct values than this is thinned to as many.
MAX_DISTINCT = 2**16


@contextmanager
def _without_positions() -> Iterator[None]:
    """A position in a partition, or among merged rows, would point to the wrong row of the data."""
    try:
        yield
    except (ValueError, TypeError) as error:
        forget_position(error)
        raise


@_without_positions()
def count(
    dask_frame: Any, column: Any, by: Any = None, s: Any = 2, *, missing: str = "conservative"
) -> IDM:
    """`IDM.from_observations` of one column, by the groups in another or in a list of others."""
    others = by if isinstance(by, list) else [] if by is None else [by]
    ((rows, weights),) = _answers(dask_frame, [Survey([column, *others])])
    groups = None if by is None else rows[by]
    return IDM.from_observations(rows[column], s, by=groups, weights=weights, missing=missing)


@_without_positions()
def fit(model: Any, dask_frame: Any, target: Any = None) -> Any:
    """Fit a `NaiveCredalClassifier` to predict the column `target`, or a `CredalNetwork`.

    Returns the fitted model. The classifier takes two passes: one fixes the classes, levels and
    cuts, and one counts.
    """
    if not hasattr(model, "__idmfast_counting__"):
        raise TypeError(
            f"model must be a NaiveCredalClassifier or a CredalNetwork, got {show(model)}"
        )
    counting: Counting[Any] = model.__idmfast_counting__(make_meta(dask_frame), target)
    schema, totals = counting.schema(_answers(dask_frame, counting.surveys)), None
    if counting.needs_counts:
        shared = dask.delayed(schema, traverse=False)
        count_one = dask.delayed(counting.count)
        totals = _reduced([count_one(shared, part) for part in dask_frame.to_delayed()], np.add)
    return counting.build(schema, totals)


def _answers(frame: Any, surveys: Sequence[Survey]) -> list[DistinctRows]:
    needed = list(dict.fromkeys(name for survey in surveys for name in survey.columns))
    for name in needed:
        if name not in frame.columns:
            raise ValueError(f"the data have no column {show(name)}")

    def first(part: Any) -> list[DistinctRows]:
        ones = np.ones(len(part))
        return [_distinct(part[list(dict.fromkeys(x.columns))], ones, x) for x in surveys]

    def merge(one: list[DistinctRows], other: list[DistinctRows]) -> list[DistinctRows]:
        return [
            _distinct(_stacked(a.rows, b.rows), np.append(a.weights, b.weights), survey)
            for survey, a, b in zip(surveys, one, other, strict=True)
        ]

    return _reduced([dask.delayed(first)(part) for part in frame[needed].to_delayed()], merge)


def _reduced(parts: list[Any], merge: Callable[[Any, Any], Any]) -> Any:
    """In pairs, so that no worker holds more than two results at a time."""
    while len(parts) > 1:
        merged = [dask.delayed(merge)(*parts[i : i + 2]) for i in range(0, len(parts) - 1, 2)]
        parts = merged + parts[2 * len(merged) :]
    return parts[0].compute()


def _stacked(one: Any, other: Any) -> Any:
    """Partitions may declare different categories, which concatenation would turn into objects."""
    rows = pd.concat([one, other], ignore_index=True)
    for name in rows:
        pair = one[name].dtype, other[name].dtype
        if all(isinstance(x, pd.CategoricalDtype) for x in pair) and pair[0] != pair[1]:
            rows[name] = pd.Categorical(rows[name], pair[0].categories.union(pair[1].categories))
    return rows


def _distinct(rows: Any, weights: Any, survey: Survey) -> DistinctRows:
    if survey.may_thin and rows.dtypes.iloc[0].kind in "iufMm":
        codes, values = pd.factorize(rows.iloc[:, 0], sort=True)
        if len(values) > MAX_DISTINCT:  # each value gives way to the last of its run of neighbours
            run = -(-len(values) // MAX_DISTINCT)
            last = np.minimum(codes // run * run + run - 1, len(values) - 1)
            rows = rows.copy()
            rows.isetitem(0, rows.iloc[:, 0].where(codes < 0, values.take(last)))
    rows = rows.reset_index(drop=True)  # an index named like a column would be ambiguous
    groups = rows.groupby(list(rows), sort=False, dropna=False, observed=True).ngroup().to_numpy()
    firsts = np.flatnonzero(~pd.Index(groups).duplicated())
    return DistinctRows(
        rows.iloc[firsts].reset_index(drop=True), np.bincount(groups, weights)[groups[firsts]]
    )
