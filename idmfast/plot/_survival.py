"""Survival curves."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.colors import is_color_like

from idmfast._base.model import parts_of, shown_axes
from idmfast._base.types import Array
from idmfast.plot._canvas import PALETTE, axes, entry, legend, pick_color, shaded
from idmfast.plot._models import credible_name, require
from idmfast.survival import ImpreciseSurvival

MAX_STEPS = 200


def survival(
    model: ImpreciseSurvival,
    *,
    level: float | None = 0.95,
    label: Any = None,
    color: Any = None,
    ax: Any = None,
) -> Any:
    """Draw the lower and upper probability of surviving beyond each time.

    The dark band lies between the two survival curves. The pale band is the
    :term:`credible interval` at each time by itself, not for the whole curve at once.

    Parameters
    ----------
    model : ImpreciseSurvival
        With up to 8 groups, each of which gets a colour. Durations are shown in days. The axis and
        the legend take their names from the columns of times and groups.
    level : float or None, default 0.95
        The :term:`level` of the pale band. None leaves it out.
    label, color, ax
        As in `intervals`. With groups, `color` is a list with a colour for each.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.

    References
    ----------
    [Coolen1997]_.

    Examples
    --------
    How long do these parts last? Three failed, and two were still running when last seen.

    >>> import matplotlib.pyplot as plt
    >>> from idmfast import ImpreciseSurvival, plot
    >>> parts = ImpreciseSurvival([2, 3, 5, 8, 9], observed=[True, True, False, True, False])
    >>> ax = plot.survival(parts)
    >>> plt.close()  # or plt.show()
    """
    require(model, ImpreciseSurvival, "survival", "an ImpreciseSurvival")
    if len(model.shape) > 1 or sum(model.shape) > len(PALETTE):
        raise ValueError(
            f"survival draws at most {len(PALETTE)} groups, got shape {model.shape}; select some"
        )
    curves = [(model, entry("survival" if label is None else label))]
    if model.groups is not None:
        curves = [(model[i], entry(label, entry(name))) for i, name in enumerate(model.groups)]
    colors = [color] * len(curves)
    if model.shape and color is not None:
        if is_color_like(color) or len(color) != len(curves):
            raise ValueError(f"color needs one colour for each of the {len(curves)} groups")
        colors = list(color)
    in_days = model.times.dtype.kind == "m"
    column = parts_of(model).column
    xlabel = (f"{column}, in days" if column else "days") if in_days else column or "time"
    ax = axes(ax, xlabel=xlabel, ylabel="probability of survival")
    for (curve, text), given in zip(curves, colors, strict=True):
        t, after = _steps(curve.times, model.times)
        own_color = pick_color(ax, given)
        ax.fill_between(
            t, *curve.survival(after), step="post", **shaded(own_color, 0.5), label=text
        )
        if level is not None:
            name = credible_name(level)
            is_listed = name in ax.get_legend_handles_labels()[1]
            band = curve.credible_band(after, level=level)
            ax.fill_between(
                t,
                *band,
                step="post",
                color=own_color,
                alpha=0.12,
                lw=0,
                zorder=0.9,
                label=name if curve is curves[-1][0] and not is_listed else None,
            )
    ax.set(ylim=(0, 1.02))
    legend(ax, shown_axes(model)[0].labels.title if model.shape else None)
    return ax


def _steps(times: Any, all_times: Any) -> tuple[Array, Any]:
    """Where a curve's steps are drawn, and the times just after them, which give their heights."""
    unit = times.dtype
    in_days = unit.kind == "m"
    if in_days:
        times, all_times = times.view(np.int64), all_times.view(np.int64)
    end = 1.05 * all_times.max(initial=0) or 1
    steps = np.append(0, times) if len(times) <= MAX_STEPS else np.linspace(0, end, MAX_STEPS)[:-1]
    after = np.append(steps + 1 if in_days else np.nextafter(steps, np.inf), end)
    t = np.append(steps, end)
    if in_days:
        after, t = (x.astype(np.int64).view(unit) for x in (after, t))
        t = t / np.timedelta64(1, "D")
    return t, after
