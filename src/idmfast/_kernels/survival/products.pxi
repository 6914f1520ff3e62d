"""The products of Betas that bound a survival probability (Coolen, 1997).

With a whole number of deaths d, -log Beta(a, d) is a sum of exponentials with rates a, a + 1, ...
So minus the log of the product, its hazard, is such a sum. The lower end has one more factor,
Beta(at risk, s). The first of three methods that passes its own checks gives a tail or a quantile:

1. Edgeworth's series (survival_series.pyx), for many deaths with many still at risk.
2. A fixed rule along a contour (survival_contour.pyx), for nearly all else. For the upper tail at a
   small s, it takes the exponentials and what the further factor adds to them apart.
3. The adaptive contour of contour.pyx, inside an integral over the further factor unless that is a
   sum of exponentials too. It is hundreds of times slower, and is left with the extremes.

A quantile that the first two cannot give directly is a root of the tail.
"""

# A Gamma of this shape, scaled down, is a constant to all digits.
cdef double CONSTANT = 2.0 ** 120
cdef double MISLED = 0.9  # a tail above this would cost the other a digit

ctypedef struct Product:
    Hazard hazard
    Cumulants rough  # up to the second; unset without deaths
    Tail side  # of x, for the hazard
    double tail
    # For the adaptive method:
    const Beta* factor  # a further Beta, or NULL
    double x
    double* scratch

ctypedef struct Moments:
    double mean
    double deviation

ctypedef struct Job:
    const double* rates
    const Checkpoint* checkpoints
    Tail tail
    Members* members
    Table* tables


cdef double sum_tail(const Product* product, double x) noexcept nogil:
    """The sum passes x where the sum minus x is positive, and x is one more Gamma."""
    cdef Py_ssize_t i, count = product.hazard.deaths + extra_rates(&product.hazard)
    cdef GammaSum terms = empty_gamma_sum(product.scratch, count + 1)
    cdef double sign = 1 if product.side == ABOVE else -1
    if x <= 1e-250 or is_interrupted(&product.hazard):
        return product.side == ABOVE
    for i in range(count):
        add_term(&terms, 1, sign / rate_at(&product.hazard, i), 0)
    add_term(&terms, CONSTANT, -sign * x / CONSTANT, 0)
    return chance_of_positive(&terms)


cdef inline double minus_log(Share point) noexcept nogil:
    return -log(point.x) if point.x < 0.5 else -log1p(-point.y)


cdef double given_factor(const Node* node, void* context) noexcept nogil:
    cdef const Product* product = <Product*>context
    return sum_tail(product, product.x - minus_log(node.point))


cdef Moments moments_of(const Product* product) noexcept nogil:
    """Of the exponentials alone."""
    cdef double mean = 0, variance = 0
    cdef Py_ssize_t i
    for i in range(product.hazard.deaths + extra_rates(&product.hazard)):
        mean += 1 / rate_at(&product.hazard, i)
        variance += 1 / rate_at(&product.hazard, i) ** 2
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


cdef double adaptive_tail(Product* product, double x) noexcept nogil:
    """Of minus the log of the product, with its further factor if it has one."""
    cdef double tail = sum_tail(product, x)
    if product.factor == NULL:
        return tail
    product.x = x
    tail *= beta_tails(product.factor, flipped(last_point())).y
    tail += beta_tails(product.factor, last_point()).x * (product.side == ABOVE)
    return tail + integrate_beta(product.factor, given_factor, product, hints_for(product))


cdef double overshoot(double log_x, void* context) noexcept nogil:
    cdef Product* product = <Product*>context
    cdef double tail = log(max(hazard_tail(product, exp(log_x)), 5e-324)) - log(product.tail)
    return -tail if product.side == ABOVE else tail


cdef inline Beta beta_in(const Product* product) noexcept nogil:
    return beta_of(widen(product.hazard.at_risk), widen(product.hazard.s))


cdef Product without_factor(Product product) noexcept nogil:
    product.hazard.s = 0
    find_cumulants(&product.hazard, 2, &product.rough)
    return product


