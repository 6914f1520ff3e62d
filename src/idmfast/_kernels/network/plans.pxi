"""Turns a pattern of evidence into trees of steps, each of which has at most two inputs.

A plan depends on which nodes are observed, and not on their states. It never changes.
"""

ctypedef enum FactorKind:
    HIDDEN  # a table, over its unobserved parents and its node
    OBSERVED  # the chance of the observed state, over those parents
    INDICATOR  # of the set of states that a node is known to be in

ctypedef struct Factor:
    FactorKind kind
    int node
    Py_ssize_t first_row, rows, states  # among all the plan's rows; 1 state unless hidden
    Py_ssize_t first_entry
    int* source_rows  # in the node's table, if every observed parent has state 0

ctypedef enum StepKind:
    PRODUCT  # of a and b, summed over one variable if `states` is above 1
    EXPECTATION_STEP  # of b over the states of the table a, whose offsets are then rows
    EXTREMES  # of a over one variable

# Output cell `block * block_size + i` reads a at `a_blocks[block] + a_cells[i] + state * a_stride`.
ctypedef struct Step:
    StepKind kind
    int a, b  # potentials
    bint is_signed  # whether the payoff has come in: through a, or through b of an expectation
    bint sums_own_table  # whether a is the table of the variable that is summed out
    Py_ssize_t states, a_stride, b_stride
    Py_ssize_t blocks, block_size
    int* a_blocks
    int* b_blocks
    int* a_cells
    int* b_cells

# Potentials are numbered: the factors, then the seed, then the output of each step. The seed is the
# payoff of a relaxed tree, and the constant 1 of a precise one. Each other is read by one step.
ctypedef struct Tree:
    Step* steps
    Py_ssize_t step_count, seed, root
    double cells  # the work of one pass
    double signed_cells  # the part of it that each payoff needs anew
    double rounding  # a bound on the relative error of one pass

ctypedef struct Layout:
    Factor* factors
    Py_ssize_t factor_count, rows, entries, most_states
    Tree precise  # in a free order, with the target left over
    Tree relaxed  # children first

ctypedef struct Plan:
    int target
    Py_ssize_t states  # of the target
    Layout near
    Layout apart  # the evidence that says nothing of the target, if it may be impossible

cdef Py_ssize_t BLOCK_CELLS = 256  # offsets are listed for so many cells, and for their blocks
cdef double STEP_CELLS = 12  # a step's overhead, as work
cdef double SMALL_CELLS = 4096
# Other orders are tried while that costs little beside a pass, which is so many cells a node.
cdef double CELLS_PER_ORDER = 200
cdef int MOST_ORDERS = 24
# One precise pass must be made. These bound its work, and the cells that it keeps: 1.3 GB.
cdef double MOST_PRECISE_CELLS = 2.0 ** 30, MOST_KEPT_CELLS = 2.0 ** 26
# The relaxed tree is capped until its work is within these: in all, and for all payoffs together.
cdef double MOST_RELAXED_CELLS = 2e7, MOST_PAYOFF_CELLS = 2e8

# A potential, while it is planned. Variables are known by their place in the order.
ctypedef struct Scope:
    int potential
    bint is_signed
    double cells
    List variables  # ascending
    int* strides
    List owed  # its variables, and those that were dropped from it

ctypedef struct Builder:
    Pool* kept  # for what the plan keeps
    Pool* pool
    const Layout* layout
    Tree* tree
    Py_ssize_t step_room, variables
    int* states  # by variable
    int* tables  # by variable: its factor
    Scope** scopes  # by potential
    List* buckets  # by variable, and last for constants: the potentials that wait for it
    double kept_cells


cdef inline Py_ssize_t output_size(const Step* step) noexcept nogil:
    return step.blocks * step.block_size


cdef inline Step swapped(Step step) noexcept nogil:
    """The same product, with its inputs the other way round."""
    step.a, step.b = step.b, step.a
    step.a_stride, step.b_stride = step.b_stride, step.a_stride
    step.a_blocks, step.b_blocks = step.b_blocks, step.a_blocks
    step.a_cells, step.b_cells = step.b_cells, step.a_cells
    return step


cdef int merge(
    Pool* pool, const List* one, const List* other, int without, List* out
) except -1 nogil:
    cdef Py_ssize_t i = 0, j = 0
    cdef int variable
    out[0] = List(ints(pool, one.count + other.count), 0, one.count + other.count)
    while i < one.count or j < other.count:
        if j == other.count or (i < one.count and one.items[i] <= other.items[j]):
            variable = one.items[i]
        else:
            variable = other.items[j]
        i += i < one.count and one.items[i] == variable
        j += j < other.count and other.items[j] == variable
        if variable != without:
            out.items[out.count] = variable
            out.count += 1
    return 0


