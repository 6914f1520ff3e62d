"""The entropy over a hull: the mixtures q = w V of the rows of V, its members. In nats.

It is least at a member. It is greatest where no member's cross entropy -v . log q exceeds H(q), and
at any q the greatest of those bounds it from above, by Gibbs' inequality.

- The search mixes a trace of the uniform distribution into each member. That keeps log q finite,
  and can only raise an entropy, so the bound still holds.
- Over all weights w >= 0, sum(q - q log q) peaks at a multiple of the best mixture. So Newton's
  step needs no constraint on the sum: it minimises x A x / 2 - x . (1 + cross entropies - H) over
  x >= 0, with A = V diag(1 / q) V'. Lawson and Hanson's method solves that. It admits a member only
  if the others cannot stand in for it, so duplicates, and more members than classes, do no harm.
- A step that changes each q by the share d gains at least sum(q (d^2 + d - (1 + d) log(1 + d))),
  which is positive for d > -1. So there is no line search.
"""

cdef double HULL_GAP = 1e-9  # at which the search stops
cdef double UNIFORM_TRACE = 1e-12  # adds under 1e-10 to an entropy
# The most of itself that a probability may lose in a step. One near 0 takes many steps to recover.
cdef double STEEPEST_FALL = 0.9
cdef double LEAST_GAIN = 1e-11  # a member's slope, below which it may be rounding
cdef double LEAST_PIVOT_SHARE = 1e-13  # of the diagonal; a lesser pivot is rounding
cdef Py_ssize_t MOST_NEWTON_STEPS = 200  # ordinary hulls take about 5
cdef Py_ssize_t LONG_HULL = 10_000  # cells, from which a look for Ctrl-C costs under 1%

ctypedef struct HullShape:
    Py_ssize_t members
    Py_ssize_t width

ctypedef struct HullQuery:
    Row vertices  # one after another
    double unit

# The members in use in Newton's step, each in a slot.
ctypedef struct Support:
    Py_ssize_t count, capacity
    Py_ssize_t* members
    Py_ssize_t* slots  # by member; -1 if it has none
    double* weights
    double* solution  # the best weights, if they could be negative
    double* forward  # the targets, divided by the factor
    double** curvatures  # the rows of A
    double* factor  # of A on the support, by Cholesky, with reciprocals on the diagonal

ctypedef struct Ascent:
    Py_ssize_t members
    Py_ssize_t width
    Py_ssize_t stride  # the width, padded with zeros for `dot`
    double* vertices  # with the uniform trace
    double* weights
    double* point  # their mixture
    double* reciprocals  # of the point
    double* by_class  # working space
    double* targets  # by member: the linear term of Newton's step
    Support support


cdef inline Py_ssize_t rounded_up(Py_ssize_t size, Py_ssize_t multiple) noexcept nogil:
    return (size + multiple - 1) // multiple * multiple


