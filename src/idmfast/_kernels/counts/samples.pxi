"""Passes over a sample of numbers, with or without weights and groups. NaN is a missing number."""

cdef enum:
    KNOWN_WEIGHT
    MISSING_WEIGHT
    WEIGHTED_SUM
    SAMPLE_SUMS


cdef inline void add_entry(Lanes* sums, int k, double number, double weight) noexcept nogil:
    cdef bint is_known = number == number
    add_to_lane(sums + KNOWN_WEIGHT, k, weight if is_known else 0)
    add_to_lane(sums + MISSING_WEIGHT, k, 0 if is_known else weight)
    add_to_lane(sums + WEIGHTED_SUM, k, weight * number if is_known else 0)


def sample_sums(const double[::1] numbers, const double[::1] weights, bint is_complete):
    """The known weight, the missing weight, and the weighted sum in a high and a low part."""
    cdef Lanes lanes[SAMPLE_SUMS]
    cdef Py_ssize_t i, count = numbers.shape[0], blocks = count // LANES
    cdef bint is_weighted = weights is not None
    cdef int k
    memset(lanes, 0, sizeof(lanes))
    with nogil:
        if is_complete and not is_weighted:
            lanes[KNOWN_WEIGHT].high[0] = blocks * LANES
            for i in range(blocks):
                for k in range(LANES):
                    add_to_lane(lanes + WEIGHTED_SUM, k, numbers[i * LANES + k])
        else:
            for i in range(blocks):
                for k in range(LANES):
                    add_entry(
                        lanes, k, numbers[i * LANES + k],
                        weights[i * LANES + k] if is_weighted else 1,
                    )
        for i in range(blocks * LANES, count):
            add_entry(lanes, 0, numbers[i], weights[i] if is_weighted else 1)
    cdef DoubleDouble total = joined(lanes + WEIGHTED_SUM)
    cdef double known = rounded(joined(lanes + KNOWN_WEIGHT))
    return known, rounded(joined(lanes + MISSING_WEIGHT)), total.high, total.low


def group_sums(
    const double[::1] numbers, const double[:] weights, const Py_ssize_t[::1] rows,
    Py_ssize_t groups,
):
    """The same for each group. A negative row is in none."""
    result = np.zeros((groups, SAMPLE_SUMS, 2))
    cdef double[:, :, ::1] found = result
    cdef DoubleDouble* own
    cdef Py_ssize_t i
    with nogil:
        for i in range(numbers.shape[0]):
            if rows[i] < 0:
                continue
            own = <DoubleDouble*>&found[rows[i], 0, 0]
            if isnan(numbers[i]):
                accumulate(own + MISSING_WEIGHT, weights[i])
            else:
                accumulate(own + KNOWN_WEIGHT, weights[i])
                accumulate(own + WEIGHTED_SUM, weights[i] * numbers[i])
    known, missing, total = result.transpose(1, 2, 0)
    return known[0] + known[1], missing[0] + missing[1], total[0], total[1]


def sample_steps(
    const int64_t[::1] times, const Py_ssize_t[:] rows, const double[:] deaths,
    const double[:] censored, Py_ssize_t groups,
):
    """Deals entries in order of time to their groups, and merges those of one time.

    Times are only told apart, by their bits. A negative row, or no weight, leaves no step. Returns
    where each group starts, with a step of zeros, and the times, deaths and censored of all steps.
    """
    cdef Py_ssize_t[::1] starts = np.zeros(groups + 1, np.intp)
    cdef Py_ssize_t[::1] last_entry = np.full(groups, -1, np.intp)
    cdef Py_ssize_t[::1] last_step = np.empty(groups, np.intp)
    cdef Py_ssize_t i, row, step
    with nogil:
        for i in range(times.shape[0]):
            row = rows[i]
            if row >= 0 and deaths[i] + censored[i] > 0:
                starts[row + 1] += last_entry[row] < 0 or times[last_entry[row]] != times[i]
                last_entry[row] = i
        for row in range(groups):
            last_step[row] = starts[row]
            starts[row + 1] += starts[row] + 1
    cdef int64_t[::1] at = np.zeros(starts[groups], np.int64)
    cdef double[::1] dead = np.zeros(starts[groups]), lost = np.zeros(starts[groups])
    with nogil:
        for i in range(times.shape[0]):
            row = rows[i]
            if row >= 0 and deaths[i] + censored[i] > 0:
                step = last_step[row]
                step += step == starts[row] or at[step] != times[i]
                last_step[row] = step
                at[step] = times[i]
                dead[step] += deaths[i]
                lost[step] += censored[i]
    return starts.base, at.base, dead.base, lost.base
