"""The Dirichlet distribution: one prior, or one posterior."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from idmfast._base.errors import position_of, value_error
from idmfast._base.model import from_parts
from idmfast._base.shapes import common_shape, with_last_axis
from idmfast._base.types import Array, Numbers, Shape
from idmfast._base.validation import LEVEL, PROBABILITY, one_number, one_of, sample_shape
from idmfast._counts.model import CountsModel, Posteriors
from idmfast._counts.reading import read_counts, read_update
from idmfast._counts.storage import DenseTable
from idmfast._counts.strength import NO_STRENGTH
from idmfast._kernels.counts import counting
from idmfast._kernels.dirichlet import distribution, normalizers
from idmfast._labels.axes import group_cells
from idmfast._labels.matching import per_category
from idmfast._queries.chance import Chance
from idmfast._queries.pooling import pooled
from idmfast._queries.summary import frame
from idmfast.mean import DirichletMean, mean_over
from idmfast.prediction import DirichletMultinomial
from idmfast.results import Interval

__all__ = ["Dirichlet"]

# How far from 1 the sum of a point on the simplex may be. It allows for float32.
SIMPLEX_TOLERANCE = 1e-6


class Dirichlet(CountsModel):
    """The Dirichlet distribution: one prior, or one posterior, for the chances of categories.

    This is the ordinary Bayesian model, of which an `IDM` is a whole set. Its answers are plain
    numbers, and its categories always form a :term:`closed list`.

    Parameters
    ----------
    alpha : array_like, mapping, Series, DataFrame or sparse array, shape (..., K)
        The parameter, or strength, of each category, in any form that `IDM` takes counts in.
        Leading axes are a :term:`batch`. A zero gives its category the :term:`chance` 0 for sure,
        as Haldane's prior does; a row needs at least one positive strength.
    categories : sequence of labels, optional
        All the categories, in order. By default the labels of `alpha`, or ``0..K-1``.

    See Also
    --------
    Dirichlet.objective : The posterior under a conventional prior.

    References
    ----------
    [Bernard2003]_.

    Examples
    --------
    Start from a uniform prior, and see five heads and one tail. Will the next toss be heads?

    >>> posterior = Dirichlet({"heads": 1, "tails": 1}).update({"heads": 5, "tails": 1})
    >>> posterior
    Dirichlet({'heads': 6, 'tails': 2})
    >>> posterior.mean("heads")
    0.75
    """

    __slots__ = ()

    def __init__(self, alpha: Any, *, categories: Any = None) -> None:
        data = read_counts(alpha, categories, name="alpha", may_be_shares=True)
        data.refuse_missing("alpha")
        self._parts = Posteriors(data.counts.as_alpha("alpha"))

    @classmethod
    def objective(cls, prior: str, counts: Any, *, categories: Any = None) -> Self:
        """The posterior under a symmetric prior that is meant to express ignorance.

        Except with Haldane's prior, the answers depend on how many categories you name. Those of
        an `IDM` about an event do not.

        Parameters
        ----------
        prior : {"haldane", "perks", "jeffreys", "bayes-laplace"}
            Each of the K categories starts with strength 0, 1/K, 1/2 or 1, in that order. Haldane's
            prior needs at least one observation.
        counts : array_like, mapping, Series, DataFrame or sparse array, shape (..., K)
            How often each category was seen.
        categories : sequence of labels, optional
            All the categories, in order. By default the labels of `counts`, or ``0..K-1``.

        Returns
        -------
        Dirichlet
            The posterior, whose strengths are the counts plus those of the prior.

        References
        ----------
        [Walley1996]_; [Bernard2003]_.

        Examples
        --------
        Jeffreys' prior adds a half to each count:

        >>> Dirichlet.objective("jeffreys", [1, 3, 2, 0])
        Dirichlet([1.5, 3.5, 2.5, 0.5])
        """
        data = read_counts(counts, categories)
        data.refuse_missing("counts")
        if categories is None:
            data.counts.refuse_lone_category()
        size = max(len(data.counts.categories), 1)
        strengths = {"haldane": 0, "perks": 1 / size, "jeffreys": 0.5, "bayes-laplace": 1}
        one_of(prior, "prior", list(strengths))
        if prior == "haldane":
            return from_parts(cls, Posteriors(data.counts.as_alpha("with Haldane's prior, counts")))
        table = DenseTable(data.counts.table.dense() + strengths[prior])
        return from_parts(cls, Posteriors(data.counts._replace(table=table).as_alpha("counts")))

    @property
    def alpha(self) -> Any:
        """The strengths, of shape (..., K), as a read-only array, or a ``csr_array`` if sparse."""
        return self._counts.table.public()

    def mean(self, event: Any = None) -> Numbers:
        """The expected :term:`chance` of the event, and so the probability that it happens next.

        Parameters
        ----------
        event : label or collection of labels, optional
            The :term:`event`. By default each category in turn, on a last axis.

        Returns
        -------
        float or ndarray
            The event's share of the total strength.

        Examples
        --------
        Will the next marble be red or green?

        >>> Dirichlet({"red": 1, "blue": 5, "green": 2}).mean(["red", "green"])
        0.375
        """
        table = self._counts.table
        if event is None:
            return table.dense() / with_last_axis(table.total)
        chance = self._chance(event)
        return counting.event_bounds(chance.inside, chance.inside + chance.outside, 0.0)[0]

    def variance(self, event: Any = None) -> Numbers:
        """The variance of the event's :term:`chance`.

        Parameters
        ----------
        event : label or collection of labels, optional
            The :term:`event`. By default each category in turn, on a last axis.

        Returns
        -------
        float or ndarray
            The variance, ``mean * (1 - mean) / (total strength + 1)``.
        """
        return self._chance(event).variance().lower

    def cdf(self, u: ArrayLike, event: Any = None) -> Numbers:
        """The probability that the event's :term:`chance` is at most `u`.

        The chance has a Beta distribution, with the strengths inside and outside the event.

        Parameters
        ----------
        u : float or array_like
            The threshold. It may be :term:`several values`.
        event : label or collection of labels, optional
            The :term:`event`. By default each category in turn, on a last axis.

        Returns
        -------
        float or ndarray
            The probability.

        References
        ----------
        [Bernard2003]_.

        Examples
        --------
        Does the coin come up heads at most half of the time?

        >>> round(Dirichlet({"heads": 6, "tails": 2}).cdf(0.5, "heads"), 4)
        0.0625
        """
        return self._chance(event).cdf(u).lower

    def sf(self, u: ArrayLike, event: Any = None) -> Numbers:
        """The probability that the event's :term:`chance` exceeds `u`, accurate in small tails.

        Parameters
        ----------
        u : float or array_like
            The threshold. It may be :term:`several values`.
        event : label or collection of labels, optional
            The :term:`event`. By default each category in turn, on a last axis.

        Returns
        -------
        float or ndarray
            The probability.
        """
        return self._chance(event).sf(u).lower

    def quantile(self, q: ArrayLike, event: Any = None) -> Numbers:
        """The value that the event's :term:`chance` stays at or below with probability `q`.

        Parameters
        ----------
        q : float or array_like
            The probability below the quantile, from 0 to 1. It may be :term:`several values`.
        event : label or collection of labels, optional
            The :term:`event`. By default each category in turn, on a last axis.

        Returns
        -------
        float or ndarray
            The quantile.
        """
        return self._chance(event).quantile(q).lower

    def credible_interval(self, event: Any = None, *, level: ArrayLike = 0.95) -> Interval:
        """The equal-tailed range that contains the event's :term:`chance` with probability `level`.

        Parameters
        ----------
        event : label or collection of labels, optional
            The :term:`event`. By default each category in turn, on a last axis.
        level : float or array_like, default 0.95
            The :term:`level`. It may be :term:`several values`.

        Returns
        -------
        Interval
            The ends of the :term:`credible interval`.

        References
        ----------
        [Bernard2003]_.

        Examples
        --------
        >>> round(Dirichlet([1, 1]).credible_interval(0), 3)
        Interval(lower=0.025, upper=0.975)
        """
        return self._chance(event).credible_interval(level)

    def log_normalizer(self) -> Numbers:
        """The logarithm of the density's normalising constant, the multivariate Beta function.

        Returns
        -------
        float or ndarray
            ``log B(alpha)`` for each model in the batch; infinite if a strength is zero.
        """
        return normalizers.log_normalizer(self._counts.table.dense())

    def logpdf(self, theta: Any) -> Numbers:
        """The logarithm of the density at a vector of chances.

        It is ``sum((alpha - 1) log(theta)) - log B(alpha)``, computed without that cancellation.

        Parameters
        ----------
        theta : array_like or mapping, shape (..., K)
            A chance for each category. They sum to 1. Leading axes broadcast against the batch.

        Returns
        -------
        float or ndarray
            The log density. On the boundary it may be infinite; where one zero of `theta` gives
            -inf and another +inf, it is -inf.

        Raises
        ------
        ValueError
            If a strength is zero, since there is then no density.

        Examples
        --------
        The density of ``Dirichlet([2, 1])`` is twice the first chance, so this is ``log(0.5)``:

        >>> round(Dirichlet([2, 1]).logpdf([0.25, 0.75]), 4)
        -0.6931
        """
        counts = self._counts
        alpha = counts.table.dense()
        if not alpha.all():
            where = position_of(int(np.argmin(alpha)), alpha.shape)
            raise value_error("there is no density, because alpha is 0", where)
        point = per_category(theta, counts.axes, "theta", PROBABILITY)
        common_shape(**{"the batch": self.shape, "theta": point.shape[:-1]})
        total = counts.table.total
        at_mean = normalizers.density_at_mean(alpha, total)
        logs = normalizers.logpdf(alpha, total, at_mean, point, SIMPLEX_TOLERANCE)
        if logs is None:
            sums = np.asarray(counting.totals(point))
            flat = int(np.argmax(np.abs(sums - 1)))
            where = position_of(flat, sums.shape)
            raise value_error(f"theta must sum to 1, got {sums.flat[flat]}", where)
        return logs

    def sample(self, size: int | Shape, *, rng: Any = None) -> Array:
        """Draw vectors of chances at random.

        Parameters
        ----------
        size : int or tuple of int
            The number, or the shape, of the draws.
        rng : int or numpy.random.Generator, optional
            The seed or source of randomness, as `numpy.random.default_rng` takes it.

        Returns
        -------
        ndarray of shape ``size + batch + (K,)``
            Chances that sum to 1 along the last axis. Tiny strengths give no NaN.

        Examples
        --------
        The average of many draws is near the `mean`:

        >>> Dirichlet([1, 2, 7]).sample(10_000, rng=0).mean(axis=0).round(2)
        array([0.1, 0.2, 0.7])
        """
        alpha = self._counts.table.dense()
        return distribution.draw_dirichlet(
            alpha, sample_shape(size) + alpha.shape, np.random.default_rng(rng)
        )

    def predict(self, m: ArrayLike) -> DirichletMultinomial:
        """The distribution of the counts among the next `m` observations.

        Parameters
        ----------
        m : int or array_like
            How many observations to predict, from 0 to 1e19. It may be :term:`several values`.

        Returns
        -------
        DirichletMultinomial
            Ask it for an `~IDMM.interval`, an `~IDMM.expectation` or the probability of a count.

        References
        ----------
        [Walley1999]_.

        Examples
        --------
        Will the next three tosses all be heads?

        >>> round(Dirichlet({"heads": 6, "tails": 2}).predict(3).pmf(3, "heads"), 3)
        0.467
        """
        return DirichletMultinomial(self._counts, 0.0, m)

    def mean_of(self, values: Any = None) -> DirichletMean:
        """The distribution of the population mean, when each category stands for a number.

        Parameters
        ----------
        values : mapping, Series or array_like of shape (..., K), optional
            A number for each category, as in `IDM.expectation`. By default the labels themselves.

        Returns
        -------
        DirichletMean
            The distribution of ``sum(values * theta)``, where ``theta`` are the chances.
        """
        return mean_over(DirichletMean, self._counts, NO_STRENGTH, values)

    def update(self, counts: Any) -> Self:
        """The posterior after more counts, which add to the strengths.

        Parameters
        ----------
        counts : array_like, mapping, Series, DataFrame or sparse array, shape (..., K)
            How often each category was seen. Labelled counts add by label.

        Returns
        -------
        Dirichlet
            A new distribution. This one does not change.
        """
        data = read_update(counts, self._counts)
        data.refuse_missing("counts")
        return self._with(counts=self._counts.plus(data.counts, "counts"))

    def pool(self, groups: Mapping[Any, Any]) -> Self:
        """A new distribution in which some categories are merged, and their strengths added.

        Parameters
        ----------
        groups : mapping
            ``{new_label: [labels]}``. Categories that it does not name stay as they are.

        Returns
        -------
        Dirichlet
            The distribution of the merged chances.
        """
        return self._with(counts=pooled(self._counts, groups))

    def restrict(self, event: Any) -> Self:
        """The distribution of the chances within an event, given that it happens.

        Parameters
        ----------
        event : label or collection of labels
            The categories to keep.

        Returns
        -------
        Dirichlet
            A distribution over those categories, whose strengths stay as they are.
        """
        within = self._counts.restrict(self._counts.event(event))
        return self._with(counts=within.as_alpha("within event, alpha"))

    def summary(self, *, level: float = 0.95) -> Any:
        """A table of the mean and the credible interval of every category in every group.

        Parameters
        ----------
        level : float, default 0.95
            The :term:`level` of the equal-tailed credible intervals.

        Returns
        -------
        pandas.DataFrame
            A row for each ``group`` and ``category``, with its ``alpha``, its ``mean``, and the
            ends ``credible_lower`` and ``credible_upper`` of the interval for its chance.
        """
        return frame(
            {
                "group": group_cells(self._batch_axes, self.shape, 1),
                "category": self._counts.categories.as_array(),
                "alpha": self._counts.table.dense(copies=6),
                "mean": self.mean(),
                "credible": self.credible_interval(level=one_number(level, "level", LEVEL)),
            }
        )

    def _chance(self, event: Any) -> Chance:
        return Chance.of(event, self._counts, 0.0)

    def _shown(self) -> dict[str, Any]:
        return {"alpha": self.alpha, "mean": self.mean()}
