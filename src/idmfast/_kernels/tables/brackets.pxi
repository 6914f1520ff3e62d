"""Brackets on the expected mutual information of a table.

Put G(a) = a psi(a + 1), which is convex. Times n + s, the information is a constant plus
sum G(cells) - sum G(rows) - sum G(columns). For either bound, the terms that curve the wrong way
are replaced by their chords over a box, the convex rest is minimised, and the tangent plane there
certifies the minimum. Outside its box a chord errs the other way, so the box need not be enforced.

- The least: chords for the margins, and the cells water-filled by Newton steps.
- The greatest: chords for the cells, and strength traded between pairs of cells. Where that does
  not soon close, `matching` mostly does.

Branching on the chords that err closes the gap. The expectation and its first
robust bounds are Hutter's (2003), Robust estimators under the imprecise Dirichlet model.
"""

cdef enum:
    ARRAYS = 14  # of one number per term; a Count is three

# Cell visits that the search for one end may spend, and the most branchings.
cdef double WORK = 2e6
cdef double MAX_STEPS = 20000
cdef Py_ssize_t FIRST_STEPS = 16  # of the greatest; they cost about as much as its matching
# Steps of one convex minimisation. Its bound is valid wherever it stops, so these only limit work.
cdef int MOST_FILLS = 30
cdef int MOST_TRADES = 200
cdef double FALL_SHARE = 0.02  # of the tolerance, which a minimisation leaves to the branching
cdef double LOOSE_FALL = 0.1  # the same, of what a box that will be split anyway falls short by
# A box is split this share of the way from its middle to the relaxed optimum, where the chord errs.
# A cell mostly ends at one end of its range and a margin inside it, so they differ.
cdef double CELL_SPLIT = 0.7, MARGIN_SPLIT = 0.3
# Up to this count, a plain difference of two values of psi is good to 2e-15.
cdef double SUBTRACTED_UP_TO = 2000
cdef double SHORTEST_CHORD = 1e-7  # as a share of s; a shorter one has no digits in its slope

# How readily a row or a column moves. The widths are summed over those of its cells that can.
ctypedef struct Margin:
    double bend, pull, falling_width, rising_width

# The terms are the cells, then the rows, then the columns. Each array has one entry per term.
ctypedef struct Table:
    Py_ssize_t rows, columns, cells, terms
    double s
    double tolerance
    double best  # the least value that the search has attained
    Py_ssize_t boxes  # that it has begun
    double* counts
    Count* starts
    double* added  # the current prior's strength on each term
    double* full_gains  # with all of s added
    double* gains  # G(count + added) - G(count)
    double* slopes  # G' there
    double* bends  # G'' there
    double* chord_slopes
    double* chord_starts  # each chord's height at no added strength
    double* gradient  # of the relaxed problem, by cell
    double* vessel_widths  # of the cells, when they are water-filled
    double* spare
    Margin* margins  # only for the rows and columns


cdef inline bint abandoned(const Table* table) noexcept nogil:
    return table.cells > 1000 and stopping()


cdef inline void set_added(Table* table, Py_ssize_t term, double added) noexcept nogil:
    if added == table.added[term]:
        return
    cdef Curve at = curve_at(&table.starts[term], added)
    table.added[term], table.gains[term] = added, at.gain
    table.slopes[term], table.bends[term] = at.slope, at.bend


cdef inline Py_ssize_t row_of(const Table* table, Py_ssize_t cell) noexcept nogil:
    return table.cells + cell // table.columns


cdef inline Py_ssize_t column_of(const Table* table, Py_ssize_t cell) noexcept nogil:
    return table.cells + table.rows + cell % table.columns


cdef void sum_margins(const Table* table, const double* cells, double* margins) noexcept nogil:
    cdef Py_ssize_t i, j
    memset(margins, 0, (table.rows + table.columns) * sizeof(double))
    for i in range(table.rows):
        for j in range(table.columns):
            margins[i] += cells[i * table.columns + j]
            margins[table.rows + j] += cells[i * table.columns + j]


cdef void update_margins(Table* table) noexcept nogil:
    cdef Py_ssize_t term
    sum_margins(table, table.added, table.spare)
    for term in range(table.cells, table.terms):
        set_added(table, term, table.spare[term - table.cells])


cdef double total_gain(const Table* table) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t term
    for term in range(table.terms):
        total += table.gains[term] if term < table.cells else -table.gains[term]
    return total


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
        term, width = first + i, high[i] - low[i]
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
    Table* table, const double* cell_slopes, const double* margin_slopes, double sign
) noexcept nogil:
    """Returns how far the tangent plane falls from here to its lowest vertex."""
    cdef double slope, here = 0, lowest = INFINITY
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
    Table* table, double value, double fall, Py_ssize_t first, Py_ssize_t count,
    const double* low, const double* high,
) noexcept nogil:
    """Branch on a chord that errs here: the cell's that errs most, or the margin's that could."""
    cdef Relaxation result = Relaxation(bound=value - fall, attained=value, variable=-1, split=0)
    cdef bint of_margins = first == table.cells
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


