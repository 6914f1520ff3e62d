"""Bounds on the Dirichlet-multinomial probability of a whole vector of future counts.

Its logarithm is a sum of one concave term per category, so the least is at a vertex and the
greatest is found by water-filling. With s = 0 there is one distribution. See also terms.pxi.
"""

# Up to this step, plain doubles hold the difference of two rising factorials' logarithms to 1e-12.
cdef double MOST_PLAIN_STEP = 200

ctypedef struct CountsQuery:
    Row counts, future
    double s


cdef double log_probability(
    const Forecast* forecast, const double* added, double aside
) noexcept nogil:
    cdef DoubleDouble result
    cdef LogSums sums
    sums.steps.count, sums.logs = 0, &result
    start_log_probability(forecast, added, aside, &sums, 0)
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


cdef double least_log(const Forecast* forecast, Scratch* scratch) noexcept nogil:
    """At the vertex where s raises its term least."""
    cdef double* added = take(scratch, forecast.size)
    cdef Py_ssize_t k, best = 0
    cdef bint has_idle = forecast.is_open  # a category without a future, where s gains nothing
    cdef double gain, least_gain = INFINITY
    for k in range(forecast.size):
        added[k] = 0
        has_idle |= forecast.future[k] == 0
    if has_idle or forecast.s == 0:
        return log_probability(forecast, added, forecast.s)
    for k in range(forecast.size):
        if forecast.counts[k] > 0:
            gain = gain_from(forecast.s, forecast.counts[k], forecast.future[k])
            if gain < least_gain:
                best, least_gain = k, gain
    added[best] = forecast.s
    return log_probability(forecast, added, 0)


cdef void draw_tangents(
    const Forecast* forecast, const double* added, double* floors, double* rates
) noexcept nogil:
    """A category without a share keeps its tangent at no share."""
    cdef Steps steps
    cdef Tangent tangent
    cdef Py_ssize_t i, k, at
    steps.count = 0
    for k in range(forecast.size):
        if forecast.future[k] > 0 and (added[k] > 0 or rates[k] == 0):
            add_step(&steps, forecast.counts[k] + added[k] + 1, forecast.future[k], k)
        if steps.count == CHUNK or (steps.count and k == forecast.size - 1):
            loops().digamma_steps(steps.starts, steps.lengths, steps.count, steps.values)
            for i in range(steps.count):
                at = steps.owners[i]
                tangent = tangent_at(
                    forecast.counts[at] + added[at], forecast.future[at], steps.values[i]
                )
                floors[at], rates[at] = tangent.value - tangent.rate * added[at], tangent.rate
            steps.count = 0


cdef double greatest_log(const Forecast* forecast, Scratch* scratch) noexcept nogil:
    """Newton's method on all categories at once: each round water-fills the tangents."""
    cdef Py_ssize_t k, count, size = forecast.size
    cdef double* added = take(scratch, size)
    cdef double* floors = take(scratch, size)
    cdef double* rates = take(scratch, size)
    cdef double* vessel_floors = take(scratch, size)
    cdef double* vessel_widths = take(scratch, size)
    cdef double lowest, level, share, progress
    cdef int attempt
    for k in range(size):
        added[k], rates[k] = 0, 0
    for attempt in range(MOST_ROUNDS):
        draw_tangents(forecast, added, floors, rates)
        lowest = INFINITY
        for k in range(size):
            if forecast.future[k] > 0:
                lowest = min(lowest, floors[k])
        count = 0
        for k in range(size):
            if forecast.future[k] > 0:
                vessel_floors[count], vessel_widths[count] = floors[k] - lowest, 1 / rates[k]
                count += 1
        if count == 0:
            return 0
        level = water_level(vessel_floors, vessel_widths, count, forecast.s)
        progress = 0
        for k in range(size):
            if forecast.future[k] > 0:
                share = max(level - (floors[k] - lowest), 0.0) / rates[k]
                progress += rates[k] * ((share - added[k]) / (lowest + level)) ** 2
                if share == 0 and added[k] > 0:
                    rates[k] = 0  # asks for a new tangent
                added[k] = share
        if (attempt and is_settled(progress)) or (size > CHUNK and stopping()):
            return log_probability(forecast, added, 0)
    return give_up("the search for the likeliest prior")


cdef void logpmf_item(Item* item) noexcept nogil:
    cdef const CountsQuery* query = <CountsQuery*>item.inputs
    cdef Forecast forecast = Forecast(
        counts=query.counts.values, future=query.future.values, size=query.counts.size, s=query.s,
        is_open=(<bint*>item.context)[0],
    )
    cdef double lower = least_log(&forecast, item.scratch)
    cdef double upper = lower if query.s == 0 else greatest_log(&forecast, item.scratch)
    put_bounds(item, ordered(lower, upper))


def logpmf(counts, future, s, *, bint is_open):
    cdef Batch batch = Batch((counts, future), (s,), (None, None))
    batch.context = &is_open
    return batch.by_items(logpmf_item, 150 * last_axis(counts))
