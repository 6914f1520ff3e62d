"""Bounds each cell of the precise tree's messages, for all members. See docs/methods/networks.md.

A message matters only up to a factor, so it may be divided by its mean. What moves all its cells
alike then cancels, and the bounds do not grow with the distance that the evidence has come.
"""

ctypedef struct Span:
    double low
    double high

# A potential of the precise tree, over all members. Its cells are relative to those of the centre.
ctypedef struct Range:
    double* centre
    double* inverse  # 1 over the sum that made each cell of the centre; 0 for an impossible cell
    double* shares  # the centre's posterior probability of each cell
    Span* cells
    Span mean  # of the cells, weighted by their shares
    bint is_normalised  # whether it is divided by that mean, which then is 1
    double least_divisor
    # For `second_order`.
    double* member
    double* slopes
    double loss

# What the cells of one output gather from their terms.
ctypedef struct Sums:
    Span value
    Span a, b  # first-order changes, through each input
    Span a_off, b_off  # the middles and the radii of those, less what the mean takes
    Span cross


cdef inline Span product_span(Span a, Span b) noexcept nogil:
    return Span(
        min(min(a.low * b.low, a.low * b.high), min(a.high * b.low, a.high * b.high)),
        max(max(a.low * b.low, a.low * b.high), max(a.high * b.low, a.high * b.high)),
    )


cdef inline Span shifted(Span span, double by) noexcept nogil:
    return Span(span.low + by, span.high + by)


cdef Range* open_ranges(Workspace* space) except NULL nogil:
    cdef Py_ssize_t i, size, count = space.layout.precise.root + 1
    cdef Range* ranges = <Range*>allocate(space.pool, count, sizeof(Range))
    cdef double* numbers
    for i in range(count):
        size = space.precise[i].size
        numbers = doubles(space.pool, 7 * size)
        ranges[i] = Range(
            centre=numbers, inverse=numbers + size, shares=numbers + 2 * size,
            member=numbers + 3 * size, slopes=numbers + 4 * size, cells=<Span*>(numbers + 5 * size),
            mean=Span(1, 1), is_normalised=False, least_divisor=1, loss=0,
        )
    return ranges


cdef inline Span meet(Span one, Span other) noexcept nogil:
    """A NaN in the other says nothing."""
    return Span(
        other.low if other.low > one.low else one.low,
        other.high if other.high < one.high else one.high,
    )


cdef inline Span plus(Span one, Span other, double weight=1) noexcept nogil:
    return Span(one.low + weight * other.low, one.high + weight * other.high)


cdef inline Span minus(Span one, Span other) noexcept nogil:
    return Span(one.low - other.high, one.high - other.low)


cdef inline Span divided(Span span, Span by) noexcept nogil:
    """By positive numbers."""
    return Span(
        span.low / (by.high if span.low > 0 else by.low), span.high / (
            by.low if span.high > 0 else by.high
        )
    )


cdef inline Span middle_and_radius(Span span) noexcept nogil:
    """Of the change from 1."""
    return Span(0.5 * (span.low + span.high) - 1, 0.5 * (span.high - span.low))


cdef void range_of_factor(Workspace* space, Py_ssize_t number, Range* own) noexcept nogil:
    cdef const Factor* factor = space.layout.factors + number
    cdef const CredalRow* row
    cdef Py_ssize_t i, k, at
    own.mean = Span(0, 0)
    for i in range(factor.rows):
        row = space.rows + factor.first_row + i
        for k in range(factor.states):
            at = i * factor.states + k
            own.inverse[at] = 1 / own.centre[at] if own.centre[at] else 0
            own.cells[at] = Span(row.lower[k] * own.inverse[at], row.upper[k] * own.inverse[at])
            space.values[k] = own.shares[at] * own.inverse[at]
        own.mean.low += least_expectation(row, space.values, space.mixture)
        own.mean.high += greatest_expectation(row, space.values, space.mixture)


