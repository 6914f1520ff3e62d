"""A two-way table under one prior, with the curve of G (entropy_term.pxi) at each of its terms."""

# The terms are the cells, then the rows, then the columns. Arrays are by term, unless they say.
ctypedef struct Table:
    Py_ssize_t rows, columns, cells, terms
    double s
    double tolerance
    double best  # the least value that the search has attained
    Py_ssize_t boxes  # that it has begun
    double* counts
    Count* starts
    double* added  # the current prior's strength on each term
    double* full_gains  # with all of s added
    double* gains  # G(count + added) - G(count)
    double* slopes  # G' there
    double* bends  # G'' there
    double* chord_slopes
    double* chord_starts  # each chord's height at no added strength
    double* gradient  # of the relaxed problem, by cell
    double* margin_sums  # by margin: what its cells have, before it is set as `added`
    Scratch* scratch


cdef inline bint abandoned(const Table* table) noexcept nogil:
    return table.cells > 1000 and stopping()


cdef inline void set_added(Table* table, Py_ssize_t term, double added) noexcept nogil:
    if added == table.added[term]:
        return
    cdef Curve at = curve_at(&table.starts[term], added)
    table.added[term], table.gains[term] = added, at.gain
    table.slopes[term], table.bends[term] = at.slope, at.bend


cdef inline Py_ssize_t row_of(const Table* table, Py_ssize_t cell) noexcept nogil:
    return table.cells + cell // table.columns


cdef inline Py_ssize_t column_of(const Table* table, Py_ssize_t cell) noexcept nogil:
    return table.cells + table.rows + cell % table.columns


cdef void sum_margins(const Table* table, const double* cells, double* margins) noexcept nogil:
    cdef Py_ssize_t i, j
    memset(margins, 0, (table.rows + table.columns) * sizeof(double))
    for i in range(table.rows):
        for j in range(table.columns):
            margins[i] += cells[i * table.columns + j]
            margins[table.rows + j] += cells[i * table.columns + j]


cdef void update_margins(Table* table) noexcept nogil:
    cdef Py_ssize_t i
    sum_margins(table, table.added, table.margin_sums)
    for i in range(table.rows + table.columns):
        set_added(table, table.cells + i, table.margin_sums[i])


cdef double total_gain(const Table* table) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t term
    for term in range(table.terms):
        total += table.gains[term] if term < table.cells else -table.gains[term]
    return total


cdef Table table_of(Row cells, Py_ssize_t columns, double s, Scratch* scratch) noexcept nogil:
    """With no strength added yet."""
    cdef Py_ssize_t term, rows = cells.size // columns, terms = cells.size + rows + columns
    cdef Curve at
    cdef Table table = Table(
        rows=rows, columns=columns, cells=cells.size, terms=terms, s=s, tolerance=0, best=INFINITY,
        boxes=0, counts=take(scratch, terms),
        starts=<Count*>take_items(scratch, terms, sizeof(Count)), added=take(scratch, terms),
        full_gains=take(scratch, terms), gains=take(scratch, terms), slopes=take(scratch, terms),
        bends=take(scratch, terms), chord_slopes=take(scratch, terms),
        chord_starts=take(scratch, terms), gradient=take(scratch, cells.size),
        margin_sums=take(scratch, rows + columns), scratch=scratch,
    )
    for term in range(cells.size):
        table.counts[term] = cells.values[term]
    sum_margins(&table, table.counts, table.counts + cells.size)
    for term in range(terms):
        if stopping_at(term):
            break
        table.starts[term] = count_of(table.counts[term], &at)
        table.added[term] = table.gains[term] = 0
        table.slopes[term], table.bends[term] = at.slope, at.bend
        table.full_gains[term] = gain_at(&table.starts[term], s)
    return table
