"""Searches in one dimension."""

from libc.math cimport INFINITY, fabs

from idmfast._kernels.parallel cimport stopping

cdef int MAX_STEPS = 300
cdef double GOLDEN = 0.3819660112501051

ctypedef struct Sample:
    double x
    double value


cdef double find_root(
    Function f, void* context, double low, double high, double tolerance
) noexcept nogil:
    """Where f turns from negative to positive; the nearer end if it does not do so between them.

    Chandrupatla's method: inverse quadratic steps where they are safe, and halving elsewhere.
    """
    cdef double new = low, f_new = f(low, context)
    if f_new >= 0:
        return low
    cdef double across = high, f_across = f(high, context)
    if f_across <= 0:
        return high
    cdef double old, f_old, x, f_x, least_step, spacing, rise, step = 0.5
    cdef int _
    for _ in range(MAX_STEPS):
        x = new + step * (across - new)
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
        if rise * rise < spacing and (1 - rise) * (1 - rise) < 1 - spacing:
            step = f_new / (f_across - f_new) * f_old / (f_across - f_old) + (
                (old - new) / (across - new) * f_new / (f_old - f_new)
                * f_across / (f_old - f_across)
            )
        step = min(max(step, least_step), 1 - least_step)
    return new if fabs(f_new) <= fabs(f_across) else across


cdef double refine_peak(
    Function f, void* context, Sample left, Sample best, Sample right, double tolerance
) noexcept nogil:
    """The peak between two lower samples: parabolic steps, and golden ones when those stall."""
    cdef double before, after, rise, fall, step, width = 4 * (right.x - left.x)
    cdef Sample new
    cdef int count
    for count in range(MAX_STEPS):
        before, after = best.x - left.x, right.x - best.x
        if max(before, after) <= 2 * tolerance:
            break
        rise, fall = (best.value - left.value) * after, (best.value - right.value) * before
        step = 0.5 * (rise * after - fall * before) / (rise + fall)
        if count % 3 == 2:
            if before + after > 0.5 * width:
                step = before + after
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
    return best.value


cdef double find_peak(
    Function f, void* context, double low, double high, Search search
) noexcept nogil:
    """The greatest value of f. Every peak that the grid shows is climbed, those at its ends too."""
    cdef Sample grid[65]
    cdef Sample inside
    cdef int i, last = search.points - 1
    cdef double x, best = -INFINITY, tolerance = search.tolerance * (high - low)
    for i in range(search.points):
        x = high if i == last else low + (high - low) * i / last
        grid[i] = Sample(x, f(x, context))
        best = max(best, grid[i].value)
        if best >= search.enough or low == high:
            return best
    for i in range(search.points):
        if (i > 0 and grid[i - 1].value >= grid[i].value) or (
            i < last and grid[i + 1].value > grid[i].value
        ):
            continue
        if 0 < i < last:
            best = max(best, refine_peak(f, context, grid[i - 1], grid[i], grid[i + 1], tolerance))
            continue
        x = grid[i].x + (tolerance if i == 0 else -tolerance)
        inside = Sample(x, f(x, context))
        if inside.value > grid[i].value:
            best = max(best, refine_peak(
                f, context, grid[max(i - 1, 0)], inside, grid[min(i + 1, last)], tolerance
            ))
    return best
