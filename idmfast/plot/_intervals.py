"""Plots with an interval in each row."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.ticker import AutoLocator, FuncFormatter, LogLocator, NullFormatter

from idmfast._base.durations import in_days
from idmfast._base.html import Axis, plain
from idmfast._base.model import Model, shown_axes
from idmfast._base.validation import FINITE, STRENGTH, one_number
from idmfast._labels.columns import is_one_label
from idmfast._queries.quantity import Quantity
from idmfast.coarse import CoarseIDM
from idmfast.comparison import Comparison
from idmfast.dirichlet import Dirichlet
from idmfast.ibm import IBM
from idmfast.idm import IDM
from idmfast.ignorance import IgnoranceZone
from idmfast.iluck import ILUCK
from idmfast.mean import DirichletMean, ImpreciseMean
from idmfast.plot._canvas import BLUE, ORANGE, entry, legend, shortened
from idmfast.plot._models import (
    PREDICTIONS,
    as_interval,
    credible_limits,
    credible_name,
    focused,
    require,
    require_single,
    reusable,
    subject,
)
from idmfast.plot._rows import (
    MAX_ROWS,
    THICK,
    THIN,
    Bars,
    bar_chart,
    require_readable,
    row_axes,
    row_order,
)
from idmfast.prediction import IDMM, DirichletMultinomial
from idmfast.ratio import Ratio
from idmfast.reference import ReferencePosterior
from idmfast.results import Bracket, Estimate, Interval, result_axes
from idmfast.simplex import IntervalSimplex
from idmfast.tree_models import TreeDirichlet, TreeIDM
from idmfast.vertex_set import VertexSet

RESULTS = Interval, Bracket, Estimate
WITH_PROBABILITY = IDM, IBM, TreeIDM, CoarseIDM, IntervalSimplex, VertexSet
WITH_MEAN = Dirichlet, TreeDirichlet, ReferencePosterior
WITH_EXPECTATION = ImpreciseMean, DirichletMean, IDMM, DirichletMultinomial
MODELS = *WITH_PROBABILITY, *WITH_MEAN, *PREDICTIONS, Quantity


def intervals(
    model: Any,
    event: Any = None,
    *,
    labels: Any = None,
    level: float | None = 0.95,
    sort: bool | str = False,
    label: Any = None,
    color: Any = None,
    ax: Any = None,
) -> Any:
    """Draw a bar from the lower to the upper probability of each category or group.

    The thick bar bounds the probability or the expectation. For a ratio, a comparison, a quantile,
    a survival chance and an iLUCK prediction it bounds the median. The thin bar is the
    :term:`credible interval`, or the prediction interval, if the model has one. For a `Bracket` or
    an `Estimate`, the thick bar is ``inner`` and the thin one ``outer``. An arrow is an infinite
    end.

    The axes name the event, and the columns that the data came from. Models on the same axes lie
    side by side, in the rows of the same name.

    Parameters
    ----------
    model : model, prediction, Interval, Bracket or Estimate
        A model of chances or of one quantity, or a result, with up to 200 rows to draw. Durations
        are shown in days.
    event : label or list of labels, optional
        Draws this :term:`event` in each group. By default each category gets a row, so a model with
        both groups and categories needs an event.
    labels : sequence, optional
        The names of the rows. By default the categories or the groups.
    level : float or None, default 0.95
        The :term:`level` of a model's thin bar. None leaves it out.
    sort : bool, "descending" or "ascending", default False
        True or "descending" puts the row whose thick bar has the greatest lower end at the top.
        Other models on the same axes move with their rows.
    label : str, optional
        The model's name in the legend, to tell it from others on the same axes.
    color : matplotlib colour, optional
        By default the first colour of the palette that is not yet on the axes.
    ax : matplotlib Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib Axes
        The axes drawn on. Pass them as `ax` to add another model, or save the picture with
        ``ax.figure.savefig(path)``.

    Examples
    --------
    How much narrower do the bounds get with ten times the marbles?

    >>> import matplotlib.pyplot as plt
    >>> from idmfast import IDM, plot
    >>> ax = plot.intervals(IDM({"red": 1, "blue": 5}), label="6 marbles")
    >>> ax = plot.intervals(IDM({"red": 10, "blue": 50}), label="60 marbles", ax=ax)
    >>> plt.close()  # or plt.show()
    """
    require(
        model,
        (*RESULTS, *MODELS),
        "intervals",
        "a model of chances or of one quantity, a prediction, an Interval or a Bracket (such as a "
        "survival model's at(t) or a table's associations())",
    )
    event = reusable(event)
    if isinstance(model, RESULTS):
        if event is not None:
            raise TypeError(f"this {type(model).__name__} takes no event; index it instead")
        bars, xlabel = _result_bars(model, label), "value"
        names, ylabel = _rows_along(result_axes(as_interval(model)))
    else:
        bars, xlabel = _model_bars(model, event, level, label, "intervals"), _xlabel(model, event)
        names, ylabel = _row_names(model, event, bars[0].ends)
    return bar_chart(
        ax, _renamed(names, labels), bars, color=color, xlabel=xlabel, ylabel=ylabel, sort=sort
    )


def _xlabel(model: Any, event: Any) -> str:
    return subject(model, event, "probability" if isinstance(model, WITH_PROBABILITY) else "chance")


def _result_bars(result: Interval | Bracket | Estimate, label: Any) -> list[Bars]:
    if isinstance(result, Interval):
        if np.asarray(result.lower).dtype.kind == "m":
            return [Bars(Interval(*map(in_days, result)), THICK, entry(label, "bounds, in days"))]
        return [Bars(result, THICK, entry(label, "bounds"))]
    return [
        Bars(result.inner, THICK, entry(label, "inner")),
        Bars(result.outer, THIN, entry(label, "outer")),
    ]


def _model_bars(
    model: Any, event: Any, level: float | None, label: Any, plot: str, numbers: bool = False
) -> list[Bars]:
    model, of_event = focused(model, event)
    centre, name = _centre(model, of_event)
    if len(centre.shape) > 1:
        raise ValueError(
            f"{plot} draws one axis, got shape {centre.shape}; pass an event or a group"
        )
    require_readable(np.size(centre.lower))
    bars = [Bars(centre, THICK, entry(label, name), name if numbers else None)]
    if level is not None:
        name = credible_name(level, "prediction" if isinstance(model, PREDICTIONS) else "credible")
        if (limits := credible_limits(model, of_event, level)) is not None:
            bars.append(Bars(limits, THIN, entry(label, name), name if numbers else None))
    return bars


def _centre(model: Any, of_event: tuple[Any, ...]) -> tuple[Interval, str]:
    """The thick bars of a model, and what they are."""
    if isinstance(model, WITH_PROBABILITY):
        return model.probability(*of_event), "lower to upper"
    if isinstance(model, WITH_MEAN):
        return as_interval(model.mean(*of_event)), "mean"
    if isinstance(model, WITH_EXPECTATION):
        return as_interval(model.expectation(*of_event)), "expectation"
    if isinstance(model, ILUCK):
        return model.y, "expectation"
    return as_interval(model.quantile(0.5)), "median"


def _row_names(model: Any, event: Any, ends: Interval) -> tuple[Any, str]:
    """The names of a model's rows, and what they name."""
    if not ends.shape:
        return ["" if event is None or not is_one_label(event) else event], ""
    own = shown_axes(model)[:1] if isinstance(model, Model) else []
    is_own = [len(axis.labels) for axis in own] == list(ends.shape)
    return _rows_along(own if is_own else result_axes(ends))


