from idmfast._kernels.special.beta cimport Beta, Share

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
