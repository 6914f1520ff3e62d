from idmfast._base.types import Ends, Numbers
from idmfast._kernels.special.beta import Tail

def tail(
    inside: Numbers, outside: Numbers, s: Numbers, m: Numbers, j: Numbers, tail: Tail
) -> Ends: ...
def limits(inside: Numbers, outside: Numbers, s: Numbers, m: Numbers, level: Numbers) -> Ends: ...
