"""Bounds on the Dirichlet-multinomial probability of a whole vector of future counts.

Its logarithm is a sum of one concave term per category, so the least is at a vertex and the
greatest is found by water-filling. With s = 0 there is one distribution.
"""

from libc.math cimport INFINITY, exp, floor, log

from idmfast._kernels.runtime.arena cimport Arena, take
from idmfast._kernels.runtime.batch cimport Batch, Bounds, Item, ordered, put_bounds
from idmfast._kernels.runtime.vector cimport CHUNK, Steps, add_step, loops
from idmfast._kernels.special.double_double cimport (
    DoubleDouble,
    exact_sum,
    minus,
    plus,
    times,
    widen,
)
from idmfast._kernels.special.gamma cimport (
    log_rising,
    precise_log_gamma,
    precise_log_rising,
)
from idmfast._kernels.special.water cimport water_level

cdef enum:
    SCRATCH_ROWS = 5
    # Up to here log-gammas are near 1e3, and plain doubles hold them to 1e-13. Beyond, they cancel.
    MOST_PLAIN_DRAWS = 200

cdef double LOG_FACTORIALS[MOST_PLAIN_DRAWS + 1]
cdef int whole
for whole in range(MOST_PLAIN_DRAWS + 1):
    LOG_FACTORIALS[whole] = precise_log_gamma(widen(whole + 1)).high

cdef double SETTLED = 1e-14  # about the gain in log probability that a further round would bring
cdef int MOST_ROUNDS = 50  # only a guard; Newton's method takes a handful

ctypedef struct Problem:
    const double* counts
    const double* future
    Py_ssize_t size
    double s
    bint is_open  # a further category has no count, past or future

# The reciprocal of a term's slope is nearly linear in the strength: value + rate * change.
ctypedef struct Tangent:
    double value
    double rate


cdef DoubleDouble log_ways(DoubleDouble strength, DoubleDouble j) noexcept nogil:
    """log of Gamma(strength + j) / (Gamma(strength) j!), for a positive strength and j."""
    if j.high == 1:
        return widen(log(strength.high))
    if j.high <= MOST_PLAIN_DRAWS:
        return widen(log_rising(strength.high, j.high) - LOG_FACTORIALS[<int>j.high])
    return minus(precise_log_rising(strength, j), precise_log_gamma(plus(j, widen(1))))


cdef void take_steps(Steps* steps, DoubleDouble* result) noexcept nogil:
    """Adds the `log_ways` of each. Its owner is its sign."""
    cdef Py_ssize_t i
    cdef double ways
    loops().log_gamma_steps(steps.starts, steps.lengths, steps.count, steps.values)
    for i in range(steps.count):
        ways = steps.values[i] - LOG_FACTORIALS[<int>steps.lengths[i]]
        result[0] = plus(result[0], widen(steps.owners[i] * ways))
    steps.count = 0


cdef inline void add_ways(
    DoubleDouble strength, DoubleDouble j, int sign, Steps* steps, DoubleDouble* result
) noexcept nogil:
    """At once, or else with the next `take_steps`."""
    if j.high > MOST_PLAIN_DRAWS or strength.high < 1e-200:
        result[0] = plus(result[0], times(log_ways(strength, j), widen(sign)))
        return
    add_step(steps, strength.high, j.high, sign)
    if steps.count == CHUNK:
        take_steps(steps, result)


cdef double log_probability(
    const Problem* problem, const double* added, double aside
) noexcept nogil:
    """With these strengths added to the counts, and `aside` on a category without a future."""
    cdef DoubleDouble result = widen(0), total = widen(aside), draws = widen(0), strength
    cdef Steps steps
    cdef Py_ssize_t k
    steps.count = 0
    for k in range(problem.size):
        strength = exact_sum(problem.counts[k], added[k])
        total = plus(total, strength)
        if problem.future[k] > 0:
            if strength.high == 0:
                return -INFINITY
            add_ways(strength, widen(problem.future[k]), 1, &steps, &result)
            draws = plus(draws, widen(problem.future[k]))
    if not draws.high:
        return 0
    add_ways(total, draws, -1, &steps, &result)
    take_steps(&steps, &result)
    return min(result.high, 0.0)


cdef double least(const Problem* problem, double* added) noexcept nogil:
    """At the vertex where s raises its term least."""
    cdef Py_ssize_t k, best = 0
    cdef bint idle = problem.is_open
    cdef double gain, least_gain = INFINITY
    for k in range(problem.size):
        added[k] = 0
        idle |= problem.future[k] == 0
    if idle or problem.s == 0:
        return log_probability(problem, added, problem.s)
    for k in range(problem.size):
        if problem.counts[k] > 0:
            gain = minus(
                log_ways(exact_sum(problem.counts[k], problem.s), widen(problem.future[k])),
                log_ways(widen(problem.counts[k]), widen(problem.future[k])),
            ).high
            if gain < least_gain:
                best, least_gain = k, gain
    added[best] = problem.s
    return log_probability(problem, added, 0)


