"""Decision rules. Pairwise comparisons are kernels; mixtures are linear programs."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idmfast._base.progress import tracked
from idmfast._base.types import Array, Numbers
from idmfast._base.validation import one_of
from idmfast._counts.counts import Counts
from idmfast._kernels.models.decision import Rule, choose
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


def decide(counts: Counts, s: Numbers, utilities: Any, rule: str) -> NDArray[np.bool_]:
    table = _read(utilities, counts)
    kept, sums, doubts = choose(counts.table.rows, s, table, RULES[one_of(rule, "rule", [*RULES])])
    if rule != "e-admissibility":
        return kept
    strengths = np.broadcast_to(s, counts.batch)
    # Of two maximal actions each is best somewhere, or the other would beat it.
    for row in _models_where(kept.sum(-1) > 2):
        rivals = np.flatnonzero(kept[row])
        for action in tracked(rivals, len(rivals), "actions"):
            # An action is best under some prior unless a mixture beats it under all of them.
            gains = _at_vertices(
                table[rivals] - table[action], sums[row][rivals], sums[row][action], strengths[row]
            )
            mixture = _best_mixture(gains)
            doubt = (mixture @ doubts[row][rivals] + doubts[row][action]) / strengths[row]
            kept[row][action] = (mixture @ gains).min() <= doubt
    return kept


def maximin_strategy(counts: Counts, s: Numbers, utilities: Any) -> Array:
    table = _read(utilities, counts)
    kept, sums, _ = choose(counts.table.rows, s, table, Rule.MAXIMALITY)
    strategy, strengths = kept.astype(float), np.broadcast_to(s, counts.batch)
    for row in _models_where(kept.sum(-1) > 1):
        rivals = np.flatnonzero(kept[row])
        gains = _at_vertices(table[rivals], sums[row][rivals], sums[row].max(), strengths[row])
        strategy[row][rivals] = _best_mixture(gains)
    return strategy


def _models_where(mask: Any) -> Iterator[tuple[int, ...]]:
    rows = np.argwhere(mask)
    return tracked(map(tuple, rows), len(rows), "models")


def _read(utilities: Any, counts: Counts) -> Array:
    if utilities is None:
        raise TypeError("utilities must be a table of shape (actions, categories), got None")
    table = per_category(utilities, (counts.categories,), "utilities")
    if table.ndim != 2 or not len(table):
        raise ValueError(f"utilities must have shape (actions, categories), got {table.shape}")
    return table


def _at_vertices(table: Array, sums: Array, baseline: float, s: float) -> Array:
    """Expected utilities at the vertices, up to a positive factor and a shift."""
    return table + ((sums - baseline) / s)[:, None]


def _best_mixture(gains: Array) -> Array:
    """The mixture of rows whose least entry is greatest.

    Columns enter the program only when they bind, so a million categories stay cheap.
    """
    # The value lies between the pure maximin and minimax, which set the scale that matters.
    actions, pure = len(gains), int(gains.min(-1).argmax())
    least, most = gains[pure].min(), gains.max(0).min()
    if most <= least:
        return np.eye(1, actions, pure)[0]
    scaled = ((gains - least) / (most - least)).clip(-1e16, 1e16)
    # HiGHS drops small coefficients, so an action with a huge payoff is measured in smaller units.
    units = 1 / np.sqrt(np.abs(scaled).max(-1).clip(1))
    columns = np.unique(scaled.argmin(-1))
    while True:
        solution = _solve(
            np.append(np.zeros(actions), -1),
            A_ub=np.column_stack([-scaled[:, columns].T * units, np.ones(len(columns))]),
            b_ub=np.zeros(len(columns)),
            A_eq=np.append(units, 0)[None],
            b_eq=[1],
        )
        if not solution.success:
            raise ArithmeticError(f"HiGHS could not solve for the mixture: {solution.message}")
        mixture = solution.x[:-1].clip(0) * units
        mixture /= mixture.sum()
        values = mixture @ scaled
        binding = np.flatnonzero(values < values[columns].min() - 1e-13)
        if not len(binding):
            return mixture
        columns = np.append(columns, binding[np.argsort(values[binding])[: 2 * actions + 20]])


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
