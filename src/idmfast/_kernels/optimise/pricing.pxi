"""The greatest sum of concave terms f_k(x_k + z_k), over z >= 0 that sums to s, for a whole batch.

For any price p, p s + sum_k max_z (f_k(x_k + z) - p z) bounds it from above. Each pass:

1. spends s on the steepest chords between the samples, which gives a point and a price;
2. bounds each term's maximum at that price from its samples (sandwich.pxi);
3. asks for one more sample of each term whose bound is loose.

The bound is valid after any pass, however well the samples were chosen. Most terms of a long row
get none of s. They sleep, at no cost, while the price is above their slope at x.

Equal counts mostly have equal terms. Twins, whose samples are all the same, are searched as one
term. Each is still sampled, and goes its own way at the first value that differs.

For terms of unknown shape the same search runs on the concave hulls of the samples. That finds a
good point, and proves nothing.
"""

# A row is done when its gap is within both shares: of its value, and of its range. No gap need be
# less than the last share of the value, where rounding takes over.
cdef double OF_VALUE = 5e-10, OF_RANGE = 1e-7, FINEST = 2e-13
cdef double ROUNDING_GAP = 12  # a term's gap within this many of its doubts cannot be closed
# Smooth terms take about 20 passes and kinks about 50. Sleepers wake in time to catch up.
cdef int MOST_PASSES = 120, LAST_WAKING = 60
cdef int HULL_PASSES = 24, SCATTERED_PASSES = 8  # for unknown shapes
cdef Py_ssize_t FEWEST_WOKEN = 256

cdef enum:
    RECENT_BITS = 6  # a waking term looks for a twin in a table of 2 ** this many
    MANY_TWINS = 256
    TWIN_PASSES = 3

cdef double[TWIN_PASSES] BESIDE = [0, 2e-4, -2e-4]  # relative to their share of s

# At x, two just above it, one well inside, and at x + s. They are placed by sampling.pxi.
ctypedef struct FirstSamples:
    Sample start, nearest, near, probe, top

# A cell that another's term stands for.
ctypedef struct Twin:
    Py_ssize_t column
    Term* term

# The search in one row.
ctypedef struct Market:
    double s
    double floor  # the lowest vertex
    double ceiling
    double tolerance
    double price
    double swing  # how far it has lately moved in a pass
    Margin margin
    double first_alarm  # the highest of the sleepers' alarms
    double asleep  # the sum of their bounds
    Py_ssize_t awake  # terms
    Py_ssize_t twins
    Py_ssize_t disproved  # the term that breaks its shape, or -1
    bint met_nan  # as the value of a sample
    bint is_stalled  # whether those awake have nothing more to gain
    bint is_done

# The arrays have one cell for each term of the batch.
ctypedef struct Pricing:
    Py_ssize_t width
    double sign
    bint is_concave
    int passes
    const double* counts
    const double* at_counts
    const double* at_nearest
    const double* at_near
    const double* at_probe
    const double* at_top
    const double* noise
    const double* values  # of the last call of f
    const double* slopes  # NULL without a gradient
    double* points  # for the next call
    double* alarm  # the price below which a sleeper wakes; NaN once it has
    double* asleep  # a bound on its surplus until then
    double* means
    Term* terms  # those awake come first in each row
    Twin* twins  # likewise
    Market* markets  # one for each row


cdef inline FirstSamples first_samples(
    const Pricing* pricing, Py_ssize_t cell, double s
) noexcept nogil:
    cdef double x = pricing.counts[cell], sign = pricing.sign
    return FirstSamples(
        start=Sample(x, sign * pricing.at_counts[cell], slope=NAN),
        nearest=Sample(near_of(x, s, pricing.width, 1), sign * pricing.at_nearest[cell], slope=NAN),
        near=Sample(near_of(x, s, pricing.width, 2), sign * pricing.at_near[cell], slope=NAN),
        probe=Sample(probe_of(x, s, 0, 0), sign * pricing.at_probe[cell], slope=NAN),
        top=Sample(top_of(x, s), sign * pricing.at_top[cell], slope=NAN),
    )


