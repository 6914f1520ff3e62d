"""The range of a quantile of the next sample's statistic, over the posterior set.

A count's quantile is a step function of the prior, on which no search finds a peak. Its tails are
smooth. So the quantile of one member is taken, then that of the member whose tail is the most
extreme at that place, and so on until none lies further out. Two or three rounds are usual.
"""

# No statistic is as large, so a level that is not reached here never is.
cdef double FARTHEST = 1e150
cdef int64_t CLOSE_RANKS = 2**10  # doubles apart: 2e-13 of the value
# Of a formula's quantile. A member narrower than that must still lie inside its own bracket, or its
# tail there would tie with those of the members further out.
cdef double FORMULA_ERROR = 1e-15
cdef int MOST_ROUNDS = 200  # only a guard: the rounds close in as Newton's steps do

ctypedef struct Statistic:
    void* family  # a FamilyKernel
    bint whole

ctypedef struct QuantileGoal:
    Statistic statistic
    double size
    Share tails

ctypedef struct NextQuantiles:
    PriorBox box
    double size
    Levels levels


cdef bint has_reached(const QuantileGoal* goal, Member member, double tau) noexcept nogil:
    """By the smaller tail, which has all its digits."""
    cdef Share tails = (<FamilyKernel>goal.statistic.family).prediction(member, goal.size, tau)
    cdef bint is_whole = goal.statistic.whole
    if goal.tails.x <= 0.5:
        return has_risen_to(tails.x, goal.tails.x) if is_whole else tails.x >= goal.tails.x
    return has_fallen_to(tails.y, goal.tails.y) if is_whole else tails.y <= goal.tails.y


cdef inline int64_t half_rank(double x) noexcept nogil:
    """Doubles are in the order of their bits."""
    cdef double size = fabs(x)
    cdef int64_t bits
    memcpy(&bits, &size, sizeof(double))
    return -(bits // 2) if x < 0 else bits // 2


cdef inline double number_of_rank(int64_t rank) noexcept nogil:
    cdef int64_t bits = -rank if rank < 0 else rank
    cdef double size
    memcpy(&size, &bits, sizeof(double))
    return copysign(size, rank)


cdef Bounds member_quantile(const QuantileGoal* goal, Member member) noexcept nogil:
    """A statistic at which the cdf is short of the level, and the next at which it has reached it.

    Halving the bits finds any scale in a dozen steps, and ends since each narrows the bracket.
    """
    cdef double middle = (<FamilyKernel>goal.statistic.family).next_quantile(
        member, goal.size, goal.tails
    )
    if not isnan(middle):
        return Bounds(middle - FORMULA_ERROR * fabs(middle), middle + FORMULA_ERROR * fabs(middle))
    cdef double low = -FARTHEST, high = FARTHEST
    while not stopping():
        middle = number_of_rank(half_rank(low) + half_rank(high))
        if goal.statistic.whole:
            middle = min(max(rint(middle), low + 1), high - 1)
        elif half_rank(high) - half_rank(low) <= CLOSE_RANKS:
            break
        if not low < middle < high:
            break
        if has_reached(goal, member, middle):
            high = middle
        else:
            low = middle
    if low == -FARTHEST or high == FARTHEST:
        low = high = INFINITY if high == FARTHEST else -INFINITY
    return Bounds(low, high)


cdef double extreme_quantile(const QuantileGoal* goal, PriorBox box, Side side) noexcept nogil:
    if goal.tails.x == 0 or goal.tails.y == 0 or goal.size == 0:
        return INFINITY if goal.tails.y == 0 else -INFINITY
    # Tails that underflow all tie, so the rounds would cross a wide box one grid step at a time.
    # From the outer corner there is no such way to go.
    cdef Member member = member_at(&box, box.n.lower, end_of(box.y, side))
    cdef Member rival = member_at(&box, box.n.upper, end_of(box.y, side))
    cdef Bounds found = member_quantile(goal, member), further = member_quantile(goal, rival)
    if side * end_of(further, side) > side * end_of(found, side):
        member, found = rival, further
    for _ in range(MOST_ROUNDS):
        if side * end_of(found, side) == INFINITY or stopping():
            break
        rival = extreme_predictor(
            <FamilyKernel>goal.statistic.family, box, goal.size,
            min(max(end_of(found, side), -FARTHEST), FARTHEST), side,
        )
        if rival.n.high == member.n.high and rival.weighted.high == member.weighted.high:
            break
        member = rival
        further = member_quantile(goal, rival)
        if not side * end_of(further, side) > side * end_of(found, side):
            break
        found = further
    else:
        return give_up("the search for the most extreme quantile")
    cdef double end = found.upper if goal.statistic.whole else end_of(found, side)
    return end if fabs(end) >= 1e-300 else 0


cdef void next_quantiles_item(Item* item) noexcept nogil:
    cdef const NextQuantiles* given = <NextQuantiles*>item.inputs
    cdef Statistic statistic = (<Statistic*>item.context)[0]
    cdef QuantileGoal start = QuantileGoal(statistic, given.size, share(given.levels.below_start))
    cdef QuantileGoal end = QuantileGoal(statistic, given.size, given.levels.end)
    put_bounds(item, ordered(
        extreme_quantile(&start, given.box, LOWER), extreme_quantile(&end, given.box, UPPER)
    ))


def quantile_range(FamilyKernel family, tuple numbers, bint whole):
    """`numbers` are those of `NextQuantiles`. An infinite end is that edge of the support."""
    cdef Statistic statistic = Statistic(family=<void*>family, whole=whole)
    cdef Batch batch = Batch((), numbers, (None, None))
    batch.context = &statistic
    batch.serial = not family.extreme_on_edges  # a user's needs the GIL, so threads would queue
    return batch.by_items(next_quantiles_item, 5e4)
