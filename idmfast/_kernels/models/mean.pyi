from idmfast._base.types import Array, Ends, Numbers
from idmfast._kernels.runtime.batch import SparseRows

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