cdef inline double dot(const double* x, const double* y, Py_ssize_t size) noexcept nogil:
    """For a multiple of 4. The lanes are joined after each chunk, which keeps the rounding low."""
    cdef double lanes[LANES]
    cdef double total = 0
    cdef Py_ssize_t i, j, blocks
    while size >= 4 * LANES:  # for fewer, joining the lanes costs more than they save
        blocks = min(size, <Py_ssize_t>CHUNK) // LANES
        for j in range(LANES):
            lanes[j] = 0
        for i in range(blocks):
            for j in range(LANES):
                lanes[j] += x[LANES * i + j] * y[LANES * i + j]
        total += ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + (
            (lanes[1] + lanes[5]) + (lanes[3] + lanes[7])
        )
        x, y, size = x + blocks * LANES, y + blocks * LANES, size - blocks * LANES
    for i in range(size // 4):
        total += (x[0] * y[0] + x[2] * y[2]) + (x[1] * y[1] + x[3] * y[3])
        x, y = x + 4, y + 4
    return total


cdef inline double chunked_sum(const double* x, Py_ssize_t size) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t start = 0
    while start < size:
        total += loops().sum(x + start, min(size - start, <Py_ssize_t>CHUNK))
        start += CHUNK
    return total


cdef double least_entropy_among(
    const double* points, Py_ssize_t count, Py_ssize_t width, Scratch* scratch
) noexcept nogil:
    cdef Mark before = mark(scratch)
    cdef Py_ssize_t i, size = count * width, padded = rounded_up(size, LANES)
    cdef double* terms = take(scratch, padded)
    cdef double least = INFINITY
    memcpy(terms, points, size * sizeof(double))
    for i in range(size, padded):
        terms[i] = 0
    loops().entropy_terms(terms, padded)
    for i in range(count):
        least = min(least, chunked_sum(terms + i * width, width))
    give_back(scratch, before)
    return max(least, 0.0)


cdef Support new_support(HullShape shape, Scratch* scratch) noexcept nogil:
    # At most `width` members are independent, and one more may come in to replace another.
    cdef Py_ssize_t i, capacity = min(shape.members, shape.width + 1)
    cdef Support support = Support(
        count=0, capacity=capacity, members=take_indices(scratch, capacity),
        slots=take_indices(scratch, shape.members), weights=take(scratch, capacity),
        solution=take(scratch, capacity), forward=take(scratch, capacity),
        curvatures=<double**>take_items(scratch, capacity, sizeof(double*)),
        factor=take(scratch, capacity * capacity),
    )
    cdef double* rows = take(scratch, capacity * shape.members)
    for i in range(capacity):
        support.curvatures[i] = rows + i * shape.members
    for i in range(shape.members):
        support.slots[i] = -1
    return support


cdef Ascent new_ascent(const double* vertices, HullShape shape, Scratch* scratch) noexcept nogil:
    """At the mean of the members."""
    cdef Py_ssize_t member, k, width = shape.width, stride = rounded_up(width, 4)
    cdef Ascent ascent = Ascent(
        members=shape.members, width=width, stride=stride,
        vertices=take(scratch, shape.members * stride), weights=take(scratch, shape.members),
        point=take(scratch, stride), reciprocals=take(scratch, stride),
        by_class=take(scratch, rounded_up(width, LANES)), targets=take(scratch, shape.members),
        support=new_support(shape, scratch),
    )
    cdef double kept = 1 - UNIFORM_TRACE, trace = UNIFORM_TRACE / width
    for member in range(shape.members):
        ascent.weights[member] = 1.0 / shape.members
        for k in range(width):
            ascent.vertices[member * stride + k] = kept * vertices[member * width + k] + trace
        for k in range(width, stride):
            ascent.vertices[member * stride + k] = 0
    for k in range(width, rounded_up(width, LANES)):
        ascent.by_class[k] = 0
    loops().utility_sums(ascent.weights, NULL, shape.members, ascent.vertices, stride, ascent.point)
    return ascent


cdef Bounds assess_point(const Ascent* ascent) noexcept nogil:
    """Its entropy, and the greatest cross entropy. Sets the reciprocals and the targets."""
    cdef Py_ssize_t member, k, stride = ascent.stride
    cdef double* surprises = ascent.by_class
    cdef double cross, entropy = 0, greatest = 0
    memcpy(surprises, ascent.point, ascent.width * sizeof(double))
    loops().entropy_terms(surprises, rounded_up(ascent.width, LANES))
    for k in range(ascent.width):
        ascent.reciprocals[k] = 1 / ascent.point[k]
        surprises[k] *= ascent.reciprocals[k]
    for member in range(ascent.members):
        cross = dot(ascent.vertices + member * stride, surprises, stride)
        ascent.targets[member] = cross
        entropy += ascent.weights[member] * cross
        greatest = max(greatest, cross)
    for member in range(ascent.members):
        ascent.targets[member] += 1 - entropy
    return Bounds(entropy, greatest)


cdef void find_curvatures(const Ascent* ascent, Py_ssize_t slot) noexcept nogil:
    """Those of the earlier slots are known."""
    cdef const Support* support = &ascent.support
    cdef Py_ssize_t other, k, member = support.members[slot], stride = ascent.stride
    cdef const double* own = ascent.vertices + member * stride
    cdef double* row = support.curvatures[slot]
    for k in range(ascent.width):
        ascent.by_class[k] = own[k] * ascent.reciprocals[k]
    for other in range(ascent.members):
        if 0 <= support.slots[other] < slot:
            row[other] = support.curvatures[support.slots[other]][member]
        else:
            row[other] = dot(ascent.vertices + other * stride, ascent.by_class, stride)


cdef void solve_support(const Ascent* ascent, Py_ssize_t first_changed) noexcept nogil:
    """Bring the factor up to date, and find the solution."""
    cdef const Support* support = &ascent.support
    cdef Py_ssize_t slot, i, j, member
    cdef double* row
    cdef const double* earlier
    cdef double entry, pivot, target, diagonal
    for slot in range(first_changed, support.count):
        row, member = support.factor + slot * support.capacity, support.members[slot]
        pivot = diagonal = support.curvatures[slot][member]
        target = ascent.targets[member]
        for i in range(slot):
            earlier = support.factor + i * support.capacity
            entry = support.curvatures[slot][support.members[i]]
            for j in range(i):
                entry -= row[j] * earlier[j]
            row[i] = entry = entry * earlier[i]
            pivot -= entry * entry
            target -= entry * support.forward[i]
        row[slot] = 1 / sqrt(max(pivot, LEAST_PIVOT_SHARE * diagonal))
        support.forward[slot] = target * row[slot]
    for slot in range(support.count - 1, -1, -1):
        entry = support.forward[slot]
        for i in range(support.count - 1, slot, -1):
            entry -= support.factor[i * support.capacity + slot] * support.solution[i]
        support.solution[slot] = entry * support.factor[slot * support.capacity + slot]


cdef void vacate(Support* support, Py_ssize_t slot) noexcept nogil:
    cdef double* spare_row = support.curvatures[slot]
    cdef Py_ssize_t i
    support.slots[support.members[slot]] = -1
    support.count -= 1
    for i in range(slot, support.count):
        support.members[i], support.weights[i] = support.members[i + 1], support.weights[i + 1]
        support.curvatures[i] = support.curvatures[i + 1]
        support.slots[support.members[i]] = i
    support.curvatures[support.count] = spare_row


cdef Py_ssize_t approach_solution(Support* support) noexcept nogil:
    """Move the weights towards it. Returns the slot whose weight reaches 0 first, or -1."""
    cdef Py_ssize_t slot, blocking = -1
    cdef double reach, share = 1
    for slot in range(support.count):
        if support.solution[slot] < 0:
            reach = support.weights[slot] / (support.weights[slot] - support.solution[slot])
            if reach <= share:
                blocking, share = slot, reach
    for slot in range(support.count):
        support.weights[slot] = max(
            (1 - share) * support.weights[slot] + share * support.solution[slot], 0.0
        )
    return blocking


cdef Py_ssize_t steepest_outsider(const Ascent* ascent) noexcept nogil:
    """The member that gains most by joining the support, or -1."""
    cdef const Support* support = &ascent.support
    cdef Py_ssize_t member, slot, steepest = -1
    cdef double slope, greatest = LEAST_GAIN
    for member in range(ascent.members):
        if support.slots[member] < 0:
            slope = ascent.targets[member]
            for slot in range(support.count):
                slope -= support.weights[slot] * support.curvatures[slot][member]
            if slope > greatest:
                steepest, greatest = member, slope
    return steepest


cdef inline bint hull_is_stopping(const Ascent* ascent) noexcept nogil:
    return ascent.members * ascent.width > LONG_HULL and stopping()


cdef void find_newton_weights(Ascent* ascent) noexcept nogil:
    """Starts from the support of the step before. A poor answer only costs further steps."""
    cdef Support* support = &ascent.support
    cdef Py_ssize_t _, slot, member, changed = 0
    for slot in range(support.count):
        if hull_is_stopping(ascent):
            return
        find_curvatures(ascent, slot)
    for _ in range(10 * support.capacity + 20):
        solve_support(ascent, changed)
        changed = approach_solution(support)
        if changed >= 0:
            vacate(support, changed)
            continue
        member = steepest_outsider(ascent)
        if member < 0 or support.count == support.capacity or hull_is_stopping(ascent):
            return
        changed = support.count
        support.count += 1
        support.members[changed], support.slots[member] = member, changed
        support.weights[changed] = 0
        find_curvatures(ascent, changed)


cdef void take_newton_step(const Ascent* ascent) noexcept nogil:
    cdef const Support* support = &ascent.support
    cdef double* goal = ascent.by_class
    cdef Py_ssize_t i
    cdef double least_ratio = 1, total = 0
    loops().utility_sums(
        support.weights, <const ptrdiff_t*>support.members, support.count, ascent.vertices,
        ascent.stride, goal,
    )
    for i in range(ascent.width):
        least_ratio = min(least_ratio, goal[i] * ascent.reciprocals[i])
    for i in range(support.count):
        total += support.weights[i]
    cdef double share = STEEPEST_FALL / max(1 - least_ratio, STEEPEST_FALL)
    cdef double scale = 1 / (1 - share + share * total)
    cdef double of_old = (1 - share) * scale, of_new = share * scale
    for i in range(ascent.members):
        ascent.weights[i] *= of_old
    for i in range(support.count):
        ascent.weights[support.members[i]] += of_new * support.weights[i]
    for i in range(ascent.width):
        ascent.point[i] = of_old * ascent.point[i] + of_new * goal[i]


cdef Bounds flatten_hull(
    const double* vertices, HullShape shape, double* point, Scratch* scratch
) noexcept nogil:
    """Find the mixture of greatest entropy. Returns bounds on that entropy, but for the trace."""
    cdef Ascent ascent = new_ascent(vertices, shape, scratch)
    cdef Bounds found = assess_point(&ascent)
    cdef Py_ssize_t _
    for _ in range(MOST_NEWTON_STEPS):
        if found.upper - found.lower <= HULL_GAP or hull_is_stopping(&ascent):
            break
        find_newton_weights(&ascent)
        take_newton_step(&ascent)
        found = assess_point(&ascent)
    loops().utility_sums(ascent.weights, NULL, shape.members, vertices, shape.width, point)
    return found


cdef void flattest_mixture_item(Item* item) noexcept nogil:
    cdef const Row* vertices = <Row*>item.inputs
    cdef HullShape shape = (<HullShape*>item.context)[0]
    cdef Bounds found = flatten_hull(vertices.values, shape, only_output(item), item.scratch)
    if not (found.upper - found.lower <= HULL_GAP or stopping()):
        give_up("the search for the mixture of greatest entropy")


cdef void hull_entropy_item(Item* item) noexcept nogil:
    cdef const HullQuery* query = <HullQuery*>item.inputs
    cdef const BracketsOut* out = <BracketsOut*>item.outputs
    cdef HullShape shape = (<HullShape*>item.context)[0]
    cdef const double* vertices = query.vertices.values
    cdef double* point = take(item.scratch, shape.width)
    cdef double least = least_entropy_among(vertices, shape.members, shape.width, item.scratch)
    cdef double bound = flatten_hull(vertices, shape, point, item.scratch).upper
    cdef double most = max(least_entropy_among(point, 1, shape.width, item.scratch), least)
    # As a share of 1 + H: half an ulp for each addition in the longest chain, and to spare.
    cdef double rounding = DBL_EPSILON * (64 + shape.members + shape.width // CHUNK)
    out.inner.lower[0], out.inner.upper[0] = least / query.unit, most / query.unit
    out.outer.lower[0] = max(least - rounding * (1 + least), 0.0) / query.unit
    out.outer.upper[0] = (max(bound, most) + rounding * (1 + most)) / query.unit


cdef search_hulls(ItemKernel kernel, vertices, tuple numbers, tuple outputs):
    *batch_axes, members, width = vertices.shape
    cdef HullShape shape = HullShape(members=members, width=width)
    cdef Batch batch = Batch((vertices.reshape(*batch_axes, members * width),), numbers, outputs)
    batch.context = &shape
    return batch.by_items(kernel, 1000 + members * width * (5.0 + min(members, width)))


def flattest_mixture(vertices):
    """The distribution of greatest entropy, for vertices of shape (..., members, K)."""
    return search_hulls(flattest_mixture_item, vertices, (), (last_axis(vertices),))


def hull_entropy(vertices, double unit):
    """The least and the greatest entropy found, and then two that no mixture passes."""
    return search_hulls(hull_entropy_item, vertices, (unit,), (None,) * 4)
