"""How models are pickled."""

from abc import ABC, abstractmethod
from typing import Any

# Raise this with any change to what a model stores, and migrate older states in __setstate__.
FORMAT = 1


def check_format(model: object, state: dict[str, Any]) -> None:
    if state["format"] > FORMAT:
        raise ValueError(
            f"this {type(model).__name__} was stored in format {state['format']}, and this "
            f"idmfast reads up to format {FORMAT}; upgrade idmfast"
        )


class Model(ABC):
    """An immutable model, stored as plain counts, labels and parameters with a format number."""

    __slots__ = ("__weakref__",)

    @abstractmethod
    def _stored(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restore(self, state: dict[str, Any]) -> None: ...

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT, **self._stored()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(self, state)
        self._restore(state)
