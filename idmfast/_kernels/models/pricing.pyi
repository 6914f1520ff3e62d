from typing import Any, final

from idmfast._base.types import Array, Numbers

@final
class PriceSearch:
    def __init__(
        self,
        counts: Array,
        s: Numbers,
        samples: tuple[Array, ...],
        noise: Array,
        floor: Numbers,
        skipped: Any,
        sign: float,
        is_concave: bool,
    ) -> None: ...
    @property
    def points(self) -> Array: ...
    @property
    def most_passes(self) -> int: ...
    @property
    def is_open(self) -> bool: ...
    @property
    def disproved(self) -> int: ...
    def advance(self, values: Array, slopes: Array | None) -> None: ...
    def result(self) -> tuple[Array, Array]: ...
