"""A sum of one term per category: where to sample the terms, their rounding, and the vertices.

A vertex differs from x in one place, so the terms at x and at x + s give all K values. Each is the
sum before that place, the raised term and the sum after it. Nothing is subtracted, so a huge or
infinite term does not spoil the vertex that replaces it.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport NAN, fabs, isnan

from idmfast._kernels.models.sandwich cimport Sample, doubt_of, is_gross, sag
from idmfast._kernels.runtime.arena cimport Arena, take
from idmfast._kernels.runtime.batch cimport Batch, Item
from idmfast._kernels.special.double_double cimport exact_sum, rounded, widen

cpdef enum Station:
    TOP  # x + s
    NEAR  # just above x
    PROBE  # on a line well inside

cdef enum:
    LINE = 8

LINE_POINTS = LINE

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
            out[k] = probe_of(x[k], s, where.spacing, where.index)


def place(counts, s, Station station, int index=0, double spacing=0):
    """One point in the range of each term."""
    cdef Placement where = Placement(station=station, index=index, spacing=spacing)
    cdef Batch batch = Batch((counts,), (s,), (counts.shape[-1],))
    batch.context = &where
    return batch.by_items(place_item, 2 * counts.shape[-1])


cdef void jitter_item(Item* item) noexcept nogil:
    cdef double steps[LINE - 1]
    cdef double most, third
    cdef bint repeats
    cdef Py_ssize_t i, k
    for k in range(item.rows[0].size):
        most, repeats = 0, False
        for i in range(LINE - 1):
            steps[i] = item.rows[i + 1].values[k] - item.rows[i].values[k]
            repeats |= steps[i] == 0
        for i in range(LINE - 3):
            third = fabs((steps[i + 2] - steps[i + 1]) - (steps[i + 1] - steps[i]))
            most = third if most < third < INFINITY else most
        if isfinite(item.rows[0].values[k]):  # for where the term crosses zero
            most += 2 * DBL_EPSILON * fabs(item.rows[0].values[k])
        item.out[0][k], item.out[1][k] = most, repeats


def jitter(tuple line):
    """Each term's rounding, which is all that third differences along a short line hold.

    Also whether the term repeats a value: it is flat there, or too coarse for this line.
    """
    width = line[0].shape[-1]
    return Batch(line, (), (width, width)).by_items(jitter_item, 10 * width)


cdef void ripple_item(Item* item) noexcept nogil:
    cdef double sign = item.numbers[0], most, second
    cdef Py_ssize_t i, k
    for k in range(item.rows[0].size):
        most = 0
        for i in range(LINE - 2):
            second = sign * (
                item.rows[i].values[k] - 2 * item.rows[i + 1].values[k] + item.rows[i + 2].values[k]
            )
            most = second if most < second < INFINITY else most
        item.out[0][k] = max(item.rows[LINE].values[k], 2 * most * item.rows[LINE + 1].values[k])


def ripple(tuple line, noise, repeats, double sign):
    """Raise those terms' noise by how far a longer line bends the wrong way, as no kink does."""
    width = noise.shape[-1]
    return Batch((*line, noise, repeats), (sign,), (width,)).by_items(ripple_item, 10 * width)


cdef void bend_item(Item* item) noexcept nogil:
    cdef double s = item.numbers[0], x, size, bend
    cdef Sample left, middle, right
    cdef Py_ssize_t k
    item.out[0][0] = -1
    for k in range(item.rows[0].size):
        x = item.rows[0].values[k]
        left = Sample(at=x, value=item.rows[1].values[k], slope=NAN)
        middle = Sample(at=probe_of(x, s, 0, 0), value=item.rows[2].values[k], slope=NAN)
        right = Sample(at=top_of(x, s), value=item.rows[3].values[k], slope=NAN)
        size, bend = max(fabs(left.value), fabs(right.value)), fabs(sag(left, middle, right))
        if is_gross(bend, size, item.rows[4].values[k]) or (
            isfinite(middle.value) and not isfinite(size)
        ):
            item.out[0][0] = k
            return


def first_bent(counts, s, at_counts, at_probe, at_top, noise):
    """In each row, the first term that is plainly not linear, or -1."""
    cdef Batch batch = Batch((counts, at_counts, at_probe, at_top, noise), (s,), (None,))
    return batch.by_items(bend_item, 8 * counts.shape[-1])


cdef void scan_item(Item* item) noexcept nogil:
    cdef const double* x = item.rows[0].values
    cdef const double* at_counts = item.rows[1].values
    cdef const double* at_top = item.rows[2].values
    cdef const double* noise = item.rows[3].values
    cdef Py_ssize_t k, lowest = 0, highest = 0, size = item.rows[0].size
    cdef Arena space = Arena(item.scratch)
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
    batch.scratch = 2 * counts.shape[-1]
    return batch.by_items(scan_item, 10 * counts.shape[-1])
