"""Tails and quantiles of a chance, many rows at a time. Arguments: inside, outside, s, a query.

- Rows with at least 1 on each side go through the vector loops, which lack the power series that
  smaller parameters need.
- For a whole s up to MOST_STEPS, one tail follows from the other by a recurrence of positive terms,
  which is cheaper than a second continued fraction.
- A quantile starts from the Cornish-Fisher expansion, and takes Halley steps in the vector loops.
- Any other row, and any that underflows or does not settle, goes to the scalar code in chance.pyx.
"""

cdef enum:
    BLOCK = 128  # lanes that are filled before any is evaluated
    ROOM = BLOCK + BETA_LANES
    MOST_STEPS = 4  # a whole s up to this is crossed by a recurrence

# The rounding of an excess in plain doubles grows with the smaller parameter. Up to here it changes
# no tail by more than 1e-11 of itself.
cdef double PLAIN_EXCESS_TO = 5000
cdef double MOST_TOTAL = 1e12  # the unscaled terms of the vector fraction stay finite below this
cdef double LEAST_THRESHOLD = 1e-20  # the recurrence divides by powers of it
cdef double LEAST_TAIL = 1e-9  # further out, the first guess is too poor to repay the vector loops
# Between these log-kernels the first tail underflows, though the second may not.
cdef double UNDERFLOW_FROM = -650
cdef double BOTH_VANISH_FROM = -1100
cdef double SETTLED = 2e-5  # Halley's step from this error in log(tail) leaves 1e-14
cdef int MOST_ROUNDS = 8

# What the two ends of `quantiles` are.
cpdef enum Quantiles:
    QUANTILE  # the least and the greatest q-quantile
    TWO_SIDED  # the least q-quantile and the greatest (1 - q)-quantile

ctypedef struct Lanes:
    Py_ssize_t count
    double a[ROOM]
    double b[ROOM]
    double x[ROOM]
    double y[ROOM]
    double excess[ROOM]
    double log_kernel[ROOM]
    double slope[ROOM]

ctypedef struct Query:
    double inside, outside, s, value


cdef inline bint is_moderate(Query query) noexcept nogil:
    """Whether the vector loops can take it."""
    return (
        1 <= min(query.inside, query.outside)
        and query.inside + query.outside + query.s <= MOST_TOTAL
    )


cdef inline bint is_short_step(double s) noexcept nogil:
    return s <= MOST_STEPS and s == <int>s


cdef inline void push(Lanes* lanes, double a, double b, Share point) noexcept nogil:
    cdef Py_ssize_t i = lanes.count
    lanes.a[i], lanes.b[i], lanes.x[i], lanes.y[i], lanes.count = a, b, point.x, point.y, i + 1
    lanes.excess[i] = b * point.x - a * point.y


cdef inline void push_pair(Lanes* lanes, double a, double b, double s, Share point) noexcept nogil:
    """Beta(a + s, b), and then Beta(a, b + s) unless the recurrence will give it."""
    cdef Py_ssize_t first = lanes.count
    cdef Beta beta
    push(lanes, a + s, b, point)
    if min(a, b) + s > PLAIN_EXCESS_TO:
        beta = Beta(a=exact_sum(a, s), b=widen(b), log_peak=0)
        lanes.excess[first] = excess_at(&beta, point)
    if is_short_step(s):
        return
    push(lanes, a, b + s, point)
    if min(a, b) + s > PLAIN_EXCESS_TO:
        beta = Beta(a=widen(a), b=exact_sum(b, s), log_peak=0)
        lanes.excess[first + 1] = excess_at(&beta, point)


cdef inline Share point_in(const Lanes* lanes, Py_ssize_t i) noexcept nogil:
    return Share(lanes.x[i], lanes.y[i])


cdef inline void evaluate(Lanes* lanes) noexcept nogil:
    cdef Py_ssize_t i = 0, count = lanes.count
    while lanes.count % BETA_LANES:
        push(lanes, lanes.a[count - 1], lanes.b[count - 1], point_in(lanes, count - 1))
    while i < count:
        loops().beta_tails(
            lanes.a + i, lanes.b + i, lanes.x + i, lanes.y + i, lanes.excess + i,
            lanes.log_kernel + i, lanes.slope + i,
        )
        i += BETA_LANES
    lanes.count = count


