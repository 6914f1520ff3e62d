"""h = P(X > Y) for independent X ~ Beta(a, b) and Y ~ Beta(c, d).

With g = B(a + c, b + d) / (B(a, b) B(c, d)), raising a or d by 1 adds g / a or g / d to h, and
raising b or c takes away g / b or g / c (Cook's recurrences).
Stepping until h vanishes gives a sum of positive terms. Where that is too long, we integrate.
"""

from libc.math cimport exp, isfinite, log

from idmfast._kernels.beta cimport beta_of, excess_at, flipped, log_kernel_at, share, share_of
from idmfast._kernels.beta_line cimport Line, above_line
from idmfast._kernels.wide cimport plus

cdef int MAX_TERMS = 20000  # about the cost of the integral
cdef double NEGLIGIBLE = 1e-17


cdef double sum_of_steps(double a, double b, double c, double d) noexcept nogil:
    """h / g, or -1 if the sum does not end in time."""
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
        if ratio == 0 or term * ratio < NEGLIGIBLE * total * (1 - ratio):
            return total
        terms += 1
        if terms > MAX_TERMS:
            return -1
    # A fraction is left. Raising b and c in turn shrinks the terms fourfold in the end.
    for _ in range(MAX_TERMS // 4):
        term = g / b
        ratio = (a + b) / b * ((b + d) / n)
        term += g * ratio / c
        ratio *= (a + c) / c * ((c + d) / (n + 1))
        total += term
        g *= ratio
        b, c, n = b + 1, c + 1, n + 2
        if term < NEGLIGIBLE * total * (1 - ratio):
            return total
    return -1


cdef inline double log_kernel(const Beta* beta, Share point) noexcept nogil:
    return log_kernel_at(beta, point, excess_at(beta, point))


cdef double log_g(const Beta* first, const Beta* second) noexcept nogil:
    """As a ratio of densities at the pooled mean, where nothing large cancels."""
    cdef Beta pooled = beta_of(plus(first.a, second.a), plus(first.b, second.b))
    cdef Share point = share_of(max(pooled.a.high, 1.0), max(pooled.b.high, 1.0))
    return log_kernel(first, point) + log_kernel(second, point) - log_kernel(&pooled, point)


cdef double exceeds(const Beta* first, const Beta* second) noexcept nogil:
    cdef double steps = sum_of_steps(first.a.high, first.b.high, second.a.high, second.b.high)
    if steps > 0 and isfinite(steps):
        return min(exp(log_g(first, second) + log(steps)), 1.0)
    return above_line(first, second, Line(1, 0, 0), 1e-11)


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
    if result.x > 0.9:  # the means misled, as they can with tiny parameters
        result = flipped(share(exceeds(second, first)))
    return flipped(result) if swap else result
