from enum import IntEnum
from typing import final

import numpy as np
from numpy.typing import NDArray

from idmfast._base.types import Array, Positions

class Field(IntEnum):
    FEATURE = ...
    FIRST_CHILD = ...
    CHILDREN = ...
    LEVEL = ...

@final
class Grower:
    def __init__(
        self,
        codes: NDArray[np.intc],
        classes: Positions,
        weights: Array,
        width: int,
        sizes: Positions,
        s: float,
        max_depth: int,
        least_weight: float,
        tried: int,
        seed: int,
    ) -> None: ...
    def grow(self) -> tuple[NDArray[np.intc], Array]: ...

def sum_over_trees(
    codes: NDArray[np.intc], nodes: NDArray[np.intc], roots: Positions, values: Array
) -> Array: ...
