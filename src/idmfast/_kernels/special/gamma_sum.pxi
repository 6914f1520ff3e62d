"""The probability that a weighted sum of independent Gamma variables is positive.

With M(z) = prod (1 - c z)^-a, it is the imaginary part of the integral of M(z) / (pi z), from any
point between 0 and the first pole up to infinity. Up the imaginary axis that is the formula of
Imhof (1961), Biometrika 48. Starting at the saddle point and stepping downhill instead keeps the
integrand from oscillating, so small tails keep their relative precision.

- A term whose pole is near the path is evaluated as it stands. Those of shape 1, as most of a
  sample's are, share one logarithm: its branch does not matter to a whole power.
- Those with a small |c z| are summed once, into a power series that is cut off at 6e-17. That makes
  many terms cheap, and lets the large linear parts of huge counts cancel exactly. From MANY_TERMS
  on, a longer series that reaches further pays.
- Between poles that lie decades apart M is nearly a power of z, and the path strides along a ray.
- If the rising terms have only a trace of weight, so has the probability, and the integral would
  cancel. The M of the falling terms alone, whose integral is 0, is then subtracted under it.
- Once the path has passed every pole, M is a pure power of z, and the rest is in closed form.
"""

cdef enum:
    FEW_POWERS = 18  # both even
    MOST_POWERS = 54
    MANY_TERMS = 64
    SLOW_FROM = 1000  # near terms, from which each node looks for Ctrl-C

cdef double LEAST_CLIMB = 0.35  # keeps the path clear of the poles, which are all real
cdef double NEGLIGIBLE_REST = 1e-13
cdef double FIRST_RADIUS = 4  # of the power series, in units of the saddle point
cdef double HUGE = 1e300
# Slopes may differ by more than doubles span. A term with |c z| above PURE is a power of z, so its
# slope can be cut and a constant factor kept instead. That is done once any reaches FAR_OUT.
cdef double PURE = 1e30, FAR_OUT = 1e250
# The top slope is scaled to the first power of 2, so that far lesser ones keep their digits. A
# falling one above the second is pure from the start.
cdef int TOP_EXPONENT = 200, PURE_EXPONENT = 700
cdef double MODERATE = 1e100  # a product of two such numbers is safe
# The longest step that one or two Kronrod panels resolve: in distances to the nearest pole, in
# deviations of the local bell, and in the fall of the integrand's logarithm.
cdef double MOST_CLEARANCES = 1.5
cdef double MOST_DEVIATIONS = 3
cdef double MOST_FALL = 8
# In log |z|: the shortest stride that beats a step, and the longest in distances to the last pole
# passed and to the next.
cdef double LEAST_STRIDE = 1.5, MOST_BEHIND = 3, MOST_AHEAD = 0.75
cdef double TRACE = 1e-4  # of the falling terms' weight, and of 1
cdef double LEAST_TRACE = 1e-200  # the subtracted integrand is proportional to a lesser one
cdef double SADDLE_TOLERANCE = 0.003  # any start is exact; a near one only avoids cancellation
cdef int MAX_SEGMENTS = 3000  # enough to cross the whole range of doubles

cdef enum SeriesOf:
    VALUE
    DERIVATIVE

# z is measured in units of the saddle point.
ctypedef struct Path:
    GammaSum* terms
    double saddle
    double top_slope
    double radius  # within which the series holds
    double far  # the most that |c z| reaches for a term in it
    int powers
    double power_sums[MOST_POWERS + 1]  # of shape * (slope * radius)^m over the far terms
    double coefficients[MOST_POWERS + 1]  # those over m
    int degree  # beyond which they add nothing within the radius
    Py_ssize_t near_count
    double* near_shapes
    double* near_slopes
    double far_pull  # the sum of max(shape, 1) |c z| over the far terms, at the radius
    double log_peak  # log M at the saddle
    double trace  # the weight of the rising terms if it is one, and the integral's unit; or 0
    double trace_cut  # the sum of shape / trace * log(slope before / after) over its cuts
    Py_ssize_t trace_count
    Py_ssize_t trace_terms[MANY_TERMS]
    Complex start  # of the current segment
    Complex step
    double stride  # in log |z|, if the segment is a ray

