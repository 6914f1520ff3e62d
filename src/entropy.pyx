"""Exact bounds on the entropy of the posterior mean, and on the expected entropy, in nats.

Both are sums of one concave term per category: least with s on the largest count, and greatest
with the smallest counts levelled up.
"""

from libc.math cimport log, log1p
from libc.string cimport memcpy

from idmfast._kernels.batch cimport Batch, Item, longest_row, ordered, put_bounds, row_length
from idmfast._kernels.gamma cimport digamma_step
from idmfast._kernels.rows cimport row_sum, strided_sum
from idmfast._kernels.vector cimport loops
from idmfast._kernels.water cimport water_level

# The level is floor + height. Kept apart, a height of 2 survives on a floor of 1e18.
ctypedef struct Level:
    double floor
    double height


cdef Level level_of(Row row, double s, double* scratch) noexcept nogil:
    cdef double* floors = scratch
    cdef double* widths = scratch + row.size + 1
    cdef Py_ssize_t i, count = row.size < row.width
    cdef double least = 0 if count else row.values[0]
    floors[0], widths[0] = 0, row.width - row.size  # the zeros that a sparse row leaves out
    for i in range(row.size):
        least = min(least, row.values[i])
    for i in range(row.size):
        floors[count], widths[count] = row.values[i] - least, 1
        count += row.values[i] - least < s
    return Level(least, water_level(floors, widths, count, s))


cdef Py_ssize_t largest_at(Row row) noexcept nogil:
    cdef double largest = 0
    cdef Py_ssize_t i
    for i in range(row.size):
        largest = max(largest, row.values[i])
    for i in range(row.size):
        if row.values[i] == largest:
            return i
    return 0


cdef inline double term(double part, double rest, bint expected) noexcept nogil:
    """One category's term. Given the rest, it stays exact when the part is nearly everything."""
    cdef double p = part / (part + rest)
    if expected:
        return p * digamma_step(part + 1, rest)
    if p > 0.5:
        return p * log1p(rest / part)
    return -p * log(p) if p > 0 else 0


cdef Bounds entropy_bounds(Row row, double s, bint expected, double* scratch) noexcept nogil:
    if row.width == 1:
        return Bounds(0, 0)
    cdef Level level = level_of(row, s, scratch)
    cdef Py_ssize_t i, top = largest_at(row), padded = (row.size + 7) // 8 * 8
    cdef double largest = row.values[top] if row.size else 0
    cdef double* terms = scratch
    memcpy(terms, row.values, row.size * sizeof(double))
    for i in range(row.size, padded):
        terms[i] = 0
    terms[top] = 0
    cdef double rest = strided_sum(terms, padded, 1), total = largest + rest + s
    if expected:
        for i in range(row.size):
            terms[i] = term(terms[i], total - terms[i], True) if terms[i] else 0
    else:
        loops().entropy_terms(terms, padded, total)
    cdef double lower = strided_sum(terms, padded, 1) + term(largest + s, rest, expected)

    cdef double levelled = row.width - row.size, raised = level.floor + level.height
    for i in range(row.size):
        levelled += row.values[i] - level.floor <= level.height
        terms[i] *= row.values[i] - level.floor > level.height
    cdef double upper = strided_sum(terms, padded, 1)
    upper += levelled * term(raised, total - raised, expected)
    if largest - level.floor > level.height:
        upper += term(largest, rest + s, expected)
    return ordered(lower, upper)


cdef void entropy_item(Item* item) noexcept nogil:
    cdef Bounds nats = entropy_bounds(
        item.rows[0], item.numbers[0], (<bint*>item.context)[0], item.scratch
    )
    put_bounds(item, Bounds(nats.lower / item.numbers[1], nats.upper / item.numbers[1]))


def entropy(rows, s, double unit, bint expected):
    cdef Batch batch = Batch((rows,), (s, unit), (None, None))
    batch.context, batch.scratch = &expected, entropy_scratch(longest_row(rows))
    return batch.by_items(entropy_item, 60 + (30 if expected else 4) * row_length(rows))


cdef void flattest_item(Item* item) noexcept nogil:
    cdef Row row = item.rows[0]
    cdef Level level = level_of(row, item.numbers[0], item.scratch)
    cdef double total = row_sum(row) + item.numbers[0]
    cdef Py_ssize_t k
    for k in range(row.size):
        item.out[0][k] = max(row.values[k], level.floor + level.height) / total


cdef void steepest_item(Item* item) noexcept nogil:
    cdef Row row = item.rows[0]
    cdef double total = row_sum(row) + item.numbers[0]
    cdef Py_ssize_t k, top = largest_at(row)
    for k in range(row.size):
        item.out[0][k] = (row.values[k] + (item.numbers[0] if k == top else 0)) / total


def extreme_distribution(rows, s, bint flattest):
    """The posterior mean of greatest or least entropy, for dense rows."""
    width = rows.shape[-1]
    cdef Batch batch = Batch((rows,), (s,), (width,))
    batch.scratch = entropy_scratch(width)
    return batch.by_items(flattest_item if flattest else steepest_item, 20 + 3 * width)
