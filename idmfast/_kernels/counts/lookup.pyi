from idmfast._base.types import Array, Ends, Numbers, Positions
from idmfast._kernels.runtime.batch import SparseRows

def pair_bounds(
    table: Array | SparseRows, total: Array, s: Numbers, rows: Positions, columns: Positions
) -> Ends: ...
