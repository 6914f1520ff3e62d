"""One concave term on [x, x + s], known from a few samples. It lies above each chord between the
chord's ends, and below it elsewhere, so the samples bound it from both sides.
"""

cdef enum:
    SAMPLES = 7  # both ends, the best point, and two to each side of it, which pin down a kink

ctypedef struct Sample:
    double at
    double value  # may be -inf
    double slope  # NaN if unknown

ctypedef struct Term:
    Sample samples[SAMPLES]  # from x to x + s
    double chords[SAMPLES - 1]  # their slopes
    double noise  # the rounding in a value, beyond a few of its own ulps
    Py_ssize_t column
    Py_ssize_t copies  # the cells that it stands for: its own, and its twins (pricing.pxi)
    short count
    short best  # the sample that earns most at the last price
    bint is_asking  # whether the next call of f is at a new point

# What a term can earn above a price: the greatest f(x + z) - price * z.
ctypedef struct Surplus:
    double found
    double bound
    double doubt  # the rounding in `found`
    double next_point  # where a sample should lower the bound most; NaN if there is no room

# The samples less the price of reaching them.
ctypedef struct Net:
    const Sample* samples
    int count
    double price
    double value[SAMPLES]
    double doubt[SAMPLES]


cdef inline double finite_doubt(double value, double noise) noexcept nogil:
    """How far a computed value may be from the true one. The last part is for underflow."""
    return noise + 8 * DBL_EPSILON * fabs(value) + 1e-300


cdef inline double doubt_of(double value, double noise) noexcept nogil:
    return finite_doubt(value, noise) if isfinite(value) else 0


cdef inline double sag(Sample left, Sample middle, Sample right) noexcept nogil:
    """How far the middle lies below the chord: never positive, if the term is concave."""
    if left.value == -INFINITY or right.value == -INFINITY:
        return -INFINITY
    cdef double width = right.at - left.at
    return (
        left.value * ((right.at - middle.at) / width)
        + right.value * ((middle.at - left.at) / width) - middle.value
    )


cdef inline bint is_gross(double breach, double least, double most, double noise) noexcept nogil:
    """Whether rounding cannot explain a breach of the shape, among values in this range."""
    return breach > 1e-6 * (most - least) + 100 * doubt_of(max(most, -least), noise)


cdef inline void remove_sample(Term* term, int place) noexcept nogil:
    cdef int i
    term.count -= 1
    for i in range(place, term.count):
        term.samples[i] = term.samples[i + 1]


cdef inline int least_needed(const Term* term, Sample new, double price) noexcept nogil:
    """As a rule the inner sample that is farthest from the best, which the new one may be."""
    cdef Sample best = term.samples[term.best]
    cdef int middle = SAMPLES // 2, place = term.best + (new.at < best.at)
    if new.value - best.value > price * (new.at - best.at):
        place = 0
        while term.samples[place].at < new.at:
            place += 1
    # A point is asked beyond the others when those are too close to tell a slope from rounding.
    if place > middle:
        return 2 if new.at < term.samples[1].at and term.best > 2 else 1
    if new.at > term.samples[SAMPLES - 2].at and term.best < SAMPLES - 3:
        return SAMPLES - 3
    return SAMPLES - 2


cdef inline int insert_sample(Term* term, Sample new, double price) noexcept nogil:
    """Returns its place, or 0 if it is not new."""
    cdef int i, place
    if not term.samples[0].at < new.at < term.samples[term.count - 1].at:
        return 0
    if term.count == SAMPLES:
        remove_sample(term, least_needed(term, new, price))
    place = 1
    while term.samples[place].at < new.at:
        place += 1
    if term.samples[place].at == new.at:
        return 0
    for i in range(term.count, place, -1):
        term.samples[i] = term.samples[i - 1]
    term.samples[place] = new
    term.count += 1
    return place


