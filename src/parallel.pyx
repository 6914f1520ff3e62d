"""Shares a loop among threads.

Threads are started afresh for each call: a pool, or GNU OpenMP, would hang in a forked child.
Items are independent, so results cannot depend on who computes them.
"""

import os

from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree, PyMem_RawMalloc
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
    PyThread_start_new_thread,
    PyThread_type_lock,
)

cdef double KEEP_GIL_NS = 5e3  # shorter than this, handing the GIL over costs more than it frees
cdef double THREAD_NS = 3e5  # the least work that repays starting a thread
cdef double SLICE_NS = 1e7  # the most work between two looks for Ctrl-C

# The limits of the open `threads` blocks, in the order of entry.
limits = {}

ctypedef struct Queue:
    Task task
    void* job
    Py_ssize_t taken
    Py_ssize_t items
    Py_ssize_t slice_size
    bint failed
    PyThread_type_lock lock

ctypedef struct Worker:
    Queue* queue
    double* scratch
    PyThread_type_lock running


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


cdef void close(Queue* queue, bint failed) noexcept nogil:
    PyThread_acquire_lock(queue.lock, WAIT_LOCK)
    queue.taken = queue.items
    queue.failed |= failed
    PyThread_release_lock(queue.lock)


cdef bint run_next_slice(Worker* worker) noexcept nogil:
    cdef Queue* queue = worker.queue
    PyThread_acquire_lock(queue.lock, WAIT_LOCK)
    cdef Py_ssize_t start = queue.taken
    cdef Py_ssize_t stop = min(start + queue.slice_size, queue.items)
    queue.taken = stop
    PyThread_release_lock(queue.lock)
    if start < stop and queue.task(queue.job, start, stop, worker.scratch):
        close(queue, True)
    return stop < queue.items


cdef void help_out(void* worker) noexcept nogil:
    while run_next_slice(<Worker*>worker):
        pass
    PyThread_release_lock((<Worker*>worker).running)


cdef int start_helper(Worker* worker) except -1:
    worker.running = PyThread_allocate_lock()
    if worker.running == NULL:
        raise MemoryError
    PyThread_acquire_lock(worker.running, WAIT_LOCK)
    if <long>PyThread_start_new_thread(help_out, worker) == -1:
        PyThread_release_lock(worker.running)  # the other threads take its share
    return 0


cdef int lead(Worker* worker, double slice_ns) except -1:
    """Work on the calling thread, and let Python see signals now and then."""
    cdef bint more = True
    cdef double spent
    while more:
        spent = 0
        with nogil:
            while more and spent < 5 * SLICE_NS:
                more = run_next_slice(worker)
                spent += slice_ns
        PyErr_CheckSignals()
    return 0


cdef bint run_parallel(
    Task task, void* job, Py_ssize_t items, double item_ns, Py_ssize_t scratch_size
) except -1:
    """Run `task` over all items, each of which takes about `item_ns`. True means bad input."""
    cdef double work_ns = items * item_ns
    if items == 0:
        return False
    if work_ns < KEEP_GIL_NS and scratch_size == 0:
        return task(job, 0, items, NULL)

    cdef Py_ssize_t i, count = 1
    if work_ns >= 2 * THREAD_NS and items > 1:
        count = <Py_ssize_t>min(<double>thread_count(), work_ns / THREAD_NS, <double>items)
    cdef double slice_ns = max(item_ns, min(SLICE_NS, work_ns / (4 * count)))
    cdef Queue queue = Queue(
        task, job, 0, items, <Py_ssize_t>(slice_ns / item_ns), False, PyThread_allocate_lock()
    )
    if queue.lock == NULL:
        raise MemoryError
    cdef Worker* workers = <Worker*>PyMem_RawCalloc(count, sizeof(Worker))
    if workers == NULL:
        PyThread_free_lock(queue.lock)
        raise MemoryError
    try:
        for i in range(count):
            workers[i].queue = &queue
            workers[i].scratch = <double*>PyMem_RawMalloc(scratch_size * sizeof(double))
            if workers[i].scratch == NULL:
                raise MemoryError
            if i > 0:
                start_helper(workers + i)
        lead(workers, slice_ns)
    finally:
        close(&queue, False)
        for i in range(count):
            if workers[i].running != NULL:
                with nogil:
                    PyThread_acquire_lock(workers[i].running, WAIT_LOCK)
                PyThread_release_lock(workers[i].running)
                PyThread_free_lock(workers[i].running)
            PyMem_RawFree(workers[i].scratch)
        PyMem_RawFree(workers)
        PyThread_free_lock(queue.lock)
    return queue.failed
