"""The difference, the ratio and the odds ratio of two independent quantities.

Each rises in the first and falls in the second, so its least member pairs the least of the first
with the greatest of the second. It is at most u when X is at most the image of Y under a rising
map: one integral, over whichever of the two is the narrower. Ratios are handled by their logarithm.

- A point mass needs no integral, and two Betas under a straight map are left to `beta_pair`.
- A quantile of two Betas first tries Newton's method on the trapezoid rule, which gives the density
  in the same pass. On smooth bells that rule is good to 1e-10 with a few dozen nodes.
- Anything else is a bracketed root of an integral that `stieltjes` encloses, panel by panel.

What stays unresolved counts outwards: a panel's gap, a table's slack, and a root's bracket.
"""

cpdef enum Measure:
    DIFFERENCE
    RATIO
    ODDS_RATIO

cdef double LAST_LOG = 700
cdef double TOLERANCE = 1e-10, TABLE_TOLERANCE = 1e-8
cdef double ROUNDING = 4.5e-16  # of a few operations
# The trapezoid rule is tried for parameters in this range, and tails above the last.
cdef double LEAST_PARAMETER = 1, MOST_PARAMETER = 1e10, LEAST_TAIL = 1e-6

# The probability that `first` is on this side of the image of `second`.
ctypedef struct Pair:
    const Variable* first
    const Variable* second
    Measure measure
    Tail side
    double shift  # the difference, or the log of the ratio
    double numerator, denominator  # of its exponential, so that turning it over is exact
    bint rounds_up

cdef enum:
    MOST_PANELS = 300

# A place of the second variable, in log-odds, with its tails and the first's probability there.
ctypedef struct Node:
    double at
    Share tails
    double weight

ctypedef struct Panel:
    Node start, stop
    Bounds value
    bint is_interpolated

ctypedef struct Inversion:
    Pair pair
    double tail
    double centre, spread

ctypedef struct Job:
    const Members* first
    const Members* second
    Measure measure
    Tail side


cdef inline Pair shifted_to(Pair pair, double shift) noexcept nogil:
    pair.shift, pair.numerator = shift, 1 if pair.measure == Measure.DIFFERENCE else exp(shift)
    return pair


cdef inline Pair reversed_pair(Pair pair) noexcept nogil:
    """The same event, seen from the other variable."""
    pair.first, pair.second, pair.side = pair.second, pair.first, other_tail(pair.side)
    pair.shift, pair.numerator, pair.denominator = -pair.shift, pair.denominator, pair.numerator
    return pair


cdef inline Share value_at(const Variable* variable, Share place) noexcept nogil:
    """With 1 minus it, for a chance."""
    cdef double width = variable.span.upper - variable.span.lower
    return Share(variable.span.lower + width * place.x, (1 - variable.span.upper) + width * place.y)


cdef inline Share odds_image(const Pair* pair, Share place) noexcept nogil:
    """Much mass can lie within rounding of an edge, so the distances to those round outwards."""
    cdef Bounds span = pair.first.span
    cdef Share value = value_at(pair.second, place)
    cdef double width = span.upper - span.lower
    cdef double nudge = 2 * ROUNDING if pair.rounds_up == (pair.side == BELOW) else -2 * ROUNDING
    value = share_of(pair.numerator * value.x, pair.denominator * value.y)
    return Share(
        (value.x - span.lower * (1 - nudge)) / width,
        (value.y - (1 - span.upper) * (1 + nudge)) / width,
    )


cdef inline double gap_between(const Pair* pair, double own_edge, double edge) noexcept nogil:
    """From an edge of the first to the image of one of the second. It is 0 only if they meet."""
    if pair.measure == Measure.DIFFERENCE:
        return plus(minus(widen(own_edge), widen(edge)), widen(pair.shift)).high
    return minus(
        exact_product(own_edge, pair.numerator), exact_product(edge, pair.denominator)
    ).high / pair.denominator


