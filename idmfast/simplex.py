"""Sets of distributions given by probability intervals."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from idmfast._base.persistence import Model
from idmfast._base.shapes import common_shape, read_only
from idmfast._base.types import Array, Label
from idmfast._base.validation import (
    PROBABILITY,
    as_array,
    check_not_above,
    checked_array,
    position_of,
)
from idmfast._kernels.counts import rows as row_kernels
from idmfast._kernels.models import simplex
from idmfast._labels.columns import read_labels
from idmfast._labels.index import Labels
from idmfast._labels.matching import (
    in_order,
    is_labelled,
    labelled_axes,
    per_category,
    require_order,
)
from idmfast._queries.vertices import block_rows
from idmfast.results import Interval, unchecked_interval


class IntervalSimplex(Model):
    """The distributions ``t`` with ``lower <= t <= upper`` and ``sum(t) = 1``.

    The bounds are tightened to what the set reaches.

    Parameters
    ----------
    lower, upper : array_like of shape (..., K), mapping or pandas object
    categories : sequence of labels, optional

    Examples
    --------
    >>> box = IntervalSimplex([0.25, 0.25, 0], [1, 1, 0.25])
    >>> box.upper
    array([0.75, 0.75, 0.25])
    >>> box.expectation([0, 4, 8])
    Interval(lower=1.0, upper=4.0)
    """

    __slots__ = ("_axes", "_lower", "_upper")

    def __init__(self, lower: Any, upper: Any, *, categories: Any = None) -> None:
        given = {"lower": lower, "upper": upper}
        found = (labelled_axes(x, name) for name, x in given.items() if is_labelled(x))
        axes: tuple[Labels, ...] = max(found, key=len, default=())
        if categories is not None:
            axes = (*axes[:-1], read_labels(categories, "categories"))
        raw = [
            in_order(x, axes, name, exact=True) if is_labelled(x) else as_array(x, name)
            for name, x in given.items()
        ]
        low, high = (
            checked_array(x, name, PROBABILITY) for name, x in zip(given, raw, strict=True)
        )
        for name, bound in zip(given, (low, high), strict=True):
            if axes and bound.ndim and not is_labelled(given[name]):
                require_order(axes[-1], name)
        shape = common_shape(lower=low.shape, upper=high.shape)
        if not shape or not shape[-1] or (axes and len(axes[-1]) != shape[-1]):
            raise ValueError(f"lower and upper need one entry per category, got shape {shape}")
        check_not_above(low, high, "lower", "upper")
        low, high = np.broadcast_to(low, shape), np.broadcast_to(high, shape)
        # Bounds that meet in one point, such as ten times 0.1, miss 1 by their own rounding.
        slack = 1e-6 if any(x.dtype == np.float32 for x in raw) else 1e-12
        for name, bound, sign in (("lower", low, 1), ("upper", high, -1)):
            sums = np.asarray(row_kernels.totals(bound))
            if (wrong := sign * (sums - 1) > slack).any():
                flat = int(wrong.argmax())
                where = position_of(flat, sums.shape)
                raise ValueError(f"the set is empty: {name} sums to {sums.flat[flat]}{where}")
        self._axes = axes or (Labels.default(shape[-1]),)
        self._lower, self._upper = map(read_only, simplex.tighten(low, high))

    @property
    def lower(self) -> Array:
        return self._lower.view()

    @property
    def upper(self) -> Array:
        return self._upper.view()

    @property
    def categories(self) -> tuple[Label, ...]:
        return self._axes[-1].as_tuple

    def expectation(self, values: Any = None) -> Interval:
        """The range of ``sum(t * values)``, found greedily after a sort."""
        array = per_category(values, self._axes, "values")
        common_shape(**{"the batch": self._lower.shape[:-1], "values": array.shape[:-1]})
        return unchecked_interval(simplex.expectation(self._lower, self._upper, array))

    def extreme_points(self, chunk: int | None = None) -> Iterator[Array]:
        """Every vertex once, lazily, in blocks of at most `chunk` rows.

        There can be exponentially many. Vertices that differ only by rounding count as one.

        Examples
        --------
        >>> sum(map(len, IntervalSimplex([0.1] * 3, [0.6] * 3).extreme_points()))
        6
        """
        if self._lower.ndim > 1:
            raise ValueError(
                f"extreme_points needs one set, got a batch of {self._lower.shape[:-1]}"
            )
        return self._blocks(block_rows(chunk, len(self._lower)))

    def _blocks(self, rows: int) -> Iterator[Array]:
        stream = simplex.VertexStream(self._lower, self._upper)
        while len(block := stream.take(rows)):
            yield block

    def __repr__(self) -> str:
        return f"IntervalSimplex{repr(unchecked_interval((self._lower, self._upper)))[8:]}"

    def _stored(self) -> dict[str, Any]:
        labels = [(axis.stored(), axis.given_order) for axis in self._axes]
        return {"lower": self._lower, "upper": self._upper, "labels": labels}

    def _restore(self, state: dict[str, Any]) -> None:
        self._lower, self._upper = read_only(state["lower"]), read_only(state["upper"])
        self._axes = tuple(Labels.restored(*axis) for axis in state["labels"])
