"""The posterior under Berger and Bernardo's reference prior."""

from __future__ import annotations

from typing import Any

import numpy as np

from idmfast._base.shapes import float_or_array
from idmfast._base.types import Array, Numbers, Shape
from idmfast._base.validation import sample_shape
from idmfast._counts.model import CountsModel, Posteriors
from idmfast._counts.reading import read_counts
from idmfast._kernels.counts import counting
from idmfast._kernels.dirichlet import distribution
from idmfast._kernels.dirichlet.distribution import Answer
from idmfast._labels.axes import group_cells
from idmfast._queries.summary import frame

__all__ = ["ReferencePosterior"]


class ReferencePosterior(CountsModel):
    """The posterior under Berger and Bernardo's reference prior, to set beside the `IDM`.

    This is one objective prior, so its answers are plain numbers. The categories are taken one at a
    time, in order of interest. Each has an independent share
    ``Beta(x_k + 1/2, x_(k+1) + ... + x_K + 1/2)`` of the :term:`chance` that the earlier ones
    leave, and the last has the rest. So the answers depend on the order, and for two categories
    they are those of Jeffreys' prior.

    Parameters
    ----------
    counts : array_like, mapping, Series, DataFrame or sparse array, shape (..., K)
        The :term:`counts` ``x``. Leading axes, or a DataFrame's rows, are a :term:`batch` of
        models. A missing label is refused.
    categories : sequence of labels, optional
        All the categories, in order of interest. By default the labels of `counts` as they stand,
        or ``0..K-1``. Either way they form a :term:`closed list`.

    References
    ----------
    [Berger1992]_.

    Examples
    --------
    What is the expected chance of each category, when "a" is of most interest and "c" of least?

    >>> model = ReferencePosterior({"b": 2, "c": 1, "a": 3}, categories=["a", "b", "c"])
    >>> model.mean()
    array([0.5   , 0.3125, 0.1875])
    """

    __slots__ = ()

    def __init__(self, counts: Any, *, categories: Any = None) -> None:
        if isinstance(categories, set | frozenset):
            raise TypeError("categories must be in order of interest, but a set has no order")
        data = read_counts(counts, categories)
        data.refuse_missing("counts")
        if not len(data.counts.categories):
            raise ValueError("counts has no categories, but a closed list needs at least one")
        if categories is None:
            data.counts.refuse_lone_category()
        self._parts = Posteriors(data.counts._replace(closed=True))

    @property
    def counts(self) -> Any:
        """The counts, as a read-only array of shape (..., K), or a ``csr_array`` if sparse."""
        return self._counts.table.public()

    def mean(self, event: Any = None) -> Numbers:
        """The expected :term:`chance` of an event: the probability that it happens next.

        Parameters
        ----------
        event : label or collection of labels, optional
            The :term:`event`. By default each category in turn, on a last axis.

        Returns
        -------
        float or ndarray
            The posterior mean, for each model in the batch.

        Examples
        --------
        Will the next observation be "b" or "c"?

        >>> round(ReferencePosterior({"a": 3, "b": 2, "c": 1}).mean(["b", "c"]), 3)
        0.5
        """
        counts = self._counts
        chosen = None if event is None else counts.event(event)
        if chosen is not None and counts.is_whole(chosen):
            return float_or_array(np.ones(self.shape))
        means = distribution.reference_answers(counts.table.dense(copies=2), Answer.MEAN)
        return means if chosen is None else counting.count_inside(means, 1.0, chosen.columns)

    def sample(self, size: int | Shape, *, rng: Any = None) -> Array:
        """Draw the chances of all the categories at random from the posterior.

        Parameters
        ----------
        size : int or tuple of int
            How many draws to make for each model in the batch, or their shape.
        rng : int or numpy.random.Generator, optional
            A seed, or whatever else ``numpy.random.default_rng`` takes.

        Returns
        -------
        ndarray of shape ``size + batch + (K,)``
            The draws, each of which sums to 1 along the last axis.
        """
        counts = self._counts.table.dense()
        return distribution.draw_reference(counts, sample_shape(size), np.random.default_rng(rng))

    def covering_s(self) -> Array:
        """The least :term:`prior strength` at which the IDM's bounds contain this prior's answer.

        For each category, it is the least ``s`` at which `IDM.probability` contains the `mean`.

        Returns
        -------
        ndarray of shape (..., K)
            It is 0 where every ``s`` will do, and infinite beyond the range of a float.

        Examples
        --------
        How cautious must the IDM be to cover these three means? Any ``s`` from 0.4 will do.

        >>> ReferencePosterior([3, 2, 1]).covering_s().round(3)
        array([0.   , 0.4  , 0.154])
        """
        return distribution.reference_answers(self._counts.table.dense(copies=2), Answer.COVERING_S)

    def summary(self) -> Any:
        """A table of the `mean` and the `covering_s` of every category in every group.

        Returns
        -------
        pandas.DataFrame
            A row for each ``group`` and ``category``, with its ``count``, ``mean`` and
            ``covering_s``.
        """
        return frame(
            {
                "group": group_cells(self._batch_axes, self.shape, 1),
                "category": self._counts.categories.as_array(),
                "count": self._counts.table.dense(copies=5),
                "mean": self.mean(),
                "covering_s": self.covering_s(),
            }
        )

    def _shown(self) -> dict[str, Any]:
        return {"count": self.counts, "mean": self.mean()}
