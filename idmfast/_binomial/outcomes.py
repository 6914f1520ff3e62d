"""Reads successes and failures."""

from typing import Any, NamedTuple

import numpy as np

from idmfast._base.errors import value_error
from idmfast._base.shapes import common_shape, read_only_copy, shape_of
from idmfast._base.types import Numbers
from idmfast._base.validation import COUNT, STRENGTH, check_not_above, checked, show
from idmfast._counts.strength import Strength
from idmfast._counts.totals import refuse_totals
from idmfast._labels.axes import LastAxes, filled_axes, labels_among
from idmfast._labels.coded import Coded
from idmfast._labels.columns import coded_sequence
from idmfast._labels.index import NO_LABELS, Labels
from idmfast._labels.labelled import is_labelled, read_labelled
from idmfast._labels.matching import in_order
from idmfast._labels.queries import refuse_list


class Outcomes(NamedTuple):
    """Read-only, and in the shape of the batch."""

    successes: Numbers
    failures: Numbers
    strength: Strength
    labels: LastAxes  # those that the caller gave
    axes: LastAxes  # the same, after numbers for the other axes

    @staticmethod
    def of(
        successes: Numbers, failures: Numbers, strength: Strength, labels: LastAxes
    ) -> "Outcomes":
        shape = common_shape(
            successes=shape_of(successes), failures=shape_of(failures), s=shape_of(strength.s)
        )
        counts = read_only_copy(successes, shape), read_only_copy(failures, shape)
        return Outcomes(*counts, strength.broadcast(shape), labels, filled_axes(shape, labels))

    @staticmethod
    def read(successes: Any, failures: Any, trials: Any, s: Any) -> "Outcomes":
        given = {"successes": successes, "failures": failures, "trials": trials, "s": s}
        labels = labels_among(given)
        refuse_list(s, labels, "s")
        for name, value in given.items():
            if is_labelled(value):
                read_labelled(value).refuse_proportions(name)
                given[name] = in_order(value, labels, name, exact=name != "s")
        s = checked(given.pop("s"), "s", STRENGTH)
        outcomes = Outcomes.of(*checked_outcomes(**given), Strength.of(s), labels)
        if len(labels) == 1 == len(shape_of(outcomes.successes)):
            refuse_totals(np.column_stack(outcomes[:2]), labels[0], NO_LABELS, "successes")
        return outcomes

    @property
    def numbers(self) -> tuple[Numbers, Numbers, Numbers]:
        """As the kernels take them."""
        return self.successes, self.failures, self.strength.s


def checked_outcomes(successes: Any, failures: Any, trials: Any = None) -> tuple[Numbers, Numbers]:
    if (failures is None) == (trials is None):
        raise TypeError("give exactly one of failures and trials")
    wins = checked(successes, "successes", COUNT)
    if trials is None:
        return wins, checked(failures, "failures", COUNT)
    total = checked(trials, "trials", COUNT)
    common_shape(successes=shape_of(wins), trials=shape_of(total))
    if np.max(total, initial=0) >= 2**53:
        # Converted first, two such integers could lose the few failures between them.
        exact = np.asarray(trials).astype(object), np.asarray(successes).astype(object)
        return wins, checked(np.subtract(*exact), "trials - successes", COUNT)
    check_not_above(wins, total, "successes", "trials")
    return wins, total - wins


def read_trials(outcomes: Any) -> Coded:
    """A column of failures and successes, as the labels 0 and 1."""
    column, both = coded_sequence(outcomes, "outcomes").observed(), Labels.default(2)
    if len(others := both.lacking(column.labels)):
        first = column.positions() == column.labels.position(others[0])
        raise value_error(
            f"outcomes must be booleans, or 0 and 1, got {show(others[0])}",
            first.argmax(),
            "; compare them with the label that is a success",
        )
    return column.over(both, "outcomes")
