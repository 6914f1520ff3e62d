# A hash table with open addressing and linear probing. Its owner defines the slot: any struct that
# ends in a 64-bit field, which is 0 only while the slot is free. The owner also gives the memory,
# and keeps at least one slot free, so that every search ends.
#
# All is inline, so a function that is passed here by name costs no call. In the tightest loops,
# make the HashTable on the spot, so that the size of a slot is a constant too.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

ctypedef struct HashTable:
    void* slots  # zeros at first
    size_t capacity  # a power of two, or 0 before there are any slots
    size_t slot_size

ctypedef bint (*SlotMatches)(const void* slot, const void* wanted) noexcept nogil
ctypedef uint64_t (*SlotHash)(const void* slot) noexcept nogil

cdef inline uint64_t mix(uint64_t bits) noexcept nogil:
    """One round of a hash."""
    bits *= 0x9E3779B97F4A7C15ULL
    return bits ^ (bits >> 32)

cdef inline uint64_t scramble(uint64_t bits) noexcept nogil:
    """A whole hash of one word. It is one to one."""
    bits = (bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 29)) * 0xBF58476D1CE4E5B9ULL
    return bits ^ (bits >> 32)

cdef inline void* slot_at(HashTable table, uint64_t place) noexcept nogil:
    """Places wrap around, so a hash is the place where its search begins."""
    return <char*>table.slots + (place & (table.capacity - 1)) * table.slot_size

cdef inline bint is_taken(HashTable table, const void* slot) noexcept nogil:
    return (<const uint64_t*>(<const char*>slot + table.slot_size - sizeof(uint64_t)))[0] != 0

cdef inline void* probe(
    HashTable table, uint64_t place, SlotMatches matches, const void* wanted
) noexcept nogil:
    """From a hash to the slot that matches, or else to the free one where `wanted` belongs."""
    while is_taken(table, slot_at(table, place)) and not matches(slot_at(table, place), wanted):
        place += 1
    return slot_at(table, place)

cdef inline void put_new(HashTable table, uint64_t place, const void* slot) noexcept nogil:
    """Copy in a slot with this hash, whose key the table lacks."""
    while is_taken(table, slot_at(table, place)):
        place += 1
    memcpy(slot_at(table, place), slot, table.slot_size)

cdef inline void rehash(
    HashTable source, size_t start, size_t stop, HashTable target, SlotHash hash_of_slot
) noexcept nogil:
    """Copy what these places hold."""
    cdef size_t place
    for place in range(start, stop):
        if is_taken(source, slot_at(source, place)):
            put_new(target, hash_of_slot(slot_at(source, place)), slot_at(source, place))
