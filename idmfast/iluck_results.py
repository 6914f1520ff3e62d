"""What the queries of an iLUCK model return, beside intervals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from idmfast._base import frames
from idmfast._base.html import MAX_ROWS, Axis, model_table
from idmfast._base.model import Model
from idmfast._base.persistence import StoredFields
from idmfast._base.result_frames import LabelCells
from idmfast._base.shapes import common_shape, float_or_array, number_repr, read_only, shape_of
from idmfast._base.types import Array, Ends, Numbers
from idmfast._base.validation import FINITE, LEVEL, PROBABILITY, THRESHOLD, Allowed
from idmfast._iluck.parameter_set import ParameterSet
from idmfast._kernels.iluck.conjugate import Query, quantile_range
from idmfast._labels.axes import restored_axes, stored_axes
from idmfast._labels.matching import Axes
from idmfast._labels.queries import read_query
from idmfast._labels.result_labels import Known, every_axis
from idmfast._queries.quantity import tail_levels
from idmfast._queries.summary import frame
from idmfast.families import Bernoulli, Family, Multinomial, Poisson, family_kernel
from idmfast.results import Interval, axis_labels, result_axes, unchecked_interval


class WorstWidth(NamedTuple):
    """The widest range of ``y`` that a next sample can leave, and a sample that leaves it.

    This named tuple comes from `ILUCK.worst_width`.

    Attributes
    ----------
    width : float or ndarray
        The width of the range of ``y`` after that sample.
    size : float or ndarray
        The sample's number of trials. It is 0 if no sample can widen the range.
    tau : float or ndarray
        The sample's number of successes, which is none or all of its trials.

    References
    ----------
    [Walter2010]_.

    Examples
    --------
    After 12 successes in 16, how wide could the range still become, and through which sample?

    >>> from idmfast import ILUCK
    >>> model = ILUCK("bernoulli", y=(0.7, 0.8), n=(1, 8)).update_statistic(12, 16)
    >>> worst = model.worst_width()
    >>> print(f"{worst.width:.3f}, after {worst.tau:.0f} successes in {worst.size:.0f}")
    0.082, after 0 successes in 16
    """

    width: Numbers
    size: Numbers
    tau: Numbers


class _Parts(NamedTuple):
    family: Family
    parameters: ParameterSet
    size: Numbers
    axes: Axes


class NextSample(Model):
    """What an iLUCK model predicts about the statistic ``tau`` of a future sample.

    It comes from `ILUCK.predict`. The statistic is the sample's number of successes or events, its
    sum, or its time on test, as in `ILUCK.update_statistic`. A multinomial model answers for the
    count of each category, on a last axis.

    References
    ----------
    [Walter2009]_, for the model.

    Examples
    --------
    A treatment worked for 12 patients in 16. For how many of the next 50 will it work?

    >>> from idmfast import ILUCK
    >>> model = ILUCK("bernoulli", y=(0.7, 0.8), n=(1, 8)).update_statistic(12, 16)
    >>> model.predict(50).interval()
    Interval(lower=24.0, upper=47.0)
    """

    __slots__ = ()
    _parts: _Parts

    def __init__(self, family: Family, parameters: ParameterSet, size: Numbers, axes: Axes) -> None:
        self._parts = _Parts(family, parameters, read_only(size), axes)

    def cdf(self, tau: ArrayLike) -> Interval:
        """The probability that the future sample's statistic is at most `tau`.

        Parameters
        ----------
        tau : float or array_like
            The threshold. It may be :term:`several values`.

        Returns
        -------
        Interval
            The least and the greatest probability over all priors.

        References
        ----------
        [Walter2009]_, for the model.

        Examples
        --------
        A pump failed 8 times in 3 years. How probable is a year without a failure?

        >>> from idmfast import ILUCK
        >>> pump = ILUCK("poisson", y=(1, 2), n=(1, 6)).update_statistic(8, 3)
        >>> round(pump.predict(1).cdf(0), 3)
        Interval(lower=0.107, upper=0.229)
        """
        return self._tail(Query.NEXT_CDF, tau)

    def sf(self, tau: ArrayLike) -> Interval:
        """The probability that the sample's statistic exceeds `tau`, accurate in small tails.

        Parameters
        ----------
        tau : float or array_like
            The threshold. It may be :term:`several values`.

        Returns
        -------
        Interval
            The least and the greatest probability over all priors.
        """
        return self._tail(Query.NEXT_SF, tau)

    def quantile(self, q: ArrayLike) -> Interval:
        """The value that the future sample's statistic stays at or below with probability `q`.

        For one lifetime and ``q = 0.1`` it is the B10 life, by which a tenth of new units fail. For
        a count of failures, its upper end is the number of spares that suffices with probability
        `q` under every prior.

        Parameters
        ----------
        q : float or array_like
            The probability, from 0 to 1. It may be :term:`several values`.

        Returns
        -------
        Interval
            The range, over all priors, of the least statistic whose `cdf` reaches `q`.

        Examples
        --------
        A pump failed 8 times in 3 years. How many spares make us 95% sure to last two more years?
        The upper end is enough under every prior:

        >>> from idmfast import ILUCK
        >>> pump = ILUCK("poisson", y=(1, 2), n=(1, 6)).update_statistic(8, 3)
        >>> pump.predict(2).quantile(0.95)
        Interval(lower=7.0, upper=10.0)
        """
        below, labels = self._query(q, "q", PROBABILITY)
        return unchecked_interval(self._quantiles(below, two_sided=False), labels)

    def interval(self, *, level: ArrayLike = 0.95) -> Interval:
        """Limits that contain the future sample's statistic with probability at least `level`.

        Parameters
        ----------
        level : float or array_like, default 0.95
            The :term:`level`. It may be :term:`several values`.

        Returns
        -------
        Interval
            Prediction limits, with at most ``(1 - level) / 2`` beyond each under every prior.
        """
        inside, labels = self._query(level, "level", LEVEL)
        return unchecked_interval(self._quantiles((1 - inside) / 2, two_sided=True), labels)

    def _query(self, value: ArrayLike, name: str, allowed: Allowed) -> tuple[Numbers, Known]:
        family, parameters, size, axes = self._parts
        shape = common_shape(model=parameters.shape, size=shape_of(size))
        return read_query(value, axes, shape, name, allowed, int(isinstance(family, Multinomial)))

    def _quantiles(self, below: Numbers, two_sided: bool) -> Ends:
        family, parameters, size, _ = self._parts
        operands = (*parameters, size, *tail_levels(below, two_sided))
        whole = isinstance(family, Bernoulli | Poisson)
        ends = quantile_range(family_kernel(family), operands, whole=whole)
        least, greatest = (
            np.where(size > 0, size * x if abs(x) < FINITE.high else x * np.inf, 0)
            for x in family.means
        )
        lower, upper = (float_or_array(np.minimum(np.maximum(x, least), greatest)) for x in ends)
        return lower, upper

    def _tail(self, query: Query, tau: ArrayLike) -> Interval:
        value, labels = self._query(tau, "tau", THRESHOLD)
        family, parameters, size, _ = self._parts
        ends = parameters.extremes(family_kernel(family), query, value, size)
        return unchecked_interval(ends, labels)

    def _shown(self) -> dict[str, Any]:
        family, parameters, size, _ = self._parts
        *first, sizes = (x.flat[:MAX_ROWS] for x in np.broadcast_arrays(*parameters, size))
        head = NextSample(family, ParameterSet(*first), sizes, (None,))
        return {"size": sizes, "median": head.quantile(0.5), "95% prediction": head.interval()}

    def _item_axes(self) -> list[Axis]:
        family, parameters, size, axes = self._parts
        labels = every_axis(axes, common_shape(model=parameters.shape, size=shape_of(size)))
        groups = len(labels) - isinstance(family, Multinomial)
        return [x.as_axis("group" if k < groups else "category") for k, x in enumerate(labels)]

    def __repr__(self) -> str:
        return f"NextSample({self._parts.family!r}, size={number_repr(self._parts.size)})"

    def _stored(self) -> dict[str, Any]:
        family, parameters, size, axes = self._parts
        return {
            "family": family,
            "set": tuple(parameters),
            "size": size,
            "labels": stored_axes(axes),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        parameters, axes = ParameterSet(*state["set"]), restored_axes(state["labels"])
        self._parts = _Parts(state["family"], parameters, state["size"], axes)


@dataclass(frozen=True, eq=False, repr=False)
class Sequence(StoredFields):
    """The course of an iLUCK model over several samples, with the conflict at each step.

    It comes from `ILUCK.sequence`. The ranges and `conflict` have shape ``batch + (steps,)``,
    followed by the categories of a multinomial model.

    Attributes
    ----------
    direct : Interval
        The range of ``y`` after each step, under exact updating.
    rectangularized : Interval
        The range of ``y`` after each step, if `ILUCK.rectangularize` comes before every update. It
        contains `direct`.
    conflict : ndarray
        The distance of each sample's mean from the direct range before it.
    groups : ndarray
        The label of each model, in the shape of the :term:`batch`. A single model's is None.
    categories : ndarray or None
        The labels of a multinomial model's categories.

    References
    ----------
    [Walter2010]_.

    Examples
    --------
    A pump should fail once or twice a year. Four years average 2, which hides a bad third year.
    What range do the totals give, and what range remembers the conflict?

    >>> from idmfast import ILUCK
    >>> years = ILUCK("poisson", y=(1, 2), n=(1, 6)).sequence([1, 2, 5, 0], size=1)
    >>> round(years.direct[-1], 2)
    Interval(lower=1.4, upper=2.0)
    >>> round(years.rectangularized[-1], 2)
    Interval(lower=1.24, upper=2.41)
    >>> years.conflict_on_the_way
    array([False,  True,  True,  True])
    """

    direct: Interval
    rectangularized: Interval
    conflict: Array
    groups: NDArray[Any]
    categories: NDArray[Any] | None

    @property
    def conflict_on_the_way(self) -> NDArray[np.bool_]:
        """Whether the two ranges differ at each step, which shows conflict that totals can hide.

        They differ when the samples so far did not all pull each end of the range the same way.
        """
        direct, boxed = self.direct, self.rectangularized
        return (boxed.lower < direct.lower) | (boxed.upper > direct.upper)

    def to_frame(self) -> Any:
        """A table with a row for each step, and for each group and category.

        Returns
        -------
        DataFrame
            The columns are ``group`` (for a batch), ``step`` (from 1), ``category`` (for a
            multinomial model), ``direct_lower``, ``direct_upper``, ``rectangularized_lower``,
            ``rectangularized_upper``, ``conflict`` and ``conflict_on_the_way``.
        """
        per_step = () if self.categories is None else (np.newaxis,)
        steps = np.arange(self.conflict.shape[self.groups.ndim]) + 1
        axes = axis_labels(self.direct)
        names = getattr(axes[0], "names", None) if self.groups.ndim == 1 else None
        groups = LabelCells(self.groups[..., None, *per_step], names)
        columns = {
            "group": groups if self.groups.ndim else None,
            "step": steps[:, *per_step],
            "category": self.categories,
            "direct": self.direct,
            "rectangularized": self.rectangularized,
            "conflict": self.conflict,
            "conflict_on_the_way": self.conflict_on_the_way,
        }
        table = frame({name: column for name, column in columns.items() if column is not None})
        index = axes[self.groups.ndim]
        if frames.is_index(index):
            table.index = index[table["step"].to_numpy() - 1]
        return table

    def _repr_html_(self) -> str:
        axes, step = result_axes(self.direct), self.groups.ndim
        axes[step] = Axis("step", range(1, len(axes[step].labels) + 1))
        ranges = {"direct": self.direct, "rectangularized": self.rectangularized}
        return model_table(repr(self), axes, {**ranges, "conflict": self.conflict})

    def __repr__(self) -> str:
        flagged = int(self.conflict_on_the_way.sum())
        return f"Sequence(<shape {self.conflict.shape}, {flagged:,} with conflict on the way>)"
