"""The exact test of whether one class dominates another in the naive credal classifier.

Class 1 dominates class 2 if P1(s - z) > Q2(z) for every z in (0, s), where, over the features,
P(w) = log(n + w) + sum log(k / (m + w)) and Q(z) = log(n + z) + sum log((k + z) / (m + z)).

- The margin P1 - Q2 is convex, and tangents bracket its minimum.
- A conservative feature that the row lacks takes its worst level. The margin is then convex between
  the places where that level changes.

The method is Zaffalon's (2001), Statistical inference of the naive credal classifier.
"""

# Codes besides the levels 0, 1, ...
cdef enum:
    MISSING = -1
    UNSEEN = -2

cdef enum:
    LEFT_OUT = -1  # as the slot of a feature that says nothing
    MOST_TANGENTS = 100  # after which both classes are kept

# Tables have a slot per feature and level. Each feature's first slot is for a missing value.
ctypedef struct Model:
    Py_ssize_t features, classes
    double s
    const Py_ssize_t* starts  # of each feature's slots
    const unsigned char* conservative  # per feature, if it also has several levels
    const double* n
    const double* m  # by feature and class
    const double* least  # k by slot and class, for a class that is to dominate
    const double* most  # and for one that is to be dominated

# The row of zeros, from which a sparse row differs in a few features. Within a class, features
# with equal counts at zero form a group, of which there are far fewer.
ctypedef struct Zeros:
    const Py_ssize_t* group_starts  # by class
    const Py_ssize_t* groups  # by feature and class, from the class's start; -1 if left out
    const double* sizes  # this and the rest are by group
    const double* m
    const double* least
    const double* most

# One row of X.
ctypedef struct Case:
    Py_ssize_t size
    const Py_ssize_t* features  # NULL if dense
    const int* codes
    const Zeros* zeros  # NULL if dense

ctypedef struct Pair:
    const Model* model
    const Case* case
    Py_ssize_t first, second
    double head_start  # the log of the ratio of their class weights
    Py_ssize_t* slots  # scratch, for each entry of the case
    double* first_sizes  # scratch, for each group of that class
    double* second_sizes

ctypedef struct Tangent:
    double z
    double value
    double slope


cdef inline Py_ssize_t feature_at(const Case* case, Py_ssize_t i) noexcept nogil:
    return i if case.features == NULL else case.features[i]


cdef void count_zeros(const Pair* pair, Py_ssize_t c, double* sizes) noexcept nogil:
    """How many features of each group are zero in a sparse row.

    To subtract the others' terms from the sum over all would cancel, since some are near 1 / z.
    """
    cdef const Zeros* zeros = pair.case.zeros
    cdef Py_ssize_t i, group, start = zeros.group_starts[c]
    for i in range(zeros.group_starts[c + 1] - start):
        sizes[i] = zeros.sizes[start + i]
    for i in range(pair.case.size):
        group = zeros.groups[pair.case.features[i] * pair.model.classes + c]
        if group >= 0:
            sizes[group] -= 1


cdef Tangent with_zeros(const Pair* pair, Tangent margin, bint needs_value) noexcept nogil:
    cdef const Zeros* zeros = pair.case.zeros
    cdef Py_ssize_t g, start = zeros.group_starts[pair.first]
    cdef double size, total, rival
    for g in range(start, zeros.group_starts[pair.first + 1]):
        size = pair.first_sizes[g - start]
        total = zeros.m[g] + (pair.model.s - margin.z)
        if size:
            margin.slope += size / total
            if needs_value:
                margin.value += size * log(zeros.least[g] / total)
    start = zeros.group_starts[pair.second]
    for g in range(start, zeros.group_starts[pair.second + 1]):
        size = pair.second_sizes[g - start]
        total, rival = zeros.m[g] + margin.z, zeros.most[g] + margin.z
        if size:
            margin.slope += size * (1 / total - 1 / rival)
            if needs_value:
                margin.value += size * log(total / rival)
    return margin


