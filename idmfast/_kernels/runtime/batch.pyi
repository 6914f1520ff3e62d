from idmfast._base.types import Array, Positions

class SparseRows:
    starts: Positions
    columns: Positions
    values: Array
    width: int
    def __init__(
        self, starts: Positions, columns: Positions, values: Array, width: int
    ) -> None: ...
