from idmfast._base.types import Ends, Numbers
from idmfast._kernels.special.beta import Tail

def expectation(top: Numbers, bottom: Numbers, s: Numbers) -> Ends: ...
def tail(top: Numbers, bottom: Numbers, s: Numbers, u: Numbers, tail: Tail) -> Ends: ...
def quantiles(
    top: Numbers,
    bottom: Numbers,
    s: Numbers,
    below_start: Numbers,
    below_end: Numbers,
    above_end: Numbers,
) -> Ends: ...
