"""Closes the gap by fixing rows at their vertices, the box with the least bound first.

The extremes lie at vertices, and a fixed row cannot choose by context. The row to fix is the one
that gained most from doing so. Where that explains little of the gap, a better member is sought.
"""

# On the least ratio. A member attains the one, and none is below the other.
ctypedef struct Ends:
    double attained
    double bound

# Branching may spend `work` on any gap above the tolerance. One above `small_gap` may have up to
# `wide_work`, in proportion to its square until that reaches `wide_gap`.
ctypedef struct Effort:
    double tolerance, work
    double small_gap, wide_gap, wide_work
    Py_ssize_t steps

# It fixes one row more than its parent does. Box 0 fixes none.
ctypedef struct Box:
    int parent
    int row
    CredalRow fixed
    CredalRow whole

ctypedef struct Search:
    Workspace* space
    Pool pool
    Box* boxes
    Py_ssize_t count, room
    Heap open
    double* regrets
    double start  # the work done before
    double closed  # the least bound of the boxes that are done with


cdef inline double as_probability(double odds) noexcept nogil:
    return 1 / (1 + 1 / odds)


cdef inline double gap_of(Ends ends) noexcept nogil:
    return as_probability(ends.attained) - as_probability(ends.bound)


cdef inline double work_for(Effort effort, Ends ends) noexcept nogil:
    cdef double gap = gap_of(ends), share = min(gap / effort.wide_gap, 1.0)
    if not gap > effort.tolerance:
        return 0
    return max(effort.work, effort.wide_work * share * share if gap > effort.small_gap else 0)


cdef void set_rows(Search* search, int box, bint is_fixed) noexcept nogil:
    cdef const Box* own
    while box:
        own = search.boxes + box
        search.space.rows[own.row] = own.fixed if is_fixed else own.whole
        search.space.has_likelihoods, box = False, own.parent


cdef int add_box(Search* search, Box box, double bound) except -1 nogil:
    if search.count == search.room:
        search.boxes = <Box*>enlarged(&search.pool, search.boxes, search.count, sizeof(Box))
        search.room = 2 * search.count + 8
    search.boxes[search.count] = box
    search.count += 1
    return push(&search.pool, &search.open, Ranked(bound, search.count - 1, 0))


cdef inline double level_to_close(double attained, double tolerance) noexcept nogil:
    """The odds of a probability that is half the tolerance less."""
    cdef double above = 1 / (1 + attained) + tolerance / 2
    return min(max(as_probability(attained) - tolerance / 2, 0.0) / above, attained)


cdef int worst_row(Search* search, double* total) noexcept nogil:
    """The row to branch on, or -1. If rounding hides every regret, any row that is not fixed."""
    cdef Py_ssize_t row, found = -1
    cdef double regret, greatest = -1
    total[0] = 0
    for row in range(search.space.layout.rows):
        regret = search.regrets[row] if search.regrets[row] > 0 else 0
        total[0] += regret
        if regret > greatest and vertex_numbers(search.space.rows + row) > 1:
            found, greatest = row, regret
    return found


cdef int divide_box(Search* search, Ranked box, int row, double level) except -1 nogil:
    """The rows are those of the box."""
    cdef Workspace* space = search.space
    cdef Box child = Box(parent=box.item, row=row, fixed=space.rows[row], whole=space.rows[row])
    cdef double* vertex = doubles(&search.pool, child.whole.states)
    cdef Py_ssize_t number
    cdef double bound
    child.fixed.spare = 0
    if child.whole.kind != RowKind.SCALAR:
        child.fixed.kind = RowKind.SIMPLEX
    for number in range(vertex_numbers(&child.whole)):
        if not vertex_at(&child.whole, number, vertex):
            continue
        child.fixed.lower = child.fixed.upper = vertex
        space.rows[row], space.has_likelihoods = child.fixed, False
        bound = prove(space, level, box.key)
        if bound >= level * (1 - 5 * space.layout.relaxed.rounding):
            search.closed = min(search.closed, bound)
        else:
            add_box(search, child, bound)
            vertex = doubles(&search.pool, child.whole.states)
    space.rows[row], space.has_likelihoods = child.whole, False
    return 0


cdef int explore(Search* search, Ranked box, Effort effort, Ends* ends) except -1 nogil:
    cdef Workspace* space = search.space
    cdef double regret, found, level = level_to_close(ends.attained, effort.tolerance)
    cdef double rounding = 2 * space.layout.relaxed.rounding
    if try_level(space, level * (1 - rounding)) == INFINITY:
        search.closed = min(search.closed, max(level * (1 - 2 * rounding), box.key))
        return 0
    find_regrets(space, search.regrets)
    cdef int row = worst_row(search, &regret)
    if not box.item or not regret > 0.7:
        evaluate(space)
        found = descend(space, space.work + 10 * space.layout.precise.cells)
        if found < ends.attained * (1 - 1e-9):
            ends.attained = found
            return push(&search.pool, &search.open, box)
    cdef double cost = vertex_numbers(
        space.rows + row
    ) * space.layout.relaxed.cells if row >= 0 else 0
    if row >= 0 and space.rows[row].kind == RowKind.INTERVALS:  # few of its numbers are vertices
        cost /= space.rows[row].states
    if row < 0 or space.work + cost > search.start + work_for(effort, ends[0]):
        search.closed = min(search.closed, prove(space, level, box.key))
        return 0
    return divide_box(search, box, row, level)


cdef int branch(Workspace* space, Effort effort, Ends* ends) except -1 nogil:
    cdef Search search = Search(
        space=space, pool=Pool(NULL, NULL, 0), boxes=NULL, count=0, room=0, open=Heap(NULL, 0, 0),
        regrets=NULL, start=space.work, closed=INFINITY,
    )
    cdef Ranked box
    try:
        search.regrets = doubles(&search.pool, space.layout.rows)
        add_box(&search, Box(parent=0, row=0, fixed=space.rows[0], whole=space.rows[0]), ends.bound)
        while effort.steps and search.open.count and search.open.entries[0].key < search.closed:
            if space.work - search.start >= work_for(effort, ends[0]) or stopping():
                break
            box, effort.steps = pop(&search.open), effort.steps - 1
            set_rows(&search, box.item, True)
            explore(&search, box, effort, ends)
            set_rows(&search, box.item, False)
            ends.bound = min(
                search.closed, search.open.entries[0].key if search.open.count else INFINITY
            )
    finally:
        release(&search.pool)
    return 0
