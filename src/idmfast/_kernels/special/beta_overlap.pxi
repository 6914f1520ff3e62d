"""The expected tail of one Beta at a rising line in another, by the trapezoid rule.

The tail has kinks where the line leaves (0, 1). Between them lies the overlap, and over the
log-odds of a place in the overlap the integrand is analytic, so the rule converges geometrically.
The tails come from the vector loops, a block of nodes at a time.
"""

cdef enum:
    BLOCK_NODES = 16  # that go to the vector loop together
    MOST_OVERLAP_NODES = 512

cdef double OVERLAP_TOLERANCE = 1e-12  # relative
# Beyond these log-odds a point's square leaves the range of doubles.
cdef double LAST_OVERLAP_LOG_ODDS = 300
# With both parameters above this, rounding moves a node by over 1e-12 of a deviation.
cdef double MOST_PARAMETER = 1e8
# Stepping down from a + 1 is quicker than the power series. For an a above this limit, it costs the
# upper tail at most three digits.
cdef double LEAST_IN_VECTOR = 0.1
cdef double FINITE_IN_VECTOR = 1e11  # the vector loop's terms stay finite below this

# The part of one variable's range that is in the overlap.
ctypedef struct Overlap:
    const Beta* beta
    double before, width, after

ctypedef struct OverlapNode:
    Share place  # in the overlap
    double mass
    Share tails

ctypedef struct OverlapRule:
    Overlap own, other
    Tail side
    double centre, step
    double total
    int count
    OverlapNode nodes[MOST_OVERLAP_NODES]


cdef inline double allowed_error(const OverlapRule* rule) noexcept nogil:
    return max(OVERLAP_TOLERANCE * rule.total, LEAST_ERROR)


cdef inline Share point_in(const Overlap* part, Share place) noexcept nogil:
    return Share(part.before + part.width * place.x, part.after + part.width * place.y)


cdef inline double plain_excess(const Beta* beta, Share point) noexcept nogil:
    return beta.b.high * point.x - beta.a.high * point.y


cdef inline double sharpness_at(const Overlap* part, Share place) noexcept nogil:
    """The curvature of the log-density over the log-odds of the place, with its Jacobian."""
    cdef Share point = point_in(part, place)
    cdef double speed = part.width * place.x * place.y, left = speed / point.x
    cdef double right = speed / point.y, turn = place.y - place.x
    return 2 * place.x * place.y + fabs(
        (part.beta.a.high - 1) * left * (left - turn)
        + (part.beta.b.high - 1) * right * (right + turn)
    )


cdef Share centre_in(const Overlap* part) noexcept nogil:
    """The mode of the place's log-odds, were the Beta normal. So it is inside the overlap."""
    cdef Share centre = centre_of(part.beta)
    cdef double variance = (spread_of(part.beta) * centre.x * centre.y) ** 2
    return share_of(
        positive_gap(centre.x - part.before, variance),
        positive_gap(centre.y - part.after, variance)
    )


cdef void fill_tails(const Overlap* part, OverlapNode* nodes) noexcept nogil:
    """For one block. A parameter below 1 is raised by 1, and the tails are then stepped back."""
    cdef BetaLanes lanes
    cdef double first = part.beta.a.high, second = part.beta.b.high, shift
    cdef Share point, tails
    cdef int i
    if not (LEAST_IN_VECTOR <= min(first, second) and 1 <= max(first, second) < FINITE_IN_VECTOR):
        for i in range(BLOCK_NODES):
            nodes[i].tails = beta_tails(part.beta, point_in(part, nodes[i].place))
        return
    for i in range(BLOCK_NODES):
        point = point_in(part, nodes[i].place)
        lanes.a[i], lanes.b[i] = first + (first < 1), second + (second < 1)
        lanes.x[i], lanes.y[i] = point.x, point.y
    loops().beta_tails(&lanes, BLOCK_NODES)
    for i in range(BLOCK_NODES):
        tails = Share(lanes.below[i], lanes.above[i])
        if min(first, second) < 1:
            shift = lanes.kernel[i] / (first + second) / (lanes.x[i] if first < 1 else -lanes.y[i])
            tails = Share(max(tails.x + shift, 0.0), max(tails.y - shift, 0.0))
        nodes[i].tails = tails


cdef bint add_block(OverlapRule* rule, int first, int direction) noexcept nogil:
    """Nodes from number `first` on. False if there is no room or range for them."""
    cdef OverlapNode* nodes = rule.nodes + rule.count
    cdef Share place, point
    cdef int i
    if rule.count + BLOCK_NODES > MOST_OVERLAP_NODES or not (
        fabs(rule.centre) + (fabs(first) + BLOCK_NODES) * rule.step < LAST_OVERLAP_LOG_ODDS
    ):
        return False
    for i in range(BLOCK_NODES):
        nodes[i].place = place = share_of(exp(rule.centre + (first + direction * i) * rule.step), 1)
        point = point_in(&rule.own, place)
        nodes[i].mass = (
            exp(log_kernel_at(rule.own.beta, point, plain_excess(rule.own.beta, point)))
            * (rule.step * rule.own.width * (place.x / point.x) * (place.y / point.y))
        )
    fill_tails(&rule.other, nodes)
    for i in range(BLOCK_NODES):
        rule.total += nodes[i].mass * tail_of(nodes[i].tails, rule.side)
    rule.count += BLOCK_NODES
    return True


