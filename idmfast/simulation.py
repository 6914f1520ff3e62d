"""Monte Carlo bounds on any function of the chances."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from idmfast._base.progress import in_slices
from idmfast._base.shapes import common_shape, float_or_array, shape_of, with_last_axis
from idmfast._base.types import Array, Numbers, Shape
from idmfast._base.validation import THRESHOLD, whole_number
from idmfast._counts.counts import Counts
from idmfast._kernels.dirichlet import distribution
from idmfast._labels.queries import read_query
from idmfast._queries.sampling_error import Moments, UpperTails, proportion_error
from idmfast._queries.vertices import block_rows, call, refuse_nan, vertex_blocks
from idmfast.results import Estimate, labelled, unchecked_interval

# The most numbers that a simulation passes to g: draws x models x K^2.
MAX_CELLS = 10**11
# Up to this many values of g are kept. Past it, each query draws them again from the same seed.
KEPT_VALUES = 2**24


class Simulation:
    """Random draws of your own function ``g`` of the chances, to bound its expectation and cdf.

    It comes from `IDM.simulate`. Each query returns an `Estimate`, with
    :term:`inner and outer bounds` and their standard error. The inner bounds come from the extreme
    priors, which put all their weight on one category. The outer ones cover every prior, but are
    the whole range unless you declared ``shape="quasilinear"``.

    Notes
    -----
    With counts ``x`` that sum to ``n``, the chances are ``theta = (1 - W) D + W P``, where
    ``D ~ Dirichlet(x)``, ``W ~ Beta(s, n)`` and ``P`` is drawn from the prior. At an extreme prior,
    or vertex, ``P`` is a unit vector, so all vertices share one set of draws. The extremes of their
    averages give ``inner``. Averaging the extremes within each draw gives ``outer``, if those lie
    at vertices too, as they do for a quasilinear ``g``.

    References
    ----------
    [Walley1996]_, for the model.

    Examples
    --------
    Four voters chose A, one chose B, and two abstained. What is A's expected share of the votes
    cast? The exact bounds are 4/7 and 6/7.

    >>> from idmfast import IDM
    >>> def share(theta):
    ...     return theta[..., 0] / theta[..., :2].sum(-1)
    >>> draws = IDM([4, 1, 2]).simulate(share, shape="quasilinear", rng=0)
    >>> round(draws.expectation().outer, 2)
    Interval(lower=0.57, upper=0.86)
    """

    def __init__(
        self,
        counts: Counts,
        s: Numbers,
        g: Callable[[Array], Any],
        draws: int,
        shape: str | None,
        rng: Any,
    ) -> None:
        self._draws = whole_number(draws, "draws", least=2)
        cells = self._draws * math.prod(counts.table.shape)
        if cells * len(counts.categories) > MAX_CELLS:
            raise ValueError(
                f"draws x models x categories^2 is {cells * len(counts.categories):.1e}, past the "
                f"limit of {MAX_CELLS:.0e}; use fewer draws, or pool categories"
            )
        extra = np.broadcast_to(with_last_axis(s), (*counts.batch, 1))
        self._strengths = np.concatenate([counts.table.dense(), extra], axis=-1)
        self._g, self._quasilinear, self._axes = g, shape == "quasilinear", counts.batch_axes
        self._seed = np.random.default_rng(rng).integers(2**63, size=2)
        self._kept = [self._all_draws()] if cells <= KEPT_VALUES else None

    def expectation(self) -> Estimate:
        """The posterior expectation of your function ``g`` of the chances, from the draws.

        Returns
        -------
        Estimate
            Bounds on the least and the greatest expectation over all priors, with their standard
            error. Unless ``g`` was declared quasilinear, ``outer`` is the whole real line.

        Notes
        -----
        If the tail of the draws is too heavy to show a variance, or they are all equal, they may
        have missed a rare event. The standard error then rests on the range of ``g``, and is
        infinite unless ``g`` is quasilinear and bounded.

        References
        ----------
        [Walley1996]_, for the model; [Pickands1975]_, for the fit that detects a heavy tail.

        Examples
        --------
        By how much can we expect the first category's chance to exceed the second's?

        >>> from idmfast import IDM
        >>> def lead(theta):
        ...     return theta[..., 0] - theta[..., 1]
        >>> draws = IDM([5, 1, 2]).simulate(lead, shape="quasilinear", rng=0)
        >>> round(draws.expectation().outer, 2)
        Interval(lower=0.2, upper=0.6)
        """
        moments, tails = Moments(), UpperTails(self._draws, 2 * math.prod(self._batch))
        for values in self._with_extremes(growth=1):
            moments.add(values)
            tails.add(values[..., -2:] * (-1, 1))
        found = self._estimate(moments.means(), moments.errors(), (-math.inf, math.inf))
        is_flat = (found.stderr == 0) & self._is_random
        is_doubtful = tails.lack_variance().any(-1) | is_flat
        if not is_doubtful.any():
            return found
        # Such draws may have missed a rare event, which could lie anywhere in the range.
        missed = np.where(is_doubtful, self._span() * proportion_error(0, self._draws), 0)
        error = np.maximum(found.stderr, missed)
        return Estimate(found.inner, found.outer, float_or_array(error))

    def cdf(self, u: ArrayLike) -> Estimate:
        """The probability that your function ``g`` of the chances is at most `u`, from the draws.

        Parameters
        ----------
        u : float or array_like
            The threshold. It may be :term:`several values`.

        Returns
        -------
        Estimate
            Bounds on the least and the greatest probability over all priors. Their standard error
            allows for a tail without a draw. Unless ``g`` was declared quasilinear, ``outer`` runs
            from 0 to 1.

        References
        ----------
        [Walley1996]_, for the model; [Agresti1998]_, for the standard error.

        Examples
        --------
        How probable is it that the first category's chance does not exceed the second's?

        >>> from idmfast import IDM
        >>> def lead(theta):
        ...     return theta[..., 0] - theta[..., 1]
        >>> draws = IDM([5, 1, 2]).simulate(lead, shape="quasilinear", rng=0)
        >>> round(draws.cdf(0).outer, 2)
        Interval(lower=0.01, upper=0.23)
        """
        threshold, labels = read_query(u, self._axes, self._batch, "u", THRESHOLD)
        shape = common_shape(**{"the batch": self._batch, "u": shape_of(threshold)})
        new_axes = tuple(range(1, 1 + len(shape) - len(self._batch)))
        below: Any = 0
        present: Any = 0
        for block in self._with_extremes(growth=math.prod(shape_of(threshold))):
            values = np.expand_dims(block, new_axes)
            below += _count(values <= with_last_axis(threshold))
            present += _count(~np.isnan(values))
        with np.errstate(invalid="ignore"):
            shares = below / present
        shares[..., -2:] = shares[..., :-3:-1].copy()  # the greatest value is the least often below
        errors = proportion_error(shares, present) * self._is_random[..., None]
        return labelled(self._estimate(shares, errors, (0.0, 1.0)), labels)

    @property
    def _batch(self) -> Shape:
        return self._strengths.shape[:-1]

    @property
    def _is_random(self) -> NDArray[np.bool_]:
        """Without data, or with one category, every draw at a vertex is the same."""
        counts = self._strengths[..., :-1]
        return np.asarray(counts.any(-1) & (counts.shape[-1] > 1))

    def _span(self) -> Array:
        """The width of the range of g. Only a quasilinear one shows that, at the corners."""
        if not self._quasilinear:
            return np.full(self._batch, math.inf)
        origin = np.zeros_like(self._strengths[None, ..., :-1])
        blocks = vertex_blocks(origin, 1.0, block_rows(None, origin.size))
        corners = np.concatenate([call(self._g, block, "g")[0] for block in blocks], axis=-1)
        with np.errstate(invalid="ignore", over="ignore"):
            span = np.fmax.reduce(corners, -1) - np.fmin.reduce(corners, -1)
        return np.where(np.isnan(span), math.inf, span)

    def _draw(self) -> Iterator[Array]:
        """Values of g in blocks of shape (draws, ..., K). NaN marks a skipped vertex."""
        rng, width = np.random.default_rng(self._seed), self._strengths.shape[-1] - 1
        rows = block_rows(None, self._strengths.size * width)
        for draws in in_slices(self._draws, rows, "draws"):
            shape = (draws.stop - draws.start, *self._strengths.shape)
            drawn = distribution.draw_dirichlet(self._strengths, shape, rng)
            drawn = np.maximum(drawn, 1e-300 * (self._strengths > 0))  # no zeros from underflow
            data, prior = drawn[..., :-1], drawn[..., -1:]
            parts = []
            for block in vertex_blocks(data, prior, block_rows(None, data.size)):
                values = call(self._g, block, "g")
                parts.append(values if self._quasilinear else refuse_nan(values, block, "g"))
            values = np.concatenate(parts, axis=-1)
            if (skipped := np.isnan(values)).any():
                # A ratio that is 0/0 at a vertex has a value inside the simplex.
                inside = data + prior / width
                within = refuse_nan(call(self._g, inside, "g"), inside, "g")
                values = np.where(skipped.all(-1, keepdims=True), within[..., None], values)
            yield values

    def _all_draws(self) -> Array:
        """NumPy reduces fastest along runs of memory, so small batches are stored by vertex."""
        shape = (self._draws, *self._batch, self._strengths.shape[-1] - 1)
        is_narrow = block_rows(None, math.prod(shape[1:])) > math.prod(shape[1:])
        kept, start = np.empty(shape, order="F" if is_narrow else "C"), 0
        for block in self._draw():
            kept[start : start + len(block)] = block
            start += len(block)
        return kept

    def _with_extremes(self, growth: int) -> Iterator[Array]:
        """Blocks of values at each vertex, followed by their least and greatest.

        They leave room for the caller's arrays to be `growth` times as large.
        """
        for block in self._kept or self._draw():
            rows = block_rows(None, block[0].size * growth)
            for start in range(0, len(block), rows):
                values = block[start : start + rows]
                extremes = (pick.reduce(values, -1, keepdims=True) for pick in (np.fmin, np.fmax))
                yield np.concatenate([values, *extremes], axis=-1)

    def _estimate(self, means: Array, errors: Array, whole_range: tuple[float, float]) -> Estimate:
        vertices = means[..., :-2]
        inner = np.fmin.reduce(vertices, -1), np.fmax.reduce(vertices, -1)
        if np.isnan(inner[0]).any():
            raise ValueError("g is infinite in both directions, so it has no expectation")
        outer = [np.full_like(inner[0], end) for end in whole_range]
        reported = (means == inner[0][..., None]) | (means == inner[1][..., None])
        reported[..., -2:] = self._quasilinear
        if self._quasilinear:
            least = np.where(np.isnan(means[..., -2]), outer[0], means[..., -2])
            greatest = np.where(np.isnan(means[..., -1]), outer[1], means[..., -1])
            outer = [np.minimum(least, inner[0]), np.maximum(greatest, inner[1])]
        return Estimate(
            unchecked_interval((float_or_array(inner[0]), float_or_array(inner[1])), self._axes),
            unchecked_interval((float_or_array(outer[0]), float_or_array(outer[1])), self._axes),
            float_or_array(np.where(reported, errors, 0).max(-1)),
        )

    def __repr__(self) -> str:
        return f"Simulation(<{self._draws:,} draws, {self._strengths.shape[-1] - 1:,} categories>)"


def _count(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Along the first axis, which is shorter than 2^16. Narrow sums are several times quicker."""
    return np.asarray(flags.view(np.uint8).sum(0, np.uint16), np.intp)
