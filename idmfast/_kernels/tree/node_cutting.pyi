from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from idmfast._base.types import Array, Ends, Label, Numbers, Positions, Shape
from idmfast._kernels.runtime.batch import SparseRows

@disjoint_base
class Structure:
    parents: Positions
    leaves: Positions
    only_child: NDArray[np.bool_]
    on_cycle: int | None
    def __init__(self, parents: Positions) -> None: ...
    def trunk(self) -> Positions: ...
    def depth_first(self, listed: Positions) -> tuple[Positions, Positions]: ...
    def node_sums(self, leaf_rows: Array | SparseRows) -> Array: ...
    def branch_bounds(self, sums: Array, s: Numbers) -> Ends: ...
    def sample(self, sums: Array, shape: Shape, rng: np.random.Generator) -> Array: ...

def number_prefixes(
    paths: Iterable[Any], tidy: Callable[[Any, int], tuple[Any, ...]]
) -> tuple[list[Label], Positions]: ...
def segment_trees(rows: Array) -> Array: ...
def sums_around(
    segments: Array, start: int, stop: int, gap_starts: Positions, gap_stops: Positions
) -> Array: ...
