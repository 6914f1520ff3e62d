"""The logarithm of the Dirichlet's normalising constant.

    log B(alpha) = sum log Gamma(alpha_k) - log Gamma(sum alpha_k)

The total's term cancels most of the largest parameter's. So that parameter is set aside, and with
`rest` for the sum of the others, the two are computed as one step:

    log B(alpha) = (the others' log-gammas) - (log Gamma(largest + rest) - log Gamma(largest))

The vector loops of simd/normalizer.h find these three parts for up to NORMALIZER_CHUNK parameters,
and finish the formula. They give NaN for a row that is invalid, or still cancels too far for 1e-13.
Such a row is redone in double-double, also in vectors.

- Rows of up to NORMALIZER_CHUNK parameters go through the loops many at a time. Those whose
  parameters are all small first try simd/small_normalizer.h, which lets them cancel further.
- A longer row merges the parts of its chunks.
- A row longer than PIECE is cut at fixed places, so that threads can share it.
"""

cdef enum:
    # A shorter row of small parameters seldom cancels too far, and does not fill the vectors.
    LEAST_SMALL_ROW = 20
    GATHERED_CELLS = 4 * NORMALIZER_CHUNK

cdef double LEAST_POSITIVE = 5e-324

# Of some of a row's parameters.
ctypedef struct Parts:
    double largest
    DoubleDouble rest  # the sum of the others
    DoubleDouble log_gammas  # of the others

# A sum of log-gammas in double-double, with the arguments that still wait for the vector loop.
ctypedef struct PreciseSum:
    DoubleDouble total
    double high[CHUNK]
    double low[CHUNK]
    Py_ssize_t waiting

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
        count = min(size - start, <Py_ssize_t>NORMALIZER_CHUNK)
        loops().normalizer_parts(alpha + start, 1, count, &largest, &rest, &log_gammas)
        merge_parts(&parts, largest, rest, log_gammas)
        start += count
    return parts


cdef inline void clear_sum(PreciseSum* terms) noexcept nogil:
    terms.total, terms.waiting = widen(0), 0


cdef DoubleDouble settled(PreciseSum* terms) noexcept nogil:
    cdef DoubleDouble chunk = widen(0)
    cdef Py_ssize_t i
    loops().precise_log_gammas(terms.high, terms.low, terms.waiting)
    for i in range(terms.waiting):
        accumulate(&chunk, terms.high[i])
        chunk.low += terms.low[i]
    terms.total, terms.waiting = plus(terms.total, chunk), 0
    return terms.total


cdef inline void add_log_gamma(PreciseSum* terms, DoubleDouble x) noexcept nogil:
    terms.high[terms.waiting], terms.low[terms.waiting] = x.high, x.low
    terms.waiting += 1
    if terms.waiting == CHUNK:
        settled(terms)


cdef double precise_log_beta(const double* alpha, Py_ssize_t size, double largest) noexcept nogil:
    """Infinite with a zero parameter; NaN for an invalid row."""
    if not (loops().all_within(alpha, size, 0, LARGEST) and largest > 0):
        return NAN
    if not loops().all_within(alpha, size, LEAST_POSITIVE, LARGEST):
        return INFINITY
    cdef DoubleDouble rest = widen(0)
    cdef PreciseSum others
    cdef bint is_set_aside = False
    cdef Py_ssize_t k
    clear_sum(&others)
    for k in range(size):
        if alpha[k] == largest and not is_set_aside:
            is_set_aside = True
        else:
            accumulate(&rest, alpha[k])
            add_log_gamma(&others, widen(alpha[k]))
    rest = exact_sum(rest.high, rest.low)
    return minus(settled(&others), precise_log_rising(widen(largest), rest)).high


cdef double log_beta_from(Parts parts, const double* alpha, Py_ssize_t size) noexcept nogil:
    """Given the parts of the whole row."""
    cdef double[LANES] largest, rest  # the loop pads them to a whole vector
    cdef double value, log_gammas = rounded(parts.log_gammas)
    largest[0], rest[0] = parts.largest, rounded(parts.rest)
    loops().normalizer_finish(largest, rest, &log_gammas, 1, size, &value)
    return precise_log_beta(alpha, size, parts.largest) if isnan(value) else value


cdef bint log_betas_by_parts(
    const double* alpha, Py_ssize_t count, Py_ssize_t width, double* out
) noexcept nogil:
    """For up to CHUNK short rows. False at an invalid one, whose result is NaN."""
    cdef double[CHUNK] largest, rest, log_gammas
    cdef Py_ssize_t i
    loops().normalizer_parts(alpha, count, width, largest, rest, log_gammas)
    loops().normalizer_finish(largest, rest, log_gammas, count, width, out)
    for i in range(count):
        if isnan(out[i]):
            out[i] = precise_log_beta(alpha + i * width, width, largest[i])
            if isnan(out[i]):
                return False
    return True


cdef bint short_log_betas(
    const double* alpha, Py_ssize_t count, Py_ssize_t width, double* out
) noexcept nogil:
    """The same by the best method for each row, whatever its neighbours are."""
    if width < LEAST_SMALL_ROW:
        return log_betas_by_parts(alpha, count, width, out)
    cdef Py_ssize_t places[CHUNK]
    cdef double gathered[GATHERED_CELLS]
    cdef double values[CHUNK]
    cdef Py_ssize_t i, size, first = 0, left = 0
    loops().small_normalizers(alpha, count, width, out)
    for i in range(count):
        places[left] = i
        left += isnan(out[i]) != 0
    if left == count:
        return log_betas_by_parts(alpha, count, width, out)
    while first < left:
        size = min(left - first, GATHERED_CELLS // width)
        for i in range(size):
            memcpy(gathered + i * width, alpha + places[first + i] * width, width * sizeof(double))
        if not log_betas_by_parts(gathered, size, width, values):
            return False
        for i in range(size):
            out[places[first + i]] = values[i]
        first += size
    return True


cdef double log_beta(const double* alpha, Py_ssize_t size) noexcept nogil:
    cdef double value
    if 0 < size <= NORMALIZER_CHUNK:
        short_log_betas(alpha, 1, size, &value)
        return value
    return log_beta_from(parts_of(alpha, size), alpha, size)


cdef bint short_normalizers_run(Run* run) noexcept nogil:
    cdef NormalizerOperands rows = (<NormalizerOperands*>run.operands)[0]
    cdef Py_ssize_t first = 0, count, width = rows.alpha.width
    # Few enough to be in the cache still, if they are read again.
    cdef Py_ssize_t most = min(<Py_ssize_t>CHUNK, 32 * NORMALIZER_CHUNK // width)
    while first < run.count:
        count = min(run.count - first, most)
        if not short_log_betas(
            place_in(rows.alpha, first), count, width, place_in(rows.out, first)
        ):
            return True
        first += count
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
    cdef bint is_short = width <= NORMALIZER_CHUNK
    cdef RunKernel kernel = short_normalizers_run if is_short else long_normalizers_run
    cdef Batch batch
    if width <= PIECE:
        batch = Batch((alpha,), (), (None,))
        return None if batch.by_runs(kernel, 5 + 2 * width) else batch.results()
    batch = Batch((alpha[..., None, :],), (piece_starts(width),), (None, None, None))
    pieces = batch.by_items(piece_item, 2 * PIECE)
    result = Batch((alpha, *pieces), (), (None,)).by_items(join_pieces_item, 500)
    return None if np.isnan(result).any() else result
