"""The probability that each of several independent quantities is the greatest.

A bound pairs one member of a quantity with the opposite members of the rest, and integrates the
product of their cdfs against its distribution. All quantities share their panels, so the cost grows
with their number and not with its square. The axis is the log-odds of the place within the support
of all.

A panel is halved until stieltjes.pxi encloses every quantity's part closely, and the outer end of
that enclosure counts. So nothing is lost where doubles cannot resolve a climb, and a tie of point
masses counts against a lower bound and for an upper one. A quantity whose cdfs are level on a panel
is settled there, and costs nothing in its halves.
"""

cdef double PART_TOLERANCE = 1e-10  # of one quantity's part on one panel
cdef double AXIS_RESOLUTION = 4e-15  # of the axis, relative to 1 plus the size of the log-odds
cdef double LEAST_CDF = 1e-150  # a lesser one counts as 0, so that a product can be divided by it

cdef enum:
    LAST_NODE = TERMS - 1

# One quantity, in two parts: `own` must beat the others, and `rival` is what they must beat.
ctypedef struct Entrant:
    const Variable* own
    const Variable* rival
    double* total
    # On the latest panel:
    Share own_start, own_stop
    double rival_cdf[TERMS]
    double part
    bint is_level, is_close

ctypedef struct Contest:
    Entrant* entrants
    Py_ssize_t count
    End end
    Bounds support

# Of the rivals' cdfs at one node. The zeros stand apart, so that one rival can be left out.
ctypedef struct Product:
    double value
    Py_ssize_t zeros

ctypedef struct SharedPanel:
    double start, stop
    Py_ssize_t open  # so many of the first entrants are not settled
    double settled  # the product of the others' cdfs

ctypedef struct ContestQuery:
    double end  # an End: the member of each quantity that is its own
    double first, count  # of the quantities in the list


cdef inline void multiply(Product* product, double cdf) noexcept nogil:
    if cdf < LEAST_CDF:
        product.zeros += 1
    else:
        product.value *= cdf


cdef inline double without(Product product, double cdf) noexcept nogil:
    if cdf < LEAST_CDF:
        return product.value if product.zeros == 1 else 0
    return product.value / cdf if product.zeros == 0 else 0


cdef inline double outer_end(const Contest* contest, double lower, double upper) noexcept nogil:
    return upper if contest.end == GREATEST else lower


cdef DoubleDouble value_on_axis(const Contest* contest, double log_odds) noexcept nogil:
    """Without rounding, so that all members agree on which side of an edge it lies."""
    cdef Share place = place_at(log_odds)
    cdef double width = contest.support.upper - contest.support.lower
    if fabs(log_odds) == INFINITY:
        return widen(1e300 if log_odds > 0 else -1e300)
    if log_odds < 0:
        return exact_sum(contest.support.lower, width * place.x)
    return exact_sum(contest.support.upper, -width * place.y)


cdef Share tails_at_value(const Variable* variable, DoubleDouble value) noexcept nogil:
    cdef double from_lower = minus(value, widen(variable.span.lower)).high
    cdef double to_upper = minus(widen(variable.span.upper), value).high
    if from_lower <= 0 or to_upper <= 0:
        return share(to_upper <= 0)
    cdef double width = variable.span.upper - variable.span.lower
    return tails_of(variable, Share(from_lower / width, to_upper / width))


cdef inline bint is_stopping(Py_ssize_t entrant) noexcept nogil:
    return entrant % 256 == 0 and stopping()


