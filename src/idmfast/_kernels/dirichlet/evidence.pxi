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
    CELLS_AT_ONCE = 1024  # converted to doubles
    ROWS_AT_ONCE = 128  # whose steps are gathered together
    MOST_TABULATED = 4096
    CELLS_PER_ENTRY = 32  # an entry of a table costs about as much as this many look-ups save
    MOST_SAMPLES = 512  # of the cells, to size the tables
    SAMPLE_STRIDE = 7919  # a prime, so that the samples visit all columns

cdef double MOST_CANCELLATION = 150  # as in simd/normalizer.h, which says why
cdef double HIDDEN_TERMS = 10  # a step is a difference of terms this large, whatever its own size
# Up to this alpha, a step may be a plain difference of two log-gammas in double-double.
cdef double MOST_SUBTRACTED = 1e4

# One step. `coarse` is a multiple of 1 / 256.
ctypedef struct ListedStep:
    double coarse
    double fine

# One call, which all threads read.
ctypedef struct Evidence:
    Matrix counts  # if sparse, one row of all that is stored
    const Py_ssize_t* starts  # NULL if dense
    const Py_ssize_t* columns
    const double* alpha
    Py_ssize_t alpha_step  # 0 for one number
    DoubleDouble strength  # the sum over all categories
    const ListedStep* by_count  # `tabulated` entries for each alpha
    const ListedStep* by_total
    Py_ssize_t tabulated, tabulated_totals
    double* out

# Some consecutive cells of one row.
ctypedef struct Cells:
    double counts[CHUNK]
    Py_ssize_t columns[CHUNK]
    Py_ssize_t size

# A row that the tables do not hold whole.
ctypedef struct RowSum:
    Py_ssize_t row
    DoubleDouble value
    double magnitude  # of the steps that came from no table


cdef inline bint fetch_cells(
    const Evidence* evidence, Py_ssize_t row, Py_ssize_t chunk, Cells* cells
) noexcept nogil:
    """False past the end of the row."""
    cdef Py_ssize_t i, start = chunk * CHUNK, stop = evidence.counts.width
    if evidence.starts != NULL:
        start, stop = start + evidence.starts[row], evidence.starts[row + 1]
        row = 0
    cells.size = min(stop - start, <Py_ssize_t>CHUNK)
    if cells.size <= 0 or stopping_at(chunk * CHUNK - 1 if chunk else 0):
        return False
    load_cells(&evidence.counts, row, start, cells.size, cells.counts)
    for i in range(cells.size):
        cells.columns[i] = start + i if evidence.starts == NULL else evidence.columns[start + i]
    return True


cdef inline bint is_position(double count, Py_ssize_t size) noexcept nogil:
    """Whether it is one in a table of this size."""
    return 0 <= count < size and count == <Py_ssize_t>count


cdef double precise_evidence(const Evidence* evidence, Py_ssize_t row) noexcept nogil:
    cdef DoubleDouble value = widen(0), others = widen(0)
    cdef double alpha, count, top_alpha = 0, top_count = 0
    cdef Cells cells
    cdef PreciseSum ends, starts
    cdef Py_ssize_t i, chunk = 0, same_starts = 0
    clear_sum(&ends)
    clear_sum(&starts)
    while fetch_cells(evidence, row, chunk, &cells):
        for i in range(cells.size):
            alpha, count = evidence.alpha[cells.columns[i] * evidence.alpha_step], cells.counts[i]
            if count and alpha + count > top_alpha + top_count:
                alpha, count, top_alpha, top_count = top_alpha, top_count, alpha, count
            if not count:
                continue
            others = plus(others, widen(count))
            if alpha > MOST_SUBTRACTED:
                value = plus(value, precise_log_rising(widen(alpha), widen(count)))
                continue
            add_log_gamma(&ends, exact_sum(alpha, count))
            if evidence.alpha_step:
                add_log_gamma(&starts, widen(alpha))
            else:
                same_starts += 1
        chunk += 1
    if same_starts:
        add_log_gamma(&starts, widen(evidence.alpha[0]))
    value = plus(value, minus(settled(&ends), times(settled(&starts), widen(max(same_starts, 1)))))
    cdef DoubleDouble total = plus(others, widen(top_count))
    cdef DoubleDouble other_alphas = minus(evidence.strength, widen(top_alpha))
    if total.high < other_alphas.high:
        value = plus(value, precise_log_rising(widen(top_alpha), widen(top_count)))
        return minus(value, precise_log_rising(evidence.strength, total)).high
    value = plus(value, precise_log_rising(widen(top_alpha), other_alphas))
    cdef DoubleDouble top = exact_sum(top_alpha, top_count)
    return minus(value, precise_log_rising(top, plus(other_alphas, others))).high


