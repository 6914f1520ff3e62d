"""The difference, the ratio and the odds ratio of two independent quantities.

Each rises in the first and falls in the second, so its least member pairs the least of the first
with the greatest of the second. It is at most u when X is at most the image of Y under a rising
map: one integral, over whichever of the two is the narrower. Ratios are handled by their logarithm.

This file has that map, for pair_tails.pxi and pair_quantiles.pxi.

What stays unresolved counts outwards: a panel's gap, a table's slack, and a root's bracket.
"""

cpdef enum Measure:
    DIFFERENCE
    RATIO
    ODDS_RATIO

cdef double BETA_TOLERANCE = 1e-10, TABLE_TOLERANCE = 1e-8
cdef double ROUNDING = 4.5e-16  # of a few operations

# The probability that `first` is on this side of the image of `second`.
ctypedef struct Pair:
    const Variable* first
    const Variable* second
    Measure measure
    Tail side
    double shift  # the difference, or the log of the ratio
    double numerator, denominator  # of its exponential, so that turning it over is exact
    bint rounds_up

# The context of a kernel.
ctypedef struct PairLists:
    const Members* first
    const Members* second
    Measure measure
    Tail side

# The first operands of a kernel: a position in each list.
ctypedef struct Positions:
    double first, second


cdef inline Pair shifted_to(Pair pair, double shift) noexcept nogil:
    pair.shift = shift
    pair.numerator = 1 if pair.measure == Measure.DIFFERENCE else exp(shift)
    return pair


cdef inline Pair reversed_pair(Pair pair) noexcept nogil:
    """The same event, seen from the other variable."""
    pair.first, pair.second = pair.second, pair.first
    pair.numerator, pair.denominator = pair.denominator, pair.numerator
    pair.side, pair.shift = other_tail(pair.side), -pair.shift
    return pair


cdef inline Share value_at(const Variable* variable, Share place) noexcept nogil:
    """With 1 minus it, for a chance."""
    cdef double width = variable.span.upper - variable.span.lower
    return Share(variable.span.lower + width * place.x, (1 - variable.span.upper) + width * place.y)


cdef inline Share odds_image(const Pair* pair, Share place) noexcept nogil:
    """Much mass can lie within rounding of an edge, so the distances to those round outwards."""
    cdef Bounds span = pair.first.span
    cdef Share value = value_at(pair.second, place)
    cdef double width = span.upper - span.lower
    cdef double nudge = 2 * ROUNDING if pair.rounds_up == (pair.side == BELOW) else -2 * ROUNDING
    value = share_of(pair.numerator * value.x, pair.denominator * value.y)
    return Share(
        (value.x - span.lower * (1 - nudge)) / width,
        (value.y - (1 - span.upper) * (1 + nudge)) / width,
    )


cdef inline double gap_between(const Pair* pair, double own_edge, double edge) noexcept nogil:
    """From an edge of the first to the image of one of the second. It is 0 only if they meet."""
    if pair.measure == Measure.DIFFERENCE:
        return plus(minus(widen(own_edge), widen(edge)), widen(pair.shift)).high
    return minus(
        exact_product(own_edge, pair.numerator), exact_product(edge, pair.denominator)
    ).high / pair.denominator


cdef inline Share image(const Pair* pair, Share place) noexcept nogil:
    """Of a place of the second variable, as a place of the first. It may lie outside."""
    if pair.measure == Measure.ODDS_RATIO and pair.shift != 0:
        return odds_image(pair, place)
    cdef Bounds own = pair.second.span, span = pair.first.span
    cdef double width = span.upper - span.lower
    cdef double slope = pair.numerator / pair.denominator * (own.upper - own.lower)
    cdef double edge = own.lower if place.x < 0.5 else own.upper
    cdef double distance = slope * place.x if place.x < 0.5 else -slope * place.y
    return Share(
        (gap_between(pair, edge, span.lower) + distance) / width,
        -(gap_between(pair, edge, span.upper) + distance) / width,
    )


cdef inline double scaled(Measure measure, Share value) noexcept nogil:
    """On the scale where the measure is a difference."""
    if measure == Measure.DIFFERENCE:
        return value.x
    return log(value.x) if measure == Measure.RATIO else log_odds_of(value)


cdef inline double scaled_at(
    Measure measure, const Variable* variable, double log_odds
) noexcept nogil:
    return scaled(measure, value_at(variable, place_at(log_odds)))


cdef double scaled_spread(Measure measure, const Variable* variable) noexcept nogil:
    if is_point(variable):
        return 0
    cdef double centre = centre_in(variable), spread = spread_in(variable)
    cdef double top = scaled_at(measure, variable, centre + spread)
    return (top - scaled_at(measure, variable, centre - spread)) / 2


cdef inline double scaled_centre(Measure measure, const Variable* variable) noexcept nogil:
    return scaled_at(measure, variable, 0 if is_point(variable) else centre_in(variable))


cdef inline double tolerance_of(const Pair* pair) noexcept nogil:
    return BETA_TOLERANCE if are_betas(pair) else TABLE_TOLERANCE


cdef inline bint are_betas(const Pair* pair) noexcept nogil:
    return pair.first.table == NULL and pair.second.table == NULL


cdef inline Pair over_narrower(Pair pair) noexcept nogil:
    if scaled_spread(pair.measure, pair.first) < scaled_spread(pair.measure, pair.second):
        return reversed_pair(pair)
    return pair


cdef inline Bounds limits_of(const PairLists* lists, Positions at) noexcept nogil:
    """On the scale of differences. Where 0 may meet 0, anything is possible."""
    cdef Measure measure = lists.measure
    cdef Bounds one = lists.first[<Py_ssize_t>at.first].support
    cdef Bounds other = lists.second[<Py_ssize_t>at.second].support
    cdef double low = scaled(measure, share(one.lower)) - scaled(measure, share(other.upper))
    cdef double high = scaled(measure, share(one.upper)) - scaled(measure, share(other.lower))
    return Bounds(-INFINITY if isnan(low) else low, INFINITY if isnan(high) else high)


cdef inline Pair pair_of(const PairLists* lists, Positions at, End end) noexcept nogil:
    """The least member errs towards a greater cdf, and the greatest towards a lesser."""
    cdef const Members* first = lists.first + <Py_ssize_t>at.first
    cdef const Members* second = lists.second + <Py_ssize_t>at.second
    cdef const Variable* one = &first.greatest if end == GREATEST else &first.least
    cdef const Variable* other = &second.least if end == GREATEST else &second.greatest
    return Pair(
        first=one, second=other, measure=lists.measure, side=lists.side, shift=0, numerator=1,
        denominator=1, rounds_up=(end == GREATEST) == (lists.side == ABOVE),
    )
