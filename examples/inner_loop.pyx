"""An outside Cython module that asks idmfast in its own loops. Build it with `cythonize -i`."""

from idmfast cimport capi


def total_width(const double[::1] counts, const double[::1] totals, double s):
    cdef double bounds[2]
    cdef double total = 0
    cdef Py_ssize_t i
    with nogil:
        for i in range(counts.shape[0]):
            capi.event_bounds(counts[i], totals[i], s, bounds)
            total += bounds[1] - bounds[0]
    return total


def one_of_each(const double[::1] x, const Py_ssize_t[::1] parents, double[::1] sums):
    cdef double out[7][2]
    cdef Py_ssize_t size = x.shape[0]
    with nogil:
        capi.expectation_bounds(&x[0], &x[0], size, 2, out[0])
        capi.entropy_bounds(&x[0], size, 2, out[1])
        capi.expected_entropy_bounds(&x[0], size, 2, out[2])
        capi.beta_cdf_bounds(x[0], x[1], 2, 0.3, out[3])
        capi.beta_sf_bounds(x[0], x[1], 2, 0.3, out[4])
        capi.beta_quantile_bounds(x[0], x[1], 2, 0.3, out[5])
        out[6][0] = capi.log_normalizer(&x[0], size)
        out[6][1] = capi.node_sums(&parents[0], parents.shape[0], &sums[0])
    return out
