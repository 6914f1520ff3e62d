"""Fewer weighted values whose Dirichlet mean has the same distribution, to rounding.

That distribution depends on them only through sum(weight * log(1 - z (value - u))), for z up a
vertical line. So a run of close values may give way to its Gauss rule, which has the same first
2 NODES moments. The error is about weight * (t / 4)^(2 NODES), where t is the run's width over its
distance from the logarithm's pole. Two conditions keep it below 1e-13 of the integrand's peak:

- The run lies at least its width from both ends of the values, beyond which the pole starts.
- Its weight times its variance, in widths, is at least DAMPING. Then the run itself damps the
  integrand by about exp(-DAMPING t^2 / 2) as the pole comes nearer.

A run that fails is halved, so the runs shrink towards the ends, and the outermost values stay.
"""

# Each value is values[i] + errors[i].
ctypedef struct Points:
    Py_ssize_t size
    double* weights
    double* values
    double* errors

cdef enum:
    NODES = 10
    SHORTEST_RUN = 3 * NODES  # a shorter run is not worth a rule
    MANY_VALUES = 400  # fewer values in all cost less than the path of the integral does
    MOST_HALVINGS = 60

cdef double DAMPING = 10
# The rounding of the nodes moves a tail by about 1e-16 times the root of the weight.
cdef double MOST_WEIGHT = 1e8
cdef double LEAST_COUPLING = 0.03  # below it, the run is a few clusters, and the rule is unstable

ctypedef struct Condenser:
    Points* points
    Py_ssize_t kept  # the points so far, which overwrite those that have been read
    double least, greatest
    Scratch* scratch

# On [-1, 1].
ctypedef struct ValueRun:
    Py_ssize_t size
    const double* weights
    const double* values
    double middle, half
    double weight, mean
    # The recurrence of its orthonormal polynomials.
    double centres[NODES]
    double couplings[NODES]


cdef bint find_recurrence(ValueRun* run, Scratch* scratch) noexcept nogil:
    """By Stieltjes' procedure. Says whether the run may be condensed."""
    cdef double* here = take(scratch, run.size)  # each polynomial at the values
    cdef double* before = take(scratch, run.size)
    cdef double x, norm, moment, scale = 1 / run.half, shrink = 1
    cdef DoubleDouble weight = DoubleDouble(0, 0), total = weight
    cdef Py_ssize_t i
    cdef int k
    for i in range(run.size):
        accumulate(&weight, run.weights[i])
        accumulate(&total, run.weights[i] * ((run.values[i] - run.middle) * scale))
        here[i], before[i] = 1, 0
    run.weight, run.mean = rounded(weight), rounded(total) / rounded(weight)
    run.centres[0], run.couplings[0] = run.mean, 0
    if run.weight > MOST_WEIGHT:
        return False
    cdef double centre, coupling
    for k in range(1, NODES):
        norm = moment = 0
        centre, coupling = run.centres[k - 1], run.couplings[k - 1]
        for i in range(run.size):
            x = (run.values[i] - run.middle) * scale
            here[i], before[i] = (
                (x - centre) * shrink * here[i] - coupling * before[i], shrink * here[i]
            )
            norm += run.weights[i] * here[i] * here[i]
            moment += run.weights[i] * here[i] * here[i] * x
        run.centres[k], run.couplings[k] = moment / norm, sqrt(norm / run.weight)
        if not run.couplings[k] > LEAST_COUPLING or (k == 1 and norm / 4 < DAMPING):
            return False
        shrink = 1 / run.couplings[k]
    return True


cdef bint find_rule(const ValueRun* run, double* nodes, double* shares) noexcept nogil:
    """Bisects for all nodes at once, by Sturm's count. Says whether the first moments came out."""
    cdef double pivots[NODES]
    cdef double below[NODES]
    cdef double here, before, squares, step = 1, total = 0, mean = 0, variance = 0
    cdef int j, k
    for j in range(NODES):
        nodes[j] = 0
    for _ in range(54):  # the bits of a double
        step /= 2
        for j in range(NODES):
            pivots[j], below[j] = 1, 0
        for k in range(NODES):
            for j in range(NODES):
                pivots[j] = run.centres[k] - nodes[j] - run.couplings[k] ** 2 / pivots[j]
                below[j] += 1.0 if pivots[j] < 0 else 0.0
        for j in range(NODES):
            nodes[j] += step if below[j] <= j else -step
    for j in range(NODES):
        here, before, squares = 1, 0, 1
        for k in range(NODES - 1):
            here, before = (
                (nodes[j] - run.centres[k]) * here - run.couplings[k] * before
            ) / run.couplings[k + 1], here
            squares += here * here
        shares[j] = 1 / squares
        total += shares[j]
        mean += shares[j] * (nodes[j] - run.mean)
        variance += shares[j] * (nodes[j] - run.mean) ** 2
    for j in range(NODES):  # a tail is most sensitive to these two
        nodes[j], shares[j] = nodes[j] - mean, shares[j] / total
    return fabs(total - 1) + fabs(mean) + fabs(variance - run.couplings[1] ** 2) < 1e-13


cdef inline void keep(Condenser* condenser, double weight, DoubleDouble value) noexcept nogil:
    cdef Points* points = condenser.points
    cdef Py_ssize_t i = condenser.kept
    points.weights[i], points.values[i], points.errors[i] = weight, value.high, value.low
    condenser.kept = i + 1


cdef void condense_run(
    Condenser* condenser, Py_ssize_t start, Py_ssize_t stop, int halvings
) noexcept nogil:
    cdef double nodes[NODES]
    cdef double shares[NODES]
    cdef const double* values = condenser.points.values
    cdef Py_ssize_t i
    if (
        stop - start < SHORTEST_RUN or halvings == MOST_HALVINGS
        or values[start] == values[stop - 1]
    ):
        for i in range(start, stop):
            keep(condenser, condenser.points.weights[i], DoubleDouble(values[i], 0))
        return
    cdef ValueRun run
    run.size = stop - start
    run.weights, run.values = condenser.points.weights + start, values + start
    run.half = (values[stop - 1] - values[start]) / 2
    run.middle = values[start] + run.half
    cdef Mark before = mark(condenser.scratch)
    cdef bint has_rule = (
        2 * run.half <= min(values[start] - condenser.least, condenser.greatest - values[stop - 1])
        and find_recurrence(&run, condenser.scratch) and find_rule(&run, nodes, shares)
    )
    give_back(condenser.scratch, before)
    if has_rule:
        for i in range(NODES):
            keep(condenser, run.weight * shares[i], exact_sum(run.middle, run.half * nodes[i]))
        return
    i = start + 1
    while i < stop - 1 and values[i] < run.middle:
        i += 1
    condense_run(condenser, start, i, halvings + 1)
    condense_run(condenser, i, stop, halvings + 1)


cdef void condense(Points* points, Scratch* scratch) noexcept nogil:
    """In place, and only if the values ascend. The errors must be 0."""
    cdef Py_ssize_t i
    if points.size < MANY_VALUES:
        return
    for i in range(1, points.size):
        if points.values[i] < points.values[i - 1]:
            return
    cdef Condenser condenser = Condenser(
        points=points, kept=0, least=points.values[0], greatest=points.values[points.size - 1],
        scratch=scratch,
    )
    condense_run(&condenser, 0, points.size, 0)
    points.size = condenser.kept