cdef inline void put_to_sleep(const Pricing* pricing, Py_ssize_t cell, double s) noexcept nogil:
    """At a price above the first chord's slope, the surplus is greatest before that chord ends.

    There the second chord bounds it. A term whose samples leave any doubt of this wakes at once.
    """
    cdef FirstSamples first = first_samples(pricing, cell, s)
    cdef double x = first.start.at, start = first.start.value
    cdef double doubt = doubt_of(start, pricing.noise[cell])
    cdef double slope = (first.nearest.value - start + 3 * doubt) / (first.nearest.at - x)
    cdef double to_probe = (first.probe.value - start) / (first.probe.at - x)
    cdef double to_top = (first.top.value - start) / (first.top.at - x)
    cdef double ratio = (first.nearest.at - x) / (first.near.at - first.nearest.at)
    cdef double fall = first.nearest.value - first.near.value + 2 * doubt
    cdef double bound = first.nearest.value + doubt + fall * ratio
    if not pricing.is_concave:
        slope, bound = max(slope, to_probe, to_top), start
    elif not (
        bound - start <= ROUNDING_GAP * doubt + FINEST / 2 * fabs(slope * x) and to_probe <= slope
        and sag(first.start, first.probe, first.top) <= 2 * doubt_of(first.probe.value, doubt)
    ):
        slope = INFINITY
    pricing.alarm[cell] = slope if isfinite(slope) else INFINITY
    pricing.asleep[cell] = max(bound, start + doubt)


cdef inline void add_sample(
    const Pricing* pricing, Market* market, Term* term, Sample new
) noexcept nogil:
    if not pricing.is_concave:
        add_to_hull(term, new, market.price)
    elif not add_concave(term, new, market.price):
        market.disproved = term.column


cdef inline bint are_twins(const Pricing* pricing, Py_ssize_t one, Py_ssize_t other) noexcept nogil:
    return (
        pricing.counts[one] == pricing.counts[other]
        and pricing.at_top[one] == pricing.at_top[other]
        and pricing.at_probe[one] == pricing.at_probe[other]
        and pricing.at_near[one] == pricing.at_near[other]
        and pricing.at_nearest[one] == pricing.at_nearest[other]
        and pricing.at_counts[one] == pricing.at_counts[other]
        and pricing.noise[one] == pricing.noise[other]
    )


cdef inline Py_ssize_t slot_of(double count) noexcept nogil:
    cdef uint64_t bits = 0
    memcpy(&bits, &count, sizeof(double))
    return ((bits ^ bits >> 32) * 0x9E3779B97F4A7C15ULL) >> (64 - RECENT_BITS)


cdef void wake_cell(
    const Pricing* pricing, Py_ssize_t row, Py_ssize_t column, Term** recent
) noexcept nogil:
    """`recent` has terms that woke with it, and so have only their first samples."""
    cdef Market* market = pricing.markets + row
    cdef Py_ssize_t start = row * pricing.width, cell = start + column
    cdef Py_ssize_t slot = slot_of(pricing.counts[cell])
    cdef Term* term = recent[slot]
    pricing.alarm[cell] = NAN
    if term and pricing.is_concave and are_twins(pricing, start + term.column, cell):
        pricing.twins[start + market.twins] = Twin(column, term)
        market.twins += 1
        term.copies += 1
        return
    term = recent[slot] = pricing.terms + start + market.awake
    market.awake += 1
    cdef FirstSamples first = first_samples(pricing, cell, market.s)
    term.samples[0], term.samples[1] = first.start, first.top
    term.count, term.best = 2, 0
    term.noise = pricing.noise[cell]
    term.column, term.copies = column, 1
    term.is_asking = False
    add_sample(pricing, market, term, first.probe)
    add_sample(pricing, market, term, first.near)
    add_sample(pricing, market, term, first.nearest)
    draw_chords(term)


