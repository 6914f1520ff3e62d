"""The tails of a hazard, by the trapezoidal rule along a hyperbola.

A tail at x is the integral of M(z) exp(-z x) / (2 pi i z) upwards across the real axis: between 0
and the first pole for the upper tail, and left of 0, with the other sign, for the lower. The path
crosses at the saddle point c, so small tails keep their digits. Within 45 degrees of the vertical
there, each death's factor shrinks. So on z = c + A (sin(ANGLE + i u) - sin ANGLE) the integrand is
analytic and small in a strip about real u, and the error of the rule falls like exp(-1 / step).

The same nodes give the tail's Taylor series in x, so a quantile mostly takes one pass over them.
A sum counts only if it has not cancelled, and if every second node alone gives half its digits.

A small s leaves the Beta's transform B near 1, but its pole still holds the path back from the
saddle of the exponentials, and the sum cancels by a factor of 1 / s. Then the 1 is taken apart, and
B - 1 stands for B. That removes the pole at 0, so this path may cross anywhere left of B's pole.
"""

cdef enum:
    MOST_NODES = 50 * LANES  # which reach 1e15 times as far as the nearest pole
    TAYLOR_TERMS = 12
    MOST_NEWTON_STEPS = 40

# The strip reaches about ANGLE to either side, so the error is near exp(-2 pi ANGLE / STEP).
cdef double ANGLE = 0.5, STEP = 0.09
# A is at most so many distances to the nearest pole, which then lies outside the strip, and so many
# widths of the bell at the saddle, which then grows little within it.
cdef double MOST_GAPS = 2, MOST_WIDTHS = 6
cdef double NEGLIGIBLE = 1e-14
cdef double HALF_DIGITS = 3e-6
cdef double MOST_CANCELLED = 1e4
cdef double NEAR_SADDLE = 0.1  # any crossing is exact; a near one only avoids cancellation
cdef double LAST_LOG_ODDS = 16  # of c within the gap to the first pole, whose digits it uses up
cdef double LAST_LOG_BELOW = 600  # of -c, which is then near overflow
cdef double LINEAR_BELOW = 1e-30  # B - 1 is proportional to a lesser s, and could underflow

ctypedef struct Integrand:
    const Hazard* hazard
    double x
    double pole
    double excess_s  # unless 0, the transform has one more factor: B - 1 for Beta(pole, this)

# What a saddle point is sought for.
cdef enum Given:
    PLACE
    LOG_TAIL

cdef Complex[MOST_NODES] NODES, WEIGHTS  # for A = 1


cdef void place_nodes() noexcept:
    cdef int k
    cdef double u, weight
    for k in range(MOST_NODES):
        u = k * STEP
        weight = STEP / M_PI * (1 if k else 0.5)
        NODES[k] = Complex(2 * sin(ANGLE) * sinh(u / 2) ** 2, cos(ANGLE) * sinh(u))
        WEIGHTS[k] = Complex(weight * sin(ANGLE) * sinh(u), weight * cos(ANGLE) * cosh(u))


place_nodes()


cdef inline double place_of(Tilt tilt) noexcept nogil:
    """The x whose saddle point this is."""
    return (tilt.slope - 1) / tilt.c


cdef Tilt find_saddle(
    const Hazard* hazard, const Cumulants* rough, Tail side, double deviations, Given given,
    double target,
) noexcept nogil:
    """Newton's method within a bracket, on the log of -c, or the log-odds of c below the pole.

    It starts from the saddle of a normal tail at so many deviations. Out of steps, it gives the
    last point: any crossing is exact, and `sum_nodes` refuses one that cancels.
    """
    cdef double normal = (deviations + sqrt(deviations * deviations + 4)) / 2 / sqrt(rough.sums[2])
    cdef double last = LAST_LOG_ODDS if side == ABOVE else LAST_LOG_BELOW
    cdef double odds, bend, excess, slope, step
    cdef Tilt tilt = Tilt(c=NAN, value=NAN, slope=NAN, curvature=NAN)
    cdef Newton search = newton_from(min(log(normal), last - 1), -INFINITY, last, MOST_NEWTON_STEPS)
    search.resolution = 1e-6
    while can_step(&search):
        odds = exp(search.x)
        tilt = tilt_at(hazard, rough.least * (odds / (1 + odds) if side == ABOVE else -odds))
        bend = tilt.curvature + 1
        if given == LOG_TAIL:  # by the saddle-point approximation
            excess = target - (tilt.value - tilt.slope + 1 - 0.5 * log(2 * M_PI * bend))
            slope = bend
        elif side == ABOVE:
            excess = log(tilt.slope / (tilt.c * target + 1)) * tilt.slope / sqrt(bend)
            slope = sqrt(bend)
        else:
            excess = log(target / place_of(tilt)) * (1 - tilt.slope) / sqrt(bend)
            slope = sqrt(bend)
        if not fabs(excess) > NEAR_SADDLE or has_closed(&search) or is_interrupted(hazard):
            break
        step = -excess / slope * (1 + odds if side == ABOVE else 1)
        take_step(&search, excess, min(max(step, -3.0), 30.0))
    return tilt


