"""The weights of a Tally, in two PairTables (pair_table.pxi) that change whole or not at all.

An addition first does all that can fail or be interrupted, where no reader sees it. It then takes
effect in one step that allocates nothing and keeps the GIL, so that no fork can split it either.
"""

cdef enum:
    FEW_OBSERVATIONS = 16  # that `add_few` takes
    GROUP_KIND = 4  # the place value of a group's kind in that of a pair

# What the integer in a key stands for. A pair's kind joins its category's and its group's.
cpdef enum Kind:
    INTEGER  # the label itself
    TEXT  # its number in a TextTable
    OTHER  # its number among the labels that Python keeps
    MISSING


cdef inline bint is_list_of(values, Py_ssize_t count) noexcept:
    return values is None or (type(values) is list and len(<list>values) == count)


@cython.final
cdef class QuickKeys:
    """The keys of a column whose labels are all text, or all integers."""

    cdef TextTable texts
    cdef int64_t kind

    def __init__(self, TextTable texts):
        """Without a table, the labels are integers."""
        self.texts = texts
        self.kind = INTEGER if texts is None else TEXT

    cdef inline bint read(self, label, int64_t* key, Access access) except -1:
        """False for a label of another type."""
        cdef int overflow = 1
        if self.texts is not None:
            key[0] = self.texts.number_of(label, access)
            return key[0] != UNSURE
        if type(label) is int:
            key[0] = PyLong_AsLongLongAndOverflow(label, &overflow)
        return not overflow


@cython.final
cdef class Ledger:
    """The weight of each pair, that of each group under category 0, and the caller's notes.

    The caller keeps other threads out. The quick methods take a few plain labels, and decline
    unless the last addition left their keys.
    """

    cdef readonly PairTable cells, totals
    cdef public object notes
    cdef QuickKeys groups, categories  # `groups` is None for a tally without any
    cdef bint takes_few  # whether `add_few` would leave the notes true
    cdef double s

    def __init__(self, double s, notes):
        self.cells, self.totals = PairTable(), PairTable()
        self.s, self.notes = s, notes

    def add(
        self, Entries to_cells, Entries to_totals, notes, QuickKeys groups, QuickKeys categories, *,
        bint takes_few,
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
        self.groups, self.categories, self.takes_few = groups, categories, takes_few
        del old_notes
        old_cells = old_totals = None

    def scale(self, double factor):
        self.cells.scale(factor)
        self.totals.scale(factor)

    cdef inline Bounds bounds_of(self, int64_t group, int64_t category, int64_t kind) noexcept:
        cdef int64_t group_kind = kind - kind % GROUP_KIND
        cdef double count = rounded(self.cells.find(group, category, kind).weight)
        cdef double missing = rounded(self.cells.find(group, 0, group_kind + MISSING).weight)
        cdef double total = rounded(self.totals.find(group, 0, group_kind).weight)
        return next_bounds(count, max(total - missing, count), self.s + missing)

    def bounds(
        self, const int64_t[:] groups, const int64_t[:] categories, const unsigned char[:] kinds
    ):
        result = np.empty((2, groups.shape[0]))
        cdef double[:, ::1] ends = result
        cdef Bounds found
        cdef Py_ssize_t i
        for i in range(groups.shape[0]):
            found = self.bounds_of(groups[i], categories[i], kinds[i])
            ends[0, i], ends[1, i] = found.lower, found.upper
        return result

    cdef inline bint is_quick(self, groups) noexcept:
        return self.categories is not None and (groups is None) == (self.groups is None)

    cdef inline int64_t quick_kind(self) noexcept:
        return self.categories.kind + (0 if self.groups is None else GROUP_KIND * self.groups.kind)

    def quick_bounds(self, group, category):
        """For one pair; None if it declines."""
        cdef int64_t row = 0, column
        if not (
            self.is_quick(group) and self.categories.read(category, &column, ONLY_FIND)
            and (group is None or self.groups.read(group, &row, ONLY_FIND))
        ):
            return None
        cdef Bounds found = self.bounds_of(row, column, self.quick_kind())
        return found.lower, found.upper

    def add_few(self, observations, by, weights):
        """For short lists. False if it declines, having added nothing."""
        cdef int64_t rows[FEW_OBSERVATIONS]
        cdef int64_t columns[FEW_OBSERVATIONS]
        cdef double numbers[FEW_OBSERVATIONS]
        if not (self.takes_few and self.is_quick(by) and type(observations) is list):
            return False
        cdef Py_ssize_t i, count = len(<list>observations)
        if count > FEW_OBSERVATIONS or not (is_list_of(by, count) and is_list_of(weights, count)):
            return False
        # Growing can fail or be interrupted, so it is left to `add`.
        if not (self.cells.has_room(count) and self.totals.has_room(count)):
            return False
        for i in range(count):
            rows[i] = 0
            weight = 1 if weights is None else (<list>weights)[i]
            if not (
                (type(weight) is int or type(weight) is float) and 0 <= weight <= LARGEST
                and self.categories.read((<list>observations)[i], columns + i, ONLY_FIND)
                and (by is None or self.groups.read((<list>by)[i], rows + i, ONLY_FIND))
            ):
                return False
            numbers[i] = weight
        for i in range(count):  # only now, so that a text is not known from a refused addition
            if columns[i] < 0:
                self.categories.read((<list>observations)[i], columns + i, FIND_OR_ENTER)
            if rows[i] < 0:
                self.groups.read((<list>by)[i], rows + i, FIND_OR_ENTER)
        cdef int64_t kind = self.quick_kind()
        for i in range(count):
            self.cells.add_one(rows[i], columns[i], kind, numbers[i])
            self.totals.add_one(rows[i], 0, kind - kind % GROUP_KIND, numbers[i])
        return True
