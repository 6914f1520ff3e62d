from collections.abc import Iterable
from typing import final

from idmfast._base.types import Array, Numbers, Positions

def expected_information(
    cells: Array, columns: int, s: Numbers, tolerance: float, most: Numbers
) -> tuple[Numbers, Numbers, Numbers, Numbers]: ...

@final
class CodedColumns:
    def __init__(self, columns: Iterable[Positions], states: Positions, length: int) -> None: ...
    def tables(self, pairs: Positions) -> Array: ...
