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
    E_ADMISSIBILITY  # needs the games of mixtures.pxi, unless the actions are the categories

# Where the free mass goes, which gives an action's lower bound or its upper one.
cdef enum Outlook:
    AT_WORST
    AT_BEST

# What all members of the batch share.
ctypedef struct Decision:
    const double* utilities
    const double* by_category  # the same, transposed
    const double* worst  # of each action
    const double* best
    const double* sizes  # of each action, if its utilities are rounded sums; or NULL
    const Py_ssize_t* order  # of each action's categories, by rising utility; may be NULL
    double largest  # in size, of all utilities
    Py_ssize_t actions
    Py_ssize_t width
    Rule rule
    bint limited  # whether the inputs are a LimitedMass, and not a FreeMass

ctypedef struct FreeMass:
    Row row
    double s

ctypedef struct LimitedMass:
    Row row
    Row room
    double s

ctypedef struct ScoresOut:
    double* sums
    double* doubts

# One member of the batch. The arrays from `rough` on have an entry for each action.
ctypedef struct Belief:
    const Decision* decision
    Row row
    double s
    const double* room  # NULL if s can go anywhere
    double* gains  # by category, for `least_gain`
    double* taken
    Scratch* scratch
    double margin  # exceeds the error and the doubt of any difference of two rough bounds
    double* rough  # the utility summed over the row
    const double* worst  # times `unit`, roughly what the free mass adds at worst
    const double* best
    double unit
    double* sums  # precise, once scored
    double* doubts  # how far the rounding of the inputs could move the bounds


cdef double least_gain(const Belief* belief, const double* up, const double* down) noexcept nogil:
    """The least that the free mass earns from the utilities up - down. NULL stands for zeros."""
    cdef DoubleDouble total = widen(0)
    cdef Py_ssize_t k, width = belief.row.width
    for k in range(width):
        belief.gains[k] = (up[k] if up else 0) - (down[k] if down else 0)
    allot(belief.gains, belief.room, width, widen(belief.s), belief.taken, belief.scratch)
    for k in range(width):
        accumulate(&total, belief.taken[k] * belief.gains[k])
    return rounded(total)


cdef inline const double* utilities_of(const Belief* belief, Py_ssize_t action) noexcept nogil:
    return belief.decision.utilities + action * belief.row.width


cdef inline void score(const Belief* belief, Py_ssize_t action) noexcept nogil:
    cdef const double* own = utilities_of(belief, action)
    cdef const Decision* decision = belief.decision
    cdef Row row = belief.row
    cdef Py_ssize_t i
    cdef DoubleDouble total = widen(0)
    cdef double term
    cdef double size = belief.s * max(fabs(decision.worst[action]), fabs(decision.best[action]))
    if decision.sizes:
        size = belief.s * decision.sizes[action]
    elif belief.room:  # s is what rounded bounds leave of 1, so it has the rounding of 1
        size = 0
        for i in range(row.width):
            if belief.room[i]:
                size = max(size, fabs(own[i]))
    for i in range(row.size):
        term = row.values[i] * own[column_at(row, i)]
        accumulate(&total, term)
        size += fabs(term)
    belief.sums[action], belief.doubts[action] = rounded(total), ROUNDING * size


cdef inline double free_part(
    const Belief* belief, Py_ssize_t action, Outlook outlook
) noexcept nogil:
    """What the free mass adds to an action's utility, at worst or at best."""
    cdef const Decision* decision = belief.decision
    if not belief.room:
        return belief.s * (decision.best if outlook == AT_BEST else decision.worst)[action]
    cdef const double* own = utilities_of(belief, action)
    return -least_gain(belief, NULL, own) if outlook == AT_BEST else least_gain(belief, own, NULL)


cdef const double* rough_free_parts(const Belief* belief, Outlook outlook) noexcept nogil:
    """For limited room, which the free mass fills in the order of the utilities."""
    cdef const Decision* decision = belief.decision
    cdef Py_ssize_t action, i, k, width = decision.width
    cdef double* parts = take(belief.scratch, decision.actions)
    cdef double left, taken, total
    for action in range(decision.actions):
        if not decision.order:
            parts[action] = free_part(belief, action, outlook)
            continue
        left = belief.s
        total = 0
        for i in range(width):
            k = decision.order[action * width + (width - 1 - i if outlook == AT_BEST else i)]
            taken = min(belief.room[k], left)
            left -= taken
            total += taken * decision.utilities[action * width + k]
        parts[action] = total
    return parts


