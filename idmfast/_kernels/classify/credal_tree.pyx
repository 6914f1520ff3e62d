# cython: wraparound=False
"""Growing and walking credal decision trees (Abellan and Moral).

A node has a child for each level of its feature that enough of its rows have, missing being one.
The children lie together, in order of level. A row for which there is no child stays at the node.
"""

import numpy as np

cimport cython
from libc.stdint cimport uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from idmfast._kernels.models.entropy cimport entropy_scratch, upper_entropy
from idmfast._kernels.runtime.batch cimport Row
from idmfast._kernels.runtime.parallel cimport run_parallel, stopping

# The columns of the table of nodes.
cpdef enum Field:
    FEATURE  # -1 at a leaf
    FIRST_CHILD
    CHILDREN
    LEVEL  # the code that leads here from the parent

cdef double LEAST_GAIN = 1e-12  # in nats; less could be rounding


cdef int by_value(const void* one, const void* other) noexcept nogil:
    return (<const int*>one)[0] - (<const int*>other)[0]


@cython.final
cdef class Grower:
    cdef const int[:, ::1] codes  # by feature, then row
    cdef const Py_ssize_t[::1] classes
    cdef const double[::1] weights
    cdef double s, least_weight
    cdef Py_ssize_t width, max_depth, tried, size, touched_count
    cdef uint64_t state
    cdef int[:, ::1] nodes
    cdef double[:, ::1] counts, table
    cdef double[::1] scratch, level_weights, node_weights
    cdef Py_ssize_t[:, ::1] spans  # of each node: its first row, its end, and its depth
    cdef Py_ssize_t[::1] rows, moved, features, places, levels, node_classes
    cdef int[::1] touched
    cdef uint64_t known_keys[4096]
    cdef double known_entropies[4096]

    def __init__(
        self, codes, classes, weights, Py_ssize_t width, sizes, double s,
        Py_ssize_t max_depth, double least_weight, Py_ssize_t tried, uint64_t seed,
    ):
        """Each node tries `tried` random features, and more only while none gains."""
        self.codes, self.classes, self.weights, self.width = codes, classes, weights, width
        self.s, self.max_depth, self.least_weight = s, max_depth, least_weight
        self.tried, self.state = tried, seed
        self.rows = np.flatnonzero(weights)
        room = 2 * len(self.rows) + 1  # every split has at least two children
        self.nodes, self.counts = np.empty((room, 4), np.intc), np.zeros((room, width))
        self.spans, self.moved = np.empty((room, 3), np.intp), np.empty(room, np.intp)
        self.node_classes, self.node_weights = np.empty(room, np.intp), np.empty(room)
        self.levels, levels = sizes, sizes.max()
        self.table, self.level_weights = np.zeros((levels + 1, width)), np.zeros(levels + 1)
        self.touched, self.places = np.empty(levels + 2, np.intc), np.zeros(levels + 1, np.intp)
        self.features = np.arange(len(codes), dtype=np.intp)
        self.scratch = np.empty(entropy_scratch(width))

    def grow(self):
        """The table of nodes, and their class counts. Call it through `parallel.each`."""
        cdef Py_ssize_t i, node = 0
        for i in range(self.rows.shape[0]):
            self.counts[0, self.classes[self.rows[i]]] += self.weights[self.rows[i]]
        self.add_node(-1, 0, self.rows.shape[0], 0)
        with nogil:
            while node < self.size and not (self.is_checkpoint(node) and stopping()):
                self.split(node)
                node += 1
        return np.array(self.nodes[:self.size]), np.array(self.counts[:self.size])

    cdef inline bint is_checkpoint(self, Py_ssize_t node) noexcept nogil:
        return node % 256 == 0 or self.spans[node, 1] - self.spans[node, 0] > 1000

    cdef void add_node(
        self, int level, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t depth
    ) noexcept nogil:
        cdef int* node = &self.nodes[self.size, 0]
        node[<int>FEATURE], node[<int>FIRST_CHILD], node[<int>CHILDREN] = -1, 0, 0
        node[<int>LEVEL] = level
        self.spans[self.size, 0], self.spans[self.size, 1] = start, stop
        self.spans[self.size, 2] = depth
        self.size += 1

    cdef inline double entropy_of(self, const double* counts) noexcept nogil:
        """Most nodes hold a few whole counts, whose entropy is remembered by their histogram."""
        cdef Row row = Row(counts, NULL, self.width, self.width)
        cdef uint64_t key = 0
        cdef Py_ssize_t c
        for c in range(self.width):
            if not (counts[c] < 16 and counts[c] == <int>counts[c] and self.width < 16):
                return upper_entropy(row, self.s, &self.scratch[0])
            key += 1ULL << 4 * <int>counts[c]
        c = key * 0x9E3779B97F4A7C15ULL >> 52
        if self.known_keys[c] != key:
            self.known_keys[c] = key
            self.known_entropies[c] = upper_entropy(row, self.s, &self.scratch[0])
        return self.known_entropies[c]

    cdef void tabulate(self, Py_ssize_t node, Py_ssize_t feature) noexcept nogil:
        """Class counts by level. Only the levels met are cleared, so that many cost nothing."""
        cdef const int* codes = &self.codes[feature, 0]
        cdef double* table = &self.table[0, 0]
        cdef double* level_weights = &self.level_weights[0]
        cdef int* touched = &self.touched[0]
        cdef Py_ssize_t i, c, slot, count = 0, width = self.width
        cdef Py_ssize_t start = self.spans[node, 0], size = self.spans[node, 1] - start
        cdef const Py_ssize_t* rows = &self.rows[start]
        cdef const Py_ssize_t* classes = &self.node_classes[0]
        cdef const double* weights = &self.node_weights[0]
        cdef double weight
        for i in range(self.touched_count):
            memset(table + touched[i] * width, 0, width * sizeof(double))
            level_weights[touched[i]] = 0
        if self.levels[feature] * width > 4 * size + 32:
            for i in range(size):
                slot = touched[count] = codes[rows[i]] + 1
                count += level_weights[slot] == 0
                level_weights[slot] += weights[i]
                table[slot * width + classes[i]] += weights[i]
        else:  # looking at every level is cheaper than keeping track
            for i in range(size):
                table[(codes[rows[i]] + 1) * width + classes[i]] += weights[i]
            for slot in range(self.levels[feature] + 1):
                weight = 0
                for c in range(width):
                    weight += table[slot * width + c]
                level_weights[slot], touched[count] = weight, slot
                count += weight > 0
        self.touched_count = count

    cdef double fall(self, double entropy) noexcept nogil:
        """In weight times upper entropy, for the tabulated feature."""
        cdef Py_ssize_t i, children = 0
        cdef double weight, total = 0
        for i in range(self.touched_count if self.touched_count > 1 else 0):
            weight = self.level_weights[self.touched[i]]
            if weight >= self.least_weight:
                children += 1
                total += weight * (entropy - self.entropy_of(&self.table[self.touched[i], 0]))
        return total if children > 1 else 0

    cdef Py_ssize_t best_feature(self, Py_ssize_t node) noexcept nogil:
        cdef Py_ssize_t i, other, present = 0, best = -1, count = self.features.shape[0]
        cdef double fall, weight = 0
        for i in range(self.width):
            weight += self.counts[node, i]
            present += self.counts[node, i] > 0
        if present < 2 or self.spans[node, 2] >= self.max_depth:
            return -1
        cdef double entropy = self.entropy_of(&self.counts[node, 0]), best_fall = 0
        for i in range(self.spans[node, 1] - self.spans[node, 0]):
            other = self.rows[self.spans[node, 0] + i]
            self.node_classes[i], self.node_weights[i] = self.classes[other], self.weights[other]
        for i in range(count):
            if (i >= self.tried and best >= 0) or (self.is_checkpoint(node) and stopping()):
                break
            if self.tried < count:
                self.state = self.state * 6364136223846793005ULL + 1442695040888963407ULL
                other = i + <Py_ssize_t>(self.state >> 33) % (count - i)
                self.features[i], self.features[other] = self.features[other], self.features[i]
            self.tabulate(node, self.features[i])
            fall = self.fall(entropy)
            if fall > best_fall + LEAST_GAIN * weight:
                best, best_fall = self.features[i], fall
        return best

    cdef void split(self, Py_ssize_t node) noexcept nogil:
        cdef Py_ssize_t i, size, feature = self.best_feature(node)
        if feature < 0:
            return
        cdef Py_ssize_t start = self.spans[node, 0], stop = self.spans[node, 1], at = start
        cdef int slot
        self.tabulate(node, feature)
        qsort(&self.touched[0], self.touched_count, sizeof(int), by_value)
        self.nodes[node, <int>FEATURE], self.nodes[node, <int>FIRST_CHILD] = feature, self.size
        for i in range(self.touched_count):
            self.places[self.touched[i]] = 0
        for i in range(start, stop):
            self.places[self.codes[feature, self.rows[i]] + 1] += 1
        for i in range(self.touched_count):
            slot = self.touched[i]
            size, self.places[slot] = self.places[slot], at
            if self.level_weights[slot] >= self.least_weight:
                self.counts[self.size, :] = self.table[slot, :]
                self.add_node(slot - 1, at, at + size, self.spans[node, 2] + 1)
                self.nodes[node, <int>CHILDREN] += 1
            at += size
        for i in range(start, stop):
            slot = self.codes[feature, self.rows[i]] + 1
            self.moved[self.places[slot]] = self.rows[i]
            self.places[slot] += 1
        memcpy(&self.rows[start], &self.moved[start], (stop - start) * sizeof(Py_ssize_t))