cdef bint finish_side(OverlapRule* rule, int direction, double* last_weight) noexcept nogil:
    """Whether the rest, beyond the latest node, is negligible or has been added in closed form.

    `last_weight` is the tail at that end of the overlap, or NaN until it is needed.
    """
    cdef const OverlapNode* node = &rule.nodes[rule.count - 1]
    cdef const Beta* beta = rule.own.beta
    cdef Share place = node.place, point = point_in(&rule.own, place)
    cdef double weight = tail_of(node.tails, rule.side)
    cdef double allowed = allowed_error(rule)
    # The mass beyond a point past the mean is at most the kernel over the excess.
    cdef double excess = direction * plain_excess(beta, point), beyond = 1
    if excess > 0:
        beyond = node.mass * (point.x / place.x) * (point.y / place.y)
        beyond = min(beyond / (rule.step * rule.own.width * excess), 1.0)
    if beyond * (weight if (direction > 0) == (rule.side == ABOVE) else 1) <= allowed:
        return True
    if isnan(last_weight[0]):
        last_weight[0] = tail_of(
            beta_tails(rule.other.beta, point_in(&rule.other, share(direction > 0))), rule.side
        )
    cdef double most_weight = max(weight, last_weight[0])
    if beyond * most_weight <= allowed:
        return True

    # Near the end the masses are a geometric series, but for a drift that shrinks with the place.
    cdef double near = beta.a.high, far = beta.b.high, cut = rule.own.before
    if direction > 0:
        near, far = far, near
        place, point = flipped(place), flipped(point)
        cut = rule.own.after
    cdef double drift = place.x * (
        2 + fabs(near - 1) * (rule.own.width / point.x if cut else 1)
        + fabs(far - 1) * rule.own.width / point.y
    )
    beyond = node.mass / expm1((1 if cut else near) * rule.step)
    if drift > 0.1 or beyond * (fabs(weight - last_weight[0]) + drift * most_weight) > allowed:
        return False
    rule.total += beyond * last_weight[0]
    return True


cdef bint add_side(OverlapRule* rule, int direction) noexcept nogil:
    cdef double last_weight = NAN
    cdef int first = 0 if direction > 0 else -1
    while add_block(rule, first, direction):
        if finish_side(rule, direction, &last_weight):
            return True
        first += direction * BLOCK_NODES
    return False


cdef double needed_step(const OverlapRule* rule) noexcept nogil:
    """The density is one bell, and its product with the lesser tail is a sharper one."""
    cdef double sharpness, height, most = 0, error = allowed_error(rule)
    cdef const OverlapNode* node
    cdef int i
    for i in range(rule.count):
        node = &rule.nodes[i]
        height = node.mass * tail_of(node.tails, rule.side)
        if height > error:
            sharpness = sharpness_at(&rule.own, node.place)
            if tail_of(node.tails, rule.side) > 0.5:
                most = max(most, log(height / error) * sharpness)
                height = node.mass * min(node.tails.x, node.tails.y)
            if height > error:
                sharpness += sharpness_at(&rule.other, node.place)
                most = max(most, log(height / error) * sharpness)
    return fitting_step(most)


cdef double tail_over_overlap(
    const Beta* own, const Beta* other, Line line, Tail side
) noexcept nogil:
    """The probability that `other` is on this side of line(own), for positive parameters.

    NaN for the extreme cases that the rule does not suit.
    """
    cdef double start = max(-line.at_zero / line.slope, 0.0)
    cdef double width = min((1 - line.at_zero) / line.slope, 1.0) - start
    if not (
        1e-20 < min(width, width * line.slope)
        and max(min(own.a.high, own.b.high), min(other.a.high, other.b.high)) < MOST_PARAMETER
    ):
        return NAN
    cdef OverlapRule rule
    rule.side = side
    rule.own = Overlap(
        beta=own, before=start, width=width, after=max(-line.short_of_one / line.slope, 0.0)
    )
    rule.other = Overlap(
        beta=other, before=max(line.at_zero, 0.0), width=width * line.slope,
        after=max(line.short_of_one, 0.0),
    )
    cdef Share centre = centre_in(&rule.own)
    cdef double sharpness = sharpness_at(&rule.own, centre) + min(
        sharpness_at(&rule.other, centre_in(&rule.other)), 4 * sharpness_at(&rule.other, centre) + 4
    )
    rule.centre = log(centre.x / centre.y)
    rule.step = fitting_step((sqrt(28 * sharpness) + 7) ** 2)
    # Outside the overlap, the tail is 1 on one side.
    cdef Share outside = beta_tails(own, point_in(&rule.own, share(side != ABOVE)))
    cdef double sure = outside.x if side == ABOVE else outside.y
    cdef double needed
    cdef int _, rising = -1 if side == ABOVE else 1
    for _ in range(3):
        rule.count, rule.total = 0, sure
        if not (add_side(&rule, rising) and add_side(&rule, -rising)):
            break
        needed = needed_step(&rule)
        if rule.step <= needed:
            return min(rule.total, 1.0)
        rule.step = 0.9 * needed
    return NAN
