from idmfast._base.types import Array, Ends, Numbers

def association(
    cells: tuple[Numbers, ...], s: Numbers, threshold: Numbers, above: bool, any_threshold: bool
) -> Ends: ...
def screen_rules(
    cells: tuple[Array, ...], s: Numbers, threshold: float, guarantee: float
) -> Array: ...
def rule_bounds(
    cells: tuple[Array, ...], s: Numbers, threshold: float, guarantee: float
) -> Ends: ...
