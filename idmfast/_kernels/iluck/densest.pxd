from idmfast._kernels.iluck.family cimport Family, Member

# The side of an interval, as the direction in which it is extreme.
cdef enum Side:
    LOWER = -1
    UPPER = 1

cdef double shortest_end(
    const Family* family, Member member, double level, Side side
) noexcept nogil
