# cython: wraparound=False
"""The naive credal classifier (Zaffalon): counting, dominance, and bounds on class probabilities.

Class 1 dominates class 2 if P1(s - z) > Q2(z) for every z in (0, s), where, over the features,
P(w) = log(n + w) + sum log(k / (m + w)) and Q(z) = log(n + z) + sum log((k + z) / (m + z)).
Tables have a slot per feature and level; each feature's first slot is for a missing value.

- Sums of tabulated logs, at the two ends of z, settle most pairs.
- Otherwise the margin P1 - Q2 is convex, and tangents bracket its minimum.
- A conservative feature that the row lacks takes its worst level. The margin is then convex between
  the places where that level changes.

The method is Zaffalon's (2001), Statistical inference of the naive credal classifier.
"""

import numpy as np

from libc.math cimport INFINITY, exp, fabs, log

from idmfast._kernels.runtime.arena cimport Arena, take
from idmfast._kernels.runtime.parallel cimport run_parallel, stopping

cdef enum:
    LANES = 8

# A lesser s would underflow once it is shared among the classes and levels.
cdef double LEAST_S = 1e-290
# Of each logarithm in a margin, with room to spare. A margin within their sum keeps both classes.
cdef double ROUNDING = 1e-13

cpdef enum Output:
    SETS
    PROBABILITIES
    INTERVALS

ctypedef struct Model:
    Py_ssize_t features, classes
    double s
    double unseen_strength  # what a class beside a lone one can have; 0 if the list was declared
    const Py_ssize_t* starts
    const unsigned char* cautious  # per feature: conservative, and with several levels
    bint any_cautious
    const double* n
    const double* m  # by feature and class
    const double* least  # k by slot and class, for a class that is to dominate
    const double* most  # and for one that is to be dominated
    const double* logs  # by slot: P(s), P(0) and Q(s) for every class; the last slot is the prior's
    const double* bayes  # by slot: the logarithms of naive Bayes

ctypedef struct Prediction:
    const Model* model
    Output output
    const int* codes
    unsigned char* sets
    double* lower
    double* upper

ctypedef struct Pair:
    const Model* model
    const int* codes
    Py_ssize_t first, second
    Py_ssize_t* slots  # the slot in use for each feature; -1 if it is left out

# One thread's arrays. The first three lie together, as in `Model.logs`, and are summed as one.
ctypedef struct Workspace:
    double* strong  # P(s) for each class
    double* bare  # P(0)
    double* most  # Q(s)
    Py_ssize_t* slots

ctypedef struct Tangent:
    double z
    double value
    double slope


def count(
    const int[:, ::1] codes, const Py_ssize_t[::1] classes, const double[:] weights,
    const Py_ssize_t[::1] starts, double[:, ::1] counts,
):
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(codes.shape[0]):
            for j in range(codes.shape[1]):
                counts[starts[j] + 1 + codes[i, j], classes[i]] += weights[i]


cdef inline Py_ssize_t workspace_size(const Model* model) noexcept nogil:
    return 3 * model.classes + LANES + model.features


cdef inline Workspace workspace_in(const Model* model, double* scratch) noexcept nogil:
    cdef Arena space = Arena(scratch)
    cdef Workspace work
    work.strong = take(&space, model.classes)
    work.bare = take(&space, model.classes)
    work.most = take(&space, model.classes + LANES)  # with room for add_slots to overrun
    work.slots = <Py_ssize_t*>take(&space, model.features)
    return work


cdef Tangent margin_at(const Pair* pair, double z) noexcept nogil:
    """P1(s - z) - Q2(z), which is convex if any feature is left."""
    cdef const Model* model = pair.model
    cdef Py_ssize_t j, slot, width = model.classes
    cdef double w = model.s - z, one = model.n[pair.first] + w, two = model.n[pair.second] + z
    cdef double rival, product = one / two, value = 0, slope = -1 / one - 1 / two
    for j in range(model.features):
        slot = pair.slots[j]
        if slot < 0:
            continue
        one, two = model.m[j * width + pair.first] + w, model.m[j * width + pair.second] + z
        rival = model.most[slot * width + pair.second] + z
        if not 1e-100 < product < 1e100:
            value, product = value + log(product), 1
        product *= model.least[slot * width + pair.first] / one * (two / rival)
        slope += 1 / one + 1 / two - 1 / rival
    return Tangent(z=z, value=value + log(product), slope=slope)


cdef bint stays_above(const Pair* pair, double start, double stop, double doubt) noexcept nogil:
    """On a convex piece. The tangents at the ends of a bracket bound the minimum from below."""
    cdef Tangent middle, left = margin_at(pair, start), right = margin_at(pair, stop)
    cdef double z
    cdef int step
    for step in range(100):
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
        middle = margin_at(pair, z)
        if middle.slope < 0:
            left = middle
        else:
            right = middle
    return False


