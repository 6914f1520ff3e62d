"""Bounds, over all priors, on the probability that a cell's association rate passes a threshold.

Moving strength from a or d of the pooled table [[a, b], [c, d]] to b or c lowers the rate. So the
rate is likeliest to be high with s shared between a and d, and to be low with s between b and c.
The best share is often inside, and is searched for. Arguments: a, b, c, d, s, then the query.
"""

from libc.math cimport INFINITY, log

from idmfast._kernels.batch cimport Batch, Item, ordered, put_bounds
from idmfast._kernels.beta cimport Beta, Share, beta_of, flipped, share
from idmfast._kernels.rate cimport Cut, rate_bound, rate_tails
from idmfast._kernels.search cimport Search, find_peak
from idmfast._kernels.wide cimport Wide, exact_sum, plus, wide

# An implication whose doubt is provably below this is reported without quadrature.
cdef double CERTAIN = 1e-9

ctypedef struct Edge:
    const double* cells  # a, b, c, d and s
    double threshold
    bint high  # s goes to a and d, and raises P(rate > threshold); else to b and c
    Share best  # the probability that this edge raises, and 1 minus it
    double best_log_odds


cdef Cut cut_of(const double* x, double a, double b, double c, double d, bint high) noexcept nogil:
    """With these strengths added. Where zeros meet, the edge's own cells vanish last."""
    cdef Wide first = exact_sum(x[0], a), second = exact_sum(x[1], b)
    cdef Wide third = exact_sum(x[2], c), fourth = exact_sum(x[3], d)
    cdef Beta zero = beta_of(wide(0), wide(1)), one = beta_of(wide(1), wide(0))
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


cdef inline Cut cut_on(const Edge* edge, double part) noexcept nogil:
    cdef double one = edge.cells[4] * part, other = edge.cells[4] * (1 - part)
    if edge.high:
        return cut_of(edge.cells, one, 0, 0, other, True)
    return cut_of(edge.cells, 0, one, other, 0, False)


cdef double log_odds_on(double part, void* context) noexcept nogil:
    """Log-odds resolve both tails, so the search can work on either."""
    cdef Edge* edge = <Edge*>context
    cdef Cut cut = cut_on(edge, part)
    cdef Share raised = rate_tails(&cut, edge.threshold)
    if not edge.high:
        raised = flipped(raised)
    cdef double value = log(max(raised.x, 5e-324)) - log(max(raised.y, 5e-324))
    if value > edge.best_log_odds:
        edge.best, edge.best_log_odds = raised, value
    return value


cdef Share extreme(const double* x, double threshold, bint high, double enough) noexcept nogil:
    """The greatest probability along an edge, or the first whose log-odds are `enough`."""
    cdef Edge edge = Edge(x, threshold, high, share(0), -INFINITY)
    cdef double mine = min(x[0], x[3]) if high else min(x[1], x[2])
    cdef double theirs = min(x[1], x[2]) if high else min(x[0], x[3])
    if threshold == 0 and theirs == 0:
        return share(1)
    cdef Search search = Search(9, 3e-5, min(enough, 744))
    if threshold != 0:
        # Beside large counts, s bends the curve too little for more points to tell anything.
        search = Search(3 if mine > 10 * x[4] else 5, 3e-3, search.enough)
    find_peak(log_odds_on, &edge, 0, 1, search)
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
    # A rule is certain if it holds with each Beta at its worst over all priors.
    cut = cut_of(x, s, 0, 0, s, True)
    cut.row = cut_of(x, 0, 0, 0, s, True).row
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
