from collections.abc import Callable, Iterable
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

def configure(count_threads: Callable[[], int], progress_class: type) -> None: ...
def each(
    function: Callable[[_Item], _Result], items: Iterable[_Item], what: str
) -> list[_Result]: ...