cdef inline Share tails_in(const Lanes* lanes, Py_ssize_t i, double kernel) noexcept nogil:
    cdef double near = kernel / lanes.slope[i]
    cdef double right = lanes.slope[i] < 0  # arithmetic, since a branch would mispredict
    return Share(right + near, (1 - right) - near)


cdef inline Query query_at(const Run* run, Py_ssize_t i) noexcept nogil:
    return Query(
        inside=operand(run, 0, i)[0], outside=operand(run, 1, i)[0], s=operand(run, 2, i)[0],
        value=operand(run, 3, i)[0],
    )


cdef inline void put(Run* run, Py_ssize_t i, Bounds bounds) noexcept nogil:
    operand(run, 4, i)[0], operand(run, 5, i)[0] = bounds.lower, bounds.upper


cdef inline double gain(const Lanes* lanes, Py_ssize_t i, double kernel, int s) noexcept nogil:
    """What the lower tail gains when s moves from a to b. Every term is positive."""
    cdef double total = 0, term = kernel / (lanes.x[i] * lanes.b[i])
    cdef int k
    for k in range(1, s + 1):
        total += term
        term *= lanes.y[i] * (lanes.a[i] - k) / (lanes.x[i] * (lanes.b[i] + k))
    return total


cdef Bounds one_tail(Query query, Tail tail) noexcept nogil:
    cdef Chance chance = chance_of(query.inside, query.outside, query.s)
    return tail_bounds(&chance, share(query.value), tail)


cdef bint tails_run(Run* run) noexcept nogil:
    cdef Tail tail = (<Tail*>run.context)[0]
    cdef Py_ssize_t rows[ROOM]
    cdef bint mirrored[ROOM]
    cdef Py_ssize_t k, i = 0
    cdef double a, b, s, u, kernel, step
    cdef Query query
    cdef Lanes lanes
    cdef Share least, most
    while i < run.count:
        lanes.count = 0
        while i < run.count and lanes.count < BLOCK:
            query, k = query_at(run, i), lanes.count
            a, b, s, u = query.inside, query.outside, query.s, query.value
            if not (is_moderate(query) and LEAST_THRESHOLD < u < 1):
                put(run, i, one_tail(query, tail))
            else:
                # The first lane has the Beta that lies further from u, with u on its left.
                rows[k], mirrored[k] = i, u * (a + b + s) > a + 0.5 * s
                if mirrored[k]:
                    push_pair(&lanes, b, a, s, flipped(share(u)))
                else:
                    push_pair(&lanes, a, b, s, share(u))
            i += 1
        evaluate(&lanes)
        k = 0
        while k < lanes.count:
            query, kernel = query_at(run, rows[k]), exp(lanes.log_kernel[k])
            least = tails_in(&lanes, k, kernel)
            if not is_short_step(query.s):
                most = tails_in(&lanes, k + 1, exp(lanes.log_kernel[k + 1]))
            else:
                step = gain(&lanes, k, kernel, <int>query.s)
                most = Share(least.x + step, least.y - step)
            # Underflow would spoil the recurrence.
            if BOTH_VANISH_FROM < lanes.log_kernel[k] < UNDERFLOW_FROM or isnan(least.x + most.x):
                put(run, rows[k], one_tail(query, tail))
            elif mirrored[k] == (tail == ABOVE):
                put(run, rows[k], ordered(least.x, most.x))
            else:
                put(run, rows[k], ordered(most.y, least.y))
            k += 1 if is_short_step(query.s) else 2
    return False


def tail(inside, outside, s, u, Tail tail):
    cdef Batch batch = Batch((), (inside, outside, s, u), (None, None))
    batch.context = &tail
    return by_distinct_runs(batch, tails_run, 150)


cdef inline void push_guess(Lanes* lanes, double a, double b, double z) noexcept nogil:
    """The Cornish-Fisher expansion, to the kurtosis."""
    cdef double n = a + b, root = sqrt(a * b / (n + 1)), skew = 2 * (b - a) / ((n + 2) * root)
    cdef double kurtosis = (1.5 * skew * skew * (n + 2) - 6) / (n + 3)
    z += skew * (z * z - 1) * (1.0 / 6) + z * (
        kurtosis * (z * z - 3) * (1.0 / 24) - skew * skew * (2 * z * z - 5) * (1.0 / 36)
    )
    cdef double excess = min(max(root * z, -0.97 * a), 0.97 * b)
    push(lanes, a, b, share_of(a + excess, b - excess))


