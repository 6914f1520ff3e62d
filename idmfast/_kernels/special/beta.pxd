from idmfast._kernels.special.double_double cimport DoubleDouble

# The parameters are double-double, since a count of 1e18 plus s is no double.
ctypedef struct Beta:
    DoubleDouble a
    DoubleDouble b
    double log_peak  # of x^a (1 - x)^b / B(a, b); unset for a point mass

# A number in [0, 1] and 1 minus it. The smaller of the two is the exact one.
ctypedef struct Share:
    double x
    double y

# The probability of at most a threshold, or of more.
cpdef enum Tail:
    BELOW
    ABOVE

cdef inline Share share(double x) noexcept nogil:
    return Share(x, 1 - x)

cdef inline Share flipped(Share point) noexcept nogil:
    return Share(point.y, point.x)

cdef inline Share share_of(double part, double rest) noexcept nogil:
    return Share(part / (part + rest), rest / (part + rest))

cdef inline Beta mirrored(const Beta* beta) noexcept nogil:
    return Beta(a=beta.b, b=beta.a, log_peak=beta.log_peak)

cdef Beta beta_of(DoubleDouble a, DoubleDouble b) noexcept nogil
cdef double excess_at(const Beta* beta, Share point) noexcept nogil
cdef double log_kernel_at(const Beta* beta, Share point, double excess) noexcept nogil
cdef Share tails_at(const Beta* beta, Share point, double excess) noexcept nogil
cdef Share shifted(Share point, double step) noexcept nogil
cdef Share beta_tails(const Beta* beta, Share point) noexcept nogil
cdef Share beta_quantile(const Beta* beta, Share tails) noexcept nogil
cdef double normal_deviate(double tail) noexcept nogil

cdef inline double tail_of(Share tails, Tail tail) noexcept nogil:
    return tails.x if tail == BELOW else tails.y

cdef inline Tail other_tail(Tail tail) noexcept nogil:
    return ABOVE if tail == BELOW else BELOW
