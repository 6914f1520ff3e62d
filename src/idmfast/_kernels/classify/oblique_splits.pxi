"""Splits along Fisher's discriminant of two classes, on a few features.

Two random rows of different classes choose the classes, and the features, among those on which they
differ. A number enters standardised. A category enters as twice the indicator of either row's
level, and so does being missing. The direction is (S + I)^-1 (mean_a - mean_b), for the scatter S
within the two classes, and the cut is at a uniform point between the two rows.
"""

cdef enum:
    NUMERIC = -1
    SCATTER_ROWS = 32  # of each class, to estimate its mean and scatter; more gained nothing

ctypedef struct Axis:
    int feature
    int rank  # of the level whose indicator it is, or NUMERIC
    const float* scores  # by level if the rows are sparse, else by row
    const int* ranks  # by row, if dense

ctypedef struct Discriminant:
    Py_ssize_t size
    Axis axes[MOST_TERMS]
    double direction[MOST_TERMS]
    double scatter[MOST_TERMS][MOST_TERMS]  # its lower triangle


cdef inline double sparse_coordinate(Axis axis, int rank) noexcept nogil:
    return axis.scores[rank] if axis.rank == NUMERIC else 2.0 * (rank == axis.rank)


cdef inline double dense_coordinate(Axis axis, int row) noexcept nogil:
    return axis.scores[row] if axis.rank == NUMERIC else 2.0 * (axis.ranks[row] == axis.rank)


cdef inline double coordinate_at(const Rows* rows, Axis axis, int row) noexcept nogil:
    if is_sparse(rows):
        return sparse_coordinate(axis, rank_at(rows, axis.feature, row))
    return dense_coordinate(axis, row)


cdef Py_ssize_t stored_in_either(Search* search, int one, int other) noexcept nogil:
    """Lists the features of two sparse rows in `differing`."""
    cdef const Rows* rows = search.rows
    cdef Py_ssize_t a = rows.row_starts[one], b = rows.row_starts[other], count = 0
    cdef int mine, theirs
    while a < rows.row_starts[one + 1] or b < rows.row_starts[other + 1]:
        mine = rows.row_features[a] if a < rows.row_starts[one + 1] else rows.features
        theirs = rows.row_features[b] if b < rows.row_starts[other + 1] else rows.features
        search.differing[count] = min(mine, theirs)
        a, b, count = a + (mine <= theirs), b + (theirs <= mine), count + 1
    return count


cdef void choose_axes(
    Search* search, int one, int other, Py_ssize_t most, Discriminant* out
) noexcept nogil:
    cdef const Rows* rows = search.rows
    cdef int* pool = search.differing if is_sparse(rows) else search.features
    cdef Py_ssize_t i
    cdef Py_ssize_t size = stored_in_either(
        search, one, other
    ) if is_sparse(rows) else search.feature_count
    cdef Py_ssize_t first
    cdef int j, mine, theirs, rank
    out.size = 0
    for i in range(size):
        j = draw(search, pool, i, size)
        mine, theirs = rank_at(rows, j, one), rank_at(rows, j, other)
        if mine == theirs:
            continue
        rank = missing_rank(rows, j)
        if rows.is_category[j]:
            rank = mine if random_below(search, 2) else theirs
        elif rank != mine and rank != theirs:
            rank = NUMERIC
        first = rows.level_starts[j] if is_sparse(rows) else j * rows.count
        out.axes[out.size] = Axis(
            feature=j, rank=rank, scores=rows.scores + first,
            ranks=rows.ranks + (0 if is_sparse(rows) else first),
        )
        out.size += 1
        if out.size == most:
            return


cdef void add_class(Search* search, int label, double sign, Discriminant* out) noexcept nogil:
    """Its mean to the direction, and its scatter. Rows lie in random order, so the first serve."""
    cdef const Group* group = &search.group
    cdef int chosen[SCATTER_ROWS + 1]
    cdef double weights[SCATTER_ROWS + 1]
    cdef double roots[SCATTER_ROWS]
    cdef double centred[MOST_TERMS][SCATTER_ROWS]
    cdef Py_ssize_t i = 0, k, other, count = 0
    cdef Py_ssize_t wanted = min(group.class_rows[label], <Py_ssize_t>SCATTER_ROWS)
    cdef double mean, total = 0
    cdef double* column
    while count < wanted:
        chosen[count], weights[count] = group.rows[i], group.weights[i]
        count += group.classes[i] == label
        i += 1
    for i in range(count):
        total += weights[i]
    for i in range(count):
        weights[i] /= total
        roots[i] = sqrt(weights[i] * group.counts[label])
    for k in range(out.size):
        column, mean = centred[k], 0
        for i in range(count):
            column[i] = coordinate_at(search.rows, out.axes[k], chosen[i])
            mean += weights[i] * column[i]
        out.direction[k] += sign * mean
        for i in range(count):
            column[i] = (column[i] - mean) * roots[i]
        for other in range(k + 1 if count > 1 else 0):
            out.scatter[k][other] += dot(column, centred[other], count)


