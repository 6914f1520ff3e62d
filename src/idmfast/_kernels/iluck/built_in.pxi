"""The compiled families of Betas and Gammas, each whole in one class. families.py defines them.

A member with y on the edge of its range is a point mass, taken as a limit. Gamma distributions are
Betas with a huge second parameter, so that they share the accuracy of special/beta.pxi.
"""

# Two parameters this close are equal but for rounding.
cdef double LENGTH_TIE = 1e-12
# From this shape parameter on, a density leaves its edge like a cube, and has no sharp turns.
cdef double BELL_SHAPE = 4


cdef inline Beta beta_member(Member member) noexcept nogil:
    cdef DoubleDouble rest = minus(member.n, member.weighted)
    return beta_of(member.weighted, rest if rest.high > 0 else widen(0))


cdef class BernoulliKernel(FamilyKernel):
    def __cinit__(self):
        self.support = Bounds(0, 1)

    cdef Share tails(self, Member member, double u) noexcept nogil:
        cdef Beta beta = beta_member(member)
        return beta_tails(&beta, share(u))

    cdef Bounds quantile(self, Member member, Share tails) noexcept nogil:
        cdef Beta beta = beta_member(member)
        cdef Share point = beta_quantile(&beta, tails)
        if tails.x and tails.y and beta.a.high and beta.b.high:
            return span_of(point, point)
        return exactly(point.x)

    cdef double variance(self, Member member) noexcept nogil:
        cdef double n = member.n.high
        return mean_of(member) * (max(minus(member.n, member.weighted).high, 0.0) / n) / (n + 1)

    cdef Share prediction(self, Member member, double size, double tau) noexcept nogil:
        cdef Beta beta = beta_member(member)
        return count_tails(&beta, size, tau)

    cdef double shortest_end(self, Member member, double level, Side side) noexcept nogil:
        cdef Beta beta = beta_member(member)
        cdef double a = beta.a.high, b = beta.b.high
        cdef Span span
        if a == 0 or b == 0:
            return b == 0
        if min(a, b) > 1 + LENGTH_TIE:
            span = span_around_mode(beta, level, 1)
            return end_of(span_of(span.start, span.end), side)
        # Without an inner mode, the interval touches the edge with the smaller parameter.
        if fabs(a - b) <= 2 * LENGTH_TIE * max(a, b):
            return side == UPPER
        return end_of(self.span_at(member, level, -INFINITY if a < b else INFINITY), side)

    cdef double end_of_j_shape(self, double y, double tau, double size, Side side) noexcept nogil:
        return (1 - (size - tau)) / (1 - y) if side == UPPER else (1 - tau) / y

    cdef double start_of_bell_shape(self, double y, double tau, double size) noexcept nogil:
        return fmax((BELL_SHAPE - tau) / y, (BELL_SHAPE - (size - tau)) / (1 - y))


cdef inline Beta gamma_as_beta(DoubleDouble shape) noexcept nogil:
    """The odds of Beta(a, b), times a large enough b, are Gamma(a) to all digits."""
    return beta_of(shape, widen(1e22 * max(shape.high, 1.0)))


cdef Share gamma_tails(DoubleDouble shape, DoubleDouble x) noexcept nogil:
    if not 0 < x.high < 1e250 or shape.high == 0:  # NaN from an overflow counts as large
        return share(not x.high <= 0)
    cdef Beta beta = gamma_as_beta(shape)
    cdef Share point = share_of(x.high, beta.b.high)
    point.x = max(point.x, 5e-324)
    return tails_at(&beta, point, minus(x, shape).high * point.y)


cdef double gamma_quantile(DoubleDouble shape, Share tails) noexcept nogil:
    cdef Beta beta = gamma_as_beta(shape)
    cdef Share point = beta_quantile(&beta, tails)
    return beta.b.high * point.x / point.y


cdef Bounds gamma_around_mode(DoubleDouble shape, double level, int exponent) noexcept nogil:
    """The interval of a Gamma variable that is shortest in its power `exponent`."""
    cdef Beta beta = gamma_as_beta(shape)
    cdef Span span = span_around_mode(beta, level, exponent)
    return Bounds(beta.b.high * span.start.x / span.start.y, beta.b.high * span.end.x / span.end.y)


cdef class PoissonKernel(FamilyKernel):
    def __cinit__(self):
        self.support = Bounds(0, INFINITY)

    cdef Share tails(self, Member member, double u) noexcept nogil:
        if u > within_reach(u):
            return share(1)
        return gamma_tails(member.weighted, times(member.n, widen(max(u, 0.0))))

    cdef Bounds quantile(self, Member member, Share tails) noexcept nogil:
        return exactly(gamma_quantile(member.weighted, tails) / member.n.high)

    cdef double variance(self, Member member) noexcept nogil:
        return mean_of(member) / member.n.high

    cdef Share prediction(self, Member member, double size, double tau) noexcept nogil:
        """A negative binomial."""
        if tau < 0:
            return share(0)
        cdef Beta beta = beta_of(member.weighted, exact_sum(floor(min(tau, 1e150)), 1))
        return beta_tails(&beta, share_of(member.n.high, size))

    cdef double shortest_end(self, Member member, double level, Side side) noexcept nogil:
        if member.weighted.high <= 1:  # the density falls from 0 on
            return end_of(self.span_at(member, level, -INFINITY), side)
        return end_of(gamma_around_mode(member.weighted, level, 1), side) / member.n.high

    cdef double end_of_j_shape(self, double y, double tau, double size, Side side) noexcept nogil:
        return (1 - tau) / y

    cdef double start_of_bell_shape(self, double y, double tau, double size) noexcept nogil:
        return (BELL_SHAPE - tau) / y


cdef class ExponentialKernel(FamilyKernel):
    cdef Share tails(self, Member member, double u) noexcept nogil:
        if u <= 0:
            return share(0)
        return flipped(gamma_tails(plus(member.n, widen(1)), over(member.weighted, widen(u))))

    cdef Bounds quantile(self, Member member, Share tails) noexcept nogil:
        if tails.y == 0:
            return exactly(INFINITY)
        cdef double rate = gamma_quantile(plus(member.n, widen(1)), flipped(tails))
        return exactly(member.weighted.high / rate)

    cdef double variance(self, Member member) noexcept nogil:
        cdef double y = mean_of(member), beyond_one = minus(member.n, widen(1)).high
        return y * y / beyond_one if beyond_one > 0 else INFINITY

    cdef Share prediction(self, Member member, double size, double tau) noexcept nogil:
        """A scaled beta prime."""
        if tau <= 0:
            return share(0)
        cdef Beta beta = beta_of(widen(size), plus(member.n, widen(1)))
        return beta_tails(&beta, share_of(within_reach(tau), member.weighted.high))

    cdef double next_quantile(self, Member member, double size, Share tails) noexcept nogil:
        cdef Beta beta = beta_of(widen(size), plus(member.n, widen(1)))
        cdef Share point = beta_quantile(&beta, tails)
        return member.weighted.high * point.x / point.y if member.weighted.high else 0

    cdef double shortest_end(self, Member member, double level, Side side) noexcept nogil:
        if member.weighted.high == 0:
            return 0
        cdef Bounds rates = gamma_around_mode(plus(member.n, widen(1)), level, -1)
        return member.weighted.high / (rates.upper if side == LOWER else rates.lower)

    cdef double start_of_bell_shape(self, double y, double tau, double size) noexcept nogil:
        return 0
