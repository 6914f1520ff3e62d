"""log B(counts + alpha) - log B(alpha), the Dirichlet-multinomial evidence of a row of counts.

It is the sum of log Gamma(a + x) - log Gamma(a) over the cells, less that step for the totals. A
zero has no step.

- Steps of small whole counts come from tables. An entry is split so that its larger parts add up
  exactly, and so they may cancel however far.
- The other steps go through the vector loop, those of many rows together.
- A row in which they cancel too far for 1e-13 is redone in double-double. Its largest cell is
  then cancelled against the totals by hand.
"""

cdef enum:
    BLOCK = 1024  # cells that are converted at a time
    ROWS = 128  # whose steps are gathered together
    MOST_TABULATED = 4096
    CELLS_PER_ENTRY = 32  # an entry of a table costs about as much as this many look-ups save

cdef double MOST_CANCELLATION = 150  # as in simd/normalizer.h, which says why

# One step. `coarse` is a multiple of 1 / 256.
ctypedef struct Entry:
    double coarse
    double fine

ctypedef struct Problem:
    Matrix counts  # if sparse, one row of all that is stored
    const Py_ssize_t* starts  # NULL if dense
    const Py_ssize_t* columns
    const double* alpha
    Py_ssize_t alpha_step  # 0 for one number
    DoubleDouble strength  # the sum over all categories
    const Entry* by_count  # `tabulated` entries for each alpha
    const Entry* by_total
    Py_ssize_t tabulated, tabulated_totals
    double* out

# Some consecutive cells of one row.
ctypedef struct Cells:
    double counts[CHUNK]
    Py_ssize_t columns[CHUNK]
    Py_ssize_t size

ctypedef struct Sum:
    Py_ssize_t row
    DoubleDouble value
    double magnitude  # of the steps that came from no table


cdef inline bint fetch(
    const Problem* problem, Py_ssize_t row, Py_ssize_t chunk, Cells* cells
) noexcept nogil:
    """False past the end of the row."""
    cdef Py_ssize_t i, start = chunk * CHUNK, stop = problem.counts.width
    if problem.starts != NULL:
        start, stop, row = start + problem.starts[row], problem.starts[row + 1], 0
    cells.size = min(stop - start, <Py_ssize_t>CHUNK)
    if cells.size <= 0 or stopping_at(chunk * CHUNK - 1 if chunk else 0):
        return False
    load_cells(&problem.counts, row, start, cells.size, cells.counts)
    for i in range(cells.size):
        cells.columns[i] = start + i if problem.starts == NULL else problem.columns[start + i]
    return True


cdef inline bint is_below(double count, Py_ssize_t size) noexcept nogil:
    """Whether it is a position in a table of this size."""
    return 0 <= count < size and count == <Py_ssize_t>count


cdef double evidence_carefully(const Problem* problem, Py_ssize_t row) noexcept nogil:
    cdef DoubleDouble value = widen(0), others = widen(0)
    cdef double alpha, count, top_alpha = 0, top_count = 0
    cdef Cells cells
    cdef Py_ssize_t i, chunk = 0
    while fetch(problem, row, chunk, &cells):
        for i in range(cells.size):
            alpha, count = problem.alpha[cells.columns[i] * problem.alpha_step], cells.counts[i]
            if count and alpha + count > top_alpha + top_count:
                alpha, count, top_alpha, top_count = top_alpha, top_count, alpha, count
            if count:
                value = plus(value, precise_log_rising(widen(alpha), widen(count)))
                others = plus(others, widen(count))
        chunk += 1
    cdef DoubleDouble total = plus(others, widen(top_count))
    cdef DoubleDouble other_alphas = minus(problem.strength, widen(top_alpha))
    if total.high < other_alphas.high:
        value = plus(value, precise_log_rising(widen(top_alpha), widen(top_count)))
        return minus(value, precise_log_rising(problem.strength, total)).high
    value = plus(value, precise_log_rising(widen(top_alpha), other_alphas))
    cdef DoubleDouble top = exact_sum(top_alpha, top_count)
    return minus(value, precise_log_rising(top, plus(other_alphas, others))).high


