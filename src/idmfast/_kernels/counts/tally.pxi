"""The weights of a Tally, in two PairTables (pair_table.pxi) that change whole or not at all.

An addition first does all that can fail or be interrupted, where no reader sees it. It then takes
effect in one step that allocates nothing and keeps the GIL, so that no fork can split it either.
"""

cdef enum:
    FEW_OBSERVATIONS = 16  # that `add_short` takes

# The kind of a pair. A missing category has the number 0.
cdef enum:
    LABELLED
    MISSING


@cython.final
cdef class Ledger(Lookup):
    """The weight of each pair, that of each group under category 0, and the caller's notes.

    The caller keeps other threads out.
    """

    cdef readonly PairTable cells, totals
    cdef public object notes
    cdef bint takes_short  # whether `add_short` would leave the notes true
    cdef readonly double s

    def __init__(self, double s, notes):
        self.cells, self.totals = PairTable(), PairTable()
        self.s, self.notes, self.allows_unseen = s, notes, True

    def add(
        self, Entries to_cells, Entries to_totals, notes, Index groups, Index categories, *,
        bint takes_short,
    ):
        """Add to both tables and replace the notes, or raise and do none of it."""
        cdef PairTable cells = self.cells.prepare(to_cells), totals = self.totals.prepare(to_totals)
        if cells is self.cells:
            cells.add_range(to_cells, 0, to_cells.weights.shape[0])
        if totals is self.totals:
            totals.add_range(to_totals, 0, to_totals.weights.shape[0])
        # Freeing the old objects can run Python code, so they are held until all is in place.
        cdef PairTable old_cells = self.cells, old_totals = self.totals
        old_notes = self.notes
        self.cells, self.totals, self.notes = cells, totals, notes
        self.groups, self.categories, self.takes_short = groups, categories, takes_short
        del old_notes
        old_cells = old_totals = None

    def scale(self, double factor):
        self.cells.scale(factor)
        self.totals.scale(factor)

    cdef Bounds bounds_at(self, Place row, Place column) noexcept:
        if not row.is_known:
            return Bounds(0, 1)
        cdef double count = 0
        if column.is_known:
            count = rounded(self.cells.find(row.number, column.number, LABELLED).weight)
        cdef double missing = rounded(self.cells.find(row.number, 0, MISSING).weight)
        cdef double total = rounded(self.totals.find(row.number, 0, LABELLED).weight)
        return next_bounds(count, max(total - missing, count), self.s + missing)

    def bounds(
        self, const int64_t[:] groups, const cnp.npy_bool[:] has_group,
        const int64_t[:] categories, const cnp.npy_bool[:] has_category,
    ):
        result = np.empty((2, groups.shape[0]))
        cdef double[:, ::1] ends = result
        cdef Bounds found
        cdef Py_ssize_t i
        for i in range(groups.shape[0]):
            found = self.bounds_at(
                Place(groups[i], has_group[i]), Place(categories[i], has_category[i])
            )
            ends[0, i], ends[1, i] = found.lower, found.upper
        return result

    def add_short(self, observations, by, weights):
        """For short columns. False leaves them to the caller's checks, with nothing added."""
        cdef Place rows[FEW_OBSERVATIONS]
        cdef Place columns[FEW_OBSERVATIONS]
        cdef double numbers[FEW_OBSERVATIONS]
        cdef list labels = short_column(observations)
        if not self.takes_short or labels is None or len(labels) > FEW_OBSERVATIONS:
            return False
        cdef Py_ssize_t i, count = len(labels), new_rows = 0, new_columns = 0
        cdef list groups = short_column(by), amounts = short_column(weights)
        if not (fits(by, groups, count) and fits(weights, amounts, count)):
            return False
        # Growing can fail or be interrupted, so it is left to `add`.
        if not (self.cells.has_room(count) and self.totals.has_room(count)):
            return False
        for i in range(count):
            weight = 1 if amounts is None else <object>PyList_GetItem(amounts, i)
            group = None if groups is None else <object>PyList_GetItem(groups, i)
            category = <object>PyList_GetItem(labels, i)
            if not (
                (type(weight) is int or type(weight) is float) and 0 <= weight <= LARGEST
                and (group is None) == (groups is None)
                and self.locate_pair(group, category, rows + i, columns + i)
            ):
                return False
            numbers[i] = weight
            new_rows += not rows[i].is_known
            new_columns += not columns[i].is_known
        if (new_rows > 1 and self.groups.twins(groups)) or (
            new_columns > 1 and self.categories.twins(labels)
        ):
            return False
        for i in range(count):  # only now, so that no label is known from a refused addition
            if not columns[i].is_known:
                columns[i].number = self.categories.enter(<object>PyList_GetItem(labels, i))
            if not rows[i].is_known:
                rows[i].number = self.groups.enter(<object>PyList_GetItem(groups, i))
        for i in range(count):
            self.cells.add_one(rows[i].number, columns[i].number, LABELLED, numbers[i])
            self.totals.add_one(rows[i].number, 0, LABELLED, numbers[i])
        return True


cdef inline bint fits(given, list column, Py_ssize_t count) noexcept:
    return given is None or (column is not None and len(column) == count)
