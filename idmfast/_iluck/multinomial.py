"""Reads the prior and the samples of the multinomial family, whose last axis has categories."""

from typing import Any

import numpy as np

from idmfast._base import frames
from idmfast._base.shapes import with_last_axis
from idmfast._base.types import Array, Numbers
from idmfast._base.validation import STRENGTH
from idmfast._counts.intervals import ProbabilityIntervals, read_intervals
from idmfast._counts.reading import read_counts
from idmfast._counts.storage import table_of_cells
from idmfast._iluck.parameter_set import ParameterSet
from idmfast._iluck.ranges import adopt_labels, ends_of, read_range, refuse_listed_range
from idmfast._iluck.samples import Reader, Sample
from idmfast._labels.axes import LastAxes
from idmfast._labels.columns import known_positions_in, label_column
from idmfast._labels.labelled import is_labelled
from idmfast._labels.matching import require_order
from idmfast._labels.pairing import align_rows


class MultinomialReader(Reader):
    category_axes = 1

    def per_model(self, value: Numbers) -> Numbers:
        return with_last_axis(value)

    def prior(self, y: Any, n: Any) -> tuple[ParameterSet, LastAxes]:
        if not isinstance(y, ProbabilityIntervals):
            refuse_listed_range(y, "y", lambda ends: read_intervals(*ends))
            y = read_intervals(*ends_of(y, "y"))
        strengths, groups = read_range(n, "n", STRENGTH, y.axes[:-1])
        box = ParameterSet(y.lower, y.upper, *map(with_last_axis, strengths))
        return box, (*groups, y.axes[-1])

    def statistic(self, tau: Any, size: Any, axes: LastAxes) -> Sample:
        """Categories that `tau` leaves out have count 0."""
        groups, categories = axes[:-1], axes[-1]
        if not is_labelled(tau):
            require_order(categories, "tau")
        data = read_counts(tau, categories, name="tau")
        data.refuse_missing("tau")
        table = data.counts.table.dense()
        if data.counts.groups is not None:
            rows = dict(zip(data.counts.groups.as_tuple, table, strict=True))
            columns, last_groups = adopt_labels(rows, groups[-1:], "tau")
            table, groups = columns.T, (*groups[:-1], *last_groups)
        size, groups = adopt_labels(size, groups, "size")
        return Sample(*self._checked(table, size), (*groups, categories))

    def observations(self, data: Any, axes: LastAxes) -> Sample:
        if isinstance(data, list) and data and isinstance(data[0], list):
            data = np.array(data, object)
        categories, name = axes[-1], "data, which holds observations and not counts,"
        columns = np.atleast_1d(known_positions_in(categories, label_column(data, "data"), name))
        batch, size = columns.shape[:-1], columns.shape[-1]
        rows, ones = np.arange(columns.size) // max(size, 1), np.ones(columns.size)
        table = table_of_cells(rows, columns.ravel(), ones, (*batch, len(categories)))
        return Sample(table.dense(), float(size), axes)

    def steps(self, tau: Any, size: Any, axes: LastAxes) -> tuple[Array, Array]:
        categories = axes[-1]
        if frames.is_frame(tau):
            size = align_rows(tau=tau, size=size)[1]
            counts = read_counts(frames.without_index(tau), categories, name="tau").counts
            tau = counts.table.dense()
        elif not categories.given_order:
            raise ValueError(
                f"tau must be a DataFrame with a row per step and the columns {categories}"
            )
        taus, sizes = self._checked_steps(tau, size, categories=(len(categories),))
        return taus.swapaxes(-1, -2), sizes.swapaxes(-1, -2)
