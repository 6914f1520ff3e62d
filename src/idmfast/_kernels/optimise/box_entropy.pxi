"""The entropy of the distributions between a lower and an upper vector, in nats.

- It is greatest with the coordinates levelled as far as their bounds allow.
- It is least at a vertex, and finding which is NP-hard. If one coordinate has both bounds at least
  those of another, their values can be swapped, so it may be taken to be the larger. Where that
  orders them all, as for an IDM, filling them in order gives a point that majorises the others.
- Otherwise branch and bound brackets the minimum. On a box each term lies above its chord, and the
  sum of the chords is least at a greedy point, where only one term is off its chord: branch there.
"""

cdef double TOLERANCE = 1e-10  # the gap at which branching stops
cdef double ROUNDING = 16 * DBL_EPSILON  # of an entropy H, as a share of 1 + H
cdef double OFF_SIMPLEX = 4 * DBL_EPSILON  # how far rounded bounds can sum past 1
# One set gets about this many terms in all, which take a few tenths of a second.
cdef Py_ssize_t WORK = 2**21, FEWEST_STEPS = 2, MOST_STEPS = 20_000

ctypedef struct Search:
    const double* lower  # sorted by falling upper bound, then by falling lower bound
    const double* upper
    Py_ssize_t size
    double* slopes
    double* taken
    double* scratch


cdef inline double term(double p) noexcept nogil:
    return -p * log(p) if 0 < p < 1 else 0


cdef double entropy_of(const double* point, Py_ssize_t size) noexcept nogil:
    cdef DoubleDouble total = widen(0)
    cdef Py_ssize_t k
    for k in range(size):
        accumulate(&total, term(point[k]))
    return rounded(total)


cdef void level(
    const double* lower, const double* upper, Py_ssize_t size, double* point
) noexcept nogil:
    """Each pass levels the free coordinates, and pins those on the side that is breached more.

    That is Bitran and Hax's method. It ends because every pass but the last pins one.
    """
    cdef DoubleDouble mass = widen(1), surplus
    cdef Py_ssize_t k, pinned = 1, free = size
    cdef double height = 0
    for k in range(size):
        point[k] = -1  # free
    while free and pinned and not (size > 1000 and stopping()):
        height, surplus, pinned = rounded(mass) / free, widen(0), 0
        for k in range(size):
            if point[k] < 0:
                accumulate(&surplus, min(max(height, lower[k]), upper[k]) - height)
        for k in range(size):
            if point[k] < 0 and (lower[k] > height if rounded(surplus) > 0 else upper[k] < height):
                point[k] = lower[k] if lower[k] > height else upper[k]
                accumulate(&mass, -point[k])
                pinned += 1
        free -= pinned
    for k in range(size):
        if point[k] < 0:
            point[k] = min(max(height, lower[k]), upper[k])


cdef void flattest_item(Item* item) noexcept nogil:
    level(item.rows[0].values, item.rows[1].values, item.rows[0].size, item.out[0])


def flattest(lower, upper):
    """The distribution of greatest entropy."""
    width = last_axis(lower)
    return Batch((lower, upper), (), (width,)).by_items(flattest_item, 30 * width)


cdef inline bint precedes(const Search* search, Py_ssize_t k) noexcept nogil:
    """Whether coordinate k may be taken to be at least the next one."""
    return search.lower[k] >= search.lower[k + 1]


cdef bint narrow(const Search* search, double* low, double* high) noexcept nogil:
    """Cut a box down to the ordered points of the set. False if it has none."""
    cdef Py_ssize_t k, size = search.size
    for k in range(size):
        high[k] = min(high[k], search.upper[k])
        if k and precedes(search, k - 1):
            high[k] = min(high[k], high[k - 1])
    for k in range(size - 1, -1, -1):
        low[k] = max(low[k], search.lower[k])
        if k + 1 < size and precedes(search, k):
            low[k] = max(low[k], low[k + 1])
        if low[k] > high[k] + OFF_SIMPLEX:
            return False
    if rounded(remaining(low, size)) < -OFF_SIMPLEX or rounded(remaining(high, size)) > OFF_SIMPLEX:
        return False
    tighten_row(low, high, size)
    return True


