"""Numbers that arrive as Python objects, as in an array made from a frame of mixed types."""

cdef object NUMPY_BOOL = np.bool_
cdef tuple OTHER_NUMBERS = (int, float, np.integer, np.floating, Decimal)


def unboxed(cnp.ndarray column):
    """Its doubles, and whether all were booleans; None unless each is a number or missing."""
    values = np.empty(len(column))
    cdef double[::1] out = values
    cdef bint are_booleans = True
    cdef Py_ssize_t i
    for i in range(out.shape[0]):
        cell = cnp.PyArray_GETITEM(column, cnp.PyArray_GETPTR1(column, i))
        if type(cell) is bool or type(cell) is NUMPY_BOOL:
            out[i] = 1 if cell else 0
            continue
        if type(cell) is float:
            out[i] = <double>cell
        elif isinstance(cell, OTHER_NUMBERS) and not cnp.is_timedelta64_object(cell):
            try:
                out[i] = cell
            except (ValueError, OverflowError):
                return None
        elif cell is None or type(cell).__name__ == "NAType":  # pd.NA
            out[i] = NAN
        else:
            return None
        are_booleans &= out[i] != out[i]
    return values, are_booleans
