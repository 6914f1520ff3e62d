"""The least and the greatest sum of one term per category, over the vertices.

A vertex differs from x in one place, so the terms at x and at x + s give all K values. Each is the
sum before that place, the raised term and the sum after it. Nothing is subtracted, so a huge or
infinite term does not spoil the vertex that replaces it. A long row without such a term needs only
its total, and the least and the greatest gain.
"""

ctypedef struct ScanQuery:
    Row counts
    Row at_counts
    Row at_top
    Row noise
    double s

ctypedef struct VertexOut:
    double* value
    double* bound
    double* place

ctypedef struct ScanOut:
    VertexOut lowest
    VertexOut highest

cdef Py_ssize_t LONG_ROW = 64  # a shorter one too often has a term that outweighs the rest


cdef inline void add_term(DoubleDouble* total, double term) noexcept nogil:
    """A compensated sum that may become infinite."""
    if isfinite(total.high + term):
        accumulate(total, term)
    else:
        total[0] = DoubleDouble(total.high + term, 0)


cdef inline double misplacement(double x, double s, double top, double gain) noexcept nogil:
    """What a term may be off by, since f was asked at `top`, which is x + s rounded."""
    return 2 * fabs(gain) * (fabs(exact_sum(x, s).low) / (top - x))


cdef bint scan_gains(const ScanQuery* query, const ScanOut* out) noexcept nogil:
    """False if a term is infinite, has so much of the doubt that taking it out would cancel, or
    has a count in which s is lost. A doubt is 8 ulps or more, which covers a gain's rounding too.
    """
    cdef const double* x = query.counts.values
    cdef const double* at_counts = query.at_counts.values
    cdef const double* at_top = query.at_top.values
    cdef const double* noise = query.noise.values
    cdef double gains[BLOCK]
    cdef double own[BLOCK]  # the doubt of each term at x
    cdef double extra[BLOCK]  # what raising it adds to that; NaN or inf in the cases above
    cdef Py_ssize_t i, k, block, start, size, lowest = 0, highest = 0
    cdef DoubleDouble total = widen(0)
    cdef double s = query.s, doubts = 0, most_doubt = 0, extras = 0
    cdef double low = INFINITY, high = -INFINITY, floor = INFINITY, ceiling = -INFINITY
    for block in range(blocks_in(query.counts.size)):
        start = block * BLOCK
        size = min(query.counts.size - start, <Py_ssize_t>BLOCK)
        for i in range(size):
            k = start + i
            gains[i] = at_top[k] - at_counts[k]
            own[i] = finite_doubt(at_counts[k], noise[k])
            extra[i] = (
                finite_doubt(at_top[k], noise[k]) - own[i]
                + misplacement(x[k], s, x[k] + s, gains[i])
            )
        for i in range(size):
            accumulate(&total, at_counts[start + i])
            doubts, most_doubt, extras = doubts + own[i], max(most_doubt, own[i]), extras + extra[i]
            if gains[i] < low:
                low, lowest = gains[i], start + i
            if gains[i] > high:
                high, highest = gains[i], start + i
            floor, ceiling = min(floor, gains[i] - extra[i]), max(ceiling, gains[i] + extra[i])
    if not (4 * most_doubt <= doubts and isfinite(rounded(total) + extras)):
        return False
    out.lowest.value[0], out.lowest.place[0] = rounded(total) + low, lowest
    out.highest.value[0], out.highest.place[0] = rounded(total) + high, highest
    out.lowest.bound[0] = rounded(total) + (floor - doubts)
    out.highest.bound[0] = rounded(total) + (ceiling + doubts)
    return True


cdef void scan_item(Item* item) noexcept nogil:
    cdef const ScanQuery* query = <ScanQuery*>item.inputs
    cdef const ScanOut* out = <ScanOut*>item.outputs
    if query.counts.size >= LONG_ROW and scan_gains(query, out):
        return
    cdef const double* x = query.counts.values
    cdef const double* at_counts = query.at_counts.values
    cdef const double* at_top = query.at_top.values
    cdef const double* noise = query.noise.values
    cdef Py_ssize_t k, lowest = 0, highest = 0, size = query.counts.size
    cdef double* after = take(item.scratch, size)
    cdef double* doubt_after = take(item.scratch, size)
    cdef DoubleDouble total = widen(0)
    cdef double s = query.s, doubts = 0, raised, value, doubt
    cdef double low = INFINITY, high = -INFINITY, floor = INFINITY, ceiling = -INFINITY
    for k in range(size - 1, -1, -1):
        after[k], doubt_after[k] = rounded(total), doubts
        add_term(&total, at_counts[k])
        doubts += doubt_of(at_counts[k], noise[k])
    total, doubts = widen(0), 0
    for k in range(size):
        raised = at_top[k] if x[k] + s > x[k] else at_counts[k]
        value = rounded(total) + raised + after[k]
        if isnan(value):
            low = high = floor = ceiling = NAN
            lowest = highest = k
            break
        doubt = doubts + doubt_of(raised, noise[k]) + doubt_after[k]
        if isfinite(at_top[k] - at_counts[k]) and exact_sum(x[k], s).low:
            doubt += misplacement(x[k], s, top_of(x[k], s), at_top[k] - at_counts[k])
        if value < low:
            low, lowest = value, k
        if value > high:
            high, highest = value, k
        floor, ceiling = min(floor, value - doubt), max(ceiling, value + doubt)
        add_term(&total, at_counts[k])
        doubts += doubt_of(at_counts[k], noise[k])
    out.lowest.value[0], out.lowest.bound[0], out.lowest.place[0] = low, floor, lowest
    out.highest.value[0], out.highest.bound[0], out.highest.place[0] = high, ceiling, highest


def scan(counts, s, at_counts, at_top, noise):
    """The lowest vertex's value, a bound that allows for rounding, and its place; then the highest.

    The values are NaN where a vertex has infinite terms of both signs.
    """
    cdef Batch batch = Batch((counts, at_counts, at_top, noise), (s,), (None,) * 6)
    return batch.by_items(scan_item, 10 * last_axis(counts))
