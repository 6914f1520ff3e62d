"""A sum of one term per category: where to sample the terms, their rounding, and the vertices.

A vertex differs from x in one place, so the terms at x and at x + s give all K values. Each is the
sum before that place, the raised term and the sum after it. Nothing is subtracted, so a huge or
infinite term does not spoil the vertex that replaces it.
"""

# Where each term of a separable sum is first sampled.

cpdef enum Station:
    TOP  # x + s
    NEAR  # just above x
    PROBE  # on a line well inside

cdef enum:
    LINE = 8

LINE_POINTS = LINE

# Uneven, since even steps can keep time with f's rounding, and so hide it.
cdef double[LINE] STEPS = [
    0, 1.2360680, 1.8708287, 3.3166248, 4.1231056, 4.7958315, 6.2449980, 7.1414284
]
# A term's noise is this many times the largest residual seen. Rounding to a grid errs by up to 1.7
# standard deviations, and five residuals fall short of that once in ten thousand times.
cdef double SAFETY = 8
cdef double THIRD_DIFFERENCES[LINE - 3][4]


cdef inline double top_of(double x, double s) noexcept nogil:
    """x + s, or the next number if s is lost in x."""
    return x + s if x + s > x else nextafter(x, INFINITY)


cdef inline double probe_of(double x, double s, double spacing, double steps) noexcept nogil:
    """A point of a line inside the range, whose step is `spacing` times s.

    A step is at least a thousand ulps if there is room, so that f rounds anew at each.
    """
    return x + (0.381966 * s + steps * min(max(spacing * s, 2.3e-13 * (x + s)), s / 16))


cdef inline double near_of(double x, double s, Py_ssize_t width, int index) noexcept nogil:
    """Points so close to x that the term's bend between them is about its rounding."""
    return x + index * min(1e-7 * max(x, s / width), s / 8)


cdef inline void add_term(DoubleDouble* total, double term) noexcept nogil:
    """A compensated sum that may become infinite."""
    if isfinite(total.high + term):
        accumulate(total, term)
    else:
        total[0] = DoubleDouble(total.high + term, 0)


cdef void weigh_differences() noexcept:
    """Weights of the third divided differences, scaled to keep the size of independent errors."""
    cdef int start, i, j
    cdef double norm
    for start in range(LINE - 3):
        norm = 0
        for i in range(4):
            THIRD_DIFFERENCES[start][i] = 1
            for j in range(4):
                if j != i:
                    THIRD_DIFFERENCES[start][i] /= STEPS[start + i] - STEPS[start + j]
            norm = hypot(norm, THIRD_DIFFERENCES[start][i])
        for i in range(4):
            THIRD_DIFFERENCES[start][i] /= norm


weigh_differences()

ctypedef struct Placement:
    Station station
    int index
    double spacing


cdef void place_item(Item* item) noexcept nogil:
    cdef Placement where = (<Placement*>item.context)[0]
    cdef const double* x = item.rows[0].values
    cdef double* out = item.out[0]
    cdef double s = item.numbers[0]
    cdef Py_ssize_t k, size = item.rows[0].size
    if where.station == TOP:
        for k in range(size):
            out[k] = top_of(x[k], s)
    elif where.station == NEAR:
        for k in range(size):
            out[k] = near_of(x[k], s, size, where.index)
    else:
        for k in range(size):
            out[k] = probe_of(x[k], s, where.spacing, STEPS[where.index])


def place(counts, s, Station station, int index=0, double spacing=0):
    """One point in the range of each term."""
    cdef Placement where = Placement(station=station, index=index, spacing=spacing)
    cdef Batch batch = Batch((counts,), (s,), (last_axis(counts),))
    batch.context = &where
    return batch.by_items(place_item, 2 * last_axis(counts))


cdef void jitter_item(Item* item) noexcept nogil:
    cdef double rises[LINE]
    cdef double most, third, first
    cdef bint repeats
    cdef Py_ssize_t i, j, k
    for k in range(item.rows[0].size):
        first, rises[0], most, repeats = item.rows[0].values[k], 0, 0, False
        for i in range(1, LINE):
            rises[i] = item.rows[i].values[k] - first
            repeats |= rises[i] == rises[i - 1]
        for i in range(LINE - 3):
            third = 0
            for j in range(4):
                third += THIRD_DIFFERENCES[i][j] * rises[i + j]
            most = max(most, fabs(third))
        most = SAFETY * most + 2 * DBL_EPSILON * fabs(first)  # for where the term crosses zero
        item.out[0][k], item.out[1][k] = most if most < INFINITY else 0, repeats


