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