cdef double hazard_tail(Product* product, double x) noexcept nogil:
    cdef Product deaths
    if is_interrupted(&product.hazard):
        return 0
    cdef double tail = series_tail(&product.hazard, &product.rough, product.side, x)
    if isnan(tail):
        tail = contour_tail(&product.hazard, &product.rough, product.side, x)
    if isnan(tail) and product.side == ABOVE and has_factor(&product.hazard):
        deaths = without_factor(product[0])
        tail = contour_excess(&product.hazard, x) + hazard_tail(&deaths, x)
    if not isnan(tail):
        return tail
    tail = contour_tail(&product.hazard, &product.rough, other_tail(product.side), x)
    if tail < MISLED:
        return 1 - tail
    cdef Beta factor = beta_in(product)
    product.factor = &factor if has_factor(&product.hazard) else NULL
    return adaptive_tail(product, x)


cdef Share product_tails(Share point, void* context) noexcept nogil:
    """The smaller one is integrated, so both keep their digits."""
    cdef Product* product = <Product*>context
    cdef Beta factor
    if point.x <= 0 or point.y <= 0 or not (product.hazard.deaths or product.hazard.s):
        return share(point.y <= 0)
    if not product.hazard.deaths:
        factor = beta_in(product)
        return beta_tails(&factor, point)
    cdef double x = minus_log(point)
    product.side = ABOVE if x > product.rough.mean else BELOW
    cdef double tail = hazard_tail(product, x)
    if tail > MISLED:
        product.side = other_tail(product.side)
        tail = hazard_tail(product, x)
    return share(tail) if product.side == ABOVE else flipped(share(tail))


cdef double sum_quantile(Product* product) noexcept nogil:
    cdef Moments moments = moments_of(product)
    cdef double mean = moments.mean
    cdef double spread = moments.deviation / mean * (3 - log(product.tail))
    return exp(find_root(overshoot, product, log(mean) - spread, log(mean) + log1p(spread), 1e-11))


cdef inline double factor_quantile(const Product* product, const Beta* factor) noexcept nogil:
    cdef Share tails = share(product.tail)
    return minus_log(beta_quantile(factor, tails if product.side == ABOVE else flipped(tails)))


cdef double quantile_by_root(Product* product) noexcept nogil:
    """Of the hazard."""
    if not has_factor(&product.hazard):
        return sum_quantile(product)
    cdef Beta factor = beta_in(product)
    cdef double tail = product.tail, alone = factor_quantile(product, &factor)
    if alone > 800:
        return alone
    # The quantile of a sum is beyond each term's, and within the sum of those for a looser level.
    cdef Product deaths = without_factor(product[0])
    cdef double least = max(sum_quantile(&deaths), alone)
    deaths.tail = tail / 2 if product.side == ABOVE else sqrt(tail)
    cdef double most = sum_quantile(&deaths) + factor_quantile(&deaths, &factor)
    return exp(find_root(overshoot, product, log(least), log(min(most, 800.0)), 1e-10))


cdef Share product_quantile(Product* product, Share tails) noexcept nogil:
    cdef Beta factor
    if not product.hazard.deaths:
        factor = beta_in(product)
        return beta_quantile(&factor, tails) if product.hazard.s else share(1)
    product.side, product.tail = ABOVE if tails.x <= 0.5 else BELOW, min(tails.x, tails.y)
    cdef double x = series_quantile(&product.hazard, &product.rough, product.side, product.tail)
    if isnan(x):
        x = contour_quantile(&product.hazard, &product.rough, product.side, product.tail)
    if isnan(x):
        x = quantile_by_root(product)
    return Share(exp(-x), -expm1(-x))


cdef Product product_in(const Item* item, double s) noexcept nogil:
    """The operands are the first and the number of deaths, those at risk, and s.

    An `s` of 0 gives the greatest member. For the least, someone must be at risk.
    """
    cdef const Job* job = <Job*>item.context
    cdef Py_ssize_t first = <Py_ssize_t>item.numbers[0]
    cdef Product product
    product.hazard = Hazard(
        rates=job.rates + first, checkpoints=job.checkpoints + first // BLOCK,
        deaths=<Py_ssize_t>item.numbers[1], at_risk=item.numbers[2], s=s,
    )
    product.factor, product.scratch = NULL, item.old_scratch
    if product.hazard.deaths:
        find_cumulants(&product.hazard, 2, &product.rough)
    return product


