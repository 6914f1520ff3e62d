"""The distribution of a mean, sum(value * chance), with s on the least or the greatest value.

It is at most u when sum((value - u) * Gamma(count)) is not positive: see special/gamma_sum.pxi.
Only the smaller tail is integrated, so both keep their relative precision. A quantile is a root in
the log-odds of its place within the values' span, where the distribution is near a normal one.
Many values are first condensed into a few hundred (condense.pxi).
"""

cdef double LAST_LOG_ODDS = 3000  # a walk this far has left the range of doubles, from any centre

# Tiny counts can put much probability within a search's tolerance, or within one ulp.
cdef enum Rounding:
    DOWNWARDS = -1
    NEAREST = 0
    UPWARDS = 1

# The first operands of every query.
ctypedef struct Sample:
    Row counts, values
    Bounds support  # the least and the greatest value
    double s

ctypedef struct TailQuery:
    Sample sample
    double u

ctypedef struct QuantilesQuery:
    Sample sample
    double below_start
    Share end_tails

ctypedef struct MembersQuery:
    Sample sample
    double place  # in the batch

# One precise distribution: the values that have weight.
ctypedef struct Mean:
    Points points
    Bounds span
    Scratch* scratch

ctypedef struct Inversion:
    const Mean* mean
    Share tails
    double centre  # in the log-odds of the place within the span
    double scale


cdef Mean counted_mean(const Sample* sample, Scratch* scratch) noexcept nogil:
    """Of the counts alone, with room for s."""
    cdef Row counts = sample.counts
    cdef Py_ssize_t i, room = counts.size + 1
    cdef Points points = Points(
        size=0, weights=take(scratch, room), values=take(scratch, room), errors=take(scratch, room)
    )
    cdef Mean mean = Mean(points=points, span=Bounds(INFINITY, -INFINITY), scratch=scratch)
    for i in range(counts.size):
        mean = with_value(mean, counts.values[i], sample.values.values[column_at(counts, i)])
    condense(&mean.points, scratch)
    return mean


cdef inline Mean with_value(Mean mean, double weight, double value) noexcept nogil:
    """It shares the arrays, so it holds until another value is added to the same mean."""
    cdef Py_ssize_t i = mean.points.size
    if weight > 0:
        mean.points.weights[i], mean.points.values[i], mean.points.errors[i] = weight, value, 0
        mean.span = Bounds(min(mean.span.lower, value), max(mean.span.upper, value))
        mean.points.size += 1
    return mean


cdef double one_tail(const Mean* mean, DoubleDouble u, Tail tail) noexcept nogil:
    cdef Mark before = mark(mean.scratch)
    cdef GammaSum terms = empty_gamma_sum(mean.scratch, mean.points.size)
    cdef double sign = 1 if tail == ABOVE else -1
    cdef DoubleDouble slope
    cdef Py_ssize_t i
    for i in range(mean.points.size):
        slope = minus(DoubleDouble(mean.points.values[i], mean.points.errors[i]), u)
        if slope.high != 0:
            add_term(&terms, mean.points.weights[i], sign * slope.high, sign * slope.low)
    cdef double chance = chance_of_positive(&terms, mean.scratch)
    give_back(mean.scratch, before)
    return chance


cdef Share mean_tails(const Mean* mean, double u) noexcept nogil:
    """P(mean <= u) and P(mean > u)."""
    if u >= mean.span.upper or u <= mean.span.lower:
        return share(u >= mean.span.upper)
    return inner_tails(mean, widen(u))


cdef Share inner_tails(const Mean* mean, DoubleDouble u) noexcept nogil:
    cdef double drift = 0
    cdef Py_ssize_t i
    for i in range(mean.points.size):
        drift += mean.points.weights[i] * (mean.points.values[i] - u.high - u.low)
    cdef Tail side = BELOW if drift > 0 else ABOVE
    cdef double tail = one_tail(mean, u, side)
    if spoils_complement(tail):  # the drift misled, by skew
        side = other_tail(side)
        tail = one_tail(mean, u, side)
    return share(tail) if side == BELOW else flipped(share(tail))