ctypedef struct Walk:
    const int* codes
    Py_ssize_t features
    const int* nodes
    const Py_ssize_t* roots
    Py_ssize_t trees
    const double* values
    Py_ssize_t width
    double* out


cdef inline Py_ssize_t last_node(const int* nodes, const int* codes) noexcept nogil:
    cdef const int* node = nodes
    cdef const int* child
    cdef int code, size, half
    while node[<int>FEATURE] >= 0:
        code, size = codes[node[<int>FEATURE]], node[<int>CHILDREN]
        child = nodes + 4 * <Py_ssize_t>node[<int>FIRST_CHILD]
        while size > 1:
            half = size >> 1
            child += 4 * half * (child[4 * half + <int>LEVEL] <= code)
            size -= half
        if child[<int>LEVEL] != code:
            break
        node = child
    return (node - nodes) // 4


cdef bint walk_task(void* context, Py_ssize_t start, Py_ssize_t stop, double* _) noexcept nogil:
    cdef const Walk* walk = <Walk*>context
    cdef Py_ssize_t tree, i, c, node
    for tree in range(walk.trees):
        for i in range(start, stop):
            node = walk.roots[tree]
            node += last_node(walk.nodes + 4 * node, walk.codes + i * walk.features)
            for c in range(walk.width):
                walk.out[i * walk.width + c] += walk.values[node * walk.width + c]
    return False


def sum_over_trees(
    const int[:, ::1] codes, const int[:, ::1] nodes, const Py_ssize_t[::1] roots,
    const double[:, ::1] values,
):
    """For each row, the sum of the values of the nodes where it ends. Trees lie end to end."""
    result = np.zeros((codes.shape[0], values.shape[1]))
    cdef double[:, ::1] out = result
    cdef Walk walk = Walk(
        &codes[0, 0], codes.shape[1], &nodes[0, 0], &roots[0], roots.shape[0], &values[0, 0],
        values.shape[1], &out[0, 0],
    )
    run_parallel(walk_task, &walk, codes.shape[0], 40 * roots.shape[0], 0)
    return result
