"""Tails of W = B C / (A (A + B + C)) for independent Gammas, summed over many places at once.

W is independent of A + B + C, so for -b < Re z < a its moments are

    M(z) = E W^z = [Gamma(a - z) / Gamma(a)] [Gamma(b + z) / Gamma(b)] [Gamma(c + z) / Gamma(c)]
                   / [Gamma(a + b + c + z) / Gamma(a + b + c)].

The upper tail G at a place x is the integral of M(z) exp(-z x) / (2 pi z) up the line Re z = t > 0.
With midpoints 2 pi / L apart, Poisson's summation formula shows the sum to be exactly

    sum over all whole m of (-1)^m G(x + m L) exp(t m L).

Chernoff's bounds at a tilt on either side of t bound the terms with m != 0, which gives the period
L. If 0 lies between those tilts, G is written as 1 minus the lower tail for m < 0, and the ones sum
to -1 / (1 + exp(t L)). That form holds for either sign of t. Near the saddle point little cancels,
so a small tail keeps its relative precision. All places share the values of M.
"""

# W = B C / (A (A + B + C)), for independent Gammas with the positive shapes a and b <= c.
ctypedef struct CrossTerm:
    double a, b, c
    double total  # a + b + c
    double typical  # b c / (a total). A place is log(W / typical).

# The exponential tilt that makes a value of W typical, by Stirling's formula.
ctypedef struct Saddle:
    double tilt  # positive for a value above the typical one
    double log_tail  # about Chernoff's bound on the tail beyond the value
    double variance  # of the place, under the tilt

# A point of a measure on the places.
ctypedef struct Atom:
    double place
    double log_mass

cdef extern from "stirling.h" nogil:
    enum: STIRLING_TERMS
    const double STIRLING[STIRLING_TERMS]

cdef enum:
    MAX_TERMS = 1024  # only a + b below about 0.05 needs more
    SHAPES = 4
    BLOCK = 8  # places whose polynomials are evaluated side by side

# From here on, five terms of Stirling's series are good to 2e-13.
cdef double STIRLING_FROM = 8
cdef int REMAINDER_TERMS = 5
# Chernoff's bound is infinite at a pole of M, so a tilt goes at most this share of the way there.
cdef double TOWARDS_POLE = 0.9
# The log of the factor by which the terms may exceed the error. At the first, rounding is a
# thousandth of the error; at the second, it is all of it.
cdef double LITTLE_CANCELLED = 29, MOST_CANCELLED = 36

# W, and the places at which its tails are summed.
ctypedef struct Mixture:
    double shapes[SHAPES]  # a, b, c and their total
    double log_peaks  # of those, as they enter M
    const Atom* atoms
    int count
    double log_error

# A tilt, and the log of Chernoff's bound there as a multiple of the error allowed.
ctypedef struct Flank:
    double tilt
    double height

# M up the line Re z = tilt. Each shape is lifted by whole steps to where Stirling's series holds.
ctypedef struct ContourLine:
    double tilted[SHAPES]
    double lifted[SHAPES]
    int lifts[SHAPES]
    double drift  # the part of the phase that is linear in Im z

cdef double[SHAPES] DIRECTIONS = [-1, 1, 1, 1]  # of z in each Gamma function
cdef double[SHAPES] POWERS = [1, 1, 1, -1]  # of each in M


cdef inline CrossTerm cross_term(double a, double b, double c) noexcept nogil:
    cdef double total = a + b + c
    return CrossTerm(a=a, b=min(b, c), c=max(b, c), total=total, typical=b / a * (c / total))


cdef inline double log_growth(double shape, double tilted, double change) noexcept nogil:
    """shape * log(tilted / shape), where tilted = shape + change may have rounded it away."""
    cdef double t = change / shape
    if -1e-4 < t < 1e-4:
        return change * (1 - t * (0.5 - t * (1.0 / 3)))
    return shape * log(tilted / shape)


cdef inline Saddle saddle_at(const CrossTerm* term, double w) noexcept nogil:
    """A tilt z turns the shapes into a - z, b + z and c + z, so it solves a quadratic."""
    cdef double gap = term.c - term.b, scale = (term.a + term.b) * (term.a + term.c) / (1 + w)
    cdef double b = 2 * scale * w / (gap + sqrt(gap * gap + 4 * scale * w))
    cdef double c = b + gap, total = term.a + term.c + b
    cdef double a = scale / total
    cdef double tilt = term.a - a if term.a < term.b else b - term.b
    return Saddle(
        tilt=tilt, variance=1 / a + 1 / b + 1 / c - 1 / total,
        log_tail=log_growth(term.a, a, -tilt) + log_growth(term.b, b, tilt)
        + log_growth(term.c, c, tilt) - log_growth(term.total, total, tilt),
    )


