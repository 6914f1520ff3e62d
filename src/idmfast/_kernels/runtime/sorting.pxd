# A stable bucket sort of under 2^32 integers, by their bits from `low_bit` up. The bits below
# carry whatever goes with each key, such as its row.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

cdef enum:
    MOST_BUCKETS = 2048  # their counts stay in the nearest cache
    FEW_KEYS = 24  # up to here, insertion is quicker than another round of buckets

cdef inline void insertion_sort(uint64_t* keys, Py_ssize_t size, int low_bit) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef uint64_t key
    for i in range(1, size):
        key, j = keys[i], i
        while j and keys[j - 1] >> low_bit > key >> low_bit:
            keys[j] = keys[j - 1]
            j -= 1
        keys[j] = key

cdef inline void sort_keys(
    uint64_t* keys, Py_ssize_t size, int low_bit, uint64_t* spare
) noexcept nogil:
    """`spare` is as long as `keys`. Each round uses up four bits or more, so the depth is low."""
    if size <= FEW_KEYS:
        insertion_sort(keys, size, low_bit)
        return
    cdef unsigned int ends[MOST_BUCKETS + 1]
    cdef uint64_t least = keys[0] >> low_bit, span = least
    cdef Py_ssize_t i, start = 0
    cdef int shift = 0
    for i in range(size):
        least, span = min(least, keys[i] >> low_bit), max(span, keys[i] >> low_bit)
    span -= least
    while span >> shift >= <uint64_t>min(2 * size, <Py_ssize_t>MOST_BUCKETS):
        shift += 1
    cdef Py_ssize_t buckets = (span >> shift) + 1
    memset(ends, 0, (buckets + 1) * sizeof(unsigned int))
    for i in range(size):
        ends[(((keys[i] >> low_bit) - least) >> shift) + 1] += 1
    for i in range(buckets):
        ends[i + 1] += ends[i]
    cdef uint64_t bucket
    for i in range(size):
        bucket = ((keys[i] >> low_bit) - least) >> shift
        spare[ends[bucket]] = keys[i]
        ends[bucket] += 1
    memcpy(keys, spare, size * sizeof(uint64_t))
    if not shift:
        return
    for i in range(buckets):
        if ends[i] - start > FEW_KEYS:
            sort_keys(keys + start, ends[i] - start, low_bit, spare)
        start = ends[i]
    insertion_sort(keys, size, low_bit)