cdef void take_steps(Steps* steps, Sum* sums) noexcept nogil:
    """An owner is twice the place of its sum, plus 1 for a step that is subtracted."""
    cdef Sum* owner
    cdef Py_ssize_t i
    loops().log_gamma_steps(steps.starts, steps.lengths, steps.count, steps.values)
    for i in range(steps.count):
        owner = sums + (steps.owners[i] >> 1)
        accumulate(&owner.value, steps.values[i] * (1 - 2 * (steps.owners[i] & 1)))
        owner.magnitude += fabs(steps.values[i]) + 10
    steps.count = 0


cdef bint gather(const Problem* problem, Sum* sums, Py_ssize_t place, Steps* steps) noexcept nogil:
    """Adds what the tables hold of one row, and enters its other steps. False for a bad count."""
    cdef Cells cells
    cdef Entry entry, listed = Entry(coarse=0, fine=0)
    cdef DoubleDouble total = widen(0)
    cdef Py_ssize_t i, which, chunk = 0
    cdef double count
    while fetch(problem, sums[place].row, chunk, &cells):
        for i in range(cells.size):
            count, which = cells.counts[i], cells.columns[i] * problem.alpha_step
            if problem.tabulated > 1 and is_below(count, problem.tabulated):
                entry = problem.by_count[which * problem.tabulated + <Py_ssize_t>count]
                listed = Entry(coarse=listed.coarse + entry.coarse, fine=listed.fine + entry.fine)
            elif not 0 <= count <= LARGEST:
                return False
            elif count:
                add_step(steps, problem.alpha[which], count, 2 * place)
                if steps.count == CHUNK:
                    take_steps(steps, sums)
        accumulate(&total, loops().sum(cells.counts, cells.size))
        chunk += 1
    count = rounded(total)
    if is_below(count, problem.tabulated_totals):
        entry = problem.by_total[<Py_ssize_t>count]
        listed = Entry(coarse=listed.coarse - entry.coarse, fine=listed.fine - entry.fine)
    else:
        add_step(steps, problem.strength.high, count, 2 * place + 1)
        if steps.count == CHUNK:
            take_steps(steps, sums)
    accumulate(&sums[place].value, listed.coarse + listed.fine)
    return True


cdef bint finish_rows(const Problem* problem, Sum* sums, Py_ssize_t count) noexcept nogil:
    """False for a bad count."""
    cdef Steps steps
    cdef Py_ssize_t i
    cdef double value
    steps.count = 0
    for i in range(count):
        sums[i].value, sums[i].magnitude = widen(0), 0
        if not gather(problem, sums, i, &steps):
            return False
    take_steps(&steps, sums)
    for i in range(count):
        value = rounded(sums[i].value)
        if not sums[i].magnitude <= MOST_CANCELLATION * max(1.0, fabs(value)):
            value = evidence_carefully(problem, sums[i].row)
        problem.out[sums[i].row] = min(value, 0.0)
    return True


cdef inline double from_tables(const Problem* problem, const double* counts) noexcept nogil:
    """For a dense row of whole counts that are not negative. NaN unless the tables hold it all."""
    cdef const Entry* table = problem.by_count
    cdef double coarse = 0, fine = 0
    cdef Py_ssize_t k, count, total = 0
    for k in range(problem.counts.width):
        count = <Py_ssize_t>counts[k]
        if count >= problem.tabulated:
            return NAN
        coarse += table[count].coarse
        fine += table[count].fine
        total += count
        table += problem.alpha_step * problem.tabulated
    if total >= problem.tabulated_totals:
        return NAN
    table = problem.by_total + total
    return min((coarse - table.coarse) + (fine - table.fine), 0.0)


cdef inline bint are_whole(
    const Problem* problem, const double* cells, Py_ssize_t count
) noexcept nogil:
    cdef bint is_whole = loops().all_within(cells, count, 0, 2e9)
    cdef Py_ssize_t i
    if is_whole and problem.counts.kind == b"f":
        for i in range(count):
            is_whole &= cells[i] == <int>cells[i]
    return is_whole


