"""The log density of a Dirichlet distribution: its value at the mean, less a term per category.

The first part holds all the log-gammas, and is computed once for any number of points. With m the
total strength times a category's chance, its term is log(m / alpha) plus the deviance of
special/gamma.pyx. Neither part cancels at large strengths.
"""

cdef enum:
    ALPHA, THETA, TOTAL, AT_MEAN, OUT  # the operands of `logpdf`

cdef enum:
    # From here on a row fills the vectors. Shorter rows are taken side by side, column by column.
    LONG_ROW = 24

# The arguments of `add_departures`.
ctypedef struct Terms:
    double alpha[CHUNK]
    double theta[CHUNK]
    double scale[CHUNK]
    double losses[CHUNK]


cdef void at_mean_item(Item* item) noexcept nogil:
    cdef Py_ssize_t count, start = 0, size = item.rows[0].size
    cdef double total = item.numbers[0]
    cdef DoubleDouble value = DoubleDouble(size * log(total) - log_peak(total), 0)
    cdef double alpha[CHUNK]
    cdef double terms[CHUNK]
    while start < size:
        count = min(size - start, CHUNK)
        memcpy(alpha, item.rows[0].values + start, count * sizeof(double))
        loops().peak_terms(alpha, count, terms)
        accumulate(&value, loops().sum(terms, count))
        start += count
    item.out[0][0] = rounded(value)


def density_at_mean(alpha, total):
    return Batch((alpha,), (total,), (None,)).by_items(at_mean_item, 60 + 6 * last_axis(alpha))


cdef double loss_near_boundary(const Run* run, Py_ssize_t row, double scale) noexcept nogil:
    """For a row with zeros or tiny numbers, which the vector loop leaves out."""
    cdef const double* alpha = operand(run, ALPHA, row)
    cdef const double* theta = operand(run, THETA, row)
    cdef DoubleDouble loss = DoubleDouble(0, 0)
    cdef bint unbounded = False
    cdef Py_ssize_t k
    for k in range(run.operands[ALPHA].width):
        if theta[k] > 0:
            accumulate(&loss, log(scale) + log(theta[k]) - log(alpha[k]))
            accumulate(&loss, deviance(alpha[k], scale, theta[k], fma(scale, theta[k], -alpha[k])))
        elif alpha[k] > 1:
            return INFINITY
        else:
            unbounded |= alpha[k] < 1
            accumulate(&loss, -1)  # the term's limit at a strength of 1
    return -INFINITY if unbounded else rounded(loss)


cdef inline void put(const Run* run, Py_ssize_t row, double scale, double loss) noexcept nogil:
    if isnan(loss):
        loss = loss_near_boundary(run, row, scale)
    operand(run, OUT, row)[0] = operand(run, AT_MEAN, row)[0] - loss


cdef inline bint is_off_simplex(const Run* run, double theta_sum) noexcept nogil:
    return not fabs(theta_sum - 1) <= (<double*>run.context)[0]


cdef bint long_rows_run(Run* run) noexcept nogil:
    cdef Py_ssize_t row, start, count, k, size = run.operands[ALPHA].width
    cdef double theta_sum, scale
    cdef DoubleDouble loss
    cdef Terms terms
    for row in range(run.count):
        theta_sum = strided_sum(operand(run, THETA, row), size, 1)
        if is_off_simplex(run, theta_sum):
            return True
        # The division puts a point that rounding left beside the simplex back on it.
        scale = operand(run, TOTAL, row)[0] / theta_sum
        loss, start = DoubleDouble(0, 0), 0
        while start < size:
            count = min(size - start, CHUNK)
            memcpy(terms.alpha, operand(run, ALPHA, row) + start, count * sizeof(double))
            memcpy(terms.theta, operand(run, THETA, row) + start, count * sizeof(double))
            memset(terms.losses, 0, sizeof(terms.losses))
            for k in range(count):
                terms.scale[k] = scale
            loops().add_departures(terms.alpha, terms.theta, terms.scale, count, terms.losses)
            accumulate(&loss, loops().sum(terms.losses, count))
            start += count
        put(run, row, scale, rounded(loss))
    return False


cdef inline void read_column(
    const Run* run, int which, Py_ssize_t first, Py_ssize_t count, Py_ssize_t k, double* column
) noexcept nogil:
    cdef const double* cells = operand(run, which, first) + k
    cdef Py_ssize_t i, step = run.operands[which].step
    if step == 0:  # one distribution for all the points, which is worth a loop that vectorises
        for i in range(count):
            column[i] = cells[0]
    else:
        for i in range(count):
            column[i] = cells[i * step]


cdef bint short_rows_run(Run* run) noexcept nogil:
    cdef Py_ssize_t i, k, count, first = 0
    cdef double theta[LONG_ROW][CHUNK]
    cdef double sums[CHUNK]
    cdef bint is_bad = False
    cdef Terms terms
    while first < run.count and not is_bad:
        count = min(run.count - first, CHUNK)
        memset(sums, 0, sizeof(sums))
        memset(terms.losses, 0, sizeof(terms.losses))
        for k in range(run.operands[ALPHA].width):
            read_column(run, THETA, first, count, k, theta[k])
            for i in range(count):
                sums[i] += theta[k][i]
        read_column(run, TOTAL, first, count, 0, terms.scale)
        for i in range(count):
            terms.scale[i] /= sums[i]
        for k in range(run.operands[ALPHA].width):
            read_column(run, ALPHA, first, count, k, terms.alpha)
            loops().add_departures(terms.alpha, theta[k], terms.scale, count, terms.losses)
        for i in range(count):
            is_bad |= is_off_simplex(run, sums[i])
            put(run, first + i, terms.scale[i], terms.losses[i])
        first += count
    return is_bad


def logpdf(alpha, total, at_mean, theta, double tolerance):
    """None if the sum of a point is further than `tolerance` from 1."""
    cdef Batch batch = Batch((alpha, theta), (total, at_mean), (None,))
    cdef Py_ssize_t size = last_axis(alpha)
    batch.context = &tolerance
    if batch.by_runs(short_rows_run if size < LONG_ROW else long_rows_run, 3 * size):
        return None
    return batch.results()
