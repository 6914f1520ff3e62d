"""Bounds on the Dirichlet-multinomial probability of a whole vector of future counts.

Its logarithm is a sum of one concave term per category, so the least is at a vertex and the
greatest is found by water-filling. With s = 0 there is one distribution.
"""

cdef enum:
    SCRATCH_ROWS = 5

# Up to this step, plain doubles hold the difference of two rising factorials' logarithms to 1e-12.
cdef double MOST_PLAIN_STEP = 200


cdef double log_probability(
    const Problem* problem, const double* added, double aside
) noexcept nogil:
    cdef DoubleDouble result
    cdef Sums sums
    sums.steps.count, sums.logs = 0, &result
    start_log_probability(problem, added, aside, &sums, 0)
    finish_sums(&sums)
    return log_in(&sums, 0)


cdef double gain_from(double s, double count, double future) noexcept nogil:
    """How far s raises the term of one category. That is symmetric in s and the future count."""
    cdef double short_step = min(s, future), long_step = max(s, future)
    if short_step <= MOST_PLAIN_STEP:
        return log_rising(count + long_step, short_step) - log_rising(count, short_step)
    return minus(
        precise_log_rising(exact_sum(count, s), widen(future)),
        precise_log_rising(widen(count), widen(future)),
    ).high


cdef double least(const Problem* problem, double* added) noexcept nogil:
    """At the vertex where s raises its term least."""
    cdef Py_ssize_t k, best = 0
    cdef bint idle = problem.is_open
    cdef double gain, least_gain = INFINITY
    for k in range(problem.size):
        added[k] = 0
        idle |= problem.future[k] == 0
    if idle or problem.s == 0:
        return log_probability(problem, added, problem.s)
    for k in range(problem.size):
        if problem.counts[k] > 0:
            gain = gain_from(problem.s, problem.counts[k], problem.future[k])
            if gain < least_gain:
                best, least_gain = k, gain
    added[best] = problem.s
    return log_probability(problem, added, 0)


cdef void draw_tangents(
    const Problem* problem, const double* added, double* floors, double* rates
) noexcept nogil:
    """A category without a share keeps its tangent at no share."""
    cdef Steps steps
    cdef Tangent tangent
    cdef Py_ssize_t i, k, at
    steps.count = 0
    for k in range(problem.size):
        if problem.future[k] > 0 and (added[k] > 0 or rates[k] == 0):
            add_step(&steps, problem.counts[k] + added[k] + 1, problem.future[k], k)
        if steps.count == CHUNK or (steps.count and k == problem.size - 1):
            loops().digamma_steps(steps.starts, steps.lengths, steps.count, steps.values)
            for i in range(steps.count):
                at = steps.owners[i]
                tangent = tangent_at(
                    problem.counts[at] + added[at], problem.future[at], steps.values[i]
                )
                floors[at], rates[at] = tangent.value - tangent.rate * added[at], tangent.rate
            steps.count = 0


cdef double greatest(const Problem* problem, double* scratch) noexcept nogil:
    """Newton's method on all categories at once: each round water-fills the tangents."""
    cdef Py_ssize_t k, count, size = problem.size
    cdef Arena space = Arena(scratch)
    cdef double* added = take(&space, size)
    cdef double* floors = take(&space, size)
    cdef double* rates = take(&space, size)
    cdef double* vessel_floors = take(&space, size)
    cdef double* vessel_widths = take(&space, size)
    cdef double lowest, level, share, progress
    cdef int attempt
    for k in range(size):
        added[k], rates[k] = 0, 0
    for attempt in range(MOST_ROUNDS):
        lowest, count, progress = INFINITY, 0, 0
        draw_tangents(problem, added, floors, rates)
        for k in range(size):
            if problem.future[k] > 0:
                lowest = min(lowest, floors[k])
        for k in range(size):
            if problem.future[k] > 0:
                vessel_floors[count], vessel_widths[count] = floors[k] - lowest, 1 / rates[k]
                count += 1
        if count == 0:
            return 0
        level = water_level(vessel_floors, vessel_widths, count, problem.s)
        for k in range(size):
            if problem.future[k] > 0:
                share = max(level - (floors[k] - lowest), 0.0) / rates[k]
                progress += rates[k] * ((share - added[k]) / (lowest + level)) ** 2
                if share == 0 and added[k] > 0:
                    rates[k] = 0
                added[k] = share
        if (attempt and is_settled(progress)) or (size > CHUNK and stopping()):
            return log_probability(problem, added, 0)
    return give_up("the search for the likeliest prior")


cdef Bounds log_bounds(const Problem* problem, double* scratch) noexcept nogil:
    cdef double lower = least(problem, scratch)
    if problem.s == 0:
        return Bounds(lower, lower)
    return ordered(lower, greatest(problem, scratch))


cdef void logpmf_item(Item* item) noexcept nogil:
    cdef Problem problem = Problem(
        counts=item.rows[0].values, future=item.rows[1].values, size=item.rows[0].size,
        s=item.numbers[0], is_open=(<bint*>item.context)[0],
    )
    put_bounds(item, log_bounds(&problem, item.old_scratch))


def logpmf(counts, future, s, *, bint is_open):
    cdef Batch batch = Batch((counts, future), (s,), (None, None))
    batch.context, batch.scratch = &is_open, SCRATCH_ROWS * last_axis(counts)
    return batch.by_items(logpmf_item, 150 * last_axis(counts))
