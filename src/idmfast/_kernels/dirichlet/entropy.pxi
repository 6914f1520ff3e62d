"""Exact bounds on the entropy of the posterior mean, and on the expected entropy, in nats.

Both are sums of one concave term per category: least with s on the largest count, and greatest
with the smallest counts levelled up (Hutter, 2003).

- Dense rows of up to SHORT_ROW counts share the lanes of one vector loop, a row to each.
- A longer row lays out its shares, and one vector loop turns them into terms.
- A count with over half of the total gets its term from the sum of the others, since the log of a
  share near 1 would lose its digits.
"""

cdef enum:
    SHORT_ROW = 32

# The three terms that follow a row's own.
cdef enum:
    RAISED_TOP  # the largest count with all of s
    BARE_TOP  # the largest count alone
    LEVELLED  # a count at the water level
    EXTRA_TERMS

ctypedef struct Extremes:
    double least
    double largest
    Py_ssize_t top  # the place of the first largest count

# A row whose terms are laid out, but not yet summed.
ctypedef struct LaidOut:
    Extremes extremes
    double total
    double height
    double rest  # beside the largest count; -1 unless that is over half of the total

ctypedef struct Posterior:
    Row counts
    double s

ctypedef struct EntropyQuery:
    Posterior posterior
    double unit  # in nats

ctypedef struct EntropyOperands:
    Operand counts, s, unit, lower, upper

ctypedef struct OneCategory:
    double count, s


cdef inline Extremes extremes_of(Row row) noexcept nogil:
    cdef Extremes found = Extremes(
        least=0 if row.size < row.width else row.values[0], largest=0, top=0
    )
    cdef Py_ssize_t i
    for i in range(row.size):
        found.top += (i - found.top) * (row.values[i] > found.largest)  # a branch would mispredict
        found.largest = max(found.largest, row.values[i])
        found.least = min(found.least, row.values[i])
    return found


cdef inline double height_of(Row row, double least, double s, Scratch* scratch) noexcept nogil:
    """The water level above the least count. Kept apart, a height of 2 survives on top of 1e18."""
    cdef double* floors = take(scratch, row.size + 1)
    cdef double* widths = take(scratch, row.size + 1)
    cdef Py_ssize_t i, count = row.size < row.width
    floors[0], widths[0] = 0, row.width - row.size  # the zeros that a sparse row leaves out
    for i in range(row.size):
        floors[count], widths[count] = row.values[i] - least, 1
        count += row.values[i] - least < s
    return water_level(floors, widths, count, s)


cdef inline double term(double part, double rest, Entropy kind) noexcept nogil:
    """One category's term. Given the rest, it stays exact when the part is nearly everything."""
    cdef double p = part / (part + rest)
    if kind == EXPECTED:
        return p * digamma_step(part + 1, rest)
    if p > 0.5:
        return p * log1p(rest / part)
    return -p * log(p) if p > 0 else 0


cdef inline LaidOut lay_out(Row row, double s, double* shares, Scratch* scratch) noexcept nogil:
    """Writes each count's share of the total, but 0 for the largest, then three for the bounds."""
    cdef Extremes found = extremes_of(row)
    cdef double total = row_sum(row) + s, rest = -1
    cdef double height = height_of(row, found.least, s, scratch)
    cdef double* extra = shares + row.size
    cdef Py_ssize_t i
    if 2 * (found.largest + s) > total:
        rest = strided_sum(row.values, found.top, 1)
        rest += strided_sum(row.values + found.top + 1, row.size - found.top - 1, 1)
    memcpy(shares, row.values, row.size * sizeof(double))
    shares[found.top] = 0
    extra[RAISED_TOP], extra[BARE_TOP] = found.largest + s, found.largest
    extra[LEVELLED] = found.least + height
    for i in range(row.size + EXTRA_TERMS):
        shares[i] /= total
    return LaidOut(extremes=found, total=total, height=height, rest=rest)


cdef inline Bounds add_up(
    Row row, double s, Entropy kind, const LaidOut* laid_out, double* terms
) noexcept nogil:
    cdef double* extra = terms + row.size
    cdef double least = laid_out.extremes.least, largest = laid_out.extremes.largest
    if row.width == 1:
        return Bounds(0, 0)
    if laid_out.rest >= 0:
        extra[RAISED_TOP] = term(largest + s, laid_out.rest, kind)
        extra[BARE_TOP] = term(largest, laid_out.rest + s, kind)
    cdef DoubleDouble lower = widen(extra[RAISED_TOP])
    cdef DoubleDouble upper = widen(extra[BARE_TOP] * (largest - least > laid_out.height))
    cdef double all_terms, dry_terms
    cdef Py_ssize_t i, start, dry, levelled = row.width
    for start in range(0, row.size, 32):  # short plain sums, carried in double-double
        all_terms, dry_terms = 0, 0
        for i in range(start, min(start + 32, row.size)):
            dry = row.values[i] - least > laid_out.height
            all_terms += terms[i]
            dry_terms += terms[i] * dry
            levelled -= dry
        accumulate(&lower, all_terms)
        accumulate(&upper, dry_terms)
    return ordered(rounded(lower), rounded(upper) + levelled * extra[LEVELLED])