cdef inline int stride_in(const Scope* scope, int variable) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(scope.variables.count):
        if scope.variables.items[i] == variable:
            return scope.strides[i]
    return 0


cdef int* offsets(
    Builder* builder, const Scope* scope, const int* variables, Py_ssize_t count, Py_ssize_t size,
    int unit,
) except NULL nogil:
    """In the scope, of each joint state of these variables, the first changing fastest."""
    cdef int* out = ints(builder.kept, size)
    cdef Py_ssize_t axis, state, i, filled = 1
    cdef int stride
    out[0] = 0
    for axis in range(count):
        stride = stride_in(scope, variables[axis]) // unit
        for state in range(1, builder.states[variables[axis]]):
            for i in range(filled):
                out[state * filled + i] = out[i] + state * stride
        filled *= builder.states[variables[axis]]
    return out


cdef int refuse(double cells) except -1 nogil:
    with gil:
        raise ValueError(
            f"one precise answer to this query takes {'over ' * (cells >= 1e12)}{cells:.1e} cells, "
            "which is past the memory limit; its unobserved nodes form too many loops"
        )


cdef Scope* add_step(
    Builder* builder, StepKind kind, Scope* a, Scope* b, int summed
) except NULL nogil:
    """`summed` is a variable, or -1."""
    cdef Tree* tree = builder.tree
    cdef Scope* out = <Scope*>zeroed(builder.pool, 1, sizeof(Scope))
    merge(builder.pool, &a.variables, &b.variables, summed, &out.variables)
    merge(builder.pool, &a.owed, &b.owed, -1 if kind == EXTREMES else summed, &out.owed)
    out.potential, out.is_signed = tree.seed + 1 + tree.step_count, a.is_signed or b.is_signed
    out.strides, out.cells = ints(builder.pool, out.variables.count), 1

    cdef Py_ssize_t i, inner = 0, block_size = 1
    cdef const int* variables = out.variables.items
    for i in range(out.variables.count):
        out.strides[i] = <int>min(out.cells, MOST_KEPT_CELLS)
        out.cells *= builder.states[variables[i]]
        if block_size < BLOCK_CELLS // 2:
            inner, block_size = i + 1, block_size * builder.states[variables[i]]
    builder.kept_cells += out.cells
    if builder.kept_cells > MOST_KEPT_CELLS and tree == &builder.layout.precise:
        refuse(builder.kept_cells)

    if tree.step_count == builder.step_room:
        tree.steps = <Step*>enlarged(builder.kept, tree.steps, tree.step_count, sizeof(Step))
        builder.step_room = 2 * tree.step_count + 8
    cdef Py_ssize_t states = builder.states[summed] if summed >= 0 else 1
    cdef Py_ssize_t blocks = <Py_ssize_t>out.cells // block_size
    cdef Py_ssize_t outer = out.variables.count - inner
    cdef int unit = states if kind == EXPECTATION_STEP else 1
    tree.steps[tree.step_count] = Step(
        kind=kind, a=a.potential, b=b.potential, is_signed=out.is_signed,
        sums_own_table=summed >= 0 and a.potential == builder.tables[summed],
        states=states, a_stride=stride_in(a, summed), b_stride=stride_in(b, summed),
        blocks=blocks, block_size=block_size,
        a_blocks=offsets(builder, a, variables + inner, outer, blocks, unit),
        b_blocks=offsets(builder, b, variables + inner, outer, blocks, 1),
        a_cells=offsets(builder, a, variables, inner, block_size, unit),
        b_cells=offsets(builder, b, variables, inner, block_size, 1),
    )
    tree.step_count += 1
    tree.cells += out.cells * states + STEP_CELLS
    tree.signed_cells += (out.cells * states + STEP_CELLS) * out.is_signed
    tree.rounding += (2 * states + 6) * DBL_EPSILON
    return out


cdef int sort_by_size(Builder* builder, List* bucket) except -1 nogil:
    """The smallest first, and the signed one last."""
    cdef Heap heap = Heap(NULL, 0, 0)
    cdef Py_ssize_t i
    cdef const Scope* scope
    for i in range(bucket.count if bucket.count > 1 else 0):
        scope = builder.scopes[bucket.items[i]]
        push(
            builder.pool, &heap,
            Ranked(1e300 if scope.is_signed else scope.cells, bucket.items[i], 0),
        )
    for i in range(heap.count):
        bucket.items[i] = pop(&heap).item
    return 0


