"""Finds a single label, in whichever of the tables holds its list."""


cdef class Finder:
    """Finds one label in a list of them, if that needs no conversion."""

    def __init__(self, index):
        """`index` is a TextTable, a KeyTable of int64, a dict, or the length of 0, 1, 2, ..."""
        self.index = index

    cdef Py_ssize_t find(self, label) except -3:
        """Its position, ABSENT if it surely is, or UNSURE."""
        cdef PyObject* found
        cdef long long number
        cdef int overflow
        if type(self.index) is TextTable:
            return (<TextTable>self.index).number_of(label, ONLY_FIND)
        if type(self.index) is dict:
            if type(label) not in (str, int, tuple):
                return UNSURE
            try:
                found = PyDict_GetItemWithError(self.index, label)
            except TypeError:  # a tuple with something unhashable
                return UNSURE
            return UNSURE if found == NULL else <Py_ssize_t><object>found
        if type(label) is not int:
            return UNSURE
        number = PyLong_AsLongLongAndOverflow(label, &overflow)
        if overflow:
            return ABSENT
        if type(self.index) is int:
            return number if 0 <= number < <Py_ssize_t>self.index else ABSENT
        return code_of(&(<KeyTable>self.index).index, <char*>&number)
