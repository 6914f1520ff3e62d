"""The steps of many survival curves, which lie end to end. A query costs one bisection.

Queries broadcast the numbers of groups, as floats, against times or levels.
"""

cdef double SEARCH_NS = 60
cdef double WHOLE_FLOATS = 2.0 ** 24  # from here on, every float32 is whole

# Group g has the steps from starts[g] up to starts[g + 1]. Its first is before any time.
ctypedef struct Steps:
    const Py_ssize_t* starts
    const double* times
    const double* censored
    const double* s  # of each group
    # After each step:
    double* left
    double* alive  # the upper survival
    double* dead  # 1 minus that, which would lose a small one

ctypedef struct CurveQuery:
    double group
    double value  # a time or a level

ctypedef struct CurveOperands:
    Operand group, t

ctypedef struct StateOut:
    double* step
    double* outliving


cdef inline Py_ssize_t step_at(const Steps* steps, Py_ssize_t group, double t) noexcept nogil:
    """The group's last step up to t."""
    cdef Py_ssize_t half, step = steps.starts[group], count = steps.starts[group + 1] - step
    while count > 1:
        half = count >> 1
        step += half * (steps.times[step + half] <= t)
        count -= half
    return step


cdef class Curves:
    """The first step of each group has the time 0, and no weight."""

    cdef Steps steps
    cdef list held
    cdef readonly object left

    def __init__(self, starts, times, deaths, censored, s):
        self.held = [np.empty((3, len(deaths)))]
        self.left = self.held[0][0]
        cdef double* columns = <double*>cnp.PyArray_DATA(self.held[0])
        self.steps = Steps(
            starts=<Py_ssize_t*>contents(starts, cnp.NPY_INTP, self.held),
            times=<double*>contents(times, cnp.NPY_DOUBLE, self.held),
            censored=<double*>contents(censored, cnp.NPY_DOUBLE, self.held),
            s=<double*>contents(np.full(len(starts) - 1, s), cnp.NPY_DOUBLE, self.held),
            left=columns, alive=columns + len(deaths), dead=columns + 2 * len(deaths),
        )
        cdef const double* died = <double*>contents(deaths, cnp.NPY_DOUBLE, self.held)
        cdef Py_ssize_t group, groups = len(starts) - 1
        with nogil:
            for group in range(groups):
                fill_curve(&self.steps, died, group)

    def state(self, groups, t):
        """The step that t has reached, and how many are known to outlive t."""
        return query_curves(self, state_item, groups, t)

    def survival(self, groups, t):
        return query_curves(self, survival_item, groups, t)

    def quantile(self, groups, q):
        """The time at which each curve first falls to 1 - q, or infinity."""
        return query_curves(self, curve_quantile_item, groups, q)

    def nearly_meets(self, groups, t):
        """Whether any t is a float32 with a fraction, and a step beside it rounds to it."""
        if type(groups) is float and type(t) is float:
            return is_near_miss(&self.steps, <Py_ssize_t><double>groups, t)
        cdef Batch batch = Batch((), (groups, t))
        batch.context = &self.steps
        return batch.by_runs(near_miss_run, 5)


cdef object query_curves(Curves curves, ItemKernel kernel, groups, values):
    """One query skips the batch, which would cost several times its search."""
    cdef CurveQuery query
    cdef Bounds ends
    cdef BoundsOut out = BoundsOut(&ends.lower, &ends.upper)
    cdef Item item
    if type(groups) is float and type(values) is float:
        query = CurveQuery(group=groups, value=values)
        item.inputs, item.outputs, item.context = &query, &out, &curves.steps
        kernel(&item)
        return ends.lower, ends.upper
    cdef Batch batch = Batch((), (groups, values), (None, None))
    batch.context = &curves.steps
    return batch.by_items(kernel, SEARCH_NS)


