"""Prediction of the next m observations."""

from __future__ import annotations

from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from idmfast._base.errors import position_of, value_error
from idmfast._base.html import Axis
from idmfast._base.shapes import (
    common_shape,
    number_repr,
    read_only,
    read_only_copy,
    rows_of,
    shape_of,
    with_last_axis,
)
from idmfast._base.types import Ends, Numbers, Positions, Shape
from idmfast._base.validation import LEVEL, PROBABILITY, THRESHOLD, Allowed, check_whole, one_number
from idmfast._counts.counts import Counts
from idmfast._counts.reading import read_update
from idmfast._kernels.counts import counting
from idmfast._kernels.prediction import predictive
from idmfast._kernels.special.distributions import Tail
from idmfast._labels.axes import LastAxes, group_cells
from idmfast._labels.grouped import Grouped
from idmfast._labels.matching import Axes, entry_positions
from idmfast._labels.pairing import without_row_labels
from idmfast._labels.queries import batch_labels, read_query
from idmfast._labels.result_labels import Known
from idmfast._queries.chance import Chance
from idmfast._queries.summary import frame
from idmfast.results import Interval, unchecked_interval

Answer = TypeVar("Answer")
# Up to here a log probability holds to 1e-10.
DRAWS = Allowed(0, 1e19, "between 0 and 1e19")


class _Parts(NamedTuple):
    counts: Counts
    s: Numbers
    m: Numbers


