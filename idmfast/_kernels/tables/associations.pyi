from idmfast._base.types import Array, Ends, Numbers
from idmfast._kernels.special.distributions import Tail

def association(cells: tuple[Numbers, ...], s: Numbers, threshold: Numbers, side: Tail) -> Ends: ...
def screen_rules(
    cells: tuple[Array, ...], s: Numbers, threshold: float, guarantee: float
) -> Array: ...
def rule_bounds(
    cells: tuple[Array, ...], s: Numbers, threshold: float, guarantee: float
) -> Ends: ...
