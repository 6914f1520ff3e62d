"""The normal family. Over n0 its quantiles and tails turn at most once, at a place that is known.

With d = tau - size y0 and n = n0 + size, a member has mean y0 + d / n and variance sigma^2 / n.
"""

# One member's quantile, or its distance from a threshold in deviations.
ctypedef double (*Measure)(Member member, double argument) noexcept nogil

ctypedef struct TailQuery:
    double sigma
    double sign  # 1 for the lower tail, and -1 for the upper


cdef inline double normal_cdf(double z) noexcept nogil:
    return 0.5 * erfc(-z * M_SQRT1_2)


cdef double deviate_at(Share tails) noexcept nogil:
    """The standard normal's point with these probabilities below and above."""
    cdef double smaller = min(tails.x, tails.y)
    cdef double z = normal_deviate(smaller) if smaller else -INFINITY
    return z if tails.x < tails.y else -z


cdef void deviate_item(Item* item) noexcept nogil:
    item.out[0][0] = deviate_at(Share(item.numbers[0], item.numbers[1]))


cdef deviates(below, above):
    return Batch((), (below, above), (None,)).by_items(deviate_item, 150)


cdef inline double greatest(
    Measure measure, const PriorBox* box, double y, double turn, double argument, int sign
) noexcept nogil:
    """Of sign times the measure, on one edge, along which it turns only at this n."""
    cdef double n = turn - box.size, found = max(
        sign * measure(member_at(box, box.n.lower, y), argument),
        sign * measure(member_at(box, box.n.upper, y), argument),
    )
    if box.n.lower < n < box.n.upper:
        return max(found, sign * measure(member_at(box, n, y), argument))
    return found


cdef inline double quantile_of(Member member, double spread) noexcept nogil:
    return mean_of(member) + spread / sqrt(member.n.high)


cdef inline double extreme_normal_quantile(const PriorBox* box, double spread, Side side) noexcept nogil:
    """It is y0 + d / n + spread / sqrt(n), a parabola in 1 / sqrt(n)."""
    cdef double y = end_of(box.y, side), turn = (2 * (box.tau - box.size * y) / spread) ** 2
    return side * greatest(quantile_of, box, y, turn, spread, side)


cdef void quantiles_item(Item* item) noexcept nogil:
    cdef PriorBox box = box_in(item)
    cdef double sigma = (<double*>item.context)[0]
    put_bounds(item, ordered(
        extreme_normal_quantile(&box, item.numbers[6] * sigma, LOWER),
        extreme_normal_quantile(&box, item.numbers[7] * sigma, UPPER),
    ))


cdef inline double distance_of(Member member, double u) noexcept nogil:
    if u != within_reach(u):
        return u * INFINITY
    return minus(times(member.n, widen(u)), member.weighted).high / sqrt(member.n.high)


cdef inline double extreme_tail(
    const PriorBox* box, const TailQuery* query, double u, Side side
) noexcept nogil:
    """The distance is (u - y0) sqrt(n) - d / sqrt(n), and least for the member furthest up."""
    cdef double y = end_of(box.y, side), turn = (box.size * y - box.tau) / (u - y)
    cdef double distance = -side * greatest(distance_of, box, y, turn, u, -side)
    return normal_cdf(query.sign * distance / query.sigma)


cdef void tails_item(Item* item) noexcept nogil:
    cdef PriorBox box = box_in(item)
    cdef const TailQuery* query = <TailQuery*>item.context
    cdef double u = item.numbers[6]
    put_bounds(item, ordered(
        extreme_tail(&box, query, u, LOWER), extreme_tail(&box, query, u, UPPER)
    ))


cdef class NormalKernel(FamilyKernel):
    cdef double sigma

    def __init__(self, double sigma):
        self.sigma, self.zero_is_sure = sigma, False

    def exact_tail(self, box, u, bint below):
        cdef TailQuery query = TailQuery(sigma=self.sigma, sign=1 if below else -1)
        cdef Batch batch = Batch((), (*box, u), (None, None))
        batch.context = &query
        return batch.by_items(tails_item, 80)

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
        return batch.by_items(quantiles_item, 40)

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
