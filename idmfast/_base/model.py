"""A model is its parts: how the package builds one from them, and reads another's."""

from abc import ABC
from typing import Any, Protocol, Self, TypeVar

from idmfast._base.persistence import Stored


class Model(Stored, ABC):
    """An immutable model."""

    # The whole state is one record, whose type each class declares. All else is a cache.
    __slots__ = ("__weakref__", "_parts")
    _parts: Any

    def _with(self, **changes: Any) -> Self:
        """The model that differs in these parts."""
        return from_parts(type(self), self._parts._replace(**changes))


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
