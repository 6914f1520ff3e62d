from collections.abc import Hashable
from typing import Any

from numpy.typing import NDArray
from typing_extensions import disjoint_base

from idmfast._base.types import Positions
from idmfast._kernels.counts.texts import TextTable

@disjoint_base
class KeyTable:
    codes: NDArray[Any]
    def __init__(self, keys: NDArray[Any]) -> None: ...
    def distinct(self) -> NDArray[Any]: ...
    def find(self, queries: NDArray[Any]) -> Positions: ...

@disjoint_base
class Finder:
    def __init__(self, index: TextTable | KeyTable | dict[Hashable, int] | int) -> None: ...

def number_objects(labels: list[Any] | NDArray[Any]) -> tuple[NDArray[Any], list[Any]]: ...
def find_objects(positions: dict[Hashable, int], labels: list[Any]) -> Positions: ...
