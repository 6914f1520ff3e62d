"""Answers the cases of a query. Effort is counted in cells visited, so results are deterministic.

Each bound gets an inner search and the relaxed bound, then the second-order one if a gap is left.
A gap that is still wide gets the relaxed bound in another order. Branching comes last.
"""

# For all the bounds of one case. A cell takes a few nanoseconds.
cdef double MOST_INNER_WORK = 6e8, MOST_OUTER_WORK = 6e8
cdef double MOST_SECOND_ORDER_CELLS = 4e6  # it keeps seven numbers for each
# Branching to the tolerance is hopeless with many rows, so only a few get this work for it.
cdef double CLOSING_WORK = 2e5, FEW_ROWS = 40
# A gap above the small one gets more, in full once it is wide: a fixed amount, and so many passes.
cdef double SMALL_GAP = 3e-3, WIDE_GAP = 0.017
cdef double WIDE_WORK = 3e6, WIDE_PASSES = 150, MOST_WIDE_WORK = 2e8
cdef double MOST_OTHER_ORDER_CELLS = 1e7

cpdef enum Question:
    PROBABILITIES  # the lower one of each state, then unless there are two the upper one of each
    EXPECTATION  # the lower and the upper one of some values
    DOMINANCE  # for pairs of states, the lower expectation of the first less the second


@cython.final
cdef class Planned:
    """The plan for a target and a pattern of evidence. Threads may share it."""

    cdef Pool pool
    cdef Plan plan
    cdef Tables tables

    def __init__(self, Tables tables, int target, const int[::1] case, double cap):
        self.tables = tables
        with nogil:
            make_plan(&self.pool, &tables.network, target, &case[0], cap, False, &self.plan)

    def __dealloc__(self):
        release(&self.pool)


cdef bint have_one_pattern(const int* one, const int* other, Py_ssize_t nodes) noexcept nogil:
    cdef Py_ssize_t node
    if other == NULL:
        return False
    for node in range(nodes):
        if min(one[node], 0) != min(other[node], 0):
            return False
    return True


