"""P(X > line(Y)) for independent Betas and a rising line, by one integral.

The integral runs over the narrower of the two, on whose scale the other's tail is smooth.
"""

from libc.math cimport NAN, exp, expm1, log

from idmfast._kernels.beta cimport Share, beta_tails, excess_at, flipped, share, tails_at
from idmfast._kernels.beta_integral cimport (
    Hints,
    Node,
    centre_of,
    integrate_beta,
    last_point,
    spread_of,
)
from idmfast._kernels.wide cimport Wide, exact_sum, minus, plus, times, wide

# A tail of `beta`, as a function of the variable of integration.
ctypedef struct Tail:
    const Beta* beta
    Line line
    bint upper
    double excess  # at the image of that variable's centre


cdef inline Share image(Line line, Share point) noexcept nogil:
    """It may lie outside [0, 1]."""
    if point.x < 0.5:
        return Share(line.at_zero + line.slope * point.x, (1 - line.at_zero) - line.slope * point.x)
    return Share(
        (line.at_zero + line.slope) - line.slope * point.y, line.short_of_one + line.slope * point.y
    )


cdef inline Line inverse(Line line) noexcept nogil:
    return Line(1 / line.slope, -line.at_zero / line.slope, -line.short_of_one / line.slope)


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
    cdef const Tail* tail = <Tail*>context
    cdef const Beta* beta = tail.beta
    cdef Share tails, point = image(tail.line, node.point)
    if point.x <= 1e-290 or point.y <= 0:
        tails = tails_of_image(beta, tail.line, node.point)
    elif node.is_close and min(beta.a.high, beta.b.high) > 1e6:
        tails = tails_at(
            beta, point, tail.excess + (beta.a.high + beta.b.high) * tail.line.slope * node.offset
        )
    else:
        tails = tails_at(beta, point, excess_at(beta, point))
    return tails.y if tail.upper else tails.x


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
        tolerance, log_odds(kink), log_odds(step),
        spread_of(other) * (theirs.x / at.x) * (theirs.y / at.y) / line.slope,
        tolerance > 1e-7
        and min(own.a.high, own.b.high, other.a.high, other.b.high) >= SMOOTH_FROM,
    )


cdef double beyond_last_points(const Beta* own, const Tail* tail) noexcept nogil:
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
        beta_tails(own, last_point()).x * (left.y if tail.upper else left.x)
        + beta_tails(own, flipped(last_point())).y * (right.y if tail.upper else right.x)
    )


cdef double expected_tail(
    const Beta* own, const Beta* other, Line line, bint upper, Hints hints
) noexcept nogil:
    cdef Share centre = centre_of(own)
    cdef Wide place = wide(centre.x) if centre.x <= centre.y else exact_sum(1, -centre.y)
    place = plus(wide(line.at_zero), times(wide(line.slope), place))
    cdef Wide excess = minus(times(plus(other.a, other.b), place), other.a)
    cdef Tail tail = Tail(other, line, upper, excess.high)
    cdef double total = integrate_beta(own, tail_at, &tail, hints)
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
        return expected_tail(second, first, line, True, over_second)
    return expected_tail(first, second, back, False, over_first)
