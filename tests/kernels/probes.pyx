# cython: language_level=3
# distutils: extra_compile_args = -O0
# distutils: define_macros = IDMFAST_SANITIZE=0
"""Python entries to the numerical routines that only other kernels call."""

from libc.math cimport INFINITY, NAN
from libc.stdlib cimport free, malloc

from idmfast._kernels.runtime.batch cimport Scratch, run_parallel
from idmfast._kernels.special cimport search

MAX_PANELS = search.MAX_PANELS
cdef double GUARD = -12345.0
cdef Py_ssize_t GUARD_COUNT = 64


# An exception in a callback is unraisable, which pytest turns into a failure.
cdef double call_function(double x, void* function) noexcept with gil:
    return (<object>function)(x)


def find_root(f, double low, double high, double tolerance):
    return search.find_root(call_function, <void*>f, low, high, tolerance)


def find_peak(
    f, double low, double high, *, double spacing, double likely=NAN, double tolerance=1e-6,
    double absolute=1e-12, double relative=0, double enough=INFINITY,
):
    cdef search.PeakSearch settings = search.PeakSearch(
        spacing=spacing, likely=likely, tolerance=tolerance, absolute=absolute, relative=relative,
        enough=enough,
    )
    return search.find_peak(call_function, <void*>f, low, high, settings)


def kronrod(f, double low, double high):
    """The panel, as a dict."""
    return search.kronrod(call_function, <void*>f, low, high)


def integrate(f, cuts, *, double relative=0, double absolute=0):
    cdef double places[search.MAX_PANELS + 1]
    assert len(cuts) <= MAX_PANELS + 1
    for i, cut in enumerate(cuts):
        places[i] = cut
    return search.integrate(call_function, <void*>f, places, len(cuts), relative, absolute)


cdef bint call_on_items(void* f, Py_ssize_t start, Py_ssize_t stop, Scratch* _) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(start, stop):
        call_function(i, f)
    return False


def run_loop(f, Py_ssize_t items, double item_ns):
    run_parallel(call_on_items, <void*>f, items, item_ns, 0)


cdef search.Relaxation call_relax(double* low, double* high, void* problem) noexcept with gil:
    relax, variables = <object>problem
    found = relax([low[i] for i in range(variables)], [high[i] for i in range(variables)])
    return search.Relaxation(
        bound=found.bound, attained=found.attained, variable=found.variable, split=found.split
    )


def branch_and_bound(
    relax, Py_ssize_t variables, *, double top, double tolerance, Py_ssize_t steps,
    double bound=-INFINITY, double attained=INFINITY,
):
    """The bound and the value attained. `relax` takes the lists of a box's low and high ends."""
    cdef Py_ssize_t i, size = search.branching_scratch(variables, steps)
    cdef search.Minimum found, known = search.Minimum(bound=bound, attained=attained)
    cdef double* scratch = <double*>malloc((size + GUARD_COUNT) * sizeof(double))
    if scratch == NULL:
        raise MemoryError
    problem = relax, variables
    try:
        for i in range(size + GUARD_COUNT):
            scratch[i] = GUARD
        found = search.branch_and_bound(
            call_relax, <void*>problem, variables, top, known, tolerance, steps, scratch
        )
        for i in range(size, size + GUARD_COUNT):
            assert scratch[i] == GUARD, "the search wrote beyond the scratch that it asked for"
    finally:
        free(scratch)
    return found.bound, found.attained
