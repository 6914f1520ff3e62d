"""Blocks of Betas for the vector loops, on which tails.pxi and quantiles.pxi rest.

The loops need at least 1 on each side, since they lack the power series for smaller parameters. Any
other row, and any that underflows or does not settle, goes to the scalar code in bounds.pxi.
"""

cdef enum:
    BLOCK = 128  # lanes that are filled before any is evaluated
    ROOM = BLOCK + BETA_LANES

cdef double MOST_TOTAL = 1e12  # the unscaled terms of the vector fraction stay finite below this

ctypedef struct Lanes:
    Py_ssize_t count
    double a[ROOM]
    double b[ROOM]
    double x[ROOM]
    double y[ROOM]
    double excess[ROOM]
    double log_kernel[ROOM]
    double slope[ROOM]  # the kernel over the nearer tail; negative if that is the upper

ctypedef struct QueryOperands:
    Operand inside, outside, s, value
    Operand lower, upper


cdef inline bint suits_lanes(EventCounts counts) noexcept nogil:
    return (
        1 <= min(counts.inside, counts.outside)
        and counts.inside + counts.outside + counts.s <= MOST_TOTAL
    )


cdef inline void add_lane(Lanes* lanes, double a, double b, Share point) noexcept nogil:
    cdef Py_ssize_t i = lanes.count
    lanes.a[i], lanes.b[i], lanes.x[i], lanes.y[i] = a, b, point.x, point.y
    lanes.excess[i] = b * point.x - a * point.y
    lanes.count = i + 1


cdef inline Share point_in(const Lanes* lanes, Py_ssize_t i) noexcept nogil:
    return Share(lanes.x[i], lanes.y[i])


cdef inline void evaluate_lanes(Lanes* lanes) noexcept nogil:
    cdef Py_ssize_t i = 0, count = lanes.count
    while lanes.count % BETA_LANES:  # copies of the last fill up the vector
        add_lane(lanes, lanes.a[count - 1], lanes.b[count - 1], point_in(lanes, count - 1))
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


cdef inline ChanceQuery query_at(const QueryOperands* operands, Py_ssize_t i) noexcept nogil:
    cdef EventCounts counts = EventCounts(
        number_in(operands.inside, i), number_in(operands.outside, i), number_in(operands.s, i)
    )
    return ChanceQuery(counts, number_in(operands.value, i))


cdef inline void put_ends(const QueryOperands* operands, Py_ssize_t i, Bounds ends) noexcept nogil:
    put_in(operands.lower, i, ends.lower)
    put_in(operands.upper, i, ends.upper)
