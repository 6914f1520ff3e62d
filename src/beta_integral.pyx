"""Expectations under a Beta distribution, by quadrature over log-odds.

There the density is smooth and log-concave for all parameters. The range ends where doubles do,
at last_point() and its mirror image. A tiny parameter leaves mass beyond, which callers add.
"""

from libc.math cimport exp, expm1, fabs, log, sqrt

from idmfast._kernels.beta cimport excess_at, log_kernel_at, share_of, shifted
from idmfast._kernels.quadrature cimport MAX_PANELS, integrate

cdef double LAST_LOG_ODDS = 690
cdef double NEGLIGIBLE_LOG = -760

ctypedef struct Integrand:
    const Beta* beta
    Share centre
    Weight weight
    void* context


cdef double spread_of(const Beta* beta) noexcept nogil:
    """The finest scale on which the density of the log-odds changes."""
    return sqrt(1 / max(beta.a.high, 1.0) + 1 / max(beta.b.high, 1.0))


cdef Share last_point() noexcept nogil:
    return Share(exp(-LAST_LOG_ODDS), 1)


cdef double excess_at_node(const Beta* beta, const Node* node) noexcept nogil:
    if node.is_close:
        return excess_at(beta, node.centre) + (beta.a.high + beta.b.high) * node.offset
    return excess_at(beta, node.point)


cdef inline Node node_at(Share centre, double step) noexcept nogil:
    cdef Node node = Node(shifted(centre, step), centre, 0, fabs(step) < 0.1)
    if node.is_close:
        node.offset = centre.x * centre.y * expm1(step) / (1 + centre.x * expm1(step))
    return node


cdef inline double log_density(const Beta* beta, const Node* node) noexcept nogil:
    return log_kernel_at(beta, node.point, excess_at_node(beta, node))


cdef double integrand_at(double step, void* context) noexcept nogil:
    cdef const Integrand* integrand = <Integrand*>context
    cdef Node node = node_at(integrand.centre, step)
    cdef double density = exp(log_density(integrand.beta, &node))
    return density * integrand.weight(&node, integrand.context) if density else 0


cdef int cuts_outwards(
    const Integrand* integrand, double step, double last, double* cuts, int direction
) noexcept nogil:
    """Cuts at doubling distances, until the density underflows. Returns their number."""
    cdef Node node
    cdef int count = 0
    while True:
        count += 1
        cuts[direction * count] = direction * min(step, last)
        node = node_at(integrand.centre, cuts[direction * count])
        if step >= last or log_density(integrand.beta, &node) < NEGLIGIBLE_LOG:
            return count
        step *= 2 if count < 40 else 64


cdef double integrate_beta(const Beta* beta, Weight weight, void* context) noexcept nogil:
    cdef Share centre = share_of(max(beta.a.high, 1.0), max(beta.b.high, 1.0))
    cdef Integrand integrand = Integrand(beta, centre, weight, context)
    cdef double cuts[MAX_PANELS]
    cdef double* middle = cuts + MAX_PANELS // 2
    cdef double first = 3 * spread_of(beta), log_odds = log(centre.x / centre.y)
    middle[0] = 0
    cdef int left = cuts_outwards(&integrand, first, LAST_LOG_ODDS + log_odds, middle, -1)
    cdef int right = cuts_outwards(&integrand, first, LAST_LOG_ODDS - log_odds, middle, 1)
    return integrate(integrand_at, &integrand, middle - left, left + right + 1, 1e-10, 1e-320)
