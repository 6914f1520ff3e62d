"""Passes over a tree that is given by its parent array. None recurses: a tree may be a chain."""

ctypedef struct Links:
    Py_ssize_t size
    const Py_ssize_t* parents
    const Py_ssize_t* upwards  # the nodes, each before its parent
    const Py_ssize_t* leaves
    Py_ssize_t leaf_count
    const unsigned char* only_child  # true of the root too


cdef inline Py_ssize_t* indices(cnp.ndarray array) noexcept:
    return <Py_ssize_t*>array.data


cdef class Structure:
    """The shape of a tree with one root. If `on_cycle` is a node, it is no tree and is unusable."""

    cdef Links links
    cdef cnp.ndarray upwards
    cdef readonly cnp.ndarray parents, leaves, only_child
    cdef readonly object on_cycle

    def __init__(self, parents):
        self.parents = np.array(parents, np.intp)
        cdef Py_ssize_t start, node, done = 0, size = len(parents)
        children = np.bincount(self.parents + 1, minlength=size + 1)
        self.leaves = np.flatnonzero(children[1:] == 0)
        self.only_child = children[self.parents + 1] == 1
        self.upwards = np.empty(size, np.intp)
        cdef Py_ssize_t* waiting = indices(children) + 1
        cdef Py_ssize_t* upwards = indices(self.upwards)
        self.links = Links(
            size=size, parents=indices(self.parents), upwards=upwards, leaves=indices(self.leaves),
            leaf_count=len(self.leaves), only_child=<unsigned char*>self.only_child.data,
        )
        with nogil:
            # In decreasing order where the tree allows it, which is kind to the cache.
            for start in range(size - 1, -1, -1):
                node = start
                while node >= start and waiting[node] == 0:
                    upwards[done], waiting[node] = node, -1
                    done += 1
                    node = self.links.parents[node]
                    waiting[node] -= 1
        self.on_cycle = int(np.argmax(children[1:] > 0)) if done < size else None

    def trunk(self):
        """The nodes that hold every leaf: the root, and its line of only children."""
        cdef Py_ssize_t i = self.links.size - 1
        while i >= 0 and self.links.only_child[self.links.upwards[i]]:
            i -= 1
        return self.upwards[i + 1:]

    def depth_first(self, listed):
        """Each node's place in depth-first order, and the number of nodes in its subtree.

        Siblings come as in `listed`, which has every node but the root.
        """
        cdef list held = []
        cdef const Py_ssize_t* siblings = <Py_ssize_t*>contents(listed, cnp.NPY_INTP, held)
        cdef const Py_ssize_t* parents = self.links.parents
        cdef Py_ssize_t i, node, size = self.links.size
        cdef cnp.ndarray result = np.zeros(size, np.intp)
        cdef cnp.ndarray size_array = np.ones(size, np.intp), taken_array = np.ones(size, np.intp)
        cdef Py_ssize_t* places = indices(result)
        cdef Py_ssize_t* sizes = indices(size_array)
        cdef Py_ssize_t* taken = indices(taken_array)  # places given out in each subtree
        with nogil:
            for i in range(size - 1):
                node = self.links.upwards[i]
                sizes[parents[node]] += sizes[node]
            for i in range(size - 1):
                node = siblings[i]
                places[node] = taken[parents[node]]
                taken[parents[node]] += sizes[node]
            for i in range(size - 2, -1, -1):
                node = self.links.upwards[i]
                places[node] += places[parents[node]]
        return result, size_array

    def node_sums(self, leaf_rows):
        cdef Batch batch = Batch((leaf_rows,), (), (self.links.size,))
        batch.context, batch.scratch = &self.links, self.links.size
        return batch.by_items(sums_item, 8 * self.links.size)

    def branch_bounds(self, sums, s):
        cdef Batch batch = Batch((sums,), (s,), (self.links.size, self.links.size))
        batch.context = &self.links
        return batch.by_items(branch_item, 5 * self.links.size)

    def sample(self, sums, shape, rng):
        """Chances of the leaves, as products of independent draws among siblings."""
        shape = (*shape, *sums.shape)
        drawn = arrays.gammas(sums + 1, shape, rng), arrays.exponentials(shape, rng)
        cdef Batch batch = Batch((sums, *drawn), (), (self.links.leaf_count,))
        batch.context, batch.scratch = &self.links, 3 * self.links.size
        return batch.by_items(draw_item, 30 * self.links.size)


