"""Brackets on the expected mutual information of a table.

Put G(a) = a psi(a + 1), which is convex. Times n + s, the information is a constant plus
sum G(cells) - sum G(rows) - sum G(columns). So the search is over the gains in G that the prior
brings (table_and_prior.pxi). Each end is found by branch and bound on relaxations.pxi. Where the
greatest does not soon close, matching.pxi mostly closes it. The expectation and its first
robust bounds are Hutter's (2003), Robust estimators under the imprecise Dirichlet model.
"""

# Cell visits that the search for one end may spend, and the most branchings.
cdef double MOST_VISITS = 2e6
cdef double MOST_STEPS = 20000
cdef Py_ssize_t FIRST_STEPS = 16  # of the greatest; they cost about as much as its matching
# Up to this count, a plain difference of two values of psi is good to 2e-15.
cdef double SUBTRACTED_UP_TO = 2000

ctypedef struct InformationQuery:
    Row cells
    double s
    double tolerance
    double most


cdef double go_to_best_vertex(Table* table, End end) noexcept nogil:
    """Starts the search for that end. Returns the value there of what it minimises."""
    cdef Py_ssize_t cell, best = 0
    set_gradient(table, table.full_gains, table.full_gains, end)
    for cell in range(table.cells):
        if table.gradient[cell] < table.gradient[best]:
            best = cell
    for cell in range(table.cells):
        set_added(table, cell, table.s * (cell == best))
    update_margins(table)
    table.best = <int>end * total_gain(table)
    table.boxes = 0
    return table.best


cdef double without_prior(const Table* table, double total) noexcept nogil:
    """The constant: n + s times the information, less the gains."""
    cdef DoubleDouble result = DoubleDouble(table.s * polygammas(total + 1).digamma, 0)
    cdef Py_ssize_t term, row, cell
    cdef double count, step
    for term in range(table.cells + table.rows, table.terms):
        count = table.counts[term]
        accumulate(&result, count * digamma_step(count + 1, max(total - count, 0.0)))
    for row in range(table.rows):
        term = table.cells + row
        for cell in range(row * table.columns, (row + 1) * table.columns):
            count = table.counts[cell]
            step = table.starts[term].psi - table.starts[cell].psi
            if count and table.counts[term] > SUBTRACTED_UP_TO:
                step = digamma_step(count + 1, table.counts[term] - count)
            accumulate(&result, -count * step)
    return rounded(result)


cdef inline Py_ssize_t steps_for(Py_ssize_t cells) noexcept nogil:
    return <Py_ssize_t>min(MOST_VISITS / cells, MOST_STEPS)


cdef Minimum find_greatest(Table* table, double bound, Scratch* scratch) noexcept nogil:
    """A few branchings settle most tables, and a matching most of the rest."""
    cdef Py_ssize_t steps = steps_for(table.cells)
    cdef bint can_match = table.cells * <double>min(table.rows, table.columns) <= MOST_VISITS
    cdef Minimum known = branch_and_bound(
        relax_greatest, table, table.cells, table.s,
        Minimum(bound=bound, attained=go_to_best_vertex(table, GREATEST)),
        table.tolerance, min(steps, FIRST_STEPS) if can_match else steps, scratch,
    )
    if not can_match or known.attained - known.bound <= table.tolerance:
        return known
    known = best_matching(table.starts, table.rows, table.columns, table.s, known, scratch)
    if known.attained - known.bound <= table.tolerance:
        return known
    table.best = known.attained
    return branch_and_bound(
        relax_greatest, table, table.cells, table.s, known, table.tolerance, steps, scratch
    )


cdef void information_item(Item* item) noexcept nogil:
    cdef const InformationQuery* query = <InformationQuery*>item.inputs
    cdef const BracketsOut* out = <BracketsOut*>item.outputs
    cdef Py_ssize_t cell, columns = (<Py_ssize_t*>item.context)[0]
    cdef Table table = table_of(query.cells, columns, query.s, item.scratch)
    if abandoned(&table):
        return
    cdef double total = table.s
    for cell in range(table.cells):
        total += table.counts[cell]
    cdef double constant = without_prior(&table, total)
    cdef double rounding = 2e-15 * (total + fabs(constant))
    rounding += 8e-15 * min(total, SUBTRACTED_UP_TO * table.terms)  # for plain differences
    table.tolerance = max(query.tolerance * total - 2 * rounding, rounding)

    cdef Minimum least = branch_and_bound(
        relax_least, &table, table.rows + table.columns, table.s,
        Minimum(bound=-constant, attained=go_to_best_vertex(&table, LEAST)),
        table.tolerance, steps_for(table.cells), item.scratch,
    )
    if abandoned(&table):
        return
    cdef Minimum greatest = find_greatest(&table, constant - query.most * total, item.scratch)
    cdef double inner_lower = max((constant + least.attained) / total, 0.0)
    cdef double inner_upper = max((constant - greatest.attained) / total, inner_lower)
    out.inner.lower[0], out.inner.upper[0] = inner_lower, inner_upper
    out.outer.lower[0] = max((constant + least.bound - rounding) / total, 0.0)
    out.outer.upper[0] = max((constant - greatest.bound + rounding) / total, inner_upper)


def expected_information(cells, Py_ssize_t columns, s, double tolerance, most):
    """For flattened tables of at least 2 x 2: the ends of inner, then those of outer.

    `most` is a known upper bound.
    """
    cdef Py_ssize_t size = last_axis(cells)
    cdef Batch batch = Batch((cells,), (s, tolerance, most), (None,) * 4)
    batch.context = &columns
    return batch.by_items(information_item, size * (500 if tolerance >= 1e-3 else 2e4))
