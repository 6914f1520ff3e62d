"""The training rows of trees, ranked once and shared by all of them."""

# The training rows of trees. A cell is held as its rank among its feature's levels, which are the
# distinct values in order, with NaN last.
ctypedef struct Rows:
    Py_ssize_t count, features, classes
    const int* labels
    const double* weights
    const unsigned char* is_category
    const Py_ssize_t* level_starts
    const double* levels
    const float* scores  # standardised, and 0 for NaN: laid out as `ranks`, or if sparse by level
    const double* centres  # by feature: the median
    const double* scales
    const int* ranks  # by feature and row; if sparse, by stored cell in the order of columns
    const unsigned char* bytes  # or NULL: the ranks by row and feature, where they fit
    # The rest is for sparse rows, and NULL for dense ones.
    const Py_ssize_t* column_starts
    const int* column_rows
    const int* zero_ranks
    const Py_ssize_t* row_starts
    const int* row_features

# The rows at one node, in ascending order. Only the classes present are numbered.
ctypedef struct Group:
    Py_ssize_t size
    const int* rows
    int* classes
    const double* weights
    Py_ssize_t present
    double* counts
    Py_ssize_t* class_rows  # how many rows each class has
    double weight
    const int* places  # if sparse: where each row of the sample stands, from `start`
    Py_ssize_t start

# One feature within a group. If sparse, it has only the stored cells.
ctypedef struct Column:
    Py_ssize_t size
    int* ranks
    int* positions  # in the group; unused if dense

# Finding a row in a sparse column costs about as much as passing this many of its cells.
cdef Py_ssize_t SEARCH_COST = 16
# The bytes of so many rows stay in the cache from one feature to the next.
cdef Py_ssize_t CACHED_ROWS = 4096


cdef inline bint is_sparse(const Rows* rows) noexcept nogil:
    return rows.column_starts != NULL


cdef inline const double* levels_of(const Rows* rows, Py_ssize_t j) noexcept nogil:
    return rows.levels + rows.level_starts[j]


cdef inline int level_count(const Rows* rows, Py_ssize_t j) noexcept nogil:
    return <int>(rows.level_starts[j + 1] - rows.level_starts[j])


cdef inline int missing_rank(const Rows* rows, Py_ssize_t j) noexcept nogil:
    """One past the last if no row lacks the feature."""
    cdef double last = rows.levels[rows.level_starts[j + 1] - 1]
    return level_count(rows, j) - (last != last)


cdef inline Py_ssize_t stored_at(const Rows* rows, Py_ssize_t j, int row) noexcept nogil:
    """Where a sparse cell is stored, or -1."""
    cdef Py_ssize_t half, at = rows.column_starts[j], size = rows.column_starts[j + 1] - at
    while size > 1:
        half = size >> 1
        at += half * (rows.column_rows[at + half] <= row)
        size -= half
    return at if size and rows.column_rows[at] == row else -1


cdef inline int rank_at(const Rows* rows, Py_ssize_t j, int row) noexcept nogil:
    if not is_sparse(rows):
        return rows.ranks[j * rows.count + row]
    cdef Py_ssize_t at = stored_at(rows, j, row)
    return rows.zero_ranks[j] if at < 0 else rows.ranks[at]


cdef Py_ssize_t rank_small(
    const double* values, Py_ssize_t size, double* levels, int* ranks
) noexcept nogil:
    """Whole numbers below 256 need no sort. Returns the number of levels; 0 for other values."""
    cdef int places[256]
    cdef Py_ssize_t i, count = 0
    memset(places, 0, sizeof(places))
    for i in range(size):
        if not (0 <= values[i] < 256 and values[i] == <int>values[i]):
            return 0
        places[<int>values[i]] = True
    for i in range(256):
        if places[i]:
            levels[count], places[i] = i, count
            count += 1
    for i in range(size):
        ranks[i] = places[<int>values[i]]
    return count


def rank(const Py_ssize_t[::1] starts, const double[::1] values):
    """For columns that lie end to end: how many levels each has, those levels, and the ranks."""
    cdef Py_ssize_t i, j, size, first, count = 0
    cdef Sorter sorter = Sorter(np.diff(starts).max())
    cdef Py_ssize_t[::1] sizes = np.empty(starts.shape[0] - 1, np.intp)
    cdef double[::1] levels = np.empty(values.shape[0])
    cdef int[::1] ranks = np.empty(values.shape[0], np.intc)
    for j in range(sizes.shape[0]):
        PyErr_CheckSignals()
        size, first = starts[j + 1] - starts[j], count
        sizes[j] = rank_small(&values[starts[j]], size, &levels[count], &ranks[starts[j]])
        if sizes[j]:
            count += sizes[j]
            continue
        sorter.sort(&values[starts[j]], size)
        for i in range(size):
            levels[count] = sorter.sorted[i]
            count += not (i and are_same(sorter.sorted[i], sorter.sorted[i - 1]))
            ranks[starts[j] + sorter.order[i]] = count - first - 1
        sizes[j] = count - first
    return np.asarray(sizes), np.array(levels[:count]), np.asarray(ranks)


