"""Shares a loop among threads, shows its progress, and stops it on Ctrl-C.

Threads are started afresh for each call: a pool, or GNU OpenMP, would hang in a forked child.
Items are independent, so results cannot depend on who computes them.
"""

import os

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree, PyMem_RawMalloc
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_release_lock,
    PyThread_start_new_thread,
    PyThread_tss_create,
    PyThread_type_lock,
)
from cpython.time cimport monotonic

from idmfast._progress import Progress

cdef extern from "pythread.h" nogil:
    bint PyThread_acquire_lock_timed(PyThread_type_lock lock, long long microseconds, int _)
    void PyThread_free_lock(PyThread_type_lock lock)
    void* PyThread_tss_get(Py_tss_t* key)
    int PyThread_tss_set(Py_tss_t* key, void* value)

cdef double KEEP_GIL_NS = 5e3  # shorter than this, handing the GIL over costs more than it frees
cdef double THREAD_NS = 3e5  # the least work that repays starting a thread
cdef double SLICE_NS = 1e6  # the most work that a thread takes at a time
cdef double LOOK_SECONDS = 0.05  # between two looks for Ctrl-C

# The limits of the open `threads` blocks, in the order of entry.
limits = {}

ctypedef struct Queue:
    Task task
    void* job
    void* call
    Py_ssize_t taken, done, items, slice_size
    bint failed  # on bad input
    bint stopped  # on an exception
    PyThread_type_lock lock

ctypedef struct Worker:
    Queue* queue
    double* scratch
    double next_look  # 0 for a helper: only the calling thread can see signals
    PyThread_type_lock running

cdef Py_tss_t current_worker
if PyThread_tss_create(&current_worker):
    raise MemoryError


@cython.final
cdef class Call:
    """The Python objects of one running loop."""

    cdef object what, progress, error


def thread_count():
    """How many threads a large call would use now."""
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    asked = list(limits.values())
    if asked:
        return min(asked[-1], cores)
    setting = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(int(setting) or cores, cores) if setting.isdecimal() else cores


cdef void stop(error) noexcept:
    cdef Queue* queue = (<Worker*>PyThread_tss_get(&current_worker)).queue
    if not queue.stopped:
        (<Call>queue.call).error, queue.stopped = error, True


cdef void look(Queue* queue) noexcept with gil:
    cdef Call call = <Call>queue.call
    try:
        PyErr_CheckSignals()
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
        look(worker.queue)
    return worker.queue.stopped


cdef void work(Worker* worker) noexcept nogil:
    cdef Queue* queue = worker.queue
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
        failed = queue.task(queue.job, start, end, worker.scratch)


cdef void help_out(void* worker) noexcept nogil:
    PyThread_tss_set(&current_worker, worker)
    work(<Worker*>worker)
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
    workers.next_look = monotonic() + LOOK_SECONDS
    for i in range(1, count):
        start_helper(workers + i)
    with nogil:
        work(workers)
        for i in range(1, count):
            join_helper(workers + i)
    PyThread_tss_set(&current_worker, outer)


cdef bint run_parallel(
    Task task, void* job, Py_ssize_t items, double item_ns, Py_ssize_t scratch_size,
    bint serial=False, str what="idmfast",
) except -1:
    cdef double work_ns = items * item_ns
    if items == 0:
        return False
    if work_ns < KEEP_GIL_NS and scratch_size == 0:
        return task(job, 0, items, NULL)

    cdef Py_ssize_t i, count = 1
    if work_ns >= 2 * THREAD_NS and items > 1 and not serial:
        count = <Py_ssize_t>min(<double>thread_count(), work_ns / THREAD_NS, <double>items)
    cdef double slice_ns = max(item_ns, min(SLICE_NS, work_ns / (4 * count)))
    cdef Call call = Call.__new__(Call)
    cdef Queue queue = Queue(
        task, job, <void*>call, 0, 0, items, <Py_ssize_t>(slice_ns / item_ns), False, False,
        PyThread_allocate_lock(),
    )
    cdef Worker* workers = <Worker*>PyMem_RawCalloc(count, sizeof(Worker))
    call.what = what
    try:
        if queue.lock == NULL or workers == NULL:
            raise MemoryError
        for i in range(count):
            workers[i].queue = &queue
            workers[i].scratch = <double*>PyMem_RawMalloc(scratch_size * sizeof(double))
            if workers[i].scratch == NULL:
                raise MemoryError
        lead(workers, count)
    finally:
        for i in range(count if workers != NULL else 0):
            PyMem_RawFree(workers[i].scratch)
        PyMem_RawFree(workers)
        if queue.lock != NULL:
            PyThread_free_lock(queue.lock)
    if call.progress is not None:
        call.progress.close()
    if queue.stopped:
        raise call.error
    return queue.failed


cdef bint call_each(void* job, Py_ssize_t start, Py_ssize_t end, double* _) noexcept with gil:
    function, items = <tuple>job
    try:
        for i in range(start, end):
            items[i] = function(items[i])
    except BaseException as error:
        stop(error)
    return False


def each(function, items, str what):
    """`map` as a list, for a function that spends its time in kernels without the GIL."""
    job = function, list(items)
    run_parallel(<Task>call_each, <void*>job, len(job[1]), SLICE_NS, 0, False, what)
    return job[1]