cdef bint enclose_by_ends(Contest* contest, SharedPanel panel) noexcept nogil:
    """Returns whether that is close enough for all."""
    cdef DoubleDouble start = value_on_axis(contest, panel.start)
    cdef DoubleDouble stop = value_on_axis(contest, panel.stop)
    cdef Product at_start = Product(value=panel.settled, zeros=0), at_stop = at_start
    cdef Share rival_start, rival_stop
    cdef Entrant* entrant
    cdef Bounds part
    cdef Py_ssize_t i
    cdef bint all_close = True
    for i in range(panel.open):
        if is_stopping(i):
            return True
        entrant = contest.entrants + i
        entrant.own_start = tails_at_value(entrant.own, start)
        entrant.own_stop = tails_at_value(entrant.own, stop)
        rival_start = tails_at_value(entrant.rival, start)
        rival_stop = tails_at_value(entrant.rival, stop)
        entrant.rival_cdf[0], entrant.rival_cdf[LAST_NODE] = rival_start.x, rival_stop.x
        entrant.is_level = 0.1 * PART_TOLERANCE / contest.count >= max(
            mass_between(entrant.own_start, entrant.own_stop), mass_between(rival_start, rival_stop)
        )
        multiply(&at_start, rival_start.x)
        multiply(&at_stop, rival_stop.x)
    for i in range(panel.open):
        entrant = contest.entrants + i
        part = by_ends(
            mass_between(entrant.own_start, entrant.own_stop),
            without(at_start, entrant.rival_cdf[0]),
            without(at_stop, entrant.rival_cdf[LAST_NODE]),
        )
        entrant.part = outer_end(contest, part.lower, part.upper)
        entrant.is_close = not width_of(part) > PART_TOLERANCE
        all_close &= entrant.is_close
    return all_close


cdef void settle_level_entrants(Contest* contest, SharedPanel* panel) noexcept nogil:
    """They move behind the open ones."""
    cdef Entrant* entrants = contest.entrants
    cdef const double* cdf
    cdef Py_ssize_t i
    for i in reversed(range(panel.open)):
        if entrants[i].is_level:
            entrants[i].total[0] += entrants[i].part
            cdf = entrants[i].rival_cdf
            panel.settled *= outer_end(contest, cdf[0], cdf[LAST_NODE])
            panel.open -= 1
            entrants[i], entrants[panel.open] = entrants[panel.open], entrants[i]


cdef bint enclose_by_nodes(Contest* contest, SharedPanel panel) noexcept nogil:
    """Narrows what `enclose_by_ends` found. Returns whether that is close enough for all."""
    cdef DoubleDouble[TERMS] values
    cdef Product[TERMS] products
    cdef Share[TERMS] tails
    cdef double[TERMS] weights
    cdef Entrant* entrant
    cdef Bounds part, ends
    cdef Py_ssize_t i
    cdef int k
    for k in range(TERMS):
        values[k] = value_on_axis(contest, node_in(panel.start, panel.stop, k))
        products[k] = Product(value=panel.settled, zeros=0)
    for i in range(panel.open):
        if is_stopping(i):
            return True
        entrant = contest.entrants + i
        for k in range(1, LAST_NODE):
            entrant.rival_cdf[k] = tails_at_value(entrant.rival, values[k]).x
        for k in range(TERMS):
            multiply(products + k, entrant.rival_cdf[k])
    # The rounding of the nodes is noise that no halving removes.
    cdef double noise = AXIS_RESOLUTION * (1 + fabs(panel.start)) / (panel.stop - panel.start)
    for i in range(panel.open):
        if is_stopping(i):
            return True
        entrant = contest.entrants + i
        if entrant.is_close:
            continue
        tails[0], tails[LAST_NODE] = entrant.own_start, entrant.own_stop
        for k in range(1, LAST_NODE):
            tails[k] = tails_at_value(entrant.own, values[k])
        for k in range(TERMS):
            weights[k] = without(products[k], entrant.rival_cdf[k])
        part = by_nodes(tails, weights)
        ends = by_ends(mass_between(tails[0], tails[LAST_NODE]), weights[0], weights[LAST_NODE])
        if width_of(part) > PART_TOLERANCE + noise * width_of(ends):
            return False
        entrant.part = outer_end(contest, part.lower, part.upper)
    return True


cdef void add_panel(Contest* contest, SharedPanel panel) noexcept nogil:
    """The halving ends at the resolution, if not before: there the noise excuses any gap."""
    cdef double middle = 0.5 * (panel.start + panel.stop)
    cdef Py_ssize_t i
    # A tiny parameter leaves mass beyond the range of doubles, where only the ends are known.
    if not enclose_by_ends(contest, panel) and fabs(middle) < INFINITY:
        settle_level_entrants(contest, &panel)
        if not enclose_by_nodes(contest, panel):
            add_panel(contest, SharedPanel(panel.start, middle, panel.open, panel.settled))
            add_panel(contest, SharedPanel(middle, panel.stop, panel.open, panel.settled))
            return
    for i in range(panel.open):
        contest.entrants[i].total[0] += contest.entrants[i].part


