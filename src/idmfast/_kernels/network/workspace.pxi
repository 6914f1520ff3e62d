"""One thread's memory for a plan, and the rows that a case selects."""

# A bound is sought on the least ratio of the expectations of two non-negative functions of the
# target. As odds, a probability keeps its digits near 0 and near 1.
ctypedef struct Payoff:
    double* numerator
    double* denominator

# All that changes while one thread answers one case.
ctypedef struct Workspace:
    Pool* pool
    const Layout* layout
    Py_ssize_t states  # of the target
    CredalRow* rows
    double* centre  # by entry: a member with full support
    double* member  # by entry: the one at hand, which the precise tree's factors read
    Potential* precise
    Potential* relaxed
    bint has_likelihoods  # whether the unsigned relaxed potentials are those of these rows
    Payoff payoff
    double* terms  # scratch: three arrays of two numbers for each state
    double* values
    double* mixture
    int* scales
    int* path  # scratch, for each precise step
    double work  # cells visited

cdef double ZERO_AND_ONE[2]
ZERO_AND_ONE[:] = [0, 1]


cdef inline Potential* output_of(
    Potential* potentials, const Tree* tree, Py_ssize_t step
) noexcept nogil:
    return potentials + tree.seed + 1 + step


cdef Potential* potentials_of(
    Pool* pool, const Layout* layout, const Tree* tree, Py_ssize_t seed_size, int width
) except NULL nogil:
    """Memory that a query never touches costs nothing."""
    cdef Py_ssize_t i, count = tree.seed + 1 + tree.step_count, total = 0
    cdef Potential* potentials = <Potential*>zeroed(pool, count, sizeof(Potential))
    for i in range(count):
        if i < tree.seed:
            potentials[i].size = layout.factors[i].rows * layout.factors[i].states
        else:
            potentials[i].size = seed_size if i == tree.seed else output_size(
                tree.steps + i - tree.seed - 1
            )
        total += potentials[i].size
    cdef double* values = doubles(pool, total * width)
    cdef double* weights = doubles(pool, total * width)
    cdef int* scales = ints(pool, total)
    total = 0
    for i in range(count):
        potentials[i].values = values + total * width
        potentials[i].weights = weights + total * width
        potentials[i].scales, potentials[i].gain = scales + total, 1
        total += potentials[i].size
    return potentials


cdef int open_workspace(
    Pool* pool, const Layout* layout, Py_ssize_t states, Workspace* space
) except -1 nogil:
    """With 0 states there is no target, and no relaxed tree."""
    cdef Py_ssize_t most = max(layout.most_states, 1)
    space.pool, space.layout, space.states = pool, layout, states
    space.rows = <CredalRow*>allocate(pool, layout.rows, sizeof(CredalRow))
    space.precise = potentials_of(pool, layout, &layout.precise, 1, 1)
    space.precise[layout.precise.seed].values[0] = 1
    space.member, space.centre = space.precise[0].values, doubles(pool, layout.entries)
    space.relaxed = potentials_of(pool, layout, &layout.relaxed, states, 2) if states else NULL
    space.payoff = Payoff(doubles(pool, states), doubles(pool, states))
    space.terms, space.values = doubles(pool, 2 * most), doubles(pool, 2 * most)
    space.mixture, space.scales = doubles(pool, 2 * most), ints(pool, most)
    space.path = ints(pool, 2 * layout.precise.step_count + 2)
    return 0


cdef void load_case(
    Workspace* space, const Network* network, const int* case, const unsigned char* const* sets
) noexcept nogil:
    """`sets` has a mask of states for each node that is known to be in several."""
    cdef const Factor* factor
    cdef const Table* table
    cdef CredalRow* row
    cdef Py_ssize_t f, i, source, first, states
    space.has_likelihoods, space.work = False, 0
    for f in range(space.layout.factor_count):
        factor = space.layout.factors + f
        table, first = network.tables + factor.node, 0
        states = table.first.states
        if table.is_faint:  # every step that it reaches then takes care of the range
            space.precise[f].is_scaled = True
            memset(space.precise[f].scales, 0, space.precise[f].size * sizeof(int))
            if space.relaxed != NULL:
                space.relaxed[f].is_scaled = True
        for i in range(table.parent_count):
            first = first * network.tables[table.parents[i]].first.states + max(
                case[table.parents[i]], 0
            )
        for i in range(factor.rows):
            row = space.rows + factor.first_row + i
            row[0] = table.first
            if factor.kind == INDICATOR:
                row.lower = row.upper = ZERO_AND_ONE + (sets[factor.node][i] != 0)
            else:
                source = first + factor.source_rows[i]
                row.lower += source * states + (case[factor.node] if factor.kind == OBSERVED else 0)
                row.upper += source * states + (case[factor.node] if factor.kind == OBSERVED else 0)
                row.spare = table.spares[source]
                if row.vertex_count:
                    row.vertices += source * states * row.vertex_count
            if factor.kind != HIDDEN:
                row.kind, row.states = RowKind.SCALAR, 1
            central_member(row, space.centre + factor.first_entry + i * factor.states)
