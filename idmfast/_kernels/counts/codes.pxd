cimport numpy as cnp
from cpython.list cimport PyList_GetItem
from libc.stdint cimport int32_t

cdef enum:
    BLOCK = 512  # rows that pass through a kernel's own buffers at a time


cdef inline object item_of(labels, Py_ssize_t i):
    """Of a list, which may have shrunk meanwhile, or of a contiguous object array."""
    if type(labels) is list:
        return <object>PyList_GetItem(labels, i)
    cdef void* item = (<void**>cnp.PyArray_DATA(<cnp.ndarray>labels))[i]
    return None if item == NULL else <object>item


cdef class CodeWriter:
    cdef readonly cnp.ndarray array
    cdef Py_ssize_t written

    cdef int write(self, const int32_t* codes, Py_ssize_t count, Py_ssize_t labels) except -1


cdef class Codes:
    cdef cnp.ndarray raw
    cdef const char* data
    cdef Py_ssize_t stride, itemsize, base, slots
    cdef bint is_signed
    cdef readonly bint has_strayed  # whether it has met an entry outside its slots
    cdef readonly Py_ssize_t size
    cdef const Py_ssize_t[::1] places

    cdef void load_slots(self, Py_ssize_t start, Py_ssize_t count, Py_ssize_t* out) noexcept nogil
    cdef void load(self, Py_ssize_t start, Py_ssize_t count, Py_ssize_t* out) noexcept nogil