cdef inline bint may_be_zero(const Item* item) noexcept nogil:
    return item.numbers[2] == 0 and item.numbers[3] > 0


cdef void product_quantile_item(Item* item) noexcept nogil:
    cdef Share tails = Share(item.numbers[4], item.numbers[5])
    cdef Product product
    cdef Share point
    cdef Bounds around
    if not tails.x or not tails.y or may_be_zero(item):
        item.out[0][0] = not tails.y
    else:
        product = product_in(item, item.numbers[3])
        point = product_quantile(&product, tails)
        around = span_of(point, point)
        item.out[0][0] = around.lower if item.numbers[3] else around.upper


cdef void tails_item(Item* item) noexcept nogil:
    cdef Share point = share(item.numbers[4]), low = share(point.x > 0)
    cdef Tail tail = (<Job*>item.context).tail
    cdef Product product = product_in(item, 0)
    cdef Share high = product_tails(point, &product)
    if not may_be_zero(item):
        product = product_in(item, item.numbers[3])
        low = product_tails(point, &product)
    put_bounds(item, ordered(tail_of(low, tail), tail_of(high, tail)))


cdef void tabulate_product(Product product, End end, Table* table, Variable* out) noexcept nogil:
    cdef const Cumulants* rough = &product.rough
    out.span, out.table = Bounds(0 if product.hazard.deaths or product.hazard.s else 1, 1), table
    if product.hazard.deaths:
        tabulate(
            table, end, product_tails, &product, log_odds_at(rough.mean),
            min(sqrt(rough.sums[2]) / rough.least / -expm1(-rough.mean), 50.0),
        )
    elif product.hazard.s:
        out[0] = beta_variable(beta_in(&product))


cdef void members_item(Item* item) noexcept nogil:
    cdef Py_ssize_t place = <Py_ssize_t>item.numbers[4]
    cdef Members* members = (<Job*>item.context).members + place
    cdef Table* tables = (<Job*>item.context).tables + 2 * place
    members.support = Bounds(item.numbers[3] == 0, 1)
    tabulate_product(product_in(item, 0), GREATEST, tables, &members.greatest)
    if may_be_zero(item):
        members.least.span, members.least.table = Bounds(0, 0), tables + 1
    else:
        tabulate_product(product_in(item, item.numbers[3]), LEAST, tables + 1, &members.least)


cdef object run(
    ItemKernel kernel, double tails, Rates rates, tuple numbers, int outputs, Job* job
):
    """A query takes `deaths` of the rates from `first`."""
    cdef Batch batch = Batch((), numbers, (None,) * outputs)
    cdef Py_ssize_t most = int(np.max(numbers[1], initial=0))
    job.rates, job.checkpoints = rates.rates, rates.checkpoints
    batch.context, batch.scratch = job, GAMMA_SUM_ARRAYS * (most + MOST_EXTRA + 1)
    return batch.by_items(kernel, 5000 * tails)


def chance_tail(rates, first, deaths, at_risk, s, u, Tail side):
    cdef Job job
    job.tail = side
    return run(tails_item, 2, rates, (first, deaths, at_risk, s, u), 2, &job)


def chance_quantile(rates, first, deaths, at_risk, s, below, above):
    """Of the least member, or with an `s` of 0 of the greatest, given both tails. Outwards."""
    cdef Job job
    return run(product_quantile_item, 1, rates, (first, deaths, at_risk, s, below, above), 1, &job)


def chance_members(rates, first, deaths, at_risk, s, places):
    """`places` numbers the batch."""
    cdef MemberList found = MemberList(np.size(places), True)
    cdef Job job
    job.members, job.tables = found.members, found.tables
    run(members_item, 400, rates, (first, deaths, at_risk, s, places), 1, &job)
    return found
