# cython: wraparound=False
"""Brackets on a posterior probability in a credal network.

Inner bounds come from optimising the tables in turn. Outer ones come from the relaxed elimination,
and from branching on the row whose contexts disagree most about where to put s.
"""

import numpy as np

from libc.math cimport ceil, floor
from libc.stdint cimport int32_t

from idmfast._kernels.network.elimination cimport (
    Cell,
    Network,
    Step,
    bound_reach,
    differentiate,
    eliminate,
)
from idmfast._kernels.runtime.parallel cimport run_parallel, stopping
from idmfast._kernels.special.branching cimport (
    Minimum,
    Relaxation,
    branch_and_bound,
    branching_scratch,
)

# Bounds are proved this far inside, which covers the rounding of an elimination.
cdef double MARGIN = 1e-12
cdef double WIDE = 3e-3  # a gap that deserves extra work by default

ctypedef struct BoundSearch:
    Network network
    const double* payoff
    const int32_t* zeros  # by row: the whole range of states
    const int32_t* tops
    int32_t* first  # and the range in the current box
    int32_t* last
    int32_t* choice
    int32_t* trial
    double best
    Py_ssize_t boxes
    bint stopped

ctypedef struct Payoffs:
    BoundSearch search
    const double* payoffs
    Py_ssize_t states
    const int32_t* unset  # by row: -1
    double top, tolerance
    Py_ssize_t steps, steps_if_wide
    Minimum* found


cdef inline Cell total_at(
    BoundSearch* search, double level, const int32_t* first, const int32_t* last
) noexcept nogil:
    search.stopped = stopping()
    return eliminate(&search.network, search.payoff, level, first, last)


cdef void descend(BoundSearch* search, const int32_t* start) noexcept nogil:
    """Dinkelbach's iteration from one state per row, sweeping the tables until nothing improves."""
    cdef Py_ssize_t row
    cdef double value, previous = 2, level = search.best
    cdef Cell total
    cdef int _
    for row in range(search.network.row_count):
        search.trial[row] = start[row]
    for _ in range(100):
        total = total_at(search, level, search.trial, search.trial)
        if not total.mass or search.stopped:
            return
        value = level + total.signed_mass / total.mass
        search.best = min(search.best, value)
        if value > previous - 0.1 * MARGIN:
            return
        previous = level = value
        total_at(search, level, search.trial, search.trial)
        differentiate(&search.network, search.zeros, search.tops, search.trial, True)


cdef double choose_branch(
    const BoundSearch* search, double mass, Relaxation* result
) noexcept nogil:
    """The row that gains most by following its contexts. Returns the gain of all rows."""
    cdef const Network* network = &search.network
    cdef const Step* step
    cdef const double* gains
    cdef Py_ssize_t i, row, state, best, second
    cdef double regret, greatest = 0, total = 0
    for i in range(network.step_count):
        step = network.steps + i
        for row in range(step.first_row, step.first_row + step.rows):
            gains = network.gains + step.first_entry + (row - step.first_row) * step.states
            best = search.choice[row]
            regret = network.width[row] * (gains[best] - network.relaxed[row])
            if network.pins:
                regret += network.penalties[row] / mass
            total += regret
            if regret > greatest and search.first[row] < search.last[row]:
                second = -1
                for state in range(search.first[row], search.last[row] + 1):
                    if state != best and (second < 0 or gains[state] < gains[second]):
                        second = state
                greatest, result.variable = regret, row
                result.split = best + (0.5 if second > best else -0.5)
    return total


cdef Relaxation relax(double* low, double* high, void* context) noexcept nogil:
    cdef BoundSearch* search = <BoundSearch*>context
    cdef Relaxation result = Relaxation(0, search.best, -1, 0)
    cdef Py_ssize_t row
    cdef double level = 0, regret
    cdef Cell total = Cell(0, 1)
    cdef int _
    for row in range(search.network.row_count):
        search.first[row] = <int32_t>ceil(low[row])
        search.last[row] = min(<int32_t>floor(high[row]), search.tops[row])
    while not search.stopped:
        level, result.variable = search.best - MARGIN, -1
        total = total_at(search, level, search.first, search.last)
        if total.signed_mass >= 0:
            return Relaxation(level, search.best, -1, 0)
        differentiate(&search.network, search.first, search.last, search.choice, False)
        regret = choose_branch(search, total.mass, &result)
        # If following the contexts does not explain the shortfall, a better prior does.
        if search.boxes == 0 or regret < -0.5 * total.signed_mass / total.mass:
            descend(search, search.choice)
        if search.best - MARGIN > level - 0.1 * MARGIN:
            break
    # Rounding can hide every disagreement, yet the bound is unproved: then try the rows in turn.
    for row in range(search.network.row_count if result.variable < 0 else 0):
        if search.first[row] < search.last[row]:
            result.variable, result.split = row, search.first[row] + 0.5
    search.boxes += 1
    result.attained = search.best
    for _ in range(50):  # Dinkelbach's iteration again, down to a level that is proved
        if search.stopped:
            return Relaxation(0, search.best, -1, 0)
        level += total.signed_mass / total.mass - MARGIN
        level -= 0.002 * (search.best - level)  # a little slack mostly saves a further round
        if level <= 0:
            break
        total = total_at(search, level, search.first, search.last)
        if total.signed_mass >= 0:
            result.bound = level
            break
    return result


