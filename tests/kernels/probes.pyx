# cython: language_level=3
# distutils: extra_compile_args = -O0
# distutils: define_macros = IDMFAST_SANITIZE=0
"""Python entries to the numerical routines that only other kernels call."""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint64_t

from idmfast._kernels.runtime.batch cimport (
    Mark, Scratch, give_back, mark, run_parallel, take_items,
)
from idmfast._kernels.runtime.heap cimport Heap, Ranked, pop, push, replace_first
from idmfast._kernels.runtime.sorting cimport sort_keys
from idmfast._kernels.special cimport newton, search

MAX_PANELS = search.MAX_PANELS


# An exception in a callback is unraisable, which pytest turns into a failure.
cdef double call_function(double x, void* function) noexcept with gil:
    return (<object>function)(x)


def find_root(f, double low, double high, double tolerance):
    return search.find_root(call_function, <void*>f, low, high, tolerance)


def newton_root(f, double x, double low, double high, int most_steps):
    """`f` gives its value and its slope. None if the steps run out."""
    cdef newton.Newton state = newton.newton_from(x, low, high, most_steps)
    while newton.can_step(&state):
        value, slope = f(state.x)
        if abs(value) < 1e-14:
            return state.x
        newton.take_step(&state, value, -value / slope if slope else NAN)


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
    run_parallel(call_on_items, <void*>f, items, item_ns)


cdef search.Relaxation call_relax(double* low, double* high, void* problem) noexcept with gil:
    relax, variables = <object>problem
    found = relax([low[i] for i in range(variables)], [high[i] for i in range(variables)])
    return search.Relaxation(
        bound=found.bound, attained=found.attained, variable=found.variable, split=found.split
    )


cdef class ThreadScratch:
    """Valid while the callback that was given it runs. Its `take` must not run out of memory."""

    cdef Scratch* scratch
    cdef Mark marked

    def take(self, size_t count, size_t item_size):
        """The array's address."""
        return <size_t>take_items(self.scratch, count, item_size)

    def mark(self):
        self.marked = mark(self.scratch)

    def give_back(self):
        give_back(self.scratch, self.marked)


cdef void lend(void* f, Scratch* scratch) noexcept with gil:
    cdef ThreadScratch lent = ThreadScratch()
    lent.scratch = scratch
    (<object>f)(lent)


cdef bint lend_scratch(void* f, Py_ssize_t start, Py_ssize_t stop, Scratch* own) noexcept nogil:
    lend(f, own)
    return False


def call_with_scratch(f):
    run_parallel(lend_scratch, <void*>f, 1, 1)


def branch_and_bound(
    relax, Py_ssize_t variables, *, double top, double tolerance, Py_ssize_t steps,
    double bound=-INFINITY, double attained=INFINITY,
):
    """The bound and the value attained. `relax` takes the lists of a box's low and high ends."""
    cdef search.Minimum known = search.Minimum(bound=bound, attained=attained)
    problem, results = (relax, variables), []

    def minimise(ThreadScratch lent):
        cdef search.Minimum found = search.branch_and_bound(
            call_relax, <void*>problem, variables, top, known, tolerance, steps, lent.scratch
        )
        results.append((found.bound, found.attained))

    call_with_scratch(minimise)
    return results.pop()


cdef bint take_doubles(void* count, Py_ssize_t start, Py_ssize_t stop, Scratch* own) noexcept nogil:
    take_items(own, (<size_t*>count)[0], sizeof(double))
    return False


def take_in_loop(size_t count, Py_ssize_t items, double item_ns):
    run_parallel(take_doubles, &count, items, item_ns)


def through_heap(entries, replacements):
    """Pushes all (key, item) entries, lets each replacement oust the first, and pops the rest."""
    cdef unsigned char[::1] space = bytearray(len(entries) * sizeof(Ranked))
    cdef Heap heap = Heap(entries=<Ranked*>&space[0], count=0)
    for key, item in entries:
        push(&heap, Ranked(key=key, item=item))
    for key, item in replacements:
        replace_first(&heap, Ranked(key=key, item=item))
    popped = [pop(&heap) for _ in entries]
    return [(entry["key"], entry["item"]) for entry in popped]


def sort_in_place(uint64_t[::1] keys, int low_bit):
    cdef uint64_t[::1] spare = keys.copy()
    sort_keys(&keys[0], len(keys), low_bit, &spare[0])
