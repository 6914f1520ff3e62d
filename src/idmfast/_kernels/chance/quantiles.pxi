"""The quantiles of a chance, many rows at a time, in the lanes of lanes.pxi.

Each starts from the Cornish-Fisher expansion, and takes Halley steps in the vector loops.
"""

cdef double LEAST_TAIL = 1e-9  # further out, the first guess is too poor to repay the vector loops
cdef double SETTLED_ERROR = 2e-5  # Halley's step from this error in log(tail) leaves 1e-14
cdef int MOST_ROUNDS = 8
cdef double UNSETTLED = -1  # in place of a quantile

# What the two ends of `quantiles` are.
cpdef enum Quantiles:
    QUANTILE  # the least and the greatest q-quantile
    TWO_SIDED  # the least q-quantile and the greatest (1 - q)-quantile


cdef inline void add_guess(Lanes* lanes, double a, double b, double z) noexcept nogil:
    """The Cornish-Fisher expansion, to the kurtosis."""
    cdef double n = a + b, root = sqrt(a * b / (n + 1)), skew = 2 * (b - a) / ((n + 2) * root)
    cdef double kurtosis = (1.5 * skew * skew * (n + 2) - 6) / (n + 3)
    z += skew * (z * z - 1) * (1.0 / 6) + z * (
        kurtosis * (z * z - 3) * (1.0 / 24) - skew * skew * (2 * z * z - 5) * (1.0 / 36)
    )
    cdef double excess = min(max(root * z, -0.97 * a), 0.97 * b)
    add_lane(lanes, a, b, share_of(a + excess, b - excess))


cdef void invert_lanes(Lanes* lanes, const double* log_tails, Share* found) noexcept nogil:
    """Halley's method on log(lower tail) against log(x / y).

    It keeps no bracket, which would cost each lane a logarithm. The scalar search is its safeguard.
    """
    cdef Py_ssize_t places[ROOM]
    cdef Py_ssize_t k, count
    cdef double error, slope, step, kernel, tail
    cdef Share point
    cdef int _
    for k in range(lanes.count):
        places[k] = k
        found[k].x = UNSETTLED
    for _ in range(MOST_ROUNDS):
        evaluate_lanes(lanes)
        count = lanes.count
        lanes.count = 0  # the lanes that go on move to the front
        for k in range(count):
            point, slope = point_in(lanes, k), lanes.slope[k]
            if slope > 0:
                error = lanes.log_kernel[k] - log(slope) - log_tails[places[k]]
            else:
                kernel = exp(lanes.log_kernel[k])
                tail = tails_in(lanes, k, kernel).x
                error = log(tail) - log_tails[places[k]]
                slope = max(kernel / tail, 1e-100)
            step = -error / max(slope + 0.5 * error * (lanes.excess[k] + slope), 0.5 * slope)
            # (2 + step) / (2 - step) is exp(step) to the order of the method.
            step = min(max(step, -1.8), 1.8)
            point = share_of(point.x * (2 + step), point.y * (2 - step))
            if fabs(error) < SETTLED_ERROR:
                found[places[k]] = point
            else:
                places[lanes.count] = places[k]
                add_lane(lanes, lanes.a[k], lanes.b[k], point)


cdef Bounds one_row_quantiles(ChanceQuery query, Quantiles span) noexcept nogil:
    cdef Chance chance = chance_given(query.counts)
    cdef Share tails = share(query.value)
    return quantile_bounds(&chance, tails, flipped(tails) if span == TWO_SIDED else tails)


cdef bint quantiles_run(Run* run) noexcept nogil:
    cdef Quantiles span = (<Quantiles*>run.context)[0]
    cdef QueryOperands operands = (<QueryOperands*>run.operands)[0]
    cdef Py_ssize_t rows[ROOM]
    cdef double log_tails[ROOM]
    cdef Share found[ROOM]
    cdef Py_ssize_t k, count, i = 0
    cdef double a, b, s, q, z = 0, log_tail = 0, last_q = -1
    cdef ChanceQuery query
    cdef Share start, end
    cdef Lanes lanes
    while i < run.count:
        lanes.count = 0
        while i < run.count and lanes.count < BLOCK:
            query = query_at(&operands, i)
            k = lanes.count
            a, b, s, q = query.counts.inside, query.counts.outside, query.counts.s, query.value
            if suits_lanes(query.counts) and LEAST_TAIL < q < 1 - LEAST_TAIL:
                if q != last_q:
                    last_q = q
                    log_tail, z = log(min(q, 1 - q)), normal_deviate(min(q, 1 - q))
                rows[k] = i
                log_tails[k] = log_tails[k + 1] = log_tail
                if q > 0.5:
                    a, b = b, a
                add_guess(&lanes, a, b + s, z)
                if span == TWO_SIDED:
                    add_guess(&lanes, b, a + s, z)
                else:
                    add_guess(&lanes, a + s, b, z)
            else:
                put_ends(&operands, i, one_row_quantiles(query, span))
            i += 1
        count = lanes.count
        invert_lanes(&lanes, log_tails, found)
        for k in range(0, count, 2):
            query = query_at(&operands, rows[k])
            start, end = found[k], found[k + 1]
            if start.x == UNSETTLED or end.x == UNSETTLED:
                put_ends(&operands, rows[k], one_row_quantiles(query, span))
                continue
            if query.value > 0.5:
                start, end = flipped(end), flipped(start)
            elif span == TWO_SIDED:
                end = flipped(end)
            if query.counts.s == 0:
                put_ends(&operands, rows[k], ordered(start.x, end.x))
            else:
                put_ends(&operands, rows[k], span_of(start, end))
    return False


def quantiles(inside, outside, s, q, Quantiles span):
    cdef Batch batch = Batch((), (inside, outside, s, q), (None, None))
    batch.context = &span
    return by_distinct_runs(batch, quantiles_run, 400)
