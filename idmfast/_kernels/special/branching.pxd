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

cdef Py_ssize_t branching_scratch(Py_ssize_t variables, Py_ssize_t steps) noexcept nogil
cdef Minimum branch_and_bound(
    Relax relax, void* context, Py_ssize_t variables, double top, Minimum known, double tolerance,
    Py_ssize_t steps, double* scratch,
) noexcept nogil