cdef double choose_worst_level(const Pair* pair, Py_ssize_t j, double z) noexcept nogil:
    """For a conservative feature that the row lacks. Returns where another level takes over."""
    cdef const Model* model = pair.model
    cdef const double* least = model.least + pair.first
    cdef const double* most = model.most + pair.second
    cdef Py_ssize_t slot, width = model.classes, worst = model.starts[j] + 1
    cdef double crossing, until = INFINITY
    for slot in range(worst + 1, model.starts[j + 1]):
        if (most[slot * width] + z) / least[slot * width] > (
            (most[worst * width] + z) / least[worst * width]
        ):
            worst = slot
    pair.slots[j] = worst
    for slot in range(model.starts[j] + 1, model.starts[j + 1]):
        if least[slot * width] < least[worst * width]:
            crossing = (
                most[worst * width] * least[slot * width]
                - most[slot * width] * least[worst * width]
            ) / (least[worst * width] - least[slot * width])
            until = min(until, max(crossing, z + 1e-13 * model.s))
    return until


cdef bint dominates(const Pair* pair, double doubt) noexcept nogil:
    cdef const Model* model = pair.model
    cdef double stop, start = 1e-150 * model.s  # zero counts make z = 0 itself 0 / 0
    cdef Py_ssize_t j
    while True:
        stop = model.s
        for j in range(model.features):
            pair.slots[j] = -1
            if pair.codes[j] >= 0 and model.starts[j + 1] - model.starts[j] > 2:
                pair.slots[j] = model.starts[j] + 1 + pair.codes[j]
            elif model.cautious[j]:
                stop = min(stop, choose_worst_level(pair, j, start))
        if not stays_above(pair, start, stop, doubt):
            return False
        if stop >= model.s:
            return True
        start = stop


cdef inline void add_slots(
    const Model* model, const double* table, Py_ssize_t width, const int* codes, double* sums
) noexcept nogil:
    """A few sums at a time stay in registers across the features. The last few overrun."""
    cdef const double* prior = table + model.starts[model.features] * width
    cdef const double* row
    cdef double held[LANES]
    cdef Py_ssize_t j, i, c = 0
    while c < width:
        for i in range(LANES):
            held[i] = prior[c + i]
        for j in range(model.features):
            row = table + (model.starts[j] + 1 + codes[j]) * width + c
            for i in range(LANES):
                held[i] += row[i]
        for i in range(LANES):
            sums[c + i] = held[i]
        c += LANES


cdef void undominated(
    const Model* model, const int* codes, Workspace work, unsigned char* kept
) noexcept nogil:
    cdef Py_ssize_t c, rival, j, width = model.classes
    cdef double doubt, bar = -INFINITY
    cdef Pair pair = Pair(model=model, codes=codes, first=0, second=0, slots=work.slots)
    cdef bint lacks_cautious = False
    if model.any_cautious:
        for j in range(model.features):
            if model.cautious[j] and codes[j] < 0:
                lacks_cautious = True
    add_slots(model, model.logs, 3 * width, codes, work.strong)
    for c in range(width):
        bar = max(bar, min(work.strong[c], work.bare[c]))
    for c in range(width):
        doubt = ROUNDING * (model.features + fabs(work.most[c]) + 100)
        kept[c] = not bar - work.most[c] > doubt
        if not kept[c]:
            continue
        for rival in range(width):
            if rival == c or work.strong[rival] == -INFINITY:
                continue
            # The sums give the margin at z = s, unless a worst level has to be chosen.
            if lacks_cautious or work.bare[rival] - work.most[c] > doubt:
                pair.first, pair.second = rival, c
                if dominates(&pair, doubt):
                    kept[c] = False
                    break


cdef void log_sums_of_others(const double* logs, Py_ssize_t size, double* out) noexcept nogil:
    cdef Py_ssize_t c, top = 0
    cdef double second = -INFINITY, rest = 0
    for c in range(1, size):
        second = max(second, min(logs[c], logs[top]))
        if logs[c] > logs[top]:
            top = c
    for c in range(size):
        if c != top and logs[c] > -INFINITY:
            rest += exp(logs[c] - second)
    for c in range(size):
        out[c] = second + log(rest)
        if c != top and logs[top] > -INFINITY:
            out[c] = logs[top] + log(
                1 + max(rest * exp(second - logs[top]) - exp(logs[c] - logs[top]), 0.0)
            )


cdef void enclose(
    const Model* model, const int* codes, Workspace work, double* lower, double* upper
) noexcept nogil:
    """With a separate IDM for each class and feature, which holds every prior of the joint one."""
    cdef Py_ssize_t c, width = model.classes
    cdef double* least = work.strong
    cdef double* most = work.most
    add_slots(model, model.logs, 3 * width, codes, work.strong)
    for c in range(width):
        least[c] += log(model.n[c]) - log(model.n[c] + model.s)
    log_sums_of_others(most, width, lower)
    log_sums_of_others(least, width, upper)
    if width == 1:  # the rival is a class without data
        lower[0] = log(model.unseen_strength)
    for c in range(width):
        lower[c] = 1 / (1 + exp(lower[c] - least[c])) if lower[c] > -INFINITY else 1
        upper[c] = max(1 / (1 + exp(upper[c] - most[c])), lower[c])


