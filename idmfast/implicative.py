"""Quasi-implications among many binary variables."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from idmfast._base.progress import in_slices
from idmfast._base.validation import LEVEL, STRENGTH, Allowed, one_number
from idmfast._counts.observations import counts_missing
from idmfast._implicative.binary_pairs import count_binary_pairs
from idmfast._kernels.tables import associations
from idmfast._queries.summary import frame

DEGREE = Allowed(0, LEVEL.high, "at least 0 and below 1")


def implications(
    binary_data: Any,
    *,
    degree: float = 0.5,
    guarantee: float = 0.9,
    s: float = 2,
    weights: ArrayLike | None = None,
    missing: str = "conservative",
) -> Any:
    """The rules "A implies B" among binary variables that the data support under every prior.

    A implies B to a degree if A without B is rarer, by that share, than it would be under
    independence. So degree 1 would allow no exception. Each pair is judged on its own 2 x 2 table,
    which the IDM allows because merging categories leaves its answers unchanged.

    Parameters
    ----------
    binary_data : DataFrame, array_like or sparse array of shape (rows, variables)
        Booleans, or 0 and 1, for up to 5,000 variables.
    degree : float, default 0.5
        The degree that a rule must exceed; at least 0 and below 1.
    guarantee : float, default 0.9
        A rule is kept if its lower probability is at least this. The guarantee is for each rule on
        its own, and not for all of them at once.
    s : float, default 2
        The :term:`prior strength`.
    weights : array_like of shape (rows,), optional
        How often each row occurred. By default once.
    missing : {"conservative", "ignore"}, default "conservative"
        How to treat :term:`missing data`. A row that lacks either variable adds its weight to that
        pair's `s`, or with ``"ignore"`` is left out of that pair.

    Returns
    -------
    pandas.DataFrame
        A row for each rule, the best supported first. The columns are ``antecedent`` (A),
        ``consequent`` (B), the counts ``both``, ``antecedent_only``, ``consequent_only`` and
        ``neither``, the observed ``degree``, and the rule's ``lower`` and ``upper`` probability.

    See Also
    --------
    ContingencyTable.association : The probability of one rule, with ``below=-degree``.

    References
    ----------
    [Bernard1999]_.

    Examples
    --------
    Of 101 pupils, 21 can divide, and all but one of those can multiply. Which skill implies which?

    >>> import pandas as pd
    >>> pupils = [(1, 1)] * 20 + [(1, 0)] + [(0, 1)] * 30 + [(0, 0)] * 50
    >>> rules = implications(pd.DataFrame(pupils, columns=["divides", "multiplies"]))
    >>> rules[["antecedent", "consequent", "degree", "lower"]].round(3)
      antecedent  consequent  degree  lower
    0    divides  multiplies   0.906  0.958
    """
    threshold = -one_number(degree, "degree", DEGREE)
    guarantee, s = one_number(guarantee, "guarantee", LEVEL), one_number(s, "s", STRENGTH)
    is_conservative = counts_missing(missing)
    names, (both, only, neither, unknown) = count_binary_pairs(binary_data, weights)
    # The cell in question, A without B, comes first.
    tables = only, both, neither, only.T
    strength = s + (unknown if is_conservative else np.zeros_like(unknown))

    lower, upper = (
        associations.screen_rules(tables, strength, threshold, guarantee),
        np.ones_like(both),
    )
    np.fill_diagonal(lower, -1)
    doubtful = np.argwhere(lower == 0)
    for part in in_slices(len(doubtful), 2048, "implications"):
        pairs = tuple(doubtful[part].T)
        cells = tuple(table[pairs] for table in tables)
        lower[pairs], upper[pairs] = associations.rule_bounds(
            cells, strength[pairs], threshold, guarantee
        )

    pairs = np.nonzero(lower >= guarantee)
    a, b, c, d = (table[pairs] for table in tables)
    # Only a guarantee far below one half can pass with an empty margin.
    expected = ((a + b) * (a + c) / (a + b + c + d).clip(1e-300)).clip(1e-300)
    rules = frame(
        {
            "antecedent": names.as_array()[pairs[0]],
            "consequent": names.as_array()[pairs[1]],
            "both": b,
            "antecedent_only": a,
            "consequent_only": d,
            "neither": c,
            "degree": 1 - a / expected,
            "lower": lower[pairs],
            "upper": upper[pairs],
        }
    )
    return rules.sort_values(["lower", "degree"], ascending=False, ignore_index=True)
