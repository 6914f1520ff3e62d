import numpy as np
from numpy.typing import NDArray

from idmfast._types import Array

class PairTable:
    size: int
    def add(
        self,
        totals: PairTable,
        groups: NDArray[np.int64],
        group_kinds: NDArray[np.uint8],
        categories: NDArray[np.int64],
        kinds: NDArray[np.uint8],
        weights: Array,
    ) -> None: ...
    def weights(
        self, groups: NDArray[np.int64], categories: NDArray[np.int64], kinds: NDArray[np.uint8]
    ) -> Array: ...
    def entries(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.uint8], Array]: ...
