ctypedef double (*Function)(double x, void* context) noexcept nogil

cdef double find_root(
    Function f, void* context, double low, double high, double tolerance
) noexcept nogil

ctypedef struct Search:
    int points  # of the first, even grid; from 3 to 65
    double tolerance  # in the argument, as a share of its range
    double enough  # a value at which to stop

cdef double find_peak(
    Function f, void* context, double low, double high, Search search
) noexcept nogil
