"""Broadcasts the operands of a kernel, allocates its outputs, and runs it over the batch."""

# From this cost on, looking for Ctrl-C before each item takes under 1% of the time.
cdef double SLOW_ITEM_NS = 5000


cdef class SparseRows:
    """Canonical CSR arrays (intp, intp, float64), usable wherever a kernel takes rows."""

    def __init__(self, starts, columns, values, width):
        self.starts, self.columns, self.values, self.width = starts, columns, values, width


cdef double row_length(rows) except -1:
    """The mean number of stored entries in a row, to estimate work."""
    if isinstance(rows, SparseRows):
        return len(rows.values) / <double>max(len(rows.starts) - 1, 1)
    return last_axis(rows)


cdef void* contents(array, int dtype, list held) except NULL:
    """The data of `array` in C order, which `held` keeps alive."""
    array = cnp.PyArray_FROM_OTF(array, dtype, cnp.NPY_ARRAY_IN_ARRAY)
    held.append(array)
    return cnp.PyArray_DATA(array)


cdef class Batch:
    """The operands of one call.

    `rows` have a last axis of their own and `numbers` do not; the remaining axes broadcast.
    Each of `outputs` is None for a number per member, the length of a row per member, or the
    caller's own array of the full shape. `strided` leaves rows as they lie, for run kernels.
    """

    def __init__(self, tuple rows=(), tuple numbers=(), tuple outputs=(), bint strided=False):
        cdef Plan* plan = &self.plan
        cdef int i, axes
        cdef cnp.npy_intp shape[MAX_AXES + 1]
        cdef int flags = cnp.NPY_ARRAY_ALIGNED | cnp.NPY_ARRAY_ELEMENTSTRIDES
        assert len(rows) + len(numbers) + len(outputs) <= MAX_OPERANDS
        self.held, self.outputs = [], []
        plan.row_count, plan.number_count = len(rows), len(numbers)
        for operand in rows:
            if isinstance(operand, SparseRows):
                plan.sparse[plan.operand_count] = Row(
                    values=<double*>cnp.PyArray_DATA(operand.values),
                    columns=<Py_ssize_t*>cnp.PyArray_DATA(operand.columns), size=0,
                    width=operand.width,
                )
                self.add(operand.starts[:len(operand.starts) - 1], False)
                continue
            array = cnp.PyArray_FROM_OTF(operand, cnp.NPY_DOUBLE, flags)
            if not strided and array.strides[array.ndim - 1] != sizeof(double):
                array = array.copy()
            self.add(array, True)
        for operand in numbers:
            self.add(cnp.PyArray_FROM_OTF(operand, cnp.NPY_DOUBLE, flags), False)

        axes, self.size = plan.axes, 1
        for i in range(axes):
            shape[i] = plan.shape[axes - 1 - i]
            self.size *= shape[i]
        for output in outputs:
            if not cnp.PyArray_Check(output):
                shape[axes] = output or 0
                output = cnp.PyArray_EMPTY(axes + (output is not None), shape, cnp.NPY_DOUBLE, 0)
            self.add(output, cnp.PyArray_NDIM(output) > axes)
            self.outputs.append(output)
        self.merge_axes()

    cdef int add(self, array, bint has_rows) except -1:
        """Enter one operand. The plan numbers its axes from the innermost."""
        cdef Plan* plan = &self.plan
        cdef cnp.npy_intp* shape = cnp.PyArray_DIMS(array)
        cdef cnp.npy_intp* strides = cnp.PyArray_STRIDES(array)
        cdef int axis, own, axes = cnp.PyArray_NDIM(array) - has_rows, index = plan.operand_count
        cdef Py_ssize_t unit = sizeof(double)
        plan.first.operands[index].data = <double*>cnp.PyArray_DATA(array)
        if has_rows:
            plan.first.operands[index].width = shape[axes]
            plan.first.operands[index].stride = strides[axes] // unit
        while plan.axes < axes:
            plan.shape[plan.axes] = 1
            plan.axes += 1
        for axis in range(axes):
            own = axes - 1 - axis
            if shape[own] == 1:
                continue
            if plan.shape[axis] != 1 and plan.shape[axis] != shape[own]:
                raise ValueError(f"shape {array.shape} does not broadcast with the other arguments")
            plan.shape[axis] = shape[own]
            plan.steps[axis][index] = strides[own] // unit
        plan.operand_count += 1
        self.held.append(array)
        return 0

    cdef void merge_axes(self) noexcept:
        """Join the axes that every operand crosses evenly, so that runs are long."""
        cdef Plan* plan = &self.plan
        cdef int axis, i, kept = 0
        cdef bint even
        for axis in range(plan.axes):
            if plan.shape[axis] == 1:
                continue
            even = kept > 0
            for i in range(plan.operand_count):
                even = even and (
                    plan.steps[axis][i] == plan.steps[kept - 1][i] * plan.shape[kept - 1]
                )
            if even:
                plan.shape[kept - 1] *= plan.shape[axis]
                continue
            plan.shape[kept] = plan.shape[axis]
            for i in range(plan.operand_count):
                plan.steps[kept][i] = plan.steps[axis][i]
            kept += 1
        if kept == 0:
            plan.shape[0] = 1
        plan.axes = max(kept, 1)
        for i in range(plan.operand_count):
            plan.first.operands[i].step = plan.steps[0][i]

    cdef bint by_runs(self, RunKernel kernel, double item_ns) except -1:
        """Run the kernel, and say whether it met bad input."""
        self.plan.run_kernel = kernel
        self.plan.first.context = self.context
        self.plan.slow = item_ns >= SLOW_ITEM_NS
        return run_parallel(walk, &self.plan, self.size, max(item_ns, 0.1), self.serial)

    cdef object by_items(self, ItemKernel kernel, double item_ns):
        """Run the kernel, and return the results."""
        self.plan.item_kernel = kernel
        self.by_runs(NULL, item_ns + 3)
        return self.results()

    cdef object results(self):
        """The one output or a tuple of them, with plain floats for arrays without axes."""
        results = [output if output.ndim else float(output) for output in self.outputs]
        return results[0] if len(results) == 1 else tuple(results)


