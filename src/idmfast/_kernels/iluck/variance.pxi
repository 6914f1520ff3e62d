"""The upper variance over a posterior set, by the searches of extremes.pxi.

It is the least, over c, of the greatest E(theta - c)^2, which is convex in c. The worst members on
each side of the best c bound it from below, and propose the next c. Where those members keep
moving, every other step halves the bracket instead. Any c gives an upper bound, so stopping at the
cap errs outwards.
"""

cdef int MOST_CENTRES = 120
cdef double VARIANCE_TOLERANCE = 1e-13


cdef inline double spread_about(Candidate member, double centre) noexcept nogil:
    return member.variance + (member.mean - centre) ** 2


cdef double best_centre(Candidate low, Candidate high) noexcept nogil:
    """Where the greater E(theta - c)^2 of two members is least."""
    if low.mean == high.mean:
        return low.mean
    if low.mean > high.mean:
        low, high = high, low
    cdef double shift = (high.variance - low.variance) / (high.mean - low.mean)
    return min(max(0.5 * (low.mean + high.mean + shift), low.mean), high.mean)


cdef double upper_variance(const Question* question, const BoxQuery* given) noexcept nogil:
    cdef PriorBox box = given.box
    cdef double left = INFINITY, right = -INFINITY, upper = INFINITY, lower, centre, n, y
    cdef Candidate worst, low, high
    cdef int step
    for n in (box.n.lower, box.n.upper):
        for y in (box.y.lower, box.y.upper):
            centre = offset_mean(&box, member_at(&box, n, y))
            left, right = min(left, centre), max(right, centre)
    centre = 0.5 * (left + right)
    for step in range(MOST_CENTRES):
        worst = most_extreme_member(question, given, UPPER, centre)
        upper = min(upper, worst.answer)
        if step == 0:
            low = high = worst
        if worst.mean > centre:
            left, high = centre, worst
        else:
            right, low = centre, worst
        centre = best_centre(low, high)
        lower = max(spread_about(low, centre), spread_about(high, centre))
        if isinf(upper) or not left < right or lower >= upper * (1 - VARIANCE_TOLERANCE):
            break
        if (step > 3 and step % 2) or not left <= centre <= right:
            centre = 0.5 * (left + right)
    return upper
