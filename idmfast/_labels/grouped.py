"""What every model with groups can do."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import Any, Self

import numpy as np

from idmfast._base.html import MAX_ROWS, Axis
from idmfast._base.model import Model
from idmfast._base.persistence import State
from idmfast._base.types import Label, Positions, Shape
from idmfast._labels.axes import LastAxes, filled_axes, select_rows
from idmfast._labels.columns import known_position, read_label
from idmfast._labels.index import ABSENT, Labels, refuse_unknown
from idmfast._labels.matching import Axes

# Optional entries of a state, and the attribute of the groups' labels that each holds.
NAMES = {"index_names": "index_names", "group_fields": "fields", "group_column": "column"}


class Grouped(Model):
    """A model, or a batch of models whose first axis holds the groups."""

    __slots__ = ()

    @property
    def shape(self) -> Shape:
        """The shape of the :term:`batch`; ``()`` for a single model."""
        return self._parts.shape

    @property
    def _batch_axes(self) -> Axes:
        """By default the parts have the `labels` of its last axes."""
        return filled_axes(self.shape, self._parts.labels)

    @abstractmethod
    def _selected(self, positions: Positions, labels: LastAxes) -> Self:
        """The models at these flat positions, in their shape and with these labels."""

    def _vacuous(self) -> Self | None:
        """The model of a group without data, if there is such a thing."""
        return None

    @property
    def _groups(self) -> Labels | None:
        if not (axes := self._batch_axes):
            return None
        return Labels.default(self.shape[0]) if axes[0] is None else axes[0]

    @property
    def groups(self) -> tuple[Label, ...] | None:
        """The labels of the groups, which lie along the first batch axis; None for one model."""
        return None if self._groups is None else self._groups.as_tuple

    def group(self, label: Any) -> Self:
        """The model of one :term:`group`, chosen by its label.

        To choose by position, index the model as you would an array: ``model[0]``.

        Parameters
        ----------
        label : label
            One of `groups`. With several batch axes, a tuple may give a label on each.

        Returns
        -------
        model
            A model of the same class. Where a model rests on data alone, as an `IDM` does, an
            unseen label gives the :term:`vacuous` model, so a misspelt one raises no error.

        Raises
        ------
        ValueError
            If there are no groups, or the label is unseen and the model has no vacuous form, as
            with a `Dirichlet` or a prediction.
        """
        groups, label = self._groups, read_label(label, "label")
        if groups is None:
            raise ValueError("this model has no groups; pass by= or a DataFrame to get them")
        if (position := groups.position(label)) != ABSENT:
            return self[position]
        if isinstance(label, tuple) and len(label) == len(self.shape) and not groups.has_tuples:
            axes = (
                x or Labels.default(n) for x, n in zip(self._batch_axes, self.shape, strict=True)
            )
            return self[
                tuple(known_position(x, part, "label") for x, part in zip(axes, label, strict=True))
            ]
        if (vacuous := self._vacuous()) is None:
            refuse_unknown(label, groups, "label")
        groups.screen(Labels([label], given_order=False), "label")
        return vacuous

    def _shown_axes(self) -> list[Axis]:
        pairs = zip(self._batch_axes, self.shape, strict=True)
        groups = [(axis or Labels.numbering(size)).as_axis("group") for axis, size in pairs]
        return groups + self._item_axes()

    def _head(self) -> Self:
        items = math.prod(len(axis.labels) for axis in self._item_axes())
        needed = math.ceil(MAX_ROWS / max(items, 1))
        if len(self.shape) < 2 and math.prod(self.shape) <= needed:
            return self
        return self._selected(np.arange(min(needed, math.prod(self.shape))), ())

    def __getstate__(self) -> State:
        state = super().__getstate__()
        for key, attribute in NAMES.items():
            if any(names := [getattr(axis, attribute, None) for axis in self._batch_axes]):
                state[key] = names
        return state

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        for key, attribute in NAMES.items():
            for axis, names in zip(self._batch_axes, state.get(key, ()), strict=False):
                if axis is not None:
                    setattr(axis, attribute, names)

    def __getitem__(self, index: Any) -> Self:
        """Select from the batch by position, as in NumPy."""
        return self._selected(*select_rows(self._batch_axes, self.shape, index))