cdef inline Complex reciprocal(Complex u) noexcept nogil:
    cdef double scale = 1 / (u.re * u.re + u.im * u.im)
    return Complex(u.re * scale, -u.im * scale)


cdef double log_moment(const Mixture* mixture, double tilt) noexcept nogil:
    """Of W / typical."""
    cdef double change, tilted, total = mixture.log_peaks
    cdef int i
    for i in range(SHAPES):
        change = DIRECTIONS[i] * tilt
        tilted = mixture.shapes[i] + change
        total += POWERS[i] * (deviance(tilted, mixture.shapes[i], 1, -change) - log_peak(tilted))
    return total


cdef Flank flank_at(const Mixture* mixture, double tilt) noexcept nogil:
    """The sum over the atoms is bounded by their number times the greatest."""
    cdef double most = -INFINITY
    cdef int j
    for j in range(mixture.count):
        most = max(most, mixture.atoms[j].log_mass - tilt * mixture.atoms[j].place)
    most += log(mixture.count) + log_moment(mixture, tilt)
    return Flank(tilt=tilt, height=max(most - mixture.log_error, 1.0))


cdef Flank best_flank(const Mixture* mixture, double start, double step) noexcept nogil:
    """The period is a height over a distance. For a bell that is least where the height doubles."""
    cdef double room = mixture.shapes[0] - start if step > 0 else mixture.shapes[1] + start
    cdef double sign = 1 if step > 0 else -1, reach = TOWARDS_POLE * room
    cdef double distance = min(fabs(step), reach)
    cdef Flank trial, best = flank_at(mixture, start + sign * distance)
    cdef double factor = 2 if best.height < 40 else 0.5
    cdef int _
    for _ in range(30):
        if 36 < best.height < 72 or (factor > 1 and distance == reach):
            break
        distance = min(factor * distance, reach)
        trial = flank_at(mixture, start + sign * distance)
        if not trial.height * fabs(best.tilt - start) < best.height * distance:
            break
        best = trial
    return best


cdef ContourLine contour_at(const Mixture* mixture, double tilt) noexcept nogil:
    cdef ContourLine line
    cdef double growth = 1
    cdef int i
    for i in range(SHAPES):
        line.tilted[i] = line.lifted[i] = mixture.shapes[i] + DIRECTIONS[i] * tilt
        line.lifts[i] = 0
        while line.lifted[i] < STIRLING_FROM:
            line.lifted[i] += 1
            line.lifts[i] += 1
        if DIRECTIONS[i] * POWERS[i] > 0:
            growth *= line.lifted[i] / mixture.shapes[i]
        else:
            growth /= line.lifted[i] / mixture.shapes[i]
    line.drift = log(growth)
    return line


cdef inline Complex log_one_plus_i(double t) noexcept nogil:
    """log(1 + i t). Below 0.1 the series is quicker, and seven terms of it are exact."""
    cdef Complex series = Complex(0, 0)
    cdef double square = t * t
    cdef int k
    if square > 0.01:
        return Complex(0.5 * log(1 + square) if square > 0.1 else 0.5 * log1p(square), atan(t))
    for k in range(7, 0, -1):
        series = Complex(0.5 / k - square * series.re, 1.0 / (2 * k - 1) - square * series.im)
    return Complex(square * series.re, t * series.im)


cdef inline Complex log_gamma_across(double x, double y) noexcept nogil:
    """log Gamma(x + i y) - i y log x, up to a term in x alone."""
    cdef Complex turn = log_one_plus_i(y / x), r = reciprocal(Complex(x, y))
    cdef Complex square = product(r, r), series = Complex(STIRLING[REMAINDER_TERMS - 1], 0)
    cdef int k
    for k in range(REMAINDER_TERMS - 2, -1, -1):
        series = product(series, square)
        series.re += STIRLING[k]
    series = product(series, r)
    return Complex(
        (x - 0.5) * turn.re - y * turn.im + series.re,
        ((x - 0.5) * turn.im - y) + y * turn.re + series.im,
    )


cdef Complex moment_across(const ContourLine* line, double y) noexcept nogil:
    """M(tilt + i y), up to a real factor."""
    cdef Complex part, exponent = Complex(0, y * line.drift)
    cdef Complex skipped, factor = Complex(1, 0)
    cdef int i, k
    for i in range(SHAPES):
        part = log_gamma_across(line.lifted[i], DIRECTIONS[i] * y)
        exponent = Complex(exponent.re + POWERS[i] * part.re, exponent.im + POWERS[i] * part.im)
        if line.lifts[i]:
            skipped = Complex(1, 0)
            for k in range(line.lifts[i]):
                skipped = product(skipped, Complex(line.tilted[i] + k, DIRECTIONS[i] * y))
            factor = product(factor, reciprocal(skipped) if POWERS[i] > 0 else skipped)
    cdef double size = exp(exponent.re)
    return product(factor, Complex(size * cos(exponent.im), size * sin(exponent.im)))