cdef inline Share image(const Pair* pair, Share place) noexcept nogil:
    """Of a place of the second variable, as a place of the first. It may lie outside."""
    if pair.measure == Measure.ODDS_RATIO and pair.shift != 0:
        return odds_image(pair, place)
    cdef Bounds own = pair.second.span, span = pair.first.span
    cdef double width = span.upper - span.lower
    cdef double slope = pair.numerator / pair.denominator * (own.upper - own.lower)
    cdef double edge = own.lower if place.x < 0.5 else own.upper
    cdef double distance = slope * place.x if place.x < 0.5 else -slope * place.y
    return Share(
        (gap_between(pair, edge, span.lower) + distance) / width,
        -(gap_between(pair, edge, span.upper) + distance) / width,
    )


cdef inline double scaled(Measure measure, Share value) noexcept nogil:
    """On the scale where the measure is a difference."""
    if measure == Measure.DIFFERENCE:
        return value.x
    return log(value.x) if measure == Measure.RATIO else log_odds_of(value)


cdef inline double scaled_at(
    Measure measure, const Variable* variable, double log_odds
) noexcept nogil:
    return scaled(measure, value_at(variable, place_at(log_odds)))


cdef double scaled_spread(Measure measure, const Variable* variable) noexcept nogil:
    if is_point(variable):
        return 0
    cdef double centre = centre_in(variable), spread = spread_in(variable)
    cdef double top = scaled_at(measure, variable, centre + spread)
    return (top - scaled_at(measure, variable, centre - spread)) / 2


cdef inline double scaled_centre(Measure measure, const Variable* variable) noexcept nogil:
    return scaled_at(measure, variable, 0 if is_point(variable) else centre_in(variable))


cdef inline double weight_at(const Pair* pair, Share place) noexcept nogil:
    return tail_of(tails_of(pair.first, image(pair, place)), pair.side)


cdef inline Node node_at(const Pair* pair, double log_odds) noexcept nogil:
    cdef Share place = place_at(log_odds)
    return Node(at=log_odds, tails=tails_of(pair.second, place), weight=weight_at(pair, place))


cdef inline Panel panel_between(Node start, Node stop) noexcept nogil:
    cdef Bounds value = by_ends(mass_between(start.tails, stop.tails), start.weight, stop.weight)
    return Panel(start=start, stop=stop, value=value, is_interpolated=False)


cdef void interpolate(const Pair* pair, Panel* panel) noexcept nogil:
    cdef Share[TERMS] tails
    cdef double[TERMS] weights
    cdef Node node = panel.start
    cdef int k
    for k in range(TERMS):
        if k == TERMS - 1:
            node = panel.stop
        elif k:
            node = node_at(pair, node_in(panel.start.at, panel.stop.at, k))
        tails[k], weights[k] = node.tails, node.weight
    panel.value, panel.is_interpolated = by_nodes(tails, weights), True


cdef int panels_at_marks(Pair pair, Panel* panels) noexcept nogil:
    """They cover the range of doubles. Returns their number."""
    cdef Pair back = reversed_pair(pair)
    cdef double cuts[2 * MARKS + 4]
    cdef int i, count = 2
    cuts[0], cuts[1] = -last_log_odds(), last_log_odds()
    for i in range(MARKS):
        count = add_cut(cuts, count, mark_of(pair.second, i))
        count = add_cut(cuts, count, log_odds_of(image(&back, place_at(mark_of(pair.first, i)))))
    for i in range(2):  # where the image leaves the span
        count = add_cut(cuts, count, log_odds_of(image(&back, share(i))))
    cdef Node start = node_at(&pair, cuts[0])
    for i in range(count - 1):
        panels[i] = panel_between(start, node_at(&pair, cuts[i + 1]))
        start = panels[i].stop
    return count - 1


