"""Variable elimination in a credal network, children before parents.

It gives a lower bound on the expectation of (payoff(target) - level) * [evidence]. Each row of each
table puts s on the worst state between its `first` and `last`, separately in every context. With
one state per row that is exact; a row whose `last` is -1 spreads s evenly.

Contexts that disagree make the bound loose. A row can instead be pinned to one state, if the total
is charged the most that any other state could gain, given bounds on the contexts' weights. That
charge is of second order in the imprecision.
"""

from libc.math cimport INFINITY
from libc.string cimport memset

cdef double SHRINK = 2.0 ** -400


cdef inline double shrunk(int32_t times) noexcept nogil:
    return 1 / SHRINK if times < 0 else 1 if times == 0 else SHRINK if times == 1 else (
        SHRINK * SHRINK if times == 2 else 0
    )


cdef inline double chance(
    const Step* step, const double* lower, double width, int32_t pick, Py_ssize_t state
) noexcept nogil:
    if pick < 0:
        return lower[state] + width / step.states
    return lower[state] + width * (state == pick)


cdef inline bint is_below(const Network* network, Py_ssize_t one, Py_ssize_t other) noexcept nogil:
    cdef double a = network.cells[one].signed_mass, b = network.cells[other].signed_mass
    cdef int32_t ahead = network.scales[one] - network.scales[other]
    if ahead == 0 or a == 0 or b == 0 or (a < 0) != (b < 0):
        return a < b
    return a * shrunk(ahead) < b if ahead > 0 else a < b * shrunk(-ahead)


cdef inline void sum_out(
    Network* network, const Step* step, Py_ssize_t at, int32_t first, int32_t last, bint scaled
) noexcept nogil:
    cdef Py_ssize_t state, source = step.source + network.sources[at], stride = step.stride
    cdef const Cell* cells = network.cells + source
    cdef const double* lower = network.lower + step.first_entry + network.rows[at] * step.states
    cdef double p, width = network.width[step.first_row + network.rows[at]]
    cdef Cell total = Cell(0, 0)
    cdef int32_t pick = first if last >= 0 else -1, scale = 0
    if stride == 0:
        pick = cells.signed_mass >= 0 if first < last else pick
        p = chance(step, lower, width, pick, 0)
        total, scale = Cell(p * cells.signed_mass, p * cells.mass), network.scales[source]
    elif not scaled and last >= 0:
        p = cells[first * stride].signed_mass
        for state in range(first + 1, last + 1):
            pick += (state - pick) * (cells[state * stride].signed_mass < p)
            p = min(p, cells[state * stride].signed_mass)
        total = Cell(width * p, width * cells[pick * stride].mass)
        for state in range(step.states):
            total.signed_mass += lower[state] * cells[state * stride].signed_mass
            total.mass += lower[state] * cells[state * stride].mass
    else:
        for state in range(first + 1, last + 1):
            if is_below(network, source + state * stride, source + pick * stride):
                pick = state
        scale = -1
        for state in range(step.states):
            if chance(step, lower, width, pick, state) and cells[state * stride].mass and (
                scale < 0 or network.scales[source + state * stride] < scale
            ):
                scale = network.scales[source + state * stride]
        scale = network.scales[source] if scale < 0 else scale
        for state in range(step.states):
            p = chance(step, lower, width, pick, state)
            p *= shrunk(network.scales[source + state * stride] - scale)
            total.signed_mass += p * cells[state * stride].signed_mass
            total.mass += p * cells[state * stride].mass
    while 0 < total.mass < SHRINK:
        total, scale = Cell(total.signed_mass / SHRINK, total.mass / SHRINK), scale + 1
    network.cells[at], network.scales[at], network.picks[at] = total, scale, pick


cdef void bound_reach(Network* network) noexcept nogil:
    """From the roots down, with every probability at its lower bound, and at its upper."""
    cdef const Step* step = network.steps + network.step_count - 1
    cdef Py_ssize_t i, at, state, source
    cdef double lower, width
    memset(network.least_reach, 0, step.stop * sizeof(double))
    memset(network.most_reach, 0, step.stop * sizeof(double))
    network.least_reach[step.start] = network.most_reach[step.start] = 1
    for i in range(network.step_count - 1, -1, -1):
        step = network.steps + i
        for at in range(step.start, step.stop):
            width = network.width[step.first_row + network.rows[at]]
            for state in range(step.states if step.stride else 1):
                source = step.source + network.sources[at] + state * step.stride
                lower = network.lower[step.first_entry + network.rows[at] * step.states + state]
                network.least_reach[source] += network.least_reach[at] * lower
                network.most_reach[source] += network.most_reach[at] * (lower + width)


cdef inline double value_of(
    const Network* network, const Step* step, Py_ssize_t at, Py_ssize_t state
) noexcept nogil:
    if step.stride == 0 and state:
        return 0
    return network.cells[step.source + network.sources[at] + state * step.stride].signed_mass


