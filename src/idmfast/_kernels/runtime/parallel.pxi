"""Shares a loop among threads, shows its progress, and stops it on Ctrl-C.

Threads are started afresh for each call: a pool, or GNU OpenMP, would hang in a forked child.
Items are independent, so results cannot depend on who computes them.

While Python exits, it ends any daemon thread that asks for the GIL, and that thread's stack is
reused. A kernel's job lies on its caller's stack, so only the main thread may take the GIL while
helpers run. Any other caller leaves the progress bar to a helper.
"""

cdef extern from "Python.h" nogil:
    bint Py_IsInitialized()

cdef extern from "pythread.h" nogil:
    bint PyThread_acquire_lock_timed(PyThread_type_lock lock, long long microseconds, int _)
    void PyThread_free_lock(PyThread_type_lock lock)
    void* PyThread_tss_get(Py_tss_t* key)
    int PyThread_tss_set(Py_tss_t* key, void* value)

cdef double KEEP_GIL_NS = 5e3  # shorter than this, handing the GIL over costs more than it frees
cdef double THREAD_NS = 3e5  # the least work that repays starting a thread
cdef double SLICE_NS = 1e6  # the most work that a thread takes at a time
cdef double LOOK_SECONDS = 0.05  # between two looks for Ctrl-C

cdef object thread_count = None
cdef object Progress = None

ctypedef struct Queue:
    Task task
    void* job
    void* call
    Py_ssize_t taken, done, items, slice_size
    bint failed  # on bad input
    bint stopped  # on an exception
    bint is_out_of_memory
    const char* unfinished  # the name of a search that gave up
    PyThread_type_lock lock

ctypedef struct Worker:
    Queue* queue
    double next_look  # 0 unless this is the one thread that looks for Ctrl-C
    PyThread_type_lock running

cdef Py_tss_t current_worker
if PyThread_tss_create(&current_worker):
    raise MemoryError


@cython.final
cdef class Call:
    """One running loop. It is on the heap, which outlives a caller that dies inside `each`."""

    cdef Queue queue
    cdef object what, progress, error


def configure(count_threads, progress_class):
    """Say how many threads a large call may use, and how it shows its progress.

    The class is built from the number of items and their name, and has `reach` and `close`.
    Until this is called, loops run on one thread and show nothing.
    """
    global thread_count, Progress
    thread_count, Progress = count_threads, progress_class


cdef void stop(error) noexcept:
    cdef Queue* queue = (<Worker*>PyThread_tss_get(&current_worker)).queue
    cdef Call call = <Call>queue.call
    with cython.critical_section(call):
        if not queue.stopped:
            call.error, queue.stopped = error, True


cdef void look(Queue* queue) noexcept with gil:
    cdef Call call = <Call>queue.call
    try:
        PyErr_CheckSignals()
        if Progress is not None:
            call.progress = call.progress or Progress(queue.items, call.what)
            call.progress.reach(queue.done)
    except BaseException as error:
        stop(error)


cdef bint stopping() noexcept nogil:
    cdef Worker* worker = <Worker*>PyThread_tss_get(&current_worker)
    if worker == NULL:
        return False
    if worker.next_look and monotonic() > worker.next_look:
        worker.next_look = monotonic() + LOOK_SECONDS
        if Py_IsInitialized():
            look(worker.queue)
    cdef const Queue* queue = worker.queue
    return queue.stopped or queue.is_out_of_memory or queue.unfinished != NULL


cdef void take_slices(void* context, Scratch* scratch) noexcept nogil:
    cdef Queue* queue = <Queue*>context
    cdef Mark empty = mark(scratch)
    cdef Py_ssize_t start = 0, end = 0
    cdef bint failed = False
    while True:
        PyThread_acquire_lock(queue.lock, WAIT_LOCK)
        queue.done += end - start
        queue.failed |= failed
        start = queue.items if queue.failed else queue.taken
        end = queue.taken = min(start + queue.slice_size, queue.items)
        PyThread_release_lock(queue.lock)
        if start == end or stopping():
            return
        failed = queue.task(queue.job, start, end, scratch)
        give_back(scratch, empty)


cdef void take_all(void* context, Scratch* scratch) noexcept nogil:
    cdef Queue* queue = <Queue*>context
    queue.failed = queue.task(queue.job, 0, queue.items, scratch)


