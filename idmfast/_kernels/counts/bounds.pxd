from idmfast._kernels.runtime.batch cimport Bounds

cdef inline Bounds next_bounds(double count, double total, double s) noexcept nogil:
    """The probability that the next observation falls in an event."""
    return Bounds(count / (total + s), (count + s) / (total + s))