def _rows_along(axes: list[Axis]) -> tuple[list[str], str]:
    """A row for each place on some axes."""
    require_readable(math.prod(len(axis.labels) for axis in axes))
    names = ([plain(labels[i]) for i in range(len(labels))] for _, labels in axes)
    title = ", ".join(axis.title for axis in axes if axis.title)
    return [", ".join(place) for place in itertools.product(*names)], title


def _renamed(names: Any, labels: Any) -> Any:
    if labels is not None and len(labels) != len(names):
        raise ValueError(f"labels has {len(labels)} entries, for {len(names)} intervals")
    return names if labels is None else labels


def forest(
    comparison: Any,
    event: Any = None,
    *,
    level: float | None = 0.95,
    reference: float | None = None,
    numbers: bool = True,
    sort: bool | str = False,
    labels: Any = None,
    label: Any = None,
    color: Any = None,
    ax: Any = None,
) -> Any:
    """Draw a forest plot: a row for each comparison or other quantity, with its numbers beside it.

    The bars are those of `intervals`: for a comparison, the thick bar bounds the median, and the
    thin bar is the :term:`credible interval`. The numbers are rounded outwards. Ratios have a
    logarithmic axis. An arrow is an end at infinity, or a ratio's end at 0.

    Parameters
    ----------
    comparison : model, or mapping from names to models
        A result of `compare`, or any model that `intervals` takes: a single one, or a :term:`batch`
        with one axis. Those in a mapping must be of one kind, and have the same measure.
    event : label or list of labels, optional
        As in `intervals`.
    level : float or None, default 0.95
        The :term:`level` of the thin bar. None leaves it out.
    reference : float, optional
        Where to draw a vertical line. By default a difference has one at 0, and a ratio at 1.
    numbers : bool, default True
        Whether to write the ends of the bars to the right of the axes.
    sort : bool, "descending" or "ascending", default False
        As in `intervals`.
    labels : sequence, optional
        The names of the rows, before any sorting. By default the groups, or the mapping's keys.
    label, color, ax
        As in `intervals`.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.

    Examples
    --------
    How many times as often do treated patients recover as controls, at each of two sites?

    >>> import matplotlib.pyplot as plt
    >>> from idmfast import IBM, compare, plot
    >>> treated = IBM({"north": 30, "south": 12}, trials=100)
    >>> controls = IBM({"north": 15, "south": 14}, trials=100)
    >>> ax = plot.forest(compare(treated, controls, "ratio"))
    >>> plt.close()  # or plt.show()
    """
    event = reusable(event)
    named = dict(comparison) if isinstance(comparison, Mapping) else {"": comparison}
    for one in named.values():
        if not (hasattr(one, "quantile") and hasattr(one, "credible_interval")):
            require(one, MODELS, "forest", "a comparison, another quantity, or a mapping of them")
    measures = sorted({_measure(one) for one in named.values()})
    if len(measures) != 1:
        raise ValueError(f"forest draws quantities of one measure, got {measures}")
    is_ratio = measures[0] in ("ratio", "odds ratio")
    is_compared = is_ratio or measures == ["difference"]
    if reference is not None:
        reference = one_number(reference, "reference", STRENGTH if is_ratio else FINITE)
    elif is_compared:
        reference = 1 if is_ratio else 0

    parts = [_model_bars(one, event, level, label, "forest", numbers) for one in named.values()]
    names, titles = [], set()
    for (name, one), own in zip(named.items(), parts, strict=True):
        rows, title = _row_names(one, event, own[0].ends)
        if name != "":
            rows = [(name, row) for row in rows] if own[0].ends.shape else [name]
        names += rows
        titles.add(title)
    in_common = measures[0] if is_compared else "value"
    subjects = {_xlabel(one, event) for one in named.values()}
    ax = bar_chart(
        ax,
        _renamed(names, labels),
        [_joined(alike) for alike in zip(*parts, strict=True)],
        color=color,
        xlabel=subjects.pop() if len(subjects) == 1 else in_common,
        ylabel=titles.pop() if len(titles) == 1 else "",
        sort=sort,
        log=is_ratio,
        reference=reference,
    )
    if is_ratio:
        _plain_log_ticks(ax)
    return ax


