"""A growing hash table of weights by (group, category), which remembers the order of arrival."""

cdef enum:
    KINDS = 2  # of pairs; tally.pxi gives them their meaning
    SLOTS_AHEAD = 16  # fetched before they are needed
    CACHED_SLOTS = 4096  # a table of no more needs no such fetching
    CHECK_EVERY = 4096  # entries or slots, for Ctrl-C
    QUADRUPLE_BELOW = 1 << 22  # slots; a larger table doubles, to spare memory

ctypedef struct PairKey:
    int64_t group, category, kind

ctypedef struct PairSlot:
    int64_t group
    int64_t category
    DoubleDouble weight
    int64_t tag  # the order of arrival from 1, times KINDS, plus the kind


@cython.final
cdef class Entries:
    """Weights, each under two integers and a kind below KINDS that says what those stand for."""

    cdef const int64_t[:] groups, categories
    cdef const unsigned char[:] kinds
    cdef const double[:] weights

    def __init__(self, groups, categories, kinds, weights):
        self.groups, self.categories, self.kinds, self.weights = groups, categories, kinds, weights


cdef inline uint64_t hash_of_pair(int64_t group, int64_t category) noexcept nogil:
    return mix(mix(mix(group) + <uint64_t>category))


cdef inline uint64_t hash_of_pair_slot(const void* slot) noexcept nogil:
    return hash_of_pair((<const PairSlot*>slot).group, (<const PairSlot*>slot).category)


cdef inline bint has_pair(const void* pair_slot, const void* pair_key) noexcept nogil:
    cdef const PairSlot* slot = <const PairSlot*>pair_slot
    cdef const PairKey* key = <const PairKey*>pair_key
    return (
        slot.group == key.group and slot.category == key.category and slot.tag % KINDS == key.kind
    )


@cython.final
cdef class PairTable:
    """It is at most two thirds full."""

    cdef object memory
    cdef PairSlot* slots
    cdef size_t capacity
    cdef readonly Py_ssize_t size

    def __init__(self):
        self.take_over(self, 16)

    cdef inline HashTable table(self) noexcept:
        return HashTable(self.slots, self.capacity, sizeof(PairSlot))

    cdef inline PairSlot* find(self, int64_t group, int64_t category, int64_t kind) noexcept:
        """A pair that is absent gets a free slot, whose weight is 0."""
        cdef PairKey key = PairKey(group, category, kind)
        return <PairSlot*>probe(self.table(), hash_of_pair(group, category), has_pair, &key)

    cdef int take_over(self, PairTable source, size_t capacity) except -1:
        """Hold the entries of a table, which may be this one, in fresh memory."""
        cdef cnp.ndarray memory = np.zeros(capacity * sizeof(PairSlot), np.uint8)
        cdef HashTable table = HashTable(memory.data, capacity, sizeof(PairSlot))
        cdef size_t stop, start = 0
        while source.size and start < source.capacity:
            PyErr_CheckSignals()
            stop = min(start + CHECK_EVERY, source.capacity)
            rehash(source.table(), start, stop, table, hash_of_pair_slot)
            start = stop
        self.memory, self.slots = memory, <PairSlot*>memory.data
        self.capacity, self.size = capacity, source.size
        return 0

    cdef size_t capacity_for(self, Py_ssize_t more) noexcept:
        cdef size_t capacity = self.capacity
        while 3 * <size_t>(self.size + more) > 2 * capacity:
            capacity *= 4 if capacity <= QUADRUPLE_BELOW else 2
        return capacity

    cdef inline bint has_room(self, Py_ssize_t more) noexcept:
        return self.capacity_for(more) == self.capacity

    cdef int make_room(self, Py_ssize_t more) except -1:
        if not self.has_room(more):
            self.take_over(self, self.capacity_for(more))
        return 0

    cdef inline void add_one(
        self, int64_t group, int64_t category, int64_t kind, double weight
    ) noexcept:
        cdef PairSlot* slot = self.find(group, category, kind)
        if slot.tag:
            accumulate(&slot.weight, weight)
        else:
            self.size += 1
            slot[0] = PairSlot(
                group=group, category=category, weight=widen(weight), tag=KINDS * self.size + kind
            )

    cdef void scale(self, double factor) noexcept:
        cdef size_t i
        for i in range(self.capacity):
            if self.slots[i].tag:
                self.slots[i].weight = widen(rounded(self.slots[i].weight) * factor)

    cdef void add_range(self, Entries entries, Py_ssize_t start, Py_ssize_t stop) noexcept:
        """There is room for them all."""
        cdef Py_ssize_t i, ahead
        for i in range(start, stop):
            ahead = i + SLOTS_AHEAD
            if ahead < stop and self.capacity > CACHED_SLOTS:
                prefetch(slot_at(
                    self.table(), hash_of_pair(entries.groups[ahead], entries.categories[ahead])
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
        cdef size_t i
        cdef Py_ssize_t at
        for i in range(self.capacity):
            if self.slots[i].tag:
                at = self.slots[i].tag // KINDS - 1
                key[0, at], key[1, at] = self.slots[i].group, self.slots[i].category
                key[2, at], weight[at] = self.slots[i].tag % KINDS, rounded(self.slots[i].weight)
        return keys[0], keys[1], keys[2].astype(np.uint8), weights