cdef Scope* product_of(Builder* builder, const int* slots, Py_ssize_t count) except NULL nogil:
    cdef Scope* product = builder.scopes[slots[0]]
    cdef Py_ssize_t i
    for i in range(1, count):
        product = add_step(builder, PRODUCT, builder.scopes[slots[i]], product, -1)
    return product


cdef int start_tree(
    Builder* builder, const Network* network, const int* case, const int* order, Tree* tree
) except -1 nogil:
    """Lays out each factor as its table has it, with the last parent changing fastest."""
    cdef const Layout* layout = builder.layout
    cdef Py_ssize_t f, i, at, count = builder.variables
    cdef int* places = ints(builder.pool, network.nodes)
    builder.tree, builder.step_room, builder.kept_cells = tree, 0, 0
    builder.states, builder.tables = ints(builder.pool, count), ints(builder.pool, count)
    builder.scopes = <Scope**>allocate(
        builder.pool, layout.factor_count + count + 1, sizeof(Scope*)
    )
    builder.buckets = <List*>zeroed(builder.pool, count + 1, sizeof(List))
    tree[0] = Tree(NULL, 0, layout.factor_count, layout.factor_count, 0, 0, 0)
    for i in range(count):
        places[order[i]], builder.states[i] = i, network.tables[order[i]].first.states
    cdef const Table* table
    cdef const Factor* factor
    cdef Scope* scope
    cdef int node
    for f in range(layout.factor_count):
        factor = layout.factors + f
        table = network.tables + factor.node
        scope = builder.scopes[f] = <Scope*>zeroed(builder.pool, 1, sizeof(Scope))
        scope.potential, scope.cells = f, 1
        scope.strides = ints(builder.pool, table.parent_count + 1)
        for i in range(1 if factor.kind == INDICATOR else table.parent_count + 1):
            node = table.parents[table.parent_count - i] if i else factor.node
            if case[node] >= 0:
                continue
            at = scope.variables.count
            append(builder.pool, &scope.variables, 0)
            while at and scope.variables.items[at - 1] > places[node]:
                scope.variables.items[at] = scope.variables.items[at - 1]
                scope.strides[at] = scope.strides[at - 1]
                at -= 1
            scope.variables.items[at], scope.strides[at] = places[node], <int>scope.cells
            scope.cells *= builder.states[places[node]]
        scope.owed = scope.variables
        if factor.kind == HIDDEN:
            builder.tables[places[factor.node]] = f
    builder.scopes[tree.seed] = <Scope*>zeroed(builder.pool, 1, sizeof(Scope))
    builder.scopes[tree.seed].potential = tree.seed
    return 0


cdef int wait(Builder* builder, Py_ssize_t slot, Scope* scope) except -1 nogil:
    """Sets a potential aside until the first variable that it is owed to."""
    builder.scopes[slot] = scope
    cdef Py_ssize_t bucket = scope.owed.items[0] if scope.owed.count else builder.variables
    return append(builder.pool, builder.buckets + bucket, slot)


cdef double cells_together(
    Builder* builder, const List* bucket, const Scope* start, List* variables
) except -1 nogil:
    cdef Py_ssize_t i
    cdef List earlier
    cdef double cells = 1
    variables[0] = start.variables
    for i in range(bucket.count):
        earlier = variables[0]
        merge(builder.pool, &earlier, &builder.scopes[bucket.items[i]].variables, -1, variables)
    for i in range(variables.count):
        cells *= builder.states[variables.items[i]]
    return cells


cdef int halve(Builder* builder, const List* bucket, List* halves) except -1 nogil:
    """Into two small products. Only those are stored, and never the whole bucket."""
    cdef List variables
    cdef const Scope* scope
    cdef Py_ssize_t i, k
    cdef bint side
    for i in reversed(range(bucket.count)):
        scope = builder.scopes[bucket.items[i]]
        # With many inputs the small ones all go one way, or choosing would take quadratic time.
        side = bucket.count - i > 8 or halves[0].count > 0 and (
            cells_together(builder, halves + 1, scope, &variables)
            <= cells_together(builder, halves, scope, &variables)
        )
        append(builder.pool, halves + side, bucket.items[i])
    for k in range(2):
        sort_by_size(builder, halves + k)
    return 0