cdef double unavoidable_error(Table* table, const double* low, const double* high) noexcept nogil:
    """What the chords of the margins give away at any prior in the box, and the bound may regain.

    A chord errs by at least a parabola with the least bend of its box. To escape that a margin
    must move, which lifts its cells off their tangents like springs in series. A cell's width,
    1 / G'', rises with a slope below 1, so under a pull p <= 1 it is on average at most 1 + p / 2
    times what it is here. An empty cell stays so until the pull passes its slope. The cells' lift
    is counted once: for the rows, for the columns, or half for each.
    """
    cdef Py_ssize_t i, j, cell, margins = table.rows + table.columns
    cdef Margin* margin = table.margins
    cdef double width, slope, back, ahead, lift, lowest = INFINITY
    cdef double[3] totals = [0, 0, 0]  # for the halves, the rows and the columns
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
        width = margin[i].rising_width * (1 + 0.5 * margin[i].pull)
        for j in range(2):
            lift = 1 if j else 0.5
            totals[j * (1 if i < table.rows else 2)] += min(
                least_cost(back, ahead, margin[i].bend, lift / width),
                least_cost(ahead, back, margin[i].bend, lift / margin[i].falling_width),
            )
    return max(totals[0], totals[1], totals[2])


cdef void fill_cells(Table* table) noexcept nogil:
    """One Newton step on all cells: water-filling, with each slope replaced by its tangent."""
    cdef double* widths = table.vessel_widths
    cdef double* floors = table.gradient
    cdef double lowest = INFINITY
    cdef Py_ssize_t cell
    for cell in range(table.cells):
        floors[cell] -= table.bends[cell] * table.added[cell]
        lowest = min(lowest, floors[cell])
    for cell in range(table.cells):
        floors[cell] -= lowest
        table.spare[cell], widths[cell] = floors[cell], 1 / table.bends[cell]
    cdef double level = water_level(table.spare, widths, table.cells, table.s)
    for cell in range(table.cells):
        set_added(table, cell, max(level - floors[cell], 0.0) / table.bends[cell])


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
        fall = set_gradient(table, table.slopes, table.chord_slopes, 1)
        found = conclude(table, total_gain(table), fall, first, rows + table.columns, low, high)
        if is_settled(table, found, fall) or attempt == MOST_FILLS - 1:
            break
        fill_cells(table)
        update_margins(table)
    if found.bound < table.best - table.tolerance:
        found.bound += unavoidable_error(table, low, high)
    return found


cdef void trade(Table* table) noexcept nogil:
    """Move strength from the worst cell that has any to the best, by one Newton step."""
    cdef Py_ssize_t cell, one, other, side, giver = -1, taker = 0
    cdef double bend = 0
    for cell in range(table.cells):
        if table.gradient[cell] < table.gradient[taker]:
            taker = cell
        if table.added[cell] > 0 and (giver < 0 or table.gradient[cell] > table.gradient[giver]):
            giver = cell
    for side in range(2):
        one = row_of(table, giver) if side else column_of(table, giver)
        other = row_of(table, taker) if side else column_of(table, taker)
        if one != other:
            # The giver's terms bend more as they empty; allowing for that prevents overshoot.
            bend += table.bends[other] + table.bends[one] * (
                1 + 0.5 * table.added[giver] / (table.counts[one] + table.added[one] + 0.5)
            )
    cdef double amount = (table.gradient[giver] - table.gradient[taker]) / bend
    if not amount < table.added[giver]:
        amount = table.added[giver]
    set_added(table, giver, table.added[giver] - amount)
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
        fall = set_gradient(table, table.chord_slopes, table.slopes, -1)
        found = conclude(table, -total_gain(table), fall, 0, table.cells, low, high)
        if is_settled(table, found, fall) or attempt == MOST_TRADES - 1:
            break
        trade(table)
    return found


cdef double go_to_best_vertex(Table* table, double sign) noexcept nogil:
    """The vertex where sign times the gain is least; returns that."""
    cdef Py_ssize_t cell, best = 0
    set_gradient(table, table.full_gains, table.full_gains, sign)
    for cell in range(table.cells):
        if table.gradient[cell] < table.gradient[best]:
            best = cell
    for cell in range(table.cells):
        set_added(table, cell, table.s * (cell == best))
    update_margins(table)
    table.best, table.boxes = sign * total_gain(table), 0
    return table.best


cdef double without_prior(const Table* table, double total) noexcept nogil:
    """The constant: n + s times the information, less the gains."""
    cdef DoubleDouble result = DoubleDouble(table.s * polygammas(total + 1).digamma, 0)
    cdef Py_ssize_t term, row, cell
    cdef double count, step
    for term in range(table.cells + table.rows, table.terms):
        count = table.counts[term]
        accumulate(&result, count * digamma_step(count + 1, max(total - count, 0.0)))
    for row in range(table.rows):
        term = table.cells + row
        for cell in range(row * table.columns, (row + 1) * table.columns):
            count, step = table.counts[cell], table.starts[term].bare - table.starts[cell].bare
            if count and table.counts[term] > SUBTRACTED_UP_TO:
                step = digamma_step(count + 1, table.counts[term] - count)
            accumulate(&result, -count * step)
    return rounded(result)