cdef void take_steps(Steps* steps, RowSum* sums) noexcept nogil:
    """An owner is twice the place of its sum, plus 1 for a step that is subtracted."""
    cdef RowSum* owner
    cdef Py_ssize_t i
    loops().log_gamma_steps(steps.starts, steps.lengths, steps.count, steps.values)
    for i in range(steps.count):
        owner = sums + (steps.owners[i] >> 1)
        accumulate(&owner.value, steps.values[i] * (1 - 2 * (steps.owners[i] & 1)))
        owner.magnitude += fabs(steps.values[i]) + HIDDEN_TERMS
    steps.count = 0


cdef bint gather_steps(
    const Evidence* evidence, RowSum* sums, Py_ssize_t place, Steps* steps
) noexcept nogil:
    """Adds what the tables hold of one row, and enters its other steps. False for a bad count."""
    cdef Cells cells
    cdef ListedStep entry, listed = ListedStep(coarse=0, fine=0)
    cdef DoubleDouble total = widen(0)
    cdef Py_ssize_t i, which, chunk = 0
    cdef double count
    while fetch_cells(evidence, sums[place].row, chunk, &cells):
        for i in range(cells.size):
            count = cells.counts[i]
            which = cells.columns[i] * evidence.alpha_step
            if evidence.tabulated > 1 and is_position(count, evidence.tabulated):
                entry = evidence.by_count[which * evidence.tabulated + <Py_ssize_t>count]
                listed = ListedStep(listed.coarse + entry.coarse, listed.fine + entry.fine)
            elif not 0 <= count <= LARGEST:
                return False
            elif count:
                add_step(steps, evidence.alpha[which], count, 2 * place)
                if steps.count == CHUNK:
                    take_steps(steps, sums)
        accumulate(&total, loops().sum(cells.counts, cells.size))
        chunk += 1
    count = rounded(total)
    if is_position(count, evidence.tabulated_totals):
        entry = evidence.by_total[<Py_ssize_t>count]
        listed = ListedStep(listed.coarse - entry.coarse, listed.fine - entry.fine)
    else:
        add_step(steps, evidence.strength.high, count, 2 * place + 1)
        if steps.count == CHUNK:
            take_steps(steps, sums)
    accumulate(&sums[place].value, listed.coarse + listed.fine)
    return True


cdef bint finish_rows(const Evidence* evidence, RowSum* sums, Py_ssize_t count) noexcept nogil:
    """False for a bad count."""
    cdef Steps steps
    cdef Py_ssize_t i
    cdef double value
    steps.count = 0
    for i in range(count):
        sums[i].value, sums[i].magnitude = widen(0), 0
        if not gather_steps(evidence, sums, i, &steps):
            return False
    take_steps(&steps, sums)
    for i in range(count):
        value = rounded(sums[i].value)
        if not sums[i].magnitude <= MOST_CANCELLATION * max(1.0, fabs(value)):
            value = precise_evidence(evidence, sums[i].row)
        evidence.out[sums[i].row] = min(value, 0.0)
    return True


cdef inline double from_tables(const Evidence* evidence, const double* counts) noexcept nogil:
    """For a dense row of whole counts that are not negative. NaN unless the tables hold it all."""
    cdef const ListedStep* table = evidence.by_count
    cdef double coarse = 0, fine = 0
    cdef Py_ssize_t k, count, total = 0
    for k in range(evidence.counts.width):
        count = <Py_ssize_t>counts[k]
        if count >= evidence.tabulated:
            return NAN
        coarse += table[count].coarse
        fine += table[count].fine
        total += count
        table += evidence.alpha_step * evidence.tabulated
    if total >= evidence.tabulated_totals:
        return NAN
    table = evidence.by_total + total
    return min((coarse - table.coarse) + (fine - table.fine), 0.0)


cdef inline bint are_whole(
    const Evidence* evidence, const double* cells, Py_ssize_t count
) noexcept nogil:
    cdef bint is_whole = loops().all_within(cells, count, 0, 2e9)
    cdef Py_ssize_t i
    if is_whole and evidence.counts.kind == b"f":
        for i in range(count):
            is_whole &= cells[i] == <int>cells[i]
    return is_whole


