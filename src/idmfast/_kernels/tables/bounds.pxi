"""Bounds, over all priors, on the probability that a cell's association rate passes a threshold.

Moving strength from a or d of the pooled table [[a, b], [c, d]] to b or c lowers the rate. So the
rate is likeliest to be high with s shared between a and d, and to be low with s between b and c.
The best share is often inside, and is searched for. Arguments: a, b, c, d, s, then the query.

A cell's strength acts through its logarithm, so for a large s the peak can lie a few counts from an
end. A place on an edge is therefore the log of the ratio of its two cells, counted from the start.
"""

# An implication whose doubt is provably below this is reported without quadrature.
cdef double CERTAIN = 1e-9
# The log-odds of a probability whose complement has underflowed.
cdef double SURE_LOG_ODDS = 744

# A rule whose log-odds pass this is sure to ten digits, so its search stops.
cdef double SURE_ENOUGH = 25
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

ctypedef struct EdgeSearch:
    Cells counts
    double s
    double threshold


cdef inline EdgeSearch question_in(Item* item) noexcept nogil:
    cdef const double* x = item.numbers
    return EdgeSearch(counts=Cells(a=x[0], b=x[1], c=x[2], d=x[3]), s=x[4], threshold=x[5])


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
    return max(0.25 * max(least, 1e-12 * unit), 5e-324)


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
    cdef double value = log(max(raised.x, 5e-324)) - log(max(raised.y, 5e-324))
    if value > edge.best_log_odds:
        edge.best, edge.best_log_odds = raised, value
    return value


cdef Share extreme(EdgeSearch question, Tail side, double enough) noexcept nogil:
    """The greatest probability of a side, or the first whose log-odds are `enough`."""
    cdef Cells counts = question.counts
    cdef double s = question.s, lift = lift_of(counts, s)
    cdef double first = counts.a, second = counts.d, least_other = min(counts.b, counts.c)
    if side == BELOW:
        first, second, least_other = counts.b, counts.c, min(counts.a, counts.d)
    if question.threshold == 0 and least_other == 0:
        return share(1)
    first, second = first + lift, second + lift
    cdef Edge edge = Edge(
        counts=counts, s=s, threshold=question.threshold, side=side, first=first, second=second,
        length=log1p(s / first) + log1p(s / second), best=share(0), best_log_odds=-INFINITY,
    )
    # A finite sum is cheap and exact. Other thresholds cost a hundred times as much.
    cdef double spacing = min(0.5 * edge.length, 0.7 if question.threshold == 0 else 1.5)
    if question.threshold != 0 and edge.length < SHORT_EDGE:
        spacing = edge.length
    cdef double precision = 1e-8 if question.threshold == 0 else 2e-5
    find_peak(log_odds_on, &edge, 0, edge.length, PeakSearch(
        spacing=spacing, likely=likely_place(&edge), tolerance=sqrt(precision) * spacing,
        absolute=precision, relative=precision, enough=min(enough, SURE_LOG_ODDS),
    ))
    return edge.best


cdef void association_item(Item* item) noexcept nogil:
    cdef Tail side = (<Tail*>item.context)[0]
    cdef Share most = extreme(question_in(item), side, INFINITY)
    cdef Share opposite = extreme(question_in(item), other_tail(side), INFINITY)
    put_bounds(item, ordered(opposite.y, most.x))


def association(tuple cells, s, threshold, Tail side):
    cdef Batch batch = Batch((), (*cells, s, threshold), (None, None))
    batch.context = &side
    return batch.by_items(association_item, 3e5 if np.any(threshold) else 3e4)


cdef inline Share beyond_mean(double a, double b, double deviations) noexcept nogil:
    """The point that many deviations above the mean of Beta(a, b), kept within [0, 1]."""
    cdef Share mean = share_of(a, b)
    cdef double step = deviations * sqrt(mean.x) * sqrt(mean.y / (a + b + 1))
    step = min(max(step, -mean.x), mean.y)
    return Share(mean.x + step, mean.y - step)


cdef bint is_plainly_hopeless(EdgeSearch question, double tail) noexcept nogil:
    """As `rate_bound` shows, but with Cantelli's inequality in place of the quantiles."""
    cdef Cells x = question.counts
    cdef double a = x.a + 0.5 * question.s, d = x.d + 0.5 * question.s
    cdef double deviations = sqrt((1 - tail) / tail)
    cdef Share row = beyond_mean(a + x.b, x.c + d, -deviations)
    cdef double first = beyond_mean(a, x.b, -deviations).x
    cdef double second = beyond_mean(x.c, d, deviations).x
    return rate_at(row.x, row.y, first, second) > question.threshold + 1e-12


cdef void screen_item(Item* item) noexcept nogil:
    cdef EdgeSearch question = question_in(item)
    cdef double s = question.s, threshold = question.threshold, guarantee = item.numbers[6]
    cdef double doubt = min(CERTAIN, 1 - guarantee)
    # One prior under which the rate is high too often settles a hopeless rule.
    cdef double tail = (<double*>item.context)[0]
    item.out[0][0] = -1
    if is_plainly_hopeless(question, tail):
        return
    cdef Cut cut = cut_of(question.counts, 0.5 * s, 0.5 * s, ABOVE)
    if rate_bound(&cut, threshold, ABOVE, tail) > threshold:
        return
    item.out[0][0] = 0
    # A rule is certain if it holds with each Beta at its worst over all priors. A negative rate
    # rises towards 0 with the chance of the first row.
    cut = cut_of(question.counts, s, s, ABOVE)
    cut.row = cut_of(question.counts, s, 0, ABOVE).row
    if rate_bound(&cut, threshold, BELOW, doubt / 3) < threshold:
        item.out[0][0] = 1 - doubt


def screen_rules(tuple cells, s, threshold, guarantee):
    """For P(rate < threshold <= 0): -1 if its lower bound surely misses the guarantee, a number
    just under that bound if it is nearly 1, and otherwise 0.
    """
    # All three Betas avoid a tail of this size with probability 1 - guarantee.
    cdef double tail = 1 - (1 - guarantee) ** (1.0 / 3)
    cdef Batch batch = Batch((), (*cells, s, threshold, guarantee), (None,))
    batch.context = &tail
    return batch.by_items(screen_item, 1000)


cdef void rule_item(Item* item) noexcept nogil:
    cdef EdgeSearch question = question_in(item)
    cdef double upper, guarantee = item.numbers[6]
    cdef double hopeless = log((1 - guarantee) / guarantee) + 1e-9
    cdef double lower = extreme(question, ABOVE, hopeless).y
    if lower < guarantee:
        put_bounds(item, Bounds(0, 0))
        return
    upper = extreme(question, BELOW, SURE_ENOUGH).x
    put_bounds(item, ordered(lower, 1 if upper > 1 - 1e-10 else upper))


def rule_bounds(tuple cells, s, threshold, guarantee):
    """Bounds on P(rate < threshold); zeros as soon as the lower is seen to miss the guarantee."""
    return Batch((), (*cells, s, threshold, guarantee), (None, None)).by_items(rule_item, 3e5)
