"""log B(alpha), the logarithm of the Dirichlet's normalising constant.

- The largest parameter is set aside, and its log-gamma is cancelled against the total's by hand.
  The other terms go through the vector loops, CHUNK at a time. Small arguments are lifted by a
  rising product, and one logarithm serves all those products in a chunk.
- A row whose terms still cancel too far for 1e-13, or that has a zero, is redone in double-double.
- A row longer than PIECE is cut at fixed places, so that threads can share it.
"""

ctypedef struct Parts:
    double largest
    DoubleDouble rest
    DoubleDouble log_gammas


cdef void merge(Parts* parts, double largest, double rest, double log_gammas) noexcept nogil:
    cdef double loser = min(largest, parts.largest)
    accumulate(&parts.rest, rest)
    accumulate(&parts.log_gammas, log_gammas if largest > 0 else NAN)
    if loser > 0:
        accumulate(&parts.rest, loser)
        accumulate(&parts.log_gammas, log_gamma(loser))
    parts.largest = max(largest, parts.largest)


cdef Parts parts_of(const double* alpha, Py_ssize_t size) noexcept nogil:
    cdef Parts parts = Parts(largest=0, rest=widen(0), log_gammas=widen(0))
    cdef double largest, rest, log_gammas
    cdef Py_ssize_t chunk
    while size > 0:
        chunk = min(size, <Py_ssize_t>CHUNK)
        loops().normalizer_parts(alpha, 1, chunk, &largest, &rest, &log_gammas)
        merge(&parts, largest, rest, log_gammas)
        alpha += chunk
        size -= chunk
    return parts


cdef double carefully(const double* alpha, Py_ssize_t size) noexcept nogil:
    """Infinite with a zero parameter; NaN for an invalid row."""
    cdef Py_ssize_t k, top = 0
    cdef DoubleDouble rest = widen(0), log_gammas = widen(0)
    cdef bint has_zero = False
    for k in range(size):
        if not 0 <= alpha[k] <= LARGEST:
            return NAN
        has_zero |= alpha[k] == 0
        if alpha[k] > alpha[top]:
            top = k
    if has_zero:
        return INFINITY if alpha[top] > 0 else NAN
    for k in range(size):
        if k != top:
            rest = plus(rest, widen(alpha[k]))
            log_gammas = plus(log_gammas, precise_log_gamma(widen(alpha[k])))
    return minus(log_gammas, precise_log_rising(widen(alpha[top]), rest)).high


cdef double finish(Parts parts, const double* alpha, Py_ssize_t size) noexcept nogil:
    cdef double largest[LANES]
    cdef double rest[LANES]
    cdef double value, log_gammas = rounded(parts.log_gammas)
    largest[0], rest[0] = parts.largest, rounded(parts.rest)
    loops().normalizer_finish(largest, rest, &log_gammas, 1, size, &value)
    return carefully(alpha, size) if isnan(value) else value


cdef double log_beta(const double* alpha, Py_ssize_t size) noexcept nogil:
    return finish(parts_of(alpha, size), alpha, size)


cdef bint rows_run(Run* run) noexcept nogil:
    cdef double largest[CHUNK]
    cdef double rest[CHUNK]
    cdef double log_gammas[CHUNK]
    cdef Py_ssize_t i, count, width = run.operands[0].width, left = run.count
    cdef const double* alpha = run.operands[0].data
    cdef double* out = run.operands[1].data
    while left > 0:
        count = min(left, <Py_ssize_t>CHUNK)
        if width <= CHUNK:
            loops().normalizer_parts(alpha, count, width, largest, rest, log_gammas)
            loops().normalizer_finish(largest, rest, log_gammas, count, width, out)
        for i in range(count):
            if width > CHUNK:
                out[i] = log_beta(alpha + i * width, width)
            elif isnan(out[i]):
                out[i] = carefully(alpha + i * width, width)
            if isnan(out[i]):
                return True
        alpha += count * width
        out += count
        left -= count
    return False


cdef void piece_item(Item* item) noexcept nogil:
    cdef Py_ssize_t start = <Py_ssize_t>item.numbers[0]
    cdef Py_ssize_t size = min(item.rows[0].size - start, <Py_ssize_t>PIECE)
    cdef Parts parts = parts_of(item.rows[0].values + start, size)
    item.out[0][0] = parts.largest
    item.out[1][0] = rounded(parts.rest)
    item.out[2][0] = rounded(parts.log_gammas)


cdef void join_item(Item* item) noexcept nogil:
    cdef Parts parts = Parts(largest=0, rest=widen(0), log_gammas=widen(0))
    cdef Py_ssize_t i
    for i in range(item.rows[1].size):
        merge(&parts, item.rows[1].values[i], item.rows[2].values[i], item.rows[3].values[i])
    item.out[0][0] = finish(parts, item.rows[0].values, item.rows[0].size)


def log_normalizer(alpha):
    """log B over the last axis, which is not empty; None if a row is invalid."""
    alpha = np.ascontiguousarray(alpha)
    cdef Py_ssize_t width = last_axis(alpha)
    cdef Batch batch
    if width <= PIECE:
        batch = Batch((alpha,), (), (None,))
        return None if batch.by_runs(rows_run, 5 + 2 * width) else batch.results()
    batch = Batch((alpha[..., None, :],), (piece_starts(width),), (None, None, None))
    pieces = batch.by_items(piece_item, 2 * PIECE)
    result = Batch((alpha, *pieces), (), (None,)).by_items(join_item, 500)
    return None if np.isnan(result).any() else result
