"""Censored lifetimes as the steps of one survival curve for each group."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from idmfast._base.durations import LONGEST, in_unit, read_durations
from idmfast._base.errors import value_error
from idmfast._base.shapes import float_or_array, gathered_runs, read_only
from idmfast._base.types import Array, Numbers, Positions
from idmfast._base.validation import (
    COUNT,
    PROBABILITY,
    check_whole,
    checked_array,
    read_weights,
)
from idmfast._counts.observations import read_groups
from idmfast._counts.storage import check_dense_size
from idmfast._kernels.counts import counting
from idmfast._kernels.survival.surviving import Curves
from idmfast._labels.index import Labels
from idmfast._labels.pairing import align_rows
from idmfast._labels.spelling import as_printed
from idmfast._samples.measurements import is_float32


class Steps:
    """The steps of all groups, end to end. Each group begins with an empty one, before any time."""

    def __init__(self, starts: Positions, at: NDArray[Any], deaths: Array, censored: Array) -> None:
        self.starts, self.at, self.deaths, self.censored = starts, at, deaths, censored
        self.are_durations = at.dtype.kind == "m"

    @staticmethod
    def of(times: NDArray[Any], rows: Any, deaths: Any, censored: Any, groups: int) -> "Steps":
        """From entries in any order. One without weight, or in the row ABSENT, leaves no step.

        Each of `rows`, `deaths` and `censored` may be one number for all.
        """
        columns = rows, deaths, censored
        if any(map(np.ndim, columns)):
            order = times.argsort()
            times = times[order]
            columns = tuple(x[order] if np.ndim(x) else x for x in columns)
        else:
            times = np.sort(times)
        if times.dtype.kind == "f":  # NaN sorts last, and -0.0 must have the bits of 0.0
            times[times.searchsorted(0.0) : times.searchsorted(0.0, "right")] = 0.0
            times = times[: times.searchsorted(np.nan)]
        rows, deaths, censored = (
            x if np.ndim(x) else np.broadcast_to(x, len(times)) for x in columns
        )
        starts, at, dead, lost = counting.sample_steps(
            times.view(np.int64), rows, deaths, censored, groups
        )
        return Steps(starts, at.view(times.dtype), dead, lost)

    @staticmethod
    def restored(
        times: NDArray[Any], keys: Positions, deaths: Array, censored: Array, groups: int
    ) -> "Steps":
        span = len(times) + 1
        at = np.append(np.zeros(1, times.dtype), times)[keys % span]
        return Steps(keys.searchsorted(np.arange(groups + 1) * span), at, deaths, censored)

    @cached_property
    def times(self) -> NDArray[Any]:
        """The distinct ones of all groups."""
        if len(self.starts) == 2:
            return read_only(self.at[1:])
        return read_only(np.unique(np.delete(self.at, self.starts[:-1])))

    @property
    def keys(self) -> Positions:
        """As stored: ``group * (len(times) + 1) + rank`` for each step."""
        firsts = np.arange(len(self.starts) - 1) * (len(self.times) + 1)
        return firsts.repeat(np.diff(self.starts)) + self._ranks()

    def _ranks(self) -> Positions:
        """How many distinct times there are up to each step."""
        ranks = self.times.searchsorted(self.at, "right")
        ranks[self.starts[:-1]] = 0
        return ranks

    def as_printed(self) -> "Steps":
        """For times that came as float32."""
        return Steps(self.starts, as_printed(self.at), self.deaths, self.censored)

    def of_groups(self, groups: Positions) -> "Steps":
        if len(groups) >= len(self.starts):  # so some repeat
            check_dense_size((int(np.diff(self.starts)[groups].sum()),), copies=3)
        starts, steps = gathered_runs(self.starts, groups)
        return Steps(starts, self.at[steps], self.deaths[steps], self.censored[steps])

    @property
    def _owners(self) -> Positions:
        return np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))

    def placed(self, targets: Positions, groups: int) -> "Steps":
        """Among more groups, of which the others have no data."""
        return Steps.of(self.at, targets[self._owners], self.deaths, self.censored, groups)

    def plus(self, other: "Steps") -> "Steps":
        """With more data for the same groups."""
        if self.are_durations != other.are_durations:
            raise TypeError("the times of both models must be numbers, or both durations")
        sides = ((x.at, x._owners, x.deaths, x.censored) for x in (self, other))
        at, rows, deaths, censored = map(np.concatenate, zip(*sides, strict=True))
        return Steps.of(at, rows, deaths, censored, len(self.starts) - 1)

    @property
    def places(self) -> Array:
        """Floats cannot hold every duration, so the curves step at the ranks of those."""
        return self._ranks().astype(float) if self.are_durations else self.at

    def curves(self, s: Numbers) -> Curves:
        return Curves(self.starts, self.places, self.deaths, self.censored, s)

    def place_of_number(self, curves: Curves, groups: Numbers, t: Numbers) -> Numbers:
        """A time that was a float32 also meets the step at the decimal that it prints as."""
        if not curves.nearly_meets(groups, t):
            return t
        typed = as_printed(t)
        is_exact, is_typed = (self.at[np.intp(curves.state(groups, x)[0])] == x for x in (t, typed))
        return float_or_array(np.where(is_typed & ~is_exact, typed, t))

    def place_of_duration(self, t: NDArray[Any]) -> Numbers:
        """Its rank, and a half more if it lies beyond that time. A negative one stays negative."""
        time, is_whole = in_unit(t, self.at.dtype)
        rank = self.times.searchsorted(time, "right")
        is_exact = is_whole & (self.times.searchsorted(time) < rank)
        return float_or_array(np.where(time.view(np.int64) < 0, -1.0, rank + 0.5 * ~is_exact))

    def duration_at(self, rank: Numbers) -> Any:
        """The rank of the first step is 0, and that of no step infinite."""
        ranks = np.asarray(rank)
        times = np.zeros(ranks.shape, self.at.dtype)
        times[np.isinf(ranks)] = _forever(times.dtype)
        is_step = np.isfinite(ranks) & (ranks > 0)
        times[is_step] = self.times[ranks[is_step].astype(np.intp) - 1]
        return times[()]


class Lifetimes(NamedTuple):
    steps: Steps
    groups: Labels | None


def read_lifetimes(times: Any, observed: Any, by: Any, weights: Any) -> Lifetimes:
    times, observed, by, weights = align_rows(
        times=times, observed=observed, by=by, weights=weights
    )
    lengths: NDArray[Any] | None = read_durations(times, "times")
    if lengths is None:
        lengths = checked_array(times, "times", COUNT)
    elif (is_negative := np.ravel(lengths < np.timedelta64(0, "s"))).any():
        first = is_negative.argmax()
        raise value_error(f"times must be non-negative, got {lengths.flat[first]}", first)
    died = checked_array(observed, "observed", PROBABILITY)
    check_whole(died, "observed")
    if lengths.ndim != 1 or died.shape not in ((), lengths.shape):
        raise ValueError(
            f"times and observed must be equally long, got {lengths.shape} and {died.shape}"
        )
    numbers = 1.0 if weights is None else read_weights(weights, len(lengths))
    rows: Any = np.intp(0)
    groups = None
    if by is not None:
        column = read_groups(by, len(lengths))
        column.refuse_missing("by")
        rows, groups = column.positions(), column.labels
    count = 1 if groups is None else len(groups)
    steps = Steps.of(lengths, rows, numbers * died, numbers * (1 - died), count)
    if is_float32(times):  # so that t = 0.1 meets a time of 0.1
        steps = steps.as_printed()
    return Lifetimes(steps, groups)


def _forever(dtype: np.dtype[Any]) -> Any:
    """Infinity, or the longest duration that the type holds."""
    return np.array(LONGEST).astype(dtype)[()] if dtype.kind == "m" else np.inf
