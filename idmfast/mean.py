"""Non-parametric inference on a mean."""

from __future__ import annotations

from copy import copy
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from idmfast._base.shapes import common_shape, float_or_array, groups_repr, read_only, rows_of
from idmfast._base.types import Array, Ends, Numbers, Positions, Shape
from idmfast._base.validation import (
    COUNT,
    FINITE,
    LEVEL,
    one_number,
)
from idmfast._counts.counts import Counts
from idmfast._counts.measurements import Sample, read_sample
from idmfast._counts.strength import Strength, strength_of_new_groups
from idmfast._kernels.chance import means
from idmfast._kernels.counts import counting
from idmfast._kernels.runtime import arrays
from idmfast._kernels.special.distributions import Tail
from idmfast._labels.axes import LastAxes, group_column
from idmfast._labels.matching import Axes, per_category
from idmfast._labels.queries import batch_labels, with_labels_of
from idmfast._labels.result_labels import Known
from idmfast._queries.members import Members, given_labels, numbered
from idmfast._queries.quantity import Answer, Quantity
from idmfast._queries.summary import frame
from idmfast.results import Interval, labelled, unchecked_interval

__all__ = ["DirichletMean", "ImpreciseMean"]


# With less weight than this, or a support nearer to 0, a plain weighted sum could underflow.
LEAST_PLAIN_WEIGHT = 1e-30
LEAST_PLAIN_VALUE = 1e-250


class _Mean(Quantity[Answer]):
    """A sample is sorted into counts only when more than its expectation is asked for."""

    __slots__ = ("_batch", "_expected", "_s", "_shape", "_source")

    def _set(self, counts: Counts, s: Numbers, values: Array, expected: Ends | None) -> None:
        self._source: Sample | tuple[Counts, Array] = counts, read_only(values)
        self._batch, self._s, self._expected = counts, s, expected
        self._shape = common_shape(counts=counts.batch, values=values.shape[:-1])

    @property
    def _tally(self) -> tuple[Counts, Array]:
        source = self._source
        if isinstance(source, Sample):  # threads that race here store equal results
            counts, values = source.tally()
            self._source = source = counts.broadcast(self._shape), read_only(values)
        return source

    @property
    def _operands(self) -> tuple[Any, Array, Numbers]:
        counts, values = self._tally
        return counts.table.rows, values, self._s

    @property
    def shape(self) -> Shape:
        """The shape of the :term:`batch`; ``()`` for a single model."""
        return self._shape

    def expectation(self) -> Answer:
        """The expected value of the population mean, and so of the next observation.

        The width shows only how much the prior matters. It is no error bar for the mean: for that,
        use `credible_interval`.

        Returns
        -------
        Interval, float or ndarray
            The least and the greatest expectation over all priors. A `DirichletMean` has one prior,
            and gives plain numbers.

        References
        ----------
        [Bernard2001]_.

        Examples
        --------
        How many stars, from 1 to 5, can we expect from the next review?

        >>> ImpreciseMean([4, 5, 3, 4, 4, 2], support=(1, 5)).expectation()
        Interval(lower=3.0, upper=4.0)
        """
        if self._expected is None:
            counts, values = self._tally
            table = counts.table
            ends = counting.expectation(table.rows, table.total, values, self._s)
            return self._answer(ends, self._axes)
        lower, upper = map(copy, self._expected)
        return self._answer((lower, upper), self._axes)

    def summary(self, *, level: float = 0.95) -> Any:
        """A table of the expectation and the credible interval of each group's mean.

        Parameters
        ----------
        level : float, default 0.95
            The :term:`level` of the credible intervals.

        Returns
        -------
        pandas.DataFrame
            A row for each ``group``, with the ``total`` weight of its observations,
            ``expectation_lower``, ``expectation_upper``, ``credible_lower`` and ``credible_upper``.
            A `DirichletMean` has a single ``expectation``.
        """
        return frame(
            {
                "group": group_column(self._axes, self.shape),
                "total": self._batch.table.total,
                "expectation": self.expectation(),
                "credible": self.credible_interval(level=one_number(level, "level", LEVEL)),
            }
        )

    def _selected(self, positions: Positions, labels: LastAxes) -> Self:
        counts, values = self._tally
        counts = counts.broadcast(self.shape).selected(positions, labels)
        values = rows_of(values, self.shape, positions, 1) if values.ndim > 1 else values
        expected = self._expected
        if expected is not None:
            lower, upper = (rows_of(end, self.shape, positions) for end in expected)
            expected = lower, upper
        return self._of(counts, rows_of(self._s, self.shape, positions), values, expected)

    @classmethod
    def _of(cls, counts: Counts, s: Numbers, values: Array, expected: Ends | None = None) -> Self:
        model = object.__new__(cls)
        model._set(counts, s, values, expected)
        return model

    @property
    def _axes(self) -> Axes:
        same = self.shape == self._batch.batch
        return self._batch.batch_axes if same else (None,) * len(self.shape)

    def _tail(self, u: Numbers, tail: Tail) -> Ends:
        return means.tail(*self._operands, u, tail)

    def _quantiles(self, below_start: Numbers, below_end: Numbers, above_end: Numbers) -> Ends:
        return means.quantiles(*self._operands, below_start, below_end, above_end)

    def __repr__(self) -> str:
        groups = groups_repr(self.shape)
        source = self._source
        values = source.support if isinstance(source, Sample) else source[1]
        low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
        total = np.sum(self._batch.table.total)
        return f"{type(self).__name__}(<{groups}total {total:,.10g}, from {low:g} to {high:g}>)"

    def _stored(self) -> dict[str, Any]:
        counts, values = self._tally
        return {**counts.stored(), "s": self._s, "values": values, "expected": self._expected}

    def _restore(self, state: dict[str, Any]) -> None:
        self._set(Counts.restored(state), state["s"], state["values"], state.get("expected"))