cdef inline double above_tangent(Sample touching, Sample other) noexcept nogil:
    """NaN without a slope."""
    return other.value - touching.value - touching.slope * (other.at - touching.at)


cdef inline bint add_concave(Term* term, Sample new, double price) noexcept nogil:
    """False if the samples disprove the shape. A slight breach shows rounding, and counts as it."""
    cdef int i, place = insert_sample(term, new, price)
    cdef const Sample* samples = term.samples
    cdef double breach = 0, least = INFINITY, most = -INFINITY, found
    if not place:
        return True
    for i in range(max(place - 1, 1), min(place + 2, term.count - 1)):
        breach = max(breach, sag(samples[i - 1], samples[i], samples[i + 1]))
    for i in range(place - 1, place + 1):
        for found in (
            above_tangent(samples[i], samples[i + 1]), above_tangent(samples[i + 1], samples[i])
        ):
            if found > breach:
                breach = found
    if breach <= 2 * doubt_of(new.value, term.noise):
        return new.value < INFINITY
    for i in range(term.count):
        if isfinite(samples[i].value):
            least, most = min(least, samples[i].value), max(most, samples[i].value)
    if is_gross(breach, least, most, term.noise):
        return False
    term.noise = max(term.noise, 4 * breach)
    return True


cdef inline void add_to_hull(Term* term, Sample new, double price) noexcept nogil:
    """For a term of unknown shape: keep only the samples on the concave hull."""
    cdef const Sample* samples = term.samples
    cdef int i = 1
    if new.value < INFINITY:
        insert_sample(term, new, price)
    while i < term.count - 1:
        if sag(samples[i - 1], samples[i], samples[i + 1]) > 0:
            remove_sample(term, i)
            i = max(i - 1, 1)
        else:
            i += 1


cdef inline double chord(const Sample* samples, int i, int j) noexcept nogil:
    return (samples[j].value - samples[i].value) / (samples[j].at - samples[i].at)


cdef inline void draw_chords(Term* term) noexcept nogil:
    """Those of the samples' hull, which fall in spite of rounding. Infinite outside the domain."""
    cdef const Sample* samples = term.samples
    cdef double* slopes = term.chords
    cdef int i, j, start
    for i in range(term.count - 1):
        slopes[i] = chord(samples, i, i + 1)
        start = i
        if isnan(slopes[i]):  # between two infinite values
            slopes[i] = INFINITY if i == 0 or slopes[i - 1] == INFINITY else -INFINITY
        while start and slopes[start - 1] < slopes[i]:
            start -= 1
            slopes[i] = chord(samples, start, i + 1) if isfinite(slopes[i]) else slopes[start]
        for j in range(start, i):
            slopes[j] = slopes[i]


cdef inline double climb(const Net* net, int start, int step, double length) noexcept nogil:
    """The most that the net value can rise within `length` of a sample, to the side of `step`."""
    cdef int back = start - step
    cdef double rise = INFINITY, by_tangent
    if net.value[start] == -INFINITY:
        return INFINITY
    if 0 <= back < net.count and net.value[back] > -INFINITY:
        rise = (net.value[start] - net.value[back] + net.doubt[start] + net.doubt[back]) * (
            length / fabs(net.samples[start].at - net.samples[back].at)
        )
    by_tangent = step * (net.samples[start].slope - net.price) * length + doubt_of(
        net.samples[start].slope * length, net.doubt[start]
    )
    if by_tangent < rise:
        rise = by_tangent
    if isnan(rise):
        return INFINITY
    return rise if rise > 0 else 0