cdef Span spread_of(const Range* own, Py_ssize_t size) noexcept nogil:
    """The means of the cells' middles and radii."""
    cdef Span total = Span(0, 0)
    cdef Py_ssize_t i
    for i in range(size):
        total = plus(total, middle_and_radius(own.cells[i]), own.shares[i])
    return total


cdef inline void add_term(
    Span* change, Span* off, Span cell, double share, double weight
) noexcept nogil:
    cdef Span spread = middle_and_radius(cell)
    change[0] = plus(change[0], shifted(cell, -1), weight)
    off[0] = Span(
        off.low + weight * spread.low, off.high + (fabs(weight - share) - share) * spread.high
    )


cdef inline Span beyond_mean(Span change, Span off, Span spread, Span mean) noexcept nogil:
    """An input's first-order effect on one cell, less that on the mean."""
    cdef double middle = off.low - spread.low, radius = off.high + spread.high
    return meet(Span(middle - radius, middle + radius), minus(change, shifted(mean, -1)))


cdef void through_own_row(
    Workspace* space, const Step* step, const Range* b, Py_ssize_t at_a, Py_ssize_t at_b,
    double inverse, Sums* sums,
) noexcept nogil:
    """The entries of a row cannot all be high at once."""
    cdef const CredalRow* row = (
        space.rows + space.layout.factors[step.a].first_row + at_a // step.states
    )
    cdef double* values = space.values
    cdef Py_ssize_t x, at
    for x in range(step.states):
        values[x] = b.centre[at_b + x * step.b_stride] * inverse
    sums.a.low = least_expectation(row, values, space.mixture) - 1
    sums.a.high = greatest_expectation(row, values, space.mixture) - 1
    for x in range(step.states):
        at = at_b + x * step.b_stride
        values[x] = b.centre[at] * inverse * b.cells[at].low
        values[step.states + x] = b.centre[at] * inverse * b.cells[at].high
    sums.value.low = least_expectation(row, values, space.mixture)
    sums.value.high = greatest_expectation(row, values + step.states, space.mixture)


cdef void range_of_step(Workspace* space, Py_ssize_t number, Range* ranges) noexcept nogil:
    cdef const Tree* tree = &space.layout.precise
    cdef const Step* step = tree.steps + number
    cdef const Range* a = ranges + step.a
    cdef const Range* b = ranges + step.b
    cdef Range* out = ranges + tree.seed + 1 + number
    cdef Span a_spread = spread_of(a, space.precise[step.a].size)
    cdef Span b_spread = spread_of(b, space.precise[step.b].size)
    cdef Span total = Span(0, 0), cross = Span(0, 0), none = Span(0, 0), beyond, change
    cdef Py_ssize_t block, i, x, at_a, at_b, cell = 0
    cdef double weight, inverse, own
    cdef Sums sums
    for block in range(step.blocks):
        for i in range(step.block_size):
            inverse = out.inverse[cell]
            sums = Sums(none, none, none, none, none, none)
            for x in range(step.states):
                at_a = step.a_blocks[block] + step.a_cells[i] + x * step.a_stride
                at_b = step.b_blocks[block] + step.b_cells[i] + x * step.b_stride
                weight = a.centre[at_a] * b.centre[at_b] * inverse
                sums.value.low += weight * a.cells[at_a].low * b.cells[at_b].low
                sums.value.high += weight * a.cells[at_a].high * b.cells[at_b].high
                sums.cross = plus(
                    sums.cross,
                    product_span(shifted(a.cells[at_a], -1), shifted(b.cells[at_b], -1)), weight,
                )
                add_term(&sums.a, &sums.a_off, a.cells[at_a], a.shares[at_a], weight)
                if step.b != tree.seed:
                    add_term(&sums.b, &sums.b_off, b.cells[at_b], b.shares[at_b], weight)
            if step.sums_own_table and inverse:
                through_own_row(
                    space, step, b, step.a_blocks[block] + step.a_cells[i],
                    step.b_blocks[block] + step.b_cells[i], inverse, &sums,
                )
            beyond = plus(
                beyond_mean(sums.a, sums.a_off, a_spread, a.mean),
                beyond_mean(sums.b, sums.b_off, b_spread, b.mean),
            )
            # Until the means are known, two arrays that are free now hold how far it is beyond its
            # own.
            own = out.shares[cell] * (sums.cross.high - sums.cross.low)  # which the mean has too
            out.member[cell] = beyond.low + sums.cross.low + own
            out.slopes[cell] = beyond.high + sums.cross.high - own
            change = plus(plus(sums.a, sums.b), sums.cross)
            out.cells[cell] = meet(sums.value, shifted(change, 1)) if inverse else none
            total, cross = plus(total, out.cells[cell], out.shares[cell]), plus(
                cross, sums.cross, out.shares[cell]
            )
            cell += 1
    out.mean = meet(total, shifted(plus(plus(a.mean, b.mean), cross), -1))
    normalise(out, cell, total, cross, 8 * DBL_EPSILON * (cell * step.states + 16))


