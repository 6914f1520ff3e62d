"""Mixtures of the maximal actions, in the game against whoever places the free mass s.

The sums and doubts are those of `maximal_scores` in actions.pxi, and game.pxi solves the game. An
answer is given only if the two strategies prove it in the game itself, whatever the solver's
rounding was. Otherwise it is NaN.
"""

# The share of the payoffs in play by which a strategy may miss: the rounding of a long solve.
cdef double TIE = 1e-12

ctypedef struct PureActions:
    const double* utilities
    const double* worst  # of each; only for the maximin
    Py_ssize_t count
    Py_ssize_t width
    bint limited  # if not, a query's room is only a stand-in

ctypedef struct MaximinQuery:
    Row sums
    Row room
    double s

ctypedef struct AdmissibleQuery:
    Row sums
    Row doubts
    Row room
    double s
    double action

# A game while its rows are added, and the two strategies once it is solved.
ctypedef struct Match:
    Game game
    double* payoffs
    double* mixture
    double* reply


cdef Match new_match(
    const PureActions* actions, Py_ssize_t most_rows, Row room, double s, Scratch* scratch
) noexcept nogil:
    cdef Py_ssize_t k, width = actions.width
    cdef double* payoffs = take(scratch, most_rows * width)
    cdef double* caps = NULL
    if actions.limited:
        caps = take(scratch, width)
        for k in range(width):
            caps[k] = min(room.values[k], s) / s
    return Match(
        game=Game(payoffs=payoffs, caps=caps, rows=0, columns=width), payoffs=payoffs,
        mixture=take(scratch, most_rows), reply=take(scratch, width),
    )


cdef void add_row(Match* match, const double* own, const double* other, double lead) noexcept nogil:
    """The gains of one action over another, with all of s on each category. NULL is zeros."""
    cdef double* row = match.payoffs + match.game.rows * match.game.columns
    cdef Py_ssize_t k
    for k in range(match.game.columns):
        row[k] = own[k] - (other[k] if other else 0) + lead
    match.game.rows += 1


cdef double secured(const Match* match, Scratch* scratch) noexcept nogil:
    """The least that the mixture earns against any reply."""
    cdef Py_ssize_t row, k, width = match.game.columns
    cdef double* earnings = take(scratch, width)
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
    cdef double* shares = take(scratch, width)
    allot(earnings, match.game.caps, width, widen(1), shares, scratch)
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


cdef double admissibility(
    const PureActions* actions, const AdmissibleQuery* query, Scratch* scratch
) noexcept nogil:
    """An action is best under some prior unless a mixture beats it under all of them."""
    cdef const double* sums = query.sums.values
    cdef const double* doubts = query.doubts.values
    cdef Py_ssize_t rival, action = <Py_ssize_t>query.action, width = actions.width
    if not sums[action] > -INFINITY:
        return 0
    cdef Py_ssize_t rivals = count_maximal(sums, actions.count) - 1
    # Of two maximal actions each is best somewhere, or the other would beat it.
    if query.s == 0 or rivals <= 1:
        return 1
    cdef Match match = new_match(actions, rivals, query.room, query.s, scratch)
    for rival in range(actions.count):
        if rival != action and sums[rival] > -INFINITY:
            add_row(
                &match, actions.utilities + rival * width, actions.utilities + action * width,
                (sums[rival] - sums[action] - doubts[rival] - doubts[action]) / query.s,
            )
    if not solve_game(&match.game, match.mixture, match.reply, scratch):
        return NAN
    if holds_down_to(&match, 0):
        return 1
    return 0 if secured(&match, scratch) > 0 else NAN


cdef void admissible_item(Item* item) noexcept nogil:
    only_output(item)[0] = admissibility(
        <PureActions*>item.context, <AdmissibleQuery*>item.inputs, item.scratch
    )


cdef Py_ssize_t safest_action(
    const PureActions* actions, const double* sums, double s
) noexcept nogil:
    cdef Py_ssize_t action, safest = 0
    for action in range(actions.count):
        if sums[action] + s * actions.worst[action] > sums[safest] + s * actions.worst[safest]:
            safest = action
    return safest


cdef void maximin_item(Item* item) noexcept nogil:
    cdef const PureActions* actions = <PureActions*>item.context
    cdef const MaximinQuery* query = <MaximinQuery*>item.inputs
    cdef const double* sums = query.sums.values
    cdef double* strategy = only_output(item)
    cdef Py_ssize_t action, row = 0, maximal = count_maximal(sums, actions.count)
    cdef double s = query.s
    for action in range(actions.count):
        strategy[action] = sums[action] > -INFINITY
    if maximal == 1:
        return
    # Payoffs are counted from the best pure action's worst, so that a large common part cannot
    # pass for a tie.
    cdef Py_ssize_t safest = safest_action(actions, sums, s)
    cdef double origin = actions.worst[safest]
    cdef Match match = new_match(actions, maximal, query.room, s, item.scratch)
    for action in range(actions.count):
        if sums[action] > -INFINITY:
            add_row(
                &match, actions.utilities + action * actions.width, NULL,
                (sums[action] - sums[safest]) / s - origin,
            )
    cdef double rounding = 4 * DBL_EPSILON * (fabs(origin) + fabs(sums[safest]) / s)
    cdef bint proved = (
        solve_game(&match.game, match.mixture, match.reply, item.scratch)
        and holds_down_to(&match, secured(&match, item.scratch) + rounding)
    )
    for action in range(actions.count):
        if sums[action] > -INFINITY:
            strategy[action] = match.mixture[row] if proved else NAN
            row += 1


cdef play_games(Batch batch, ItemKernel kernel, sums, utilities, worst, bint limited):
    cdef list held = []
    count, width = utilities.shape
    cdef PureActions actions = PureActions(
        utilities=<double*>contents(utilities, cnp.NPY_DOUBLE, held), worst=NULL, count=count,
        width=width, limited=limited,
    )
    if worst is not None:
        actions.worst = <double*>contents(worst, cnp.NPY_DOUBLE, held)
    cdef Py_ssize_t rows = (sums > -INFINITY).sum(-1).max(initial=1)
    batch.context = &actions
    return batch.by_items(kernel, 200 + (rows + 20.0) * actions.width * min(rows, actions.width))


def admissible(sums, doubts, s, room, utilities):
    """Per action: 1 if it is E-admissible, and 0 if not."""
    rows = tuple([x[..., None, :] for x in (sums, doubts, sums if room is None else room)])
    numbers = np.asarray(s)[..., None], np.arange(len(utilities), dtype=float)
    cdef Batch batch = Batch(rows, numbers, (None,))
    return play_games(batch, admissible_item, sums, utilities, worst=None, limited=room is not None)


def maximin(sums, s, room, utilities):
    """The probabilities of the actions that make the lower expected utility greatest."""
    cdef Batch batch = Batch((sums, sums if room is None else room), (s,), (len(utilities),))
    return play_games(batch, maximin_item, sums, utilities, utilities.min(-1), room is not None)
