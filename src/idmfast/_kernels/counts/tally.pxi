"""Growing hash tables of weights by (group, category), which change whole or not at all.

An addition first does all that can fail or be interrupted, where no reader sees it. It then takes
effect in one step that allocates nothing and keeps the GIL, so that no fork can split it either.
"""

cdef enum:
    AHEAD = 16  # slots fetched before they are needed
    CHECK_EVERY = 4096
    KINDS = 16
    FEW = 16  # observations that `add_few` takes
    QUADRUPLE_BELOW = 1 << 22  # slots; a larger table doubles, to spare memory

# What the integer in a key stands for. A pair's kind is its category's, plus 4 times its group's.
cpdef enum Kind:
    INTEGER  # the label itself
    TEXT  # its number in a TextTable
    OTHER  # its number among the labels that Python keeps
    MISSING

ctypedef struct Slot:
    int64_t group
    int64_t category
    DoubleDouble weight
    int64_t tag  # 0 if free; else the order of arrival, times KINDS, plus the kinds of the two keys


@cython.final
cdef class Entries:
    """Weights, each under two integers and a kind below KINDS that says what those stand for."""

    cdef const int64_t[:] groups, categories
    cdef const unsigned char[:] kinds
    cdef const double[:] weights

    def __init__(self, groups, categories, kinds, weights):
        self.groups, self.categories, self.kinds, self.weights = groups, categories, kinds, weights


cdef inline uint64_t hash_of(int64_t group, int64_t category) noexcept nogil:
    cdef uint64_t x = <uint64_t>group * 0x9E3779B97F4A7C15ULL
    x = ((x ^ (x >> 32)) + <uint64_t>category) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 29)) * 0x94D049BB133111EBULL
    return x ^ (x >> 32)


@cython.final
@cython.wraparound(False)
cdef class PairTable:
    """Open addressing, at most two thirds full."""

    cdef object memory
    cdef Slot* slots
    cdef uint64_t mask
    cdef readonly Py_ssize_t size

    def __init__(self):
        self.take_over(self, 16)

    cdef inline Slot* find(self, int64_t group, int64_t category, int64_t kind) noexcept:
        cdef uint64_t place = hash_of(group, category) & self.mask
        cdef Slot* slot = self.slots + place
        while slot.tag and (
            slot.group != group or slot.category != category or slot.tag % KINDS != kind
        ):
            place = (place + 1) & self.mask
            slot = self.slots + place
        return slot

    cdef int take_over(self, PairTable source, uint64_t capacity) except -1:
        """Hold the entries of a table, which may be this one, in fresh memory."""
        cdef unsigned char[::1] memory = np.zeros(capacity * sizeof(Slot), np.uint8)
        cdef Slot* slots = <Slot*>&memory[0]
        cdef uint64_t i, place, old_capacity = source.mask + 1 if source.size else 0
        for i in range(old_capacity):
            if i % CHECK_EVERY == 0:
                PyErr_CheckSignals()
            if source.slots[i].tag:
                place = hash_of(source.slots[i].group, source.slots[i].category) & (capacity - 1)
                while slots[place].tag:
                    place = (place + 1) & (capacity - 1)
                slots[place] = source.slots[i]
        self.memory, self.slots, self.mask, self.size = memory, slots, capacity - 1, source.size
        return 0

    cdef uint64_t capacity_for(self, Py_ssize_t more) noexcept:
        cdef uint64_t capacity = self.mask + 1
        while 3 * <uint64_t>(self.size + more) > 2 * capacity:
            capacity *= 4 if capacity <= QUADRUPLE_BELOW else 2
        return capacity

    cdef inline bint has_room(self, Py_ssize_t more) noexcept:
        return self.capacity_for(more) == self.mask + 1

    cdef int make_room(self, Py_ssize_t more) except -1:
        if not self.has_room(more):
            self.take_over(self, self.capacity_for(more))
        return 0

    cdef inline void add_one(
        self, int64_t group, int64_t category, int64_t kind, double weight
    ) noexcept:
        cdef Slot* slot = self.find(group, category, kind)
        if slot.tag:
            accumulate(&slot.weight, weight)
        else:
            self.size += 1
            slot[0] = Slot(
                group=group, category=category, weight=widen(weight), tag=KINDS * self.size + kind
            )

    cdef void scale(self, double factor) noexcept:
        cdef uint64_t i
        for i in range(self.mask + 1):
            if self.slots[i].tag:
                self.slots[i].weight = widen(rounded(self.slots[i].weight) * factor)

    cdef void add_range(self, Entries entries, Py_ssize_t start, Py_ssize_t stop) noexcept:
        """There is room for them all."""
        cdef Py_ssize_t i
        for i in range(start, stop):
            if i + AHEAD < stop and self.mask > 4096:
                prefetch(self.slots + (
                    hash_of(entries.groups[i + AHEAD], entries.categories[i + AHEAD]) & self.mask
                ))
            self.add_one(
                entries.groups[i], entries.categories[i], entries.kinds[i], entries.weights[i]
            )

    cdef PairTable prepare(self, Entries entries):
        """This table with room for the entries; or if they are many, a copy that holds them.

        Room for many would mostly be wasted on repeats, and the copy costs less than they do.
        """
        cdef Py_ssize_t stop, start = 0, count = entries.weights.shape[0]
        if count <= self.size:
            self.make_room(count)
            return self
        cdef PairTable copy = PairTable.__new__(PairTable)
        copy.take_over(self, self.capacity_for(min(count, <Py_ssize_t>CHECK_EVERY)))
        while start < count:
            PyErr_CheckSignals()
            stop = min(start + CHECK_EVERY, count)
            copy.make_room(stop - start)
            copy.add_range(entries, start, stop)
            start = stop
        return copy

    def entries(self):
        """Groups, categories, kinds and weights, in order of arrival."""
        keys, weights = np.empty((3, self.size), np.int64), np.empty(self.size)
        cdef int64_t[:, ::1] key = keys
        cdef double[::1] weight = weights
        cdef uint64_t i
        cdef Py_ssize_t at
        for i in range(self.mask + 1):
            if self.slots[i].tag:
                at = self.slots[i].tag // KINDS - 1
                key[0, at], key[1, at] = self.slots[i].group, self.slots[i].category
                key[2, at], weight[at] = self.slots[i].tag % KINDS, rounded(self.slots[i].weight)
        return keys[0], keys[1], keys[2].astype(np.uint8), weights


