"""Quantities with a least and a greatest member in stochastic order, which can be compared."""

import math
from typing import Any, NamedTuple

import numpy as np

from idmfast._base.types import Numbers, Shape
from idmfast._base.validation import show
from idmfast._kernels.comparison.variables import MemberList
from idmfast._labels.axes import LastAxes, filled_axes
from idmfast._labels.index import Labels
from idmfast._labels.matching import Axes, entry_positions, known_positions
from idmfast._labels.queries import are_labelled


class Members(NamedTuple):
    """A model takes part by defining ``__idmfast_members__()``, which returns this."""

    flat: MemberList
    shape: Shape
    labels: LastAxes  # those that the caller gave
    support: tuple[float, float]  # of the whole batch
    is_list: bool = False  # whether the batch is one model, asked about a list of times


# The verbs that lead from another model to one that has members.
LEADS = {
    "freeze": ". Use .freeze().chance(event)",
    "to_idm": ". Use .chance(node)",
    "at": ". Use .at(t)",
    "conditional": ". Use .chance(event)",
}


def members_of(model: Any, name: str) -> Members:
    if not hasattr(model, "__idmfast_members__"):
        advice = (text for verb, text in LEADS.items() if hasattr(type(model), verb))
        raise TypeError(
            f"{name} must be an IBM, an ImpreciseMean, or a survival chance from "
            f"ImpreciseSurvival.at(t); got {show(model)}{next(advice, '')}"
        )
    return model.__idmfast_members__()


def numbered(shape: Shape) -> Numbers:
    """Flat positions, as the kernels take them."""
    return np.arange(math.prod(shape), dtype=float).reshape(shape)


def given_labels(axes: Axes) -> LastAxes:
    """Of the last axes, as far as all have labels and any of them is more than a numbering."""
    labels: list[Labels] = []
    for axis in reversed(axes):
        if axis is None:
            break
        labels.insert(0, axis)
    return () if all(x.is_plain_numbering for x in labels) else tuple(labels)


def paired(first: Members, second: Members, name: str) -> tuple[Numbers, Numbers, LastAxes]:
    """The flat positions in each that meet, and the result's labels. `name` is the second's."""
    mine, theirs = _places(first, second), _places(second, first)
    axes: Axes = filled_axes(mine.shape, first.labels)
    labels = list(reversed(first.labels))
    for back, own in enumerate(reversed(second.labels), 1):
        wanted, has_labels = axes[-back] if back <= len(axes) else None, back <= len(first.labels)
        # An unlabelled batch goes by position, unless the other's labels are positions too.
        if wanted is not None and (
            has_labels or (len(own) == len(wanted) and not wanted.lacking(own))
        ):
            known_positions(own, wanted, name)
            order = entry_positions(own, wanted, name)
            theirs, own = (
                theirs.take(order, -back),
                own.take(order) if wanted.is_numbering else wanted,
            )
        labels[back - 1 : back] = [own]
    return mine, theirs, tuple(reversed(labels))


def _places(members: Members, other: Members) -> Numbers:
    """A list of times meets each of the other's labelled groups, as it would in a query."""
    places = numbered(members.shape)
    return (
        places[:, None]
        if members.is_list and not members.labels and are_labelled(other.labels)
        else places
    )