cdef int fill_terms(
    const ContourLine* line, double tilt, double spacing, double least, Complex* terms
) noexcept nogil:
    """M(z) / (M(tilt) z) at the midpoints while that matters. Returns how many; 0 for too many."""
    cdef double y, scale = spacing / M_PI / moment_across(line, 0).re
    cdef Complex term
    cdef int k
    for k in range(MAX_TERMS):
        y = (k + 0.5) * spacing
        term = product(moment_across(line, y), reciprocal(Complex(tilt, y)))
        terms[k] = term = Complex(scale * term.re, scale * term.im)
        # The size of M falls all along the line, in the end like exp(-pi y).
        if (fabs(term.re) + fabs(term.im)) * max(0.1 * k, 1.0) < least:
            return k + 1
    return 0


cdef double sum_over_atoms(
    const Mixture* mixture, const Complex* terms, int count, double tilt, double spacing
) noexcept nogil:
    """At each place the series is a polynomial in a rotation, which Horner's rule evaluates."""
    cdef double[BLOCK] re, im, turn_re, turn_im
    cdef Complex[BLOCK] first
    cdef double angle, size, previous, total = 0, moment = log_moment(mixture, tilt)
    cdef const Atom* atom
    cdef int block, j, k
    for block in range((mixture.count + BLOCK - 1) // BLOCK):
        for j in range(BLOCK):
            angle = size = re[j] = im[j] = 0
            if block * BLOCK + j < mixture.count:
                atom = &mixture.atoms[block * BLOCK + j]
                angle = -0.5 * spacing * atom.place
                size = exp(atom.log_mass - tilt * atom.place + moment)
            first[j] = Complex(cos(angle), sin(angle))
            turn_re[j], turn_im[j] = 1 - 2 * first[j].im ** 2, 2 * first[j].re * first[j].im
            first[j] = Complex(size * first[j].re, size * first[j].im)
        for k in range(count - 1, -1, -1):
            for j in range(BLOCK):
                previous = re[j]
                re[j] = previous * turn_re[j] - im[j] * turn_im[j] + terms[k].re
                im[j] = previous * turn_im[j] + im[j] * turn_re[j] + terms[k].im
        for j in range(BLOCK):
            total += first[j].re * re[j] - first[j].im * im[j]
    return total


cdef double mixed_tail(
    const CrossTerm* term, const Atom* atoms, int count, bint is_upper, double likely_tilt,
    double spread, double error,
) noexcept nogil:
    """The sum of mass times tail over the atoms, within about `error`; NaN if that is out of reach.

    `likely_tilt` is near the saddle point, and `spread` near the deviation of the place of W from
    that of an atom under it. Both only affect the work.
    """
    cdef Mixture mixture
    cdef Complex terms[MAX_TERMS]
    cdef int i
    mixture.shapes[:] = [term.a, term.b, term.c, term.total]
    mixture.atoms, mixture.count = atoms, count
    mixture.log_error = log(error)
    mixture.log_peaks = 0
    for i in range(SHAPES):
        mixture.log_peaks += POWERS[i] * log_peak(mixture.shapes[i])

    # A start much nearer to a pole than 1 gains nothing on the bound, which grows there.
    cdef double margin = min(0.25, 0.25 * (term.a + term.b))
    cdef double start = min(max(likely_tilt, margin - term.b), term.a - margin)
    cdef Flank left = best_flank(&mixture, start, -7 / spread)
    cdef Flank right = best_flank(&mixture, start, 7 / spread)
    # This tilt needs the shortest period. Nearer to the saddle point, less would cancel.
    cdef Flank nearer, middle = flank_at(
        &mixture, left.tilt + (right.tilt - left.tilt) * left.height / (left.height + right.height)
    )
    for _ in range(4):
        if middle.height < LITTLE_CANCELLED:
            break
        nearer = flank_at(&mixture, 0.5 * (middle.tilt + start))
        if nearer.height > middle.height - 1:
            break
        middle = nearer
    cdef double tilt = middle.tilt, height = middle.height
    cdef double period = max(left.height / (tilt - left.tilt), right.height / (right.tilt - tilt))
    cdef double spacing = 2 * M_PI / period
    cdef ContourLine line = contour_at(&mixture, tilt)
    cdef int length = fill_terms(&line, tilt, spacing, 10 * exp(-height), terms)
    if not (length and height < MOST_CANCELLED):
        return NAN

    cdef double sign = 1 if is_upper else -1, mass = 0
    cdef double ones = 1 / (1 + exp(sign * tilt * period))
    if left.tilt > 0 or right.tilt < 0:
        ones = sign * tilt < 0
    if ones:
        for i in range(count):
            mass += exp(atoms[i].log_mass)
    return ones * mass + sign * sum_over_atoms(&mixture, terms, length, tilt, spacing)
