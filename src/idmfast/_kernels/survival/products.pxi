"""The products of Betas that bound a survival probability (Coolen, 1997).

With a whole number of deaths d, -log Beta(a, d) is a sum of exponentials with rates a, a + 1, ...
So minus the log of the product, its hazard, is such a sum. The lower end has one more factor,
Beta(at risk, s). The first of three methods that passes its own checks gives a tail or a quantile:

1. Edgeworth's series (edgeworth.pxi), for many deaths with many still at risk.
2. A fixed rule along a contour (contour.pxi), for nearly all else. For the upper tail at a
   small s, it takes the exponentials and what the further factor adds to them apart.
3. The adaptive contour of special/gamma_sum.pxi, inside an integral over the further factor unless
   that is a sum of exponentials too. It is hundreds of times slower, and is left with the extremes.

A quantile that the first two cannot give directly is a root of the tail.
"""

# A Gamma of this shape, scaled down, is a constant to all digits.
cdef double CONSTANT = 2.0 ** 120
cdef double LAST_HAZARD = 800  # beyond it, the chance underflows

ctypedef struct Product:
    Hazard hazard
    Cumulants rough  # up to the second; unset without deaths
    Tail side  # of x, for the hazard
    double tail
    # For the adaptive method:
    const Beta* factor  # a further Beta, or NULL
    double x
    Scratch* scratch

ctypedef struct Moments:
    double mean
    double deviation

# The first operands of every query, which takes `deaths` of the rates from `first`.
ctypedef struct Factors:
    double first, deaths, at_risk, s

ctypedef struct ProductTailQuery:
    Factors factors
    double u

ctypedef struct ProductQuantileQuery:
    Factors factors
    Share tails

ctypedef struct ProductMembersQuery:
    Factors factors
    double place  # in the batch

ctypedef struct ProductContext:
    const double* rates
    const Checkpoint* checkpoints
    Tail tail  # for `chance_tail`
    Members* members  # for `chance_members`, as are the tables
    Table* tables


cdef double sum_tail(const Product* product, double x) noexcept nogil:
    """The sum passes x where the sum minus x is positive, and x is one more Gamma."""
    cdef Py_ssize_t i, count = product.hazard.deaths + extra_rates(&product.hazard)
    cdef double sign = 1 if product.side == ABOVE else -1
    if x <= 1e-250 or is_interrupted(&product.hazard):
        return product.side == ABOVE
    cdef Mark before = mark(product.scratch)
    cdef GammaSum terms = empty_gamma_sum(product.scratch, count + 1)
    for i in range(count):
        add_term(&terms, 1, sign / rate_at(&product.hazard, i), 0)
    add_term(&terms, CONSTANT, -sign * x / CONSTANT, 0)
    cdef double chance = chance_of_positive(&terms, product.scratch)
    give_back(product.scratch, before)
    return chance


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


cdef inline double log_odds_at(double hazard) noexcept nogil:
    return -hazard - log(-expm1(-hazard)) if hazard > 0 else NAN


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


cdef inline Beta factor_of(const Product* product) noexcept nogil:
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
    if not (isnan(tail) or spoils_complement(tail)):
        return 1 - tail
    cdef Beta factor = factor_of(product)
    product.factor = &factor if has_factor(&product.hazard) else NULL
    return adaptive_tail(product, x)


cdef Share product_tails(Share point, void* context) noexcept nogil:
    """The smaller one is integrated, so both keep their digits."""
    cdef Product* product = <Product*>context
    cdef Beta factor
    if point.x <= 0 or point.y <= 0 or not (product.hazard.deaths or product.hazard.s):
        return share(point.y <= 0)
    if not product.hazard.deaths:
        factor = factor_of(product)
        return beta_tails(&factor, point)
    cdef double x = minus_log(point)
    product.side = ABOVE if x > product.rough.mean else BELOW
    cdef double tail = hazard_tail(product, x)
    if spoils_complement(tail):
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
    cdef Beta factor = factor_of(product)
    cdef double tail = product.tail, alone = factor_quantile(product, &factor)
    if alone > LAST_HAZARD:
        return alone
    # The quantile of a sum is beyond each term's, and within the sum of those for a looser level.
    cdef Product deaths = without_factor(product[0])
    cdef double least = max(sum_quantile(&deaths), alone)
    deaths.tail = tail / 2 if product.side == ABOVE else sqrt(tail)
    cdef double most = sum_quantile(&deaths) + factor_quantile(&deaths, &factor)
    return exp(find_root(overshoot, product, log(least), log(min(most, LAST_HAZARD)), 1e-10))


cdef Share product_quantile(Product* product, Share tails) noexcept nogil:
    cdef Beta factor
    if not product.hazard.deaths:
        factor = factor_of(product)
        return beta_quantile(&factor, tails) if product.hazard.s else share(1)
    product.side = ABOVE if tails.x <= 0.5 else BELOW
    product.tail = min(tails.x, tails.y)
    cdef double x = series_quantile(&product.hazard, &product.rough, product.side, product.tail)
    if isnan(x):
        x = contour_quantile(&product.hazard, &product.rough, product.side, product.tail)
    if isnan(x):
        x = quantile_by_root(product)
    return Share(exp(-x), -expm1(-x))


