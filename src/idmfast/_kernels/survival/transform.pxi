"""The transform M(z) = E exp(z X) of a hazard X, at a cost that does not grow with the deaths.

Each death gives a factor 1 / (1 - z / rate).

- Rates above FAR times |z| are the first ones, and a checkpoint has the power series of their log.
- The others are multiplied out, for several z at once.
- Beta(a, s) gives G(a - z) G(a + s) / (G(a) G(a + s - z)) in Gamma functions, by Stirling's series.
"""

cdef extern from "stirling.h" nogil:
    const double* STIRLING

cdef double FAR = 4  # leaves 4^-25 / 25 = 4e-17 of a death's term beyond the last power
cdef double LARGE = 1e100  # a running product is moved into a logarithm before it can overflow

cdef enum:
    LANES = 8
    REMAINDER_TERMS = 6
    STIRLING_FROM = 14  # at this distance from the poles, the next term is below 1e-17

# K = log M at a real c. The derivatives are multiplied by powers of c, so that none can overflow.
ctypedef struct Tilt:
    double c
    double value
    double slope  # c K'(c)
    double curvature  # c^2 K''(c), roughly

ctypedef struct Lanes:
    double re[LANES]
    double im[LANES]


cdef Py_ssize_t far_blocks(const Hazard* hazard, double radius) noexcept nogil:
    """How many leading blocks the series covers. For one alone it would not pay."""
    cdef Py_ssize_t middle, low = 0, high = hazard.deaths // BLOCK
    while low < high:
        middle = (low + high) // 2
        if hazard.checkpoints[middle].least >= FAR * radius:
            low = middle + 1
        else:
            high = middle
    return low if low > 1 else 0


cdef inline Complex stirling_fall(Complex w, double s) noexcept nogil:
    """Stirling's remainder at w less that at w + s, by Horner's rule for a divided difference."""
    cdef Complex u = quotient(Complex(1, 0), w)
    cdef Complex v = quotient(Complex(1, 0), Complex(w.re + s, w.im))
    cdef Complex u_square = product(u, u), v_square = product(v, v)
    cdef Complex series = Complex(0, 0), slope = series  # at v^2, and from there to u^2
    cdef int k
    for k in reversed(range(REMAINDER_TERMS)):
        slope = product(slope, u_square)
        slope = Complex(slope.re + series.re, slope.im + series.im)
        series = product(series, v_square)
        series.re += STIRLING[k]
    slope = product(slope, product(u, Complex(u.re + v.re, u.im + v.im)))
    return product(
        Complex(series.re + slope.re, series.im + slope.im), product(u, Complex(s * v.re, s * v.im))
    )


cdef Complex log_beta_transform(double a, double s, Complex z) noexcept nogil:
    """Of minus the log of Beta(a, s). The large parts of the four log-gammas are cancelled by hand,
    so it keeps its relative precision as s vanishes.
    """
    cdef Complex part, shifted = Complex(1, 0), growth = Complex(0, 0)  # which is shifted - 1
    cdef double ratio
    for _ in range(STIRLING_FROM):
        if a >= STIRLING_FROM and max(a - z.re, fabs(z.im)) >= STIRLING_FROM:
            break
        part = quotient(shifted, Complex(a - z.re, -z.im))
        ratio = a / (a + s)
        shifted = product(part, Complex(ratio * (a - z.re + s), -ratio * z.im))
        part = product(part, z)
        ratio = s / (a + s)
        growth = Complex(growth.re + ratio * part.re, growth.im + ratio * part.im)
        a += 1

    cdef Complex near = Complex(a - z.re, -z.im), far = Complex(near.re + s, -z.im)
    cdef Complex total = product(z, log_one_plus(quotient(Complex(s, 0), near)))
    cdef Complex change = quotient(z, far)
    part = log_one_plus(Complex(-change.re * (s / a), -change.im * (s / a)))
    total = Complex(total.re + (a - 0.5) * part.re, total.im + (a - 0.5) * part.im)
    part = log_one_plus(Complex(-z.re / (a + s), -z.im / (a + s)))
    total = Complex(total.re - s * part.re, total.im - s * part.im)
    part = stirling_fall(near, s)
    total = Complex(total.re + part.re - stirling_fall(Complex(a, 0), s).re, total.im + part.im)
    part = log_one_plus(growth) if fabs(growth.re) < 0.5 else logarithm_of(shifted)
    return Complex(total.re + part.re, total.im + part.im)


cdef Tilt far_tilt(const Checkpoint* far, double c) noexcept nogil:
    """Without the linear term."""
    cdef Tilt tilt = Tilt(c=c, value=0, slope=0, curvature=0)
    cdef double term, ratio = c / far.least, power = ratio
    cdef int m
    for m in range(2, POWERS + 1):
        power *= ratio
        term = far.sums[m] * power
        tilt.value += term / m
        tilt.slope += term
        tilt.curvature += term * (m - 1)
    return tilt


