"""Choosing among actions, when a row of mass is fixed and a further mass s is free to move.

For an IDM the row is the counts, and s can go anywhere. For probability intervals the row is the
lower bounds, and each category has room for only so much of s. Expected utilities are held times
the whole mass, and a tie keeps both actions.
"""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, fabs

from idmfast._kernels.runtime.arena cimport Arena, take
from idmfast._kernels.runtime.batch cimport Batch, Item, Row, column_at, contents, row_length
from idmfast._kernels.runtime.parallel cimport stopping
from idmfast._kernels.special.double_double cimport DoubleDouble, accumulate, rounded, widen
from idmfast._kernels.special.knapsack cimport allot, allot_scratch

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

# The free mass of one model whose categories have limited room.
ctypedef struct Limits:
    const double* room
    Py_ssize_t width
    double s
    double* gains
    double* taken
    double* scratch


cdef double least_gain(const Limits* limits, const double* up, const double* down) noexcept nogil:
    """The least that the free mass earns from the utilities up - down. NULL stands for zeros."""
    cdef DoubleDouble total = widen(0)
    cdef Py_ssize_t k
    for k in range(limits.width):
        limits.gains[k] = (up[k] if up else 0) - (down[k] if down else 0)
    allot(limits.gains, limits.room, limits.width, widen(limits.s), limits.taken, limits.scratch)
    for k in range(limits.width):
        accumulate(&total, limits.taken[k] * limits.gains[k])
    return rounded(total)


cdef inline void score(
    const Problem* problem, Row row, double s, const Limits* limits, double* sums, double* doubts
) noexcept nogil:
    """Each action's utility summed over the row, and how far rounding could move its bounds."""
    cdef Py_ssize_t action, i
    cdef DoubleDouble total
    cdef double term, size
    for action in range(problem.actions):
        total = DoubleDouble(0, 0)
        size = s * max(fabs(problem.worst[action]), fabs(problem.best[action]))
        if limits:  # s is what rounded bounds leave of 1, so it has the rounding of 1
            size = 0
            for i in range(row.width):
                if limits.room[i]:
                    size = max(size, fabs(problem.utilities[action * row.width + i]))
        for i in range(row.size):
            term = row.values[i] * problem.utilities[action * row.width + column_at(row, i)]
            accumulate(&total, term)
            size += fabs(term)
        sums[action], doubts[action] = rounded(total), ROUNDING * size


cdef inline double free_part(
    const Problem* problem, Py_ssize_t action, bint at_best, double s, const Limits* limits
) noexcept nogil:
    """What the free mass adds to an action's utility, at worst or at best."""
    if not limits:
        return s * (problem.best if at_best else problem.worst)[action]
    cdef const double* own = problem.utilities + action * limits.width
    return -least_gain(limits, NULL, own) if at_best else least_gain(limits, own, NULL)


cdef inline bint lead_holds(
    const double* winner, const double* loser, Py_ssize_t width, double lead, double s,
    const Limits* limits,
) noexcept nogil:
    cdef Py_ssize_t k
    if limits:
        return winner != loser and lead + least_gain(limits, winner, loser) > 0
    for k in range(width):
        if lead + s * (winner[k] - loser[k]) <= 0:
            return False
    return True


cdef inline void apply_rule(Item* item, const Limits* limits) noexcept nogil:
    cdef const Problem* problem = <Problem*>item.context
    cdef Py_ssize_t action, rival, width = item.rows[0].width
    cdef double s = item.numbers[0], bar = -INFINITY, lead, free
    cdef const double* table = problem.utilities
    cdef double* kept = item.out[0]
    cdef double* sums = item.out[1]
    cdef double* doubts = item.out[2]
    cdef bint best_sets_bar = problem.rule == MAXIMAX, best_meets_bar = problem.rule != MAXIMIN
    cdef bint is_long = problem.actions > 100 or (limits != NULL and width > 1000)
    score(problem, item.rows[0], s, limits, sums, doubts)
    for action in range(problem.actions):
        free = free_part(problem, action, best_sets_bar, s, limits)
        bar = max(bar, sums[action] + free - doubts[action])
    for action in range(problem.actions):
        free = free_part(problem, action, best_meets_bar, s, limits)
        kept[action] = sums[action] + free + doubts[action] >= bar
    if problem.rule != MAXIMALITY:
        return
    # Beating is transitive, so only actions still kept need be tried as rivals.
    for action in range(problem.actions):
        if is_long and stopping():
            return
        for rival in range(problem.actions):
            if not kept[action]:
                break
            lead = sums[rival] - sums[action] - doubts[rival] - doubts[action]
            if kept[rival] and lead_holds(
                table + rival * width, table + action * width, width, lead, s, limits
            ):
                kept[action] = False


cdef void unlimited_item(Item* item) noexcept nogil:
    apply_rule(item, NULL)


cdef void limited_item(Item* item) noexcept nogil:
    cdef Py_ssize_t width = item.rows[0].width
    cdef Arena space = Arena(item.scratch)
    cdef double* gains = take(&space, width)
    cdef double* taken = take(&space, width)
    cdef Limits limits = Limits(
        room=item.rows[1].values, width=width, s=item.numbers[0], gains=gains, taken=taken,
        scratch=space.free,
    )
    apply_rule(item, &limits)


def choose(rows, s, room, utilities, Rule rule):
    """Per action: whether the rule keeps it, its summed utility, and the doubt from rounding."""
    cdef list held = []
    actions, width = utilities.shape
    cdef Problem problem = Problem(
        utilities=<double*>contents(utilities, cnp.NPY_DOUBLE, held),
        worst=<double*>contents(utilities.min(-1), cnp.NPY_DOUBLE, held),
        best=<double*>contents(utilities.max(-1), cnp.NPY_DOUBLE, held), actions=actions, rule=rule,
    )
    cdef Batch batch = Batch((rows,) if room is None else (rows, room), (s,), (actions,) * 3)
    batch.context = &problem
    if room is None:
        found = batch.by_items(unlimited_item, 2 * actions * (actions + row_length(rows)))
    else:
        batch.scratch = 2 * width + allot_scratch(width)
        found = batch.by_items(limited_item, 15 * actions * (actions + 2) * width)
    kept, sums, doubts = found
    return kept.astype(np.bool_), sums, doubts
