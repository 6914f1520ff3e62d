"""The shortest decimal that rounds to a float32, without going through text."""

cdef enum:
    MOST_PLACES = 22  # the last power of ten that a double holds, so that one division is exact

cdef double[MOST_PLACES + 1] TENS = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12,
    1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
]
# Decimals of up to six digits round to distinct float32, so trying six finds any shorter one too.
cdef double SIX_DIGITS = 1e5


cdef double shortest_decimal(float number) noexcept nogil:
    cdef double decimal, scaled
    cdef int places
    for places in range(1, MOST_PLACES + 1):
        scaled = number * TENS[places]
        if fabs(scaled) >= SIX_DIGITS:
            decimal = rint(scaled) / TENS[places]
            if <float>decimal == number:
                return decimal
    return NAN


def shortest_decimals(const float[::1] numbers):
    """For numbers with a fraction. NaN for one so small that it needs more places."""
    cdef double[::1] found = np.empty(len(numbers))
    cdef Py_ssize_t i
    with nogil:
        for i in range(numbers.shape[0]):
            found[i] = shortest_decimal(numbers[i])
    return found.base
