"""Bounds an arc's log Bayes factor under BDeu, over a range of prior strengths.

The factor is a signed sum of terms log Gamma(a + n) - log Gamma(a), where n is a count and a its
share of the strength. In log a such a term is convex for n >= 1, and concave for n <= 1. So the
factor is one convex function less another, and each lies between its tangents and its chord.
docs/methods/networks.md has the derivations.
"""

cdef enum:
    COMMON_COUNTS = 64  # equal whole counts below this share one term
    # A piece that has been halved so often keeps its bound, which holds but may be loose.
    MOST_HALVINGS = 14
    LEVEL_STEPS = 40

# The strengths run from s / REACH to s * REACH.
cdef double REACH = 10
cdef double TOLERANCE = 1e-6
# The error of a term, relative to the size of its parts, with room to spare.
cdef double ROUNDING = 64 * DBL_EPSILON

ctypedef struct Term:
    double count
    double times  # negative if it is subtracted
    double log_cells  # of the number of cells that share the strength

# The factor at one strength is parts[0] - parts[1]. Both are convex in `at`, the log strength.
ctypedef struct Point:
    double at
    double parts[2]
    double slopes[2]
    double error

ctypedef struct Search:
    const Term* terms
    Py_ssize_t size
    double log_s, middle
    # Each pair is for the least of the factor, and for the least of its negative.
    double attained[2]
    double bounds[2]


cdef inline double log_ascent(double a, double log_a, double n) noexcept nogil:
    """log Gamma(a + n) - log Gamma(a) for n > 0, even if a has underflowed."""
    return log_a - log(a + n) + log_rising(a + 1, n)


cdef inline double ascent_error(double a, double log_a, double n) noexcept nogil:
    return ROUNDING * (1 + fabs(log_a) + fabs(log(a + n)) + n * (3 + log(1 + a + n)))


cdef Point visit(Search* search, double at) noexcept nogil:
    cdef Point point = Point(at=at, parts=[0, 0], slopes=[0, 0], error=0)
    cdef DoubleDouble[2] parts = [widen(0), widen(0)]
    cdef DoubleDouble[2] slopes = [widen(0), widen(0)]
    cdef double a, log_a, n, times, slope
    cdef Py_ssize_t i, side
    for i in range(search.size):
        n, times = search.terms[i].count, search.terms[i].times
        log_a = at - search.terms[i].log_cells
        a = exp(log_a)
        side = (times > 0) != (n >= 1)
        if side:
            times = -times
        slope = n / (a + n) + a * digamma_step(a + 1, n)
        parts[side] = plus(parts[side], widen(times * log_ascent(a, log_a, n)))
        slopes[side] = plus(slopes[side], widen(times * slope))
        point.error += fabs(times) * ascent_error(a, log_a, n)
    for side in range(2):
        point.parts[side], point.slopes[side] = parts[side].high, slopes[side].high
    for side in range(2):
        search.attained[side] = min(search.attained[side], difference(&point, side))
    return point


cdef inline double difference(const Point* point, Py_ssize_t side) noexcept nogil:
    return point.parts[side] - point.parts[1 - side]


cdef double least_between(const Point* left, const Point* right, Py_ssize_t side) noexcept nogil:
    """Of one part less the other: each end's tangent less the chord, over the nearer half."""
    cdef double half = 0.5 * (right.at - left.at)
    cdef double chord = 0.5 * (left.parts[1 - side] + right.parts[1 - side])
    cdef double tangent = min(
        left.parts[side] + half * left.slopes[side], right.parts[side] - half * right.slopes[side]
    )
    return min(difference(left, side), difference(right, side), tangent - chord)


