"""Answers paired queries (row, column) on a dense or sparse table."""

cdef enum:
    SEARCH_BLOCK = 128

ctypedef struct Place:
    int64_t number  # of a label in its Index
    bint is_known

ctypedef struct Pairs:
    Row table
    const Py_ssize_t* starts  # NULL if dense
    const double* totals
    const double* s
    Py_ssize_t s_step
    const Py_ssize_t* rows
    const Py_ssize_t* columns
    double* lower
    double* upper


cdef void locate_sparse(
    const Pairs* pairs, const Py_ssize_t* rows, const Py_ssize_t* columns, Py_ssize_t count,
    Py_ssize_t* places,
) noexcept nogil:
    """The binary searches advance together, which keeps many cache misses in flight at once.

    They choose by masks, as a branch would be mispredicted half the time. -1 means not stored.
    """
    cdef const Py_ssize_t* stored = pairs.table.columns
    cdef Py_ssize_t sizes[SEARCH_BLOCK]
    cdef Py_ssize_t unfinished[SEARCH_BLOCK]
    cdef Py_ssize_t i, j, half, searching, left = 0
    for i in range(count):
        places[i], sizes[i] = 0, 0
        if rows[i] >= 0:
            places[i] = pairs.starts[rows[i]]
            sizes[i] = pairs.starts[rows[i] + 1] - places[i]
    for i in range(count):
        prefetch(stored + places[i] + (sizes[i] >> 1))
        unfinished[left] = i
        left += sizes[i] > 1
    while left:
        searching, left = left, 0
        for j in range(searching):
            i = unfinished[j]
            half = sizes[i] >> 1
            places[i] += half & -<Py_ssize_t>(stored[places[i] + half] <= columns[i])
            sizes[i] -= half
            prefetch(stored + places[i] + (sizes[i] >> 1))
            unfinished[left] = i
            left += sizes[i] > 1
    for i in range(count):
        places[i] = places[i] | -<Py_ssize_t>(stored[places[i]] != columns[i]) if sizes[i] else -1
        prefetch(pairs.table.values + max(places[i], 0))


cdef bint bound_pairs(void* job, Py_ssize_t start, Py_ssize_t stop, Scratch* _) noexcept nogil:
    cdef const Pairs* pairs = <Pairs*>job
    cdef const Py_ssize_t* rows
    cdef const Py_ssize_t* columns
    cdef Py_ssize_t places[SEARCH_BLOCK]  # of each count among the stored ones, or -1
    cdef double counts[SEARCH_BLOCK]
    cdef double zero = 0
    cdef Py_ssize_t i, count
    cdef Bounds bounds
    while start < stop:
        count = min(stop - start, <Py_ssize_t>SEARCH_BLOCK)
        rows, columns = pairs.rows + start, pairs.columns + start
        if pairs.starts != NULL:
            locate_sparse(pairs, rows, columns, count, places)
        else:
            for i in range(count):
                places[i] = rows[i] * pairs.table.width + columns[i] if columns[i] >= 0 else -1
        for i in range(count):  # a loop without branches, so that its cache misses overlap
            counts[i] = (pairs.table.values + places[i] if places[i] >= 0 else &zero)[0]
        for i in range(count):
            bounds = Bounds(0, 1)
            if rows[i] >= 0:
                bounds = next_bounds(
                    counts[i], pairs.totals[rows[i]], pairs.s[rows[i] * pairs.s_step]
                )
            pairs.lower[start + i], pairs.upper[start + i] = bounds.lower, bounds.upper
        start += count
    return False


cdef inline bint locate(Index index, label, Place* place) except -1:
    """False if the label may call for an error or a warning."""
    place.is_known = index.find(label, &place.number)
    return place.is_known or index.is_ordinary(label)


