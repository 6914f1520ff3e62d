"""Writes the column of codes that every way of numbering labels gives."""


cdef inline void narrow(const int32_t* codes, Py_ssize_t count, integer* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = <integer>codes[i]


@cython.final
cdef class CodeWriter:
    """Collects codes in the narrowest type that holds them."""

    cdef cnp.ndarray array
    cdef Py_ssize_t written

    def __init__(self, Py_ssize_t size):
        self.array = np.empty(size, np.int8)

    cdef int write(self, const int32_t* codes, Py_ssize_t count, Py_ssize_t labels) except -1:
        """The next codes, each of which is -1 or below `labels`."""
        if labels >= 2**31 - BLOCK:
            raise ValueError("there are more than 2^31 distinct labels")
        cdef int width = 1 if labels <= 2**7 else 2 if labels <= 2**15 else 4
        if width > cnp.PyArray_ITEMSIZE(self.array):
            wider = np.empty(len(self.array), f"i{width}")
            wider[:self.written] = self.array[:self.written]
            self.array = wider
        if width == 1:
            narrow(codes, count, <int8_t*>self.array.data + self.written)
        elif width == 2:
            narrow(codes, count, <int16_t*>self.array.data + self.written)
        else:
            narrow(codes, count, <int32_t*>self.array.data + self.written)
        self.written += count
        return PyErr_CheckSignals()
