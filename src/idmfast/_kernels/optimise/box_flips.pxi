"""The least entropy over a box, by trying its vertices in order of what they must at least cost.

For any price, the entropy is that price plus the sum of the net terms, -p log p - price * p. Put
each coordinate at the bound where its net term is less: that sum is a floor. Flipping a coordinate
to its other bound adds a fixed cost. A vertex is a set of flips, and one more coordinate that takes
up the mass left over, which costs no less than 0, as its net term is concave. So the sets are
tried from the cheapest up, and no vertex that is yet to come lies below the floor plus the cost of
the next set.

At the price of the greedy point (box_entropy.pxi), a few hundred sets settle a thousand coordinates
of like widths. Branching is at its worst there, since a neighbour stands in for each that it fixes.
"""

ctypedef struct Flip:
    double start, end  # the two bounds
    double cost

# An earlier set, and one flip that is dearer than all of those.
ctypedef struct FlipSet:
    Py_ssize_t earlier  # -1 for the empty set, which has no flip
    Py_ssize_t last
    double cost
    DoubleDouble left  # 1 minus the sum of the coordinates

ctypedef struct FlipSearch:
    double price
    double widest
    const Flip* unranked
    Heap waiting  # of those; most are never looked at
    Flip* flips  # from the cheapest up
    Py_ssize_t ranked, size
    FlipSet* sets
    Py_ssize_t set_count
    Heap open_sets
    double best  # the least cost of a vertex so far
    Py_ssize_t work  # that is left, in looks at a flip

cdef Py_ssize_t SET_WORK = 16  # a set takes about as long as this many looks
cdef Py_ssize_t FIRST_FLIPS = 16


cdef inline double entropy_term(double p) noexcept nogil:
    return -p * log(p) if 0 < p < 1 else 0


cdef inline double width_of(Flip flip) noexcept nogil:
    return fabs(flip.end - flip.start)


cdef inline Flip flip_at(FlipSearch* search, Py_ssize_t rank) noexcept nogil:
    while search.ranked <= rank:
        search.flips[search.ranked] = search.unranked[pop(&search.waiting).item]
        search.ranked += 1
    return search.flips[rank]


cdef inline bint holds_flip(const FlipSet* sets, FlipSet chosen, Py_ssize_t rank) noexcept nogil:
    while chosen.last > rank:
        chosen = sets[chosen.earlier]
    return chosen.last == rank


cdef void try_vertices(FlipSearch* search, FlipSet chosen) noexcept nogil:
    """Let each coordinate outside the set take up what is left."""
    cdef double left = rounded(chosen.left), move = fabs(left), width, least, point
    cdef Py_ssize_t rank
    cdef Flip flip
    if move == 0:
        search.best = min(search.best, chosen.cost)
    if not 0 < move <= search.widest * (1 + 4 * DBL_EPSILON):
        return
    for rank in range(search.size):
        flip = flip_at(search, rank)
        if chosen.cost + flip.cost * (move / search.widest) >= search.best:
            return
        search.work -= 1
        width = width_of(flip)
        if (flip.end > flip.start) != (left > 0) or move > width * (1 + 4 * DBL_EPSILON):
            continue
        # The chord, and the least that a second derivative of -1 / p lifts the term above it.
        least = flip.cost * (move / width) + move * (width - move) / (2 * max(flip.start, flip.end))
        if chosen.cost + least < search.best and not holds_flip(search.sets, chosen, rank):
            point = plus(chosen.left, widen(flip.start)).high
            search.best = min(search.best, chosen.cost + (
                entropy_term(point) - entropy_term(flip.start) - search.price * left
            ))


cdef void open_set(FlipSearch* search, Py_ssize_t earlier, Py_ssize_t rank) noexcept nogil:
    if rank == search.size:
        return
    cdef Flip flip = flip_at(search, rank)
    cdef double cost = search.sets[earlier].cost + flip.cost
    if cost < search.best:
        search.sets[search.set_count] = FlipSet(
            earlier, rank, cost, plus(search.sets[earlier].left, exact_sum(flip.start, -flip.end))
        )
        push(&search.open_sets, Ranked(key=cost, item=search.set_count))
        search.set_count += 1


cdef Py_ssize_t next_unlike(FlipSearch* search, Py_ssize_t rank) noexcept nogil:
    """A flip in place of its twin would give the same vertices in another order."""
    cdef Flip flip = flip_at(search, rank), other
    for rank in range(rank + 1, search.size):
        other = flip_at(search, rank)
        if other.start != flip.start or other.end != flip.end:
            return rank
        search.work -= 1
    return search.size


cdef bint first_flips_suffice(FlipSearch* search, double left) noexcept nogil:
    """Where the cheapest flips are too narrow to place what is left, their sets are countless."""
    cdef double reach = 0
    cdef Py_ssize_t rank
    for rank in range(min(search.size, FIRST_FLIPS)):
        reach += width_of(flip_at(search, rank))
    return search.size <= FIRST_FLIPS or reach >= 2 * max(fabs(left), width_of(search.flips[0]))


cdef Minimum cheapest_vertex(
    const Flip* flips, Py_ssize_t size, double price, DoubleDouble left, double best,
    Py_ssize_t most_sets, Scratch* scratch,
) noexcept nogil:
    """Its cost above the floor, if that is below `best`. `left` is 1 minus the flips' starts."""
    cdef FlipSearch search = FlipSearch(
        price=price, widest=0, unranked=flips,
        waiting=Heap(<Ranked*>take_items(scratch, size, sizeof(Ranked)), count=0),
        flips=<Flip*>take_items(scratch, size, sizeof(Flip)), ranked=0, size=size,
        sets=<FlipSet*>take_items(scratch, 2 * most_sets + 1, sizeof(FlipSet)), set_count=1,
        open_sets=Heap(<Ranked*>take_items(scratch, most_sets + 1, sizeof(Ranked)), count=0),
        best=best, work=SET_WORK * most_sets,
    )
    cdef Py_ssize_t k
    cdef FlipSet chosen
    for k in range(size):
        push(&search.waiting, Ranked(key=flips[k].cost, item=k))
        search.widest = max(search.widest, width_of(flips[k]))
    if not first_flips_suffice(&search, rounded(left)):
        return Minimum(bound=0, attained=best)
    search.sets[0] = FlipSet(earlier=-1, last=-1, cost=0, left=left)
    push(&search.open_sets, Ranked(key=0, item=0))
    # Every set follows from just one that is no dearer, by adding a flip or replacing the last.
    while search.open_sets.count:
        k = pop(&search.open_sets).item
        chosen = search.sets[k]
        if chosen.cost >= search.best or search.work <= 0:
            return Minimum(bound=min(chosen.cost, search.best), attained=search.best)
        search.work -= SET_WORK
        try_vertices(&search, chosen)
        open_set(&search, k, chosen.last + 1)
        if k:
            open_set(&search, chosen.earlier, next_unlike(&search, chosen.last))
    return Minimum(bound=search.best, attained=search.best)
