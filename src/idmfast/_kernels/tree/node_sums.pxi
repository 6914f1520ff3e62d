"""The count under each node of a Structure (structure.pxi), and the bounds on each branch."""

ctypedef struct BranchQuery:
    Row sums
    double s

ctypedef struct Branches:
    const Links* links
    const Py_ssize_t* nodes  # those asked about; NULL for all
    Py_ssize_t count
    Py_ssize_t top  # of the part that they lie in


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
    cdef Branches asked = (<Branches*>item.context)[0]
    cdef const BranchQuery* query = <BranchQuery*>item.inputs
    cdef const BoundsOut* out = <BoundsOut*>item.outputs
    cdef const double* sums = query.sums.values
    cdef Py_ssize_t i, node
    cdef Bounds bounds
    for i in range(asked.count):
        node = asked.nodes[i] if asked.nodes else i
        bounds = Bounds(1, 1)
        if not asked.links.only_child[node] and node != asked.top:
            bounds = next_bounds(sums[node], sums[asked.links.parents[node]], query.s)
        out.lower[i], out.upper[i] = bounds.lower, bounds.upper
