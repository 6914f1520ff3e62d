# For a search at its cap that has no outer bound to give. The running loop stops, and raises an
# error that names `search`. The result is NaN, which is all that a caller of the C API gets.
cdef double give_up(const char* search) noexcept nogil

# For run_parallel: where this thread's searches are to leave their name if they give up. Returns
# the place before, which must be put back.
cdef const char** report_to(const char** unfinished) noexcept nogil
cdef int refuse_unfinished(const char* search) except -1
