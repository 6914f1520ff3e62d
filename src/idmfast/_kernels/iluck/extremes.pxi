"""Extremes over the posterior set of a generalised iLUCK model.

Nothing need be monotone in n0, so every line of constant y0 is searched, over log(n0). In the
built-in families each quantity is monotone, convex or concave in y0 as its bound needs, so only the
two edges of the prior box matter. Nothing is known of a user's family, so there y0 is searched too.
The upper variance takes several such searches; see variance.pxi.
"""

# The step of the first grid, in log(n0). A member changes little within a factor of e.
cdef double N_SPACING = 0.5
# The same in a user's range of y0: the number of even steps, and the step in log|y0|.
cdef double Y_STEPS = 16
cdef double Y_SPACING = 1
# A peak is located to the first share of a step, and on while its height is in doubt by the second.
cdef double PEAK_TOLERANCE = 6e-5
cdef double PEAK_PRECISION = 1e-8
# The quantile that stands for the edge of a support, and a score beyond any log-odds and distance.
cdef double EDGE_TAIL = 1e-15
cdef double OUTSIDE_SUPPORT = 1500

cpdef enum Query:
    CDF
    SF
    NEXT_CDF
    NEXT_SF
    QUANTILES
    SHORTEST
    VARIANCE

ctypedef struct Threshold:
    double at
    double next_size  # only for NEXT_CDF and NEXT_SF

# What follows the box among the operands. VARIANCE has nothing.
ctypedef union Arguments:
    Threshold threshold  # of a probability
    Levels levels  # of QUANTILES
    double level  # of SHORTEST

ctypedef struct BoxQuery:
    PriorBox box
    Arguments arguments

ctypedef struct Question:
    void* family  # a FamilyKernel
    Query query

# One member's answer. The variance also needs its moments.
ctypedef struct Candidate:
    Member member
    double score  # greater is more extreme
    double answer
    double mean
    double variance

# The search of one box for one end of the answer.
ctypedef struct Hunt:
    const Question* question
    PriorBox box
    const Arguments* arguments
    Side side
    double centre  # for the upper variance
    Bounds log_n
    double y  # of the line that is being searched
    double y_unit  # y0 = y_unit * sinh(place), which is linear near 0 and logarithmic far from it
    Bounds y_places
    Candidate best


cdef inline double offset_mean(const PriorBox* box, Member member) noexcept nogil:
    """From one corner's, since the means may differ by less than their own rounding."""
    cdef double origin = (box.n.lower * box.y.lower + box.tau) / (box.n.lower + box.size)
    return minus(member.weighted, times(member.n, widen(origin))).high / member.n.high


cdef inline bint is_probability(Query query) noexcept nogil:
    return query == CDF or query == SF or query == NEXT_CDF or query == NEXT_SF


cdef double score_of_tails(
    FamilyKernel family, const Hunt* hunt, Member member, Share tails
) noexcept nogil:
    """Log-odds, which still show a slope where a probability has rounded to 1.

    A user's family can have a tail of exactly 0 over most of the box. There the score goes on
    falling with the distance from the threshold to the member's support.
    """
    cdef Query query = hunt.question.query
    cdef double distance, u = hunt.arguments.threshold.at
    if not family.extreme_on_edges and (query == CDF or query == SF) and not isinf(u):
        if hunt.side == UPPER and tails.y == 0:
            distance = u - family.quantile(member, flipped(share(EDGE_TAIL))).upper
            return -OUTSIDE_SUPPORT - log(max(distance, 5e-324))
        if hunt.side == LOWER and tails.x == 0:
            distance = family.quantile(member, share(EDGE_TAIL)).lower - u
            return OUTSIDE_SUPPORT + log(max(distance, 5e-324))
    return log(max(tails.y, 5e-324)) - log(max(tails.x, 5e-324))


cdef Share tails_of(FamilyKernel family, const Hunt* hunt, Member member) noexcept nogil:
    cdef double size, threshold = hunt.arguments.threshold.at
    if isinf(threshold):
        return share(threshold > 0)
    if hunt.question.query == CDF or hunt.question.query == SF:
        return family.tails(member, threshold)
    size = hunt.arguments.threshold.next_size
    return family.prediction(member, size, threshold) if size else share(threshold >= 0)


