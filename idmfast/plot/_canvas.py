"""Axes, colours and legends, which all the plots share."""

import math
import textwrap
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.colors import to_hex, to_rgba
from matplotlib.ticker import ScalarFormatter
from matplotlib.transforms import offset_copy

from idmfast._base.html import plain

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#777777"
PALETTE = BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", GREY
MARKERS = "osD^vPX*"
DASHES = "-", "--", "-.", ":"
# For text that holds a user's labels, which matplotlib would otherwise read as TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
# In characters: what fits across a figure, and what the symbol of a legend's entry takes of that.
LEGEND_WIDTH, SYMBOL_WIDTH = 84, 9
TITLE_WIDTH, LONGEST_NAME = 56, 60


def axes(ax: Any, size: tuple[float, float] = (6, 4), xlabel: str = "", ylabel: str = "") -> Any:
    """The given axes, or those of a new figure."""
    if ax is None:
        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_xlabel(textwrap.fill(xlabel, TITLE_WIDTH), **LITERAL)
    ax.set_ylabel(textwrap.fill(ylabel, TITLE_WIDTH * 2 // 3), **LITERAL)
    # Beyond these powers of ten, the zeros of neighbouring ticks would run together.
    for axis in ax.xaxis, ax.yaxis:
        if isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
            formatter.set_powerlimits((-3, 5))
    return ax


def pick_color(ax: Any, color: Any) -> Any:
    """The given colour, or else the first of the palette that is not yet on the axes."""
    if color is not None:
        return to_rgba(color)
    used = [line.get_color() for line in ax.lines]
    used += [patch.get_edgecolor() for patch in ax.patches]
    used += [edge for collection in ax.collections for edge in collection.get_edgecolor()]
    taken = set(map(to_hex, used))
    return next((x for x in PALETTE if to_hex(x) not in taken), BLUE)


def shaded(color: Any, opacity: float = 0.33) -> dict[str, Any]:
    """The style of a region with a solid outline."""
    return {"fc": to_rgba(color, opacity), "ec": color}


def shortened(label: Any, most: int = LONGEST_NAME) -> str:
    """A long name loses its middle, since names often differ only in how they end."""
    text, half = plain(label), (most - 1) // 2
    return text if len(text) <= most else f"{text[: most - 1 - half]}…{text[-half:]}"


def entry(label: Any, part: str | None = None) -> str | None:
    """The legend's text for a model, or for a part of its picture.

    It is escaped, since the caller may draw the legend anew. That would skip a leading underscore.
    """
    if label is None:
        return part
    text = shortened(label).replace("$", r"\$")
    if text.startswith("_"):
        text = f"\N{ZERO WIDTH SPACE}{text}"
    return text if part is None else f"{text}: {part}"


def legend(ax: Any, title: str | None = None) -> None:
    """A legend above the axes, and above the line where the y axis may show a multiplier."""
    texts = ax.get_legend_handles_labels()[1]
    if not texts:
        return
    lift = 0.0
    if isinstance(ax.yaxis.get_major_formatter(), ScalarFormatter):
        lift = 1.2 * ax.yaxis.get_offset_text().get_fontsize()
    most_columns = max(LEGEND_WIDTH // (max(map(len, texts)) + SYMBOL_WIDTH), 1)
    lines = math.ceil(len(texts) / most_columns)
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        bbox_transform=offset_copy(ax.transAxes, ax.figure, y=lift, units="points"),
        ncols=math.ceil(len(texts) / lines),
        frameon=False,
        fontsize="small",
        title=entry(title),
        title_fontsize="small",
        alignment="left",
    )
