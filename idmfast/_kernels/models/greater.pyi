from idmfast._base.types import Ends, Numbers

def greater(
    first: tuple[Numbers, ...], second: tuple[Numbers, ...], margin: Numbers, any_margin: bool
) -> Ends: ...
