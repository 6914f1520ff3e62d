import numpy as np
from numpy.typing import NDArray

from idmfast._base.types import Array, Positions

def index_cells(axes: Positions, sources: NDArray[np.int32], rows: NDArray[np.int32]) -> None: ...
def least_expectations(
    steps: Positions,
    lower: Array,
    width: Array,
    indices: NDArray[np.int32],
    tops: NDArray[np.int32],
    payoffs: Array,
    tolerance: float,
    steps_each: int,
    steps_if_wide: int,
) -> Array: ...
