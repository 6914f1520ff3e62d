from idmfast._base.types import Ends, Numbers

def expectation(top: Numbers, bottom: Numbers, s: Numbers) -> Ends: ...
def tail(top: Numbers, bottom: Numbers, s: Numbers, u: Numbers, upper: bool) -> Ends: ...
def quantiles(
    top: Numbers,
    bottom: Numbers,
    s: Numbers,
    below_start: Numbers,
    below_end: Numbers,
    above_end: Numbers,
) -> Ends: ...
