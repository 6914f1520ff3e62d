"""Small tables for notebooks."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from idmfast._base.durations import in_days

MAX_ROWS, MAX_LISTED = 12, 5
# Without these classes, a notebook's MathJax typesets the text between two dollar signs.
NO_MATH = "tex2jax_ignore mathjax_ignore"


class Axis(NamedTuple):
    """The labels along an axis of a model, and what they name."""

    title: str
    labels: Any


def plain(label: Any) -> str:
    """A label as people write it: a tuple has no brackets or quotes."""
    return ", ".join(map(plain, label)) if isinstance(label, tuple) and label else str(label)


def listed(labels: Any, separator: str = ", ") -> str:
    """The first few of some labels, and how many more there are."""
    first = [labels[i] for i in range(min(len(labels), MAX_LISTED))]
    texts = [f"({plain(x)})" if isinstance(x, tuple) else plain(x) for x in first]
    more = [f"{len(labels) - len(first):,} more"] if len(labels) > len(first) else []
    return separator.join(texts + more)


def model_table(title: str, axes: Sequence[Axis], columns: dict[str, Any]) -> str:
    """A row for each place on the axes. The columns need to hold only the first `MAX_ROWS`.

    They broadcast against each other, and one with two ends becomes two.
    """
    arrays: dict[str, Any] = {}
    for name, column in columns.items():
        if hasattr(column, "upper"):
            arrays |= {f"{name} lower".strip(): column.lower, f"{name} upper".strip(): column.upper}
        else:
            arrays[name] = column
    heads = ([plain(x[i]) for i in range(min(len(x), MAX_ROWS))] for _, x in axes)
    values = zip(*(x.flat[:MAX_ROWS] for x in np.broadcast_arrays(*arrays.values())), strict=True)
    rows = [(*place, *row) for place, row in zip(itertools.product(*heads), values, strict=False)]
    total = math.prod(len(axis.labels) for axis in axes)
    return _table(title, [*(axis.title for axis in axes), *arrays], rows, total)


def array_table(title: str, labels: Sequence[Any], /, **arrays: Any) -> str:
    """Arrays of one shape, an element to a row. `labels` has the first few for each axis."""
    shape = np.shape(next(iter(arrays.values())))
    places = itertools.islice(itertools.product(*labels), MAX_ROWS)
    columns = {"": list(map(plain, places))} if shape else {}
    columns |= {name: list(np.asarray(x).flat[:MAX_ROWS]) for name, x in arrays.items()}
    headers = [name.replace("_", " ") for name in columns]
    return _table(title, headers, list(zip(*columns.values(), strict=True)), math.prod(shape))


def _table(title: str, headers: list[str], rows: list[tuple[Any, ...]], total: int) -> str:
    import html  # slow to import, and only notebooks need it

    def line(cells: Iterable[Any], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(_text(x))}</{tag}>' for x in cells)}</tr>"

    more = f"<p>and {total - len(rows):,} more</p>" if total > len(rows) else ""
    body = line(headers, "th") + "".join(line(row, "td") for row in rows)
    content = f"<p><code>{html.escape(title)}</code></p><table>{body}</table>{more}"
    return f'<div class="{NO_MATH}">{content}</div>'


def _text(cell: Any) -> str:
    if isinstance(cell, np.timedelta64):
        return f"{in_days(cell):.6g} days"
    if isinstance(cell, float):
        return f"{cell:.15g}" if cell.is_integer() else f"{cell:.6g}"
    return str(cell)
