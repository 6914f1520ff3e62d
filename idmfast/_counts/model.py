"""What the models of one table of counts share, and how other modules get at their parts."""

from abc import abstractmethod

from idmfast._base.persistence import Model
from idmfast._base.types import Label, Shape
from idmfast._counts.counts import Counts
from idmfast._labels.axes import groups_of


class CountsModel(Model):
    """A model of one table of counts."""

    __slots__ = ()

    @property
    @abstractmethod
    def _counts(self) -> Counts: ...

    @property
    def categories(self) -> tuple[Label, ...]:
        return self._counts.categories.as_tuple

    @property
    def groups(self) -> tuple[Label, ...] | None:
        """The labels of the first batch axis; None for a single model."""
        return groups_of(self._counts.batch_axes)

    @property
    def shape(self) -> Shape:
        """The shape of the batch."""
        return self._counts.batch


def counts_of(model: CountsModel) -> Counts:
    return model._counts