# What the next step needs to know about the place that the path has reached.
ctypedef struct Terrain:
    Complex gradient  # z times the derivative of log(M / z)
    double curvature  # a bound on |z|^2 times the second derivative
    double clearance  # the distance to the nearest pole, over |z|
    double passed  # the summed shapes of the near terms
    double unsettled  # how far M is from a pure power of z
    double reach  # the greatest |c z|
    double behind  # the least |c z| above 1
    double weight_behind  # the summed shapes of those terms
    double ahead  # the sum of max(shape, 1) |c z| over the others


cdef GammaSum empty_gamma_sum(Scratch* scratch, Py_ssize_t room) noexcept nogil:
    return GammaSum(
        size=0, shapes=take(scratch, room), slopes=take(scratch, room),
        slope_errors=take(scratch, room),
    )


cdef double saddle_equation(double log_odds, void* context) noexcept nogil:
    cdef const Path* path = <Path*>context
    cdef double z = 1 / (path.top_slope * (1 + exp(-log_odds))), x
    # The first term stops the start from touching a pole of tiny shape.
    cdef double total = 0.1 * exp(log_odds) - 1
    cdef Py_ssize_t k
    for k in range(path.terms.size):
        x = path.terms.slopes[k] * z
        total += path.terms.shapes[k] * (x / (1 - x))
    return asinh(total)


cdef void split_terms(Path* path, double radius) noexcept nogil:
    cdef const GammaSum* terms = path.terms
    cdef double x, power, least, scale = path.saddle * radius
    cdef DoubleDouble linear = DoubleDouble(0, 0), part
    cdef Py_ssize_t k
    cdef int m
    path.radius = radius
    path.near_count = 0
    path.far_pull = 0
    for m in range(path.powers + 1):
        path.power_sums[m] = 0
    for k in range(terms.size):
        x = terms.slopes[k] * scale
        if fabs(x) > path.far:
            path.near_shapes[path.near_count] = terms.shapes[k]
            path.near_slopes[path.near_count] = terms.slopes[k] * path.saddle
            path.near_count += 1
            continue
        path.far_pull += max(terms.shapes[k], 1.0) * fabs(x)
        part = exact_product(terms.shapes[k], terms.slopes[k])
        accumulate(&linear, part.high)
        linear.low += part.low + terms.shapes[k] * terms.slope_errors[k]
        power = terms.shapes[k] * x
        least = 1e-17 * fabs(power * x)
        for m in range(2, path.powers + 1):
            power *= x
            if fabs(power) <= least:
                break
            path.power_sums[m] += power
    path.power_sums[1] = rounded(linear) * scale
    path.degree = 1
    for m in range(1, path.powers + 1):
        path.coefficients[m] = path.power_sums[m] / m
        if fabs(path.coefficients[m]) > 1e-18:
            path.degree = m


cdef inline Complex far_series(const Path* path, Complex z, SeriesOf kind) noexcept nogil:
    """The far terms' part of log M, or z times its derivative."""
    cdef const double* terms = &path.coefficients[0]
    if kind == DERIVATIVE:
        terms = &path.power_sums[0]
    cdef double re = z.re / path.radius, im = z.im / path.radius
    cdef Complex square = product(Complex(re, im), Complex(re, im))
    cdef Complex odd = Complex(0, 0), even = odd  # two chains, which run side by side
    cdef int m
    for m in range(path.degree + path.degree % 2, 0, -2):
        odd = product(odd, square)
        odd.re += terms[m - 1]
        even.re += terms[m]
        even = product(even, square)
    odd = product(odd, Complex(re, im))
    return Complex(odd.re + even.re, odd.im + even.im)