cdef inline double dot(const double* one, const double* other, Py_ssize_t size) noexcept nogil:
    cdef double sums[4]
    cdef Py_ssize_t i, k
    sums[0] = sums[1] = sums[2] = sums[3] = 0
    for i in range(size // 4):
        for k in range(4):
            sums[k] += one[4 * i + k] * other[4 * i + k]
    for i in range(size // 4 * 4, size):
        sums[0] += one[i] * other[i]
    return sums[0] + sums[1] + sums[2] + sums[3]


cdef void solve(Discriminant* out) noexcept nogil:
    """By Cholesky's method. No pivot is below 1 but for rounding, which huge weights magnify."""
    cdef Py_ssize_t i, k
    cdef double* x = out.direction
    cdef double inverses[MOST_TERMS]
    cdef double* row
    for i in range(out.size):
        row = out.scatter[i]
        for k in range(i):
            row[k] = (row[k] - dot(row, out.scatter[k], k)) * inverses[k]
        inverses[i] = 1 / sqrt(max(row[i] - dot(row, row, i), 1e-12 * row[i]) + 1)
        x[i] = (x[i] - dot(row, x, i)) * inverses[i]
    for i in reversed(range(out.size)):
        x[i] *= inverses[i]
        for k in range(i):
            x[k] -= out.scatter[i][k] * x[i]


cdef void project(Search* search, const Discriminant* line, double* out) noexcept nogil:
    cdef const Rows* rows = search.rows
    cdef const Group* group = &search.group
    cdef Py_ssize_t i, k
    cdef double weight, at_zero, offset = 0
    cdef Axis axis
    memset(out, 0, group.size * sizeof(double))
    for k in range(line.size):
        axis, weight = line.axes[k], line.direction[k]
        if not is_sparse(rows):
            for i in range(group.size):
                out[i] += weight * dense_coordinate(axis, group.rows[i])
            continue
        gather(rows, group, axis.feature, &search.column)
        at_zero = sparse_coordinate(axis, rows.zero_ranks[axis.feature])
        offset += weight * at_zero
        for i in range(search.column.size):
            out[search.column.positions[i]] += weight * (
                sparse_coordinate(axis, search.column.ranks[i]) - at_zero
            )
    for i in range(group.size if offset else 0):
        out[i] += offset


cdef void write_terms(const Rows* rows, const Discriminant* line, Term* terms) noexcept nogil:
    """On the raw values."""
    cdef Py_ssize_t k, j
    cdef double weight, total = 0
    for k in range(line.size):
        total += fabs(line.direction[k])
    for k in range(line.size):
        j, weight = line.axes[k].feature, line.direction[k]
        terms[k] = Term(
            value=rows.centres[j], weight=weight / rows.scales[j], share=fabs(weight) / total,
            feature=j, is_level=line.axes[k].rank != NUMERIC,
        )
        if terms[k].is_level:
            terms[k].value, terms[k].weight = levels_of(rows, j)[line.axes[k].rank], 2 * weight


# Replaces the best split so far if a random discriminant of up to so many features is better.
cdef void try_discriminant(Search* search, Py_ssize_t most_terms) noexcept nogil:
    cdef const Group* group = &search.group
    cdef Discriminant line
    cdef Py_ssize_t i, one = random_below(search, group.size)
    cdef Py_ssize_t other = random_below(search, group.size)
    while group.classes[other] == group.classes[one]:
        other = other + 1 if other + 1 < group.size else 0
    cdef Py_ssize_t terms = 2 + random_below(search, min(most_terms, <Py_ssize_t>MOST_TERMS) - 1)
    choose_axes(search, group.rows[one], group.rows[other], terms, &line)
    if not line.size:
        return
    for i in range(line.size):
        line.direction[i] = 0
        memset(line.scatter[i], 0, (i + 1) * sizeof(double))
    add_class(search, group.classes[one], 1, &line)
    add_class(search, group.classes[other], -1, &line)
    solve(&line)

    cdef double* along = search.projections
    project(search, &line, along)
    cdef double span = along[other] - along[one]
    if not fabs(span) > 1e-4 * fabs(along[one]):  # the scores are only floats
        return
    cdef double threshold = along[one] + random_share(search) * span
    cdef double* sides = search.table
    memset(sides, 0, 2 * group.present * sizeof(double))
    for i in range(group.size):
        sides[(along[i] > threshold) * group.present + group.classes[i]] += group.weights[i]
    cdef double gain = gain_of(search, sides)
    if gain > gain_to_beat(search, 0):
        search.best.gain = gain
        search.best.node = Node(
            threshold=threshold, test=Test.OBLIQUE, feature=0, left=0, missing_left=False, first=0,
            count=line.size,
        )
        write_terms(search.rows, &line, search.best.terms)
        search.projections, search.best.projections = search.best.projections, along
