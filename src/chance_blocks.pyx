"""Tails and quantiles of a chance, many rows at a time. Arguments: inside, outside, s, a query.

Rows with moderate counts go through the vector loops, and the others through the scalar code.
"""

from libc.math cimport exp, fabs, log, sqrt

from idmfast._kernels.batch cimport Batch, Bounds, Run, ordered
from idmfast._kernels.beta cimport Share, flipped, normal_deviate, share
from idmfast._kernels.chance cimport Chance, cdf_bounds, chance_of, quantile_bounds, sf_bounds
from idmfast._kernels.vector cimport loops

cdef enum:
    ROWS = 64
    ROOM = 2 * ROWS + 16

# The parameters for which the vector loops are as accurate as the scalar code.
cdef double LEAST = 8, MOST = 5000

ctypedef struct Lanes:
    Py_ssize_t count
    double a[ROOM]
    double b[ROOM]
    double x[ROOM]
    double log_kernel[ROOM]
    double slope[ROOM]


cdef inline void push(Lanes* lanes, double a, double b, double x) noexcept nogil:
    lanes.a[lanes.count], lanes.b[lanes.count], lanes.x[lanes.count] = a, b, x
    lanes.count += 1


cdef inline void evaluate(Lanes* lanes) noexcept nogil:
    cdef Py_ssize_t i, padded = (lanes.count + 15) // 16 * 16
    for i in range(lanes.count, padded):
        lanes.a[i], lanes.b[i], lanes.x[i] = LEAST, LEAST, 0.1
    loops().beta_tails(lanes.a, lanes.b, lanes.x, padded, lanes.log_kernel, lanes.slope)


cdef inline Share tails_in(const Lanes* lanes, Py_ssize_t i) noexcept nogil:
    cdef double near = exp(lanes.log_kernel[i]) / lanes.slope[i]
    cdef double right = lanes.slope[i] < 0  # arithmetic, since a branch would mispredict
    return Share(right + near, (1 - right) - near)


cdef inline double at(const Run* run, int operand, Py_ssize_t i) noexcept nogil:
    return run.data[operand][i * run.step[operand]]


cdef inline void put(Run* run, Py_ssize_t i, Bounds bounds) noexcept nogil:
    run.data[4][i * run.step[4]], run.data[5][i * run.step[5]] = bounds.lower, bounds.upper


cdef inline bint is_moderate(double a, double b, double s) noexcept nogil:
    return min(a, b) >= LEAST and a + b + s <= MOST