cdef void expected_terms(double* shares, Py_ssize_t count, double total) noexcept nogil:
    """Replaces each share by its term. One of over a half is rough, and is not used."""
    cdef double[CHUNK] starts, rests, steps
    cdef Py_ssize_t i, size
    while count > 0:
        size = min(count, <Py_ssize_t>CHUNK)
        for i in range(size):
            starts[i], rests[i] = shares[i] * total + 1, max(1 - shares[i], 0.0) * total
        if total >= 2:  # so that the steps that matter are at least 1
            loops().digamma_steps(starts, rests, size, steps)
        else:
            for i in range(size):
                steps[i] = digamma_step(starts[i], rests[i]) if shares[i] else 0
        for i in range(size):
            shares[i] *= steps[i]
        shares += size
        count -= size


cdef Bounds entropy_bounds(Row row, double s, Entropy kind, Scratch* scratch) noexcept nogil:
    cdef Py_ssize_t count = row.size + EXTRA_TERMS
    cdef double* terms = take(scratch, count + LANES)  # the loop takes whole vectors
    cdef LaidOut laid_out = lay_out(row, s, terms, scratch)
    if kind == EXPECTED:
        expected_terms(terms, count, laid_out.total)
    else:
        memset(terms + count, 0, LANES * sizeof(double))
        loops().entropy_terms(terms, (count + LANES - 1) // LANES * LANES)
    return add_up(row, s, kind, &laid_out, terms)


cdef bint short_entropies_run(Run* run) noexcept nogil:
    """The plain entropy of short dense rows, a row to each lane of the vector loop."""
    cdef double counts[SHORT_ROW][ENTROPY_LANES]
    cdef double[ENTROPY_LANES] s, lower, upper
    cdef EntropyOperands rows = (<EntropyOperands*>run.operands)[0]
    cdef Py_ssize_t lane, k, row, start = 0, stop
    cdef double unit = number_in(rows.unit, 0)
    cdef Bounds nats
    while start < run.count:
        stop = min(start + ENTROPY_LANES, run.count)
        for lane in range(ENTROPY_LANES):
            row = min(start + lane, stop - 1)  # spare lanes repeat the last row
            s[lane] = number_in(rows.s, row)
            for k in range(rows.counts.width):
                counts[k][lane] = place_in(rows.counts, row)[k]
        loops().short_entropies(counts, rows.counts.width, s, lower, upper)
        for row in range(start, stop):
            nats = ordered(lower[row - start], upper[row - start])
            put_in(rows.lower, row, nats.lower / unit)
            put_in(rows.upper, row, nats.upper / unit)
        start += ENTROPY_LANES
    return False


cdef void entropy_item(Item* item) noexcept nogil:
    cdef const EntropyQuery* query = <EntropyQuery*>item.inputs
    cdef Entropy kind = (<Entropy*>item.context)[0]
    cdef Bounds nats = entropy_bounds(query.posterior.counts, query.posterior.s, kind, item.scratch)
    put_bounds(item, Bounds(nats.lower / query.unit, nats.upper / query.unit))


def entropy(rows, s, double unit, Entropy kind):
    cdef Batch batch = Batch((rows,), (s, unit), (None, None))
    if kind == OF_MEAN and not isinstance(rows, SparseRows) and 1 < last_axis(rows) <= SHORT_ROW:
        batch.by_runs(short_entropies_run, 15 + 4 * last_axis(rows))
        return batch.results()
    batch.context = &kind
    return batch.by_items(entropy_item, 60 + (10 if kind == EXPECTED else 4) * row_length(rows))


cdef void beside_unseen_item(Item* item) noexcept nogil:
    cdef const OneCategory* given = <OneCategory*>item.inputs
    cdef double count = given.count, s = given.s
    only_output(item)[0] = term(count, s, EXPECTED) + s / (count + s) * digamma_step(1, count + s)


def entropy_beside_unseen(count, s):
    """The expected entropy of one category, with s spread over ever more others."""
    return Batch((), (count, s), (None,)).by_items(beside_unseen_item, 100)


cdef void flattest_item(Item* item) noexcept nogil:
    cdef const Posterior* given = <Posterior*>item.inputs
    cdef Row row = given.counts
    cdef double* mean = only_output(item)
    cdef double least = extremes_of(row).least, total = row_sum(row) + given.s
    cdef double level = least + height_of(row, least, given.s, item.scratch)
    cdef Py_ssize_t k
    for k in range(row.size):
        mean[k] = max(row.values[k], level) / total


def flattest_mean(rows, s):
    """The posterior mean of greatest entropy, for dense rows."""
    width = last_axis(rows)
    return Batch((rows,), (s,), (width,)).by_items(flattest_item, 20 + 3 * width)


cdef void steepest_item(Item* item) noexcept nogil:
    cdef const Posterior* given = <Posterior*>item.inputs
    cdef Row row = given.counts
    cdef double* mean = only_output(item)
    cdef double total = row_sum(row) + given.s
    cdef Py_ssize_t k, top = extremes_of(row).top
    for k in range(row.size):
        mean[k] = (row.values[k] + (given.s if k == top else 0)) / total


def steepest_mean(rows, s):
    """A posterior mean of least entropy, for dense rows."""
    width = last_axis(rows)
    return Batch((rows,), (s,), (width,)).by_items(steepest_item, 20 + 3 * width)
