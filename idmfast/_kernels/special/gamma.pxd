from idmfast._kernels.special.double_double cimport DoubleDouble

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
