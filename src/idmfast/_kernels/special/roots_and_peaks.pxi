"""Searches in one dimension.

Roots: inverse quadratic steps within a bracket, by Chandrupatla (1997), Advances in Engineering
Software 28. Peaks: a grid, then parabolic and golden steps as in Brent (1973), Algorithms for
minimization without derivatives, around each peak that the grid shows.
"""

# From this step on a root is only halved, which ends when no double is left between.
cdef int HALVING_FROM = 150
cdef int MOST_PEAK_STEPS = 300  # golden steps alone take about 60
cdef double GOLDEN = 0.3819660112501051
# At a sharp peak, a kink or a jump, the tolerance shrinks by this factor at a time, down to this
# share of itself. That is near the rounding of the argument.
cdef double CLOSER = 1.0 / 16
cdef double CLOSEST = 1e-8
# A likely place this near an end, as a share of the range, differs from it only by rounding.
cdef double APART = 1e-7

ctypedef struct Sample:
    double x
    double value


cdef double find_root(
    Function f, void* context, double low, double high, double tolerance
) noexcept nogil:
    """Where f turns from negative to positive; the nearer end if it does not do so between them.

    The root lies between `new` and `across`, and `old` is the point that was dropped last. `step`
    is a share of the way across: inverse quadratic where that is safe, and else a half.
    """
    cdef double new = low, f_new = f(low, context)
    if f_new >= 0:
        return low
    cdef double across = high, f_across = f(high, context)
    if f_across <= 0:
        return high
    cdef double old, f_old, x, f_x, least_step, spacing, rise, step = 0.5
    cdef int steps = 0
    while True:
        x = new + step * (across - new)
        steps += 1
        if steps > HALVING_FROM and not min(new, across) < x < max(new, across):
            break
        f_x = f(x, context)
        if (f_x < 0) == (f_new < 0):
            old, f_old = new, f_new
        else:
            old, f_old = across, f_across
            across, f_across = new, f_new
        new, f_new = x, f_x
        least_step = (2.3e-16 * fabs(new) + 0.5 * tolerance) / fabs(across - new)
        if f_new == 0 or not least_step < 0.5 or stopping():
            break
        spacing = (new - across) / (old - across)
        rise = (f_new - f_across) / (f_old - f_across)
        step = 0.5
        if steps >= HALVING_FROM:
            continue
        if rise * rise < spacing and (1 - rise) * (1 - rise) < 1 - spacing:
            step = f_new / (f_across - f_new) * f_old / (f_across - f_old) + (
                (old - new) / (across - new) * f_new / (f_old - f_new)
                * f_across / (f_old - f_across)
            )
        step = min(max(step, least_step), 1 - least_step)
    return new if fabs(f_new) <= fabs(f_across) else across


cdef inline bint is_level(Sample peak, Sample other, const PeakSearch* search) noexcept nogil:
    return not peak.value - other.value > search.absolute + search.relative * fabs(peak.value)


cdef double refine_peak(
    Function f, void* context, Sample left, Sample best, Sample right, const PeakSearch* search
) noexcept nogil:
    """The peak between two lower samples: parabolic steps, and golden ones when those stall."""
    cdef double before, after, rise, fall, step, width = 4 * (right.x - left.x)
    cdef double tolerance = search.tolerance
    cdef Sample new
    cdef int count
    for count in range(MOST_PEAK_STEPS):
        before, after = best.x - left.x, right.x - best.x
        if best.value >= search.enough or stopping():
            break
        if max(before, after) <= 2 * tolerance:
            tolerance *= CLOSER
            if tolerance < CLOSEST * search.tolerance or (
                is_level(best, left, search) and is_level(best, right, search)
            ):
                break
            continue
        rise, fall = (best.value - left.value) * after, (best.value - right.value) * before
        step = 0.5 * (rise * after - fall * before) / (rise + fall)
        if count % 3 == 2:  # three steps must halve the bracket
            if before + after > 0.5 * width:
                step = before + after  # out of range, and so golden
            width = before + after
        if not -before < step < after:
            step = GOLDEN * (after if after > before else -before)
        if fabs(step) < tolerance:
            step = tolerance if after > before else -tolerance
        new = Sample(best.x + step, f(best.x + step, context))
        if new.value > best.value:
            new, best = best, new
        if new.x < best.x:
            left = new
        else:
            right = new
    else:
        return give_up("the search for the most extreme prior")
    return best.value


cdef double refine_end(
    Function f, void* context, Sample end, Sample outer, const PeakSearch* search
) noexcept nogil:
    """The peak between an end of the range and a lower sample, which is mostly that end itself."""
    cdef double share = min(search.tolerance / fabs(outer.x - end.x), CLOSER)
    cdef Sample probe
    while fabs(outer.x - end.x) * share >= CLOSEST * search.tolerance:
        probe.x = end.x + share * (outer.x - end.x)
        probe.value = f(probe.x, context)
        if probe.value > end.value:
            if end.x < outer.x:
                return refine_peak(f, context, end, probe, outer, search)
            return refine_peak(f, context, outer, probe, end, search)
        # Beside a peak, f falls like a square. A much steeper fall shows a slope at the end.
        if is_level(end, probe, search) or (
            end.value - probe.value > 8 * share * share * (end.value - outer.value)
        ):
            break
        outer = probe
        share = CLOSER
    return end.value


cdef double next_place(double x, double high, const PeakSearch* search) noexcept nogil:
    """The grid is even up to the likely place, and from there on."""
    cdef double stop = search.likely if x < search.likely else high
    cdef double steps = ceil((stop - x) / search.spacing - 1e-6)
    return x + (stop - x) / steps if steps > 1 else stop


cdef double find_peak(
    Function f, void* context, double low, double high, PeakSearch search
) noexcept nogil:
    """The greatest value of f. Every peak that the grid shows is climbed, those at its ends too."""
    cdef Sample here = Sample(low, f(low, context))
    cdef Sample left = here, right
    cdef double best = here.value
    if not low + APART * (high - low) < search.likely < high - APART * (high - low):
        search.likely = high
    while here.x < high and best < search.enough and not stopping():
        right.x = next_place(here.x, high, &search)
        if not right.x > here.x:  # the range is a few ulps long
            right.x = high
        right.value = f(right.x, context)
        best = max(best, right.value)
        if here.value >= right.value and here.x == low:
            best = max(best, refine_end(f, context, here, right, &search))
        elif here.value >= right.value and here.value > left.value:
            best = max(best, refine_peak(f, context, left, here, right, &search))
        left, here = here, right
    if here.value > left.value and best < search.enough:
        best = max(best, refine_end(f, context, here, left, &search))
    return best
