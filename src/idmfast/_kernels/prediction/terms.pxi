"""The terms of the Dirichlet-multinomial log probability, and their slopes.

With ways(a, j) = Gamma(a + j) / (Gamma(a) j!), the probability is the product of the ways of the
categories over the ways of the totals. For many draws their logarithms are huge and cancel. So each
is then multiplied by x^a (1 - x)^j. That leaves the quotient as it is for any x, and makes each
factor a negative binomial probability: a Beta kernel over j, which is moderate at the x that suits
the totals.
"""

cdef enum:
    MOST_ROUNDS = 50  # only a guard; Newton's method takes a handful
    # Up to here log-gammas are near 1e3, and plain doubles hold them to 1e-13.
    MOST_PLAIN_DRAWS = 200

cdef double LEAST_VECTOR_STRENGTH = 1e-200

# The counts so far, and the future ones whose probability is asked for.
ctypedef struct Forecast:
    const double* counts
    const double* future
    Py_ssize_t size
    double s
    bint is_open  # a further category has no count, past or future

# Log probabilities whose terms wait for the vector loop. Each step's owner is its place in `logs`.
ctypedef struct LogSums:
    Steps steps
    double signs[CHUNK]
    DoubleDouble* logs

# The reciprocal of a term's slope is nearly linear in the strength: value + rate * change.
ctypedef struct Tangent:
    double value
    double rate

cdef double LOG_FACTORIALS[MOST_PLAIN_DRAWS + 1]
cdef int whole
for whole in range(MOST_PLAIN_DRAWS + 1):
    LOG_FACTORIALS[whole] = precise_log_gamma(widen(whole + 1)).high


cdef inline double log_in(const LogSums* sums, Py_ssize_t place) noexcept nogil:
    return min(rounded(sums.logs[place]), 0.0)


cdef inline bint is_settled(double progress) noexcept nogil:
    """`progress` is about the gain in log probability that a further round would bring."""
    return not progress > 1e-14


cdef void finish_sums(LogSums* sums) noexcept nogil:
    cdef Steps* steps = &sums.steps
    cdef Py_ssize_t i
    cdef double ways
    loops().log_gamma_steps(steps.starts, steps.lengths, steps.count, steps.values)
    for i in range(steps.count):
        ways = steps.values[i] - LOG_FACTORIALS[<int>steps.lengths[i]]
        accumulate(sums.logs + steps.owners[i], sums.signs[i] * ways)
    steps.count = 0


cdef inline void add_few_ways(
    double strength, double j, double sign, LogSums* sums, Py_ssize_t place
) noexcept nogil:
    if strength < LEAST_VECTOR_STRENGTH:
        accumulate(sums.logs + place, sign * (log_rising(strength, j) - LOG_FACTORIALS[<int>j]))
        return
    sums.signs[sums.steps.count] = sign
    add_step(&sums.steps, strength, j, place)
    if sums.steps.count == CHUNK:
        finish_sums(sums)


cdef double log_negative_binomial(DoubleDouble strength, DoubleDouble j, Share x) noexcept nogil:
    cdef Beta beta = beta_of(strength, j)
    return log_kernel_at(&beta, x, excess_at(&beta, x)) - log(j.high)


cdef void add_many_draws(
    const Forecast* forecast, const double* added, double aside, DoubleDouble* result
) noexcept nogil:
    """The totals, the categories with many draws, and the powers of x for the others."""
    cdef DoubleDouble strength, total = widen(aside), draws = widen(0), few_strength = widen(aside)
    cdef double few_draws = 0
    cdef Py_ssize_t k
    for k in range(forecast.size):
        total = plus(total, exact_sum(forecast.counts[k], added[k]))
        draws = plus(draws, widen(forecast.future[k]))
    cdef Share x = share_of(total.high, draws.high)
    x.x = max(x.x, 1e-300)
    for k in range(forecast.size):
        strength = exact_sum(forecast.counts[k], added[k])
        if forecast.future[k] > MOST_PLAIN_DRAWS:
            accumulate(result, log_negative_binomial(strength, widen(forecast.future[k]), x))
        else:
            accumulate(&few_strength, strength.high)
            few_draws += forecast.future[k]
    accumulate(result, rounded(few_strength) * (log(x.x) if x.x < x.y else log1p(-x.y)))
    accumulate(result, few_draws * (log(x.y) if x.y < x.x else log1p(-x.x)))
    accumulate(result, -log_negative_binomial(total, draws, x))


cdef void start_log_probability(
    const Forecast* forecast, const double* added, double aside, LogSums* sums, Py_ssize_t place
) noexcept nogil:
    """With these strengths added to the counts, and `aside` on a category without a future.

    It is whole after the next `finish_sums`.
    """
    cdef DoubleDouble total = widen(aside)
    cdef double strength, draws = 0
    cdef Py_ssize_t k
    for k in range(forecast.size):
        strength = forecast.counts[k] + added[k]
        if strength == 0 and forecast.future[k] > 0:
            sums.logs[place] = widen(-INFINITY)
            return
        accumulate(&total, strength)
        draws += forecast.future[k]
    sums.logs[place] = widen(0)
    for k in range(forecast.size):
        if 0 < forecast.future[k] <= MOST_PLAIN_DRAWS:
            add_few_ways(forecast.counts[k] + added[k], forecast.future[k], 1, sums, place)
    if draws > MOST_PLAIN_DRAWS:
        add_many_draws(forecast, added, aside, sums.logs + place)
    elif draws > 0:
        add_few_ways(rounded(total), draws, -1, sums, place)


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
