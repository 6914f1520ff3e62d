from idmfast._kernels.runtime.parallel cimport stopping

cdef enum:
    BLOCK = 16  # deaths from one checkpoint to the next
    POWERS = 24
    MOST_EXTRA = 64
    MANY_AT_RISK = 20  # from here on, `find_cumulants` is exact
    MANY_DEATHS = 1000  # from which a look for Ctrl-C costs under 1% of a pass over them

# Sums over the rates of a group's deaths, from the first up to the end of a block.
ctypedef struct Checkpoint:
    double least  # of the rates
    double mean  # the sum of 1 / rate
    double sums[POWERS + 1]  # of (least / rate)^m, from m = 2

# Minus the log of a survival chance: an exponential for each death, less log Beta(at_risk, s).
ctypedef struct Hazard:
    const double* rates  # falling
    const Checkpoint* checkpoints
    Py_ssize_t deaths
    double at_risk
    double s  # 0 if there is no such Beta

ctypedef struct Cumulants:
    double least  # the least rate, and so the first pole of the transform
    double mean
    double sums[POWERS + 1]  # cumulant m, times least^m / (m - 1)!, from m = 2


cdef class Rates:
    cdef readonly object values
    cdef object held
    cdef const double* rates
    cdef Checkpoint* checkpoints


cdef void find_cumulants(const Hazard* hazard, int powers, Cumulants* out) noexcept nogil

cdef inline Py_ssize_t extra_rates(const Hazard* hazard) noexcept nogil:
    """A small whole s makes the Beta so many more exponentials, with rates from `at_risk` up."""
    return <Py_ssize_t>hazard.s if hazard.s <= MOST_EXTRA and hazard.s == <int>hazard.s else 0

cdef inline bint has_factor(const Hazard* hazard) noexcept nogil:
    """Whether the Beta is there, and is no sum of exponentials."""
    return hazard.s != extra_rates(hazard)

cdef inline bint is_interrupted(const Hazard* hazard) noexcept nogil:
    return hazard.deaths > MANY_DEATHS and stopping()

cdef inline double rate_at(const Hazard* hazard, Py_ssize_t i) noexcept nogil:
    return hazard.rates[i] if i < hazard.deaths else hazard.at_risk + (i - hazard.deaths)

cdef inline double rough_variance(double a, double s) noexcept nogil:
    """Of a times log Beta(a, s), to a few percent."""
    cdef double gap = s / (a + s)
    return gap * (2 - gap) + s / (a + s + 0.5) * a * (a / (a + 0.5))
