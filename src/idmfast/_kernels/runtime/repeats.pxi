"""Spares a kernel the members that it has met before, as most are among long-tailed counts.

Each thread keeps a table of recent answers, in which a newcomer replaces whatever had its slot.
Members that are not in it wait until they make a block for the kernel. An answer depends on its
numbers alone, so the results are the same with and without the table.
"""

cdef enum:
    MOST_NUMBERS = 5
    LEAST_MEMBERS = 32  # fewer would not repay the table
    MOST_SLOT_BITS = 14  # a megabyte, most of which a processor's own cache holds
    STRETCH = 512  # members that are looked up before the kernel runs
    # The look-ups cost about an eighth of the cheapest kernel. After a stretch with a smaller share
    # of repeats than that, so many members go straight to the kernel.
    LEAST_REPEATS = STRETCH // 8
    PAUSE = 15 * STRETCH

cdef enum:
    EMPTY = 0
    ANSWERED = -1

ctypedef struct Slot:
    uint64_t key[MOST_NUMBERS]
    Bounds answer
    Py_ssize_t state  # EMPTY, ANSWERED, or 1 + its place in the block

ctypedef struct Job:
    const Plan* plan
    RunKernel run_kernel  # NULL for the plan's item kernel
    void* context
    int number_count
    int slot_bits

# The distinct members that wait for the kernel, and all the members that wait for those.
ctypedef struct Block:
    Py_ssize_t count
    double operands[MOST_NUMBERS + 2][STRETCH]
    Slot* slots[STRETCH]
    Py_ssize_t waiting_count
    Py_ssize_t waiting[STRETCH]
    Py_ssize_t places[STRETCH]


cdef void compute(const Job* job, Run run) noexcept nogil:
    cdef Mark empty = mark(run.scratch)
    run.context = job.context
    if job.run_kernel == NULL:
        walk_items(job.plan, &run)
    else:
        job.run_kernel(&run)
        give_back(run.scratch, empty)


cdef inline void put(const Job* job, const Run* run, Py_ssize_t member, Bounds ends) noexcept nogil:
    put_in(run.operands[job.number_count], member, ends.lower)
    put_in(run.operands[job.number_count + 1], member, ends.upper)


cdef void look_up(const Job* job, const Run* run, Block* block) noexcept nogil:
    """Answers the members that the table knows, and puts the others in the block."""
    cdef uint64_t key[MOST_NUMBERS]
    cdef const double* numbers[MOST_NUMBERS]
    cdef Py_ssize_t steps[MOST_NUMBERS]
    cdef uint64_t mixed, difference
    cdef Py_ssize_t member
    cdef Slot* slots = <Slot*>kept_block(run.scratch, 1 << job.slot_bits, sizeof(Slot))
    cdef Slot* slot
    cdef int i
    for i in range(MOST_NUMBERS):  # a fixed length, filled up with the last number, unrolls
        numbers[i] = run.operands[min(i, job.number_count - 1)].data
        steps[i] = run.operands[min(i, job.number_count - 1)].step
    block.count = block.waiting_count = 0
    for member in range(run.count):
        mixed = difference = 0
        for i in range(MOST_NUMBERS):
            memcpy(key + i, numbers[i] + member * steps[i], sizeof(double))
            mixed = (mixed << 11 | mixed >> 53) + key[i]
        mixed = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15ULL
        slot = slots + (mixed >> (64 - job.slot_bits))
        for i in range(MOST_NUMBERS):
            difference |= slot.key[i] ^ key[i]
        if not difference and slot.state == ANSWERED:
            put(job, run, member, slot.answer)
            continue
        if difference or slot.state == EMPTY:
            for i in range(MOST_NUMBERS):
                slot.key[i] = key[i]
                block.operands[i][block.count] = numbers[i][member * steps[i]]
            block.slots[block.count] = slot
            block.count += 1
            slot.state = block.count
        block.waiting[block.waiting_count] = member
        block.places[block.waiting_count] = slot.state - 1
        block.waiting_count += 1


cdef void answer(const Job* job, const Run* run, Block* block) noexcept nogil:
    cdef const double* lower = block.operands[job.number_count]
    cdef const double* upper = block.operands[job.number_count + 1]
    cdef Py_ssize_t i, place
    cdef Run distinct = run[0]
    distinct.count = block.count
    for i in range(job.number_count + 2):
        distinct.operands[i].data, distinct.operands[i].step = block.operands[i], 1
    compute(job, distinct)
    for place in range(block.count):  # where two had one slot, it holds the key of the later
        block.slots[place].answer = Bounds(lower[place], upper[place])
        block.slots[place].state = ANSWERED
    for i in range(block.waiting_count):
        place = block.places[i]
        put(job, run, block.waiting[i], Bounds(lower[place], upper[place]))


cdef Run next_part(const Job* job, Run* rest, Py_ssize_t most) noexcept nogil:
    """Takes up to so many members off the front of `rest`."""
    cdef Run part = rest[0]
    cdef int i
    part.count = min(most, rest.count)
    rest.count -= part.count
    if rest.count:
        for i in range(job.number_count + 2):
            rest.operands[i].data += part.count * rest.operands[i].step
    return part


cdef bint distinct_run(Run* run) noexcept nogil:
    cdef const Job* job = <Job*>run.context
    cdef Run part, rest = run[0]
    if not job.slot_bits:
        compute(job, rest)
        return False
    cdef Block* block = <Block*>take_items(run.scratch, 1, sizeof(Block))
    while rest.count:
        part = next_part(job, &rest, STRETCH)
        look_up(job, &part, block)
        answer(job, &part, block)
        if part.count - block.count < LEAST_REPEATS:
            compute(job, next_part(job, &rest, PAUSE))
    return False


cdef object by_distinct_runs(Batch batch, RunKernel kernel, double item_ns):
    cdef Job job = Job(
        plan=&batch.plan, run_kernel=kernel, context=batch.context,
        number_count=batch.plan.number_count, slot_bits=0,
    )
    assert job.number_count <= MOST_NUMBERS and len(batch.outputs) == 2
    if batch.size >= LEAST_MEMBERS:
        job.slot_bits = min(int(batch.size).bit_length() - 1, MOST_SLOT_BITS)
    batch.context = &job
    batch.by_runs(distinct_run, item_ns)
    return batch.results()


cdef object by_distinct_items(Batch batch, ItemKernel kernel, double item_ns):
    batch.plan.item_kernel = kernel
    return by_distinct_runs(batch, NULL, item_ns)
