"""Sorting a column together with its rows.

A key holds the value in its high bits and the row in its low ones, so a plain sort of integers
orders both. NumPy does that in vectors, three times as fast as its `argsort`. Within a tree,
where the GIL is not held, a bucket sort takes its place.
"""


cdef inline uint64_t ordered_bits(double x) noexcept nogil:
    """An integer that sorts as the number does, with NaN last and one zero."""
    cdef uint64_t bits
    x += 0.0
    memcpy(&bits, &x, sizeof(double))
    bits ^= -(bits >> 63) | 1ULL << 63
    return bits if x == x else ~0ULL


@cython.final
cdef class Sorter:
    """Sorts columns of up to `capacity` values, which is below 2^32."""

    def __init__(self, Py_ssize_t capacity):
        self.order = self.key_array = np.empty(capacity + 1, np.uint64)
        self.spare, self.sorted = np.empty(capacity + 1, np.uint64), np.empty(capacity + 1)

    cdef int sort(self, const double* values, Py_ssize_t size) except -1:
        cdef uint64_t* keys = &self.order[0]
        cdef Py_ssize_t i
        cdef int bits = 1
        while size >> bits:
            bits += 1
        cdef uint64_t mask = (1ULL << bits) - 1
        for i in range(size):
            keys[i] = ordered_bits(values[i]) & ~mask | i
        if size <= FEW_KEYS:
            insertion_sort(keys, size, bits)
        else:
            self.key_array[:size].sort()
        self.mend(values, size, bits)
        return 0

    cdef void mend(self, const double* values, Py_ssize_t size, int bits) noexcept nogil:
        """Orders the values that differ only in the bits that the rows took, and unpacks."""
        cdef uint64_t* keys = &self.order[0]
        cdef double* out = &self.sorted[0]
        cdef uint64_t row, mask = (1ULL << bits) - 1
        cdef Py_ssize_t start, stop, i
        for i in range(size):
            out[i] = values[keys[i] & mask] + 0.0
        i = 1
        while i < size:
            if not out[i] < out[i - 1]:
                i += 1
                continue
            start = stop = i
            while start and keys[start - 1] >> bits == keys[i] >> bits:
                start -= 1
            while stop < size and keys[stop] >> bits == keys[i] >> bits:
                stop += 1
            for i in range(start, stop):
                row = keys[i] & mask
                keys[i] = (ordered_bits(values[row]) & mask) << bits | row
            sort_keys(keys + start, stop - start, bits, &self.spare[0])
            for i in range(start, stop):
                out[i] = values[keys[i] & mask] + 0.0
            i = stop + 1
        for i in range(size):
            keys[i] &= mask
