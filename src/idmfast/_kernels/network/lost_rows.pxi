"""Bounds what lost rows add to a log Bayes factor, whose terms are those of `arc_factors.pxi`."""

cdef enum:
    LEVEL_STEPS = 40

cdef double LEVEL_RANGE = 60  # how far below the greatest useful level the bisection starts


cdef double mean_logs(const double[::1] totals, double strength, double lost, double[::1] means):
    """The most that one lost row adds on average to the term of each total. Returns the error."""
    cdef double a, error = 0
    cdef Py_ssize_t i
    for i in range(totals.shape[0]):
        a = max(totals[i] + strength / totals.shape[0], 1e-300)  # more only lowers the bound
        means[i] = log_ascent(a, log(a), lost) / lost
        error = max(error, ascent_error(a, log(a), lost))
    return error


def least_change(table, double s, double lost):
    """A lower bound on what `lost` more rows, in any cells, add to a two-way table's log factor.

    It holds for all strengths from s / 10 to 10 s. Chords bound the terms of the margins, which
    gives each cell a price for a row. What is left is convex, and the rows fill the cells to a
    level. Any level gives a bound, by Lagrange's duality, and bisection finds the best.
    """
    cdef const double[:, ::1] counts = table
    cdef double[::1] down = np.empty(counts.shape[0]), across = np.empty(counts.shape[1])
    cdef double error = mean_logs(table.sum(1), s * REACH, lost, down)
    error += mean_logs(table.sum(0), s * REACH, lost, across)
    cdef double log_share = log(s) - log(REACH * table.size), share = exp(log_share)
    cdef const double[:, ::1] bases = table + share
    cdef const double[:, ::1] factors = np.exp(np.add.outer(down, across))
    cdef double total = table.sum() + s / REACH, level, height, taken, log_base
    cdef double high = log(total + lost) - np.max(down) - np.max(across)
    cdef double low = high - LEVEL_RANGE
    cdef Py_ssize_t i, j
    for _ in range(LEVEL_STEPS):
        level = 0.5 * (low + high)
        height = exp(level)
        taken = 0
        for i in range(counts.shape[0]):
            for j in range(counts.shape[1]):
                taken += max(ceil(height * factors[i, j] - bases[i, j]), 0)
        if taken < lost:
            low = level
        else:
            high = level

    log_base = log(total) if table.any() else log(s) - log(REACH)
    cdef DoubleDouble change = widen(log_ascent(total, log_base, lost) + level * lost)
    cdef double price
    error += ascent_error(total, log_base, lost) + ROUNDING * fabs(level) * lost
    for i in range(counts.shape[0]):
        for j in range(counts.shape[1]):
            price = down[i] + across[j] + level
            log_base = log(bases[i, j]) if counts[i, j] else log_share
            if price > log_base:
                taken = min(max(ceil(exp(price) - bases[i, j]), 1), lost)
                change = plus(
                    change, widen(log_ascent(bases[i, j], log_base, taken) - taken * price)
                )
                error += ascent_error(bases[i, j], log_base, taken)
                error += ROUNDING * taken * (fabs(down[i]) + fabs(across[j]) + fabs(level))
    return change.high - error
