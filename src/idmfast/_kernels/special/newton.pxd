# Newton's method for the root of a rising function, kept within a bracket. The caller owns the
# loop, and so its test of convergence and what becomes of a search that is out of steps:
#
#     search = newton_from(guess, low, high, most_steps)
#     while can_step(&search):
#         error, slope = ...  # at search.x
#         if fabs(error) < tolerance:
#             return search.x - error / slope
#         take_step(&search, error, -error / slope)
#     return give_up("the search for ...")

from libc.math cimport fabs, isfinite

cdef enum:
    # A handful of steps is usual, but far from the root they can crawl. So from here on, every
    # other one halves the bracket.
    CRAWLING_FROM = 20

ctypedef struct Newton:
    double x
    double low, high  # either may be infinite
    double resolution  # the bracket cannot judge a shorter step; 0 unless the caller sets it
    int steps, most_steps

cdef inline Newton newton_from(double x, double low, double high, int most_steps) noexcept nogil:
    return Newton(x=x, low=low, high=high, resolution=0, steps=0, most_steps=most_steps)

cdef inline bint can_step(const Newton* search) noexcept nogil:
    """False once the steps have run out, or one has failed with no finite bracket to halve."""
    return search.steps < search.most_steps and isfinite(search.x)

cdef inline bint has_closed(const Newton* search) noexcept nogil:
    return search.high - search.low < search.resolution

cdef inline double take_step(Newton* search, double error, double step) noexcept nogil:
    """Narrows the bracket by the sign of the function's value, and moves x by `step`, or else to
    the middle. Returns the step taken.
    """
    if error < 0:
        search.low = search.x
    else:
        search.high = search.x
    cdef double middle = 0.5 * (search.low + search.high)
    cdef bint is_crawling = search.steps >= CRAWLING_FROM and search.steps % 2 and isfinite(middle)
    if not fabs(step) < search.resolution:
        if is_crawling or not search.low < search.x + step < search.high:
            step = middle - search.x
    search.x += step
    search.steps += 1
    return step

cdef inline double halley_step(double newton_step, double bend) noexcept nogil:
    """It cubes the error, given bend = f'' / f'. Far from the root Newton's own step is safer."""
    cdef double change = newton_step * bend
    return newton_step / (1 + 0.5 * change) if fabs(change) < 1 else newton_step
