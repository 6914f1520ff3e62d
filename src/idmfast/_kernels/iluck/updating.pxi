"""The range of y under updating, for one sample or a sequence of them."""

# Two means this close, relatively, are the same but for rounding.
cdef double MEAN_TIE = 2e-15

cdef enum:
    RANGES_AT_ONCE = 256  # their operands stay in the nearest cache for the second end

# The ends of the range of n0, as flags.
cdef enum:
    WEAK = 1
    STRONG = 2

cdef enum Layout:
    CONTIGUOUS
    STRIDED

ctypedef struct RangeOperands:
    Operand y_lower, y_upper, n_lower, n_upper, tau, size, lower, upper

ctypedef struct ConflictOperands:
    Operand y_lower, y_upper, tau, size, out

ctypedef struct SampleOperands:
    Operand tau, size

ctypedef struct Samples:
    Row taus, sizes
    PriorBox box  # before the first

ctypedef struct SequenceOut:
    BoundsOut direct, boxed
    double* conflict


cdef inline double y_end(double y, Bounds n, double tau, double size, Side side) noexcept nogil:
    """The strongest prior holds an end, unless the data pull that end outwards."""
    cdef double strength = n.lower if side * tau > side * (size * y) else n.upper
    return (strength * y + tau) / (strength + size) if size + fabs(tau) > 0 else y


cdef inline Bounds y_range(Bounds y, Bounds n, double tau, double size) noexcept nogil:
    cdef double upper = y_end(y.upper, n, tau, size, UPPER)
    return Bounds(min(y_end(y.lower, n, tau, size, LOWER), upper), upper)


cdef inline double conflict_of(Bounds y, double tau, double size) noexcept nogil:
    if size == 0:
        return INFINITY if tau else 0
    return max(y.lower - tau / size, tau / size - y.upper, 0.0)


cdef inline double number_by(Layout layout, Operand operand, Py_ssize_t i) noexcept nogil:
    return operand.data[i] if layout == CONTIGUOUS else number_in(operand, i)


cdef inline void fill_ends(
    RangeOperands sets, Py_ssize_t start, Py_ssize_t end, Side side, Layout layout
) noexcept nogil:
    """The upper ends must come first, since rounding may not carry the lower past them."""
    cdef Operand prior_y = sets.y_upper if side == UPPER else sets.y_lower
    cdef double y
    cdef Py_ssize_t i
    for i in range(start, end):
        y = y_end(
            number_by(layout, prior_y, i),
            Bounds(number_by(layout, sets.n_lower, i), number_by(layout, sets.n_upper, i)),
            number_by(layout, sets.tau, i), number_by(layout, sets.size, i), side,
        )
        if side == UPPER:
            sets.upper.data[i] = y
        else:
            sets.lower.data[i] = min(y, sets.upper.data[i])


cdef inline void fill_ranges(RangeOperands sets, Py_ssize_t count, Layout layout) noexcept nogil:
    """One end at a time, which leaves the compiler few enough overlaps to rule out to vectorise."""
    cdef Py_ssize_t end, start = 0
    while start < count:
        end = min(start + RANGES_AT_ONCE, count)
        fill_ends(sets, start, end, UPPER, layout)
        fill_ends(sets, start, end, LOWER, layout)
        start = end


cdef bint posterior_range_run(Run* run) noexcept nogil:
    cdef RangeOperands sets = (<RangeOperands*>run.operands)[0]
    if (
        sets.y_lower.step == sets.y_upper.step == sets.n_lower.step == sets.n_upper.step
        == sets.tau.step == sets.size.step == 1
    ):
        fill_ranges(sets, run.count, CONTIGUOUS)
    else:
        fill_ranges(sets, run.count, STRIDED)
    return False


def posterior_range(numbers, shape):
    """For the ends of y0, those of n0, tau and size, which broadcast to this shape."""
    # Fresh memory costs more than the arithmetic, and one block is cheaper than two.
    ends = np.empty((2, *shape))
    cdef Batch batch = Batch((), tuple(numbers), (ends[0, ...], ends[1, ...]))
    batch.by_runs(posterior_range_run, 4)
    return batch.results()


