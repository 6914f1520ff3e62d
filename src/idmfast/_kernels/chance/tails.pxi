"""The tails of a chance, many rows at a time, in the lanes of lanes.pxi.

For a small whole s, one Beta's tail follows from the other's by a recurrence of positive terms,
which is cheaper than a second continued fraction.
"""

cdef enum:
    MOST_RECURRENCE_S = 4

# The rounding of an excess in plain doubles grows with the smaller parameter. Up to here it changes
# no tail by more than 1e-11 of itself.
cdef double PLAIN_EXCESS_TO = 5000
cdef double LEAST_THRESHOLD = 1e-20  # the recurrence divides by powers of it
# Between these log-kernels the first tail underflows, though the second may not.
cdef double UNDERFLOW_FROM = -650
cdef double BOTH_VANISH_FROM = -1100


cdef inline bint suits_recurrence(double s) noexcept nogil:
    return s <= MOST_RECURRENCE_S and s == <int>s


cdef inline void add_pair(Lanes* lanes, double a, double b, double s, Share point) noexcept nogil:
    """Beta(a + s, b), and then Beta(a, b + s) unless the recurrence will give it."""
    cdef Py_ssize_t first = lanes.count
    cdef Beta beta
    add_lane(lanes, a + s, b, point)
    if min(a, b) + s > PLAIN_EXCESS_TO:
        beta = Beta(a=exact_sum(a, s), b=widen(b), log_peak=0)
        lanes.excess[first] = excess_at(&beta, point)
    if suits_recurrence(s):
        return
    add_lane(lanes, a, b + s, point)
    if min(a, b) + s > PLAIN_EXCESS_TO:
        beta = Beta(a=widen(a), b=exact_sum(b, s), log_peak=0)
        lanes.excess[first + 1] = excess_at(&beta, point)


cdef inline double gain(const Lanes* lanes, Py_ssize_t i, double kernel, int s) noexcept nogil:
    """What the lower tail gains when s moves from a to b. Every term is positive."""
    cdef double total = 0, term = kernel / (lanes.x[i] * lanes.b[i])
    cdef int k
    for k in range(1, s + 1):
        total += term
        term *= lanes.y[i] * (lanes.a[i] - k) / (lanes.x[i] * (lanes.b[i] + k))
    return total


cdef Bounds one_row_tails(ChanceQuery query, Tail tail) noexcept nogil:
    cdef Chance chance = chance_given(query.counts)
    return tail_bounds(&chance, share(query.value), tail)


cdef bint tails_run(Run* run) noexcept nogil:
    cdef Tail tail = (<Tail*>run.context)[0]
    cdef QueryOperands operands = (<QueryOperands*>run.operands)[0]
    cdef Py_ssize_t rows[ROOM]
    cdef bint mirrored[ROOM]
    cdef Py_ssize_t k, i = 0
    cdef double a, b, s, u, kernel, step
    cdef ChanceQuery query
    cdef Lanes lanes
    cdef Share least, most
    while i < run.count:
        lanes.count = 0
        while i < run.count and lanes.count < BLOCK:
            query = query_at(&operands, i)
            k = lanes.count
            a, b, s, u = query.counts.inside, query.counts.outside, query.counts.s, query.value
            if not (suits_lanes(query.counts) and LEAST_THRESHOLD < u < 1):
                put_ends(&operands, i, one_row_tails(query, tail))
            else:
                # The first lane has the Beta that lies further from u, with u on its left.
                rows[k] = i
                mirrored[k] = u * (a + b + s) > a + 0.5 * s
                if mirrored[k]:
                    add_pair(&lanes, b, a, s, flipped(share(u)))
                else:
                    add_pair(&lanes, a, b, s, share(u))
            i += 1
        evaluate_lanes(&lanes)
        k = 0
        while k < lanes.count:
            query = query_at(&operands, rows[k])
            kernel = exp(lanes.log_kernel[k])
            least = tails_in(&lanes, k, kernel)
            if not suits_recurrence(query.counts.s):
                most = tails_in(&lanes, k + 1, exp(lanes.log_kernel[k + 1]))
            else:
                step = gain(&lanes, k, kernel, <int>query.counts.s)
                most = Share(least.x + step, least.y - step)
            # Underflow would spoil the recurrence.
            if BOTH_VANISH_FROM < lanes.log_kernel[k] < UNDERFLOW_FROM or isnan(least.x + most.x):
                put_ends(&operands, rows[k], one_row_tails(query, tail))
            elif mirrored[k] == (tail == ABOVE):
                put_ends(&operands, rows[k], ordered(least.x, most.x))
            else:
                put_ends(&operands, rows[k], ordered(most.y, least.y))
            k += 1 if suits_recurrence(query.counts.s) else 2
    return False


def tail(inside, outside, s, u, Tail tail):
    cdef Batch batch = Batch((), (inside, outside, s, u), (None, None))
    batch.context = &tail
    return by_distinct_runs(batch, tails_run, 150)
