from idmfast._base.types import Array, Ends, Numbers

def band(
    rates: Array, first: Numbers, deaths: Numbers, at_risk: Numbers, s: Numbers, tail: Numbers
) -> Ends: ...
