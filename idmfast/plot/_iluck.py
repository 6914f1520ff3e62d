"""How the parameters of an iLUCK model move with the data."""

from __future__ import annotations

from typing import Any

import numpy as np

from idmfast._base.model import parts_of
from idmfast.iluck import ILUCK
from idmfast.iluck_results import Sequence
from idmfast.plot._canvas import axes, entry, legend, pick_color, shaded
from idmfast.plot._models import focused, require, require_single, reusable, subject


def parameter_set(
    model: ILUCK, event: Any = None, *, label: Any = None, color: Any = None, ax: Any = None
) -> Any:
    """Draw the priors of an iLUCK model, and the posteriors that the data turn them into.

    Each distribution is a point, with its strength ``n`` across and its mean ``y`` upwards. The
    priors form a hatched box, and the posteriors a curved region. A dashed line marks the sample
    mean. If it misses the box, there is :term:`prior-data conflict`, and the region is taller.

    Parameters
    ----------
    model : ILUCK
        One :term:`iLUCK` model, without groups. Before any data, only the box is drawn.
    event : label or list of labels, optional
        The :term:`event` to draw. Needed for the multinomial family.
    label, color, ax
        As in `intervals`.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.

    Examples
    --------
    A chance was believed to be 20% to 30%. What do 15 successes in 16 trials do to that?

    >>> import matplotlib.pyplot as plt
    >>> from idmfast import ILUCK, plot
    >>> prior = ILUCK("bernoulli", y=(0.2, 0.3), n=(1, 8))
    >>> ax = plot.parameter_set(prior.update_statistic(15, 16))
    >>> plt.close()  # or plt.show()
    """
    require(model, ILUCK, "parameter_set", "an ILUCK")
    event = reusable(event)
    box = parts_of(focused(model, event)[0]).box
    require_single(box.shape, "parameter_set")
    ylabel = "mean y" if event is None else f"mean y, the {subject(model, event)}"
    ax = axes(ax, xlabel="strength n", ylabel=ylabel)
    color = pick_color(ax, color)
    n = np.linspace(box.n_lower, box.n_upper, 200)
    ax.fill_between(
        n, box.y_lower, box.y_upper, **shaded(color, 0.08), hatch="//", label=entry(label, "prior")
    )
    if box.size or box.tau:
        (strengths, lower), (_, upper) = box.updated(n, box.y_lower), box.updated(n, box.y_upper)
        ax.fill_between(strengths, lower, upper, **shaded(color), label=entry(label, "posterior"))
    if box.size:
        ax.axhline(
            box.tau / box.size, color=color, ls="--", lw=1, label=entry(label, "sample mean")
        )
    legend(ax)
    return ax


def sequence(course: Sequence, *, label: Any = None, color: Any = None, ax: Any = None) -> Any:
    """Draw how an iLUCK model's range for the mean moves from sample to sample.

    The shaded band is the *direct* range of the mean ``y``, from exact updating. The dashed lines
    around it are the *rectangularized* range, from widening the set of distributions to a box
    before each step. They part where there was :term:`prior-data conflict` on the way.

    Parameters
    ----------
    course : Sequence
        From `ILUCK.sequence`, without groups or categories.
    label, color, ax
        As in `intervals`.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.

    Examples
    --------
    A pump should fail once or twice a year. How does a bad third year change the estimate?

    >>> import matplotlib.pyplot as plt
    >>> from idmfast import ILUCK, plot
    >>> pump = ILUCK("poisson", y=(1, 2), n=(1, 6))
    >>> ax = plot.sequence(pump.sequence(tau=[1, 2, 5, 0], size=1))
    >>> plt.close()  # or plt.show()
    """
    require(course, Sequence, "sequence", "the result of ILUCK.sequence")
    require_single(course.conflict.shape[1:], "sequence")
    steps = np.arange(len(course.conflict)) + 1
    ax = axes(ax, xlabel="step", ylabel="range of y")
    color = pick_color(ax, color)
    ax.fill_between(steps, *course.direct, **shaded(color), label=entry(label, "direct"))
    lower, upper = course.rectangularized
    ax.plot(steps, lower, color=color, ls="--", label=entry(label, "rectangularized"))
    ax.plot(steps, upper, color=color, ls="--")
    ax.xaxis.get_major_locator().set_params(integer=True)
    legend(ax)
    return ax
