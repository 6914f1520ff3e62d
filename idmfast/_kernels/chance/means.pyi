from idmfast._base.types import Array, Ends, Numbers
from idmfast._kernels.comparison.variables import MemberList
from idmfast._kernels.runtime.batch import SparseRows
from idmfast._kernels.special.distributions import Tail

def tail(counts: Array | SparseRows, values: Array, s: Numbers, u: Numbers, tail: Tail) -> Ends: ...
def quantiles(
    counts: Array | SparseRows,
    values: Array,
    s: Numbers,
    below_start: Numbers,
    below_end: Numbers,
    above_end: Numbers,
) -> Ends: ...
def members(
    counts: Array | SparseRows, values: Array, s: Numbers, places: Numbers
) -> MemberList: ...
