"""Running power sums of the rates of deaths, which give any survival chance its cumulants at once.

Cumulant m of an exponential is (m - 1)! / rate^m. Blocks count from a group's own first death, so
an answer does not depend on the other groups.
"""

cdef enum:
    BLOCK = 16  # deaths from one checkpoint to the next
    POWERS = 24
    MOST_EXTRA = 64  # a whole s up to this is taken as so many more deaths
    MANY_AT_RISK = 20  # from here on, `find_cumulants` is exact
    MANY_DEATHS = 1000  # from which a look for Ctrl-C costs under 1% of a pass over them
    CORRECTIONS = 4

# A lesser rate, from a tiny s, puts every quantile at 0 just the same, and could overflow.
cdef double LEAST_RATE = 1e-100
# B(2k) / (2k)!, for the Euler-Maclaurin formula. From 20 at risk, the next term is below 1e-13.
cdef double[CORRECTIONS] BERNOULLI = [1.0 / 12, -1.0 / 720, 1.0 / 30240, -1.0 / 1209600]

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


cdef class Rates:
    """The rate of each death, group after group. The groups begin at `firsts`, which ascend."""

    cdef readonly object values
    cdef object held
    cdef const double* rates
    cdef Checkpoint* checkpoints

    def __init__(self, values, firsts):
        self.values = np.maximum(values, LEAST_RATE)
        self.held = np.empty(len(values) // BLOCK * sizeof(Checkpoint) // sizeof(double))
        self.rates = <double*>cnp.PyArray_DATA(self.values)
        self.checkpoints = <Checkpoint*>cnp.PyArray_DATA(self.held)
        cdef const Py_ssize_t[::1] starts = np.append(firsts, len(values))
        cdef Py_ssize_t group
        with nogil:
            for group in range(starts.shape[0] - 1):
                fill_checkpoints(
                    self.rates + starts[group], (starts[group + 1] - starts[group]) // BLOCK,
                    self.checkpoints + starts[group] // BLOCK,
                )


cdef double add_powers(
    const Checkpoint* before, const double* rates, Py_ssize_t count, double least, int powers,
    double* sums,
) noexcept nogil:
    """The sums of a checkpoint, if any, and up to BLOCK more rates. Returns the latter's mean."""
    cdef double ratios[BLOCK]
    cdef double terms[BLOCK]
    cdef double total, mean = 0, ratio = 0 if before == NULL else least / before.least
    cdef double scale = ratio
    cdef Py_ssize_t i
    cdef int m
    for i in range(count):
        terms[i] = ratios[i] = least / rates[i]
        mean += ratios[i]
    for m in range(2, powers + 1):
        scale *= ratio
        total = 0
        for i in range(count):
            terms[i] *= ratios[i]
            total += terms[i]
        sums[m] = total if before == NULL else total + scale * before.sums[m]
    return mean / least


cdef void fill_checkpoints(const double* rates, Py_ssize_t count, Checkpoint* out) noexcept nogil:
    cdef DoubleDouble mean = DoubleDouble(0, 0)
    cdef Py_ssize_t i
    for i in range(count):
        out[i].least = rates[(i + 1) * BLOCK - 1]
        accumulate(&mean, add_powers(
            out + i - 1 if i else NULL, rates + i * BLOCK, BLOCK, out[i].least, POWERS, out[i].sums
        ))
        out[i].mean = rounded(mean)


cdef void add_beta(double a, double s, int powers, Cumulants* out) noexcept nogil:
    """Its sums run over (a + k)^-m - (a + s + k)^-m, for k from 0 up."""
    cdef double gaps[POWERS + 2 * CORRECTIONS]  # 1 - (a / (a + s))^m
    cdef double total, weight, scale, inverse = 1 / a, ratio = a / (a + s)
    cdef int k, m
    gaps[1] = s / (a + s)
    for m in range(2, powers + 2 * CORRECTIONS):
        gaps[m] = gaps[1] + ratio * gaps[m - 1]
    scale = out.least * inverse
    for m in range(2, powers + 1):
        total = gaps[m] / 2 + a * gaps[m - 1] / (m - 1)
        weight = m * inverse
        for k in range(CORRECTIONS):
            total += BERNOULLI[k] * weight * gaps[m + 2 * k + 1]
            weight *= (m + 2 * k + 1) * (m + 2 * k + 2) * inverse * inverse
        scale *= out.least * inverse
        out.sums[m] += scale * total


cdef void find_cumulants(const Hazard* hazard, int powers, Cumulants* out) noexcept nogil:
    """For at least one death. With few at risk, the Beta's share of the sums is only a guide."""
    cdef Py_ssize_t blocks = hazard.deaths // BLOCK
    cdef const Checkpoint* before = hazard.checkpoints + blocks - 1 if blocks else NULL
    out.least = hazard.at_risk if hazard.s else hazard.rates[hazard.deaths - 1]
    out.mean = (before.mean if blocks else 0) + add_powers(
        before, hazard.rates + blocks * BLOCK, hazard.deaths % BLOCK, out.least, powers, out.sums
    )
    if not hazard.s:
        return
    out.mean += digamma_step(hazard.at_risk, hazard.s)
    if hazard.at_risk >= MANY_AT_RISK:
        add_beta(hazard.at_risk, hazard.s, powers, out)
    else:
        out.sums[2] += rough_variance(hazard.at_risk, hazard.s)