cdef inline double bound_between(const Net* net, int i) noexcept nogil:
    """Between samples i and i + 1 the term is under one line from each side."""
    cdef double start = net.samples[i].at, stop = net.samples[i + 1].at
    cdef double left = net.value[i] + net.doubt[i], right = net.value[i + 1] + net.doubt[i + 1]
    if left == right == -INFINITY:  # the domain is an interval, so it lies elsewhere if anywhere
        for i in range(net.count):
            if net.value[i] > -INFINITY:
                return -INFINITY
        return INFINITY
    if net.count == 2 and not start < start + (stop - start) / 2 < stop:
        return max(left, right)  # s is lost in x, and f cannot be asked in between
    cdef double up = climb(net, i, 1, stop - start), down = climb(net, i + 1, -1, stop - start)
    if up == INFINITY:
        return INFINITY if down == INFINITY else right + down
    if down == INFINITY:
        return left + up
    if left + up <= right or right + down <= left:
        return max(left, right)
    return left + (right - left + down) * (up / (up + down))


cdef inline double point_between(const Net* net, int i) noexcept nogil:
    """The peak of a parabola through three samples, kept from creeping and from leaping."""
    cdef int step = 1 if net.value[i] >= net.value[i + 1] else -1
    cdef int near = i if step == 1 else i + 1
    cdef int far = near + step, back = near - step, beyond = far + step
    cdef double start = net.samples[near].at, length = fabs(net.samples[far].at - start)
    cdef double fall = (net.value[near] - net.value[far]) / length, move = length / 2
    cdef double other, rise, steeper, peak
    if isfinite(fall) and 0 <= back < net.count and net.value[back] > -INFINITY:
        other = fabs(start - net.samples[back].at)
        rise = (net.value[near] - net.value[back]) / other
        if rise + fall > 4 * net.doubt[near] / min(length, other):  # else it may be straight
            peak = (other + length) / 2 * (rise / (rise + fall)) - other / 2
            peak = max(peak, min(max(other, sqrt(other * length) / 8), length / 8))
            # Near zero, where slopes are often infinite, halve the gap in the logarithm.
            move = min(peak, move, 2 * sqrt(max(other, start) * length))
    elif isfinite(fall) and 0 <= beyond < net.count:
        other = fabs(net.samples[beyond].at - net.samples[far].at)
        steeper = (net.value[far] - net.value[beyond]) / other - fall
        if steeper > 4 * net.doubt[near] / min(length, other):
            move = max(length / 2 - (length + other) / 2 * (fall / steeper), length / 32)
    for move in (move, length / 2):
        if net.samples[i].at < start + step * move < net.samples[i + 1].at:
            return start + step * move
    return NAN


cdef inline Surplus surplus_of(const Term* term, double price, double beyond) noexcept nogil:
    """At a finite price. `beyond` is how far x + s lies past the last sample, by rounding."""
    cdef Net net
    cdef int i, step, worst = -1, best = term.best, last = term.count - 1
    cdef double bound = -INFINITY, own, width = term.samples[last].at - term.samples[0].at
    net.samples = &term.samples[0]
    net.count = term.count
    net.price = price
    for i in range(term.count):
        net.value[i] = term.samples[i].value - price * (term.samples[i].at - term.samples[0].at)
        # The second part covers that product.
        net.doubt[i] = doubt_of(term.samples[i].value, term.noise) + (
            4 * DBL_EPSILON * fabs(price) * min(term.samples[i].at, width)
        )
    # Outwards from the best sample, until the term has surely begun to fall.
    for step in range(-1, 2, 2):
        i = best
        while 0 <= i + step <= last:
            own = bound_between(&net, min(i, i + step))
            if not own <= bound:
                bound = INFINITY if isnan(own) else own
                worst = min(i, i + step)
            if net.value[i + step] + net.doubt[i + step] < net.value[i] - net.doubt[i]:
                break
            i += step
        if step == 1 and i == last and beyond > 0 and net.value[last] > -INFINITY:
            bound = max(bound, net.value[last] + net.doubt[last] + climb(&net, last, 1, beyond))
    return Surplus(
        found=net.value[best], bound=bound, doubt=net.doubt[best],
        next_point=point_between(&net, worst) if worst >= 0 else NAN,
    )
