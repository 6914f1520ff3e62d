"""Decision rules. Kernels compare pairs and solve for mixtures; HiGHS takes what they cannot."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from idmfast._base.progress import tracked
from idmfast._base.types import Array, Numbers
from idmfast._base.validation import one_of
from idmfast._kernels.optimise import deciding
from idmfast._kernels.optimise.deciding import Rule, choose, maximal_scores
from idmfast._kernels.runtime.batch import SparseRows
from idmfast._labels.index import Labels
from idmfast._labels.matching import per_category
from idmfast._queries.linear_programs import best_mixture, lowest

RULES = {
    "maximality": Rule.MAXIMALITY,
    "e-admissibility": Rule.E_ADMISSIBILITY,
    "interval-dominance": Rule.INTERVAL_DOMINANCE,
    "gamma-maximin": Rule.MAXIMIN,
    "gamma-maximax": Rule.MAXIMAX,
}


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
    if utilities is None:
        return deciding.choose_categories(fixed, s, room, len(categories), _read_rule(rule))
    table = _read(utilities, categories)
    if (asked := _read_rule(rule)) != Rule.E_ADMISSIBILITY:
        return choose(fixed, s, room, table, asked)
    sums, doubts = maximal_scores(fixed, s, room, table)
    kept = deciding.admissible(sums, doubts, s, room, table)
    for place in _unsolved(kept, "actions"):
        row, action = place[:-1], place[-1]
        strength = np.broadcast_to(s, kept.shape[:-1])[row]
        caps, rivals = _caps(room, row, strength), sums[row] > -np.inf
        gains = _at_vertices(
            table[rivals] - table[action], sums[row][rivals], sums[place], strength
        )
        kept[place] = _is_unbeaten(gains, caps, (doubts[row][rivals] + doubts[place]) / strength)
    return kept.astype(np.bool_)


def decide_in_hull(
    categories: Labels, vertices: Array, utilities: Any, rule: str
) -> NDArray[np.bool_]:
    """The vertices take the place of the categories, and all the mass is free to move."""
    table = None if utilities is None else _read(utilities, categories)
    if (asked := _read_rule(rule)) != Rule.E_ADMISSIBILITY:
        return deciding.choose_in_hull(vertices, table, asked)
    kept, doubts = deciding.admissible_in_hull(vertices, table)
    for place in _unsolved(kept, "actions"):
        row, action = place[:-1], place[-1]
        expected = vertices[row].T if table is None else table @ vertices[row].T
        rivals = kept[row] != 0
        gains = expected[rivals] - expected[action]
        kept[place] = _is_unbeaten(gains, None, doubts[row][rivals] + doubts[place])
    return kept.astype(np.bool_)


def _is_unbeaten(gains: Array, caps: Array | None, doubts: Array) -> bool:
    """Whether no mixture of the rivals is sure to gain more than its doubt."""
    mixture = best_mixture(gains, caps)
    return bool(lowest(mixture @ gains, caps) <= mixture @ doubts)


def maximin_strategy(credal: CredalSet, utilities: Any) -> Array:
    categories, fixed, s, room = credal
    table = _read(utilities, categories)
    sums, _ = maximal_scores(fixed, s, room, table)
    strategy = deciding.maximin(sums, s, room, table)
    for row in _unsolved(strategy.sum(-1), "models"):
        strength, rivals = np.broadcast_to(s, sums.shape[:-1])[row], sums[row] > -np.inf
        gains = _at_vertices(table[rivals], sums[row][rivals], sums[row].max(), strength)
        strategy[row][rivals] = best_mixture(gains, _caps(room, row, strength))
    return strategy


def _unsolved(answers: Any, what: str) -> Iterable[tuple[int, ...]]:
    if not (is_open := np.isnan(answers)).any():
        return ()
    places = np.argwhere(is_open)
    return tracked(map(tuple, places), len(places), what)


def _read_rule(rule: str) -> Rule:
    return RULES[one_of(rule, "rule", [*RULES])]


def _read(utilities: Any, categories: Labels) -> Array:
    if isinstance(utilities, str) and utilities in RULES:
        raise TypeError(f"utilities must be a table, got {utilities!r}; pass rule={utilities!r}")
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