@cython.final
cdef class Solver:
    """One thread's state while it answers cases. Those of one pattern should lie together."""

    cdef Tables tables
    cdef Planned given
    cdef int target
    cdef double cap
    cdef Pool pool
    cdef Plan plan
    cdef const int* planned_case
    cdef Workspace near, apart
    cdef Range* ranges
    cdef const unsigned char** sets
    cdef Py_ssize_t states

    cdef Question question
    cdef const double[::1] values
    cdef const Py_ssize_t[:, ::1] pairs
    cdef double tolerance
    cdef Py_ssize_t steps
    cdef double patience

    def __init__(self, Tables tables, int target, double cap, Planned given=None):
        """`given` is the plan of all the cases, if they have the same."""
        self.tables, self.target, self.cap, self.given = tables, target, cap, given
        self.states = tables.network.tables[target].first.states

    def __dealloc__(self):
        release(&self.pool)

    cdef int load(self, const int* case, const unsigned char* masks) except -1 nogil:
        """Evaluates the centre. Returns whether the evidence is possible.

        `masks` has all the states of each node that is known to be in several, in turn.
        """
        cdef const Network* network = &self.tables.network
        cdef Py_ssize_t node
        if not have_one_pattern(case, self.planned_case, network.nodes):
            release(&self.pool)
            self.planned_case, self.ranges = NULL, NULL
            if self.given is None:
                make_plan(&self.pool, network, self.target, case, self.cap, False, &self.plan)
            else:
                self.plan = self.given.plan
            open_workspace(&self.pool, &self.plan.near, self.states, &self.near)
            if self.plan.apart.factor_count:
                open_workspace(&self.pool, &self.plan.apart, 0, &self.apart)
            self.sets = <const unsigned char**>allocate(&self.pool, network.nodes, sizeof(void*))
            self.planned_case = case
        for node in range(network.nodes):
            if case[node] < -1:
                self.sets[node] = masks
                masks += network.tables[node].first.states
        if self.plan.apart.factor_count:
            load_case(&self.apart, network, case, self.sets)
            evaluate_centre(&self.apart)
            if not posterior(&self.apart, self.apart.terms):
                return False
        load_case(&self.near, network, case, self.sets)
        evaluate_centre(&self.near)
        return posterior(&self.near, self.near.terms) > 0

    cdef void choose_payoff(self, Py_ssize_t number) noexcept nogil:
        cdef double* numerator = self.near.payoff.numerator
        cdef double* denominator = self.near.payoff.denominator
        cdef Py_ssize_t k
        cdef double lead
        if self.question == Question.PROBABILITIES and number >= self.states or (
            self.question == Question.EXPECTATION and number
        ):
            numerator, denominator = denominator, numerator
        for k in range(self.states):
            if self.question == Question.PROBABILITIES:
                numerator[k], denominator[k] = k == number % self.states, k != number % self.states
            elif self.question == Question.EXPECTATION:
                numerator[k], denominator[k] = self.values[k], self.values[self.states + k]
            else:
                lead = (k == self.pairs[number, 0]) - (k == self.pairs[number, 1])
                numerator[k], denominator[k] = 1 + lead, 1 - lead

    cdef inline bint is_open(self, Ends ends) noexcept nogil:
        if self.question == Question.DOMINANCE and not ends.bound <= 1 < ends.attained:
            return False
        return gap_of(ends) > self.tolerance

    cdef int first_bounds(
        self, const unsigned char* wanted, Py_ssize_t count, Ends* ends
    ) except -1 nogil:
        cdef Workspace* space = &self.near
        cdef const Layout* layout = space.layout
        cdef Py_ssize_t i, done = 0, total = 0
        cdef double share, start, inner_work = 0, outer_work = 0
        cdef bint is_searched, is_central = True, has_ranges = False, tried_ranges = False
        for i in range(count):
            if wanted[i]:
                self.choose_payoff(i)
                ends[i], total = Ends(ratio_of_member(space), 0), total + 1
        for i in range(count):
            if not wanted[i] or (layout.precise.cells > 1e3 and stopping()):
                continue
            done += 1
            if not 0 < ends[i].attained < INFINITY:  # the centre has a zero only if all members do
                ends[i].bound = ends[i].attained
                continue
            self.choose_payoff(i)
            # What an earlier bound leaves of its share goes to the later ones.
            share, start = done / <double>total, space.work
            is_searched = inner_work + layout.precise.cells <= share * MOST_INNER_WORK
            if is_searched:
                if not is_central:
                    evaluate_centre(space)
                ends[i].attained = descend(space, start + share * MOST_INNER_WORK - inner_work)
                inner_work, is_central = inner_work + space.work - start, False
            start = space.work
            if outer_work <= share * MOST_OUTER_WORK:
                ends[i].bound = prove(space, ends[i].attained, 0)
            if (
                is_searched and ends[i].bound < ends[i].attained * (1 - self.tolerance)
                and layout.precise.cells <= MOST_SECOND_ORDER_CELLS
                and outer_work + space.work - start <= share * MOST_OUTER_WORK
            ):
                if not tried_ranges:
                    has_ranges, tried_ranges = self.prepare_ranges(), True
                if has_ranges:
                    ends[i].bound = max(ends[i].bound, bound_around_member(space, self.ranges))
            outer_work += space.work - start
        return 0

    cdef int prepare_ranges(self) except -1 nogil:
        """The member at hand stays, though its messages do not."""
        cdef Workspace* space = &self.near
        cdef double* member = space.relaxed[0].weights  # which are free now
        cdef size_t size = space.layout.entries * sizeof(double)
        if self.ranges == NULL:
            self.ranges = open_ranges(space)
        memcpy(member, space.member, size)
        cdef bint has_ranges = find_ranges(space, self.ranges)
        memcpy(space.member, member, size)
        return has_ranges

    cdef int try_other_order(
        self, const int* case, const unsigned char* wanted, Py_ssize_t count, Ends* ends
    ) except -1 nogil:
        """For the gaps that are wide, if the relaxed bound is affordable in that order."""
        cdef const Network* network = &self.tables.network
        cdef Py_ssize_t i, wide = 0
        for i in range(count):
            wide += wanted[i] > 0 and self.is_open(ends[i]) and gap_of(ends[i]) > SMALL_GAP
        if not wide or self.near.layout.relaxed.cells * wide > MOST_OTHER_ORDER_CELLS:
            return 0
        cdef Pool pool = Pool(NULL, NULL, 0)
        cdef Plan plan
        cdef Workspace space
        try:
            make_plan(
                &pool, network, self.target, case,
                min(self.cap, 16 * self.near.layout.relaxed.cells), True, &plan,
            )
            if plan.near.relaxed.cells * wide > MOST_OTHER_ORDER_CELLS:
                return 0
            open_workspace(&pool, &plan.near, self.states, &space)
            load_case(&space, network, case, self.sets)
            space.payoff = self.near.payoff
            for i in range(count):
                if wanted[i] and self.is_open(ends[i]) and gap_of(ends[i]) > SMALL_GAP:
                    self.choose_payoff(i)
                    ends[i].bound = prove(&space, ends[i].attained, ends[i].bound)
        finally:
            release(&pool)
        return 0

    cdef int branch_all(
        self, const unsigned char* wanted, Py_ssize_t count, Ends* ends
    ) except -1 nogil:
        cdef Workspace* space = &self.near
        cdef const Layout* layout = space.layout
        cdef Py_ssize_t i, open = 0, wide = 0
        cdef double work = self.patience * CLOSING_WORK * (
            layout.rows <= FEW_ROWS or self.patience > 1
        )
        cdef double wide_work = min(WIDE_WORK + WIDE_PASSES * layout.precise.cells, MOST_WIDE_WORK)
        for i in range(count):
            if wanted[i] and self.is_open(ends[i]):
                open, wide = open + 1, wide + (gap_of(ends[i]) > SMALL_GAP)
        cdef Effort effort = Effort(
            tolerance=self.tolerance, work=INFINITY if self.steps >= 0 else work / max(open, 1),
            small_gap=SMALL_GAP, wide_gap=WIDE_GAP, wide_work=wide_work / max(wide, 1),
            steps=self.steps,
        )
        for i in range(count):
            if not (wanted[i] and self.is_open(ends[i])):
                continue
            if work_for(effort, ends[i]) > 8 * layout.relaxed.cells:  # less buys no branching
                self.choose_payoff(i)
                branch(space, effort, ends + i)
        return 0

    def solve(
        self, const int[:, ::1] cases, const unsigned char[:, ::1] masks,
        const unsigned char[:, :] wanted, double[:, :, ::1] ends, double[:, ::1] centres, *,
        Question question, values, pairs, double tolerance, Py_ssize_t steps, double patience,
    ):
        """Writes each wanted ratio that is attained, and its bound; and the centre's posterior.

        That is NaN where the evidence is impossible. With `steps` below 0 the default budget
        holds, times `patience`. Call it through `parallel.each`.
        """
        self.question, self.values, self.pairs = question, values, pairs
        self.tolerance, self.steps, self.patience = tolerance, steps, patience
        cdef Py_ssize_t i, count = wanted.shape[1]
        cdef unsigned char[::1] own = np.empty(count, np.uint8)
        self.planned_case = NULL
        with nogil:
            for i in range(cases.shape[0]):
                if stopping():
                    break
                if not self.load(&cases[i, 0], &masks[i, 0]):
                    centres[i, :] = NAN
                    continue
                posterior(&self.near, &centres[i, 0])
                own[:] = wanted[i, :]
                self.first_bounds(&own[0], count, <Ends*>&ends[i, 0, 0])
                self.try_other_order(&cases[i, 0], &own[0], count, <Ends*>&ends[i, 0, 0])
                self.branch_all(&own[0], count, <Ends*>&ends[i, 0, 0])

    def row_widths(self, const int[::1] case, const unsigned char[::1] masks, Py_ssize_t state):
        """To first order, how far each row alone moves the probability of a state from the centre.

        Returns the nodes, their rows among those with every observed parent at state 0, and the
        widths; or None if the evidence is impossible.
        """
        cdef Workspace* space = &self.near
        cdef const Factor* factor
        cdef Py_ssize_t f, i, k, row
        cdef double others = 0, least
        cdef double* slopes
        self.planned_case = NULL
        if not self.load(&case[0], &masks[0]):
            return None
        for k in range(self.states):
            others += space.terms[k] * (k != state)
        for k in range(self.states):
            space.values[k] = others if k == state else -space.terms[state]
        differentiate(space, space.values)
        cdef Py_ssize_t[:, ::1] places = np.zeros((2, space.layout.rows), np.intp)
        cdef double[::1] widths = np.zeros(space.layout.rows)
        for f in range(space.layout.factor_count):
            factor = space.layout.factors + f
            for i in range(factor.rows if factor.kind != INDICATOR else 0):
                row = factor.first_row + i
                places[0, row], places[1, row] = factor.node, factor.source_rows[i]
                slopes = space.precise[f].weights + i * factor.states
                least = least_expectation(space.rows + row, slopes, space.mixture)
                widths[row] = greatest_expectation(space.rows + row, slopes, space.mixture) - least
        return *np.asarray(places), np.asarray(widths)
