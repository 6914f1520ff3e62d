"""A list of distinct text labels, held as UTF-8 with a hash table over them.

No Python string exists until one is asked for. UTF-8 sorts bytewise as its code points do.
"""

cdef extern from "Python.h":
    const char* PyUnicode_AsUTF8AndSize(object text, Py_ssize_t* length)

cdef extern from "prefetch.h" nogil:
    void prefetch(const void* address)

cdef enum:
    KEY_BYTES = 16
    # A table with fewer slots stays in the cache. It is kept emptier, so that a search seldom meets
    # another key, which would cost a mispredicted branch.
    SMALL_TABLE = 1 << 13

# A text of up to 15 bytes is its own key, with its length. A longer one has a hash here.
ctypedef struct TextKey:
    uint64_t head
    uint64_t tail  # never 0

ctypedef struct TextSlot:
    int64_t number
    TextKey key

ctypedef struct WantedText:
    TextKey key
    const Text* text
    void* table  # the TextTable

cdef uint64_t LONG_TEXT = ~(<uint64_t>0)  # the tail of a long text's key
cdef TextKey BYTE_MASKS[KEY_BYTES]  # for each length, a mask of that many bytes
cdef TextKey LENGTH_MARKS[KEY_BYTES]  # and the length plus 1, in the last byte
cdef int key_length
for key_length in range(KEY_BYTES):
    memset(&BYTE_MASKS[key_length], 0xFF, key_length)
    (<unsigned char*>&LENGTH_MARKS[key_length])[KEY_BYTES - 1] = key_length + 1


cdef inline uint64_t hash_of_key(TextKey key) noexcept nogil:
    return mix(mix(key.head ^ mix(key.tail)))


cdef inline TextKey key_of(Text text) noexcept nogil:
    cdef TextKey key = TextKey(0, 0)
    cdef uint64_t word
    cdef Py_ssize_t at = 0
    if text.length >= KEY_BYTES:
        key = TextKey(text.length, LONG_TEXT)
        while at < text.length:
            memcpy(&word, text.start + min(at, text.length - 8), 8)
            key.head = mix(key.head ^ word)
            at += 8
        return key
    if text.is_padded:
        memcpy(&key, text.start, KEY_BYTES)
    else:
        memcpy(&key, text.start, text.length)
    key.head &= BYTE_MASKS[text.length].head
    key.tail = key.tail & BYTE_MASKS[text.length].tail | LENGTH_MARKS[text.length].tail
    return key


cdef inline bint has_text(const void* text_slot, const void* wanted_text) noexcept nogil:
    cdef const TextSlot* slot = <const TextSlot*>text_slot
    cdef const WantedText* wanted = <const WantedText*>wanted_text
    if slot.key.head != wanted.key.head or slot.key.tail != wanted.key.tail:
        return False
    if wanted.key.tail != LONG_TEXT:
        return True
    return (<TextTable>wanted.table).holds(slot.number, wanted.text[0])


cdef inline bint read_text(label, Text* text) noexcept:
    """False for anything but a plain str, and for one with a lone surrogate."""
    if type(label) is not str:
        return False
    text.start, text.is_padded = PyUnicode_AsUTF8AndSize(label, &text.length), False
    if text.start == NULL:
        PyErr_Clear()
    return text.start != NULL


cdef void* resized(void* memory, size_t size) except NULL:
    memory = PyMem_Realloc(memory, size)
    if memory == NULL:
        raise MemoryError
    return memory


