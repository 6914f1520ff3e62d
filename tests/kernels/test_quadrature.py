"""The Gauss-Kronrod rule, and adaptive integration."""

import math

import mpmath as mp
import numpy as np
import pytest
from recording import Recorded
from references import assert_close

POINTS = 21  # of one panel


@pytest.mark.parametrize("degree", range(32))
def test_the_rule_is_exact_up_to_degree_31(probes, degree):
    """Legendre polynomials stay within 1, so each digit of a node or weight shows."""
    panel = probes.kronrod(np.polynomial.Legendre.basis(degree), -1, 1)
    assert panel["value"] == pytest.approx(2 * (degree == 0), abs=2e-15)
    if degree < 20:  # the Gauss rule is exact too
        assert panel["error"] < 2e-15


def test_the_error_is_that_of_the_ten_point_gauss_rule(probes):
    nodes, weights = np.polynomial.legendre.leggauss(10)
    exact, gauss = (3**29 + 1) / 29, 2 * weights @ (1 + 2 * nodes) ** 28
    panel = probes.kronrod(lambda x: x**28, -1, 3)
    assert (panel["low"], panel["high"]) == (-1, 3)
    assert_close(panel["value"], exact, rtol=1e-14)
    assert_close(panel["error"], abs(gauss - exact), rtol=1e-9)


INTEGRALS = {
    "bell": (lambda x: math.exp(-x * x), [-3, 9], mp.sqrt(mp.pi) / 2 * (mp.erf(9) + mp.erf(3))),
    "oscillating": (lambda x: math.cos(200 * x), [0, 1], mp.sin(200) / 200),
    "narrow": (lambda x: 1 / (1e-8 + x * x), [-1, 2], 1e4 * (mp.atan(1e4) + mp.atan(2e4))),
    "kink": (lambda x: abs(x - 1 / 3), [0, 1], 5 / 18),
    "jump": (lambda x: x > 1 / 3, [0, 1], 2 / 3),
    "vertical ends": (lambda x: math.sqrt(1 - x * x), [-1, 1], math.pi / 2),
    "logarithm at an end": (math.log, [0, 1], -1),
    "pole at the low end": (lambda x: x**-0.5, [0, 4], 4),
    "pole at the high end": (lambda x: (-x) ** -0.5, [-4, 0], 4),
    "pole at a cut": (lambda x: abs(x) ** -0.5, [-1, 0, 4], 6),
    "tiny": (lambda x: 1e-300 * math.sqrt(x), [0, 1], 2e-300 / 3),
}


@pytest.mark.parametrize(("f", "cuts", "exact"), INTEGRALS.values(), ids=INTEGRALS)
@pytest.mark.parametrize("relative", [1e-5, 1e-11])
def test_against_closed_forms(probes, f, cuts, exact, relative):
    assert_close(probes.integrate(f, cuts, relative=relative), float(exact), rtol=relative)


def test_cuts_at_the_breaks_make_halving_needless(probes):
    f = Recorded(lambda x: math.floor(x) * x)
    assert_close(probes.integrate(f, [0.5, 1, 2, 2, 2.5], relative=1e-13), 3.75, rtol=1e-15)
    assert len(f.places) == 4 * POINTS


def test_cuts_reveal_a_spike_between_the_nodes(probes):
    def spike(x):
        return math.exp(-((1e5 * (x - 0.3)) ** 2))

    assert probes.integrate(spike, [0, 1], relative=1e-12) == 0
    found = probes.integrate(spike, [0, 0.2999, 0.3001, 1], relative=1e-10)
    assert_close(found, 1e-5 * math.sqrt(math.pi), rtol=1e-10)


def test_only_the_worst_panel_is_halved(probes):
    f = Recorded(math.sqrt)
    probes.integrate(f, [0, 1, 2], relative=1e-12)
    assert sum(x > 1 for x in f.places) == POINTS


def test_the_relative_tolerance_ignores_the_sign(probes):
    above, below = Recorded(math.sqrt), Recorded(lambda x: -math.sqrt(x))
    area = probes.integrate(above, [0, 1], relative=1e-8)
    assert probes.integrate(below, [0, 1], relative=1e-8) == -area
    assert below.places == above.places


def test_an_absolute_tolerance_ends_an_integral_that_cancels(probes):
    f = Recorded(math.sin)
    assert abs(probes.integrate(f, [1, 1 + 2 * math.pi], relative=1e-12, absolute=1e-12)) < 1e-12
    assert len(f.places) <= 3 * POINTS


@pytest.mark.parametrize("panels", [1, 7])
def test_panels_may_run_out_if_only_rounding_is_left(probes, panels):
    f = Recorded(math.sqrt)
    found = probes.integrate(f, np.linspace(0, 9, panels + 1), relative=0, absolute=0)
    assert len(f.places) == POINTS * (panels + 2 * (probes.MAX_PANELS - panels))
    assert_close(found, 18, rtol=1e-14)


def too_fast_for_the_panels(x):
    return 1 + math.sin(1e6 * x)


@pytest.mark.parametrize("size", [1, 1e-100])
def test_an_integral_that_does_not_converge_is_nan_outside_any_loop(probes, size):
    found = probes.integrate(lambda x: size * too_fast_for_the_panels(x), [0, 1], relative=1e-9)
    assert math.isnan(found)


@pytest.mark.parametrize("item_ns", [1, 1e4, 1e7], ids=["short", "one thread", "threads"])
@pytest.mark.parametrize("failing", [0, 7])
def test_an_integral_that_does_not_converge_makes_its_loop_raise(probes, item_ns, failing):
    def item(i):
        probes.run_loop(float, 1, item_ns)  # an inner loop must hand the watch back
        f = too_fast_for_the_panels if i == failing else math.exp
        return probes.integrate(f, [0, 1], relative=1e-9)

    with pytest.raises(ArithmeticError, match="an integral did not converge"):
        probes.run_loop(item, 8, item_ns)
    probes.run_loop(float, 8, item_ns)


def test_nan_is_passed_on_at_once(probes):
    f = Recorded(lambda x: math.nan)
    assert math.isnan(probes.integrate(f, [0, 1], relative=1e-9))
    assert len(f.places) == POINTS
