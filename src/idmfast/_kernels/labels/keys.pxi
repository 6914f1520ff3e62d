"""Hash tables from labels to positions, for items of fixed width and for Python objects."""

cdef enum:
    STRETCH = 32 * BLOCK  # keys between two returns to the GIL

ctypedef struct Slot:
    uint64_t hash
    Py_ssize_t number  # the key's code plus 1; 0 if the slot is free

ctypedef struct Table:
    Slot* slots
    uint64_t mask
    Py_ssize_t used
    Py_ssize_t width  # bytes in a key
    const char* keys
    Py_ssize_t* firsts  # where in `keys` each code first appears

ctypedef struct Queries:
    const Table* table
    const char* keys
    Py_ssize_t* codes


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """One to one, so keys of up to eight bytes are equal exactly when their hashes are."""
    x = (x ^ (x >> 32)) * 0x9E3779B97F4A7C15ULL
    x = (x ^ (x >> 29)) * 0xBF58476D1CE4E5B9ULL
    return x ^ (x >> 32)


cdef inline uint64_t hash_of(const char* key, Py_ssize_t width) noexcept nogil:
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


cdef inline Slot* probe(const Table* table, const char* key, uint64_t value) noexcept nogil:
    """The key's slot, or the free one where it belongs. The table is never full."""
    cdef uint64_t place = value & table.mask
    cdef Slot* slot = table.slots + place
    while slot.number and not (slot.hash == value and (table.width <= 8 or not memcmp(
        key, table.keys + table.firsts[slot.number - 1] * table.width, table.width
    ))):
        place = (place + 1) & table.mask
        slot = table.slots + place
    return slot


cdef void insert(
    Table* table, Py_ssize_t start, Py_ssize_t count, int32_t* codes
) noexcept nogil:
    """Enter these keys, for which there is room."""
    cdef const char* key
    cdef uint64_t value
    cdef Slot* slot
    cdef Py_ssize_t i
    for i in range(count):
        key = table.keys + (start + i) * table.width
        value = hash_of(key, table.width)
        slot = probe(table, key, value)
        if not slot.number:
            table.firsts[table.used] = start + i
            table.used += 1
            slot[0] = Slot(value, table.used)
        codes[i] = <int32_t>slot.number - 1


cdef bint search_task(void* job, Py_ssize_t start, Py_ssize_t stop, Scratch* _) noexcept nogil:
    cdef Queries* wanted = <Queries*>job
    cdef const char* key
    cdef Py_ssize_t i, width = wanted.table.width
    for i in range(start, stop):
        key = wanted.keys + i * width
        wanted.codes[i] = probe(wanted.table, key, hash_of(key, width)).number - 1
    return False