cdef void fill_curve(Steps* steps, const double* deaths, Py_ssize_t group) noexcept nogil:
    cdef Py_ssize_t step, start = steps.starts[group], stop = steps.starts[group + 1]
    cdef double at_risk, later = 0, alive = 1, dead = 0, s = steps.s[group]
    for step in range(stop - 1, start - 1, -1):
        steps.left[step] = later
        later += deaths[step] + steps.censored[step]
    steps.alive[start], steps.dead[start] = 1, 0
    for step in range(start + 1, stop):
        at_risk = steps.left[step - 1] + s
        dead += alive * (deaths[step] / at_risk)
        alive *= (steps.left[step] + steps.censored[step] + s) / at_risk
        steps.alive[step], steps.dead[step] = alive, dead


cdef inline double outliving(const Steps* steps, Py_ssize_t step, double t) noexcept nogil:
    return steps.left[step] + (steps.censored[step] if steps.times[step] == t else 0)


cdef void state_item(Item* item) noexcept nogil:
    cdef const Steps* steps = <Steps*>item.context
    cdef const CurveQuery* query = <CurveQuery*>item.inputs
    cdef Py_ssize_t step = step_at(steps, <Py_ssize_t>query.group, query.value)
    cdef const StateOut* out = <StateOut*>item.outputs
    out.step[0] = step
    out.outliving[0] = outliving(steps, step, query.value)


cdef void survival_item(Item* item) noexcept nogil:
    cdef const Steps* steps = <Steps*>item.context
    cdef const CurveQuery* query = <CurveQuery*>item.inputs
    cdef double t = query.value
    cdef Py_ssize_t group = <Py_ssize_t>query.group, step = step_at(steps, group, t)
    cdef double upper = steps.alive[step], left = outliving(steps, step, t)
    # Everyone outlives a negative time.
    put_bounds(item, Bounds(1 if t < 0 else upper * (left / (left + steps.s[group])), upper))


cdef inline bint has_fallen(
    const Steps* steps, Py_ssize_t step, double s, double q
) noexcept nogil:
    """By the smaller of the shares dead and alive. An `s` of 0 gives the upper curve."""
    cdef double alive = steps.alive[step], left = steps.left[step]
    if q < 0.5:
        return has_risen_to(steps.dead[step] + (alive * (s / (left + s)) if s else 0), q)
    return has_fallen_to(alive * (left / (left + s)) if s else alive, 1 - q)


cdef double first_time(const Steps* steps, Py_ssize_t group, double s, double q) noexcept nogil:
    cdef Py_ssize_t half, step = steps.starts[group], count = steps.starts[group + 1] - step
    while count > 1:  # without a branch, which would be mispredicted half the time
        half = count >> 1
        step += half * (not has_fallen(steps, step + half - 1, s, q))
        count -= half
    return steps.times[step] if has_fallen(steps, step, s, q) else INFINITY


cdef void curve_quantile_item(Item* item) noexcept nogil:
    cdef const Steps* steps = <Steps*>item.context
    cdef const CurveQuery* query = <CurveQuery*>item.inputs
    cdef Py_ssize_t group = <Py_ssize_t>query.group
    cdef double earliest = first_time(steps, group, steps.s[group], query.value)
    put_bounds(item, Bounds(earliest, first_time(steps, group, 0, query.value)))


cdef inline bint rounds_to(double time, double t) noexcept nogil:
    return fabs(time) < WHOLE_FLOATS and <float>time == t


cdef bint is_near_miss(const Steps* steps, Py_ssize_t group, double t) noexcept nogil:
    if not rounds_to(t, t) or t == floor(t):
        return False
    cdef Py_ssize_t step = step_at(steps, group, t)
    return steps.times[step] != t and (
        rounds_to(steps.times[step], t)
        or (step + 1 < steps.starts[group + 1] and rounds_to(steps.times[step + 1], t))
    )


cdef bint near_miss_run(Run* run) noexcept nogil:
    cdef CurveOperands operands = (<CurveOperands*>run.operands)[0]
    cdef Py_ssize_t i, group
    for i in range(run.count):
        group = <Py_ssize_t>number_in(operands.group, i)
        if is_near_miss(<Steps*>run.context, group, number_in(operands.t, i)):
            return True
    return False
