"""The generalised Hartley measure: the sum over all events B of lower(B) c(|B|).

`_queries/hartley.py` derives the coefficients c. They give 0 for any additive function of B, so one
may be taken from the lower probability first, and a single distribution then gives exactly 0. What
is left is the greatest of a few additive functions, each with an offset:

- for a box, lower(B) - sum(lower over B) = max(0, spare - room outside B);
- for a hull, first(B) - lower(B) = the greatest of (first - member)(B).

The sums over the first few categories are tabulated, so an event costs one addition and one maximum
for each function, in vectors.
"""

cdef enum:
    TABULATED = 7  # categories; the tables of some dozens of members stay in the first cache

ctypedef struct Envelope:
    const double* slopes  # a row for each function, and a column for each category
    const double* offsets
    Py_ssize_t count
    Py_ssize_t width

ctypedef struct BoxHartleyQuery:
    Row room
    Row coefficients  # by the size of the event
    double spare

ctypedef struct HullHartleyQuery:
    Row vertices
    Row coefficients


cdef void subset_sums(const double* terms, Py_ssize_t size, double* sums) noexcept nogil:
    """The bits of a place in `sums` say which terms it has."""
    cdef Py_ssize_t k, i, known = 1
    sums[0] = 0
    for k in range(size):
        for i in range(known):
            sums[known + i] = sums[i] + terms[k]
        known *= 2


cdef double sum_over_events(
    Envelope envelope, const double* coefficients, Scratch* scratch
) noexcept nogil:
    cdef Py_ssize_t width = envelope.width, first = min(width, <Py_ssize_t>TABULATED)
    cdef Py_ssize_t function, i, k, rest, size, block = 1 << first
    cdef double* tables = take(scratch, envelope.count * block)
    cdef double* offsets = take(scratch, envelope.count)
    cdef double greatest[1 << TABULATED]
    cdef Py_ssize_t sizes[1 << TABULATED]
    cdef DoubleDouble total = widen(0)
    cdef double offset, value
    sizes[0] = 0
    for i in range(1, block):
        sizes[i] = sizes[i >> 1] + (i & 1)
    for function in range(envelope.count):
        subset_sums(envelope.slopes + function * width, first, tables + function * block)
    for rest in range(1 << (width - first)):
        if rest & 63 == 63 and stopping():
            break
        memcpy(offsets, envelope.offsets, envelope.count * sizeof(double))
        size = 0
        for k in range(first, width):
            if rest >> (k - first) & 1:
                size += 1
                for function in range(envelope.count):
                    offsets[function] += envelope.slopes[function * width + k]
        for i in range(block):
            greatest[i] = 0  # the one function that is not listed
        for function in range(envelope.count):
            offset = offsets[function]
            for i in range(block):
                value = offset + tables[function * block + i]
                greatest[i] = value if value > greatest[i] else greatest[i]
        for i in range(block):
            greatest[i] *= coefficients[size + sizes[i]]
        accumulate(&total, loops().sum(greatest, block))
    return rounded(total)


cdef void box_hartley_item(Item* item) noexcept nogil:
    cdef const BoxHartleyQuery* query = <BoxHartleyQuery*>item.inputs
    cdef Py_ssize_t k, width = query.room.size
    cdef double* slopes = take(item.scratch, width)
    cdef double* of_complements = take(item.scratch, width + 1)
    for k in range(width):  # summed over the complements, no large room has to cancel
        slopes[k] = -query.room.values[k]
    for k in range(width + 1):
        of_complements[k] = query.coefficients.values[width - k]
    cdef Envelope envelope = Envelope(slopes=slopes, offsets=&query.spare, count=1, width=width)
    only_output(item)[0] = max(0.0, sum_over_events(envelope, of_complements, item.scratch))


cdef void hull_hartley_item(Item* item) noexcept nogil:
    cdef const HullHartleyQuery* query = <HullHartleyQuery*>item.inputs
    cdef const double* vertices = query.vertices.values
    cdef Py_ssize_t other, k, width = query.coefficients.size - 1
    cdef Py_ssize_t others = query.vertices.size // width - 1
    cdef double* slopes = take(item.scratch, others * width)
    cdef double* offsets = take(item.scratch, others)
    for other in range(others):
        offsets[other] = 0
        for k in range(width):
            slopes[other * width + k] = vertices[k] - vertices[(other + 1) * width + k]
    cdef Envelope envelope = Envelope(slopes=slopes, offsets=offsets, count=others, width=width)
    cdef double shortfall = sum_over_events(envelope, query.coefficients.values, item.scratch)
    only_output(item)[0] = -shortfall if shortfall < 0 else 0


def box_hartley(spare, room, coefficients):
    """For the results of `spare_and_room`."""
    cdef Batch batch = Batch((room, coefficients), (spare,), (None,))
    return batch.by_items(box_hartley_item, 100 + 1.5 * (1 << last_axis(room)))


def hull_hartley(vertices, coefficients):
    *batch_axes, members, width = vertices.shape
    rows = vertices.reshape(*batch_axes, members * width), coefficients
    return Batch(rows, (), (None,)).by_items(hull_hartley_item, 100 + members * (1 << width) / 2)
