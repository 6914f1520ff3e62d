"""Precise answers for one member of the network, and the search for a better member.

With the other tables fixed, numerator - ratio * denominator is linear in one table. A sweep walks
the tree depth first, lets each table minimise that, and renews each message as it returns. So every
table sees all the changes before it, the ratio can only fall, and the evidence stays possible.
"""

cdef int MOST_SWEEPS = 30
cdef double LARGEST_RATIO = 1e300


cdef inline void multiply_block(
    const Step* step, const double* a, const double* b, Py_ssize_t states, double* out
) noexcept nogil:
    cdef Py_ssize_t i, x
    cdef double total
    for i in range(step.block_size):
        total = 0
        for x in range(states):
            total += a[step.a_cells[i] + x * step.a_stride] * b[step.b_cells[i] + x * step.b_stride]
        out[i] = total


cdef void multiply_scaled(Workspace* space, const Step* step, Potential* out) noexcept nogil:
    cdef const Potential* a = space.precise + step.a
    cdef const Potential* b = space.precise + step.b
    cdef Py_ssize_t block, i, x, at_a, at_b, cell = 0
    cdef int scale
    for block in range(step.blocks):
        for i in range(step.block_size):
            for x in range(step.states):
                at_a = step.a_blocks[block] + step.a_cells[i] + x * step.a_stride
                at_b = step.b_blocks[block] + step.b_cells[i] + x * step.b_stride
                scale = scale_at(a, at_a) + scale_at(b, at_b)
                space.terms[x] = in_range(a.values[at_a], &scale) * in_range(b.values[at_b], &scale)
                space.scales[x] = scale
            out.scales[cell] = align(
                space.terms, space.scales, step.states, 1, is_signed=False, is_lifted=False
            )
            out.values[cell] = 0
            for x in range(step.states):
                out.values[cell] += space.terms[x]
            cell += 1


cdef void run_step(Workspace* space, Py_ssize_t number) noexcept nogil:
    cdef const Step* step = space.layout.precise.steps + number
    cdef Potential* out = output_of(space.precise, &space.layout.precise, number)
    cdef const double* a
    cdef const double* b
    cdef Py_ssize_t block
    out.is_scaled = space.precise[step.a].is_scaled or space.precise[step.b].is_scaled
    if out.is_scaled:
        multiply_scaled(space, step, out)
    for block in range(0 if out.is_scaled else step.blocks):
        a = space.precise[step.a].values + step.a_blocks[block]
        b = space.precise[step.b].values + step.b_blocks[block]
        if step.states == 1:  # constants let the compiler unroll the commonest sums
            multiply_block(step, a, b, 1, out.values + block * step.block_size)
        elif step.states == 2:
            multiply_block(step, a, b, 2, out.values + block * step.block_size)
        else:
            multiply_block(step, a, b, step.states, out.values + block * step.block_size)
    settle(out, 1)


cdef void evaluate(Workspace* space) noexcept nogil:
    """The messages of the member at hand."""
    cdef Py_ssize_t number
    for number in range(space.layout.precise.step_count):
        run_step(space, number)
    space.work += space.layout.precise.cells


cdef void evaluate_centre(Workspace* space) noexcept nogil:
    memcpy(space.member, space.centre, space.layout.entries * sizeof(double))
    evaluate(space)


cdef int root_scale(const Potential* root) noexcept nogil:
    cdef Py_ssize_t k
    cdef int least = 2147483647
    for k in range(root.size):
        least = min(least, scale_at(root, k)) if root.values[k] else least
    return least if least < 2147483647 else 0


cdef inline double size_of_state(const Potential* root, Py_ssize_t k, int common) noexcept nogil:
    return power_of_unit(root.scales[k] - common) if root.is_scaled else 1


cdef inline double at_scale(double value, int scale) noexcept nogil:
    """As a plain number, which is kept finite."""
    return min(ldexp(value, -128 * max(min(scale, 16), -16)), LARGEST_RATIO)


cdef double posterior(const Workspace* space, double* out) noexcept nogil:
    """Returns what it was divided by, which is 0 if the member makes the evidence impossible."""
    cdef const Potential* root = space.precise + space.layout.precise.root
    cdef int common = root_scale(root)
    cdef Py_ssize_t k
    cdef double total = 0
    for k in range(root.size):
        total += root.values[k] * size_of_state(root, k, common)
    for k in range(root.size):
        out[k] = root.values[k] / total
        if root.is_scaled:
            out[k] = at_scale(out[k], root.scales[k] - common)
    return total


cdef double ratio_of_member(Workspace* space) noexcept nogil:
    """NaN if it makes the evidence impossible. It is infinite only for an exact zero."""
    cdef const Potential* root = space.precise + space.layout.precise.root
    if not posterior(space, space.terms):
        return NAN
    if not dot(root.values, space.payoff.denominator, space.states):
        return INFINITY
    return min(
        dot(space.terms, space.payoff.numerator, space.states)
        / dot(space.terms, space.payoff.denominator, space.states),
        LARGEST_RATIO,
    )


