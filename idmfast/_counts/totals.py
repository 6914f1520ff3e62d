"""The margins of a table would pass for one more group and category, so they are refused."""

from typing import Any

import numpy as np

from idmfast._base.types import Array
from idmfast._base.validation import show
from idmfast._labels.index import ABSENT, Labels

NAMES = {"all", "total", "totals", "grand total", "sum", "overall", "margin", "__total__"}


def refuse_totals(
    counts: Array, rows: Labels | None, columns: Labels, name: str, known: Labels | None = None
) -> None:
    """`known` are categories that the caller has named elsewhere, and so are no totals."""
    row, column = _last(rows), _last(columns)
    if known is not None and len(columns) and known.position(columns[len(columns) - 1]) != ABSENT:
        column = None
    if column is not None and column == row and counts.shape != (2, 2):
        suspects = [(column, _ends_in_sums(counts) and _ends_in_sums(counts.T))]
    else:
        suspects = []
    for label, lines in (row, counts), (column, counts.T):
        if label is not None and label.strip().lower() in NAMES:
            suspects.append((label, _ends_in_sums(lines)))
    for label, is_total in suspects:
        if is_total:
            raise ValueError(
                f"{name} ends in the totals {show(label)}; drop them, or pass margins=False "
                "where you make the table. If they are no totals, move them from the end"
            )


def _last(labels: Labels | None) -> str | None:
    """The last label if it is text. pandas pads it to a tuple in a MultiIndex."""
    if labels is None or len(labels) < 2:
        return None
    label: Any = labels[len(labels) - 1]
    label = label[0] if isinstance(label, tuple) and label else label
    return label if isinstance(label, str) else None


def _ends_in_sums(lines: Array) -> bool:
    return bool(lines[-1].any() and np.allclose(lines[:-1].sum(0), lines[-1], rtol=1e-6, atol=0))