cdef Relaxation relax(double* low, double* high, void* context) noexcept nogil:
    cdef const Search* search = <Search*>context
    cdef Py_ssize_t k, size = search.size
    cdef double* point = search.taken
    if not narrow(search, low, high):
        return Relaxation(bound=INFINITY, attained=INFINITY, variable=-1, split=0)
    for k in range(size):
        point[k] = max(high[k] - low[k], 0.0)
        search.slopes[k] = (term(high[k]) - term(low[k])) / point[k] if point[k] else 0
    cdef Py_ssize_t free = allot(
        search.slopes, point, size, remaining(low, size), point, search.scratch
    )
    cdef double chord = term(low[free]) + search.slopes[free] * point[free] if free >= 0 else 0
    for k in range(size):
        point[k] += low[k]
    cdef double attained = entropy_of(point, size)
    if free < 0:
        return Relaxation(bound=attained, attained=attained, variable=-1, split=0)
    return Relaxation(
        bound=attained - (term(point[free]) - chord), attained=attained, variable=free,
        split=point[free],
    )


cdef Minimum least_entropy(Search* search, Py_ssize_t steps, double* scratch) noexcept nogil:
    cdef Py_ssize_t k, size = search.size
    cdef DoubleDouble spare = remaining(search.lower, size)
    cdef bint is_ordered = True
    cdef double extra
    for k in range(size):
        extra = min(search.upper[k] - search.lower[k], max(rounded(spare), 0.0))
        accumulate(&spare, -extra)
        search.taken[k] = search.lower[k] + extra
        is_ordered = is_ordered and (k == 0 or precedes(search, k - 1))
    cdef double in_order = entropy_of(search.taken, size)
    if is_ordered:
        return Minimum(bound=in_order, attained=in_order)
    return branch_and_bound(
        relax, search, size, 1, Minimum(bound=0, attained=in_order), TOLERANCE, steps, scratch
    )


cdef void entropy_item(Item* item) noexcept nogil:
    cdef Py_ssize_t size = item.rows[0].size
    cdef Arena space = Arena(item.old_scratch)
    cdef double* slopes = take(&space, size)
    cdef double* taken = take(&space, size)
    cdef Search search = Search(
        lower=item.rows[0].values, upper=item.rows[1].values, size=size, slopes=slopes, taken=taken,
        scratch=take(&space, allot_scratch(size)),
    )
    cdef Minimum least = least_entropy(&search, (<Py_ssize_t*>item.context)[0], space.free)
    level(search.lower, search.upper, size, taken)
    cdef double most = max(entropy_of(taken, size), least.attained), unit = item.numbers[0]
    item.out[0][0], item.out[1][0] = least.attained / unit, most / unit
    item.out[2][0] = max(least.bound - ROUNDING * (1 + least.bound), 0.0) / unit
    item.out[3][0] = (most + ROUNDING * (1 + most)) / unit


def entropy(lower, upper, double unit):
    """The least and the greatest entropy found, and then two that no distribution passes."""
    cdef Py_ssize_t width = last_axis(lower)
    cdef Py_ssize_t steps = min(max(WORK // width, FEWEST_STEPS), MOST_STEPS)
    order = np.lexsort((-lower, -upper))
    rows = np.take_along_axis(lower, order, -1), np.take_along_axis(upper, order, -1)
    cdef Batch batch = Batch(rows, (unit,), (None,) * 4)
    batch.context = &steps
    batch.scratch = 2 * width + allot_scratch(width) + branching_scratch(width, steps)
    return batch.by_items(entropy_item, 200 * width * min(width, steps))
