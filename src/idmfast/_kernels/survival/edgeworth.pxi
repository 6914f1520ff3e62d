"""The tails of a hazard of many like terms, by Edgeworth's series.

Standardised, its transform is exp(t^2 / 2) times the exponential of a series in t^3, t^4, ...
Order j of that exponential shrinks like reach^-j, where the reach is the deviation times the least
rate: the square root of the number of deaths, if their rates are alike. Each t^n inverts to a
Hermite polynomial. The series is asymptotic, so an answer counts only if its last orders vanish.
"""

cdef enum:
    MOST_ORDERS = POWERS - 2
    MOST_DEGREE = 3 * MOST_ORDERS
    MOST_SERIES_STEPS = 8

cdef double LEAST_REACH = 4.5  # below it, even the last order is too large at the usual levels
cdef double SETTLED_ORDERS = 1e-12  # the last two orders, as a share of the tail
cdef double LAST_SERIES_STEP = 1e-5  # in deviations: Halley's method leaves about its cube

ctypedef struct Edgeworth:
    int orders
    double mean
    double deviation  # negative for the lower tail, which is the upper one of the mirror image
    double terms[MOST_ORDERS + 1][MOST_ORDERS + 1]  # [j][k] belongs to order j and t^(j + 2k)
    double by_degree[MOST_DEGREE + 1]

ctypedef struct EdgeworthAt:
    double tail
    double density
    double fall  # minus the derivative of the density
    double normal  # density
    double hermite[MOST_DEGREE + 2]


cdef bint expand_series(
    const Hazard* hazard, const Cumulants* rough, Tail side, Edgeworth* series
) noexcept nogil:
    """Says whether the series is worth trying."""
    cdef double reach = sqrt(rough.sums[2])
    if not reach > LEAST_REACH or (hazard.s and hazard.at_risk < MANY_AT_RISK):
        return False
    cdef int i, j, k, orders = min(4 + <int>(30 / log(reach)), MOST_ORDERS)
    cdef Cumulants cumulants
    cdef double weights[MOST_ORDERS + 1]
    find_cumulants(hazard, orders + 2, &cumulants)
    reach = reach if side == ABOVE else -reach
    series.orders = orders
    series.mean, series.deviation = rough.mean, reach / rough.least
    cdef double weight, scale = 1 / rough.sums[2]
    for k in range(3 * orders + 1):
        series.by_degree[k] = 0
    # The recurrence of an exponential: j P(j) is the sum of i c(i) t^(i + 2) P(j - i).
    for j in range(1, orders + 1):
        scale /= reach
        weights[j] = j * cumulants.sums[j + 2] * scale / (j + 2)
        series.terms[j][1] = weights[j]
        for k in range(2, j + 1):
            series.terms[j][k] = 0
        for i in range(1, j):
            weight = weights[i]
            for k in range(1, j - i + 1):
                series.terms[j][k + 1] += weight * series.terms[j - i][k]
        weight = 1.0 / j
        for k in range(1, j + 1):
            series.terms[j][k] *= weight
            series.by_degree[j + 2 * k] += series.terms[j][k]
    return True


cdef void evaluate_series(const Edgeworth* series, double y, EdgeworthAt* out) noexcept nogil:
    cdef double tail = 0, density = 1, fall = y, before = y, here = y * y - 1, after
    cdef int n
    out.hermite[1] = y
    for n in range(2, 3 * series.orders + 1):
        out.hermite[n] = here
        after = y * here - n * before
        tail += series.by_degree[n] * before
        density += series.by_degree[n] * here
        fall += series.by_degree[n] * after
        before, here = here, after
    out.normal = exp(-0.5 * y * y) / sqrt(2 * M_PI)
    out.tail = 0.5 * erfc(y / sqrt(2.0)) + out.normal * tail
    out.density, out.fall = out.normal * density, out.normal * fall


cdef bint has_settled(const Edgeworth* series, const EdgeworthAt* point) noexcept nogil:
    """Two orders, since either may happen to pass through zero here."""
    cdef double order, error = 0
    cdef int j, k
    for j in range(series.orders - 1, series.orders + 1):
        order = 0
        for k in range(1, j + 1):
            order += series.terms[j][k] * point.hermite[j + 2 * k - 1]
        error += fabs(order)
    return point.normal > 1e-290 and error * point.normal < SETTLED_ORDERS * point.tail


# Both give NaN where the series does not settle. `rough` needs only the second cumulant.
cdef double series_tail(
    const Hazard* hazard, const Cumulants* rough, Tail side, double x
) noexcept nogil:
    cdef Edgeworth series
    cdef EdgeworthAt point
    if not expand_series(hazard, rough, side, &series):
        return NAN
    evaluate_series(&series, (x - series.mean) / series.deviation, &point)
    return point.tail if has_settled(&series, &point) else NAN


cdef double series_quantile(
    const Hazard* hazard, const Cumulants* rough, Tail side, double tail
) noexcept nogil:
    """By Halley's method on the log of the tail, from a normal quantile corrected for skew."""
    cdef Edgeworth series
    cdef EdgeworthAt point
    if not expand_series(hazard, rough, side, &series):
        return NAN
    cdef double error, step, slope, y = fabs(normal_deviate(tail))
    cdef Newton search = newton_from(
        y + series.by_degree[3] * (y * y - 1), -INFINITY, INFINITY, MOST_SERIES_STEPS
    )
    while can_step(&search):
        evaluate_series(&series, search.x, &point)
        error = -log(point.tail / tail)
        slope = point.density / point.tail
        step = halley_step(-error / slope, slope - point.fall / point.density)
        if fabs(step) < LAST_SERIES_STEP:
            if not has_settled(&series, &point):
                return NAN
            return series.mean + series.deviation * (search.x + step)
        take_step(&search, error, step)
    return NAN
