"""The widest range of y that a next Bernoulli sample can leave. See docs/methods/talks.md.

With n in [b, a] now, a sample of m equal outcomes leaves (A + D m / (b + m)) / (a + m).
"""

# A width this close to the threshold, relatively, is at it, and passes.
cdef double THRESHOLD_TIE = 2e-15

ctypedef struct Prior:
    double lower
    double upper
    double weak
    double strong

ctypedef struct Curve:
    double A
    double D
    double b
    double a

ctypedef struct Worst:
    double width
    double size


cdef Worst peak(Curve curve, double d) noexcept nogil:
    cdef Worst worst = Worst(curve.A / curve.a, 0)
    cdef double A = curve.A, D = curve.D, b = curve.b, width, m
    if D <= 0 or A + D <= 0:
        return worst
    cdef double best = (D * b + sqrt(D * b) * sqrt(D * b + (A + D) * d)) / (A + D) - b
    cdef int above
    for above in range(2):
        m = floor(max(best, 0.0)) + above
        width = (A + D * (m / (b + m))) / (curve.a + m)
        if width > worst.width:
            worst = Worst(width, m)
    return worst


cdef Curve towards_failures(
    Prior prior, double successes, double failures, bint rectangularize
) noexcept nogil:
    cdef double size = successes + failures, d = prior.strong - prior.weak
    cdef double b = prior.weak + size, a = prior.strong + size
    # How far the data so far lie below and above the prior's range, times their number.
    cdef double below = prior.lower * failures - (1 - prior.lower) * successes
    cdef double above = (1 - prior.upper) * successes - prior.upper * failures
    cdef double A = prior.strong * (prior.upper - prior.lower)
    cdef double lower = (prior.weak * prior.lower + successes) / b
    if not rectangularize:
        return Curve(A=A + d * below / b, D=d * lower, b=b, a=a)
    lower = min(lower, (prior.strong * prior.lower + successes) / a)
    return Curve(A=A + d * max(below, above, 0.0) / b, D=d * lower, b=b, a=a)


cdef inline Curve curve_of(
    Prior prior, double successes, double failures, bint rectangularize, bint to_successes
) noexcept nogil:
    if to_successes:
        prior = Prior(
            lower=1 - prior.upper, upper=1 - prior.lower, weak=prior.weak, strong=prior.strong
        )
        return towards_failures(prior, failures, successes, rectangularize)
    return towards_failures(prior, successes, failures, rectangularize)


cdef inline Prior prior_in(Item* item) noexcept nogil:
    cdef const double* x = item.numbers
    return Prior(lower=x[0], upper=x[1], weak=x[2], strong=x[3])


cdef void worst_item(Item* item) noexcept nogil:
    cdef Prior prior = prior_in(item)
    cdef double successes = item.numbers[4], failures = item.numbers[5] - successes
    cdef Curve curve, now = towards_failures(prior, successes, failures, rectangularize=True)
    cdef Worst found, worst = Worst(now.A / now.a, 0)
    cdef bint rectangularize = (<bint*>item.context)[0]
    cdef int side
    item.out[2][0] = 0
    for side in range(2):
        curve = curve_of(prior, successes, failures, rectangularize, side)
        found = peak(curve, prior.strong - prior.weak)
        if found.size and found.width > worst.width:
            worst, item.out[2][0] = found, found.size * side
    item.out[0][0], item.out[1][0] = worst.width, worst.size


def worst_width(numbers, *, bint rectangularize):
    """For the ends of y0, those of n0, tau and size: the width, and the sample's size and tau."""
    cdef Batch batch = Batch((), tuple(numbers), (None, None, None))
    batch.context = &rectangularize
    return batch.by_items(worst_item, 60)


cdef double widest(Prior prior, double first, double last, bint rectangularize) noexcept nogil:
    """At least the worst width after any first sample of a size from `first` to `last`.

    It is exact for one size. The worst first sample is of equal outcomes, for which A and D are
    monotone in the size.
    """
    cdef Curve start, end
    cdef double width = 0
    cdef int outcome, side
    for outcome in range(2):
        for side in range(2):
            start = curve_of(prior, first * outcome, first * (1 - outcome), rectangularize, side)
            if rectangularize:  # otherwise a longer first sample is the start of the next one
                end = curve_of(prior, last * outcome, last * (1 - outcome), rectangularize, side)
                start.A, start.D = max(start.A, end.A), max(start.D, end.D)
            width = max(width, peak(start, prior.strong - prior.weak).width)
    return width


cdef void happiness_item(Item* item) noexcept nogil:
    """Walks down from a size that is surely enough, in strides that adapt to what can be proved."""
    cdef Prior prior = prior_in(item)
    cdef double threshold = item.numbers[4], enough = item.numbers[5], stride = 1, first
    while enough > 0:
        first = max(enough - stride, 0.0)
        if widest(prior, first, enough - 1, (<bint*>item.context)[0]) <= threshold * (1 + THRESHOLD_TIE):
            enough, stride = first, 2 * stride
        elif stride == 1:
            break
        else:
            stride /= 2
    item.out[0][0] = enough


def strong_happiness(tuple prior, threshold, enough, *, bint rectangularize):
    """`enough` is a whole size, below 2^53, from which on every size passes."""
    cdef Batch batch = Batch((), (*prior, threshold, enough), (None,))
    batch.context = &rectangularize
    return batch.by_items(happiness_item, 2e4)
