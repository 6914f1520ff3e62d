"""Reads the ranges of y and n that make a prior box."""

from collections.abc import Callable
from typing import Any

from idmfast._base.shapes import common_shape, read_only_copy, shape_of
from idmfast._base.types import Ends
from idmfast._base.validation import Allowed, check_not_above, checked, show
from idmfast._labels.axes import LastAxes
from idmfast._labels.labelled import is_labelled
from idmfast._labels.matching import in_order, labelled_axes
from idmfast._labels.queries import refuse_list
from idmfast.results import Interval


def read_range(value: Any, name: str, allowed: Allowed, labels: LastAxes) -> tuple[Ends, LastAxes]:
    """Also the labels of the last axes, with any that the value adds."""
    refuse_listed_range(value, name, lambda ends: read_range(ends, name, allowed, ()))
    ends = []
    for end in ends_of(value, name):
        refuse_list(end, labels, name)
        end, labels = adopt_labels(end, labels, name)
        end = checked(end, name, allowed)
        ends.append(read_only_copy(end, shape_of(end)))
    lower, upper = ends
    common_shape(**{f"lower {name}": shape_of(lower), f"upper {name}": shape_of(upper)})
    check_not_above(lower, upper, f"the lower end of {name}", "the upper")
    return (lower, upper), labels


def ends_of(value: Any, name: str) -> tuple[Any, Any]:
    """A point is both ends."""
    if not isinstance(value, tuple | Interval):
        return value, value
    if len(ends := tuple(value)) != 2:
        raise ValueError(f"a tuple for {name} is (lower, upper), got {show(value)}; use an array")
    return ends[0], ends[1]


def refuse_listed_range(value: Any, name: str, read_ends: Callable[[Any], object]) -> None:
    """JSON and YAML turn a tuple into a list, which would pass for two precise priors."""
    if not isinstance(value, list) or len(value) != 2:
        return
    try:
        read_ends(tuple(value))
    except (ValueError, TypeError):
        return
    raise ValueError(
        f"{name} is a list of two, {show(value)}, which could be a range or a batch; use a tuple "
        "for the range (lower, upper), or a NumPy array for two models"
    )


def adopt_labels(value: Any, labels: LastAxes, name: str) -> tuple[Any, LastAxes]:
    """An argument in the order of these last axes, which take its labels where they have none."""
    if not is_labelled(value):
        return value, labels
    own = labelled_axes(value, name)
    labels = (*own[: max(len(own) - len(labels), 0)], *labels)
    return in_order(value, labels, name, exact=True), labels
