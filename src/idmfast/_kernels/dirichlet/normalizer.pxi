"""The logarithm of the Dirichlet's normalising constant.

    log B(alpha) = sum log Gamma(alpha_k) - log Gamma(sum alpha_k)

The total's term cancels most of the largest parameter's. So that parameter is set aside, and with
`rest` for the sum of the others, the two are computed as one step:

    log B(alpha) = (the others' log-gammas) - (log Gamma(largest + rest) - log Gamma(largest))

The vector loops of simd/normalizer.h find these three parts for up to CHUNK parameters, and finish
the formula. They give NaN for a row that has a zero, is invalid, or still cancels too far for
1e-13. Such a row is redone in double-double.

- Rows of up to CHUNK parameters go through the loops many at a time.
- A longer row merges the parts of its chunks.
- A row longer than PIECE is cut at fixed places, so that threads can share it.
"""

# Of some of a row's parameters.
ctypedef struct Parts:
    double largest
    DoubleDouble rest  # the sum of the others
    DoubleDouble log_gammas  # of the others

ctypedef struct NormalizerOperands:
    Operand alpha, out

ctypedef struct RowPiece:
    Row alpha
    double start

ctypedef struct PartsOut:
    double* largest
    double* rest
    double* log_gammas

ctypedef struct RowInPieces:
    Row alpha
    Row largest, rest, log_gammas  # an entry for each piece


cdef inline Parts no_parts() noexcept nogil:
    return Parts(largest=0, rest=widen(0), log_gammas=widen(0))


cdef void merge_parts(Parts* parts, double largest, double rest, double log_gammas) noexcept nogil:
    """Takes in more parameters. The lesser of the two largest joins the others."""
    cdef double lesser = min(largest, parts.largest)
    accumulate(&parts.rest, rest)
    accumulate(&parts.log_gammas, log_gammas if largest > 0 else NAN)
    if lesser > 0:
        accumulate(&parts.rest, lesser)
        accumulate(&parts.log_gammas, log_gamma(lesser))
    parts.largest = max(largest, parts.largest)


cdef Parts parts_of(const double* alpha, Py_ssize_t size) noexcept nogil:
    cdef Parts parts = no_parts()
    cdef double largest, rest, log_gammas
    cdef Py_ssize_t start = 0, count
    while start < size:
        count = min(size - start, <Py_ssize_t>CHUNK)
        loops().normalizer_parts(alpha + start, 1, count, &largest, &rest, &log_gammas)
        merge_parts(&parts, largest, rest, log_gammas)
        start += CHUNK
    return parts


cdef double precise_log_beta(const double* alpha, Py_ssize_t size) noexcept nogil:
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


cdef double log_beta_from(Parts parts, const double* alpha, Py_ssize_t size) noexcept nogil:
    """Given the parts of the whole row."""
    cdef double[LANES] largest, rest  # the loop pads them to a whole vector
    cdef double value, log_gammas = rounded(parts.log_gammas)
    largest[0], rest[0] = parts.largest, rounded(parts.rest)
    loops().normalizer_finish(largest, rest, &log_gammas, 1, size, &value)
    return precise_log_beta(alpha, size) if isnan(value) else value


cdef double log_beta(const double* alpha, Py_ssize_t size) noexcept nogil:
    return log_beta_from(parts_of(alpha, size), alpha, size)


cdef bint short_normalizers_run(Run* run) noexcept nogil:
    cdef NormalizerOperands rows = (<NormalizerOperands*>run.operands)[0]
    cdef double[CHUNK] largest, rest, log_gammas
    cdef Py_ssize_t first = 0, i, count, width = rows.alpha.width
    cdef const double* alpha
    cdef double* out
    while first < run.count:
        count = min(run.count - first, <Py_ssize_t>CHUNK)
        alpha, out = place_in(rows.alpha, first), place_in(rows.out, first)
        loops().normalizer_parts(alpha, count, width, largest, rest, log_gammas)
        loops().normalizer_finish(largest, rest, log_gammas, count, width, out)
        for i in range(count):
            if isnan(out[i]):
                out[i] = precise_log_beta(alpha + i * width, width)
                if isnan(out[i]):
                    return True
        first += CHUNK
    return False


cdef bint long_normalizers_run(Run* run) noexcept nogil:
    cdef NormalizerOperands rows = (<NormalizerOperands*>run.operands)[0]
    cdef Py_ssize_t i
    for i in range(run.count):
        put_in(rows.out, i, log_beta(place_in(rows.alpha, i), rows.alpha.width))
        if isnan(number_in(rows.out, i)):
            return True
    return False


cdef void piece_item(Item* item) noexcept nogil:
    cdef const RowPiece* piece = <RowPiece*>item.inputs
    cdef const PartsOut* out = <PartsOut*>item.outputs
    cdef Py_ssize_t start = <Py_ssize_t>piece.start
    cdef Py_ssize_t size = min(piece.alpha.size - start, <Py_ssize_t>PIECE)
    cdef Parts parts = parts_of(piece.alpha.values + start, size)
    out.largest[0] = parts.largest
    out.rest[0] = rounded(parts.rest)
    out.log_gammas[0] = rounded(parts.log_gammas)


cdef void join_pieces_item(Item* item) noexcept nogil:
    cdef const RowInPieces* row = <RowInPieces*>item.inputs
    cdef Parts parts = no_parts()
    cdef Py_ssize_t i
    for i in range(row.largest.size):
        merge_parts(&parts, row.largest.values[i], row.rest.values[i], row.log_gammas.values[i])
    only_output(item)[0] = log_beta_from(parts, row.alpha.values, row.alpha.size)


def log_normalizer(alpha):
    """log B over the last axis, which is not empty; None if a row is invalid."""
    alpha = np.ascontiguousarray(alpha)  # the loops take rows that follow one another
    cdef Py_ssize_t width = last_axis(alpha)
    cdef RunKernel kernel = short_normalizers_run if width <= CHUNK else long_normalizers_run
    cdef Batch batch
    if width <= PIECE:
        batch = Batch((alpha,), (), (None,))
        return None if batch.by_runs(kernel, 5 + 2 * width) else batch.results()
    batch = Batch((alpha[..., None, :],), (piece_starts(width),), (None, None, None))
    pieces = batch.by_items(piece_item, 2 * PIECE)
    result = Batch((alpha, *pieces), (), (None,)).by_items(join_pieces_item, 500)
    return None if np.isnan(result).any() else result
