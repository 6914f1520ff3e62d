"""Turns paths of labels into a parent array."""


cdef bint is_plain_path(path) except -1:
    if type(path) is not tuple and type(path) is not list:
        return False
    for step in path:
        if type(step) is not str and type(step) is not int:
            return False
    return True


def number_prefixes(paths, tidy):
    """Every prefix of the paths, by first appearance; and each one's parent.

    ``tidy(path, position)`` makes a tuple of labels from any path that is not plain text or ints.
    """
    cdef dict numbers = {(): 0}
    cdef list parents = [-1]
    cdef tuple path
    cdef Py_ssize_t known, depth, position
    for position, given in enumerate(paths):
        path = tuple(given) if is_plain_path(given) else tidy(given, position)
        PyErr_CheckSignals()
        known = len(path)
        while path[:known] not in numbers:
            known -= 1
        parent = numbers[path[:known]]
        for depth in range(known + 1, len(path) + 1):
            parents.append(parent)
            parent = numbers[path[:depth]] = len(parents) - 1
    return list(numbers), np.array(parents, np.intp)