cdef Tilt tilt_at(const Hazard* hazard, double c) noexcept nogil:
    cdef Py_ssize_t i, blocks = far_blocks(hazard, fabs(c))
    cdef Tilt tilt = Tilt(c=c, value=0, slope=0, curvature=0)
    cdef double rate, inverse, gap, near = 1
    if blocks:
        tilt = far_tilt(hazard.checkpoints + blocks - 1, c)
        tilt.value += c * hazard.checkpoints[blocks - 1].mean
        tilt.slope += c * hazard.checkpoints[blocks - 1].mean
    for i in range(blocks * BLOCK, hazard.deaths + extra_rates(hazard)):
        rate = rate_at(hazard, i)
        inverse = 1 / (rate - c)
        near *= rate * inverse
        tilt.slope += c * inverse
        tilt.curvature += (c * inverse) * (c * inverse)
        if not 1 / LARGE < near < LARGE:
            tilt.value += log(near)
            near = 1
    tilt.value += log(near)
    if has_factor(hazard):
        gap = hazard.at_risk - c
        tilt.value += log_beta_transform(hazard.at_risk, hazard.s, Complex(c, 0)).re
        tilt.slope += c * digamma_step(gap, hazard.s)
        tilt.curvature += rough_variance(gap, hazard.s) * (c / gap) * (c / gap)
    return tilt


cdef void add_far_series(
    const Checkpoint* far, double c, const Lanes* offsets, Lanes* logs
) noexcept nogil:
    """Without the linear term."""
    cdef Lanes ratio, total
    cdef double term, re, at_c = far_tilt(far, c).value
    cdef int k, m
    for k in range(LANES):
        ratio.re[k], ratio.im[k] = (c + offsets.re[k]) / far.least, offsets.im[k] / far.least
        total.re[k], total.im[k] = 0, 0
    for m in range(POWERS, 0, -1):
        term = far.sums[m] / m if m > 1 else 0
        for k in range(LANES):
            re = total.re[k] + term
            total.re[k] = re * ratio.re[k] - total.im[k] * ratio.im[k]
            total.im[k] = re * ratio.im[k] + total.im[k] * ratio.re[k]
    for k in range(LANES):
        logs.re[k] += total.re[k] - at_c
        logs.im[k] += total.im[k]


cdef Lanes near_product(
    const Hazard* hazard, Py_ssize_t first, double c, const Lanes* offsets, Lanes* logs
) noexcept nogil:
    """Of 1 - offset / (rate - c). What it is scaled down by is taken from `logs`."""
    cdef Lanes total
    cdef double inverse, re, im, size
    cdef Py_ssize_t i, start = first, count = hazard.deaths + extra_rates(hazard)
    cdef int k
    for k in range(LANES):
        total.re[k], total.im[k] = 1, 0
    while start < count:
        for i in range(start, min(start + BLOCK, count)):
            inverse = 1 / (c - rate_at(hazard, i))
            for k in range(LANES):
                re, im = 1 + offsets.re[k] * inverse, offsets.im[k] * inverse
                total.re[k], total.im[k] = (
                    total.re[k] * re - total.im[k] * im, total.re[k] * im + total.im[k] * re
                )
        start += BLOCK
        for k in range(LANES):
            size = fabs(total.re[k]) + fabs(total.im[k])
            if not 1 / LARGE < size < LARGE:
                total.re[k], total.im[k] = total.re[k] / size, total.im[k] / size
                logs.re[k] -= log(size)
    return total


cdef void transform_at(
    const Hazard* hazard, double c, double x, const Complex* offsets, Complex* out
) noexcept nogil:
    """M(z) exp(-z x) at z = c + offset, over its value at c, for LANES offsets of growing size."""
    cdef Complex beta, last = offsets[LANES - 1]
    cdef double size, radius = sqrt((c + last.re) * (c + last.re) + last.im * last.im)
    cdef Py_ssize_t blocks = far_blocks(hazard, max(radius, fabs(c)))
    cdef double drift = (hazard.checkpoints[blocks - 1].mean if blocks else 0) - x
    cdef Lanes lanes, logs
    cdef int k
    for k in range(LANES):
        lanes.re[k], lanes.im[k] = offsets[k].re, offsets[k].im
        logs.re[k], logs.im[k] = drift * offsets[k].re, drift * offsets[k].im
    if blocks:
        add_far_series(hazard.checkpoints + blocks - 1, c, &lanes, &logs)
    if has_factor(hazard):
        for k in range(LANES):  # tilting by c turns Beta(a, s) into Beta(a - c, s)
            beta = log_beta_transform(hazard.at_risk - c, hazard.s, offsets[k])
            logs.re[k] += beta.re
            logs.im[k] += beta.im
    cdef Lanes near = near_product(hazard, blocks * BLOCK, c, &lanes, &logs)
    for k in range(LANES):
        size = exp(logs.re[k]) / (near.re[k] * near.re[k] + near.im[k] * near.im[k])
        out[k] = product(
            Complex(size * cos(logs.im[k]), size * sin(logs.im[k])),
            Complex(near.re[k], -near.im[k]),
        )
