"""Linear questions about a box: the distributions between a lower and an upper vector."""

ctypedef struct Box:
    Row lower
    Row upper

ctypedef struct BoxAndValues:
    Box box
    Row values  # one for each category

ctypedef struct CappedValues:
    Row values
    Row upper

ctypedef struct SpareOut:
    double* spare
    double* room


cdef DoubleDouble remaining(const double* x, Py_ssize_t size) noexcept nogil:
    """1 minus the sum."""
    cdef DoubleDouble total = widen(1)
    cdef Py_ssize_t k
    for k in range(size):
        accumulate(&total, -x[k])
    return total


cdef inline double towards(DoubleDouble x, double side) noexcept nogil:
    """Rounded to that side: a lower bound of 1 in place of 1 - 1e-17 would rule out all else."""
    return nextafter(x.high, side) if x.low * (side - x.high) > 0 else x.high


cdef void tighten_row(double* lower, double* upper, Py_ssize_t size) noexcept nogil:
    cdef DoubleDouble spare = remaining(lower, size), lacking = remaining(upper, size)
    cdef Py_ssize_t k
    cdef double low, high
    for k in range(size):
        low, high = lower[k], upper[k]
        if rounded(spare) <= 0:  # one point, which rounding may have moved off the simplex
            lower[k] = upper[k] = low / minus(widen(1), spare).high
        elif rounded(lacking) >= 0:
            lower[k] = upper[k] = high / minus(widen(1), lacking).high
        else:
            # Most bounds are tight by far more than the rounding of these tests.
            if rounded(lacking) + high > low - 1e-15:
                lower[k] = max(low, towards(plus(lacking, widen(high)), -INFINITY))
            if rounded(spare) + low < high + 1e-15:
                upper[k] = min(high, towards(plus(spare, widen(low)), INFINITY))


cdef void tighten_item(Item* item) noexcept nogil:
    cdef const Box* box = <Box*>item.inputs
    cdef const BoundsOut* out = <BoundsOut*>item.outputs
    memcpy(out.lower, box.lower.values, box.lower.size * sizeof(double))
    memcpy(out.upper, box.upper.values, box.lower.size * sizeof(double))
    tighten_row(out.lower, out.upper, box.lower.size)


def tighten(lower, upper):
    """The bounds that points of the set reach."""
    width = last_axis(lower)
    return Batch((lower, upper), (), (width, width)).by_items(tighten_item, 10 * width)


cdef void probability_item(Item* item) noexcept nogil:
    cdef const BoxAndValues* query = <BoxAndValues*>item.inputs
    cdef const double* lower = query.box.lower.values
    cdef const double* upper = query.box.upper.values
    cdef const double* inside = query.values.values
    cdef DoubleDouble least = widen(0), most = widen(0)
    cdef DoubleDouble least_left = widen(1), most_left = widen(1)  # by the other categories
    cdef Py_ssize_t k, size = query.values.size
    for k in range(size):
        if inside[k]:
            accumulate(&least, lower[k])
            accumulate(&most, upper[k])
        else:
            accumulate(&least_left, -upper[k])
            accumulate(&most_left, -lower[k])
    put_bounds(item, ordered(
        min(max(rounded(least), rounded(least_left)), 1.0),
        max(min(rounded(most), rounded(most_left)), 0.0),
    ))


def probability(lower, upper, columns):
    """An event is held in by its own bounds, and by those of its complement."""
    inside = np.zeros(last_axis(lower))
    inside[columns] = 1
    cdef Batch batch = Batch((lower, upper, inside), (), (None, None))
    return batch.by_items(probability_item, 4 * len(inside))


cdef void expectation_item(Item* item) noexcept nogil:
    cdef const BoxAndValues* query = <BoxAndValues*>item.inputs
    cdef const double* lower = query.box.lower.values
    cdef const double* upper = query.box.upper.values
    cdef const double* values = query.values.values
    cdef Py_ssize_t k, size = query.values.size
    cdef Offer* offers = <Offer*>take_items(item.scratch, size, sizeof(Offer))
    cdef DoubleDouble spare = remaining(lower, size), total
    cdef Margin margin
    cdef double sign, taken
    cdef double ends[2]
    cdef int is_upper
    for is_upper in range(2):
        sign = -1 if is_upper else 1
        for k in range(size):
            offers[k] = Offer(price=sign * values[k], amount=upper[k] - lower[k])
        margin = buy_cheapest(offers, size, spare)
        total = widen(min(margin.wanted, margin.offered) * sign * margin.price)
        for k in range(size):
            taken = only_if(sign * values[k] < margin.price, upper[k] - lower[k])
            accumulate(&total, (lower[k] + taken) * values[k])
        ends[is_upper] = rounded(total)
    put_bounds(item, Bounds(min(ends[0], ends[1]), ends[1]))


def expectation(lower, upper, values):
    """The spare mass goes to the least values first, or to the greatest."""
    cdef Batch batch = Batch((lower, upper, values), (), (None, None))
    return batch.by_items(expectation_item, 30 * last_axis(lower))


cdef void spare_item(Item* item) noexcept nogil:
    cdef const Box* box = <Box*>item.inputs
    cdef const SpareOut* out = <SpareOut*>item.outputs
    cdef Py_ssize_t k, size = box.lower.size
    cdef DoubleDouble total = widen(0)
    for k in range(size):
        out.room[k] = box.upper.values[k] - box.lower.values[k]
        accumulate(&total, out.room[k])
    out.spare[0] = max(min(rounded(remaining(box.lower.values, size)), rounded(total)), 0.0)


def spare_and_room(lower, upper):
    """The mass beyond the lower bounds, and how much of it each category can take."""
    width = last_axis(lower)
    return Batch((lower, upper), (), (None, width)).by_items(spare_item, 4 * width)


cdef void cheapest_item(Item* item) noexcept nogil:
    cdef const CappedValues* query = <CappedValues*>item.inputs
    allot(
        query.values.values, query.upper.values, query.values.size, widen(1), only_output(item),
        item.scratch,
    )


def cheapest(values, upper):
    """A distribution within the upper bounds under which `values` has the least expectation."""
    width = last_axis(values)
    return Batch((values, upper), (), (width,)).by_items(cheapest_item, 15 * width)
