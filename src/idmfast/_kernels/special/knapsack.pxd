# The continuous knapsack: buy a given amount from the cheapest offers, in linear time.

from idmfast._kernels.runtime.batch cimport Mark, Scratch, give_back, mark, take_items
from idmfast._kernels.special.double_double cimport DoubleDouble, accumulate, minus, rounded, widen

ctypedef struct Offer:
    double price  # never NaN
    double amount

# Every offer below this price is bought whole, and none above it.
ctypedef struct Margin:
    double price
    double wanted  # at this price
    double offered

cdef enum:
    FEW_OFFERS = 16  # up to here, sorting is quicker than selecting

cdef inline Margin buy_in_order(Offer* offers, Py_ssize_t count, DoubleDouble need) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef Offer offer
    for i in range(1, count):
        offer, j = offers[i], i
        while j and offers[j - 1].price > offer.price:
            offers[j] = offers[j - 1]
            j -= 1
        offers[j] = offer
    cdef Margin margin = Margin(price=offers[0].price, wanted=max(rounded(need), 0.0), offered=0)
    for i in range(count):
        if offers[i].price > margin.price:
            if rounded(need) <= 0:
                break
            margin = Margin(price=offers[i].price, wanted=rounded(need), offered=0)
        margin.offered += offers[i].amount
        accumulate(&need, -offers[i].amount)
    return margin

cdef inline Margin buy_cheapest(Offer* offers, Py_ssize_t count, DoubleDouble need) noexcept nogil:
    """Weighted quickselect, in expected linear time. Overwrites the offers; there must be one.

    It ends because each pass drops the pivot. If the offers fall short, the dearest is the margin.
    """
    cdef DoubleDouble below, level
    cdef Py_ssize_t i, kept, cheaper, dearer
    cdef unsigned long long state = 1  # of a linear congruential generator, which picks pivots
    cdef double pivot, side  # -1 to go on among the cheaper offers, and 1 among the dearer
    while count > FEW_OFFERS:
        state = state * 6364136223846793005ULL + 1442695040888963407ULL
        pivot = offers[(state >> 16) % <unsigned long long>count].price
        below = level = widen(0)
        cheaper = dearer = 0
        for i in range(count):
            accumulate(&below, offers[i].amount * (offers[i].price < pivot))
            accumulate(&level, offers[i].amount * (offers[i].price == pivot))
            cheaper += offers[i].price < pivot
            dearer += offers[i].price > pivot
        if cheaper and minus(need, below).high <= 0:
            side = -1
        else:
            need = minus(need, below)
            if not dearer or minus(need, level).high <= 0:
                return Margin(price=pivot, wanted=max(rounded(need), 0.0), offered=rounded(level))
            need = minus(need, level)
            side = 1
        kept = 0
        for i in range(count):
            offers[kept] = offers[i]
            kept += side * offers[kept].price > side * pivot
        count = kept
    return buy_in_order(offers, count, need)

cdef inline Py_ssize_t allot(
    const double* prices, const double* room, Py_ssize_t size, DoubleDouble mass, double* taken,
    Scratch* scratch,
) noexcept nogil:
    """Spread `mass` at the least cost, with at most room[k] at k.

    Equal prices fill in order, so at most one place is partly filled. Returns it, or -1.
    """
    cdef Mark before = mark(scratch)
    cdef Offer* offers = <Offer*>take_items(scratch, size, sizeof(Offer))
    cdef Py_ssize_t k, partial = -1
    cdef double amount
    for k in range(size):
        offers[k] = Offer(price=prices[k], amount=room[k])
    cdef Margin margin = buy_cheapest(offers, size, mass)
    give_back(scratch, before)
    cdef DoubleDouble wanted = widen(margin.wanted)
    for k in range(size):
        amount = room[k] * (prices[k] < margin.price)
        if prices[k] == margin.price:
            amount = min(room[k], max(rounded(wanted), 0.0))
            accumulate(&wanted, -room[k])
            if 0 < amount < room[k]:
                partial = k
        taken[k] = amount
    return partial
