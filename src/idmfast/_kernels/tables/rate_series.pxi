"""A tail of the association rate as a single integral.

Write the table's chances as independent Gammas A, B, C and D over their sum, and S = A + B + C. The
rate exceeds r when A D - B C > r (A + B) (A + C), that is when

    O > r + (1 + r) W,   where O = D / S and W = B C / (A S).

O is the odds of a Beta(d, a + b + c), and independent of W, whose tails `cross_term` gives. Over
u = log(O - max(r, 0)) the integrand has no kink, so the trapezoid rule converges geometrically.
Chernoff's bounds on the tails of W say how far the nodes reach, how close they must be, and at
which of them the tail is as good as 0 or 1.
"""

cdef enum:
    MAX_NODES = 1024

# Errors are held to this share of a bound on the answer, which is at most about 100 times as large.
cdef double LOG_PRECISION = log(3e-10)
cdef double LOG_LEAST = -735  # what is less has no digits left
# Beyond this count, rounding moves a node by more than 1e-8 of a deviation.
cdef double MOST_COUNT = 1e16
# Within these limits on the counts and the threshold, no product leaves the range of doubles.
cdef double SMALLEST = 1e-20, LARGEST = 1e40

ctypedef struct SeriesNode:
    Atom atom
    Saddle saddle
    double log_bound  # on the mass times the tail that is wanted
    double sharpness  # the curvature of the log of that product

ctypedef struct Rule:
    CrossTerm term
    Beta odds
    double threshold
    Tail side
    double start  # exp(u) near the mode of u
    double step
    double log_slack  # the share of the greatest bound that is negligible
    double log_error
    double log_most_tail  # a bound on the tail that is wanted, at any node
    double below_threshold  # P(O < r), if that is wanted
    int count
    SeriesNode nodes[MAX_NODES]


cdef inline bint is_far(const Rule* rule, Saddle saddle) noexcept nogil:
    """Whether the tail of W that is wanted is the small one."""
    return (saddle.tilt > 0) == (rule.side == BELOW)


cdef inline double log_tail_bound(const Rule* rule, Saddle saddle) noexcept nogil:
    return saddle.log_tail if is_far(rule, saddle) else 0


cdef inline void clear(Rule* rule) noexcept nogil:
    rule.count, rule.log_error = 0, max(log(rule.below_threshold) + LOG_PRECISION, LOG_LEAST)


cdef SeriesNode* add_node(Rule* rule, double lead, double log_mass, double sharpness) noexcept nogil:
    """`lead` is O - r, and `sharpness` that of the density."""
    cdef SeriesNode* node = &rule.nodes[rule.count]
    cdef double w = lead / (1 + rule.threshold), pace = 1 + min(rule.threshold, 0.0) / lead
    node.atom = Atom(place=log(w / rule.term.typical), log_mass=log_mass)
    node.saddle = saddle_at(&rule.term, w)
    node.log_bound = log_mass + log_tail_bound(rule, node.saddle)
    node.sharpness = sharpness + pace * pace / node.saddle.variance
    rule.log_error = max(rule.log_error, node.log_bound + rule.log_slack)
    rule.count += 1
    return node


cdef bint walk(Rule* rule, int direction, int first) noexcept nogil:
    """Add nodes until what lies beyond cannot matter. False if there is no room for them."""
    cdef double d = rule.odds.a.high, rest = rule.odds.b.high, r = rule.threshold
    cdef double rise, odds, pace, excess, slope, log_mass, log_beyond, sharpness, change
    cdef bint tail_falls = (direction > 0) == (rule.side == BELOW)
    cdef Share point
    cdef SeriesNode* node
    cdef int k
    for k in range(first, first + MAX_NODES - rule.count):
        rise = rule.start * exp(direction * k * rule.step)
        if not 1e-150 < rise < 1e100:
            break
        odds = max(r, 0.0) + rise
        point, pace = share_of(odds, 1), rise / odds
        excess = rest * point.x - d * point.y
        log_mass = log_kernel_at(&rule.odds, point, excess) + log(pace * rule.step)
        slope = 1 - pace * (1 + excess)  # of the log-density of u
        sharpness = pace * (pace * (d + rest) * point.x * point.y + (1 - pace) * fabs(1 + excess))
        node = add_node(rule, rise - min(r, 0.0), log_mass, sharpness)
        if direction * slope >= 0:
            continue
        # Further out the density falls at least as fast, or towards O = r like exp(u).
        slope = min(slope, 1.0) if direction < 0 and r > 0 and excess > -1 else fabs(slope)
        log_beyond = node.log_bound if tail_falls else log_mass + rule.log_most_tail
        if log_beyond < rule.log_error + 3 and (
            log_beyond - log(min(slope * rule.step, 1.0)) < rule.log_error
        ):
            return True
        if direction < 0 and r < 0 and d < 2:
            # Near O = 0 the tail of W stops changing, and the masses are a geometric series.
            change = fabs(node.saddle.tilt) + 1 / sqrt(node.saddle.variance)
            change = rise * (d + rest - change / r)
            if change < 1e-3 and log_beyond + log(change / min(rule.step, 1.0)) < rule.log_error:
                rule.count -= 1
                add_node(rule, rise - r, log_mass - log(-expm1(-d * rule.step)), sharpness)
                return True
    return False