cdef Product member_of(
    const ProductContext* context, Factors factors, End end, Scratch* scratch
) noexcept nogil:
    """For the least member, someone must be at risk."""
    cdef Py_ssize_t first = <Py_ssize_t>factors.first
    cdef Product product
    product.hazard = Hazard(
        rates=context.rates + first, checkpoints=context.checkpoints + first // BLOCK,
        deaths=<Py_ssize_t>factors.deaths, at_risk=factors.at_risk,
        s=factors.s if end == LEAST else 0,
    )
    product.factor = NULL
    product.scratch = scratch
    if product.hazard.deaths:
        find_cumulants(&product.hazard, 2, &product.rough)
    return product


cdef inline bint may_be_zero(Factors factors) noexcept nogil:
    return factors.at_risk == 0 and factors.s > 0


cdef void product_quantile_item(Item* item) noexcept nogil:
    cdef const ProductQuantileQuery* query = <ProductQuantileQuery*>item.inputs
    if query.tails.x == 0 or query.tails.y == 0 or may_be_zero(query.factors):
        only_output(item)[0] = query.tails.y == 0
        return
    cdef End end = LEAST if query.factors.s else GREATEST
    cdef Product product = member_of(
        <ProductContext*>item.context, query.factors, end, item.scratch
    )
    cdef Share point = product_quantile(&product, query.tails)
    cdef Bounds around = span_of(point, point)
    only_output(item)[0] = around.lower if end == LEAST else around.upper


cdef void product_tails_item(Item* item) noexcept nogil:
    cdef const ProductTailQuery* query = <ProductTailQuery*>item.inputs
    cdef const ProductContext* context = <ProductContext*>item.context
    cdef Share point = share(query.u), low = share(point.x > 0)
    cdef Product product = member_of(context, query.factors, GREATEST, item.scratch)
    cdef Share high = product_tails(point, &product)
    if not may_be_zero(query.factors):
        product = member_of(context, query.factors, LEAST, item.scratch)
        low = product_tails(point, &product)
    put_bounds(item, ordered(tail_of(low, context.tail), tail_of(high, context.tail)))


cdef void tabulate_product(Product product, End end, Table* table, Variable* out) noexcept nogil:
    cdef const Cumulants* rough = &product.rough
    out.span = Bounds(0 if product.hazard.deaths or product.hazard.s else 1, 1)
    out.table = table
    if product.hazard.deaths:
        tabulate(
            table, end, product_tails, &product, log_odds_at(rough.mean),
            min(sqrt(rough.sums[2]) / rough.least / -expm1(-rough.mean), 50.0),
        )
    elif product.hazard.s:
        out[0] = beta_variable(factor_of(&product))


cdef void product_members_item(Item* item) noexcept nogil:
    cdef const ProductMembersQuery* query = <ProductMembersQuery*>item.inputs
    cdef const ProductContext* context = <ProductContext*>item.context
    cdef Members* members = context.members + <Py_ssize_t>query.place
    cdef Table* tables = context.tables + 2 * <Py_ssize_t>query.place
    cdef Product product = member_of(context, query.factors, GREATEST, item.scratch)
    members.support = Bounds(query.factors.s == 0, 1)
    tabulate_product(product, GREATEST, tables, &members.greatest)
    if may_be_zero(query.factors):
        members.least.span = Bounds(0, 0)
        members.least.table = tables + 1
    else:
        product = member_of(context, query.factors, LEAST, item.scratch)
        tabulate_product(product, LEAST, tables + 1, &members.least)


cdef object over_products(
    Batch batch, ItemKernel kernel, double tails, Rates rates, ProductContext* context
):
    """Each member costs about so many tails."""
    context.rates, context.checkpoints = rates.rates, rates.checkpoints
    batch.context = context
    return batch.by_items(kernel, 5000 * tails)


def chance_tail(rates, first, deaths, at_risk, s, u, Tail side):
    cdef Batch batch = Batch((), (first, deaths, at_risk, s, u), (None, None))
    cdef ProductContext context
    context.tail = side
    return over_products(batch, product_tails_item, 2, rates, &context)


def chance_quantile(rates, first, deaths, at_risk, s, below, above):
    """Of the least member, or with an `s` of 0 of the greatest, given both tails. Outwards."""
    cdef Batch batch = Batch((), (first, deaths, at_risk, s, below, above), (None,))
    cdef ProductContext context
    return over_products(batch, product_quantile_item, 1, rates, &context)


def chance_members(rates, first, deaths, at_risk, s, places):
    """`places` numbers the batch."""
    cdef MemberList found = MemberList(np.size(places), True)
    cdef Batch batch = Batch((), (first, deaths, at_risk, s, places), (None,))
    cdef ProductContext context
    context.members, context.tables = found.members, found.tables
    over_products(batch, product_members_item, 400, rates, &context)
    return found
