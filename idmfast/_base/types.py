"""Type aliases, and tests for sparse arrays and missing values."""

import sys
from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Positions: TypeAlias = NDArray[np.intp]
Shape: TypeAlias = tuple[int, ...]
Label: TypeAlias = Hashable
# A float for one model and one event, else a float64 array. A union of the two would make every
# caller narrow it before indexing.
Numbers: TypeAlias = Any
Ends: TypeAlias = tuple[Numbers, Numbers]


def is_sparse(value: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(value)


def is_missing(value: Any) -> bool:
    """None, NaN, NaT, pd.NA or a masked entry."""
    if type(value) is str or type(value) is int:
        return False
    if value is None:
        return True
    # pd.NA and the masked constant answer every comparison with themselves.
    differs = value != value
    return (isinstance(differs, bool | np.bool_) and bool(differs)) or (
        differs is value and not isinstance(value, bool | np.bool_)
    )
