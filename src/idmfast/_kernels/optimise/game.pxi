"""Optimal strategies of a zero-sum game, by the dual simplex method on a dense tableau.

The program is the column player's: minimise v, where payoffs @ reply + slacks = v, the slacks are
not negative, and the reply sums to 1 within its caps. The slacks' reduced costs are the row
player's mixture. The method starts from a pure row, and each step raises what the mixture secures.
A step passes as many caps as pays, which is a continuous knapsack, so steps stay few however many
columns there are.

Nothing here bounds the rounding. Callers judge the strategies by what they earn in the game itself.
"""

# A zero-sum game. One player mixes the rows to make the payoff great. The other mixes the columns
# to make it small, and may be limited in the share of each.
ctypedef struct Game:
    const double* payoffs  # in C order
    const double* caps  # NULL if there are no limits
    Py_ssize_t rows
    Py_ssize_t columns

# With payoffs scaled to at most 1: the rounding of a few dozen steps, and the least pivot that is
# surely no such rounding of 0.
cdef double FEASIBLE = 1e-14
cdef double LEAST_PIVOT = 1e-11
# Random games take under two steps for each row and column. Far more means cycling.
cdef Py_ssize_t STEPS_PER_LINE = 20
cdef Py_ssize_t LONG_STEP = 10_000  # cells, from which a look for Ctrl-C costs under 1%

# The variables are numbered: the reply's shares, the slacks, and what the shares lack of 1.
# Each line holds a basic variable's rates of change with the others, one to a place.
ctypedef struct Tableau:
    const Game* game
    Py_ssize_t lines, places
    double* rates
    double* costs  # the line of v, which is the last line of `rates`
    double* values  # of the basic variables
    double* directions  # by place: 1 for a variable at 0, and -1 for one at its cap
    Py_ssize_t* basic
    Py_ssize_t* nonbasic
    Offer* offers
    Py_ssize_t* bidders  # the places that made them


cdef Tableau new_tableau(const Game* game, Scratch* scratch) noexcept nogil:
    cdef Py_ssize_t lines = game.rows, places = game.columns + 1
    cdef double* rates = take(scratch, (lines + 1) * places)
    return Tableau(
        game=game, lines=lines, places=places, rates=rates, costs=rates + lines * places,
        values=take(scratch, lines), directions=take(scratch, places),
        basic=take_indices(scratch, lines), nonbasic=take_indices(scratch, places),
        offers=<Offer*>take_items(scratch, places, sizeof(Offer)),
        bidders=take_indices(scratch, places),
    )


cdef inline double cap_of(const Game* game, Py_ssize_t variable) noexcept nogil:
    if variable < game.columns and game.caps:
        return game.caps[variable]
    return INFINITY if variable < game.columns + game.rows else 0


cdef Py_ssize_t start_from_safest_row(Tableau* table) noexcept nogil:
    """All shares are 0 and that row has no slack. Its line, which is returned, holds the lack."""
    cdef const Game* game = table.game
    cdef Py_ssize_t row, k, safest = 0, columns = game.columns
    cdef double least, secured = -INFINITY, largest = 1e-300
    for row in range(game.rows):
        least = INFINITY
        for k in range(columns):
            least = min(least, game.payoffs[row * columns + k])
            largest = max(largest, fabs(game.payoffs[row * columns + k]))
        if least > secured:
            safest, secured = row, least
    cdef const double* own = game.payoffs + safest * columns
    cdef double scale = 1 / largest
    cdef double* line
    for row in range(game.rows):
        line = table.rates + row * table.places
        for k in range(columns):
            line[k] = -1 if row == safest else (own[k] - game.payoffs[row * columns + k]) * scale
        line[columns] = row != safest
        table.basic[row], table.values[row] = columns + row, 0
    table.basic[safest], table.values[safest] = columns + game.rows, 1
    for k in range(columns):
        table.nonbasic[k], table.directions[k] = k, 1
        table.costs[k] = (own[k] - secured) * scale
    table.nonbasic[columns], table.directions[columns] = columns + safest, 1
    table.costs[columns] = 1
    return safest


cdef inline double violation(const Tableau* table, Py_ssize_t line) noexcept nogil:
    """The change that would bring a basic variable within its bounds."""
    cdef double value = table.values[line]
    return min(max(value, 0.0), cap_of(table.game, table.basic[line])) - value


cdef Py_ssize_t worst_line(const Tableau* table) noexcept nogil:
    """-1 if the reply is feasible, and so optimal."""
    cdef Py_ssize_t line, worst = -1
    cdef double largest = FEASIBLE
    for line in range(table.lines):
        if fabs(violation(table, line)) > largest:
            worst, largest = line, fabs(violation(table, line))
    return worst


cdef inline Offer offer_at(
    const Tableau* table, const double* line, Py_ssize_t place, double need
) noexcept nogil:
    """How much of the needed change a variable can make, and at what cost for each unit."""
    cdef double rate = line[place] * table.directions[place] * (1 if need > 0 else -1)
    if not rate > LEAST_PIVOT:
        return Offer(price=INFINITY, amount=0)
    cdef double cost = table.costs[place] * table.directions[place]
    return Offer(
        price=cost / rate if cost > 0 else 0,
        amount=min(rate * cap_of(table.game, table.nonbasic[place]), 2 * fabs(need)),
    )


