"""An outer bound by elimination, children before parents. docs/methods/networks.md derives it.

The ratio is at least a level if numerator - level * denominator has no negative expectation. Each
row may choose its member anew in every context, which can only lower that. One potential carries
the signed payoff. The others are likelihoods between two bounds, and serve every payoff and level.
"""

cdef int MOST_LEVELS = 30


cdef inline Pair times(Pair a, Pair b, bint is_signed) noexcept nogil:
    if not is_signed:
        return Pair(a.low * b.low, a.high * b.high)
    cdef double worst = b.high if a.high < 0 else b.low
    return Pair(a.low * worst, a.high * worst)


cdef inline Pair extremes(
    const Pair* terms, Py_ssize_t stride, Py_ssize_t count, bint is_signed
) noexcept nogil:
    cdef Pair term, found = terms[0]
    cdef Py_ssize_t x
    for x in range(1, count):
        term = terms[x * stride]
        if is_signed:
            found = term if term.high < found.high else found
        else:
            found = Pair(min(found.low, term.low), max(found.high, term.high))
    return found


cdef inline void split(
    const Pair* terms, Py_ssize_t stride, Py_ssize_t count, bint is_signed, double* out
) noexcept nogil:
    """The lows, and after them the highs in the sign that is to be minimised."""
    cdef Py_ssize_t x
    for x in range(count):
        out[x] = terms[x * stride].low
        out[count + x] = terms[x * stride].high if is_signed else -terms[x * stride].high


cdef inline Pair expectation(
    Workspace* space, const CredalRow* row, const Pair* terms, Py_ssize_t stride, bint is_signed
) noexcept nogil:
    cdef Py_ssize_t x, states = row.states
    cdef Pair total
    if row.kind == RowKind.SIMPLEX:
        total = extremes(terms, stride, states, is_signed)
        total = Pair(row.spare * total.low, row.spare * total.high)
        for x in range(states):
            total.low += row.lower[x] * terms[x * stride].low
            total.high += row.lower[x] * terms[x * stride].high
        return total
    split(terms, stride, states, is_signed, space.values)
    total.high = least_expectation(row, space.values + states, space.mixture)
    if is_signed:
        return Pair(dot(space.mixture, space.values, states), total.high)
    return Pair(least_expectation(row, space.values, space.mixture), -total.high)


cdef void run_scaled(Workspace* space, const Step* step, Potential* out) noexcept nogil:
    cdef const Potential* a = space.relaxed + step.a
    cdef const Potential* b = space.relaxed + step.b
    cdef const Potential* source = b if step.kind == EXPECTATION_STEP else a
    cdef const CredalRow* row
    cdef Pair* results = <Pair*>out.values
    cdef Pair* terms = <Pair*>space.terms
    cdef Py_ssize_t block, i, x, at, at_a, at_b, cell = -1
    for block in range(step.blocks):
        for i in range(step.block_size):
            at_a = step.a_blocks[block] + step.a_cells[i]
            at_b = step.b_blocks[block] + step.b_cells[i]
            cell += 1
            if step.kind == PRODUCT:
                results[cell] = times(
                    (<Pair*>a.values)[at_a], (<Pair*>b.values)[at_b], step.is_signed
                )
                out.scales[cell] = scale_at(a, at_a) + scale_at(b, at_b)
                continue
            row = rows_of(space, step) + at_a if step.kind == EXPECTATION_STEP else NULL
            for x in range(step.states):
                at = at_a + x * step.a_stride if row == NULL else at_b + x * step.b_stride
                terms[x], space.scales[x] = (<Pair*>source.values)[at], scale_at(source, at)
                if row != NULL and not row.upper[x]:  # it must not set the scale
                    terms[x] = Pair(0, 0)
            out.scales[cell] = align(
                space.terms, space.scales, step.states, 2, step.is_signed,
                is_lifted=row != NULL and a.is_scaled,
            )
            if row == NULL:
                results[cell] = extremes(terms, 1, step.states, step.is_signed)
            else:
                results[cell] = expectation(space, row, terms, 1, step.is_signed)


cdef inline CredalRow* rows_of(Workspace* space, const Step* step) noexcept nogil:
    return space.rows + space.layout.factors[step.a].first_row


