from idmfast._kernels.runtime.batch cimport Bounds
from idmfast._kernels.special.beta cimport Share
from idmfast._kernels.special.double_double cimport DoubleDouble

# One distribution of the parameter.
ctypedef struct Member:
    DoubleDouble n
    DoubleDouble weighted  # n * y

# An end of an interval, as the direction in which it is extreme.
cdef enum Side:
    LOWER = -1
    UPPER = 1

cdef enum:
    # A split is the log-odds with which 1 - level falls below an interval and above it. Beyond this
    # one, a tail is lost in rounding.
    LAST_SPLIT = 37


cdef class FamilyKernel:
    # Whether every query is monotone, convex or concave in y as its bound needs.
    cdef bint extreme_on_edges
    # Whether y = 0 without data makes the parameter 0 for sure.
    cdef bint zero_is_sure
    # The step in log(n0) that resolves the turns of a shortest interval.
    cdef double shortest_spacing

    cdef Share tails(self, Member member, double u) noexcept nogil
    cdef Bounds quantile(self, Member member, Share tails) noexcept nogil
    cdef double variance(self, Member member) noexcept nogil
    cdef Share prediction(self, Member member, double size, double tau) noexcept nogil
    cdef double log_density_ratio(self, Member member, Bounds span) noexcept nogil
    cdef double shortest_end(self, Member member, double level, Side side) noexcept nogil
    cdef double end_of_j_shape(self, double y, double tau, double size, Side side) noexcept nogil

    cdef Bounds span_at(self, Member member, double level, double split) noexcept nogil


cdef inline double mean_of(Member member) noexcept nogil:
    return member.weighted.high / member.n.high


cdef inline double end_of(Bounds span, Side side) noexcept nogil:
    return span.lower if side == LOWER else span.upper