cdef void posterior(const Model* model, const int* codes, double* sums, double* out) noexcept nogil:
    cdef Py_ssize_t c
    cdef double top = -INFINITY, total = 0
    add_slots(model, model.bayes, model.classes, codes, sums)
    for c in range(model.classes):
        top = max(top, sums[c])
    for c in range(model.classes):
        sums[c] = exp(sums[c] - top)
        total += sums[c]
    for c in range(model.classes):
        out[c] = sums[c] / total


cdef bint task(void* context, Py_ssize_t start, Py_ssize_t stop, double* scratch) noexcept nogil:
    cdef const Prediction* job = <Prediction*>context
    cdef Py_ssize_t i, at
    cdef const int* codes
    cdef Workspace work = workspace_in(job.model, scratch)
    for i in range(start, stop):
        if job.model.features * job.model.classes > 500 and stopping():
            break
        codes, at = job.codes + i * job.model.features, i * job.model.classes
        if job.output == SETS:
            undominated(job.model, codes, work, job.sets + at)
        elif job.output == PROBABILITIES:
            posterior(job.model, codes, scratch, job.lower + at)
        else:
            enclose(job.model, codes, work, job.lower + at, job.upper + at)
    return False


cdef class Predictor:
    """The tables of a fitted classifier."""

    cdef Model model
    cdef list held

    def __init__(
        self, counts, totals, starts, conservative, double s, double epsilon, bint declared
    ):
        s = max(s, LEAST_S)
        cdef Py_ssize_t slots = len(counts), width = len(totals), features = len(starts) - 1
        # With spare rows for add_slots to overrun into.
        cdef double[:, ::1] logs = np.zeros((slots + LANES, 3 * width))
        cdef double[:, ::1] bayes = np.zeros((slots + LANES, width))
        cdef double[:, ::1] least = np.zeros((slots, width)), most = np.zeros((slots, width))
        cdef double[:, ::1] m = np.zeros((features, width))
        cdef double[::1] n = totals + epsilon * s / width
        cdef const double[:, ::1] k = counts
        cdef const Py_ssize_t[::1] first = starts
        cdef unsigned char[::1] cautious = (conservative & (np.diff(starts) > 2)).astype(np.uint8)
        cdef double free = (1 - epsilon) * s, observed, share
        cdef Py_ssize_t j, c, slot, absent, bare = width, rival = 2 * width  # columns of `logs`
        self.held = [logs, bayes, least, most, m, n, first, cautious]
        self.model = Model(
            features=features, classes=width, s=free, unseen_strength=0 if declared else s,
            starts=&first[0], cautious=&cautious[0], any_cautious=np.any(cautious), n=&n[0],
            m=&m[0, 0], least=&least[0, 0], most=&most[0, 0], logs=&logs[0, 0],
            bayes=&bayes[0, 0],
        )
        for c in range(width):
            logs[slots, c] = logs[slots, rival + c] = log(n[c] + free)
            logs[slots, bare + c], bayes[slots, c] = log(n[c]), log(totals[c] + s / width)
        with nogil:
            for j in range(features):
                absent = first[j]
                if first[j + 1] - absent <= 2:
                    continue
                share = s / width / (first[j + 1] - absent - 1)
                for c in range(width):
                    observed, least[absent, c] = 0, INFINITY
                    for slot in range(absent + 1, first[j + 1]):
                        observed += k[slot, c]
                    m[j, c] = n[c] if cautious[j] else observed + epsilon * s / width
                    for slot in range(absent + 1, first[j + 1]):
                        bayes[slot, c] = log(k[slot, c] + share) - log(observed + s / width)
                        least[slot, c] = k[slot, c] + epsilon * share
                        most[slot, c] = least[slot, c] + cautious[j] * k[absent, c]
                        least[absent, c] = min(least[absent, c], least[slot, c])
                        most[absent, c] = max(most[absent, c], most[slot, c])
                    # Only a conservative feature says anything when its value is missing.
                    for slot in range(absent if cautious[j] else absent + 1, first[j + 1]):
                        logs[slot, c] = log(least[slot, c]) - log(m[j, c] + free)
                        logs[slot, bare + c] = log(least[slot, c] / max(m[j, c], 5e-324))
                        logs[slot, rival + c] = log(most[slot, c] + free) - log(m[j, c] + free)

    def predict(self, const int[:, ::1] codes, Output output):
        shape = codes.shape[0], self.model.classes
        cdef Prediction job = Prediction(
            model=&self.model, output=output, codes=&codes[0, 0], sets=NULL, lower=NULL, upper=NULL
        )
        cdef unsigned char[:, ::1] sets
        cdef double[:, :, ::1] ends
        if output == SETS:
            result = np.empty(shape, np.bool_)
            sets = result.view(np.uint8)
            job.sets = &sets[0, 0]
        else:
            ends = result = np.empty((1 + (output == INTERVALS), *shape))
            job.lower, job.upper = &ends[0, 0, 0], &ends[output == INTERVALS, 0, 0]
        run_parallel(
            task, &job, codes.shape[0], self.model.features * self.model.classes + 20,
            workspace_size(&self.model),
        )
        return result[0] if output == PROBABILITIES else result
