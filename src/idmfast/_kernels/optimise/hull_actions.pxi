"""Choosing among actions, when the distribution is any mixture of some members.

That is the problem of actions.pxi with the members for its categories, nothing fixed, and s = 1.
An action's utility for a member is its expectation there, so each set has a table of its own.
"""

ctypedef struct HullDecision:
    const double* by_category  # the utilities; NULL if the actions are the categories
    const double* magnitudes  # their absolute values
    Py_ssize_t actions
    Py_ssize_t members
    Py_ssize_t width
    Rule rule

ctypedef struct VerdictsOut:
    double* verdicts
    double* doubts


cdef const double* expectation_sizes(
    const HullDecision* hull, const double* vertices, Scratch* scratch
) noexcept nogil:
    """By action: ROUNDING times this exceeds the error of its expectation under any member."""
    cdef double* greatest = take(scratch, hull.width)
    cdef double* sizes = take(scratch, hull.actions)
    cdef Py_ssize_t member, k
    cdef double growth = 1 + hull.width * (DBL_EPSILON / 2) / ROUNDING  # in a plain sum
    for k in range(hull.width):
        greatest[k] = 0
    for member in range(hull.members):
        for k in range(hull.width):
            greatest[k] = max(greatest[k], growth * vertices[member * hull.width + k])
    loops().utility_sums(greatest, NULL, hull.width, hull.magnitudes, hull.actions, sizes)
    return sizes


cdef Decision decision_over_members(const Item* item) noexcept nogil:
    cdef const HullDecision* hull = <HullDecision*>item.context
    cdef const double* vertices = (<Row*>item.inputs).values
    cdef Py_ssize_t member, action, actions = hull.actions, members = hull.members
    cdef double* utilities = take(item.scratch, actions * members)
    cdef double* by_member = take(item.scratch, actions * members)
    cdef const double* expectations = vertices
    cdef Decision decision = Decision(
        utilities=utilities, by_category=NULL, worst=NULL, best=NULL, sizes=NULL, order=NULL,
        largest=0, actions=actions, width=members, rule=hull.rule, limited=False,
    )
    if hull.by_category:
        for member in range(members):
            loops().utility_sums(
                vertices + member * hull.width, NULL, hull.width, hull.by_category, actions,
                by_member + member * actions,
            )
        expectations = by_member
        decision.sizes = expectation_sizes(hull, vertices, item.scratch)
        for action in range(actions):
            decision.largest = max(decision.largest, decision.sizes[action])
    for action in range(actions):
        for member in range(members):
            utilities[action * members + member] = expectations[member * actions + action]
    tabulate(&decision, by_member, take(item.scratch, actions), take(item.scratch, actions))
    return decision


cdef inline void read_vacuous_belief(
    Decision* decision, Scratch* scratch, Belief* belief
) noexcept nogil:
    cdef FreeMass mass = FreeMass(
        row=Row(values=NULL, columns=NULL, size=0, width=decision.width), s=1
    )
    cdef Item item = Item(inputs=&mass, outputs=NULL, context=decision, scratch=scratch)
    read_belief(&item, belief)


cdef void choose_in_hull_item(Item* item) noexcept nogil:
    cdef Decision decision = decision_over_members(item)
    cdef Belief belief
    read_vacuous_belief(&decision, item.scratch, &belief)
    apply_pairwise_rule(&belief, <unsigned char*>only_output(item))


cdef void mark_winners(const Decision* decision, double* verdicts) noexcept nogil:
    """An action that is best for a member needs no game."""
    cdef Py_ssize_t member, action
    cdef const double* expectations
    cdef double best
    for action in range(decision.actions):
        verdicts[action] = 0
    for member in range(decision.width):
        expectations, best = decision.by_category + member * decision.actions, -INFINITY
        for action in range(decision.actions):
            best = max(best, expectations[action])
        for action in range(decision.actions):
            if expectations[action] == best:
                verdicts[action] = 1


cdef void admissible_in_hull_item(Item* item) noexcept nogil:
    cdef const VerdictsOut* out = <VerdictsOut*>item.outputs
    cdef Decision decision = decision_over_members(item)
    cdef Py_ssize_t action, count = decision.actions
    cdef double* sums = take(item.scratch, count)
    cdef Belief belief
    read_vacuous_belief(&decision, item.scratch, &belief)
    score_maximal(&belief, ScoresOut(sums=sums, doubts=out.doubts))
    mark_winners(&decision, out.verdicts)
    cdef PureActions actions = PureActions(
        utilities=decision.utilities, worst=NULL, count=count, width=decision.width, limited=False
    )
    cdef AdmissibleQuery query = AdmissibleQuery(
        sums=Row(sums, NULL, count, count), doubts=Row(out.doubts, NULL, count, count),
        room=belief.row, s=1, action=0,
    )
    cdef Mark before = mark(item.scratch)
    for action in range(count):
        if out.verdicts[action] or not sums[action] > -INFINITY:
            continue
        if stopping():
            return
        query.action = action
        out.verdicts[action] = admissibility(&actions, &query, item.scratch)
        if out.verdicts[action] == 0:  # it is never the best, so the others need not face it
            sums[action] = -INFINITY
        give_back(item.scratch, before)


cdef decide_in_hulls(ItemKernel kernel, tuple outputs, vertices, utilities, Rule rule):
    cdef list held = []
    *batch_axes, members, width = vertices.shape
    cdef HullDecision hull = HullDecision(
        by_category=NULL, magnitudes=NULL, actions=count_actions(vertices, utilities),
        members=members, width=width, rule=rule,
    )
    cdef double cell_ns = 3
    if utilities is not None:
        hull.by_category = <double*>contents(utilities.T, cnp.NPY_DOUBLE, held)
        hull.magnitudes = <double*>contents(np.abs(utilities.T), cnp.NPY_DOUBLE, held)
        cell_ns += 0.2 * width
    if rule == MAXIMALITY:
        cell_ns += 0.2 * hull.actions
    cdef Batch batch = Batch((vertices.reshape(*batch_axes, members * width),), (), outputs)
    batch.context = &hull
    return batch.by_items(kernel, 100 + cell_ns * hull.members * hull.actions)


cdef Py_ssize_t count_actions(vertices, utilities) except -1:
    return last_axis(vertices) if utilities is None else len(utilities)


def choose_in_hull(vertices, utilities, Rule rule):
    """Per action, whether the rule keeps it. Without utilities, the actions are the categories."""
    actions = count_actions(vertices, utilities)
    flags = decide_in_hulls(choose_in_hull_item, flag_words(actions), vertices, utilities, rule)
    return as_flags(flags, actions)


def admissible_in_hull(vertices, utilities):
    """Per action: the answer of `admissible`, and the doubt."""
    outputs = (count_actions(vertices, utilities),) * 2
    return decide_in_hulls(admissible_in_hull_item, outputs, vertices, utilities, MAXIMALITY)
