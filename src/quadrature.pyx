"""Integrals in one dimension."""

# The positive half of the 16-point Gauss-Legendre rule.
cdef double[8] NODES = [
    0.09501250983763744, 0.2816035507792589, 0.45801677765722737, 0.6178762444026438,
    0.755404408355003, 0.8656312023878318, 0.9445750230732326, 0.9894009349916499,
]
cdef double[8] WEIGHTS = [
    0.1894506104550685, 0.18260341504492358, 0.16915651939500254, 0.14959598881657674,
    0.12462897125553388, 0.09515851168249279, 0.062253523938647894, 0.027152459411754096,
]


cdef double gauss_legendre(Function f, void* context, double low, double high) noexcept nogil:
    cdef double middle = 0.5 * (low + high), half = 0.5 * (high - low), total = 0
    cdef int i
    for i in range(8):
        total += WEIGHTS[i] * (
            f(middle - half * NODES[i], context) + f(middle + half * NODES[i], context)
        )
    return total * half
