"""What a correct set of classes is worth (Zaffalon, Corani and Maua, 2012)."""

from idmfast._base.types import Array

# Each is named by the percentage that a correct pair scores, where guessing would score 50.
U65, U80 = 0.6, 1.2


def utility(discounted: Array, caution: float) -> Array:
    """`discounted` is 1 over the size of a correct set, and 0 for a wrong one."""
    return discounted + caution * discounted * (1 - discounted)
