"""Bounds, over all priors, on the probability that a cell's association rate passes a threshold.

Moving strength from a or d of the pooled table [[a, b], [c, d]] to b or c lowers the rate. So the
rate is likeliest to be high with s shared between a and d, and to be low with s between b and c.
The best share is often inside, and is searched for. Arguments: a, b, c, d, s, then the query.

A cell's strength acts through its logarithm, so for a large s the peak can lie a few counts from an
end. A place on an edge is therefore the log of the ratio of its two cells, counted from the start.
"""

from libc.math cimport INFINITY, exp, expm1, log, log1p, sqrt

from idmfast._kernels.runtime.batch cimport Batch, Item, ordered, put_bounds
from idmfast._kernels.special.beta cimport Beta, Share, beta_of, flipped, share
from idmfast._kernels.special.double_double cimport DoubleDouble, exact_sum, plus, widen
from idmfast._kernels.special.search cimport PeakSearch, find_peak
from idmfast._kernels.tables.rate cimport Cut, rate_bound, rate_tails

# An implication whose doubt is provably below this is reported without quadrature.
cdef double CERTAIN = 1e-9
# The log-odds of a probability whose complement has underflowed.
cdef double SURE_LOG_ODDS = 744

ctypedef struct Edge:
    const double* cells  # a, b, c, d and s
    double threshold
    bint high  # s goes to a and d, and raises P(rate > threshold); else to b and c
    double first, second  # the counts of the edge's two cells, lifted off zero
    double length  # the place at which the first cell has all of s
    Share best  # the probability that this edge raises, and 1 minus it
    double best_log_odds


cdef Cut cut_of(const double* x, double a, double b, double c, double d, bint high) noexcept nogil:
    """With these strengths added. Where zeros meet, the edge's own cells vanish last."""
    cdef DoubleDouble first = exact_sum(x[0], a), second = exact_sum(x[1], b)
    cdef DoubleDouble third = exact_sum(x[2], c), fourth = exact_sum(x[3], d)
    cdef Beta zero = beta_of(widen(0), widen(1)), one = beta_of(widen(1), widen(0))
    cdef Cut cut = Cut(
        beta_of(plus(first, second), plus(third, fourth)),
        beta_of(first, second),
        beta_of(third, fourth),
    )
    if first.high == 0 and (second.high == 0 or third.high == 0):
        cut.first = one if high else zero
    if third.high == 0 and fourth.high == 0:
        cut.second = zero if high else one
    return cut


cdef double lift_of(const double* x) noexcept nogil:
    """Below this strength, the probability is linear in what an empty cell receives.

    The scale is one observation, unless s or a count is less. A strength of 1e-12 of that moves
    no probability by more than 1e-9, so lesser counts need not be resolved.
    """
    cdef double unit = min(x[4], 1.0), least = unit
    cdef int cell
    for cell in range(4):
        if x[cell] > 0:
            least = min(least, x[cell])
    return max(0.25 * max(least, 1e-12 * unit), 5e-324)


cdef inline double strength_at(double place, double own, double other, double s) noexcept nogil:
    """What a cell receives at this distance from the end where it has none."""
    return own * expm1(place) / (1 + own / (other + s) * exp(place))


cdef Cut cut_on(const Edge* edge, double place) noexcept nogil:
    cdef double s = edge.cells[4], one = strength_at(place, edge.first, edge.second, s)
    cdef double other = s - one
    if other < one:  # the smaller part is the exact one
        other = strength_at(edge.length - place, edge.second, edge.first, s)
        one = s - other
    if edge.high:
        return cut_of(edge.cells, one, 0, 0, other, True)
    return cut_of(edge.cells, 0, one, other, 0, False)


cdef double likely_place(const Edge* edge) noexcept nogil:
    """Where the peak lies for large counts, which can make it too narrow for any grid.

    The rate is symmetric in b and c, and its sign in a and d, so there those two are level.
    Otherwise the rate of the mean table is greatest at a = sqrt(b c).
    """
    cdef const double* x = edge.cells
    cdef double s = x[4], one = 0.5 * (edge.second - edge.first + s)
    if edge.high and edge.threshold != 0:
        one = sqrt(x[1]) * sqrt(x[2]) - x[0]
    one = min(max(one, 0.0), s)
    return log1p(one / edge.first) + log1p(one / (edge.second + (s - one)))


