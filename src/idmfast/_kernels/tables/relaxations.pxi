"""Bounds on the gains of a table (table_and_prior.pxi), over a box of priors.

The gains are those of the cells less those of the margins. The terms that curve the wrong way are
replaced by their chords over the box, the convex rest is minimised, and the tangent plane there
certifies the minimum. Outside its box a chord errs the other way, so the box need not be enforced.
Branching on the chords that err closes the gap.

- The least: chords for the margins, and the cells water-filled by Newton steps.
- The greatest: chords for the cells, and strength traded between pairs of cells.
"""

# Steps of one convex minimisation. Its bound is valid wherever it stops, so these only limit work.
cdef int MOST_FILLS = 30
cdef int MOST_TRADES = 200
cdef double FALL_SHARE = 0.02  # of the tolerance, which a minimisation leaves to the branching
cdef double LOOSE_FALL = 0.1  # the same, of what a box that will be split anyway falls short by
# A box is split this share of the way from its middle to the relaxed optimum, where the chord errs.
# A cell mostly ends at one end of its range and a margin inside it, so they differ.
cdef double CELL_SPLIT = 0.7, MARGIN_SPLIT = 0.3
cdef double SHORTEST_CHORD = 1e-7  # as a share of s; a shorter one has no digits in its slope

# The search for an end minimises the gains times this sign.
cdef enum End:
    LEAST = 1
    GREATEST = -1

# How readily a row or a column moves. The widths are summed over those of its cells that can.
ctypedef struct Mobility:
    double bend, pull, falling_width, rising_width


cdef bint draw_chords(
    Table* table, Py_ssize_t first, Py_ssize_t count, double* low, double* high
) noexcept nogil:
    """For terms that share s among them, which tightens their box. False if it is empty."""
    cdef double spare = table.s, surplus = -table.s, start, end, width
    cdef Py_ssize_t i, term
    for i in range(count):
        spare -= low[i]
        surplus += high[i]
    if min(spare, surplus) < -1e-12 * table.s:
        return False
    for i in range(count):
        term = first + i
        width = high[i] - low[i]
        low[i] += max(width - max(surplus, 0.0), 0.0)
        high[i] -= max(width - max(spare, 0.0), 0.0)
        high[i] = max(high[i], low[i] + SHORTEST_CHORD * table.s)
        start, end = gain_at(&table.starts[term], low[i]), table.full_gains[term]
        if high[i] != table.s:
            end = gain_at(&table.starts[term], high[i])
        table.chord_slopes[term] = (end - start) / (high[i] - low[i])
        table.chord_starts[term] = start - table.chord_slopes[term] * low[i]
    return True


cdef double set_gradient(
    Table* table, const double* cell_slopes, const double* margin_slopes, End end
) noexcept nogil:
    """Returns how far the tangent plane falls from here to its lowest vertex."""
    cdef double slope, sign = <int>end, here = 0, lowest = INFINITY
    cdef Py_ssize_t i, j, cell = 0
    margin_slopes += table.cells
    for i in range(table.rows):
        for j in range(table.columns):
            slope = sign * (cell_slopes[cell] - margin_slopes[i] - margin_slopes[table.rows + j])
            table.gradient[cell] = slope
            here += slope * table.added[cell]
            lowest = min(lowest, slope)
            cell += 1
    return here - table.s * lowest


cdef Relaxation conclude(
    Table* table, End end, double fall, const double* low, const double* high
) noexcept nogil:
    """Branch on a chord that errs here: the cell's that errs most, or the margin's that could."""
    cdef double value = <int>end * total_gain(table)
    cdef Relaxation result = Relaxation(bound=value - fall, attained=value, variable=-1, split=0)
    cdef bint of_margins = end == LEAST
    cdef Py_ssize_t first = table.cells if of_margins else 0
    cdef Py_ssize_t count = table.rows + table.columns if of_margins else table.cells
    cdef double added, error, middle, worst = 0
    cdef Py_ssize_t i
    table.best = min(table.best, value)
    for i in range(count):
        added = table.added[first + i]
        error = table.chord_starts[first + i] + table.chord_slopes[first + i] * added
        error -= table.gains[first + i]
        result.bound -= error
        if of_margins and error > 0:
            error = table.bends[first + i] * (high[i] - low[i]) ** 2
        if error > worst and low[i] < added < high[i]:
            worst, result.variable = error, i
            middle = 0.5 * (low[i] + high[i])
            result.split = middle + (MARGIN_SPLIT if of_margins else CELL_SPLIT) * (added - middle)
    return result


