"""Survival curves from right-censored lifetimes."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from idmfast._base.persistence import Model
from idmfast._base.shapes import common_shape, float_or_array, read_only, shape_of
from idmfast._base.types import Array, Ends, Numbers
from idmfast._base.validation import (
    COUNT,
    LEVEL,
    PROBABILITY,
    STRENGTH,
    THRESHOLD,
    check_whole,
    checked,
    checked_array,
    one_number,
)
from idmfast._kernels.models import survival
from idmfast._labels.matching import align_series
from idmfast._labels.spelling import as_printed
from idmfast.results import Interval, unchecked_interval

# A curve that is this close to a level, relatively, has reached it but for rounding.
TIE = 1e-12


class _Curve(NamedTuple):
    """Both probabilities at each step, since a small one would be lost in 1 minus the other."""

    times: Array
    dead: Array
    minus_alive: Array  # negated, so that it rises too

    def first_time(self, q: Numbers) -> Numbers:
        by_dead = self.dead.searchsorted(q * (1 - TIE))
        by_alive = self.minus_alive.searchsorted(-(1 - q) * (1 + TIE))
        return float_or_array(self.times[np.where(q < 0.5, by_dead, by_alive)])


class ImpreciseSurvival(Model):
    """The IDM for right-censored lifetimes (Coolen, 1997).

    The upper curve is Kaplan and Meier's with `s` added to every risk set. The lower one is that
    times ``R / (R + s)``, where R subjects are known to outlive the time in question.

    Parameters
    ----------
    times : array_like
        Not negative.
    observed : array_like of bool
        True for a death, and False for a subject who was still alive at that time.
    s : float

    Examples
    --------
    >>> ImpreciseSurvival([1, 2, 3, 4, 5, 6], [1, 1, 0, 1, 0, 1]).survival(2.5)
    Interval(lower=0.5, upper=0.75)
    """

    def __init__(self, times: ArrayLike, observed: ArrayLike, s: float = 2) -> None:
        times, observed = align_series(times=times, observed=observed)
        lifetimes, died = (
            checked_array(times, "times", COUNT),
            checked_array(observed, "observed", PROBABILITY),
        )
        check_whole(died, "observed")
        if lifetimes.ndim != 1 or died.shape not in ((), lifetimes.shape):
            raise ValueError(
                f"times and observed must be equally long, got {lifetimes.shape} and {died.shape}"
            )
        distinct, places = np.unique(lifetimes, return_inverse=True)
        if np.asarray(times).dtype.type is np.float32:  # so that t = 0.1 meets a time of 0.1
            distinct = as_printed(distinct)
        deaths = np.bincount(places, np.broadcast_to(died, places.shape), len(distinct))
        self._set(
            distinct,
            deaths,
            np.bincount(places, minlength=len(distinct)) - deaths,
            one_number(s, "s", STRENGTH),
        )

    def _set(self, times: Array, deaths: Any, censored: Any, s: float) -> None:
        self._times, self._deaths, self._censored, self._s = read_only(times), deaths, censored, s
        # Both have an entry for before the first time, then one for just after each.
        self._left = np.append((deaths + censored)[::-1].cumsum()[::-1], 0.0)
        at_risk = self._left[:-1]
        self._upper = np.append(1.0, np.cumprod((at_risk - deaths + s) / (at_risk + s)))

    @property
    def times(self) -> Array:
        """The distinct times, at which the curves step."""
        return self._times.view()

    @property
    def s(self) -> float:
        return self._s

    def survival(self, t: ArrayLike) -> Interval:
        """The probability of outliving `t`."""
        time, passed, alive = self._state(t)
        upper = self._upper[passed]
        return _from_time_zero(time, (upper * (alive / (alive + self._s)), upper))

    def quantile(self, q: ArrayLike) -> Interval:
        """Where each curve first falls to ``1 - q``. The upper end is infinite if it never does."""
        level = checked(q, "q", PROBABILITY)
        lower, upper = (curve.first_time(level) for curve in self._curves)
        return unchecked_interval((lower, upper))

    def credible_band(self, t: ArrayLike, *, level: ArrayLike = 0.95) -> Interval:
        """At each `t` on its own, an equal-tailed interval for the survival under every prior."""
        time, passed, alive = self._state(t)
        tail = (1 - checked(level, "level", LEVEL)) / 2
        shape = common_shape(t=shape_of(time), level=shape_of(tail))
        counts = self._deaths.astype(np.intp)
        before = np.append(0, counts.cumsum())
        # The ith of the deaths at one time leaves i fewer at risk.
        rates = (
            np.repeat(self._left[:-1] + before[:-1], counts)
            - np.arange(1, before[-1] + 1)
            + self._s
        )
        states = np.stack(np.broadcast_arrays(before[passed], alive, tail), -1).reshape(-1, 3)
        distinct, places = np.unique(states, axis=0, return_inverse=True)
        ends = survival.band(
            np.append(rates, 1.0), distinct[:, 0], distinct[:, 1], self._s, distinct[:, 2]
        )
        return _from_time_zero(
            time, (ends[0][places].reshape(shape), ends[1][places].reshape(shape))
        )

    @cached_property
    def _curves(self) -> tuple[_Curve, _Curve]:
        """The lower survival curve and the upper."""
        times, at_risk = np.concatenate([[0], self._times, [np.inf]]), self._left + self._s
        dead = np.append(0.0, np.cumsum(self._upper[:-1] * (self._deaths / at_risk[:-1])))
        unknown, alive = self._upper * (self._s / at_risk), self._upper * (self._left / at_risk)
        return _Curve(times, dead + unknown, -alive), _Curve(times, dead, -self._upper)

    def _state(self, t: ArrayLike) -> tuple[Numbers, Any, Numbers]:
        """`t`, how many distinct times it has reached, and how many are known to outlive it."""
        time = checked(t, "t", THRESHOLD)
        typed = as_printed(time)
        time = float_or_array(np.where(self._is_time(typed) & ~self._is_time(time), typed, time))
        passed, exactly = np.searchsorted(self._times, time, "right"), self._is_time(time)
        return time, passed, self._left[passed] + exactly * np.append(0, self._censored)[passed]

    def _is_time(self, t: Numbers) -> Any:
        return np.searchsorted(self._times, t, "left") < np.searchsorted(self._times, t, "right")

    def __repr__(self) -> str:
        size = f"{self._left[0]:,.0f} subjects, {self._deaths.sum():,.0f} deaths"
        return f"ImpreciseSurvival(<{size}>, s={self._s:g})"

    def _stored(self) -> dict[str, Any]:
        return {
            "times": self._times,
            "deaths": self._deaths,
            "censored": self._censored,
            "s": self._s,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._set(state["times"], state["deaths"], state["censored"], state["s"])


def _from_time_zero(time: Numbers, ends: Ends) -> Interval:
    """Everyone outlives a negative time."""
    lower, upper = (float_or_array(np.where(time < 0, 1.0, end)) for end in ends)
    return unchecked_interval((lower, upper))
