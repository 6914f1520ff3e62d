from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from idmfast._base.types import Array, Positions

class Output(IntEnum):
    SETS = ...
    PROBABILITIES = ...
    INTERVALS = ...

def count(
    codes: NDArray[np.intc], classes: Positions, weights: Array, starts: Positions, counts: Array
) -> None: ...

@disjoint_base
class Predictor:
    def __init__(
        self,
        counts: Array,
        totals: Array,
        starts: Positions,
        conservative: NDArray[np.bool_],
        s: float,
        epsilon: float,
        declared: bool,
    ) -> None: ...
    def predict(self, codes: NDArray[np.intc], output: Output) -> NDArray[Any]: ...