cdef inline bint is_settled(const Table* table, Relaxation found, double fall) noexcept nogil:
    """A later box may stop once it is ruled out, or is sure to be split however well it is
    minimised. The first often gives the answer, so it is always minimised well.
    """
    cdef double shortfall = table.best - table.tolerance - found.bound
    if fall <= FALL_SHARE * table.tolerance or abandoned(table):
        return True
    return table.boxes > 1 and (
        shortfall <= 0 or (found.variable >= 0 and fall <= LOOSE_FALL * shortfall)
    )


cdef inline double least_cost(double back, double ahead, double bend, double spring) noexcept nogil:
    """The least of bend (back + d) (ahead - d) / 2 + spring d^2 / 2, for d from 0 to `ahead`."""
    cdef double slope = 0.5 * bend * (ahead - back), d = ahead
    if spring > bend:
        d = min(max(-slope / (spring - bend), 0.0), ahead)
    return 0.5 * bend * back * ahead + min(d * (slope + 0.5 * (spring - bend) * d), 0.0)


cdef inline double escape_cost(
    const Mobility* margin, double back, double ahead, double lift_share
) noexcept nogil:
    """For a margin this far from the ends of its box, by rising or by falling."""
    cdef double rising_width = margin.rising_width * (1 + 0.5 * margin.pull)
    return min(
        least_cost(back, ahead, margin.bend, lift_share / rising_width),
        least_cost(ahead, back, margin.bend, lift_share / margin.falling_width),
    )


cdef double unavoidable_error(Table* table, const double* low, const double* high) noexcept nogil:
    """What the chords of the margins give away at any prior in the box, and the bound may regain.

    A chord errs by at least a parabola with the least bend of its box. To escape that a margin
    must move, which lifts its cells off their tangents like springs in series. A cell's width,
    1 / G'', rises with a slope below 1, so under a pull p <= 1 it is on average at most 1 + p / 2
    times what it is here. An empty cell stays so until the pull passes its slope. The cells' lift
    is counted once: for the rows, for the columns, or half for each.
    """
    cdef Py_ssize_t i, j, cell, margins = table.rows + table.columns
    cdef Mark before = mark(table.scratch)
    cdef Mobility* margin = <Mobility*>take_items(table.scratch, margins, sizeof(Mobility))
    cdef double width, slope, back, ahead, lowest = INFINITY
    cdef double by_rows = 0, by_columns = 0, by_halves = 0
    for i in range(margins):
        margin[i].bend = curve_at(&table.starts[table.cells + i], high[i]).bend
        # Twice the parabola's steepest slope, beyond which even half the lift outgrows it.
        margin[i].pull = margin[i].bend * (high[i] - low[i])
        margin[i].falling_width = margin[i].rising_width = 0
    for cell in range(table.cells):
        lowest = min(lowest, table.gradient[cell])
    cell = 0
    for i in range(table.rows):
        for j in range(table.rows, margins):
            width, slope = 1 / table.bends[cell], table.gradient[cell] - lowest
            if table.added[cell] > 0:
                slope = 0
                margin[i].falling_width += width
                margin[j].falling_width += width
            margin[i].rising_width += width * (slope <= margin[i].pull)
            margin[j].rising_width += width * (slope <= margin[j].pull)
            cell += 1
    for i in range(margins):
        back, ahead = table.added[table.cells + i] - low[i], high[i] - table.added[table.cells + i]
        if not (back > 0 and ahead > 0):
            continue
        by_halves += escape_cost(&margin[i], back, ahead, 0.5)
        if i < table.rows:
            by_rows += escape_cost(&margin[i], back, ahead, 1)
        else:
            by_columns += escape_cost(&margin[i], back, ahead, 1)
    give_back(table.scratch, before)
    return max(by_halves, by_rows, by_columns)


