from idmfast._base.types import Array, Ends, Numbers
from idmfast._kernels.models.survival_curves import Curves

def weights_up_to(curves: Curves, weights: Array) -> Array: ...
def quantiles(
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