cdef Candidate candidate_at(FamilyKernel family, const Hunt* hunt, Member member) noexcept nogil:
    """Its score is for the upper side, which for probabilities is that of the upper tail."""
    cdef const Arguments* given = hunt.arguments
    cdef Query query = hunt.question.query
    cdef double answer, mean = 0, variance = 0
    cdef Share tails
    if is_probability(query):
        tails = tails_of(family, hunt, member)
        return Candidate(
            score=score_of_tails(family, hunt, member, tails),
            answer=tails.x if query == CDF or query == NEXT_CDF else tails.y,
            member=member, mean=0, variance=0,
        )
    if query == VARIANCE:
        variance, mean = family.variance(member), offset_mean(&hunt.box, member)
        answer = variance + (mean - hunt.centre) ** 2 if hunt.side == UPPER else variance
    elif query == SHORTEST:
        answer = family.shortest_end(member, given.level, hunt.side)
    elif hunt.side == UPPER:
        answer = family.quantile(member, given.levels.end).upper
    else:
        answer = family.quantile(member, share(given.levels.below_start)).lower
    return Candidate(member=member, score=answer, answer=answer, mean=mean, variance=variance)


cdef double score_at(double log_n, void* context) noexcept nogil:
    cdef Hunt* hunt = <Hunt*>context
    cdef double n = exp(log_n)
    if log_n <= hunt.log_n.lower or log_n >= hunt.log_n.upper:
        n = hunt.box.n.lower if log_n <= hunt.log_n.lower else hunt.box.n.upper
    cdef Member member = member_at(&hunt.box, n, hunt.y)
    cdef Candidate found = candidate_at(<FamilyKernel>hunt.question.family, hunt, member)
    found.score = min(max(hunt.side * found.score, -1e308), 1e308)
    if found.score > hunt.best.score:
        hunt.best = found
    return found.score


cdef PeakSearch peak_search(
    const Hunt* hunt, Bounds places, double spacing, double likely
) noexcept nogil:
    spacing = min(spacing, 0.5 * (places.upper - places.lower))
    return PeakSearch(
        spacing=spacing, likely=likely, tolerance=PEAK_TOLERANCE * spacing,
        absolute=PEAK_PRECISION if is_probability(hunt.question.query) else 0,
        relative=PEAK_PRECISION, enough=1e308,
    )


cdef double search_shortest(FamilyKernel family, Hunt* hunt) noexcept nogil:
    """On a fine grid up to the bell shapes, and on the usual one among them."""
    cdef double tau = hunt.box.tau, size = hunt.box.size, best = -INFINITY
    cdef double low = hunt.log_n.lower, high = hunt.log_n.upper
    cdef double bell = family.start_of_bell_shape(hunt.y, tau, size), middle = low
    cdef PeakSearch grid
    if bell > hunt.box.n.lower:
        # No short stretch is left over, whose grid would be as dear as a long one's.
        middle = log(bell) if log(bell) < high - N_SPACING else high
        grid = peak_search(
            hunt, Bounds(low, middle), family.shortest_spacing,
            log(family.end_of_j_shape(hunt.y, tau, size, hunt.side)),
        )
        grid.enough = min(hunt.side * end_of(family.support, hunt.side), grid.enough)
        best = find_peak(score_at, hunt, low, middle, grid)
        if middle == high or best >= grid.enough:
            return best
    grid = peak_search(hunt, Bounds(middle, high), N_SPACING, likely=NAN)
    return max(best, find_peak(score_at, hunt, middle, high, grid))


cdef double search_line(Hunt* hunt, double y) noexcept nogil:
    """The best score over n0."""
    hunt.y = y
    if hunt.question.query == SHORTEST:
        return search_shortest(<FamilyKernel>hunt.question.family, hunt)
    cdef PeakSearch grid = peak_search(hunt, hunt.log_n, N_SPACING, likely=NAN)
    return find_peak(score_at, hunt, hunt.log_n.lower, hunt.log_n.upper, grid)


cdef double score_of_line(double place, void* context) noexcept nogil:
    cdef Hunt* hunt = <Hunt*>context
    cdef Bounds y = hunt.box.y
    if place <= hunt.y_places.lower or place >= hunt.y_places.upper:
        return search_line(hunt, y.lower if place <= hunt.y_places.lower else y.upper)
    return search_line(hunt, min(max(hunt.y_unit * sinh(place), y.lower), y.upper))


