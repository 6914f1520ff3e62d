"""What queries return."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from idmfast._base.html import array_table
from idmfast._base.shapes import common_shape, float_or_array, shape_of
from idmfast._base.types import Array, Ends, Numbers, Shape
from idmfast._base.validation import THRESHOLD, check_not_above, checked


class Interval:
    """A lower and an upper bound, or arrays of them.

    It unpacks as a pair but is no tuple: indexing selects from the batch, and ``<`` raises,
    because overlapping intervals have no order.

    Examples
    --------
    >>> bounds = Interval([0.25, 0.5], [0.5, 1.0])
    >>> lower, upper = bounds[1]
    >>> lower, upper
    (0.5, 1.0)
    >>> bounds.width
    array([0.25, 0.5 ])
    >>> 0.3 in bounds[0]
    True
    """

    __slots__ = ("_ends",)
    __array_ufunc__ = None  # so that `array < interval` raises too
    _ends: Ends

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        ends = checked(lower, "lower", THRESHOLD), checked(upper, "upper", THRESHOLD)
        shape = common_shape(lower=shape_of(ends[0]), upper=shape_of(ends[1]))
        check_not_above(*ends, "lower", "upper")
        low, high = (float_or_array(np.array(np.broadcast_to(end, shape))) for end in ends)
        self._ends = low, high

    @property
    def lower(self) -> Numbers:
        return self._ends[0]

    @property
    def upper(self) -> Numbers:
        return self._ends[1]

    @property
    def shape(self) -> Shape:
        return shape_of(self.lower)

    @property
    def width(self) -> Numbers:
        """``upper - lower``; 0 for equal ends, infinite ones too."""
        lower, upper = self
        with np.errstate(over="ignore"):
            return float_or_array(
                np.subtract(upper, lower, out=np.zeros(self.shape), where=lower != upper)
            )

    def contains(self, value: ArrayLike) -> Any:
        """Whether ``lower <= value <= upper``, elementwise."""
        point = checked(value, "value", THRESHOLD)
        return (self.lower <= point) & (point <= self.upper)

    def __contains__(self, value: ArrayLike) -> bool:
        return bool(np.all(self.contains(value)))

    def __iter__(self) -> Iterator[Numbers]:
        return iter(self._ends)

    def __getitem__(self, index: Any) -> "Interval":
        if not self.shape:
            raise TypeError("indexing selects from a batch; use .lower and .upper for the ends")
        return unchecked_interval(
            (float_or_array(self.lower[index]), float_or_array(self.upper[index]))
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._ends, dtype=dtype)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Interval):
            return NotImplemented
        return np.array_equal(self.lower, other.lower) and np.array_equal(self.upper, other.upper)

    def __hash__(self) -> int:
        return hash(self._ends)

    def __reduce__(self) -> tuple[type["Interval"], Ends]:
        return Interval, self._ends

    def _repr_html_(self) -> str:
        return array_table("Interval", lower=self.lower, upper=self.upper)

    def __repr__(self) -> str:
        if not self.shape:
            return f"Interval(lower={self.lower!r}, upper={self.upper!r})"
        lower, upper = (
            np.array2string(end, separator=", ", threshold=24, prefix="Interval(lower=")
            for end in self
        )
        gap = "\n" + " " * 9 if len(lower) > 30 or "\n" in lower else " "
        return f"Interval(lower={lower},{gap}upper={upper})"


def unchecked_interval(ends: Ends) -> Interval:
    """Wrap the ends that a kernel returned, without checking or copying them."""
    result = object.__new__(Interval)
    result._ends = ends
    return result


@dataclass(frozen=True, slots=True)
class _Enclosure:
    inner: Interval
    outer: Interval

    @property
    def lower(self) -> Numbers:
        """The lower end of `outer`."""
        return self.outer.lower

    @property
    def upper(self) -> Numbers:
        """The upper end of `outer`."""
        return self.outer.upper

    @property
    def gap(self) -> Numbers:
        """The larger distance between an end of `inner` and the same end of `outer`."""
        below = unchecked_interval((self.outer.lower, self.inner.lower)).width
        return float_or_array(
            np.maximum(below, unchecked_interval((self.inner.upper, self.outer.upper)).width)
        )

    def _repr_html_(self) -> str:
        lower, upper = self.inner
        ends = {"outer_lower": self.lower, "inner_lower": lower, "inner_upper": upper}
        return array_table(type(self).__name__, **ends, outer_upper=self.upper)

    def __iter__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} does not unpack; choose .inner or .outer")

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), tuple(getattr(self, item.name) for item in fields(self))


@dataclass(frozen=True, slots=True)
class Bracket(_Enclosure):
    """Where the exact bounds are out of reach, two intervals that enclose them.

    Some prior attains or approaches each end of `inner`, and no prior leaves `outer`.
    Indexing selects from the batch.

    Examples
    --------
    >>> Bracket(Interval(1, 2), Interval(0.5, 2)).gap
    0.5
    """

    def __getitem__(self, index: Any) -> "Bracket":
        return Bracket(self.inner[index], self.outer[index])


@dataclass(frozen=True, slots=True)
class Optimum(Bracket):
    """A `Bracket` with the prior means ``t`` that attain the ends of `inner`."""

    argmin: Array = field(repr=False, compare=False)
    argmax: Array = field(repr=False, compare=False)

    def __getitem__(self, index: Any) -> "Optimum":
        rows = (*np.index_exp[index], slice(None))
        return Optimum(self.inner[index], self.outer[index], self.argmin[rows], self.argmax[rows])


@dataclass(frozen=True, slots=True)
class Estimate(_Enclosure):
    """Like a `Bracket`, but from sampling, and so without its guarantee.

    `stderr` is the largest standard error among the ends that were estimated. It is infinite where
    the draws cannot bound the error.
    """

    stderr: Numbers = field(compare=False)

    def __getitem__(self, index: Any) -> "Estimate":
        return Estimate(self.inner[index], self.outer[index], float_or_array(self.stderr[index]))