cdef double log_odds_on(double place, void* context) noexcept nogil:
    """Log-odds resolve both tails, so the search can work on either."""
    cdef Edge* edge = <Edge*>context
    cdef Cut cut = cut_on(edge, place)
    cdef Share raised = rate_tails(&cut, edge.threshold)
    if not edge.high:
        raised = flipped(raised)
    cdef double value = log(max(raised.x, 5e-324)) - log(max(raised.y, 5e-324))
    if value > edge.best_log_odds:
        edge.best, edge.best_log_odds = raised, value
    return value


cdef Share extreme(const double* x, double threshold, bint high, double enough) noexcept nogil:
    """The greatest probability along an edge, or the first whose log-odds are `enough`."""
    if threshold == 0 and (min(x[1], x[2]) if high else min(x[0], x[3])) == 0:
        return share(1)
    cdef double s = x[4], lift = lift_of(x)
    cdef double first = (x[0] if high else x[1]) + lift, second = (x[3] if high else x[2]) + lift
    cdef Edge edge = Edge(
        cells=x, threshold=threshold, high=high, first=first, second=second,
        length=log1p(s / first) + log1p(s / second), best=share(0), best_log_odds=-INFINITY,
    )
    # A finite sum is cheap and exact. Other thresholds take milliseconds, and are good to 1e-6.
    cdef double spacing = min(0.5 * edge.length, 0.7 if threshold == 0 else 1.5)
    cdef double precision = 1e-8 if threshold == 0 else 2e-5
    find_peak(log_odds_on, &edge, 0, edge.length, PeakSearch(
        spacing=spacing, likely=likely_place(&edge), tolerance=sqrt(precision) * spacing,
        absolute=precision, relative=precision, enough=min(enough, SURE_LOG_ODDS),
    ))
    return edge.best


cdef void association_item(Item* item) noexcept nogil:
    cdef Share above = extreme(item.numbers, item.numbers[5], True, INFINITY)
    cdef Share below = extreme(item.numbers, item.numbers[5], False, INFINITY)
    if (<bint*>item.context)[0]:
        put_bounds(item, ordered(below.y, above.x))
    else:
        put_bounds(item, ordered(above.y, below.x))


def association(tuple cells, s, threshold, bint above, bint any_threshold):
    cdef Batch batch = Batch((), (*cells, s, threshold), (None, None))
    batch.context = &above
    return batch.by_items(association_item, 1e7 if any_threshold else 3e4)


cdef void screen_item(Item* item) noexcept nogil:
    cdef const double* x = item.numbers
    cdef double s = x[4], threshold = x[5], guarantee = x[6]
    # One prior under which the rate is high too often settles a hopeless rule.
    cdef Cut cut = cut_of(x, 0.5 * s, 0, 0, 0.5 * s, True)
    item.out[0][0] = 0
    if rate_bound(&cut, threshold, True, 1 - (1 - guarantee) ** (1.0 / 3)) > threshold:
        item.out[0][0] = -1
        return
    # A rule is certain if it holds with each Beta at its worst over all priors. A negative rate
    # rises towards 0 with the chance of the first row.
    cut = cut_of(x, s, 0, 0, s, True)
    cut.row = cut_of(x, s, 0, 0, 0, True).row
    if rate_bound(&cut, threshold, False, min(CERTAIN, 1 - guarantee) / 3) < threshold:
        item.out[0][0] = 1 - min(CERTAIN, 1 - guarantee)


def screen_rules(tuple cells, s, threshold, guarantee):
    """For P(rate < threshold <= 0): -1 if its lower bound surely misses the guarantee, a number
    just under that bound if it is nearly 1, and otherwise 0.
    """
    return Batch((), (*cells, s, threshold, guarantee), (None,)).by_items(screen_item, 3000)


cdef void rule_item(Item* item) noexcept nogil:
    cdef double threshold = item.numbers[5], guarantee = item.numbers[6]
    cdef double hopeless = log((1 - guarantee) / guarantee) + 1e-9
    cdef Share above = extreme(item.numbers, threshold, True, hopeless)
    if above.y < guarantee:
        item.out[0][0] = item.out[1][0] = 0
    else:
        put_bounds(item, ordered(above.y, extreme(item.numbers, threshold, False, 25).x))
        if item.out[1][0] > 1 - 1e-10:  # the search stopped there
            item.out[1][0] = 1


def rule_bounds(tuple cells, s, threshold, guarantee):
    """Bounds on P(rate < threshold); zeros as soon as the lower is seen to miss the guarantee."""
    return Batch((), (*cells, s, threshold, guarantee), (None, None)).by_items(rule_item, 1e7)
