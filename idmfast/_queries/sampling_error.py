"""Means and quantiles of draws, and how far they can be trusted."""

import math
from typing import Any

import numpy as np

from idmfast._base.types import Array, Ends, Positions

# A tail that falls like x^(-1 / shape) has no variance from a shape of 1/2 on. Its estimate from
# 1,000 draws is good to 0.05, so this catches 99% of that case, and 5% of a shape of 1/3.
HEAVY_SHAPE = 0.38
# From few draws, the estimate must also lie this many of its errors above an exponential tail.
HEAVY_ERRORS = 3.5
# A tail is this share of the draws, but not fewer than SHORT_TAIL while that is at most a third.
TAIL_SHARE = 0.1
SHORT_TAIL = 100
# The most draws that all the tails of a batch keep, unless that makes them short.
KEPT_DRAWS = 2**23
# A quantile's error is read this many standard errors away in rank, where a gap shows too.
RANK_ERRORS = 3


class Moments:
    """Running means and standard errors along the first axis, skipping NaN."""

    def __init__(self) -> None:
        self.origin: Any = None
        self.count: Any = 0
        self.first: Any = 0.0
        self.second: Any = 0.0

    def add(self, values: Array) -> None:
        if self.origin is None:  # measuring from one draw stops the squares from cancelling
            self.origin = np.where(np.isfinite(values[0]), values[0], 0)
        present = ~np.isnan(values)
        with np.errstate(invalid="ignore", over="ignore"):
            shifted = np.where(present, values - self.origin, 0)
            self.count += present.sum(0)
            self.first += shifted.sum(0)
            self.second += np.square(shifted).sum(0)

    def means(self) -> Array:
        with np.errstate(all="ignore"):
            return self.origin + self.first / self.count

    def errors(self) -> Array:
        with np.errstate(all="ignore"):
            variances = self.second / self.count - (self.first / self.count) ** 2
            errors = np.sqrt(np.maximum(variances, 0) / (self.count - 1))
        return np.where(np.isnan(errors), np.inf, errors)


def proportion_error(share: Any, draws: Any) -> Array:
    """With two more draws on each side (Agresti and Coull, 1998), so that it is never 0."""
    padded = (share * draws + 2) / (draws + 4)
    return np.sqrt(padded * (1 - padded) / (draws + 4))


def quantiles_of(draws: Array, rows: Positions, below: Array, limits: Ends) -> tuple[Array, Array]:
    """A quantile of each of these rows, skipping NaN, and its standard error.

    The number of draws below the true quantile is binomial, so two order statistics enclose it
    whatever the distribution. Where the draws run out, only the `limits` of their range do.
    """
    draws = np.sort(draws)
    count = (~np.isnan(draws)).sum(-1)[rows]
    rank, reach = below * count, RANK_ERRORS * np.sqrt(count * below * (1 - below)) + 1

    def ranked(rank: Array) -> Array:
        return draws[rows, np.maximum(np.minimum(np.ceil(rank), count), 1).astype(np.intp) - 1]

    found, errors = ranked(rank), np.zeros(len(rows))
    for other, limit in zip((rank - reach, rank + reach), limits, strict=True):
        is_drawn = (other > 0) & (other < count)
        with np.errstate(invalid="ignore", over="ignore"):  # equal infinities are no error
            distance = np.abs(np.where(is_drawn, ranked(other), limit) - found)
        errors = np.fmax(errors, np.where(is_drawn, distance / RANK_ERRORS, distance))
    return found, errors


class UpperTails:
    """The largest draws along the first axis."""

    def __init__(self, draws: int, columns: int) -> None:
        wanted = min(math.ceil(TAIL_SHARE * draws), KEPT_DRAWS // max(columns, 1))
        self._size = min(max(wanted, SHORT_TAIL), math.ceil(draws / 3)) + 1  # with the threshold
        self._parts: list[Array] = []
        self._held = 0

    def add(self, values: Array) -> None:
        self._parts.append(values)
        self._held += len(values)
        if self._held > 2 * self._size:
            self._parts, self._held = [self._largest()], self._size

    def lack_variance(self) -> Any:
        """Whether a generalised Pareto fit of each tail (Pickands, 1975) has a heavy shape.

        The likelihood still rises at the dividing shape if the excesses, with the best scale for
        that shape, have a mean log1p above it. Ties with the threshold are no excesses.
        """
        tail = self._largest()
        with np.errstate(all="ignore"):
            excesses = tail - tail.min(0)
            count = (excesses > 0).sum(0)
            shape = np.maximum(HEAVY_SHAPE, HEAVY_ERRORS / np.sqrt(count))
            ratios = excesses / (excesses.sum(0) / count)
            for _ in range(40):  # the scale's fixed point; each round halves a large error's log
                ratios /= ((1 + shape) * ratios / (1 + shape * ratios)).sum(0) / count
            return np.log1p(shape * ratios).sum(0) / count > shape

    def _largest(self) -> Array:
        values = np.concatenate(self._parts)
        return np.partition(values, -self._size, axis=0)[-self._size :]
