"""Growing hash tables of weights by (group, category), which change whole or not at all.

An addition first does all that can fail or be interrupted, where no reader sees it. It then takes
effect in one step that allocates nothing and keeps the GIL, so that no fork can split it either.
"""

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint64_t

from idmfast._kernels.special.double_double cimport DoubleDouble, accumulate, rounded, widen

cdef extern from "prefetch.h" nogil:
    void prefetch(const void* address)

cdef enum:
    AHEAD = 16  # slots fetched before they are needed
    CHECK_EVERY = 4096
    QUADRUPLE_BELOW = 1 << 22  # slots; a larger table doubles, to spare memory

ctypedef struct Slot:
    int64_t group
    int64_t category
    DoubleDouble weight
    int64_t tag  # 0 if free; else the order of arrival, times 8, plus the kinds of the two keys


@cython.final
cdef class Entries:
    """Weights, each under two integers and a kind below 8 that says what those stand for."""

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
            slot.group != group or slot.category != category or slot.tag & 7 != kind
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

    cdef int make_room(self, Py_ssize_t more) except -1:
        if self.capacity_for(more) > self.mask + 1:
            self.take_over(self, self.capacity_for(more))
        return 0

    cdef void add_range(self, Entries entries, Py_ssize_t start, Py_ssize_t stop) noexcept:
        """There is room for them all."""
        cdef Py_ssize_t i
        cdef Slot* slot
        for i in range(start, stop):
            if i + AHEAD < stop and self.mask > 4096:
                prefetch(self.slots + (
                    hash_of(entries.groups[i + AHEAD], entries.categories[i + AHEAD]) & self.mask
                ))
            slot = self.find(entries.groups[i], entries.categories[i], entries.kinds[i])
            if slot.tag:
                accumulate(&slot.weight, entries.weights[i])
            else:
                self.size += 1
                slot[0] = Slot(
                    group=entries.groups[i], category=entries.categories[i],
                    weight=widen(entries.weights[i]), tag=8 * self.size + entries.kinds[i],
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


@cython.final
cdef class Ledger:
    """The weight of each pair, that of each group under category 0, and the caller's notes."""

    cdef readonly PairTable cells, totals
    cdef public object notes

    def __init__(self, notes):
        self.cells, self.totals, self.notes = PairTable(), PairTable(), notes

    def add(self, Entries to_cells, Entries to_totals, notes):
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
        del old_notes
        old_cells = old_totals = None
