"""The bounds on one event's chance, a row at a time: tails, quantiles, variance and members."""

ctypedef struct ChanceQuery:
    EventCounts counts
    double value  # a threshold, a probability or a level

ctypedef struct MembersQuery:
    EventCounts counts
    double place  # in the batch

ctypedef struct QueryOperands:
    Operand inside, outside, s, value
    Operand lower, upper

ctypedef struct MomentOperands:
    Operand inside, outside, s
    Operand lower, upper


cdef inline ChanceQuery query_at(const QueryOperands* operands, Py_ssize_t i) noexcept nogil:
    cdef EventCounts counts = EventCounts(
        number_in(operands.inside, i), number_in(operands.outside, i), number_in(operands.s, i)
    )
    return ChanceQuery(counts, number_in(operands.value, i))


cdef inline void put_ends(const QueryOperands* operands, Py_ssize_t i, Bounds ends) noexcept nogil:
    put_in(operands.lower, i, ends.lower)
    put_in(operands.upper, i, ends.upper)


cdef Chance chance_of(double inside, double outside, double s) noexcept nogil:
    cdef Beta low = beta_of(widen(inside), exact_sum(outside, s))
    return Chance(
        low=low, high=low if s == 0 else beta_of(exact_sum(inside, s), widen(outside)),
        precise=s == 0,
    )


cdef Bounds tail_bounds(const Chance* chance, Share point, Tail tail) noexcept nogil:
    cdef Share low, high
    if chance.precise and chance.low.a.high == 0:
        low = share(point.x >= 0)
    else:
        low = beta_tails(&chance.low, point)
    high = low if chance.precise else beta_tails(&chance.high, point)
    return ordered(tail_of(low, tail), tail_of(high, tail))


cdef Share quantile_under(const Chance* chance, const Beta* beta, Share tails) noexcept nogil:
    if chance.precise and (beta.a.high == 0 or beta.b.high == 0):
        return share(beta.b.high == 0)
    return beta_quantile(beta, tails)


cdef Bounds span_of(Share start, Share end) noexcept nogil:
    """Two inner quantiles, rounded outwards where much probability can hide within one ulp."""
    cdef double lower = start.x, upper = end.x
    if lower < DBL_MIN:
        lower = nextafter(lower, 0)
    if upper < DBL_MIN:
        upper = nextafter(upper, 1)
    if start.y < 0.5:
        lower = 1 - start.y
        if lower == 1 or 1 - lower < start.y:
            lower = nextafter(lower, 0)
    if end.y < 0.5:
        upper = 1 - end.y
        if 1 - upper > end.y:
            upper = nextafter(upper, 1)
    return ordered(lower, upper)


cdef Bounds quantile_bounds(const Chance* chance, Share low_tails, Share high_tails) noexcept nogil:
    cdef Share start = quantile_under(chance, &chance.low, low_tails)
    if chance.precise and low_tails.x == high_tails.x:
        return Bounds(start.x, start.x)
    cdef Share end = quantile_under(chance, &chance.high, high_tails)
    if chance.precise or low_tails.x == 0 or low_tails.y == 0:
        return ordered(start.x, end.x)
    return span_of(start, end)


cdef Bounds variance_bounds(double inside, double outside, double s) noexcept nogil:
    """Walley's variance: the upper one is that of the widest mixture of the two Betas."""
    cdef double total = inside + outside + s, gap = s / total
    cdef double mean = inside / total, rest = outside / total, shrink = 1 / (total + 1)
    cdef double low = mean * (rest + gap) * shrink, high = (mean + gap) * rest * shrink
    # From the lower mean to where both Betas have the same mean squared distance.
    cdef double centre = 0.5 * (gap + (rest - mean) * shrink)
    centre = min(max(centre, 0.0), gap)
    return Bounds(
        min(low, high), max(low + centre * centre, high + (gap - centre) * (gap - centre))
    )


cdef bint variance_run(Run* run) noexcept nogil:
    cdef MomentOperands operands = (<MomentOperands*>run.operands)[0]
    cdef Bounds ends
    cdef Py_ssize_t i
    for i in range(run.count):
        ends = variance_bounds(
            number_in(operands.inside, i), number_in(operands.outside, i), number_in(operands.s, i)
        )
        put_in(operands.lower, i, ends.lower)
        put_in(operands.upper, i, ends.upper)
    return False


def variance(inside, outside, s):
    cdef Batch batch = Batch((), (inside, outside, s), (None, None))
    batch.by_runs(variance_run, 5)
    return batch.results()


cdef void members_item(Item* item) noexcept nogil:
    cdef const MembersQuery* query = <MembersQuery*>item.inputs
    cdef Chance chance = chance_given(query.counts)
    (<Members*>item.context)[<Py_ssize_t>query.place] = Members(
        least=beta_variable(chance.low), greatest=beta_variable(chance.high), support=Bounds(0, 1)
    )


def members_of_chances(inside, outside, s, places):
    """`places` numbers the batch."""
    cdef MemberList found = MemberList(np.size(places), False)
    cdef Batch batch = Batch((), (inside, outside, s, places), (None,))
    batch.context = found.members
    batch.by_items(members_item, 200)
    return found