class _Prediction(Grouped, Generic[Answer]):
    __slots__ = ()
    _parts: _Parts

    def __init__(self, counts: Counts, s: Numbers, m: ArrayLike) -> None:
        draws, known = read_query(m, counts.batch_axes, counts.batch, "m", DRAWS)
        check_whole(draws, "m")
        batch = common_shape(**{"the batch": counts.batch, "m": shape_of(draws)})
        if batch != counts.batch:
            counts = counts.spread(batch, batch_labels(known, batch, "m"))
        self._parts = _Parts(counts, s, read_only_copy(draws, shape_of(draws)))

    @property
    def m(self) -> Numbers:
        """The number of future observations."""
        return self._parts.m

    @property
    def shape(self) -> Shape:
        """The shape of the :term:`batch`; ``()`` for a single model."""
        return self._parts.counts.batch

    def pmf(self, j: ArrayLike, event: Any = None) -> Answer:
        """The probability that exactly `j` of the next `m` observations are in the event.

        Parameters
        ----------
        j : int or array_like
            The count asked about. It may be :term:`several values`.
        event : label or collection of labels, optional
            The :term:`event`. By default each category in turn, on a last axis.
            After `IBM.predict`, leave it out.

        Returns
        -------
        Interval, float or ndarray
            The lower and upper probability; after `Dirichlet.predict`, plain numbers.

        Examples
        --------
        After 100 successes and no failure, will the next 100 trials all succeed?

        >>> from idmfast import IBM
        >>> round(IBM(100, failures=0, s=1).predict(100).pmf(100), 3)
        Interval(lower=0.5, upper=1.0)
        """
        arguments, labels = self._arguments(event, j, "j", THRESHOLD)
        return self._answer(predictive.pmf(*arguments), labels)

    def cdf(self, j: ArrayLike, event: Any = None) -> Answer:
        """The probability that at most `j` of the next `m` observations are in the event.

        Parameters
        ----------
        j : int or array_like
            The count asked about. It may be :term:`several values`.
        event : label or collection of labels, optional
            The :term:`event`. By default each category in turn, on a last axis.
            After `IBM.predict`, leave it out.

        Returns
        -------
        Interval, float or ndarray
            The lower and upper probability; after `Dirichlet.predict`, plain numbers.

        References
        ----------
        [Walley1999]_.

        Examples
        --------
        Will at most two of the next six marbles be red?

        >>> from idmfast import IDM
        >>> round(IDM({"red": 1, "blue": 5}, s=1).predict(6).cdf(2, "red"), 3)
        Interval(lower=0.727, upper=0.909)
        """
        arguments, labels = self._arguments(event, j, "j", THRESHOLD)
        return self._answer(predictive.tail(*arguments, Tail.BELOW), labels)

    def sf(self, j: ArrayLike, event: Any = None) -> Answer:
        """The probability that more than `j` of the next `m` observations are in the event.

        It keeps its digits in small tails, where ``1 - cdf`` would round to 0.

        Parameters
        ----------
        j : int or array_like
            The count asked about. It may be :term:`several values`.
        event : label or collection of labels, optional
            The :term:`event`. By default each category in turn, on a last axis.
            After `IBM.predict`, leave it out.

        Returns
        -------
        Interval, float or ndarray
            The lower and upper probability; after `Dirichlet.predict`, plain numbers.
        """
        arguments, labels = self._arguments(event, j, "j", THRESHOLD)
        return self._answer(predictive.tail(*arguments, Tail.ABOVE), labels)

    def expectation(self, event: Any = None) -> Answer:
        """The expected number of the next `m` observations that are in the event.

        It is `m` times the event's probability.

        Parameters
        ----------
        event : label or collection of labels, optional
            The :term:`event`. By default each category in turn, on a last axis.
            After `IBM.predict`, leave it out.

        Returns
        -------
        Interval, float or ndarray
            The lower and upper expectation; after `Dirichlet.predict`, plain numbers.

        References
        ----------
        [Walley1999]_.

        Examples
        --------
        How many red marbles can we expect among the next 40?

        >>> from idmfast import IDM
        >>> IDM({"red": 1, "blue": 5}).predict(40).expectation("red")
        Interval(lower=5.0, upper=15.0)
        """
        chance, m = self._chance(event)
        inside, outside, s = chance.numbers
        lower, upper = counting.event_bounds(inside, inside + outside, s)
        return self._answer((m * lower, m * upper), self._axes(event))

    def quantile(self, q: ArrayLike, event: Any = None) -> Answer:
        """The least count that the event's future count stays at or below with probability `q`.

        Parameters
        ----------
        q : float or array_like
            The probability, from 0 to 1. It may be :term:`several values`.
        event : label or collection of labels, optional
            The :term:`event`. By default each category in turn, on a last axis.
            After `IBM.predict`, leave it out.

        Returns
        -------
        Interval, float or ndarray
            The least and the greatest quantile over all priors, or that of the one prior.
        """
        arguments, labels = self._arguments(event, q, "q", PROBABILITY)
        return self._answer(predictive.quantiles(*arguments), labels)

    def interval(self, event: Any = None, *, level: ArrayLike = 0.95) -> Interval:
        """A range that contains the event's future count with probability at least `level`.

        The count falls outside it, on each side, with probability at most ``(1 - level) / 2`` under
        every prior. At ``s = 1`` these are Thatcher's frequentist prediction limits.

        Parameters
        ----------
        event : label or collection of labels, optional
            The :term:`event`. By default each category in turn, on a last axis.
            After `IBM.predict`, leave it out.
        level : float or array_like, default 0.95
            The :term:`level`. It may be :term:`several values`.

        Returns
        -------
        Interval
            The two limits, which are whole numbers and belong to the range.

        References
        ----------
        [Walley1999]_; [Thatcher1964]_.

        Examples
        --------
        How many of the next 40 marbles will be red, with probability at least 90%?

        >>> from idmfast import IDM
        >>> IDM({"red": 1, "blue": 5}).predict(40).interval("red", level=0.9)
        Interval(lower=0.0, upper=27.0)
        """
        arguments, labels = self._arguments(event, level, "level", LEVEL)
        return unchecked_interval(predictive.limits(*arguments), labels)

    def logpmf(self, future_counts: Any) -> Answer:
        """The log probability that the next `m` observations have exactly these counts.

        Parameters
        ----------
        future_counts : array_like, mapping, Series or DataFrame, shape (..., K)
            Whole numbers that sum to `m`. Categories that a mapping leaves out have count 0. After
            `IBM.predict` the categories are ``"success"`` and ``"failure"``, in that order.

        Returns
        -------
        Interval, float or ndarray
            Bounds on the natural logarithm; after `Dirichlet.predict`, plain numbers. The lower
            bound is -inf if the counts need a category that has not been seen.
        """
        labels: Known = self._batch_axes
        if not self.shape:
            future_counts, labels = without_row_labels(future_counts)
        return self._answer(_log_probability(*self._parts, future_counts), labels)

    def summary(self, *, level: float = 0.95) -> Any:
        """A table of the expected future count and its limits, for every group and category.

        Parameters
        ----------
        level : float, default 0.95
            The :term:`level` of the limits.

        Returns
        -------
        pandas.DataFrame
            A row for each ``group`` and ``category``, with ``expectation_lower`` and
            ``expectation_upper`` from `expectation`, and ``interval_lower`` and ``interval_upper``
            from `interval`. After `Dirichlet.predict` there is one column ``expectation``.
        """
        by_category = len(self._axes(None)) > len(self.shape)
        return frame(
            {
                "group": group_cells(self._batch_axes, self.shape, by_category),
                "category": self._parts.counts.categories.as_array() if by_category else "success",
                "expectation": self.expectation(),
                "interval": self.interval(level=one_number(level, "level", LEVEL)),
            }
        )

    @property
    def _batch_axes(self) -> Axes:
        return self._parts.counts.batch_axes

    def _axes(self, event: Any) -> Axes:
        return self._parts.counts.axes if event is None else self._batch_axes

    def _selected(self, positions: Positions, labels: LastAxes) -> Self:
        s, m = (rows_of(x, self.shape, positions) for x in (self._parts.s, self.m))
        return self._with(counts=self._parts.counts.selected(positions, labels), s=s, m=m)

    def _answer(self, ends: Ends, axes: Known) -> Answer:
        raise NotImplementedError

    def _chance(self, event: Any) -> tuple[Chance, Numbers]:
        m = with_last_axis(self.m) if event is None else self.m
        return Chance.of(event, self._parts.counts, self._parts.s), m

    def _arguments(
        self, event: Any, value: Any, name: str, allowed: Allowed
    ) -> tuple[tuple[Numbers, Numbers, Numbers, Numbers, Numbers], Known]:
        chance, m = self._chance(event)
        query, labels = chance.query(value, name, allowed)
        return (*chance.numbers, m, query), labels

    def _shown(self) -> dict[str, Any]:
        return {"expectation": self.expectation()}

    def _item_axes(self) -> list[Axis]:
        return [x.as_axis("category") for x in self._axes(None)[len(self.shape) :] if x is not None]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._parts.counts.describe()}, m={number_repr(self.m)})"

    def _stored(self) -> dict[str, Any]:
        return {**self._parts.counts.stored(), "s": self._parts.s, "m": self.m}

    def _restore(self, state: dict[str, Any]) -> None:
        self._parts = _Parts(Counts.restored(state), state["s"], read_only(state["m"]))