def _measure(model: Any) -> str:
    """Quantities that agree in this can share an axis and a legend."""
    if isinstance(model, Comparison):
        return model.measure.replace("-", " ")
    return "ratio" if isinstance(model, Ratio) else type(model).__name__


def _joined(parts: tuple[Bars, ...]) -> Bars:
    ends = np.hstack([np.reshape(part.ends, (2, -1)) for part in parts])
    return parts[0]._replace(ends=Interval(*ends))


def _plain_log_ticks(ax: Any) -> None:
    """Ratios read better as 0.5 and 2 than as powers of ten."""
    decades = np.ptp(np.log10(ax.get_xlim()))
    if decades < 1:
        ax.xaxis.set_major_locator(AutoLocator())
    else:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 3.5 else (1,)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())


def tree(
    model: TreeIDM | TreeDirichlet,
    *,
    max_depth: int | None = None,
    sort: bool | str = False,
    label: Any = None,
    color: Any = None,
    ax: Any = None,
) -> Any:
    """Draw a tree of categories as an outline, with the bounds on each node's probability.

    Parameters
    ----------
    model : TreeIDM or TreeDirichlet
        One model, without groups. A `TreeDirichlet` is precise, and gets a mark at each mean.
    max_depth : int, optional
        How many levels to show below the root, by default all. Up to 200 nodes fit.
    sort : bool, "descending" or "ascending", default False
        Sorts the children of each node, as `intervals` sorts its rows.
    label, color, ax
        As in `intervals`.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.

    Examples
    --------
    How probable is each dish, and each kind of dish, for the next order?

    >>> import matplotlib.pyplot as plt
    >>> from idmfast import CategoryTree, TreeIDM, plot
    >>> menu = CategoryTree({"all": ["fish", "meat"], "meat": ["beef", "pork"]})
    >>> ax = plot.tree(TreeIDM(menu, {"fish": 5, "beef": 6, "pork": 2}))
    >>> plt.close()  # or plt.show()
    """
    require(model, TreeIDM | TreeDirichlet, "tree", "a TreeIDM or a TreeDirichlet")
    require_single(model.shape, "tree")
    parents, nodes = model.tree.parents, model.tree.nodes
    ends = _centre(model, ())[0]
    shown: list[int] = []
    lines, pending = [], [(int(parents.argmin()), 0)]
    while pending and len(shown) <= MAX_ROWS:
        node, depth = pending.pop()
        name = nodes[node]
        if model.tree.root == () and isinstance(name, tuple):
            name = name[-1] if name else "all"
        shown.append(node)
        lines.append(shortened(f"{'│  ' * (depth - 1)}{'├ ' * (depth > 0)}{plain(name)}"))
        if depth != max_depth:
            children = np.flatnonzero(parents == node)
            pending += [(x, depth + 1) for x in children[row_order(ends[children], sort)][::-1]]
    width = max(map(len, lines))
    bars = [Bars(ends[shown], THICK, entry(label))]
    names = [line.ljust(width) for line in lines]
    ax = bar_chart(ax, names, bars, color=color, xlabel="probability", ylabel="node")
    ax.tick_params(axis="y", labelfontfamily="monospace", length=0)
    return ax


