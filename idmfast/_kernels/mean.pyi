from idmfast._kernels.batch import SparseRows
from idmfast._types import Array, Ends, Numbers

def tail(
    counts: Array | SparseRows, values: Array, s: Numbers, u: Numbers, upper: bool
) -> Ends: ...
def quantiles(
    counts: Array | SparseRows,
    values: Array,
    s: Numbers,
    below_start: Numbers,
    below_end: Numbers,
    above_end: Numbers,
) -> Ends: ...