cdef double by_panels(Pair pair) noexcept nogil:
    """The panel with the widest gap is interpolated, and if that was not enough, halved."""
    cdef Panel[MOST_PANELS] panels
    cdef Panel* widest
    cdef Node middle
    cdef Bounds total
    cdef int i, count = panels_at_marks(pair, panels)
    cdef double tolerance = tolerance_of(&pair)
    # A tiny parameter leaves mass beyond the range of doubles.
    cdef Bounds before = panel_between(node_at(&pair, -INFINITY), panels[0].start).value
    cdef Bounds after = panel_between(panels[count - 1].stop, node_at(&pair, INFINITY)).value
    while True:
        total, widest = Bounds(0, 0), panels
        for i in range(count):
            total.lower += panels[i].value.lower
            total.upper += panels[i].value.upper
            if width_of(panels[i].value) > width_of(widest.value):
                widest = panels + i
        if count == MOST_PANELS or not width_of(total) > tolerance * (
            total.lower + before.lower + after.lower + 1e-290
        ):
            break
        if widest.is_interpolated:
            middle = node_at(&pair, 0.5 * (widest.start.at + widest.stop.at))
            panels[count] = panel_between(middle, widest.stop)
            widest[0] = panel_between(widest.start, middle)
            count += 1
        else:
            interpolate(&pair, widest)
    if pair.rounds_up:
        return total.upper + before.upper + after.upper
    return total.lower + before.lower + after.lower


cdef inline double width_of(Bounds bounds) noexcept nogil:
    return bounds.upper - bounds.lower


cdef inline double tolerance_of(const Pair* pair) noexcept nogil:
    return TOLERANCE if are_betas(pair) else TABLE_TOLERANCE


cdef inline bint are_betas(const Pair* pair) noexcept nogil:
    return pair.first.table == NULL and pair.second.table == NULL


cdef inline Pair over_narrower(Pair pair) noexcept nogil:
    if scaled_spread(pair.measure, pair.first) < scaled_spread(pair.measure, pair.second):
        return reversed_pair(pair)
    return pair


cdef double of_betas(Pair pair) noexcept nogil:
    if pair.side == BELOW:
        pair = reversed_pair(pair)
    if pair.shift == 0:
        return beta_order(&pair.first.beta, &pair.second.beta).x
    cdef Line line = Line(slope=1, at_zero=pair.shift, short_of_one=-pair.shift)
    cdef double factor = pair.numerator / pair.denominator
    if pair.measure == Measure.RATIO:
        line = Line(slope=factor, at_zero=0, short_of_one=1 - factor)
    return above_line(&pair.first.beta, &pair.second.beta, line, TOLERANCE)


cdef double probability(Pair pair) noexcept nogil:
    cdef double fixed, found, slack = slack_of(pair.first) + slack_of(pair.second)
    if is_point(pair.first) and is_point(pair.second):
        fixed = scaled_centre(pair.measure, pair.first) - scaled_centre(pair.measure, pair.second)
        return pair.rounds_up if fixed != fixed else (fixed <= pair.shift) == (pair.side == BELOW)
    if is_point(pair.first):
        pair = reversed_pair(pair)
    if is_point(pair.second):
        found = weight_at(&pair, share(0))
    elif are_betas(&pair) and (pair.measure != Measure.ODDS_RATIO or pair.shift == 0):
        found = of_betas(pair)
    else:
        found = by_panels(over_narrower(pair))
    return max(min(found + (slack if pair.rounds_up else -slack), 1.0), 0.0)


cdef inline double stretch(Measure measure, Share place) noexcept nogil:
    """How fast the log-odds of a Beta move with the shift."""
    if measure == Measure.ODDS_RATIO:
        return 1
    return 1 / place.y if measure == Measure.RATIO else 1 / (place.x * place.y)


cdef inline double fitting_step(Bounds spreads, double pace) noexcept nogil:
    """A bell of deviation d has no frequency above 6.8 / d; a skewed one has a few more.

    `spreads` are those of the second and the first, whose log-odds move `pace` times as fast.
    """
    return 2 * M_PI / (6.8 * hypot(1 / spreads.lower, pace / spreads.upper) + 10 * (1 + pace))