cdef inline void run_block(
    Workspace* space, const Step* step, Py_ssize_t block, bint is_signed, Pair* out
) noexcept nogil:
    cdef const Pair* a = <Pair*>space.relaxed[step.a].values + step.a_blocks[block]
    cdef const Pair* b = <Pair*>space.relaxed[step.b].values + step.b_blocks[block]
    cdef const CredalRow* rows
    cdef Py_ssize_t i
    if step.kind == PRODUCT:
        for i in range(step.block_size):
            out[i] = times(a[step.a_cells[i]], b[step.b_cells[i]], is_signed)
    elif step.kind == EXPECTATION_STEP:
        rows = rows_of(space, step) + step.a_blocks[block]
        for i in range(step.block_size):
            out[i] = expectation(
                space, rows + step.a_cells[i], b + step.b_cells[i], step.b_stride, is_signed
            )
    else:
        for i in range(step.block_size):
            out[i] = extremes(a + step.a_cells[i], step.a_stride, step.states, is_signed)


cdef inline void run_steps(Workspace* space, bint is_signed) noexcept nogil:
    cdef const Tree* tree = &space.layout.relaxed
    cdef const Step* step
    cdef Potential* out
    cdef Py_ssize_t number, block
    for number in range(tree.step_count):
        step, out = tree.steps + number, output_of(space.relaxed, tree, number)
        if step.is_signed != is_signed:
            continue
        out.is_scaled = space.relaxed[step.a].is_scaled or (
            step.kind != EXTREMES and space.relaxed[step.b].is_scaled
        )
        if out.is_scaled:
            run_scaled(space, step, out)
        for block in range(0 if out.is_scaled else step.blocks):
            run_block(space, step, block, is_signed, <Pair*>out.values + block * step.block_size)
        settle(out, 2)


cdef void find_likelihoods(Workspace* space) noexcept nogil:
    cdef const Factor* factor
    cdef const CredalRow* row
    cdef Py_ssize_t f, i
    for f in range(space.layout.factor_count):
        factor = space.layout.factors + f
        if factor.kind != HIDDEN:
            for i in range(factor.rows):
                row = space.rows + factor.first_row + i
                (<Pair*>space.relaxed[f].values)[i] = Pair(row.lower[0], row.upper[0])
            space.relaxed[f].is_scaled = False
            settle(space.relaxed + f, 2)
    run_steps(space, False)
    space.work += space.layout.relaxed.cells - space.layout.relaxed.signed_cells
    space.has_likelihoods = True


cdef double try_level(Workspace* space, double level) noexcept nogil:
    """Infinity if the level is proved. Otherwise the ratio of the choices that undercut it."""
    cdef const Tree* tree = &space.layout.relaxed
    cdef Potential* seed = space.relaxed + tree.seed
    cdef Py_ssize_t k
    cdef double gain
    if not space.has_likelihoods:
        find_likelihoods(space)
    for k in range(space.states):
        gain = space.payoff.numerator[k]
        (<Pair*>seed.values)[k] = Pair(gain, gain - level * space.payoff.denominator[k])
    seed.is_scaled = not 1e-30 < level < 1e30  # one factor for all could underflow
    memset(seed.scales, 0, seed.size * sizeof(int))
    settle(seed, 2)
    run_steps(space, True)
    space.work += tree.signed_cells
    cdef Pair total = (<Pair*>space.relaxed[tree.root].values)[0]
    return INFINITY if total.high >= 0 else level * (total.low / (total.low - total.high))


cdef double prove(Workspace* space, double level, double known) noexcept nogil:
    """A lower bound of at most `level`, by Dinkelbach's iteration. It is at least `known`."""
    cdef double ratio, start = level, rounding = space.layout.relaxed.rounding
    for _ in range(MOST_LEVELS):
        level *= 1 - 2 * rounding
        if not level > max(known, 1e-300) or (space.layout.relaxed.cells > 1e4 and stopping()):
            break
        ratio = try_level(space, level)
        if ratio == INFINITY:
            return max(level * (1 - 2 * rounding), known)
        level = ratio * pow(ratio / start, 0.004)  # a little slack mostly saves a further round
    return known


cdef inline void pass_through_row(
    Workspace* space, const CredalRow* row, const double* values, double weight, double* slopes,
    double* regret, double* weights, Py_ssize_t stride,
) noexcept nogil:
    """For one context, in which the row minimised these values."""
    cdef Py_ssize_t x
    if weight:
        regret[0] -= weight * least_expectation(row, values, space.mixture)
        for x in range(row.states):
            slopes[x] += weight * values[x]
            weights[x * stride] += weight * space.mixture[x]


