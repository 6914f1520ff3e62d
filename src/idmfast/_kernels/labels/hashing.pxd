cimport numpy as cnp
from libc.stdint cimport int32_t

from idmfast._kernels.runtime.hash_table cimport HashTable

cdef enum:
    BLOCK = 512  # rows that pass through a kernel's own buffers at a time

# What a search gives instead of a position.
cdef enum:
    ABSENT = -1
    UNSURE = -2  # the label is of a type that only Python can compare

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

    cdef Text text_at(self, Py_ssize_t number) noexcept nogil
    cdef bint holds(self, Py_ssize_t number, Text text) noexcept nogil
    cdef int reserve(self, Py_ssize_t texts, Py_ssize_t length) except -1
    cdef int append(self, Text text) except -1
    cdef int make_slots(self, Py_ssize_t more) except -1
    cdef int number_block(
        self, const Text* texts, Py_ssize_t count, int32_t* numbers, Access access
    ) except -1
    cdef Py_ssize_t number_of(self, label, Access access) except -3
    cdef object numbers_of(self, TextTable other, Access access)


cdef class Finder:
    cdef object index

    cdef Py_ssize_t find(self, label) except -3
