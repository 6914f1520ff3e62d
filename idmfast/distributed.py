"""Counting over a Dask DataFrame. Partitions are counted apart, and merged by label."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import dask
import numpy as np
import pandas as pd

from idmfast._base.validation import show
from idmfast.idm import IDM
from idmfast.network import CredalNetwork

# To find cuts, a numeric column with more distinct values than this is thinned to as many.
MAX_DISTINCT = 2**16


@contextmanager
def _without_positions() -> Iterator[None]:
    """A position in a partition, or among merged rows, would point to the wrong row of the data."""
    try:
        yield
    except (ValueError, TypeError, KeyError) as error:
        error.args = tuple(
            re.sub(r" at position \d+", "", x) if isinstance(x, str) else x for x in error.args
        )
        raise


@_without_positions()
def count(
    dask_frame: Any, column: Any, by: Any = None, s: Any = 2, *, missing: str = "conservative"
) -> IDM:
    """`IDM.from_observations` of one column, by the groups in another."""
    ((rows, weights),) = _tallies(dask_frame, [[column] if by is None else [column, by]])
    groups = None if by is None else rows[by]
    return IDM.from_observations(rows[column], s, by=groups, weights=weights, missing=missing)


@_without_positions()
def fit(model: Any, dask_frame: Any, target: Any = None) -> Any:
    """Fit a `NaiveCredalClassifier` to predict the column `target`, or a `CredalNetwork`.

    Returns the fitted model. The classifier takes two passes: one fixes the classes, levels and
    cuts, and one counts.
    """
    if isinstance(model, CredalNetwork):
        families = [[node, *parents] for node, parents in model.parents.items()]
        return model._fit_families(
            dict(zip(model.parents, _tallies(dask_frame, families), strict=True))
        )
    if not hasattr(model, "_fit_marginals"):
        raise TypeError(
            f"model must be a NaiveCredalClassifier or a CredalNetwork, got {show(model)}"
        )
    names = [name for name in dask_frame.columns if name != target]
    pairs = [[name, target] for name in names]
    thin = [name for name, kind in zip(names, model._declared(names), strict=True) if not kind]
    marginals = _tallies(dask_frame, pairs, thin)
    draft = model._draft()  # the caller's changes only once both passes are through
    draft._fit_marginals(dask_frame._meta[names], marginals)
    shared = dask.delayed(draft, traverse=False)
    parts = [dask.delayed(_naive_counts)(x, shared, names, target) for x in dask_frame.to_delayed()]
    draft._set_counts(_reduced(parts, np.add))
    model.__dict__ = draft.__dict__
    return model


def _naive_counts(part: Any, model: Any, names: list[Any], target: Any) -> Any:
    return model._count(part[names], part[target])


def _tallies(frame: Any, families: list[list[Any]], thin: Any = ()) -> list[tuple[Any, Any]]:
    """For each list of columns, its distinct rows and how often each occurs."""
    needed = list(dict.fromkeys(name for family in families for name in family))
    for name in needed:
        if name not in frame.columns:
            raise ValueError(f"the data have no column {show(name)}")

    def first(part: Any) -> list[tuple[Any, Any]]:
        return [
            _distinct(part[list(dict.fromkeys(x))], np.ones(len(part)), x[0] in thin)
            for x in families
        ]

    def merge(one: Any, other: Any) -> list[tuple[Any, Any]]:
        return [
            _distinct(_stacked(a[0], b[0]), np.append(a[1], b[1]), x[0] in thin)
            for x, a, b in zip(families, one, other, strict=True)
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


def _distinct(rows: Any, weights: Any, thin: bool) -> tuple[Any, Any]:
    if thin and rows.dtypes.iloc[0].kind in "iufMm":
        codes, values = pd.factorize(rows.iloc[:, 0], sort=True)
        if len(values) > MAX_DISTINCT:  # each value gives way to the last of its run of neighbours
            run = -(-len(values) // MAX_DISTINCT)
            last = np.minimum(codes // run * run + run - 1, len(values) - 1)
            rows = rows.copy()
            rows.isetitem(0, rows.iloc[:, 0].where(codes < 0, values.take(last)))
    groups = rows.groupby(list(rows), sort=False, dropna=False, observed=True).ngroup().to_numpy()
    firsts = np.flatnonzero(~pd.Index(groups).duplicated())
    return rows.iloc[firsts].reset_index(drop=True), np.bincount(groups, weights)[groups[firsts]]