cdef inline void divide_by_power(Complex* logarithm, Complex base, double shape) noexcept nogil:
    cdef double square = base.re * base.re + base.im * base.im
    logarithm.re -= shape * (
        0.5 * log(square) if square < INFINITY else log(hypot(base.re, base.im))
    )
    logarithm.im -= shape * atan2(base.im, base.re)


cdef Complex log_m(const Path* path, Complex z) noexcept nogil:
    """Up to a multiple of 2 pi i."""
    cdef Complex factor, shared = Complex(1, 0), total = far_series(path, z, VALUE)
    cdef Py_ssize_t k
    for k in range(path.near_count):
        factor = Complex(1 - path.near_slopes[k] * z.re, -path.near_slopes[k] * z.im)
        if path.near_shapes[k] != 1 or fabs(factor.re) + fabs(factor.im) > MODERATE:
            divide_by_power(&total, factor, path.near_shapes[k])
            continue
        shared = product(shared, factor)
        if not 1 / MODERATE < fabs(shared.re) + fabs(shared.im) < MODERATE:
            divide_by_power(&total, shared, 1)
            shared = Complex(1, 0)
    if shared.re != 1 or shared.im != 0:
        divide_by_power(&total, shared, 1)
    return total


cdef inline Complex relative_m(const Path* path, Complex z) noexcept nogil:
    cdef Complex logarithm = log_m(path, z)
    cdef double size = exp(logarithm.re - path.log_peak)
    return Complex(size * cos(logarithm.im), size * sin(logarithm.im))


cdef inline Complex point_on(const Path* path, double t) noexcept nogil:
    """Of the current segment, for t from 0 to 1."""
    if path.stride:
        return product(path.start, Complex(exp(t * path.stride), 0))
    return Complex(path.start.re + t * path.step.re, path.start.im + t * path.step.im)


cdef Complex trace_share(const Path* path, Complex z) noexcept nogil:
    """The share of M that is left by the subtraction, in units of the trace."""
    cdef double slope, shape, unit = max(path.trace, LEAST_TRACE)
    cdef Complex part, total = Complex(path.trace_cut * unit, 0)
    cdef Py_ssize_t i
    for i in range(path.trace_count):
        slope = path.terms.slopes[path.trace_terms[i]] * path.saddle
        shape = path.terms.shapes[path.trace_terms[i]] / path.trace * unit
        part = log_one_plus(Complex(-slope * z.re, -slope * z.im))
        total = Complex(total.re + shape * part.re, total.im + shape * part.im)
    total = exp_minus_one(total)
    return Complex(-total.re / unit, -total.im / unit)


cdef inline Complex path_numerator(const Path* path, Complex z) noexcept nogil:
    cdef Complex value = relative_m(path, z)
    return product(value, trace_share(path, z)) if path.trace else value


cdef double pure_rest(const Path* path, Complex z, double passed) noexcept nogil:
    """The integral from z on, if M is a pure power. So then is the M that a trace subtracts."""
    cdef Complex share, value = relative_m(path, z)
    if not path.trace:
        return value.im / passed
    share = trace_share(path, z)
    return product(value, Complex(share.re - 1 / passed, share.im)).im / (passed - path.trace)


cdef double along_segment(double t, void* context) noexcept nogil:
    cdef const Path* path = <Path*>context
    if path.near_count > SLOW_FROM and stopping():
        return 0
    cdef Complex z = point_on(path, t)
    if path.stride:
        return path.stride * path_numerator(path, z).im
    return product(path_numerator(path, z), quotient(path.step, z)).im