cdef void work(Queue* queue, ScratchUser how) noexcept nogil:
    cdef const char** outer = report_to(&queue.unfinished)
    if not with_scratch(how, queue):
        queue.is_out_of_memory = True
    report_to(outer)


cdef void help_out(void* worker) noexcept nogil:
    PyThread_tss_set(&current_worker, worker)
    work((<Worker*>worker).queue, take_slices)
    PyThread_release_lock((<Worker*>worker).running)


cdef void start_helper(Worker* worker) noexcept:
    """If that fails, the other threads take its share."""
    worker.running = PyThread_allocate_lock()
    if worker.running != NULL:
        PyThread_acquire_lock(worker.running, WAIT_LOCK)
        if <long>PyThread_start_new_thread(help_out, worker) == -1:
            PyThread_release_lock(worker.running)


cdef void join_helper(Worker* worker) noexcept nogil:
    if worker.running != NULL:
        while not PyThread_acquire_lock_timed(worker.running, <long long>(1e6 * LOOK_SECONDS), 0):
            stopping()
        PyThread_release_lock(worker.running)
        PyThread_free_lock(worker.running)


cdef void lead(Worker* workers, Py_ssize_t count) noexcept:
    cdef void* outer = PyThread_tss_get(&current_worker)  # a callback may run a loop of its own
    cdef Py_ssize_t i
    PyThread_tss_set(&current_worker, workers)
    for i in range(1, count):
        start_helper(workers + i)
    with nogil:
        work(workers.queue, take_slices)
        for i in range(1, count):
            join_helper(workers + i)
    PyThread_tss_set(&current_worker, outer)


cdef bint outcome(const Queue* queue) except -1:
    if queue.is_out_of_memory:
        raise MemoryError
    return queue.failed or refuse_unfinished(queue.unfinished)


cdef bint run_parallel(
    Task task, void* job, Py_ssize_t items, double item_ns, bint serial=False, str what="idmfast",
) except -1:
    cdef double work_ns = items * item_ns
    if items == 0:
        return False
    cdef Queue whole = Queue(
        task=task, job=job, call=NULL, taken=0, done=0, items=items, slice_size=items, failed=False,
        stopped=False, is_out_of_memory=False, unfinished=NULL, lock=NULL,
    )
    if work_ns < KEEP_GIL_NS:
        work(&whole, take_all)
        return outcome(&whole)

    cdef Py_ssize_t i, count = 1
    if work_ns >= 2 * THREAD_NS and items > 1 and not serial and thread_count is not None:
        count = <Py_ssize_t>min(<double>thread_count(), work_ns / THREAD_NS, <double>items)
    cdef double slice_ns = max(item_ns, min(SLICE_NS, work_ns / (4 * count)))
    cdef Call call = Call.__new__(Call)
    cdef Queue* queue = &call.queue
    cdef bint caller_looks = count == 1 or threading.current_thread() is threading.main_thread()
    call.what = what
    queue[0] = whole
    queue.call, queue.lock = <void*>call, PyThread_allocate_lock()
    queue.slice_size = <Py_ssize_t>(slice_ns / item_ns)
    cdef Worker* workers = <Worker*>PyMem_RawCalloc(count, sizeof(Worker))
    try:
        if queue.lock == NULL or workers == NULL:
            raise MemoryError
        for i in range(count):
            workers[i].queue = queue
        workers[0 if caller_looks else 1].next_look = monotonic() + LOOK_SECONDS
        lead(workers, count)
    finally:
        PyMem_RawFree(workers)
        if queue.lock != NULL:
            PyThread_free_lock(queue.lock)
    if call.progress is not None:
        call.progress.close()
    if queue.stopped:
        raise call.error
    return outcome(queue)


cdef void call_function(void* job, Py_ssize_t start, Py_ssize_t end) noexcept with gil:
    function, items, context = <tuple>job
    try:
        for i in range(start, end):
            items[i] = context.copy().run(function, items[i])
    except BaseException as error:
        stop(error)


cdef bint call_each(void* job, Py_ssize_t start, Py_ssize_t end, Scratch* _) noexcept nogil:
    if Py_IsInitialized():
        call_function(job, start, end)
    return False


def each(function, items, str what):
    """`map` as a list, for a function that spends its time in kernels without the GIL.

    In every thread it sees the caller's context variables, such as a limit on threads.
    """
    job = function, list(items), copy_context()
    run_parallel(call_each, <void*>job, len(job[1]), SLICE_NS, False, what)
    return job[1]
