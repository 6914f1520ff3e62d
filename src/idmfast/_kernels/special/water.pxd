# Water-filling, which maximises a sum of concave terms under a fixed budget.

cdef inline double water_level(
    double* floors, double* widths, Py_ssize_t count, double volume
) noexcept nogil:
    """The level at which vessels with these floors and widths hold `volume`. Overwrites both.

    Each pass levels the vessels that are left, and drops those above that level (Michelot, 1986).
    It needs no sort, and ends because every pass but the last drops one. The lowest floor is 0.
    """
    cdef double level, filled, width
    cdef Py_ssize_t i, kept
    while True:
        filled, width = 0, 0
        for i in range(count):
            filled += floors[i] * widths[i]
            width += widths[i]
        level, kept = (volume + filled) / width, 0
        for i in range(count):
            floors[kept], widths[kept] = floors[i], widths[i]
            kept += floors[i] <= level
        if kept == count:
            return level
        count = kept