cdef class KeyTable:
    """Numbers the distinct items of an array of fixed width, by first appearance."""

    cdef Table table
    cdef cnp.ndarray keys, slots, firsts
    cdef readonly cnp.ndarray codes

    def __init__(self, keys):
        self.keys, self.firsts = np.ascontiguousarray(keys).ravel(), np.empty(0, np.intp)
        cdef Py_ssize_t count, start = 0, size = len(self.keys)
        cdef CodeWriter writer = CodeWriter(size)
        cdef int32_t codes[STRETCH]
        self.table = Table(
            slots=NULL, mask=0, used=0, width=self.keys.itemsize, keys=self.keys.data, firsts=NULL
        )
        self.make_room(1)
        while start < size:
            count = min(size - start, <Py_ssize_t>STRETCH)
            self.make_room(count)
            with nogil:
                insert(&self.table, start, count, codes)
            writer.write(codes, count, self.table.used)
            start += count
        self.codes = writer.array

    cdef int make_room(self, Py_ssize_t more) except -1:
        """The table stays at most half full."""
        cdef uint64_t capacity = self.table.mask + 1
        while capacity < 2 * <uint64_t>(self.table.used + more):
            capacity *= 2
        if capacity == self.table.mask + 1:
            return 0
        firsts = np.empty(capacity // 2, np.intp)
        firsts[:self.table.used] = self.firsts[:self.table.used]
        self.firsts = firsts
        self.table.firsts = <Py_ssize_t*>self.firsts.data
        cdef cnp.ndarray larger = np.zeros(capacity * sizeof(Slot), np.uint8)
        cdef Slot* slots = <Slot*>larger.data
        cdef uint64_t i, place, old_capacity = self.table.mask + 1 if self.table.used else 0
        with nogil:
            for i in range(old_capacity):
                if self.table.slots[i].number:
                    place = self.table.slots[i].hash & (capacity - 1)
                    while slots[place].number:
                        place = (place + 1) & (capacity - 1)
                    slots[place] = self.table.slots[i]
        self.slots, self.table.slots, self.table.mask = larger, slots, capacity - 1
        return 0

    def distinct(self):
        return self.keys[self.firsts[:self.table.used]]

    def find(self, queries):
        """The code of each query, which has the dtype of the keys; -1 if it is absent."""
        cdef list held = []
        cdef cnp.ndarray codes = np.empty(queries.shape, np.intp)
        cdef Queries wanted = Queries(
            table=&self.table, keys=<char*>contents(queries, cnp.PyArray_TYPE(self.keys), held),
            codes=<Py_ssize_t*>codes.data,
        )
        run_parallel(search_task, &wanted, queries.size, 8, 0)
        return codes


cdef class Finder:
    """Finds one label in a list of them, if that needs no conversion."""

    def __init__(self, index):
        """`index` is a TextTable, a KeyTable of int64, a dict, or the length of 0, 1, 2, ..."""
        self.index = index

    cdef Py_ssize_t find(self, label) except -3:
        """Its position, -1 if it is surely absent, or UNSURE."""
        cdef PyObject* found
        cdef long long number
        cdef int overflow
        if type(self.index) is TextTable:
            number = (<TextTable>self.index).number_of(label, False)
            return UNSURE if number == NOT_TEXT else number
        if type(self.index) is dict:
            if type(label) not in (str, int, tuple):
                return UNSURE
            try:
                found = PyDict_GetItemWithError(self.index, label)
            except TypeError:  # a tuple with something unhashable
                return UNSURE
            return UNSURE if found == NULL else <Py_ssize_t><object>found
        if type(label) is not int:
            return UNSURE
        number = PyLong_AsLongLongAndOverflow(label, &overflow)
        if overflow:
            return -1
        if type(self.index) is int:
            return number if 0 <= number < <Py_ssize_t>self.index else -1
        cdef const Table* table = &(<KeyTable>self.index).table
        return probe(table, <char*>&number, hash_of(<char*>&number, 8)).number - 1


def number_objects(labels):
    """The same numbering for a list or a contiguous object array: codes, and distinct labels."""
    cdef Py_ssize_t i, count, start = 0, size = len(labels)
    cdef CodeWriter writer = CodeWriter(size)
    cdef int32_t codes[BLOCK]
    cdef dict seen = {}
    cdef PyObject* found
    while start < size:
        count = min(size - start, <Py_ssize_t>BLOCK)
        for i in range(count):
            PyErr_CheckSignals()
            label = item_of(labels, start + i)
            if type(label) is float and label != label:
                label = None  # every NaN would be a key of its own
            found = PyDict_GetItemWithError(seen, label)
            codes[i] = seen.setdefault(label, len(seen)) if found == NULL else <object>found
        writer.write(codes, count, len(seen))
        start += count
    return writer.array, list(seen)


def find_objects(dict positions, list labels):
    cdef cnp.ndarray codes = np.empty(len(labels), np.intp)
    cdef Py_ssize_t* code = <Py_ssize_t*>codes.data
    cdef PyObject* found
    cdef Py_ssize_t i
    for i in range(len(codes)):
        PyErr_CheckSignals()
        found = PyDict_GetItemWithError(positions, labels[i])
        code[i] = -1 if found == NULL else <Py_ssize_t><object>found
    return codes