cdef void search_lines(Hunt* hunt, double unit, double steps) noexcept nogil:
    cdef Bounds places = Bounds(asinh(hunt.box.y.lower / unit), asinh(hunt.box.y.upper / unit))
    cdef double spacing = min((places.upper - places.lower) / steps, Y_SPACING)
    hunt.y_unit, hunt.y_places = unit, places
    cdef PeakSearch grid = peak_search(hunt, places, spacing, likely=0)
    find_peak(score_of_line, hunt, places.lower, places.upper, grid)


cdef void search_box(Hunt* hunt) noexcept nogil:
    """On lines that are even in y0; and if its sizes span decades, on lines even in log|y0|."""
    cdef Bounds y = hunt.box.y
    cdef double largest = max(fabs(y.lower), fabs(y.upper), 5e-324)
    # A range with 0 inside has no least size, so 1 stands for it.
    cdef double least = min(fabs(y.lower), fabs(y.upper)) if y.lower > 0 or y.upper < 0 else 1
    search_lines(hunt, 4 * largest, Y_STEPS)
    if least < largest / Y_STEPS:
        search_lines(hunt, max(least, 1e-30 * largest, 5e-324), 2)


cdef Candidate most_extreme_member(
    const Question* question, const BoxQuery* given, Side side, double centre
) noexcept nogil:
    cdef PriorBox box = given.box
    cdef Candidate first = Candidate(
        member=member_at(&box, box.n.lower, box.y.lower), score=-INFINITY, answer=0, mean=0,
        variance=0,
    )
    cdef Hunt hunt = Hunt(
        question=question, box=box, arguments=&given.arguments, side=side, centre=centre,
        log_n=Bounds(log(box.n.lower), log(box.n.upper)), y=NAN, y_unit=NAN,
        y_places=Bounds(NAN, NAN), best=first,
    )
    if not (<FamilyKernel>hunt.question.family).extreme_on_edges:
        search_box(&hunt)
        return hunt.best
    if side == LOWER or hunt.question.query == VARIANCE:
        search_line(&hunt, hunt.box.y.lower)
    if side == UPPER or hunt.question.query == VARIANCE:
        search_line(&hunt, hunt.box.y.upper)
    return hunt.best


cdef Member extreme_predictor(
    FamilyKernel family, PriorBox box, double size, double tau, Side side
) noexcept nogil:
    """The member under which a next sample's statistic most, or least, often exceeds tau."""
    cdef Question question = Question(family=<void*>family, query=NEXT_SF)
    cdef BoxQuery given
    given.box = box
    given.arguments.threshold = Threshold(at=tau, next_size=size)
    return most_extreme_member(&question, &given, side, centre=0).member


cdef void query_item(Item* item) noexcept nogil:
    cdef const Question* question = <Question*>item.context
    cdef const BoxQuery* given = <BoxQuery*>item.inputs
    cdef Query query = question.query
    cdef double lower, upper, sure = 0
    if given.box.y.upper == given.box.tau == 0 and (<FamilyKernel>question.family).zero_is_sure:
        if query == CDF or query == NEXT_CDF:
            sure = given.arguments.threshold.at >= 0
        elif query == SF or query == NEXT_SF:
            sure = given.arguments.threshold.at < 0
        put_bounds(item, exactly(sure))
        return
    lower = most_extreme_member(question, given, LOWER, centre=0).answer
    if query == VARIANCE:
        upper = upper_variance(question, given)
    else:
        upper = most_extreme_member(question, given, UPPER, centre=0).answer
    put_bounds(item, ordered(lower, upper))


def search(FamilyKernel family, Query query, tuple box, tuple arguments):
    """`box` and `arguments` have the numbers of a `PriorBox` and of the query's `Arguments`."""
    ends = None
    if query == CDF or query == SF:
        ends = family.exact_tail(box, *arguments, query == CDF)
    elif query == QUANTILES:
        ends = family.exact_quantiles(box, *arguments)
    elif query == SHORTEST:
        ends = family.exact_shortest(box, *arguments)
    if ends is not None:
        return ends
    cdef Question question = Question(family=<void*>family, query=query)
    cdef Batch batch = Batch((), box + arguments, (None, None))
    batch.context = &question
    batch.serial = not family.extreme_on_edges  # a user's needs the GIL, so threads would queue
    return batch.by_items(query_item, 2e4)
