"""Sampling models for `ILUCK`, each with its conjugate prior in terms of ``n`` and ``y``."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from idmfast._base.errors import position_of, value_error
from idmfast._base.types import Array, Numbers
from idmfast._base.validation import (
    COUNT,
    FINITE,
    STRENGTH,
    check_not_above,
    check_whole,
    checked,
    one_number,
    one_of,
    show,
)
from idmfast._iluck.custom import custom_kernel
from idmfast._iluck.samples import allowed_means
from idmfast._kernels.counts import counting
from idmfast._kernels.iluck import conjugate
from idmfast._kernels.iluck.conjugate import FamilyKernel

__all__ = ["Bernoulli", "Exponential", "Family", "Multinomial", "Normal", "Poisson"]


class Family(ABC):
    """The base class of the sampling models of `ILUCK`. Subclass it to add your own.

    A family has one unknown, the *mean parameter*, whose conjugate prior has mean ``y`` and
    strength ``n``. A sample is summed up by its statistic ``tau`` and its ``size``, and must update
    that prior to the one with mean ``(n y + tau) / (n + size)`` and strength ``n + size``.

    A subclass must define `distribution`. The rest is optional:

    - Set `means` if the mean parameter is not free to be any real number.
    - Define `statistic` if ``tau`` is not the plain sum of the observations.
    - Define `check` to change which pairs of ``tau`` and ``size`` are refused.
    - Define `predictive` if you want to use `ILUCK.predict`.

    Attributes
    ----------
    means : tuple of (float, float)
        The least and the greatest value of the mean parameter, and so of ``y`` and of
        ``tau / size``. Set it on the class. By default every finite number is allowed.

    Notes
    -----
    Queries search the whole set of priors and call your code many times, so they are much slower
    than for a built-in family. This goes for subclasses of the built-in families too. The searches
    start from a grid, and can miss a peak that lies wholly between two of its points.

    References
    ----------
    [Walter2009]_.

    Examples
    --------
    Errors are normal with mean 0, and their variance is thought to be 1 to 2. What variance should
    we expect after six of them?

    >>> import numpy as np
    >>> from scipy import stats
    >>> from idmfast import ILUCK
    >>> class NormalVariance(Family):
    ...     means = (0, np.inf)
    ...
    ...     def distribution(self, n, y):
    ...         return stats.invgamma(n / 2 + 1, scale=n * y / 2)
    ...
    ...     def statistic(self, data):
    ...         return data**2
    >>> prior = ILUCK(NormalVariance(), y=(1, 2), n=(2, 10))
    >>> round(prior.update([1, -2, 0.5, 1.5, -1, 0]).y, 2)
    Interval(lower=1.16, upper=1.78)
    """

    #: The range of the mean parameter, and so of ``y`` and of ``tau / size``.
    means: ClassVar[tuple[float, float]] = (FINITE.low, FINITE.high)

    @abstractmethod
    def distribution(self, n: float, y: float) -> Any:
        """The distribution of the mean parameter under one prior or posterior.

        Parameters
        ----------
        n : float
            The strength, above 0.
        y : float
            The mean that the distribution must have. Its shape may be any.

        Returns
        -------
        object
            A frozen distribution from `scipy.stats`, or anything with its methods ``cdf``, ``sf``,
            ``ppf``, ``isf``, ``var`` and ``logpdf``.
        """

    def predictive(self, size: float, n: float, y: float) -> Any:
        """The distribution of a future sample's statistic ``tau`` under one prior or posterior.

        It averages over the mean parameter. Only the queries of `ILUCK.predict` need it.

        Parameters
        ----------
        size : float
            The size of the future sample.
        n, y : float
            The strength and the mean, as in `distribution`.

        Returns
        -------
        object
            A frozen distribution from `scipy.stats`, or anything with its methods ``cdf`` and
            ``sf``.

        Raises
        ------
        TypeError
            If the family does not define it.
        """
        raise TypeError(f"{type(self).__name__} defines no predictive distribution")

    def statistic(self, data: Array) -> Array:
        """What each observation adds to the statistic ``tau``.

        `ILUCK.update` sums the result along the last axis. In `Family` itself each observation adds
        its own value, which must lie within `means`.

        Parameters
        ----------
        data : ndarray of float
            The observations, all finite, along the last axis.

        Returns
        -------
        ndarray
            One number for each observation, in the shape of `data`.

        Raises
        ------
        ValueError
            If an observation is impossible in this family.
        """
        return checked(data, "data", allowed_means(self))

    def check(self, tau: Numbers, size: Numbers) -> None:
        """Refuse a statistic and a size that no sample could have.

        `ILUCK` calls it on every sample. In `Family` itself, ``tau / size`` must lie within
        `means`, and `tau` must be 0 if `size` is.

        Parameters
        ----------
        tau, size : float or ndarray
            The statistics and the sizes of samples, which broadcast together. All are finite, and
            no size is negative.

        Raises
        ------
        ValueError
            If any of the samples is impossible.
        """
        low, high, wording = allowed_means(self)
        if conjugate.all_possible(tau, size, low, high):
            return
        _refuse_where((size == 0) & (tau != 0), "tau must be 0 if size is", tau, size)
        wrong = (tau < low * size) | (tau > high * size)
        _refuse_where(wrong, f"tau / size must be {wording}", tau, size)


def _refuse_where(wrong: Any, rule: str, tau: Numbers, size: Numbers) -> None:
    if np.any(wrong):
        flat = int(np.argmax(wrong))
        tau, size = (np.broadcast_to(x, np.shape(wrong)).flat[flat] for x in (tau, size))
        raise value_error(f"{rule}, got {tau} for size {size}", position_of(flat, np.shape(wrong)))


def _stats() -> Any:
    import scipy.stats

    return scipy.stats


@dataclass(frozen=True)
class Bernoulli(Family):
    """Successes and failures, with an unknown :term:`chance` of success.

    An observation is 1 or 0. ``tau`` counts the successes and ``size`` the trials. The chance has
    the distribution ``Beta(n y, n (1 - y))``. Its name in `ILUCK` is ``"bernoulli"``.

    References
    ----------
    [Walley1991]_; [Walter2009]_.

    Examples
    --------
    A treatment should work for 70% to 80% of patients. What do we expect after one success in four?

    >>> from idmfast import ILUCK
    >>> round(ILUCK(Bernoulli(), y=(0.7, 0.8), n=(1, 8)).update([0, 1, 0, 0]).y, 3)
    Interval(lower=0.34, upper=0.617)
    """

    means = (0, 1)

    def distribution(self, n: float, y: float) -> Any:
        return _stats().beta(n * y, n * (1 - y))

    def predictive(self, size: float, n: float, y: float) -> Any:
        return _stats().betabinom(size, n * y, n * (1 - y))

    def check(self, tau: Numbers, size: Numbers) -> None:
        check_not_above(tau, size, "tau", "size")

    def statistic(self, data: Array) -> Array:
        check_whole(super().statistic(data), "data")
        return data


@dataclass(frozen=True)
class Multinomial(Bernoulli):
    """Observations of categories, each with an unknown :term:`chance`.

    An observation is a label. ``tau`` counts each category, and must sum to ``size``. The chances
    have the distribution ``Dirichlet(n y)``. Its name in `ILUCK` is ``"multinomial"``.

    Every answer is per category, on a last axis. One category's chance is as in the `Bernoulli`
    family, and `distribution` and `predictive` describe one category too.

    References
    ----------
    [Walter2009]_.

    Examples
    --------
    We have a range for each of three grades' shares. What shares do we expect after four items?

    >>> from idmfast import ILUCK, IntervalSimplex
    >>> shares = IntervalSimplex([0.5, 0.2, 0], [0.7, 0.4, 0.1], categories=["A", "B", "C"])
    >>> round(ILUCK(Multinomial(), y=shares, n=(1, 6)).update(["A", "B", "A", "A"]).y, 2)
    Interval(lower=[0.6 , 0.22, 0.  ], upper=[0.74, 0.34, 0.06])
    """

    def check(self, tau: Numbers, size: Numbers) -> None:
        totals = np.asarray(counting.totals(tau))[..., None]
        wrong = np.abs(totals - size) > 1e-6 * np.minimum(size, 1) + 1e-12 * size
        _refuse_where(
            wrong[..., 0], "tau must sum to size", totals[..., 0], (size + 0 * totals)[..., 0]
        )


@dataclass(frozen=True)
class Normal(Family):
    """Normal measurements, with an unknown mean and a known standard deviation.

    ``tau`` is the sum of the observations and ``size`` their number. The unknown mean is normal,
    with mean ``y`` and variance ``sigma**2 / n``. It has no name in `ILUCK`: pass the object.

    Parameters
    ----------
    sigma : float
        The standard deviation of one observation, above 0 and in the units of the data.

    References
    ----------
    [Walter2009]_.

    Examples
    --------
    Packets should weigh 498 to 502 g on average, and vary by 4 g. Where is the mean, after three?

    >>> from idmfast import ILUCK
    >>> packets = ILUCK(Normal(sigma=4), y=(498, 502), n=(1, 5)).update([495, 499, 493])
    >>> round(packets.credible_interval(), 1)
    Interval(lower=492.3, upper=502.4)
    """

    sigma: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "sigma", one_number(self.sigma, "sigma", STRENGTH))

    def distribution(self, n: float, y: float) -> Any:
        return _stats().norm(y, self.sigma / np.sqrt(n))

    def predictive(self, size: float, n: float, y: float) -> Any:
        return _stats().norm(size * y, self.sigma * np.sqrt(size * (1 + size / n)))


@dataclass(frozen=True)
class Poisson(Family):
    """Counts of events that occur at an unknown rate.

    ``tau`` counts the events, and ``size`` is the exposure: the time or amount in which they arose.
    The rate has a Gamma distribution with shape ``n y`` and scale ``1 / n``, so ``n`` is an
    exposure too. Its name in `ILUCK` is ``"poisson"``.

    References
    ----------
    [Walter2009]_, for the model.

    Examples
    --------
    A pump should fail once or twice a year. What rate do we expect after 3 failures in one year,
    and 5 in the next two?

    >>> from idmfast import ILUCK
    >>> round(ILUCK(Poisson(), y=(1, 2), n=(1, 6)).update([3, 5], exposure=[1, 2]).y, 2)
    Interval(lower=1.56, upper=2.5)
    """

    means = (0, COUNT.high)

    def distribution(self, n: float, y: float) -> Any:
        return _stats().gamma(n * y, scale=1 / n)

    def predictive(self, size: float, n: float, y: float) -> Any:
        return _stats().nbinom(n * y, n / (n + size))

    def statistic(self, data: Array) -> Array:
        check_whole(super().statistic(data), "data")
        return data


@dataclass(frozen=True)
class Exponential(Family):
    """Lifetimes with a constant risk of failure, and an unknown mean.

    ``tau`` is the total time on test, which includes units that are still running. ``size`` is the
    number of failures, which may be 0. The mean lifetime has an inverse Gamma distribution with
    shape ``n + 1`` and scale ``n y``. Its name in `ILUCK` is ``"exponential"``.

    References
    ----------
    [Walter2009]_, for the model.

    Examples
    --------
    Bearings should last 800 to 1200 hours on average. What do we expect after 3000 hours of testing
    without a failure?

    >>> from idmfast import ILUCK
    >>> round(ILUCK(Exponential(), y=(800, 1200), n=(2, 6)).update_statistic(3000, 0).y)
    Interval(lower=1300.0, upper=2700.0)
    """

    means = (0, COUNT.high)

    def distribution(self, n: float, y: float) -> Any:
        return _stats().invgamma(n + 1, scale=n * y)

    def predictive(self, size: float, n: float, y: float) -> Any:
        return _stats().betaprime(size, n + 1, scale=n * y)

    def check(self, tau: Numbers, size: Numbers) -> None:
        """Refuse nothing, since any time on test can come with any number of failures.

        Parameters
        ----------
        tau, size : float or ndarray
            The total time on test, and the number of failures.
        """


_NAMED = {kind.__name__.lower(): kind for kind in (Bernoulli, Multinomial, Poisson, Exponential)}
_KERNELS: dict[type[Family], type[FamilyKernel]] = {
    Bernoulli: conjugate.BernoulliKernel,
    Multinomial: conjugate.BernoulliKernel,
    Poisson: conjugate.PoissonKernel,
    Exponential: conjugate.ExponentialKernel,
}


def read_family(family: Any) -> Family:
    if isinstance(family, Family):
        return family
    if not isinstance(family, str):
        raise TypeError(f"family must be a name or a Family object, got {show(family)}")
    if family == "normal":
        raise ValueError(
            "family 'normal' needs the standard deviation of one observation, which sets the width "
            "of every credible interval; pass idmfast.families.Normal(sigma)"
        )
    return _NAMED[one_of(family, "family", list(_NAMED))]()


def family_kernel(family: Family) -> FamilyKernel:
    """A kernel is not inherited, since a subclass may have changed the distribution."""
    if type(family) is Normal:
        return conjugate.NormalKernel(family.sigma)
    return _KERNELS[type(family)]() if type(family) in _KERNELS else custom_kernel(family)