cdef void bound_piece(
    Search* search, const Point* left, const Point* right, Py_ssize_t side, int halvings
) noexcept nogil:
    cdef double least = least_between(left, right, side), error = left.error + right.error
    cdef Point middle
    if least >= search.attained[side] - TOLERANCE - error or not halvings or stopping():
        search.bounds[side] = min(search.bounds[side], least - error)
        return
    middle = visit(search, 0.5 * (left.at + right.at))
    if difference(left, side) > difference(right, side):  # the more promising half goes first
        bound_piece(search, &middle, right, side, halvings - 1)
        bound_piece(search, left, &middle, side, halvings - 1)
    else:
        bound_piece(search, left, &middle, side, halvings - 1)
        bound_piece(search, &middle, right, side, halvings - 1)


cdef bint search_task(void* job, Py_ssize_t start, Py_ssize_t stop, Scratch* _) noexcept nogil:
    cdef Search* search = <Search*>job
    cdef double reach = log(REACH) + 4 * DBL_EPSILON * (3 + fabs(search.log_s))
    cdef Point weakest = visit(search, search.log_s - reach)
    cdef Point middle = visit(search, search.log_s)
    cdef Point strongest = visit(search, search.log_s + reach)
    cdef Py_ssize_t side
    search.middle = difference(&middle, 0)
    for side in range(2):
        bound_piece(search, &weakest, &middle, side, MOST_HALVINGS)
        bound_piece(search, &middle, &strongest, side, MOST_HALVINGS)
    return False


cdef Py_ssize_t list_terms(
    const double[::1] counts, double sign, double log_cells, Term* terms
) noexcept:
    """Returns how many it has written. A count of 0 needs none."""
    cdef Py_ssize_t[COMMON_COUNTS] repeats
    cdef Py_ssize_t i, size = 0
    for i in range(COMMON_COUNTS):
        repeats[i] = 0
    for i in range(counts.shape[0]):
        if counts[i] < COMMON_COUNTS and counts[i] == <int>counts[i]:
            repeats[<int>counts[i]] += 1
        else:
            terms[size] = Term(counts[i], sign, log_cells)
            size += 1
    for i in range(1, COMMON_COUNTS):
        if repeats[i]:
            terms[size] = Term(i, sign * repeats[i], log_cells)
            size += 1
    return size


def log_factor(counts, double s, double contexts=1):
    """The factor at `s`, and a lower and an upper bound on it for strengths from s / 10 to 10 s.

    `counts` has axes for the joint state of the child's other parents, the arc's parent, and the
    child. Those other parents have `contexts` joint states, of which unseen ones may be left out.
    """
    cdef double log_rows = log(contexts), log_parent = log(counts.shape[1])
    cdef double log_child = log(counts.shape[2])
    without = counts.sum(1)
    groups = [
        (counts, 1, log_rows + log_parent + log_child),
        (counts.sum(2), -1, log_rows + log_parent),
        (without, -1, log_rows + log_child),
        (without.sum(1), 1, log_rows),
    ]
    room = 1 + sum([np.count_nonzero(group[0]) for group in groups])
    cdef double[:, ::1] space = np.empty((room, sizeof(Term) // sizeof(double)))
    cdef Term* terms = <Term*>&space[0, 0]
    cdef Search search = Search(
        terms=terms, size=0, log_s=log(s), middle=0, attained=[INFINITY, INFINITY],
        bounds=[INFINITY, INFINITY],
    )
    for own, sign, log_cells in groups:
        search.size += list_terms(own.ravel(), sign, log_cells, terms + search.size)
    run_parallel(search_task, &search, 1, 3000.0 * (search.size + 1), 0)
    return search.middle, search.bounds[0], -search.bounds[1]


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
    cdef const double[:, ::1] slopes = np.exp(np.add.outer(down, across))
    cdef double total = table.sum() + s / REACH, level, height, taken, log_base
    cdef double high = log(total + lost) - np.max(down) - np.max(across), low = high - 60
    cdef Py_ssize_t i, j
    for _ in range(LEVEL_STEPS):
        level = 0.5 * (low + high)
        height, taken = exp(level), 0
        for i in range(counts.shape[0]):
            for j in range(counts.shape[1]):
                taken += max(ceil(height * slopes[i, j] - bases[i, j]), 0)
        low, high = (level, high) if taken < lost else (low, level)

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
