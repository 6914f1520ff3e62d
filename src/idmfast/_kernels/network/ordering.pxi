"""Which nodes a query needs, and the order in which to sum them out.

The order is greedy: next comes the node that adds the least weight of new links between its
neighbours, and among those the one with the smallest potential.
"""

# A case has a code for each node: its state, or one of these.
cpdef enum Observation:
    UNOBSERVED = -1
    SEVERAL = -2  # it is known to be in a set of states

# The nodes that are not observed in one state, and whose tables have any of them in common.
ctypedef struct Part:
    List nodes  # with the observed ones whose tables belong here
    List hidden

# Past so many cells the links are not counted. It would be slow, and the potential is hopeless.
cdef double HOPELESS = 1e12
cdef Py_ssize_t MANY_NEIGHBOURS = 64

ctypedef struct Graph:
    Pool* pool
    List* near  # this and the rest are by hidden node
    double* states
    int* children  # how many still hold it back
    int* versions  # of its entry in the heap; -1 once it is gone
    Py_ssize_t* marks
    Py_ssize_t stamp
    Heap heap
    bint counts_cells  # in place of the new links
    double* biases  # factors on the costs


cdef inline int find_root(int* leaders, int node) noexcept nogil:
    while leaders[node] != node:
        leaders[node] = leaders[leaders[node]]
        node = leaders[node]
    return node


cdef int divide(
    Pool* pool, const Network* network, int target, const int* case, Part* near, Part* apart
) except -1 nogil:
    """The ancestors of the target and the evidence: those that bear on the target, and the others.

    An observed node tells its children all, so its links to them are cut.
    """
    cdef int* leaders = ints(pool, network.nodes)  # -1 for a node that is no ancestor
    cdef List pending = List(NULL, 0, 0)
    cdef const Table* table
    cdef Py_ssize_t i
    cdef int node, parent, root
    for node in range(network.nodes):
        leaders[node] = -1
        if node == target or case[node] != Observation.UNOBSERVED:
            leaders[node] = node
            append(pool, &pending, node)
    while pending.count:
        pending.count -= 1
        node = pending.items[pending.count]
        table = network.tables + node
        for i in range(table.parent_count):
            parent = table.parents[i]
            if leaders[parent] < 0:
                leaders[parent] = parent
                append(pool, &pending, parent)
            if case[parent] < 0:
                root = find_root(leaders, parent)
                leaders[root] = find_root(leaders, node)
    cdef Part* part
    near[0] = apart[0] = Part(List(NULL, 0, 0), List(NULL, 0, 0))
    root = find_root(leaders, target)
    for node in range(network.nodes):
        if leaders[node] >= 0:
            part = near if find_root(leaders, node) == root else apart
            append(pool, &part.nodes, node)
            if case[node] < 0:
                append(pool, &part.hidden, node)
    return 0


cdef inline void mark(Graph* graph, const List* nodes) noexcept nogil:
    cdef Py_ssize_t i
    graph.stamp += 1
    for i in range(nodes.count):
        graph.marks[nodes.items[i]] = graph.stamp


cdef inline bint holds(const List* nodes, int node) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(nodes.count):
        if nodes.items[i] == node:
            return True
    return False


cdef inline bint are_linked(const Graph* graph, int one, int other) noexcept nogil:
    if graph.near[one].count < graph.near[other].count:
        return holds(graph.near + one, other)
    return holds(graph.near + other, one)


cdef Py_ssize_t link_all(Graph* graph, const List* nodes) except -1 nogil:
    """Returns how many links are new."""
    cdef Py_ssize_t i, j, count = 0
    for i in range(nodes.count):
        for j in range(i):
            if not are_linked(graph, nodes.items[i], nodes.items[j]):
                append(graph.pool, graph.near + nodes.items[i], nodes.items[j])
                append(graph.pool, graph.near + nodes.items[j], nodes.items[i])
                count += 1
    return count


cdef inline double cells_of(const Graph* graph, int node) noexcept nogil:
    cdef double cells = graph.states[node]
    cdef Py_ssize_t i
    if graph.near[node].count > MANY_NEIGHBOURS:
        return 1e30 * graph.near[node].count
    for i in range(graph.near[node].count):
        cells *= graph.states[graph.near[node].items[i]]
    return min(cells, 1e30)


cdef int offer(Graph* graph, int node) except -1 nogil:
    """Puts it in the heap at its present cost, unless it has to wait."""
    if graph.children[node] or graph.versions[node] < 0:
        return 0
    cdef const List* near = graph.near + node
    cdef double cells = cells_of(graph, node), fill = 0
    cdef Py_ssize_t i, j
    for i in range(1, near.count if cells < HOPELESS else 0):
        if graph.near[near.items[i]].count <= MANY_NEIGHBOURS:
            mark(graph, graph.near + near.items[i])
            for j in range(i):
                if graph.marks[near.items[j]] != graph.stamp:
                    fill += graph.states[near.items[i]] * graph.states[near.items[j]]
        else:
            for j in range(i):
                if not are_linked(graph, near.items[i], near.items[j]):
                    fill += graph.states[near.items[i]] * graph.states[near.items[j]]
    graph.versions[node] += 1
    cdef double cost = (
        fill + cells / (cells + 1e4) if cells < HOPELESS and not graph.counts_cells else cells
    )
    return push(
        graph.pool, &graph.heap, Ranked(cost * graph.biases[node], node, graph.versions[node])
    )