cdef inline Py_ssize_t steps_for(Py_ssize_t cells) noexcept nogil:
    return <Py_ssize_t>min(WORK / cells, MAX_STEPS)


cdef Table table_of(Row cells, Py_ssize_t columns, double s, Arena* space) noexcept nogil:
    """With no strength added yet."""
    cdef Py_ssize_t term, rows = cells.size // columns, terms = cells.size + rows + columns
    cdef Curve at
    cdef Table table = Table(
        rows=rows, columns=columns, cells=cells.size, terms=terms, s=s, tolerance=0, best=INFINITY,
        boxes=0,
        counts=take(space, terms), added=take(space, terms), gains=take(space, terms),
        slopes=take(space, terms), bends=take(space, terms), starts=<Count*>take(space, 3 * terms),
        chord_slopes=take(space, terms), chord_starts=take(space, terms),
        gradient=take(space, terms), vessel_widths=take(space, terms), spare=take(space, terms),
        full_gains=take(space, terms), margins=<Margin*>take(space, 4 * (rows + columns)),
    )
    for term in range(cells.size):
        table.counts[term] = cells.values[term]
    sum_margins(&table, table.counts, table.counts + cells.size)
    for term in range(terms):
        if stopping_at(term):
            break
        table.starts[term] = count_of(table.counts[term], &at)
        table.added[term] = table.gains[term] = 0
        table.slopes[term], table.bends[term] = at.slope, at.bend
        table.full_gains[term] = gain_at(&table.starts[term], s)
    return table


cdef Minimum find_greatest(Table* table, double bound, double* scratch) noexcept nogil:
    """A few branchings settle most tables, and a matching most of the rest."""
    cdef Py_ssize_t steps = steps_for(table.cells)
    cdef bint can_match = table.cells * <double>min(table.rows, table.columns) <= WORK
    cdef Minimum known = branch_and_bound(
        relax_greatest, table, table.cells, table.s,
        Minimum(bound=bound, attained=go_to_best_vertex(table, -1)),
        table.tolerance, min(steps, FIRST_STEPS) if can_match else steps, scratch,
    )
    if not can_match or known.attained - known.bound <= table.tolerance:
        return known
    known = best_matching(table.starts, table.rows, table.columns, table.s, known, scratch)
    if known.attained - known.bound <= table.tolerance:
        return known
    table.best = known.attained
    return branch_and_bound(
        relax_greatest, table, table.cells, table.s, known, table.tolerance, steps, scratch
    )


cdef void information_item(Item* item) noexcept nogil:
    cdef double s = item.numbers[0], tolerance = item.numbers[1], most = item.numbers[2]
    cdef Arena space = Arena(item.old_scratch)
    cdef Table table = table_of(item.rows[0], (<Py_ssize_t*>item.context)[0], s, &space)
    cdef Py_ssize_t cell, steps = steps_for(table.cells)
    if abandoned(&table):
        return
    cdef double total = s
    for cell in range(table.cells):
        total += table.counts[cell]
    cdef double constant = without_prior(&table, total)
    cdef double rounding = 2e-15 * (total + fabs(constant))
    rounding += 8e-15 * min(total, SUBTRACTED_UP_TO * table.terms)  # for plain differences
    table.tolerance = max(tolerance * total - 2 * rounding, rounding)

    cdef Minimum least = branch_and_bound(
        relax_least, &table, table.rows + table.columns, s,
        Minimum(bound=-constant, attained=go_to_best_vertex(&table, 1)),
        table.tolerance, steps, space.free,
    )
    if abandoned(&table):
        return
    cdef Minimum greatest = find_greatest(&table, constant - most * total, space.free)
    cdef double inner_lower = max((constant + least.attained) / total, 0.0)
    cdef double inner_upper = max((constant - greatest.attained) / total, inner_lower)
    put_bounds(item, Bounds(inner_lower, inner_upper))
    item.out[2][0] = max((constant + least.bound - rounding) / total, 0.0)
    item.out[3][0] = max((constant - greatest.bound + rounding) / total, inner_upper)


def expected_information(cells, Py_ssize_t columns, s, double tolerance, most):
    """For flattened tables of at least 2 x 2: the ends of inner, then those of outer.

    `most` is a known upper bound.
    """
    cdef Py_ssize_t size = last_axis(cells)
    cdef Batch batch = Batch((cells,), (s, tolerance, most), (None,) * 4)
    batch.context = &columns
    batch.scratch = ARRAYS * size + (ARRAYS + 4) * (size // columns + columns)
    batch.scratch += max(
        branching_scratch(size, steps_for(size)), matching_scratch(size // columns, columns)
    )
    return batch.by_items(information_item, size * (500 if tolerance >= 1e-3 else 2e4))