cdef int plan_precise(Builder* builder, bint keeps_last) except -1 nogil:
    cdef Tree* tree = builder.tree
    cdef Scope* one = builder.scopes[tree.seed]
    cdef Scope* first
    cdef Scope* others
    cdef List halves[2]
    halves[0] = halves[1] = List(NULL, 0, 0)
    cdef List* bucket
    cdef List variables
    cdef Py_ssize_t i, x, last
    for i in range(tree.seed):
        wait(builder, i, builder.scopes[i])
    for x in range(builder.variables - keeps_last):
        bucket = builder.buckets + x
        sort_by_size(builder, bucket)
        halves[0].count = halves[1].count = 0
        if cells_together(builder, bucket, one, &variables) > 16 * SMALL_CELLS:
            halve(builder, bucket, halves)
        else:  # bounds are tighter if a table is the one to sum out its variable
            last = bucket.items[bucket.count - 1]
            for i in range(bucket.count):
                last = bucket.items[i] if bucket.items[i] == builder.tables[x] else last
            for i in range(bucket.count):
                append(builder.pool, halves + (bucket.items[i] != last), bucket.items[i])
        others = product_of(builder, halves[1].items, halves[1].count) if halves[1].count else one
        first = product_of(builder, halves[0].items, halves[0].count)
        wait(builder, tree.seed + 1 + x, add_step(builder, PRODUCT, first, others, x))
    bucket = builder.buckets + builder.variables - keeps_last
    others = product_of(builder, bucket.items, bucket.count)
    if others.potential < tree.seed:  # the root is to be a step
        others = add_step(builder, PRODUCT, others, one, -1)
    tree.root = others.potential
    return 0


cdef int cap_bucket(
    Builder* builder, const List* bucket, const Scope* table, double cap
) except -1 nogil:
    """Replaces variables by the extremes over them, until the bucket has at most `cap` cells.

    Those that the signed potential lacks go first, and of them the one that is summed out last. A
    potential is still owed to them, so that it meets the signed one before they are summed out.
    """
    cdef List variables
    cdef Scope* scope = builder.scopes[bucket.items[bucket.count - 1]]
    cdef Scope* signed = scope if scope.is_signed else NULL
    cdef Scope* nothing = <Scope*>zeroed(builder.pool, 1, sizeof(Scope))
    cdef Py_ssize_t i
    cdef int variable, dropped
    while cells_together(builder, bucket, table, &variables) > cap:
        dropped = -1
        for i in range(variables.count):
            variable = variables.items[i]
            if not stride_in(table, variable) and (
                dropped < 0 or signed == NULL or stride_in(signed, dropped) or not stride_in(
                    signed, variable
                )
            ):
                dropped = variable
        if dropped < 0:
            break
        for i in range(bucket.count):
            scope = builder.scopes[bucket.items[i]]
            if stride_in(scope, dropped):
                builder.scopes[bucket.items[i]] = add_step(
                    builder, EXTREMES, scope, nothing, dropped
                )
    return 0


cdef int plan_relaxed(Builder* builder, int target, double cap) except -1 nogil:
    cdef Tree* tree = builder.tree
    cdef Scope* scope = builder.scopes[tree.seed]
    cdef Scope* table
    cdef List* bucket
    cdef Py_ssize_t i, x
    for i in range(tree.seed):
        if builder.layout.factors[i].kind != HIDDEN:
            wait(builder, i, builder.scopes[i])
    for x in range(builder.variables):
        if builder.layout.factors[builder.tables[x]].node == target:
            append(builder.pool, &scope.variables, x)
            scope.owed, scope.is_signed, scope.cells = scope.variables, True, builder.states[x]
            scope.strides = ints(builder.pool, 1)
            scope.strides[0] = 1
            wait(builder, tree.seed, scope)
    for x in range(builder.variables):
        bucket, table = builder.buckets + x, builder.scopes[builder.tables[x]]
        sort_by_size(builder, bucket)
        cap_bucket(builder, bucket, table, cap)
        scope = add_step(
            builder, EXPECTATION_STEP, table, product_of(builder, bucket.items, bucket.count), x
        )
        wait(builder, tree.seed + 1 + x, scope)
    tree.root = scope.potential
    return 0


