"""Tails and quantiles of one Beta distribution, each tail to full relative precision.

The tail on the point's side of the bulk is computed, mirrored if need be so that it is the lower:

- a < 1: a power series. That tail can be so near 1 that the other needs a formula of its own.
- Large a and b, and a point not too far out: the expansion in simd/beta_expansion.h. The number of
  terms in the continued fraction would grow with a and b.
- Otherwise: the continued fraction of DiDonato and Morris (1992), Algorithm 708, ACM Transactions
  on Mathematical Software 18, 360-373.

Quantiles come from Halley's method in log-odds, kept within a bracket.

Throughout, `excess` is (a + b) x - a, the distance from the mean in units of counts. It is formed
exactly, which is what keeps the digits at huge parameters. The kernel is x^a y^b / B(a, b).
"""

cdef extern from "beta_expansion.h" nogil:
    bint expansion_holds(double a, double b, double fall)
    double expanded_slope(double a, double b, double fall)

cdef double EPSILON = 2.3e-16
cdef double TINY = 5e-324
cdef int MAX_FRACTION_TERMS = 2000  # only a guard: no regime needs more than a few hundred
# A tail below this is near the subnormal numbers, and is compared by its logarithm.
cdef double LEAST_PLAIN_TAIL = 1e-290
# Halley's method cubes the error, so one more step from here is exact.
cdef double LAST_STEP = 1e-6
cdef double LAST_QUANTILE_LOG_ODDS = 745  # of the least double
# Three Halley steps are usual. Far out in a tail they can crawl, so from the first of these on,
# every other step halves the bracket, which closes it well before the second.
cdef int HALVING_FROM = 20, MOST_STEPS = 200

ctypedef struct Evaluation:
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
    """kernel / lower tail, in the form of DiDonato and Morris, which is stable near 1."""
    cdef double x = point.x, reciprocal = 1 / (a + 1), numerator, denominator, scale, previous
    cdef double value = a * reciprocal * (1 - excess), earlier_top = 1, earlier_bottom = 0
    cdef int m
    for m in range(1, MAX_FRACTION_TERMS):
        scale = m * ((b - m) * x * reciprocal)
        numerator = scale * ((a + (m - 1)) * reciprocal) * ((a + b + (m - 1)) * x)
        reciprocal = 1 / (a + (2 * m + 1))
        denominator = m + scale + (a + m) * reciprocal * (1 - excess + m * (1 + point.y))
        scale = 1 / (denominator + numerator * earlier_bottom)
        previous = value
        value = (denominator * previous + numerator * earlier_top) * scale
        earlier_top, earlier_bottom = previous * scale, scale
        if fabs(value - previous) <= 2 * EPSILON * value:
            return value
    return give_up("the continued fraction for a Beta's tail")


cdef Evaluation by_series(double a, double b, Share point) noexcept nogil:
    """For a < 1, where the lower tail can be so near 1 that the upper needs its own formula."""
    cdef double term = 1, series = 0
    cdef int n
    for n in range(1, MAX_FRACTION_TERMS):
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
    return Evaluation(
        tails=Share(min(below, 1.0), max(above, 0.0)),
        log_kernel=log_leading + log(a) + log_y_power,
        slope=a * exp(log_y_power) / (1 + a * series),
    )


cdef Evaluation evaluate_left(const Beta* beta, Share point, double excess) noexcept nogil:
    """For a point on the left of the bulk."""
    cdef double a = beta.a.high, b = beta.b.high, slope
    if a < 1:
        return by_series(a, b, point)
    cdef double fall = fall_at(beta, point, excess), log_value = beta.log_peak - fall
    if expansion_holds(a, b, fall):
        slope = expanded_slope(a, b, fall)
    else:
        slope = continued_fraction(a, b, point, excess)
    return Evaluation(tails=share(exp(log_value) / slope), log_kernel=log_value, slope=slope)


cdef Evaluation evaluate(const Beta* beta, Share point, double excess) noexcept nogil:
    if excess <= (0 if min(beta.a.high, beta.b.high) >= 1 else point.y - point.x):
        return evaluate_left(beta, point, excess)
    cdef Beta mirror = mirrored(beta)
    cdef Evaluation right = evaluate_left(&mirror, flipped(point), -excess)
    return Evaluation(
        tails=flipped(right.tails), log_kernel=right.log_kernel,
        slope=exp(right.log_kernel) / right.tails.y,
    )


cdef Share tails_at(const Beta* beta, Share point, double excess) noexcept nogil:
    """For a caller who knows the excess better than a rounded point does."""
    return evaluate(beta, point, excess).tails


cdef Share beta_tails(const Beta* beta, Share point) noexcept nogil:
    """The probabilities below and above a point. A zero parameter is taken as a limit."""
    if point.x <= 0 or point.y <= 0:
        return share(point.x > 0)
    if beta.a.high == 0 or beta.b.high == 0:
        return share(beta.a.high == 0)
    return evaluate(beta, point, excess_at(beta, point)).tails


