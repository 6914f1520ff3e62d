"""The search for a node's split, which `axis_splits` and `oblique_splits` carry out.

A split gains the node's weight times its upper entropy, less the same for both children (Abellan
and Moral, 2005). Small children have a high upper entropy, so splitting stops by itself.
"""

cdef enum:
    MOST_TERMS = 20  # of a discriminant, whose cost grows with their square

# Weight by level and class. A pair may repeat.
ctypedef struct Entries:
    Py_ssize_t size
    int* ranks
    int* classes
    double* weights

ctypedef struct Split:
    Node node
    double gain  # less the charge for the thresholds that were tried
    Term* terms
    int* members
    double* projections  # of the group's rows, if oblique

ctypedef struct Search:
    const Rows* rows
    Group group
    double s
    double least_weight  # of a child
    bint charges  # whether a cut pays for the thresholds tried
    double information  # of the group
    Split best
    uint64_t random
    # Scratch space.
    Column column
    Entries gathered, sorted
    uint64_t* keys
    uint64_t* spare_keys
    double* table  # by level and class
    double* left  # this and the next three are by class
    double* right
    double* missing
    double* class_terms
    double* levelling  # for `upper_information`
    int* features  # all that vary, in any order
    Py_ssize_t feature_count
    int* differing
    double* projections


cdef inline uint64_t random_bits(Search* search) noexcept nogil:
    """SplitMix64 (Steele, Lea and Flood, 2014)."""
    search.random += 0x9E3779B97F4A7C15ULL
    cdef uint64_t z = search.random
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ z >> 27) * 0x94D049BB133111EBULL
    return z ^ z >> 31


cdef inline Py_ssize_t random_below(Search* search, Py_ssize_t count) noexcept nogil:
    return (random_bits(search) >> 32) * count >> 32


cdef inline double random_share(Search* search) noexcept nogil:
    return (random_bits(search) >> 11) / 9007199254740992.0


cdef inline int draw(Search* search, int* pool, Py_ssize_t drawn, Py_ssize_t size) noexcept nogil:
    """One more of the pool, without replacement. Those drawn move to its front."""
    cdef Py_ssize_t other = drawn + random_below(search, size - drawn)
    pool[drawn], pool[other] = pool[other], pool[drawn]
    return pool[drawn]


cdef inline double least_gain(const Search* search) noexcept nogil:
    """Less could be rounding."""
    return 1e-12 * search.group.weight


cdef inline double gain_of(Search* search, const double* left) noexcept nogil:
    """Of the split that has these counts on the left; 0 if a child would be too light."""
    cdef Py_ssize_t c, present = search.group.present, classes = search.rows.classes
    cdef double weight = 0
    for c in range(present):
        search.right[c] = max(search.group.counts[c] - left[c], 0.0)
        weight += left[c]
    if min(weight, search.group.weight - weight) < search.least_weight:
        return 0
    return (
        search.information
        - upper_information(left, present, classes, search.s, search.levelling)
        - upper_information(search.right, present, classes, search.s, search.levelling)
    )


cdef inline double gain_to_beat(const Search* search, double charge) noexcept nogil:
    """A tie goes to the split that came first."""
    return max(search.best.gain + charge, 0.0) + least_gain(search)
