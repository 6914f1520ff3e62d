"""Small tables for notebooks."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

MAX_ROWS = 12
# Without these classes, a notebook's MathJax typesets the text between two dollar signs.
NO_MATH = "tex2jax_ignore mathjax_ignore"


def table(title: str, columns: dict[str, Sequence[Any] | Any], total: int) -> str:
    """The first rows of `total`, whose columns are given."""
    import html  # slow to import, and only notebooks need it

    def line(cells: Any, tag: str) -> str:
        texts = (f"{x:.6g}" if isinstance(x, float) else html.escape(str(x)) for x in cells)
        return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in texts)}</tr>"

    rows = [line(cells, "td") for cells in zip(*columns.values(), strict=True)]
    more = f"<p>and {total - len(rows):,} more</p>" if total > len(rows) else ""
    body = line(columns, "th") + "".join(rows)
    content = f"<p><code>{html.escape(title)}</code></p><table>{body}</table>{more}"
    return f'<div class="{NO_MATH}">{content}</div>'


def array_table(title: str, labels: Sequence[Any], /, **arrays: Any) -> str:
    """Arrays of one shape, an element to a row. `labels` has the first few for each axis."""
    shape = np.shape(next(iter(arrays.values())))
    total = int(np.prod(shape))
    places = itertools.islice(itertools.product(*labels), MAX_ROWS)
    index = {"": [", ".join(map(str, place)) for place in places]} if shape else {}
    values = {
        name.replace("_", " "): np.asarray(x).flat[:MAX_ROWS].tolist() for name, x in arrays.items()
    }
    return table(title, index | values, total)
