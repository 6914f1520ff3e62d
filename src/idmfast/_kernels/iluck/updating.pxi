"""The range of y under updating, for one sample or a sequence of them."""

# Two means this close, relatively, are the same but for rounding.
cdef double TIE = 2e-15

cdef enum:
    BLOCK = 256
    WEAK = 1
    STRONG = 2


cdef inline double y_end(double y, Bounds n, double tau, double size, Side side) noexcept nogil:
    """The strongest prior holds an end, unless the data pull that end outwards."""
    cdef double strength = n.lower if side * tau > side * (size * y) else n.upper
    return (strength * y + tau) / (strength + size) if size + fabs(tau) > 0 else y


cdef inline Bounds y_range(Bounds y, Bounds n, double tau, double size) noexcept nogil:
    cdef double upper = y_end(y.upper, n, tau, size, UPPER)
    return Bounds(min(y_end(y.lower, n, tau, size, LOWER), upper), upper)


cdef inline double distance(Bounds y, double tau, double size) noexcept nogil:
    if size == 0:
        return INFINITY if tau else 0
    return max(y.lower - tau / size, tau / size - y.upper, 0.0)


cdef inline void fill_ends(
    Run run, Py_ssize_t start, Py_ssize_t stop, Side side, bint contiguous
) noexcept nogil:
    """The upper ends must come first, since rounding may not carry the lower past them."""
    cdef double x[6]
    cdef double end
    cdef Py_ssize_t i
    cdef int k
    for i in range(start, stop):
        for k in range(6):
            x[k] = run.operands[k].data[i * (1 if contiguous else run.operands[k].step)]
        end = y_end(end_of(Bounds(x[0], x[1]), side), Bounds(x[2], x[3]), x[4], x[5], side)
        if side == UPPER:
            run.operands[7].data[i] = end
        else:
            run.operands[6].data[i] = min(end, run.operands[7].data[i])


cdef inline void fill_ranges(Run run, bint contiguous) noexcept nogil:
    """One end at a time, which leaves the compiler few enough overlaps to rule out to vectorise."""
    cdef Py_ssize_t stop, start = 0
    while start < run.count:
        stop = min(start + BLOCK, run.count)
        fill_ends(run, start, stop, UPPER, contiguous)
        fill_ends(run, start, stop, LOWER, contiguous)
        start = stop


cdef bint range_run(Run* run) noexcept nogil:
    cdef const Py_ssize_t* step = &run.operands[0].step
    if step[0] == step[1] == step[2] == step[3] == step[4] == step[5] == 1:
        fill_ranges(run[0], True)
    else:
        fill_ranges(run[0], False)
    return False


def posterior_range(numbers, shape):
    """For the ends of y0, those of n0, tau and size, which broadcast to this shape."""
    # Fresh memory costs more than the arithmetic, and one block is cheaper than two.
    ends = np.empty((2, *shape))
    cdef Batch batch = Batch((), tuple(numbers), (ends[0, ...], ends[1, ...]))
    batch.by_runs(range_run, 4)
    return batch.results()


cdef bint conflict_run(Run* run) noexcept nogil:
    cdef double x[4]
    cdef Py_ssize_t i
    cdef int k
    for i in range(run.count):
        for k in range(4):
            x[k] = run.operands[k].data[i * run.operands[k].step]
        run.operands[4].data[i] = distance(Bounds(x[0], x[1]), x[2], x[3])
    return False


def conflict(lower, upper, tau, size):
    cdef Batch batch = Batch((), (lower, upper, tau, size), (None,))
    batch.by_runs(conflict_run, 2)
    return batch.results()


cdef bint impossible_run(Run* run) noexcept nogil:
    cdef Bounds means = (<Bounds*>run.context)[0]
    cdef double tau, size
    cdef Py_ssize_t i
    for i in range(run.count):
        tau, size = run.operands[0].data[i * run.operands[0].step], run.operands[1].data[i * run.operands[1].step]
        if not means.lower * size <= tau <= means.upper * size:
            return True
    return False


def all_possible(tau, size, double least, double greatest):
    """Whether each tau is a sum of `size` numbers within these finite limits."""
    cdef Bounds means = Bounds(least, greatest)
    cdef Batch batch = Batch((), (tau, size))
    batch.context = &means
    return not batch.by_runs(impossible_run, 0.5)


cdef inline int favoured(double end, double outwards, double tau, double size) noexcept nogil:
    """Which prior strengths hold one end of the range after this sample."""
    cdef double pull = outwards * (tau - size * end), doubt = TIE * fabs(tau)
    return (WEAK if pull >= -doubt else 0) | (STRONG if pull <= doubt else 0)


cdef void sequence_item(Item* item) noexcept nogil:
    """Rectangularizing changes nothing for as long as one strength holds an end at every step.

    Following that, and not comparing the ranges, keeps rounding out of the flag.
    """
    cdef const double* x = item.numbers
    cdef Bounds y = Bounds(x[0], x[1]), n = Bounds(x[2], x[3])
    cdef DoubleDouble all_tau = DoubleDouble(x[4], 0), all_size = DoubleDouble(x[5], 0)
    cdef Bounds direct = y_range(y, n, x[4], x[5]), boxed = direct
    cdef int holds_lower = favoured(y.lower, -1, x[4], x[5])
    cdef int holds_upper = favoured(y.upper, 1, x[4], x[5])
    cdef double tau, size, seen
    cdef Py_ssize_t step
    for step in range(item.rows[0].size):
        if stopping_at(step):
            return
        tau, size, seen = item.rows[0].values[step], item.rows[1].values[step], rounded(all_size)
        item.out[4][step] = distance(direct, tau, size)
        if n.lower < n.upper:
            holds_lower &= favoured(boxed.lower, -1, tau, size)
            holds_upper &= favoured(boxed.upper, 1, tau, size)
        boxed = y_range(boxed, Bounds(n.lower + seen, n.upper + seen), tau, size)
        accumulate(&all_tau, tau)
        accumulate(&all_size, size)
        direct = y_range(y, n, rounded(all_tau), rounded(all_size))
        boxed.lower = direct.lower if holds_lower else min(boxed.lower, direct.lower)
        boxed.upper = direct.upper if holds_upper else max(boxed.upper, direct.upper)
        item.out[0][step], item.out[1][step] = direct.lower, direct.upper
        item.out[2][step], item.out[3][step] = boxed.lower, boxed.upper


def sequence(tau, size, numbers):
    """Per step: the ends of the direct and of the rectangularized range, and the conflict."""
    steps = last_axis(tau)
    return Batch((tau, size), tuple(numbers), (steps,) * 5).by_items(sequence_item, 15 * steps)
