"""What the searches ask of a conjugate family: the distribution of the mean parameter, by member.

built_in.pyx has a subclass for each family, and custom.pyx one that calls a user's.
"""

from libc.math cimport INFINITY, NAN, exp, fabs

from idmfast._kernels.runtime.batch cimport ordered
from idmfast._kernels.special.search cimport find_root

ctypedef struct Coverage:
    void* family
    Member member
    double level


cdef double widening(double split, void* context) noexcept nogil:
    """Has the sign of the derivative of an interval's width."""
    cdef const Coverage* coverage = <Coverage*>context
    cdef Bounds span = (<FamilyKernel>coverage.family).span_at(
        coverage.member, coverage.level, split
    )
    return (<FamilyKernel>coverage.family).log_density_ratio(coverage.member, span)


cdef class FamilyKernel:
    def __cinit__(self):
        self.extreme_on_edges, self.zero_is_sure = True, True
        self.shortest_spacing = 1.0 / 12  # it turns sharply where a J shape ends

    cdef Share tails(self, Member member, double u) noexcept nogil:
        """The probabilities of at most a finite u, and of more."""
        return Share(NAN, NAN)

    cdef Bounds quantile(self, Member member, Share tails) noexcept nogil:
        """The point with these probabilities below and above, rounded down and up."""
        return Bounds(NAN, NAN)

    cdef double variance(self, Member member) noexcept nogil:
        return NAN

    cdef Share prediction(self, Member member, double size, double tau) noexcept nogil:
        """The tails of the statistic of a next sample, for a positive size and a finite tau."""
        return Share(NAN, NAN)

    cdef double log_density_ratio(self, Member member, Bounds span) noexcept nogil:
        """The log of the density at the start of a span over that at its end."""
        return NAN

    cdef double shortest_end(self, Member member, double level, Side side) noexcept nogil:
        """The outermost end among the shortest intervals. This one is for a single inner mode."""
        cdef Coverage coverage = Coverage(family=<void*>self, member=member, level=level)
        cdef double split = find_root(widening, &coverage, -LAST_SPLIT, LAST_SPLIT, 1e-11)
        if fabs(split) >= LAST_SPLIT:
            split *= INFINITY
        return end_of(self.span_at(member, level, split), side)

    cdef double end_of_j_shape(self, double y, double tau, double size, Side side) noexcept nogil:
        """The n0 at which a mode leaves an edge, up to which a shortest interval may touch it."""
        return NAN

    cdef Bounds span_at(self, Member member, double level, double split) noexcept nogil:
        cdef double below = (1 - level) / (1 + exp(-split)), above = (1 - level) / (1 + exp(split))
        return ordered(
            self.quantile(member, Share(below, 1 - below)).lower,
            self.quantile(member, Share(1 - above, above)).upper,
        )
