from collections.abc import Callable, Iterable
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

limits: dict[object, int]

def thread_count() -> int: ...
def each(
    function: Callable[[_Item], _Result], items: Iterable[_Item], what: str
) -> list[_Result]: ...
