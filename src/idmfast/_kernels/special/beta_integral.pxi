"""Expectations under a Beta distribution, by quadrature over log-odds.

There the density is smooth and log-concave for all parameters.

- A smooth weight that is no narrower than the density: the trapezoid rule, whose error on a bell
  falls like exp(-2 pi^2 / h^2) for a step of h deviations.
- Any other: adaptive Kronrod panels, cut at the weight's kink and around its climb, over stretches
  that double until the mass left cannot matter.

The range ends where doubles do, at last_point() and its mirror image. A tiny parameter leaves mass
beyond, which callers add.
"""

cdef double LAST_LOG_ODDS = 690
cdef double LEAST_ERROR = 1e-320  # that an integral aims at
# A climb narrower than this share of the density's scale gets cuts of its own, 6 widths to each
# side. A much narrower one could hide its exponential tails from the next panel's first node, so
# it is cut again where those are spent.
cdef double NARROW_CLIMB = 0.3
cdef double VERY_NARROW_CLIMB = 0.03
cdef double TRAPEZOID_STEP = 0.9  # in deviations, for an error of 3e-11 on a normal bell
# Within this step of the centre, a point's rounding could matter beside its distance from it.
cdef double CLOSE_TO_CENTRE = 1e-3

cdef enum:
    HINTED_CUTS = 7

ctypedef struct Integrand:
    const Beta* beta
    Share centre
    double excess  # at the centre
    Weight weight
    void* context
    double beyond  # a bound on the mass further out than the latest node


cdef Share centre_of(const Beta* beta) noexcept nogil:
    """The mean; or with a parameter below 1, the shoulder of the density."""
    return share_of(max(beta.a.high, 1.0), max(beta.b.high, 1.0))


cdef double spread_of(const Beta* beta) noexcept nogil:
    """The finest scale on which the density of the log-odds changes."""
    return sqrt(1 / max(beta.a.high, 1.0) + 1 / max(beta.b.high, 1.0))


cdef Share last_point() noexcept nogil:
    return Share(exp(-LAST_LOG_ODDS), 1)


cdef inline double density_at(Integrand* integrand, double step, Node* node) noexcept nogil:
    cdef const Beta* beta = integrand.beta
    cdef Share centre = integrand.centre
    cdef double excess
    node[0] = Node(point=shifted(centre, step), offset=0, is_close=fabs(step) < CLOSE_TO_CENTRE)
    if node.is_close:
        node.offset = centre.x * centre.y * expm1(step) / (1 + centre.x * expm1(step))
        excess = integrand.excess + (beta.a.high + beta.b.high) * node.offset
    else:
        excess = excess_at(beta, node.point)
    cdef double density = exp(log_kernel_at(beta, node.point, excess))
    # The log-density has slope -excess, and lies below that tangent.
    integrand.beyond = density / fabs(excess) if excess * step > 0 else 1
    return density


cdef double integrand_at(double step, void* context) noexcept nogil:
    cdef Integrand* integrand = <Integrand*>context
    cdef Node node
    cdef double density = density_at(integrand, step, &node)
    return density * integrand.weight(&node, integrand.context) if density else 0


cdef double by_trapezoids(Integrand* integrand, double spacing, double tolerance) noexcept nogil:
    """For a smooth bell the trapezoid rule beats any other. Ends when the density underflows."""
    cdef double total = spacing * integrand_at(0, integrand), step = 0
    cdef bint left = True, right = True
    while left or right:
        step += spacing
        if left:
            total += spacing * integrand_at(-step, integrand)
            left = integrand.beyond > 0.1 * tolerance * total
        if right:
            total += spacing * integrand_at(step, integrand)
            right = integrand.beyond > 0.1 * tolerance * total
    return total


cdef double by_panels(
    Integrand* integrand, double low, double high, const double* marks, double tolerance,
    double total_so_far,
) noexcept nogil:
    """From low to high, with cuts at those of the marks that lie between."""
    cdef double cuts[HINTED_CUTS + 2]
    cdef int i, count = 2
    cuts[0], cuts[1] = low, high
    for i in range(HINTED_CUTS):
        count = add_cut(cuts, count, marks[i])
    return integrate(
        integrand_at, integrand, cuts, count, tolerance, max(tolerance * total_so_far, LEAST_ERROR)
    )


cdef double integrate_beta(
    const Beta* beta, Weight weight, void* context, Hints hints
) noexcept nogil:
    cdef Share centre = centre_of(beta)
    cdef Integrand integrand = Integrand(
        beta=beta, centre=centre, excess=excess_at(beta, centre), weight=weight, context=context,
        beyond=1,
    )
    cdef double spread = spread_of(beta), origin = log(centre.x / centre.y)
    cdef double spacing = TRAPEZOID_STEP / hypot(1 / spread, 1 / hints.width)
    if hints.smooth and hints.width > NARROW_CLIMB * spread:
        return by_trapezoids(&integrand, spacing, hints.tolerance)

    cdef double step = hints.step - origin if hints.width < NARROW_CLIMB * spread else NAN
    cdef double far = 36 * hints.width if hints.width < VERY_NARROW_CLIMB * spread else NAN
    cdef double[HINTED_CUTS] marks = [
        0, hints.kink - origin,
        step, step - 6 * hints.width, step + 6 * hints.width, step - far, step + far,
    ]
    cdef double reach = 5 * spread
    cdef double total = by_panels(&integrand, -reach, reach, marks, hints.tolerance, 0)
    # Outwards in growing stretches, for as long as the mass that is left could matter.
    cdef double last, further
    cdef int sign
    cdef bint growing = True
    cdef Node node
    while growing:
        growing = False
        for sign in range(-1, 2, 2):
            last = LAST_LOG_ODDS - sign * origin
            if reach >= last:
                continue
            density_at(&integrand, sign * reach, &node)
            if integrand.beyond > 0.1 * hints.tolerance * total:
                growing = True
                further = sign * min(2 * reach, last)
                total += by_panels(
                    &integrand, min(sign * reach, further), max(sign * reach, further), marks,
                    hints.tolerance, total,
                )
        reach *= 2
    return total