cdef inline void move_nonbasic(Tableau* table, Py_ssize_t place, double change) noexcept nogil:
    cdef Py_ssize_t line
    for line in range(table.lines):
        table.values[line] += change * table.rates[line * table.places + place]


cdef inline void flip(Tableau* table, Py_ssize_t place) noexcept nogil:
    """To its other bound."""
    cdef double cap = cap_of(table.game, table.nonbasic[place])
    move_nonbasic(table, place, table.directions[place] * cap)
    table.directions[place] *= -1


cdef Py_ssize_t entering_place(Tableau* table, const double* line, double need) noexcept nogil:
    """The marginal variable with the largest pivot, or -1. The cheaper ones are flipped."""
    cdef Py_ssize_t i, place, entering = -1, count = 0
    cdef double ceiling = INFINITY, sign = 1 if need > 0 else -1
    cdef Offer offer
    for place in range(table.places):
        if (table.costs[place] - ceiling * sign * line[place]) * table.directions[place] > 0:
            continue  # nearly all are too dear, which shows without a division
        offer = offer_at(table, line, place, need)
        if offer.amount > 0 and offer.price <= ceiling:
            table.offers[count], table.bidders[count] = offer, place
            count += 1
            if offer.amount > fabs(need):  # enough by itself, so nothing dearer is bought
                ceiling = offer.price
    if not count:
        return -1
    cdef Margin margin = buy_cheapest(table.offers, count, widen(fabs(need)))
    for i in range(count):
        place = table.bidders[i]
        if offer_at(table, line, place, need).price == margin.price:
            if entering < 0 or fabs(line[place]) > fabs(line[entering]):
                entering = place
    for i in range(count):
        place = table.bidders[i]
        offer = offer_at(table, line, place, need)
        if offer.price < margin.price:
            flip(table, place)
        elif offer.price == margin.price and offer.amount < margin.wanted and place != entering:
            flip(table, place)
            margin.wanted -= offer.amount
    return entering


cdef inline double resting_value(const Tableau* table, Py_ssize_t place) noexcept nogil:
    return 0 if table.directions[place] > 0 else cap_of(table.game, table.nonbasic[place])


cdef void exchange(
    Tableau* table, Py_ssize_t leaving, Py_ssize_t place, bint to_cap
) noexcept nogil:
    """The variable of this line goes to a bound, and that of this place becomes basic."""
    cdef double* pivots = table.rates + leaving * table.places
    cdef double* other
    cdef double factor, reciprocal = 1 / pivots[place]
    cdef double bound = cap_of(table.game, table.basic[leaving]) if to_cap else 0
    cdef double change = (bound - table.values[leaving]) * reciprocal
    cdef Py_ssize_t line, k, places = table.places
    move_nonbasic(table, place, change)
    table.values[leaving] = resting_value(table, place) + change
    table.directions[place] = -1 if to_cap else 1
    table.basic[leaving], table.nonbasic[place] = table.nonbasic[place], table.basic[leaving]
    for k in range(places):
        pivots[k] *= -reciprocal
    pivots[place] = reciprocal
    for line in range(table.lines + 1):  # the costs too
        other = table.rates + line * places
        factor = other[place]
        if line != leaving and factor:
            other[place] = 0
            for k in range(places):
                other[k] += factor * pivots[k]


cdef bint read_strategies(const Tableau* table, double* mixture, double* reply) noexcept nogil:
    """A share that is 0 but for rounding is made 0, which keeps ties exact."""
    cdef const Game* game = table.game
    cdef Py_ssize_t i, variable
    cdef double share, mixed = 0, replied = 0
    for i in range(game.rows):
        mixture[i] = 0
        variable = table.basic[i]
        if variable < game.columns:
            share = table.values[i] if table.values[i] > FEASIBLE else 0
            reply[variable] = min(share, cap_of(game, variable))
            replied += reply[variable]
    for i in range(table.places):
        variable = table.nonbasic[i]
        if variable < game.columns:
            reply[variable] = resting_value(table, i)
            replied += reply[variable]
        elif variable < game.columns + game.rows and table.costs[i] > FEASIBLE:
            mixture[variable - game.columns] = table.costs[i]
            mixed += table.costs[i]
    for i in range(game.rows):
        mixture[i] /= mixed
    return 0 < mixed < INFINITY and fabs(replied - 1) < 100 * FEASIBLE


cdef bint solve_game(
    const Game* game, double* mixture, double* reply, Scratch* scratch
) noexcept nogil:
    """Whether it ended with a distribution over the rows, and a reply within the caps."""
    cdef Tableau table = new_tableau(game, scratch)
    cdef Py_ssize_t _, place, line = start_from_safest_row(&table)
    cdef double need
    for _ in range(STEPS_PER_LINE * (game.rows + game.columns)):
        need = violation(&table, line)
        place = entering_place(&table, table.rates + line * table.places, need)
        if place < 0 or (table.lines * table.places > LONG_STEP and stopping()):
            break
        exchange(&table, line, place, to_cap=need < 0)
        line = worst_line(&table)
        if line < 0:
            break
    return read_strategies(&table, mixture, reply)
