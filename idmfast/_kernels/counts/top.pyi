from idmfast._base.types import Array, Numbers
from idmfast._kernels.runtime.batch import SparseRows

def top(
    rows: Array | SparseRows, s: Numbers, k: int, shown: int, *, is_open: bool
) -> tuple[Array, Array, Array]: ...