cdef Tangent margin_at(const Pair* pair, double z, bint needs_value) noexcept nogil:
    """P1(s - z) - Q2(z), which is convex if any feature is left. Or only its slope."""
    cdef const Model* model = pair.model
    cdef Py_ssize_t i, j, slot, width = model.classes
    cdef double w = model.s - z, one = model.n[pair.first] + w, two = model.n[pair.second] + z
    cdef double rival, product = one / two, value = pair.head_start, slope = -1 / one - 1 / two
    for i in range(pair.case.size):
        j, slot = feature_at(pair.case, i), pair.slots[i]
        if slot == LEFT_OUT:
            continue
        one, two = model.m[j * width + pair.first] + w, model.m[j * width + pair.second] + z
        rival = model.most[slot * width + pair.second] + z
        if not 1e-100 < product < 1e100:
            value, product = value + log(product), 1
        product *= model.least[slot * width + pair.first] / one * (two / rival)
        slope += 1 / one + 1 / two - 1 / rival
    cdef Tangent margin = Tangent(z=z, value=value + log(product), slope=slope)
    if pair.case.zeros != NULL:
        return with_zeros(pair, margin, needs_value)
    return margin


cdef bint stays_above(const Pair* pair, double start, double stop, double doubt) noexcept nogil:
    """On a convex piece. The tangents at the ends of a bracket bound the minimum from below."""
    cdef Tangent middle, left = margin_at(pair, start, needs_value=True)
    cdef Tangent right = margin_at(pair, stop, needs_value=True)
    cdef double z
    cdef int step
    for step in range(MOST_TANGENTS):
        if not min(left.value, right.value) > doubt:
            return False
        if left.slope >= 0 or right.slope <= 0:
            return True
        z = left.z + (left.value - right.value + right.slope * (right.z - left.z)) / (
            right.slope - left.slope
        )
        if right.value + right.slope * (z - right.z) > doubt:
            return True
        if not (step % 2 and left.z < z < right.z):
            z = 0.5 * (left.z + right.z)
        middle = margin_at(pair, z, needs_value=True)
        if middle.slope < 0:
            left = middle
        else:
            right = middle
    return False


cdef double choose_worst_level(const Pair* pair, Py_ssize_t i, double z) noexcept nogil:
    """For a conservative feature that the row lacks. Returns where another level takes over."""
    cdef const Model* model = pair.model
    cdef const double* least = model.least + pair.first
    cdef const double* most = model.most + pair.second
    cdef Py_ssize_t j = feature_at(pair.case, i)
    cdef Py_ssize_t slot, width = model.classes, worst = model.starts[j] + 1
    cdef double crossing, until = INFINITY
    for slot in range(worst + 1, model.starts[j + 1]):
        if (most[slot * width] + z) / least[slot * width] > (
            (most[worst * width] + z) / least[worst * width]
        ):
            worst = slot
    pair.slots[i] = worst
    for slot in range(model.starts[j] + 1, model.starts[j + 1]):
        if least[slot * width] < least[worst * width]:
            crossing = (
                most[worst * width] * least[slot * width]
                - most[slot * width] * least[worst * width]
            ) / (least[worst * width] - least[slot * width])
            until = min(until, max(crossing, z + 1e-13 * model.s))
    return until


cdef bint dominates(const Pair* pair, double at_s, double doubt) noexcept nogil:
    """By more than `doubt` throughout. `at_s` is the margin at z = s, or NaN if it is unknown."""
    cdef const Model* model = pair.model
    cdef const Case* case = pair.case
    cdef double slope, stop, start = 1e-150 * model.s  # zero counts make z = 0 itself 0 / 0
    cdef Py_ssize_t i, j
    if case.zeros != NULL:
        count_zeros(pair, pair.first, pair.first_sizes)
        count_zeros(pair, pair.second, pair.second_sizes)
    while True:
        stop = model.s
        for i in range(case.size):
            j = feature_at(case, i)
            pair.slots[i] = LEFT_OUT
            if case.codes[i] >= 0 and model.starts[j + 1] - model.starts[j] > 2:
                pair.slots[i] = model.starts[j] + 1 + case.codes[i]
            elif model.conservative[j]:
                stop = min(stop, choose_worst_level(pair, i, start))
        # Mostly the tangent there is enough, and its slope takes no logarithms.
        if at_s > doubt:
            slope = margin_at(pair, stop, needs_value=False).slope
            if at_s - max(slope, 0.0) * stop > doubt:
                return True
        if not stays_above(pair, start, stop, doubt):
            return False
        if stop >= model.s:
            return True
        start = stop
