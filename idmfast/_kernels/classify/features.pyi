from typing import Any, final

from numpy.typing import NDArray

from idmfast._base.types import Array
from idmfast._kernels.labels.hashing import Index

@final
class Block:
    @staticmethod
    def dense(array: NDArray[Any]) -> Block: ...
    @staticmethod
    def sparse(starts: NDArray[Any], columns: NDArray[Any], values: Array, width: int) -> Block: ...
    @property
    def is_sparse(self) -> bool: ...

def are_finite_or_missing(table: NDArray[Any]) -> bool: ...

@final
class CellReader:
    def __init__(self, indexes: dict[int, Index], is_boolean: NDArray[Any]) -> None: ...
    def read(self, table: NDArray[Any]) -> Array | None: ...

def cuts_between(below: Array, above: Array) -> list[float]: ...
