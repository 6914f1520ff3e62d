"""Roots and peaks in one dimension."""

import math

import mpmath as mp
import numpy as np
import pytest
from recording import Recorded

SMOOTH_ROOTS = {
    "cube root": (lambda x: x**3 - 2, 0, 5, 2 ** (1 / 3)),
    "Lambert": (lambda x: x * math.exp(x) - 3, 0, 4, float(mp.lambertw(3))),
    "negative": (lambda x: math.exp(x) - 0.01, -9, 1, math.log(0.01)),
    "tiny values": (lambda x: 1e-300 * (x * x - 2), 0, 3, math.sqrt(2)),
    "huge values": (lambda x: 1e300 * (x * x - 2), 0, 3, math.sqrt(2)),
}
HARD_ROOTS = {
    "jump": lambda d: 1 if d > 0 else -1,
    "uneven jump": lambda d: 1e-9 if d > 0 else -1e9,
    "infinite jump": lambda d: math.copysign(math.inf, d),
    "kink": lambda d: d * (1e6 if d > 0 else 1e-6),
    "flat": lambda d: d**9,
    "vertical": math.cbrt,
    "saturating": lambda d: math.tanh(1e5 * d),
}


@pytest.mark.parametrize(("f", "low", "high", "root"), SMOOTH_ROOTS.values(), ids=SMOOTH_ROOTS)
def test_a_smooth_root_is_found_to_rounding_in_few_steps(probes, f, low, high, root):
    f = Recorded(f)
    assert abs(probes.find_root(f, low, high, 0) - root) <= 4 * math.ulp(root)
    assert len(f.places) < 20  # halving alone takes over 50


@pytest.mark.parametrize("shape", HARD_ROOTS.values(), ids=HARD_ROOTS)
@pytest.mark.parametrize("tolerance", [1e-3, 1e-12])
def test_a_hard_root_costs_little_more_than_halving(probes, rng, shape, tolerance):
    for root in [1e-14, 1 - 1e-14, *rng.random(20)]:
        f = Recorded(lambda x, root=root: shape(x - root))
        assert abs(probes.find_root(f, 0, 1, tolerance) - root) <= tolerance + 1e-15
        assert min(f.places) >= 0 and max(f.places) <= 1
        assert len(f.places) <= 2 * math.log2(1 / tolerance) + 2


@pytest.mark.parametrize(("root", "expected"), [(-5, 1), (1, 1), (2, 2), (7, 2)])
def test_an_unbracketed_root_gives_the_nearer_end(probes, root, expected):
    f = Recorded(lambda x: x - root)
    assert probes.find_root(f, 1, 2, 1e-9) == expected
    assert len(f.places) <= 2


def test_of_several_roots_a_rising_one_is_found(probes):
    root = probes.find_root(math.sin, -1, 20, 1e-12)
    assert abs(math.remainder(root, 2 * math.pi)) <= 1e-12


@pytest.mark.parametrize("root", [0, 1e-200, -1e-310])
def test_a_root_search_goes_on_until_no_double_is_left_between(probes, root):
    f = Recorded(lambda x: 1 if x > root else -1)
    assert abs(probes.find_root(f, -1, 2, 0) - root) <= 4 * math.ulp(root)
    assert len(f.places) < 1200


# Each has its peak, of height 0, at d = 0.
PEAKS = {
    "parabola": lambda d: -d * d,
    "skewed": lambda d: 5 * d - math.expm1(5 * d),
    "flat": lambda d: -(d**6),
    "kink": lambda d: -abs(d),
    "uneven kink": lambda d: min(20 * d, -0.1 * d),
    "jump after": lambda d: d if d <= 0 else -1 - d,
    "jump before": lambda d: -d if d >= 0 else d - 1,
}
PLACES = [0, 1e-5, 1e-3, 0.04, 0.3, 0.35, 0.96, 1 - 1e-3, 1 - 1e-5, 1]


@pytest.mark.parametrize("shape", PEAKS.values(), ids=PEAKS)
def test_a_peak_anywhere_in_the_range(probes, rng, shape):
    for place in [*PLACES, *rng.random(20)]:
        f = Recorded(lambda x, place=place: shape(x - place))
        assert -1e-11 <= probes.find_peak(f, 0, 1, spacing=0.1) <= 1e-16, place
        assert min(f.places) >= 0 and max(f.places) <= 1


def test_a_smooth_peak_takes_few_steps(probes):
    f = Recorded(lambda x: x * math.exp(-x))
    assert probes.find_peak(f, 0, 7, spacing=0.7) == pytest.approx(1 / math.e, abs=1e-12)
    assert len(f.places) < 11 + 15  # beyond the grid, golden sections alone take about 30


@pytest.mark.parametrize("slope", [-3, 3])
def test_a_slope_up_to_an_end_takes_one_probe(probes, slope):
    f = Recorded(lambda x: slope * x)
    assert probes.find_peak(f, -1, 1, spacing=0.5) == 3
    assert len(f.places) == 5 + 1


def test_the_highest_of_several_peaks_need_not_be_highest_on_the_grid(probes, rng):
    misleading = 0
    for _ in range(30):
        centres = np.array([0.1, 0.5, 0.9]) + rng.uniform(-0.05, 0.05, 3)
        heights = rng.uniform(1, 1.05, 3)

        def hills(x, centres=centres, heights=heights):
            return heights - 40 * (x - centres) ** 2

        found = probes.find_peak(lambda x, hills=hills: hills(x).max(), 0, 1, spacing=0.1)
        assert found == pytest.approx(heights.max(), abs=1e-11)
        misleading += hills(np.linspace(0, 1, 11)[:, None]).max(0).argmax() != heights.argmax()
    assert misleading > 5


def test_a_peak_too_narrow_for_the_grid_is_found_from_the_likely_place(probes):
    def spike(x):
        return max(0, 1 - (1e3 * (x - 0.4321)) ** 2)

    assert probes.find_peak(spike, 0, 1, spacing=0.1) == 0
    assert probes.find_peak(spike, 0, 1, spacing=0.1, likely=0.4325) == pytest.approx(1, abs=1e-11)


@pytest.mark.parametrize("likely", [math.nan, -1, 0, 1e-17, 0.123, 1 - 1e-16, 1, 2])
def test_the_grid_keeps_its_spacing_and_its_range(probes, likely):
    f = Recorded(lambda x: 2.0)
    assert probes.find_peak(f, 0, 1, spacing=0.15, likely=likely) == 2
    assert (min(f.places), max(f.places)) == (0, 1)
    assert np.diff(np.sort(f.places)).max() <= 0.15
    found = probes.find_peak(lambda x: -((x - 0.03) ** 2), 0, 1, spacing=0.15, likely=likely)
    assert found >= -1e-11


def test_a_search_stops_at_a_value_that_is_enough(probes):
    f = Recorded(lambda x: x)
    assert probes.find_peak(f, 0, 10, spacing=1, enough=2.5) == 3
    assert f.places == [0, 1, 2, 3]


@pytest.mark.parametrize("ulps", [0, 1, 3])
def test_a_range_of_a_few_ulps(probes, ulps):
    high = 1 + ulps * math.ulp(1)
    assert probes.find_peak(lambda x: x, 1, high, spacing=math.ulp(1) / 10) == high


def test_a_peak_beside_minus_infinity(probes):
    def log_density(x):
        return 0.02 * math.log(x) + math.log1p(-x) if 0 < x < 1 else -math.inf

    found = probes.find_peak(log_density, 0, 1, spacing=0.1)
    assert found == pytest.approx(log_density(0.02 / 1.02), abs=1e-11)
