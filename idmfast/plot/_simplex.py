"""Three chances on a triangle."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial import ConvexHull

from idmfast._base.html import plain
from idmfast._base.types import Array
from idmfast.coarse import CoarseIDM
from idmfast.dirichlet import Dirichlet
from idmfast.idm import IDM
from idmfast.iluck import ILUCK
from idmfast.plot._canvas import LITERAL, axes, entry, legend, pick_color, shaded
from idmfast.plot._models import flattened, require
from idmfast.simplex import IntervalSimplex
from idmfast.vertex_set import VertexSet

CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(0.75)]])
STEPS = 200  # along a side, in the grid of the contours


def simplex(model: Any, *, label: Any = None, color: Any = None, ax: Any = None) -> Any:
    """Draw the distributions that a model allows over three categories, as a region in a triangle.

    Each point of the triangle is a distribution. A corner gives all the probability to one
    category, and the centre a third to each. The shaded region is the :term:`credal set` of the
    next observation. For an iLUCK model it is the region within each category's bounds, which
    encloses the credal set.

    An `IDM` also gets the contours of one posterior density, that from the uniform prior mean. A
    `Dirichlet` gets only its contours.

    Parameters
    ----------
    model : IDM, Dirichlet, CoarseIDM, IntervalSimplex, VertexSet, ILUCK, TreeIDM or TreeDirichlet
        With three categories or leaves, and without groups. Models on the same axes need their
        categories in the same order.
    label, color, ax
        As in `intervals`.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.

    Examples
    --------
    What do eleven matches say about the next one?

    >>> import matplotlib.pyplot as plt
    >>> from idmfast import IDM, plot
    >>> ax = plot.simplex(IDM({"win": 6, "draw": 3, "lose": 2}))
    >>> plt.close()  # or plt.show()
    """
    model = flattened(model, None)[0]
    require(
        model,
        IDM | Dirichlet | CoarseIDM | IntervalSimplex | VertexSet | ILUCK,
        "simplex",
        "an IDM, Dirichlet, CoarseIDM, IntervalSimplex, VertexSet, multinomial ILUCK or model on "
        "a tree",
    )
    if model.categories is None:
        raise TypeError(f"simplex takes an ILUCK only if it is multinomial, got {model.family!r}")
    has_groups = not isinstance(model, CoarseIDM) and model.shape != ()
    if len(model.categories) != 3 or has_groups:
        raise ValueError("simplex draws one model with three categories; pool or select first")
    ax = axes(ax, (5.5, 5))
    _triangle(ax, list(map(plain, model.categories)))
    color = pick_color(ax, color)
    if isinstance(model, IDM | Dirichlet):
        alpha = model.alpha if isinstance(model, Dirichlet) else model.counts + model.s / 3
        _contours(ax, Dirichlet(alpha), color, entry(label, "Dirichlet density"))
    if not isinstance(model, Dirichlet):
        name = "bounds" if isinstance(model, ILUCK) else "credal set"
        ax.fill(*_outline(model).T, **shaded(color), label=entry(label, name), zorder=3)
    legend(ax)
    return ax


def _triangle(ax: Any, names: list[str]) -> None:
    if drawn := [text.get_text() for text in ax.texts if text.get_label() == "_corner"]:
        if drawn != names:
            raise ValueError(f"the corners of these axes are {drawn}, but the model has {names}")
        return
    ax.set(aspect="equal", xlim=(-0.08, 1.08), ylim=(-0.08, 0.95))
    ax.set_axis_off()
    ax.fill(*CORNERS.T, fill=False, color="black", lw=1)
    for (x, y), name in zip(CORNERS, names, strict=True):
        ax.text(x, y + (0.02 if y else -0.06), name, ha="center", label="_corner", **LITERAL)


def _contours(ax: Any, model: Dirichlet, color: Any, text: str | None) -> None:
    i, j = np.tril_indices(STEPS)
    theta = (np.column_stack([j, i - j, STEPS - 1 - i]) + 1 / 3) / STEPS
    height = model.logpdf(theta)
    if np.ptp(height) > 1e-9:
        relative, levels = np.exp(height - height.max()), np.arange(0.1, 1, 0.2)
        ax.tricontour(*(theta @ CORNERS).T, relative, levels, colors=[color], linewidths=0.6)
        ax.plot([], [], color=color, lw=0.6, label=text)


def _outline(model: Any) -> Array:
    """The corners of a credal set, in the order of a walk around it."""
    if isinstance(model, VertexSet):
        points = model.vertices @ CORNERS
        # Joggling lets the hull of points on one line through.
        return (
            points[ConvexHull(points, qhull_options="QJ").vertices] if len(points) > 3 else points
        )
    # With three categories, every event is one of them or its complement.
    box = IntervalSimplex(*(model.y if isinstance(model, ILUCK) else model.probability()))
    points = np.concatenate(list(box.extreme_points())) @ CORNERS
    return points[np.argsort(np.arctan2(*(points - points.mean(0)).T))]