cdef Share shifted(Share point, double step) noexcept nogil:
    """Add `step` to log(x / y), staying inside (0, 1)."""
    if step > 0:
        return flipped(shifted(flipped(point), -step))
    cdef double change = expm1(step), x = point.x * exp(0.5 * step) * exp(0.5 * step)
    if step > -0.1:
        change *= point.x * point.y / (1 + point.x * change)
        return Share(point.x + change, point.y - change)
    return Share(max(x / (x + point.y), TINY), point.y / (x + point.y))


cdef inline double rough_deviate(double log_tail) noexcept nogil:
    """To three digits (Abramowitz and Stegun 26.2.22)."""
    cdef double t = sqrt(-2 * log_tail)
    return (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t)) - t


cdef double normal_deviate(double tail) noexcept nogil:
    """The standard normal's quantile of a lower tail of at most one half, by Halley's method."""
    cdef double step, r, z = rough_deviate(log(tail))
    cdef int _
    if tail < 1e-300:  # the density's reciprocal would overflow; Mills' ratio has a short series
        for _ in range(5):
            r = 1 / (z * z)
            r = (1 - r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r)))) / (-z * sqrt(2 * M_PI))
            z = -sqrt(2 * (log(r) - log(tail)))
        return z
    for _ in range(3):
        step = (0.5 * erfc(-z * M_SQRT1_2) - tail) * sqrt(2 * M_PI) * exp(0.5 * z * z)
        z -= step / (1 + 0.5 * z * step)
    return 0 if tail == 0.5 else z


cdef double first_guess(const Beta* beta, double log_tail) noexcept nogil:
    """log(x / y) near the quantile of a lower tail of at most one half."""
    cdef double a = beta.a.high, b = beta.b.high
    cdef double log_beta = a * (log(a) - log(a + b)) + b * (log(b) - log(a + b)) - beta.log_peak
    cdef double far_left = (log_tail + log(a) + log_beta) / a
    if b < 1:  # Beta(a, 1) lies to the left
        return max(far_left, log_tail / a - log(-expm1(log_tail / a)))
    if a < 1:
        return far_left
    cdef double z = rough_deviate(log_tail)
    cdef double skew = (1 / b - 1 / a) * (min(z * z, 4 * min(a, b)) + 2) / 6
    return max(far_left, log(a / b) + z * sqrt(1 / a + 1 / b) + skew)


cdef Share lower_quantile(const Beta* beta, double tail) noexcept nogil:
    """Halley's method on log(tail) against log(x / y), which is concave for every Beta."""
    cdef double log_target = log(tail), excess, error, step, bend
    cdef double low = -LAST_QUANTILE_LOG_ODDS - 1, high = LAST_QUANTILE_LOG_ODDS + 1
    cdef double logit = min(max(first_guess(beta, log_target), -LAST_QUANTILE_LOG_ODDS), LAST_QUANTILE_LOG_ODDS)
    cdef Share point = shifted(share(0.5), logit)
    cdef Evaluation found
    cdef bint is_crawling
    cdef int steps
    for steps in range(MOST_STEPS):
        excess = excess_at(beta, point)
        found = evaluate(beta, point, excess)
        if min(found.tails.x, tail) > LEAST_PLAIN_TAIL:
            error = log(found.tails.x / tail)
        elif found.tails.x > LEAST_PLAIN_TAIL or not 0 < found.slope < INFINITY:
            error = log(found.tails.x) - log_target
        else:
            error = found.log_kernel - log(found.slope) - log_target
        if error < 0:
            low = logit
        else:
            high = logit
        if (error > 0 and point.x == TINY) or (error < 0 and point.y == TINY):
            return share(error < 0)
        if fabs(error) <= 2 * EPSILON:
            return point
        step = -error / found.slope
        bend = step * (excess + found.slope)
        if fabs(bend) < 1:
            step /= 1 - 0.5 * bend
        if fabs(step) < EPSILON or (fabs(step) < LAST_STEP and fabs(error) < LAST_STEP):
            return shifted(point, step)
        if fabs(step) * min(point.x, point.y) <= TINY:  # about one subnormal number
            return shifted(point, step)
        is_crawling = steps >= HALVING_FROM and steps % 2
        if not (fabs(step) < 1e-12 or (low < logit + step < high and not is_crawling)):
            step = 0.5 * (low + high) - logit
        point = shifted(point, step)
        logit += step
        if high - low < 1e-12 and min(point.x, point.y) < 1e-300:
            return point  # subnormal numbers are too coarse for more
    return share(give_up("the search for a Beta's quantile"))


cdef Share beta_quantile(const Beta* beta, Share tails) noexcept nogil:
    """The point with these probabilities below and above. A zero parameter is taken as a limit."""
    if tails.x <= 0 or tails.y <= 0:
        return share(tails.x > 0)
    if beta.a.high == 0 or beta.b.high == 0:
        return share(beta.b.high == 0)
    if tails.x <= tails.y:
        return lower_quantile(beta, tails.x)
    cdef Beta mirror = mirrored(beta)
    return flipped(lower_quantile(&mirror, tails.y))
