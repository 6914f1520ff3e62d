"""Newton's method for both ends of a shortest interval at once, in log-odds.

The interval is the shortest of one Beta, with equal density at its ends, if that also reaches the
level under the other Beta. Otherwise it has the level exactly under both. Each step solves this
with the equations made linear, so a step of zero shows that the conditions for the optimum hold.

Tails are computed once, at a first guess, and then carried along by the density's Taylor series.
"""

# The logs of the factors by which x grows over a span, and y shrinks.
ctypedef struct Stretch:
    double x
    double y

# What an interval must cover. Its width is measured in x ** exponent: 1 for a chance or a rate,
# and -1 for a rate's reciprocal.
ctypedef struct Coverage:
    Chance chance
    double level
    int exponent

cdef int MOST_SPAN_STEPS = 20  # three to six are usual
# The error is squared, so one more step of this many deviations is exact.
cdef double LAST_SPAN_STEP = 5e-8
cdef double SHORT_STEP = 0.1  # up to which the third order is under 0.2% of a step
cdef double ROUNDING = 1e-15  # of a point, in log-odds
# Below this level the ends are so close that the equations for them are nearly the same.
cdef double LEAST_LEVEL = 0.05
# With both parameters above this, a deviation is under a million roundings long.
cdef double MOST_COUNT = 1e20
# An end nearer to 0 or 1 is about to underflow.
cdef double EDGE = 1e-280
# The series gains two bits a term within this share of the distance to 0 or 1.
cdef double SERIES_REACH = 0.25
cdef int MOST_CARRY_TERMS = 60

# One Beta at one point.
ctypedef struct Probe:
    Share tails
    double kernel  # the density of the log-odds
    double excess

# One Beta at both ends.
ctypedef struct Cover:
    const Beta* beta
    Probe start
    Probe end

# Changes of log-odds.
ctypedef struct SpanStep:
    double start
    double end

# start * step.start + end * step.end = value
ctypedef struct Equation:
    double start
    double end
    double value


cdef inline double distance(Share start, Share end) noexcept nogil:
    return end.x - start.x if start.x < 0.5 else start.y - end.y


cdef inline Stretch stretch_of(Span span) noexcept nogil:
    cdef double width = distance(span.start, span.end)
    return Stretch(log1p(width / max(span.start.x, 1e-300)), log1p(width / max(span.end.y, 1e-300)))


cdef inline double log_height_ratio(
    const Coverage* goal, const Beta* beta, Stretch stretch
) noexcept nogil:
    """The log of the density at the start of a span over that at its end."""
    return (beta.b.high - 1) * stretch.y - (beta.a.high - goal.exponent) * stretch.x


cdef Probe probe_at(const Beta* beta, Share point) noexcept nogil:
    cdef double excess = excess_at(beta, point)
    return Probe(
        tails=tails_at(beta, point, excess), kernel=exp(log_kernel_at(beta, point, excess)),
        excess=excess,
    )


cdef Probe carried(const Beta* beta, Probe probe, Share old, Share new) noexcept nogil:
    """The series follows from x y f' = ((a - 1) y - (b - 1) x) f, for the density f."""
    cdef double total = beta.a.high + beta.b.high, length = distance(old, new)
    cdef double reach = length / (old.x * old.y), skew = (old.y - old.x) * reach
    cdef double slope = -probe.excess * reach - skew, bend = reach * length
    # Within these limits the terms cancel by less than a digit.
    if not (fabs(reach) < SERIES_REACH and fabs(slope) < 1 and total * bend < 1):
        return probe_at(beta, new)
    cdef double earlier = 0, term = 1, density = 1, mass = 1, reciprocal = 1
    cdef int k
    for k in range(MOST_CARRY_TERMS):
        earlier, term = term, (
            (slope - k * skew) * reciprocal * term + (k + 1 - total) * bend * reciprocal * earlier
        )
        reciprocal = 1.0 / (k + 2)
        density += term
        mass += term * reciprocal
        if fabs(term) + fabs(earlier) < 1e-16:
            break
    mass *= probe.kernel * reach
    return Probe(
        tails=Share(probe.tails.x + mass, probe.tails.y - mass),
        kernel=probe.kernel * density * (new.x * new.y / (old.x * old.y)),
        excess=probe.excess + total * length,
    )


cdef inline Equation reaching_level(const Coverage* goal, const Cover* cover) noexcept nogil:
    """By the log of the probability outside, which is nearer to linear."""
    cdef double outside = cover.start.tails.x + cover.end.tails.y
    return Equation(
        start=-cover.start.kernel, end=cover.end.kernel,
        value=outside * log(outside / (1 - goal.level)),
    )


cdef inline Equation equal_heights(
    const Coverage* goal, const Cover* cover, Span span, Stretch stretch
) noexcept nogil:
    return Equation(
        start=cover.start.excess + goal.exponent * span.start.y - span.start.x,
        end=span.end.x - goal.exponent * span.end.y - cover.end.excess,
        value=log_height_ratio(goal, cover.beta, stretch),
    )


cdef inline double determinant(Equation one, Equation other) noexcept nogil:
    return one.start * other.end - one.end * other.start


cdef inline SpanStep solution(Equation one, Equation other) noexcept nogil:
    cdef double scale = 1 / determinant(one, other)
    return SpanStep(
        start=(one.value * other.end - one.end * other.value) * scale,
        end=(one.start * other.value - one.value * other.start) * scale,
    )


cdef inline double residual(Equation equation, SpanStep step) noexcept nogil:
    return equation.value - equation.start * step.start - equation.end * step.end