cdef Minimum bracket(
    BoundSearch* search, double top, double tolerance, Py_ssize_t steps, Py_ssize_t steps_if_wide,
    double* scratch,
) noexcept nogil:
    cdef Py_ssize_t rows = search.network.row_count
    cdef Minimum pinned, found = Minimum(0, search.best)
    search.network.pins = False
    found = branch_and_bound(relax, search, rows, top, found, tolerance, 0, scratch)
    if found.attained - found.bound <= tolerance:
        return found
    # From a level beside 1, steps can be too short to notice. So aim well below the best as well.
    total_at(search, 0.5 * (found.bound + found.attained), search.zeros, search.tops)
    differentiate(&search.network, search.zeros, search.tops, search.choice, False)
    descend(search, search.choice)
    search.network.pins = True
    pinned = branch_and_bound(relax, search, rows, top, found, tolerance, 0, scratch)
    search.network.pins = pinned.bound > found.bound
    found = pinned
    if steps_if_wide > steps and found.attained - found.bound > max(tolerance, WIDE):
        found = branch_and_bound(
            relax, search, rows, top, found, max(tolerance, WIDE), steps_if_wide, scratch
        )
    if steps and found.attained - found.bound > tolerance:
        found = branch_and_bound(relax, search, rows, top, found, tolerance, steps, scratch)
    return found


def index_cells(const Py_ssize_t[:, ::1] axes, int32_t[::1] sources, int32_t[::1] rows):
    """For one potential, whose axes are (length, stride in its source, stride in the table)."""
    cdef Py_ssize_t axis, state, i, size = 1
    sources[0] = rows[0] = 0
    with nogil:
        for axis in range(axes.shape[0]):
            for state in range(1, axes[axis, 0]):
                for i in range(size):
                    sources[state * size + i] = sources[i] + state * axes[axis, 1]
                    rows[state * size + i] = rows[i] + state * axes[axis, 2]
            size *= axes[axis, 0]


cdef bint task(void* context, Py_ssize_t start, Py_ssize_t stop, double* scratch) noexcept nogil:
    cdef Payoffs* job = <Payoffs*>context
    cdef BoundSearch* search = &job.search
    cdef Py_ssize_t i
    for i in range(start, stop):
        search.payoff, search.best, search.boxes = job.payoffs + i * job.states, 1, 0
        descend(search, job.unset)
        job.found[i] = bracket(
            search, job.top, job.tolerance, job.steps, job.steps_if_wide, scratch
        )
    return False


def least_expectations(
    const Py_ssize_t[:, ::1] steps, const double[::1] lower, const double[::1] width,
    const int32_t[:, ::1] indices, const int32_t[::1] tops, const double[:, ::1] payoffs,
    double tolerance, Py_ssize_t steps_each, Py_ssize_t steps_if_wide,
):
    """For each payoff in [0, 1] on the target's states: a lower bound, and a value attained."""
    cdef Py_ssize_t cells = indices.shape[1], rows = width.shape[0]
    cdef double[::1] numbers = np.empty(3 * cells + lower.shape[0] + rows)
    cdef double[::1] more = np.empty(2 * cells + rows)
    cdef int32_t[:, ::1] by_cell = np.zeros((2, cells), np.int32)
    cdef int32_t[:, ::1] by_row = np.zeros((7, rows), np.int32)
    cdef BoundSearch search
    cdef double[:, ::1] found = np.empty((payoffs.shape[0], 2))
    search.network = Network(
        steps.shape[0], rows, payoffs.shape[1], <Step*>&steps[0, 0], &lower[0], &width[0],
        &indices[0, 0], &indices[1, 0], <Cell*>&numbers[0], &by_cell[0, 0], &by_cell[1, 0],
        &numbers[2 * cells], &numbers[3 * cells], &numbers[3 * cells + lower.shape[0]],
        False, &more[0], &more[cells], &more[2 * cells], &by_row[4, 0],
    )
    bound_reach(&search.network)
    search.zeros, search.tops, search.first = &by_row[0, 0], &tops[0], &by_row[1, 0]
    search.last, search.choice, search.trial = &by_row[2, 0], &by_row[3, 0], &by_row[6, 0]
    search.stopped = False
    by_row[5, :] = -1
    cdef Payoffs job = Payoffs(
        search, &payoffs[0, 0], payoffs.shape[1], &by_row[5, 0], np.max(tops), tolerance,
        steps_each, steps_if_wide, <Minimum*>&found[0, 0],
    )
    scratch = branching_scratch(rows, max(steps_each, steps_if_wide))
    run_parallel(task, &job, payoffs.shape[0], 1e6, scratch, True, "bounds")  # one workspace
    return np.clip(found, 0, 1).T
