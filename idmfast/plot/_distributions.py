"""The distribution of one uncertain number."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from idmfast._base.model import parts_of
from idmfast._base.types import Array
from idmfast._queries.chance import Chance
from idmfast._queries.quantity import Quantity
from idmfast.dirichlet import Dirichlet
from idmfast.ibm import IBM
from idmfast.idm import IDM
from idmfast.iluck import ILUCK
from idmfast.iluck_results import NextSample
from idmfast.plot._canvas import DASHES, axes, entry, legend, pick_color
from idmfast.plot._models import (
    PREDICTIONS,
    as_interval,
    flattened,
    focused,
    require,
    require_single,
    reusable,
    subject,
)
from idmfast.prediction import IDMM, DirichletMultinomial
from idmfast.quantile import ImpreciseQuantile
from idmfast.tree_models import TreeDirichlet, TreeIDM

CHANCES = IBM, IDM, Dirichlet, TreeIDM, TreeDirichlet
POINTS = 301
# The quantiles that set the range of a plot. The outer two give way if the tails are heavy.
LANDMARKS = np.array([0.0005, 0.1, 0.5, 0.9, 0.9995])
LONGEST_TAIL = 2  # in widths of the range of the inner landmarks
POLE_MARGIN = 0.02  # the share of the range, at each end, in which a density may leave the picture


class Member(NamedTuple):
    """One distribution of a set: a frozen one as in `scipy.stats`, or else a point mass."""

    name: str
    mean: float
    distribution: Any | None


def cdf(
    model: Any, event: Any = None, *, label: Any = None, color: Any = None, ax: Any = None
) -> Any:
    """Draw the lower and upper probability that an unknown number is at most each value.

    The cumulative distribution function (cdf) from every prior lies in the band between the two
    curves. If some of the probability may lie at infinity, the band stays open on that side.

    Parameters
    ----------
    model : model or prediction
        Of a :term:`chance`, mean, ratio, quantile, comparison, iLUCK parameter or future count,
        without groups. A precise model, such as a `Dirichlet`, gives one line.
    event : label or list of labels, optional
        The :term:`event` to draw. Needed if the model has categories.
    label, color, ax
        As in `intervals`.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.

    References
    ----------
    [Walley1996]_.

    Examples
    --------
    What could the share of red marbles be, after one red in six?

    >>> import matplotlib.pyplot as plt
    >>> from idmfast import IDM, plot
    >>> ax = plot.cdf(IDM({"red": 1, "blue": 5}), "red")
    >>> plt.close()  # or plt.show()
    """
    require(
        model,
        (*CHANCES, *PREDICTIONS, Quantity),
        "cdf",
        "an IBM, IDM, Dirichlet or ILUCK, a model on a tree, a mean, ratio, quantile, comparison "
        "or prediction, or a survival model's at(t)",
    )
    event = reusable(event)
    xlabel = f"u, for the {subject(model, event)}"
    model, of_event = focused(*flattened(model, event))
    require_single(as_interval(model.cdf(0, *of_event)).shape, "cdf")
    u, in_steps = _cdf_grid(model, of_event)
    answer = model.cdf(u, *of_event)
    lower, upper = as_interval(answer)

    ax = axes(ax, xlabel=xlabel, ylabel="probability of at most u")
    color = pick_color(ax, color)
    line = {"color": color, "drawstyle": "steps-post" if in_steps else "default"}
    if isinstance(answer, np.ndarray):
        ax.plot(u, answer, label=entry(label), **line)
    else:
        ax.fill_between(
            u, lower, upper, step="post" if in_steps else None, color=color, alpha=0.2, lw=0
        )
        ax.plot(u, upper, ls="--", label=entry(label, "upper"), **line)
        ax.plot(u, lower, label=entry(label, "lower"), **line)
    ax.set_ylim(-0.03, 1.03)
    legend(ax)
    return ax


def _cdf_grid(model: Any, of_event: tuple[Any, ...]) -> tuple[Array, bool]:
    """Where to evaluate the cdf, and whether it rises in steps."""
    if isinstance(model, IDMM | DirichletMultinomial):  # which give limits, but no quantiles
        limits = model.interval(*of_event, level=1 - 2 * LANDMARKS[0])
        return _whole_grid(limits.lower, limits.upper), True
    quantiles = np.array(as_interval(model.quantile(LANDMARKS, *of_event)))
    low, high = _extent(quantiles)
    if isinstance(model, NextSample) and np.array_equal(quantiles, np.round(quantiles)):
        return _whole_grid(low, high), True
    in_steps = isinstance(model, ImpreciseQuantile)
    room = 0.1 * (high - low)
    if in_steps or np.isneginf(quantiles).any():
        low -= room
    if in_steps or np.isposinf(quantiles).any():
        high += room
    return np.linspace(low, high, POINTS), in_steps


def _whole_grid(low: float, high: float) -> Array:
    return np.unique(np.linspace(low - 1, high + 1, POINTS).round())


def _extent(quantiles: Array) -> tuple[float, float]:
    """A finite range that shows the bulk of distributions with these `LANDMARKS`, a row each."""
    finite, inner = (x[np.isfinite(x)] for x in (quantiles, quantiles[:, 1:-1]))
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    if inner.size and (reach := LONGEST_TAIL * np.ptp(inner)):
        low, high = max(low, inner.min() - reach), min(high, inner.max() + reach)
    if low == high:
        room = abs(low) / 10 or 1
        return low - room, high + room
    return low, high


def density(
    model: Any, event: Any = None, *, label: Any = None, color: Any = None, ax: Any = None
) -> Any:
    """Draw the posterior densities that come from a model's most extreme priors.

    For a :term:`chance` they are two Beta densities, and for an :term:`iLUCK` parameter those from
    the corners of the box of priors. A precise model has one. They are not bounds on the density:
    that from another prior may pass above or below them all.

    A point mass is a vertical line. A density without bound runs out of the picture. The legend
    gives each curve's parameters, unless there is a `label`.

    Parameters
    ----------
    model : IBM, IDM, Dirichlet, TreeIDM, TreeDirichlet or ILUCK
        One model, without groups.
    event : label or list of labels, optional
        The :term:`event` to draw. Needed if the model has categories.
    label, color, ax
        As in `intervals`.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.

    Examples
    --------
    How far can the prior move the posterior for the share of red, after three red in ten?

    >>> import matplotlib.pyplot as plt
    >>> from idmfast import IDM, plot
    >>> ax = plot.density(IDM({"red": 3, "blue": 7}), "red")
    >>> plt.close()  # or plt.show()
    """
    require(
        model,
        (*CHANCES, ILUCK),
        "density",
        "an IBM, IDM, Dirichlet, TreeIDM, TreeDirichlet or ILUCK (cdf draws other quantities)",
    )
    event = reusable(event)
    xlabel = subject(model, event)
    model, of_event = focused(*flattened(model, event))
    members = _corners(model) if isinstance(model, ILUCK) else _betas(model, *of_event)
    u = _density_grid(members)

    is_first = ax is None or not ax.has_data()
    ax = axes(ax, xlabel=xlabel, ylabel="density")
    color, tops = pick_color(ax, color), [] if is_first else [ax.get_ylim()[1]]
    for member, dashes in zip(members, DASHES, strict=False):
        text: str | None = member.name
        if label is not None:  # one entry for the model
            text = entry(label) if member is members[0] else None
        line = {"color": color, "ls": dashes, "label": text}
        if member.distribution is None:
            ax.axvline(member.mean, **line)
        else:
            height = np.exp(member.distribution.logpdf(u))
            ax.plot(u, height, **line)
            tops.append(1.05 * _peak(u, height))
    ax.set_ylim(0, max(tops, default=0) or 1)
    legend(ax)
    return ax


def _betas(model: Any, event: Any = None) -> list[Member]:
    if isinstance(model, IBM):
        inside, outside, s = model.successes, model.failures, model.s
    else:
        strength = model.s if isinstance(model, IDM) else 0.0
        inside, outside, s = Chance.of(event, parts_of(model).counts, strength).numbers
    require_single(np.shape(inside), "density")
    pairs = (float(inside), float(outside + s)), (float(inside + s), float(outside))
    return [
        Member(f"Beta({a:g}, {b:g})", a / (a + b), stats.beta(a, b) if a and b else None)
        for a, b in dict.fromkeys(pairs)
    ]


def _corners(model: ILUCK) -> list[Member]:
    """Named by their updated parameters."""
    box = parts_of(model).box
    require_single(box.shape, "density")
    members = []
    for prior_n in sorted({float(box.n_lower), float(box.n_upper)}, reverse=True):
        for prior_y in sorted({float(box.y_lower), float(box.y_upper)}):
            n, y = map(float, box.updated(prior_n, prior_y))
            is_sure = y in model.family.means
            distribution = None if is_sure else model.family.distribution(n, y)
            members.append(Member(f"n = {n:.4g}, y = {y:.3g}", y, distribution))
    return members


def _density_grid(members: list[Member]) -> Array:
    """Points across all the members, and across each, so that a narrow one stays smooth."""
    spread = [x.distribution for x in members if x.distribution is not None]
    if not spread:
        return np.empty(0)
    quantiles = np.array([[x.ppf(q) for q in LANDMARKS] for x in spread])
    ranges = [_extent(quantiles), *(_extent(row[None]) for row in quantiles)]
    return np.unique([np.linspace(low, high, POINTS) for low, high in ranges])


def _peak(u: Array, height: Array) -> float:
    """How much of a density to show: all, unless it shoots up at an end of the range."""
    highest = height[np.isfinite(height)].max(initial=0)
    if highest > max(height[0], height[-1]):
        return highest
    margin = POLE_MARGIN * np.ptp(u)
    return min(highest, 1.5 * np.interp([u[0] + margin, u[-1] - margin], u, height).max())
