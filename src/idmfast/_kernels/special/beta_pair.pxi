"""The order of two independent Betas, X ~ Beta(a, b) and Y ~ Beta(c, d).

- h = P(X > Y) is a sum of positive terms, if that ends within MAX_ORDER_TERMS. With
  g = B(a + c, b + d) / (B(a, b) B(c, d)), raising a or d by 1 adds g / a or g / d to h, and raising
  b or c takes away g / b or g / c; we step until h vanishes. The recurrences are those of Cook
  (2005), Exact calculation of beta inequalities.
- Otherwise, and for P(X > line(Y)) with any rising line, it is one integral. That runs over the
  narrower of the two, on whose scale the other's tail is smooth. beta_overlap.pxi has a quick
  rule for it, and the extreme parameters that it declines get adaptive panels.
"""

cdef int MAX_ORDER_TERMS = 20000  # about the cost of the integral
cdef double NEGLIGIBLE_TERM = 1e-17
# A Beta with both parameters above this shows the rounding of a point in its tail.
cdef double RESOLVE_FROM = 1e6
cdef double TRAPEZOID_TOLERANCE = 1e-7  # the best that the rule gives on skewed bells

# A tail of `beta`, as a function of the variable of integration.
ctypedef struct TailWeight:
    const Beta* beta
    Line line
    Tail side
    double excess  # at the image of that variable's centre


cdef inline Share image(Line line, Share point) noexcept nogil:
    """It may lie outside [0, 1]."""
    if point.x < 0.5:
        return Share(line.at_zero + line.slope * point.x, (1 - line.at_zero) - line.slope * point.x)
    return Share(
        (line.at_zero + line.slope) - line.slope * point.y, line.short_of_one + line.slope * point.y
    )


cdef inline Line inverse(Line line) noexcept nogil:
    return Line(
        slope=1 / line.slope, at_zero=-line.at_zero / line.slope,
        short_of_one=-line.short_of_one / line.slope,
    )


cdef inline double log_odds(Share point) noexcept nogil:
    return log(point.x) - log(point.y) if point.x > 0 and point.y > 0 else NAN


cdef Share tails_of_image(const Beta* beta, Line line, Share point) noexcept nogil:
    """A tiny parameter leaves mass where the image would underflow. There the cdf is a power."""
    cdef Share last = last_point(), place = image(line, point)
    if line.at_zero != 0 or place.x >= last.x:
        return beta_tails(beta, place)
    cdef Share tails = beta_tails(beta, last)
    cdef double log_ratio = beta.a.high * (log(line.slope) + log(point.x) - log(last.x))
    return Share(tails.x * exp(log_ratio), tails.y - tails.x * expm1(log_ratio))


cdef double tail_at(const Node* node, void* context) noexcept nogil:
    cdef const TailWeight* tail = <TailWeight*>context
    cdef const Beta* beta = tail.beta
    cdef Share tails, point = image(tail.line, node.point)
    if point.x <= 1e-290 or point.y <= 0:
        tails = tails_of_image(beta, tail.line, node.point)
    elif node.is_close and min(beta.a.high, beta.b.high) > RESOLVE_FROM:
        tails = tails_at(
            beta, point, tail.excess + (beta.a.high + beta.b.high) * tail.line.slope * node.offset
        )
    else:
        tails = tails_at(beta, point, excess_at(beta, point))
    return tail_of(tails, tail.side)


cdef Hints hints_for(
    const Beta* own, const Beta* other, Line line, double tolerance
) noexcept nogil:
    cdef Line back = inverse(line)
    cdef Share theirs = centre_of(other), step = image(back, theirs)
    cdef Share kink = image(back, Share(0, 1))
    if not (kink.x > 0 and kink.y > 0):
        kink = image(back, Share(1, 0))
    cdef Share at = step if step.x > 0 and step.y > 0 else centre_of(own)
    return Hints(
        tolerance=tolerance, kink=log_odds(kink), step=log_odds(step),
        width=spread_of(other) * (theirs.x / at.x) * (theirs.y / at.y) / line.slope,
        smooth=tolerance > TRAPEZOID_TOLERANCE and are_smooth(own, other),
    )


cdef double beyond_last_points(const Beta* own, const TailWeight* tail) noexcept nogil:
    """There both densities are pure powers, which matters if the line joins the two ends."""
    cdef const Beta* other = tail.beta
    cdef Share left = tails_of_image(other, tail.line, last_point())
    cdef Share right = beta_tails(other, image(tail.line, flipped(last_point())))
    cdef double total
    if tail.line.at_zero == 0:
        total = own.a.high + other.a.high
        left = Share(left.x * (own.a.high / total), left.y + left.x * (other.a.high / total))
    if tail.line.short_of_one == 0:
        total = own.b.high + other.b.high
        right = Share(right.x + right.y * (other.b.high / total), right.y * (own.b.high / total))
    return (
        beta_tails(own, last_point()).x * tail_of(left, tail.side)
        + beta_tails(own, flipped(last_point())).y * tail_of(right, tail.side)
    )