cdef bint tails_run(Run* run) noexcept nogil:
    cdef bint upper = (<bint*>run.context)[0]
    cdef Py_ssize_t rows[ROWS]
    cdef Py_ssize_t k, i = 0
    cdef double a, b, s, u
    cdef Lanes lanes
    cdef Chance chance
    cdef Share low, high
    while i < run.count:
        lanes.count = 0
        while i < run.count and lanes.count < 2 * ROWS:
            a, b, s, u = at(run, 0, i), at(run, 1, i), at(run, 2, i), at(run, 3, i)
            if is_moderate(a, b, s) and 1e-100 < u < 1:
                rows[lanes.count // 2] = i
                push(&lanes, a, b + s, u)
                push(&lanes, a + s, b, u)
            else:
                chance = chance_of(a, b, s)
                put(run, i, (sf_bounds if upper else cdf_bounds)(&chance, share(u)))
            i += 1
        evaluate(&lanes)
        for k in range(lanes.count // 2):
            low, high = tails_in(&lanes, 2 * k), tails_in(&lanes, 2 * k + 1)
            put(run, rows[k], ordered(low.y, high.y) if upper else ordered(high.x, low.x))
    return False


def tail(inside, outside, s, u, bint upper):
    cdef Batch batch = Batch((), (inside, outside, s, u), (None, None))
    batch.context = &upper
    batch.by_runs(tails_run, 250)
    return batch.results()


cdef inline double first_guess(double a, double b, double z) noexcept nogil:
    """The Cornish-Fisher expansion, to the kurtosis."""
    cdef double n = a + b, root = sqrt(a * b / (n + 1)), skew = 2 * (b - a) / ((n + 2) * root)
    cdef double kurtosis = (1.5 * skew * skew * (n + 2) - 6) / (n + 3)
    z += skew * (z * z - 1) * (1.0 / 6) + z * (
        kurtosis * (z * z - 3) * (1.0 / 24) - skew * skew * (2 * z * z - 5) * (1.0 / 36)
    )
    return min(max((a + root * z) / n, 1e-9), 1 - 1e-9)


cdef void invert(Lanes* lanes, const double* log_tails, double* found) noexcept nogil:
    """Halley's method on the log of the lower tail. A lane that does not settle gets -1."""
    cdef Py_ssize_t places[ROOM]
    cdef Py_ssize_t k, count
    cdef double a, b, x, error, rate, step, tail
    cdef int _
    for k in range(lanes.count):
        places[k], found[k] = k, -1
    for _ in range(4):
        evaluate(lanes)
        count, lanes.count = lanes.count, 0
        for k in range(count):
            a, b, x, rate = lanes.a[k], lanes.b[k], lanes.x[k], lanes.slope[k]
            if rate > 0:
                error = lanes.log_kernel[k] - log(rate) - log_tails[places[k]]
            else:
                tail = tails_in(lanes, k).x
                error, rate = log(tail) - log_tails[places[k]], exp(lanes.log_kernel[k]) / tail
            step = error / (0.5 * error * (a - 1 - (a + b - 2) * x - rate) - rate)
            x += step * x * (1 - x)
            if fabs(error) < 3e-5:
                found[places[k]] = x
            elif 0 < x < 1:
                places[lanes.count] = places[k]
                push(lanes, a, b, x)


cdef bint quantiles_run(Run* run) noexcept nogil:
    cdef bint two_sided = (<bint*>run.context)[0]
    cdef bint mirrored[ROWS]
    cdef Py_ssize_t rows[ROWS]
    cdef double log_tails[ROOM]
    cdef double found[ROOM]
    cdef Py_ssize_t k, count, i = 0
    cdef double a, b, s, q, z = 0, log_tail = 0, known = -1, low, high
    cdef Lanes lanes
    while i < run.count:
        lanes.count = count = 0
        while i < run.count and count < ROWS:
            a, b, s, q = at(run, 0, i), at(run, 1, i), at(run, 2, i), at(run, 3, i)
            if is_moderate(a, b, s) and 1e-9 < q < 1 - 1e-9:
                rows[count], mirrored[count] = i, q > 0.5
                if q != known:
                    known, log_tail = q, log(min(q, 1 - q))
                    z = normal_deviate(min(q, 1 - q))
                log_tails[2 * count] = log_tails[2 * count + 1] = log_tail
                if q > 0.5:
                    a, b = b, a
                push(&lanes, a, b + s, first_guess(a, b + s, z))
                if two_sided:
                    push(&lanes, b, a + s, first_guess(b, a + s, z))
                else:
                    push(&lanes, a + s, b, first_guess(a + s, b, z))
                count += 1
            else:
                one_by_one(run, i, two_sided)
            i += 1
        invert(&lanes, log_tails, found)
        for k in range(count):
            low, high = found[2 * k], found[2 * k + 1]
            if min(low, high) < 0:
                one_by_one(run, rows[k], two_sided)
            elif mirrored[k]:
                put(run, rows[k], ordered(1 - high, 1 - low))
            else:
                put(run, rows[k], ordered(low, 1 - high if two_sided else high))
    return False


cdef void one_by_one(Run* run, Py_ssize_t i, bint two_sided) noexcept nogil:
    cdef Chance chance = chance_of(at(run, 0, i), at(run, 1, i), at(run, 2, i))
    cdef Share tails = share(at(run, 3, i))
    put(run, i, quantile_bounds(&chance, tails, flipped(tails) if two_sided else tails))


def quantiles(inside, outside, s, q, bint two_sided):
    """The range of the q-quantile; or if two-sided, from that to the (1 - q)-quantile."""
    cdef Batch batch = Batch((), (inside, outside, s, q), (None, None))
    batch.context = &two_sided
    batch.by_runs(quantiles_run, 600)
    return batch.results()
