"""Whether a rule holds: that its cell's rate is below a threshold, with a guaranteed probability.

A cheap screen settles most rules. The others get the search of `rate_bounds.pxi`.
"""

# A rule whose doubt is provably below this is reported without quadrature.
cdef double CERTAIN = 1e-9
# A rule whose log-odds pass this is sure to ten digits, so its search stops.
cdef double SURE_ENOUGH = 25
cdef double HOPELESS = -1, UNDECIDED = 0  # verdicts of the screen

ctypedef struct RuleQuery:
    RateQuery rate
    double guarantee


cdef double rate_bound(const Cut* cut, double threshold, Tail side, double tail) noexcept nogil:
    """The least (for ABOVE) or greatest rate that matters to the threshold, once each of the three
    Betas has lost this much of its adverse tail. The rate is monotone in each.
    """
    cdef Share low = share(tail), high = flipped(low)
    cdef bint above = side == ABOVE
    cdef Share row = beta_quantile(&cut.row, high if above == (threshold > 0) else low)
    return rate_at(
        row.x, row.y, beta_quantile(&cut.first, low if above else high).x,
        beta_quantile(&cut.second, high if above else low).x,
    )


cdef inline Share beyond_mean(double a, double b, double deviations) noexcept nogil:
    """The point that many deviations above the mean of Beta(a, b), kept within [0, 1]."""
    cdef Share mean = share_of(a, b)
    cdef double step = deviations * sqrt(mean.x) * sqrt(mean.y / (a + b + 1))
    step = min(max(step, -mean.x), mean.y)
    return Share(mean.x + step, mean.y - step)


cdef bint is_plainly_hopeless(RateQuery query, double tail) noexcept nogil:
    """As `rate_bound` shows, but with Cantelli's inequality in place of the quantiles."""
    cdef Cells x = query.counts
    cdef double a = x.a + 0.5 * query.s, d = x.d + 0.5 * query.s
    cdef double deviations = sqrt((1 - tail) / tail)
    cdef Share row = beyond_mean(a + x.b, x.c + d, -deviations)
    cdef double first = beyond_mean(a, x.b, -deviations).x
    cdef double second = beyond_mean(x.c, d, deviations).x
    return rate_at(row.x, row.y, first, second) > query.threshold + 1e-12


cdef double screened(RateQuery query, double guarantee, double tail) noexcept nogil:
    cdef double s = query.s, threshold = query.threshold, doubt = min(CERTAIN, 1 - guarantee)
    # One prior under which the rate is high too often settles a hopeless rule.
    if is_plainly_hopeless(query, tail):
        return HOPELESS
    cdef Cut cut = cut_of(query.counts, 0.5 * s, 0.5 * s, ABOVE)
    if rate_bound(&cut, threshold, ABOVE, tail) > threshold:
        return HOPELESS
    # A rule is certain if it holds with each Beta at its worst over all priors. A negative rate
    # rises towards 0 with the chance of the first row.
    cut = cut_of(query.counts, s, s, ABOVE)
    cut.row = cut_of(query.counts, s, 0, ABOVE).row
    return 1 - doubt if rate_bound(&cut, threshold, BELOW, doubt / 3) < threshold else UNDECIDED


cdef void screen_item(Item* item) noexcept nogil:
    cdef const RuleQuery* rule = <RuleQuery*>item.inputs
    only_output(item)[0] = screened(rule.rate, rule.guarantee, (<double*>item.context)[0])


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
    cdef const RuleQuery* rule = <RuleQuery*>item.inputs
    cdef double upper, guarantee = rule.guarantee
    cdef double hopeless = log((1 - guarantee) / guarantee) + 1e-9
    cdef double lower = greatest_chance(rule.rate, ABOVE, hopeless).y
    if lower < guarantee:
        put_bounds(item, Bounds(0, 0))
        return
    upper = greatest_chance(rule.rate, BELOW, SURE_ENOUGH).x
    put_bounds(item, ordered(lower, 1 if upper > 1 - 1e-10 else upper))


def rule_bounds(tuple cells, s, threshold, guarantee):
    """Bounds on P(rate < threshold); zeros as soon as the lower is seen to miss the guarantee."""
    return Batch((), (*cells, s, threshold, guarantee), (None, None)).by_items(rule_item, 3e5)
