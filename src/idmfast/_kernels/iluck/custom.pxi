"""A family that is written in Python, and may have any shape.

An interval of a given level is named by its split; see `span_at` in family.pxi. Its width has a
local minimum wherever the density is equal at both ends, so the splits are scanned for each.
"""

# Two log-densities this close are equal but for rounding.
cdef double DENSITY_TIE = 1e-12
# The same for two widths, relatively. They come from quantiles, which have fewer digits.
cdef double WIDTH_TIE = 1e-9

# Beyond this split, a tail is lost in rounding.
cdef double LAST_SPLIT = 37

# The steps of a scan_splits, a power of two. None is longer than half of the level, if possible.
cdef enum:
    FEWEST_STEPS = 128
    MOST_STEPS = 512

ctypedef struct Coverage:
    void* family  # a CustomKernel
    Member member
    double level
    Side side
    double start  # the split of a scan_splits's local minimum, and its width
    double width


@cython.final
cdef class CustomKernel(FamilyKernel):
    cdef object answer

    def __init__(self, answer):
        """`answer` takes the name of a method, n, y, the method's argument and a sample size."""
        self.answer = answer
        self.extreme_on_edges = self.zero_is_sure = False
        self.shortest_spacing = 0.25  # coarser than usual, since a member takes milliseconds

    cdef double ask(
        self, const char* method, Member member, double argument, double size
    ) noexcept with gil:
        if stopping():
            return 0
        try:
            return self.answer(method.decode(), member.n.high, mean_of(member), argument, size)
        except BaseException as error:
            stop(error)
            return 0

    cdef Share tails(self, Member member, double u) noexcept nogil:
        return Share(self.ask("cdf", member, u, 0), self.ask("sf", member, u, 0))

    cdef Bounds quantile(self, Member member, Share tails) noexcept nogil:
        if tails.x <= tails.y:
            return exactly(self.ask("ppf", member, tails.x, 0))
        return exactly(self.ask("isf", member, tails.y, 0))

    cdef double variance(self, Member member) noexcept nogil:
        return self.ask("var", member, 0, 0)

    cdef Share prediction(self, Member member, double size, double tau) noexcept nogil:
        return Share(
            self.ask("next cdf", member, tau, size), self.ask("next sf", member, tau, size)
        )

    cdef double log_density_ratio(self, Member member, Bounds span) noexcept nogil:
        """The log of the density at the start of a span over that at its end."""
        return self.ask("logpdf", member, span.lower, 0) - self.ask("logpdf", member, span.upper, 0)

    cdef double shortest_end(self, Member member, double level, Side side) noexcept nogil:
        cdef Coverage coverage = Coverage(
            family=<void*>self, member=member, level=level, side=side, start=0, width=INFINITY
        )
        return scanned_end(&coverage)


cdef inline Bounds span_of_split(const Coverage* coverage, double split) noexcept nogil:
    return (<FamilyKernel>coverage.family).span_at(coverage.member, coverage.level, split)


cdef Bounds span_found(const Coverage* coverage, double split) noexcept nogil:
    """At either extreme of a search, one side has no probability at all."""
    return span_of_split(coverage, split if fabs(split) < LAST_SPLIT else split * INFINITY)


cdef inline double width_of(Bounds span) noexcept nogil:
    return span.upper - span.lower


cdef inline bint is_wider(Bounds span, double width) noexcept nogil:
    cdef double own = width_of(span)
    cdef double rounding = 1e-15 * (fabs(span.lower) + fabs(span.upper))
    return own == INFINITY or own > width * (1 + WIDTH_TIE) + rounding


cdef double past_minimum(double split, void* context) noexcept nogil:
    """Has the sign of the width's derivative, for a density that may be flat or have gaps."""
    cdef const Coverage* coverage = <Coverage*>context
    cdef Bounds span = span_of_split(coverage, split)
    if is_wider(span, coverage.width):  # a gap makes the width jump, which no density shows
        return 1e6 if split > coverage.start else -1e6
    cdef double ratio = (<CustomKernel>coverage.family).log_density_ratio(coverage.member, span)
    # Where the density is flat, the root is the last tie on the side in question.
    return (0 if isnan(ratio) else min(max(ratio, -1e3), 1e3)) - coverage.side * DENSITY_TIE


cdef inline double split_at(int step, int steps) noexcept nogil:
    return min(max(log(step) - log(steps - step), -LAST_SPLIT), LAST_SPLIT)


cdef double scan_splits(const Coverage* coverage, int steps, Bounds* spans) noexcept nogil:
    """Fill in the spans of the grid that could be shortest, and return the least width.

    Both ends rise with the split. So between two spans, none is narrower than from the second's
    start to the first's end, and a stretch for which that is too wide is left unknown.
    """
    cdef int step, stride = steps
    cdef Bounds before, after
    for step in range(steps + 1):
        spans[step] = Bounds(-INFINITY, INFINITY)
    spans[0], spans[steps] = span_of_split(coverage, -INFINITY), span_of_split(coverage, INFINITY)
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
    cdef Bounds[MOST_STEPS + 1] spans, refined
    cdef Bounds span
    while steps < MOST_STEPS and steps * coverage.level < 2 * (1 - coverage.level):
        steps *= 2
    cdef double least = scan_splits(coverage, steps, spans)
    for step in range(steps + 1):
        before, after = max(step - 1, 0), min(step + 1, steps)
        refined[step] = spans[step]
        if not is_wider(spans[step], min(width_of(spans[before]), width_of(spans[after]))):
            coverage.start, coverage.width = split_at(step, steps), width_of(spans[step])
            span = span_found(coverage, find_root(
                past_minimum, coverage, split_at(before, steps), split_at(after, steps), 1e-11
            ))
            if not is_wider(span, coverage.width):
                refined[step] = span
                least = min(least, width_of(span))
    return outermost(refined, steps + 1, least, coverage.side)


cdef double outermost(const Bounds* spans, int count, double width, Side side) noexcept nogil:
    """Among the spans of this width."""
    cdef double furthest = -INFINITY
    cdef int i
    for i in range(count):
        if not is_wider(spans[i], width):
            furthest = max(furthest, side * end_of(spans[i], side))
    return side * furthest
