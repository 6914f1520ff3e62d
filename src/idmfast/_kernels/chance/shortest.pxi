"""The shortest interval that reaches a level under both extreme Betas.

Candidates are named by how the low Beta's spare probability, 1 - level, is split between its two
tails. As an interval moves right it gains under the high Beta relative to the low one, so the high
Beta sets the upper end up to one crossing, and the low Beta after it. On each side the width has
at most one inner minimum, where the binding density is equal at both ends.

Newton's method finds nearly every interval that touches neither 0 nor 1; see shortest_newton.pxi.
The search over the splits, which cannot fail, takes the rest.
"""

# Log-odds of the split beyond which one tail is lost in rounding.
cdef double LAST_SPLIT = 37
cdef double SPLIT_TOLERANCE = 1e-13

# The Beta that sets the upper end.
ctypedef struct Binding:
    const Coverage* goal
    const Beta* beta


cdef inline Share split_spare(const Coverage* goal, double log_odds) noexcept nogil:
    cdef double spare = 1 - goal.level
    return Share(spare / (1 + exp(-log_odds)), spare / (1 + exp(log_odds)))


cdef inline Share start_of(const Coverage* goal, Share spare) noexcept nogil:
    return beta_quantile(&goal.chance.low, Share(spare.x, spare.y + goal.level))


cdef Share end_under(
    const Coverage* goal, const Beta* beta, Share spare, Share start
) noexcept nogil:
    cdef double below = spare.x
    if beta == &goal.chance.high:
        below = min(beta_tails(beta, start).x, below)
    return beta_quantile(beta, Share(below + goal.level, spare.y + (spare.x - below)))


cdef double low_overshoot(double log_odds, void* context) noexcept nogil:
    cdef const Coverage* goal = <Coverage*>context
    cdef Share spare = split_spare(goal, log_odds), start = start_of(goal, spare)
    return distance(
        end_under(goal, &goal.chance.high, spare, start),
        end_under(goal, &goal.chance.low, spare, start),
    )


cdef Span span_under(const Binding* binding, double log_odds) noexcept nogil:
    cdef Share spare = split_spare(binding.goal, log_odds)
    cdef Share start = start_of(binding.goal, spare)
    return Span(start, end_under(binding.goal, binding.beta, spare, start))


cdef double widening(double log_odds, void* context) noexcept nogil:
    """Has the sign of the derivative of the width."""
    cdef const Binding* binding = <Binding*>context
    cdef Span span = span_under(binding, log_odds)
    return log_height_ratio(binding.goal, binding.beta, stretch_of(span))


cdef double best_inner_split(const Coverage* goal) noexcept nogil:
    cdef double crossing = find_root(
        low_overshoot, <void*>goal, -LAST_SPLIT, LAST_SPLIT, SPLIT_TOLERANCE
    )
    cdef Binding binding = Binding(goal=goal, beta=&goal.chance.high)
    if widening(crossing, &binding) > 0:
        return find_root(widening, &binding, -LAST_SPLIT, crossing, SPLIT_TOLERANCE)
    binding.beta = &goal.chance.low
    return find_root(widening, &binding, crossing, LAST_SPLIT, SPLIT_TOLERANCE)


cdef void consider(const Coverage* goal, Share spare, Span* best) noexcept nogil:
    cdef Share start = start_of(goal, spare)
    cdef Share end = end_under(goal, &goal.chance.high, spare, start)
    cdef Share other = end_under(goal, &goal.chance.low, spare, start)
    if distance(end, other) > 0:
        end = other
    if distance(start, end) < distance(best.start, best.end):
        best[0] = Span(start, end)


cdef Span span_around_mode(Beta beta, double level, int exponent) noexcept nogil:
    """The shortest interval in x ** exponent of one Beta, whose density there has an inner mode."""
    cdef Coverage goal = Coverage(
        chance=Chance(low=beta, high=beta, precise=True), level=level, exponent=exponent
    )
    cdef Span span
    if newton_span(&goal, &span):
        return span
    cdef Binding binding = Binding(goal=&goal, beta=&goal.chance.low)
    cdef double split = find_root(widening, &binding, -LAST_SPLIT, LAST_SPLIT, SPLIT_TOLERANCE)
    return span_under(&binding, split if fabs(split) < LAST_SPLIT else split * INFINITY)


cdef Bounds shortest_interval(double inside, double outside, double s, double level) noexcept nogil:
    if s == 0 and (inside == 0 or outside == 0):
        return Bounds(outside == 0, outside == 0)
    cdef Coverage goal = Coverage(chance=chance_of(inside, outside, s), level=level, exponent=1)
    cdef Span best
    if inside > 0 and outside > 0 and newton_span(&goal, &best):
        return span_of(best.start, best.end)
    # A zero count puts a point mass on that end of [0, 1].
    best = Span(Share(0, 1), beta_quantile(&goal.chance.high, Share(level, 1 - level)))
    if inside == 0 or (inside + s <= 1 <= outside):  # or neither density ever rises
        return span_of(best.start, best.end)
    consider(&goal, Share(1 - level, 0), &best)
    if outside > 0 and not outside + s <= 1 <= inside:
        consider(&goal, split_spare(&goal, best_inner_split(&goal)), &best)
    return span_of(best.start, best.end)


cdef void shortest_item(Item* item) noexcept nogil:
    cdef const ChanceQuery* query = <ChanceQuery*>item.inputs
    cdef EventCounts counts = query.counts
    put_bounds(item, shortest_interval(counts.inside, counts.outside, counts.s, query.value))


def shortest(inside, outside, s, level):
    cdef Batch batch = Batch((), (inside, outside, s, level), (None, None))
    return by_distinct_items(batch, shortest_item, 3000)
