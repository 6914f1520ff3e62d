"""The greatest sum of concave terms f_k(x_k + z_k), over z >= 0 that sums to s, for a whole batch.

For any price p, p s + sum_k max_z (f_k(x_k + z) - p z) bounds it from above. Each pass:

1. spends s on the steepest chords between the samples, which gives a point and a price;
2. bounds each term's maximum at that price from its samples (`sandwich.pxd`);
3. asks for one more sample of each term whose bound is loose.

The bound is valid after any pass, however well the samples were chosen. Most terms of a long row
get none of s. They sleep, at no cost, while the price is above their slope at x.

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

# The arrays have one cell for each term of the batch.
ctypedef struct Job:
    Py_ssize_t width
    double sign
    bint is_concave
    int passes
    const double* counts
    const double* at_counts
    const double* at_near[2]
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
    Model* models

ctypedef struct Model:
    double s
    double floor  # the lowest vertex
    double ceiling
    double tolerance
    double price
    double swing  # how far it has lately moved in a pass
    Margin margin
    double first_alarm
    double asleep
    Py_ssize_t awake
    Py_ssize_t disproved  # the term that breaks its shape, or -1
    bint is_stalled  # whether those awake have nothing more to gain
    bint is_done


cdef inline void first_samples(
    const Job* job, Py_ssize_t cell, double s, Sample* samples
) noexcept nogil:
    """At x, two just above it, one well inside, and at x + s."""
    cdef double x = job.counts[cell]
    cdef int i
    samples[0] = Sample(at=x, value=job.sign * job.at_counts[cell], slope=NAN)
    for i in range(1, 3):
        samples[i] = Sample(
            at=near_of(x, s, job.width, i), value=job.sign * job.at_near[i - 1][cell], slope=NAN
        )
    samples[3] = Sample(at=probe_of(x, s, 0, 0), value=job.sign * job.at_probe[cell], slope=NAN)
    samples[4] = Sample(at=top_of(x, s), value=job.sign * job.at_top[cell], slope=NAN)


cdef inline void put_to_sleep(const Job* job, Py_ssize_t cell, double s) noexcept nogil:
    """At a price above the first chord's slope, the surplus is greatest before that chord ends.

    There the second chord bounds it. A term whose samples leave any doubt of this wakes at once.
    """
    cdef Sample first[5]
    first_samples(job, cell, s, first)
    cdef double x = first[0].at, start = first[0].value, doubt = doubt_of(start, job.noise[cell])
    cdef double slope = (first[1].value - start + 3 * doubt) / (first[1].at - x)
    cdef double to_probe = (first[3].value - start) / (first[3].at - x)
    cdef double to_top = (first[4].value - start) / (first[4].at - x)
    cdef double ratio = (first[1].at - x) / (first[2].at - first[1].at)
    cdef double fall = first[1].value - first[2].value + 2 * doubt
    cdef double bound = first[1].value + doubt + fall * ratio
    if not job.is_concave:
        slope, bound = max(slope, to_probe, to_top), start
    elif not (
        bound - start <= ROUNDING_GAP * doubt + FINEST / 2 * fabs(slope * x) and to_probe <= slope
        and sag(first[0], first[3], first[4]) <= 2 * doubt_of(first[3].value, doubt)
    ):
        slope = INFINITY
    job.alarm[cell] = slope if isfinite(slope) else INFINITY
    job.asleep[cell] = max(bound, start + doubt)


cdef inline void add(const Job* job, Model* model, Term* term, Sample new) noexcept nogil:
    if not job.is_concave:
        add_to_hull(term, new, model.price)
    elif not add_concave(term, new, model.price):
        model.disproved = term.column


cdef void wake(const Job* job, Py_ssize_t row, double price, Offer* offers) noexcept nogil:
    """Wake the steepest of the sleepers above this price: a few times as many as are awake."""
    cdef Model* model = job.models + row
    cdef Py_ssize_t k, count = 0, start = row * job.width
    cdef Py_ssize_t most = max(FEWEST_WOKEN, job.width // 64, 4 * model.awake)
    cdef double* alarm = job.alarm + start
    cdef DoubleDouble asleep = widen(0)
    cdef Sample first[5]
    cdef Term* term
    cdef int i
    if job.passes < LAST_WAKING and job.width - model.awake > most:
        for k in range(job.width):
            offers[count] = Offer(price=-alarm[k], amount=1)
            count += alarm[k] >= price
        if count > most:
            price = -buy_cheapest(offers, count, widen(most)).price
    model.first_alarm = -INFINITY
    for k in range(job.width):
        if alarm[k] < price:
            add_term(&asleep, job.asleep[start + k])
            model.first_alarm = max(model.first_alarm, alarm[k])
        elif not isnan(alarm[k]):
            term = job.terms + start + model.awake
            model.awake += 1
            alarm[k] = NAN
            first_samples(job, start + k, model.s, first)
            term.samples[0], term.samples[1], term.count, term.best = first[0], first[4], 2, 0
            term.noise, term.column, term.is_asking = job.noise[start + k], k, False
            for i in range(3, 0, -1):
                add(job, model, term, first[i])
            draw_chords(term)
    model.asleep = rounded(asleep)


cdef bint price_between(
    Model* model, const Term* terms, double low, double high, Offer* offers
) noexcept nogil:
    """Find the slope of the last chord that gets some of s, if it is in this range."""
    cdef DoubleDouble left = widen(model.s)
    cdef double slope, length, steep
    cdef Py_ssize_t j, count = 0
    cdef int i
    for j in range(model.awake):
        steep = 0
        for i in range(terms[j].count - 1):
            slope = terms[j].chords[i]
            length = terms[j].samples[i + 1].at - terms[j].samples[i].at
            offers[count] = Offer(price=-slope, amount=length)
            count += (low <= slope) & (slope <= high)
            steep += length * (slope > high)
        accumulate(&left, -steep)
    if not count or rounded(left) <= 0:
        return False
    model.margin = buy_cheapest(offers, count, left)
    model.price = -model.margin.price
    return model.margin.wanted <= model.margin.offered


cdef void set_price(Model* model, const Term* terms, Offer* offers) noexcept nogil:
    """Prices settle, so in a long row it pays to try the chords near the last one first."""
    cdef double last = model.price, reach = 4 * model.swing
    if not (
        model.awake > FEWEST_WOKEN and isfinite(last + reach)
        and price_between(model, terms, last - reach, last + reach, offers)
    ):
        price_between(model, terms, -INFINITY, INFINITY, offers)
    model.swing = fmax(fabs(model.price - last), model.swing / 2 if isfinite(reach) else 0)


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


cdef void bound_and_ask(const Job* job, Py_ssize_t row) noexcept nogil:
    cdef Model* model = job.models + row
    cdef Term* term
    cdef Surplus surplus
    cdef double price = model.price if isfinite(model.price) else 0, x, point
    cdef double allowed = model.tolerance / (2 * model.awake), gap = 0
    cdef double scattered = fmod(0.618034 * (job.passes + 1), 1) ** (1 + job.passes % 2 * 3)
    cdef bint is_scattering = not job.is_concave and job.passes < SCATTERED_PASSES
    cdef DoubleDouble total = widen(model.asleep)
    cdef Py_ssize_t j, asking = 0, start = row * job.width
    for j in range(model.awake):
        term = job.terms + start + j
        x = term.samples[0].at
        term.best = chords_above(term, model.price, model.price == INFINITY)
        surplus = surplus_of(term, price, exact_sum(x, model.s).low)
        add_term(&total, surplus.bound)
        gap += surplus.bound - surplus.found
        point = surplus.next_point
        if is_scattering:
            point = x + scattered * model.s
        elif not isfinite(model.price):
            point = edge_of_domain(term, model.price)
        elif surplus.bound - surplus.found <= max(allowed, ROUNDING_GAP * surplus.doubt):
            point = NAN
        term.is_asking = not isnan(point)
        if term.is_asking:
            job.points[start + term.column] = point
            asking += 1
    # Sleepers are bounded only from their alarm up. A higher price lowers every other surplus.
    cdef double spent = max(price, model.first_alarm) * model.s, bound = rounded(total) + spent
    cdef double found = rounded(total) - gap + price * model.s, tolerance = 0
    bound += 2 * DBL_EPSILON * (fabs(rounded(total)) + fabs(spent) + fabs(model.asleep))
    if isfinite(found) and isfinite(model.price):
        tolerance = min(OF_VALUE * fabs(found), OF_RANGE * fabs(found - model.floor))
        tolerance = max(tolerance, FINEST * fabs(found))
    model.is_stalled = not is_scattering and (
        gap <= tolerance or (not asking and model.tolerance <= 2 * tolerance)
    )
    model.is_done = model.is_stalled and spent - price * model.s <= tolerance / 2
    model.tolerance, model.ceiling = tolerance, INFINITY if isnan(bound) else bound


cdef bint begin_rows(void* data, Py_ssize_t start, Py_ssize_t stop, Scratch* own) noexcept nogil:
    cdef double* scratch = <double*>own.kept
    cdef const Job* job = <Job*>data
    cdef Py_ssize_t row, cell
    for row in range(start, stop):
        if job.models[row].is_done:
            continue
        for cell in range(row * job.width, (row + 1) * job.width):
            put_to_sleep(job, cell, job.models[row].s)
        wake(job, row, -INFINITY, <Offer*>scratch)
    return pass_rows(data, start, stop, own)


cdef bint pass_rows(void* data, Py_ssize_t start, Py_ssize_t stop, Scratch* own) noexcept nogil:
    cdef double* scratch = <double*>own.kept
    cdef const Job* job = <Job*>data
    cdef Model* model
    cdef Term* terms
    cdef Py_ssize_t row, j, cell
    cdef double slope = NAN, before
    for row in range(start, stop):
        model, terms = job.models + row, job.terms + row * job.width
        if model.is_done:
            continue
        for j in range(model.awake):
            if terms[j].is_asking:
                cell = row * job.width + terms[j].column
                if job.slopes:
                    slope = job.sign * job.slopes[cell] if isfinite(job.slopes[cell]) else NAN
                add(job, model, terms + j, Sample(
                    at=job.points[cell], value=job.sign * job.values[cell], slope=slope
                ))
                draw_chords(terms + j)
        if model.disproved >= 0:
            model.is_done = True
            continue
        before = model.price
        set_price(model, terms, <Offer*>scratch)
        # Coarse samples give a low price, which would wake far too many: wait until it settles.
        if (model.first_alarm - model.price) * model.s > model.tolerance / 2 and (
            model.is_stalled or job.passes >= LAST_WAKING or model.price == -INFINITY
            or fabs(model.price - before) <= 0.1 * (model.first_alarm - model.price)
        ):
            wake(job, row, model.price, <Offer*>scratch)
            set_price(model, terms, <Offer*>scratch)
        bound_and_ask(job, row)
    return False


cdef bint spend_rows(void* data, Py_ssize_t start, Py_ssize_t stop, Scratch* _) noexcept nogil:
    """Chords at the price share what is left. On a hull only their ends are real, so they queue."""
    cdef const Job* job = <Job*>data
    cdef const Model* model
    cdef const Term* term
    cdef double* means
    cdef DoubleDouble total
    cdef double wanted, whole, level, share
    cdef Py_ssize_t row, j
    for row in range(start, stop):
        model, means, total = job.models + row, job.means + row * job.width, widen(0)
        wanted = model.margin.wanted
        for j in range(model.awake):
            term = job.terms + row * job.width + j
            whole = term.samples[chords_above(term, model.price, False)].at
            level = term.samples[chords_above(term, model.price, True)].at - whole
            if job.is_concave:
                share = min(wanted / model.margin.offered, 1.0) * level
            else:
                share = min(wanted, level)
                wanted -= share
            means[term.column] = (whole - term.samples[0].at) + share
            accumulate(&total, means[term.column])
        if rounded(total) > 0:
            for j in range(model.awake):
                means[job.terms[row * job.width + j].column] /= rounded(total)
        else:
            means[0] = 1
    return False


@cython.final
cdef class PriceSearch:
    """Maximises `sign` times the sum. While `is_open`, `advance` with the terms at `points`."""

    cdef Job job
    cdef Py_ssize_t rows
    cdef list held
    cdef readonly object points

    def __init__(
        self, counts, s, tuple samples, noise, floor, skipped, double sign, bint is_concave
    ):
        """`samples` has the terms at x, both near points, the probe and the top."""
        cdef Job* job = &self.job
        cdef Py_ssize_t row, cells = counts.size
        self.held, self.rows, self.points = [], cells // last_axis(counts), counts.copy()
        job.width, job.sign, job.is_concave = last_axis(counts), sign, is_concave
        job.counts, job.noise = self.hold(counts), self.hold(noise)
        job.at_counts, job.at_top = self.hold(samples[0]), self.hold(samples[4])
        job.at_near[0], job.at_near[1] = self.hold(samples[1]), self.hold(samples[2])
        job.at_probe, job.points = self.hold(samples[3]), self.hold(self.points)
        job.alarm, job.asleep = self.hold(np.empty(cells)), self.hold(np.empty(cells))
        job.terms = <Term*>self.hold(np.empty(cells * sizeof(Term) // sizeof(double) + 1))
        job.models = <Model*>self.hold(np.zeros(self.rows * sizeof(Model) // sizeof(double) + 1))
        cdef const double* strengths = self.hold(np.broadcast_to(s, batch_shape(counts)))
        cdef const double* floors = self.hold(floor)
        cdef const double* is_skipped = self.hold(skipped)
        for row in range(self.rows):
            job.models[row].s, job.models[row].floor = strengths[row], floors[row]
            job.models[row].price, job.models[row].ceiling = NAN, INFINITY
            job.models[row].disproved, job.models[row].is_done = -1, is_skipped[row] != 0
        self.run(begin_rows)

    cdef double* hold(self, array) except NULL:
        return <double*>contents(array, cnp.NPY_DOUBLE, self.held)

    cdef int run(self, Task task) except -1:
        cdef Py_ssize_t width = self.job.width
        return run_parallel(task, &self.job, self.rows, 100 * width, 2 * SAMPLES * width)

    @property
    def most_passes(self):
        return MOST_PASSES if self.job.is_concave else HULL_PASSES

    @property
    def is_open(self):
        cdef Py_ssize_t row
        for row in range(self.rows):
            if not self.job.models[row].is_done:
                return True
        return False

    @property
    def disproved(self):
        """The flat position of a term whose samples break its shape, or -1."""
        cdef Py_ssize_t row
        for row in range(self.rows):
            if self.job.models[row].disproved >= 0:
                return row * self.job.width + self.job.models[row].disproved
        return -1

    def advance(self, values, slopes):
        cdef list held = []
        self.job.values, self.job.slopes = <double*>contents(values, cnp.NPY_DOUBLE, held), NULL
        if slopes is not None:
            self.job.slopes = <double*>contents(slopes, cnp.NPY_DOUBLE, held)
        self.job.passes += 1
        self.run(pass_rows)

    def result(self):
        """The best prior means, and for concave terms a value that each sum cannot exceed."""
        means, ceilings = np.zeros(self.points.shape), np.empty(batch_shape(self.points))
        cdef double* ceiling = self.hold(ceilings)
        cdef Py_ssize_t row
        self.job.means = self.hold(means)
        self.run(spend_rows)
        for row in range(self.rows):
            ceiling[row] = self.job.models[row].ceiling if self.job.is_concave else INFINITY
        return means, ceilings
