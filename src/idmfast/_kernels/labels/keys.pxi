"""Numbers and finds labels of a fixed width, such as integers, by their bytes."""

cdef enum:
    STRETCH = 32 * BLOCK  # keys between two returns to the GIL

ctypedef struct KeySlot:
    uint64_t hash
    int64_t number  # the key's code plus 1

ctypedef struct KeyIndex:
    KeySlot* slots
    size_t capacity
    Py_ssize_t distinct
    bint has_repeats
    Py_ssize_t width  # bytes in a key
    const char* keys
    Py_ssize_t* firsts  # where in `keys` each code first appears

ctypedef struct WantedKey:
    const KeyIndex* index
    const char* key
    uint64_t hash

ctypedef struct KeyQueries:
    const KeyIndex* index
    const char* keys
    Py_ssize_t* codes


cdef inline uint64_t hash_of_bytes(const char* key, Py_ssize_t width) noexcept nogil:
    cdef uint64_t word, value = 0
    while width >= 8:
        memcpy(&word, key, 8)
        value = scramble(value ^ word)
        key += 8
        width -= 8
    if width:
        word = 0
        memcpy(&word, key, width)
        value = scramble(value ^ word)
    return value


cdef inline HashTable table_of(const KeyIndex* index) noexcept nogil:
    return HashTable(index.slots, index.capacity, sizeof(KeySlot))


cdef inline uint64_t stored_hash(const void* slot) noexcept nogil:
    return (<const KeySlot*>slot).hash


cdef inline bint has_key(const void* key_slot, const void* wanted_key) noexcept nogil:
    """Keys of up to eight bytes are equal exactly when their hashes are."""
    cdef const KeySlot* slot = <const KeySlot*>key_slot
    cdef const WantedKey* wanted = <const WantedKey*>wanted_key
    cdef const KeyIndex* index = wanted.index
    return slot.hash == wanted.hash and (index.width <= 8 or not memcmp(
        wanted.key, index.keys + index.firsts[slot.number - 1] * index.width, index.width
    ))


cdef inline Py_ssize_t position_of(const KeyIndex* index, const char* key) noexcept nogil:
    """Where it first stands among the keys, or ABSENT."""
    cdef WantedKey wanted = WantedKey(index, key, hash_of_bytes(key, index.width))
    cdef KeySlot* slot = <KeySlot*>probe(table_of(index), wanted.hash, has_key, &wanted)
    return index.firsts[slot.number - 1] if index.has_repeats and slot.number else slot.number - 1


cdef Py_ssize_t enter_keys(
    KeyIndex index, Py_ssize_t start, Py_ssize_t count, int32_t* codes
) noexcept nogil:
    """There is room for them. Returns the new number of distinct keys."""
    cdef WantedKey wanted
    cdef const char* key
    cdef KeySlot* slot
    cdef Py_ssize_t i
    for i in range(count):
        key = index.keys + (start + i) * index.width
        wanted = WantedKey(&index, key, hash_of_bytes(key, index.width))
        slot = <KeySlot*>probe(table_of(&index), wanted.hash, has_key, &wanted)
        if not slot.number:
            index.firsts[index.distinct] = start + i
            index.distinct += 1
            slot[0] = KeySlot(wanted.hash, index.distinct)
        codes[i] = <int32_t>slot.number - 1
    return index.distinct


cdef bint find_keys(void* job, Py_ssize_t start, Py_ssize_t stop, Scratch* _) noexcept nogil:
    cdef const KeyQueries* queries = <KeyQueries*>job
    cdef KeyIndex index = queries.index[0]
    cdef Py_ssize_t i
    for i in range(start, stop):
        queries.codes[i] = position_of(&index, queries.keys + i * index.width)
    return False


cdef class KeyTable:
    """Numbers the distinct items of an array of fixed width, by first appearance."""

    cdef KeyIndex index
    cdef cnp.ndarray keys, slots, firsts  # the memory of the index
    cdef readonly cnp.ndarray codes

    def __init__(self, keys):
        self.keys, self.firsts = np.ascontiguousarray(keys).ravel(), np.empty(0, np.intp)
        cdef Py_ssize_t count, start = 0, size = len(self.keys)
        cdef CodeWriter writer = CodeWriter(size)
        cdef int32_t codes[STRETCH]
        self.index.keys, self.index.width = self.keys.data, self.keys.itemsize
        self.make_room(1)
        while start < size:
            count = min(size - start, <Py_ssize_t>STRETCH)
            self.make_room(count)
            with nogil:
                self.index.distinct = enter_keys(self.index, start, count, codes)
            writer.write(codes, count, self.index.distinct)
            start += count
        self.codes, self.index.has_repeats = writer.array, self.index.distinct < size

    cdef int make_room(self, Py_ssize_t more) except -1:
        """The table stays at most half full."""
        cdef HashTable old = table_of(&self.index)
        cdef size_t capacity = max(old.capacity, 1U)
        while capacity < 2 * <size_t>(self.index.distinct + more):
            capacity *= 2
        if capacity == old.capacity:
            return 0
        cdef cnp.ndarray firsts = np.empty(capacity // 2, np.intp)
        firsts[:self.index.distinct] = self.firsts[:self.index.distinct]
        self.firsts, self.index.firsts = firsts, <Py_ssize_t*>firsts.data
        cdef cnp.ndarray slots = np.zeros(capacity * sizeof(KeySlot), np.uint8)
        cdef HashTable larger = HashTable(slots.data, capacity, sizeof(KeySlot))
        with nogil:
            rehash(old, 0, old.capacity, larger, stored_hash)
        self.slots, self.index.slots = slots, <KeySlot*>slots.data
        self.index.capacity = capacity
        return 0

    def distinct(self):
        return self.keys[self.firsts[:self.index.distinct]]

    def find(self, queries):
        """The position of each query, which has the dtype of the keys; -1 if it is absent."""
        cdef cnp.ndarray wanted = np.ascontiguousarray(queries, self.keys.dtype)
        cdef cnp.ndarray codes = np.empty(queries.shape, np.intp)
        cdef KeyQueries job = KeyQueries(
            index=&self.index, keys=wanted.data, codes=<Py_ssize_t*>codes.data
        )
        run_parallel(find_keys, &job, queries.size, 8)
        return codes
