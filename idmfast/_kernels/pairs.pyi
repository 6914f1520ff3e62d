from idmfast._kernels.batch import SparseRows
from idmfast._types import Array, Ends, Numbers, Positions

def pair_bounds(
    table: Array | SparseRows, total: Array, s: Numbers, rows: Positions, columns: Positions
) -> Ends: ...
