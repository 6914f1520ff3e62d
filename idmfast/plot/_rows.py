"""Axes with named rows, and bars in them. Models that share the axes get a lane each."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from idmfast._base.html import plain
from idmfast._base.types import Array, Positions
from idmfast._base.validation import show
from idmfast.plot._canvas import LITERAL, axes, legend, pick_color, shortened
from idmfast.plot._numbers import interval_texts
from idmfast.results import Interval

MAX_ROWS = 200
ROW_HEIGHT = 0.2  # inches, for each lane
LANES_SHARE = 0.7  # of a row
WIDTH, LETTER_WIDTH, FREE_LETTERS = 6.5, 0.08, 12  # inches; longer names widen the figure
NUMBER_SIZE, DIGIT_WIDTH, COLUMN_GAP = 8, 5.1, 12  # points
THICK, THIN = 6, 1.2
ARROW_ROOM = 0.12  # how far beyond the finite ends an arrow lies, as a share of their range
DIRECTIONS = {"descending": -1, "ascending": 1}
# The attribute of matplotlib's axes that remembers the bars on them.
CHART = "idmfast_chart"


class Bars(NamedTuple):
    """One bar for each row of a model."""

    ends: Interval
    width: float
    entry: str | None
    heading: str | None = None  # over a column of their numbers, if that is wanted


class Lane(NamedTuple):
    """The bars of one model, and the rows that they are in."""

    rows: Array
    bars: list[Bars]
    color: Any


@dataclass
class Chart:
    """All the bars on one pair of axes. A row is known by its name and its count of repeats."""

    owns_figure: bool
    rows: dict[tuple[str, int], int] = field(default_factory=dict)
    lanes: list[Lane] = field(default_factory=list)
    artists: list[Any] = field(default_factory=list)

    def rows_of(self, names: Iterable[Any]) -> Array:
        """Where these names are. New ones go below the others."""
        repeats: Counter[str] = Counter()
        found = []
        for name in map(plain, names):
            found.append(self.rows.setdefault((name, repeats[name]), len(self.rows)))
            repeats[name] += 1
        return np.array(found, float)

    def put_first(self, rows: Array) -> None:
        """Move these rows to the top, in this order, with the bars of every lane."""
        names, order = list(self.rows), list(dict.fromkeys([*map(int, rows), *self.rows.values()]))
        self.rows = {names[old]: new for new, old in enumerate(order)}
        places = np.argsort(order).astype(float)
        self.lanes = [lane._replace(rows=places[lane.rows.astype(int)]) for lane in self.lanes]


def row_order(ends: Interval, sort: Any) -> Positions:
    """By the lower ends, and then by the upper ones. Ties keep their order."""
    lower, upper = np.reshape(ends, (2, -1))
    if not isinstance(sort, bool | np.bool_ | str) or sort not in (True, False, *DIRECTIONS):
        raise ValueError(f"sort must be True, False, 'descending' or 'ascending', got {show(sort)}")
    sign = DIRECTIONS["descending" if not isinstance(sort, str) else sort]
    return np.lexsort((sign * upper, sign * lower)) if sort else np.arange(len(lower))


def require_readable(count: int) -> None:
    if count > MAX_ROWS:
        raise ValueError(f"{count:,} rows are too many to read; select at most {MAX_ROWS}")


def row_axes(ax: Any, names: Any, xlabel: str, ylabel: str) -> Any:
    """Axes with a row for each name, tall enough to read them."""
    require_readable(len(names))
    texts = list(map(shortened, names))
    ax = axes(ax, (_figure_width(texts), _figure_height(len(texts))), xlabel=xlabel, ylabel=ylabel)
    ax.set_yticks(range(len(texts)), texts, **LITERAL)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.grid(axis="x", alpha=0.3)
    return ax


def bar_chart(
    ax: Any,
    names: Any,
    bars: list[Bars],
    *,
    color: Any,
    xlabel: str,
    ylabel: str,
    sort: Any = False,
    log: bool = False,
    reference: float | None = None,
) -> Any:
    """Add a model's bars, in the rows of the same names if the axes hold others already."""
    require_readable(len(names))
    order = row_order(bars[0].ends, sort)
    chart = getattr(ax, CHART, None)
    if chart is None or not set(chart.artists) <= set(ax.get_children()):  # new, or cleared
        chart = Chart(owns_figure=ax is None)
    rows = chart.rows_of(names)
    if sort:
        chart.put_first(rows[order])
        rows = np.argsort(order).astype(float)
    names = [name for name, _ in chart.rows]
    ax = row_axes(ax, names, xlabel, ylabel)
    chart.lanes.append(Lane(rows, bars, pick_color(ax, color)))
    setattr(ax, CHART, chart)
    if log:
        ax.set_xscale("log")
    beside = _redraw(ax, chart, reference)
    if chart.owns_figure:
        width = _figure_width(list(map(shortened, names))) + beside / 72
        ax.figure.set_size_inches(width, _figure_height(len(names) * len(chart.lanes)))
    legend(ax)
    return ax


