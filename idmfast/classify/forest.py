"""Random forests of credal trees."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from idmfast._base.types import Array, Positions
from idmfast._base.validation import Allowed, one_number, one_of, whole_number
from idmfast._kernels.counts import keys
from idmfast._kernels.counts import rows as row_kernels
from idmfast._kernels.runtime import parallel
from idmfast.classify._encoder import Codes
from idmfast.classify._features import Target
from idmfast.classify._utility import U65, utility
from idmfast.classify.tree import Tree, TreeEnsemble


class CredalForestClassifier(TreeEnsemble):
    """Bagged credal trees, each node of which chooses among a few random features.

    The leaves' IDM intervals are averaged over the trees. A class is kept if it is close to the
    best one, within half of the intervals' width, or if the trees disagree so much that keeping it
    raises the expected u65. The rule was chosen by measurement, and is no bound over priors.

    Parameters
    ----------
    n_estimators : int
    s : float
    max_features : "sqrt", int, float or None
        How many features a node tries, or what share; None is all. It tries more if none gains.
    max_depth, min_samples_leaf, categorical_features
        As in `CredalTreeClassifier`.
    random_state : int or RandomState, optional
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        s: float = 1,
        random_state: Any = None,
        max_features: Any = "sqrt",
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        categorical_features: Any = "auto",
    ) -> None:
        self.n_estimators = n_estimators
        self.s = s
        self.random_state = random_state
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.categorical_features = categorical_features

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. Each draws a row a Poisson number of times, whose mean is its weight."""
        count = whole_number(self.n_estimators, "n_estimators", least=1)
        table, classes, target = self._read(X, y, sample_weight)
        encoder = self._learn_features(table, target)
        # Features with one level cannot split, and must not thin out the choice.
        tried = self._features_to_try(max(int((encoder.sizes > 1).sum()), 1))
        codes, row_classes, weights = _distinct_rows(encoder.by_feature(table), target)
        grow = self._grower(encoder, codes, row_classes, target.width)
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=count).tolist()

        def one_tree(seed: int) -> Tree:
            draws = np.random.default_rng(seed).poisson(np.minimum(weights, 1e18))
            return grow(draws.astype(float), tried, seed)

        self._adopt_trees(table, encoder, classes, parallel.each(one_tree, seeds, "trees"))
        return self

    def _features_to_try(self, count: int) -> int:
        choice = self.max_features
        if choice is None:
            return 2**31
        if isinstance(choice, str):
            one_of(choice, "max_features", ["sqrt"])
            return math.ceil(math.sqrt(count))
        if isinstance(choice, float | np.floating):
            return math.ceil(
                count * one_number(choice, "max_features", Allowed(1e-9, 1, "in (0, 1]"))
            )
        return whole_number(choice, "max_features", least=1)

    def _sets(self, codes: Codes) -> NDArray[np.bool_]:
        lower, width = self._averages(codes)
        ranked = -np.sort(-lower)
        worth = utility(1 / np.arange(1, len(self.classes_) + 1), U65)
        size = (ranked.cumsum(-1) * worth).argmax(-1, keepdims=True)
        return lower >= np.minimum(np.take_along_axis(ranked, size, -1), ranked[:, :1] - width / 2)


def _distinct_rows(codes: Codes, target: Target) -> tuple[Codes, Positions, Array]:
    """Sorted, with summed weights, so that neither the rows' order nor their repetition matters."""
    narrow = np.min_scalar_type(-1 - max(int(codes.max()), target.width)).newbyteorder(">")
    rows = np.empty((codes.shape[1], len(codes) + 1), narrow)
    rows[:, :-1], rows[:, -1] = codes.T, target.classes
    table = keys.KeyTable(rows.view(f"V{rows.strides[0]}"))
    distinct = table.distinct()
    order = np.argsort(distinct.view(f"S{distinct.itemsize}"))
    columns = distinct[order].view(narrow).reshape(len(order), -1).T
    weights = row_kernels.tally(table.codes, target.weights, len(order))[order]
    return np.ascontiguousarray(columns[:-1], np.intc), columns[-1].astype(np.intp), weights