cdef void pass_down(Workspace* space, Py_ssize_t number, bint to_b) noexcept nogil:
    """The derivatives by one input of a step, from those by its output."""
    cdef Step step = space.layout.precise.steps[number]
    cdef const Potential* out = output_of(space.precise, &space.layout.precise, number)
    if to_b:
        step = swapped(step)
    cdef Potential* own = space.precise + step.a
    cdef const Potential* other = space.precise + step.b
    cdef bint is_scaled = out.is_scaled or own.is_scaled or other.is_scaled
    cdef Py_ssize_t block, i, x, at, at_other, cell = 0
    cdef double weight, slope
    cdef int apart
    memset(own.weights, 0, own.size * sizeof(double))
    for block in range(step.blocks):
        for i in range(step.block_size):
            weight = out.weights[cell] * out.gain
            at = step.a_blocks[block] + step.a_cells[i]
            at_other = step.b_blocks[block] + step.b_cells[i]
            if not is_scaled:
                for x in range(step.states):
                    own.weights[at + x * step.a_stride] += (
                        weight * other.values[at_other + x * step.b_stride]
                    )
            weight = max(min(weight, 1e150), -1e150)
            for _ in range(step.states if is_scaled else 0):
                apart = scale_at(own, at) + scale_at(other, at_other) - scale_at(out, cell)
                slope = weight * at_scale(other.values[at_other], apart)
                own.weights[at] += max(min(slope, LARGEST_RATIO), -LARGEST_RATIO)
                at, at_other = at + step.a_stride, at_other + step.b_stride
            cell += 1


cdef void weigh_root(Workspace* space, const double* values, double factor) noexcept nogil:
    cdef Potential* root = space.precise + space.layout.precise.root
    cdef int common = root_scale(root)
    cdef Py_ssize_t k
    for k in range(root.size):
        root.weights[k] = values[k] * size_of_state(root, k, common) * factor


cdef void differentiate(Workspace* space, const double* values) noexcept nogil:
    """Of these values times the posterior, with its divisor held fixed, by every cell."""
    cdef const Tree* tree = &space.layout.precise
    cdef Py_ssize_t number
    weigh_root(space, values, 1 / posterior(space, space.terms))
    for number in reversed(range(tree.step_count)):
        pass_down(space, number, False)
        if tree.steps[number].b != tree.seed:
            pass_down(space, number, True)
    space.work += 2 * tree.cells


cdef bint improve_factor(Workspace* space, Py_ssize_t number) noexcept nogil:
    """A row that nothing depends on stays as it is, which keeps the ways to later gains open."""
    cdef const Factor* factor = space.layout.factors + number
    cdef double* member = space.precise[number].values
    cdef const double* slopes = space.precise[number].weights
    cdef Py_ssize_t i, k, states = factor.states
    cdef double change
    cdef bint has_changed = False
    for i in range(factor.rows):
        least_expectation(space.rows + factor.first_row + i, slopes, space.mixture)
        change = 0
        for k in range(states):
            change += slopes[k] * (space.mixture[k] - member[k])
        if change < 0:
            memcpy(member, space.mixture, states * sizeof(double))
            has_changed = True
        member, slopes = member + states, slopes + states
    return has_changed


cdef bint sweep(Workspace* space) noexcept nogil:
    """Returns whether any row changed."""
    cdef const Tree* tree = &space.layout.precise
    cdef int* steps = space.path
    cdef int* visits = space.path + tree.step_count + 1  # of each step on the path, to its inputs
    cdef Py_ssize_t number, source, depth = 0
    cdef Py_ssize_t stale = -1  # the steps down to this depth have an input that changed
    cdef bint has_changed = False
    steps[0], visits[0] = tree.root - tree.seed - 1, 0
    while depth >= 0:
        number = steps[depth]
        if visits[depth] == 2:
            if stale == depth:
                run_step(space, number)
                stale -= 1
            depth -= 1
            continue
        source = tree.steps[number].b if visits[depth] else tree.steps[number].a
        visits[depth] += 1
        if source != tree.seed:
            pass_down(space, number, visits[depth] == 2)
        if source > tree.seed:
            depth += 1
            steps[depth], visits[depth] = source - tree.seed - 1, 0
        elif source < tree.seed and improve_factor(space, source):
            stale, has_changed = depth, True
    space.work += 3 * tree.cells
    return has_changed


cdef double descend(Workspace* space, double most_work) noexcept nogil:
    """From the member at hand, once evaluated. Returns the least ratio met; NaN if it has none."""
    cdef double mass, ratio = ratio_of_member(space), least = ratio
    cdef Py_ssize_t k
    for _ in range(MOST_SWEEPS):
        if not 0 < ratio < INFINITY or space.work > most_work:
            break
        if space.layout.precise.cells > 1e4 and stopping():
            break
        mass = posterior(space, space.terms) * dot(
            space.terms, space.payoff.numerator, space.states
        )
        for k in range(space.states):
            space.values[k] = space.payoff.numerator[k] - ratio * space.payoff.denominator[k]
        weigh_root(space, space.values, min(1 / mass, LARGEST_RATIO))
        if not sweep(space):
            break
        ratio = ratio_of_member(space)
        if not ratio < least * (1 - 1e-12):
            return min(least, ratio) if ratio == ratio else least
        least = ratio
    return least
