"""The naive credal classifier."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from idmfast._base.persistence import State
from idmfast._base.types import Array, Positions
from idmfast._base.validation import PROBABILITY, STRENGTH, aligned, one_number
from idmfast._counts.counting import DistinctRows, Survey
from idmfast._kernels.classify import naive
from idmfast._labels.columns import label_column, positions_in, read_labels
from idmfast._labels.matching import known_positions
from idmfast.classify._base import (
    CredalClassifier,
    chosen,
    class_array,
    declared_kinds,
    feature_names_of,
    from_format_1,
)
from idmfast.classify._encoder import Codes, Encoder
from idmfast.classify._features import Feature

TREATMENTS = {"ignore": False, "conservative": True}


class Tables(NamedTuple):
    counts: Array  # by slot and class; each feature has a slot for missing, then one per level
    class_counts: Array
    conservative: NDArray[np.bool_]  # by feature
    s: float
    epsilon: float
    classes_are_fixed: bool


def _from_format_1(state: State) -> State:
    names = {
        "_counts": "counts",
        "class_count_": "class_counts",
        "_settings": "settings",
        "_classes_are_fixed": "classes_are_fixed",
    }
    state = from_format_1(state, names)
    if state["fitted"]:
        learned = state["fitted"]["learned"]
        learned["conservative"], learned["s"], learned["epsilon"] = learned.pop("settings")
    return state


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

    _learned: Tables
    _derived: naive.Predictor
    _migrations = (_from_format_1,)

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
        return self._add(X, y, classes, sample_weight, first=not hasattr(self, "_learned"))

    @property
    def class_count_(self) -> Array:
        return self._learned.class_counts

    def __idmfast_counting__(self, like: Any, target: Any) -> "_PartitionCounting":
        return _PartitionCounting(self, like.drop(columns=target, errors="ignore"), target)

    def _add(self, X: Any, y: Any, classes: Any, sample_weight: Any, *, first: bool) -> Self:
        s, epsilon = self._strengths()
        table, present, target = self._read(X, y, sample_weight, first=first)
        fixed = classes is not None or (not first and self._learned.classes_are_fixed)
        labels = read_labels(present if first else self.classes_, "classes")
        if classes is not None:
            labels = read_labels(classes, "classes").sorted()
        elif not fixed:
            labels = labels.union(read_labels(present, "y"), "y")
        columns = known_positions(read_labels(present, "y"), labels, "y")[target.classes]

        target, totals = target._replace(classes=columns, width=len(labels)), np.zeros(len(labels))
        if not first:
            places = known_positions(read_labels(self.classes_, "classes"), labels, "classes_")
            earlier = np.zeros((len(self._learned.counts), len(labels)))
            earlier[:, places], totals[places] = self._learned.counts, self.class_count_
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
        _count(encoder, table, columns, target.weights, counts)
        totals += np.bincount(columns, target.weights, len(labels))
        self._adopt(
            feature_names_of(table),
            encoder,
            present if first and not fixed else class_array(labels, np.empty(0, object)),
            Tables(counts, totals, conservative, s, epsilon, classes_are_fixed=fixed),
        )
        return self

    def _strengths(self) -> tuple[float, float]:
        return one_number(self.s, "s", STRENGTH), one_number(self.epsilon, "epsilon", PROBABILITY)

    def _prepare(self, encoder: Encoder, learned: Tables) -> naive.Predictor:
        return naive.Predictor(
            counts=learned.counts,
            totals=learned.class_counts,
            starts=_starts(encoder),
            conservative=learned.conservative,
            s=learned.s,
            epsilon=learned.epsilon,
            declared=learned.classes_are_fixed,
        )

    def _stored_learned(self) -> State:
        tables = self._learned
        return {
            "counts": tables.counts,
            "class_counts": tables.class_counts,
            "conservative": tables.conservative,
            "s": tables.s,
            "epsilon": tables.epsilon,
            "classes_are_fixed": tables.classes_are_fixed,
        }

    def _restored_learned(self, state: State) -> Tables:
        return Tables(**state)

    def _probabilities(self, codes: Codes) -> Array:
        return self._derived.predict(codes, naive.Output.PROBABILITIES)

    def _sets(self, codes: Codes) -> NDArray[np.bool_]:
        return self._derived.predict(codes, naive.Output.SETS)

    def _intervals(self, codes: Codes) -> Array:
        return self._derived.predict(codes, naive.Output.INTERVALS)


class _Schema(NamedTuple):
    features: list[Feature]
    classes: NDArray[Any]
    class_counts: Array


class _PartitionCounting:
    """Each feature's distinct (value, class) rows fix its levels or cuts; a second pass counts."""

    needs_counts = True

    def __init__(self, model: NaiveCredalClassifier, like: Any, target: Any) -> None:
        self._model, self._like, self._target = model, like, target
        self._names = list(like.columns)
        self._kinds = declared_kinds(model.categorical_features, self._names)
        self._strengths = model._strengths()
        self._conservative = chosen(model.missing, self._names, "missing", TREATMENTS)
        self.surveys = [
            Survey([name, target], may_thin=not is_categorical)
            for name, is_categorical in zip(self._names, self._kinds, strict=True)
        ]

    def schema(self, answers: Sequence[DistinctRows]) -> _Schema:
        features = []
        for name, kind, (rows, weights) in zip(self._names, self._kinds, answers, strict=True):
            alone = NaiveCredalClassifier(categorical_features="auto" if kind is None else [kind])
            features += alone.fit(rows[[name]], rows[self._target], weights)._encoder.features
        return _Schema(features, alone.classes_, alone.class_count_)

    def count(self, schema: _Schema, partition: Any) -> Array:
        encoder, y = Encoder(schema.features, self._names), partition[self._target]
        columns = positions_in(read_labels(schema.classes, "classes"), label_column(y, "y"), "y")
        counts = np.zeros((_starts(encoder)[-1], len(schema.classes)))
        _count(encoder, partition[self._names], columns, np.broadcast_to(1.0, len(y)), counts)
        return counts

    def build(self, schema: _Schema, totals: Array) -> NaiveCredalClassifier:
        tables = Tables(
            aligned(totals),
            schema.class_counts,
            self._conservative,
            *self._strengths,
            classes_are_fixed=False,
        )
        encoder = Encoder(schema.features, self._names)
        self._model._adopt(feature_names_of(self._like), encoder, schema.classes, tables)
        return self._model


def _count(encoder: Encoder, table: Any, classes: Positions, weights: Array, counts: Array) -> None:
    """Add the rows to `counts`."""
    starts = _starts(encoder)
    for rows, codes in encoder.blocks(table):
        naive.count(codes, classes[rows], weights[rows], starts, counts)


def _starts(encoder: Encoder) -> Positions:
    return np.append(0, np.cumsum(encoder.sizes + 1))
