"""Mixtures of the maximal actions, in the game against whoever places the free mass s.

The scores are those of `decision.maximal_scores`. An answer is given only if the two strategies
prove it in the game itself, whatever the solver's rounding was. Otherwise it is NaN.
"""

# The share of the payoffs in play by which a strategy may miss: the rounding of a long solve.
cdef double TIE = 1e-12

ctypedef struct MixtureProblem:
    const double* utilities
    const double* worst  # of each action; only for the maximin
    Py_ssize_t actions
    Py_ssize_t width
    Py_ssize_t most_maximal  # in any one model
    bint limited

ctypedef struct Match:
    Game game
    double* payoffs
    double* mixture
    double* reply
    double* earnings  # of the mixture, by column
    double* scratch


cdef Match new_match(Item* item) noexcept nogil:
    """Without rows as yet."""
    cdef const MixtureProblem* problem = <MixtureProblem*>item.context
    cdef Arena space = Arena(item.old_scratch)
    cdef Py_ssize_t k, width = problem.width
    cdef double s = item.numbers[0]
    cdef double* caps = take(&space, width)
    cdef Match match
    match.payoffs = take(&space, problem.most_maximal * width)
    match.mixture = take(&space, problem.most_maximal)
    match.reply = take(&space, width)
    match.earnings = take(&space, width)
    match.scratch = space.free
    match.game = Game(payoffs=match.payoffs, caps=NULL, rows=0, columns=width)
    if problem.limited:
        match.game.caps = caps
        for k in range(width):
            caps[k] = min(item.rows[1].values[k], s) / s
    return match


cdef void add_row(Match* match, const double* own, const double* other, double lead) noexcept nogil:
    """The gains of one action over another, with all of s on each category. NULL is zeros."""
    cdef double* row = match.payoffs + match.game.rows * match.game.columns
    cdef Py_ssize_t k
    for k in range(match.game.columns):
        row[k] = own[k] - (other[k] if other else 0) + lead
    match.game.rows += 1


cdef double secured(const Match* match) noexcept nogil:
    """The least that the mixture earns against any reply."""
    cdef Py_ssize_t row, k, width = match.game.columns
    cdef double* earnings = match.earnings
    cdef double least = INFINITY
    for k in range(width):
        earnings[k] = 0
    for row in range(match.game.rows):
        if match.mixture[row]:
            for k in range(width):
                earnings[k] += match.mixture[row] * match.payoffs[row * width + k]
    if not match.game.caps:
        for k in range(width):
            least = min(least, earnings[k])
        return least
    cdef double* shares = match.scratch
    allot(earnings, match.game.caps, width, widen(1), shares, shares + width)
    least = 0
    for k in range(width):
        least += shares[k] * earnings[k]
    return least


cdef bint holds_down_to(const Match* match, double value) noexcept nogil:
    """Whether no row earns more against the reply."""
    cdef Py_ssize_t row, k, width = match.game.columns
    cdef double term, earned, size
    for row in range(match.game.rows):
        earned, size = 0, fabs(value)
        for k in range(width):
            term = match.reply[k] * match.payoffs[row * width + k]
            earned += term
            size += fabs(term)
        if not earned <= value + TIE * size < INFINITY:
            return False
    return True


cdef Py_ssize_t count_maximal(const double* sums, Py_ssize_t actions) noexcept nogil:
    cdef Py_ssize_t action, count = 0
    for action in range(actions):
        count += sums[action] > -INFINITY
    return count


