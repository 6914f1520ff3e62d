"""The compiled families, each whole in one class. families.py gives their definitions.

A member with y on the edge of its range is a point mass, taken as a limit. Gamma distributions are
Betas with a huge second parameter, so that they share the accuracy of beta.pyx.
"""

from libc.math cimport INFINITY, M_SQRT1_2, erfc, fabs, floor, log1p, sqrt

from idmfast._kernels.iluck.family cimport UPPER, FamilyKernel, Member, Side, end_of, mean_of
from idmfast._kernels.models.chance cimport span_of
from idmfast._kernels.models.future_tails cimport count_tails
from idmfast._kernels.models.shortest cimport shortest_interval
from idmfast._kernels.runtime.batch cimport Bounds
from idmfast._kernels.special.beta cimport (
    Beta,
    Share,
    beta_of,
    beta_quantile,
    beta_tails,
    flipped,
    normal_deviate,
    share,
    share_of,
    tails_at,
)
from idmfast._kernels.special.double_double cimport (
    DoubleDouble,
    exact_sum,
    minus,
    over,
    plus,
    times,
    widen,
)

# Two parameters this close are equal but for rounding.
cdef double TIE = 1e-12
# A threshold this large is beyond every distribution, and its product with n is still finite.
cdef double BEYOND = 1e200


cdef inline Bounds exactly(double value) noexcept nogil:
    return Bounds(value, value)


cdef inline double within_reach(double threshold) noexcept nogil:
    return min(max(threshold, -BEYOND), BEYOND)


cdef inline Beta beta_member(Member member) noexcept nogil:
    cdef DoubleDouble rest = minus(member.n, member.weighted)
    return beta_of(member.weighted, rest if rest.high > 0 else widen(0))


cdef class BernoulliKernel(FamilyKernel):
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
        if a == 0 or b == 0:
            return b == 0
        if min(a, b) > 1 + TIE:
            return end_of(shortest_interval(a, b, 0, level), side)
        # Without an inner mode, the interval touches the edge with the smaller parameter.
        if fabs(a - b) <= 2 * TIE * max(a, b):
            return side == UPPER
        return end_of(self.span_at(member, level, -INFINITY if a < b else INFINITY), side)

    cdef double end_of_j_shape(self, double y, double tau, double size, Side side) noexcept nogil:
        return (1 - (size - tau)) / (1 - y) if side == UPPER else (1 - tau) / y


cdef inline Share normal_tails(double z) noexcept nogil:
    return Share(0.5 * erfc(-z * M_SQRT1_2), 0.5 * erfc(z * M_SQRT1_2))


cdef class NormalKernel(FamilyKernel):
    cdef double sigma

    def __init__(self, double sigma):
        self.sigma, self.zero_is_sure = sigma, False

    cdef Share tails(self, Member member, double u) noexcept nogil:
        if fabs(u) >= BEYOND:
            return share(u > 0)
        cdef double excess = minus(times(member.n, widen(u)), member.weighted).high
        return normal_tails(excess / sqrt(member.n.high) / self.sigma)

    cdef Bounds quantile(self, Member member, Share tails) noexcept nogil:
        cdef double smaller = min(tails.x, tails.y)
        cdef double z = normal_deviate(smaller) if smaller else -INFINITY
        if tails.x >= tails.y:
            z = -z
        return exactly(mean_of(member) + z * self.sigma / sqrt(member.n.high))

    cdef double variance(self, Member member) noexcept nogil:
        return self.sigma * self.sigma / member.n.high

    cdef Share prediction(self, Member member, double size, double tau) noexcept nogil:
        cdef double n = member.n.high
        cdef double excess = minus(
            times(member.n, widen(within_reach(tau))), times(member.weighted, widen(size))
        ).high
        return normal_tails(excess / (sqrt(n) * sqrt(size) * sqrt(n + size)) / self.sigma)

    cdef double shortest_end(self, Member member, double level, Side side) noexcept nogil:
        return end_of(self.span_at(member, level, 0), side)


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


cdef inline double log_stretch(Bounds span) noexcept nogil:
    """The log of the ratio of its ends."""
    return log1p((span.upper - span.lower) / max(span.lower, 1e-300))


cdef class PoissonKernel(FamilyKernel):
    cdef Share tails(self, Member member, double u) noexcept nogil:
        if u >= BEYOND:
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

    cdef double log_density_ratio(self, Member member, Bounds span) noexcept nogil:
        cdef double width = span.upper - span.lower
        return member.n.high * width - (member.weighted.high - 1) * log_stretch(span)

    cdef double shortest_end(self, Member member, double level, Side side) noexcept nogil:
        if member.weighted.high <= 1:  # the density falls from 0 on
            return end_of(self.span_at(member, level, -INFINITY), side)
        return FamilyKernel.shortest_end(self, member, level, side)

    cdef double end_of_j_shape(self, double y, double tau, double size, Side side) noexcept nogil:
        return (1 - tau) / y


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

    cdef double log_density_ratio(self, Member member, Bounds span) noexcept nogil:
        cdef double width = span.upper - span.lower
        return (
            (member.n.high + 2) * log_stretch(span)
            - member.weighted.high / span.lower * (width / span.upper)
        )

    cdef double shortest_end(self, Member member, double level, Side side) noexcept nogil:
        if member.weighted.high == 0:
            return 0
        return FamilyKernel.shortest_end(self, member, level, side)