cdef void tails_item(Item* item) noexcept nogil:
    cdef const TailQuery* query = <TailQuery*>item.inputs
    cdef Bounds support = query.sample.support
    cdef double s = query.sample.s, u = query.u
    cdef Tail tail = (<Tail*>item.context)[0]
    cdef bint precise = s == 0
    cdef Share low = share(0), high = share(0)
    cdef Mean mean, counted
    # Every prior gives each value some chance, so the mean is above the least for sure.
    if precise or not u <= support.lower < support.upper:
        counted = counted_mean(&query.sample, item.scratch)
        mean = with_value(counted, s, support.lower)
        low = high = mean_tails(&mean, u)
        if not precise:
            mean = with_value(counted, s, support.upper)
            high = mean_tails(&mean, u)
    put_bounds(item, ordered(tail_of(low, tail), tail_of(high, tail)))


cdef double place_at(const Inversion* inversion, double deviations) noexcept nogil:
    cdef Bounds span = inversion.mean.span
    cdef double log_odds = inversion.centre + inversion.scale * deviations
    cdef double odds = exp(-fabs(log_odds))
    cdef double distance = (span.upper - span.lower) * odds / (1 + odds)
    return span.lower + distance if log_odds < 0 else span.upper - distance


cdef inline double deviate(double tail) noexcept nogil:
    """Rises with the tail, and about linearly along a normal one."""
    return -sqrt(1 - 2 * log(max(tail, 5e-324)))


cdef double overshoot(double deviations, void* context) noexcept nogil:
    cdef const Inversion* inversion = <Inversion*>context
    cdef Share found = mean_tails(inversion.mean, place_at(inversion, deviations))
    if inversion.tails.x <= 0.5:
        return deviate(found.x) - deviate(inversion.tails.x)
    return deviate(inversion.tails.y) - deviate(found.y)


cdef Inversion inversion_of(const Mean* mean, Share tails) noexcept nogil:
    cdef double width = mean.span.upper - mean.span.lower
    cdef double total = 0, below = 0, above = 0, variance = 0
    cdef Py_ssize_t i
    for i in range(mean.points.size):
        total += mean.points.weights[i]
        below += mean.points.weights[i] * ((mean.points.values[i] - mean.span.lower) / width)
        above += mean.points.weights[i] * ((mean.span.upper - mean.points.values[i]) / width)
    for i in range(mean.points.size):
        variance += mean.points.weights[i] * (
            (mean.points.values[i] - mean.span.lower) / width - below / total
        ) ** 2
    # Either sum can underflow, if all but a trace of the weight lies at one end.
    below, above = max(below, 5e-324), max(above, 5e-324)
    cdef double deviation = sqrt(variance) * sqrt(total / (total + 1))
    cdef double scale = deviation / below + deviation / above if deviation else 1
    return Inversion(
        mean=mean, tails=tails, centre=log(below) - log(above), scale=min(max(scale, 1e-16), 1.0)
    )


cdef double mean_quantile(const Mean* mean, Share tails, Rounding rounding) noexcept nogil:
    if mean.span.lower == mean.span.upper or tails.x == 0 or tails.y == 0:
        return mean.span.lower if tails.x == 0 else mean.span.upper
    cdef Inversion inversion = inversion_of(mean, tails)
    # Walk from a normal guess, in doubling steps, until the quantile is passed.
    cdef double near = (deviate(tails.x) - deviate(tails.y)) * 1.08
    cdef double step = 0.25 if overshoot(near, &inversion) < 0 else -0.25
    while (
        fabs(step) * inversion.scale < LAST_LOG_ODDS
        and overshoot(near + step, &inversion) * step < 0
    ):
        near += step
        step *= 2
    cdef double tolerance = max(1e-11, 2e-16 / inversion.scale)
    cdef double root = find_root(
        overshoot, &inversion, min(near, near + step), max(near, near + step), tolerance
    )
    if rounding == NEAREST:
        return place_at(&inversion, root)
    return nextafter(
        place_at(&inversion, root + <int>rounding * (tolerance + 5e-16 * fabs(root))),
        mean.span.upper if rounding == UPWARDS else mean.span.lower,
    )


