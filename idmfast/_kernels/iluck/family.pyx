"""One member of a conjugate family: the distribution of the mean parameter, given n and y.

A member with y on the edge of its range is a point mass, taken as a limit.
"""

from libc.math cimport INFINITY, M_SQRT1_2, erfc, floor, isinf, log1p, sqrt

from idmfast._kernels.models.chance cimport span_of
from idmfast._kernels.models.future_tails cimport count_tails
from idmfast._kernels.runtime.parallel cimport stop, stopping
from idmfast._kernels.special.beta cimport (
    beta_of,
    beta_quantile,
    beta_tails,
    flipped,
    normal_deviate,
    share,
    share_of,
    tails_at,
)
from idmfast._kernels.special.double_double cimport exact_sum, minus, over, plus, times, widen


cdef double ask(
    const Family* family, const char* method, Member member, double first, double second
) noexcept with gil:
    cdef double n = member.n.high, y = member.weighted.high / n
    try:
        return 0 if stopping() else (<object>family.custom)(method.decode(), n, y, first, second)
    except BaseException as error:
        stop(error)
        return 0


cdef Beta beta_member(Member member) noexcept nogil:
    cdef DoubleDouble rest = minus(member.n, member.weighted)
    return beta_of(member.weighted, rest if rest.high > 0 else widen(0))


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


cdef inline Share normal_tails(double z) noexcept nogil:
    return Share(0.5 * erfc(-z * M_SQRT1_2), 0.5 * erfc(z * M_SQRT1_2))


cdef double normal_quantile(Share tails) noexcept nogil:
    cdef double z = normal_deviate(min(tails.x, tails.y))
    return z if tails.x < tails.y else -z


cdef Share member_tails(const Family* family, Member member, double u) noexcept nogil:
    cdef Beta beta
    if not -1e200 < u < 1e200 and (family.kind != EXPONENTIAL or u < 0 or isinf(u)):
        return share(u > 0)
    if family.kind == BERNOULLI:
        beta = beta_member(member)
        return beta_tails(&beta, share(u))
    if family.kind == NORMAL:
        u = minus(times(member.n, widen(u)), member.weighted).high
        return normal_tails(u / sqrt(member.n.high) / family.sigma)
    if family.kind == POISSON:
        return gamma_tails(member.weighted, times(member.n, widen(max(u, 0.0))))
    if family.kind == EXPONENTIAL:
        if u <= 0:
            return share(0)
        return flipped(gamma_tails(plus(member.n, widen(1)), over(member.weighted, widen(u))))
    return Share(ask(family, "cdf", member, u, 0), ask(family, "sf", member, u, 0))


cdef Bounds member_quantile(const Family* family, Member member, Share tails) noexcept nogil:
    """The quantile, rounded down and up."""
    cdef Beta beta
    cdef Share point
    cdef double value, n = member.n.high
    if (tails.x == 0 or tails.y == 0) and family.kind != CUSTOM:
        value = 1 if family.kind == BERNOULLI else INFINITY
        if tails.x == 0:
            value = -INFINITY if family.kind == NORMAL else 0
    elif family.kind == BERNOULLI:
        beta = beta_member(member)
        point = beta_quantile(&beta, tails)
        if beta.a.high and beta.b.high:
            return span_of(point, point)
        value = point.x
    elif family.kind == NORMAL:
        value = member.weighted.high / n + normal_quantile(tails) * family.sigma / sqrt(n)
    elif family.kind == POISSON:
        value = gamma_quantile(member.weighted, tails) / n
    elif family.kind == EXPONENTIAL:
        value = member.weighted.high / gamma_quantile(plus(member.n, widen(1)), flipped(tails))
    elif tails.x <= tails.y:
        value = ask(family, "ppf", member, tails.x, 0)
    else:
        value = ask(family, "isf", member, tails.y, 0)
    return Bounds(value, value)


cdef double member_variance(const Family* family, Member member) noexcept nogil:
    cdef double n = member.n.high, y = member.weighted.high / n
    cdef double beyond_one = minus(member.n, widen(1)).high
    if family.kind == BERNOULLI:
        return y * (max(minus(member.n, member.weighted).high, 0.0) / n) / (n + 1)
    if family.kind == NORMAL:
        return family.sigma * family.sigma / n
    if family.kind == POISSON:
        return y / n
    if family.kind == EXPONENTIAL:
        return y * y / beyond_one if beyond_one > 0 else INFINITY
    return ask(family, "var", member, 0, 0)


cdef double member_log_density_ratio(
    const Family* family, Member member, Bounds span
) noexcept nogil:
    """The log of the density at the start of a span over that at its end."""
    cdef double n = member.n.high, weighted = member.weighted.high
    cdef double width = span.upper - span.lower, stretch = log1p(width / max(span.lower, 1e-300))
    if family.kind == POISSON:
        return n * width - (weighted - 1) * stretch
    if family.kind == EXPONENTIAL:
        return (n + 2) * stretch - weighted / span.lower * (width / span.upper)
    return (
        ask(family, "logpdf", member, span.lower, 0) - ask(family, "logpdf", member, span.upper, 0)
    )


cdef Share member_prediction(
    const Family* family, Member member, double size, double tau
) noexcept nogil:
    """The tails of the statistic of a next sample."""
    cdef Beta beta
    cdef double n = member.n.high
    if size == 0 or isinf(tau):
        return share(tau >= 0)
    if family.kind == BERNOULLI:
        beta = beta_member(member)
        return count_tails(&beta, size, tau)
    tau = min(max(tau, -1e200), 1e200)
    if family.kind == NORMAL:
        return normal_tails(
            minus(times(member.n, widen(tau)), times(member.weighted, widen(size))).high
            / (sqrt(n) * sqrt(size) * sqrt(n + size)) / family.sigma
        )
    if family.kind == POISSON:  # negative binomial
        if tau < 0:
            return share(0)
        beta = beta_of(member.weighted, exact_sum(floor(min(tau, 1e150)), 1))
        return beta_tails(&beta, share_of(n, size))
    if family.kind == EXPONENTIAL:  # a scaled beta prime
        if tau <= 0:
            return share(0)
        beta = beta_of(widen(size), plus(member.n, widen(1)))
        return beta_tails(&beta, share_of(tau, member.weighted.high))
    return Share(
        ask(family, "next cdf", member, tau, size), ask(family, "next sf", member, tau, size)
    )
