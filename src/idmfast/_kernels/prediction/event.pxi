"""Bounds on the probability that j of the next m observations fall in an event, many at a time.

Its logarithm is concave in the share of s that goes to the event. So the least is at an end, and so
is the greatest unless j / m is near the event's own share. There Newton's method finds the peak.
"""

cdef enum:
    ALL_INSIDE, ALL_OUTSIDE, PEAK, PRIORS  # the priors that are tried, and their number

cdef enum:
    BLOCK = CHUNK // 2  # a round of Newton's method takes two steps for each

ctypedef struct EventOperands:
    Operand inside, outside, s, m, j
    Operand lower, upper

# Each pair is the event and its complement.
ctypedef struct EventQuery:
    double counts[2]
    double future[2]
    double added[2]  # the shares of s at the peak
    double s
    bint is_possible
    bint has_peak


cdef inline bint always_gains(const EventQuery* query, int side) noexcept nogil:
    """Whether moving s to this side raises the probability all the way.

    The slope of a side's term, psi(a + j) - psi(a), is at least log(1 + j / a), and for a > 1/2 at
    most log(1 + j / (a - 1/2)).
    """
    cdef int other = 1 - side
    return query.future[other] == 0 or (
        query.future[side] * (query.counts[other] - 0.5)
        >= query.future[other] * (query.counts[side] + query.s)
    )


cdef inline void read_query(
    const EventOperands* operands, Py_ssize_t i, EventQuery* query
) noexcept nogil:
    cdef double m = number_in(operands.m, i), j = number_in(operands.j, i)
    query.counts[0], query.counts[1] = number_in(operands.inside, i), number_in(operands.outside, i)
    query.future[0], query.future[1] = j, m - j
    query.s = number_in(operands.s, i)
    query.added[0] = query.added[1] = 0.5 * query.s
    query.is_possible = 0 <= j <= m and j == floor(j)
    query.has_peak = query.is_possible and query.s > 0 and not (
        always_gains(query, 0) or always_gains(query, 1)
    )


cdef bint climb(EventQuery* query, const double* digamma_steps) noexcept nogil:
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


cdef void find_peaks(EventQuery* queries, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t unsettled[BLOCK]
    cdef Py_ssize_t i, left = 0
    cdef const EventQuery* query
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
        count = left
        left = 0
        for i in range(count):
            unsettled[left] = unsettled[i]
            left += not climb(queries + unsettled[i], steps.values + 2 * i)
    if left:
        give_up("the search for the likeliest prior")


cdef inline void try_priors(
    const EventQuery* query, LogSums* sums, Py_ssize_t first
) noexcept nogil:
    cdef Forecast forecast = Forecast(
        counts=&query.counts[0], future=&query.future[0], size=2, s=query.s, is_open=False
    )
    cdef double[2] all_inside = [query.s, 0]
    cdef double[2] all_outside = [0, query.s]
    start_log_probability(&forecast, all_inside, 0, sums, first + ALL_INSIDE)
    if query.s > 0:
        start_log_probability(&forecast, all_outside, 0, sums, first + ALL_OUTSIDE)
    if query.has_peak:
        start_log_probability(&forecast, query.added, 0, sums, first + PEAK)


cdef inline Bounds bounds_over_priors(
    const EventQuery* query, const LogSums* sums, Py_ssize_t first
) noexcept nogil:
    if not query.is_possible:
        return Bounds(0, 0)
    cdef double one = log_in(sums, first + ALL_INSIDE)
    cdef double other = log_in(sums, first + ALL_OUTSIDE) if query.s > 0 else one
    cdef double greatest = max(one, other)
    if query.has_peak:
        greatest = max(greatest, log_in(sums, first + PEAK))
    return Bounds(exp(min(one, other)), exp(greatest))


cdef bint pmf_run(Run* run) noexcept nogil:
    cdef EventOperands operands = (<EventOperands*>run.operands)[0]
    cdef EventQuery queries[BLOCK]
    cdef DoubleDouble logs[BLOCK * PRIORS]
    cdef Py_ssize_t i, count, start = 0
    cdef Bounds ends
    cdef LogSums sums
    sums.steps.count, sums.logs = 0, logs
    while start < run.count:
        count = min(run.count - start, BLOCK)
        for i in range(count):
            read_query(&operands, start + i, queries + i)
        find_peaks(queries, count)
        for i in range(count):
            if queries[i].is_possible:
                try_priors(queries + i, &sums, i * PRIORS)
        finish_sums(&sums)
        for i in range(count):
            ends = bounds_over_priors(queries + i, &sums, i * PRIORS)
            put_in(operands.lower, start + i, ends.lower)
            put_in(operands.upper, start + i, ends.upper)
        start += count
    return False


def pmf(inside, outside, s, m, j):
    return by_distinct_runs(Batch((), (inside, outside, s, m, j), (None, None)), pmf_run, 200)
