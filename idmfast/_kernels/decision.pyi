from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from idmfast._kernels.batch import SparseRows
from idmfast._types import Array, Numbers

class Rule(IntEnum):
    MAXIMALITY = ...
    INTERVAL_DOMINANCE = ...
    MAXIMIN = ...
    MAXIMAX = ...

def choose(
    rows: Array | SparseRows, s: Numbers, utilities: Array, rule: Rule
) -> tuple[NDArray[np.bool_], Array, Array]: ...
