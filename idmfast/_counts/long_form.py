"""Counts as the rows of a plain table."""

import math
from typing import Any

import numpy as np

from idmfast._base.result_frames import LabelCells
from idmfast._base.types import Numbers
from idmfast._counts.counts import Counts
from idmfast._labels.axes import group_cells


def long_form(counts: Counts, missing: Numbers) -> dict[str, Any]:
    """A row for each count, for missing weight, and for a group or category that has neither."""
    height, width = math.prod(counts.batch), len(counts.categories)
    table = counts.table.select(np.arange(height)) if len(counts.batch) > 1 else counts.table
    rows, columns, values = table.cells()
    unknown = np.ravel(missing)
    lacking = np.flatnonzero(unknown)
    unseen = np.flatnonzero(np.bincount(columns, minlength=width) == 0)[: width * height]
    rows = np.concatenate([rows, lacking, np.zeros_like(unseen)])
    empty = np.flatnonzero(np.bincount(rows, minlength=height) == 0)
    rows = np.append(rows, empty)
    columns = np.concatenate([columns, np.full_like(lacking, width), unseen, np.zeros_like(empty)])
    values = np.concatenate([values, unknown[lacking], np.zeros(len(unseen) + len(empty))])
    order, labels = np.lexsort((columns, rows)), counts.categories.as_array()
    if columns.max(initial=0) == width:
        labels = np.append(labels.astype(object), [None])
    found = {
        "category": LabelCells(labels[columns[order]], counts.categories.fields),
        "count": values[order],
    }
    if not counts.batch:
        return found
    groups, names = group_cells(counts.batch_axes, counts.batch)
    return {"group": LabelCells(groups.ravel()[rows[order]], names), **found}
