"""The probability that each of several independent quantities is the greatest.

A bound pairs one member of a quantity with the opposite members of the rest, and integrates the
product of their cdfs against its distribution. All quantities share their panels, so the cost grows
with their number and not with its square. The axis is the log-odds of the place within the support
of all.

A panel is halved until `stieltjes` encloses every quantity's part closely, and the outer end of
that enclosure counts. So nothing is lost where doubles cannot resolve a climb, and a tie of point
masses counts against a lower bound and for an upper one. A quantity whose cdfs are level on a panel
is settled there, and costs nothing in its halves.
"""

cdef double PART_TOLERANCE = 1e-10  # of one quantity's part on one panel
cdef double RESOLUTION = 4e-15  # of the axis, relative to 1 plus the size of the log-odds
cdef double NIL = 1e-150  # a cdf below this counts as 0, so that a product can be divided by it

cdef enum:
    LAST = TERMS - 1

# One quantity, in two parts: `own` must beat the others, and `rival` is what they must beat.
ctypedef struct Entry:
    const Variable* own
    const Variable* rival
    double* total
    # On the latest panel:
    Share own_start, own_stop
    double rival_cdf[TERMS]
    double part
    bint is_level, is_close

ctypedef struct Contest:
    Entry* entries
    Py_ssize_t count
    End end
    Bounds support

# Of the rivals' cdfs at one node. The zeros stand apart, so that one rival can be left out.
ctypedef struct Product:
    double value
    Py_ssize_t zeros

ctypedef struct SharedPanel:
    double start, stop
    Py_ssize_t open  # so many of the first entries are not settled
    double settled  # the product of the others' cdfs


cdef inline void multiply(Product* product, double cdf) noexcept nogil:
    if cdf < NIL:
        product.zeros += 1
    else:
        product.value *= cdf


cdef inline double without(Product product, double cdf) noexcept nogil:
    if cdf < NIL:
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


cdef inline bint is_stopping(Py_ssize_t entry) noexcept nogil:
    return entry % 256 == 0 and stopping()


cdef bint enclose_by_ends(Contest* contest, SharedPanel panel) noexcept nogil:
    """Returns whether that is close enough for all."""
    cdef DoubleDouble start = value_on_axis(contest, panel.start), stop = value_on_axis(contest, panel.stop)
    cdef Product at_start = Product(value=panel.settled, zeros=0), at_stop = at_start
    cdef Share rival_start, rival_stop
    cdef Entry* entry
    cdef Bounds part
    cdef Py_ssize_t i
    cdef bint all_close = True
    for i in range(panel.open):
        if is_stopping(i):
            return True
        entry = contest.entries + i
        entry.own_start = tails_at_value(entry.own, start)
        entry.own_stop = tails_at_value(entry.own, stop)
        rival_start = tails_at_value(entry.rival, start)
        rival_stop = tails_at_value(entry.rival, stop)
        entry.rival_cdf[0], entry.rival_cdf[LAST] = rival_start.x, rival_stop.x
        entry.is_level = 0.1 * PART_TOLERANCE / contest.count >= max(
            mass_between(entry.own_start, entry.own_stop), mass_between(rival_start, rival_stop)
        )
        multiply(&at_start, rival_start.x)
        multiply(&at_stop, rival_stop.x)
    for i in range(panel.open):
        entry = contest.entries + i
        part = by_ends(
            mass_between(entry.own_start, entry.own_stop),
            without(at_start, entry.rival_cdf[0]),
            without(at_stop, entry.rival_cdf[LAST]),
        )
        entry.part = outer_end(contest, part.lower, part.upper)
        entry.is_close = not part.upper - part.lower > PART_TOLERANCE
        all_close &= entry.is_close
    return all_close


cdef void settle_level_entries(Contest* contest, SharedPanel* panel) noexcept nogil:
    """They move behind the open ones."""
    cdef Entry* entries = contest.entries
    cdef Py_ssize_t i
    for i in reversed(range(panel.open)):
        if entries[i].is_level:
            entries[i].total[0] += entries[i].part
            panel.settled *= outer_end(contest, entries[i].rival_cdf[0], entries[i].rival_cdf[LAST])
            panel.open -= 1
            entries[i], entries[panel.open] = entries[panel.open], entries[i]


