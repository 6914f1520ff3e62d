"""The quantiles of what is believed about a population's p-quantile.

It is at most u when the share of the population up to u is at least p, and that share is an IBM.
Arguments: the group, s, p, then a query.
"""

ctypedef struct Population:
    const Steps* steps
    const double* up_to
    Bounds support


cdef Bounds tail_after(const Item* item, Py_ssize_t step, Tail tail) noexcept nogil:
    """Of the quantile, at a value between this step and the next."""
    cdef const Population* job = <Population*>item.context
    cdef Chance chance = chance_of(job.up_to[step], job.steps.left[step], item.numbers[1])
    return tail_bounds(&chance, share(item.numbers[2]), other_tail(tail))


cdef bint has_reached(const Item* item, Py_ssize_t step, Share tails, End end) noexcept nogil:
    """By the smaller tail, which has all its digits."""
    cdef Bounds found = tail_after(item, step, BELOW if tails.x <= 0.5 else ABOVE)
    if tails.x <= 0.5:
        return has_risen_to(found.upper if end == LEAST else found.lower, tails.x)
    return tails.y > 0 and has_fallen_to(found.lower if end == LEAST else found.upper, tails.y)


cdef Py_ssize_t likely_step(const Item* item, Share tails, End end) noexcept nogil:
    """Where the weight so far is that of the normal approximation to the binomial."""
    cdef const Steps* steps = (<Population*>item.context).steps
    cdef const Py_ssize_t* edges = steps.starts + <Py_ssize_t>item.numbers[0]
    cdef double s = item.numbers[1], p = item.numbers[2], total = steps.left[edges[0]] + s
    cdef double deviate = normal_deviate(max(min(tails.x, tails.y), 1e-300))
    cdef double above = total * (1 - p) - (0 if end == LEAST else s) + sqrt(
        total * p * (1 - p)
    ) * (-deviate if tails.x <= 0.5 else deviate)
    cdef Py_ssize_t half, step = edges[0], count = edges[1] - step
    while count > 1:
        half = count >> 1
        step += half * (steps.left[step + half] >= above)
        count -= half
    return step


cdef double first_value(const Item* item, Share tails, End end) noexcept nogil:
    """In doubling strides from a guess, then by bisection. The first step is the support's edge."""
    cdef const Population* job = <Population*>item.context
    cdef const Py_ssize_t* edges = job.steps.starts + <Py_ssize_t>item.numbers[0]
    cdef Py_ssize_t low = edges[0], high = edges[1], stride = 1
    cdef Py_ssize_t middle = likely_step(item, tails, end)
    while low <= middle < high:
        if has_reached(item, middle, tails, end):
            high, middle = middle, middle - stride
        else:
            low, middle = middle + 1, middle + stride
        stride *= 2
    while low < high:
        middle = (low + high) // 2
        if has_reached(item, middle, tails, end):
            high = middle
        else:
            low = middle + 1
    if low == edges[0]:
        return job.support.lower
    return job.support.upper if low == edges[1] else job.steps.times[low]


cdef void quantiles_item(Item* item) noexcept nogil:
    item.out[0][0] = first_value(item, share(item.numbers[3]), LEAST)
    item.out[1][0] = first_value(item, Share(item.numbers[4], item.numbers[5]), GREATEST)


def weights_up_to(Curves curves, const double[::1] weights):
    """Each step, within its group. The total less the weight above would lose a small one."""
    found = np.empty(len(weights))
    cdef double[::1] up_to = found
    cdef Py_ssize_t step, group = 0
    cdef double total = 0
    for step in range(len(weights)):
        if step == curves.steps.starts[group + 1]:
            group, total = group + 1, 0
        total += weights[step]
        up_to[step] = total
    return found


def population_quantiles(
    Curves curves, const double[::1] up_to, support, groups, s, p, below_start, below_end, above_end
):
    cdef const double* weights = &up_to[0] if len(up_to) else NULL
    cdef Population job = Population(steps=&curves.steps, up_to=weights, support=Bounds(support[0], support[1]))
    cdef Batch batch = Batch((), (groups, s, p, below_start, below_end, above_end), (None, None))
    batch.context = &job
    return batch.by_items(quantiles_item, 8000)
