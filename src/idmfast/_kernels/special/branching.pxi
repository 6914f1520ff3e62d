"""Best-first branch and bound over a box. It is deterministic, and valid whenever it stops."""

# A box is its parent's with one side moved, so it takes constant space.
ctypedef struct Box:
    Py_ssize_t parent
    bint is_upper_half
    Relaxation relaxed

ctypedef struct Tree:
    Box* boxes
    Py_ssize_t box_count
    Py_ssize_t* heap  # the open boxes, lowest bound first
    Py_ssize_t open_count


cdef inline Py_ssize_t doubles_in_box() noexcept nogil:
    return sizeof(Box) // sizeof(double) + 1


cdef Py_ssize_t branching_scratch(Py_ssize_t variables, Py_ssize_t steps) noexcept nogil:
    return 2 * variables + (2 * steps + 1) * (doubles_in_box() + 1)


cdef inline double bound_at(const Tree* tree, Py_ssize_t place) noexcept nogil:
    return tree.boxes[tree.heap[place]].relaxed.bound


cdef void push(Tree* tree, Box box) noexcept nogil:
    cdef Py_ssize_t place = tree.open_count
    while place and bound_at(tree, (place - 1) // 2) > box.relaxed.bound:
        tree.heap[place] = tree.heap[(place - 1) // 2]
        place = (place - 1) // 2
    tree.boxes[tree.box_count], tree.heap[place] = box, tree.box_count
    tree.box_count += 1
    tree.open_count += 1


cdef Py_ssize_t pop(Tree* tree) noexcept nogil:
    cdef Py_ssize_t lowest = tree.heap[0], place = 0, child = 1
    tree.open_count -= 1
    while child < tree.open_count:
        if child + 1 < tree.open_count and bound_at(tree, child + 1) < bound_at(tree, child):
            child += 1
        if bound_at(tree, child) >= bound_at(tree, tree.open_count):
            break
        tree.heap[place] = tree.heap[child]
        place, child = child, 2 * child + 1
    tree.heap[place] = tree.heap[tree.open_count]
    return lowest


cdef void lay_out(const Tree* tree, Box box, double* low, double* high) noexcept nogil:
    """Narrow the whole range to this box."""
    cdef Relaxation* cut
    while box.parent >= 0:
        cut = &tree.boxes[box.parent].relaxed
        if box.is_upper_half:
            low[cut.variable] = max(low[cut.variable], cut.split)
        else:
            high[cut.variable] = min(high[cut.variable], cut.split)
        box = tree.boxes[box.parent]


cdef Minimum branch_and_bound(
    Relax relax, void* context, Py_ssize_t variables, double top, Minimum known, double tolerance,
    Py_ssize_t steps, double* scratch,
) noexcept nogil:
    """Minimise over variables in [0, top], until the gap is within `tolerance` or steps run out."""
    cdef Arena space = Arena(scratch)
    cdef double* low = take(&space, variables)
    cdef double* high = take(&space, variables)
    cdef Box* boxes = <Box*>take(&space, (2 * steps + 1) * doubles_in_box())
    cdef Py_ssize_t* heap = <Py_ssize_t*>take(&space, 2 * steps + 1)
    cdef Tree tree = Tree(boxes=boxes, box_count=0, heap=heap, open_count=0)
    cdef Box box
    cdef Py_ssize_t i, half, parent = -1
    while True:
        for half in range(1 if parent < 0 else 2):
            for i in range(variables):
                low[i], high[i] = 0, top
            box.parent, box.is_upper_half = parent, half
            lay_out(&tree, box, low, high)
            box.relaxed = relax(low, high, context)
            box.relaxed.bound = max(box.relaxed.bound, known.bound)
            known.attained = min(known.attained, box.relaxed.attained)
            push(&tree, box)
        parent = pop(&tree)
        known.bound = min(boxes[parent].relaxed.bound, known.attained)
        if (
            known.attained - known.bound <= tolerance or boxes[parent].relaxed.variable < 0
            or tree.box_count > 2 * steps - 1 or stopping()
        ):
            return known
