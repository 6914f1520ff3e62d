"""The quantiles of a chance, a block at a time, in the vector loop of simd/beta_quantiles.h.

A row that is out of its range, or does not settle, goes to the scalar code in bounds.pxi.
"""

cdef extern from "beta_blocks.h":
    const double MOST_BETA_TOTAL

cdef double LEAST_TAIL = 1e-16  # further out, the first guess is too poor to repay the vector loop

cdef enum:
    # In place of a lane, for a Beta with a zero parameter.
    MASS_AT_ZERO = -1
    MASS_AT_ONE = -2

# The Betas that wait for the vector loop, and the lower tail that the next is asked about.
ctypedef struct Waiting:
    BetaTargets targets
    Py_ssize_t count
    double log_tail, deviate

ctypedef struct WaitingRow:
    Py_ssize_t row
    Py_ssize_t start, end  # lanes

# What the two ends of `quantiles` are.
cpdef enum Quantiles:
    QUANTILE  # the least and the greatest q-quantile
    TWO_SIDED  # the least q-quantile and the greatest (1 - q)-quantile


cdef inline Py_ssize_t lane_for(Waiting* waiting, double a, double b) noexcept nogil:
    cdef Py_ssize_t lane = waiting.count
    if a == 0 or b == 0:
        return MASS_AT_ONE if b == 0 else MASS_AT_ZERO
    waiting.targets.a[lane], waiting.targets.b[lane] = a, b
    waiting.targets.log_tail[lane] = waiting.log_tail
    waiting.targets.deviate[lane] = waiting.deviate
    waiting.count += 1
    return lane


cdef inline Share found_in(const Waiting* waiting, Py_ssize_t lane) noexcept nogil:
    if lane < 0:
        return share(lane == MASS_AT_ONE)
    return Share(waiting.targets.x[lane], waiting.targets.y[lane])


cdef Bounds one_row_quantiles(ChanceQuery query, Quantiles span) noexcept nogil:
    cdef Chance chance = chance_given(query.counts)
    cdef Share tails = share(query.value)
    return quantile_bounds(&chance, tails, flipped(tails) if span == TWO_SIDED else tails)


cdef bint quantiles_run(Run* run) noexcept nogil:
    cdef Quantiles span = (<Quantiles*>run.context)[0]
    cdef QueryOperands operands = (<QueryOperands*>run.operands)[0]
    cdef WaitingRow[BETA_BLOCK] rows
    cdef Py_ssize_t k, count, i = 0
    cdef double a, b, s, q, last_q = -1
    cdef ChanceQuery query
    cdef Share start, end
    cdef Waiting waiting
    waiting.log_tail = waiting.deviate = 0
    while i < run.count:
        waiting.count = count = 0
        while i < run.count and count < BETA_BLOCK and waiting.count + 2 <= BETA_BLOCK:
            query = query_at(&operands, i)
            a, b, s, q = query.counts.inside, query.counts.outside, query.counts.s, query.value
            if 0 < a + b + s <= MOST_BETA_TOTAL and LEAST_TAIL < q < 1 - LEAST_TAIL:
                if q != last_q:
                    last_q = q
                    waiting.log_tail = log(min(q, 1 - q))
                    waiting.deviate = normal_deviate(min(q, 1 - q))
                if q > 0.5:
                    a, b = b, a
                rows[count].row = i
                rows[count].start = lane_for(&waiting, a, b + s)
                if span == TWO_SIDED:
                    rows[count].end = lane_for(&waiting, b, a + s)
                else:
                    rows[count].end = lane_for(&waiting, a + s, b) if s else rows[count].start
                count += 1
            else:
                put_ends(&operands, i, one_row_quantiles(query, span))
            i += 1
        if waiting.count:
            loops().beta_quantiles(&waiting.targets, waiting.count)
        for k in range(count):
            query = query_at(&operands, rows[k].row)
            start, end = found_in(&waiting, rows[k].start), found_in(&waiting, rows[k].end)
            if isnan(start.x + end.x):
                put_ends(&operands, rows[k].row, one_row_quantiles(query, span))
                continue
            if query.value > 0.5:
                start, end = flipped(end), flipped(start)
            elif span == TWO_SIDED:
                end = flipped(end)
            if query.counts.s == 0:
                put_ends(&operands, rows[k].row, ordered(start.x, end.x))
            else:
                put_ends(&operands, rows[k].row, span_of(start, end))
    return False


def quantiles(inside, outside, s, q, Quantiles span):
    cdef Batch batch = Batch((), (inside, outside, s, q), (None, None))
    batch.context = &span
    return by_distinct_runs(batch, quantiles_run, 250)
