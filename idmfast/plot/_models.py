"""What the plots need to know of the models that they are given."""

from collections.abc import Iterator, Set
from typing import Any

import numpy as np

from idmfast._base.html import listed, plain
from idmfast._base.model import from_parts, parts_of, shown_axes
from idmfast._base.types import Shape
from idmfast._base.validation import LEVEL, one_number, show
from idmfast._labels.columns import coded_sequence, is_one_label
from idmfast._queries.quantity import Quantity
from idmfast.comparison import Comparison
from idmfast.dirichlet import Dirichlet
from idmfast.ibm import IBM
from idmfast.iluck import ILUCK
from idmfast.iluck_results import NextSample
from idmfast.mean import DirichletMean, ImpreciseMean
from idmfast.prediction import IDMM, BinaryIDMM, DirichletMultinomial
from idmfast.quantile import ImpreciseQuantile
from idmfast.ratio import Ratio
from idmfast.results import Bracket, Estimate, Interval
from idmfast.survival_chance import SurvivalChance
from idmfast.tree_models import TreeDirichlet, TreeIDM

PREDICTIONS = IDMM, DirichletMultinomial, NextSample
WITHOUT_EVENTS = Quantity, BinaryIDMM, NextSample
SUBJECTS = (
    (IBM, "chance of success"),
    (BinaryIDMM, "number of successes"),
    (IDMM | DirichletMultinomial, "number"),
    (NextSample, "statistic of the next sample"),
    (SurvivalChance, "chance of survival"),
    (Ratio, "ratio"),
    (ILUCK, "mean parameter"),
)


def require(model: Any, kinds: Any, plot: str, takes: str) -> None:
    """Refuse a model of any other kind, and say what the plot takes."""
    if not isinstance(model, kinds):
        raise TypeError(f"{plot} takes {takes}, got {type(model).__name__}")


def require_single(shape: Shape, plot: str) -> None:
    if shape:
        raise ValueError(f"{plot} draws one model and one event, but got shape {shape}; select one")


def subject(model: Any, event: Any, chance: str = "chance") -> str:
    """The name of the uncertain number, for an axis. `chance` is the word for that of an event."""
    if isinstance(model, Comparison):
        measure = model.measure.replace("-", " ")
        first, second = (subject(x, None) for x in parts_of(model).models)
        joint = "in" if measure == "difference" else "of"
        return f"{measure} {joint} the {first}" if first == second else measure
    if isinstance(model, ImpreciseMean | DirichletMean):
        return _of_column("mean", parts_of(model).totals.categories.title)
    if isinstance(model, ImpreciseQuantile):
        name = "quantile" if np.ndim(model.p) else f"{100 * model.p:g}% quantile"
        return _of_column(name, parts_of(model).column)
    name = next((name for kind, name in SUBJECTS if isinstance(model, kind)), chance)
    if event is None:
        return name
    return f"{chance if isinstance(model, ILUCK) else name} of {_event_name(model, event)}"


def _of_column(name: str, column: str | None) -> str:
    return f"{name} of {column}" if column else name


def _event_name(model: Any, event: Any) -> str:
    """Such as "eyes = blue or green", where the column of the categories is known."""
    if is_one_label(event):
        text = plain(event)
    else:
        labels = coded_sequence(event, "event").by_appearance().labels
        text = listed(labels.sorted() if isinstance(event, Set) else labels, " or ") or "nothing"
    axes = shown_axes(model)
    column = axes[-1].labels.title if len(axes) > len(getattr(model, "shape", ())) else None
    return f"{column} = {text}" if column else text


def reusable(event: Any) -> Any:
    """A plot asks about its event several times, and the first would use up an iterator."""
    return list(event) if isinstance(event, Iterator) else event


def focused(model: Any, event: Any) -> tuple[Any, tuple[Any, ...]]:
    """The model to query about an event, and the arguments that name the event to it."""
    if event is None:
        return model, ()
    if isinstance(model, ILUCK) and model.categories is not None:
        return from_parts(ILUCK, parts_of(model).chance(event)), ()
    if isinstance(model, WITHOUT_EVENTS):
        raise TypeError(f"this {type(model).__name__} takes no event, got {show(event)}")
    return model, (event,)


def flattened(model: Any, node: Any) -> tuple[Any, Any]:
    """For a model on a tree, that of its leaves, and those under the nodes. Others pass on."""
    if not isinstance(model, TreeIDM | TreeDirichlet):
        return model, node
    flat = model.to_idm() if isinstance(model, TreeIDM) else model.to_dirichlet()
    if node is None:
        return flat, None
    nodes = node if isinstance(node, list | set | frozenset) else [node]
    return flat, list({leaf for one in nodes for leaf in model.tree.leaves_under(one)})


def as_interval(answer: Any) -> Interval:
    """The answer of a precise model is an interval without width."""
    if isinstance(answer, Bracket | Estimate):
        return answer.outer
    return answer if isinstance(answer, Interval) else Interval(answer, answer)


def credible_name(level: float, kind: str = "credible") -> str:
    return f"{100 * one_number(level, 'level', LEVEL):g}% {kind}"


def credible_limits(model: Any, of_event: tuple[Any, ...], level: float) -> Interval | None:
    """The credible or prediction interval of a model that has one."""
    if isinstance(model, PREDICTIONS):
        return model.interval(*of_event, level=level)
    if isinstance(model, Dirichlet):
        tail = (1 - level) / 2
        return Interval(model.quantile(tail, *of_event), model.quantile(1 - tail, *of_event))
    if isinstance(model, TreeDirichlet):
        nodes = of_event or model.tree.nodes
        flat = (flattened(model, node) for node in nodes)
        ends = np.stack([np.array(credible_limits(x, (leaves,), level)) for x, leaves in flat], -1)
        return Interval(*(ends[..., 0] if of_event else ends))
    if hasattr(model, "credible_interval"):
        return as_interval(model.credible_interval(*of_event, level=level))
    return None
