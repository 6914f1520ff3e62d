"""Numbers and finds labels that only Python can hash, by a dict."""


cdef inline object item_of(labels, Py_ssize_t i):
    """Of a list, which may have shrunk meanwhile, or of a contiguous object array."""
    if type(labels) is list:
        return <object>PyList_GetItem(labels, i)
    cdef void* item = (<void**>cnp.PyArray_DATA(<cnp.ndarray>labels))[i]
    return None if item == NULL else <object>item


cdef inline bint is_nan(label) except -1:
    return type(label) is float and label != label


def number_objects(labels):
    """The codes of a list or a contiguous object array, and its labels by first appearance."""
    cdef Py_ssize_t i, count, start = 0, size = len(labels)
    cdef CodeWriter writer = CodeWriter(size)
    cdef int32_t codes[BLOCK]
    cdef dict seen = {}
    cdef PyObject* found
    while start < size:
        count = min(size - start, <Py_ssize_t>BLOCK)
        for i in range(count):
            PyErr_CheckSignals()
            label = item_of(labels, start + i)
            if is_nan(label):
                label = None  # every NaN would be a key of its own
            found = PyDict_GetItemWithError(seen, label)
            codes[i] = seen.setdefault(label, len(seen)) if found == NULL else <object>found
        writer.write(codes, count, len(seen))
        start += count
    return writer.array, list(seen)


def find_objects(dict positions, list labels):
    cdef cnp.ndarray codes = np.empty(len(labels), np.intp)
    cdef Py_ssize_t* code = <Py_ssize_t*>codes.data
    cdef PyObject* found
    cdef Py_ssize_t i
    for i in range(len(codes)):
        PyErr_CheckSignals()
        found = PyDict_GetItemWithError(positions, labels[i])
        code[i] = ABSENT if found == NULL else <Py_ssize_t><object>found
    return codes
