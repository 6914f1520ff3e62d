"""Reads the samples that update an iLUCK model. Each comes back as tau and size."""

from typing import Any

import numpy as np

from idmfast._base.shapes import common_shape, shape_of, with_last_axis
from idmfast._base.types import Array, Numbers, is_pandas
from idmfast._base.validation import COUNT, FINITE, checked, checked_array
from idmfast._counts.reading import read_counts
from idmfast._counts.storage import table_of_cells
from idmfast._iluck.parameter_set import adopt_labels
from idmfast._kernels.counts import rows as row_kernels
from idmfast._labels.columns import label_column, positions_in
from idmfast._labels.index import ABSENT, Labels
from idmfast._labels.matching import Axes, align_series, is_labelled, refuse_unknown, require_order
from idmfast.families import Family, Multinomial

Given = tuple[Labels, ...]


def read_sample(
    family: Family, tau: Any, size: Any, axes: Axes, labels: Given
) -> tuple[Numbers, Numbers, Given]:
    """Also the labels of the result, which a model without a batch takes from the sample."""
    by_category = isinstance(family, Multinomial)
    known = tuple(axis for axis in axes if axis is not None)
    if by_category:
        tau, groups = _counts(tau, known)
        size, groups = adopt_labels(size, groups, "size")
        found = (*groups, known[-1])
    else:
        tau, found = adopt_labels(tau, known, "tau")
        size, found = adopt_labels(size, found, "size")
    tau, size = checked(tau, "tau", family._allowed_tau()), checked(size, "size", COUNT)
    size = with_last_axis(size) if by_category else size
    common_shape(tau=shape_of(tau), size=shape_of(size))
    family.check(tau, size)
    return tau, size, found if len(found) > len(known) else labels


def _counts(tau: Any, axes: Given) -> tuple[Array, Given]:
    """In the order of the categories, the last of `axes`. Those left out have count 0."""
    if not is_labelled(tau):
        require_order(axes[-1], "tau")
    data = read_counts(tau, axes[-1], name="tau")
    data.refuse_missing("tau")
    table, groups = data.counts.table.dense(), axes[:-1]
    if data.counts.groups is not None:
        by_group, groups = adopt_labels(
            dict(zip(data.counts.groups.as_tuple, table, strict=True)), groups[-1:], "tau"
        )
        table, groups = by_group.T, (*axes[:-2], *groups)
    return table, groups


def read_data(
    family: Family, data: Any, axes: Axes, labels: Given
) -> tuple[Numbers, Numbers, Given]:
    if is_pandas(data, "DataFrame"):
        raise TypeError(
            "data is a DataFrame, in which either axis could hold the samples; pass an array with "
            "the observations on its last axis, or sum it and use update_statistic"
        )
    if not isinstance(family, Multinomial):
        observations = np.atleast_1d(checked_array(data, "data", FINITE))
        tau = row_kernels.totals(np.asarray(family.statistic(observations), float))
        return read_sample(family, tau, observations.shape[-1], axes, labels)
    if isinstance(data, list) and data and isinstance(data[0], list):
        data = np.array(data, object)
    categories, column = labels[-1], label_column(data, "data")
    columns = np.atleast_1d(positions_in(categories, column, "data"))
    if columns.min(initial=0) == ABSENT:
        name = "data, which holds observations and not counts,"
        refuse_unknown(np.ravel(column)[columns.argmin()], categories, name)
    batch, size = columns.shape[:-1], columns.shape[-1]
    rows = np.arange(columns.size) // max(size, 1)
    table = table_of_cells(rows, columns.ravel(), np.ones(columns.size), (*batch, len(categories)))
    return table.dense(), float(size), labels


def read_steps(family: Family, tau: Any, size: Any, axes: Axes) -> tuple[Array, Array]:
    """With the steps on the last axis of both."""
    by_category = isinstance(family, Multinomial)
    if not by_category:
        tau, size = align_series(tau=tau, size=size)
    if is_pandas(tau, "DataFrame") and by_category:
        size = align_series(tau=tau.index.to_series(), size=size)[1]
        tau = read_counts(tau.reset_index(drop=True), axes[-1], name="tau").counts.table.dense()
    elif is_pandas(tau, "DataFrame"):
        raise TypeError("tau is a DataFrame; pass an array with the steps on its last axis")
    elif by_category and axes[-1] is not None and not axes[-1].given_order:
        raise ValueError(f"tau must be a DataFrame with a row per step and the columns {axes[-1]}")
    taus, sizes = (
        checked_array(tau, "tau", family._allowed_tau()),
        checked_array(size, "size", COUNT),
    )
    sizes = sizes[..., None] if by_category else sizes
    shape = common_shape(tau=taus.shape, size=sizes.shape)
    if len(shape) <= by_category or (by_category and shape[-1] != len(axes[-1] or ())):
        raise ValueError(f"tau needs an axis of steps, then any categories; got shape {taus.shape}")
    family.check(taus, sizes)
    taus, sizes = np.broadcast_to(taus, shape), np.broadcast_to(sizes, shape)
    return (taus.swapaxes(-1, -2), sizes.swapaxes(-1, -2)) if by_category else (taus, sizes)
