"""The shortest interval that reaches a level under both extreme Betas.

Candidates are named by how the low Beta's spare probability, 1 - level, is split between its two
tails. As an interval moves right it gains under the high Beta relative to the low one, so the high
Beta sets the upper end up to one crossing, and the low Beta after it. On each side the width has
at most one inner minimum, where the binding density is equal at both ends.
"""

from libc.math cimport exp, log1p

from idmfast._kernels.models.chance cimport Chance, chance_of, span_of
from idmfast._kernels.runtime.batch cimport Batch, Item, put_bounds
from idmfast._kernels.special.beta cimport Beta, Share, beta_quantile, beta_tails
from idmfast._kernels.special.search cimport find_root

# Log-odds of the split beyond which one tail is lost in rounding.
cdef double REACH = 37

ctypedef struct Problem:
    Chance chance
    double level
    const Beta* binding


cdef inline Share split_spare(const Problem* problem, double log_odds) noexcept nogil:
    cdef double spare = 1 - problem.level
    return Share(spare / (1 + exp(-log_odds)), spare / (1 + exp(log_odds)))


cdef inline Share start_of(const Problem* problem, Share spare) noexcept nogil:
    return beta_quantile(&problem.chance.low, Share(spare.x, spare.y + problem.level))


cdef Share end_under(
    const Problem* problem, const Beta* beta, Share spare, Share start
) noexcept nogil:
    cdef double below = spare.x
    if beta == &problem.chance.high:
        below = min(beta_tails(beta, start).x, below)
    return beta_quantile(beta, Share(below + problem.level, spare.y + (spare.x - below)))


cdef inline double distance(Share start, Share end) noexcept nogil:
    return end.x - start.x if start.x < 0.5 else start.y - end.y


cdef double low_overshoot(double log_odds, void* context) noexcept nogil:
    cdef const Problem* problem = <Problem*>context
    cdef Share spare = split_spare(problem, log_odds), start = start_of(problem, spare)
    return distance(
        end_under(problem, &problem.chance.high, spare, start),
        end_under(problem, &problem.chance.low, spare, start),
    )


cdef double widening(double log_odds, void* context) noexcept nogil:
    """The log of the binding density at the start over that at the end."""
    cdef const Problem* problem = <Problem*>context
    cdef Share spare = split_spare(problem, log_odds), start = start_of(problem, spare)
    cdef Share end = end_under(problem, problem.binding, spare, start)
    cdef double width = distance(start, end)
    return (
        (problem.binding.b.high - 1) * log1p(width / max(end.y, 1e-300))
        - (problem.binding.a.high - 1) * log1p(width / max(start.x, 1e-300))
    )


cdef void consider(const Problem* problem, Share spare, Share* best) noexcept nogil:
    cdef Share start = start_of(problem, spare)
    cdef Share end = end_under(problem, &problem.chance.high, spare, start)
    cdef Share other = end_under(problem, &problem.chance.low, spare, start)
    if distance(end, other) > 0:
        end = other
    if distance(start, end) < distance(best[0], best[1]):
        best[0], best[1] = start, end


cdef Bounds shortest_interval(double inside, double outside, double s, double level) noexcept nogil:
    cdef Problem problem = Problem(chance=chance_of(inside, outside, s), level=level, binding=NULL)
    cdef Share best[2]
    cdef double crossing
    if s == 0 and (inside == 0 or outside == 0):
        return Bounds(outside == 0, outside == 0)
    # A zero count puts a point mass on that end of [0, 1].
    best[0] = Share(0, 1)
    best[1] = beta_quantile(&problem.chance.high, Share(level, 1 - level))
    if inside > 0:
        consider(&problem, Share(1 - level, 0), best)
    if inside > 0 and outside > 0:
        crossing = find_root(low_overshoot, &problem, -REACH, REACH, 1e-13)
        problem.binding = &problem.chance.high
        if widening(crossing, &problem) > 0:
            crossing = find_root(widening, &problem, -REACH, crossing, 1e-13)
        else:
            problem.binding = &problem.chance.low
            crossing = find_root(widening, &problem, crossing, REACH, 1e-13)
        consider(&problem, split_spare(&problem, crossing), best)
    return span_of(best[0], best[1])


cdef void shortest_item(Item* item) noexcept nogil:
    cdef const double* x = item.numbers
    put_bounds(item, shortest_interval(x[0], x[1], x[2], x[3]))


def shortest(inside, outside, s, level):
    return Batch((), (inside, outside, s, level), (None, None)).by_items(shortest_item, 4e4)
