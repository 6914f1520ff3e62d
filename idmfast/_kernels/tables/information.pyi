from idmfast._base.types import Array, Numbers

def expected_information(
    cells: Array, columns: int, s: Numbers, tolerance: float, most: Numbers
) -> tuple[Numbers, Numbers, Numbers, Numbers]: ...
