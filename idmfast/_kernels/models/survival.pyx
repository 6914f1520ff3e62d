"""Quantiles of the products of Betas that bound a survival probability.

With a whole number of deaths d, -log Beta(a, d) is a sum of exponentials with rates a, a + 1, ...
So minus the log of the product is a weighted sum of Gammas, whose tails are a contour integral.
"""

from libc.math cimport NAN, exp, expm1, floor, log, log1p, sqrt

from idmfast._kernels.runtime.batch cimport Batch, Item
from idmfast._kernels.special.beta cimport (
    Beta,
    Share,
    beta_of,
    beta_quantile,
    beta_tails,
    flipped,
    share,
)
from idmfast._kernels.special.beta_integral cimport Hints, Node, integrate_beta, last_point
from idmfast._kernels.special.contour cimport GammaSum, chance_of_positive
from idmfast._kernels.special.double_double cimport widen
from idmfast._kernels.special.search cimport find_root

# A Gamma of this shape, scaled down, is a constant to all digits.
cdef double CONSTANT = 2.0 ** 120
# A lesser rate, from a tiny s, puts every quantile at 0 just the same, and could overflow.
cdef double LEAST_RATE = 1e-100
cdef enum:
    MOST_EXTRA = 64  # a whole s up to this adds exponentials; any other needs one more integral

ctypedef struct Product:
    const double* rates
    Py_ssize_t deaths, extra
    double at_risk  # the first of the extra rates
    const Beta* factor  # a further Beta, or NULL
    bint beyond  # the tail in question is that above x
    double tail
    double x
    double* scratch

ctypedef struct Moments:
    double mean
    double deviation


cdef inline double rate_at(const Product* product, Py_ssize_t i) noexcept nogil:
    if i < product.deaths:
        return max(product.rates[i], LEAST_RATE)
    return product.at_risk + (i - product.deaths)


cdef double sum_tail(const Product* product, double x) noexcept nogil:
    cdef Py_ssize_t i, size = product.deaths + product.extra + 1
    cdef double* at = product.scratch
    cdef GammaSum terms = GammaSum(size, at, at + size, at + 2 * size, at + 3 * size)
    cdef double sign = 1 if product.beyond else -1
    if x <= 1e-250:
        return product.beyond
    for i in range(size - 1):
        terms.shapes[i], terms.slopes[i], terms.slope_errors[i] = 1, sign / rate_at(product, i), 0
    i = size - 1
    terms.shapes[i], terms.slopes[i], terms.slope_errors[i] = CONSTANT, -sign * x / CONSTANT, 0
    return chance_of_positive(&terms)


cdef inline double minus_log(Share point) noexcept nogil:
    return -log(point.x) if point.x < 0.5 else -log1p(-point.y)


cdef double given_factor(const Node* node, void* context) noexcept nogil:
    cdef const Product* product = <Product*>context
    return sum_tail(product, product.x - minus_log(node.point))


cdef Moments moments_of(const Product* product) noexcept nogil:
    cdef double mean = 0, variance = 0
    cdef Py_ssize_t i
    for i in range(product.deaths + product.extra):
        mean += 1 / rate_at(product, i)
        variance += 1 / rate_at(product, i) ** 2
    return Moments(mean=mean, deviation=sqrt(variance))


cdef inline double log_odds_at(double minus_log) noexcept nogil:
    return -minus_log - log(-expm1(-minus_log)) if minus_log > 0 else NAN


cdef Hints hints_for(const Product* product) noexcept nogil:
    """The sum's tail climbs where the factor leaves it its mean: sharply, if s is large."""
    cdef Moments moments = moments_of(product)
    cdef double left = max(product.x - moments.mean, moments.deviation)
    return Hints(
        tolerance=1e-8, kink=log_odds_at(product.x), step=log_odds_at(left),
        width=moments.deviation / -expm1(-left), smooth=False,
    )


cdef double overshoot(double log_x, void* context) noexcept nogil:
    cdef Product* product = <Product*>context
    cdef double tail = sum_tail(product, exp(log_x))
    if product.factor != NULL:
        product.x = exp(log_x)
        tail *= beta_tails(product.factor, flipped(last_point())).y
        tail += integrate_beta(product.factor, given_factor, product, hints_for(product))
    tail = log(max(tail, 1e-300) / product.tail)
    return -tail if product.beyond else tail


cdef double sum_quantile(Product* product) noexcept nogil:
    cdef Moments moments = moments_of(product)
    cdef double mean = moments.mean
    if not mean:
        return 0
    cdef double spread = moments.deviation / mean * (3 - log(product.tail))
    return exp(find_root(overshoot, product, log(mean) - spread, log(mean) + log1p(spread), 1e-11))


cdef double lower_end(Product* product, double s) noexcept nogil:
    if product.at_risk == 0:
        return 0
    if s == floor(s) and s <= MOST_EXTRA:
        product.extra = <Py_ssize_t>s
        return exp(-sum_quantile(product))
    cdef Beta factor = beta_of(widen(product.at_risk), widen(s))
    cdef Share alone = beta_quantile(&factor, share(product.tail))
    if not product.deaths or alone.x == 0:
        return alone.x
    # The quantile of a sum is beyond each term's, and within the sum of those for half the tail.
    cdef double least = max(sum_quantile(product), minus_log(alone))
    product.tail /= 2
    cdef double most = sum_quantile(product)
    most += minus_log(beta_quantile(&factor, share(product.tail)))
    product.tail *= 2
    product.factor = &factor
    return exp(-exp(find_root(overshoot, product, log(least), log(min(most, 800.0)), 1e-10)))


cdef void band_item(Item* item) noexcept nogil:
    cdef const double* x = item.numbers
    cdef Product product = Product(
        item.rows[0].values, <Py_ssize_t>x[0], 0, x[1], NULL, False, x[3], 0, item.scratch
    )
    item.out[1][0] = exp(-sum_quantile(&product))
    product.beyond = True
    item.out[0][0] = min(lower_end(&product, x[2]), item.out[1][0])


def band(rates, deaths, at_risk, double s, tail):
    """`rates` has an entry for each death in order. A query takes the first `deaths`."""
    cdef Batch batch = Batch((rates,), (deaths, at_risk, s, tail), (None, None))
    batch.scratch = 5 * (len(rates) + MOST_EXTRA + 1)
    return batch.by_items(band_item, (1 if s == floor(s) else 100) * (5e5 + 1000 * len(rates)))
