"""The probability that a measure of two quantities is on one side of a threshold; see pairs.pxi.

A point mass needs no integral, and two Betas under a straight map are left to
special/beta_pair.pxi. Anything else is an integral that stieltjes.pxi encloses, panel by panel.
"""

cdef enum:
    MOST_PANELS = 300

# A place of the second variable, in log-odds, with its tails and the first's probability there.
ctypedef struct Node:
    double at
    Share tails
    double weight

ctypedef struct Panel:
    Node start, stop
    Bounds value
    bint is_interpolated

ctypedef struct PairThreshold:
    Positions positions
    double u


cdef inline double weight_at(const Pair* pair, Share place) noexcept nogil:
    return tail_of(tails_of(pair.first, image(pair, place)), pair.side)


cdef inline Node node_at(const Pair* pair, double log_odds) noexcept nogil:
    cdef Share place = place_at(log_odds)
    return Node(at=log_odds, tails=tails_of(pair.second, place), weight=weight_at(pair, place))


cdef inline Panel panel_between(Node start, Node stop) noexcept nogil:
    cdef Bounds value = by_ends(mass_between(start.tails, stop.tails), start.weight, stop.weight)
    return Panel(start=start, stop=stop, value=value, is_interpolated=False)


cdef void interpolate(const Pair* pair, Panel* panel) noexcept nogil:
    cdef Share[TERMS] tails
    cdef double[TERMS] weights
    cdef Node node = panel.start
    cdef int k
    for k in range(TERMS):
        if k == TERMS - 1:
            node = panel.stop
        elif k:
            node = node_at(pair, node_in(panel.start.at, panel.stop.at, k))
        tails[k], weights[k] = node.tails, node.weight
    panel.value = by_nodes(tails, weights)
    panel.is_interpolated = True


cdef int panels_at_marks(Pair pair, Panel* panels) noexcept nogil:
    """They cover the range of doubles. Returns their number."""
    cdef Pair back = reversed_pair(pair)
    cdef double cuts[2 * MARKS + 4]
    cdef int i, count = 2
    cuts[0], cuts[1] = -last_log_odds(), last_log_odds()
    for i in range(MARKS):
        count = add_cut(cuts, count, mark_of(pair.second, i))
        count = add_cut(cuts, count, log_odds_of(image(&back, place_at(mark_of(pair.first, i)))))
    for i in range(2):  # where the image leaves the span
        count = add_cut(cuts, count, log_odds_of(image(&back, share(i))))
    cdef Node start = node_at(&pair, cuts[0])
    for i in range(count - 1):
        panels[i] = panel_between(start, node_at(&pair, cuts[i + 1]))
        start = panels[i].stop
    return count - 1


cdef double by_panels(Pair pair) noexcept nogil:
    """The panel with the widest gap is interpolated, and if that was not enough, halved."""
    cdef Panel[MOST_PANELS] panels
    cdef Panel* widest
    cdef Node middle
    cdef Bounds total
    cdef int i, count = panels_at_marks(pair, panels)
    cdef double tolerance = tolerance_of(&pair)
    # A tiny parameter leaves mass beyond the range of doubles.
    cdef Bounds before = panel_between(node_at(&pair, -INFINITY), panels[0].start).value
    cdef Bounds after = panel_between(panels[count - 1].stop, node_at(&pair, INFINITY)).value
    while True:
        total = Bounds(0, 0)
        widest = panels
        for i in range(count):
            total.lower += panels[i].value.lower
            total.upper += panels[i].value.upper
            if width_of(panels[i].value) > width_of(widest.value):
                widest = panels + i
        if count == MOST_PANELS or not width_of(total) > tolerance * (
            total.lower + before.lower + after.lower + 1e-290
        ):
            break
        if widest.is_interpolated:
            middle = node_at(&pair, 0.5 * (widest.start.at + widest.stop.at))
            panels[count] = panel_between(middle, widest.stop)
            widest[0] = panel_between(widest.start, middle)
            count += 1
        else:
            interpolate(&pair, widest)
    if pair.rounds_up:
        return total.upper + before.upper + after.upper
    return total.lower + before.lower + after.lower


cdef double of_betas(Pair pair) noexcept nogil:
    if pair.side == BELOW:
        pair = reversed_pair(pair)
    if pair.shift == 0:
        return beta_order(&pair.first.beta, &pair.second.beta).x
    cdef Line line = Line(slope=1, at_zero=pair.shift, short_of_one=-pair.shift)
    cdef double factor = pair.numerator / pair.denominator
    if pair.measure == Measure.RATIO:
        line = Line(slope=factor, at_zero=0, short_of_one=1 - factor)
    return above_line(&pair.first.beta, &pair.second.beta, line, BETA_TOLERANCE)


cdef double probability(Pair pair) noexcept nogil:
    cdef double fixed, found, slack = slack_of(pair.first) + slack_of(pair.second)
    if is_point(pair.first) and is_point(pair.second):
        fixed = scaled_centre(pair.measure, pair.first) - scaled_centre(pair.measure, pair.second)
        if isnan(fixed):
            return pair.rounds_up
        return (fixed <= pair.shift) == (pair.side == BELOW)
    if is_point(pair.first):
        pair = reversed_pair(pair)
    if is_point(pair.second):
        found = weight_at(&pair, share(0))
    elif are_betas(&pair) and (pair.measure != Measure.ODDS_RATIO or pair.shift == 0):
        found = of_betas(pair)
    else:
        found = by_panels(over_narrower(pair))
    return max(min(found + (slack if pair.rounds_up else -slack), 1.0), 0.0)


cdef void pair_tails_item(Item* item) noexcept nogil:
    cdef const PairLists* lists = <PairLists*>item.context
    cdef const PairThreshold* given = <PairThreshold*>item.inputs
    cdef Bounds limits = limits_of(lists, given.positions)
    cdef bint is_difference = lists.measure == Measure.DIFFERENCE
    cdef double sure, u = given.u, shift = u if is_difference else log(max(u, 0.0))
    if not limits.lower < shift < limits.upper:
        sure = tail_of(share(shift >= limits.upper and (u >= 0 or is_difference)), lists.side)
        put_bounds(item, Bounds(sure, sure))
        return
    cdef Pair least = shifted_to(pair_of(lists, given.positions, LEAST), shift)
    cdef Pair greatest = shifted_to(pair_of(lists, given.positions, GREATEST), shift)
    if not is_difference:
        least.numerator = greatest.numerator = max(min(u, 1e300), 1e-300)
    put_bounds(item, ordered(probability(least), probability(greatest)))


def tail(MemberList first, MemberList second, tuple places, Measure measure, u, Tail side):
    """`places` has the positions in each list."""
    cdef PairLists lists = PairLists(first.members, second.members, measure, side)
    cdef Batch batch = Batch((), (*places, u), (None, None))
    batch.context = &lists
    has_tables = len(first.held[1]) > 0
    return batch.by_items(pair_tails_item, 1e5 if np.any(u) or has_tables else 1500)
