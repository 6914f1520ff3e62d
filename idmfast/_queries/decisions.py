"""Decision rules. Pairwise comparisons are kernels; mixtures are linear programs."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from idmfast._base.progress import tracked
from idmfast._base.types import Array, Numbers
from idmfast._base.validation import one_of
from idmfast._kernels.models import simplex
from idmfast._kernels.models.decision import Rule, choose
from idmfast._kernels.runtime.batch import SparseRows
from idmfast._labels.index import Labels
from idmfast._labels.matching import per_category

# The kernel's rule for each name. E-admissible actions are sought among the maximal ones.
RULES = {
    "maximality": Rule.MAXIMALITY,
    "e-admissibility": Rule.MAXIMALITY,
    "interval-dominance": Rule.INTERVAL_DOMINANCE,
    "gamma-maximin": Rule.MAXIMIN,
    "gamma-maximax": Rule.MAXIMAX,
}
# Coefficients from which the interior-point method is faster, and a solve takes long.
LARGE_PROGRAM = 30_000


class CredalSet(NamedTuple):
    """The distributions proportional to `fixed` plus a mass `s` that is free to move.

    An IDM's counts are fixed, and so are the lower bounds of probability intervals.
    """

    categories: Labels
    fixed: Array | SparseRows
    s: Numbers
    room: Array | None = None  # the most of s that each category can take, if there is a limit


def decide(credal: CredalSet, utilities: Any, rule: str) -> NDArray[np.bool_]:
    categories, fixed, s, room = credal
    table = _read(utilities, categories)
    kept, sums, doubts = choose(fixed, s, room, table, RULES[one_of(rule, "rule", [*RULES])])
    if rule != "e-admissibility":
        return kept
    strengths = np.broadcast_to(s, kept.shape[:-1])
    # Of two maximal actions each is best somewhere, or the other would beat it.
    for row in _models_where((kept.sum(-1) > 2) & (strengths > 0)):
        caps = _caps(room, row, strengths[row])
        rivals = np.flatnonzero(kept[row])
        for action in tracked(rivals, len(rivals), "actions"):
            # An action is best under some prior unless a mixture beats it under all of them.
            gains = _at_vertices(
                table[rivals] - table[action], sums[row][rivals], sums[row][action], strengths[row]
            )
            mixture = _best_mixture(gains, caps)
            doubt = (mixture @ doubts[row][rivals] + doubts[row][action]) / strengths[row]
            kept[row][action] = _lowest(mixture @ gains, caps) <= doubt
    return kept


def maximin_strategy(credal: CredalSet, utilities: Any) -> Array:
    categories, fixed, s, room = credal
    table = _read(utilities, categories)
    kept, sums, _ = choose(fixed, s, room, table, Rule.MAXIMALITY)
    strategy, strengths = kept.astype(float), np.broadcast_to(s, kept.shape[:-1])
    for row in _models_where(kept.sum(-1) > 1):
        rivals = np.flatnonzero(kept[row])
        gains = _at_vertices(table[rivals], sums[row][rivals], sums[row].max(), strengths[row])
        strategy[row][rivals] = _best_mixture(gains, _caps(room, row, strengths[row]))
    return strategy


def _models_where(mask: Any) -> Iterator[tuple[int, ...]]:
    rows = np.argwhere(mask)
    return tracked(map(tuple, rows), len(rows), "models")


def _read(utilities: Any, categories: Labels) -> Array:
    if utilities is None:
        raise TypeError("utilities must be a table of shape (actions, categories), got None")
    table = per_category(utilities, (categories,), "utilities")
    if table.ndim != 2 or not len(table):
        raise ValueError(f"utilities must have shape (actions, categories), got {table.shape}")
    return table


def _at_vertices(table: Array, sums: Array, baseline: float, s: float) -> Array:
    """Expected utilities with all of s on each category, up to a positive factor and a shift."""
    return table + ((sums - baseline) / s)[:, None]


def _caps(room: Array | None, row: tuple[int, ...], s: float) -> Array | None:
    """The greatest share of s that each category can take."""
    return None if room is None else np.minimum(room[row], s) / s


def _lowest(gains: Array, caps: Array | None) -> Numbers:
    """The least expectation of each row, over the ways to share s."""
    return gains.min(-1) if caps is None else (gains * simplex.cheapest(gains, caps)).sum(-1)


def _first_columns(gains: Array, caps: Array | None) -> Array:
    """The gains at each action's worst vertex."""
    if caps is None:
        return gains[:, np.unique(gains.argmin(-1))]
    return gains @ simplex.cheapest(gains, caps).T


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
        worst = (gains @ simplex.cheapest(values, caps))[:, None]
    return worst[:, value_in(worst) < bar]


def _best_mixture(gains: Array, caps: Array | None) -> Array:
    """The mixture of rows whose least expectation is greatest.

    Vertices enter the program only when they bind, so a million categories stay cheap.
    """
    # The value lies between the pure maximin and minimax, which set the scale that matters.
    lowest = _lowest(gains, caps)
    actions, pure = len(gains), int(lowest.argmax())
    least, most = lowest[pure], _lowest(gains.max(0), caps)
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
    # HiGHS cannot be interrupted, but waiting for it can. A daemon thread that came back from it
    # while Python exits would abort the process.
    solution: Future[Any] = Future()

    def solve() -> None:
        try:
            solution.set_result(linprog(costs, **program, method="highs-ipm", options=options))
        except Exception as error:
            solution.set_exception(error)

    threading.Thread(target=solve, daemon=False).start()
    return solution.result()