cdef inline void read_belief(const Item* item, Belief* belief) noexcept nogil:
    cdef const Decision* decision = <Decision*>item.context
    cdef const FreeMass* free = <FreeMass*>item.inputs
    cdef const LimitedMass* limited = <LimitedMass*>item.inputs
    cdef Py_ssize_t i, actions = decision.actions
    belief.decision = decision
    belief.scratch = item.scratch
    if decision.limited:
        belief.row, belief.room, belief.s = limited.row, limited.room.values, limited.s
    else:
        belief.row, belief.room, belief.s = free.row, NULL, free.s
    belief.sums = take(item.scratch, actions)
    belief.doubts = take(item.scratch, actions)
    cdef double mass = belief.s
    for i in range(belief.row.size):
        mass += belief.row.values[i]
    # A sum of n terms errs by at most n half-ulps of their size, in any order.
    belief.margin = DBL_MIN + mass * decision.largest * (
        8 * ROUNDING + 4 * belief.row.size * DBL_EPSILON
    )
    belief.rough = take(item.scratch, actions)
    loops().utility_sums(
        belief.row.values, <const ptrdiff_t*>belief.row.columns, belief.row.size,
        decision.by_category, actions, belief.rough,
    )
    belief.worst, belief.best, belief.unit = decision.worst, decision.best, belief.s
    if decision.limited:
        belief.unit = 1
        belief.gains = take(item.scratch, decision.width)
        belief.taken = take(item.scratch, decision.width)
        if decision.rule != MAXIMAX:
            belief.worst = rough_free_parts(belief, AT_WORST)
        if decision.rule != MAXIMIN:
            belief.best = rough_free_parts(belief, AT_BEST)


cdef inline const double* free_parts(const Belief* belief, Outlook outlook) noexcept nogil:
    return belief.best if outlook == AT_BEST else belief.worst


cdef inline double rough_bound(
    const Belief* belief, Py_ssize_t action, Outlook outlook
) noexcept nogil:
    return belief.rough[action] + belief.unit * free_parts(belief, outlook)[action]


cdef inline double precise_bound(
    const Belief* belief, Py_ssize_t action, Outlook outlook
) noexcept nogil:
    score(belief, action)
    return belief.sums[action] + free_part(belief, action, outlook)


cdef double precise_bar(const Belief* belief, double floor, Outlook outlook) noexcept nogil:
    """The least that the greatest bound can be. Rough bounds below `floor` are not it."""
    cdef double bound, bar = -INFINITY
    cdef Py_ssize_t action
    for action in range(belief.decision.actions):
        if rough_bound(belief, action, outlook) >= floor:
            bound = precise_bound(belief, action, outlook)
            bar = max(bar, bound - belief.doubts[action])
    return bar


cdef inline void meet_bar(const Belief* belief, unsigned char* kept) noexcept nogil:
    """Keep the actions with a bound that reaches the greatest of all lower, or upper, bounds."""
    cdef Py_ssize_t action, actions = belief.decision.actions
    cdef Rule rule = belief.decision.rule
    cdef Outlook setting = AT_BEST if rule == MAXIMAX else AT_WORST
    cdef Outlook meeting = AT_WORST if rule == MAXIMIN else AT_BEST
    cdef double bound, bar = loops().greatest_bound(
        belief.rough, free_parts(belief, setting), belief.unit, actions
    )
    cdef double floor = bar - belief.margin, ceiling = bar + belief.margin
    cdef Py_ssize_t close = loops().flag_bounds(
        belief.rough, free_parts(belief, meeting), belief.unit, actions, floor, ceiling, kept,
    )
    if close <= (setting == meeting):  # the bound that sets the bar also meets it
        return
    bar = precise_bar(belief, floor, setting)
    for action in range(actions):
        if kept[action] and rough_bound(belief, action, meeting) <= ceiling:
            bound = precise_bound(belief, action, meeting)
            kept[action] = bound + belief.doubts[action] >= bar


cdef inline bint beats(const Belief* belief, Py_ssize_t rival, Py_ssize_t action) noexcept nogil:
    """Under every prior. Then both its bounds are the greater, which is quicker to refute."""
    cdef double lead = belief.sums[rival] - belief.sums[action]
    cdef double least_rise = min(
        belief.worst[rival] - belief.worst[action], belief.best[rival] - belief.best[action]
    )
    if rival == action or lead + belief.unit * least_rise < -belief.margin:
        return False
    cdef const double* winner = utilities_of(belief, rival)
    cdef const double* loser = utilities_of(belief, action)
    cdef Py_ssize_t k
    lead = lead - belief.doubts[rival] - belief.doubts[action]
    if belief.room:
        return lead + least_gain(belief, winner, loser) > 0
    for k in range(belief.row.width):
        if lead + belief.s * (winner[k] - loser[k]) <= 0:
            return False
    return True


