"""Tables of a distribution whose cdf is costly.

One tail of a mean or a survival chance is an integral itself, and a comparison needs thousands. So
the log-odds of its cdf, which is smooth and nearly straight in the tails, is tabulated against the
log-odds of its place, in Chebyshev pieces that are halved until their last terms vanish. The cdf is
then good to about 1e-8, and a small tail to 1e-4 of itself. Beyond tails of 1e-20 it goes on
straight.

Tiny weights make the cdf climb at the data's values, and halving may not resolve that. A climb
that is too steep for doubles moves the table outwards by a few ulps. If the pieces run out, the
table states its error as slack, which widens every answer.
"""

cdef double TOLERANCE = 5e-8  # of the cdf
cdef double LEAST_TAIL_HELD = 1e-4  # a smaller tail keeps the relative error of this one
cdef double LAST_TAIL_LOG_ODDS = 46  # of 1e-20
cdef double RESOLUTION = 1e-14  # of a place in log-odds, relative to 1 plus its size
cdef double LEAST_SLOPE = 1e-3  # beyond the table
# The log-odds of the cdf at a table's marks.
cdef double[MARKS] LEVELS = [-100, -40, -20, -3.8, 0, 3.8, 20, 40, 100]

ctypedef struct Fit:
    double excess  # its error, as a share of what is allowed
    double error  # in the cdf
    double blur  # how far sideways it may be off, if it is steep

ctypedef struct Sampler:
    Tails tails
    void* context


cdef inline double sample(const Sampler* sampler, double log_odds) noexcept nogil:
    return max(min(log_odds_of(sampler.tails(place_at(log_odds), sampler.context)), 700.0), -700.0)


cdef Fit fit(Piece* piece, const Sampler* sampler) noexcept nogil:
    cdef double[TERMS] values
    cdef int i
    for i in range(TERMS):
        values[i] = sample(sampler, node_in(piece.start, piece.stop, i))
    piece.series = series_through(values)
    cdef double first = values[0], last = values[TERMS - 1], error = series_error(&piece.series)
    cdef double tail = place_at(0 if first * last < 0 else -min(fabs(first), fabs(last))).x
    cdef double excess = error * max(tail, LEAST_TAIL_HELD) / TOLERANCE
    cdef double width = piece.stop - piece.start, blur = RESOLUTION * (1 + fabs(piece.start))
    if excess <= 1 or (width > blur and error * width > fabs(last - first) * blur):
        return Fit(excess=excess, error=error * tail, blur=0)
    if width <= blur:  # a straight line, which cannot overshoot
        for i in range(TERMS):
            values[i] = node_in(first, last, i)
        piece.series = series_through(values)
    return Fit(excess=0, error=0, blur=blur)


cdef double reach(const Sampler* sampler, double centre, double step) noexcept nogil:
    """Where the tail on that side is spent, but has not yet underflowed."""
    cdef double middle, level = 0, inside = centre, at = centre, sign = 1 if step > 0 else -1
    while sign * at < last_log_odds() and not stopping():
        inside, at = at, sign * min(sign * (at + step), last_log_odds())
        step *= 1.5
        level = sign * sample(sampler, at)
        if level > LAST_TAIL_LOG_ODDS:
            break
    for _ in range(60):  # if the tail jumps, a piece that spans the jump is halved in its turn
        if level < 3 * LAST_TAIL_LOG_ODDS or stopping():
            break
        middle = 0.5 * (inside + at)
        if sign * sample(sampler, middle) < LAST_TAIL_LOG_ODDS:
            inside = middle
        else:
            at, level = middle, sign * sample(sampler, middle)
    return at


cdef void halve_worst_pieces(Table* table, Fit* fits, const Sampler* sampler) noexcept nogil:
    cdef double middle
    cdef int i, worst
    while table.count < TABLE_PIECES and not stopping():
        worst = 0
        for i in range(table.count):
            if fits[i].excess > fits[worst].excess:
                worst = i
        if not fits[worst].excess > 1:
            return
        for i in reversed(range(worst, table.count)):
            table.pieces[i + 1], fits[i + 1] = table.pieces[i], fits[i]
        middle = 0.5 * (table.pieces[worst].start + table.pieces[worst].stop)
        table.pieces[worst].stop = table.pieces[worst + 1].start = middle
        table.count += 1
        for i in range(worst, worst + 2):
            fits[i] = fit(table.pieces + i, sampler)


cdef void round_outwards(Table* table, const Fit* fits, End end) noexcept nogil:
    cdef double blur = 0
    cdef int i
    table.slack = 0
    for i in range(table.count):
        blur = max(blur, fits[i].blur)
        if fits[i].excess > 1:
            table.slack = max(table.slack, fits[i].error)
    cdef double shift = -2 * blur if end == LEAST else 2 * blur
    for i in range(table.count):
        table.pieces[i].start += shift
        table.pieces[i].stop += shift


cdef inline double slope_beyond(const Piece* piece, int sign) noexcept nogil:
    return max(slope_at_end(&piece.series, sign) * 2 / (piece.stop - piece.start), LEAST_SLOPE)


cdef void tabulate(
    Table* table, End end, Tails tails, void* context, double centre, double spread
) noexcept nogil:
    """The centre and the spread are guesses, in log-odds."""
    cdef Sampler sampler = Sampler(tails, context)
    cdef Fit[TABLE_PIECES] fits
    cdef int i
    centre = max(min(centre, last_log_odds() - 1), 1 - last_log_odds())
    spread = max(spread, RESOLUTION * (1 + fabs(centre)))
    table.count = 2
    table.pieces[0].start, table.pieces[0].stop = reach(&sampler, centre, -3 * spread), centre
    table.pieces[1].start, table.pieces[1].stop = centre, reach(&sampler, centre, 3 * spread)
    fits[0], fits[1] = fit(table.pieces, &sampler), fit(table.pieces + 1, &sampler)
    halve_worst_pieces(table, fits, &sampler)
    round_outwards(table, fits, end)
    table.end_slopes = Bounds(
        slope_beyond(table.pieces, -1), slope_beyond(table.pieces + table.count - 1, 1)
    )
    for i in range(MARKS):
        table.marks[i] = where_reached(table, LEVELS[i])


cdef double look_up(const Table* table, double at) noexcept nogil:
    """The log-odds of the cdf."""
    cdef const Piece* piece = &table.pieces[0]
    cdef int half, count = table.count
    while count > 1:
        half = count >> 1
        piece += half * (piece[half].start <= at)
        count -= half
    cdef double inside = max(min(at, piece.stop), piece.start)
    cdef double x = ((inside - piece.start) - (piece.stop - inside)) / (piece.stop - piece.start)
    cdef double slope = table.end_slopes.lower if at < inside else table.end_slopes.upper
    return series_at(&piece.series, x) + slope * (at - inside)


cdef double where_reached(const Table* table, double level) noexcept nogil:
    cdef double middle, low = -last_log_odds(), high = last_log_odds()
    for _ in range(64):
        middle = 0.5 * (low + high)
        if look_up(table, middle) < level:
            low = middle
        else:
            high = middle
    return middle
