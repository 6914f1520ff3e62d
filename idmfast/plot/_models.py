"""What the plots need to know of the models that they are given."""

from typing import Any

import numpy as np

from idmfast._base.model import from_parts, parts_of
from idmfast._base.types import Shape
from idmfast._base.validation import LEVEL, one_number, show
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
from idmfast.results import Interval
from idmfast.survival_chance import SurvivalChance
from idmfast.tree_models import TreeDirichlet, TreeIDM

PREDICTIONS = IDMM, DirichletMultinomial, NextSample
WITHOUT_EVENTS = Quantity, BinaryIDMM, NextSample
SUBJECTS = (
    (IBM, "chance of success"),
    (BinaryIDMM, "number of successes"),
    (IDMM | DirichletMultinomial, "number"),
    (NextSample, "statistic of the next sample"),
    (ImpreciseMean | DirichletMean, "mean"),
    (ImpreciseQuantile, "quantile"),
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


def subject(model: Any, event: Any) -> str:
    """The name of the uncertain number, for an axis."""
    if isinstance(model, Comparison):
        return model.measure.replace("-", " ")
    name = next((name for kind, name in SUBJECTS if isinstance(model, kind)), "chance")
    if event is None:
        return name
    return f"{'chance' if isinstance(model, ILUCK) else name} of {show(event)}"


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
        return model.credible_interval(*of_event, level=level)
    return None