cdef double expected_tail(
    const Beta* own, const Beta* other, Line line, Tail side, Hints hints
) noexcept nogil:
    cdef double total = tail_over_overlap(own, other, line, side)
    if not isnan(total):
        return total
    cdef Share centre = centre_of(own)
    cdef DoubleDouble place = widen(centre.x) if centre.x <= centre.y else exact_sum(1, -centre.y)
    place = plus(widen(line.at_zero), times(widen(line.slope), place))
    cdef DoubleDouble excess = minus(times(plus(other.a, other.b), place), other.a)
    cdef TailWeight tail = TailWeight(beta=other, line=line, side=side, excess=excess.high)
    total = integrate_beta(own, tail_at, &tail, hints)
    if min(own.a.high, own.b.high) < 2:
        total += beyond_last_points(own, &tail)
    return min(total, 1.0)


cdef double above_line(
    const Beta* first, const Beta* second, Line line, double tolerance
) noexcept nogil:
    """A zero parameter is a point mass."""
    if second.a.high == 0 or second.b.high == 0:
        return beta_tails(first, image(line, share(second.b.high == 0))).y
    cdef Line back = inverse(line)
    if first.a.high == 0 or first.b.high == 0:
        return beta_tails(second, image(back, share(first.b.high == 0))).x
    cdef Hints over_second = hints_for(second, first, line, tolerance)
    cdef Hints over_first = hints_for(first, second, back, tolerance)
    if over_second.width / spread_of(second) >= over_first.width / spread_of(first):
        return expected_tail(second, first, line, ABOVE, over_second)
    return expected_tail(first, second, back, BELOW, over_first)


cdef double sum_of_steps(double a, double b, double c, double d) noexcept nogil:
    """h / g, or NaN if the sum does not end in time."""
    cdef double n = a + b + c + d, g = 1, total = 0, term, ratio
    cdef int _, terms = 0
    # With the margins of the table [[a, b], [c, d]] fixed, the terms are hypergeometric.
    while a >= 1 and d >= 1:
        term = g * ((n - 1) / b) / c
        total += term
        a, d = a - 1, d - 1
        ratio = a * d / (b * c)
        g *= ratio
        b, c = b + 1, c + 1
        if ratio == 0 or term * ratio < NEGLIGIBLE_TERM * total * (1 - ratio):
            return total
        terms += 1
        if terms > MAX_ORDER_TERMS:
            return NAN
    # A fraction is left. Raising b and c in turn shrinks the terms fourfold in the end.
    for _ in range(MAX_ORDER_TERMS // 4):
        term = g / b
        ratio = (a + b) / b * ((b + d) / n)
        term += g * ratio / c
        ratio *= (a + c) / c * ((c + d) / (n + 1))
        total += term
        g *= ratio
        b, c, n = b + 1, c + 1, n + 2
        if term < NEGLIGIBLE_TERM * total * (1 - ratio):
            return total
    return NAN


cdef inline double log_kernel_of(const Beta* beta, Share point) noexcept nogil:
    return log_kernel_at(beta, point, excess_at(beta, point))


cdef double log_g(const Beta* first, const Beta* second) noexcept nogil:
    """As a ratio of densities at the pooled mean, where nothing large cancels."""
    cdef Beta pooled = beta_of(plus(first.a, second.a), plus(first.b, second.b))
    cdef Share point = centre_of(&pooled)
    return (
        log_kernel_of(first, point) + log_kernel_of(second, point) - log_kernel_of(&pooled, point)
    )


cdef double exceeds(const Beta* first, const Beta* second) noexcept nogil:
    cdef double steps = sum_of_steps(first.a.high, first.b.high, second.a.high, second.b.high)
    if steps > 0 and isfinite(steps):
        return min(exp(log_g(first, second) + log(steps)), 1.0)
    return above_line(first, second, Line(slope=1, at_zero=0, short_of_one=0), 1e-11)


cdef Share beta_order(const Beta* first, const Beta* second) noexcept nogil:
    """P(X > Y) and P(X < Y), each to full relative precision. X and Y are not the same point."""
    if first.a.high == 0 or second.b.high == 0:
        return share(0)
    if first.b.high == 0 or second.a.high == 0:
        return share(1)
    cdef bint swap = first.a.high * second.b.high > first.b.high * second.a.high
    if swap:
        first, second = second, first
    cdef Share result = share(exceeds(first, second))
    if spoils_complement(result.x):  # the means misled, as they can with tiny parameters
        result = flipped(share(exceeds(second, first)))
    return flipped(result) if swap else result
