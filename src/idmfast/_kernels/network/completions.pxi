"""The intervals of a table that hold every completion of its incomplete cases.

They need the weight of each case added to every cell that it could belong to.

Sorted cases form a tree, by their state on one axis after another. Those that lack an axis add
the same to each of its slices. If they reach few cells, each case is added to those. Otherwise
their one slice is worked out once, in spare space, and added to all. So the time is within a
constant of the number of completions, and far less where cases share them. The spare slices are
together smaller than the table.
"""

# Adding to one scattered cell takes about as long as adding to so many in a row.
cdef double SCATTER_COST = 4
# Smaller blocks are done before Ctrl-C could matter.
cdef Py_ssize_t LONG_BLOCK = 4096

ctypedef struct Job:
    const Py_ssize_t* cases  # by case and axis, sorted, with -1 for a missing state
    const double* weights
    const Py_ssize_t* shape
    const Py_ssize_t* strides  # in cells
    Py_ssize_t count, axes
    double* table


cdef inline Py_ssize_t state_of(const Job* job, Py_ssize_t case, Py_ssize_t axis) noexcept nogil:
    return job.cases[case * job.axes + axis]


cdef bint reach_few_cells(
    const Job* job, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t axis
) noexcept nogil:
    """Whether scattering these cases over the axes from this one on is the quicker way."""
    cdef double cells, left = job.shape[axis] * job.strides[axis] / SCATTER_COST
    cdef Py_ssize_t case, later
    for case in range(start, stop):
        cells = 1
        for later in range(axis, job.axes):
            cells *= job.shape[later] if state_of(job, case, later) < 0 else 1
        left -= cells
        if left < 0:
            return False
    return True


cdef void scatter(const Job* job, Py_ssize_t case, Py_ssize_t axis, double* block) noexcept nogil:
    cdef Py_ssize_t state
    while axis < job.axes and state_of(job, case, axis) >= 0:
        block += state_of(job, case, axis) * job.strides[axis]
        axis += 1
    if axis == job.axes:
        block[0] += job.weights[case]
        return
    for state in range(job.shape[axis]):
        scatter(job, case, axis + 1, block + state * job.strides[axis])


cdef void add_cases(
    const Job* job, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t axis, double* block, double* spare
) noexcept nogil:
    """For cases that agree on the earlier axes. `block` has the axes from this one on."""
    cdef Py_ssize_t case, cell, end, state, stride
    if axis == job.axes:
        for case in range(start, stop):
            block[0] += job.weights[case]
        return
    stride = job.strides[axis]
    while start < stop and not (stride >= LONG_BLOCK and stopping()):
        state, end = state_of(job, start, axis), start + 1
        while end < stop and state_of(job, end, axis) == state:
            end += 1
        if state >= 0 or job.shape[axis] == 1:
            add_cases(job, start, end, axis + 1, block + max(state, 0) * stride, spare)
        elif reach_few_cells(job, start, end, axis):
            for case in range(start, end):
                scatter(job, case, axis, block)
        else:
            memset(spare, 0, stride * sizeof(double))
            add_cases(job, start, end, axis + 1, spare, spare + stride)
            for state in range(job.shape[axis]):
                for cell in range(stride):
                    block[state * stride + cell] += spare[cell]
        start = end


cdef bint spread_task(void* context, Py_ssize_t _, Py_ssize_t stop, Scratch* own) noexcept nogil:
    cdef double* spare = <double*>own.kept
    cdef const Job* job = <Job*>context
    add_cases(job, 0, job.count, 0, job.table, spare)
    return False


def spread(cases, weights, shape):
    """A table of this shape, from one or more cases: rows of states, with -1 for a missing one."""
    order = np.lexsort(cases.T[::-1].astype(np.min_scalar_type(-max(shape))))
    table = np.zeros(shape)
    cdef const Py_ssize_t[:, ::1] states = np.ascontiguousarray(cases[order], np.intp)
    cdef const double[::1] amounts = weights[order]
    cdef const Py_ssize_t[::1] sizes = np.array(shape, np.intp)
    cdef const Py_ssize_t[::1] strides = table.size // np.cumprod(sizes)
    cdef double[::1] cells = table.reshape(-1)
    cdef Job job = Job(
        cases=&states[0, 0], weights=&amounts[0], shape=&sizes[0], strides=&strides[0],
        count=len(order), axes=len(shape), table=&cells[0],
    )
    run_parallel(spread_task, &job, 1, 10.0 * (table.size + cases.size), table.size)
    return table


cdef void intervals_item(Item* item) noexcept nogil:
    cdef const double* counts = item.rows[0].values
    cdef const double* named = item.rows[1].values
    cdef Py_ssize_t k, size = item.rows[0].size
    cdef double free = item.numbers[0] + named[size], total = free, all_named = 0
    for k in range(size):
        total += counts[k]
        all_named += named[k]
    for k in range(size):
        item.out[0][k] = counts[k] / (total + (all_named - named[k]))
        item.out[1][k] = min((counts[k] + named[k] + free) / (total + named[k]), 1)
    tighten_row(item.out[0], item.out[1], size)


def intervals(counts, possible, s):
    """A state is least likely if every case that could speak against it does, and none for it.

    `possible` has the weight of the cases that each row could have: by state, and then without one.
    """
    width = counts.shape[counts.ndim - 1]
    return Batch((counts, possible), (s,), (width, width)).by_items(intervals_item, 15 * width)
