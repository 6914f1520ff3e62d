from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from idmfast._base.types import Array

@final
class Entries:
    def __init__(
        self,
        groups: NDArray[np.int64],
        categories: NDArray[np.int64],
        kinds: NDArray[np.uint8],
        weights: Array,
    ) -> None: ...

@final
class PairTable:
    size: int
    def weights(
        self, groups: NDArray[np.int64], categories: NDArray[np.int64], kinds: NDArray[np.uint8]
    ) -> Array: ...
    def entries(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.uint8], Array]: ...

@final
class Ledger:
    cells: PairTable
    totals: PairTable
    notes: Any
    def __init__(self, notes: Any) -> None: ...
    def add(self, to_cells: Entries, to_totals: Entries, notes: Any) -> None: ...
