"""The prior strength of each row of a batch, which missing observations raise."""

from typing import Any, NamedTuple

import numpy as np

from idmfast._base.shapes import common_shape, read_only_copy, shape_of
from idmfast._base.types import Numbers, Positions
from idmfast._base.validation import STRENGTH, checked
from idmfast._counts.counts import Counts
from idmfast._counts.reading import Data
from idmfast._labels.matching import Axes, align_numbers, is_labelled, labelled_axes


def read_s(s: Any, axes: Axes) -> Numbers:
    if not axes and is_labelled(s) and not isinstance(labelled_axes(s, "s")[-1].values, range):
        raise ValueError("s has labels, but the counts have no groups to match them to")
    return align_numbers(s, axes, "s", STRENGTH)


def strength_of_new_groups(given: Numbers) -> float:
    """The most cautious of the caller's values."""
    return float(np.max(given)) if np.size(given) else 2.0


class Strength(NamedTuple):
    s: Numbers  # a float, or an array in the shape of the batch
    fresh: float  # for a group that has no data yet

    @staticmethod
    def read(s: Any, data: Data) -> tuple[Counts, "Strength"]:
        """Also returns the counts, broadcast if `s` has the larger shape."""
        counts = data.counts
        if (type(s) is float or type(s) is int) and type(data.missing) is float:
            given = checked(s, "s", STRENGTH)
            return counts, Strength(given + data.missing, given)
        given = read_s(s, counts.batch_axes)
        batch = common_shape(**{"the batch of counts": counts.batch, "s": shape_of(given)})
        if counts.groups is not None and batch != counts.batch:
            raise ValueError(f"s has shape {given.shape}, for {len(counts.groups)} groups")
        counts = counts.broadcast(batch)
        return counts, Strength(given, strength_of_new_groups(given)).raised(data.missing, counts)

    def raised(self, missing: Numbers, counts: Counts) -> "Strength":
        s = self.s + missing if np.any(missing) else self.s
        return self._replace(s=read_only_copy(s, counts.batch) if shape_of(s) else s)

    def select(self, positions: Positions) -> "Strength":
        if not shape_of(self.s):
            return self
        return self._replace(s=read_only_copy(self.s.ravel()[positions], positions.shape))

    def updated(self, old: Counts, data: Data, new: Counts) -> "Strength":
        """For `new`, the sum of `old` and `data`, whose groups may be more and in another order."""
        mine, theirs, groups = old.last_batch_axis, data.counts.groups, new.groups
        if mine is None or theirs is None or groups is None:
            return self.raised(data.missing, new)
        if not shape_of(self.s) and self.s == self.fresh and not np.any(data.missing):
            return self
        s = np.full(len(groups), self.fresh)
        s[groups.positions_of(mine)] = self.s
        s[groups.positions_of(theirs)] += data.missing
        return self._replace(s=read_only_copy(s, new.batch))
