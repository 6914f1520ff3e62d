"""Matches labelled arguments to the categories or groups of a model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from idmfast._labels import ABSENT, Labels, read_labels
from idmfast._numbers import FINITE, Allowed, checked, checked_array, show
from idmfast._types import Array, Numbers, Positions, is_pandas, is_sparse


def is_labelled(value: Any) -> bool:
    if type(value) is np.ndarray or is_sparse(value):  # a dok_array is a dict
        return False
    return isinstance(value, Mapping) or is_pandas(value, "Series", "DataFrame")


def last_axis(value: Any) -> tuple[Any, Any]:
    """The labels of a mapping, a Series or a DataFrame's columns, and the bare values."""
    if isinstance(value, Mapping):
        return list(value), list(value.values())
    return (value.columns if value.ndim == 2 else value.index), value


def known_positions(labels: Labels, among: Labels, name: str) -> Positions:
    positions = among.positions_of(labels)
    if positions.min(initial=0) == ABSENT:
        refuse_unknown(labels[int(np.argmin(positions))], among, name)
    return positions


def refuse_unknown(label: Any, among: Labels, name: str, where: str = "") -> None:
    raise ValueError(f"{name} has the unknown label {show(label)}{where}; the labels are {among}")


def require_order(categories: Labels, name: str) -> None:
    if not categories.given_order:
        raise ValueError(
            f"{name} must be a mapping or a pandas object, because the order of the categories "
            f"{categories} was inferred; to match by position, give that order as categories="
        )


def by_label(value: Any, labels: Labels, name: str, allowed: Allowed) -> Array:
    """Labelled numbers, with a last axis in the order of `labels`. Further labels are ignored."""
    keys, values = last_axis(value)
    own = read_labels(keys, name)
    array = checked_array(values, name, allowed)
    if isinstance(value, Mapping):
        array = np.moveaxis(array, 0, -1)
    positions = own.positions_of(labels)
    if positions.min(initial=0) == ABSENT:
        raise ValueError(f"{name} has no entry for {show(labels[int(np.argmin(positions))])}")
    return array[..., positions]


def along(value: Any, labels: Labels | None, name: str, allowed: Allowed) -> Numbers:
    """Numbers that broadcast against a last axis, by label if both have labels."""
    if labels is not None and type(value) is not float and is_labelled(value):
        return by_label(value, labels, name, allowed)
    return checked(value, name, allowed)


def per_category(
    values: Any,
    categories: Labels,
    name: str,
    allowed: Allowed = FINITE,
    groups: Labels | None = None,
) -> Array:
    """One number for each category, on a last axis. None takes the labels themselves."""
    if groups is not None and is_pandas(values, "DataFrame"):
        rows = by_label(values.T, groups, name, allowed).T
        values = type(values)(rows, columns=values.columns)
    if values is None:
        try:
            return checked_array(categories.as_array(), "the categories", allowed)
        except TypeError:
            raise TypeError(f"pass {name}: the categories {categories} are not numbers") from None
    if is_labelled(values):
        return by_label(values, categories, name, allowed)
    array = checked_array(values, name, allowed)
    require_order(categories, name)
    if array.shape[-1:] != (len(categories),):
        raise ValueError(
            f"{name} must have one entry for each of the {len(categories)} categories on its "
            f"last axis, got shape {array.shape}"
        )
    return array


def align_series(**arguments: Any) -> tuple[list[Any], Any]:
    """Order the pandas objects among paired arguments like the first, and return that too."""
    aligned, first, first_name = [], None, ""
    for name, value in arguments.items():
        if is_pandas(value, "Series", "DataFrame"):
            if first is None:
                first, first_name = value, name
            elif value.ndim != first.ndim or not all(map(_same_labels, value.axes, first.axes)):
                raise ValueError(
                    f"{name} and {first_name} have different pandas labels, so they cannot be "
                    "matched by label; pass .to_numpy() to pair them by position"
                )
            elif not all(
                own.equals(axis) for own, axis in zip(value.axes, first.axes, strict=True)
            ):
                value = value.reindex_like(first)
        aligned.append(value)
    return aligned, first


def _same_labels(one: Any, other: Any) -> bool:
    return one.equals(other) or (
        len(one) == len(other) and one.is_unique and other.is_unique and one.isin(other).all()
    )
