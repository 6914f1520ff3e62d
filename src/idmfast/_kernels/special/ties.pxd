# Whether a tail that moves in steps has reached a level. Exact ties are common, as where a median's
# cdf is 1/2, so a tail within 1e-12 of the level, relatively, has reached it but for rounding.

cdef inline bint has_risen_to(double tail, double level) noexcept nogil:
    return tail >= level * (1 - 1e-12)

cdef inline bint has_fallen_to(double tail, double level) noexcept nogil:
    return tail <= level * (1 + 1e-12)
