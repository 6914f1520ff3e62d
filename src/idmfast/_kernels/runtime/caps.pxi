"""Turns a search that is out of steps into an exception, from any depth and without the GIL."""

cdef extern from "pythread.h" nogil:
    void* PyThread_tss_get(Py_tss_t* key)
    int PyThread_tss_set(Py_tss_t* key, void* value)

cdef Py_tss_t current_report
if PyThread_tss_create(&current_report):
    raise MemoryError


cdef double give_up(const char* search) noexcept nogil:
    cdef const char** unfinished = <const char**>PyThread_tss_get(&current_report)
    if unfinished != NULL and unfinished[0] == NULL:  # later ones may only follow from the NaN
        unfinished[0] = search
    return NAN


# For run_parallel: where this thread's searches are to leave their name if they give up. Returns
# the place before, which must be put back.
cdef const char** report_to(const char** unfinished) noexcept nogil:
    cdef const char** before = <const char**>PyThread_tss_get(&current_report)
    PyThread_tss_set(&current_report, <void*>unfinished)
    return before


cdef int refuse_unfinished(const char* search) except -1:
    if search != NULL:
        raise ArithmeticError(
            f"{search.decode()} did not converge, so the bounds could be too narrow. "
            "Try a less extreme s or counts, and please report this input"
        )
    return 0
