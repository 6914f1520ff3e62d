"""Counts pairs of coded labels, into a dense or a sparse table.

A row without a group is left out. One without a category adds to its group's missing weight.
`groups` may be None for a single group, and `weights` for weights of 1.
"""


@cython.final
cdef class RowBlocks:
    """Walks the groups, the categories and the weights together, BLOCK rows at a time."""

    cdef Codes group_codes, category_codes
    cdef const double[:] all_weights
    cdef bint is_weighted
    cdef Py_ssize_t start, count
    cdef Py_ssize_t groups[BLOCK]
    cdef Py_ssize_t categories[BLOCK]

    def __init__(self, Codes groups, Codes categories, weights):
        self.group_codes, self.category_codes = groups, categories
        self.is_weighted = weights is not None
        self.all_weights = weights if self.is_weighted else np.ones(1)

    cdef bint advance(self) except -1:
        PyErr_CheckSignals()
        self.start += self.count
        self.count = min(self.category_codes.size - self.start, <Py_ssize_t>BLOCK)
        self.category_codes.load(self.start, self.count, self.categories)
        if self.group_codes is not None:
            self.group_codes.load(self.start, self.count, self.groups)
        return self.count > 0

    cdef inline double weight(self, Py_ssize_t i) noexcept:
        return self.all_weights[self.start + i] if self.is_weighted else 1


def dense_crosstab(Codes groups, Codes categories, weights, Py_ssize_t height, Py_ssize_t width):
    """The table, with the missing weights as a further, first column."""
    cdef RowBlocks rows = RowBlocks(groups, categories, weights)
    # Weights are summed with compensation. Whole counts need none.
    cdef Py_ssize_t i, cell, parts = 2 if rows.is_weighted else 1
    result = np.zeros((height, width + 1, parts))
    cdef double[::1] sums = result.reshape(-1)
    while rows.advance():
        for i in range(rows.count):
            if rows.groups[i] < 0:
                continue
            cell = rows.groups[i] * (width + 1) + rows.categories[i] + 1
            if rows.is_weighted:
                accumulate(<DoubleDouble*>&sums[2 * cell], rows.weight(i))
            else:
                sums[cell] += 1
    return result[..., 0] + result[..., 1] if rows.is_weighted else result[..., 0]


@cython.final
cdef class ByCategory:
    """The group and the weight of each row, sorted by category."""

    cdef Py_ssize_t[::1] ends
    cdef int32_t[::1] groups
    cdef double[::1] weights, missing
    cdef bint is_weighted

    def __init__(self, groups, categories, weights, Py_ssize_t height, Py_ssize_t width):
        cdef RowBlocks rows = RowBlocks(groups, categories, weights)
        cdef Py_ssize_t i, category
        cdef Py_ssize_t[::1] sizes = np.zeros(width + 1, np.intp)
        self.missing = np.zeros(height)
        self.is_weighted = rows.is_weighted
        while rows.advance():
            for i in range(rows.count):
                if rows.groups[i] >= 0 and rows.categories[i] < 0:
                    self.missing[rows.groups[i]] += rows.weight(i)
                elif rows.groups[i] >= 0 and rows.weight(i):
                    sizes[rows.categories[i] + 1] += 1
        cdef Py_ssize_t[::1] places = np.cumsum(sizes.base)
        self.ends = places  # each start moves up to its end below
        self.groups = np.empty(places[width], np.int32)
        self.weights = np.empty(places[width] if self.is_weighted else 0)
        rows = RowBlocks(groups, categories, weights)
        while rows.advance():
            for i in range(rows.count):
                category = rows.categories[i]
                if min(rows.groups[i], category) < 0 or not rows.weight(i):
                    continue
                if places[category] == len(self.groups):
                    raise RuntimeError("the observations changed while they were counted")
                self.groups[places[category]] = <int32_t>rows.groups[i]
                if self.is_weighted:
                    self.weights[places[category]] = rows.weight(i)
                places[category] += 1


def sparse_crosstab(Codes groups, Codes categories, weights, Py_ssize_t height, Py_ssize_t width):
    """Canonical CSR arrays, then the missing weights.

    Two counting sorts, by category and then by group, leave each group's categories in order.
    """
    cdef ByCategory rows = ByCategory(groups, categories, weights, height, width)
    sizes = np.zeros(height + 1, np.intp)
    cdef Py_ssize_t[::1] size = sizes
    cdef int32_t[::1] latest = np.full(height, -1, np.int32)  # the category that a group met last
    cdef Py_ssize_t category, group, i = 0
    for category in range(width):
        while i < rows.ends[category]:
            group = rows.groups[i]
            size[group + 1] += latest[group] != category
            latest[group] = <int32_t>category
            i += 1
    starts = np.cumsum(sizes)
    columns, values = np.empty(starts[height], np.intp), np.zeros(starts[height])
    cdef Py_ssize_t[::1] cell = starts - 1, column = columns
    cdef double[::1] value = values
    latest[:] = -1
    i = 0
    for category in range(width):
        PyErr_CheckSignals()
        while i < rows.ends[category]:
            group = rows.groups[i]
            cell[group] += latest[group] != category
            latest[group] = <int32_t>category
            column[cell[group]] = category
            value[cell[group]] += rows.weights[i] if rows.is_weighted else 1
            i += 1
    return starts, columns, values, np.asarray(rows.missing)
