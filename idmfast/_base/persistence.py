"""How models are pickled."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, ClassVar, NoReturn, TypeAlias

import numpy as np

from idmfast._base.validation import aligned

State: TypeAlias = dict[str, Any]


class Stored:
    """Pickles as plain counts, labels and parameters, with a format number."""

    __slots__ = ()
    _format: ClassVar[int] = 1
    # For each older format that was released, the function that brings its state to the next one.
    _migrations: ClassVar[Mapping[int, Callable[[State], State]]] = {}

    @abstractmethod
    def _stored(self) -> State: ...

    @abstractmethod
    def _restore(self, state: State) -> None: ...

    def __getstate__(self) -> State:
        return {"format": self._format, **self._stored()}

    def __setstate__(self, state: State) -> None:
        stored = state.get("format", 1)  # the results had no number in the first format
        if stored != self._format and stored not in self._migrations:
            self._refuse_format(stored)
        for older in sorted(self._migrations):
            if older >= stored:
                state = self._migrations[older](state)
        self._restore(_realigned({name: x for name, x in state.items() if name != "format"}))

    def _refuse_format(self, stored: int) -> NoReturn:
        found = f"this {type(self).__name__} was stored in format {stored}"
        if stored > self._format:
            raise ValueError(
                f"{found}, and this idmfast reads up to format {self._format}; upgrade idmfast"
            )
        raise ValueError(
            f"{found}, which no release of idmfast wrote; build it again from its data"
        )


def _realigned(value: Any) -> Any:
    """Dask unpickles arrays where they lie in a network buffer."""
    if isinstance(value, np.ndarray):
        # NumPy takes records for aligned at any address, but the kernels read them as structs.
        return value.copy() if value.dtype.names else aligned(value)
    if type(value) is dict:
        return {name: _realigned(x) for name, x in value.items()}
    if type(value) in (list, tuple) and {np.ndarray, dict, list, tuple} & set(map(type, value)):
        return type(value)(map(_realigned, value))
    return value


class StoredFields(Stored):
    """A frozen dataclass whose public fields are all of its state."""

    def _stored(self) -> State:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    def _restore(self, state: State) -> None:
        vars(self).update(state)