cdef Bounds by_trapezoids(Pair pair) noexcept nogil:
    """The probability and the density; NaN if the step is too long somewhere that matters."""
    cdef const Beta* first = &pair.first.beta
    cdef const Beta* second = &pair.second.beta
    cdef Share point, place = centre_of(second)
    cdef Bounds spreads = Bounds(spread_of(second), spread_of(first))
    cdef double pace = stretch(pair.measure, centre_of(first)) / stretch(pair.measure, place)
    cdef double centre = log_odds_of(place), step = fitting_step(spreads, pace)
    cdef double excess, rate, density, weight, fit, change, left, total = 0, slope = 0
    cdef double last_density = 0, last_weight = 0
    cdef int i, sign
    for sign in range(-1, 2, 2):
        last_density = 0
        for i in range(300):
            place = place_at(centre + sign * i * step)
            density = exp(log_kernel_at(second, place, excess_at(second, place)))
            point = image(&pair, place)
            weight, rate, fit = tail_of(share(point.x > 0), pair.side), 0, 0
            if point.x > 0 and point.y > 0:
                excess = excess_at(first, point)
                weight = tail_of(tails_at(first, point, excess), pair.side)
                rate = exp(log_kernel_at(first, point, excess)) * stretch(pair.measure, point)
                pace = stretch(pair.measure, point) / stretch(pair.measure, place)
                fit = fitting_step(spreads, pace) / step
            # The rule's digits go in proportion to the step that would fit here.
            change = last_density * step * fabs(weight - last_weight)
            if fit < 1 and change * TOLERANCE ** fit > TOLERANCE:
                return Bounds(NAN, NAN)
            last_density, last_weight = density, weight
            if i or sign > 0:  # both walks start at the centre
                total, slope = total + density * weight, slope + density * rate
            # What is left falls off, and the weight falls with it on one side.
            left = density * (weight if (sign > 0) == (pair.side == ABOVE) else 1)
            if i > 2 and left < TOLERANCE * total:
                break
        else:
            return Bounds(NAN, NAN)
    return Bounds(total * step, slope * step)


cdef inline bint suits_trapezoids(const Variable* variable) noexcept nogil:
    return variable.table == NULL and (
        LEAST_PARAMETER <= min(variable.beta.a.high, variable.beta.b.high) <= MOST_PARAMETER
    )


cdef double by_newton(const Inversion* inversion) noexcept nogil:
    """On the normal score of the tail, which is nearly straight. NaN if it does not settle."""
    cdef Pair pair = inversion.pair
    cdef double bell, score, wanted = normal_deviate(inversion.tail)
    cdef double sign = 1 if pair.side == BELOW else -1
    cdef double shift = inversion.centre + sign * wanted * inversion.spread
    cdef bint is_reversed = over_narrower(pair).first != pair.first
    cdef Bounds found
    for _ in range(8):
        pair = shifted_to(inversion.pair, shift)
        found = by_trapezoids(reversed_pair(pair) if is_reversed else pair)
        if not (0 < found.lower < 1 and found.upper > 0):
            break
        score = normal_deviate(min(found.lower, 1 - found.lower))
        score *= 1 if found.lower < 0.5 else -1
        bell = exp(-0.5 * score * score) / sqrt(2 * M_PI)
        shift += sign * (wanted - score) * bell / found.upper
        if fabs(wanted - score) < 3e-5:  # the next error is about its square
            return shift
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
    if near == near:
        return near
    cdef double low = max(limits.lower, -1e300 if measure == Measure.DIFFERENCE else -LAST_LOG)
    cdef double high = min(limits.upper, 1e300 if measure == Measure.DIFFERENCE else LAST_LOG)
    cdef double step = max(
        min(inversion.spread, high - low), 1e-15 * fabs(inversion.centre), 1e-300
    )
    near = far = max(min(inversion.centre, high), low)
    step *= 1 if overshoot(near, &inversion) < 0 else -1
    while True:  # in doubling steps, until the quantile is passed
        near, far, step = far, max(min(far + step, high), low), 2 * step
        if not overshoot(far, &inversion) * step < 0:
            break
        if far == low or far == high:
            return limits.lower if step < 0 else limits.upper
    cdef double tolerance = 1e-11 * min(inversion.spread, high - low)
    cdef double root = find_root(overshoot, &inversion, min(near, far), max(near, far), tolerance)
    return root + outwards * (tolerance + ROUNDING * fabs(root))  # the most that its bracket spans