cdef Terrain survey(const Path* path, Complex z) noexcept nogil:
    cdef double distance = hypot(z.re, z.im), size, shape, pull
    cdef Terrain terrain = Terrain(
        gradient=far_series(path, z, DERIVATIVE), curvature=1, clearance=1, passed=0, unsettled=0,
        reach=1, behind=INFINITY, weight_behind=0, ahead=path.far_pull * (distance / path.radius),
    )
    cdef Complex x
    cdef bint is_trace
    cdef Py_ssize_t k
    terrain.gradient.re -= 1
    terrain.curvature += path.power_sums[2] * (distance / (path.radius - path.far * distance)) ** 2
    for k in range(path.near_count):
        shape, size = path.near_shapes[k], fabs(path.near_slopes[k]) * distance
        terrain.passed += shape
        is_trace = path.trace > 0 and path.near_slopes[k] > 0
        terrain.unsettled += (shape / path.trace if is_trace else shape) / size
        if size > 1:
            terrain.behind = min(terrain.behind, size)
            terrain.weight_behind += shape
        else:
            terrain.ahead += max(shape, 1.0) * size
        terrain.reach = max(terrain.reach, size)
        x = Complex(path.near_slopes[k] * z.re, path.near_slopes[k] * z.im)
        x = quotient(x, Complex(1 - x.re, -x.im))
        pull = x.re * x.re + x.im * x.im
        terrain.gradient.re += shape * x.re
        terrain.gradient.im += shape * x.im
        terrain.curvature += shape * pull
        terrain.clearance = min(terrain.clearance, 1 / sqrt(pull))
    return terrain


cdef Complex next_step(Complex z, const Terrain* terrain) noexcept nogil:
    """Straight up from the saddle, then downhill, as far as the integrand stays tame."""
    cdef double steepness = hypot(terrain.gradient.re, terrain.gradient.im)
    cdef double distance = hypot(z.re, z.im), climb = 1
    cdef double length = distance * min(
        MOST_CLEARANCES * terrain.clearance,
        MOST_DEVIATIONS / sqrt(terrain.curvature),
        MOST_FALL / steepness
    )
    cdef Complex slope = quotient(terrain.gradient, Complex(z.re / distance, z.im / distance))
    if z.im > 0:
        climb = min(max(slope.im / steepness, LEAST_CLIMB), 1.0)
    return Complex(-copysign(length * sqrt(1 - climb * climb), slope.re), length * climb)


cdef double next_stride(Complex z, const Terrain* terrain) noexcept nogil:
    """0 if a step is better."""
    if z.im == 0 or not 0 < terrain.weight_behind < MOST_FALL / LEAST_STRIDE:
        return 0
    cdef double stride = min(
        MOST_BEHIND * log(terrain.behind), -MOST_AHEAD * log(terrain.ahead),
        MOST_FALL / terrain.weight_behind, log(HUGE / max(terrain.reach, hypot(z.re, z.im))),
    )
    return stride if stride > LEAST_STRIDE else 0


cdef Complex draw_in(Path* path, Complex z) noexcept nogil:
    """Makes |z| the unit, and cuts the slopes of the pure terms. Returns z in that unit."""
    cdef GammaSum* terms = path.terms
    cdef double cut, distance = hypot(z.re, z.im)
    cdef Py_ssize_t k
    for k in range(terms.size):
        cut = log(fabs(terms.slopes[k]) * (path.saddle * distance) / PURE)
        if cut > 0:
            terms.slopes[k] = copysign(PURE / path.saddle, terms.slopes[k])
            path.log_peak += terms.shapes[k] * cut
            if path.trace and terms.slopes[k] > 0:
                path.trace_cut += terms.shapes[k] / path.trace * cut
        else:
            terms.slopes[k] *= distance
            terms.slope_errors[k] *= distance
    split_terms(path, FIRST_RADIUS)
    return Complex(z.re / distance, z.im / distance)


