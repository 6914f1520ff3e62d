"""Best-first branch and bound over a box. It is deterministic, and valid whenever it stops."""

# A box is its parent's with one side moved, so it takes constant space.
ctypedef struct Box:
    Py_ssize_t parent  # -1 for the whole range
    bint is_upper_half
    Relaxation relaxed


cdef void lay_out(const Box* boxes, Box box, double* low, double* high) noexcept nogil:
    """Narrow the whole range to this box."""
    cdef const Relaxation* cut
    while box.parent >= 0:
        cut = &boxes[box.parent].relaxed
        if box.is_upper_half:
            low[cut.variable] = max(low[cut.variable], cut.split)
        else:
            high[cut.variable] = min(high[cut.variable], cut.split)
        box = boxes[box.parent]


cdef Minimum branch_and_bound(
    Relax relax, void* context, Py_ssize_t variables, double top, Minimum known, double tolerance,
    Py_ssize_t steps, Scratch* scratch,
) noexcept nogil:
    """Minimise over variables in [0, top], until the gap is within `tolerance` or steps run out."""
    cdef Mark before = mark(scratch)
    cdef Py_ssize_t most_boxes = 2 * steps + 1
    cdef double* low = take(scratch, variables)
    cdef double* high = take(scratch, variables)
    cdef Box* boxes = <Box*>take_items(scratch, most_boxes, sizeof(Box))
    cdef Heap open_boxes = Heap(<Ranked*>take_items(scratch, steps + 1, sizeof(Ranked)), count=0)
    cdef Box box
    cdef Py_ssize_t i, half, count = 0, parent = -1
    while True:
        for half in range(1 if parent < 0 else 2):  # the whole range, or a box's two halves
            for i in range(variables):
                low[i], high[i] = 0, top
            box.parent, box.is_upper_half = parent, half == 1
            lay_out(boxes, box, low, high)
            box.relaxed = relax(low, high, context)
            box.relaxed.bound = max(box.relaxed.bound, known.bound)
            known.attained = min(known.attained, box.relaxed.attained)
            boxes[count] = box
            push(&open_boxes, Ranked(key=box.relaxed.bound, item=count))
            count += 1
        parent = pop(&open_boxes).item
        known.bound = min(boxes[parent].relaxed.bound, known.attained)
        if (
            known.attained - known.bound <= tolerance or boxes[parent].relaxed.variable < 0
            or count == most_boxes or stopping()
        ):
            give_back(scratch, before)
            return known