cdef double needed_step(const Rule* rule) noexcept nogil:
    cdef double most = 0
    cdef int j
    for j in range(rule.count):
        most = max(most, (rule.nodes[j].log_bound - rule.log_error) * rule.nodes[j].sharpness)
    return fitting_step(most)


cdef bint lay_nodes(Rule* rule) noexcept nogil:
    """With a step that suits the modes, and again if the nodes that matter need a shorter one."""
    cdef const CrossTerm* term = &rule.term
    cdef double r = rule.threshold, d = max(rule.odds.a.high, 1.0), rest = term.total
    cdef double gap = d / rest - r, top = max(d / rest, r)
    cdef double variance = top * (1 + top) / rest
    cdef double spread = sqrt(1 / d + 1 / max(rest, 1.0)), pace = 1
    if r < 0:
        rule.start = d / rest
        pace = 1 / (1 - r / (rule.start * (1 + 3 * spread)))
    else:  # for a normal O
        rule.start = positive_gap(gap, variance)
        spread = min(sqrt(variance) / rule.start, 1.0)
    cdef double own = sqrt(1 / (term.a + 1) + 1 / (term.b + 1) + 1 / (term.c + 1) - 1 / (rest + 3))
    rule.step = fitting_step((5 * hypot(1 / spread, pace / own) + 7) ** 2)  # with room for skew
    cdef double fitting
    cdef int _, towards_tail = 1 if rule.side == ABOVE else -1
    for _ in range(4):
        clear(rule)
        if not (walk(rule, towards_tail, 0) and walk(rule, -towards_tail, 1)):
            return False
        fitting = needed_step(rule)
        if fitting > 0.95 * rule.step:
            return True
        rule.step = 0.95 * fitting
    return False


cdef double sum_nodes(const Rule* rule) noexcept nogil:
    cdef Atom atoms[MAX_NODES]
    cdef const SeriesNode* node
    cdef const SeriesNode* peak = NULL
    cdef double height, highest = -INFINITY, sure = 0, low = INFINITY, high = -INFINITY
    cdef int j, count = 0
    for j in range(rule.count):
        node = &rule.nodes[j]
        height = node.atom.log_mass + node.saddle.log_tail
        if height > rule.log_error:
            atoms[count] = node.atom
            count += 1
            low, high = min(low, node.atom.place), max(high, node.atom.place)
            if height > highest:
                peak, highest = node, height
        elif not is_far(rule, node.saddle):
            sure += exp(node.atom.log_mass)
    if peak == NULL:
        return sure
    # The open places span about 13 deviations. Under a tilt, they move apart from those of W.
    return sure + mixed_tail(
        &rule.term, atoms, count, rule.side == BELOW, peak.saddle.tilt,
        hypot(sqrt(peak.saddle.variance), (high - low) / 13), exp(rule.log_error),
    )


cdef double tail_by_series(CrossTerm term, double d, double threshold, Tail side) noexcept nogil:
    """For a threshold above -1 other than 0. NaN for the extreme counts that this does not suit."""
    if not (
        SMALLEST < min(term.a, term.b, d if d else 1, fabs(threshold))
        and max(term.total, d, threshold) < LARGEST
        and max(min(term.a, term.b), min(d, term.total)) < MOST_COUNT
    ):
        return NAN
    cdef Rule rule
    rule.term, rule.threshold, rule.side = term, threshold, side
    rule.odds = beta_of(widen(d), widen(term.total))
    # The bounds miss that a tail is proportional to a shape below 1.
    rule.log_slack = LOG_PRECISION + log(min(term.a if side == ABOVE else term.b, 1.0))
    rule.log_most_tail = rule.below_threshold = 0
    if side == BELOW and threshold > 0:
        rule.below_threshold = beta_tails(&rule.odds, share_of(threshold, 1)).x
    elif side == BELOW:
        rule.log_most_tail = log_tail_bound(&rule, saddle_at(&term, -threshold / (1 + threshold)))
    if d == 0:  # O is 0
        clear(&rule)
        if threshold < 0:
            add_node(&rule, -threshold, 0, 0)
    elif not lay_nodes(&rule):
        return NAN
    cdef double total = rule.below_threshold + sum_nodes(&rule)
    return total if total != total else min(max(total, 0.0), 1.0)