cdef void sums_item(Item* item) noexcept nogil:
    cdef const Links* links = <Links*>item.context
    cdef Row row = item.rows[0]
    cdef double* sums = item.out[0]
    cdef double* errors = item.old_scratch
    cdef Py_ssize_t i, node, parent
    cdef DoubleDouble total
    memset(sums, 0, links.size * sizeof(double))
    memset(errors, 0, links.size * sizeof(double))
    for i in range(row.size):
        sums[links.leaves[column_at(row, i)]] = row.values[i]
    for i in range(links.size - 1):
        node = links.upwards[i]
        parent = links.parents[node]
        total = exact_sum(sums[parent], sums[node])
        sums[parent] = total.high
        if total.low or errors[node]:
            errors[parent] += total.low + errors[node]
    for node in range(links.size):
        sums[node] += errors[node]


cdef void branch_item(Item* item) noexcept nogil:
    cdef const Links* links = <Links*>item.context
    cdef const double* sums = item.rows[0].values
    cdef Py_ssize_t node
    cdef Bounds bounds
    for node in range(links.size):
        bounds = Bounds(1, 1)
        if not links.only_child[node]:
            bounds = next_bounds(sums[node], sums[links.parents[node]], item.numbers[0])
        item.out[0][node], item.out[1][node] = bounds.lower, bounds.upper


cdef void draw_item(Item* item) noexcept nogil:
    """In scaled logarithms, as for the flat Dirichlet, so that tiny strengths give no NaN."""
    cdef const Links* links = <Links*>item.context
    cdef const double* strengths = item.rows[0].values
    cdef Py_ssize_t i, node, parent, size = links.size
    cdef Arena space = Arena(item.old_scratch)
    cdef double* chances = take(&space, size)
    cdef double* tops = take(&space, size)
    cdef double* totals = take(&space, size)
    cdef double scale
    for node in range(size):
        chances[node], tops[node], totals[node] = 0, -INFINITY, 0
    for node in range(size):
        parent = links.parents[node]
        if parent >= 0 and strengths[node] > 0:
            scale = min(strengths[parent], 1.0)
            chances[node] = (
                scale * log(item.rows[1].values[node])
                - item.rows[2].values[node] * (scale / strengths[node])
            )
            tops[parent] = max(tops[parent], chances[node])
    for node in range(size):
        parent = links.parents[node]
        if parent >= 0 and strengths[node] > 0:
            chances[node] = exp((chances[node] - tops[parent]) / min(strengths[parent], 1.0))
            totals[parent] += chances[node]
    chances[links.upwards[size - 1]] = 1
    for i in range(size - 2, -1, -1):
        node = links.upwards[i]
        if chances[node]:
            chances[node] *= chances[links.parents[node]] / totals[links.parents[node]]
    for i in range(links.leaf_count):
        item.out[0][i] = chances[links.leaves[i]]


cdef bint is_plain_path(path) except -1:
    if type(path) is not tuple and type(path) is not list:
        return False
    for step in path:
        if type(step) is not str and type(step) is not int:
            return False
    return True


def number_prefixes(paths, tidy):
    """Every prefix of the paths, by first appearance; and each one's parent.

    ``tidy(path, position)`` makes a tuple of labels from any path that is not plain text or ints.
    """
    cdef dict numbers = {(): 0}
    cdef list parents = [-1]
    cdef tuple path
    cdef Py_ssize_t known, depth, position
    for position, given in enumerate(paths):
        path = tuple(given) if is_plain_path(given) else tidy(given, position)
        PyErr_CheckSignals()
        known = len(path)
        while path[:known] not in numbers:
            known -= 1
        parent = numbers[path[:known]]
        for depth in range(known + 1, len(path) + 1):
            parents.append(parent)
            parent = numbers[path[:depth]] = len(parents) - 1
    return list(numbers), np.array(parents, np.intp)
