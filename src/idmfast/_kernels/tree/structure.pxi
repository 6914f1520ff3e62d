"""A tree that is given by its parent array. No pass over it recurses: it may be a chain."""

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
        # Each node's children that are not yet listed, or -1 once it is. Node -1 is above the root.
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
                    upwards[done] = node
                    waiting[node] = -1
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
        batch.context = &self.links
        return batch.by_items(node_sums_item, 8 * self.links.size)

    def branch_bounds(self, sums, s, Py_ssize_t top, nodes):
        """For these nodes of the part under `top`, or for all of the tree if they are None."""
        cdef list held = []
        cdef Branches asked = Branches(&self.links, nodes=NULL, count=self.links.size, top=top)
        if nodes is not None:
            asked.nodes, asked.count = <Py_ssize_t*>contents(nodes, cnp.NPY_INTP, held), len(nodes)
        cdef Batch batch = Batch((sums,), (s,), (asked.count, asked.count))
        batch.context = &asked
        return batch.by_items(branch_bounds_item, 5 * asked.count)

    def sample(self, sums, shape, rng):
        """Chances of the leaves, as products of independent draws among siblings."""
        shape = (*shape, *sums.shape)
        drawn = arrays.gammas(sums + 1, shape, rng), arrays.exponentials(shape, rng)
        cdef Batch batch = Batch((sums, *drawn), (), (self.links.leaf_count,))
        batch.context = &self.links
        return batch.by_items(draw_item, 30 * self.links.size)
