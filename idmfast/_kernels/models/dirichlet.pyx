"""The density of a Dirichlet distribution, and draws from it."""

from libc.math cimport INFINITY, exp, log

from idmfast._kernels.counts.rows cimport row_sum, strided_sum
from idmfast._kernels.runtime.batch cimport Batch, Item
from idmfast._kernels.runtime.vector cimport CHUNK, loops
from idmfast._kernels.special.double_double cimport DoubleDouble, accumulate, rounded
from idmfast._kernels.special.gamma cimport log_peak

from idmfast._kernels.runtime import draws

# From this shape on, a Gamma draw underflows with a probability below 1e-30.
cdef double LEAST_PLAIN_SHAPE = 0.1


cdef void logpdf_item(Item* item) noexcept nogil:
    cdef const double* alpha = item.rows[0].values
    cdef const double* theta = item.rows[1].values
    cdef double total = row_sum(item.rows[0])
    # Dividing by the sum of theta puts a point that rounding left beside the simplex back on it.
    cdef double theta_sum = row_sum(item.rows[1])
    cdef DoubleDouble value = DoubleDouble(-log_peak(total), 0)
    cdef double strengths[CHUNK]
    cdef double chances[CHUNK]
    cdef double terms[CHUNK]
    cdef bint unbounded = False
    cdef Py_ssize_t i, k, held = 0, positive = 0, size = item.rows[0].size
    for k in range(size):
        if theta[k] > 0:
            strengths[held], chances[held] = alpha[k], theta[k]
            held += 1
        elif alpha[k] > 1:
            item.out[0][0] = -INFINITY
            return
        else:
            unbounded |= alpha[k] < 1
            accumulate(&value, log(total))
        if held == CHUNK or k == size - 1:
            loops().density_terms(strengths, chances, held, total / theta_sum, terms)
            for i in range(held):
                accumulate(&value, terms[i])
            positive, held = positive + held, 0
    accumulate(&value, positive * log(theta_sum))
    item.out[0][0] = INFINITY if unbounded else rounded(value)


def logpdf(alpha, theta):
    return Batch((alpha, theta), (), (None,)).by_items(logpdf_item, 80 + 15 * alpha.shape[-1])


cdef void normalize(double* x, Py_ssize_t size) noexcept nogil:
    cdef double total = strided_sum(x, size, 1)
    cdef Py_ssize_t k
    for k in range(size):
        x[k] /= total


cdef void plain_draw_item(Item* item) noexcept nogil:
    normalize(item.out[0], item.rows[0].size)


cdef void boosted_draw_item(Item* item) noexcept nogil:
    cdef const double* gammas = item.rows[0].values
    cdef const double* exponentials = item.rows[1].values
    cdef const double* alpha = item.rows[2].values
    cdef double* out = item.out[0]
    cdef Py_ssize_t k, size = item.rows[0].size
    # Logarithms are held times `scale`, or they would all overflow at the tiniest parameters.
    cdef double scale = 0, top = -INFINITY
    for k in range(size):
        scale = max(scale, min(alpha[k], 1.0))
    for k in range(size):
        out[k] = (
            scale * log(gammas[k]) - exponentials[k] * (scale / alpha[k]) if alpha[k] > 0
            else -INFINITY
        )
        top = max(top, out[k])
    for k in range(size):
        out[k] = exp((out[k] - top) / scale)
    normalize(out, size)


def sample(alpha, shape, rng):
    """Draws of this shape, to which `alpha` broadcasts."""
    width = shape[-1]
    if alpha.min(initial=1.0) >= LEAST_PLAIN_SHAPE:
        gammas = draws.gammas(alpha, shape, rng)
        return Batch((gammas,), (), (gammas,)).by_items(plain_draw_item, 5 + width)
    # Gamma(a) underflows at small a. It is Gamma(a + 1) exp(-E / a), which has a logarithm.
    gammas = draws.gammas(alpha + 1, shape, rng)
    cdef Batch batch = Batch((gammas, draws.exponentials(shape, rng), alpha), (), (gammas,))
    return batch.by_items(boosted_draw_item, 20 * width)
