"""What queries return."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from idmfast._numbers import THRESHOLD, check_not_above, checked, common_shape, plain, shape_of
from idmfast._types import Ends, Numbers, Shape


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
        low, high = (plain(np.array(np.broadcast_to(end, shape))) for end in ends)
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
            return plain(np.subtract(upper, lower, out=np.zeros(self.shape), where=lower != upper))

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
        return interval((plain(self.lower[index]), plain(self.upper[index])))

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

    def __repr__(self) -> str:
        if not self.shape:
            return f"Interval(lower={self.lower!r}, upper={self.upper!r})"
        lower, upper = (
            np.array2string(end, separator=", ", threshold=24, prefix="Interval(lower=")
            for end in self
        )
        gap = "\n" + " " * 9 if len(lower) > 30 or "\n" in lower else " "
        return f"Interval(lower={lower},{gap}upper={upper})"


def interval(ends: Ends) -> Interval:
    """Wrap the ends that a kernel returned, without checking or copying them."""
    result = object.__new__(Interval)
    result._ends = ends
    return result
