"""The names of idmfast.capi as Python sees them. Numba replaces each by compiled code."""

import numpy as np

from idmfast import functions
from idmfast._base.types import Array, Ends, Positions
from idmfast.category_tree import CategoryTree
from idmfast.ibm import IBM
from idmfast.idm import IDM
from idmfast.results import Interval
from idmfast.tree_models import TreeIDM

__all__ = [
    "beta_cdf_bounds",
    "beta_quantile_bounds",
    "beta_sf_bounds",
    "entropy_bounds",
    "event_bounds",
    "expectation_bounds",
    "expected_entropy_bounds",
    "log_normalizer",
    "node_sums",
]


def _ends(bounds: Interval) -> Ends:
    return bounds.lower, bounds.upper


def event_bounds(count: float, total: float, s: float) -> Ends:
    return _ends(functions.event_bounds(count, total, s))


def expectation_bounds(counts: Array, values: Array, s: float) -> Ends:
    return _ends(IDM(counts, s, exhaustive=True).expectation(values))


def log_normalizer(alpha: Array) -> float:
    return functions.log_normalizer(alpha)


def entropy_bounds(counts: Array, s: float) -> Ends:
    return _ends(IDM(counts, s, exhaustive=True).entropy())


def expected_entropy_bounds(counts: Array, s: float) -> Ends:
    return _ends(IDM(counts, s, exhaustive=True).expected_entropy())


def beta_cdf_bounds(successes: float, failures: float, s: float, u: float) -> Ends:
    return _ends(IBM(successes, failures=failures, s=s).cdf(u))


def beta_sf_bounds(successes: float, failures: float, s: float, u: float) -> Ends:
    return _ends(IBM(successes, failures=failures, s=s).sf(u))


def beta_quantile_bounds(successes: float, failures: float, s: float, q: float) -> Ends:
    return _ends(IBM(successes, failures=failures, s=s).quantile(q))


def node_sums(parents: Positions, counts: Array) -> Array:
    """The count under each node. `counts` has an entry per node; only the leaves' are read."""
    tree = CategoryTree.from_parents(parents)
    return TreeIDM(tree, counts[np.array(tree.leaves)]).node_counts.copy()
