"""Bounds on the probability that j of the next m observations fall in an event, many at a time.

Its logarithm is concave in the share of s that goes to the event. So the least is at an end, and so
is the greatest unless j / m is near the event's own share. There Newton's method finds the peak.
"""

cdef enum:
    INSIDE, OUTSIDE, S, DRAWS, HITS, LOWER, UPPER  # the operands

cdef enum:
    ALL_INSIDE, ALL_OUTSIDE, PEAK, PRIORS  # the priors that are tried, and their number

cdef enum:
    BLOCK = CHUNK // 2  # a round of Newton's method takes two steps for each

# Each pair is the event and its complement.
ctypedef struct Query:
    double counts[2]
    double future[2]
    double added[2]  # the shares of s at the peak
    double s
    bint is_possible
    bint has_peak


cdef inline bint always_gains(const Query* query, int side) noexcept nogil:
    """Whether moving s to this side raises the probability all the way.

    The slope of a side's term, psi(a + j) - psi(a), is at least log(1 + j / a), and for a > 1/2 at
    most log(1 + j / (a - 1/2)).
    """
    cdef int other = 1 - side
    return query.future[other] == 0 or (
        query.future[side] * (query.counts[other] - 0.5)
        >= query.future[other] * (query.counts[side] + query.s)
    )


cdef inline void read(const Run* run, Py_ssize_t member, Query* query) noexcept nogil:
    cdef double m = operand(run, DRAWS, member)[0], j = operand(run, HITS, member)[0]
    query.counts[0] = operand(run, INSIDE, member)[0]
    query.counts[1] = operand(run, OUTSIDE, member)[0]
    query.future[0], query.future[1], query.s = j, m - j, operand(run, S, member)[0]
    query.added[0] = query.added[1] = 0.5 * query.s
    query.is_possible = 0 <= j <= m and j == floor(j)
    query.has_peak = query.is_possible and query.s > 0 and not (
        always_gains(query, 0) or always_gains(query, 1)
    )


cdef bint climb(Query* query, const double* digamma_steps) noexcept nogil:
    """Moves the shares to where the two tangents meet. Returns whether they have settled."""
    cdef Tangent inside = tangent_at(
        query.counts[0] + query.added[0], query.future[0], digamma_steps[0]
    )
    cdef Tangent outside = tangent_at(
        query.counts[1] + query.added[1], query.future[1], digamma_steps[1]
    )
    cdef double rate = inside.rate + outside.rate
    cdef double move = (outside.value - inside.value) / rate
    move = min(max(move, -query.added[0]), query.added[1])
    query.added[0] += move
    query.added[1] -= move
    return move == 0 or is_settled(rate * (move / min(inside.value, outside.value)) ** 2)


cdef void find_peaks(Query* queries, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t unsettled[BLOCK]
    cdef Py_ssize_t i, left = 0
    cdef const Query* query
    cdef Steps steps
    cdef int side, _
    for i in range(count):
        unsettled[left] = i
        left += queries[i].has_peak
    for _ in range(MOST_ROUNDS):
        if not left:
            return
        steps.count = 0
        for i in range(left):
            query = queries + unsettled[i]
            for side in range(2):
                add_step(&steps, query.counts[side] + query.added[side] + 1, query.future[side], i)
        loops().digamma_steps(steps.starts, steps.lengths, steps.count, steps.values)
        count, left = left, 0
        for i in range(count):
            unsettled[left] = unsettled[i]
            left += not climb(queries + unsettled[i], steps.values + 2 * i)
    if left:
        give_up("the search for the likeliest prior")


cdef inline void try_priors(const Query* query, Sums* sums, Py_ssize_t first) noexcept nogil:
    cdef Problem problem = Problem(
        counts=&query.counts[0], future=&query.future[0], size=2, s=query.s, is_open=False
    )
    cdef double[2] all_inside = [query.s, 0]
    cdef double[2] all_outside = [0, query.s]
    start_log_probability(&problem, all_inside, 0, sums, first + ALL_INSIDE)
    if query.s > 0:
        start_log_probability(&problem, all_outside, 0, sums, first + ALL_OUTSIDE)
    if query.has_peak:
        start_log_probability(&problem, query.added, 0, sums, first + PEAK)


cdef bint pmf_run(Run* run) noexcept nogil:
    cdef Query queries[BLOCK]
    cdef DoubleDouble logs[BLOCK * PRIORS]
    cdef Py_ssize_t i, count, start = 0
    cdef double one, other, lower, upper
    cdef Sums sums
    sums.steps.count, sums.logs = 0, logs
    while start < run.count:
        count = min(run.count - start, BLOCK)
        for i in range(count):
            read(run, start + i, queries + i)
        find_peaks(queries, count)
        for i in range(count):
            if queries[i].is_possible:
                try_priors(queries + i, &sums, i * PRIORS)
        finish_sums(&sums)
        for i in range(count):
            lower = upper = 0
            if queries[i].is_possible:
                one = log_in(&sums, i * PRIORS + ALL_INSIDE)
                other = log_in(&sums, i * PRIORS + ALL_OUTSIDE) if queries[i].s > 0 else one
                lower, upper = min(one, other), max(one, other)
                if queries[i].has_peak:
                    upper = max(upper, log_in(&sums, i * PRIORS + PEAK))
                lower, upper = exp(lower), exp(upper)
            operand(run, LOWER, start + i)[0], operand(run, UPPER, start + i)[0] = lower, upper
        start += count
    return False


def pmf(inside, outside, s, m, j):
    return by_distinct_runs(Batch((), (inside, outside, s, m, j), (None, None)), pmf_run, 200)
