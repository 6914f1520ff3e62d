"""Numbers Python objects by their keys."""


cdef inline object item_of(labels, Py_ssize_t i):
    """Of a list, which may have shrunk meanwhile, or of a contiguous object array."""
    if type(labels) is list:
        return <object>PyList_GetItem(labels, i)
    cdef void* item = (<void**>cnp.PyArray_DATA(<cnp.ndarray>labels))[i]
    return None if item == NULL else <object>item


cdef inline bint is_nan(label) except -1:
    return type(label) is float and label != label


cdef bint is_unambiguous(label) except -1:
    """Whether all such values that Python takes as equal to it have its key."""
    if type(label) is str or type(label) is int or type(label) is bool or label is None:
        return True
    if type(label) is tuple:
        for part in <tuple>label:
            if not is_unambiguous(part):
                return False
        return True
    if PyDateTime_CheckExact(label):
        return datetime_tzinfo(label) is None
    return label == label if type(label) is float else PyDate_CheckExact(label)


def number_objects(labels):
    """The codes of a list or a contiguous object array, and its labels by first appearance.

    What is missing gets -1.
    """
    cdef Py_ssize_t i, count, start = 0, size = len(labels)
    cdef CodeWriter writer = CodeWriter(size)
    cdef int32_t codes[BLOCK]
    cdef dict seen = {}, aliases = {}
    cdef list distinct = []
    cdef PyObject* found
    while start < size:
        count = min(size - start, <Py_ssize_t>BLOCK)
        for i in range(count):
            PyErr_CheckSignals()
            label = item_of(labels, start + i)
            # A key is costly to make, so a label that Python hashes as it should is its own alias.
            alias = label if is_unambiguous(label) else (Clock, label_key(label))
            found = PyDict_GetItemWithError(aliases, alias)
            if found == NULL:
                key = label_key(label)
                if key is not None and key not in seen:
                    seen[key] = len(distinct)
                    distinct.append(label)
                codes[i] = aliases[alias] = seen.get(key, ABSENT)
            else:
                codes[i] = <object>found
        writer.write(codes, count, len(seen))
        start += count
    return writer.array, distinct
