"""The posterior under Berger and Bernardo's (1992) reference prior, one category at a time.

With r_k = x_k + ... + x_K and n = r_1, the shares theta_k / (theta_k + ... + theta_K) for k < K are
independent Beta(x_k + 1/2, r_(k+1) + 1/2). The product of their means telescopes to

    m_k = (x_k + 1/2) / ((n + 1) (1 + q_k)),   1 + q_k = prod (r_j + 1) / (r_j + 1/2),

over j from 2 to min(k, K - 1). The excess q_k is built from positive terms, and so keeps its digits
when huge counts make it tiny.

The IDM's interval holds m from s = max(x / m - n, (m n - x) / (1 - m)) on. Both differences cancel
at large counts. With y = n - x, summed directly, and d = (x - y) / 2 + x (n + 1) q, they are

    d / (x + 1/2)   and   -d / (y + 1/2 + (n + 1) q).

That d still cancels when x is most of the product's last r, and little of n. So that factor is
taken out: with the rival count z = r - x, and p the excess without the factor,

    d = x + (x - n (z + 1/2)) / (2 r + 1) + x (n + 1) p (r + 1) / (r + 1/2).
"""

# One step at most doubles the excess, so below this it cannot overflow.
cdef double LARGEST_EXCESS = 8e307

cpdef enum Answer:
    MEAN
    COVERING_S

# Gamma draws for each category but the last: of its own share, and of what it passes on.
ctypedef struct StickDraw:
    Row taken, passed


cdef void sum_later(const double* counts, Py_ssize_t size, double* later) noexcept nogil:
    """For each category, the count of those after it."""
    cdef DoubleDouble total = widen(0)
    cdef Py_ssize_t k
    for k in range(size - 1, -1, -1):
        later[k] = rounded(total)
        accumulate(&total, counts[k])


cdef inline double surplus_of(
    double count, double rival, double total, double earlier_excess
) noexcept nogil:
    """d / (x + 1/2), for a category whose product has a factor."""
    cdef double rest = count + rival
    cdef double surplus = (count + (count - total * (rival + 0.5)) / (2 * rest + 1)) / (count + 0.5)
    if count == 0:  # the excess may be infinite
        return surplus
    cdef double weight = count / (count + 0.5) * (total + 1) * (rest + 1) / (rest + 0.5)
    return surplus + weight * earlier_excess


cdef void reference_item(Item* item) noexcept nogil:
    cdef const Row* row = <Row*>item.inputs
    cdef const double* counts = row.values
    cdef Py_ssize_t k, size = row.size
    cdef double* later = take(item.scratch, size)
    cdef double* out = only_output(item)
    cdef Answer answer = (<Answer*>item.context)[0]
    cdef DoubleDouble earlier = widen(0), excess = widen(0)
    cdef double count, others, rival, surplus, earlier_excess = 0
    if size == 1:
        out[0] = 1 if answer == MEAN else 0
        return
    sum_later(counts, size, later)
    cdef double total = counts[0] + later[0]
    for k in range(size):
        count = counts[k]
        if 0 < k < size - 1:
            earlier_excess = rounded(excess)
            if earlier_excess < LARGEST_EXCESS:
                accumulate(&excess, (1 + earlier_excess) / (2 * later[k - 1] + 1))
            else:
                excess = widen(INFINITY)
        if answer == MEAN:
            out[k] = (count + 0.5) / (total + 1) / (1 + rounded(excess))
            continue
        others = rounded(earlier) + later[k]
        accumulate(&earlier, count)
        if k == 0 or size == 2:
            surplus = (count - others) / (2 * count + 1)
        else:
            rival = later[k] if k < size - 1 else counts[k - 1]
            surplus = surplus_of(count, rival, total, earlier_excess)
        out[k] = surplus if surplus >= 0 else (
            -surplus * (count + 0.5) / (others + 0.5 + (total + 1) * rounded(excess))
        )


def reference_answers(counts, Answer answer):
    width = last_axis(counts)
    cdef Batch batch = Batch((counts,), (), (width,))
    batch.context = &answer
    return batch.by_items(reference_item, 15 * width)


cdef void later_item(Item* item) noexcept nogil:
    cdef const Row* counts = <Row*>item.inputs
    sum_later(counts.values, counts.size, only_output(item))


cdef void reference_draw_item(Item* item) noexcept nogil:
    """Each Beta is a pair of Gamma draws, so that neither of its sides is a difference."""
    cdef const StickDraw* draw = <StickDraw*>item.inputs
    cdef double* out = only_output(item)
    cdef Py_ssize_t k, last = draw.taken.size
    cdef double rest = 1, both
    for k in range(last):
        both = draw.taken.values[k] + draw.passed.values[k]
        out[k] = rest * (draw.taken.values[k] / both)
        rest *= draw.passed.values[k] / both
    out[last] = rest


def draw_reference(counts, tuple shape, rng):
    """Chances, in shape ``shape + counts.shape``."""
    width = last_axis(counts)
    later = Batch((counts,), (), (width,)).by_items(later_item, 3 * width)
    shape = (*shape, *batch_shape(counts), width - 1)
    taken = arrays.gammas(counts[..., :-1] + 0.5, shape, rng)
    passed = arrays.gammas(later[..., :-1] + 0.5, shape, rng)
    return Batch((taken, passed), (), (width,)).by_items(reference_draw_item, 5 * width)
