"""Sets the numbers of a query, such as `u`, `q`, `level` or a time, against a model's batch.

Labelled groups have no order that a caller could rely on. So a list is never paired off with them:
each of its values is asked of every group, along a new first axis. Labelled numbers pair by label,
and arrays broadcast.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from idmfast._base import frames
from idmfast._base.shapes import common_shape, shape_of
from idmfast._base.types import Numbers, Shape
from idmfast._base.validation import Allowed, checked, show
from idmfast._labels.axes import LastAxes
from idmfast._labels.columns import coded_sequence, read_labels
from idmfast._labels.index import Labels
from idmfast._labels.labelled import is_labelled, read_labelled
from idmfast._labels.matching import Axes, in_order
from idmfast._labels.result_labels import Known, every_axis
from idmfast._labels.spelling import python_label


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range)


def are_labelled(groups: Axes) -> bool:
    return bool(groups) and any(axis is not None and not axis.is_numbering for axis in groups)


def refuse_list(value: Any, groups: Axes, name: str) -> None:
    """For a parameter of the prior, of which a group has only one."""
    if is_list(value) and are_labelled(groups):
        raise ValueError(
            f"{name} is {show(value)}, which could be one value for each group, or several to try "
            f"on them all; pass a mapping or a Series from group to {name}, or build a model for "
            "each value"
        )


def read_query(
    value: Any, axes: Axes, shape: Shape, name: str, allowed: Allowed, further: int = 0
) -> tuple[Numbers, Known]:
    """Checked numbers that broadcast against a result of this shape, and the answer's labels.

    `axes` label the result's last axes. The last `further` of them are no groups, but categories.
    """
    if isinstance(value, float) or type(value) is int:
        return checked(value, name, allowed), axes
    if type(value) is np.ndarray:
        return _broadcasting(checked(value, name, allowed), shape, name), axes
    read = partial(checked, name=name, allowed=allowed)
    return place_query(value, axes, shape, name, read, further, is_list(value))


def place_query(
    value: Any,
    axes: Axes,
    shape: Shape,
    name: str,
    read: Callable[[Any], Numbers],
    further: int,
    is_listed: bool,
) -> tuple[Numbers, Known]:
    """The same with any way to `read` the values, and to tell whether they count as a list."""
    labels: Known = axes
    if further and is_by_group(value, axes, further):
        query = read(in_order(value, axes[:-further], name))
        query = query.reshape(*query.shape, *[1] * further)
    elif is_labelled(value):
        query, labels = read(in_order(value, axes, name)), with_labels_of(value, axes, name)
    elif len(shape_of(query := read(value))) == 1 and is_listed:
        if are_labelled(axes[: len(axes) - further]):
            numbered = (None,) * (len(shape) - len(axes))
            return query.reshape(-1, *[1] * len(shape)), (query.copy(), *numbered, *axes)
        if further and len(query) > 1 and axes[-1] is not None and not axes[-1].given_order:
            raise ValueError(
                f"{name} is {show(value)}, which could be one value for each of {axes[-1]}, or "
                "several to ask of them all; pass a mapping for the first, or for the second a "
                f"column of shape {(len(query), *[1] * len(shape))}"
            )
    return _broadcasting(query, shape, name), labels


def _broadcasting(query: Numbers, shape: Shape, name: str) -> Numbers:
    if shape:
        common_shape(**{"the result": shape, name: shape_of(query)})
    return query


def is_by_group(value: Any, axes: Axes, further: int) -> bool:
    """Whether it has an entry for each group, and not for each of the categories after them."""
    if len(axes) <= further or not is_labelled(value) or frames.is_frame(value):
        return False
    keys = coded_sequence(read_labelled(value).keys, "", tuples=True).labels
    has_groups, has_categories = (
        axis is not None and not len(keys.lacking(axis)) for axis in (axes[-further - 1], axes[-1])
    )
    return has_groups and not has_categories


def with_labels_of(value: Any, axes: Axes, name: str) -> Known:
    """These last axes, with the argument's own labels wherever they have none to match it to."""
    if not is_labelled(value):
        return axes
    labelled = read_labelled(value, axes[-1] if axes else None)
    own = [labelled.keys] if labelled.rows is None else [labelled.rows, labelled.keys]
    known: list[Any] = [*[None] * (len(own) - len(axes)), *axes]
    for back, labels in enumerate(reversed(own), 1):
        if known[-back] is None:
            known[-back] = labels.copy() if frames.is_index(labels) else read_labels(labels, name)
    return tuple(known)


def batch_labels(known: Known, shape: Shape, name: str) -> LastAxes:
    """The labels of an answer, for a model that is made from the query. Empty if it has none."""
    axes: list[Labels] = []
    for axis in every_axis(known, shape)[-len(known) :] if known else ():
        if isinstance(axis, np.ndarray):
            values = axis.tolist() if axis.dtype.kind == "f" else list(map(python_label, axis))
            axis = Labels(values, given_order=False)
        elif not isinstance(axis, Labels):
            axis = read_labels(axis, f"the index of {name}", given_order=False)
        axes.append(axis)
    return () if all(axis.is_plain_numbering for axis in axes) else tuple(axes)