class IDMM(_Prediction[Interval]):
    """The imprecise Dirichlet-multinomial model: bounds on the counts in a future sample.

    It comes from `IDM.predict`, and concerns the next `m` observations. The number of them in one
    event lies between two Beta-binomial distributions. The bounds of `cdf` are at those two, but
    the upper `pmf` often comes from a prior between them.

    References
    ----------
    [Walley1999]_.

    Examples
    --------
    One of six marbles was red. How many of the next 40 will be, and how probable is more than 20?

    >>> from idmfast import IDM
    >>> future = IDM({"red": 1, "blue": 5}).predict(40)
    >>> future.interval("red")
    Interval(lower=0.0, upper=30.0)
    >>> round(future.sf(20, "red"), 3)
    Interval(lower=0.01, upper=0.226)
    """

    __slots__ = ()

    def _answer(self, ends: Ends, axes: Known) -> Interval:
        return unchecked_interval(ends, axes)


class BinaryIDMM(IDMM):
    """Bounds on the number of successes in future trials.

    It comes from `IBM.predict`. Its queries are those of `IDMM`, but they concern the successes,
    and passing an event raises TypeError.

    References
    ----------
    [Walley1999]_.

    Examples
    --------
    Eight of ten patients recovered. Will more than ten of the next twenty?

    >>> from idmfast import IBM
    >>> round(IBM(8, trials=10).predict(20).sf(10), 3)
    Interval(lower=0.8, upper=0.974)
    """

    __slots__ = ()

    def _chance(self, event: Any) -> tuple[Chance, Numbers]:
        if event is not None:
            raise TypeError("the prediction of an IBM takes no event")
        return super()._chance("success")

    def _axes(self, event: Any) -> Axes:
        return self._batch_axes


class DirichletMultinomial(_Prediction[Numbers]):
    """The distribution of the counts in a future sample, under one Dirichlet prior.

    It comes from `Dirichlet.predict`. Its queries are those of `IDMM`, but probabilities and
    expectations are plain numbers.

    References
    ----------
    [Walley1999]_; [Bernard2003]_.

    Examples
    --------
    Under a uniform prior, every number of heads in four tosses is as probable as any other:

    >>> from idmfast import Dirichlet
    >>> Dirichlet({"heads": 1, "tails": 1}).predict(4).pmf([0, 1, 2, 3, 4], "heads").round(3)
    array([0.2, 0.2, 0.2, 0.2, 0.2])
    """

    __slots__ = ()

    def _answer(self, ends: Ends, axes: Known) -> Numbers:
        return ends[0]


def _log_probability(counts: Counts, s: Numbers, m: Numbers, future: Any) -> Ends:
    name = "future_counts"
    data = read_update(future, counts, name)
    data.refuse_missing(name)
    counts, ahead = counts.on_common_categories(data.counts, name)
    groups = counts.batch_axes[-1] if counts.batch else None
    if ahead.groups is not None and groups is not None:
        ahead = ahead.selected(entry_positions(ahead.groups, groups, name))
    vectors = ahead.table.dense()
    check_whole(vectors, name)
    common_shape(**{"the batch": counts.batch, name: vectors.shape[:-1]})
    totals, draws = np.broadcast_arrays(counting.totals(vectors), m)
    if (wrong := np.abs(totals - draws) > 2.3e-16 * draws * (draws > 2**53)).any():
        flat = int(wrong.argmax())
        raise value_error(
            f"{name} must sum to m = {draws.flat[flat]:.0f}, got {totals.flat[flat]:.0f}",
            position_of(flat, totals.shape),
        )
    return predictive.logpmf(counts.table.dense(), vectors, s, is_open=not counts.closed)
