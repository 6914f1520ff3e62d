"""The association rate of the first cell of a 2 x 2 table, under one Dirichlet.

rate + 1 = X / (p X + (1 - p) Y). So the rate exceeds a threshold r when Y < k X, where
k = (1 - r odds(p)) / (1 + r). At r = 0 that is X > Y; otherwise `rate_series.pxi` is quick.
For the extreme counts that it declines, we integrate that probability over p.
"""

# A Dirichlet over [[a, b], [c, d]], cut into three independent Betas.
ctypedef struct Cut:
    Beta row  # p, the chance of the first row
    Beta first  # X, the chance of the first column within it
    Beta second  # Y, the same within the second row

cdef double INTEGRAL_TOLERANCE = 1e-6  # of both; their Kronrod values are far better than that
cdef double MISLED = 0.9  # a tail above this would cost the other a digit, so that is integrated
# For a negative threshold, k grows with the odds of p. Beyond these odds, P(Y > k X) rests on the
# far left of X alone, and falls as k^-a. Tiny parameters keep that from being negligible.
cdef double LAST_ODDS = 1e200

ctypedef struct TailQuery:
    const Cut* cut
    double threshold
    Tail side


cdef inline double rate_at(double p, double rest, double x, double y) noexcept nogil:
    """`rest` is 1 - p."""
    return rest * (x - y) / (p * x + rest * y)


cdef double given_odds(const Cut* cut, double r, Tail side, double odds) noexcept nogil:
    cdef double k = min((1 - r * odds) / (1 + r), 1e300), short_of_one = r * (1 + odds) / (1 + r)
    if not k > 1e-300:
        return side == BELOW
    if side == ABOVE:
        return above_line(&cut.first, &cut.second, Line(
            slope=1 / k, at_zero=0, short_of_one=-short_of_one / k
        ), INTEGRAL_TOLERANCE)
    return above_line(&cut.second, &cut.first, Line(
        slope=k, at_zero=0, short_of_one=short_of_one
    ), INTEGRAL_TOLERANCE)


cdef double given_far_odds(const TailQuery* query, double log_fall) noexcept nogil:
    """Where P(Y > k X) is exp(log_fall) times what it is at the last odds."""
    cdef double below = given_odds(query.cut, query.threshold, BELOW, LAST_ODDS)
    if query.side == BELOW:
        return below * exp(log_fall)
    return given_odds(query.cut, query.threshold, ABOVE, LAST_ODDS) - below * expm1(log_fall)


cdef inline double log_fall_at(const Cut* cut, Share row) noexcept nogil:
    return -cut.first.a.high * (log(row.x) - log(row.y) - log(LAST_ODDS))


cdef double given_row(const Node* node, void* context) noexcept nogil:
    cdef const TailQuery* query = <TailQuery*>context
    cdef double odds = node.point.x / node.point.y
    if odds > LAST_ODDS and query.threshold < 0:
        return given_far_odds(query, log_fall_at(query.cut, node.point))
    return given_odds(query.cut, query.threshold, query.side, min(odds, LAST_ODDS))


cdef double log_spread(const Beta* beta) noexcept nogil:
    return spread_of(beta) * centre_of(beta).y


cdef Hints hints_for(const Cut* cut, double r) noexcept nogil:
    """The weight climbs where k passes the typical Y / X."""
    cdef double typical = centre_of(&cut.second).x / centre_of(&cut.first).x
    cdef double odds = (1 - (1 + r) * typical) / r
    cdef Share row = centre_of(&cut.row)
    cdef double width = hypot(log_spread(&cut.first), log_spread(&cut.second)) * typical
    return Hints(
        tolerance=INTEGRAL_TOLERANCE, kink=-log(r) if r > 0 else NAN,
        step=log(odds) if odds > 0 else NAN,
        width=width * (1 + r) / (fabs(r) * max(odds, row.x / row.y)),
        smooth=are_smooth(&cut.first, &cut.second),
    )


cdef double by_nested_integrals(const Cut* cut, double threshold, Tail side) noexcept nogil:
    cdef TailQuery query = TailQuery(cut=cut, threshold=threshold, side=side)
    cdef Node end = Node(point=last_point(), offset=0, is_close=False)
    cdef double total = 0, beyond = beta_tails(&cut.row, end.point).x
    if beyond:
        total += beyond * given_row(&end, &query)
    end.point = flipped(end.point)
    beyond = beta_tails(&cut.row, end.point).y
    if beyond and threshold > 0:
        total += beyond * given_row(&end, &query)
    elif beyond:  # further out, the log-odds of p are exponential, which averages the fall
        total += beyond * given_far_odds(
            &query, log_fall_at(cut, end.point) - log1p(cut.first.a.high / cut.row.b.high)
        )
    if cut.row.a.high and cut.row.b.high:
        total += integrate_beta(&cut.row, given_row, &query, hints_for(cut, threshold))
    return min(total, 1.0)


cdef double one_side(const Cut* cut, double threshold, Tail side) noexcept nogil:
    cdef double a = cut.first.a.high, b = cut.first.b.high, c = cut.second.a.high
    cdef Beta fourth_cell
    if cut.row.a.high == 0 or cut.row.b.high == 0:
        return by_nested_integrals(cut, threshold, side)  # of which one is left
    if b == 0 or c == 0:  # the rate is the odds of the fourth cell
        fourth_cell = beta_of(cut.second.b, plus(cut.row.a, cut.second.a))
        return tail_of(beta_tails(&fourth_cell, share_of(threshold, 1)), side)
    cdef double tail = tail_by_series(cross_term(a, b, c), cut.second.b.high, threshold, side)
    return tail if tail == tail else by_nested_integrals(cut, threshold, side)


cdef Share rate_tails(const Cut* cut, double threshold) noexcept nogil:
    """P(rate > threshold) and P(rate < threshold). The smaller is integrated."""
    if threshold == 0:
        return beta_order(&cut.first, &cut.second)
    if threshold <= -1 or cut.first.a.high == 0:
        return share(threshold <= -1)
    cdef Share row = centre_of(&cut.row)
    cdef double typical = rate_at(row.x, row.y, centre_of(&cut.first).x, centre_of(&cut.second).x)
    cdef Tail side = ABOVE if threshold > typical else BELOW
    cdef double tail = one_side(cut, threshold, side)
    if tail > MISLED:
        side = other_tail(side)
        tail = one_side(cut, threshold, side)
    return share(tail) if side == ABOVE else flipped(share(tail))
