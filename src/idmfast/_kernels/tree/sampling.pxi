"""Draws the chances of the leaves of a Structure (structure.pxi) from a Dirichlet tree."""

# Each has an entry for every node.
ctypedef struct TreeDraw:
    Row strengths
    Row gammas  # of shape strength + 1
    Row exponentials


cdef void draw_item(Item* item) noexcept nogil:
    """In scaled logarithms, as for the flat Dirichlet, so that tiny strengths give no NaN."""
    cdef const Links* links = <Links*>item.context
    cdef const TreeDraw* draw = <TreeDraw*>item.inputs
    cdef const double* strengths = draw.strengths.values
    cdef double* leaf_chances = only_output(item)
    cdef Py_ssize_t i, node, parent, size = links.size
    # A logarithm at first, then a weight among siblings, and at last the chance itself.
    cdef double* chances = take(item.scratch, size)
    cdef double* tops = take(item.scratch, size)  # the greatest logarithm among a node's children
    cdef double* totals = take(item.scratch, size)
    cdef double scale
    for node in range(size):
        chances[node], tops[node], totals[node] = 0, -INFINITY, 0
    for node in range(size):
        parent = links.parents[node]
        if parent >= 0 and strengths[node] > 0:
            scale = min(strengths[parent], 1.0)
            chances[node] = (
                scale * log(draw.gammas.values[node])
                - draw.exponentials.values[node] * (scale / strengths[node])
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
        leaf_chances[i] = chances[links.leaves[i]]
