from libc.math cimport M_PI, sqrt

from idmfast._kernels.runtime.batch cimport Scratch
from idmfast._kernels.special.double_double cimport DoubleDouble

# The gamma function.

ctypedef struct Polygammas:
    double digamma
    double trigamma
    double tetragamma

cdef Polygammas polygammas(double x) noexcept nogil
cdef double log_gamma(double x) noexcept nogil
cdef double log_rising(double x, double h) noexcept nogil
cdef double digamma_step(double x, double h) noexcept nogil
cdef double log_peak(double a) noexcept nogil
cdef double deviance(double a, double total, double share, double excess) noexcept nogil
cdef DoubleDouble precise_log(DoubleDouble x) noexcept nogil
cdef DoubleDouble precise_log_gamma(DoubleDouble x) noexcept nogil
cdef DoubleDouble precise_log_rising(DoubleDouble x, DoubleDouble h) noexcept nogil

# One Beta distribution, and the normal one.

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

cdef inline double tail_of(Share tails, Tail tail) noexcept nogil:
    return tails.x if tail == BELOW else tails.y

cdef inline Tail other_tail(Tail tail) noexcept nogil:
    return ABOVE if tail == BELOW else BELOW

cdef inline bint spoils_complement(double probability) noexcept nogil:
    """Whether 1 minus it would lose a digit, so that the complement must be computed itself."""
    return probability > 0.9

cdef Beta beta_of(DoubleDouble a, DoubleDouble b) noexcept nogil
cdef double excess_at(const Beta* beta, Share point) noexcept nogil
cdef double log_kernel_at(const Beta* beta, Share point, double excess) noexcept nogil
cdef Share tails_at(const Beta* beta, Share point, double excess) noexcept nogil
cdef Share shifted(Share point, double step) noexcept nogil
cdef Share beta_tails(const Beta* beta, Share point) noexcept nogil
cdef Share beta_quantile(const Beta* beta, Share tails) noexcept nogil
cdef double normal_deviate(double tail) noexcept nogil

# Integrals against a Beta density.

# A point of integration. `offset`, its distance from the centre, resolves what `point` cannot.
ctypedef struct Node:
    Share point
    double offset
    bint is_close  # whether the offset is set

ctypedef double (*Weight)(const Node* node, void* context) noexcept nogil

# What the caller knows about its weight, which lies in [0, 1]. Places and widths are in log-odds.
ctypedef struct Hints:
    double tolerance  # relative
    double kink  # NaN if there is none
    double step  # where the weight climbs; NaN if that is nowhere in particular
    double width  # of that climb
    bint smooth  # whether the weight has no feature but that climb

cdef Share centre_of(const Beta* beta) noexcept nogil
cdef double spread_of(const Beta* beta) noexcept nogil
cdef Share last_point() noexcept nogil
cdef double integrate_beta(
    const Beta* beta, Weight weight, void* context, Hints hints
) noexcept nogil

cdef inline double fitting_step(double height_times_curvature) noexcept nogil:
    """A bell whose log has curvature k, and stands h above that of the error allowed, has
    frequencies up to sqrt(2 h k). Taking the greatest over the nodes allows for skew. The poles of
    the logistic function, pi from the real axis, add about 3.
    """
    return 2 * M_PI / (sqrt(2 * height_times_curvature) + 3)

cdef inline double positive_gap(double gap, double variance) noexcept nogil:
    """The mode of the log of a normal variable's positive part, given as a value of that part."""
    cdef double root = sqrt(gap * gap + 4 * variance)
    return 0.5 * (gap + root) if gap > 0 else 2 * variance / (root - gap)

# Two independent Betas.

# The map x -> at_zero + slope * x. short_of_one is 1 minus its value at 1, given to full precision.
ctypedef struct Line:
    double slope
    double at_zero
    double short_of_one

cdef enum:
    # With every parameter this large, the kinks where a line leaves (0, 1) are too faint to matter.
    SMOOTH_FROM = 20

cdef inline bint are_smooth(const Beta* one, const Beta* other) noexcept nogil:
    return min(one.a.high, one.b.high, other.a.high, other.b.high) >= SMOOTH_FROM

cdef double above_line(
    const Beta* first, const Beta* second, Line line, double tolerance
) noexcept nogil
cdef Share beta_order(const Beta* first, const Beta* second) noexcept nogil

# Sums of Gamma variables.

# The sum of (slope + slope_error) * Gamma(shape) over independent terms.
ctypedef struct GammaSum:
    Py_ssize_t size
    double* shapes
    double* slopes
    double* slope_errors

cdef GammaSum empty_gamma_sum(Scratch* scratch, Py_ssize_t room) noexcept nogil
cdef double chance_of_positive(GammaSum* terms, Scratch* scratch) noexcept nogil

cdef inline void add_term(GammaSum* terms, double shape, double slope, double error) noexcept nogil:
    cdef Py_ssize_t i = terms.size
    terms.shapes[i], terms.slopes[i], terms.slope_errors[i] = shape, slope, error
    terms.size = i + 1