cdef void invert(Lanes* lanes, const double* log_tails, Share* found) noexcept nogil:
    """Halley's method on log(lower tail) against log(x / y). An unsettled lane keeps x = -1."""
    cdef Py_ssize_t places[ROOM]
    cdef Py_ssize_t k, count
    cdef double error, slope, step, kernel, tail
    cdef Share point
    cdef int _
    for k in range(lanes.count):
        places[k], found[k].x = k, -1
    for _ in range(MOST_ROUNDS):
        evaluate(lanes)
        count, lanes.count = lanes.count, 0
        for k in range(count):
            point, slope = point_in(lanes, k), lanes.slope[k]
            if slope > 0:
                error = lanes.log_kernel[k] - log(slope) - log_tails[places[k]]
            else:
                kernel = exp(lanes.log_kernel[k])
                tail = tails_in(lanes, k, kernel).x
                error, slope = log(tail) - log_tails[places[k]], max(kernel / tail, 1e-100)
            step = -error / max(slope + 0.5 * error * (lanes.excess[k] + slope), 0.5 * slope)
            # (2 + step) / (2 - step) is exp(step) to the order of the method.
            step = min(max(step, -1.8), 1.8)
            point = share_of(point.x * (2 + step), point.y * (2 - step))
            if fabs(error) < SETTLED:
                found[places[k]] = point
            else:
                places[lanes.count] = places[k]
                push(lanes, lanes.a[k], lanes.b[k], point)


cdef Bounds one_span(Query query, Quantiles span) noexcept nogil:
    cdef Chance chance = chance_of(query.inside, query.outside, query.s)
    cdef Share tails = share(query.value)
    return quantile_bounds(&chance, tails, flipped(tails) if span == TWO_SIDED else tails)


cdef bint quantiles_run(Run* run) noexcept nogil:
    cdef Quantiles span = (<Quantiles*>run.context)[0]
    cdef Py_ssize_t rows[ROOM]
    cdef double log_tails[ROOM]
    cdef Share found[ROOM]
    cdef Py_ssize_t k, count, i = 0
    cdef double a, b, s, q, z = 0, log_tail = 0, known = -1
    cdef Query query
    cdef Share start, end
    cdef Lanes lanes
    while i < run.count:
        lanes.count = 0
        while i < run.count and lanes.count < BLOCK:
            query, k = query_at(run, i), lanes.count
            a, b, s, q = query.inside, query.outside, query.s, query.value
            if is_moderate(query) and LEAST_TAIL < q < 1 - LEAST_TAIL:
                if q != known:
                    known, log_tail, z = q, log(min(q, 1 - q)), normal_deviate(min(q, 1 - q))
                rows[k], log_tails[k], log_tails[k + 1] = i, log_tail, log_tail
                if q > 0.5:
                    a, b = b, a
                push_guess(&lanes, a, b + s, z)
                if span == TWO_SIDED:
                    push_guess(&lanes, b, a + s, z)
                else:
                    push_guess(&lanes, a + s, b, z)
            else:
                put(run, i, one_span(query, span))
            i += 1
        count = lanes.count
        invert(&lanes, log_tails, found)
        for k in range(0, count, 2):
            query, start, end = query_at(run, rows[k]), found[k], found[k + 1]
            if min(start.x, end.x) < 0:
                put(run, rows[k], one_span(query, span))
                continue
            if query.value > 0.5:
                start, end = flipped(end), flipped(start)
            elif span == TWO_SIDED:
                end = flipped(end)
            if query.s == 0:
                put(run, rows[k], ordered(start.x, end.x))
            else:
                put(run, rows[k], span_of(start, end))
    return False


def quantiles(inside, outside, s, q, Quantiles span):
    cdef Batch batch = Batch((), (inside, outside, s, q), (None, None))
    batch.context = &span
    return by_distinct_runs(batch, quantiles_run, 400)
