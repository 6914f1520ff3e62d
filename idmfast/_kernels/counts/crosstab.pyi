from idmfast._base.types import Array, Positions
from idmfast._kernels.counts.codes import Codes

def dense(
    groups: Codes | None, categories: Codes, weights: Array | None, height: int, width: int
) -> Array: ...
def sparse(
    groups: Codes, categories: Codes, weights: Array | None, height: int, width: int
) -> tuple[Positions, Positions, Array, Array]: ...