def ignorance_zone(test: IgnoranceZone, *, ax: Any = None) -> Any:
    """Draw how far the usual one-sided tests of a chance disagree.

    Each p-value and each objective Bayesian answer is a point. The shaded band is the range from
    the lower to the upper probability of the `IBM`.

    Parameters
    ----------
    test : IgnoranceZone
        From `idmfast.ignorance_zone`, for one sample.
    ax : matplotlib Axes, optional
        As in `intervals`.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.

    Examples
    --------
    Is the chance of success at most one half, after 8 successes in 10 trials?

    >>> import matplotlib.pyplot as plt
    >>> from idmfast import ignorance_zone, plot
    >>> ax = plot.ignorance_zone(ignorance_zone(8, trials=10, theta0=0.5))
    >>> plt.close()  # or plt.show()
    """
    require(test, IgnoranceZone, "ignorance_zone", "the result of idmfast.ignorance_zone")
    require_single(test.zone.shape, "ignorance_zone")
    names = [f"fixed {rule}, {kind}" for rule, kind in test.p_values] + list(test.bayesian)
    ax = row_axes(ax, names, "p-value, or probability that θ ≤ θ₀", "method")
    rows = np.arange(len(names))
    ax.axvspan(*test.zone, color=BLUE, alpha=0.15, lw=0, label="IBM")
    ax.plot(
        list(test.p_values.values()), rows[: len(test.p_values)], "o", color=BLUE, label="p-value"
    )
    ax.plot(
        list(test.bayesian.values()),
        rows[len(test.p_values) :],
        "s",
        color=ORANGE,
        label="Bayesian",
    )
    legend(ax)
    return ax
