"""The bounds on an arc's log Bayes factor."""

import itertools

import mpmath
import numpy as np
import pytest
from scipy import optimize, special

from idmfast._kernels.network.learning import least_change, log_factor


def factor(counts, s, contexts=1, log_gamma=special.gammaln):
    def rising(own, cells):
        return sum(log_gamma(s / cells + n) - log_gamma(s / cells) for n in own.ravel() if n)

    def evidence(table, rows):
        return rising(table, rows * table.shape[-1]) - rising(table.sum(-1), rows)

    return evidence(counts, contexts * counts.shape[1]) - evidence(counts.sum(1), contexts)


def extremes(counts, s, contexts):
    """The least and the greatest, and how many of them lie inside the range."""
    grid, found, inside = np.linspace(-1, 1, 201), [], 0
    for sign in (1, -1):

        def signed(power, sign=sign):
            return sign * factor(counts, s * 10**power, contexts)

        best = np.argmin(signed(grid))
        near = grid[max(best - 1, 0)], grid[min(best + 1, 200)]
        found.append(
            sign * min(signed(grid[best]), optimize.fminbound(signed, *near, full_output=True)[1])
        )
        inside += 0 < best < 200
    return *found, inside


@pytest.mark.parametrize("unit", [1, 0.13])
def test_the_range_against_a_dense_grid(rng, unit):
    inside = 0
    for _ in range(60):
        shape = rng.integers([1, 2, 2], 4)
        counts = unit * rng.poisson(rng.choice([1, 5, 200]) * rng.exponential(size=shape)) * 1.0
        s, contexts = rng.choice([0.1, 1, 20]), shape[0] + rng.integers(3)
        least, greatest, inner = extremes(counts, s, contexts)
        middle, lower, upper = log_factor(counts, s, contexts)
        assert middle == pytest.approx(factor(counts, s, contexts), abs=1e-9)
        assert least - 2e-6 <= lower <= least and greatest <= upper <= greatest + 2e-6
        inside += inner
    assert inside > 10


@pytest.mark.parametrize("s", [5e-324, 1e-100, 1e-3, 1, 1e6, 1e15, 1e100])
@pytest.mark.parametrize("scale", [2.0**-60, 1, 2.0**20, 2.0**50])
def test_extreme_sizes_against_mpmath(s, scale):
    counts = scale * np.array([[[3.0, 0, 1], [2, 5, 1]]])
    _, lower, upper = log_factor(counts, s)
    with mpmath.workdps(160):
        strengths = [s * mpmath.mpf(10) ** (mpmath.mpf(i) / 3) for i in range(-3, 4)]
        values = [factor(counts, x, log_gamma=mpmath.loggamma) for x in strengths]
    assert lower <= min(values) and max(values) <= upper
    assert np.isfinite([lower, upper, least_change(np.ceil(counts[0]), s, 3)]).all()


def test_no_data_favour_neither():
    assert log_factor(np.zeros((1, 2, 2)), 1) == (0, 0, 0)


def test_lost_rows_against_every_completion(rng):
    for _ in range(40):
        shape, lost = (2, rng.integers(2, 4)), rng.integers(1, 5)
        size, s = rng.choice([0, 2, 30, 3000]), rng.choice([0.1, 1, 4])
        table = rng.poisson(size * rng.exponential(size=shape)) * 1.0
        strengths = s * np.geomspace(0.1, 10, 9)
        least = min(
            np.min(
                factor(
                    table + np.bincount(cells, minlength=table.size).reshape(1, *shape), strengths
                )
                - factor(table[None], strengths)
            )
            for cells in itertools.combinations_with_replacement(range(table.size), lost)
        )
        assert least_change(table, s, lost) <= least
        assert size < 3000 or least - 0.3 < least_change(table, s, lost)
