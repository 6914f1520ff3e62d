"""The widest_after range of y that a next Bernoulli sample can leave. See docs/methods/talks.md.

With n in [b, a] now, a sample of m equal outcomes leaves (A + D m / (b + m)) / (a + m).
"""

# A width this close to the threshold, relatively, is at it, and passes.
cdef double THRESHOLD_TIE = 2e-15

cdef enum Outcome:
    FAILURE = 0
    SUCCESS = 1
    OUTCOMES = 2

ctypedef struct BernoulliPrior:
    double lower, upper  # y0
    double weak, strong  # n0

# The width above, as a function of m.
ctypedef struct WidthCurve:
    double A, D, b, a

ctypedef struct Worst:
    double width
    double size  # of the next sample

ctypedef struct BernoulliPosterior:
    BernoulliPrior prior
    double successes, size

ctypedef struct WorstOut:
    double* width
    double* size
    double* successes

ctypedef struct HappinessQuery:
    BernoulliPrior prior
    double threshold, enough


cdef Worst worst_on(WidthCurve curve, double d) noexcept nogil:
    """At a whole size beside the curve's peak. `d` is a - b, without their rounding."""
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


cdef WidthCurve towards_failures(
    BernoulliPrior prior, double successes, double failures, bint rectangularize
) noexcept nogil:
    cdef double size = successes + failures, d = prior.strong - prior.weak
    cdef double b = prior.weak + size, a = prior.strong + size
    # How far the data so far lie below and above the prior's range, times their number.
    cdef double below = prior.lower * failures - (1 - prior.lower) * successes
    cdef double above = (1 - prior.upper) * successes - prior.upper * failures
    cdef double A = prior.strong * (prior.upper - prior.lower)
    cdef double lower = (prior.weak * prior.lower + successes) / b
    if not rectangularize:
        return WidthCurve(A=A + d * below / b, D=d * lower, b=b, a=a)
    lower = min(lower, (prior.strong * prior.lower + successes) / a)
    return WidthCurve(A=A + d * max(below, above, 0.0) / b, D=d * lower, b=b, a=a)


cdef inline WidthCurve curve_of(
    BernoulliPrior prior, double successes, double failures, bint rectangularize, Outcome towards
) noexcept nogil:
    if towards == SUCCESS:
        prior = BernoulliPrior(
            lower=1 - prior.upper, upper=1 - prior.lower, weak=prior.weak, strong=prior.strong
        )
        return towards_failures(prior, failures, successes, rectangularize)
    return towards_failures(prior, successes, failures, rectangularize)


cdef void worst_width_item(Item* item) noexcept nogil:
    cdef const BernoulliPosterior* given = <BernoulliPosterior*>item.inputs
    cdef const WorstOut* out = <WorstOut*>item.outputs
    cdef bint rectangularize = (<bint*>item.context)[0]
    cdef BernoulliPrior prior = given.prior
    cdef double successes = given.successes, failures = given.size - successes
    cdef WidthCurve curve, now = towards_failures(prior, successes, failures, rectangularize=True)
    cdef Worst found, worst = Worst(now.A / now.a, 0)
    cdef Outcome towards
    out.successes[0] = 0
    for towards in range(OUTCOMES):
        curve = curve_of(prior, successes, failures, rectangularize, towards)
        found = worst_on(curve, prior.strong - prior.weak)
        if found.size and found.width > worst.width:
            worst = found
            out.successes[0] = found.size if towards == SUCCESS else 0
    out.width[0], out.size[0] = worst.width, worst.size


def worst_width(numbers, *, bint rectangularize):
    """For the ends of y0, those of n0, tau and size: the width, and the sample's size and tau."""
    cdef Batch batch = Batch((), tuple(numbers), (None, None, None))
    batch.context = &rectangularize
    return batch.by_items(worst_width_item, 60)


cdef double widest_after(
    BernoulliPrior prior, double first, double last, bint rectangularize
) noexcept nogil:
    """At least the worst width after any first sample of a size from `first` to `last`.

    It is exact for one size. The worst first sample is of equal outcomes, for which A and D are
    monotone in the size.
    """
    cdef WidthCurve start, end
    cdef double width = 0
    cdef Outcome outcome, towards
    for outcome in range(OUTCOMES):
        for towards in range(OUTCOMES):
            start = curve_of(prior, first * outcome, first * (1 - outcome), rectangularize, towards)
            if rectangularize:  # otherwise a longer first sample is the start of the next one
                end = curve_of(prior, last * outcome, last * (1 - outcome), rectangularize, towards)
                start.A, start.D = max(start.A, end.A), max(start.D, end.D)
            width = max(width, worst_on(start, prior.strong - prior.weak).width)
    return width


cdef void happiness_item(Item* item) noexcept nogil:
    """Walks down from a size that is surely enough, in strides that adapt to what can be proved."""
    cdef const HappinessQuery* query = <HappinessQuery*>item.inputs
    cdef bint rectangularize = (<bint*>item.context)[0]
    cdef double allowed = query.threshold * (1 + THRESHOLD_TIE)
    cdef double enough = query.enough, stride = 1, first
    while enough > 0:
        first = max(enough - stride, 0.0)
        if widest_after(query.prior, first, enough - 1, rectangularize) <= allowed:
            enough, stride = first, 2 * stride
        elif stride == 1:
            break
        else:
            stride /= 2
    only_output(item)[0] = enough


def strong_happiness(tuple prior, threshold, enough, *, bint rectangularize):
    """`enough` is a whole size, below 2^53, from which on every size passes."""
    cdef Batch batch = Batch((), (*prior, threshold, enough), (None,))
    batch.context = &rectangularize
    return batch.by_items(happiness_item, 2e4)