def jitter(tuple line):
    """Each term's rounding, which is all that third differences along a short line hold.

    Also whether the term repeats a value: it is flat there, or too coarse for this line.
    """
    width = last_axis(line[0])
    return Batch(line, (), (width, width)).by_items(jitter_item, 10 * width)


cdef void ripple_item(Item* item) noexcept nogil:
    cdef Sample line[LINE]
    cdef double sign = item.numbers[0], most, breach
    cdef Py_ssize_t i, k
    for k in range(item.rows[0].size):
        most = 0
        if item.rows[LINE + 1].values[k]:
            for i in range(LINE):
                line[i] = Sample(at=STEPS[i], value=sign * item.rows[i].values[k], slope=NAN)
            for i in range(LINE - 2):
                breach = sag(line[i], line[i + 1], line[i + 2])
                most = breach if most < breach < INFINITY else most
        item.out[0][k] = max(item.rows[LINE].values[k], SAFETY * most)


def ripple(tuple line, noise, repeats, double sign):
    """Raise those terms' noise by how far a longer line bends the wrong way, as no kink does."""
    width = last_axis(noise)
    return Batch((*line, noise, repeats), (sign,), (width,)).by_items(ripple_item, 10 * width)


cdef void bend_item(Item* item) noexcept nogil:
    cdef double s = item.numbers[0], x, least, most
    cdef Sample left, middle, right
    cdef Py_ssize_t k
    item.out[0][0] = -1
    for k in range(item.rows[0].size):
        x = item.rows[0].values[k]
        left = Sample(at=x, value=item.rows[1].values[k], slope=NAN)
        middle = Sample(at=probe_of(x, s, 0, 0), value=item.rows[2].values[k], slope=NAN)
        right = Sample(at=top_of(x, s), value=item.rows[3].values[k], slope=NAN)
        least, most = min(left.value, right.value), max(left.value, right.value)
        if is_gross(fabs(sag(left, middle, right)), least, most, item.rows[4].values[k]) or (
            isfinite(middle.value) and not (isfinite(least) and isfinite(most))
        ):
            item.out[0][0] = k
            return


def first_bent(counts, s, at_counts, at_probe, at_top, noise):
    """In each row, the first term that is plainly not linear, or -1."""
    cdef Batch batch = Batch((counts, at_counts, at_probe, at_top, noise), (s,), (None,))
    return batch.by_items(bend_item, 8 * last_axis(counts))


cdef void scan_item(Item* item) noexcept nogil:
    cdef const double* x = item.rows[0].values
    cdef const double* at_counts = item.rows[1].values
    cdef const double* at_top = item.rows[2].values
    cdef const double* noise = item.rows[3].values
    cdef Py_ssize_t k, lowest = 0, highest = 0, size = item.rows[0].size
    cdef Arena space = Arena(item.old_scratch)
    cdef double* after = take(&space, size)
    cdef double* doubt_after = take(&space, size)
    cdef DoubleDouble total = widen(0), top
    cdef double s = item.numbers[0], doubts = 0, raised, value, doubt, gain
    cdef double low = INFINITY, high = -INFINITY, floor = INFINITY, ceiling = -INFINITY
    for k in range(size - 1, -1, -1):
        after[k], doubt_after[k] = rounded(total), doubts
        add_term(&total, at_counts[k])
        doubts += doubt_of(at_counts[k], noise[k])
    total, doubts = widen(0), 0
    for k in range(size):
        top, gain = exact_sum(x[k], s), fabs(at_top[k] - at_counts[k])
        raised = at_top[k] if top.high > x[k] else at_counts[k]
        value = rounded(total) + raised + after[k]
        if isnan(value):
            low = high = floor = ceiling = NAN
            lowest = highest = k
            break
        doubt = doubts + doubt_of(raised, noise[k]) + doubt_after[k]
        if top.low and isfinite(gain):  # f was asked at x + s rounded
            doubt += 2 * gain * (fabs(top.low) / (top_of(x[k], s) - x[k]))
        if value < low:
            low, lowest = value, k
        if value > high:
            high, highest = value, k
        floor, ceiling = min(floor, value - doubt), max(ceiling, value + doubt)
        add_term(&total, at_counts[k])
        doubts += doubt_of(at_counts[k], noise[k])
    item.out[0][0], item.out[1][0], item.out[2][0] = low, floor, lowest
    item.out[3][0], item.out[4][0], item.out[5][0] = high, ceiling, highest


def scan(counts, s, at_counts, at_top, noise):
    """The lowest vertex's value, a bound that allows for rounding, and its place; then the highest.

    The values are NaN where a vertex has infinite terms of both signs.
    """
    cdef Batch batch = Batch((counts, at_counts, at_top, noise), (s,), (None,) * 6)
    batch.scratch = 2 * last_axis(counts)
    return batch.by_items(scan_item, 10 * last_axis(counts))
