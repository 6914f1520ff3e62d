"""The exact parameter set of an iLUCK model, and the search for extremes over it."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from idmfast._base.shapes import common_shape, read_only_copy, shape_of, with_last_axis
from idmfast._base.types import Ends, Numbers, Shape
from idmfast._base.validation import STRENGTH, Allowed, check_not_above, checked, one_of, show
from idmfast._kernels.iluck import extremes as extreme_kernels
from idmfast._kernels.iluck.family import Kind
from idmfast._labels.index import Labels
from idmfast._labels.matching import in_order, is_labelled, labelled_axes
from idmfast.families import Bernoulli, Exponential, Family, Multinomial, Normal, Poisson
from idmfast.results import Interval, unchecked_interval
from idmfast.simplex import IntervalSimplex

REMEMBERED_ANSWERS = 2**16
# By exact type: a subclass may have changed the distribution.
KERNELS: dict[type[Family], Kind] = {
    Bernoulli: Kind.BERNOULLI,
    Multinomial: Kind.BERNOULLI,
    Normal: Kind.NORMAL,
    Poisson: Kind.POISSON,
    Exponential: Kind.EXPONENTIAL,
}


class ParameterSet(NamedTuple):
    """The prior box and all data since. The fields broadcast; categories are on a last axis."""

    y_lower: Numbers
    y_upper: Numbers
    n_lower: Numbers
    n_upper: Numbers
    tau: Numbers = 0.0
    size: Numbers = 0.0

    @property
    def shape(self) -> Shape:
        return common_shape(**{name: shape_of(x) for name, x in self._asdict().items()})


def read_family(family: Any) -> Family:
    if isinstance(family, Family):
        return family
    if not isinstance(family, str):
        raise TypeError(f"family must be a name or a Family object, got {show(family)}")
    named = {kind.__name__.lower(): kind for kind in KERNELS}
    return named[one_of(family, "family", list(named))]()


def read_box(family: Family, y: Any, n: Any) -> tuple[ParameterSet, tuple[Labels, ...]]:
    """Also the labels that the caller gave, for the last axes."""
    _refuse_listed_range(n, "n", lambda ends: _range(ends, "n", STRENGTH, ()))
    if isinstance(family, Multinomial):
        _refuse_listed_range(y, "y", lambda ends: IntervalSimplex(*ends))
        simplex = y if isinstance(y, IntervalSimplex) else IntervalSimplex(*_ends(y, "y"))
        strengths, groups = _range(n, "n", STRENGTH, simplex._axes[:-1])
        box = ParameterSet(simplex.lower, simplex.upper, *map(with_last_axis, strengths))
        return box, (*groups, simplex._axes[-1])
    _refuse_listed_range(y, "y", lambda ends: _range(ends, "y", family._allowed(), ()))
    means, labels = _range(y, "y", family._allowed(), ())
    strengths, labels = _range(n, "n", STRENGTH, labels)
    return ParameterSet(*means, *strengths), labels


def _refuse_listed_range(value: Any, name: str, read_range: Callable[[Any], object]) -> None:
    """JSON and YAML turn a tuple into a list, which would pass for two precise priors."""
    if not isinstance(value, list) or len(value) != 2:
        return
    try:
        read_range(tuple(value))
    except (ValueError, TypeError):
        return
    raise ValueError(
        f"{name} is a list of two, {show(value)}, which could be a range or a batch; use a tuple "
        "for the range (lower, upper), or a NumPy array for two models"
    )


def _ends(value: Any, name: str) -> tuple[Any, Any]:
    if not isinstance(value, tuple | Interval):
        return value, value
    if len(ends := tuple(value)) != 2:
        raise ValueError(f"a tuple for {name} is (lower, upper), got {show(value)}; use an array")
    return ends[0], ends[1]


def _range(
    value: Any, name: str, allowed: Allowed, labels: tuple[Labels, ...]
) -> tuple[Ends, tuple[Labels, ...]]:
    ends = []
    for end in _ends(value, name):
        end, labels = adopt_labels(end, labels, name)
        end = checked(end, name, allowed)
        ends.append(read_only_copy(end, shape_of(end)))
    common_shape(**{f"lower {name}": shape_of(ends[0]), f"upper {name}": shape_of(ends[1])})
    check_not_above(ends[0], ends[1], f"the lower end of {name}", "the upper")
    return (ends[0], ends[1]), labels


def adopt_labels(
    value: Any, labels: tuple[Labels, ...], name: str
) -> tuple[Any, tuple[Labels, ...]]:
    """An argument in the order of these last axes, which take its labels where they have none."""
    if not is_labelled(value):
        return value, labels
    own = labelled_axes(value, name)
    labels = (*own[: max(len(own) - len(labels), 0)], *labels)
    return in_order(value, labels, name, exact=True), labels


def extremes(family: Family, query: extreme_kernels.Query, *numbers: Numbers) -> Interval:
    """Bounds on one query, for the fields of a parameter set followed by the query's arguments."""
    distribution = lru_cache(1)(family.distribution)

    # The searches for the two ends, and for each centre of a variance, start from one grid.
    @lru_cache(REMEMBERED_ANSWERS)
    def ask(method: str, n: float, y: float, argument: float, size: float) -> float:
        if method.startswith("next "):
            answer = getattr(family.predictive(size, n, y), method.removeprefix("next "))(argument)
        elif method == "var":
            answer = distribution(n, y).var()
        else:
            answer = getattr(distribution(n, y), method)(argument)
        if math.isnan(answer):
            raise ValueError(f"{family!r} gave NaN for {method} at n = {n}, y = {y}")
        return float(answer)

    kind = KERNELS.get(type(family), Kind.CUSTOM)
    sigma = family.sigma if isinstance(family, Normal) else 1.0
    return unchecked_interval(extreme_kernels.extremes(query, kind, sigma, ask, numbers))