cdef inline Span normalised(
    const Range* out, Py_ssize_t i, Span total, Span cross, double rounding
) noexcept nogil:
    """Three bounds on a cell over the mean: by their distance, by both ranges, and as a share."""
    cdef Span cell = out.cells[i]
    cdef double share = out.shares[i], slack = rounding * (total.high + cell.high)
    cdef Span beyond = minus(Span(out.member[i] - slack, out.slopes[i] + slack), cross)
    cdef Span found = meet(divided(cell, out.mean), shifted(divided(beyond, out.mean), 1))
    return meet(found, Span(
        cell.low / (total.high - share * (cell.high - cell.low) + slack),
        cell.high / max(total.low + share * (cell.high - cell.low) - slack, 0.0),
    ))


cdef void normalise(
    Range* out, Py_ssize_t size, Span total, Span cross, double rounding
) noexcept nogil:
    """If that narrows the cells on average. Either way they are widened for rounding."""
    cdef Py_ssize_t i
    cdef double width = 0, slack = rounding * (1 + total.high)
    cdef Span found
    out.mean = Span(max(out.mean.low - slack, total.low * (1 - rounding)), out.mean.high + slack)
    for i in range(size):
        slack = rounding * (1 + out.cells[i].high) * (out.inverse[i] > 0)
        out.cells[i] = Span(max(out.cells[i].low - slack, 0.0), out.cells[i].high + slack)
        if out.mean.low > 0 and out.inverse[i]:
            found = normalised(out, i, total, cross, 2 * rounding)
            out.member[i], out.slopes[i] = found.low, found.high
            width += out.shares[i] * (found.high - found.low)
        else:
            out.member[i] = out.slopes[i] = 0
    out.is_normalised = out.mean.low > 0 and width < total.high - total.low
    out.least_divisor = out.mean.low if out.is_normalised else 1
    if out.is_normalised:
        out.mean = Span(1 - rounding, 1 + rounding)
        for i in range(size):
            out.cells[i] = Span(out.member[i] * (1 - rounding), out.slopes[i] * (1 + rounding))


cdef bint find_ranges(Workspace* space, Range* ranges) noexcept nogil:
    """False if the centre's messages have left the range of doubles, or the bounds have."""
    cdef const Tree* tree = &space.layout.precise
    cdef Py_ssize_t number, i
    cdef double value
    evaluate_centre(space)
    if space.precise[tree.root].is_scaled:
        return False
    for i in range(space.states):
        space.values[i] = 1
    differentiate(space, space.values)
    for number in range(tree.root + 1):
        for i in range(space.precise[number].size):
            value = ranges[number].centre[i] = space.precise[number].values[i]
            ranges[number].shares[i] = (
                1 if number == tree.seed else value * space.precise[number].weights[i]
            )
            ranges[number].inverse[i] = space.precise[number].gain / value if value else 0
    ranges[tree.seed].cells[0], ranges[tree.seed].member[0] = Span(1, 1), 1
    for number in range(tree.seed):
        range_of_factor(space, number, ranges + number)
    space.work += 8 * tree.cells
    for number in range(tree.step_count):
        range_of_step(space, number, ranges)
        if not ranges[tree.seed + 1 + number].mean.high < 1e30:
            return False
    return True
