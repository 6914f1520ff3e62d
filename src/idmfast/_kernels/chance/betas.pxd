from idmfast._kernels.runtime.batch cimport Bounds, Item
from idmfast._kernels.special.distributions cimport Beta, Share, Tail

# The chance of one event, from the counts inside and outside it, lies between two Betas.
ctypedef struct Chance:
    Beta low  # s outside the event
    Beta high  # s inside it
    bint precise  # s = 0: one distribution, in which a zero parameter is a true point mass

cdef Chance chance_of(double inside, double outside, double s) noexcept nogil
cdef Bounds tail_bounds(const Chance* chance, Share point, Tail tail) noexcept nogil
cdef Bounds quantile_bounds(const Chance* chance, Share low_tails, Share high_tails) noexcept nogil

cdef Bounds span_of(Share start, Share end) noexcept nogil

cdef inline Chance chance_in(const Item* item) noexcept nogil:
    return chance_of(item.numbers[0], item.numbers[1], item.numbers[2])

ctypedef struct Span:
    Share start
    Share end


cdef Span span_around_mode(Beta beta, double level, int exponent) noexcept nogil
