"""Chebyshev interpolation on a range, which is mapped to [-1, 1].

The nodes ascend, and include both ends. So neighbouring ranges meet, and no step of a monotone
function can hide from them.
"""

cdef enum:
    LAST = TERMS - 1

# At a kink or a jump the terms fall slowly, and all later ones sum to a few times the last three.
cdef double SLOW_DECAY = 5

cdef double[TERMS] SHARES  # of the range, below each node
cdef double[TERMS][TERMS] TRANSFORM  # what each value adds to each term
cdef double[TERMS][TERMS] INTEGRALS  # of one polynomial times the derivative of another


cdef void fill_tables() noexcept:
    cdef int i, k
    for i in range(TERMS):
        SHARES[i] = (1 - cos(M_PI * i / LAST)) / 2
        for k in range(TERMS):
            TRANSFORM[i][k] = cos(M_PI * ((LAST - i) * k % (2 * LAST)) / LAST) * (
                (1.0 if 0 < i < LAST else 0.5) * (2.0 if 0 < k < LAST else 1.0) / LAST
            )
            INTEGRALS[i][k] = 2.0 * k * k / (k * k - i * i) if (i + k) % 2 else 0


fill_tables()


cdef double node_in(double start, double stop, int number) noexcept nogil:
    return stop if number == LAST else start + (stop - start) * SHARES[number]


cdef Series series_through(const double* values) noexcept nogil:
    cdef Series series
    cdef int i, k
    for k in range(TERMS):
        series.terms[k] = 0
    for i in range(TERMS):
        for k in range(TERMS):
            series.terms[k] += TRANSFORM[i][k] * values[i]
    return series


cdef double series_error(const Series* series) noexcept nogil:
    """How far the function may be from it. For a smooth one this is far too much."""
    return SLOW_DECAY * (
        fabs(series.terms[LAST]) + fabs(series.terms[LAST - 1]) + fabs(series.terms[LAST - 2])
    )


cdef double series_at(const Series* series, double x) noexcept nogil:
    """By Clenshaw's recurrence."""
    cdef double value = 0, before = 0
    cdef int k
    for k in range(LAST, 0, -1):
        value, before = (series.terms[k] - before) + 2 * x * value, value
    return series.terms[0] + x * value - before


cdef double slope_at_end(const Series* series, int sign) noexcept nogil:
    cdef double slope = 0
    cdef int k
    for k in range(1, TERMS):
        slope += k * k * series.terms[k] * (1 if k % 2 else sign)
    return slope


cdef double integral_against(const Series* weight, const Series* mass) noexcept nogil:
    """Of the weight times the derivative of the mass."""
    cdef double[TERMS] sums
    cdef double total = 0
    cdef int i, k
    for k in range(TERMS):
        sums[k] = 0
    for i in range(TERMS):
        for k in range(TERMS):
            sums[k] += weight.terms[i] * INTEGRALS[i][k]
    for k in range(TERMS):
        total += sums[k] * mass.terms[k]
    return total
