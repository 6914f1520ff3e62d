"""The log density of a Dirichlet distribution: its value at the mean, less a term per category.

The first part holds all the log-gammas, and is computed once for any number of points. With m the
total strength times a category's chance, its term is log(m / alpha) plus the deviance of
special/gamma.pxi. Neither part cancels at large strengths.
"""

cdef enum:
    # From here on a row fills the vectors. Shorter rows are taken side by side, column by column.
    LONG_ROW = 24

ctypedef struct Concentration:
    Row alpha
    double total

ctypedef struct DensityOperands:
    Operand alpha, theta, total, at_mean, out

# The arguments of `add_departures`.
ctypedef struct Departures:
    double alpha[CHUNK]
    double theta[CHUNK]
    double scale[CHUNK]
    double losses[CHUNK]


cdef void at_mean_item(Item* item) noexcept nogil:
    cdef const Concentration* given = <Concentration*>item.inputs
    cdef Py_ssize_t start = 0, count, size = given.alpha.size
    cdef DoubleDouble value = widen(size * log(given.total) - log_peak(given.total))
    cdef double[CHUNK] alpha, terms
    while start < size:
        count = min(size - start, CHUNK)
        memcpy(alpha, given.alpha.values + start, count * sizeof(double))
        loops().peak_terms(alpha, count, terms)
        accumulate(&value, loops().sum(terms, count))
        start += CHUNK
    only_output(item)[0] = rounded(value)


def density_at_mean(alpha, total):
    return Batch((alpha,), (total,), (None,)).by_items(at_mean_item, 60 + 6 * last_axis(alpha))


cdef double loss_near_boundary(
    const DensityOperands* rows, Py_ssize_t row, double scale
) noexcept nogil:
    """For a row with zeros or tiny numbers, which the vector loop leaves out."""
    cdef const double* alpha = place_in(rows.alpha, row)
    cdef const double* theta = place_in(rows.theta, row)
    cdef DoubleDouble loss = widen(0)
    cdef bint unbounded = False
    cdef Py_ssize_t k
    for k in range(rows.alpha.width):
        if theta[k] > 0:
            accumulate(&loss, log(scale) + log(theta[k]) - log(alpha[k]))
            accumulate(&loss, deviance(alpha[k], scale, theta[k], fma(scale, theta[k], -alpha[k])))
        elif alpha[k] > 1:
            return INFINITY
        else:
            unbounded |= alpha[k] < 1
            accumulate(&loss, -1)  # the term's limit at a strength of 1
    return -INFINITY if unbounded else rounded(loss)


cdef inline void put_density(
    const DensityOperands* rows, Py_ssize_t row, double scale, double loss
) noexcept nogil:
    if isnan(loss):
        loss = loss_near_boundary(rows, row, scale)
    put_in(rows.out, row, number_in(rows.at_mean, row) - loss)


cdef inline bint is_off_simplex(const Run* run, double theta_sum) noexcept nogil:
    cdef double tolerance = (<double*>run.context)[0]
    return not fabs(theta_sum - 1) <= tolerance


cdef bint long_densities_run(Run* run) noexcept nogil:
    cdef DensityOperands rows = (<DensityOperands*>run.operands)[0]
    cdef Py_ssize_t row, start, count, k, size = rows.alpha.width
    cdef double theta_sum, scale
    cdef DoubleDouble loss
    cdef Departures terms
    for row in range(run.count):
        theta_sum = strided_sum(place_in(rows.theta, row), size, 1)
        if is_off_simplex(run, theta_sum):
            return True
        # The division puts a point that rounding left beside the simplex back on it.
        scale = number_in(rows.total, row) / theta_sum
        loss = widen(0)
        start = 0
        while start < size:
            count = min(size - start, CHUNK)
            memcpy(terms.alpha, place_in(rows.alpha, row) + start, count * sizeof(double))
            memcpy(terms.theta, place_in(rows.theta, row) + start, count * sizeof(double))
            memset(terms.losses, 0, sizeof(terms.losses))
            for k in range(count):
                terms.scale[k] = scale
            loops().add_departures(terms.alpha, terms.theta, terms.scale, count, terms.losses)
            accumulate(&loss, loops().sum(terms.losses, count))
            start += CHUNK
        put_density(&rows, row, scale, rounded(loss))
    return False


cdef inline void read_column(
    Operand rows, Py_ssize_t first, Py_ssize_t count, Py_ssize_t k, double* column
) noexcept nogil:
    cdef const double* cells = place_in(rows, first) + k
    cdef Py_ssize_t i, step = rows.step
    if step == 0:  # one distribution for all the points, which is worth a loop that vectorises
        for i in range(count):
            column[i] = cells[0]
    else:
        for i in range(count):
            column[i] = cells[i * step]


cdef bint short_densities_run(Run* run) noexcept nogil:
    cdef DensityOperands rows = (<DensityOperands*>run.operands)[0]
    cdef Py_ssize_t i, k, count, first = 0
    cdef double theta[LONG_ROW][CHUNK]
    cdef double sums[CHUNK]
    cdef bint is_bad = False
    cdef Departures terms
    while first < run.count and not is_bad:
        count = min(run.count - first, CHUNK)
        memset(sums, 0, sizeof(sums))
        memset(terms.losses, 0, sizeof(terms.losses))
        for k in range(rows.alpha.width):
            read_column(rows.theta, first, count, k, theta[k])
            for i in range(count):
                sums[i] += theta[k][i]
        read_column(rows.total, first, count, 0, terms.scale)
        for i in range(count):
            terms.scale[i] /= sums[i]
        for k in range(rows.alpha.width):
            read_column(rows.alpha, first, count, k, terms.alpha)
            loops().add_departures(terms.alpha, theta[k], terms.scale, count, terms.losses)
        for i in range(count):
            is_bad |= is_off_simplex(run, sums[i])
            put_density(&rows, first + i, terms.scale[i], terms.losses[i])
        first += count
    return is_bad


def logpdf(alpha, total, at_mean, theta, double tolerance):
    """None if the sum of a point is further than `tolerance` from 1."""
    cdef Batch batch = Batch((alpha, theta), (total, at_mean), (None,))
    cdef Py_ssize_t size = last_axis(alpha)
    batch.context = &tolerance
    if batch.by_runs(short_densities_run if size < LONG_ROW else long_densities_run, 3 * size):
        return None
    return batch.results()