cdef void drop_beaten(const Belief* belief, unsigned char* kept) noexcept nogil:
    """Beating is transitive, so only actions still kept need be tried as rivals."""
    cdef Py_ssize_t* listed = take_indices(belief.scratch, belief.decision.actions)
    cdef Py_ssize_t action, rival, i = 0, count = 0
    for action in range(belief.decision.actions):
        listed[count] = action
        count += kept[action]
    for rival in range(count):
        score(belief, listed[rival])
        if rough_bound(belief, listed[rival], AT_WORST) > rough_bound(belief, listed[0], AT_WORST):
            listed[0], listed[rival] = listed[rival], listed[0]  # the likeliest winner goes first
    cdef bint is_long = count > 100 or (belief.room != NULL and belief.row.width > 1000)
    while i < count and not (is_long and stopping()):
        for rival in range(count):
            if beats(belief, listed[rival], listed[i]):
                count -= 1
                kept[listed[i]] = False
                listed[i] = listed[count]
                break
        else:
            i += 1


cdef inline void apply_pairwise_rule(const Belief* belief, unsigned char* kept) noexcept nogil:
    meet_bar(belief, kept)
    if belief.decision.rule == MAXIMALITY:
        drop_beaten(belief, kept)


cdef void choose_item(Item* item) noexcept nogil:
    cdef Belief belief
    read_belief(item, &belief)
    apply_pairwise_rule(&belief, <unsigned char*>only_output(item))


cdef void score_maximal(const Belief* belief, ScoresOut out) noexcept nogil:
    cdef Py_ssize_t action, actions = belief.decision.actions
    cdef unsigned char* kept = <unsigned char*>take_items(belief.scratch, actions, sizeof(char))
    apply_pairwise_rule(belief, kept)
    for action in range(actions):
        out.sums[action] = belief.sums[action] if kept[action] else -INFINITY
        out.doubts[action] = belief.doubts[action] if kept[action] else 0


cdef void scores_item(Item* item) noexcept nogil:
    cdef Belief belief
    read_belief(item, &belief)
    score_maximal(&belief, (<ScoresOut*>item.outputs)[0])


cdef void tabulate(
    Decision* decision, double* by_category, double* worst, double* best
) noexcept nogil:
    """Fill in what the decision derives from its utilities."""
    cdef Py_ssize_t action, k, actions = decision.actions
    cdef double utility, least, most
    for action in range(actions):
        least, most = INFINITY, -INFINITY
        for k in range(decision.width):
            utility = decision.utilities[action * decision.width + k]
            least, most = min(utility, least), max(utility, most)
            by_category[k * actions + action] = utility
        worst[action], best[action] = least, most
        decision.largest = max(decision.largest, most, -least)
    decision.worst, decision.best, decision.by_category = worst, best, by_category


cdef double* new_table(cnp.npy_intp size, list held) except NULL:
    """For what all threads read, and so cannot lie in the scratch of one."""
    return <double*>contents(cnp.PyArray_EMPTY(1, &size, cnp.NPY_DOUBLE, 0), cnp.NPY_DOUBLE, held)


cdef apply_rule(ItemKernel kernel, tuple outputs, rows, s, room, utilities, Rule rule):
    cdef list held = []
    actions, width = utilities.shape
    cdef Decision decision = Decision(
        utilities=<double*>contents(utilities, cnp.NPY_DOUBLE, held), by_category=NULL, worst=NULL,
        best=NULL, sizes=NULL, order=NULL, largest=0, actions=actions, width=width, rule=rule,
        limited=room is not None,
    )
    cdef double* by_category = new_table(actions * width, held)
    cdef double* worst = new_table(actions, held)
    cdef double* best = new_table(actions, held)
    with nogil:
        tabulate(&decision, by_category, worst, best)
    if decision.limited and room.size >= SORT_FROM * width:
        decision.order = <Py_ssize_t*>contents(utilities.argsort(-1), cnp.NPY_INTP, held)
    cdef Batch batch = Batch((rows, room) if decision.limited else (rows,), (s,), outputs)
    batch.context = &decision
    cdef double length = row_length(rows)
    cdef double action_ns = 0.5 + length * (2 if decision.limited else 0.1)
    if rule == MAXIMALITY:
        action_ns += length + actions * (5 * length if decision.limited else 1)
    return batch.by_items(kernel, 40 + length + actions * action_ns)


cdef tuple flag_words(Py_ssize_t count):
    """A batch's outputs are doubles, and each holds eight flags."""
    return ((count + 7) // 8,)


cdef as_flags(words, Py_ssize_t count):
    return words.view(np.bool_)[..., :count]


def choose(rows, s, room, utilities, Rule rule):
    """Per action, whether the rule keeps it."""
    actions = len(utilities)
    flags = apply_rule(choose_item, flag_words(actions), rows, s, room, utilities, rule)
    return as_flags(flags, actions)


def maximal_scores(rows, s, room, utilities):
    """Per action: its utility summed over the row, or -inf if it is not maximal; and the doubt."""
    return apply_rule(scores_item, (len(utilities),) * 2, rows, s, room, utilities, MAXIMALITY)
