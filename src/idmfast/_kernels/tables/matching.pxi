"""The greatest expected information of a table, as an assignment problem.

G''(a) is the sum of 2 n / (n + a)^3 over n >= 1, so it falls and is log-convex. A cell is at most
its column, so the information is convex in a trade between two cells of one row, and likewise of
one column. Hence some best prior gives strength to at most one cell of each row and column. On such
a matching the gains are a sum of h(t) = gain(cell, t) - gain(row, t) - gain(column, t).

With a price on strength, each cell takes the t that pays best, and the Hungarian method finds the
best matching. Every price gives a bound. At the price where just s is taken, it is attained; where
the demand jumps past s instead, a gap is left. Equal cells, which multiply the boxes of a
branching, cost nothing here. G and its gains are those of entropy_term.pxi.
"""

cdef int MOST_PEAK_STEPS = 60  # enough halvings for any double
cdef double LEAST_RISE = 1e-13  # as a share of s; what a cell may forgo, which the bound allows for

ctypedef struct Bid:
    double strength
    double profit  # at least the greatest h(t) - price t

# The Hungarian method's state, for each line of the longer side. A line of the shorter is an owner.
ctypedef struct Line:
    double potential
    double distance
    Py_ssize_t owner  # -1 if it is free
    Py_ssize_t previous  # on the shortest path; -1 at its start
    bint is_reached

ctypedef struct Market:
    const Count* terms  # the cells, then the rows, then the columns
    Py_ssize_t rows, columns, owners, line_count
    double s
    Bid* bids  # of each cell, at the current price
    Line* lines
    double* owner_potentials
    Minimum known  # of minus the gains


cdef inline Py_ssize_t cell_of(
    const Market* market, Py_ssize_t owner, Py_ssize_t line
) noexcept nogil:
    if market.rows <= market.columns:
        return owner * market.columns + line
    return line * market.columns + owner


cdef Curve net_curve(const Market* market, Py_ssize_t cell, double strength) noexcept nogil:
    cdef const Count* margins = market.terms + market.rows * market.columns
    cdef Curve own = curve_at(&market.terms[cell], strength)
    cdef Curve row = curve_at(&margins[cell // market.columns], strength)
    cdef Curve column = curve_at(&margins[market.rows + cell % market.columns], strength)
    return Curve(
        gain=own.gain - row.gain - column.gain, slope=own.slope - row.slope - column.slope,
        bend=own.bend - row.bend - column.bend,
    )


cdef Bid bid_of(const Market* market, Py_ssize_t cell, double price) noexcept nogil:
    """By log-convexity h is convex and then concave. So the best t is 0, s or its one peak."""
    cdef double low = 0, high = market.s, t = high, profit = INFINITY, rise, slope
    cdef Curve at
    cdef int _
    for _ in range(MOST_PEAK_STEPS):
        at = net_curve(market, cell, t)
        slope = at.slope - price
        if at.bend > 0 or slope > 0:
            low = t
        else:
            high = t
        if at.bend <= 0 or low == high:  # the tangent bounds the concave part
            rise = fabs(slope) * (high - low)
            profit = min(profit, at.gain - price * t + rise)
            if profit <= 0 or rise <= LEAST_RISE * market.s:
                break
        t -= slope / at.bend
        if at.bend > 0 or not low < t < high:
            t = 0.5 * (low + high)
    return Bid(strength=t, profit=profit) if profit > 0 else Bid(strength=0, profit=0)


cdef void assign(Market* market, Py_ssize_t newcomer) noexcept nogil:
    """Give it a line along a shortest augmenting path. Each round reaches one more line."""
    cdef Line* lines = market.lines
    cdef Py_ssize_t j, nearest, last = -1, owner = newcomer
    cdef double cost, step
    for j in range(market.line_count):
        lines[j].distance, lines[j].previous, lines[j].is_reached = INFINITY, -1, False
    while owner >= 0:
        nearest = -1
        for j in range(market.line_count):
            if lines[j].is_reached:
                continue
            cost = -market.bids[cell_of(market, owner, j)].profit
            cost -= market.owner_potentials[owner] + lines[j].potential
            if cost < lines[j].distance:
                lines[j].distance, lines[j].previous = cost, last
            if nearest < 0 or lines[j].distance < lines[nearest].distance:
                nearest = j
        step = lines[nearest].distance
        market.owner_potentials[newcomer] += step
        for j in range(market.line_count):
            if lines[j].is_reached:
                market.owner_potentials[lines[j].owner] += step
                lines[j].potential -= step
            else:
                lines[j].distance -= step
        last, owner = nearest, lines[nearest].owner
        lines[last].is_reached = True
    while last >= 0:
        j = lines[last].previous
        lines[last].owner = lines[j].owner if j >= 0 else newcomer
        last = j


cdef double strength_left(double price, void* context) noexcept nogil:
    """At this price. Records its bound, and the value of its matching with s shared in ratio."""
    cdef Market* market = <Market*>context
    cdef double demand = 0, gains = 0, bound = price * market.s
    cdef Py_ssize_t j, cell
    for cell in range(market.rows * market.columns):
        market.bids[cell] = bid_of(market, cell, price)
    for j in range(market.line_count):
        market.lines[j].potential, market.lines[j].owner = 0, -1
    memset(market.owner_potentials, 0, market.owners * sizeof(double))
    for j in range(market.owners):
        assign(market, j)
    for j in range(market.line_count):
        if market.lines[j].owner >= 0:
            cell = cell_of(market, market.lines[j].owner, j)
            demand += market.bids[cell].strength
            bound += market.bids[cell].profit
    if -bound > market.known.bound:
        market.known.bound = -bound
    if demand > 0:
        for j in range(market.line_count):
            if market.lines[j].owner >= 0:
                cell = cell_of(market, market.lines[j].owner, j)
                gains += net_curve(
                    market, cell, market.s * (market.bids[cell].strength / demand)
                ).gain
        market.known.attained = min(market.known.attained, -gains)
    return market.s - demand


cdef Minimum best_matching(
    const Count* terms, Py_ssize_t rows, Py_ssize_t columns, double s, Minimum known,
    Scratch* scratch,
) noexcept nogil:
    """Improves on what is `known` of the least of minus the gains, which includes a vertex."""
    cdef Mark before = mark(scratch)
    cdef Py_ssize_t shorter = min(rows, columns), longer = max(rows, columns)
    cdef Market market = Market(
        terms=terms, rows=rows, columns=columns, owners=shorter, line_count=longer, s=s,
        bids=<Bid*>take_items(scratch, rows * columns, sizeof(Bid)),
        lines=<Line*>take_items(scratch, longer, sizeof(Line)),
        owner_potentials=take(scratch, shorter), known=known,
    )
    # No h rises faster than -G'(0), which is Euler's constant. The low end only limits the search.
    find_root(strength_left, &market, -known.attained / s - 2, 0.58, 1e-9)
    give_back(scratch, before)
    market.known.bound = min(market.known.bound, market.known.attained)
    return market.known
