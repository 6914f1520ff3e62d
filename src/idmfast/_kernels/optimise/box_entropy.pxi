"""The entropy over a box of distributions (boxes.pxi), in nats.

- It is greatest with the coordinates levelled as far as their bounds allow.
- It is least at a vertex, and finding which is NP-hard. If one coordinate has both bounds at least
  those of another, their values can be swapped, so it may be taken to be the larger. Where that
  orders them all, as for an IDM, filling them in order gives a point that majorises the others.
- Otherwise each term lies above its chord, and the sum of the chords is least at a greedy point,
  where only one term is off its chord. The vertices near that point are tried (box_flips.pxi).
- If that leaves a gap, branch and bound brackets the minimum, by branching on that one term.
"""

cdef double ENTROPY_GAP = 1e-10  # the gap at which branching stops
cdef double ROUNDING = 16 * DBL_EPSILON  # of an entropy H, as a share of 1 + H
cdef double OFF_SIMPLEX = 4 * DBL_EPSILON  # how far rounded bounds can sum past 1
# One set gets about this many terms in all, which take a few tenths of a second.
cdef Py_ssize_t MOST_TERMS = 2**21, FEWEST_STEPS = 2, MOST_STEPS = 20_000
# Sets of flips get a few hundredths of that time at most, and fewer where branching is quick.
cdef Py_ssize_t SETS_PER_TERM = 32, MOST_SETS = 2**16
# Flips leave so small a gap among so many terms when the bounds lie on a grid, as in float16.
# Branching hardly narrows it, and gets a short try.
cdef double SMALL_GAP = 2e-8
cdef Py_ssize_t MANY_TERMS = 256

ctypedef struct EntropySearch:
    const double* lower  # sorted by falling upper bound, then by falling lower bound
    const double* upper
    Py_ssize_t size
    double* at_lower  # the terms there, which most boxes of the search share
    double* at_upper
    double* slopes  # of the chords on the current box
    double* room  # its widths
    double* taken  # of those, by the greedy point
    double* point  # the latest that was tried
    Scratch* scratch

ctypedef struct EntropyQuery:
    Box box
    double unit


cdef double entropy_of(const double* point, Py_ssize_t size) noexcept nogil:
    cdef DoubleDouble total = widen(0)
    cdef Py_ssize_t k
    for k in range(size):
        accumulate(&total, entropy_term(point[k]))
    return rounded(total)


