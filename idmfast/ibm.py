"""The imprecise Beta model."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from idmfast._chance import Chance
from idmfast._kernels import bounds
from idmfast._labels import Labels, read_labels
from idmfast._matching import align_series
from idmfast._model import Model
from idmfast._numbers import (
    COUNT,
    STRENGTH,
    check_not_above,
    checked,
    common_shape,
    owned,
    plain,
    shape_of,
)
from idmfast._summary import frame, group_column, one_level
from idmfast._types import Label, Numbers, Shape, is_pandas
from idmfast.results import Interval, interval


class IBM(Model):
    """The imprecise Beta model (Walley, 1991): the IDM for success and failure.

    The chance of success lies between ``Beta(successes, failures + s)`` and
    ``Beta(successes + s, failures)``. The queries are those of `IDM`, without the event.

    Parameters
    ----------
    successes : float or array_like
        Arrays give a batch of models. Series are matched by their index, which labels the groups.
    failures, trials : float or array_like
        Give exactly one of the two.
    s : float or array_like
        Prior strength.

    Examples
    --------
    >>> IBM(1, trials=6).probability()
    Interval(lower=0.125, upper=0.375)
    >>> [round(end, 4) for end in IBM(8, failures=2, s=1).credible_interval()]  # Clopper-Pearson
    [0.4439, 0.9748]
    """

    __slots__ = ("_chance", "_groups")

    def __init__(
        self,
        successes: ArrayLike,
        *,
        failures: ArrayLike | None = None,
        trials: ArrayLike | None = None,
        s: ArrayLike = 2,
    ) -> None:
        (successes, failures, trials, s), labelled = align_series(
            successes=successes, failures=failures, trials=trials, s=s
        )
        groups = None
        if is_pandas(labelled, "Series") and labelled.index.is_unique:
            groups = read_labels(labelled.index, "the index")
        self._set(*read_outcomes(successes, failures, trials), checked(s, "s", STRENGTH), groups)

    def _set(
        self, successes: Numbers, failures: Numbers, s: Numbers, groups: Labels | None
    ) -> None:
        shape = common_shape(
            successes=shape_of(successes), failures=shape_of(failures), s=shape_of(s)
        )
        self._groups = groups if groups is not None and shape == (len(groups),) else None
        axis = self._groups
        if axis is None and len(shape) == 1:
            axis = Labels.default(shape[0])
        s = owned(s, shape if shape_of(s) else ())
        self._chance = Chance(owned(successes, shape), owned(failures, shape), s, axis)

    def _derived(
        self, successes: Numbers, failures: Numbers, s: Numbers, groups: Labels | None
    ) -> Self:
        model = object.__new__(type(self))
        model._set(successes, failures, s, groups)
        return model

    @property
    def successes(self) -> Numbers:
        return self._chance.inside

    @property
    def failures(self) -> Numbers:
        return self._chance.outside

    @property
    def trials(self) -> Numbers:
        return self.successes + self.failures

    @property
    def s(self) -> Numbers:
        return self._chance.s

    @property
    def shape(self) -> Shape:
        """The shape of the batch."""
        return shape_of(self.successes)

    @property
    def groups(self) -> tuple[Label, ...] | None:
        """The labels of a batch with one axis."""
        axis = self._chance.last_axis
        return None if axis is None else axis.as_tuple

    def probability(self) -> Interval:
        """The probability of success at the next trial: ``[x, x + s] / (n + s)``."""
        return interval(bounds.event_bounds(self.successes, self.trials, self.s))

    def variance(self) -> Interval:
        """Walley's lower and upper variance of the chance of success."""
        return self._chance.variance()

    def cdf(self, u: ArrayLike) -> Interval:
        """The probability that the chance of success is at most `u`."""
        return self._chance.cdf(u)

    def sf(self, u: ArrayLike) -> Interval:
        """The probability that the chance of success exceeds `u`, accurate in small tails."""
        return self._chance.sf(u)

    def quantile(self, q: ArrayLike) -> Interval:
        """The range of the `q`-quantile of the chance of success."""
        return self._chance.quantile(q)

    def credible_interval(
        self, *, level: ArrayLike = 0.95, method: str = "equal-tailed"
    ) -> Interval:
        """An interval that holds the chance with probability at least `level` under every prior."""
        return self._chance.credible_interval(level, method)

    def summary(self, *, level: float = 0.95) -> Any:
        """A DataFrame with one row per model, in the columns of `IDM.summary`."""
        return frame(
            {
                "group": group_column(self._groups, self.shape),
                "category": "success",
                "count": self.successes,
                "total": self.trials,
                "expectation": self.probability(),
                "credible": self.credible_interval(level=one_level(level)),
            }
        )

    def update(
        self,
        successes: ArrayLike,
        *,
        failures: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> Self:
        """A new model with more trials. Series add by label, and may bring new groups."""
        more = IBM(successes, failures=failures, trials=trials)
        mine, axis = self._chance, self._chance.last_axis
        if axis is not None and more._groups is not None:
            groups = axis.union(more._groups)
            old, new = groups.positions_of(axis), groups.positions_of(more._groups)
            outcomes, s = np.zeros((2, len(groups))), self.s
            outcomes[:, old] = mine.inside, mine.outside
            outcomes[:, new] += more.successes, more.failures
            if shape_of(s):
                s = np.full(len(groups), s.max(initial=2.0 * (not s.size)))
                s[old] = self.s
            return self._derived(*read_outcomes(outcomes[0], outcomes[1], None), s, groups)
        common_shape(**{"the model": self.shape, "successes": more.shape})
        sums = read_outcomes(mine.inside + more.successes, mine.outside + more.failures, None)
        return self._derived(*sums, self.s, self._groups if self.shape else more._groups)

    def __getitem__(self, index: Any) -> Self:
        if not self.shape:
            raise TypeError("this model has no batch to index")
        s = plain(self.s[index]) if shape_of(self.s) else self.s
        axis, groups = self._chance.last_axis, None
        if axis is not None and not isinstance(index, int):
            groups = axis.selected(np.asarray(np.arange(len(axis))[index]))
        return self._derived(plain(self.successes[index]), plain(self.failures[index]), s, groups)

    def __repr__(self) -> str:
        s = "<varies>" if shape_of(self.s) else f"{self.s:g}"
        if self.shape:
            return f"IBM(<{' x '.join(f'{n:,}' for n in self.shape)} groups>, s={s})"
        return f"IBM({self.successes:.10g}, failures={self.failures:.10g}, s={s})"

    def _stored(self) -> dict[str, Any]:
        groups = None if self._groups is None else self._groups.stored()
        return {
            "successes": self.successes,
            "failures": self.failures,
            "s": self.s,
            "groups": groups,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        groups = None if state["groups"] is None else Labels.restored(state["groups"], False)
        self._set(state["successes"], state["failures"], state["s"], groups)


def read_outcomes(successes: Any, failures: Any, trials: Any) -> tuple[Numbers, Numbers]:
    if (failures is None) == (trials is None):
        raise TypeError("give exactly one of failures and trials")
    wins = checked(successes, "successes", COUNT)
    if trials is None:
        return wins, checked(failures, "failures", COUNT)
    total = checked(trials, "trials", COUNT)
    common_shape(successes=shape_of(wins), trials=shape_of(total))
    if np.max(total, initial=0) >= 2**53:
        # Converted first, two such integers could lose the few failures between them.
        exact = np.asarray(trials).astype(object), np.asarray(successes).astype(object)
        return wins, checked(np.subtract(*exact), "trials - successes", COUNT)
    check_not_above(wins, total, "successes", "trials")
    return wins, total - wins
