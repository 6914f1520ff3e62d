"""A model is its parts: how the package builds one from them, and reads another's."""

from abc import ABC
from typing import Any, Protocol, Self, TypeVar

from idmfast._base.html import Axis, model_table
from idmfast._base.persistence import Stored


class Model(Stored, ABC):
    """An immutable model."""

    # The whole state is one record, whose type each class declares. All else is a cache.
    __slots__ = ("__weakref__", "_parts")
    _parts: Any

    def _with(self, **changes: Any) -> Self:
        """The model that differs in these parts."""
        return from_parts(type(self), self._parts._replace(**changes))

    def _shown(self) -> dict[str, Any]:
        """The columns of its table in a notebook, along `_shown_axes`. They must come quickly."""
        return {}

    def _item_axes(self) -> list[Axis]:
        """The axes of that table within one group, such as the categories."""
        return []

    def _shown_axes(self) -> list[Axis]:
        return self._item_axes()

    def _head(self) -> Self:
        """A model with at least the rows of the table that fit."""
        return self

    def _repr_html_(self) -> str | None:
        columns = self._head()._shown()
        return model_table(repr(self), self._shown_axes(), columns) if columns else None


AnyModel = TypeVar("AnyModel", bound=Model)
Parts = TypeVar("Parts")


class MadeOf(Protocol[Parts]):
    _parts: Parts


def from_parts(kind: type[AnyModel], parts: object) -> AnyModel:
    """Without the constructor, which is for a user's data. Nothing is checked or copied."""
    model = object.__new__(kind)
    model._parts = parts
    return model


def parts_of(model: MadeOf[Parts]) -> Parts:
    return model._parts


def shown_axes(model: Model) -> list[Axis]:
    """Its batch axes, and then those within one group."""
    return model._shown_axes()
