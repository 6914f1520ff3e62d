"""The shortest interval of one member of a family. Where several tie, the end is the outermost.

An interval is named by its split: the log-odds with which the spare probability, 1 - level, falls
below it and above. Its width has a local minimum where the density is equal at both ends.
The built-in families have one mode, or a density that is greatest at an edge. A user's family may
have any shape, so its splits are scanned for every local minimum.
"""

from libc.math cimport INFINITY, exp, fabs, isnan, log

from idmfast._kernels.iluck.family cimport (
    BERNOULLI,
    CUSTOM,
    EXPONENTIAL,
    NORMAL,
    POISSON,
    beta_member,
    member_log_density_ratio,
    member_quantile,
)
from idmfast._kernels.models.shortest cimport shortest_interval
from idmfast._kernels.runtime.batch cimport Bounds, ordered
from idmfast._kernels.special.beta cimport Beta, Share
from idmfast._kernels.special.search cimport find_root

# The split beyond which one tail is lost in rounding.
cdef double REACH = 37
# Parameters or log-densities this close are equal but for rounding.
cdef double TIE = 1e-12
# The same for two widths, relatively. They come from quantiles, which have fewer digits.
cdef double WIDTH_TIE = 1e-9

# The steps of a scan, a power of two. None is longer than half of the level, if possible.
cdef enum:
    FEWEST_STEPS = 128
    MOST_STEPS = 512

ctypedef struct Coverage:
    const Family* family
    Member member
    double level
    Side side
    double start  # the split of a scan's local minimum, and its width
    double width


cdef Bounds span_at(const Coverage* coverage, double split) noexcept nogil:
    cdef double spare = 1 - coverage.level
    cdef double below = spare / (1 + exp(-split)), above = spare / (1 + exp(split))
    return ordered(
        member_quantile(coverage.family, coverage.member, Share(below, 1 - below)).lower,
        member_quantile(coverage.family, coverage.member, Share(1 - above, above)).upper,
    )


cdef Bounds span_found(const Coverage* coverage, double split) noexcept nogil:
    """At either extreme of a search, one side has no probability at all."""
    return span_at(coverage, split if -REACH < split < REACH else split * INFINITY)


cdef inline double end_of(Bounds span, Side side) noexcept nogil:
    return span.lower if side == LOWER else span.upper


cdef inline double width_of(Bounds span) noexcept nogil:
    return span.upper - span.lower


cdef inline bint is_wider(Bounds span, double width) noexcept nogil:
    cdef double own = width_of(span)
    cdef double rounding = 1e-15 * (fabs(span.lower) + fabs(span.upper))
    return own == INFINITY or own > width * (1 + WIDTH_TIE) + rounding


cdef double widening(double split, void* context) noexcept nogil:
    """Has the sign of the width's derivative."""
    cdef const Coverage* coverage = <Coverage*>context
    return member_log_density_ratio(coverage.family, coverage.member, span_at(coverage, split))


cdef double past_minimum(double split, void* context) noexcept nogil:
    """`widening`, for a density that may be flat in places, or have gaps."""
    cdef const Coverage* coverage = <Coverage*>context
    cdef Bounds span = span_at(coverage, split)
    if is_wider(span, coverage.width):  # a gap makes the width jump, which no density shows
        return 1e6 if split > coverage.start else -1e6
    cdef double ratio = member_log_density_ratio(coverage.family, coverage.member, span)
    # Where the density is flat, the root is the last tie on the side in question.
    return (0 if isnan(ratio) else min(max(ratio, -1e3), 1e3)) - coverage.side * TIE


cdef inline double split_at(int step, int steps) noexcept nogil:
    return min(max(log(step) - log(steps - step), -REACH), REACH)


cdef double scan(const Coverage* coverage, int steps, Bounds* spans) noexcept nogil:
    """Fill in the spans of the grid that could be shortest, and return the least width.

    Both ends rise with the split. So between two spans, none is narrower than from the second's
    start to the first's end, and a stretch for which that is too wide is left unknown.
    """
    cdef int step, stride = steps
    cdef Bounds before, after
    for step in range(steps + 1):
        spans[step] = Bounds(-INFINITY, INFINITY)
    spans[0], spans[steps] = span_at(coverage, -INFINITY), span_at(coverage, INFINITY)
    cdef double least = min(width_of(spans[0]), width_of(spans[steps]))
    while stride > 1:
        stride //= 2
        step = stride
        while step < steps:
            before, after = spans[step - stride], spans[step + stride]
            if not is_wider(Bounds(after.lower, before.upper), least):
                spans[step] = span_found(coverage, split_at(step, steps))
                least = min(least, width_of(spans[step]))
            step += 2 * stride
    return least


cdef double scanned_end(Coverage* coverage) noexcept nogil:
    cdef int step, before, after, steps = FEWEST_STEPS
    cdef Bounds spans[MOST_STEPS + 1]
    cdef Bounds refined[MOST_STEPS + 1]
    cdef Bounds span
    while steps < MOST_STEPS and steps * coverage.level < 2 * (1 - coverage.level):
        steps *= 2
    cdef double least = scan(coverage, steps, spans)
    for step in range(steps + 1):
        before, after, refined[step] = max(step - 1, 0), min(step + 1, steps), spans[step]
        if not is_wider(spans[step], min(width_of(spans[before]), width_of(spans[after]))):
            coverage.start, coverage.width = split_at(step, steps), width_of(spans[step])
            span = span_found(coverage, find_root(
                past_minimum, coverage, split_at(before, steps), split_at(after, steps), 1e-11
            ))
            if not is_wider(span, coverage.width):
                refined[step], least = span, min(least, width_of(span))
    return outermost(refined, steps + 1, least, coverage.side)


cdef double outermost(const Bounds* spans, int count, double width, Side side) noexcept nogil:
    """Among the spans of this width."""
    cdef double furthest = -INFINITY
    cdef int i
    for i in range(count):
        if not is_wider(spans[i], width):
            furthest = max(furthest, side * end_of(spans[i], side))
    return side * furthest


cdef double beta_end(const Coverage* coverage) noexcept nogil:
    cdef Beta beta = beta_member(coverage.member)
    cdef double a = beta.a.high, b = beta.b.high
    if a == 0 or b == 0:
        return b == 0
    if min(a, b) > 1 + TIE:
        return end_of(shortest_interval(a, b, 0, coverage.level), coverage.side)
    # Without an inner mode, the interval touches the edge with the smaller parameter.
    if fabs(a - b) <= 2 * TIE * max(a, b):
        return coverage.side == UPPER
    return end_of(span_at(coverage, -INFINITY if a < b else INFINITY), coverage.side)


cdef double shortest_end(
    const Family* family, Member member, double level, Side side
) noexcept nogil:
    cdef Coverage coverage = Coverage(
        family=family, member=member, level=level, side=side, start=0, width=INFINITY
    )
    cdef double split
    if family.kind == BERNOULLI:
        return beta_end(&coverage)
    if family.kind == CUSTOM:
        return scanned_end(&coverage)
    if family.kind == EXPONENTIAL and member.weighted.high == 0:
        return 0
    if family.kind == NORMAL:
        split = 0
    elif family.kind == POISSON and member.weighted.high <= 1:  # the density falls from 0 on
        split = -REACH
    else:
        split = find_root(widening, &coverage, -REACH, REACH, 1e-11)
    return end_of(span_found(&coverage, split), side)