def _figure_width(names: list[str]) -> float:
    return WIDTH + LETTER_WIDTH * max(max(map(len, names), default=0) - FREE_LETTERS, 0)


def _figure_height(lanes: int) -> float:
    return max(2.5, 1.3 + ROW_HEIGHT * lanes)


def _redraw(ax: Any, chart: Chart, reference: float | None) -> float:
    """A new lane moves the earlier ones, and may move the arrows. Gives the numbers' width."""
    for artist in chart.artists:
        artist.remove()
    earlier = set(ax.get_children())
    ends = [np.ravel(bars.ends) for lane in chart.lanes for bars in lane.bars]
    values = np.concatenate([*ends, [] if reference is None else [reference]])
    log = ax.get_xscale() == "log"
    edges = _edges(values, log=log)
    count = len(chart.lanes)
    columns: dict[str, list[tuple[float, str, Any]]] = {}
    for place, lane in enumerate(chart.lanes):
        heights = lane.rows + LANES_SHARE * (place - (count - 1) / 2) / count
        for bars in lane.bars:
            _draw_bars(ax, heights, bars, lane.color, edges)
            if bars.heading is not None:
                texts = interval_texts(bars.ends, lane.bars[-1].ends, log=log)
                color = lane.color if count > 1 else None
                cells = [(y, text, color) for y, text in zip(heights, texts, strict=True)]
                columns.setdefault(bars.heading, []).extend(cells)
    if reference is not None:
        ax.axvline(reference, color="#333333", lw=0.8, zorder=1)
    width = _write_numbers(ax, columns)
    chart.artists = [artist for artist in ax.get_children() if artist not in earlier]
    return width


def _write_numbers(ax: Any, columns: dict[str, list[tuple[float, str, Any]]]) -> float:
    """To the right of the axes, each cell at its height. Gives their width in points."""
    right = 0.0
    for heading, cells in columns.items():
        letters = max([len(heading), *(len(text) for _, text, _ in cells)])
        right += COLUMN_GAP + DIGIT_WIDTH * letters
        style = {"textcoords": "offset points", "ha": "right", "size": NUMBER_SIZE, **LITERAL}
        ax.annotate(heading, (1, 1), (right, 0), "axes fraction", weight="bold", **style)
        for height, text, color in cells:
            place = (1, height), (right, 0), ("axes fraction", "data")
            ax.annotate(text, *place, va="center", color=color, **style)
    return right


def _edges(values: Array, *, log: bool) -> Array:
    """Where bars stop that have no end on this scale: a little beyond all the ends that exist."""
    if log:
        return np.exp(_edges(np.log(values[values > 0]), log=False))
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    room = ARROW_ROOM * (high - low) or abs(high) or 1
    return np.array([low - room, high + room])


def _draw_bars(ax: Any, heights: Array, bars: Bars, color: Any, edges: Array) -> None:
    ends = np.reshape(bars.ends, (2, -1))
    shown = ends.clip(*edges)
    ax.hlines(heights, *shown, colors=[color], lw=bars.width, label=bars.entry, zorder=2)
    heights = np.broadcast_to(heights, ends.shape)
    # The end marks keep a narrow interval visible.
    for marker, where in ("|", ends == shown), ("<", ends < shown), (">", ends > shown):
        if where.any():
            size = 7 if marker == "|" else 6 + bars.width
            ax.plot(shown[where], heights[where], marker, color=color, ms=size)
