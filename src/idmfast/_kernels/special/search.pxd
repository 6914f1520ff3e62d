from idmfast._kernels.runtime.batch cimport Scratch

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

cdef enum:
    TERMS = 16

# The interpolant of a function's values at the nodes of a range.
ctypedef struct Series:
    double terms[TERMS]

cdef double node_in(double start, double stop, int number) noexcept nogil
cdef Series series_through(const double* values) noexcept nogil
cdef double series_error(const Series* series) noexcept nogil
cdef double series_at(const Series* series, double x) noexcept nogil
cdef double slope_at_end(const Series* series, int sign) noexcept nogil
cdef double integral_against(const Series* weight, const Series* mass) noexcept nogil

# What bounding one box of variables gives.
ctypedef struct Relaxation:
    double bound  # no point of the box is lower
    double attained  # by some point of the whole problem
    Py_ssize_t variable  # to branch on; -1 if none would help
    double split

# May tighten the box in place.
ctypedef Relaxation (*Relax)(double* low, double* high, void* context) noexcept nogil

ctypedef struct Minimum:
    double bound
    double attained

cdef Minimum branch_and_bound(
    Relax relax, void* context, Py_ssize_t variables, double top, Minimum known, double tolerance,
    Py_ssize_t steps, Scratch* scratch,
) noexcept nogil
