"""The imprecise Beta model."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from idmfast._base.html import MAX_ROWS, array_table
from idmfast._base.shapes import (
    common_shape,
    float_or_array,
    number_repr,
    rows_of,
    shape_of,
    shape_repr,
)
from idmfast._base.types import Numbers, Positions, Shape
from idmfast._base.validation import LEVEL, THRESHOLD, one_number, show
from idmfast._counts.counts import Counts
from idmfast._counts.observations import count_observations
from idmfast._counts.outcomes import Outcomes, checked_outcomes, read_trials
from idmfast._counts.storage import DenseTable
from idmfast._counts.strength import Strength, strength_of_new_groups
from idmfast._kernels.chance.betas import members_of_chances
from idmfast._kernels.comparison import comparing
from idmfast._kernels.comparison.comparing import Measure
from idmfast._kernels.counts import counting
from idmfast._kernels.special.distributions import Tail
from idmfast._labels.axes import LastAxes, group_column, restored_axes, stored_axes
from idmfast._labels.grouped import Grouped
from idmfast._labels.index import Labels
from idmfast._labels.pairing import align_rows
from idmfast._labels.queries import read_query
from idmfast._labels.result_labels import label_arrays
from idmfast._queries.chance import Chance
from idmfast._queries.members import Members, numbered, paired
from idmfast._queries.summary import frame
from idmfast.prediction import BinaryIDMM
from idmfast.results import Interval, unchecked_interval

OUTCOMES = Labels(["success", "failure"], given_order=True)


class IBM(Grouped):
    """The imprecise Beta model: what successes and failures say, with no one prior assumed.

    This is the `IDM` for two categories, and its queries take no event. It keeps every Beta prior
    of strength `s`, so the posterior of the :term:`chance` of success lies between
    ``Beta(successes, failures + s)`` and ``Beta(successes + s, failures)``. A query returns an
    `Interval`: the least and the greatest answer over those priors.

    Parameters
    ----------
    successes : float or array_like
        The number of successes. Arrays broadcast, and give a :term:`batch` of models. Mappings and
        pandas objects are matched by label.
    failures, trials : float or array_like, optional
        The number of failures, or of trials in all. Give exactly one of the two.
    s : float or array_like, default 2
        The :term:`prior strength`. An array broadcasts against the batch, and a mapping is matched
        to labelled groups, which refuse a list.

    See Also
    --------
    IBM.from_observations : Count a column of booleans.
    compare : The difference or the ratio of two chances.

    References
    ----------
    [Walley1991]_; [Bernard2003]_.

    Examples
    --------
    Eight of ten patients recovered. Will the next one? And what is the rate of recovery?

    >>> recovery = IBM(8, trials=10)
    >>> round(recovery.probability(), 3)
    Interval(lower=0.667, upper=0.833)
    >>> round(recovery.credible_interval(), 3)
    Interval(lower=0.39, upper=0.977)
    """

    __slots__ = ("_chance", "_fresh", "_labels")
    _format = 2
    _migrations: ClassVar = {1: lambda state: state | {"s_of_new_groups": None}}

    def __init__(
        self,
        successes: ArrayLike,
        *,
        failures: ArrayLike | None = None,
        trials: ArrayLike | None = None,
        s: ArrayLike = 2,
    ) -> None:
        self._set(Outcomes.read(successes, failures, trials, s))

    @classmethod
    def from_observations(
        cls,
        outcomes: Any,
        s: ArrayLike = 2,
        *,
        by: Any = None,
        weights: ArrayLike | None = None,
        missing: str = "conservative",
    ) -> Self:
        """Build the model by counting a sequence of trials, in one group or many.

        Parameters
        ----------
        outcomes : sequence of bool
            True or 1 for a success, and False or 0 for a failure.
        s, by, weights, missing
            As in `IDM.from_observations`.

        Returns
        -------
        IBM
            One model, or with `by` a batch with one for each group.

        Examples
        --------
        Count three trials in two groups, and pick out the first group:

        >>> IBM.from_observations([True, False, True], by=["a", "a", "b"]).group("a")
        IBM(1, failures=1, s=2)
        """
        outcomes, by, weights = align_rows(outcomes=outcomes, by=by, weights=weights)
        data = count_observations(read_trials(outcomes), by, weights, missing)
        counts, strength = Strength.read(s, data)
        failures, successes = map(float_or_array, np.moveaxis(counts.table.dense(), -1, 0))
        labels = () if counts.groups is None else (counts.groups,)
        model = object.__new__(cls)
        model._set(Outcomes.of(successes, failures, strength.s, labels), strength.fresh)
        return model

    def _set(self, outcomes: Outcomes, fresh: float | None = None) -> None:
        """`fresh` is the s of a new group, where missing data have raised that of the others."""
        self._chance, self._labels = Chance.of_success(outcomes), outcomes.labels
        self._fresh = fresh

    @property
    def _s_of_new_groups(self) -> float:
        return self._fresh or strength_of_new_groups(self.s)

    def _derived(self, successes: Numbers, failures: Numbers, s: Numbers, labels: LastAxes) -> Self:
        model = object.__new__(type(self))
        model._set(Outcomes.of(successes, failures, s, labels), self._fresh)
        return model

    @property
    def _axes(self) -> LastAxes:
        return tuple(axis for axis in self._chance.axes if axis is not None)

    @property
    def successes(self) -> Numbers:
        """The number of successes, for each model in the batch."""
        return self._chance.inside

    @property
    def failures(self) -> Numbers:
        """The number of failures, for each model in the batch."""
        return self._chance.outside

    @property
    def trials(self) -> Numbers:
        """The number of successes and failures together, without missing outcomes."""
        return self.successes + self.failures

    @property
    def s(self) -> Numbers:
        """The :term:`prior strength`, with the weight of missing outcomes added."""
        return self._chance.s

    @property
    def shape(self) -> Shape:
        """The shape of the :term:`batch`; ``()`` for a single model."""
        return shape_of(self.successes)

    @property
    def _batch_axes(self) -> LastAxes:
        return self._axes

    def probability(self) -> Interval:
        """The probability that the next trial is a success.

        It is ``[x, x + s] / (n + s)``, after ``x`` successes in ``n`` trials. The width shows only
        how much the prior matters. For an error bar on the chance, use `credible_interval`.

        Returns
        -------
        Interval
            The :term:`lower and upper probability`, for each model in the batch.

        References
        ----------
        [Walley1991]_.

        Examples
        --------
        Will the next trial succeed, after one success in six?

        >>> IBM(1, trials=6).probability()
        Interval(lower=0.125, upper=0.375)
        """
        return self._chance.interval(counting.event_bounds(self.successes, self.trials, self.s))

    def variance(self) -> Interval:
        """The lower and upper posterior variance of the :term:`chance` of success.

        Returns
        -------
        Interval
            Walley's bounds, as in `IDM.variance`.
        """
        return self._chance.variance()

    def cdf(self, u: ArrayLike) -> Interval:
        """The probability that the :term:`chance` of success is at most `u`.

        Parameters
        ----------
        u : float or array_like
            The threshold. It may be :term:`several values`.

        Returns
        -------
        Interval
            The least and the greatest probability over all priors.

        See Also
        --------
        sf : The other tail, which keeps its digits where ``1 - cdf`` would round to 0.

        References
        ----------
        [Walley1991]_; [Bernard2003]_.

        Examples
        --------
        Do at most half of all patients recover, if eight of ten did?

        >>> round(IBM(8, trials=10).cdf(0.5), 3)
        Interval(lower=0.006, upper=0.113)
        """
        return self._chance.cdf(u)

    def sf(self, u: ArrayLike) -> Interval:
        """The probability that the :term:`chance` of success exceeds `u`, accurate in small tails.

        Parameters
        ----------
        u : float or array_like
            The threshold. It may be :term:`several values`.

        Returns
        -------
        Interval
            The least and the greatest probability over all priors.
        """
        return self._chance.sf(u)

    def quantile(self, q: ArrayLike) -> Interval:
        """The value that the :term:`chance` of success stays at or below with probability `q`.

        Parameters
        ----------
        q : float or array_like
            The probability below the quantile, from 0 to 1. It may be :term:`several values`.

        Returns
        -------
        Interval
            The least and the greatest quantile over all priors.
        """
        return self._chance.quantile(q)

    def credible_interval(
        self, *, level: ArrayLike = 0.95, method: str = "equal-tailed"
    ) -> Interval:
        """A range that contains the :term:`chance` of success with probability at least `level`.

        That is true under every prior, so this is the error bar to report.

        Parameters
        ----------
        level : float or array_like, default 0.95
            The :term:`level`. It may be :term:`several values`.
        method : {"equal-tailed", "shortest"}, default "equal-tailed"
            Which such range to give, as in `IDM.credible_interval`.

        Returns
        -------
        Interval
            The ends of the :term:`credible interval`.

        References
        ----------
        [Walley1996]_; [Walley2002]_; [Clopper1934]_.

        Examples
        --------
        What is the rate of recovery, if eight of ten patients recovered? At ``s = 1`` the answer is
        Clopper and Pearson's confidence interval.

        >>> round(IBM(8, trials=10, s=1).credible_interval(), 4)
        Interval(lower=0.4439, upper=0.9748)
        """
        return self._chance.credible_interval(level, method)

    def greater(self, other: IBM, margin: ArrayLike = 0) -> Interval:
        """The probability that this :term:`chance` of success exceeds another, independent one.

        It is ``compare(self, other).sf(margin)``. With ``s = 1`` for both and no margin, 1 minus
        the bounds are Fisher's one-sided p-values, with and without the observed table. For a small
        probability ask directly, swapping the models if need be, as a subtraction loses its digits.

        Parameters
        ----------
        other : IBM
            The model to compare with. Batches broadcast, and labelled ones match by label.
        margin : float or array_like, default 0
            This chance must exceed the other by more than the margin. A negative one asks about
            non-inferiority. It may be :term:`several values`.

        Returns
        -------
        Interval
            The least and the greatest probability over all priors.

        See Also
        --------
        compare : Credible intervals for the difference, the ratio and the odds ratio.

        References
        ----------
        [Walley1996]_; [Bernard2003]_.

        Examples
        --------
        Nine of nine infants survived with a new treatment, ECMO, and six of ten with the usual one.
        Is ECMO better?

        >>> ecmo, usual = IBM(9, trials=9, s=1), IBM(6, trials=10, s=1)
        >>> round(ecmo.greater(usual), 4)
        Interval(lower=0.9458, upper=1.0)
        """
        if not isinstance(other, IBM):
            raise TypeError(f"other must be an IBM, got {show(other)}")
        first, second = self.__idmfast_members__(), other.__idmfast_members__()
        mine, theirs, labels = paired(first, second, "other")
        shape = common_shape(self=self.shape, other=theirs.shape)
        lead, known = read_query(margin, labels or self._axes, shape, "margin", THRESHOLD)
        lists = first.flat, second.flat
        return unchecked_interval(
            comparing.tail(*lists, (mine, theirs), Measure.DIFFERENCE, lead, Tail.ABOVE), known
        )

    def __idmfast_members__(self) -> Members:
        flat = members_of_chances(*self._chance.numbers, numbered(self.shape))
        return Members(flat, self.shape, self._labels, (0, 1))

    def predict(self, m: ArrayLike) -> BinaryIDMM:
        """The model of the number of successes in the next `m` trials.

        Parameters
        ----------
        m : int or array_like
            How many trials to predict, from 0 to 1e19. It may be :term:`several values`.

        Returns
        -------
        BinaryIDMM
            Ask it for an `~IDMM.interval`, an `~IDMM.expectation` or the probability of a count.

        References
        ----------
        [Walley1999]_.

        Examples
        --------
        How many of the next 50 patients will recover, with probability at least 95%?

        >>> IBM(8, trials=10).predict(50).interval()
        Interval(lower=18.0, upper=50.0)
        """
        table = DenseTable(np.stack([self.successes, self.failures], axis=-1))
        axes = self._axes if self._labels else ()
        counts = Counts(table, OUTCOMES, axes[0] if axes else None, closed=True, further=axes[1:])
        return BinaryIDMM(counts, self.s, m)

    def summary(self, *, level: float = 0.95) -> Any:
        """A table of the probability of success and its credible interval, for every group.

        Parameters
        ----------
        level : float, default 0.95
            The :term:`level` of the equal-tailed credible intervals.

        Returns
        -------
        pandas.DataFrame
            A row for each model, in the columns of `IDM.summary`. Here ``category`` is always
            ``"success"``, ``count`` is the successes, and ``total`` the trials.
        """
        return frame(
            {
                "group": group_column(self._axes, self.shape),
                "category": "success",
                "count": self.successes,
                "total": self.trials,
                "expectation": self.probability(),
                "credible": self.credible_interval(level=one_number(level, "level", LEVEL)),
            }
        )

    def update(
        self,
        successes: ArrayLike,
        *,
        failures: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> Self:
        """A new model with more trials added.

        Parameters
        ----------
        successes : float or array_like
            The further successes. Series add by label, and may bring new groups.
        failures, trials : float or array_like, optional
            The further failures, or trials in all. Give exactly one of the two.

        Returns
        -------
        IBM
            The model of both sets of data.

        Examples
        --------
        Three of five more patients recover:

        >>> IBM(8, trials=10).update(3, trials=5)
        IBM(11, failures=4, s=2)
        """
        more = IBM(successes, failures=failures, trials=trials)
        if self.shape and more._labels:
            return self._updated_by_label(more)
        common_shape(**{"the model": self.shape, "successes": more.shape})
        sums = checked_outcomes(self.successes + more.successes, self.failures + more.failures)
        return self._derived(*sums, self.s, self._labels or more._labels)

    def _updated_by_label(self, more: IBM) -> Self:
        if len(more.shape) != len(self.shape):
            raise ValueError(f"successes has shape {more.shape}, for a batch of shape {self.shape}")
        axes = tuple(x.union(y, "successes") for x, y in zip(self._axes, more._axes, strict=True))
        old, new = (np.ix_(*map(Labels.positions_of, axes, part._axes)) for part in (self, more))
        sums, s = np.zeros((2, *map(len, axes))), self.s
        sums[0][old], sums[1][old] = self.successes, self.failures
        sums[0][new] += more.successes
        sums[1][new] += more.failures
        if shape_of(s):
            s = np.full(sums.shape[1:], self._s_of_new_groups)
            s[old] = self.s
        return self._derived(*checked_outcomes(sums[0], sums[1]), s, axes)

    def _selected(self, positions: Positions, labels: LastAxes) -> Self:
        successes, failures, s = (rows_of(x, self.shape, positions) for x in self._chance.numbers)
        return self._derived(successes, failures, s, labels)

    def _vacuous(self) -> Self:
        zeros = float_or_array(np.zeros(self.shape[1:]))
        return self._derived(zeros, zeros, self._s_of_new_groups, self._axes[1:])

    def _repr_html_(self) -> str:
        lower, upper = self.probability()
        counts = {"successes": self.successes, "failures": self.failures}
        labels = label_arrays(self._axes, self.shape, MAX_ROWS)
        return array_table(repr(self), labels, **counts, lower=lower, upper=upper)

    def __repr__(self) -> str:
        s = number_repr(self.s)
        if self.shape:
            return f"IBM(<{shape_repr(self.shape)} groups>, s={s})"
        return f"IBM({self.successes:.10g}, failures={self.failures:.10g}, s={s})"

    def _stored(self) -> dict[str, Any]:
        return {
            "successes": self.successes,
            "failures": self.failures,
            "s": self.s,
            "s_of_new_groups": self._fresh,
            "labels": stored_axes(self._labels),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        labels = restored_axes(state["labels"])
        outcomes = Outcomes.of(state["successes"], state["failures"], state["s"], labels)
        self._set(outcomes, state["s_of_new_groups"])
