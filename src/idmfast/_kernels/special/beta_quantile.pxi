"""The quantiles of one Beta distribution, by Halley's method on the log of the smaller tail.

Against log(x / y) that is concave for every Beta. The tails, `excess` and `slope` are beta.pxi's.
"""

# A tail below this is near the subnormal numbers, and is compared by its logarithm.
cdef double LEAST_PLAIN_TAIL = 1e-290
cdef double LAST_QUANTILE_STEP = 1e-6  # Halley's method cubes the error, so one more step is exact
cdef double LAST_QUANTILE_LOG_ODDS = 745  # of the least double
cdef double LOG_ODDS_RESOLUTION = 1e-12  # a point is finer than its log-odds, so both are kept
cdef int MOST_QUANTILE_STEPS = 200  # three are usual, and halving closes the bracket well before


cdef double guess_quantile(const Beta* beta, double log_tail) noexcept nogil:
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


cdef inline double log_tail_error(BetaAtPoint found, double tail, double log_tail) noexcept nogil:
    if min(found.tails.x, tail) > LEAST_PLAIN_TAIL:
        return log(found.tails.x / tail)
    if found.tails.x > LEAST_PLAIN_TAIL or not 0 < found.slope < INFINITY:
        return log(found.tails.x) - log_tail
    return found.log_kernel - log(found.slope) - log_tail


cdef Share lower_quantile(const Beta* beta, double tail) noexcept nogil:
    cdef double excess, error, step, log_tail = log(tail), last = LAST_QUANTILE_LOG_ODDS
    cdef double guess = min(max(guess_quantile(beta, log_tail), -last), last)
    cdef Share point = shifted(share(0.5), guess)
    cdef BetaAtPoint found
    cdef Newton search = newton_from(guess, -last - 1, last + 1, MOST_QUANTILE_STEPS)
    search.resolution = LOG_ODDS_RESOLUTION
    while can_step(&search):
        excess = excess_at(beta, point)
        found = beta_at(beta, point, excess)
        error = log_tail_error(found, tail, log_tail)
        if (error > 0 and point.x == LEAST_DOUBLE) or (error < 0 and point.y == LEAST_DOUBLE):
            return share(error < 0)
        if fabs(error) <= 2 * EPSILON:
            return point
        step = halley_step(-error / found.slope, -(excess + found.slope))
        if (
            fabs(step) < EPSILON
            or (fabs(step) < LAST_QUANTILE_STEP and fabs(error) < LAST_QUANTILE_STEP)
            or fabs(step) * min(point.x, point.y) <= LEAST_DOUBLE
        ):
            return shifted(point, step)
        point = shifted(point, take_step(&search, error, step))
        if has_closed(&search) and min(point.x, point.y) < 1e-300:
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
