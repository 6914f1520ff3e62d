ctypedef double (*Function)(double x, void* context) noexcept nogil

cdef double find_root(
    Function f, void* context, double low, double high, double tolerance
) noexcept nogil

ctypedef struct PeakSearch:
    double spacing  # the widest step of the first grid
    double likely  # a place that the grid includes; NaN if there is none
    double tolerance  # in the argument, for a blunt peak
    # A peak is sharp while its neighbours are lower by more than absolute + relative * |peak|.
    double absolute
    double relative
    double enough  # a value at which to stop

cdef double find_peak(
    Function f, void* context, double low, double high, PeakSearch search
) noexcept nogil
