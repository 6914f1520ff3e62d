"""The quantiles of a measure of two quantities; see pairs.pxi.

For two Betas, Newton's method is tried on the trapezoid rule, which gives the density in the same
pass. On smooth bells that rule is good to 1e-10 with a few dozen nodes. Anything else is a
bracketed root of the probability in pair_tails.pxi.
"""

cdef double LAST_LOG = 700
# The trapezoid rule is tried for parameters in this range, and tails above the last.
cdef double LEAST_PARAMETER = 1, MOST_PARAMETER = 1e10, LEAST_TAIL = 1e-6
# Past these, the bracketed root takes over.
cdef int MOST_NODES_A_SIDE = 300, MOST_NEWTON_STEPS = 8

ctypedef struct Inversion:
    Pair pair
    double tail
    double centre, spread

ctypedef struct TailAndDensity:
    double tail, density

ctypedef struct PairLevels:
    Positions positions
    double below_start
    Share end


cdef inline double stretch(Measure measure, Share place) noexcept nogil:
    """How fast the log-odds of a Beta move with the shift."""
    if measure == Measure.ODDS_RATIO:
        return 1
    return 1 / place.y if measure == Measure.RATIO else 1 / (place.x * place.y)


cdef inline double fitting_step(double second, double first, double pace) noexcept nogil:
    """A bell of deviation d has no frequency above 6.8 / d; a skewed one has a few more.

    Given the spreads of the two variables. The first's log-odds move `pace` times as fast.
    """
    return 2 * M_PI / (6.8 * hypot(1 / second, pace / first) + 10 * (1 + pace))


cdef TailAndDensity by_trapezoids(Pair pair) noexcept nogil:
    """NaN if the step is too long somewhere that matters."""
    cdef const Beta* first = &pair.first.beta
    cdef const Beta* second = &pair.second.beta
    cdef Share point, place = centre_of(second)
    cdef double first_spread = spread_of(first), second_spread = spread_of(second)
    cdef double pace = stretch(pair.measure, centre_of(first)) / stretch(pair.measure, place)
    cdef double centre = log_odds_of(place), step = fitting_step(second_spread, first_spread, pace)
    cdef double excess, rate, density, weight, fit, change, left, total = 0, slope = 0
    cdef double last_density = 0, last_weight = 0
    cdef int i, sign
    for sign in range(-1, 2, 2):
        last_density = 0
        for i in range(MOST_NODES_A_SIDE):
            place = place_at(centre + sign * i * step)
            density = exp(log_kernel_at(second, place, excess_at(second, place)))
            point = image(&pair, place)
            weight = tail_of(share(point.x > 0), pair.side)
            rate = fit = 0
            if point.x > 0 and point.y > 0:
                excess = excess_at(first, point)
                weight = tail_of(tails_at(first, point, excess), pair.side)
                rate = exp(log_kernel_at(first, point, excess)) * stretch(pair.measure, point)
                pace = stretch(pair.measure, point) / stretch(pair.measure, place)
                fit = fitting_step(second_spread, first_spread, pace) / step
            # The rule's digits go in proportion to the step that would fit here.
            change = last_density * step * fabs(weight - last_weight)
            if fit < 1 and change * BETA_TOLERANCE ** fit > BETA_TOLERANCE:
                return TailAndDensity(NAN, NAN)
            last_density, last_weight = density, weight
            if i or sign > 0:  # both walks start at the centre
                total, slope = total + density * weight, slope + density * rate
            # What is left falls off, and the weight falls with it on one side.
            left = density * (weight if (sign > 0) == (pair.side == ABOVE) else 1)
            if i > 2 and left < BETA_TOLERANCE * total:
                break
        else:
            return TailAndDensity(NAN, NAN)
    return TailAndDensity(total * step, slope * step)


cdef inline bint suits_trapezoids(const Variable* variable) noexcept nogil:
    return variable.table == NULL and (
        LEAST_PARAMETER <= min(variable.beta.a.high, variable.beta.b.high) <= MOST_PARAMETER
    )


cdef double by_newton(const Inversion* inversion) noexcept nogil:
    """On the normal score of the tail, which is nearly straight. NaN if it does not settle."""
    cdef Pair pair = inversion.pair
    cdef double bell, score, step, wanted = normal_deviate(inversion.tail)
    cdef double sign = 1 if pair.side == BELOW else -1
    cdef double guess = inversion.centre + sign * wanted * inversion.spread
    cdef Newton search = newton_from(guess, -INFINITY, INFINITY, MOST_NEWTON_STEPS)
    cdef bint is_reversed = over_narrower(pair).first != pair.first
    cdef TailAndDensity found
    while can_step(&search):
        pair = shifted_to(inversion.pair, search.x)
        found = by_trapezoids(reversed_pair(pair) if is_reversed else pair)
        if not (0 < found.tail < 1 and found.density > 0):
            break
        score = normal_deviate(min(found.tail, 1 - found.tail))
        if found.tail >= 0.5:
            score = -score
        bell = exp(-0.5 * score * score) / sqrt(2 * M_PI)
        step = sign * (wanted - score) * bell / found.density
        if fabs(wanted - score) < 3e-5:  # the next error is about its square
            return search.x + step
        take_step(&search, sign * (score - wanted), step)
    return NAN


