# idmfast's C API. Nothing here checks its arguments: counts are non-negative and finite, s is
# positive, and a row is a closed list of at least one category. Each function that takes `bounds`
# writes the lower and the upper bound there. See docs/integration.md.

cdef void event_bounds(double count, double total, double s, double* bounds) noexcept nogil
cdef void expectation_bounds(
    const double* counts, const double* values, Py_ssize_t size, double s, double* bounds
) noexcept nogil
cdef double log_normalizer(const double* alpha, Py_ssize_t size) noexcept nogil

# In nats. NaN if a row of more than 256 counts finds no working memory.
cdef void entropy_bounds(
    const double* counts, Py_ssize_t size, double s, double* bounds
) noexcept nogil
cdef void expected_entropy_bounds(
    const double* counts, Py_ssize_t size, double s, double* bounds
) noexcept nogil

cdef void beta_cdf_bounds(
    double successes, double failures, double s, double u, double* bounds
) noexcept nogil
cdef void beta_sf_bounds(
    double successes, double failures, double s, double u, double* bounds
) noexcept nogil
cdef void beta_quantile_bounds(
    double successes, double failures, double s, double q, double* bounds
) noexcept nogil

# Adds each node's entry of `sums` to those of its ancestors. The root's parent is -1, and nodes may
# come in any order. Returns 0, or -1 for a cycle or for lack of working memory.
cdef int node_sums(const Py_ssize_t* parents, Py_ssize_t size, double* sums) noexcept nogil
