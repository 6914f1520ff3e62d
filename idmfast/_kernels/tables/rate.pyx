"""The association rate of the first cell of a 2 x 2 table, under one Dirichlet.

rate + 1 = X / (p X + (1 - p) Y). So the rate exceeds a threshold r when Y < k X, where
k = (1 - r odds(p)) / (1 + r). At r = 0 that is X > Y; otherwise we integrate over p.
"""

from libc.math cimport NAN, exp, expm1, fabs, hypot, log, log1p

from idmfast._kernels.special.beta cimport beta_quantile, beta_tails, flipped, share
from idmfast._kernels.special.beta_integral cimport (
    Hints,
    Node,
    centre_of,
    integrate_beta,
    last_point,
    spread_of,
)
from idmfast._kernels.special.beta_pair cimport SMOOTH_FROM, Line, above_line, beta_order

cdef double TOLERANCE = 1e-6
# For a negative threshold, k grows with the odds of p. Beyond these odds, P(Y > k X) rests on the
# far left of X alone, and falls as k^-a. Tiny parameters keep that from being negligible.
cdef double LAST_ODDS = 1e200

ctypedef struct Question:
    const Cut* cut
    double threshold
    bint above


cdef double given_odds(const Cut* cut, double r, bint above, double odds) noexcept nogil:
    cdef double k = min((1 - r * odds) / (1 + r), 1e300), short_of_one = r * (1 + odds) / (1 + r)
    if not k > 1e-300:
        return not above
    if above:
        return above_line(&cut.first, &cut.second, Line(1 / k, 0, -short_of_one / k), TOLERANCE)
    return above_line(&cut.second, &cut.first, Line(k, 0, short_of_one), TOLERANCE)


cdef double given_far_odds(const Question* question, double log_fall) noexcept nogil:
    """Where P(Y > k X) is exp(log_fall) times what it is at the last odds."""
    cdef double below = given_odds(question.cut, question.threshold, False, LAST_ODDS)
    if not question.above:
        return below * exp(log_fall)
    return given_odds(question.cut, question.threshold, True, LAST_ODDS) - below * expm1(log_fall)


cdef inline double log_fall_at(const Cut* cut, Share row) noexcept nogil:
    return -cut.first.a.high * (log(row.x) - log(row.y) - log(LAST_ODDS))


cdef double given_row(const Node* node, void* context) noexcept nogil:
    cdef const Question* question = <Question*>context
    cdef double odds = node.point.x / node.point.y
    if odds > LAST_ODDS and question.threshold < 0:
        return given_far_odds(question, log_fall_at(question.cut, node.point))
    return given_odds(question.cut, question.threshold, question.above, min(odds, LAST_ODDS))


cdef double log_spread(const Beta* beta) noexcept nogil:
    return spread_of(beta) * centre_of(beta).y


cdef Hints hints_for(const Cut* cut, double r) noexcept nogil:
    """The weight climbs where k passes the typical Y / X."""
    cdef double typical = centre_of(&cut.second).x / centre_of(&cut.first).x
    cdef double odds = (1 - (1 + r) * typical) / r
    cdef Share row = centre_of(&cut.row)
    cdef double width = hypot(log_spread(&cut.first), log_spread(&cut.second)) * typical
    return Hints(
        TOLERANCE, -log(r) if r > 0 else NAN, log(odds) if odds > 0 else NAN,
        width * (1 + r) / (fabs(r) * max(odds, row.x / row.y)),
        min(cut.first.a.high, cut.first.b.high, cut.second.a.high, cut.second.b.high)
        >= SMOOTH_FROM,
    )


cdef double one_side(const Cut* cut, double threshold, bint above) noexcept nogil:
    cdef Question question = Question(cut, threshold, above)
    cdef Node end = Node(last_point(), 0, False)
    cdef double total = 0, beyond = beta_tails(&cut.row, end.point).x
    if beyond:
        total += beyond * given_row(&end, &question)
    end.point = flipped(end.point)
    beyond = beta_tails(&cut.row, end.point).y
    if beyond and threshold > 0:
        total += beyond * given_row(&end, &question)
    elif beyond:  # further out, the log-odds of p are exponential, which averages the fall
        total += beyond * given_far_odds(
            &question, log_fall_at(cut, end.point) - log1p(cut.first.a.high / cut.row.b.high)
        )
    if cut.row.a.high and cut.row.b.high:
        total += integrate_beta(&cut.row, given_row, &question, hints_for(cut, threshold))
    return min(total, 1.0)


cdef inline double rate_at(double p, double rest, double x, double y) noexcept nogil:
    return rest * (x - y) / (p * x + rest * y)


cdef Share rate_tails(const Cut* cut, double threshold) noexcept nogil:
    """P(rate > threshold) and P(rate < threshold). The smaller is integrated."""
    if threshold == 0:
        return beta_order(&cut.first, &cut.second)
    if threshold <= -1 or cut.first.a.high == 0:
        return share(threshold <= -1)
    cdef Share row = centre_of(&cut.row)
    cdef bint above = threshold > rate_at(
        row.x, row.y, centre_of(&cut.first).x, centre_of(&cut.second).x
    )
    cdef double tail = one_side(cut, threshold, above)
    if tail > 0.9:
        above = not above
        tail = one_side(cut, threshold, above)
    return share(tail) if above else flipped(share(tail))


cdef double rate_bound(const Cut* cut, double threshold, bint above, double tail) noexcept nogil:
    """The least (`above`) or greatest rate that matters to the threshold, once each of the three
    Betas has lost this much of its adverse tail. The rate is monotone in each.
    """
    cdef Share low = share(tail), high = flipped(low)
    cdef Share row = beta_quantile(&cut.row, high if above == (threshold > 0) else low)
    return rate_at(
        row.x, row.y, beta_quantile(&cut.first, low if above else high).x,
        beta_quantile(&cut.second, high if above else low).x,
    )
