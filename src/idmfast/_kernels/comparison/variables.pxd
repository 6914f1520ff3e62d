from libc.math cimport INFINITY, exp, fabs, log

from idmfast._kernels.runtime.batch cimport Bounds
from idmfast._kernels.special.distributions cimport Beta, Share
from idmfast._kernels.special.search cimport Series

cdef enum:
    TABLE_PIECES = 120
    MARKS = 9

ctypedef struct Piece:
    double start, stop
    Series series

ctypedef struct Table:
    int count
    double slack  # how far the cdf may be off, if the pieces ran out; else 0
    Bounds end_slopes
    double marks[MARKS]
    Piece pieces[TABLE_PIECES]

# One distribution of a bounded number. A place is where a value lies within the span, as a `Share`
# or in log-odds. If the span has no width it is a point mass.
ctypedef struct Variable:
    Bounds span
    Beta beta  # of the place, unless there is a table
    const Table* table

# What the bounds on a quantity rest on: its least and its greatest member in stochastic order.
ctypedef struct Members:
    Variable least, greatest
    Bounds support  # no member reaches its ends, unless they are one

cdef enum End:
    LEAST
    GREATEST

ctypedef Share (*Tails)(Share place, void* context) noexcept nogil


cdef class MemberList:
    cdef Members* members
    cdef Table* tables  # two for each, if any
    cdef readonly Py_ssize_t size
    cdef list held


cdef Variable beta_variable(Beta beta) noexcept nogil
cdef void tabulate(
    Table* table, End end, Tails tails, void* context, double centre, double spread
) noexcept nogil
cdef Share tails_of(const Variable* variable, Share place) noexcept nogil
cdef double mark_of(const Variable* variable, int number) noexcept nogil

cdef inline double last_log_odds() noexcept nogil:
    return 690

cdef inline bint is_point(const Variable* variable) noexcept nogil:
    return variable.span.lower == variable.span.upper

cdef inline double slack_of(const Variable* variable) noexcept nogil:
    return 0 if variable.table == NULL else variable.table.slack

cdef inline Share place_at(double log_odds) noexcept nogil:
    cdef double odds = exp(-fabs(log_odds)), larger = 1 / (1 + odds)
    return Share(odds * larger, larger) if log_odds < 0 else Share(larger, odds * larger)

cdef inline double log_odds_of(Share place) noexcept nogil:
    if place.x > 0 and place.y > 0:
        return log(place.x) - log(place.y)
    return INFINITY if place.x > 0 else -INFINITY

cdef inline double centre_in(const Variable* variable) noexcept nogil:
    return mark_of(variable, MARKS // 2)

cdef inline double spread_in(const Variable* variable) noexcept nogil:
    """About one deviation, in log-odds."""
    return (mark_of(variable, MARKS // 2 + 1) - mark_of(variable, MARKS // 2 - 1)) / 4