cdef void admissible_item(Item* item) noexcept nogil:
    """An action is best under some prior unless a mixture beats it under all of them."""
    cdef const MixtureProblem* problem = <MixtureProblem*>item.context
    cdef const double* sums = item.rows[0].values
    cdef const double* doubts = item.rows[1 + problem.limited].values
    cdef Py_ssize_t rival, action = <Py_ssize_t>item.numbers[1], width = problem.width
    cdef double s = item.numbers[0]
    item.out[0][0] = sums[action] > -INFINITY
    # Of two maximal actions each is best somewhere, or the other would beat it.
    if not item.out[0][0] or s == 0 or count_maximal(sums, problem.actions) <= 2:
        return
    cdef Match match = new_match(item)
    for rival in range(problem.actions):
        if rival != action and sums[rival] > -INFINITY:
            add_row(
                &match, problem.utilities + rival * width, problem.utilities + action * width,
                (sums[rival] - sums[action] - doubts[rival] - doubts[action]) / s,
            )
    if not solve_game(&match.game, match.mixture, match.reply, match.scratch):
        item.out[0][0] = NAN
    elif not holds_down_to(&match, 0):
        item.out[0][0] = 0 if secured(&match) > 0 else NAN


cdef Py_ssize_t safest_action(const MixtureProblem* problem, const double* sums, double s) noexcept nogil:
    cdef Py_ssize_t action, safest = 0
    for action in range(problem.actions):
        if sums[action] + s * problem.worst[action] > sums[safest] + s * problem.worst[safest]:
            safest = action
    return safest


cdef void maximin_item(Item* item) noexcept nogil:
    cdef const MixtureProblem* problem = <MixtureProblem*>item.context
    cdef const double* sums = item.rows[0].values
    cdef double* strategy = item.out[0]
    cdef Py_ssize_t action, row = 0, width = problem.width
    cdef double s = item.numbers[0]
    for action in range(problem.actions):
        strategy[action] = sums[action] > -INFINITY
    if count_maximal(sums, problem.actions) == 1:
        return
    # Payoffs are counted from the best pure action's worst, so that a large common part cannot
    # pass for a tie.
    cdef Py_ssize_t safest = safest_action(problem, sums, s)
    cdef double origin = problem.worst[safest]
    cdef Match match = new_match(item)
    for action in range(problem.actions):
        if strategy[action]:
            add_row(
                &match, problem.utilities + action * width, NULL,
                (sums[action] - sums[safest]) / s - origin,
            )
    cdef double rounding = 4 * DBL_EPSILON * (fabs(origin) + fabs(sums[safest]) / s)
    cdef bint proved = (
        solve_game(&match.game, match.mixture, match.reply, match.scratch)
        and holds_down_to(&match, secured(&match) + rounding)
    )
    for action in range(problem.actions):
        if strategy[action]:
            strategy[action] = match.mixture[row] if proved else NAN
            row += 1


cdef MixtureProblem problem_of(utilities, sums, room, list held) except *:
    actions, width = utilities.shape
    return MixtureProblem(
        utilities=<double*>contents(utilities, cnp.NPY_DOUBLE, held), worst=NULL, actions=actions,
        width=width, most_maximal=(sums > -INFINITY).sum(-1).max(initial=1),
        limited=room is not None,
    )


cdef double prepare(Batch batch, MixtureProblem* problem) except -1:
    """Returns the rough time of one game."""
    cdef Py_ssize_t rows = problem.most_maximal, width = problem.width
    batch.context = problem
    batch.scratch = (rows + 3) * width + rows + game_scratch(rows, width)
    return 200 + (rows + 20.0) * width * min(rows, width)


def admissible(sums, doubts, s, room, utilities):
    """Per action: 1 if it is E-admissible, and 0 if not."""
    cdef list held = []
    cdef MixtureProblem problem = problem_of(utilities, sums, room, held)
    rows = tuple(x[..., None, :] for x in (sums, room, doubts) if x is not None)
    numbers = np.asarray(s)[..., None], np.arange(problem.actions, dtype=float)
    cdef Batch batch = Batch(rows, numbers, (None,))
    return batch.by_items(admissible_item, prepare(batch, &problem))


def maximin(sums, s, room, utilities):
    """The probabilities of the actions that make the lower expected utility greatest."""
    cdef list held = []
    cdef MixtureProblem problem = problem_of(utilities, sums, room, held)
    problem.worst = <double*>contents(utilities.min(-1), cnp.NPY_DOUBLE, held)
    cdef Batch batch = Batch((sums,) if room is None else (sums, room), (s,), (problem.actions,))
    return batch.by_items(maximin_item, prepare(batch, &problem))