cdef double overshoot(double shift, void* context) noexcept nogil:
    cdef const Inversion* inversion = <Inversion*>context
    # Where the cdf is flat, its last digits would move the quantile far.
    cdef double margin = tolerance_of(&inversion.pair) * (1 if inversion.pair.rounds_up else -1)
    cdef double found = probability(shifted_to(inversion.pair, shift)) * (1 + margin)
    cdef double excess = sqrt(1 - log(inversion.tail)) - sqrt(1 - log(max(found, 5e-324)))
    return excess if inversion.pair.side == BELOW else -excess


cdef double shift_at(Pair pair, Share tails, Bounds limits) noexcept nogil:
    """The quantile, on the scale of differences."""
    cdef Measure measure = pair.measure
    cdef double outwards = -1 if pair.rounds_up else 1
    pair.side = BELOW if tails.x <= 0.5 else ABOVE
    pair.rounds_up = pair.rounds_up == (pair.side == BELOW)
    cdef Inversion inversion = Inversion(
        pair=pair, tail=min(tails.x, tails.y),
        centre=scaled_centre(measure, pair.first) - scaled_centre(measure, pair.second),
        spread=hypot(scaled_spread(measure, pair.first), scaled_spread(measure, pair.second)),
    )
    if not isfinite(inversion.centre) or (is_point(pair.first) and is_point(pair.second)):
        return inversion.centre
    cdef double far, near = NAN
    cdef bint are_bells = suits_trapezoids(pair.first) and suits_trapezoids(pair.second)
    if are_bells and inversion.tail >= LEAST_TAIL:
        near = by_newton(&inversion)
    if not isnan(near):
        return near
    cdef double low = max(limits.lower, -1e300 if measure == Measure.DIFFERENCE else -LAST_LOG)
    cdef double high = min(limits.upper, 1e300 if measure == Measure.DIFFERENCE else LAST_LOG)
    cdef double step = max(
        min(inversion.spread, high - low), 1e-15 * fabs(inversion.centre), 1e-300
    )
    near = far = max(min(inversion.centre, high), low)
    if not overshoot(near, &inversion) < 0:
        step = -step
    while True:  # in doubling steps, until the quantile is passed
        near, far = far, max(min(far + step, high), low)
        step *= 2
        if not overshoot(far, &inversion) * step < 0:
            break
        if far == low or far == high:
            return limits.lower if step < 0 else limits.upper
    cdef double tolerance = 1e-11 * min(inversion.spread, high - low)
    cdef double root = find_root(overshoot, &inversion, min(near, far), max(near, far), tolerance)
    return root + outwards * (tolerance + ROUNDING * fabs(root))  # the most that its bracket spans


cdef double quantile_of(const PairLists* lists, Positions at, End end, Share tails) noexcept nogil:
    cdef Bounds limits = limits_of(lists, at)
    cdef double shift = limits.lower if tails.x == 0 else limits.upper
    if tails.x and tails.y:
        shift = shift_at(pair_of(lists, at, end), tails, limits)
    if isnan(shift):
        shift = limits.upper if end == GREATEST else limits.lower
    shift = max(min(shift, limits.upper), limits.lower)
    if lists.measure == Measure.DIFFERENCE:
        return shift
    if limits.lower < shift < limits.upper:
        return nextafter(exp(shift), INFINITY if end == GREATEST else 0)
    return exp(shift)


cdef void pair_quantiles_item(Item* item) noexcept nogil:
    cdef const PairLists* lists = <PairLists*>item.context
    cdef const PairLevels* given = <PairLevels*>item.inputs
    put_bounds(item, ordered(
        quantile_of(lists, given.positions, LEAST, share(given.below_start)),
        quantile_of(lists, given.positions, GREATEST, given.end),
    ))


def quantiles(
    MemberList first, MemberList second, tuple places, Measure measure,
    below_start, below_end, above_end,
):
    """That of the least member, and that of the greatest, given both its tails."""
    cdef PairLists lists = PairLists(first.members, second.members, measure, BELOW)
    cdef Batch batch = Batch((), (*places, below_start, below_end, above_end), (None, None))
    batch.context = &lists
    return batch.by_items(pair_quantiles_item, 2e5)