cdef bint walk(void* job, Py_ssize_t start, Py_ssize_t stop, Scratch* scratch) noexcept nogil:
    cdef Plan* plan = <Plan*>job
    cdef Run run = plan.first
    cdef Py_ssize_t position[MAX_AXES]
    cdef Py_ssize_t rest = start
    cdef int axis, i
    cdef Mark empty = mark(scratch)
    run.scratch = scratch
    for axis in range(plan.axes):
        position[axis] = rest % plan.shape[axis]
        rest //= plan.shape[axis]
    while start < stop:
        for i in range(plan.operand_count):
            run.operands[i].data = plan.first.operands[i].data
            for axis in range(plan.axes):
                run.operands[i].data += position[axis] * plan.steps[axis][i]
        run.count = min(plan.shape[0] - position[0], stop - start)
        start += run.count
        if plan.run_kernel == NULL:
            walk_items(plan, &run)
        elif plan.run_kernel(&run):
            return True
        give_back(scratch, empty)
        position[0] = 0
        for axis in range(1, plan.axes):
            position[axis] += 1
            if position[axis] < plan.shape[axis]:
                break
            position[axis] = 0
    return False


cdef inline Row row_of(const Plan* plan, int which, Operand rows, Py_ssize_t member) noexcept nogil:
    """The operand of sparse rows is where each starts."""
    cdef Row row = plan.sparse[which]
    if row.columns == NULL:
        return Row(values=place_in(rows, member), columns=NULL, size=rows.width, width=rows.width)
    cdef const Py_ssize_t* span = <const Py_ssize_t*>place_in(rows, member)
    return Row(row.values + span[0], row.columns + span[0], span[1] - span[0], row.width)


cdef void walk_items(const Plan* plan, const Run* run) noexcept nogil:
    cdef Row[MAX_OPERANDS] rows
    cdef double* numbers = <double*>(rows + plan.row_count)
    cdef double* outputs[MAX_OPERANDS]
    cdef Item item = Item(
        inputs=&rows[0], outputs=&outputs[0], context=run.context, scratch=run.scratch
    )
    cdef Mark empty = mark(run.scratch)
    cdef Py_ssize_t member
    cdef int i, inputs = plan.row_count + plan.number_count
    for member in range(run.count):
        if plan.slow and stopping():
            return
        for i in range(plan.row_count):
            rows[i] = row_of(plan, i, run.operands[i], member)
        for i in range(plan.row_count, inputs):
            numbers[i - plan.row_count] = number_in(run.operands[i], member)
        for i in range(inputs, plan.operand_count):
            outputs[i - inputs] = place_in(run.operands[i], member)
        plan.item_kernel(&item)
        give_back(run.scratch, empty)
