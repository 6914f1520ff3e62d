"""What the searches ask of a conjugate family: the distribution of the mean parameter, by member.

built_in.pxi and normal.pxi have a subclass for each family, and custom.pxi one that calls a user's.
"""

# The ranges of y0 and n0, and the statistic and the size of the data: six operands of a kernel.
ctypedef struct PriorBox:
    Bounds y
    Bounds n
    double tau
    double size

# One distribution of the parameter.
ctypedef struct Member:
    DoubleDouble n
    DoubleDouble weighted  # n * y

# The probability below the lower end of a range of quantiles, and both tails at its upper end.
ctypedef struct Levels:
    double below_start
    Share end

# An end of an interval, as the direction in which it is extreme.
cdef enum Side:
    LOWER = -1
    UPPER = 1


cdef inline Member member_at(const PriorBox* box, double n, double y) noexcept nogil:
    return Member(exact_sum(n, box.size), plus(exact_product(n, y), widen(box.tau)))


cdef inline double mean_of(Member member) noexcept nogil:
    return member.weighted.high / member.n.high


cdef inline double end_of(Bounds span, Side side) noexcept nogil:
    return span.lower if side == LOWER else span.upper


cdef inline Bounds exactly(double value) noexcept nogil:
    return Bounds(value, value)


cdef inline double within_reach(double threshold) noexcept nogil:
    """A larger one is beyond every distribution, and this one's product with n is still finite."""
    return min(max(threshold, -1e200), 1e200)


cdef class FamilyKernel:
    # Whether every query is monotone, convex or concave in y as its bound needs.
    cdef bint extreme_on_edges
    # Whether y = 0 without data makes the parameter 0 for sure.
    cdef bint zero_is_sure
    # The step in log(n0) that resolves the turns of a shortest interval, before a bell shape.
    cdef double shortest_spacing
    # The least and the greatest value of the parameter.
    cdef Bounds support

    def __cinit__(self):
        self.extreme_on_edges, self.zero_is_sure = True, True
        self.shortest_spacing = 1.0 / 12  # it turns sharply where a J shape ends
        self.support = Bounds(-INFINITY, INFINITY)

    def exact_tail(self, box, u, bint below):
        """The range over the box by a formula, or None if it must be searched for."""

    def exact_quantiles(self, box, below_start, below_end, above_end):
        """The same for the least quantile and the greatest."""

    def exact_shortest(self, box, level):
        """The same for the union of the shortest intervals."""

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

    cdef double next_quantile(self, Member member, double size, Share tails) noexcept nogil:
        """The inverse of `prediction` for positive tails, or NaN if it must be searched for."""
        return NAN

    cdef double shortest_end(self, Member member, double level, Side side) noexcept nogil:
        """The outermost end among the shortest intervals."""
        return NAN

    cdef double end_of_j_shape(self, double y, double tau, double size, Side side) noexcept nogil:
        """The n0 at which a mode leaves an edge, up to which a shortest interval may touch it."""
        return NAN

    cdef double start_of_bell_shape(self, double y, double tau, double size) noexcept nogil:
        """The n0 from which a shortest interval turns as slowly as a quantile."""
        return INFINITY

    cdef Bounds span_at(self, Member member, double level, double split) noexcept nogil:
        """`split` is the log-odds with which 1 - level falls below the interval and above it."""
        cdef double below = (1 - level) / (1 + exp(-split)), above = (1 - level) / (1 + exp(split))
        return ordered(
            self.quantile(member, Share(below, 1 - below)).lower,
            self.quantile(member, Share(1 - above, above)).upper,
        )
