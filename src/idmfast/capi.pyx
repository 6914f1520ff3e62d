"""Single queries for inner loops: cimport these from Cython, or call them in Numba's nopython code.

Called from Python, the same names check their arguments and return (lower, upper).
"""

from libc.math cimport NAN
from libc.stdlib cimport calloc, free

from idmfast._kernels.chance.betas cimport Chance, chance_of, quantile_bounds, tail_bounds
from idmfast._kernels.dirichlet cimport distribution
from idmfast._kernels.dirichlet.normalizers cimport log_beta
from idmfast._kernels.runtime.batch cimport Bounds, Row, Scratch, with_scratch
from idmfast._kernels.special.distributions cimport ABOVE, BELOW, share

from idmfast._interop import numba, single_queries

globals().update({name: getattr(single_queries, name) for name in single_queries.__all__})
numba.register_late()

ctypedef struct EntropyCall:
    Row counts
    double s
    distribution.Entropy kind
    Bounds found


cdef inline void write(Bounds found, double* bounds) noexcept nogil:
    bounds[0], bounds[1] = found.lower, found.upper


cdef double log_normalizer(const double* alpha, Py_ssize_t size) noexcept nogil:
    return log_beta(alpha, size)


cdef void answer_entropy_call(void* context, Scratch* scratch) noexcept nogil:
    cdef EntropyCall* call = <EntropyCall*>context
    call.found = distribution.entropy_bounds(call.counts, call.s, call.kind, scratch)


cdef inline Bounds entropies(
    const double* counts, Py_ssize_t size, double s, distribution.Entropy kind
) noexcept nogil:
    """NaN if memory runs out."""
    cdef Row row = Row(values=counts, columns=NULL, size=size, width=size)
    cdef EntropyCall call = EntropyCall(counts=row, s=s, kind=kind, found=Bounds(NAN, NAN))
    with_scratch(answer_entropy_call, &call)
    return call.found


cdef void entropy_bounds(
    const double* counts, Py_ssize_t size, double s, double* bounds
) noexcept nogil:
    write(entropies(counts, size, s, distribution.OF_MEAN), bounds)


cdef void expected_entropy_bounds(
    const double* counts, Py_ssize_t size, double s, double* bounds
) noexcept nogil:
    write(entropies(counts, size, s, distribution.EXPECTED), bounds)


cdef void beta_cdf_bounds(
    double successes, double failures, double s, double u, double* bounds
) noexcept nogil:
    cdef Chance betas = chance_of(successes, failures, s)
    write(tail_bounds(&betas, share(u), BELOW), bounds)


cdef void beta_sf_bounds(
    double successes, double failures, double s, double u, double* bounds
) noexcept nogil:
    cdef Chance betas = chance_of(successes, failures, s)
    write(tail_bounds(&betas, share(u), ABOVE), bounds)


cdef void beta_quantile_bounds(
    double successes, double failures, double s, double q, double* bounds
) noexcept nogil:
    cdef Chance betas = chance_of(successes, failures, s)
    write(quantile_bounds(&betas, share(q), share(q)), bounds)


cdef int node_sums(const Py_ssize_t* parents, Py_ssize_t size, double* sums) noexcept nogil:
    """A node is added to its parent once it waits for no child, and is then marked with -1.

    Its entry in `waiting` is one place up, so that the root's parent has one too.
    """
    cdef Py_ssize_t* waiting = <Py_ssize_t*>calloc(size + 1, sizeof(Py_ssize_t))
    cdef Py_ssize_t start, node, done = 0
    if waiting == NULL:
        return -1
    for node in range(size):
        waiting[parents[node] + 1] += 1
    for start in range(size):
        node = start
        while node >= 0 and waiting[node + 1] == 0:
            waiting[node + 1] = -1
            done += 1
            if parents[node] >= 0:
                sums[parents[node]] += sums[node]
            node = parents[node]
            waiting[node + 1] -= 1
    free(waiting)
    return 0 if done == size else -1
