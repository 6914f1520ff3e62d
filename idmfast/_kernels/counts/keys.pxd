cdef enum:
    UNSURE = -2


cdef class Finder:
    cdef object index

    cdef Py_ssize_t find(self, label) except -3