class ImpreciseMean(_Mean[Interval]):
    """The mean of a population, with no assumption about its distribution except the range.

    This is the `IDM` with a category for each possible value. The mean is ``sum(y_k theta_k)``,
    where ``theta_k`` is the :term:`chance` of the value ``y_k``. It is lowest with `s` on the least
    possible value, and highest with `s` on the greatest. Its distribution comes from quadrature,
    never from sampling.

    Parameters
    ----------
    sample : array_like of shape (n,)
        The observed numbers. None or NaN is :term:`missing data`.
    support : (float, float)
        The least and the greatest possible value. Both must be finite, or nothing could be
        concluded.
    s : float or array_like, default 2
        The :term:`prior strength`. An array broadcasts against the :term:`batch`, and a mapping is
        matched to labelled groups, which refuse a list.
    by, weights, missing
        As in `IDM.from_observations`.

    See Also
    --------
    IDM.mean_of : The same model, from values that are already counted.
    ImpreciseQuantile : A median or a percentile, which needs no range.
    compare : The difference between two means.

    References
    ----------
    [Bernard2001]_.

    Examples
    --------
    Six customers gave from 1 to 5 stars. What can we expect from the next one?

    >>> rating = ImpreciseMean([4, 5, 3, 4, 4, 2], support=(1, 5))
    >>> rating.expectation()
    Interval(lower=3.0, upper=4.0)

    And what would the average be if every customer gave a rating?

    >>> round(rating.credible_interval(), 2)
    Interval(lower=2.05, upper=4.58)
    """

    __slots__ = ()

    def __init__(
        self,
        sample: ArrayLike,
        *,
        support: Any,
        s: ArrayLike = 2,
        by: Any = None,
        weights: ArrayLike | None = None,
        missing: str = "conservative",
    ) -> None:
        read = read_sample(sample, support, FINITE, by, weights, missing)
        self._batch, strength = Strength.read(s, read.totals)
        self._source, self._s, self._shape = read, strength.s, self._batch.batch
        weight, (high, low) = self._batch.table.total + self._s, read.sums
        least, most = read.support.tolist()
        is_tiny = max(-least, most) < LEAST_PLAIN_VALUE
        if is_tiny or not arrays.all_within(np.asarray(weight), LEAST_PLAIN_WEIGHT, COUNT.high):
            counts, values = self._tally  # which refuses too great a count
            self._set(counts, self._s, values, None)
            return
        lower, upper = (
            float_or_array(
                np.minimum(np.maximum((high + self._s * end + low) / weight, least), most)
            )
            for end in (least, most)
        )
        self._expected = lower, upper

    def quantile(self, q: ArrayLike) -> Interval:
        """The value that the population *mean* stays at or below with probability `q`.

        For a percentile of the values themselves, use `ImpreciseQuantile`.

        Parameters
        ----------
        q : float or array_like
            The probability below the quantile, from 0 to 1. It may be :term:`several values`.

        Returns
        -------
        Interval
            The least and the greatest quantile over all priors.
        """
        return super().quantile(q)

    def __idmfast_members__(self) -> Members:
        flat, values = means.members(*self._operands, numbered(self.shape)), self._tally[1]
        support = float(values.min()), float(values.max())
        return Members(flat, self.shape, given_labels(self._axes), support)

    def _answer(self, ends: Ends, labels: Known) -> Interval:
        return unchecked_interval(ends, labels)

    def _vacuous(self) -> Self | None:
        counts, values = self._tally
        if values.ndim > 1:
            return None
        return self._of(counts.without_data(), strength_of_new_groups(self._s), values)


class DirichletMean(_Mean[Numbers]):
    """The mean of a population under one Dirichlet prior.

    It comes from `Dirichlet.mean_of`. It has the queries of `ImpreciseMean`, but answers with plain
    numbers where that gives bounds.

    References
    ----------
    [Bernard2001]_, for the mean as a weighted sum of Dirichlet chances.

    Examples
    --------
    Under a posterior over one, two and three stars, what is the expected average rating? And how
    probable is it that the average exceeds 2?

    >>> from idmfast import Dirichlet
    >>> rating = Dirichlet([2, 3, 5], categories=[1, 2, 3]).mean_of()
    >>> round(rating.expectation(), 3), round(rating.sf(2), 3)
    (2.3, 0.891)
    """

    __slots__ = ()

    def _answer(self, ends: Ends, labels: Known) -> Numbers:
        return ends[0]


Mean = TypeVar("Mean", ImpreciseMean, DirichletMean)


def mean_over(kind: type[Mean], counts: Counts, s: Numbers, values: Any) -> Mean:
    """The mean of a value for each category of counts that are already read."""
    array, batch, labels = _read_values(counts, values)
    if batch != counts.batch and (axes := batch_labels(labels, batch, "values")):
        counts = counts.spread(batch, axes)
    return kind._of(counts, s, array.copy())


def expectation_over(counts: Counts, s: Numbers, values: Any) -> Interval:
    """Its expectation alone, for which the rows of `values` need no distinct labels."""
    array, _, labels = _read_values(counts, values)
    return labelled(ImpreciseMean._of(counts, s, array.copy()).expectation(), labels)


def _read_values(counts: Counts, values: Any) -> tuple[Array, Shape, Known]:
    array = per_category(values, counts.axes, "values")
    batch = common_shape(**{"the batch": counts.batch, "values": array.shape[:-1]})
    return array, batch, with_labels_of(values, counts.axes, "values")[:-1]
