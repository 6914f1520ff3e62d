"""Searches in one dimension."""

from libc.math cimport fabs

cdef int MAX_STEPS = 300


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
        if f_new == 0 or not least_step < 0.5:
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
