cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from idmfast._kernels.runtime.hash_table cimport HashTable

cdef enum:
    BLOCK = 512  # rows that pass through a kernel's own buffers at a time

# What a search gives instead of a position.
cdef enum:
    ABSENT = -1
    NO_TEXT = -2  # the label is none that a TextTable can hold

cdef enum Access:
    ONLY_FIND
    FIND_OR_ENTER

ctypedef struct Text:
    const char* start  # NULL for a missing value
    Py_ssize_t length
    bint is_padded  # whether 16 bytes from the start may be read, whatever the length


cdef class Codes:
    cdef cnp.ndarray raw
    cdef const char* data
    cdef Py_ssize_t stride, itemsize, base, slots
    cdef bint is_signed
    cdef readonly bint has_strayed  # whether it has met an entry outside its slots
    cdef readonly Py_ssize_t size
    cdef const Py_ssize_t[::1] places

    cdef void load_slots(self, Py_ssize_t start, Py_ssize_t count, Py_ssize_t* out) noexcept nogil
    cdef void load(self, Py_ssize_t start, Py_ssize_t count, Py_ssize_t* out) noexcept nogil


cdef class TextTable:
    cdef char* data
    cdef Py_ssize_t* ends
    cdef Py_ssize_t size, room, data_room
    cdef HashTable index  # without slots until a text is looked for

    cdef Py_ssize_t start_of(self, Py_ssize_t number) noexcept nogil
    cdef Text text_at(self, Py_ssize_t number) noexcept nogil
    cdef bint holds(self, Py_ssize_t number, Text text) noexcept nogil
    cdef int reserve(self, Py_ssize_t texts, Py_ssize_t length) except -1
    cdef int append(self, Text text) except -1
    cdef void append_range(self, TextTable source, Py_ssize_t start, Py_ssize_t stop) noexcept
    cdef int make_slots(self, Py_ssize_t more) except -1
    cdef int number_block(
        self, const Text* texts, Py_ssize_t count, int32_t* numbers, Access access
    ) except -1
    cdef Py_ssize_t number_of(self, label, Access access) except -3
    cdef object numbers_of(self, TextTable other, Access access)


cdef class Index:
    cdef readonly object labels
    cdef readonly set kinds
    cdef TextTable texts
    cdef dict objects
    cdef object keys, tick, clock
    cdef list parts
    cdef dict folds  # of the first labels, by what they share with their twins
    cdef Py_ssize_t folded  # how many those are

    cdef bint find_key(self, key, int64_t* number) except -1
    cdef bint find(self, label, int64_t* number) except -1
    cdef bint is_ordinary(self, label) except -1
    cdef int64_t enter(self, label) except -1
    cpdef tuple twins(self, labels)


cdef object short_column(values)
