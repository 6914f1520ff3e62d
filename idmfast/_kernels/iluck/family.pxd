from idmfast._kernels.runtime.batch cimport Bounds
from idmfast._kernels.special.beta cimport Beta, Share
from idmfast._kernels.special.double_double cimport DoubleDouble

cpdef enum Kind:
    BERNOULLI
    NORMAL
    POISSON
    EXPONENTIAL
    CUSTOM

ctypedef struct Family:
    Kind kind
    double sigma
    void* custom  # a Python callable (method, n, y, first argument, second) -> float

# One distribution of the parameter.
ctypedef struct Member:
    DoubleDouble n
    DoubleDouble weighted  # n * y

cdef Beta beta_member(Member member) noexcept nogil
cdef Share member_tails(const Family* family, Member member, double u) noexcept nogil
cdef Bounds member_quantile(const Family* family, Member member, Share tails) noexcept nogil
cdef double member_variance(const Family* family, Member member) noexcept nogil
cdef double member_log_density_ratio(
    const Family* family, Member member, Bounds span
) noexcept nogil
cdef Share member_prediction(
    const Family* family, Member member, double size, double tau
) noexcept nogil
