"""The normal family. Over n0 its quantiles and tails turn at most once, at a place that is known.

With d = tau - size y0 and n = n0 + size, a member has mean y0 + d / n and variance sigma^2 / n.
"""

# One member's quantile, or its distance from a threshold in deviations.
ctypedef double (*MemberMeasure)(Member member, double argument) noexcept nogil

ctypedef struct NormalTail:
    double sigma
    double sign  # 1 for the lower tail, and -1 for the upper

ctypedef struct NormalThreshold:
    PriorBox box
    double u

ctypedef struct NormalDeviates:
    PriorBox box
    double start, end


cdef inline double normal_cdf(double z) noexcept nogil:
    return 0.5 * erfc(-z * M_SQRT1_2)


cdef double deviate_at(Share tails) noexcept nogil:
    """The standard normal's point with these probabilities below and above."""
    cdef double smaller = min(tails.x, tails.y)
    cdef double z = normal_deviate(smaller) if smaller else -INFINITY
    return z if tails.x < tails.y else -z


cdef void deviate_item(Item* item) noexcept nogil:
    only_output(item)[0] = deviate_at((<Share*>item.inputs)[0])


cdef deviates(below, above):
    return Batch((), (below, above), (None,)).by_items(deviate_item, 150)


cdef inline double greatest_on_edge(
    MemberMeasure measure, const PriorBox* box, double y, double turn, double argument, int sign
) noexcept nogil:
    """Of sign times the measure, on one edge, along which it turns only at this n."""
    cdef double n = turn - box.size
    cdef double found = max(
        sign * measure(member_at(box, box.n.lower, y), argument),
        sign * measure(member_at(box, box.n.upper, y), argument),
    )
    if box.n.lower < n < box.n.upper:
        return max(found, sign * measure(member_at(box, n, y), argument))
    return found


cdef inline double normal_quantile(Member member, double spread) noexcept nogil:
    return mean_of(member) + spread / sqrt(member.n.high)


cdef inline double extreme_normal_quantile(
    const PriorBox* box, double spread, Side side
) noexcept nogil:
    """It is y0 + d / n + spread / sqrt(n), a parabola in 1 / sqrt(n)."""
    cdef double y = end_of(box.y, side), turn = (2 * (box.tau - box.size * y) / spread) ** 2
    return side * greatest_on_edge(normal_quantile, box, y, turn, spread, side)


cdef void normal_quantiles_item(Item* item) noexcept nogil:
    cdef const NormalDeviates* given = <NormalDeviates*>item.inputs
    cdef double sigma = (<double*>item.context)[0]
    put_bounds(item, ordered(
        extreme_normal_quantile(&given.box, given.start * sigma, LOWER),
        extreme_normal_quantile(&given.box, given.end * sigma, UPPER),
    ))


cdef inline double normal_distance(Member member, double u) noexcept nogil:
    if u != within_reach(u):
        return u * INFINITY
    return minus(times(member.n, widen(u)), member.weighted).high / sqrt(member.n.high)


cdef inline double extreme_normal_tail(
    const PriorBox* box, const NormalTail* tail, double u, Side side
) noexcept nogil:
    """The distance is (u - y0) sqrt(n) - d / sqrt(n), and least for the member furthest up."""
    cdef double y = end_of(box.y, side), turn = (box.size * y - box.tau) / (u - y)
    cdef double distance = -side * greatest_on_edge(normal_distance, box, y, turn, u, -side)
    return normal_cdf(tail.sign * distance / tail.sigma)


cdef void normal_tails_item(Item* item) noexcept nogil:
    cdef const NormalThreshold* given = <NormalThreshold*>item.inputs
    cdef const NormalTail* tail = <NormalTail*>item.context
    put_bounds(item, ordered(
        extreme_normal_tail(&given.box, tail, given.u, LOWER),
        extreme_normal_tail(&given.box, tail, given.u, UPPER),
    ))


cdef class NormalKernel(FamilyKernel):
    cdef double sigma

    def __init__(self, double sigma):
        self.sigma = sigma
        self.zero_is_sure = False

    def exact_tail(self, box, u, bint below):
        cdef NormalTail tail = NormalTail(sigma=self.sigma, sign=1 if below else -1)
        cdef Batch batch = Batch((), (*box, u), (None, None))
        batch.context = &tail
        return batch.by_items(normal_tails_item, 80)

    def exact_quantiles(self, box, below_start, below_end, above_end):
        start, end = deviates(below_start, 1 - below_start), deviates(below_end, above_end)
        return self.range_between(box, start, end)

    def exact_shortest(self, box, level):
        tail = (1 - level) / 2
        start = deviates(tail, 1 - tail)
        return self.range_between(box, start, -start)

    cdef range_between(self, box, start, end):
        cdef Batch batch = Batch((), (*box, start, end), (None, None))
        batch.context = &self.sigma
        return batch.by_items(normal_quantiles_item, 40)

    cdef double variance(self, Member member) noexcept nogil:
        return self.sigma * self.sigma / member.n.high

    cdef Share prediction(self, Member member, double size, double tau) noexcept nogil:
        cdef double n = member.n.high
        cdef double excess = minus(
            times(member.n, widen(within_reach(tau))), times(member.weighted, widen(size))
        ).high
        cdef double z = excess / (sqrt(n) * sqrt(size) * sqrt(n + size)) / self.sigma
        return Share(normal_cdf(z), normal_cdf(-z))

    cdef double next_quantile(self, Member member, double size, Share tails) noexcept nogil:
        cdef double n = member.n.high, deviation = sqrt(size) * sqrt(n + size) / sqrt(n)
        return size * mean_of(member) + deviate_at(tails) * self.sigma * deviation