cdef void fill_cells(Table* table) noexcept nogil:
    """One Newton step on all cells: water-filling, with each slope replaced by its tangent."""
    cdef Mark before = mark(table.scratch)
    cdef double* floors = take(table.scratch, table.cells)
    cdef double* vessel_floors = take(table.scratch, table.cells)  # water_level overwrites these
    cdef double* vessel_widths = take(table.scratch, table.cells)
    cdef double lowest = INFINITY
    cdef Py_ssize_t cell
    for cell in range(table.cells):
        floors[cell] = table.gradient[cell] - table.bends[cell] * table.added[cell]
        lowest = min(lowest, floors[cell])
    for cell in range(table.cells):
        floors[cell] -= lowest
        vessel_floors[cell], vessel_widths[cell] = floors[cell], 1 / table.bends[cell]
    cdef double level = water_level(vessel_floors, vessel_widths, table.cells, table.s)
    for cell in range(table.cells):
        set_added(table, cell, max(level - floors[cell], 0.0) / table.bends[cell])
    update_margins(table)
    give_back(table.scratch, before)


cdef Relaxation relax_least(double* low, double* high, void* context) noexcept nogil:
    """Chords for the margins, and the cells water-filled."""
    cdef Table* table = <Table*>context
    cdef Py_ssize_t rows = table.rows, first = table.cells
    cdef double fall
    cdef Relaxation found = Relaxation(bound=INFINITY, attained=INFINITY, variable=-1, split=0)
    cdef int attempt
    table.boxes += 1
    if not (
        draw_chords(table, first, rows, low, high)
        and draw_chords(table, first + rows, table.columns, low + rows, high + rows)
    ):
        return found
    for attempt in range(MOST_FILLS):
        fall = set_gradient(table, table.slopes, table.chord_slopes, LEAST)
        found = conclude(table, LEAST, fall, low, high)
        if is_settled(table, found, fall) or attempt == MOST_FILLS - 1:
            break
        fill_cells(table)
    if found.bound < table.best - table.tolerance:
        found.bound += unavoidable_error(table, low, high)
    return found


cdef inline double bend_of_trade(
    const Table* table, Py_ssize_t giving, Py_ssize_t taking, double most
) noexcept nogil:
    """Of two margins. The giver's bends more as it empties; allowing for it prevents overshoot."""
    if giving == taking:
        return 0
    cdef double emptying = 0.5 * most / (table.counts[giving] + table.added[giving] + 0.5)
    return table.bends[taking] + table.bends[giving] * (1 + emptying)


cdef void trade(Table* table) noexcept nogil:
    """Move strength from the worst cell that has any to the best, by one Newton step."""
    cdef Py_ssize_t cell, giver = -1, taker = 0
    for cell in range(table.cells):
        if table.gradient[cell] < table.gradient[taker]:
            taker = cell
        if table.added[cell] > 0 and (giver < 0 or table.gradient[cell] > table.gradient[giver]):
            giver = cell
    cdef double most = table.added[giver]
    cdef double bend = bend_of_trade(table, column_of(table, giver), column_of(table, taker), most)
    bend += bend_of_trade(table, row_of(table, giver), row_of(table, taker), most)
    cdef double amount = (table.gradient[giver] - table.gradient[taker]) / bend
    if not amount < most:
        amount = most
    set_added(table, giver, most - amount)
    set_added(table, taker, table.added[taker] + amount)
    update_margins(table)


cdef Relaxation relax_greatest(double* low, double* high, void* context) noexcept nogil:
    """For minus the information: chords for the cells, and pairwise trades for the margins."""
    cdef Table* table = <Table*>context
    cdef double fall
    cdef Relaxation found = Relaxation(bound=INFINITY, attained=INFINITY, variable=-1, split=0)
    cdef int attempt
    table.boxes += 1
    if not draw_chords(table, 0, table.cells, low, high):
        return found
    for attempt in range(MOST_TRADES):
        fall = set_gradient(table, table.chord_slopes, table.slopes, GREATEST)
        found = conclude(table, GREATEST, fall, low, high)
        if is_settled(table, found, fall) or attempt == MOST_TRADES - 1:
            break
        trade(table)
    return found