cdef double pin_rows(
    Network* network, const Step* step, const int32_t* first, const int32_t* last
) noexcept nogil:
    """Pin each row whose penalty is less than its contexts would gain. Returns the penalties."""
    cdef Py_ssize_t at, row, state
    cdef double* sums
    cdef double reach, value, least, total = 0
    memset(network.gains + step.first_entry, 0, step.rows * step.states * sizeof(double))
    memset(network.relaxed + step.first_row, 0, step.rows * sizeof(double))
    for at in range(step.start, step.stop):
        row, least = step.first_row + network.rows[at], INFINITY
        sums = network.gains + step.first_entry + network.rows[at] * step.states
        reach = network.least_reach[at] + network.most_reach[at]
        for state in range(first[row], last[row] + 1):
            value = value_of(network, step, at, state)
            sums[state] += reach * value
            least = min(least, value)
        network.relaxed[row] += reach * least
    for row in range(step.first_row, step.first_row + step.rows):
        sums = network.gains + step.first_entry + (row - step.first_row) * step.states
        network.pinned[row] = first[row]
        for state in range(first[row] + 1, last[row] + 1):
            if sums[state] < sums[network.pinned[row]]:
                network.pinned[row] = state
        network.relaxed[row] = 0.5 * (sums[network.pinned[row]] - network.relaxed[row])
        memset(sums, 0, step.states * sizeof(double))
    for at in range(step.start, step.stop):
        row = step.first_row + network.rows[at]
        if network.relaxed[row] > 0:
            sums = network.gains + step.first_entry + network.rows[at] * step.states
            least = value_of(network, step, at, network.pinned[row])
            for state in range(first[row], last[row] + 1):
                value = least - value_of(network, step, at, state)
                sums[state] += max(value * network.least_reach[at], value * network.most_reach[at])
    for row in range(step.first_row, step.first_row + step.rows):
        sums, value = network.gains + step.first_entry + (row - step.first_row) * step.states, 0
        for state in range(first[row], last[row] + 1):
            value = max(value, sums[state])
        if not value < 0.8 * network.relaxed[row]:
            network.pinned[row], value = -1, 0
        network.penalties[row] = network.width[row] * value
        total += network.penalties[row]
    return total


cdef Cell eliminate(
    Network* network, const double* payoff, double level, const int32_t* first, const int32_t* last
) noexcept nogil:
    """The total, up to a positive factor."""
    cdef Py_ssize_t i, at, row
    cdef Network local = network[0]
    cdef Step step
    cdef int32_t scaled = 0, source_scaled
    for at in range(local.target_states):
        local.cells[at], local.scales[at] = Cell(payoff[at] - level, 1), 0
    cdef bint pins = local.pins and first != last
    cdef double penalty = 0
    for i in range(local.step_count):
        step, source_scaled = local.steps[i], scaled
        if pins:
            penalty += pin_rows(&local, &step, first, last)
        for at in range(step.start, step.stop):
            row = step.first_row + local.rows[at]
            if pins and local.pinned[row] >= 0:
                sum_out(&local, &step, at, local.pinned[row], local.pinned[row], source_scaled)
            else:
                sum_out(&local, &step, at, first[row], last[row], source_scaled)
            scaled |= local.scales[at]
    cdef Cell total = local.cells[local.steps[local.step_count - 1].start]
    if pins and (scaled or not total.mass):  # the penalty is then on another scale: prove nothing
        return Cell(-2, 1)
    return Cell(total.signed_mass - penalty, total.mass)


cdef void gather_gains(Network* network, const Step* step) noexcept nogil:
    cdef Py_ssize_t at, state, source, states = step.states if step.stride else 1
    cdef double* gains
    cdef double* relaxed = network.relaxed + step.first_row
    cdef double reach, gain
    memset(network.gains + step.first_entry, 0, step.rows * step.states * sizeof(double))
    memset(relaxed, 0, step.rows * sizeof(double))
    for at in range(step.start, step.stop):
        reach = network.reach[at]
        if not reach:
            continue
        gains = network.gains + step.first_entry + network.rows[at] * step.states
        for state in range(states):
            source = step.source + network.sources[at] + state * step.stride
            gain = reach * network.cells[source].signed_mass
            if network.scales[source] != network.scales[at]:
                gain *= shrunk(network.scales[source] - network.scales[at])
            gains[state] += gain
            relaxed[network.rows[at]] += gain * (state == network.picks[at])


cdef void pass_reach(Network* network, const Step* step, const int32_t* choice) noexcept nogil:
    """Along each row's choice, or without those along each cell's pick."""
    cdef Py_ssize_t at, state, source, row, states = step.states if step.stride else 1
    cdef const double* lower
    cdef double reach
    cdef int32_t pick
    memset(network.reach + step.source, 0, (step.start - step.source) * sizeof(double))
    for at in range(step.start, step.stop):
        if not network.reach[at]:
            continue
        row = step.first_row + network.rows[at]
        lower = network.lower + step.first_entry + network.rows[at] * step.states
        pick = network.picks[at] if choice == NULL else choice[row]
        for state in range(states):
            source = step.source + network.sources[at] + state * step.stride
            reach = network.reach[at] * chance(step, lower, network.width[row], pick, state)
            if network.scales[source] != network.scales[at]:
                reach = min(reach * shrunk(network.scales[source] - network.scales[at]), 1e170)
            network.reach[source] += reach


cdef void differentiate(
    Network* network, const int32_t* first, const int32_t* last, int32_t* choice, bint follow
) noexcept nogil:
    """After `eliminate`, from the roots down: each row's gains, and in `choice` its best state.

    With `follow`, later tables see those choices, so that each is optimal given all the others.
    """
    cdef const Step* step = network.steps + network.step_count - 1
    cdef const double* gains
    cdef Py_ssize_t i, row, state
    cdef double least
    network.reach[step.start] = 1 / max(network.cells[step.start].mass, SHRINK)
    for i in range(network.step_count - 1, -1, -1):
        step = network.steps + i
        gather_gains(network, step)
        for row in range(step.first_row, step.first_row + step.rows):
            gains = network.gains + step.first_entry + (row - step.first_row) * step.states
            least = INFINITY
            for state in range(first[row], last[row] + 1):
                if gains[state] < least:
                    least, choice[row] = gains[state], state
        pass_reach(network, step, choice if follow else NULL)
