"""The naive credal classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from idmfast._base.types import Array, Positions
from idmfast._base.validation import PROBABILITY, STRENGTH, aligned, one_number
from idmfast._kernels.classify import naive
from idmfast._labels.columns import label_column, positions_in, read_labels
from idmfast._labels.matching import known_positions
from idmfast.classify._base import CredalClassifier, chosen, class_array
from idmfast.classify._encoder import Codes, Encoder

TREATMENTS = {"ignore": False, "conservative": True}


class NaiveCredalClassifier(CredalClassifier):
    """Naive Bayes under every prior of one IDM over the joint distribution (Zaffalon, 2001).

    A class is dropped only if another is more probable under all of them.

    Parameters
    ----------
    s : float
        Prior strength.
    epsilon : float from 0 to 1
        The share of `s` that is fixed at the uniform prior. One zero count stops a class from
        dominating, which makes sparse data vague; a positive `epsilon` removes the zeros.
    missing : "ignore", "conservative", or a list of the features to treat conservatively
        ``"conservative"`` assumes nothing about why values are missing, in training or prediction.
    categorical_features : "auto", "all", or a list of names or positions

    Attributes
    ----------
    classes_, class_count_ : ndarray
    categorical_features_ : ndarray of bool
    cuts_ : list
        The cuts of each discretised feature, and None for the others.

    Examples
    --------
    >>> X, y = [["red"]] * 6 + [["green"]] * 2, ["apple"] * 7 + ["pear"]
    >>> NaiveCredalClassifier().fit(X, y).predict_labels([["red"], ["green"]])
    [['apple'], ['apple', 'pear']]
    """

    class_count_: Array
    _counts: Array  # by slot and class; each feature has a slot for missing, then one per level
    _settings: tuple[NDArray[np.bool_], float, float]
    _classes_are_fixed: bool

    def __init__(
        self,
        s: float = 1,
        *,
        epsilon: float = 0,
        missing: Any = "ignore",
        categorical_features: Any = "auto",
    ) -> None:
        self.s = s
        self.epsilon = epsilon
        self.missing = missing
        self.categorical_features = categorical_features

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Count the rows. A weight is a number of occurrences."""
        return self._add(X, y, None, sample_weight, first=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Count more rows.

        The first call fixes the features' types and cuts, and the classes if they are given.
        New categories, and otherwise new classes, join as they come.
        """
        return self._add(X, y, classes, sample_weight, first=not hasattr(self, "_counts"))

    def _add(self, X: Any, y: Any, classes: Any, sample_weight: Any, *, first: bool) -> Self:
        s, epsilon = (
            one_number(self.s, "s", STRENGTH),
            one_number(self.epsilon, "epsilon", PROBABILITY),
        )
        table, present, target = self._read(X, y, sample_weight, first=first)
        fixed = classes is not None or (not first and self._classes_are_fixed)
        labels = read_labels(present if first else self.classes_, "classes")
        if classes is not None:
            labels = read_labels(classes, "classes").sorted()
        elif not fixed:
            labels = labels.union(read_labels(present, "y"))
        columns = known_positions(read_labels(present, "y"), labels, "y")[target.classes]

        target, totals = target._replace(classes=columns, width=len(labels)), np.zeros(len(labels))
        if not first:
            places = known_positions(read_labels(self.classes_, "classes"), labels, "classes_")
            earlier = np.zeros((len(self._counts), len(labels)))
            earlier[:, places], totals[places] = self._counts, self.class_count_
            parts = np.split(earlier, _starts(self._encoder)[1:-1])
            target = target._replace(earlier=[part[1:] for part in parts])
        encoder = self._learn_features(table, target, None if first else self._encoder)
        conservative = chosen(self.missing, encoder.names, "missing", TREATMENTS)
        starts = _starts(encoder)
        counts = np.zeros((starts[-1], len(labels)))
        if not first:
            pairs = zip(self._encoder.features, encoder.features, starts, strict=False)
            slots = [start + np.append(0, 1 + old.places_in(new)) for old, new, start in pairs]
            np.add.at(counts, np.concatenate(slots), earlier)
        for rows, codes in encoder.blocks(table):
            naive.count(codes, columns[rows], target.weights[rows], starts, counts)
        totals += np.bincount(columns, target.weights, len(labels))
        self._adopt(
            table,
            encoder,
            present if first and not fixed else class_array(labels, np.empty(0, object)),
            class_count_=totals,
            _counts=counts,
            _settings=(conservative, s, epsilon),
            _classes_are_fixed=fixed,
        )
        return self

    def _fit_marginals(self, like: Any, marginals: list[tuple[Any, Array]]) -> None:
        """Fix classes, levels and cuts, from each feature's weighted (value, class) rows.

        `like` is a DataFrame with the features' columns. The counts come from `_set_counts`.
        """
        names, features = list(like.columns), []
        for name, kind, (rows, weights) in zip(
            names, self._declared(names), marginals, strict=True
        ):
            part = NaiveCredalClassifier(self.s, epsilon=self.epsilon)
            part.categorical_features = "auto" if kind is None else [kind]
            features += part.fit(rows[[name]], rows.iloc[:, 1], weights)._encoder.features
        encoder = Encoder(features, names)
        self._adopt(
            like,
            encoder,
            part.classes_,
            class_count_=part.class_count_,
            _counts=np.zeros((_starts(encoder)[-1], len(part.classes_))),
            _settings=(chosen(self.missing, names, "missing", TREATMENTS), *part._settings[1:]),
            _classes_are_fixed=False,
        )

    def _count(self, table: Any, y: Any) -> Array:
        """The counts of these rows alone, over the fixed levels and classes."""
        counts, starts = np.zeros_like(self._counts), _starts(self._encoder)
        columns = positions_in(read_labels(self.classes_, "classes"), label_column(y, "y"), "y")
        for rows, codes in self._encoder.blocks(table):
            naive.count(codes, columns[rows], np.ones(len(codes)), starts, counts)
        return counts

    def _set_counts(self, counts: Array) -> None:
        self._counts = aligned(counts)
        self._prepare()

    def _prepare(self) -> None:
        starts = _starts(self._encoder)
        self._derived = naive.Predictor(
            self._counts,
            self.class_count_,
            starts,
            *self._settings,
            declared=self._classes_are_fixed,
        )

    def _probabilities(self, codes: Codes) -> Array:
        return self._derived.predict(codes, naive.Output.PROBABILITIES)

    def _sets(self, codes: Codes) -> NDArray[np.bool_]:
        return self._derived.predict(codes, naive.Output.SETS)

    def _intervals(self, codes: Codes) -> Array:
        return self._derived.predict(codes, naive.Output.INTERVALS)


def _starts(encoder: Encoder) -> Positions:
    return np.append(0, np.cumsum(encoder.sizes + 1))
