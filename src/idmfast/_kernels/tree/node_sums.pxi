"""The count under each node of a Structure (structure.pxi), and the bounds on each branch."""

ctypedef struct BranchQuery:
    Row sums
    double s


cdef void node_sums_item(Item* item) noexcept nogil:
    cdef const Links* links = <Links*>item.context
    cdef Row leaf_counts = (<Row*>item.inputs)[0]
    cdef double* sums = only_output(item)
    cdef double* errors = take(item.scratch, links.size)  # what rounding has left out of each sum
    cdef Py_ssize_t i, node, parent
    cdef DoubleDouble total
    memset(sums, 0, links.size * sizeof(double))
    memset(errors, 0, links.size * sizeof(double))
    for i in range(leaf_counts.size):
        sums[links.leaves[column_at(leaf_counts, i)]] = leaf_counts.values[i]
    for i in range(links.size - 1):
        node = links.upwards[i]
        parent = links.parents[node]
        total = exact_sum(sums[parent], sums[node])
        sums[parent] = total.high
        if total.low or errors[node]:
            errors[parent] += total.low + errors[node]
    for node in range(links.size):
        sums[node] += errors[node]


cdef void branch_bounds_item(Item* item) noexcept nogil:
    cdef const Links* links = <Links*>item.context
    cdef const BranchQuery* query = <BranchQuery*>item.inputs
    cdef const BoundsOut* out = <BoundsOut*>item.outputs
    cdef const double* sums = query.sums.values
    cdef Py_ssize_t node
    cdef Bounds bounds
    for node in range(links.size):
        bounds = Bounds(1, 1)
        if not links.only_child[node]:
            bounds = next_bounds(sums[node], sums[links.parents[node]], query.s)
        out.lower[node], out.upper[node] = bounds.lower, bounds.upper
