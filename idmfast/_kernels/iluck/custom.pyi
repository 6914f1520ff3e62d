from collections.abc import Callable
from typing import final

from idmfast._kernels.iluck.family import FamilyKernel

@final
class CustomKernel(FamilyKernel):
    def __init__(self, answer: Callable[[str, float, float, float, float], float]) -> None: ...