cdef inline Complex beta_minus_one(const Integrand* integrand, Complex z) noexcept nogil:
    return exp_minus_one(log_beta_transform(integrand.pole, integrand.excess_s, z))


cdef bint sum_nodes(Integrand integrand, Tilt tilt, int terms, double* taylor) noexcept nogil:
    """The tail at x + t / c as a series in t, over M(c) exp(-c x). Says whether it is sound."""
    cdef double c = tilt.c, gap = integrand.pole - c
    cdef double clearance = gap if integrand.excess_s else fabs(c)  # to the pole that is no death's
    cdef double size = min(
        MOST_GAPS * min(clearance, gap),
        MOST_WIDTHS * fabs(c) / sqrt(tilt.curvature + (c / clearance) ** 2),
    )
    cdef double inverse, term, even = 0, spread = 0, last = 0, relative = size / c
    cdef double weight = relative if integrand.excess_s else fabs(relative)
    cdef Complex node
    cdef Complex offsets[LANES]
    cdef Complex values[LANES]
    cdef Complex places[LANES]  # z / c
    cdef int chunk, j, k
    for j in range(terms):
        taylor[j] = 0
    for chunk in range(MOST_NODES // LANES):
        if is_interrupted(integrand.hazard):
            return False
        for k in range(LANES):
            node = NODES[chunk * LANES + k]
            places[k] = Complex(1 + relative * node.re, relative * node.im)
            offsets[k] = Complex(size * node.re, size * node.im)
        transform_at(integrand.hazard, c, integrand.x, offsets, values)
        if integrand.excess_s:
            for k in range(LANES):
                node = Complex(c + offsets[k].re, offsets[k].im)
                values[k] = product(values[k], beta_minus_one(&integrand, node))
        for k in range(LANES):
            inverse = weight / (places[k].re * places[k].re + places[k].im * places[k].im)
            values[k] = product(
                product(values[k], WEIGHTS[chunk * LANES + k]),
                Complex(places[k].re * inverse, -places[k].im * inverse),
            )
            last = fabs(values[k].re) + fabs(values[k].im)
            spread += last
            even += 0 if k % 2 else 2 * values[k].im
        for j in range(terms):
            term = 0
            for k in range(LANES):
                term += values[k].im
                values[k] = product(values[k], places[k])
            taylor[j] += term
        if not last > NEGLIGIBLE * fabs(taylor[0]):
            break
    cdef double coefficient = 1  # of exp(-t)
    for j in range(1, terms):
        coefficient /= -j
        taylor[j] *= coefficient
    return (
        last <= NEGLIGIBLE * taylor[0] and spread < MOST_CANCELLED * taylor[0]
        and fabs(even - taylor[0]) < HALF_DIGITS * taylor[0]
    )


cdef double tail_integral(Integrand integrand, Tilt tilt) noexcept nogil:
    cdef double total, log_bound = tilt.value - tilt.c * integrand.x  # Chernoff's
    if -INFINITY < log_bound < -746:
        return 0
    if fabs(log_bound) < INFINITY and sum_nodes(integrand, tilt, 1, &total):
        return min(exp(log_bound) * total, 1.0)
    return NAN


# All give NaN where the rule fails its checks. `rough` needs only the second cumulant.
cdef double contour_tail(
    const Hazard* hazard, const Cumulants* rough, Tail side, double x
) noexcept nogil:
    cdef double deviations = (x - rough.mean) * rough.least / sqrt(rough.sums[2])
    cdef Tilt tilt = find_saddle(
        hazard, rough, side, max(deviations if side == ABOVE else -deviations, 0.0), PLACE, x
    )
    return tail_integral(Integrand(hazard=hazard, x=x, pole=rough.least, excess_s=0), tilt)


cdef inline Tilt tilt_before_pole(const Integrand* integrand, double log_gap) noexcept nogil:
    cdef double c = integrand.pole - exp(log_gap)
    return tilt_at(integrand.hazard, c if c else 1e-16 * integrand.pole)  # a tilt is scaled by c


cdef double left_of_saddle(double log_gap, void* context) noexcept nogil:
    """(B - 1) / z grows towards its pole no faster than the transform of one more death."""
    cdef const Integrand* integrand = <Integrand*>context
    cdef Tilt tilt = tilt_before_pole(integrand, log_gap)
    return log(integrand.x / (tilt.slope / tilt.c + exp(-log_gap)))


cdef double contour_excess(const Hazard* hazard, double x) noexcept nogil:
    """What the Beta adds to the upper tail of the exponentials alone."""
    cdef Hazard deaths = hazard[0]
    deaths.s = 0
    cdef Integrand integrand = Integrand(
        hazard=&deaths, x=x, pole=hazard.at_risk,
        excess_s=max(hazard.s, LINEAR_BELOW * min(hazard.at_risk, 1.0)),
    )
    # No rate lies below the pole, so the gap is between 1 / x and that times the number of terms.
    cdef double terms = hazard.deaths + 1, least = max(-log(x), log(hazard.at_risk) - LAST_LOG_ODDS)
    cdef double log_gap = find_root(
        left_of_saddle, &integrand, least, least + log(terms), NEAR_SADDLE / sqrt(terms)
    )
    cdef double excess = tail_integral(integrand, tilt_before_pole(&integrand, log_gap))
    return excess * (hazard.s / integrand.excess_s)


cdef double taylor_root(const double* taylor, double target, double guess) noexcept nogil:
    """The series falls. NaN if it does not reach that far."""
    cdef Newton search = newton_from(guess, -INFINITY, INFINITY, MOST_NEWTON_STEPS)
    cdef double value, slope, step, root, last_terms
    cdef int j
    while can_step(&search):
        value = slope = 0
        for j in reversed(range(TAYLOR_TERMS)):
            slope = slope * search.x + value
            value = value * search.x + taylor[j]
        step = (target - value) / slope
        if not fabs(step * taylor[1]) > 1e-8 * target:
            root = search.x + step
            last_terms = fabs(taylor[TAYLOR_TERMS - 1] * root) + fabs(taylor[TAYLOR_TERMS - 2])
            return root if last_terms * fabs(root) ** (TAYLOR_TERMS - 2) < 1e-12 * target else NAN
        take_step(&search, target - value, step)
    return NAN


cdef double contour_quantile(
    const Hazard* hazard, const Cumulants* rough, Tail side, double tail
) noexcept nogil:
    """Newton's method on the log of the tail, until the quantile is within the series' reach."""
    cdef double taylor[TAYLOR_TERMS]
    cdef double x, step, target, guess, root, log_tail = log(tail)
    cdef Tilt tilt = find_saddle(
        hazard, rough, side, fabs(normal_deviate(tail)), LOG_TAIL, log_tail
    )
    cdef Newton search = newton_from(place_of(tilt), 0, INFINITY, MOST_NEWTON_STEPS)
    cdef Integrand integrand
    while can_step(&search):
        x = search.x
        integrand = Integrand(hazard=hazard, x=x, pole=rough.least, excess_s=0)
        if not sum_nodes(integrand, tilt, TAYLOR_TERMS, taylor):
            break
        target = exp(log_tail - (tilt.value - tilt.c * x))
        guess = log(target / taylor[0]) * taylor[0] / taylor[1]
        root = taylor_root(taylor, target, guess)
        if not isnan(root):
            return x + root / tilt.c
        step = guess / tilt.c
        take_step(&search, -step, max(step, -0.75 * x))
    return NAN