cdef int list_factors(
    Pool* pool, const Network* network, const int* case, const Part* part, Layout* layout
) except -1 nogil:
    cdef Py_ssize_t i, k, state, row, stride, states
    cdef const Table* table
    cdef Factor* factor
    cdef int node
    layout.factors = <Factor*>allocate(pool, 2 * part.nodes.count, sizeof(Factor))
    layout.factor_count = layout.rows = layout.entries = layout.most_states = 0
    for i in range(part.nodes.count):
        node = part.nodes.items[i]
        table = network.tables + node
        factor = add_factor(layout, HIDDEN if case[node] < 0 else OBSERVED, node)
        factor.states = table.first.states if case[node] < 0 else 1
        for k in range(table.parent_count):
            factor.rows *= (
                network.tables[table.parents[k]].first.states if case[table.parents[k]] < 0 else 1
            )
        factor.source_rows = ints(pool, factor.rows)
        factor.source_rows[0], factor.rows, stride = 0, 1, 1
        for k in reversed(range(table.parent_count)):
            states = network.tables[table.parents[k]].first.states
            if case[table.parents[k]] < 0:
                for state in range(1, states):
                    for row in range(factor.rows):
                        factor.source_rows[state * factor.rows + row] = (
                            factor.source_rows[row] + state * stride
                        )
                factor.rows *= states
            stride *= states
        close_factor(layout, factor)
        if case[node] == Observation.SEVERAL:
            factor = add_factor(layout, INDICATOR, node)
            factor.rows = table.first.states
            close_factor(layout, factor)
    return 0


cdef inline Factor* add_factor(Layout* layout, FactorKind kind, int node) noexcept nogil:
    cdef Factor* factor = layout.factors + layout.factor_count
    factor[0] = Factor(
        kind=kind, node=node, first_row=layout.rows, rows=1, states=1, first_entry=layout.entries,
        source_rows=NULL,
    )
    return factor


cdef inline void close_factor(Layout* layout, const Factor* factor) noexcept nogil:
    layout.factor_count += 1
    layout.rows += factor.rows
    layout.entries += factor.rows * factor.states
    layout.most_states = max(layout.most_states, factor.states)


cdef int plan_part(
    Pool* kept, Pool* pool, const Network* network, const int* case, const Part* part, int target,
    double cap, bint favours_near, Layout* layout,
) except -1 nogil:
    """Without a target, only whether the evidence is possible will be asked."""
    cdef Builder builder
    cdef int* order = ints(pool, part.hidden.count)
    builder.kept = kept
    builder.pool = pool
    builder.layout = layout
    builder.variables = part.hidden.count
    list_factors(kept, network, case, part, layout)
    cdef int* other = ints(pool, part.hidden.count)
    cdef double found, cells = order_hidden(pool, network, case, part, target, False, 0, order)
    cdef int variant = 1
    while variant < MOST_ORDERS and CELLS_PER_ORDER * variant * part.hidden.count < cells < 1e12:
        found = order_hidden(pool, network, case, part, target, False, variant, other)
        if found < cells:
            cells, order, other = found, other, order
        variant += 1
    if cells > MOST_PRECISE_CELLS:
        refuse(cells)
    start_tree(&builder, network, case, order, &layout.precise)
    plan_precise(&builder, target >= 0)
    if target < 0:
        return 0
    order_hidden(pool, network, case, part, target, True, favours_near, order)
    cdef Py_ssize_t payoffs = 2 * network.tables[target].first.states
    while True:
        start_tree(&builder, network, case, order, &layout.relaxed)
        plan_relaxed(&builder, target, cap)
        if cap < SMALL_CELLS or (
            layout.relaxed.cells <= MOST_RELAXED_CELLS
            and layout.relaxed.signed_cells * payoffs <= MOST_PAYOFF_CELLS
        ):
            return 0
        cap /= 4


cdef int make_plan(
    Pool* kept, const Network* network, int target, const int* case, double cap,
    bint favours_near, Plan* plan,
) except -1 nogil:
    """No bucket of the relaxed tree has over `cap` cells, unless its table does."""
    cdef Pool pool = Pool(NULL, NULL, 0)
    cdef Part near, apart
    plan.target, plan.states = target, network.tables[target].first.states
    plan.apart.factor_count = 0
    try:
        divide(&pool, network, target, case, &near, &apart)
        plan_part(kept, &pool, network, case, &near, target, cap, favours_near, &plan.near)
        if network.has_zeros and apart.nodes.count:
            plan_part(kept, &pool, network, case, &apart, -1, cap, False, &plan.apart)
    finally:
        release(&pool)
    return 0
