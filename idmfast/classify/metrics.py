"""How good sets of classes are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from idmfast._base.errors import value_error
from idmfast._base.persistence import StoredFields
from idmfast._base.types import Array
from idmfast._base.validation import read_sample_weight
from idmfast._labels.columns import coded, label_sequence, positions_in, read_labels
from idmfast._labels.index import ABSENT
from idmfast.classify._features import refuse_other_type
from idmfast.classify._utility import U65, U80, utility


@dataclass(frozen=True)
class SetReport(StoredFields):
    """A figure about the determinate, or the indeterminate, rows is None if there are none.

    Attributes
    ----------
    determinacy : float
        The share of rows with a single class.
    single_accuracy : float or None
        The accuracy on those.
    set_accuracy, set_size : float or None
        On the other rows: how often the set holds the truth, and its mean size.
    discounted_accuracy, u65, u80 : float
        A correct set of k classes scores d = 1 / k, 1.6 d - 0.6 d^2 and 2.2 d - 1.2 d^2.
    """

    determinacy: float
    single_accuracy: float | None
    set_accuracy: float | None
    set_size: float | None
    discounted_accuracy: float
    u65: float
    u80: float


def set_report(y_true: Any, sets: Any, classes: Any, *, sample_weight: Any = None) -> SetReport:
    """Score the result of ``predict_set``, whose columns are `classes`.

    A true class that is not among them counts as missed.

    Examples
    --------
    >>> report = set_report(["a"], [[True, True, False]], ["a", "b", "c"])
    >>> round(report.u65, 2), round(report.u80, 2)
    (0.65, 0.8)
    """
    labels = read_labels(classes, "classes")
    column = label_sequence(y_true, "y_true")
    truth = positions_in(labels, column, "y_true")
    if truth.max(initial=ABSENT) == ABSENT and len(truth):
        refuse_other_type(coded(column).observed().labels, labels, "y_true")
    mask = np.asarray(sets)
    if mask.shape != (len(truth), len(labels)) or not len(truth) or not np.isin(mask, (0, 1)).all():
        raise ValueError(
            f"sets must be booleans of shape {len(truth), len(labels)}, with a row at least"
        )
    sizes = np.count_nonzero(mask, axis=1)
    if not sizes.all():
        raise value_error("sets has an empty set", sizes.argmin())
    weights = read_sample_weight(sample_weight, len(truth))
    correct = (mask[np.arange(len(truth)), truth] != 0) & (truth != ABSENT)
    single, d = sizes == 1, correct / sizes

    def mean(values: Any, where: Any = True) -> Any:
        share: Array = weights * where
        return float(share @ values / share.sum()) if share.any() else None

    return SetReport(
        determinacy=mean(single),
        single_accuracy=mean(correct, single),
        set_accuracy=mean(correct, ~single),
        set_size=mean(sizes, ~single),
        discounted_accuracy=mean(d),
        u65=mean(utility(d, U65)),
        u80=mean(utility(d, U80)),
    )


def _report(estimator: Any, X: Any, y: Any, sample_weight: Any) -> SetReport:
    """Pipelines and searches do not pass `predict_set` on, so look inside them."""
    while not hasattr(estimator, "predict_set"):
        if isinstance(estimator, Pipeline):
            X = estimator[:-1].transform(X) if len(estimator) > 1 else X
            estimator = estimator[-1]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:  # a precise classifier, whose scores are its accuracy
            sets = np.asarray(estimator.predict(X))[:, None] == estimator.classes_
            return set_report(y, sets, estimator.classes_, sample_weight=sample_weight)
    return set_report(y, estimator.predict_set(X), estimator.classes_, sample_weight=sample_weight)


def u65_scorer(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """For ``scoring=``. A correct class scores 1, and a correct pair 0.65."""
    return _report(estimator, X, y, sample_weight).u65


def u80_scorer(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """For ``scoring=``. A correct class scores 1, and a correct pair 0.80."""
    return _report(estimator, X, y, sample_weight).u80