cdef bint evidence_task(void* job, Py_ssize_t start, Py_ssize_t stop, Scratch* _) noexcept nogil:
    cdef Problem problem = (<Problem*>job)[0]
    cdef double cells[BLOCK]
    cdef Sum sums[ROWS]
    cdef Py_ssize_t row, count, waiting = 0, width = problem.counts.width
    cdef bint is_short = problem.starts == NULL and width <= BLOCK and problem.tabulated > 1
    cdef bint is_listed = False
    cdef double value
    while start < stop:
        count = min(stop - start, BLOCK // width if is_short else <Py_ssize_t>ROWS)
        if is_short:
            load_rows(&problem.counts, start, count, cells)
            is_listed = are_whole(&problem, cells, count * width)
        for row in range(count):
            value = from_tables(&problem, cells + row * width) if is_listed else NAN
            problem.out[start + row] = value
            if isnan(value):
                sums[waiting].row, waiting = start + row, waiting + 1
                if waiting == ROWS and not finish_rows(&problem, sums, waiting):
                    return True
                waiting %= ROWS
        start += count
    return not finish_rows(&problem, sums, waiting)


cdef void tabulate(DoubleDouble alpha, Py_ssize_t size, Entry* table) noexcept nogil:
    cdef DoubleDouble step = widen(0)
    cdef double coarse
    cdef Py_ssize_t count
    for count in range(size):
        if count:
            step = plus(step, precise_log(plus(alpha, widen(count - 1))))
        coarse = floor(256 * step.high) / 256
        table[count] = Entry(coarse=coarse, fine=(step.high - coarse) + step.low)


cdef Py_ssize_t usual_count(const Matrix* counts) noexcept:
    """About the largest whole count, by a sample of the cells."""
    cdef Py_ssize_t i, samples = min(counts.height * counts.width // CELLS_PER_ENTRY, 512)
    cdef double count, largest = 0
    for i in range(samples):
        load_cells(counts, i * counts.height // samples, i * 7919 % counts.width, 1, &count)
        if is_below(count, MOST_TABULATED):
            largest = max(largest, count)
    return <Py_ssize_t>largest


def log_evidence(rows, const double[::1] alpha):
    """For a matrix or sparse rows, with one positive alpha or one for each category.

    None if a count is invalid.
    """
    cdef list held = []
    cdef bint is_sparse = isinstance(rows, SparseRows)
    cdef Py_ssize_t k, height = len(rows.starts) - 1 if is_sparse else len(rows)
    cdef Py_ssize_t width = rows.width if is_sparse else rows.shape[1], alphas = alpha.shape[0]
    cdef cnp.ndarray result = np.empty(height)
    matrix = np.atleast_2d(rows.values) if is_sparse else rows
    cdef Problem problem = Problem(
        counts=matrix_of(matrix), starts=NULL, columns=NULL,
        alpha=&alpha[0], alpha_step=alphas > 1, strength=widen(0), by_count=NULL, by_total=NULL,
        tabulated=1, tabulated_totals=1, out=<double*>result.data,
    )
    if is_sparse:
        problem.starts = <Py_ssize_t*>contents(rows.starts, cnp.NPY_INTP, held)
        problem.columns = <Py_ssize_t*>contents(rows.columns, cnp.NPY_INTP, held)
    for k in range(alphas):
        problem.strength = plus(problem.strength, widen(alpha[k]))
    problem.strength = times(problem.strength, widen(width // alphas))

    cdef Py_ssize_t cells = problem.counts.height * problem.counts.width
    cdef Py_ssize_t wanted = min(4 * usual_count(&problem.counts) + 2, <Py_ssize_t>MOST_TABULATED)
    problem.tabulated = max(min(wanted, cells // CELLS_PER_ENTRY // alphas), 1)
    if problem.tabulated > 1:
        problem.tabulated_totals += min(wanted * width, height // 8, 4 * MOST_TABULATED)
    cdef Py_ssize_t tables = alphas if problem.tabulated > 1 else 0
    cdef cnp.ndarray entries = np.empty((problem.tabulated_totals + tables * problem.tabulated, 2))
    cdef Entry* by_total = <Entry*>entries.data
    cdef Entry* by_count = by_total + problem.tabulated_totals
    with nogil:
        tabulate(problem.strength, problem.tabulated_totals, by_total)
        for k in range(tables):
            tabulate(widen(alpha[k]), problem.tabulated, by_count + k * problem.tabulated)
    problem.by_count, problem.by_total = by_count, by_total
    if run_parallel(evidence_task, &problem, height, 5 + 2 * row_length(rows), 0):
        return None
    return result
