import enum

from idmfast._base.types import Array, Ends, Numbers, Positions, Shape
from idmfast._kernels.comparison.variables import MemberList
from idmfast._kernels.special.distributions import Tail

class Measure(enum.IntEnum):
    DIFFERENCE = 0
    RATIO = 1
    ODDS_RATIO = 2

def tail(
    first: MemberList, second: MemberList, places: Ends, measure: Measure, u: Numbers, side: Tail
) -> Ends: ...
def quantiles(
    first: MemberList,
    second: MemberList,
    places: Ends,
    measure: Measure,
    below_start: Numbers,
    below_end: Numbers,
    above_end: Numbers,
) -> Ends: ...
def probability_best(members: MemberList, shape: Shape) -> Ends: ...
def rank_draws(
    levels: Positions,
    starts: Positions,
    zeros: Positions,
    strengths: Array,
    is_paired: bool,
    seed: int,
    first_draw: int,
    draws: int,
) -> Array: ...
