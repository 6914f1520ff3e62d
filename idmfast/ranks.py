"""Whether one sample tends to exceed another, judged by ranks alone."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from idmfast._base.model import from_parts
from idmfast._base.persistence import State
from idmfast._base.progress import in_slices
from idmfast._base.shapes import common_shape, float_or_array, gathered_runs, groups_repr, shape_of
from idmfast._base.types import Array, Ends, Positions, Shape
from idmfast._base.validation import FINITE, STRENGTH, whole_number
from idmfast._kernels.comparison import comparing
from idmfast._labels.axes import LastAxes, filled_axes, labels_among, restored_axes, stored_axes
from idmfast._labels.grouped import Grouped
from idmfast._labels.matching import Axes, align_numbers
from idmfast._labels.queries import refuse_list
from idmfast._queries.sampled import End, Found, Sampled
from idmfast._queries.vertices import block_rows
from idmfast._samples.ranking import Ranking, rank_differences, rank_samples
from idmfast._samples.two_samples import read_independent, read_pairs, read_sides
from idmfast.results import Interval, unchecked_interval

__all__ = ["RankTest", "rank_sum", "signed_rank"]

# A quantile sorts all draws of a member at once.
MAX_DRAWS = 10**8
# Up to this many drawn values are kept. Past it, each query draws them again from the same seed.
KEPT_VALUES = 2**24


class _Parts(NamedTuple):
    """The arrays are over the flattened batch."""

    levels: Positions  # of all tests, end to end
    starts: Positions
    zeros: Positions
    strengths: Array  # a's and b's, with their missing values
    is_paired: bool
    draws: int
    seed: int
    shape: Shape
    labels: LastAxes


class RankTest(Grouped, Sampled):
    """The unknown probability that one sample's values beat another's, with ties counting half.

    It comes from `signed_rank` or `rank_sum`. At 1/2 neither sample is ahead, so ``sf(0.5)`` is the
    probability that the first is. `expectation` is exact. The other queries share one set of draws,
    and return an `Estimate` whose inner and outer bounds are the same.

    References
    ----------
    [Benavoli2014]_; [Benavoli2015]_.

    Examples
    --------
    >>> from idmfast import rank_sum
    >>> test = rank_sum([12, 15, 17, 18, 21, 25], [8, 9, 11, 13, 14, 16], s=1, rng=0)
    >>> round(test.sf(0.5).outer, 1)
    Interval(lower=0.8, upper=1.0)
    """

    _parts: _Parts
    _limits = 0.0, 1.0

    def expectation(self) -> Interval:
        """The posterior expectation of the probability, which needs no draws.

        Returns
        -------
        Interval
            The least and the greatest expectation over all priors.

        References
        ----------
        [Benavoli2014]_; [Benavoli2015]_.

        Examples
        --------
        >>> from idmfast import signed_rank
        >>> round(signed_rank([5, 1, 4, 2], [2, 2, 2, 2], s=1).expectation(), 3)
        Interval(lower=0.5, upper=0.833)
        """
        parts = self._parts
        for_a, for_b = parts.levels.T
        size_a, size_b = self._summed(for_a), self._summed(for_b)
        earlier_tests = np.repeat(size_b.cumsum() - size_b, np.diff(parts.starts))
        wins = self._summed(for_a * (for_b.cumsum() - earlier_tests - for_b / 2))
        s_a, s_b = parts.strengths.T
        if parts.is_paired:  # a weight's square has twice the mean of a product of two
            ahead, zeros, size = size_a, parts.zeros, size_a + size_b + parts.zeros
            wins = 2 * wins + ahead * (ahead + 2 * zeros + 1) + zeros * (zeros + 1) / 2
            size_a, size_b = size, size + 1
        total_a, total_b = size_a + s_a, size_b + s_b
        lower = wins / total_a / total_b
        unknown = s_a / total_a + size_a / total_a * (s_b / total_b)
        ends = lower, np.minimum(lower + unknown, 1)
        lower, upper = (float_or_array(end.reshape(self.shape)) for end in ends)
        return unchecked_interval((lower, upper), self._axes)

    def _summed(self, by_level: NDArray[Any]) -> Array:
        tests = len(self._parts.zeros)
        owners = np.repeat(np.arange(tests), np.diff(self._parts.starts))
        return np.bincount(owners, by_level, tests).astype(float)

    @property
    def _axes(self) -> Axes:  # type: ignore[override]
        return self._batch_axes

    @property
    def _draws(self) -> int:  # type: ignore[override]
        return self._parts.draws

    @property
    def _batch(self) -> Shape:
        return self.shape

    @property
    def _members(self) -> int:
        return 2

    @property
    def _is_random(self) -> NDArray[np.bool_]:
        """Without a known pair, the members are 0 and 1."""
        size_a, size_b = map(self._summed, self._parts.levels.T)
        known = size_a + size_b + self._parts.zeros if self._parts.is_paired else size_a * size_b
        return (known > 0).reshape(self.shape)

    def _range(self) -> Ends:
        return self._limits

    def _drawn(self, tests: slice, draws: slice) -> Array:
        """Of shape (tests, 2, draws)."""
        if self._kept is not None:
            return self._kept[tests, :, draws]
        return _draw(self._parts, tests, draws)

    @cached_property
    def _kept(self) -> Array | None:
        tests = len(self._parts.zeros)
        if 2 * tests * self._draws > KEPT_VALUES:
            return None
        return _draw(self._parts, slice(0, tests), slice(0, self._draws))

    def _blocks(self, growth: int) -> Iterator[Array]:
        tests = len(self._parts.zeros)
        for draws in in_slices(self._draws, block_rows(None, 2 * tests * growth), "draws"):
            block = self._drawn(slice(0, tests), draws)
            yield np.moveaxis(block.reshape(*self.shape, *block.shape[1:]), -1, 0)

    def _rows(self, start: int, stop: int) -> Array:
        drawn = self._drawn(slice(start // 2, (stop + 1) // 2), slice(0, self._draws))
        return drawn.reshape(-1, self._draws)[start % 2 :][: stop - start]

    def _end(self, found: Found, side: int, limit: float) -> End:
        return End(found.values[..., side], found.values[..., side], found.errors[..., side])

    def _selected(self, positions: Positions, labels: LastAxes) -> Self:
        parts, rows = self._parts, np.ravel(positions)
        starts, entries = gathered_runs(parts.starts, rows)
        return self._with(
            levels=parts.levels[entries],
            starts=starts,
            zeros=parts.zeros[rows],
            strengths=parts.strengths[rows],
            shape=np.shape(positions),
            labels=labels,
        )

    def __repr__(self) -> str:
        kind = "paired" if self._parts.is_paired else "independent"
        expected = "" if self.shape else f"expectation {self.expectation():.4g}, "
        return f"RankTest(<{groups_repr(self.shape)}{kind}, {expected}{self._draws:,} draws>)"

    def _stored(self) -> State:
        return self._parts._asdict() | {"labels": stored_axes(self._parts.labels)}

    def _restore(self, state: State) -> None:
        stored = {name: state[name] for name in _Parts._fields}
        self._parts = _Parts(**stored)._replace(labels=restored_axes(state["labels"]))


def _draw(parts: _Parts, tests: slice, draws: slice) -> Array:
    return comparing.rank_draws(
        parts.levels,
        parts.starts[tests.start : tests.stop + 1],
        parts.zeros[tests],
        parts.strengths[tests],
        parts.is_paired,
        parts.seed,
        draws.start,
        draws.stop - draws.start,
    )


def signed_rank(
    a: Any, b: Any, *, margin: ArrayLike = 0, s: ArrayLike = 2, draws: int = 10_000, rng: Any = None
) -> RankTest:
    """The signed-rank test of paired measurements, such as two classifiers on each data set.

    Its quantity is ``P(Z + Z' > 2 margin)`` for the differences ``a - b`` of two new pairs, with a
    tie counting half. That is above 1/2 when the typical difference is above `margin`.

    Parameters
    ----------
    a, b : array_like, Series, DataFrame or mapping
        Numbers, paired by their index or keys if both have them, and otherwise by position. A frame
        has a column for each comparison, and a mapping may have a sample for each; these match by
        name. An array has the pairs along its last axis. One sample is compared with each of
        several. A pair with a missing value adds 1 to `s`, and equal infinities differ by 0.
    margin : float, array_like or mapping, default 0
        The difference that `a` must exceed, for all comparisons or for each.
    s : float, array_like or mapping, default 2
        The prior strength, for all comparisons or for each.
    draws : int, default 10,000
        The number of draws behind the tails and quantiles.
    rng : int or numpy.random.Generator, optional
        The source of the draws. They do not depend on the number of threads.

    Returns
    -------
    RankTest
        Its ``sf(0.5)`` is the probability that `a` is ahead.

    See Also
    --------
    rank_sum : For independent samples.

    Notes
    -----
    Zero differences stay in. Differences that agree up to the rounding of their floats are tied, as
    ``0.9 - 0.8`` and ``0.8 - 0.7`` are. Integers of any size are exact. Infinite differences of
    opposite sign are tied too, whatever the margin.

    References
    ----------
    [Benavoli2014]_.

    Examples
    --------
    >>> from idmfast import signed_rank
    >>> new, old = [91, 85, 78, 96, 88, 73, 90, 82], [88, 86, 71, 94, 83, 69, 90, 76]
    >>> round(signed_rank(new, old, s=1, rng=0).sf(0.5).outer, 1)
    Interval(lower=0.9, upper=1.0)
    """
    return _rank_test(a, b, margin, s, draws, rng, is_paired=True)


def rank_sum(
    a: Any, b: Any, *, margin: ArrayLike = 0, s: ArrayLike = 2, draws: int = 10_000, rng: Any = None
) -> RankTest:
    """The rank-sum test of two independent samples, of numbers or of ordered categories.

    Its quantity is ``P(A > B + margin)`` for a new value from each, with a tie counting half.

    Parameters
    ----------
    a, b : array_like, Series, DataFrame or mapping
        Numbers, or an ordered pandas ``Categorical``, polars ``Enum`` or Arrow dictionary. A frame
        has a column for each comparison, and a mapping a sample of any length; these match by name.
        An array has each sample along its last axis. One sample is compared with each of several.
        A missing value adds 1 to the `s` of its own sample.
    margin : float, array_like or mapping, default 0
        By how much a value of `a` must be the greater, for all comparisons or for each. It must be
        0 for categories.
    s : float, array_like or mapping, default 2
        The prior strength of each sample, for all comparisons or for each.
    draws : int, default 10,000
        The number of draws behind the tails and quantiles.
    rng : int or numpy.random.Generator, optional
        The source of the draws. They do not depend on the number of threads.

    Returns
    -------
    RankTest
        Its ``sf(0.5)`` is the probability that `a` is ahead.

    See Also
    --------
    signed_rank : For paired samples.

    References
    ----------
    [Benavoli2015]_.

    Examples
    --------
    >>> import pandas as pd
    >>> from idmfast import rank_sum
    >>> relief = pd.CategoricalDtype(["none", "some", "marked"], ordered=True)
    >>> drug = pd.Series(["marked", "marked", "some"], dtype=relief)
    >>> placebo = pd.Series(["none", "some"], dtype=relief)
    >>> round(rank_sum(drug, placebo, s=1).expectation(), 3)
    Interval(lower=0.458, upper=0.958)
    """
    return _rank_test(a, b, margin, s, draws, rng, is_paired=False)


def _rank_test(
    a: Any, b: Any, margin: Any, s: Any, draws: int, rng: Any, *, is_paired: bool
) -> RankTest:
    draws = whole_number(draws, "draws", least=2)
    if draws > MAX_DRAWS:
        raise ValueError(f"draws is {draws:,}, past the limit of {MAX_DRAWS:,}; use fewer")
    first, second, labels = read_sides(a, b, is_paired=is_paired)
    batch = common_shape(a=first.places.shape, b=second.places.shape)
    labels = labels if batch else labels_among({"margin": margin, "s": s})
    axes = labels or filled_axes(batch)
    refuse_list(margin, axes, "margin")
    refuse_list(s, axes, "s")
    margin = align_numbers(margin, axes, "margin", FINITE)
    s = align_numbers(s, axes, "s", STRENGTH)
    shape = common_shape(**{"the samples": batch}, margin=shape_of(margin), s=shape_of(s))
    filled_axes(shape, labels)  # which refuses to stretch a labelled axis
    cases = (
        np.broadcast_to(x, shape).ravel().tolist() for x in (first.places, second.places, margin)
    )
    rankings: list[Ranking] = []
    for i, j, shift in zip(*cases, strict=True):
        x, y = first.columns[i], second.columns[j]
        rankings.append(
            rank_differences(*read_pairs(x, y), shift)
            if is_paired
            else rank_samples(*read_independent(x, y, shift), shift)
        )
    missing = np.reshape([x.missing for x in rankings], (math.prod(shape), 2))
    parts = _Parts(
        levels=np.concatenate([np.empty((0, 2), np.intp), *(x.levels for x in rankings)]),
        starts=np.cumsum([0, *(len(x.levels) for x in rankings)], dtype=np.intp),
        zeros=np.array([x.zeros for x in rankings], np.intp),
        strengths=np.broadcast_to(s, shape).reshape(-1, 1) + missing,
        is_paired=is_paired,
        draws=draws,
        seed=int(np.random.default_rng(rng).integers(2**63)),
        shape=shape,
        labels=labels,
    )
    return from_parts(RankTest, parts)