cdef inline Bounds limits_of(
    const Members* first, const Members* second, Measure measure
) noexcept nogil:
    """On the scale of differences. Where 0 may meet 0, anything is possible."""
    cdef Bounds one = first.support, other = second.support
    cdef double low = scaled(measure, share(one.lower)) - scaled(measure, share(other.upper))
    cdef double high = scaled(measure, share(one.upper)) - scaled(measure, share(other.lower))
    return Bounds(low if low == low else -INFINITY, high if high == high else INFINITY)


cdef inline Pair pair_in(const Item* item, bint is_greatest) noexcept nogil:
    """The least member errs towards a greater cdf, and the greatest towards a lesser."""
    cdef const Job* job = <Job*>item.context
    cdef const Members* first = job.first + <Py_ssize_t>item.numbers[0]
    cdef const Members* second = job.second + <Py_ssize_t>item.numbers[1]
    cdef Pair pair
    if is_greatest:
        pair.first, pair.second = &first.greatest, &second.least
    else:
        pair.first, pair.second = &first.least, &second.greatest
    pair.measure, pair.side, pair.shift = job.measure, job.side, 0
    pair.numerator = pair.denominator = 1
    pair.rounds_up = is_greatest == (job.side == ABOVE)
    return pair


cdef inline Bounds limits_in(const Item* item) noexcept nogil:
    cdef const Job* job = <Job*>item.context
    cdef const Members* first = job.first + <Py_ssize_t>item.numbers[0]
    return limits_of(first, job.second + <Py_ssize_t>item.numbers[1], job.measure)


cdef void tails_item(Item* item) noexcept nogil:
    cdef const Job* job = <Job*>item.context
    cdef Bounds limits = limits_in(item)
    cdef double sure, u = item.numbers[2]
    cdef double shift = u if job.measure == Measure.DIFFERENCE else log(max(u, 0.0))
    cdef Pair least = shifted_to(pair_in(item, False), shift)
    cdef Pair greatest = shifted_to(pair_in(item, True), shift)
    if not limits.lower < shift < limits.upper:
        sure = tail_of(
            share(shift >= limits.upper and (u >= 0 or job.measure == Measure.DIFFERENCE)), job.side
        )
        put_bounds(item, Bounds(sure, sure))
        return
    if job.measure != Measure.DIFFERENCE:
        least.numerator = greatest.numerator = max(min(u, 1e300), 1e-300)
    put_bounds(item, ordered(probability(least), probability(greatest)))


cdef double quantile_in(const Item* item, bint is_greatest, Share tails) noexcept nogil:
    cdef Bounds limits = limits_in(item)
    cdef double shift = limits.lower if tails.x == 0 else limits.upper
    if tails.x and tails.y:
        shift = shift_at(pair_in(item, is_greatest), tails, limits)
    if shift != shift:
        shift = limits.upper if is_greatest else limits.lower
    shift = max(min(shift, limits.upper), limits.lower)
    if (<Job*>item.context).measure == Measure.DIFFERENCE:
        return shift
    if limits.lower < shift < limits.upper:
        return nextafter(exp(shift), INFINITY if is_greatest else 0)
    return exp(shift)


cdef void quantiles_item(Item* item) noexcept nogil:
    put_bounds(item, ordered(
        quantile_in(item, False, share(item.numbers[2])),
        quantile_in(item, True, Share(item.numbers[3], item.numbers[4])),
    ))


def tail(MemberList first, MemberList second, tuple places, Measure measure, u, Tail side):
    """`places` has the positions in each list."""
    cdef Job job = Job(first=first.members, second=second.members, measure=measure, side=side)
    cdef Batch batch = Batch((), (*places, u), (None, None))
    batch.context = &job
    return batch.by_items(tails_item, 1e5 if np.any(u) or len(first.held[1]) else 1500)


def quantiles(
    MemberList first, MemberList second, tuple places, Measure measure,
    below_start, below_end, above_end,
):
    """That of the least member, and that of the greatest, given both its tails."""
    cdef Job job = Job(first=first.members, second=second.members, measure=measure, side=BELOW)
    cdef Batch batch = Batch((), (*places, below_start, below_end, above_end), (None, None))
    batch.context = &job
    return batch.by_items(quantiles_item, 2e5)