cdef Tangent tangent_at(double a, double j, double step) noexcept nogil:
    """`step` is psi(a + 1 + j) - psi(a + 1)."""
    if j == 1 or a == 0:
        return Tangent(a, 1)
    # a times the slope, and a^2 times the curvature. The second, which only steers, is rough.
    cdef double first = j / (a + j), x = a + 1
    cdef double slope = first + a * step
    cdef double curvature = first * (2 - first) + j * (1 - 1 / (12 * x * (x + j))) * (
        a / (x - 0.5 + 1 / (12 * x)) * a / (x + j - 0.5 + 1 / (12 * (x + j)))
    )
    return Tangent(a / slope, curvature / slope / slope)


cdef void draw_tangents(
    const Problem* problem, const double* added, double* floors, double* rates
) noexcept nogil:
    """A category without a share keeps its tangent at no share."""
    cdef Steps steps
    cdef Tangent tangent
    cdef Py_ssize_t i, k, at
    steps.count = 0
    for k in range(problem.size):
        if problem.future[k] > 0 and (added[k] > 0 or rates[k] == 0):
            add_step(&steps, problem.counts[k] + added[k] + 1, problem.future[k], k)
        if steps.count == CHUNK or (steps.count and k == problem.size - 1):
            loops().digamma_steps(steps.starts, steps.lengths, steps.count, steps.values)
            for i in range(steps.count):
                at = steps.owners[i]
                tangent = tangent_at(
                    problem.counts[at] + added[at], problem.future[at], steps.values[i]
                )
                floors[at], rates[at] = tangent.value - tangent.rate * added[at], tangent.rate
            steps.count = 0


cdef double greatest(const Problem* problem, double* scratch) noexcept nogil:
    """Newton's method on all categories at once: each round water-fills the tangents."""
    cdef Py_ssize_t k, count, size = problem.size
    cdef Arena space = Arena(scratch)
    cdef double* added = take(&space, size)
    cdef double* floors = take(&space, size)
    cdef double* rates = take(&space, size)
    cdef double* vessel_floors = take(&space, size)
    cdef double* vessel_widths = take(&space, size)
    cdef double lowest, level, share, progress
    cdef int attempt
    for k in range(size):
        added[k], rates[k] = 0, 0
    for attempt in range(MOST_ROUNDS):
        lowest, count, progress = INFINITY, 0, 0
        draw_tangents(problem, added, floors, rates)
        for k in range(size):
            if problem.future[k] > 0:
                lowest = min(lowest, floors[k])
        for k in range(size):
            if problem.future[k] > 0:
                vessel_floors[count], vessel_widths[count] = floors[k] - lowest, 1 / rates[k]
                count += 1
        if count == 0:
            return 0
        level = water_level(vessel_floors, vessel_widths, count, problem.s)
        for k in range(size):
            if problem.future[k] > 0:
                share = max(level - (floors[k] - lowest), 0.0) / rates[k]
                progress += rates[k] * ((share - added[k]) / (lowest + level)) ** 2
                if share == 0 and added[k] > 0:
                    rates[k] = 0
                added[k] = share
        if attempt and not progress > SETTLED:
            break
    return log_probability(problem, added, 0)


cdef Bounds log_bounds(const Problem* problem, double* scratch) noexcept nogil:
    cdef double lower = least(problem, scratch)
    if problem.s == 0:
        return Bounds(lower, lower)
    return ordered(lower, greatest(problem, scratch))


cdef void logpmf_item(Item* item) noexcept nogil:
    cdef Problem problem = Problem(
        counts=item.rows[0].values, future=item.rows[1].values, size=item.rows[0].size,
        s=item.numbers[0], is_open=(<bint*>item.context)[0],
    )
    put_bounds(item, log_bounds(&problem, item.scratch))


def logpmf(counts, future, s, *, bint is_open):
    cdef Batch batch = Batch((counts, future), (s,), (None, None))
    batch.context, batch.scratch = &is_open, SCRATCH_ROWS * counts.shape[-1]
    return batch.by_items(logpmf_item, 150 * counts.shape[-1])


cdef void pmf_item(Item* item) noexcept nogil:
    cdef double scratch[2 * SCRATCH_ROWS]
    cdef double m = item.numbers[3], j = item.numbers[4]
    cdef double[2] future = [j, m - j]
    cdef Problem problem = Problem(
        counts=&item.numbers[0], future=&future[0], size=2, s=item.numbers[2], is_open=False
    )
    cdef Bounds logs = Bounds(-INFINITY, -INFINITY)
    if 0 <= j <= m and j == floor(j):
        logs = log_bounds(&problem, scratch)
    put_bounds(item, Bounds(exp(logs.lower), exp(logs.upper)))


def pmf(inside, outside, s, m, j):
    """The probability that j of the next m observations fall in an event."""
    return Batch((), (inside, outside, s, m, j), (None, None)).by_items(pmf_item, 1500)
