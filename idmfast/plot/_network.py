"""A credal network with its marginals."""

from __future__ import annotations

from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from idmfast._base.types import is_missing
from idmfast._base.validation import show
from idmfast.plot._canvas import BLUE, GREY, LITERAL, axes, shortened
from idmfast.plot._layout import BOX, layered

MAX_NODES, MAX_STATES = 100, 8


def network(model: Any, evidence: Any = None, *, ax: Any = None) -> Any:
    """Draw a credal network, with the lower and upper probability of each node's states.

    Parents stand above their children. Each state has a track from 0 to 1, on which a bar shows the
    bounds from `CredalNetwork.marginals`.

    Parameters
    ----------
    model : CredalNetwork
        A fitted network of up to 100 nodes. Of a node with over 8 states, the 8 most probable are
        shown.
    evidence : mapping or Series, optional
        What was observed, as in `CredalNetwork.query`. The bounds are conditional on it, and the
        observed nodes are shaded.
    ax : matplotlib Axes, optional
        As in `intervals`.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.

    Examples
    --------
    What does a wet lawn say about the sky?

    >>> import matplotlib.pyplot as plt
    >>> from idmfast import plot
    >>> from idmfast.network import CredalNetwork
    >>> days = {"sky": ["rain"] * 3 + ["sun"] * 6, "lawn": ["wet"] * 4 + ["dry"] * 5}
    >>> ax = plot.network(CredalNetwork([("sky", "lawn")]).fit(days), {"lawn": "wet"})
    >>> plt.close()  # or plt.show()
    """
    if not hasattr(model, "marginals"):
        raise TypeError(f"network takes a CredalNetwork, got {show(model)}")
    if len(model.parents) > MAX_NODES:
        raise ValueError(
            f"{len(model.parents):,} nodes are too many to read; the limit is {MAX_NODES}"
        )
    ends = model.marginals(evidence)[["lower", "upper"]].to_numpy()
    counts = [len(states) for states in model.states.values()]
    lines = {
        node: 1.4 + min(count, MAX_STATES)
        for node, count in zip(model.parents, counts, strict=True)
    }
    corners, routes, (width, height) = layered(model.parents, lines)
    ax = axes(ax, (max(2 * width, 3), 0.17 * height + 0.3))
    ax.set(xlim=(-0.05, width), ylim=(height, -0.5))
    ax.set_axis_off()
    observed = {
        node
        for node, x in dict({} if evidence is None else evidence).items()
        if np.ndim(x) or not is_missing(x)
    }
    for route in routes:
        arrow = {"arrowstyle": "-|>", "mutation_scale": 10, "color": GREY, "lw": 0.9}
        ax.plot(*np.transpose(route[:-1]), color=GREY, lw=0.9, zorder=1)
        ax.annotate("", route[-1], route[-2], arrowprops={"shrinkA": 0, "shrinkB": 0, **arrow})
    text = {"size": 8, "va": "center", "zorder": 4, **LITERAL}
    for (node, states), bounds in zip(
        model.states.items(), np.split(ends, np.cumsum(counts)), strict=False
    ):
        x, y = corners[node]
        face = "#DDDDDD" if node in observed else "white"
        ax.add_patch(plt.Rectangle((x, y), BOX, lines[node], fc=face, ec="black", lw=0.8, zorder=2))
        ax.text(x + BOX / 2, y + 0.65, shortened(node, 22), ha="center", weight="bold", **text)
        shown = np.sort(np.argsort(-bounds.sum(-1), kind="stable")[:MAX_STATES])
        rows, zero, length = y + 1.75 + np.arange(len(shown)), x + 0.42 * BOX, 0.53 * BOX
        for row, k in zip(rows, shown, strict=True):
            ax.text(zero - 0.02, row, shortened(states[k], 10), ha="right", **text)
        ax.hlines(rows, zero, zero + length, "#BBBBBB", lw=0.8, zorder=3)
        ticks = np.meshgrid(zero + length * np.array([0, 0.5, 1]), rows)
        ax.plot(*map(np.ravel, ticks), "|", color="#BBBBBB", ms=3, zorder=2.5)
        left, right = zero + length * bounds[shown].T
        ax.hlines(rows, left, right, BLUE, lw=6, zorder=3, label=f"_{node}")
        ax.plot(np.append(left, right), np.tile(rows, 2), "|", color=BLUE, ms=6, zorder=3)
    return ax
