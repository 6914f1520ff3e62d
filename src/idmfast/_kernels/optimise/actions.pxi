"""Choosing among actions, when a row of mass is fixed and a further mass s is free to move.

For an IDM the row is the counts, and s can go anywhere. For probability intervals the row is the
lower bounds, and each category has room for only so much of s. Expected utilities are held times
the whole mass, and a tie keeps both actions.

Plain vector sums settle every action that is clear of the bar by more than the worst case of
their rounding. Only the others are scored with compensated sums, so the result is as if all were.
"""

cdef double ROUNDING = 1e-15  # of a utility and its product with a count, relatively: a few ulps
# From so many sets of intervals on, sorting each action's utilities once beats selecting in each.
cdef Py_ssize_t SORT_FROM = 8

cpdef enum Rule:
    MAXIMALITY
    INTERVAL_DOMINANCE
    MAXIMIN
    MAXIMAX

ctypedef struct Problem:
    const double* utilities
    const double* by_category  # the same, transposed
    const double* worst
    const double* best
    const Py_ssize_t* order  # of each action's categories, by rising utility; may be NULL
    double largest  # in size, of all utilities
    Py_ssize_t actions
    Py_ssize_t width
    Rule rule
    bint limited

# One member of the batch. The arrays from `rough` on have an entry for each action.
ctypedef struct Model:
    const Problem* problem
    Row row
    double s
    const double* room  # NULL if s can go anywhere
    double* gains
    double* taken
    double* scratch
    double margin  # exceeds the error and the doubt of any difference of two rough bounds
    double* rough  # the utility summed over the row
    const double* worst  # times `unit`, roughly what the free mass adds at worst
    const double* best
    double unit
    double* sums  # precise, once scored
    double* doubts  # how far the rounding of the inputs could move the bounds
    Py_ssize_t* listed


cdef double least_gain(const Model* model, const double* up, const double* down) noexcept nogil:
    """The least that the free mass earns from the utilities up - down. NULL stands for zeros."""
    cdef DoubleDouble total = widen(0)
    cdef Py_ssize_t k, width = model.row.width
    for k in range(width):
        model.gains[k] = (up[k] if up else 0) - (down[k] if down else 0)
    allot(model.gains, model.room, width, widen(model.s), model.taken, model.scratch)
    for k in range(width):
        accumulate(&total, model.taken[k] * model.gains[k])
    return rounded(total)


cdef inline const double* utilities_of(const Model* model, Py_ssize_t action) noexcept nogil:
    return model.problem.utilities + action * model.row.width


cdef inline void score(const Model* model, Py_ssize_t action) noexcept nogil:
    cdef const double* own = utilities_of(model, action)
    cdef const Problem* problem = model.problem
    cdef Row row = model.row
    cdef Py_ssize_t i
    cdef DoubleDouble total = widen(0)
    cdef double term, size = model.s * max(fabs(problem.worst[action]), fabs(problem.best[action]))
    if model.room:  # s is what rounded bounds leave of 1, so it has the rounding of 1
        size = 0
        for i in range(row.width):
            if model.room[i]:
                size = max(size, fabs(own[i]))
    for i in range(row.size):
        term = row.values[i] * own[column_at(row, i)]
        accumulate(&total, term)
        size += fabs(term)
    model.sums[action], model.doubts[action] = rounded(total), ROUNDING * size


cdef inline double free_part(const Model* model, Py_ssize_t action, bint at_best) noexcept nogil:
    """What the free mass adds to an action's utility, at worst or at best."""
    if not model.room:
        return model.s * (model.problem.best if at_best else model.problem.worst)[action]
    cdef const double* own = utilities_of(model, action)
    return -least_gain(model, NULL, own) if at_best else least_gain(model, own, NULL)


cdef const double* rough_free_parts(const Model* model, bint at_best, double* out) noexcept nogil:
    """For limited room, which the free mass fills in the order of the utilities."""
    cdef const Problem* problem = model.problem
    cdef Py_ssize_t action, i, k, width = problem.width
    cdef double left, taken, total
    for action in range(problem.actions):
        if not problem.order:
            out[action] = free_part(model, action, at_best)
            continue
        left, total = model.s, 0
        for i in range(width):
            k = problem.order[action * width + (width - 1 - i if at_best else i)]
            taken = min(model.room[k], left)
            left -= taken
            total += taken * problem.utilities[action * width + k]
        out[action] = total
    return out


