# cython: wraparound=False
"""Turns numeric features into level codes, with -1 for a missing value."""

import numpy as np

from libc.math cimport isinf, log, log1p

from idmfast._kernels.runtime.arena cimport Arena, take

cpdef enum:
    SMALL = 256  # whole numbers below this are looked up in a table

ctypedef fused number:
    double
    long long


cdef inline bint is_small(number x) noexcept nogil:
    return 0 <= x < SMALL and x == <int>x


def mark_small(const number[:, ::1] block, unsigned char[:, ::1] seen):
    """Per feature, mark each small whole number that occurs, and in a last place any other."""
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(block.shape[0]):
            for j in range(block.shape[1]):
                if is_small(block[i, j]):
                    seen[j, <int>block[i, j]] = True
                elif block[i, j] == block[i, j]:
                    seen[j, <int>SMALL] = True


cdef class NumberCoder:
    """Each feature has sorted edges between its levels or, if exact, the levels themselves."""

    cdef double[::1] edges
    cdef Py_ssize_t[::1] starts
    cdef unsigned char[::1] exact
    cdef int[:, ::1] small

    def __init__(self, list edges, list exact):
        self.edges = np.concatenate([*edges, [0.0]])
        self.starts = np.cumsum([0, *map(len, edges)], dtype=np.intp)
        self.exact = np.array(exact, np.uint8)
        self.small = np.empty((len(edges), SMALL), np.intc)
        cdef Py_ssize_t j
        cdef int x
        for j in range(len(edges)):
            for x in range(SMALL):
                self.small[j, x] = self.search(j, x)

    cdef inline int search(self, Py_ssize_t j, double x) noexcept nogil:
        cdef Py_ssize_t middle, low = self.starts[j], high = self.starts[j + 1]
        while low < high:
            middle = (low + high) // 2
            if self.edges[middle] < x:
                low = middle + 1
            else:
                high = middle
        if x != x or (self.exact[j] and (low == self.starts[j + 1] or self.edges[low] != x)):
            return -1
        return <int>(low - self.starts[j])

    def encode(self, const number[:, ::1] block):
        """The codes, or None if a value is infinite."""
        result = np.empty((block.shape[0], block.shape[1]), np.intc)
        cdef int[:, ::1] codes = result
        cdef int[:, ::1] small = self.small
        cdef Py_ssize_t i, j
        cdef bint infinite = False
        with nogil:
            for i in range(block.shape[0]):
                for j in range(block.shape[1]):
                    if is_small(block[i, j]):
                        codes[i, j] = small[j, <int>block[i, j]]
                    else:
                        codes[i, j] = self.search(j, <double>block[i, j])
                        infinite |= isinf(<double>block[i, j]) != 0
        return None if infinite else result


cdef inline double x_log_x(double x) noexcept nogil:
    return x * log(x) if x > 0 else 0


ctypedef struct Side:
    double weight
    double information  # weight times entropy
    double classes


cdef inline Side side_of(const double* counts, const double* terms, Py_ssize_t size) noexcept nogil:
    cdef Side side = Side(weight=0, information=0, classes=0)
    cdef Py_ssize_t c
    for c in range(size):
        side.weight += counts[c]
        side.information -= terms[c]
        side.classes += counts[c] > 0
    side.information += x_log_x(side.weight)
    return side


cdef Py_ssize_t best_cut(
    const double* values, const Py_ssize_t* classes, const double* weights, Py_ssize_t size,
    Py_ssize_t width, double* scratch,
) noexcept nogil:
    """The number of rows below the cut that Fayyad and Irani's test accepts, or 0."""
    cdef Arena space = Arena(scratch)
    cdef double* below = take(&space, width)
    cdef double* above = take(&space, width)
    cdef double* terms_below = take(&space, width)  # x log x of each count
    cdef double* terms_above = take(&space, width)
    cdef Py_ssize_t i, c, best = 0
    for c in range(4 * width):
        scratch[c] = 0
    for i in range(size):
        above[classes[i]] += weights[i]
    for c in range(width):
        terms_above[c] = x_log_x(above[c])
    cdef Side low, high, whole = side_of(above, terms_above, width), left = whole, right = whole
    for i in range(size - 1):
        c = classes[i]
        below[c] += weights[i]
        above[c] = above[c] - weights[i] if above[c] > weights[i] * (1 + 1e-9) else 0
        terms_below[c], terms_above[c] = x_log_x(below[c]), x_log_x(above[c])
        if values[i] < values[i + 1]:
            low, high = side_of(below, terms_below, width), side_of(above, terms_above, width)
            if not best or (
                low.information + high.information
                < left.information + right.information - 1e-12 * whole.weight
            ):
                best, left, right = i + 1, low, high
    if not best or whole.weight <= 1 or whole.classes < 2 or not right.weight:
        return 0
    cdef double cost = (
        log(whole.weight - 1) + whole.classes * log(3) + log1p(-2 * 3.0 ** -whole.classes)
        - whole.classes * whole.information / whole.weight
        + left.classes * left.information / left.weight
        + right.classes * right.information / right.weight
    )
    return best if whole.information - left.information - right.information > cost else 0


def mdl_cuts(
    const double[::1] values, const Py_ssize_t[::1] classes, const double[::1] weights,
    Py_ssize_t width,
):
    """Where to cut sorted values by minimum description length: how many lie below each cut."""
    cdef double[::1] scratch = np.empty(4 * width)
    cdef Py_ssize_t start, stop, cut
    cuts, pending = [], [(0, len(values))]
    while pending:
        start, stop = pending.pop()
        with nogil:
            cut = start + best_cut(
                &values[start], &classes[start], &weights[start], stop - start, width, &scratch[0]
            )
        if cut > start:
            cuts.append(cut)
            pending += [(start, cut), (cut, stop)]
    return np.sort(np.array(cuts, np.intp))
