"""How models are pickled."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from idmfast._numbers import aligned

# Raise this with any change to what a model stores, and migrate older states in `opened`.
FORMAT = 1


def opened(model: object, state: dict[str, Any]) -> dict[str, Any]:
    """A pickled state, ready for use."""
    if state["format"] > FORMAT:
        raise ValueError(
            f"this {type(model).__name__} was stored in format {state['format']}, and this "
            f"idmfast reads up to format {FORMAT}; upgrade idmfast"
        )
    return _realigned(state)


def _realigned(value: Any) -> Any:
    """Dask unpickles arrays where they lie in a network buffer."""
    if isinstance(value, np.ndarray):
        return aligned(value)
    if type(value) is dict:
        return {name: _realigned(x) for name, x in value.items()}
    if type(value) in (list, tuple) and {np.ndarray, dict, list, tuple} & set(map(type, value)):
        return type(value)(map(_realigned, value))
    return value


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
        self._restore(opened(self, state))
