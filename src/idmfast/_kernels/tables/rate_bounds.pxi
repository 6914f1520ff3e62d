"""Bounds, over all priors, on the probability that a cell's association rate passes a threshold.

Moving strength from a or d of the pooled table [[a, b], [c, d]] to b or c lowers the rate. So the
rate is likeliest to be high with s shared between a and d, and to be low with s between b and c.
The best share is often inside, and is searched for.

A cell's strength acts through its logarithm, so for a large s the peak can lie a few counts from an
end. A place on an edge is therefore the log of the ratio of its two cells, counted from the start.
"""

# The log-odds of a probability whose complement has underflowed.
cdef double SURE_LOG_ODDS = 744
cdef double LEAST_DOUBLE = 5e-324
# On an edge this short no cell grows by a tenth, and its ends are grid enough.
cdef double SHORT_EDGE = 0.1

ctypedef struct Cells:
    double a, b, c, d

# The priors with s shared between a and d (ABOVE), or between b and c (BELOW). They are those that
# make the rate likeliest to lie on that side of the threshold.
ctypedef struct Edge:
    Cells counts
    double s
    double threshold
    Tail side
    double first, second  # the counts of the edge's two cells, lifted off zero
    double length  # the place at which the first cell has all of s
    Share best  # the probability of the edge's side, and 1 minus it
    double best_log_odds

ctypedef struct RateQuery:
    Cells counts
    double s
    double threshold


cdef Cut cut_of(Cells counts, double one, double other, Tail side) noexcept nogil:
    """With these strengths on the two cells of an edge. Where zeros meet, those vanish last."""
    cdef Cells added = Cells(a=one, b=0, c=0, d=other)
    if side == BELOW:
        added = Cells(a=0, b=one, c=other, d=0)
    cdef DoubleDouble a = exact_sum(counts.a, added.a), b = exact_sum(counts.b, added.b)
    cdef DoubleDouble c = exact_sum(counts.c, added.c), d = exact_sum(counts.d, added.d)
    cdef Beta at_zero = beta_of(widen(0), widen(1)), at_one = beta_of(widen(1), widen(0))
    cdef Cut cut = Cut(
        row=beta_of(plus(a, b), plus(c, d)), first=beta_of(a, b), second=beta_of(c, d)
    )
    if a.high == 0 and (b.high == 0 or c.high == 0):
        cut.first = at_one if side == ABOVE else at_zero
    if c.high == 0 and d.high == 0:
        cut.second = at_zero if side == ABOVE else at_one
    return cut


cdef double lift_of(Cells counts, double s) noexcept nogil:
    """Below this strength, the probability is linear in what an empty cell receives.

    The scale is one observation, unless s or a count is less. A strength of 1e-12 of that moves
    no probability by more than 1e-9, so lesser counts need not be resolved.
    """
    cdef double count, unit = min(s, 1.0), least = unit
    for count in (counts.a, counts.b, counts.c, counts.d):
        if count > 0:
            least = min(least, count)
    return max(0.25 * max(least, 1e-12 * unit), LEAST_DOUBLE)


cdef inline double strength_at(double place, double own, double other, double s) noexcept nogil:
    """What a cell receives at this distance from the end where it has none."""
    return own * expm1(place) / (1 + own / (other + s) * exp(place))


cdef Cut cut_on(const Edge* edge, double place) noexcept nogil:
    cdef double s = edge.s, one = strength_at(place, edge.first, edge.second, s)
    cdef double other = s - one
    if other < one:  # the smaller part is the exact one
        other = strength_at(edge.length - place, edge.second, edge.first, s)
        one = s - other
    return cut_of(edge.counts, one, other, edge.side)


cdef double likely_place(const Edge* edge) noexcept nogil:
    """Where the peak lies for large counts, which can make it too narrow for any grid.

    The rate is symmetric in b and c, and its sign in a and d, so there those two are level.
    Otherwise the rate of the mean table is greatest at a = sqrt(b c).
    """
    cdef double s = edge.s, one = 0.5 * (edge.second - edge.first + s)
    if edge.side == ABOVE and edge.threshold != 0:
        one = sqrt(edge.counts.b) * sqrt(edge.counts.c) - edge.counts.a
    one = min(max(one, 0.0), s)
    return log1p(one / edge.first) + log1p(one / (edge.second + (s - one)))


cdef double log_odds_on(double place, void* context) noexcept nogil:
    """Log-odds resolve both tails, so the search can work on either."""
    cdef Edge* edge = <Edge*>context
    cdef Cut cut = cut_on(edge, place)
    cdef Share raised = rate_tails(&cut, edge.threshold)
    if edge.side == BELOW:
        raised = flipped(raised)
    cdef double value = log(max(raised.x, LEAST_DOUBLE)) - log(max(raised.y, LEAST_DOUBLE))
    if value > edge.best_log_odds:
        edge.best, edge.best_log_odds = raised, value
    return value


cdef Share greatest_chance(RateQuery query, Tail side, double enough) noexcept nogil:
    """The greatest probability of a side, or the first whose log-odds are `enough`."""
    cdef Cells counts = query.counts
    cdef double s = query.s, lift = lift_of(counts, s)
    cdef double first = counts.a, second = counts.d, least_other = min(counts.b, counts.c)
    if side == BELOW:
        first, second, least_other = counts.b, counts.c, min(counts.a, counts.d)
    if query.threshold == 0 and least_other == 0:
        return share(1)
    first, second = first + lift, second + lift
    cdef Edge edge = Edge(
        counts=counts, s=s, threshold=query.threshold, side=side, first=first, second=second,
        length=log1p(s / first) + log1p(s / second), best=share(0), best_log_odds=-INFINITY,
    )
    # A finite sum is cheap and exact. Other thresholds cost a hundred times as much.
    cdef double spacing = min(0.5 * edge.length, 0.7 if query.threshold == 0 else 1.5)
    if query.threshold != 0 and edge.length < SHORT_EDGE:
        spacing = edge.length
    cdef double precision = 1e-8 if query.threshold == 0 else 2e-5
    find_peak(log_odds_on, &edge, 0, edge.length, PeakSearch(
        spacing=spacing, likely=likely_place(&edge), tolerance=sqrt(precision) * spacing,
        absolute=precision, relative=precision, enough=min(enough, SURE_LOG_ODDS),
    ))
    return edge.best


cdef void association_item(Item* item) noexcept nogil:
    cdef RateQuery query = (<RateQuery*>item.inputs)[0]
    cdef Tail side = (<Tail*>item.context)[0]
    cdef Share most = greatest_chance(query, side, INFINITY)
    cdef Share opposite = greatest_chance(query, other_tail(side), INFINITY)
    put_bounds(item, ordered(opposite.y, most.x))


def association(tuple cells, s, threshold, Tail side):
    cdef Batch batch = Batch((), (*cells, s, threshold), (None, None))
    batch.context = &side
    return batch.by_items(association_item, 3e5 if np.any(threshold) else 3e4)
