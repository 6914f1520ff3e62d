from idmfast._kernels.beta cimport Beta, Share

# A point of integration. `offset`, its distance from the centre, resolves what `point` cannot.
ctypedef struct Node:
    Share point
    Share centre
    double offset
    bint is_close  # whether the offset is set

ctypedef double (*Weight)(const Node* node, void* context) noexcept nogil

cdef double spread_of(const Beta* beta) noexcept nogil
cdef Share last_point() noexcept nogil
cdef double excess_at_node(const Beta* beta, const Node* node) noexcept nogil
cdef double integrate_beta(const Beta* beta, Weight weight, void* context) noexcept nogil