cdef inline Bounds bounds_of(
    PairTable cells, PairTable totals, int64_t group, int64_t category, int64_t kind, double s
) noexcept:
    cdef int64_t group_kind = kind - kind % 4
    cdef double count = rounded(cells.find(group, category, kind).weight)
    cdef double missing = rounded(cells.find(group, 0, group_kind + MISSING).weight)
    cdef double total = rounded(totals.find(group, 0, group_kind).weight)
    return next_bounds(count, max(total - missing, count), s + missing)


@cython.final
cdef class QuickKeys:
    """The keys of a column whose labels are all text, or all integers."""

    cdef TextTable texts
    cdef int64_t kind

    def __init__(self, TextTable texts):
        """Without a table, the labels are integers."""
        self.texts, self.kind = texts, INTEGER if texts is None else TEXT

    cdef inline bint read(self, label, int64_t* key, bint enter) except -1:
        """False for a label of another type."""
        cdef int overflow = 1
        if self.texts is not None:
            key[0] = self.texts.number_of(label, enter)
            return key[0] != NOT_TEXT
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
        self.cells, self.totals, self.s, self.notes = PairTable(), PairTable(), s, notes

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

    def bounds(
        self, const int64_t[:] groups, const int64_t[:] categories, const unsigned char[:] kinds
    ):
        result = np.empty((2, groups.shape[0]))
        cdef double[:, ::1] ends = result
        cdef Bounds found
        cdef Py_ssize_t i
        for i in range(groups.shape[0]):
            found = bounds_of(self.cells, self.totals, groups[i], categories[i], kinds[i], self.s)
            ends[0, i], ends[1, i] = found.lower, found.upper
        return result

    cdef inline bint is_quick(self, groups) noexcept:
        return self.categories is not None and (groups is None) == (self.groups is None)

    cdef inline int64_t quick_kind(self) noexcept:
        return self.categories.kind + (0 if self.groups is None else 4 * self.groups.kind)

    def quick_bounds(self, group, category):
        """For one pair; None if it declines."""
        cdef int64_t row = 0, column
        if not (
            self.is_quick(group) and self.categories.read(category, &column, False)
            and (group is None or self.groups.read(group, &row, False))
        ):
            return None
        cdef Bounds found = bounds_of(
            self.cells, self.totals, row, column, self.quick_kind(), self.s
        )
        return found.lower, found.upper

    def add_few(self, observations, by, weights):
        """For short lists. False if it declines, having added nothing."""
        cdef int64_t rows[FEW]
        cdef int64_t columns[FEW]
        cdef double numbers[FEW]
        if not (self.takes_few and self.is_quick(by) and type(observations) is list):
            return False
        cdef Py_ssize_t i, count = len(<list>observations)
        if count > FEW or not (is_list_of(by, count) and is_list_of(weights, count)):
            return False
        # Growing can fail or be interrupted, so it is left to `add`.
        if not (self.cells.has_room(count) and self.totals.has_room(count)):
            return False
        for i in range(count):
            rows[i], weight = 0, 1 if weights is None else (<list>weights)[i]
            if not (
                (type(weight) is int or type(weight) is float) and 0 <= weight <= LARGEST
                and self.categories.read((<list>observations)[i], columns + i, False)
                and (by is None or self.groups.read((<list>by)[i], rows + i, False))
            ):
                return False
            numbers[i] = weight
        for i in range(count):  # only now, so that a text is not known from a refused addition
            if columns[i] < 0:
                self.categories.read((<list>observations)[i], columns + i, True)
            if rows[i] < 0:
                self.groups.read((<list>by)[i], rows + i, True)
        cdef int64_t kind = self.quick_kind()
        for i in range(count):
            self.cells.add_one(rows[i], columns[i], kind, numbers[i])
            self.totals.add_one(rows[i], 0, kind - kind % 4, numbers[i])
        return True


cdef inline bint is_list_of(values, Py_ssize_t count) noexcept:
    return values is None or (type(values) is list and len(<list>values) == count)
