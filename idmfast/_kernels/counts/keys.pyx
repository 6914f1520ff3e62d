"""Hash tables from labels to positions."""

import numpy as np

cimport numpy as cnp
from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport PyObject
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy

from idmfast._kernels.runtime.batch cimport contents
from idmfast._kernels.runtime.parallel cimport run_parallel

cnp.import_array()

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


cdef Py_ssize_t insert(
    Table* table, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t* codes
) noexcept nogil:
    """Enter keys until the table is half full, and return the first that is left."""
    cdef const char* key
    cdef uint64_t value
    cdef Slot* slot
    while start < stop and 2 * <uint64_t>table.used < table.mask:
        key = table.keys + start * table.width
        value = hash_of(key, table.width)
        slot = probe(table, key, value)
        if not slot.number:
            table.firsts[table.used] = start
            table.used += 1
            slot[0] = Slot(value, table.used)
        codes[start] = slot.number - 1
        start += 1
    return start


cdef bint search_task(void* job, Py_ssize_t start, Py_ssize_t stop, double* _) noexcept nogil:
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
        self.keys = np.ascontiguousarray(keys).ravel()
        cdef Py_ssize_t done = 0, size = len(self.keys)
        self.codes, self.firsts = np.empty(size, np.intp), np.empty(size, np.intp)
        self.table = Table(
            slots=NULL, mask=0, used=0, width=self.keys.itemsize, keys=self.keys.data,
            firsts=<Py_ssize_t*>self.firsts.data,
        )
        self.grow(64)
        cdef Py_ssize_t* codes = <Py_ssize_t*>self.codes.data
        while done < size:
            with nogil:
                done = insert(&self.table, done, min(size, done + (1 << 20)), codes)
            if 2 * <uint64_t>self.table.used >= self.table.mask:
                self.grow(2 * (self.table.mask + 1))
            PyErr_CheckSignals()

    cdef int grow(self, uint64_t capacity) except -1:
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


def number_objects(list labels):
    """The same numbering for Python objects, whose hashes need the GIL: codes, distinct labels."""
    cdef cnp.ndarray codes = np.empty(len(labels), np.intp)
    cdef Py_ssize_t* code = <Py_ssize_t*>codes.data
    cdef dict seen = {}
    cdef Py_ssize_t i
    for i in range(len(codes)):
        PyErr_CheckSignals()
        label = labels[i]
        if type(label) is float and label != label:
            label = None  # every NaN would be a key of its own
        code[i] = seen.setdefault(label, len(seen))
    return codes, list(seen)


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