cdef Py_ssize_t model_scratch(const Problem* problem) noexcept:
    cdef Py_ssize_t width = problem.width if problem.limited else 0
    return 7 * problem.actions + 2 * width + allot_scratch(width)


cdef inline void read_model(Item* item, Arena* space, Model* model) noexcept nogil:
    cdef const Problem* problem = <Problem*>item.context
    cdef Py_ssize_t i, actions = problem.actions
    cdef double mass = item.numbers[0]
    model.problem, model.row, model.s, model.room = problem, item.rows[0], item.numbers[0], NULL
    model.sums = take(space, actions)
    model.doubts = take(space, actions)
    model.listed = <Py_ssize_t*>take(space, actions)
    for i in range(model.row.size):
        mass += model.row.values[i]
    # A sum of n terms errs by at most n half-ulps of their size, in any order.
    model.margin = DBL_MIN + mass * problem.largest * (
        8 * ROUNDING + 4 * model.row.size * DBL_EPSILON
    )
    model.rough = take(space, actions)
    loops().utility_sums(
        model.row.values, <const ptrdiff_t*>model.row.columns, model.row.size, problem.by_category,
        actions, model.rough,
    )
    model.worst, model.best, model.unit = problem.worst, problem.best, model.s
    if problem.limited:
        model.room, model.unit = item.rows[1].values, 1
        model.gains = take(space, problem.width)
        model.taken = take(space, problem.width)
        model.scratch = take(space, allot_scratch(problem.width))
        if problem.rule != MAXIMAX:
            model.worst = rough_free_parts(model, False, take(space, actions))
        if problem.rule != MAXIMIN:
            model.best = rough_free_parts(model, True, take(space, actions))


cdef inline double rough_bound(const Model* model, Py_ssize_t action, bint at_best) noexcept nogil:
    return model.rough[action] + model.unit * (model.best if at_best else model.worst)[action]


cdef inline double precise_bound(
    const Model* model, Py_ssize_t action, bint at_best
) noexcept nogil:
    score(model, action)
    return model.sums[action] + free_part(model, action, at_best)


cdef double precise_bar(const Model* model, double floor, bint at_best) noexcept nogil:
    """The least that the greatest bound can be. Rough bounds below `floor` are not it."""
    cdef double bound, bar = -INFINITY
    cdef Py_ssize_t action
    for action in range(model.problem.actions):
        if rough_bound(model, action, at_best) >= floor:
            bound = precise_bound(model, action, at_best)
            bar = max(bar, bound - model.doubts[action])
    return bar


cdef inline void meet_bar(const Model* model, unsigned char* kept) noexcept nogil:
    """Keep the actions with a bound that reaches the greatest of all lower, or upper, bounds."""
    cdef Py_ssize_t action, actions = model.problem.actions
    cdef Rule rule = model.problem.rule
    cdef bint best_sets_bar = rule == MAXIMAX, best_meets_bar = rule != MAXIMIN
    cdef double bound, bar = loops().greatest_bound(
        model.rough, model.best if best_sets_bar else model.worst, model.unit, actions
    )
    cdef double floor = bar - model.margin, ceiling = bar + model.margin
    cdef Py_ssize_t close = loops().flag_bounds(
        model.rough, model.best if best_meets_bar else model.worst, model.unit, actions, floor,
        ceiling, kept,
    )
    if close <= (best_sets_bar == best_meets_bar):  # the bound that sets the bar also meets it
        return
    bar = precise_bar(model, floor, best_sets_bar)
    for action in range(actions):
        if kept[action] and rough_bound(model, action, best_meets_bar) <= ceiling:
            bound = precise_bound(model, action, best_meets_bar)
            kept[action] = bound + model.doubts[action] >= bar


cdef inline bint beats(const Model* model, Py_ssize_t rival, Py_ssize_t action) noexcept nogil:
    """Under every prior. Then both its bounds are the greater, which is quicker to refute."""
    cdef double lead = model.sums[rival] - model.sums[action]
    cdef double least_rise = min(
        model.worst[rival] - model.worst[action], model.best[rival] - model.best[action]
    )
    if rival == action or lead + model.unit * least_rise < -model.margin:
        return False
    cdef const double* winner = utilities_of(model, rival)
    cdef const double* loser = utilities_of(model, action)
    cdef Py_ssize_t k
    lead = lead - model.doubts[rival] - model.doubts[action]
    if model.room:
        return lead + least_gain(model, winner, loser) > 0
    for k in range(model.row.width):
        if lead + model.s * (winner[k] - loser[k]) <= 0:
            return False
    return True