cdef bint enclose_by_nodes(Contest* contest, SharedPanel panel) noexcept nogil:
    """Narrows what `enclose_by_ends` found. Returns whether that is close enough for all."""
    cdef DoubleDouble[TERMS] values
    cdef Product[TERMS] products
    cdef Share[TERMS] tails
    cdef double[TERMS] weights
    cdef Entry* entry
    cdef Bounds part, ends
    cdef Py_ssize_t i
    cdef int k
    for k in range(TERMS):
        values[k] = value_on_axis(contest, node_in(panel.start, panel.stop, k))
        products[k] = Product(value=panel.settled, zeros=0)
    for i in range(panel.open):
        if is_stopping(i):
            return True
        entry = contest.entries + i
        for k in range(1, LAST):
            entry.rival_cdf[k] = tails_at_value(entry.rival, values[k]).x
        for k in range(TERMS):
            multiply(products + k, entry.rival_cdf[k])
    # The rounding of the nodes is noise that no halving removes.
    cdef double noise = RESOLUTION * (1 + fabs(panel.start)) / (panel.stop - panel.start)
    for i in range(panel.open):
        if is_stopping(i):
            return True
        entry = contest.entries + i
        if entry.is_close:
            continue
        tails[0], tails[LAST] = entry.own_start, entry.own_stop
        for k in range(1, LAST):
            tails[k] = tails_at_value(entry.own, values[k])
        for k in range(TERMS):
            weights[k] = without(products[k], entry.rival_cdf[k])
        part = by_nodes(tails, weights)
        ends = by_ends(mass_between(tails[0], tails[LAST]), weights[0], weights[LAST])
        if part.upper - part.lower > PART_TOLERANCE + noise * (ends.upper - ends.lower):
            return False
        entry.part = outer_end(contest, part.lower, part.upper)
    return True


cdef void add_panel(Contest* contest, SharedPanel panel) noexcept nogil:
    """The halving ends at the resolution, if not before: there the noise excuses any gap."""
    cdef double middle = 0.5 * (panel.start + panel.stop)
    cdef Py_ssize_t i
    # A tiny parameter leaves mass beyond the range of doubles, where only the ends are known.
    if not enclose_by_ends(contest, panel) and fabs(middle) < INFINITY:
        settle_level_entries(contest, &panel)
        if not enclose_by_nodes(contest, panel):
            add_panel(contest, SharedPanel(panel.start, middle, panel.open, panel.settled))
            add_panel(contest, SharedPanel(middle, panel.stop, panel.open, panel.settled))
            return
    for i in range(panel.open):
        contest.entries[i].total[0] += contest.entries[i].part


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
        start = mark_on_axis(contest, contest.entries[i].rival, 1)
        found.lower = max(found.lower, min(highest, start))
        found.upper = max(found.upper, mark_on_axis(contest, contest.entries[i].own, MARKS - 2))
        highest = max(highest, start)
    return Bounds(found.lower, max(found.lower, found.upper))


cdef void find_bounds(Contest* contest) noexcept nogil:
    cdef Bounds likely = likely_range(contest)
    cdef double[6] cuts = [
        -INFINITY, -last_log_odds(), likely.lower, likely.upper, last_log_odds(), INFINITY
    ]
    cdef const Entry* entry
    cdef double slack, rivals_slack = 0
    cdef Py_ssize_t i
    for i in range(5):
        add_panel(contest, SharedPanel(start=cuts[i], stop=cuts[i + 1], open=contest.count, settled=1))
    for i in range(contest.count):
        rivals_slack += slack_of(contest.entries[i].rival)
    for i in range(contest.count):
        entry = contest.entries + i
        slack = slack_of(entry.own) + (rivals_slack - slack_of(entry.rival))
        entry.total[0] = max(min(entry.total[0] + outer_end(contest, -slack, slack), 1.0), 0.0)


cdef void best_item(Item* item) noexcept nogil:
    """Arguments: which bound, the position of the first rival, and their number."""
    cdef const Members* members = <Members*>item.context + <Py_ssize_t>item.numbers[1]
    cdef Contest contest = Contest(
        entries=<Entry*>item.old_scratch, count=<Py_ssize_t>item.numbers[2], end=<End>item.numbers[0],
        support=Bounds(INFINITY, -INFINITY),
    )
    cdef Entry* entry
    cdef Py_ssize_t i
    for i in range(contest.count):
        entry = contest.entries + i
        entry.own = &members[i].least if contest.end == LEAST else &members[i].greatest
        entry.rival = &members[i].greatest if contest.end == LEAST else &members[i].least
        entry.total = item.out[0] + i
        entry.total[0] = 0
        contest.support.lower = min(contest.support.lower, members[i].support.lower)
        contest.support.upper = max(contest.support.upper, members[i].support.upper)
    if contest.count == 1:
        item.out[0][0] = 1
    else:
        find_bounds(&contest)


def probability_best(MemberList members, tuple shape):
    """Along the last axis of a batch of this shape."""
    cdef Py_ssize_t count = shape[len(shape) - 1]
    firsts = np.arange(members.size // count, dtype=float).reshape(shape[:len(shape) - 1]) * count
    ends = np.array([LEAST, GREATEST], float).reshape((2,) + (1,) * firsts.ndim)
    cdef Batch batch = Batch((), (ends, firsts, count), (count,))
    batch.context, batch.scratch = members.members, count * sizeof(Entry) // sizeof(double)
    lower, upper = batch.by_items(best_item, 5e4 * count)
    return np.minimum(lower, upper), upper
