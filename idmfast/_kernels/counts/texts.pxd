from libc.stdint cimport int32_t, uint64_t

ctypedef struct Text:
    const char* start  # NULL for a missing value
    Py_ssize_t length
    bint is_padded  # whether 16 bytes from the start may be read, whatever the length

# A text of up to 15 bytes is its own key, with its length. A longer one has a hash here.
ctypedef struct Key:
    uint64_t head
    uint64_t tail  # never 0

ctypedef struct Slot:
    Key key
    Py_ssize_t number


cdef class TextTable:
    cdef char* data
    cdef Py_ssize_t* ends
    cdef Py_ssize_t size, room, data_room
    cdef Slot* slots  # NULL until a text is looked for
    cdef uint64_t mask

    cdef Text text_at(self, Py_ssize_t number) noexcept nogil
    cdef bint holds(self, Py_ssize_t number, Text text) noexcept
    cdef int reserve(self, Py_ssize_t texts, Py_ssize_t length) except -1
    cdef int append(self, Text text) except -1
    cdef int make_slots(self, Py_ssize_t more) except -1
    cdef Slot* probe(self, Key key, Text text) noexcept
    cdef int number_block(
        self, const Text* texts, Py_ssize_t count, int32_t* numbers, bint enter
    ) except -1
    cdef Py_ssize_t number_of(self, label, bint enter) except -3
    cdef object numbers_of(self, TextTable other, bint enter)


cdef enum:
    ABSENT = -1
    NOT_TEXT = -2
