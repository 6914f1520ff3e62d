from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from idmfast._base.types import Array, Positions

SMALL: int

def mark_small(block: NDArray[Any], seen: NDArray[np.uint8]) -> None: ...
def mdl_cuts(values: Array, classes: Positions, weights: Array, width: int) -> Positions: ...

@disjoint_base
class NumberCoder:
    def __init__(self, edges: list[Array], exact: list[bool]) -> None: ...
    def encode(self, block: NDArray[Any]) -> NDArray[np.intc] | None: ...
