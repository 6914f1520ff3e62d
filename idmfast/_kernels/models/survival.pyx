"""Quantiles of the products of Betas that bound a survival probability (Coolen, 1997).

With a whole number of deaths d, -log Beta(a, d) is a sum of exponentials with rates a, a + 1, ...
So minus the log of the product is a weighted sum of Gammas, whose tails contour.pyx integrates.
The lower end has one more factor, Beta(at risk, s):

- A whole s up to MOST_EXTRA adds that many exponentials.
- Any other s needs an integral over that factor, which costs about a hundred times more.
"""

import numpy as np

from libc.math cimport NAN, exp, expm1, floor, log, log1p, sqrt

from idmfast._kernels.runtime.batch cimport Batch, Bounds, Item, put_bounds
from idmfast._kernels.special.beta cimport (
    ABOVE,
    BELOW,
    Beta,
    Share,
    Tail,
    beta_of,
    beta_quantile,
    beta_tails,
    flipped,
    share,
)
from idmfast._kernels.special.beta_integral cimport Hints, Node, integrate_beta, last_point
from idmfast._kernels.special.contour cimport (
    GAMMA_SUM_ARRAYS,
    GammaSum,
    add_term,
    chance_of_positive,
    empty_gamma_sum,
)
from idmfast._kernels.special.double_double cimport widen
from idmfast._kernels.special.search cimport find_root

# A Gamma of this shape, scaled down, is a constant to all digits.
cdef double CONSTANT = 2.0 ** 120
# A lesser rate, from a tiny s, puts every quantile at 0 just the same, and could overflow.
cdef double LEAST_RATE = 1e-100
cdef enum:
    MOST_EXTRA = 64

ctypedef struct Product:
    const double* rates
    Py_ssize_t deaths, extra
    double at_risk  # the first of the extra rates
    const Beta* factor  # a further Beta, or NULL
    Tail side  # of x, for the sum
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
    """The sum passes x where the sum minus x is positive, and x is one more Gamma."""
    cdef Py_ssize_t i, count = product.deaths + product.extra
    cdef GammaSum terms = empty_gamma_sum(product.scratch, count + 1)
    cdef double sign = 1 if product.side == ABOVE else -1
    if x <= 1e-250:
        return product.side == ABOVE
    for i in range(count):
        add_term(&terms, 1, sign / rate_at(product, i), 0)
    add_term(&terms, CONSTANT, -sign * x / CONSTANT, 0)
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
    return -tail if product.side == ABOVE else tail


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
    cdef Py_ssize_t first = <Py_ssize_t>item.numbers[0], deaths = <Py_ssize_t>item.numbers[1]
    cdef double at_risk = item.numbers[2], s = item.numbers[3], tail = item.numbers[4]
    cdef Product product = Product(
        rates=item.rows[0].values + first, deaths=deaths, extra=0, at_risk=at_risk,
        factor=NULL, side=BELOW, tail=tail, x=0, scratch=item.scratch,
    )
    cdef double upper = exp(-sum_quantile(&product))
    product.side = ABOVE
    put_bounds(item, Bounds(min(lower_end(&product, s), upper), upper))


def band(rates, first, deaths, at_risk, s, tail):
    """`rates` has an entry for each death in order. A query takes `deaths` of them from `first`."""
    cdef Batch batch = Batch((rates,), (first, deaths, at_risk, s, tail), (None, None))
    cdef Py_ssize_t most = int(np.max(deaths, initial=0))
    batch.scratch = GAMMA_SUM_ARRAYS * (most + MOST_EXTRA + 1)
    return batch.by_items(band_item, (100 if np.any(s % 1) else 1) * (5e5 + 1000 * most))
