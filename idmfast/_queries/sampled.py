"""The queries of an uncertain number that is known through draws."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from idmfast._base.shapes import common_shape, float_or_array, shape_of, with_last_axis
from idmfast._base.types import Array, Ends, Numbers, Shape
from idmfast._base.validation import LEVEL, PROBABILITY, THRESHOLD
from idmfast._labels.matching import Axes
from idmfast._labels.queries import read_query
from idmfast._labels.result_labels import Known
from idmfast._queries.sampling_error import proportion_error, quantiles_of
from idmfast.results import Estimate, unchecked_interval

# The most draws that are sorted at a time.
SORTED_VALUES = 2**24


class Found(NamedTuple):
    """An estimate for each member, along the last axis."""

    values: Array
    errors: Array


class End(NamedTuple):
    inner: Array
    outer: Array
    error: Array


class Sampled(ABC):
    """A subclass draws several members for each model, ending with the least and the greatest."""

    __slots__ = ()
    _limits: ClassVar[tuple[float, float]]  # of any such number
    _axes: Axes
    _draws: int

    @property
    @abstractmethod
    def _batch(self) -> Shape: ...

    @property
    @abstractmethod
    def _members(self) -> int: ...

    @property
    @abstractmethod
    def _is_random(self) -> NDArray[np.bool_]: ...

    @abstractmethod
    def _range(self) -> Ends:
        """What no draw can leave, for each model."""

    @abstractmethod
    def _blocks(self, growth: int) -> Iterator[Array]:
        """Of shape (draws, ..., members), with room for arrays `growth` times as large."""

    @abstractmethod
    def _rows(self, start: int, stop: int) -> Array:
        """All draws of these members, which are numbered through the whole batch."""

    @abstractmethod
    def _end(self, found: Found, side: int, limit: float) -> End:
        """The lower end of an answer for side 0, and the upper for 1. It cannot pass `limit`."""

    def cdf(self, u: ArrayLike) -> Estimate:
        """The probability that the unknown quantity is at most `u`, from the draws.

        Parameters
        ----------
        u : float or array_like
            The threshold. It may be :term:`several values`.

        Returns
        -------
        Estimate
            Bounds on the least and the greatest probability over all priors. Their standard error
            allows for a tail without a draw.

        References
        ----------
        [Walley1996]_, for the model; [Agresti1998]_, for the standard error.

        Examples
        --------
        How probable is it that the first category's chance does not exceed the second's?

        >>> from idmfast import IDM
        >>> def lead(theta):
        ...     return theta[..., 0] - theta[..., 1]
        >>> draws = IDM([5, 1, 2]).simulate(lead, shape="quasilinear", rng=0)
        >>> round(draws.cdf(0).outer, 2)
        Interval(lower=0.01, upper=0.23)
        """
        return self._tail(u, is_above=False)

    def sf(self, u: ArrayLike) -> Estimate:
        """The probability that the unknown quantity exceeds `u`, from the draws.

        Parameters
        ----------
        u : float or array_like
            The threshold. It may be :term:`several values`.

        Returns
        -------
        Estimate
            Bounds on the least and the greatest probability over all priors. Their standard error
            allows for a tail without a draw.
        """
        return self._tail(u, is_above=True)

    def quantile(self, q: ArrayLike) -> Estimate:
        """The value that the unknown quantity stays at or below with probability `q`.

        Parameters
        ----------
        q : float or array_like
            The probability below the quantile, from 0 to 1. It may be :term:`several values`.

        Returns
        -------
        Estimate
            Bounds on the least and the greatest quantile over all priors. With under about a dozen
            draws beyond it, the standard error reaches to the end of the quantity's range.
        """
        below, labels = read_query(q, self._axes, self._batch, "q", PROBABILITY)
        (found,) = self._quantiles(below)
        return self._estimate(found, found, self._limits, labels)

    def credible_interval(self, *, level: ArrayLike = 0.95) -> Estimate:
        """A range that contains the unknown quantity with probability at least `level`.

        Under every prior, this :term:`credible interval` leaves at most ``(1 - level) / 2`` on each
        side, up to the error of the draws.

        Parameters
        ----------
        level : float or array_like, default 0.95
            The :term:`level`. It may be :term:`several values`.

        Returns
        -------
        Estimate
            The ends of the credible interval, with a standard error as for `quantile`.

        References
        ----------
        [Walley1991]_; [Walley1996]_.

        Examples
        --------
        By how much does the first category's chance exceed the second's?

        >>> from idmfast import IDM
        >>> def lead(theta):
        ...     return theta[..., 0] - theta[..., 1]
        >>> draws = IDM([50, 10, 20]).simulate(lead, shape="quasilinear", rng=0)
        >>> round(draws.credible_interval().outer, 1)
        Interval(lower=0.3, upper=0.7)
        """
        inside, labels = read_query(level, self._axes, self._batch, "level", LEVEL)
        low, high = self._quantiles((1 - inside) / 2, (1 + inside) / 2)
        return self._estimate(low, high, self._limits, labels)

    def _tail(self, u: ArrayLike, is_above: bool) -> Estimate:
        threshold, labels = read_query(u, self._axes, self._batch, "u", THRESHOLD)
        shape = common_shape(**{"the batch": self._batch, "u": shape_of(threshold)})
        new_axes = tuple(range(1, 1 + len(shape) - len(self._batch)))
        is_in_tail = np.greater if is_above else np.less_equal
        in_tail: Any = 0
        present: Any = 0
        for block in self._blocks(growth=math.prod(shape_of(threshold))):
            values = np.expand_dims(block, new_axes)
            in_tail += _count(is_in_tail(values, with_last_axis(threshold)))
            present += _count(~np.isnan(values))
        with np.errstate(invalid="ignore"):
            shares = in_tail / present
        if not is_above:  # the greatest value is the least often below
            shares[..., -2:] = shares[..., :-3:-1].copy()
        found = Found(shares, proportion_error(shares, present) * self._is_random[..., None])
        return self._estimate(found, found, (0.0, 1.0), labels)

    def _quantiles(self, *levels: Numbers) -> list[Found]:
        members, size = self._members, math.prod(self._batch) * self._members
        shape = (*common_shape(**{"the batch": self._batch, "q": shape_of(levels[0])}), members)
        rows, below, low, high = np.broadcast_arrays(
            np.arange(size).reshape(*self._batch, members),
            np.stack([np.broadcast_to(with_last_axis(x), shape) for x in levels]),
            *map(with_last_axis, self._range()),
        )
        values, errors = np.empty(rows.shape), np.empty(rows.shape)
        step = max(SORTED_VALUES // self._draws, 1)
        for start in range(0, size, step):
            here = (rows >= start) & (rows < start + step)
            draws, limits = self._rows(start, min(start + step, size)), (low[here], high[here])
            values[here], errors[here] = quantiles_of(
                draws, rows[here] - start, below[here], limits
            )
        return list(map(Found, values, np.where(self._is_random[..., None], errors, 0)))

    def _estimate(
        self, low: Found, high: Found, limits: tuple[float, float], labels: Known
    ) -> Estimate:
        ends = self._end(low, 0, limits[0]), self._end(high, 1, limits[1])
        inner, outer, errors = (
            (float_or_array(lower), float_or_array(upper))
            for lower, upper in zip(*ends, strict=True)
        )
        return Estimate(
            unchecked_interval(inner, labels),
            unchecked_interval(outer, labels),
            float_or_array(np.maximum(*errors)),
        )


def _count(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Along the first axis, which is shorter than 2^16. Narrow sums are several times quicker."""
    return np.asarray(flags.view(np.uint8).sum(0, np.uint16), np.intp)
