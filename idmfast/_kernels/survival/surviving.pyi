from typing import final

from idmfast._base.types import Array, Ends, Numbers, Positions
from idmfast._kernels.comparison.variables import MemberList
from idmfast._kernels.special.distributions import Tail

@final
class Curves:
    def __init__(
        self, starts: Positions, times: Array, deaths: Array, censored: Array, s: Numbers
    ) -> None: ...
    @property
    def left(self) -> Array: ...
    def state(self, groups: Numbers, t: Numbers) -> Ends: ...
    def survival(self, groups: Numbers, t: Numbers) -> Ends: ...
    def quantile(self, groups: Numbers, q: Numbers) -> Ends: ...
    def nearly_meets(self, groups: Numbers, t: Numbers) -> bool: ...

def weights_up_to(curves: Curves, weights: Array) -> Array: ...
def population_quantiles(
    curves: Curves,
    up_to: Array,
    support: tuple[float, float],
    groups: Numbers,
    s: Numbers,
    p: Numbers,
    below_start: Numbers,
    below_end: Numbers,
    above_end: Numbers,
) -> Ends: ...

@final
class Rates:
    def __init__(self, values: Array, firsts: Positions) -> None: ...
    @property
    def values(self) -> Array: ...

def chance_tail(
    rates: Rates,
    first: Numbers,
    deaths: Numbers,
    at_risk: Numbers,
    s: Numbers,
    u: Numbers,
    side: Tail,
) -> Ends: ...
def chance_quantile(
    rates: Rates,
    first: Numbers,
    deaths: Numbers,
    at_risk: Numbers,
    s: Numbers,
    below: Numbers,
    above: Numbers,
) -> Numbers: ...
def chance_members(
    rates: Rates, first: Numbers, deaths: Numbers, at_risk: Numbers, s: Numbers, places: Numbers
) -> MemberList: ...