cdef inline Py_ssize_t most_woken(const Pricing* pricing, Py_ssize_t so_far) noexcept nogil:
    return max(FEWEST_WOKEN, pricing.width // 64, 4 * so_far)


cdef void wake(
    const Pricing* pricing, Py_ssize_t row, double price, Scratch* scratch
) noexcept nogil:
    """Wake the steepest of the sleepers above this price: a few times as many as are awake."""
    cdef Market* market = pricing.markets + row
    cdef Py_ssize_t k, count = 0, start = row * pricing.width, woken = market.awake + market.twins
    cdef Py_ssize_t most = most_woken(pricing, woken)
    cdef double* alarm = pricing.alarm + start
    cdef DoubleDouble asleep = widen(0)
    cdef Term* recent[1 << RECENT_BITS]
    cdef Mark before = mark(scratch)
    cdef Offer* offers
    if price < INFINITY and pricing.passes < LAST_WAKING and pricing.width - woken > most:
        offers = <Offer*>take_items(scratch, pricing.width, sizeof(Offer))
        for k in range(pricing.width):
            offers[count] = Offer(price=-alarm[k], amount=1)
            count += alarm[k] >= price
        if count > most:
            price = -buy_cheapest(offers, count, widen(most)).price
        give_back(scratch, before)
    memset(recent, 0, sizeof(recent))
    cdef double first_alarm = -INFINITY
    for k in range(pricing.width):
        if alarm[k] < price:
            add_term(&asleep, pricing.asleep[start + k])
            first_alarm = max(first_alarm, alarm[k])
        elif not isnan(alarm[k]):
            wake_cell(pricing, row, k, recent)
    market.first_alarm, market.asleep = first_alarm, rounded(asleep)


cdef bint price_between(
    Market* market, const Term* terms, double low, double high, Offer* offers
) noexcept nogil:
    """Find the slope of the last chord that gets some of s, if it is in this range."""
    cdef DoubleDouble left = widen(market.s)
    cdef double slope, length, steep
    cdef Py_ssize_t j, count = 0
    cdef int i
    for j in range(market.awake):
        steep = 0
        for i in range(terms[j].count - 1):
            slope = terms[j].chords[i]
            length = (terms[j].samples[i + 1].at - terms[j].samples[i].at) * terms[j].copies
            offers[count] = Offer(price=-slope, amount=length)
            count += (low <= slope) & (slope <= high)
            steep += length * (slope > high)
        accumulate(&left, -steep)
    if not count or rounded(left) <= 0:
        return False
    market.margin = buy_cheapest(offers, count, left)
    market.price = -market.margin.price
    return market.margin.wanted <= market.margin.offered


cdef void set_price(Market* market, const Term* terms, Scratch* scratch) noexcept nogil:
    """Prices settle, so in a long row it pays to try the chords near the last one first."""
    cdef double last = market.price, reach = 4 * market.swing
    cdef Mark before = mark(scratch)
    cdef Offer* offers = <Offer*>take_items(scratch, (SAMPLES - 1) * market.awake, sizeof(Offer))
    cdef bint is_found = False
    if market.awake > FEWEST_WOKEN and isfinite(last + reach):
        is_found = price_between(market, terms, last - reach, last + reach, offers)
    if not is_found:
        price_between(market, terms, -INFINITY, INFINITY, offers)
    give_back(scratch, before)
    market.swing = fmax(fabs(market.price - last), market.swing / 2 if isfinite(reach) else 0)


cdef inline int chords_above(const Term* term, double price, bint or_equal) noexcept nogil:
    cdef int i, count = 0
    for i in range(term.count - 1):
        count += (term.chords[i] > price) | (or_equal & (term.chords[i] == price))
    return count


cdef inline double edge_of_domain(const Term* term, double price) noexcept nogil:
    """An infinite price means that s is spent where terms are -inf: halve the chord leading out."""
    cdef int i = term.best - (price > 0)
    if not 0 <= i < term.count - 1:
        return NAN
    return term.samples[i].at + (term.samples[i + 1].at - term.samples[i].at) / 2


cdef inline double share_of_twins(
    const Market* market, const Term* term, int passes, double otherwise
) noexcept nogil:
    """Many twins at the price get nearly the same share in the end, however coarse their samples.

    So they are first asked there, and then just beside it, which tells their slope.
    """
    cdef double x = term.samples[0].at, start = term.samples[term.best].at
    cdef double stop = term.samples[chords_above(term, market.price, or_equal=True)].at
    if not start < stop:
        return otherwise
    cdef double share = min(market.margin.wanted / market.margin.offered, 1.0)
    cdef double point = x + (start - x + share * (stop - start)) * (1 + BESIDE[passes])
    return point if x < point < term.samples[term.count - 1].at else otherwise


cdef void copy_to_twins(const Pricing* pricing, Py_ssize_t row, double* cells) noexcept nogil:
    cdef const Twin* twins = pricing.twins + row * pricing.width
    cdef double* in_row = cells + row * pricing.width
    cdef Py_ssize_t i
    for i in range(pricing.markets[row].twins):
        in_row[twins[i].column] = in_row[twins[i].term.column]


cdef void bound_and_ask(const Pricing* pricing, Py_ssize_t row) noexcept nogil:
    cdef Market* market = pricing.markets + row
    cdef Term* term
    cdef Surplus surplus
    cdef double price = market.price if isfinite(market.price) else 0, x, point
    cdef double allowed = market.tolerance / (2 * (market.awake + market.twins))
    cdef double gap = 0, products = 0
    # Golden-ratio steps spread evenly. Every other pass crowds them towards x.
    cdef double scattered = fmod(0.618034 * (pricing.passes + 1), 1) ** (1 + pricing.passes % 2 * 3)
    cdef bint is_scattering = not pricing.is_concave and pricing.passes < SCATTERED_PASSES
    cdef DoubleDouble total = widen(market.asleep)
    cdef Py_ssize_t j, asking = 0, start = row * pricing.width
    for j in range(market.awake):
        term = pricing.terms + start + j
        x = term.samples[0].at
        term.best = chords_above(term, market.price, or_equal=market.price == INFINITY)
        surplus = surplus_of(term, price, exact_sum(x, market.s).low)
        add_term(&total, surplus.bound * term.copies)
        if term.copies > 1 and isfinite(surplus.bound):
            products += fabs(surplus.bound) * term.copies  # which were rounded
        gap += (surplus.bound - surplus.found) * term.copies
        point = surplus.next_point
        if is_scattering:
            point = x + scattered * market.s
        elif not isfinite(market.price):
            point = edge_of_domain(term, market.price)
        elif surplus.bound - surplus.found <= max(allowed, ROUNDING_GAP * surplus.doubt):
            point = NAN
        elif term.copies > MANY_TWINS and pricing.passes < TWIN_PASSES:
            point = share_of_twins(market, term, pricing.passes, point)
        term.is_asking = not isnan(point)
        if term.is_asking:
            pricing.points[start + term.column] = point
            asking += 1
    copy_to_twins(pricing, row, pricing.points)
    # Sleepers are bounded only from their alarm up. A higher price lowers every other surplus.
    cdef double spent = max(price, market.first_alarm) * market.s, bound = rounded(total) + spent
    cdef double found = rounded(total) - gap + price * market.s, tolerance = 0
    bound += 2 * DBL_EPSILON * (fabs(rounded(total)) + fabs(spent) + fabs(market.asleep))
    bound += DBL_EPSILON * products
    if isfinite(found) and isfinite(market.price):
        tolerance = min(OF_VALUE * fabs(found), OF_RANGE * fabs(found - market.floor))
        tolerance = max(tolerance, FINEST * fabs(found))
    market.is_stalled = not is_scattering and (
        gap <= tolerance or (not asking and market.tolerance <= 2 * tolerance)
    )
    market.is_done = market.is_stalled and spent - price * market.s <= tolerance / 2
    market.tolerance = tolerance
    market.ceiling = INFINITY if isnan(bound) else bound


cdef bint begin_rows(
    void* data, Py_ssize_t start, Py_ssize_t stop, Scratch* scratch
) noexcept nogil:
    cdef const Pricing* pricing = <Pricing*>data
    cdef Py_ssize_t row, cell, urgent
    for row in range(start, stop):
        if pricing.markets[row].is_done:
            continue
        urgent = 0
        for cell in range(row * pricing.width, (row + 1) * pricing.width):
            put_to_sleep(pricing, cell, pricing.markets[row].s)
            urgent += pricing.alarm[cell] == INFINITY
        wake(pricing, row, INFINITY if urgent >= most_woken(pricing, 0) else -INFINITY, scratch)
    return pass_rows(data, start, stop, scratch)


cdef inline Sample latest_sample(const Pricing* pricing, Py_ssize_t cell) noexcept nogil:
    cdef double slope = pricing.sign * pricing.slopes[cell] if pricing.slopes else NAN
    return Sample(
        at=pricing.points[cell], value=pricing.sign * pricing.values[cell],
        slope=slope if isfinite(slope) else NAN,
    )


cdef void part_twins(const Pricing* pricing, Py_ssize_t row) noexcept nogil:
    """Each whose latest sample differs becomes a term of its own."""
    cdef Market* market = pricing.markets + row
    cdef Py_ssize_t i, one, other, kept = 0, start = row * pricing.width
    cdef Twin twin
    cdef Term* parted
    for i in range(market.twins):
        twin = pricing.twins[start + i]
        one, other = start + twin.column, start + twin.term.column
        if not twin.term.is_asking or (pricing.values[one] == pricing.values[other] and (
            not pricing.slopes or pricing.slopes[one] == pricing.slopes[other]
        )):
            pricing.twins[start + kept] = twin
            kept += 1
        else:
            twin.term.copies -= 1
            parted = pricing.terms + start + market.awake
            market.awake += 1
            parted[0] = twin.term[0]
            parted.column, parted.copies = twin.column, 1
    market.twins = kept


cdef bint pass_rows(void* data, Py_ssize_t start, Py_ssize_t stop, Scratch* scratch) noexcept nogil:
    cdef const Pricing* pricing = <Pricing*>data
    cdef Market* market
    cdef Term* terms
    cdef Py_ssize_t row, j, cell
    cdef double before
    for row in range(start, stop):
        market, terms = pricing.markets + row, pricing.terms + row * pricing.width
        if market.is_done:
            continue
        part_twins(pricing, row)
        for j in range(market.awake):
            if terms[j].is_asking:
                cell = row * pricing.width + terms[j].column
                if isnan(pricing.values[cell]):
                    market.met_nan = True
                    break
                add_sample(pricing, market, terms + j, latest_sample(pricing, cell))
                draw_chords(terms + j)
        if market.disproved >= 0 or market.met_nan:
            market.is_done = True
            continue
        before = market.price
        set_price(market, terms, scratch)
        # Coarse samples give a low price, which would wake far too many: wait until it settles.
        if (market.first_alarm - market.price) * market.s > market.tolerance / 2 and (
            market.is_stalled or pricing.passes >= LAST_WAKING or market.price == -INFINITY
            or fabs(market.price - before) <= 0.1 * (market.first_alarm - market.price)
        ):
            wake(pricing, row, market.price, scratch)
            set_price(market, terms, scratch)
        bound_and_ask(pricing, row)
    return False


cdef bint spend_rows(void* data, Py_ssize_t start, Py_ssize_t stop, Scratch* _) noexcept nogil:
    """Chords at the price share what is left. On a hull only their ends are real, so they queue."""
    cdef const Pricing* pricing = <Pricing*>data
    cdef const Market* market
    cdef const Term* term
    cdef double* means
    cdef DoubleDouble total
    cdef double wanted, whole, level, share
    cdef Py_ssize_t row, j
    for row in range(start, stop):
        market, means = pricing.markets + row, pricing.means + row * pricing.width
        total = widen(0)
        wanted = market.margin.wanted
        for j in range(market.awake):
            term = pricing.terms + row * pricing.width + j
            whole = term.samples[chords_above(term, market.price, or_equal=False)].at
            level = term.samples[chords_above(term, market.price, or_equal=True)].at - whole
            if pricing.is_concave:
                share = min(wanted / market.margin.offered, 1.0) * level
            else:
                share = min(wanted, level)
                wanted -= share
            means[term.column] = (whole - term.samples[0].at) + share
            accumulate(&total, means[term.column] * term.copies)
        if rounded(total) > 0:
            for j in range(market.awake):
                means[pricing.terms[row * pricing.width + j].column] /= rounded(total)
            copy_to_twins(pricing, row, pricing.means)
        else:
            means[0] = 1
    return False


@cython.final
cdef class PriceSearch:
    """Maximises `sign` times the sum. While `is_open`, `advance` with the terms at `points`."""

    cdef Pricing pricing
    cdef Py_ssize_t rows
    cdef list held
    cdef readonly object points

    def __init__(
        self, counts, s, tuple samples, noise, floor, skipped, double sign, bint is_concave
    ):
        cdef Py_ssize_t row, cells = counts.size
        at_counts, at_nearest, at_near, at_probe, at_top = samples
        self.held = []
        self.rows = cells // last_axis(counts)
        self.points = counts.copy()
        self.pricing = Pricing(
            width=last_axis(counts), sign=sign, is_concave=is_concave, passes=0,
            counts=self.hold(counts), at_counts=self.hold(at_counts),
            at_nearest=self.hold(at_nearest), at_near=self.hold(at_near),
            at_probe=self.hold(at_probe), at_top=self.hold(at_top), noise=self.hold(noise),
            values=NULL, slopes=NULL, points=self.hold(self.points), means=NULL,
            alarm=self.hold(np.empty(cells)), asleep=self.hold(np.empty(cells)),
            twins=<Twin*>self.hold(np.empty(cells * sizeof(Twin) // sizeof(double) + 1)),
            terms=<Term*>self.hold(np.empty(cells * sizeof(Term) // sizeof(double) + 1)),
            markets=<Market*>self.hold(np.empty(self.rows * sizeof(Market) // sizeof(double) + 1)),
        )
        cdef const double* strengths = self.hold(np.broadcast_to(s, batch_shape(counts)))
        cdef const double* floors = self.hold(floor)
        cdef const double* is_skipped = self.hold(skipped)
        for row in range(self.rows):
            self.pricing.markets[row] = Market(
                s=strengths[row], floor=floors[row], ceiling=INFINITY, tolerance=0, price=NAN,
                swing=0, margin=Margin(price=0, wanted=0, offered=0), first_alarm=0, asleep=0,
                awake=0, twins=0, disproved=-1, met_nan=False, is_stalled=False,
                is_done=is_skipped[row] != 0,
            )
        self.on_rows(begin_rows)

    cdef double* hold(self, array) except NULL:
        return <double*>contents(array, cnp.NPY_DOUBLE, self.held)

    cdef int on_rows(self, Task task) except -1:
        return run_parallel(task, &self.pricing, self.rows, 100 * self.pricing.width)

    @property
    def most_passes(self):
        return MOST_PASSES if self.pricing.is_concave else HULL_PASSES

    @property
    def is_open(self):
        cdef Py_ssize_t row
        for row in range(self.rows):
            if not self.pricing.markets[row].is_done:
                return True
        return False

    @property
    def disproved(self):
        """The flat position of a term whose samples break its shape, or -1."""
        cdef Py_ssize_t row
        for row in range(self.rows):
            if self.pricing.markets[row].disproved >= 0:
                return row * self.pricing.width + self.pricing.markets[row].disproved
        return -1

    @property
    def met_nan(self):
        cdef Py_ssize_t row
        for row in range(self.rows):
            if self.pricing.markets[row].met_nan:
                return True
        return False

    def advance(self, values, slopes):
        cdef list held = []
        self.pricing.values = <double*>contents(values, cnp.NPY_DOUBLE, held)
        self.pricing.slopes = NULL
        if slopes is not None:
            self.pricing.slopes = <double*>contents(slopes, cnp.NPY_DOUBLE, held)
        self.pricing.passes += 1
        self.on_rows(pass_rows)

    def result(self):
        """The best prior means, and for concave terms a value that each sum cannot exceed."""
        means, ceilings = np.zeros(self.points.shape), np.empty(batch_shape(self.points))
        cdef double* ceiling = self.hold(ceilings)
        cdef Py_ssize_t row
        self.pricing.means = self.hold(means)
        self.on_rows(spend_rows)
        for row in range(self.rows):
            ceiling[row] = self.pricing.markets[row].ceiling
        if not self.pricing.is_concave:
            ceilings.fill(INFINITY)
        return means, ceilings
