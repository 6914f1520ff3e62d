"""G(a) = a psi(a + 1), a count's term in an expected entropy, with its first two derivatives.

Small counts are where a search branches deeply, and where psi needs a long recurrence. So G is
tabulated there, as Taylor polynomials. Beyond the table a gain is taken as a step of psi, which
keeps its digits however large the count.
"""

# What every gain from one count starts from.
ctypedef struct Count:
    double count
    double psi  # psi(count + 1)
    double height  # G(count)

ctypedef struct Curve:
    double gain  # G(count + added) - G(count)
    double slope  # G' there
    double bend  # G'' there

cdef extern from "stirling.h" nogil:
    enum: STIRLING_TERMS
    const double STIRLING[STIRLING_TERMS]

# The nearest pole is at -1, so each term of a polynomial is at most 1/32 of the last.
cdef enum:
    PER_COUNT = 16
    DEGREE = 10
    TABLE_END = 32  # a difference of heights below this is good to 1e-15 of the count
    CENTRES = PER_COUNT * TABLE_END + 1

cdef double polynomials[CENTRES][DEGREE + 1]


cdef double hurwitz_zeta(int k, double z) noexcept nogil:
    """The sum of (z + n)^-k over n >= 0, by Euler and Maclaurin. For k >= 2 and z >= 1."""
    cdef double total = 0, factor
    cdef int j
    while z < 20:
        total += z**-k
        z += 1
    cdef double power = z**-k, series = z / (k - 1) + 0.5
    factor = k / z
    for j in range(STIRLING_TERMS):
        series += STIRLING[j] * factor
        factor *= (k + 2 * j + 1.0) * (k + 2 * j + 2) / ((2 * j + 1) * (2 * j + 2) * z * z)
    return total + power * series


cdef void tabulate_polynomials() noexcept nogil:
    """The k-th Taylor coefficient of psi at z is -(-1)^k zeta(k + 1, z)."""
    cdef double zetas[PER_COUNT][DEGREE + 1]
    cdef double a, power, earlier, coefficient
    cdef double* zeta
    cdef int i, k
    for i in range(CENTRES - 1, -1, -1):
        a = <double>i / PER_COUNT
        zeta = zetas[i % PER_COUNT]  # as the centre at a + 1 left them
        earlier = polygammas(a + 1).digamma
        power = 1 / (a + 1)
        polynomials[i][0] = a * earlier
        for k in range(1, DEGREE + 1):
            power /= a + 1
            zeta[k] = zeta[k] + power if i + PER_COUNT < CENTRES else hurwitz_zeta(k + 1, a + 1)
            coefficient = zeta[k] if k % 2 else -zeta[k]
            polynomials[i][k] = a * coefficient + earlier
            earlier = coefficient


tabulate_polynomials()


cdef inline Curve tabulated(double a) noexcept nogil:
    """With G(a) itself as the gain."""
    cdef int k, centre = <int>(a * PER_COUNT + 0.5)
    cdef const double* coefficients = polynomials[centre]
    cdef double x = a - <double>centre / PER_COUNT
    cdef double height = coefficients[DEGREE], slope = 0, half_bend = 0
    for k in range(DEGREE - 1, -1, -1):
        half_bend = half_bend * x + slope
        slope = slope * x + height
        height = height * x + coefficients[k]
    return Curve(gain=height, slope=slope, bend=2 * half_bend)


cdef inline Curve from_polygammas(double a, Polygammas at, double gain) noexcept nogil:
    return Curve(
        gain=gain, slope=at.digamma + a * at.trigamma, bend=2 * at.trigamma + a * at.tetragamma
    )


cdef Count count_of(double count, Curve* curve) noexcept nogil:
    """Also sets the curve there, with nothing added."""
    cdef double height
    if count < TABLE_END:
        curve[0] = tabulated(count)
        height = curve.gain
        curve.gain = 0
        # Near 0 the quotient may underflow, and G' is psi.
        return Count(count, psi=height / count if count > 1e-100 else curve.slope, height=height)
    cdef Polygammas at = polygammas(count + 1)
    curve[0] = from_polygammas(count, at, 0)
    return Count(count=count, psi=at.digamma, height=count * at.digamma)


cdef double gain_at(const Count* start, double added) noexcept nogil:
    cdef double a = start.count + added
    if added == 0:
        return 0
    if a < TABLE_END:
        return tabulated(a).gain - start.height
    return added * start.psi + a * digamma_step(start.count + 1, added)


cdef Curve curve_at(const Count* start, double added) noexcept nogil:
    cdef double a = start.count + added
    cdef Curve curve
    if a < TABLE_END:
        curve = tabulated(a)
        curve.gain -= start.height
        return curve
    return from_polygammas(a, polygammas(a + 1), gain_at(start, added))
