"""Integrals in one dimension, by globally adaptive Gauss-Kronrod panels as in QUADPACK's QAG.

A kink or a step between a panel's last node and its edge is not seen, so callers cut at those.
"""

# The panels run out on an integrand that is all rounding at the scale asked for. At counts of
# 1e18 that is 1e-7 of a deviation, and so of a probability, and up to 1e-5 of a far tail.
cdef double ROUNDING_OF_PROBABILITY = 1e-7, ROUNDING_OF_TAIL = 1e-5

cdef enum:
    NODE_PAIRS = 10

# The positive half of the 21-point Gauss-Kronrod rule, and of the Gauss rule within it.
cdef double[NODE_PAIRS] KRONROD_NODES = [
    0.14887433898163122, 0.2943928627014602, 0.4333953941292472, 0.5627571346686047,
    0.6794095682990244, 0.7808177265864169, 0.8650633666889845, 0.9301574913557082,
    0.9739065285171717, 0.9956571630258081,
]
cdef double CENTRE_WEIGHT = 0.1494455540029169
cdef double[NODE_PAIRS] KRONROD_WEIGHTS = [
    0.14773910490133849, 0.14277593857706009, 0.13470921731147334, 0.12349197626206584,
    0.10938715880229764, 0.0931254545836976, 0.07503967481091996, 0.054755896574351995,
    0.032558162307964725, 0.011694638867371874,
]
cdef double[NODE_PAIRS] GAUSS_WEIGHTS = [
    0.29552422471475287, 0, 0.26926671930999635, 0, 0.21908636251598204, 0,
    0.1494513491505806, 0, 0.06667134430868814, 0,
]


cdef Panel kronrod(Function f, void* context, double low, double high) noexcept nogil:
    """The error given is that of the Gauss rule; for a smooth f the value is far better."""
    cdef double middle = 0.5 * (low + high), half = 0.5 * (high - low), offset, pair
    cdef double fine = CENTRE_WEIGHT * f(middle, context), coarse = 0
    cdef int i
    for i in range(NODE_PAIRS):
        offset = half * KRONROD_NODES[i]
        pair = f(middle - offset, context) + f(middle + offset, context)
        fine += KRONROD_WEIGHTS[i] * pair
        coarse += GAUSS_WEIGHTS[i] * pair
    return Panel(low=low, high=high, value=fine * half, error=fabs((fine - coarse) * half))


cdef double integrate(
    Function f, void* context, const double* cuts, int cut_count, double relative, double absolute
) noexcept nogil:
    """From the first of the increasing cuts to the last, halving the worst panel each time."""
    cdef Panel[MAX_PANELS] panels
    cdef Panel halved
    cdef double total, error
    cdef int i, worst, count = cut_count - 1
    if stopping():
        return 0
    for i in range(count):
        panels[i] = kronrod(f, context, cuts[i], cuts[i + 1])
    while True:
        total, error, worst = 0, 0, 0
        for i in range(count):
            total += panels[i].value
            error += panels[i].error
            if panels[i].error > panels[worst].error:
                worst = i
        if not error > max(relative * fabs(total), absolute) or stopping():
            return total
        if count == MAX_PANELS:
            if error > min(
                ROUNDING_OF_PROBABILITY * max(fabs(total), 1.0), ROUNDING_OF_TAIL * fabs(total)
            ):
                return give_up("an integral")
            return total
        halved = panels[worst]
        panels[worst] = kronrod(f, context, halved.low, 0.5 * (halved.low + halved.high))
        panels[count] = kronrod(f, context, panels[worst].high, halved.high)
        count += 1
