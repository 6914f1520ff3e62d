"""Draws from a Dirichlet distribution."""

# From this shape on, a Gamma draw underflows with a probability below 1e-30.
cdef double LEAST_PLAIN_SHAPE = 0.1

ctypedef struct BoostedDraw:
    Row gammas, exponentials, alpha


cdef void normalize(double* x, Py_ssize_t size) noexcept nogil:
    cdef double total = strided_sum(x, size, 1)
    cdef Py_ssize_t k
    for k in range(size):
        x[k] /= total


cdef void plain_draw_item(Item* item) noexcept nogil:
    """The output is the row of Gamma draws itself."""
    cdef const Row* gammas = <Row*>item.inputs
    normalize(only_output(item), gammas.size)


cdef void boosted_draw_item(Item* item) noexcept nogil:
    cdef const BoostedDraw* draw = <BoostedDraw*>item.inputs
    cdef const double* gammas = draw.gammas.values
    cdef const double* exponentials = draw.exponentials.values
    cdef const double* alpha = draw.alpha.values
    cdef double* out = only_output(item)
    cdef Py_ssize_t k, size = draw.gammas.size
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


def draw_dirichlet(alpha, shape, rng):
    """Draws of this shape, to which `alpha` broadcasts."""
    width = shape[len(shape) - 1]
    if alpha.min(initial=1.0) >= LEAST_PLAIN_SHAPE:
        gammas = arrays.gammas(alpha, shape, rng)
        return Batch((gammas,), (), (gammas,)).by_items(plain_draw_item, 5 + width)
    # Gamma(a) underflows at small a. It is Gamma(a + 1) exp(-E / a), which has a logarithm.
    gammas = arrays.gammas(alpha + 1, shape, rng)
    cdef Batch batch = Batch((gammas, arrays.exponentials(shape, rng), alpha), (), (gammas,))
    return batch.by_items(boosted_draw_item, 20 * width)
