# Hands out a thread's scratch space as arrays, so that no kernel computes offsets into it.

ctypedef struct Arena:
    double* free

cdef inline double* take(Arena* arena, Py_ssize_t count) noexcept nogil:
    """The next `count` doubles. The caller has asked for enough space in all."""
    arena.free += count
    return arena.free - count
