from typing import Any

from numpy.typing import NDArray

from idmfast._kernels.counts.texts import TextTable

def encode_text(column: Any) -> tuple[NDArray[Any], TextTable]: ...
def lists(column: Any, table: TextTable) -> bool: ...
