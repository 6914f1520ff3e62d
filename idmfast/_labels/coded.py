"""A column of labels as integer codes, and the few distinct labels that they stand for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idmfast._base.errors import position_of, value_error
from idmfast._base.types import Positions, Shape
from idmfast._kernels.labels.hashing import Codes
from idmfast._labels.index import ABSENT, Labels, refuse_unknown


@dataclass
class Coded:
    """Entry i has the label at ``places[raw[i] - base]``, or is missing if that is ABSENT.

    `raw` is often the caller's own memory. Whatever concerns labels changes only `places`, so it
    costs nothing for each row. Some labels may have no entry.
    """

    raw: NDArray[Any]  # integers of any width, along one axis
    base: int
    places: Positions
    labels: Labels
    shape: Shape
    declared: Labels | None = None  # the whole list, if the column's type has one
    is_numbered: bool = False  # whether all labels occur, and first do so in their order
    is_sorted: bool = False  # whether all labels occur, and are in ascending order
    counted: Positions | None = None  # the frequencies, once they are known

    @staticmethod
    def of(codes: NDArray[Any], labels: Labels, *, is_numbered: bool = False) -> "Coded":
        """From positions among the labels, or ABSENT."""
        places = np.arange(ABSENT, len(labels))
        return Coded(codes.reshape(-1), ABSENT, places, labels, codes.shape, None, is_numbered)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @cached_property
    def kernel(self) -> Codes:
        return Codes(self.raw, self.base, self.places)

    def positions(self) -> Positions:
        """Where each entry stands among the labels, or ABSENT."""
        return self.kernel.positions().reshape(self.shape)

    def part(self, rows: slice) -> Positions:
        """The same for some rows."""
        return Codes(self.raw[rows], self.base, self.places).positions()

    def frequencies(self) -> Positions:
        """How many entries are missing, then how many each label has."""
        if self.counted is None:
            self.counted = _summed(self.kernel.frequencies(), self.places + 1, len(self.labels))
        return self.counted

    def first_missing(self) -> int | None:
        if self.is_numbered and self.places[1:].min(initial=0) != ABSENT:
            is_complete = self.raw.min(initial=0) != ABSENT
        else:
            is_complete = not self.frequencies()[0]
        return None if is_complete else int(self.kernel.first_rows(len(self.labels))[-1])

    def refuse_missing(self, name: str) -> None:
        if (first := self.first_missing()) is not None:
            raise value_error(
                f"{name} has a missing value (None, NaN or NA)",
                position_of(first, self.shape),
                ", which is no label",
            )

    def relabelled(self, targets: Positions, labels: Labels) -> "Coded":
        """With label k moved to ``targets[k]`` among these."""
        places, counted = np.append(targets, ABSENT)[self.places], self.counted
        if counted is not None:
            counted = _summed(counted, np.append(0, targets + 1), len(labels))
        moved = Coded(self.raw, self.base, places, labels, self.shape, self.declared)
        moved.counted = counted
        return moved

    def picked(self, codes: NDArray[Any], *, is_numbered: bool = True) -> "Coded":
        """The entries at these positions, among which ABSENT is missing."""
        places = np.append(ABSENT, self.positions())
        return Coded(codes, ABSENT, places, self.labels, codes.shape, None, is_numbered)

    def _keeping(self, chosen: Positions) -> "Coded":
        targets = np.full(len(self.labels), ABSENT)
        targets[chosen] = np.arange(len(chosen))
        return self.relabelled(targets, self.labels.take(chosen))

    def observed(self) -> "Coded":
        """Without the labels that have no entry."""
        if self.is_numbered or self.is_sorted or (occurs := self.frequencies()[1:]).all():
            return self
        return self._keeping(np.flatnonzero(occurs))

    def by_appearance(self) -> "Coded":
        """The same, with the labels in the order in which they first occur."""
        if self.is_numbered:
            return self
        firsts = self.kernel.first_rows(len(self.labels))[:-1]
        return self._keeping(np.argsort(firsts, kind="stable")[np.count_nonzero(firsts < 0) :])

    def over(self, listed: Labels | None, name: str, owners: Positions | None = None) -> "Coded":
        """Over the listed labels, or else over its own, sorted. One that is not listed is refused.

        `owners` are the positions to report, for a column that was flattened.
        """
        if listed is None:
            if self.is_sorted:
                return self
            # Labels that cannot be compared stay in order of appearance.
            seen = self.by_appearance() if self.labels.are_objects else self.observed()
            ordered = seen._keeping(seen.labels.sorting())
            ordered.labels.is_sorted = True
            return ordered
        if listed is self.labels:
            return self
        targets = listed.positions_of(self.labels)
        if targets.min(initial=0) == ABSENT:
            firsts = self.kernel.first_rows(len(self.labels))[:-1]
            if len(unknown := np.flatnonzero((targets == ABSENT) & (firsts >= 0))):
                code = unknown[firsts[unknown].argmin()]
                first = firsts[code] if owners is None else owners[firsts[code]]
                where = position_of(first, self.shape) if owners is None else first
                refuse_unknown(self.labels[code], listed, name, where)
        return self.relabelled(targets, listed)

    def as_declared(self, name: str) -> "Coded":
        """Over the list that the column declares, or else over its own labels, sorted."""
        column = self.over(self.declared, name)
        column.labels.warn_of_twins(name)
        return column


def _summed(counts: Positions, places: Positions, labels: int) -> Positions:
    return np.bincount(places, counts, labels + 1).astype(np.intp)
