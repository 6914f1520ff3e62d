"""What the credal classifiers share: reading X and y, the prediction methods, and pickling."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    assert_all_finite,
    check_array,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from idmfast._base import frames
from idmfast._base.persistence import State, Stored
from idmfast._base.types import Array
from idmfast._base.validation import read_sample_weight, show
from idmfast._labels.columns import coded_sequence
from idmfast._labels.index import Labels
from idmfast._labels.spelling import python_label
from idmfast.classify._encoder import Codes, Encoder
from idmfast.classify._features import Feature, Target
from idmfast.results import Interval, unchecked_interval

Learned: TypeAlias = Any  # a subclass's own record of what it counted or grew
FITTED_ATTRIBUTES = (
    *("classes_", "n_features_in_", "feature_names_in_", "categorical_features_", "cuts_"),
    *("_encoder", "_learned", "_derived"),
)


class CredalClassifier(Stored, ClassifierMixin, BaseEstimator, ABC):
    categorical_features: Any
    classes_: NDArray[Any]
    _encoder: Encoder

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class under the uniform prior mean. It is always in `predict_set`."""
        best = self._by_blocks(X, lambda codes: self._probabilities(codes).argmax(-1)[:, None])
        return self.classes_[best[:, 0]]

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class under the uniform prior mean."""
        return self._by_blocks(X, self._probabilities)

    def predict_set(self, X: Any) -> NDArray[np.bool_]:
        """Which classes are kept, in shape (rows, classes) and the order of `classes_`."""
        return self._by_blocks(X, self._sets)

    def predict_labels(self, X: Any) -> list[list[Any]]:
        """`predict_set` as a list of labels for each row."""
        sets = self.predict_set(X)
        labels = list(map(python_label, self.classes_))
        return [list(itertools.compress(labels, row)) for row in sets.tolist()]

    def predict_interval(self, X: Any) -> Interval:
        """Bounds on each class's probability, in shape (rows, classes)."""
        lower, upper = self._by_blocks(X, self._intervals)
        return unchecked_interval((lower, upper), (self.classes_,))

    @abstractmethod
    def _probabilities(self, codes: Codes) -> Array: ...

    @abstractmethod
    def _sets(self, codes: Codes) -> NDArray[np.bool_]: ...

    @abstractmethod
    def _intervals(self, codes: Codes) -> Array:
        """In shape (2, rows, classes)."""

    @abstractmethod
    def _prepare(self, encoder: Encoder, learned: Learned) -> Any:
        """Derive what prediction needs. It is kept as `_derived`, and never stored."""

    @abstractmethod
    def _stored_learned(self) -> State: ...

    @abstractmethod
    def _restored_learned(self, state: State) -> Learned: ...

    def _by_blocks(self, X: Any, answer: Callable[[Codes], NDArray[Any]]) -> Any:
        check_is_fitted(self)
        table, result = self._table(X, first=False), None
        for rows, codes in self._encoder.blocks(table):
            part = answer(codes)
            if result is None:
                result = np.empty((*part.shape[:-2], len(table), part.shape[-1]), part.dtype)
            result[..., rows, :] = part
        return result

    def _table(self, X: Any, *, first: bool) -> Any:
        X = frames.native(X)
        if isinstance(X, np.ma.MaskedArray):
            X = np.where(np.ma.getmaskarray(X), np.array(None), X.data.astype(object))
        elif isinstance(X, list | tuple):  # NumPy would turn numbers beside text into text
            X = np.array(X, object) if np.asarray(X).dtype.kind in "US" else X
        if not frames.is_frame(X) or 0 in X.shape:
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        if not first:
            validate_data(self, X, reset=False, skip_check_array=True)
            # scikit-learn checks only names that are text.
            names = list(frames.names_of(X)) if frames.is_frame(X) else self._encoder.names
            if names != self._encoder.names and set(names) == set(self._encoder.names):
                raise ValueError("the columns of X must be in the same order as in training")
        return X

    def _read(
        self, X: Any, y: Any, sample_weight: Any, *, first: bool = True
    ) -> tuple[Any, NDArray[Any], Target]:
        """The table, the classes in it, sorted, and its target. Rows without weight are gone."""
        if y is None:
            raise ValueError("This classifier requires y to be passed, but the target y is None")
        table = self._table(X, first=first)
        column = y if frames.is_column(y) else column_or_1d(_as_labels(y), warn=True)
        if len(column) != len(table):
            raise ValueError(f"y has {len(column)} entries, for {len(table)} rows of X")
        weights = read_sample_weight(sample_weight, len(table))
        if sample_weight is not None and not weights.all():
            kept = np.flatnonzero(weights)
            table, column, weights = (frames.take_rows(x, kept) for x in (table, column, weights))
        labels = coded_sequence(column, "y").over(None, "y")
        labels.refuse_missing("y")
        classes = class_array(labels.labels, column)
        return table, classes, Target(labels.positions(), weights, len(classes))

    def _learn_features(self, table: Any, target: Target, old: Encoder | None = None) -> Encoder:
        names = list(frames.names_of(table) if frames.is_frame(table) else range(table.shape[1]))
        kinds = declared_kinds(self.categorical_features, names)
        return (old or Encoder.blank(names)).learned(table, kinds, target)

    def _adopt(
        self, feature_names: Any, encoder: Encoder, classes: NDArray[Any], learned: Learned
    ) -> None:
        """Fitting changes the estimator in one step, so bad input or Ctrl-C changes nothing."""
        fitted = {
            "classes_": classes,
            "n_features_in_": len(encoder.features),
            "categorical_features_": np.array([x.kind == "categories" for x in encoder.features]),
            "cuts_": [x.cuts for x in encoder.features],
            "_encoder": encoder,
            "_learned": learned,
            "_derived": self._prepare(encoder, learned),
        }
        if feature_names is not None:
            fitted["feature_names_in_"] = feature_names
        self.__dict__ = self._settings() | fitted

    def _settings(self) -> State:
        """The parameters, and whatever scikit-learn or a subclass has set beside them."""
        return {name: x for name, x in vars(self).items() if name not in FITTED_ATTRIBUTES}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _stored(self) -> State:
        fitted = None
        if hasattr(self, "_encoder"):
            fitted = {
                "classes": self.classes_,
                "names": self._encoder.names,
                "feature_names": getattr(self, "feature_names_in_", None),
                "features": [feature.stored() for feature in self._encoder.features],
                "learned": self._stored_learned(),
            }
        return {"settings": self._settings(), "fitted": fitted}

    def _restore(self, state: State) -> None:
        self.__dict__ = dict(state["settings"])
        if fitted := state["fitted"]:
            encoder = Encoder([Feature.restored(*x) for x in fitted["features"]], fitted["names"])
            learned = self._restored_learned(fitted["learned"])
            self._adopt(fitted["feature_names"], encoder, fitted["classes"], learned)


