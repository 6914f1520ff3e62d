from typing import Any

from numpy.typing import NDArray

from idmfast._base.types import Array
from idmfast._kernels.runtime.batch import SparseRows

def log_evidence(rows: NDArray[Any] | SparseRows, alpha: Array) -> Array | None: ...