cdef void quantiles_item(Item* item) noexcept nogil:
    cdef const QuantilesQuery* query = <QuantilesQuery*>item.inputs
    cdef Share start_tails = share(query.below_start), end_tails = query.end_tails
    cdef Bounds support = query.sample.support
    cdef double s = query.sample.s
    cdef bint precise = s == 0
    cdef Mean counted = counted_mean(&query.sample, item.scratch)
    cdef Mean mean = with_value(counted, s, support.lower)
    cdef double start, end
    if precise and start_tails.x == end_tails.x:
        start = end = mean_quantile(&mean, start_tails, NEAREST)
    elif not precise and (end_tails.x == 0 or start_tails.y == 0):
        start = end = support.upper if start_tails.y == 0 else support.lower
    else:
        start = mean_quantile(&mean, start_tails, DOWNWARDS)
        mean = with_value(counted, s, support.upper)
        end = mean_quantile(&mean, end_tails, UPWARDS)
    put_bounds(item, ordered(start, end))


cdef Share tails_at_place(Share place, void* context) noexcept nogil:
    """From the nearer end of the span, so that a place beside it is not rounded onto it."""
    cdef const Mean* mean = <Mean*>context
    cdef double width = mean.span.upper - mean.span.lower
    if place.x < 0.5:
        return inner_tails(mean, exact_sum(mean.span.lower, width * place.x))
    return inner_tails(mean, exact_sum(mean.span.upper, -width * place.y))


cdef void tabulate_member(Mean mean, End end, Table* table, Variable* out) noexcept nogil:
    cdef Inversion guess
    out.span = mean.span
    out.table = table
    if mean.span.lower < mean.span.upper:
        guess = inversion_of(&mean, share(0.5))
        tabulate(table, end, tails_at_place, &mean, guess.centre, guess.scale)


cdef void members_item(Item* item) noexcept nogil:
    cdef const MembersQuery* query = <MembersQuery*>item.inputs
    cdef Py_ssize_t place = <Py_ssize_t>query.place
    cdef Members* members = (<MemberList>item.context).members + place
    cdef Table* tables = (<MemberList>item.context).tables + 2 * place
    cdef Bounds support = query.sample.support
    cdef double s = query.sample.s
    cdef Mean counted = counted_mean(&query.sample, item.scratch)
    cdef Mean mean = with_value(counted, s, support.lower)
    members.support = support
    tabulate_member(mean, LEAST, tables, &members.least)
    mean = with_value(counted, s, support.upper)
    tabulate_member(mean, GREATEST, tables + 1, &members.greatest)


cdef object over_samples(
    ItemKernel kernel, double integrals, counts, values, tuple numbers, void* context
):
    cdef Batch batch = Batch(
        (counts, values), (values.min(-1), values.max(-1), *numbers), (None, None)
    )
    batch.context = context
    return batch.by_items(kernel, integrals * (3e4 + 100 * row_length(counts)))


def tail(counts, values, s, u, Tail tail):
    return over_samples(tails_item, 2, counts, values, (s, u), &tail)


def quantiles(counts, values, s, below_start, below_end, above_end):
    """The quantile with s on the least value, and that with s on the greatest, given both tails."""
    numbers = (s, below_start, below_end, above_end)
    return over_samples(quantiles_item, 20, counts, values, numbers, NULL)


def members(counts, values, s, places):
    """`places` numbers the batch."""
    cdef MemberList found = MemberList(np.size(places), True)
    over_samples(members_item, 400, counts, values, (s, places), <void*>found)
    return found
