"""How models are pickled."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import numpy as np

from idmfast._base.validation import aligned

State: TypeAlias = dict[str, Any]


class Stored:
    """Pickles as plain counts, labels and parameters, with a format number."""

    __slots__ = ()
    # To change what a class stores, give it a function that brings a state from the format before.
    # The first of them takes format 1 to 2, so their count sets the present format.
    _migrations: ClassVar[tuple[Callable[[State], State], ...]] = ()

    @abstractmethod
    def _stored(self) -> State: ...

    @abstractmethod
    def _restore(self, state: State) -> None: ...

    def __getstate__(self) -> State:
        return {"format": 1 + len(self._migrations), **self._stored()}

    def __setstate__(self, state: State) -> None:
        present = 1 + len(self._migrations)
        if state["format"] > present:
            raise ValueError(
                f"this {type(self).__name__} was stored in format {state['format']}, and this "
                f"idmfast reads up to format {present}; upgrade idmfast"
            )
        for migrate in self._migrations[state["format"] - 1 :]:
            state = migrate(state)
        self._restore(_realigned({name: x for name, x in state.items() if name != "format"}))


def _realigned(value: Any) -> Any:
    """Dask unpickles arrays where they lie in a network buffer."""
    if isinstance(value, np.ndarray):
        return aligned(value)
    if type(value) is dict:
        return {name: _realigned(x) for name, x in value.items()}
    if type(value) in (list, tuple) and {np.ndarray, dict, list, tuple} & set(map(type, value)):
        return type(value)(map(_realigned, value))
    return value


class Model(Stored, ABC):
    """An immutable model."""

    __slots__ = ("__weakref__",)
