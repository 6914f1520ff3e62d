"""A growing hash table of weights by (group, category)."""

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint64_t

from idmfast._kernels.wide cimport Wide, accumulate, rounded

cdef extern from "prefetch.h" nogil:
    void prefetch(const void* address)

cdef enum:
    AHEAD = 16  # slots fetched before they are needed
    CHECK_EVERY = 4096

ctypedef struct Slot:
    int64_t group
    int64_t category
    Wide weight
    int64_t tag  # 0 if free; else the order of arrival, times 8, plus the kinds of the two keys


cdef inline uint64_t hash_of(int64_t group, int64_t category) noexcept nogil:
    cdef uint64_t x = <uint64_t>group * 0x9E3779B97F4A7C15ULL
    x = ((x ^ (x >> 32)) + <uint64_t>category) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 29)) * 0x94D049BB133111EBULL
    return x ^ (x >> 32)


@cython.final
@cython.wraparound(False)
cdef class PairTable:
    """A key is two integers and a kind below 8, which says what they stand for."""

    cdef object memory
    cdef Slot* slots
    cdef uint64_t mask
    cdef readonly Py_ssize_t size

    def __init__(self):
        self.resize(16)

    cdef inline Slot* find(self, int64_t group, int64_t category, int64_t kind) noexcept:
        cdef uint64_t place = hash_of(group, category) & self.mask
        cdef Slot* slot = self.slots + place
        while slot.tag and (
            slot.group != group or slot.category != category or slot.tag & 7 != kind
        ):
            place = (place + 1) & self.mask
            slot = self.slots + place
        return slot

    cdef int resize(self, uint64_t capacity) except -1:
        cdef unsigned char[::1] memory = np.zeros(capacity * sizeof(Slot), np.uint8)
        cdef Slot* slots = <Slot*>&memory[0]
        cdef uint64_t i, place
        for i in range(self.mask + 1 if self.size else 0):
            if i % CHECK_EVERY == 0:
                PyErr_CheckSignals()
            if self.slots[i].tag:
                place = hash_of(self.slots[i].group, self.slots[i].category) & (capacity - 1)
                while slots[place].tag:
                    place = (place + 1) & (capacity - 1)
                slots[place] = self.slots[i]
        self.memory, self.slots, self.mask = memory, slots, capacity - 1
        return 0

    cdef inline int make_room(self) except -1:
        if 3 * <uint64_t>self.size >= 2 * self.mask:
            self.resize((self.mask + 1) * (4 if self.mask < 1 << 22 else 2))
        return 0

    cdef inline void expect(self, int64_t group, int64_t category) noexcept:
        if self.mask > 4096:
            prefetch(self.slots + (hash_of(group, category) & self.mask))

    cdef inline void add_one(
        self, int64_t group, int64_t category, int64_t kind, double weight
    ) noexcept:
        cdef Slot* slot = self.find(group, category, kind)
        if slot.tag:
            accumulate(&slot.weight, weight)
        else:
            self.size += 1
            slot[0] = Slot(group, category, Wide(weight, 0), 8 * self.size + kind)

    def add(
        self, PairTable totals, const int64_t[:] groups, const unsigned char[:] group_kinds,
        const int64_t[:] categories, const unsigned char[:] kinds, const double[:] weights,
    ):
        """`totals` gets each weight under category 0. The two agree whenever Ctrl-C is seen."""
        cdef Py_ssize_t i, count = groups.shape[0]
        for i in range(count):
            if i % CHECK_EVERY == 0:
                PyErr_CheckSignals()
            self.make_room()
            totals.make_room()
            if i + AHEAD < count:
                self.expect(groups[i + AHEAD], categories[i + AHEAD])
                totals.expect(groups[i + AHEAD], 0)
            self.add_one(groups[i], categories[i], kinds[i] | group_kinds[i], weights[i])
            totals.add_one(groups[i], 0, group_kinds[i], weights[i])

    def weights(
        self, const int64_t[:] groups, const int64_t[:] categories, const unsigned char[:] kinds
    ):
        result = np.empty(groups.shape[0])
        cdef double[::1] out = result
        cdef Py_ssize_t i
        for i in range(groups.shape[0]):
            out[i] = rounded(self.find(groups[i], categories[i], kinds[i]).weight)
        return result

    def entries(self):
        """Groups, categories, kinds and weights, in order of arrival."""
        keys, weights = np.empty((3, self.size), np.int64), np.empty(self.size)
        cdef int64_t[:, ::1] key = keys
        cdef double[::1] weight = weights
        cdef uint64_t i
        cdef Py_ssize_t at
        for i in range(self.mask + 1):
            if self.slots[i].tag:
                at = self.slots[i].tag // 8 - 1
                key[0, at], key[1, at] = self.slots[i].group, self.slots[i].category
                key[2, at], weight[at] = self.slots[i].tag & 7, rounded(self.slots[i].weight)
        return keys[0], keys[1], keys[2].astype(np.uint8), weights
