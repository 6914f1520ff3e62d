"""Bounds on the integral of a monotone weight against a distribution, over one panel.

They use the cdf and no density, so a near-atom or a step can make them wide, but not wrong. The
ends of the panel give bounds that are certain. Chebyshev interpolants of both functions narrow
them: by parts, each adds at most its error times the other's rise.
"""


cdef inline double width_of(Bounds bounds) noexcept nogil:
    return bounds.upper - bounds.lower


cdef inline double mass_between(Share start, Share stop) noexcept nogil:
    """From the tails at two places, by the smaller ones, which have all their digits."""
    return stop.x - start.x if start.x < 0.5 else start.y - stop.y


cdef inline Bounds by_ends(double mass, double first_weight, double last_weight) noexcept nogil:
    return ordered(mass * first_weight, mass * last_weight)


cdef inline Bounds by_nodes(const Share* tails, const double* weights) noexcept nogil:
    """From the values at the Chebyshev nodes."""
    cdef double[TERMS] masses, rises
    cdef int k, last = TERMS - 1
    for k in range(TERMS):
        masses[k], rises[k] = mass_between(tails[0], tails[k]), weights[k] - weights[0]
    cdef Series mass = series_through(masses), rise = series_through(rises)
    cdef double value = masses[last] * weights[0] + integral_against(&rise, &mass)
    cdef double error = fabs(series_error(&mass) * rises[last])
    error += fabs(series_error(&rise) * masses[last])
    cdef Bounds certain = by_ends(masses[last], weights[0], weights[last])
    return Bounds(
        min(max(value - error, certain.lower), certain.upper),
        max(min(value + error, certain.upper), certain.lower),
    )
