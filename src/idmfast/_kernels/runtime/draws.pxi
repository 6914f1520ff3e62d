"""Random draws in blocks, between which Ctrl-C is seen. The stream is that of one large draw."""

cdef Py_ssize_t DRAWS_IN_BLOCK = 1 << 20


cdef object in_blocks(draw, tuple shape, Py_ssize_t item_size):
    result = np.empty(shape)
    if result.size:
        flat = result.reshape(-1)
        step = max(DRAWS_IN_BLOCK // item_size, 1) * item_size
        for start in range(0, result.size, step):
            draw(flat[start:start + step].reshape(-1, item_size))
            PyErr_CheckSignals()
    return result


def gammas(alpha, tuple shape, rng):
    """`shape` ends in that of `alpha`."""
    return in_blocks(lambda out: rng.standard_gamma(alpha.ravel(), out=out), shape, alpha.size)


def exponentials(tuple shape, rng):
    return in_blocks(lambda out: rng.standard_exponential(out=out), shape, 1)