cdef bint evidence_task(void* job, Py_ssize_t start, Py_ssize_t stop, Scratch* _) noexcept nogil:
    cdef Evidence evidence = (<Evidence*>job)[0]
    cdef double cells[CELLS_AT_ONCE]
    cdef RowSum sums[ROWS_AT_ONCE]
    cdef Py_ssize_t row, count, waiting = 0, width = evidence.counts.width
    cdef bint has_tables = evidence.tabulated > 1
    cdef bint is_short = has_tables and evidence.starts == NULL and width <= CELLS_AT_ONCE
    cdef bint all_whole = False
    cdef double value
    while start < stop:
        count = min(stop - start, CELLS_AT_ONCE // width if is_short else <Py_ssize_t>ROWS_AT_ONCE)
        if is_short:
            load_rows(&evidence.counts, start, count, cells)
            all_whole = are_whole(&evidence, cells, count * width)
        for row in range(count):
            value = from_tables(&evidence, cells + row * width) if all_whole else NAN
            evidence.out[start + row] = value
            if isnan(value):
                sums[waiting].row = start + row
                waiting += 1
                if waiting == ROWS_AT_ONCE:
                    if not finish_rows(&evidence, sums, waiting):
                        return True
                    waiting = 0
        start += count
    return not finish_rows(&evidence, sums, waiting)


cdef void tabulate_steps(DoubleDouble alpha, Py_ssize_t size, ListedStep* table) noexcept nogil:
    cdef DoubleDouble step = widen(0)
    cdef double coarse
    cdef Py_ssize_t count
    for count in range(size):
        if count:
            step = plus(step, precise_log(plus(alpha, widen(count - 1))))
        coarse = floor(256 * step.high) / 256
        table[count] = ListedStep(coarse=coarse, fine=(step.high - coarse) + step.low)


cdef Py_ssize_t usual_count(const Matrix* counts) noexcept:
    """About the largest whole count, by a sample of the cells."""
    cdef Py_ssize_t i, row, column, cells = counts.height * counts.width
    cdef Py_ssize_t samples = min(cells // CELLS_PER_ENTRY, <Py_ssize_t>MOST_SAMPLES)
    cdef double count, largest = 0
    for i in range(samples):
        row, column = i * counts.height // samples, i * SAMPLE_STRIDE % counts.width
        load_cells(counts, row, column, 1, &count)
        if is_position(count, MOST_TABULATED):
            largest = max(largest, count)
    return <Py_ssize_t>largest


cdef ListedStep* new_table(cnp.npy_intp size, list held) except NULL:
    cdef cnp.npy_intp[2] shape = [size, 2]
    table = cnp.PyArray_EMPTY(2, shape, cnp.NPY_DOUBLE, 0)
    held.append(table)
    return <ListedStep*>cnp.PyArray_DATA(table)


cdef int add_tables(
    Evidence* evidence, Py_ssize_t alphas, Py_ssize_t height, Py_ssize_t width, list held
) except -1:
    """Of the size that pays for this batch, if any does. `held` keeps them alive."""
    cdef Py_ssize_t k, cells = evidence.counts.height * evidence.counts.width
    cdef Py_ssize_t wanted = min(4 * usual_count(&evidence.counts) + 2, <Py_ssize_t>MOST_TABULATED)
    cdef Py_ssize_t size = min(wanted, cells // CELLS_PER_ENTRY // alphas)
    if size <= 1:
        return 0
    evidence.tabulated = size
    evidence.tabulated_totals += min(wanted * width, height // 8, 4 * MOST_TABULATED)
    cdef ListedStep* by_total = new_table(evidence.tabulated_totals, held)
    cdef ListedStep* by_count = new_table(alphas * size, held)
    with nogil:
        tabulate_steps(evidence.strength, evidence.tabulated_totals, by_total)
        for k in range(alphas):
            tabulate_steps(widen(evidence.alpha[k]), size, by_count + k * size)
    evidence.by_count, evidence.by_total = by_count, by_total
    return 0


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
    cdef ListedStep no_step = ListedStep(coarse=0, fine=0)
    cdef Evidence evidence = Evidence(
        counts=matrix_of(matrix), starts=NULL, columns=NULL,
        alpha=&alpha[0], alpha_step=alphas > 1, strength=widen(0), by_count=NULL, by_total=&no_step,
        tabulated=1, tabulated_totals=1, out=<double*>result.data,
    )
    if is_sparse:
        evidence.starts = <Py_ssize_t*>contents(rows.starts, cnp.NPY_INTP, held)
        evidence.columns = <Py_ssize_t*>contents(rows.columns, cnp.NPY_INTP, held)
    for k in range(alphas):
        evidence.strength = plus(evidence.strength, widen(alpha[k]))
    evidence.strength = times(evidence.strength, widen(width // alphas))
    add_tables(&evidence, alphas, height, width, held)
    if run_parallel(evidence_task, &evidence, height, 5 + 2 * row_length(rows)):
        return None
    return result
