# A compensated sum kept in independent lanes, which the compiler turns into vectors.

from idmfast._kernels.special.double_double cimport DoubleDouble, accumulate, exact_sum

cdef enum:
    LANES = 8

ctypedef struct Lanes:
    double high[LANES]
    double low[LANES]

cdef inline void add_to_lane(Lanes* lanes, Py_ssize_t k, double term) noexcept nogil:
    cdef DoubleDouble step = exact_sum(lanes.high[k], term)
    lanes.high[k] = step.high
    lanes.low[k] += step.low

cdef inline DoubleDouble joined(const Lanes* lanes) noexcept nogil:
    cdef DoubleDouble total = DoubleDouble(0, 0)
    cdef int k
    for k in range(LANES):
        accumulate(&total, lanes.high[k])
        total.low += lanes.low[k]
    return total
