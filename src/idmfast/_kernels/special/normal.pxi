"""Quantiles of the standard normal distribution, for a lower tail of at most one half."""

cdef double LEAST_NORMAL_TAIL = 1e-300  # below it, the density's reciprocal would overflow
cdef double LAST_DEVIATE_STEP = 1e-6  # Halley's method leaves about its cube
cdef int MOST_DEVIATE_STEPS = 10  # two or three are usual


cdef inline double rough_deviate(double log_tail) noexcept nogil:
    """To three digits (Abramowitz and Stegun 26.2.22)."""
    cdef double t = sqrt(-2 * log_tail)
    return (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t)) - t


cdef double far_deviate(double log_tail) noexcept nogil:
    """The tail is the density times Mills' ratio, which has a short series and barely moves."""
    cdef double r, tail_over_bell, z = rough_deviate(log_tail)
    for _ in range(5):  # each round gains three digits
        r = 1 / (z * z)
        tail_over_bell = (1 - r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r)))) / (-z * sqrt(2 * M_PI))
        z = -sqrt(2 * (log(tail_over_bell) - log_tail))
    return z


cdef double normal_deviate(double tail) noexcept nogil:
    if tail == 0.5:
        return 0
    if not tail >= LEAST_NORMAL_TAIL:
        return far_deviate(log(tail))
    cdef Newton search = newton_from(
        rough_deviate(log(tail)), -INFINITY, INFINITY, MOST_DEVIATE_STEPS
    )
    cdef double z, error, step
    while can_step(&search):
        z = search.x
        error = 0.5 * erfc(-z * M_SQRT1_2) - tail
        step = halley_step(-error * sqrt(2 * M_PI) * exp(0.5 * z * z), -z)
        if fabs(step) < LAST_DEVIATE_STEP:
            return z + step
        take_step(&search, error, step)
    return give_up("the search for a normal quantile")
