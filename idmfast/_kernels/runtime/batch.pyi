from typing_extensions import disjoint_base

from idmfast._base.types import Array, Positions

@disjoint_base
class SparseRows:
    starts: Positions
    columns: Positions
    values: Array
    width: int
    def __init__(
        self, starts: Positions, columns: Positions, values: Array, width: int
    ) -> None: ...