def from_format_1(state: State, learned_names: dict[str, str]) -> State:
    """That stored every attribute by its name. `learned_names` maps a subclass's own to today's."""
    settings = {
        name: x
        for name, x in state.items()
        if name not in (*FITTED_ATTRIBUTES, *learned_names, "format", "features", "names")
    }
    if "features" not in state:
        return {"settings": settings, "fitted": None}
    fitted = {
        "classes": state["classes_"],
        "names": state["names"],
        "feature_names": state.get("feature_names_in_"),
        "features": state["features"],
        "learned": {new: state[old] for old, new in learned_names.items()},
    }
    return {"settings": settings, "fitted": fitted}


def feature_names_of(table: Any) -> Any:
    """``feature_names_in_`` by scikit-learn's rules, or None."""
    probe = BaseEstimator()
    validate_data(probe, table, reset=True, skip_check_array=True)
    return getattr(probe, "feature_names_in_", None)


def _as_labels(y: Any) -> NDArray[Any]:
    array = np.asarray(y)
    return np.array(y, object) if isinstance(y, list | tuple) and array.dtype.kind == "U" else array


def class_array(labels: Labels, like: Any) -> NDArray[Any]:
    """In the dtype of y where NumPy has it."""
    values = labels.as_tuple
    if len(set(map(type, values)) - {int, float}) > 0 and len(set(map(type, values))) > 1:
        raise ValueError(f"y mixes labels of several types: {labels}")
    dtype = getattr(like, "dtype", None)
    dtype = dtype if isinstance(dtype, np.dtype) and not dtype.hasobject else None
    classes = np.array(values, dtype)
    if classes.dtype.kind == "f":
        assert_all_finite(classes, input_name="y")
        check_classification_targets(np.repeat(classes, 3))
    return classes if classes.ndim == 1 else labels.as_array()


def declared_kinds(choice: Any, names: list[Any]) -> list[bool | None]:
    """Whether each feature is categorical; None where its type is to decide."""
    if isinstance(choice, str) and choice == "auto":
        return [None] * len(names)
    return chosen(choice, names, "categorical_features", {"auto": False, "all": True}).tolist()


def chosen(choice: Any, names: list[Any], name: str, words: dict[str, bool]) -> NDArray[np.bool_]:
    """A mask of the features, from a word, a mask, or a list of names or positions."""
    if isinstance(choice, str) or not np.iterable(choice):
        if not isinstance(choice, str) or choice not in words:
            raise ValueError(f"{name} must be a list or one of {list(words)}, got {show(choice)}")
        return np.full(len(names), words[choice])
    items = list(choice)
    if len(items) == len(names) and all(isinstance(x, bool | np.bool_) for x in items):
        return np.array(items)
    mask, positions = np.zeros(len(names), bool), {label: j for j, label in enumerate(names)}
    for item in items:
        if isinstance(item, bool | np.bool_):
            raise ValueError(f"a mask for {name} needs an entry for each of {len(names)} columns")
        if isinstance(item, int | np.integer) and 0 <= item < len(names):
            if positions.get(item, item) != item:
                raise ValueError(f"{item} in {name} is both a position and another column's name")
            mask[item] = True
        elif item in positions:
            mask[positions[item]] = True
        else:
            raise ValueError(f"{name} has {show(item)}, which is no column of X")
    return mask
