"""The tails of one Beta distribution, each tail to full relative precision.

The tail on the point's side of the bulk is computed, mirrored if need be so that it is the lower:

- a < 1: a power series. That tail can be so near 1 that the other needs a formula of its own.
- Large a and b, and a point not too far out: the expansion in simd/beta_expansion.h. The number of
  terms in the continued fraction would grow with a and b.
- Otherwise: the continued fraction of DiDonato and Morris (1992), Algorithm 708, ACM Transactions
  on Mathematical Software 18, 360-373.

Throughout, `excess` is (a + b) x - a, the distance from the mean in units of counts. It is formed
exactly, which is what keeps the digits at huge parameters. The kernel is x^a y^b / B(a, b).
"""

cdef extern from "beta_expansion.h" nogil:
    bint expansion_holds(double a, double b, double fall)
    double expanded_slope(double a, double b, double fall)

cdef extern from "beta_fraction.h" nogil:
    ctypedef struct FractionTerm:
        double numerator, denominator, ratio

    FractionTerm leading_term(double a, double excess)
    FractionTerm fraction_term(
        double a, double b, double x, double y, double excess, double m, double ratio
    )

cdef double EPSILON = 2.3e-16
cdef double LEAST_DOUBLE = 5e-324
cdef int MOST_TAIL_TERMS = 2000  # only a guard: no regime needs more than a few hundred

ctypedef struct BetaAtPoint:
    Share tails
    double log_kernel
    double slope  # kernel / lower tail: the derivative of log(lower tail) in log(x / y)


cdef inline Beta mirrored(const Beta* beta) noexcept nogil:
    return Beta(a=beta.b, b=beta.a, log_peak=beta.log_peak)


cdef Beta beta_of(DoubleDouble a, DoubleDouble b) noexcept nogil:
    if a.high == 0 or b.high == 0:
        return Beta(a=a, b=b, log_peak=0)
    return Beta(a=a, b=b, log_peak=log_peak(a.high) + log_peak(b.high) - log_peak(a.high + b.high))


cdef double excess_at(const Beta* beta, Share point) noexcept nogil:
    if point.x <= point.y:
        return minus(times(plus(beta.a, beta.b), widen(point.x)), beta.a).high
    return minus(beta.b, times(plus(beta.a, beta.b), widen(point.y))).high


cdef inline double fall_at(const Beta* beta, Share point, double excess) noexcept nogil:
    """How far the log of the kernel lies below its peak."""
    cdef double a = beta.a.high, b = beta.b.high
    return deviance(a, a + b, point.x, excess) + deviance(b, a + b, point.y, -excess)


cdef double log_kernel_at(const Beta* beta, Share point, double excess) noexcept nogil:
    return beta.log_peak - fall_at(beta, point, excess)


cdef double continued_fraction(double a, double b, Share point, double excess) noexcept nogil:
    """kernel / lower tail."""
    cdef FractionTerm term = leading_term(a, excess)
    cdef double value = term.denominator, earlier_top = 1, earlier_bottom = 0, scale, previous
    cdef int m
    for m in range(1, MOST_TAIL_TERMS):
        term = fraction_term(a, b, point.x, point.y, excess, m, term.ratio)
        scale = 1 / (term.denominator + term.numerator * earlier_bottom)
        previous = value
        value = (term.denominator * previous + term.numerator * earlier_top) * scale
        earlier_top, earlier_bottom = previous * scale, scale
        if fabs(value - previous) <= 2 * EPSILON * value:
            return value
    return give_up("the continued fraction for a Beta's tail")


cdef BetaAtPoint by_power_series(double a, double b, Share point) noexcept nogil:
    """For a < 1, where the lower tail can be so near 1 that the upper needs its own formula."""
    cdef double term = 1, series = 0
    cdef int n
    for n in range(1, MOST_TAIL_TERMS):
        term *= (n - b) * point.x / n
        series += term / (a + n)
        if fabs(term) <= EPSILON * fabs(series):
            break
    else:
        series = give_up("the power series for a Beta's tail")
    cdef double log_leading = a * log(point.x) + log_rising(b, a) - log_rising(1, a)
    cdef double leading = exp(log_leading), log_y_power = b * log1p(-point.x)
    cdef double below = leading * (1 + a * series)
    cdef double above = -expm1(log_leading) - leading * a * series
    return BetaAtPoint(
        tails=Share(min(below, 1.0), max(above, 0.0)),
        log_kernel=log_leading + log(a) + log_y_power,
        slope=a * exp(log_y_power) / (1 + a * series),
    )


cdef BetaAtPoint left_of_bulk(const Beta* beta, Share point, double excess) noexcept nogil:
    cdef double a = beta.a.high, b = beta.b.high, slope
    if a < 1:
        return by_power_series(a, b, point)
    cdef double fall = fall_at(beta, point, excess), log_kernel = beta.log_peak - fall
    if expansion_holds(a, b, fall):
        slope = expanded_slope(a, b, fall)
    else:
        slope = continued_fraction(a, b, point, excess)
    return BetaAtPoint(tails=share(exp(log_kernel) / slope), log_kernel=log_kernel, slope=slope)


cdef BetaAtPoint beta_at(const Beta* beta, Share point, double excess) noexcept nogil:
    if excess <= (0 if min(beta.a.high, beta.b.high) >= 1 else point.y - point.x):
        return left_of_bulk(beta, point, excess)
    cdef Beta mirror = mirrored(beta)
    cdef BetaAtPoint right = left_of_bulk(&mirror, flipped(point), -excess)
    return BetaAtPoint(
        tails=flipped(right.tails), log_kernel=right.log_kernel,
        slope=exp(right.log_kernel) / right.tails.y,
    )


cdef Share tails_at(const Beta* beta, Share point, double excess) noexcept nogil:
    """For a caller who knows the excess better than a rounded point does."""
    return beta_at(beta, point, excess).tails


cdef Share beta_tails(const Beta* beta, Share point) noexcept nogil:
    """The probabilities below and above a point. A zero parameter is taken as a limit."""
    if point.x <= 0 or point.y <= 0:
        return share(point.x > 0)
    if beta.a.high == 0 or beta.b.high == 0:
        return share(beta.a.high == 0)
    return beta_at(beta, point, excess_at(beta, point)).tails


cdef Share shifted(Share point, double step) noexcept nogil:
    """Add `step` to log(x / y), staying inside (0, 1)."""
    if step > 0:
        return flipped(shifted(flipped(point), -step))
    cdef double change = expm1(step), x = point.x * exp(0.5 * step) * exp(0.5 * step)
    if step > -0.1:
        change *= point.x * point.y / (1 + point.x * change)
        return Share(point.x + change, point.y - change)
    return Share(max(x / (x + point.y), LEAST_DOUBLE), point.y / (x + point.y))
