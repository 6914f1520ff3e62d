"""Intervals as short text. The ends are rounded outwards, so none looks narrower than it is."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

import numpy as np

from idmfast.results import Interval

# Beyond these digits, a float shows only the noise of its arithmetic.
TRUSTED = Context(prec=14)
PLAIN_EXPONENTS = range(-5, 9)


def interval_texts(ends: Interval, widest: Interval, *, log: bool) -> list[str]:
    """With three digits, and more where the width of the `widest` bars needs them.

    On a linear scale all end at the same decimal, so that they line up.
    """
    widths = np.ravel(widest.width)
    usable = np.isfinite(widths) & (widths > 0)
    pairs = np.reshape(ends, (2, -1)).T
    sizes = np.abs(np.array(widest))
    common = _last_place(
        sizes[np.isfinite(sizes)].max(initial=0), np.median(widths[usable]) if usable.any() else 0
    )

    def text(value: float, width: float, rounding: str) -> str:
        return _rounded(value, _last_place(value, width) if log else common, rounding)

    return [
        text(lower, width, ROUND_HALF_EVEN)
        if lower == upper
        else f"{text(lower, width, ROUND_FLOOR)} to {text(upper, width, ROUND_CEILING)}"
        for (lower, upper), width in zip(pairs, widths, strict=True)
    ]


def _last_place(value: float, width: float) -> int:
    """The power of ten of a value's third digit, or of the width's second if that is smaller."""
    wanted = (abs(value), 2), (width, 1)
    return min((math.floor(math.log10(x)) - k for x, k in wanted if 0 < x < math.inf), default=0)


def _rounded(value: float, place: int, rounding: str) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "\N{MINUS SIGN}∞"
    exact = TRUSTED.create_decimal_from_float(float(value))
    unit = Decimal(f"1e{max(place, exact.adjusted() - TRUSTED.prec + 2) if value else place}")
    number = exact.quantize(unit, rounding, TRUSTED)
    if not number:
        return "0"
    style = "f" if number.adjusted() in PLAIN_EXPONENTS else "e"
    return format(number, style).replace("-", "\N{MINUS SIGN}")
