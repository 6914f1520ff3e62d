"""Extremes over the posterior set of a generalised iLUCK model.

Every quantity is monotone or convex in y0, so only the two edges of the prior box matter. None need
be monotone in n0, so each edge is searched, over log(n0). Arguments: the ends of y0, those of n0,
tau and size, then a query.
"""

from libc.math cimport INFINITY, exp, isinf, log

from idmfast._kernels.batch cimport Batch, Bounds, Item, ordered, put_bounds
from idmfast._kernels.beta cimport Share, share
from idmfast._kernels.family cimport (
    CUSTOM,
    NORMAL,
    Family,
    Kind,
    Member,
    member_prediction,
    member_quantile,
    member_shortest,
    member_tails,
    member_variance,
)
from idmfast._kernels.search cimport Search, find_peak
from idmfast._kernels.wide cimport exact_product, exact_sum, minus, plus, times, wide

cpdef enum Query:
    CDF
    SF
    NEXT_CDF  # these four take u or tau, then the next sample's size
    NEXT_SF
    QUANTILES  # the probability below the lower end, then below and above the upper end
    SHORTEST  # the level
    VARIANCE

ctypedef struct Job:
    Family family
    Query query

ctypedef struct Edge:
    Job* job
    double* x  # the arguments
    Bounds logs  # of the ends of n0
    double y
    bint at_top  # whether y is the upper end of its range
    double sign  # the search is for the greatest of sign times the answer
    double centre  # for the variance
    double score  # the best so far, with its answer and its member's mean
    double answer
    double mean


cdef inline Member member_at(const double* x, double n, double y) noexcept nogil:
    return Member(exact_sum(n, x[5]), plus(exact_product(n, y), wide(x[4])))


cdef inline double offset_mean(const double* x, Member member) noexcept nogil:
    """From one corner's, since the means may differ by less than their own rounding."""
    cdef double origin = (x[2] * x[0] + x[4]) / (x[2] + x[5])
    return minus(member.weighted, times(member.n, wide(origin))).high / member.n.high


cdef double score_at(double log_n, void* context) noexcept nogil:
    cdef Edge* edge = <Edge*>context
    cdef double* x = edge.x
    cdef Family* family = &edge.job.family
    cdef Query query = edge.job.query
    cdef double answer, score, n = exp(log_n)
    if log_n <= edge.logs.lower or log_n >= edge.logs.upper:
        n = x[2] if log_n <= edge.logs.lower else x[3]
    cdef Member member = member_at(x, n, edge.y)
    cdef double mean = 0
    cdef Share tails
    cdef Bounds span
    if query == VARIANCE:
        answer, mean = member_variance(family, member), offset_mean(x, member)
        score = answer = answer + (mean - edge.centre) ** 2 if edge.sign > 0 else answer
    elif query == QUANTILES or query == SHORTEST:
        if query == SHORTEST:
            span = member_shortest(family, member, x[6])
        else:
            tails = Share(x[7], x[8]) if edge.at_top else share(x[6])
            span = member_quantile(family, member, tails)
        score = answer = span.upper if edge.at_top else span.lower
    else:
        if query == CDF or query == SF:
            tails = member_tails(family, member, x[6])
        else:
            tails = member_prediction(family, member, x[7], x[6])
        answer = tails.x if query == CDF or query == NEXT_CDF else tails.y
        # Log-odds still show a slope where a probability has rounded to 1.
        score = log(max(tails.y, 5e-324)) - log(max(tails.x, 5e-324))
    score = min(max(edge.sign * score, -1e308), 1e308)
    if score > edge.score:
        edge.score, edge.answer, edge.mean = score, answer, mean
    return score


cdef Edge search(Item* item, bint at_top, double sign, double centre) noexcept nogil:
    cdef double* x = item.numbers
    cdef Bounds logs = Bounds(log(x[2]), log(x[3]))
    cdef Edge edge = Edge(
        <Job*>item.context, x, logs, x[at_top], at_top, sign, centre, -INFINITY, 0, 0
    )
    # Points per factor of e. A shortest interval turns sharply where a J shape ends.
    cdef double density = 12 if edge.job.query == SHORTEST else 2
    cdef double length, start = logs.lower, stop = -INFINITY
    cdef Search grid
    while stop < logs.upper:
        stop = min(start + 60 / density, logs.upper)
        length = stop - start
        grid = Search(3 + <int>(density * length), 3e-5 / max(length, 1.0), 1e308)
        find_peak(score_at, &edge, start, stop, grid)
        start = stop
    return edge


cdef Edge best_of_both(Item* item, double sign, double centre) noexcept nogil:
    cdef Edge low = search(item, False, sign, centre), high = search(item, True, sign, centre)
    return low if low.score > high.score else high


cdef Bounds variance_bounds(Item* item) noexcept nogil:
    """The upper is the least, over c, of the greatest E(theta - c)^2, which is convex in c."""
    cdef double* x = item.numbers
    cdef double left = INFINITY, right = -INFINITY, centre, upper = INFINITY, lowest
    cdef Edge worst
    cdef int i, _
    for i in range(4):
        centre = offset_mean(x, member_at(x, x[2 + i // 2], x[i % 2]))
        left, right = min(left, centre), max(right, centre)
    for _ in range(60):
        centre = 0.5 * (left + right)
        worst = best_of_both(item, 1, centre)
        upper = min(upper, worst.answer)
        if worst.mean > centre:
            left = centre
        else:
            right = centre
        lowest = worst.answer - 2 * abs(worst.mean - centre) * (right - left)
        if isinf(worst.answer) or lowest >= upper * (1 - 1e-13):
            break
    return ordered(best_of_both(item, -1, 0).answer, upper)


cdef void query_item(Item* item) noexcept nogil:
    cdef Job* job = <Job*>item.context
    cdef double* x = item.numbers
    cdef Kind kind = job.family.kind
    cdef double sure
    if x[1] == x[4] == 0 and kind != NORMAL and kind != CUSTOM:  # the parameter is 0 for sure
        sure = 0
        if job.query == CDF or job.query == NEXT_CDF:
            sure = x[6] >= 0
        elif job.query == SF or job.query == NEXT_SF:
            sure = x[6] < 0
        put_bounds(item, Bounds(sure, sure))
    elif job.query == VARIANCE:
        put_bounds(item, variance_bounds(item))
    else:
        put_bounds(
            item, ordered(search(item, False, -1, 0).answer, search(item, True, 1, 0).answer)
        )


def extremes(Query query, Kind kind, double sigma, custom, tuple numbers):
    """`custom` answers for a family of kind CUSTOM."""
    cdef Job job = Job(Family(kind, sigma, <void*>custom), query)
    cdef Batch batch = Batch((), numbers, (None, None))
    batch.context = &job
    batch.serial = kind == CUSTOM  # it needs the GIL, so threads would only queue
    return batch.by_items(query_item, 2e6 if query == SHORTEST else 2e4)
