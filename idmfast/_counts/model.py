"""What the models of one table of counts share, and those that have a prior strength."""

from functools import lru_cache
from typing import Any, NamedTuple, Self

from idmfast._base.html import Axis
from idmfast._base.model import from_parts
from idmfast._base.persistence import State
from idmfast._base.types import Label, Numbers, Positions, Shape
from idmfast._base.validation import STRENGTH, checked
from idmfast._counts.counts import Counts
from idmfast._counts.reading import Data
from idmfast._counts.storage import DenseTable
from idmfast._counts.strength import NO_STRENGTH, Strength
from idmfast._kernels.counts import counting
from idmfast._labels.axes import LastAxes
from idmfast._labels.grouped import Grouped
from idmfast._labels.index import Labels
from idmfast._labels.matching import Axes


class Posteriors(NamedTuple):
    counts: Counts
    strength: Strength = NO_STRENGTH

    @staticmethod
    def read(data: Data, s: Any) -> "Posteriors":
        counts, strength = Strength.read(s, data)
        if counts.closed and not counts.table.shape[-1]:
            raise ValueError("counts has no categories, but a closed list needs at least one")
        return Posteriors(counts, strength)

    @staticmethod
    def of_clean_row(counts: Any, s: Any) -> "Posteriors | None":
        """What `read` gives for one short row, but for the steps that would change nothing."""
        if type(s) not in (int, float) or not (row := counting.clean_row(counts)):
            return None
        table = DenseTable(*row)
        labels, strength = _labels_and_strength(table.shape[0], s)
        return Posteriors(Counts(table, labels, None, True), strength)

    def plus(self, data: Data, name: str) -> "Posteriors":
        counts = self.counts.plus(data.counts, name)
        return Posteriors(counts, self.strength.updated(self.counts, data, counts))

    def selected(self, positions: Positions, labels: LastAxes) -> "Posteriors":
        strength = self.strength.selected(self.counts.batch, positions)
        return Posteriors(self.counts.selected(positions, labels), strength)

    def without_data(self) -> "Posteriors":
        return Posteriors(self.counts.without_data(), self.strength.without_data())


@lru_cache
def _labels_and_strength(width: int, s: float) -> tuple[Labels, Strength]:
    return Labels.default(width), Strength.plain(checked(s, "s", STRENGTH))


class WithStrength(Grouped):
    """A model whose parts have a ``strength``."""

    __slots__ = ()

    @property
    def s(self) -> Numbers:
        """The :term:`prior strength`, with the weight of any missing observations added."""
        return self._parts.strength.s


class CountsModel(Grouped):
    """A model of one table of counts."""

    __slots__ = ()
    _parts: Posteriors

    @property
    def _counts(self) -> Counts:
        return self._parts.counts

    @property
    def categories(self) -> tuple[Label, ...]:
        """The labels of the categories, as a tuple in the order of the last axis."""
        return self._counts.categories.as_tuple

    @property
    def shape(self) -> Shape:
        """The shape of the :term:`batch`; ``()`` for a single model."""
        return self._counts.batch

    @property
    def _batch_axes(self) -> Axes:
        return self._counts.batch_axes

    def _selected(self, positions: Positions, labels: LastAxes) -> Self:
        return from_parts(type(self), self._parts.selected(positions, labels))

    def _item_axes(self) -> list[Axis]:
        return [self._counts.categories.as_axis("category")]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._counts.describe()})"

    def _stored(self) -> State:
        return self._counts.stored()

    def _restore(self, state: State) -> None:
        self._parts = Posteriors(Counts.restored(state))
