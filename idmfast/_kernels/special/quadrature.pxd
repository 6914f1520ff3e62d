from idmfast._kernels.special.search cimport Function

cdef enum:
    MAX_PANELS = 400

ctypedef struct Panel:
    double low
    double high
    double value
    double error

cdef Panel kronrod(Function f, void* context, double low, double high) noexcept nogil
cdef double integrate(
    Function f, void* context, const double* cuts, int cut_count, double relative, double absolute
) noexcept nogil

cdef inline int add_cut(double* cuts, int count, double at) noexcept nogil:
    """In order, if it is new and lies between the first cut and the last. Returns their number."""
    cdef int i, place = 0
    while place < count and cuts[place] < at:
        place += 1
    if not 0 < place < count or cuts[place] == at:
        return count
    for i in range(count, place, -1):
        cuts[i] = cuts[i - 1]
    cuts[place] = at
    return count + 1
