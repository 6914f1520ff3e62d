"""The IDM for observations that are only known to lie in a set."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from idmfast._base import frames
from idmfast._base.errors import value_error
from idmfast._base.html import Axis
from idmfast._base.model import Model
from idmfast._base.shapes import float_or_array
from idmfast._base.types import Array, Label, Numbers, Positions
from idmfast._base.validation import STRENGTH, one_number, read_weights, show
from idmfast._counts.strength import Strength
from idmfast._kernels.counts import counting
from idmfast._kernels.counts.counting import complements, tally
from idmfast._labels.columns import coded_sequence, is_one_label, read_labels
from idmfast._labels.events import read_event
from idmfast._labels.index import ABSENT, Labels
from idmfast._labels.matching import per_category
from idmfast._labels.pairing import align_rows
from idmfast._labels.queries import with_labels_of
from idmfast.results import Interval, unchecked_interval

Mask = NDArray[np.bool_]
# A query cuts the categories into the event, the rest of the condition, and all others.
EVENT, REST, EXCLUDED = 1, 2, 4


class _Parts(NamedTuple):
    categories: Labels
    strength: Strength
    sets: tuple[Positions, Positions]  # where each starts, and the columns of their members
    weights: Array
    unknown: float  # the weight of observations that could be anything, which acts as more strength
    kernel: counting.Sets
    total: float

    @staticmethod
    def of(
        categories: Labels,
        s: float,
        starts: Positions,
        columns: Positions,
        weights: Array,
        unknown: float,
    ) -> _Parts:
        strength, kernel = Strength(s + unknown, s, s), counting.Sets(starts, columns, weights)
        total = float(weights.sum()) + unknown
        return _Parts(categories, strength, (starts, columns), weights, unknown, kernel, total)


class CoarseIDM(Model):
    """The `IDM` for observations that are only known to lie in a set of categories.

    The bounds cover every prior, and every way of choosing one category from each set. So nothing
    is assumed about why an observation is coarse.

    Parameters
    ----------
    observations : sequence
        Each is one label, a set or list of the categories that it could be, or a missing value,
        which could be any of them.
    s : float, default 2
        The :term:`prior strength`.
    categories : sequence of labels
        All the categories, in order. They form a :term:`closed list`.
    weights : array_like, optional
        How much each observation counts; non-negative. By default 1.

    References
    ----------
    [Zaffalon2002]_; [Walley1996]_.

    Examples
    --------
    Of six answers, two could be read as "yes" or as "unsure". Will the next be "yes"?

    >>> answers = ["yes"] * 3 + [{"yes", "unsure"}] * 2 + ["no"]
    >>> CoarseIDM(answers, categories=["yes", "unsure", "no"]).probability("yes")
    Interval(lower=0.375, upper=0.875)
    """

    __slots__ = ()
    _parts: _Parts

    def __init__(
        self, observations: Any, s: float = 2, *, categories: Any, weights: ArrayLike | None = None
    ) -> None:
        labels, given = read_labels(categories, "categories"), one_number(s, "s", STRENGTH)
        if not len(labels):
            raise ValueError("categories is empty")
        if (
            isinstance(observations, str | Mapping)
            or frames.is_frame(observations)
            or not (isinstance(observations, Iterable) or frames.is_column(observations))
        ):
            raise TypeError(f"observations must be a sequence of sets, got {show(observations)}")
        observations, weights = align_rows(observations=observations, weights=weights)
        if frames.is_column(observations):
            observations = frames.to_list(observations)
        elif type(observations) is np.ndarray and observations.dtype.kind in "iuU":
            observations = observations.tolist() if observations.ndim else observations
        listed = observations if type(observations) is list else list(observations)
        members, starts = counting.flatten_sets(listed, is_one_label)
        sizes = np.diff(starts)
        if not sizes.all():
            raise value_error("observations has an empty set", sizes.argmin())
        number, column = read_weights(weights, len(sizes)), coded_sequence(members, "observations")
        # Only an error needs the observation that each member belongs to.
        is_listed = labels.positions_of(column.labels).min(initial=0) != ABSENT
        owners = None if is_listed else np.repeat(np.arange(len(sizes)), sizes)
        columns = column.over(labels, "observations", owners=owners).positions()
        merged = counting.merge_sets(starts, columns, number, len(labels))
        self._parts = _Parts.of(labels, given, *merged)

    @property
    def categories(self) -> tuple[Label, ...]:
        """The labels of the categories, as a tuple in order."""
        return self._parts.categories.as_tuple

    @property
    def s(self) -> float:
        """The :term:`prior strength` as given. Unlike `IDM.s`, it leaves out missing data."""
        return self._parts.strength.given

    @property
    def total(self) -> float:
        """The weight of all the observations, including the coarse and the missing ones."""
        return self._parts.total

    def probability(self, event: Any = None) -> Interval:
        """The probability that the next observation is in the event.

        It is ``[i, m + s] / (n + s)``, where ``i`` of the ``n`` observations must be in the event,
        and ``m`` could be.

        Parameters
        ----------
        event : label or collection of labels, optional
            The :term:`event`. By default each category in turn.

        Returns
        -------
        Interval
            The :term:`lower and upper probability`. The empty event has [0, 0], and all the
            categories together have [1, 1].

        References
        ----------
        [Zaffalon2002]_.

        Examples
        --------
        Will the next answer be "yes" or "unsure"? Both coarse answers are surely one of these.

        >>> answers = ["yes"] * 3 + [{"yes", "unsure"}] * 2 + ["no"]
        >>> poll = CoarseIDM(answers, categories=["yes", "unsure", "no"])
        >>> poll.probability(["yes", "unsure"])
        Interval(lower=0.625, upper=0.875)
        """
        return self._given(event, np.ones(len(self._parts.categories), bool))

    def conditional(self, event: Any, given: Any) -> Interval:
        """The probability that the next observation is in one event, given that it is in another.

        The lower end is ``i / (i + m + s)``, where ``i`` observations must be in both events, and
        ``m`` could be in the rest of `given`. The upper end is 1 minus the lower end of that rest.

        Parameters
        ----------
        event : label, collection of labels or None
            The :term:`event` asked about. None stands for each category in turn.
        given : label or collection of labels
            The event known to happen. It must not be empty.

        Returns
        -------
        Interval
            The lower and upper probability. It is [0, 0] if the two share no label, and [1, 1] if
            `event` contains all of `given`.

        Examples
        --------
        The next answer is "yes" or "no". Is it "yes"?

        >>> answers = ["yes"] * 3 + [{"yes", "unsure"}] * 2 + ["no"]
        >>> poll = CoarseIDM(answers, categories=["yes", "unsure", "no"])
        >>> poll.conditional("yes", given=["yes", "no"])
        Interval(lower=0.5, upper=0.875)
        """
        condition = self._indicator(given, "given")
        if not condition.any():
            raise ValueError("given is empty, so nothing can be said given it")
        return self._given(event, condition)

    def expectation(self, values: Any = None) -> Interval:
        """The expected value of the next observation, when each category stands for a number.

        The lower end puts each observation, and `s`, on its least possible value, and the upper end
        on its greatest.

        Parameters
        ----------
        values : mapping, Series or array_like of shape (..., K), optional
            A number for each of the K categories; by default the labels themselves.

        Returns
        -------
        Interval
            The least and the greatest expectation, in the shape of the leading axes of `values`.

        References
        ----------
        [Zaffalon2002]_.

        Examples
        --------
        How many stars can we expect from the next review, if two of six said "4 or 5"?

        >>> CoarseIDM([3, 4, 4, 5, {4, 5}, {4, 5}], categories=[1, 2, 3, 4, 5]).expectation()
        Interval(lower=3.25, upper=4.5)
        """
        array = per_category(values, (self._parts.categories,), "values")
        free, span = self._parts.strength.s, (array.min(-1), array.max(-1))
        lower, upper = (
            float_or_array(np.clip((total + free * end) / (self.total + self.s), *span))
            for total, end in zip(self._parts.kernel.extreme_sums(array), span, strict=True)
        )
        labels = with_labels_of(values, (self._parts.categories,), "values")[:-1]
        return unchecked_interval((lower, upper), labels)

    def _indicator(self, event: Any, name: str) -> Mask:
        indicator = np.zeros(len(self._parts.categories), bool)
        indicator[read_event(event, self._parts.categories, closed=True, name=name).columns] = True
        return indicator

    def _given(self, event: Any, condition: Mask) -> Interval:
        if event is None:
            chosen: Any = condition
            inside, meets, inside_rest, meets_rest = self._weigh_each(condition)
        else:
            indicator = self._indicator(event, "event") & condition
            chosen = np.count_nonzero(indicator)
            inside, meets, inside_rest, meets_rest = self._weigh(indicator, condition)
        free = self._parts.strength.s
        is_whole = chosen == np.count_nonzero(condition)
        lower = np.where(is_whole, 1.0, inside / (inside + meets_rest + free))
        upper = np.where(chosen == 0, 0.0, (meets + free) / (meets + free + inside_rest))
        ends = float_or_array(lower), float_or_array(np.maximum(lower, upper))
        return unchecked_interval(ends, (self._parts.categories,) if event is None else ())

    def _weigh(self, event: Mask, condition: Mask) -> tuple[Numbers, ...]:
        """The sets inside the event and those that meet it, then the same for its rest."""
        parts = np.full(len(event), EXCLUDED, np.uint8)
        parts[condition], parts[event] = REST, EVENT
        met = self._parts.kernel.by_parts_met(parts)
        both, with_excluded = met[EVENT | REST] + met[EVENT | REST | EXCLUDED], met[EXCLUDED:]
        meets, meets_rest = (met[part] + with_excluded[part] + both for part in (EVENT, REST))
        return met[EVENT], meets, met[REST], meets_rest

    def _weigh_each(self, condition: Mask) -> tuple[Numbers, ...]:
        """The same with each category as the event."""
        (starts, columns), weights = self._parts.sets, self._parts.weights
        sizes = np.diff(starts)
        within = np.add.reduceat(condition[columns], starts[:-1], dtype=np.intp)

        def by_category(of_sets: Array) -> Array:
            return tally(columns, of_sets.repeat(sizes), len(condition))

        inside, meets, only = (
            by_category(weights * kept) * condition for kept in (sizes == 1, True, within == 1)
        )
        contained = weights * (within == sizes)
        inside_rest = np.maximum(contained.sum() - by_category(contained), 0)
        return inside, meets, inside_rest, weights[within > 1].sum() + complements(only)

    def _shown(self) -> dict[str, Any]:
        return {"": self.probability()}

    def _item_axes(self) -> list[Axis]:
        return [self._parts.categories.as_axis("category")]

    def __repr__(self) -> str:
        size = f"{len(self._parts.categories):,} categories, total {self.total:,.10g}"
        return f"CoarseIDM(<{size}>, s={self.s:g})"

    def _stored(self) -> dict[str, Any]:
        return {
            "categories": self._parts.categories.stored_with_order(),
            "sets": self._parts.sets,
            "weights": self._parts.weights,
            "unknown": self._parts.unknown,
            "s": self.s,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        labels, s = Labels.restored(*state["categories"]), state["s"]
        starts, columns = (np.asarray(x, np.intp) for x in state["sets"])
        self._parts = _Parts.of(labels, s, starts, columns, state["weights"], state["unknown"])
