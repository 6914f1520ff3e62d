"""A tail of the association rate as a single integral.

Write the table's chances as independent Gammas A, B, C and D over their sum, and S = A + B + C. The
rate exceeds r when A D - B C > r (A + B) (A + C), that is when

    O > r + (1 + r) W,   where O = D / S and W = B C / (A S).

O is the odds of a Beta(d, a + b + c), and independent of W, whose tails `cross_term.pxi` gives.
Over u = log(O - max(r, 0)) the integrand has no kink, so trapezoid sums converge geometrically.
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

# The nodes of the trapezoid rule.
ctypedef struct Grid:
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


cdef inline bint is_far(const Grid* grid, Saddle saddle) noexcept nogil:
    """Whether the tail of W that is wanted is the small one."""
    return (saddle.tilt > 0) == (grid.side == BELOW)


cdef inline double log_tail_bound(const Grid* grid, Saddle saddle) noexcept nogil:
    return saddle.log_tail if is_far(grid, saddle) else 0


cdef inline void clear_nodes(Grid* grid) noexcept nogil:
    grid.count = 0
    grid.log_error = max(log(grid.below_threshold) + LOG_PRECISION, LOG_LEAST)


cdef SeriesNode* add_node(
    Grid* grid, double lead, double log_mass, double sharpness
) noexcept nogil:
    """`lead` is O - r, and `sharpness` that of the density."""
    cdef SeriesNode* node = &grid.nodes[grid.count]
    cdef double w = lead / (1 + grid.threshold), pace = 1 + min(grid.threshold, 0.0) / lead
    node.atom = Atom(place=log(w / grid.term.typical), log_mass=log_mass)
    node.saddle = saddle_at(&grid.term, w)
    node.log_bound = log_mass + log_tail_bound(grid, node.saddle)
    node.sharpness = sharpness + pace * pace / node.saddle.variance
    grid.log_error = max(grid.log_error, node.log_bound + grid.log_slack)
    grid.count += 1
    return node


cdef bint add_nodes(Grid* grid, int direction, int first) noexcept nogil:
    """Add nodes until what lies beyond cannot matter. False if there is no room for them."""
    cdef double d = grid.odds.a.high, rest = grid.odds.b.high, r = grid.threshold
    cdef double rise, odds, pace, excess, slope, log_mass, log_beyond, sharpness, tail_slope, change
    cdef bint tail_falls = (direction > 0) == (grid.side == BELOW)
    cdef Share point
    cdef SeriesNode* node
    cdef int k
    for k in range(first, first + MAX_NODES - grid.count):
        rise = grid.start * exp(direction * k * grid.step)
        if not 1e-150 < rise < 1e100:
            break
        odds = max(r, 0.0) + rise
        point = share_of(odds, 1)
        pace = rise / odds
        excess = rest * point.x - d * point.y
        log_mass = log_kernel_at(&grid.odds, point, excess) + log(pace * grid.step)
        slope = 1 - pace * (1 + excess)  # of the log-density of u
        sharpness = pace * (pace * (d + rest) * point.x * point.y + (1 - pace) * fabs(1 + excess))
        node = add_node(grid, rise - min(r, 0.0), log_mass, sharpness)
        if direction * slope >= 0:
            continue
        # Further out the density falls at least as fast, or towards O = r like exp(u).
        slope = min(slope, 1.0) if direction < 0 and r > 0 and excess > -1 else fabs(slope)
        log_beyond = node.log_bound if tail_falls else log_mass + grid.log_most_tail
        if log_beyond < grid.log_error + 3 and (
            log_beyond - log(min(slope * grid.step, 1.0)) < grid.log_error
        ):
            return True
        if direction < 0 and r < 0 and d < 2:
            # Near O = 0 the tail of W stops changing, and the masses are a geometric series.
            tail_slope = fabs(node.saddle.tilt) + 1 / sqrt(node.saddle.variance)
            change = rise * (d + rest - tail_slope / r)
            if change < 1e-3 and log_beyond + log(change / min(grid.step, 1.0)) < grid.log_error:
                grid.count -= 1
                add_node(grid, rise - r, log_mass - log(-expm1(-d * grid.step)), sharpness)
                return True
    return False


cdef double needed_step(const Grid* grid) noexcept nogil:
    cdef double most = 0
    cdef int j
    for j in range(grid.count):
        most = max(most, (grid.nodes[j].log_bound - grid.log_error) * grid.nodes[j].sharpness)
    return fitting_step(most)


cdef bint lay_nodes(Grid* grid) noexcept nogil:
    """With a step that suits the modes, and again if the nodes that matter need a shorter one."""
    cdef const CrossTerm* term = &grid.term
    cdef double r = grid.threshold, d = max(grid.odds.a.high, 1.0), rest = term.total
    cdef double gap = d / rest - r, top = max(d / rest, r)
    cdef double variance = top * (1 + top) / rest
    cdef double spread = sqrt(1 / d + 1 / max(rest, 1.0)), pace = 1
    if r < 0:
        grid.start = d / rest
        pace = 1 / (1 - r / (grid.start * (1 + 3 * spread)))
    else:  # for a normal O
        grid.start = positive_gap(gap, variance)
        spread = min(sqrt(variance) / grid.start, 1.0)
    cdef double own = sqrt(1 / (term.a + 1) + 1 / (term.b + 1) + 1 / (term.c + 1) - 1 / (rest + 3))
    grid.step = fitting_step((5 * hypot(1 / spread, pace / own) + 7) ** 2)  # with room for skew
    cdef double fitting
    cdef int _, towards_tail = 1 if grid.side == ABOVE else -1
    for _ in range(4):
        clear_nodes(grid)
        if not (add_nodes(grid, towards_tail, first=0) and add_nodes(grid, -towards_tail, first=1)):
            return False
        fitting = needed_step(grid)
        if fitting > 0.95 * grid.step:
            return True
        grid.step = 0.95 * fitting
    return False


cdef double sum_nodes(const Grid* grid) noexcept nogil:
    cdef Atom atoms[MAX_NODES]
    cdef const SeriesNode* node
    cdef const SeriesNode* peak = NULL
    cdef double height, highest = -INFINITY, sure = 0, low = INFINITY, high = -INFINITY
    cdef int j, count = 0
    for j in range(grid.count):
        node = &grid.nodes[j]
        height = node.atom.log_mass + node.saddle.log_tail
        if height > grid.log_error:
            atoms[count] = node.atom
            count += 1
            low, high = min(low, node.atom.place), max(high, node.atom.place)
            if height > highest:
                peak, highest = node, height
        elif not is_far(grid, node.saddle):
            sure += exp(node.atom.log_mass)
    if peak == NULL:
        return sure
    # The open places span about 13 deviations. Under a tilt, they move apart from those of W.
    return sure + mixed_tail(
        &grid.term, atoms, count, grid.side == BELOW, peak.saddle.tilt,
        hypot(sqrt(peak.saddle.variance), (high - low) / 13), exp(grid.log_error),
    )


cdef double tail_by_series(CrossTerm term, double d, double threshold, Tail side) noexcept nogil:
    """For a threshold above -1 other than 0. NaN for the extreme counts that this does not suit."""
    if not (
        SMALLEST < min(term.a, term.b, d if d else 1, fabs(threshold))
        and max(term.total, d, threshold) < LARGEST
        and max(min(term.a, term.b), min(d, term.total)) < MOST_COUNT
    ):
        return NAN
    cdef Grid grid
    grid.term, grid.threshold, grid.side = term, threshold, side
    grid.odds = beta_of(widen(d), widen(term.total))
    # The bounds miss that a tail is proportional to a shape below 1.
    grid.log_slack = LOG_PRECISION + log(min(term.a if side == ABOVE else term.b, 1.0))
    grid.log_most_tail = grid.below_threshold = 0
    if side == BELOW and threshold > 0:
        grid.below_threshold = beta_tails(&grid.odds, share_of(threshold, 1)).x
    elif side == BELOW:
        grid.log_most_tail = log_tail_bound(&grid, saddle_at(&term, -threshold / (1 + threshold)))
    if d == 0:  # O is 0
        clear_nodes(&grid)
        if threshold < 0:
            add_node(&grid, -threshold, 0, 0)
    elif not lay_nodes(&grid):
        return NAN
    cdef double total = grid.below_threshold + sum_nodes(&grid)
    return total if total != total else min(max(total, 0.0), 1.0)
