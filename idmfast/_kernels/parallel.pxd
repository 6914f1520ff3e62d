# Handles items start..stop-1. `scratch` belongs to the calling thread. True means bad input.
ctypedef bint (*Task)(void* job, Py_ssize_t start, Py_ssize_t stop, double* scratch) noexcept nogil

cdef bint run_parallel(
    Task task, void* job, Py_ssize_t items, double item_ns, Py_ssize_t scratch_size
) except -1
