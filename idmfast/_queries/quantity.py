"""The queries that every uncertain real number answers."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, Generic, TypeVar

from numpy.typing import ArrayLike

from idmfast._base.types import Ends, Numbers, Shape
from idmfast._base.validation import LEVEL, PROBABILITY, THRESHOLD, Allowed, one_number
from idmfast._kernels.special.distributions import Tail
from idmfast._labels.axes import filled_axes, group_cells
from idmfast._labels.grouped import Grouped
from idmfast._labels.matching import Axes
from idmfast._labels.queries import read_query
from idmfast._labels.result_labels import Known
from idmfast._queries.summary import frame
from idmfast.results import Interval, unchecked_interval

Answer = TypeVar("Answer")


class Quantity(Grouped, Generic[Answer]):
    """A subclass supplies the kernels, and changes `_answer` if that is no Interval."""

    __slots__ = ()

    @property
    def _answer_shape(self) -> Shape:
        return self.shape

    @property
    def _category_axes(self) -> int:
        """How many axes an answer has after those of the batch."""
        return 0

    @property
    def _axes(self) -> Axes:
        """Of an answer. By default the parts have the `labels` of the last ones."""
        return filled_axes(self._answer_shape, self._parts.labels)

    @property
    def _batch_axes(self) -> Axes:
        return self._axes[: len(self.shape)]

    def _answer(self, ends: Ends, labels: Known) -> Answer:
        return unchecked_interval(ends, labels)  # type: ignore[return-value]

    @abstractmethod
    def _tail(self, u: Numbers, tail: Tail) -> Ends: ...

    @abstractmethod
    def _quantiles(self, below: Numbers, two_sided: bool) -> Ends:
        """The least quantile and the greatest, which if `two_sided` has that much above it."""

    def cdf(self, u: ArrayLike) -> Answer:
        """The probability that the unknown quantity is at most `u`.

        The quantity is what the model is about, such as a :term:`chance`, a mean,
        a ratio or a difference.

        Parameters
        ----------
        u : float or array_like
            The threshold. It may be :term:`several values`.

        Returns
        -------
        Interval
            The least and the greatest probability over all priors. A model with only one prior
            gives a float or an array.

        See Also
        --------
        sf : The other tail, which keeps its digits where ``1 - cdf`` would round to 0.

        References
        ----------
        [Walley1991]_, for bounds over a set of priors.

        Examples
        --------
        Is the average of all ratings at most 4, given six of them?

        >>> from idmfast import ImpreciseMean
        >>> round(ImpreciseMean([4, 5, 3, 4, 4, 2], support=(1, 5)).cdf(4), 3)
        Interval(lower=0.468, upper=0.99)
        """
        threshold, labels = self._query(u, "u", THRESHOLD)
        return self._answer(self._tail(threshold, Tail.BELOW), labels)

    def sf(self, u: ArrayLike) -> Answer:
        """The probability that the unknown quantity exceeds `u`, accurate in small tails.

        Parameters
        ----------
        u : float or array_like
            The threshold. It may be :term:`several values`.

        Returns
        -------
        Interval
            The least and the greatest probability over all priors. A model with only one prior
            gives a float or an array.
        """
        threshold, labels = self._query(u, "u", THRESHOLD)
        return self._answer(self._tail(threshold, Tail.ABOVE), labels)

    def quantile(self, q: ArrayLike) -> Answer:
        """The value that the unknown quantity stays at or below with probability `q`.

        Parameters
        ----------
        q : float or array_like
            The probability below the quantile, from 0 to 1. It may be :term:`several values`.

        Returns
        -------
        Interval
            The least and the greatest quantile over all priors. A model with only one prior gives a
            float or an array.
        """
        below, labels = self._query(q, "q", PROBABILITY)
        return self._answer(self._quantiles(below, two_sided=False), labels)

    def credible_interval(self, *, level: ArrayLike = 0.95) -> Interval:
        """A range that contains the unknown quantity with probability at least `level`.

        Under every prior, this :term:`credible interval` leaves at most ``(1 - level) / 2`` on each
        side. It allows for sampling error, so it is the error bar to report.

        Parameters
        ----------
        level : float or array_like, default 0.95
            The :term:`level`. It may be :term:`several values`.

        Returns
        -------
        Interval
            The ends of the credible interval.

        References
        ----------
        [Walley1991]_; [Walley1996]_.

        Examples
        --------
        Where does the average of all ratings lie, with probability at least 90%?

        >>> from idmfast import ImpreciseMean
        >>> rating = ImpreciseMean([4, 5, 3, 4, 4, 2], support=(1, 5))
        >>> round(rating.credible_interval(level=0.9), 2)
        Interval(lower=2.19, upper=4.5)
        """
        inside, labels = self._query(level, "level", LEVEL)
        return unchecked_interval(self._quantiles((1 - inside) / 2, two_sided=True), labels)

    def _summary(self, level: float, **columns: Any) -> Any:
        """A row for each group, with these columns and the credible interval."""
        credible = self.credible_interval(level=one_number(level, "level", LEVEL))
        groups = group_cells(self._axes, self.shape)
        return frame({"group": groups, **columns, "credible": credible})

    def _query(self, value: ArrayLike, name: str, allowed: Allowed) -> tuple[Numbers, Known]:
        axes = self._axes
        return read_query(value, axes, self._answer_shape, name, allowed, self._category_axes)

    def _shown(self) -> dict[str, Any]:
        return {"median": self.quantile(0.5), "95% credible": self.credible_interval()}


def tail_levels(below: Numbers, two_sided: bool) -> tuple[Numbers, Numbers, Numbers]:
    """Below the least quantile, and below and above the greatest, which keeps that one exact."""
    return (below, 1 - below, below) if two_sided else (below, below, 1 - below)
