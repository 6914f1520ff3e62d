from idmfast._base.types import Positions
from idmfast._kernels.counts.texts import TextTable

def sorting(table: TextTable) -> Positions: ...
