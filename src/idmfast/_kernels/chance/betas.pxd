from idmfast._kernels.runtime.batch cimport Bounds
from idmfast._kernels.special.distributions cimport Beta, Share, Tail

# The first operands of every query about one event.
ctypedef struct EventCounts:
    double inside, outside, s

# The chance of one event, from the counts inside and outside it, lies between two Betas.
ctypedef struct Chance:
    Beta low  # s outside the event
    Beta high  # s inside it
    bint precise  # s = 0: one distribution, in which a zero parameter is a true point mass

ctypedef struct Span:
    Share start
    Share end

cdef Chance chance_of(double inside, double outside, double s) noexcept nogil
cdef Bounds tail_bounds(const Chance* chance, Share point, Tail tail) noexcept nogil
cdef Bounds quantile_bounds(const Chance* chance, Share low_tails, Share high_tails) noexcept nogil
cdef Bounds span_of(Share start, Share end) noexcept nogil
cdef Span span_around_mode(Beta beta, double level, int exponent) noexcept nogil

cdef inline Chance chance_given(EventCounts counts) noexcept nogil:
    return chance_of(counts.inside, counts.outside, counts.s)
