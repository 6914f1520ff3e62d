from idmfast._base.types import Numbers

def worst_width(
    numbers: tuple[Numbers, ...], *, rectangularize: bool
) -> tuple[Numbers, Numbers, Numbers]: ...
def strong_happiness(
    prior: tuple[Numbers, ...], threshold: Numbers, enough: Numbers, *, rectangularize: bool
) -> Numbers: ...