cdef SpanStep next_step(
    const Coverage* goal, const Cover* low, const Cover* high, Span span
) noexcept nogil:
    cdef Stretch stretch = stretch_of(span)
    cdef Equation high_level = reaching_level(goal, high)
    cdef Equation high_heights = equal_heights(goal, high, span, stretch)
    if goal.chance.precise:
        return solution(high_level, high_heights)
    cdef Equation low_level = reaching_level(goal, low)
    if determinant(high_level, low_level) <= 0:  # the Betas differ only by rounding
        return solution(high_level, high_heights)
    cdef SpanStep crossing = solution(high_level, low_level)
    if high.beta.b.high > 1 and residual(high_heights, crossing) > 0:
        return solution(high_level, high_heights)
    cdef Equation low_heights = equal_heights(goal, low, span, stretch)
    if low.beta.a.high > 1 and residual(low_heights, crossing) < 0:
        return solution(low_level, low_heights)
    return crossing


cdef Share guessed_end(double a, double b, int exponent, double deviate) noexcept nogil:
    """Where x^p y^q is exp(-z^2 / 2) of its peak, by a series in z.

    With z the normal deviate, corrected to the order 1 / p, two such points hold the level.
    """
    cdef double p = max(a - exponent, 0.7), q = max(b - 1, 0.7)  # the series fails for less
    cdef double variance = 1 / p + 1 / q
    cdef Share mode = share_of(p, q)
    cdef double correction = (1 + variance / 6 + (1 - exponent) / p) / (1 + 13 / (6 * (p + q)))
    cdef double t = min(max(deviate * sqrt(variance * correction), -4.0), 4.0)
    return shifted(mode, t * (1 + t * ((mode.x - mode.y) / 6 + t * (1 - mode.x * mode.y) / 36)))


cdef Span guess_span(const Coverage* goal) noexcept nogil:
    """Each end is that of a Beta between the two: the middle one, if they are close."""
    cdef double a = goal.chance.low.a.high, b = goal.chance.high.b.high
    cdef double s = minus(goal.chance.high.a, goal.chance.low.a).high
    cdef double tail = 0.5 * (1 - goal.level), z = normal_deviate(tail)
    cdef double apart = s * sqrt(1 / (a + 0.5 * s) + 1 / (b + 0.5 * s))  # in deviations
    cdef double inward = 0.5 * s / (1 + apart * (0.5 + 0.25 * apart))
    cdef Span span = Span(
        start=guessed_end(a + inward, b + (s - inward), goal.exponent, z),
        end=guessed_end(a + (s - inward), b + inward, goal.exponent, -z),
    )
    # A density with a pole holds so much near it that its own quantile is the better guess.
    if a < 1:
        span.start = beta_quantile(&goal.chance.low, share(tail))
    if b < 1:
        span.end = beta_quantile(&goal.chance.high, flipped(share(tail)))
    return span


cdef inline Share stepped(Share point, double step) noexcept nogil:
    """A short step need be right only to the second order, like Newton's method itself."""
    if fabs(step) > SHORT_STEP:
        return shifted(point, step)
    cdef double change = step * point.x * point.y * (1 + 0.5 * step * (point.y - point.x))
    return Share(point.x + change, point.y - change)


cdef inline Cover cover_of(const Beta* beta, Span span) noexcept nogil:
    return Cover(beta=beta, start=probe_at(beta, span.start), end=probe_at(beta, span.end))


cdef inline void carry(Cover* cover, Span old, Span new) noexcept nogil:
    cover.start = carried(cover.beta, cover.start, old.start, new.start)
    cover.end = carried(cover.beta, cover.end, old.end, new.end)


cdef inline bint is_inside(Span span) noexcept nogil:
    return span.start.x > EDGE and span.end.y > EDGE and distance(span.start, span.end) > 0


cdef inline bint is_near_level(const Coverage* goal, const Cover* cover) noexcept nogil:
    """A Beta whose density has underflowed at both ends has no say in a step, and fails this."""
    return cover.start.tails.x + cover.end.tails.y < 1.001 * (1 - goal.level)


cdef bint newton_span(const Coverage* goal, Span* span) noexcept nogil:
    """Whether it found the interval. Both counts must be positive."""
    cdef const Chance* chance = &goal.chance
    if not (
        chance.high.a.high > goal.exponent and chance.low.b.high > 1  # else it touches 0 or 1
        and goal.level >= LEAST_LEVEL and min(chance.high.a.high, chance.low.b.high) < MOST_COUNT
    ):
        return False
    span[0] = guess_span(goal)
    if not is_inside(span[0]):
        return False
    cdef Cover high = cover_of(&chance.high, span[0])
    cdef Cover low = high if chance.precise else cover_of(&chance.low, span[0])
    cdef Span old
    cdef SpanStep step
    cdef double length, deviations
    cdef int _
    for _ in range(MOST_SPAN_STEPS):
        old = span[0]
        step = next_step(goal, &low, &high, old)
        length = fabs(step.start) + fabs(step.end)
        if not length < -log(EDGE):
            return False
        span[0] = Span(stepped(old.start, step.start), stepped(old.end, step.end))
        if not is_inside(span[0]):
            return False
        deviations = length * (1 + high.end.excess - high.start.excess)
        if length < ROUNDING or deviations < LAST_SPAN_STEP:
            return chance.precise or is_near_level(goal, &low)
        carry(&high, old, span[0])
        if not chance.precise:
            carry(&low, old, span[0])
    return False
