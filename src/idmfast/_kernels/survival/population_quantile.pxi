"""The quantiles of what is believed about a population's p-quantile.

It is at most u when the share of the population up to u is at least p, and that share is an IBM.
"""

ctypedef struct Population:
    const Steps* steps
    const double* up_to  # the weight up to each step
    Bounds support

ctypedef struct PopulationQuery:
    double group, s, p
    double below_start
    Share end_tails


cdef bint has_reached(
    const Population* population, const PopulationQuery* query, Py_ssize_t step, Share tails,
    End end,
) noexcept nogil:
    """At a value between this step and the next. By the smaller tail, which has all its digits."""
    cdef Chance chance = chance_of(population.up_to[step], population.steps.left[step], query.s)
    cdef Bounds found = tail_bounds(&chance, share(query.p), ABOVE if tails.x <= 0.5 else BELOW)
    if tails.x <= 0.5:
        return has_risen_to(found.upper if end == LEAST else found.lower, tails.x)
    return tails.y > 0 and has_fallen_to(found.lower if end == LEAST else found.upper, tails.y)


cdef Py_ssize_t likely_step(
    const Steps* steps, const PopulationQuery* query, Share tails, End end
) noexcept nogil:
    """Where the weight so far is that of the normal approximation to the binomial."""
    cdef Py_ssize_t half, group = <Py_ssize_t>query.group, step = steps.starts[group]
    cdef Py_ssize_t count = steps.starts[group + 1] - step
    cdef double s = query.s, p = query.p, total = steps.left[step] + s
    cdef double deviate = normal_deviate(max(min(tails.x, tails.y), 1e-300))
    cdef double above = total * (1 - p) - (0 if end == LEAST else s) + sqrt(
        total * p * (1 - p)
    ) * (-deviate if tails.x <= 0.5 else deviate)
    while count > 1:
        half = count >> 1
        step += half * (steps.left[step + half] >= above)
        count -= half
    return step


cdef double first_value(
    const Population* population, const PopulationQuery* query, Share tails, End end
) noexcept nogil:
    """In doubling strides from a guess, then by bisection. The first step is the support's edge."""
    cdef const Steps* steps = population.steps
    cdef Py_ssize_t group = <Py_ssize_t>query.group
    cdef Py_ssize_t low = steps.starts[group], high = steps.starts[group + 1], stride = 1
    cdef Py_ssize_t middle = likely_step(steps, query, tails, end)
    while low <= middle < high:
        if has_reached(population, query, middle, tails, end):
            high, middle = middle, middle - stride
        else:
            low, middle = middle + 1, middle + stride
        stride *= 2
    while low < high:
        middle = (low + high) // 2
        if has_reached(population, query, middle, tails, end):
            high = middle
        else:
            low = middle + 1
    if low == steps.starts[group]:
        return population.support.lower
    return population.support.upper if low == steps.starts[group + 1] else steps.times[low]


cdef void population_item(Item* item) noexcept nogil:
    cdef const Population* population = <Population*>item.context
    cdef const PopulationQuery* query = <PopulationQuery*>item.inputs
    cdef double start = first_value(population, query, share(query.below_start), LEAST)
    put_bounds(item, Bounds(start, first_value(population, query, query.end_tails, GREATEST)))


def weights_up_to(Curves curves, const double[::1] weights):
    """Each step, within its group. The total less the weight above would lose a small one."""
    found = np.empty(len(weights))
    cdef double[::1] up_to = found
    cdef Py_ssize_t step, group = 0
    cdef double total = 0
    for step in range(len(weights)):
        if step == curves.steps.starts[group + 1]:
            group += 1
            total = 0
        total += weights[step]
        up_to[step] = total
    return found


def population_quantiles(
    Curves curves, const double[::1] up_to, support, groups, s, p, below_start, below_end, above_end
):
    cdef const double* weights = &up_to[0] if len(up_to) else NULL
    cdef Population population = Population(
        steps=&curves.steps, up_to=weights, support=Bounds(support[0], support[1])
    )
    cdef Batch batch = Batch((), (groups, s, p, below_start, below_end, above_end), (None, None))
    batch.context = &population
    return batch.by_items(population_item, 8000)