cdef void drop_beaten(const Model* model, unsigned char* kept) noexcept nogil:
    """Beating is transitive, so only actions still kept need be tried as rivals."""
    cdef Py_ssize_t* listed = model.listed
    cdef Py_ssize_t action, rival, i = 0, count = 0
    for action in range(model.problem.actions):
        listed[count] = action
        count += kept[action]
    for rival in range(count):
        score(model, listed[rival])
        if rough_bound(model, listed[rival], False) > rough_bound(model, listed[0], False):
            listed[0], listed[rival] = listed[rival], listed[0]  # the likeliest winner goes first
    cdef bint is_long = count > 100 or (model.room != NULL and model.row.width > 1000)
    while i < count and not (is_long and stopping()):
        for rival in range(count):
            if beats(model, listed[rival], listed[i]):
                count -= 1
                kept[listed[i]], listed[i] = False, listed[count]
                break
        else:
            i += 1


cdef void choose_item(Item* item) noexcept nogil:
    cdef Arena space = Arena(item.old_scratch)
    cdef Model model
    read_model(item, &space, &model)
    meet_bar(&model, <unsigned char*>item.out[0])
    if model.problem.rule == MAXIMALITY:
        drop_beaten(&model, <unsigned char*>item.out[0])


cdef void scores_item(Item* item) noexcept nogil:
    cdef Arena space = Arena(item.old_scratch)
    cdef Model model
    cdef Py_ssize_t action
    read_model(item, &space, &model)
    cdef unsigned char* kept = <unsigned char*>take(&space, model.problem.actions)
    meet_bar(&model, kept)
    drop_beaten(&model, kept)
    for action in range(model.problem.actions):
        item.out[0][action] = model.sums[action] if kept[action] else -INFINITY
        item.out[1][action] = model.doubts[action] if kept[action] else 0


cdef void tabulate(Problem* problem, double* space) noexcept nogil:
    """Fill in what the problem derives from its utilities."""
    cdef Py_ssize_t action, k, actions = problem.actions
    cdef Arena arena = Arena(space)
    cdef double* worst = take(&arena, actions)
    cdef double* best = take(&arena, actions)
    cdef double* by_category = take(&arena, actions * problem.width)
    cdef double utility, least, most
    for action in range(actions):
        least, most = INFINITY, -INFINITY
        for k in range(problem.width):
            utility = problem.utilities[action * problem.width + k]
            least, most = min(utility, least), max(utility, most)
            by_category[k * actions + action] = utility
        worst[action], best[action] = least, most
        problem.largest = max(problem.largest, most, -least)
    problem.worst, problem.best, problem.by_category = worst, best, by_category


cdef run(ItemKernel kernel, tuple outputs, rows, s, room, utilities, Rule rule):
    cdef list held = []
    actions, width = utilities.shape
    cdef Problem problem = Problem(
        utilities=<double*>contents(utilities, cnp.NPY_DOUBLE, held), by_category=NULL, worst=NULL,
        best=NULL, order=NULL, largest=0, actions=actions, width=width, rule=rule,
        limited=room is not None,
    )
    tables = np.empty(actions * (width + 2))
    cdef double* space = <double*>cnp.PyArray_DATA(tables)
    with nogil:
        tabulate(&problem, space)
    if problem.limited and room.size >= SORT_FROM * width:
        problem.order = <Py_ssize_t*>contents(utilities.argsort(-1), cnp.NPY_INTP, held)
    cdef Batch batch = Batch((rows, room) if problem.limited else (rows,), (s,), outputs)
    batch.context, batch.scratch = &problem, model_scratch(&problem)
    cdef double length = row_length(rows)
    cdef double action_ns = 0.5 + length * (2 if problem.limited else 0.1)
    if rule == MAXIMALITY:
        action_ns += length + actions * (5 * length if problem.limited else 1)
    return batch.by_items(kernel, 40 + length + actions * action_ns)


def choose(rows, s, room, utilities, Rule rule):
    """Per action, whether the rule keeps it."""
    actions = len(utilities)
    words = (actions + 7) // 8  # a batch's outputs are doubles, and each holds eight flags
    return run(choose_item, (words,), rows, s, room, utilities, rule).view(np.bool_)[..., :actions]


def maximal_scores(rows, s, room, utilities):
    """Per action: its utility summed over the row, or -inf if it is not maximal; and the doubt."""
    return run(scores_item, (len(utilities),) * 2, rows, s, room, utilities, MAXIMALITY)
