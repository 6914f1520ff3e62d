"""Games by HiGHS, for those too ill-conditioned for the kernel, as with payoffs of 1 and 1e14."""

from typing import Any

import numpy as np

from idmfast._base.background import in_background
from idmfast._base.types import Array, Numbers
from idmfast._kernels.optimise import extreme_points

# Coefficients from which the interior-point method is faster, and a solve takes long.
LARGE_PROGRAM = 30_000


def lowest(gains: Array, caps: Array | None) -> Numbers:
    """The least expectation of each row, over the ways to share s."""
    return gains.min(-1) if caps is None else (gains * extreme_points.cheapest(gains, caps)).sum(-1)


def _first_columns(gains: Array, caps: Array | None) -> Array:
    """The gains at each action's worst vertex."""
    if caps is None:
        return gains[:, np.unique(gains.argmin(-1))]
    return gains @ extreme_points.cheapest(gains, caps).T


def _binding_columns(gains: Array, caps: Array | None, mixture: Array, columns: Array) -> Array:
    """The gains at some vertices where the mixture does worse than in any of these columns."""

    def value_in(table: Array) -> Array:
        # Summed in order, so that a column that is already there never looks worse than itself.
        return (mixture[:, None] * table).cumsum(0)[-1]

    values, bar = mixture @ gains, value_in(columns).min() - 1e-13
    if caps is None:
        below = np.flatnonzero(values < bar)
        worst = gains[:, below[np.argsort(values[below])[: 2 * len(gains) + 20]]]
    else:
        worst = (gains @ extreme_points.cheapest(values, caps))[:, None]
    return worst[:, value_in(worst) < bar]


def best_mixture(gains: Array, caps: Array | None) -> Array:
    """The mixture of rows whose least expectation is greatest.

    Vertices enter the program only when they bind, so a million categories stay cheap.
    """
    # The value lies between the pure maximin and minimax, which set the scale that matters.
    secured = lowest(gains, caps)
    actions, pure = len(gains), int(secured.argmax())
    least, most = secured[pure], lowest(gains.max(0), caps)
    if most <= least:
        return np.eye(1, actions, pure)[0]
    scaled = ((gains - least) / (most - least)).clip(-1e16, 1e16)
    # HiGHS drops small coefficients, so an action with a huge payoff is measured in smaller units.
    units = 1 / np.sqrt(np.abs(scaled).max(-1).clip(1))
    columns = _first_columns(scaled, caps)
    while True:
        solution = _solve(
            np.append(np.zeros(actions), -1),
            A_ub=np.column_stack([-columns.T * units, np.ones(columns.shape[1])]),
            b_ub=np.zeros(columns.shape[1]),
            A_eq=np.append(units, 0)[None],
            b_eq=[1],
        )
        if not solution.success:
            if most - least <= 1e-14 * np.abs(gains).max():  # a saddle point but for rounding
                return np.eye(1, actions, pure)[0]
            raise ArithmeticError(f"HiGHS could not solve for the mixture: {solution.message}")
        mixture = solution.x[:-1].clip(0) * units
        mixture /= mixture.sum()
        binding = _binding_columns(scaled, caps, mixture, columns)
        if not binding.size:
            return mixture
        columns = np.column_stack([columns, binding])


def _solve(costs: Array, **program: Any) -> Any:
    from scipy.optimize import linprog

    options = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    if program["A_ub"].size < LARGE_PROGRAM:
        return linprog(costs, **program, options=options)
    # HiGHS cannot be interrupted, but waiting for it can.
    return in_background(lambda: linprog(costs, **program, method="highs-ipm", options=options))
