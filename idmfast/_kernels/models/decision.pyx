"""Choosing among actions. Expected utilities are held times n + s, and a tie keeps both actions."""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, fabs

from idmfast._kernels.runtime.batch cimport Batch, Item, Row, column_at, contents, row_length
from idmfast._kernels.runtime.parallel cimport stopping
from idmfast._kernels.special.double_double cimport DoubleDouble, accumulate, rounded

cnp.import_array()

cdef double ROUNDING = 1e-15  # of a utility and its product with a count, relatively: a few ulps

cpdef enum Rule:
    MAXIMALITY
    INTERVAL_DOMINANCE
    MAXIMIN
    MAXIMAX

ctypedef struct Problem:
    const double* utilities
    const double* worst
    const double* best
    Py_ssize_t actions
    Rule rule


cdef void score(
    const Problem* problem, Row row, double s, double* sums, double* doubts
) noexcept nogil:
    """Each action's utility summed over the data, and how far rounding could move its bounds."""
    cdef Py_ssize_t action, i
    cdef DoubleDouble total
    cdef double term, size
    for action in range(problem.actions):
        total = DoubleDouble(0, 0)
        size = s * max(fabs(problem.worst[action]), fabs(problem.best[action]))
        for i in range(row.size):
            term = row.values[i] * problem.utilities[action * row.width + column_at(row, i)]
            accumulate(&total, term)
            size += fabs(term)
        sums[action], doubts[action] = rounded(total), ROUNDING * size


cdef bint lead_holds(
    const double* winner, const double* loser, Py_ssize_t width, double lead, double s
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(width):
        if lead + s * (winner[k] - loser[k]) <= 0:
            return False
    return True


cdef void choice_item(Item* item) noexcept nogil:
    cdef const Problem* problem = <Problem*>item.context
    cdef Py_ssize_t action, rival, width = item.rows[0].width
    cdef double s = item.numbers[0], bar = -INFINITY, lead
    cdef const double* table = problem.utilities
    cdef double* kept = item.out[0]
    cdef double* sums = item.out[1]
    cdef double* doubts = item.out[2]
    cdef const double* sets_bar = problem.best if problem.rule == MAXIMAX else problem.worst
    cdef const double* meets_bar = problem.worst if problem.rule == MAXIMIN else problem.best
    score(problem, item.rows[0], s, sums, doubts)
    for action in range(problem.actions):
        bar = max(bar, sums[action] + s * sets_bar[action] - doubts[action])
    for action in range(problem.actions):
        kept[action] = sums[action] + s * meets_bar[action] + doubts[action] >= bar
    if problem.rule != MAXIMALITY:
        return
    # Beating is transitive, so only actions still kept need be tried as rivals.
    for action in range(problem.actions):
        if problem.actions > 100 and stopping():
            return
        for rival in range(problem.actions):
            if not kept[action]:
                break
            lead = sums[rival] - sums[action] - doubts[rival] - doubts[action]
            if kept[rival] and lead_holds(
                table + rival * width, table + action * width, width, lead, s
            ):
                kept[action] = False


def choose(rows, s, utilities, Rule rule):
    """Per action: whether the rule keeps it, its summed utility, and the doubt from rounding."""
    cdef list held = []
    actions = len(utilities)
    cdef Problem problem = Problem(
        utilities=<double*>contents(utilities, cnp.NPY_DOUBLE, held),
        worst=<double*>contents(utilities.min(-1), cnp.NPY_DOUBLE, held),
        best=<double*>contents(utilities.max(-1), cnp.NPY_DOUBLE, held), actions=actions, rule=rule,
    )
    cdef Batch batch = Batch((rows,), (s,), (actions, actions, actions))
    batch.context = &problem
    kept, sums, doubts = batch.by_items(choice_item, 2 * actions * (actions + row_length(rows)))
    return kept.astype(np.bool_), sums, doubts
