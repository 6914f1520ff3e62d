"""Where each term of a sum is first sampled, and what those samples say of its rounding and shape.

A term is a function on [x, x + s]. `Sample` and the tests of a shape are in sandwich.pxi.
"""

cpdef enum Station:
    TOP  # x + s
    NEAR  # just above x
    PROBE  # on a line well inside

cdef enum:
    LINE = 8  # points
    BLOCK = 64  # terms that go through each step together, so that it compiles to vector code

LINE_POINTS = LINE

# Uneven, since even steps can keep time with f's rounding, and so hide it.
cdef double[LINE] STEPS = [
    0, 1.2360680, 1.8708287, 3.3166248, 4.1231056, 4.7958315, 6.2449980, 7.1414284
]
# A term's noise is this many times the largest residual seen. Rounding to a grid errs by up to 1.7
# standard deviations, and five residuals fall short of that once in ten thousand times.
cdef double SAFETY = 8
cdef double THIRD_DIFFERENCES[LINE - 3][4]

ctypedef struct Placement:
    Station station
    int index
    double spacing

ctypedef struct Ranges:
    Row counts
    double s

ctypedef struct JitterOut:
    double* noise
    double* repeats

ctypedef struct RippleQuery:
    Row line[LINE]
    Row noise
    Row repeats
    double sign

ctypedef struct StraightQuery:
    Row counts
    Row at_counts
    Row at_probe
    Row at_top
    double s

ctypedef struct BendQuery:
    Row counts
    Row at_counts
    Row at_probe
    Row at_top
    Row noise
    double s


cdef inline Py_ssize_t blocks_in(Py_ssize_t size) noexcept nogil:
    return (size + BLOCK - 1) // BLOCK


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


cdef void place_item(Item* item) noexcept nogil:
    cdef Placement where = (<Placement*>item.context)[0]
    cdef const Ranges* ranges = <Ranges*>item.inputs
    cdef const double* x = ranges.counts.values
    cdef double* out = only_output(item)
    cdef double s = ranges.s
    cdef Py_ssize_t k, size = ranges.counts.size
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
    cdef const Row* line = <Row*>item.inputs
    cdef const JitterOut* out = <JitterOut*>item.outputs
    cdef double rises[LINE][BLOCK]
    cdef double most[BLOCK]
    cdef double repeats[BLOCK]
    cdef double weights[4]
    cdef const double* first
    cdef const double* values
    cdef double third, noise
    cdef Py_ssize_t i, k, size, block, start
    for block in range(blocks_in(line[0].size)):
        start = block * BLOCK
        size = min(line[0].size - start, <Py_ssize_t>BLOCK)
        first = line[0].values + start
        for k in range(size):
            rises[0][k] = most[k] = repeats[k] = 0
        for i in range(1, LINE):
            values = line[i].values + start
            for k in range(size):
                rises[i][k] = values[k] - first[k]
                repeats[k] = 1.0 if rises[i][k] == rises[i - 1][k] else repeats[k]
        for i in range(LINE - 3):
            weights = THIRD_DIFFERENCES[i]
            for k in range(size):
                third = (
                    weights[0] * rises[i][k] + weights[1] * rises[i + 1][k]
                    + weights[2] * rises[i + 2][k] + weights[3] * rises[i + 3][k]
                )
                most[k] = max(most[k], fabs(third))
        for k in range(size):
            noise = SAFETY * most[k] + 2 * DBL_EPSILON * fabs(first[k])  # for where it crosses zero
            out.noise[start + k] = noise if noise < INFINITY else 0
            out.repeats[start + k] = repeats[k]


def jitter(tuple line):
    """Each term's rounding, which is all that third differences along a short line hold.

    Also whether the term repeats a value: it is flat there, or too coarse for this line.
    """
    width = last_axis(line[0])
    return Batch(line, (), (width, width)).by_items(jitter_item, 10 * width)


cdef void ripple_item(Item* item) noexcept nogil:
    cdef const RippleQuery* query = <RippleQuery*>item.inputs
    cdef Sample line[LINE]
    cdef double most, breach
    cdef Py_ssize_t i, k
    for k in range(query.noise.size):
        most = 0
        if query.repeats.values[k]:
            for i in range(LINE):
                line[i] = Sample(at=STEPS[i], value=query.sign * query.line[i].values[k], slope=NAN)
            for i in range(LINE - 2):
                breach = sag(line[i], line[i + 1], line[i + 2])
                if most < breach < INFINITY:
                    most = breach
        only_output(item)[k] = max(query.noise.values[k], SAFETY * most)


def ripple(tuple line, noise, repeats, double sign):
    """Raise those terms' noise by how far a longer line bends the wrong way, as no kink does."""
    width = last_axis(noise)
    return Batch((*line, noise, repeats), (sign,), (width,)).by_items(ripple_item, 10 * width)


cdef void straight_item(Item* item) noexcept nogil:
    cdef const StraightQuery* query = <StraightQuery*>item.inputs
    cdef const double* x = query.counts.values
    cdef const double* at_counts = query.at_counts.values
    cdef const double* at_probe = query.at_probe.values
    cdef const double* at_top = query.at_top.values
    cdef double* noise = only_output(item)
    cdef double s = query.s, size, width, inside, bend
    cdef Py_ssize_t k
    for k in range(query.counts.size):
        size = max(fabs(at_counts[k]), fabs(at_top[k]))
        width, inside = (x[k] + s) - x[k], probe_of(x[k], s, 0, 0) - x[k]
        bend = (at_top[k] - at_counts[k]) * (inside / width) - (at_probe[k] - at_counts[k])
        size = size if fabs(bend) <= 4 * DBL_EPSILON * size else INFINITY
        noise[k] = SAFETY * DBL_EPSILON * size if width > 1e-9 * x[k] else INFINITY


def straight_noise(counts, s, at_counts, at_probe, at_top):
    """The rounding of each term that is within 4 ulps of its chord at the probe; inf for others."""
    width = last_axis(counts)
    cdef Batch batch = Batch((counts, at_counts, at_probe, at_top), (s,), (width,))
    return batch.by_items(straight_item, 2 * width)


cdef void bend_item(Item* item) noexcept nogil:
    cdef const BendQuery* query = <BendQuery*>item.inputs
    cdef double s = query.s, x, least, most
    cdef Sample left, middle, right
    cdef Py_ssize_t k
    only_output(item)[0] = -1
    for k in range(query.counts.size):
        x = query.counts.values[k]
        left = Sample(at=x, value=query.at_counts.values[k], slope=NAN)
        middle = Sample(at=probe_of(x, s, 0, 0), value=query.at_probe.values[k], slope=NAN)
        right = Sample(at=top_of(x, s), value=query.at_top.values[k], slope=NAN)
        least, most = min(left.value, right.value), max(left.value, right.value)
        if is_gross(fabs(sag(left, middle, right)), least, most, query.noise.values[k]) or (
            isfinite(middle.value) and not (isfinite(least) and isfinite(most))
        ):
            only_output(item)[0] = k
            return


def first_bent(counts, s, at_counts, at_probe, at_top, noise):
    """In each row, the first term that is plainly not linear, or -1."""
    cdef Batch batch = Batch((counts, at_counts, at_probe, at_top, noise), (s,), (None,))
    return batch.by_items(bend_item, 8 * last_axis(counts))