@cython.final
cdef class TextTable:
    """Texts are numbered in order of arrival. Whatever fails, it stays a valid table."""

    def __cinit__(self):
        self.reserve(4, 0)

    def __dealloc__(self):
        PyMem_Free(self.data)
        PyMem_Free(self.ends)
        PyMem_Free(self.index.slots)

    cdef Py_ssize_t start_of(self, Py_ssize_t number) noexcept nogil:
        return self.ends[number - 1] if number else 0

    cdef Text text_at(self, Py_ssize_t number) noexcept nogil:
        cdef Py_ssize_t start = self.start_of(number)
        return Text(start=self.data + start, length=self.ends[number] - start, is_padded=True)

    cdef bint holds(self, Py_ssize_t number, Text text) noexcept nogil:
        cdef Text held = self.text_at(number)
        if text.start == NULL or held.length != text.length:
            return False
        return not memcmp(held.start, text.start, text.length)

    cdef int reserve(self, Py_ssize_t texts, Py_ssize_t length) except -1:
        """Room for so many more texts, of this total length, and padding after them."""
        length += KEY_BYTES + self.start_of(self.size)
        if self.size + texts > self.room:
            texts = max(self.size + texts, 2 * self.room)
            self.ends = <Py_ssize_t*>resized(self.ends, texts * sizeof(Py_ssize_t))
            self.room = texts
        if length > self.data_room:
            length = max(length, 2 * self.data_room)
            self.data = <char*>resized(self.data, length)
            self.data_room = length
        return 0

    cdef int append(self, Text text) except -1:
        """Without a slot."""
        self.reserve(1, text.length)
        cdef Py_ssize_t start = self.start_of(self.size)
        if text.is_padded and text.length <= KEY_BYTES:
            memcpy(self.data + start, text.start, KEY_BYTES)
        else:
            memcpy(self.data + start, text.start, text.length)
        self.ends[self.size] = start + text.length
        self.size += 1
        return 0

    cdef int make_slots(self, Py_ssize_t more) except -1:
        """Slots for the texts so far, with room for more."""
        cdef size_t capacity = max(self.index.capacity, 8U)
        while capacity < (4 if capacity < SMALL_TABLE else 2) * <size_t>(self.size + more):
            capacity *= 2
        if capacity == self.index.capacity:
            return 0
        cdef HashTable index = HashTable(
            PyMem_Calloc(capacity, sizeof(TextSlot)), capacity, sizeof(TextSlot)
        )
        cdef TextSlot slot
        cdef Py_ssize_t number
        if index.slots == NULL:
            raise MemoryError
        for number in range(self.size):
            slot = TextSlot(number, key_of(self.text_at(number)))
            put_new(index, hash_of_key(slot.key), &slot)
        PyMem_Free(self.index.slots)
        self.index = index
        return 0

    cdef int number_block(
        self, const Text* texts, Py_ssize_t count, int32_t* numbers, Access access
    ) except -1:
        """Up to BLOCK texts. A missing one gets ABSENT, as does a new one that is not entered."""
        cdef TextKey keys[BLOCK]
        cdef WantedText wanted
        cdef TextSlot* slot
        cdef Py_ssize_t i
        with cython.critical_section(self):  # threads may come to a table's first search together
            self.make_slots(count if access == FIND_OR_ENTER else 0)
        cdef HashTable index = self.index
        for i in range(count):
            if texts[i].start != NULL:
                keys[i] = key_of(texts[i])
                if index.capacity > SMALL_TABLE:
                    prefetch(slot_at(index, hash_of_key(keys[i])))
        for i in range(count):
            numbers[i] = ABSENT
            if texts[i].start == NULL:
                continue
            wanted = WantedText(keys[i], texts + i, <void*>self)
            slot = <TextSlot*>probe(index, hash_of_key(keys[i]), has_text, &wanted)
            if access == FIND_OR_ENTER and not slot.key.tail:
                self.append(texts[i])
                slot[0] = TextSlot(self.size - 1, keys[i])
            if slot.key.tail:
                numbers[i] = <int32_t>slot.number
        return 0

    cdef Py_ssize_t number_of(self, label, Access access) except -3:
        """The same for one label, or NO_TEXT if `read_text` declines it."""
        cdef Text text
        cdef int32_t number
        if not read_text(label, &text):
            return NO_TEXT
        self.number_block(&text, 1, &number, access)
        return number

    cdef object numbers_of(self, TextTable other, Access access):
        cdef cnp.ndarray result = np.empty(other.size, np.intp)
        cdef Text texts[BLOCK]
        cdef int32_t numbers[BLOCK]
        cdef Py_ssize_t i, count, start = 0
        while start < len(result):
            PyErr_CheckSignals()
            count = min(len(result) - start, <Py_ssize_t>BLOCK)
            for i in range(count):
                texts[i] = other.text_at(start + i)
            self.number_block(texts, count, numbers, access)
            for i in range(count):
                (<Py_ssize_t*>result.data)[start + i] = numbers[i]
            start += count
        return result

    def __len__(self):
        return self.size

    def __getitem__(self, Py_ssize_t number):
        if not 0 <= number < self.size:
            raise IndexError(number)
        cdef Text text = self.text_at(number)
        return PyUnicode_DecodeUTF8(text.start, text.length, NULL)

    def tolist(self):
        return [self[number] for number in range(self.size)]

    def find(self, TextTable other):
        """The position of each of the other's texts, or -1."""
        return self.numbers_of(other, ONLY_FIND)

    def enter(self, TextTable other):
        """The same, after appending those that are new. The other is another table."""
        return self.numbers_of(other, FIND_OR_ENTER)

    def equals(self, TextTable other):
        if self.size != other.size or memcmp(self.ends, other.ends, self.size * sizeof(Py_ssize_t)):
            return False
        return not self.size or not memcmp(self.data, other.data, self.ends[self.size - 1])

    def is_listed_by(self, labels):
        """Whether a list or a contiguous object array is these texts in order."""
        cdef Text text
        cdef Py_ssize_t number
        if len(labels) != self.size:
            return False
        for number in range(self.size):
            if not (read_text(item_of(labels, number), &text) and self.holds(number, text)):
                return False
        return True

    def take(self, const Py_ssize_t[:] numbers):
        """A new table of these, which are distinct and in range."""
        cdef TextTable taken = TextTable()
        cdef Py_ssize_t i
        taken.reserve(len(numbers), 0)
        for i in range(len(numbers)):
            taken.append(self.text_at(numbers[i]))
        return taken

    def inserted(self, const Py_ssize_t[:] places, TextTable other):
        """A new table with each of the other's texts, which are new, before its place here.

        The places ascend.
        """
        cdef TextTable joined = TextTable()
        cdef Py_ssize_t i, start = 0
        length = self.start_of(self.size) + other.start_of(other.size)
        joined.reserve(self.size + other.size, length)
        for i in range(other.size):
            joined.append_range(self, start, places[i])
            joined.append_range(other, i, i + 1)
            start = places[i]
        joined.append_range(self, start, self.size)
        return joined

    cdef void append_range(self, TextTable source, Py_ssize_t start, Py_ssize_t stop) noexcept:
        """Without slots. There is room for them."""
        cdef Py_ssize_t i, first = source.start_of(start), end = self.start_of(self.size)
        memcpy(self.data + end, source.data + first, source.start_of(stop) - first)
        cdef Py_ssize_t* ends = self.ends + self.size
        for i in range(stop - start):
            ends[i] = source.ends[start + i] - first + end
        self.size += stop - start


def encode_strings(labels):
    """The codes of a list or a contiguous object array, and its table; None unless all are text.

    None and NaN get -1.
    """
    cdef Py_ssize_t i, count, start = 0, size = len(labels)
    cdef TextTable table = TextTable()
    cdef CodeWriter codes = CodeWriter(size)
    cdef Text texts[BLOCK]
    cdef int32_t numbers[BLOCK]
    while start < size:
        count = min(size - start, <Py_ssize_t>BLOCK)
        for i in range(count):
            label = item_of(labels, start + i)
            if not read_text(label, texts + i):
                if not (label is None or is_nan(label)):
                    return None
                texts[i].start = NULL
        table.number_block(texts, count, numbers, FIND_OR_ENTER)
        codes.write(numbers, count, table.size)
        start += count
    return codes.array, table