def standardise(const Py_ssize_t[::1] starts, const double[::1] levels, const double[::1] weights):
    """The levels' scores, and each feature's median and standard deviation.

    Scores about the median keep their digits as floats, whatever an outlier does to the scale.
    """
    cdef Py_ssize_t i, j, stop, features = starts.shape[0] - 1
    cdef float[::1] scores = np.zeros(levels.shape[0], np.float32)
    cdef double[::1] centres = np.zeros(features), scales = np.ones(features)
    cdef double total, passed, mean, variance
    for j in range(features):
        stop = starts[j + 1] - (levels[starts[j + 1] - 1] != levels[starts[j + 1] - 1])
        total = passed = mean = variance = 0
        for i in range(starts[j], stop):
            total += weights[i]
        for i in range(starts[j], stop):
            if 2 * passed < total:
                centres[j] = levels[i]
            passed += weights[i]
            mean += weights[i] / total * levels[i]
        for i in range(starts[j], stop):
            variance += weights[i] / total * (levels[i] - mean) * (levels[i] - mean)
        if variance > 1e-280:
            scales[j] = sqrt(variance)
        for i in range(starts[j], stop):
            scores[i] = max(min((levels[i] - centres[j]) / scales[j], 1e15), -1e15)
    return np.asarray(scores), np.asarray(centres), np.asarray(scales)


@cython.final
cdef class Sample:
    cdef Rows rows
    cdef list held
    cdef bint has_categories

    def __init__(
        self, *, labels, weights, Py_ssize_t classes, is_category, level_starts, levels, standard,
        ranks, zero_ranks,
    ):
        """`ranks` has the shape (features, rows). With `zero_ranks` it is sparse, and 1 too high.

        `standard` is the result of `standardise`, which only oblique splits need. Without it
        the rows are laid out for a tree that tries every feature at each node.
        """
        cdef Rows* rows = &self.rows
        self.held, self.has_categories = [], is_category.any()
        rows.features, rows.count, rows.classes = ranks.shape[0], ranks.shape[1], classes
        rows.labels = <int*>self.keep(labels.astype(np.intc), cnp.NPY_INT)
        rows.weights = <double*>self.keep(weights, cnp.NPY_DOUBLE)
        rows.is_category = <unsigned char*>self.keep(is_category, cnp.NPY_BOOL)
        rows.level_starts = <Py_ssize_t*>self.keep(level_starts, cnp.NPY_INTP)
        rows.levels = <double*>self.keep(levels, cnp.NPY_DOUBLE)
        if standard is not None:
            scores = standard[0]
            if zero_ranks is None:
                scores = np.array([scores[start:][own] for start, own in zip(level_starts, ranks)])
            rows.scores = <float*>self.keep(scores, cnp.NPY_FLOAT)
            rows.centres = <double*>self.keep(standard[1], cnp.NPY_DOUBLE)
            rows.scales = <double*>self.keep(standard[2], cnp.NPY_DOUBLE)
        if zero_ranks is None:
            rows.ranks = <int*>self.keep(ranks, cnp.NPY_INT)
            if standard is None:
                rows.bytes = <unsigned char*>self.keep(ranks.astype(np.uint8).T, cnp.NPY_UBYTE)
            return
        by_feature, by_row = ranks.tocsr().sorted_indices(), ranks.tocsc().sorted_indices()
        rows.ranks = <int*>self.keep(by_feature.data - 1, cnp.NPY_INT)
        rows.column_starts = <Py_ssize_t*>self.keep(by_feature.indptr, cnp.NPY_INTP)
        rows.column_rows = <int*>self.keep(by_feature.indices.astype(np.intc), cnp.NPY_INT)
        rows.zero_ranks = <int*>self.keep(zero_ranks, cnp.NPY_INT)
        rows.row_starts = <Py_ssize_t*>self.keep(by_row.indptr, cnp.NPY_INTP)
        rows.row_features = <int*>self.keep(by_row.indices.astype(np.intc), cnp.NPY_INT)

    cdef void* keep(self, array, int dtype) except NULL:
        return contents(array, dtype, self.held)


cdef void gather(const Rows* rows, const Group* group, Py_ssize_t j, Column* column) noexcept nogil:
    cdef Py_ssize_t i, at, size = 0
    cdef const int* ranks = rows.ranks + (0 if is_sparse(rows) else j * rows.count)
    if rows.bytes != NULL and group.size <= CACHED_ROWS and level_count(rows, j) <= 256:
        size = group.size
        for i in range(size):
            column.ranks[i] = rows.bytes[group.rows[i] * rows.features + j]
    elif not is_sparse(rows):
        size = group.size
        for i in range(size):
            column.ranks[i] = ranks[group.rows[i]]
    elif rows.column_starts[j + 1] - rows.column_starts[j] > SEARCH_COST * group.size:
        for i in range(group.size):
            at = stored_at(rows, j, group.rows[i])
            if at >= 0:
                column.ranks[size], column.positions[size] = ranks[at], i
                size += 1
    else:
        for at in range(rows.column_starts[j], rows.column_starts[j + 1]):
            i = group.places[rows.column_rows[at]] - group.start
            if <size_t>i < <size_t>group.size:
                column.ranks[size], column.positions[size] = ranks[at], i
                size += 1
    column.size = size