cdef class Lookup:
    """Bounds by label, from a model's table or a tally's."""

    cdef Index groups, categories  # `groups` is None for a tally without any
    cdef bint allows_unseen  # categories

    cdef Bounds bounds_at(self, Place row, Place column) noexcept:
        return Bounds(0, 1)

    cdef inline bint locate_pair(self, group, category, Place* row, Place* column) except -1:
        row[0] = Place(0, True)
        if self.categories is None or (group is None) != (self.groups is None):
            return False
        return (
            locate(self.categories, category, column) and (column.is_known or self.allows_unseen)
            and (group is None or locate(self.groups, group, row))
        )

    def short_bounds(self, groups, categories):
        """For labels or short columns of them. None leaves the input to the caller's checks."""
        cdef list rows = short_column(groups), columns = short_column(categories)
        cdef Place row, column
        cdef Bounds found
        if rows is None and columns is None:
            if not self.locate_pair(groups, categories, &row, &column):
                return None
            found = self.bounds_at(row, column)
            return found.lower, found.upper
        cdef cnp.npy_intp i, count = len(rows if columns is None else columns)
        if not count or (rows is not None and len(rows) != count):
            return None
        cdef cnp.ndarray lower = cnp.PyArray_EMPTY(1, &count, cnp.NPY_DOUBLE, 0)
        cdef cnp.ndarray upper = cnp.PyArray_EMPTY(1, &count, cnp.NPY_DOUBLE, 0)
        for i in range(count):
            group = groups if rows is None else <object>PyList_GetItem(rows, i)
            category = categories if columns is None else <object>PyList_GetItem(columns, i)
            if (group is None and rows is not None) or not self.locate_pair(
                group, category, &row, &column
            ):
                return None
            found = self.bounds_at(row, column)
            (<double*>lower.data)[i], (<double*>upper.data)[i] = found.lower, found.upper
        return lower, upper


@cython.final
cdef class Cells(Lookup):
    """A table with its totals and prior strength. Row -1 is vacuous, and column -1 has no count."""

    cdef Pairs pairs  # without the queries
    cdef list held

    def __init__(self, table, total, s, groups=None, categories=None, *, allows_unseen=False):
        self.groups, self.categories, self.allows_unseen = groups, categories, allows_unseen
        cdef Pairs* pairs = &self.pairs
        cdef list held = []
        if isinstance(table, SparseRows):
            pairs.starts = <Py_ssize_t*>contents(table.starts, cnp.NPY_INTP, held)
            pairs.table.columns = <Py_ssize_t*>contents(table.columns, cnp.NPY_INTP, held)
            pairs.table.values = <double*>contents(table.values, cnp.NPY_DOUBLE, held)
        else:
            pairs.table.values = <double*>contents(table, cnp.NPY_DOUBLE, held)
            pairs.table.width = last_axis(table)
        pairs.totals = <double*>contents(total, cnp.NPY_DOUBLE, held)
        pairs.s = <double*>contents(s, cnp.NPY_DOUBLE, held)
        pairs.s_step = 0 if isinstance(s, float) else 1
        self.held = held

    def bounds(self, cnp.ndarray rows, columns):
        cdef Pairs pairs = self.pairs
        cdef list held = []
        pairs.rows = <Py_ssize_t*>contents(rows, cnp.NPY_INTP, held)
        pairs.columns = <Py_ssize_t*>contents(columns, cnp.NPY_INTP, held)
        cdef cnp.ndarray lower = cnp.PyArray_EMPTY(rows.ndim, rows.shape, cnp.NPY_DOUBLE, 0)
        cdef cnp.ndarray upper = cnp.PyArray_EMPTY(rows.ndim, rows.shape, cnp.NPY_DOUBLE, 0)
        pairs.lower, pairs.upper = <double*>lower.data, <double*>upper.data
        run_parallel(bound_pairs, &pairs, cnp.PyArray_SIZE(rows), 20)
        return (lower, upper) if rows.ndim else (float(lower), float(upper))

    cdef Bounds bounds_at(self, Place row, Place column) noexcept:
        cdef Py_ssize_t down = row.number if row.is_known else ABSENT
        cdef Py_ssize_t across = column.number if column.is_known else ABSENT
        cdef Pairs pairs = self.pairs
        cdef Bounds found
        pairs.rows, pairs.columns = &down, &across
        pairs.lower, pairs.upper = &found.lower, &found.upper
        bound_pairs(&pairs, 0, 1, NULL)
        return found