cdef int eliminate(Graph* graph, int node, List* touched) except -1 nogil:
    """Links its neighbours, and lists the nodes whose cost may have changed."""
    cdef List near = graph.near[node]
    cdef List* theirs
    cdef Py_ssize_t i, j
    graph.versions[node], touched.count = -1, 0
    for i in range(near.count):
        theirs, j = graph.near + near.items[i], 0
        while theirs.items[j] != node:
            j += 1
        theirs.count -= 1
        theirs.items[j] = theirs.items[theirs.count]
        append(graph.pool, touched, near.items[i])
    if not link_all(graph, &near):
        return 0
    mark(graph, &near)
    for i in range(near.count):
        theirs = graph.near + near.items[i]
        for j in range(theirs.count if theirs.count <= MANY_NEIGHBOURS else 0):
            if graph.marks[theirs.items[j]] != graph.stamp:
                graph.marks[theirs.items[j]] = graph.stamp
                append(graph.pool, touched, theirs.items[j])
    return 0


cdef int favour_near(Graph* graph, int target, Py_ssize_t count) except -1 nogil:
    """Each link from the target doubles a cost."""
    cdef int* queue = ints(graph.pool, count)
    cdef Py_ssize_t i, head = 0, tail = 1
    cdef int node
    queue[0], graph.biases[target] = target, 1
    while head < tail:
        for i in range(graph.near[queue[head]].count):
            node = graph.near[queue[head]].items[i]
            if not graph.biases[node]:
                graph.biases[node], queue[tail] = min(2 * graph.biases[queue[head]], 1e9), node
                tail += 1
        head += 1
    return 0


cdef double order_hidden(
    Pool* pool, const Network* network, const int* case, const Part* part, int target,
    bint children_first, int variant, int* order,
) except -1 nogil:
    """Returns the cells of all its potentials. Variants other than 0 give other orders.

    A free order keeps the target, if any, to the end, and is given up once it is hopeless. With
    children first, the other variant favours the nodes near the target. That sums out sooner what
    makes the signed potential large, at the price of more cells.
    """
    cdef Py_ssize_t i, k, done = 0, count = part.hidden.count
    cdef int* numbers = ints(pool, network.nodes)
    cdef Graph graph = Graph(
        pool=pool, near=<List*>zeroed(pool, count, sizeof(List)),
        states=<double*>zeroed(pool, count, sizeof(double)),
        children=<int*>zeroed(pool, count, sizeof(int)),
        versions=<int*>zeroed(pool, count, sizeof(int)),
        marks=<Py_ssize_t*>zeroed(pool, count, sizeof(Py_ssize_t)), stamp=0, heap=Heap(NULL, 0, 0),
        counts_cells=variant % 3 == 2, biases=<double*>zeroed(pool, count, sizeof(double)),
    )
    cdef List family = List(NULL, 0, 0)
    cdef const Table* table
    cdef int node, last = -1 if children_first else target
    for i in range(count):
        numbers[part.hidden.items[i]] = i
        graph.states[i] = network.tables[part.hidden.items[i]].first.states
    for i in range(part.nodes.count):
        node, family.count = part.nodes.items[i], 0
        table = network.tables + node
        for k in range(table.parent_count):
            if case[table.parents[k]] < 0:
                append(pool, &family, numbers[table.parents[k]])
                graph.children[numbers[table.parents[k]]] += children_first and case[node] < 0
        if case[node] < 0:
            append(pool, &family, numbers[node])
        link_all(&graph, &family)
    if last >= 0:
        graph.children[numbers[last]], order[count - 1] = 1, last
    if children_first and variant:
        favour_near(&graph, numbers[target], count)
    else:
        for i in range(count):  # by a hash, from 1 to 2
            graph.biases[i] = 1 + (<unsigned int>((i + 1) * 2654435761ULL * variant) >> 22) / 1024.0
    for i in range(count):
        offer(&graph, i)

    cdef Ranked best
    cdef double cells = 0
    while graph.heap.count and (children_first or cells < HOPELESS):
        best = pop(&graph.heap)
        if best.version != graph.versions[best.item]:
            continue
        order[done] = node = part.hidden.items[best.item]
        done, cells = done + 1, cells + cells_of(&graph, best.item)
        eliminate(&graph, best.item, &family)
        table = network.tables + node
        for k in range(table.parent_count if children_first else 0):
            if case[table.parents[k]] < 0:
                graph.children[numbers[table.parents[k]]] -= 1
        for i in range(family.count):
            offer(&graph, family.items[i])
    return cells