cdef bint conflict_run(Run* run) noexcept nogil:
    cdef ConflictOperands sets = (<ConflictOperands*>run.operands)[0]
    cdef Bounds y
    cdef Py_ssize_t i
    for i in range(run.count):
        y = Bounds(number_in(sets.y_lower, i), number_in(sets.y_upper, i))
        put_in(sets.out, i, conflict_of(y, number_in(sets.tau, i), number_in(sets.size, i)))
    return False


def conflict(lower, upper, tau, size):
    cdef Batch batch = Batch((), (lower, upper, tau, size), (None,))
    batch.by_runs(conflict_run, 2)
    return batch.results()


cdef bint impossible_run(Run* run) noexcept nogil:
    cdef SampleOperands samples = (<SampleOperands*>run.operands)[0]
    cdef Bounds means = (<Bounds*>run.context)[0]
    cdef double tau, size
    cdef Py_ssize_t i
    for i in range(run.count):
        tau, size = number_in(samples.tau, i), number_in(samples.size, i)
        if not means.lower * size <= tau <= means.upper * size:
            return True
    return False


def all_possible(tau, size, double least, double greatest):
    """Whether each tau is a sum of `size` numbers within these finite limits."""
    cdef Bounds means = Bounds(least, greatest)
    cdef Batch batch = Batch((), (tau, size))
    batch.context = &means
    return not batch.by_runs(impossible_run, 0.5)


cdef inline int favoured(double end, Side side, double tau, double size) noexcept nogil:
    """Which prior strengths hold one end of the range after this sample."""
    cdef double pull = side * (tau - size * end), doubt = MEAN_TIE * fabs(tau)
    return (WEAK if pull >= -doubt else 0) | (STRONG if pull <= doubt else 0)


cdef void sequence_item(Item* item) noexcept nogil:
    """Rectangularizing changes nothing for as long as one strength holds an end at every step.

    Following that, and not comparing the ranges, keeps rounding out of the flag.
    """
    cdef const Samples* samples = <Samples*>item.inputs
    cdef const SequenceOut* out = <SequenceOut*>item.outputs
    cdef PriorBox box = samples.box
    cdef Bounds y = box.y, n = box.n
    cdef DoubleDouble all_tau = widen(box.tau), all_size = widen(box.size)
    cdef Bounds direct = y_range(y, n, box.tau, box.size), boxed = direct
    cdef int holds_lower = favoured(y.lower, LOWER, box.tau, box.size)
    cdef int holds_upper = favoured(y.upper, UPPER, box.tau, box.size)
    cdef double tau, size, seen
    cdef Py_ssize_t step
    for step in range(samples.taus.size):
        if stopping_at(step):
            return
        tau, size = samples.taus.values[step], samples.sizes.values[step]
        seen = rounded(all_size)
        out.conflict[step] = conflict_of(direct, tau, size)
        if n.lower < n.upper:
            holds_lower &= favoured(boxed.lower, LOWER, tau, size)
            holds_upper &= favoured(boxed.upper, UPPER, tau, size)
        boxed = y_range(boxed, Bounds(n.lower + seen, n.upper + seen), tau, size)
        accumulate(&all_tau, tau)
        accumulate(&all_size, size)
        direct = y_range(y, n, rounded(all_tau), rounded(all_size))
        boxed.lower = direct.lower if holds_lower else min(boxed.lower, direct.lower)
        boxed.upper = direct.upper if holds_upper else max(boxed.upper, direct.upper)
        out.direct.lower[step], out.direct.upper[step] = direct.lower, direct.upper
        out.boxed.lower[step], out.boxed.upper[step] = boxed.lower, boxed.upper


def sequence(tau, size, numbers):
    """Per step: the ends of the direct and of the rectangularized range, and the conflict."""
    steps = last_axis(tau)
    return Batch((tau, size), tuple(numbers), (steps,) * 5).by_items(sequence_item, 15 * steps)
