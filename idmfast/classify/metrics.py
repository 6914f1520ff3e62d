"""How good sets of classes are."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from idmfast._base import frames
from idmfast._base.persistence import State, StoredFields
from idmfast._base.types import Array
from idmfast._labels.columns import label_sequence, positions_in, read_labels
from idmfast._labels.index import ABSENT
from idmfast._labels.matching import in_order
from idmfast.classify._rows import read_sample_weight
from idmfast.classify._utility import U65, U80, utility


def _with_coverage(state: State) -> State:
    """The first format had no empty sets."""
    single, several = state["single_accuracy"] or 0.0, state["set_accuracy"] or 0.0
    return state | {
        "coverage": state["determinacy"] * single + (1 - state["determinacy"]) * several
    }


@dataclass(frozen=True)
class SetReport(StoredFields):
    """How often a classifier commits to one class, and how good its sets of classes are.

    It comes from `set_report`. A set is correct if it contains the true class.

    Accuracy alone would favour a classifier that always keeps every class. The discounted
    accuracy charges for that, but values an honest "one of these two" no higher than a guess
    between them, at 0.5. The scores u65 and u80 reward the honesty, with 0.65 and 0.80. For a
    classifier that always names one class, all three are its accuracy.

    Attributes
    ----------
    determinacy : float
        The share of rows with a single class: see :term:`determinacy`.
    single_accuracy : float or None
        The accuracy on the rows with a single class. None if there are no such rows.
    set_accuracy : float or None
        The share of correct sets on the rows with several classes. None if there are no such rows.
    set_size : float or None
        The mean number of classes on the rows with several. None if there are no such rows.
    discounted_accuracy : float
        The mean of ``d``, which is ``1 / k`` for a correct set of ``k`` classes, and otherwise 0.
    u65 : float
        The mean of ``1.6 d - 0.6 d**2``.
    u80 : float
        The mean of ``2.2 d - 1.2 d**2``.
    coverage : float
        The share of all rows whose set is correct.

    References
    ----------
    [Zaffalon2012]_.

    Examples
    --------
    One row gets the right class alone, and the other a pair that contains the right class.

    >>> from idmfast.classify import set_report
    >>> report = set_report(["cat", "dog"], [[True, False], [True, True]], ["cat", "dog"])
    >>> report.determinacy, report.discounted_accuracy, round(report.u65, 3)
    (0.5, 0.75, 0.825)
    """

    determinacy: float
    single_accuracy: float | None
    set_accuracy: float | None
    set_size: float | None
    discounted_accuracy: float
    u65: float
    u80: float
    coverage: float

    _format = 2
    _migrations: ClassVar = {1: _with_coverage}


def set_report(y_true: Any, sets: Any, classes: Any, *, sample_weight: Any = None) -> SetReport:
    """Score predicted sets of classes against the true classes.

    The sets may come from `predict_set`, or from elsewhere, such as conformal prediction. An empty
    set is a miss, and so is any set for a true class that is not among `classes`.

    Parameters
    ----------
    y_true : sequence of labels, of length rows
        The true class of each row.
    sets : array_like of bool, of shape (rows, classes)
        True for each class that is kept. The columns of a DataFrame are matched by label, unless
        they are just 0, 1, ...
    classes : sequence of labels
        The class of each column of `sets`, such as a classifier's ``classes_``.
    sample_weight : array_like of shape (rows,), optional
        How much each row counts. By default all count alike.

    Returns
    -------
    SetReport
        The share of single answers, their accuracy, u65 and other scores.

    References
    ----------
    [Zaffalon2012]_.

    Examples
    --------
    What is "a cat or a dog" worth, when the animal is a cat?

    >>> report = set_report(["cat"], [[True, True, False]], ["cat", "dog", "fox"])
    >>> report.discounted_accuracy, round(report.u65, 2), round(report.u80, 2)
    (0.5, 0.65, 0.8)
    """
    labels = read_labels(classes, "classes")
    column = label_sequence(y_true, "y_true")
    truth = positions_in(labels, column, "y_true")
    has_labels = frames.is_frame(sets) and list(frames.names_of(sets)) != list(range(len(labels)))
    mask = in_order(sets, (labels,), "sets", exact=True) if has_labels else np.asarray(sets)
    is_boolean = mask.dtype == bool or np.isin(mask, (0, 1)).all()
    if mask.shape != (len(truth), len(labels)) or not len(truth) or not is_boolean:
        raise ValueError(
            f"sets must be booleans of shape {len(truth), len(labels)}, with a row at least"
        )
    sizes = np.count_nonzero(mask, axis=1)
    weights = read_sample_weight(sample_weight, len(truth))
    correct = (mask[np.arange(len(truth)), truth] != 0) & (truth != ABSENT)
    single, several, d = sizes == 1, sizes > 1, correct / np.maximum(sizes, 1)

    def mean(values: Any, where: Any = True) -> Any:
        share: Array = weights * where
        return float((share * values).sum() / share.sum()) if share.any() else None

    return SetReport(
        determinacy=mean(single),
        single_accuracy=mean(correct, single),
        set_accuracy=mean(correct, several),
        set_size=mean(sizes, several),
        discounted_accuracy=mean(d),
        u65=mean(utility(d, U65)),
        u80=mean(utility(d, U80)),
        coverage=mean(correct),
    )


def __getattr__(name: str) -> object:
    """Searches that the first release stored name their scorers here."""
    if name not in ("u65_scorer", "u80_scorer"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from idmfast.classify import wrappers  # which imports this module

    return getattr(wrappers, name)
