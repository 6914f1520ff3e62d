# The continuous knapsack: buy a given amount from the cheapest offers, in linear time.

from libc.math cimport sqrt
from libc.string cimport memcpy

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

# The offers that are still in question, and what is to be bought from them.
ctypedef struct Purchase:
    Offer* offers
    Py_ssize_t count
    DoubleDouble need
    unsigned long long state  # of a linear congruential generator, which picks pivots

cdef enum:
    FEW_OFFERS = 16  # up to here, sorting is quicker than selecting
    MANY_OFFERS = 1024  # from here, it pays to guess the margin from a sample
    LARGEST_SAMPLE = 1024

cdef inline double only_if(bint condition, double amount) noexcept nogil:
    """A product with the condition itself compiles to a branch, which random prices defeat."""
    cdef double[2] factors = [0, 1]
    return amount * factors[condition]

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

cdef inline Offer any_offer(Purchase* purchase) noexcept nogil:
    purchase.state = purchase.state * 6364136223846793005ULL + 1442695040888963407ULL
    return purchase.offers[(purchase.state >> 16) % <unsigned long long>purchase.count]

cdef inline bint narrow_down(
    Purchase* purchase, double low, double high, Margin* margin
) noexcept nogil:
    """Keep the offers below, within or above two of their prices. True if the margin is found."""
    cdef Offer* offers = purchase.offers
    cdef Offer offer
    cdef DoubleDouble below = widen(0), within = widen(0)
    cdef Py_ssize_t i, kept = 0, cheaper = 0, dearer = 0, count = purchase.count
    for i in range(count):
        offer = offers[i]
        accumulate(&below, only_if(offer.price < low, offer.amount))
        accumulate(&within, only_if((low <= offer.price) & (offer.price <= high), offer.amount))
        cheaper += offer.price < low
        dearer += offer.price > high
    cdef DoubleDouble need = minus(purchase.need, below)
    if cheaper and need.high <= 0:
        for i in range(count):
            offers[kept] = offer = offers[i]
            kept += offer.price < low
    elif dearer and minus(need, within).high > 0:
        purchase.need = minus(need, within)
        for i in range(count):
            offers[kept] = offer = offers[i]
            kept += offer.price > high
    elif low < high:
        purchase.need = need
        for i in range(count):
            offers[kept] = offer = offers[i]
            kept += (low <= offer.price) & (offer.price <= high)
    else:
        margin[0] = Margin(price=low, wanted=max(rounded(need), 0.0), offered=rounded(within))
        return True
    purchase.count = kept
    return False

cdef inline Margin buy_by_pivots(Purchase purchase) noexcept nogil:
    """Weighted quickselect. It ends because each pass drops the pivot."""
    cdef Margin margin
    cdef double pivot
    while purchase.count > FEW_OFFERS:
        pivot = any_offer(&purchase).price
        if narrow_down(&purchase, pivot, pivot, &margin):
            return margin
    return buy_in_order(purchase.offers, purchase.count, purchase.need)

cdef inline Margin buy_by_samples(Purchase purchase) noexcept nogil:
    """Floyd and Rivest's idea: two prices from a sample most likely enclose the margin closely.

    A wrong guess costs only time. Pivots take over once a pass fails to drop a quarter.
    """
    cdef Offer sample[LARGEST_SAMPLE]
    cdef Offer copy[LARGEST_SAMPLE]
    cdef Margin margin
    cdef Py_ssize_t i, size, most = purchase.count
    cdef double total, need, error, low, high
    while MANY_OFFERS <= purchase.count <= most:
        size = min(purchase.count // 16, <Py_ssize_t>LARGEST_SAMPLE)
        total = 0
        for i in range(size):
            sample[i] = any_offer(&purchase)
            total += sample[i].amount
        memcpy(copy, sample, size * sizeof(Offer))
        need, error = rounded(purchase.need) * size / purchase.count, 2 * total / sqrt(size)
        low = buy_by_pivots(Purchase(&sample[0], size, widen(need - error), state=1)).price
        high = buy_by_pivots(Purchase(&copy[0], size, widen(need + error), state=1)).price
        most = purchase.count - purchase.count // 4
        if narrow_down(&purchase, low, max(low, high), &margin):
            return margin
    return buy_by_pivots(purchase)

cdef inline Margin buy_cheapest(Offer* offers, Py_ssize_t count, DoubleDouble need) noexcept nogil:
    """In expected linear time. Overwrites the offers; there must be one.

    If the offers fall short, the dearest is the margin.
    """
    if count <= FEW_OFFERS:
        return buy_in_order(offers, count, need)
    cdef Purchase purchase = Purchase(offers, count, need, state=1)
    return buy_by_pivots(purchase) if count < MANY_OFFERS else buy_by_samples(purchase)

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
        amount = only_if(prices[k] < margin.price, room[k])
        if prices[k] == margin.price:
            amount = min(room[k], max(rounded(wanted), 0.0))
            accumulate(&wanted, -room[k])
            if 0 < amount < room[k]:
                partial = k
        taken[k] = amount
    return partial