cdef double mark_on_axis(
    const Contest* contest, const Variable* variable, int number
) noexcept nogil:
    cdef Share place = place_at(0 if is_point(variable) else mark_of(variable, number))
    cdef Bounds span = variable.span, support = contest.support
    cdef double at = log_odds_of(Share(
        (span.lower - support.lower) + (span.upper - span.lower) * place.x,
        (support.upper - span.upper) + (span.upper - span.lower) * place.y,
    ))
    return max(min(at, last_log_odds()), -last_log_odds())


cdef Bounds likely_range(const Contest* contest) noexcept nogil:
    """Below the second highest start someone is sure to be ahead, and above every end nobody is."""
    cdef double start, highest = -last_log_odds()
    cdef Bounds found = Bounds(highest, highest)
    cdef Py_ssize_t i
    for i in range(contest.count):
        start = mark_on_axis(contest, contest.entrants[i].rival, 1)
        found.lower = max(found.lower, min(highest, start))
        found.upper = max(found.upper, mark_on_axis(contest, contest.entrants[i].own, MARKS - 2))
        highest = max(highest, start)
    return Bounds(found.lower, max(found.lower, found.upper))


cdef void hold_contest(Contest* contest) noexcept nogil:
    cdef Bounds likely = likely_range(contest)
    cdef double[6] cuts = [
        -INFINITY, -last_log_odds(), likely.lower, likely.upper, last_log_odds(), INFINITY
    ]
    cdef const Entrant* entrant
    cdef double slack, rivals_slack = 0
    cdef Py_ssize_t i
    for i in range(5):
        add_panel(contest, SharedPanel(cuts[i], cuts[i + 1], open=contest.count, settled=1))
    for i in range(contest.count):
        rivals_slack += slack_of(contest.entrants[i].rival)
    for i in range(contest.count):
        entrant = contest.entrants + i
        slack = slack_of(entrant.own) + (rivals_slack - slack_of(entrant.rival))
        entrant.total[0] = max(min(entrant.total[0] + outer_end(contest, -slack, slack), 1.0), 0.0)


cdef void best_item(Item* item) noexcept nogil:
    cdef const ContestQuery* query = <ContestQuery*>item.inputs
    cdef const Members* members = <Members*>item.context + <Py_ssize_t>query.first
    cdef Py_ssize_t i, count = <Py_ssize_t>query.count
    cdef double* totals = only_output(item)
    if count == 1:
        totals[0] = 1
        return
    cdef Entrant* entrants = <Entrant*>take_items(item.scratch, count, sizeof(Entrant))
    cdef Contest contest = Contest(
        entrants=entrants, count=count, end=<End>query.end, support=Bounds(INFINITY, -INFINITY),
    )
    cdef Entrant* entrant
    for i in range(count):
        entrant = entrants + i
        entrant.own = &members[i].least if contest.end == LEAST else &members[i].greatest
        entrant.rival = &members[i].greatest if contest.end == LEAST else &members[i].least
        entrant.total = totals + i
        entrant.total[0] = 0
        contest.support.lower = min(contest.support.lower, members[i].support.lower)
        contest.support.upper = max(contest.support.upper, members[i].support.upper)
    hold_contest(&contest)


def probability_best(MemberList members, tuple shape):
    """Along the last axis of a batch of this shape."""
    cdef Py_ssize_t count = shape[len(shape) - 1]
    firsts = np.arange(members.size // count, dtype=float).reshape(shape[:len(shape) - 1]) * count
    ends = np.array([LEAST, GREATEST], float).reshape((2,) + (1,) * firsts.ndim)
    cdef Batch batch = Batch((), (ends, firsts, count), (count,))
    batch.context = members.members
    lower, upper = batch.by_items(best_item, 5e4 * count)
    return np.minimum(lower, upper), upper