cdef double along_path(Path* path) noexcept nogil:
    """The integral over M at the saddle."""
    cdef double[2] unit = [0, 1]
    cdef double total = 0, size, distance
    cdef Complex z = Complex(1, 0), value
    cdef Terrain terrain
    cdef int _
    for _ in range(MAX_SEGMENTS):
        value = path_numerator(path, z)
        terrain = survey(path, z)
        size, distance = hypot(value.re, value.im), hypot(z.re, z.im)
        if not size > NEGLIGIBLE_REST * fabs(total) or stopping():
            return total
        if path.near_count == path.terms.size and (
            size * (terrain.unsettled / terrain.passed) < NEGLIGIBLE_REST * fabs(total)
            or (terrain.ahead == 0 and terrain.behind > PURE)
        ):
            return total + pure_rest(path, z, terrain.passed)
        if max(terrain.reach, distance) > FAR_OUT:
            z = draw_in(path, z)
            continue
        path.start, path.step, path.stride = z, next_step(z, &terrain), next_stride(z, &terrain)
        z = point_on(path, 1)
        if hypot(z.re, z.im) > path.radius:
            split_terms(path, max(hypot(z.re, z.im), (2 if path.far > 0.25 else 4) * path.radius))
        total += integrate(along_segment, path, unit, 2, 1e-8, 1e-9 * fabs(total))
    return give_up("the contour integral for a tail")


cdef void find_trace(Path* path, double rising, double falling) noexcept nogil:
    """Each of its terms costs a logarithm at every node, so they must be few."""
    cdef Py_ssize_t k
    path.trace, path.trace_cut, path.trace_count = 0, 0, 0
    if not (rising < TRACE * min(falling, 1.0) and falling > LEAST_TRACE):
        return
    for k in range(path.terms.size):
        if path.terms.slopes[k] > 0:
            if path.trace_count == MANY_TERMS:
                return
            path.trace_terms[path.trace_count] = k
            path.trace_count += 1
    path.trace = rising


cdef double rescale(GammaSum* terms, int shift) noexcept nogil:
    """By a power of 2. Returns the log of the factor that M keeps from the slopes that are cut."""
    cdef double slope, cut, log_factor = 0, steepest = ldexp(1, PURE_EXPONENT)
    cdef Py_ssize_t k
    for k in range(terms.size):
        slope = ldexp(terms.slopes[k], shift)
        if slope < -steepest:
            slope = -steepest
            cut = log(-terms.slopes[k]) + (shift - PURE_EXPONENT) * M_LN2
            log_factor -= terms.shapes[k] * cut
        terms.slopes[k] = slope if slope else copysign(LEAST_DOUBLE, slope)
        terms.slope_errors[k] = ldexp(terms.slope_errors[k], shift)
    return log_factor


cdef double chance_of_positive(GammaSum* terms, Scratch* scratch) noexcept nogil:
    """For slopes of both signs, which it rescales in place. The caller gives back the scratch."""
    cdef Path path
    cdef double rising = 0, falling = 0, top = 0
    cdef int exponent
    cdef Py_ssize_t k
    if stopping():
        return 0
    for k in range(terms.size):
        top = max(top, terms.slopes[k])
        rising += terms.shapes[k] if terms.slopes[k] > 0 else 0
        falling += terms.shapes[k] if terms.slopes[k] < 0 else 0
    path.top_slope = ldexp(frexp(top, &exponent), TOP_EXPONENT)
    cdef double log_bound = rescale(terms, TOP_EXPONENT - exponent)
    path.terms = terms
    path.near_shapes, path.near_slopes = take(scratch, terms.size), take(scratch, terms.size)
    cdef double log_odds = find_root(
        saddle_equation, &path, -log(rising + 1), 18, SADDLE_TOLERANCE
    )
    path.saddle = 1 / (path.top_slope * (1 + exp(-log_odds)))
    path.powers = MOST_POWERS if terms.size >= MANY_TERMS else FEW_POWERS
    path.far = 0.5 ** (<double>MOST_POWERS / path.powers)
    split_terms(&path, FIRST_RADIUS)
    path.log_peak = log_m(&path, Complex(1, 0)).re
    log_bound += path.log_peak
    if log_bound < -745:  # M bounds the probability
        return 0
    find_trace(&path, rising, falling)
    cdef double chance = exp(log_bound) * (along_path(&path) * (path.trace or 1)) / M_PI
    return min(chance, 1.0) if chance > 0 else 0