cdef void flatten(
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
        height = rounded(mass) / free
        surplus = widen(0)
        pinned = 0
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
    cdef const Box* box = <Box*>item.inputs
    flatten(box.lower.values, box.upper.values, box.lower.size, only_output(item))


def flattest(lower, upper):
    """The distribution of greatest entropy."""
    width = last_axis(lower)
    return Batch((lower, upper), (), (width,)).by_items(flattest_item, 30 * width)


cdef inline bint outranks_next(const EntropySearch* search, Py_ssize_t k) noexcept nogil:
    """Whether coordinate k may be taken to be at least the next one."""
    return search.lower[k] >= search.lower[k + 1]


cdef bint narrow(const EntropySearch* search, double* low, double* high) noexcept nogil:
    """Cut a box down to the ordered points of the set. False if it has none."""
    cdef Py_ssize_t k, size = search.size
    for k in range(size):
        high[k] = min(high[k], search.upper[k])
        if k and outranks_next(search, k - 1):
            high[k] = min(high[k], high[k - 1])
    for k in range(size - 1, -1, -1):
        low[k] = max(low[k], search.lower[k])
        if k + 1 < size and outranks_next(search, k):
            low[k] = max(low[k], low[k + 1])
        if low[k] > high[k] + OFF_SIMPLEX:
            return False
    if rounded(remaining(low, size)) < -OFF_SIMPLEX or rounded(remaining(high, size)) > OFF_SIMPLEX:
        return False
    tighten_row(low, high, size)
    return True


cdef inline double term_at(const EntropySearch* search, Py_ssize_t k, double p) noexcept nogil:
    if p == search.lower[k]:
        return search.at_lower[k]
    return search.at_upper[k] if p == search.upper[k] else entropy_term(p)


cdef Relaxation relax_by_chords(
    const EntropySearch* search, const double* low, const double* high
) noexcept nogil:
    """Leaves the greedy point in `search`."""
    cdef Py_ssize_t k, size = search.size
    cdef double* slopes = search.slopes
    cdef double* room = search.room
    cdef double* taken = search.taken
    cdef double* point = search.point
    cdef DoubleDouble total = widen(0)
    for k in range(size):
        room[k] = max(high[k] - low[k], 0.0)
        slopes[k] = 0
        if room[k]:
            slopes[k] = (term_at(search, k, high[k]) - term_at(search, k, low[k])) / room[k]
    cdef Py_ssize_t free = allot(slopes, room, size, remaining(low, size), taken, search.scratch)
    for k in range(size):
        point[k] = low[k] + taken[k]
        accumulate(&total, term_at(search, k, point[k]))
    cdef double attained = rounded(total)
    if free < 0:
        return Relaxation(bound=attained, attained=attained, variable=-1, split=0)
    cdef double chord = entropy_term(low[free]) + slopes[free] * taken[free]
    return Relaxation(
        bound=attained - (entropy_term(point[free]) - chord), attained=attained, variable=free,
        split=point[free],
    )


cdef Relaxation relax_entropy(double* low, double* high, void* context) noexcept nogil:
    cdef const EntropySearch* search = <EntropySearch*>context
    if not narrow(search, low, high):
        return Relaxation(bound=INFINITY, attained=INFINITY, variable=-1, split=0)
    return relax_by_chords(search, low, high)


cdef Minimum least_by_flips(const EntropySearch* search, double attained) noexcept nogil:
    cdef Relaxation greedy = relax_by_chords(search, search.lower, search.upper)
    attained = min(attained, greedy.attained)
    if greedy.variable < 0:
        return Minimum(bound=attained, attained=attained)
    cdef Mark before = mark(search.scratch)
    cdef Flip* flips = <Flip*>take_items(search.scratch, search.size, sizeof(Flip))
    cdef DoubleDouble left = widen(1), floor = widen(0)
    cdef double price = search.slopes[greedy.variable], cost
    cdef Py_ssize_t k, count = 0
    for k in range(search.size):
        cost = fabs(search.slopes[k] - price) * search.room[k]
        if search.taken[k] == search.room[k]:
            flips[count] = Flip(start=search.upper[k], end=search.lower[k], cost=cost)
        else:
            flips[count] = Flip(start=search.lower[k], end=search.upper[k], cost=cost)
        accumulate(&left, -flips[count].start)
        accumulate(&floor, term_at(search, k, flips[count].start))
        count += search.room[k] > 0
    accumulate(&floor, price * rounded(left))
    cdef Minimum above = cheapest_vertex(
        flips, count, price, left, minus(widen(attained), floor).high,
        min(SETS_PER_TERM * count, MOST_SETS), search.scratch,
    )
    give_back(search.scratch, before)
    attained = min(attained, plus(floor, widen(above.attained)).high)
    return Minimum(bound=min(plus(floor, widen(above.bound)).high, attained), attained=attained)


cdef Minimum least_entropy(EntropySearch* search, Py_ssize_t steps) noexcept nogil:
    cdef Py_ssize_t k, size = search.size
    cdef DoubleDouble spare = remaining(search.lower, size)
    cdef bint is_ordered = True
    cdef double extra
    for k in range(size):
        extra = min(search.upper[k] - search.lower[k], max(rounded(spare), 0.0))
        accumulate(&spare, -extra)
        search.point[k] = search.lower[k] + extra
        is_ordered = is_ordered and (k == 0 or outranks_next(search, k - 1))
    cdef double in_order = entropy_of(search.point, size)
    if is_ordered:
        return Minimum(bound=in_order, attained=in_order)
    for k in range(size):
        search.at_lower[k] = entropy_term(search.lower[k])
        search.at_upper[k] = entropy_term(search.upper[k])
    cdef Minimum flipped = least_by_flips(search, in_order)
    if flipped.attained - flipped.bound <= ROUNDING:
        return flipped
    if flipped.attained - flipped.bound <= SMALL_GAP and size > MANY_TERMS:
        steps = max(steps // 64, FEWEST_STEPS)
    # That bound is held back, since boxes that all shared it could not be told apart.
    cdef Minimum least = branch_and_bound(
        relax_entropy, search, size, 1, Minimum(bound=0, attained=flipped.attained), ENTROPY_GAP,
        steps, search.scratch,
    )
    return Minimum(min(max(least.bound, flipped.bound), least.attained), least.attained)


cdef void entropy_item(Item* item) noexcept nogil:
    cdef const EntropyQuery* query = <EntropyQuery*>item.inputs
    cdef const BracketsOut* out = <BracketsOut*>item.outputs
    cdef Py_ssize_t size = query.box.lower.size, steps = (<Py_ssize_t*>item.context)[0]
    cdef EntropySearch search = EntropySearch(
        lower=query.box.lower.values, upper=query.box.upper.values, size=size,
        at_lower=take(item.scratch, size), at_upper=take(item.scratch, size),
        slopes=take(item.scratch, size), room=take(item.scratch, size),
        taken=take(item.scratch, size), point=take(item.scratch, size), scratch=item.scratch,
    )
    cdef Minimum least = least_entropy(&search, steps)
    flatten(search.lower, search.upper, size, search.point)
    cdef double most = max(entropy_of(search.point, size), least.attained)
    out.inner.lower[0], out.inner.upper[0] = least.attained / query.unit, most / query.unit
    out.outer.lower[0] = max(least.bound - ROUNDING * (1 + least.bound), 0.0) / query.unit
    out.outer.upper[0] = (most + ROUNDING * (1 + most)) / query.unit


def entropy(lower, upper, double unit):
    """The least and the greatest entropy found, and then two that no distribution passes."""
    cdef Py_ssize_t width = last_axis(lower)
    cdef Py_ssize_t steps = min(max(MOST_TERMS // width, FEWEST_STEPS), MOST_STEPS)
    order = np.lexsort((-lower, -upper))
    rows = np.take_along_axis(lower, order, -1), np.take_along_axis(upper, order, -1)
    cdef Batch batch = Batch(rows, (unit,), (None,) * 4)
    batch.context = &steps
    return batch.by_items(entropy_item, 200 * width * min(width, steps))
