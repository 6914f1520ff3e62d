"""Lets the searches call a family that is written in Python."""

import math
from functools import lru_cache

from idmfast._iluck.samples import SamplingModel
from idmfast._kernels.iluck.conjugate import CustomKernel

# The searches for the two ends, and for each centre of a variance, start from one grid.
REMEMBERED_ANSWERS = 2**16


def custom_kernel(family: SamplingModel) -> CustomKernel:
    distribution = lru_cache(1)(family.distribution)

    @lru_cache(REMEMBERED_ANSWERS)
    def ask(method: str, n: float, y: float, argument: float, size: float) -> float:
        if method.startswith("next "):
            answer = getattr(family.predictive(size, n, y), method.removeprefix("next "))(argument)
        elif method == "var":
            answer = distribution(n, y).var()
        else:
            answer = getattr(distribution(n, y), method)(argument)
        if math.isnan(answer):
            raise ValueError(f"{family!r} gave NaN for {method} at n = {n}, y = {y}")
        return float(answer)

    return CustomKernel(ask)
