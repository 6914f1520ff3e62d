from collections.abc import Callable, Iterable
from typing import TypeVar

from typing_extensions import disjoint_base

from idmfast._base.types import Array, Positions

_Item = TypeVar("_Item")

_Result = TypeVar("_Result")

def configure(count_threads: Callable[[], int], progress_class: type) -> None: ...
def each(
    function: Callable[[_Item], _Result], items: Iterable[_Item], what: str
) -> list[_Result]: ...

@disjoint_base
class SparseRows:
    starts: Positions
    columns: Positions
    values: Array
    width: int
    def __init__(
        self, starts: Positions, columns: Positions, values: Array, width: int
    ) -> None: ...