cdef void pass_relaxed_down(Workspace* space, Py_ssize_t number, double* regrets) noexcept nogil:
    """A weight says how the total falls as a low or the signed value does, or as a high rises."""
    cdef const Step* step = space.layout.relaxed.steps + number
    cdef const Potential* out = output_of(space.relaxed, &space.layout.relaxed, number)
    cdef const Pair* a
    cdef const Pair* b
    cdef Pair* to_a
    cdef Pair* to_b
    cdef Pair weight, found
    cdef Py_ssize_t block, i, x, at, row, states = step.states, cell = 0
    for block in range(step.blocks):
        for i in range(step.block_size):
            weight = (<Pair*>out.weights)[cell]
            weight, cell = Pair(weight.low * out.gain, weight.high * out.gain), cell + 1
            at = step.b_blocks[block] + step.b_cells[i]
            b = <Pair*>space.relaxed[step.b].values + at
            to_b = <Pair*>space.relaxed[step.b].weights + at
            at = step.a_blocks[block] + step.a_cells[i]
            if step.kind == EXPECTATION_STEP:
                row = space.layout.factors[step.a].first_row + at
                split(b, step.b_stride, states, step.is_signed, space.values)
                for x in range(step.is_signed, 2):
                    pass_through_row(
                        space, space.rows + row, space.values + x * states,
                        weight.high if x else weight.low,
                        space.relaxed[step.a].weights + at * states, regrets + row,
                        <double*>to_b + x, 2 * step.b_stride,
                    )
                continue
            a = <Pair*>space.relaxed[step.a].values + at
            to_a = <Pair*>space.relaxed[step.a].weights + at
            if step.kind != PRODUCT:
                found = extremes(a, step.a_stride, states, step.is_signed)
                for x in range(states):
                    to_a[x * step.a_stride].low += weight.low * (
                        a[x * step.a_stride].low == found.low
                    )
                    to_a[x * step.a_stride].high += weight.high * (
                        a[x * step.a_stride].high == found.high
                    )
            elif step.is_signed:
                to_a.high += weight.high * (b.high if a.high < 0 else b.low)
                to_b.low += weight.high * max(a.high, 0.0)
                to_b.high -= weight.high * min(a.high, 0.0)
            else:
                to_a[0] = Pair(to_a.low + weight.low * b.low, to_a.high + weight.high * b.high)
                to_b[0] = Pair(to_b.low + weight.low * a.low, to_b.high + weight.high * a.high)


cdef void find_regrets(Workspace* space, double* regrets) noexcept nogil:
    """After a level has failed: how much of the shortfall each row owes to choosing by context.

    Each row's best single member goes to `space.member`. All this only guides the search, so the
    scales of cells are ignored.
    """
    cdef const Layout* layout = space.layout
    cdef const Tree* tree = &layout.relaxed
    cdef Py_ssize_t f, i, at
    cdef const Factor* factor
    cdef const CredalRow* row
    cdef const double* slopes
    cdef Pair weight
    cdef double slope
    memset(regrets, 0, layout.rows * sizeof(double))
    for f in range(tree.root + 1):
        memset(space.relaxed[f].weights, 0, space.relaxed[f].size * sizeof(Pair))
    space.relaxed[tree.root].weights[1] = -1 / space.relaxed[tree.root].values[1]
    for i in reversed(range(tree.step_count)):
        pass_relaxed_down(space, i, regrets)
    for f in range(layout.factor_count):
        factor = layout.factors + f
        for i in range(factor.rows):
            row, at = space.rows + factor.first_row + i, factor.first_entry + i * factor.states
            if factor.kind == HIDDEN:
                slopes = space.relaxed[f].weights + i * factor.states
                regrets[factor.first_row + i] += least_expectation(row, slopes, space.member + at)
            else:
                weight = (<Pair*>space.relaxed[f].weights)[i]
                slope = weight.low - weight.high
                least_expectation(row, &slope, space.member + at)
                regrets[factor.first_row + i] = (
                    min(weight.low, weight.high) * space.relaxed[f].gain * (
                        row.upper[0] - row.lower[0]
                    )
                )
    space.work += 3 * tree.cells
