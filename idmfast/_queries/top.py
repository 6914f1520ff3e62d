"""The categories with the largest counts."""

from typing import Any

import numpy as np

from idmfast._base.shapes import with_last_axis
from idmfast._base.types import Numbers
from idmfast._counts.counts import Counts
from idmfast._counts.storage import check_dense_size
from idmfast._kernels.counts import counting
from idmfast._labels.axes import group_cells
from idmfast._queries.summary import frame


def top(counts: Counts, s: Numbers, k: int) -> Any:
    width = len(counts.categories)
    shown = min(k, width)
    check_dense_size((*counts.batch, shown), copies=6)
    columns, largest, certain = counting.top(
        counts.table.rows, s, min(k, 2**53), shown, is_open=not counts.closed
    )
    total = with_last_axis(counts.table.total)
    lower, upper = counting.event_bounds(largest, total, with_last_axis(s))
    chosen, places = np.unique(columns.astype(np.intp), return_inverse=True)
    return frame(
        {
            "group": group_cells(counts.batch_axes, counts.batch, 1),
            "category": counts.categories.take(chosen).as_array()[places.reshape(columns.shape)],
            "count": largest,
            "lower": upper if counts.closed and width == 1 else lower,
            "upper": upper,
            "certain": certain != 0,
        }
    )
