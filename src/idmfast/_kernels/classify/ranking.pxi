"""Turns the columns of X into levels, ranks and scores, as `Rows` in sample.pxi holds them."""

cdef enum:
    BYTE_VALUES = 256

cdef double LEAST_VARIANCE = 1e-280  # a feature with less keeps the scale 1
cdef double LARGEST_SCORE = 1e15  # well within a float


cdef Py_ssize_t rank_small(
    const double* values, Py_ssize_t size, double* levels, int* ranks
) noexcept nogil:
    """Whole numbers that fit a byte need no sort. Returns the number of levels; 0 for others."""
    cdef bint[BYTE_VALUES] occurs
    cdef int[BYTE_VALUES] places
    cdef Py_ssize_t i, count = 0
    memset(occurs, 0, sizeof(occurs))
    for i in range(size):
        if not (0 <= values[i] < BYTE_VALUES and values[i] == <int>values[i]):
            return 0
        occurs[<int>values[i]] = True
    for i in range(BYTE_VALUES):
        if occurs[i]:
            levels[count] = i
            places[i] = count
            count += 1
    for i in range(size):
        ranks[i] = places[<int>values[i]]
    return count


def rank(const Py_ssize_t[::1] starts, const double[::1] values):
    """For columns that lie end to end: how many levels each has, those levels, and the ranks."""
    cdef Py_ssize_t i, j, size, first, count = 0
    cdef Sorter sorter = Sorter(np.diff(starts).max())
    cdef Py_ssize_t[::1] sizes = np.empty(starts.shape[0] - 1, np.intp)
    cdef double[::1] levels = np.empty(values.shape[0])
    cdef int[::1] ranks = np.empty(values.shape[0], np.intc)
    for j in range(sizes.shape[0]):
        PyErr_CheckSignals()
        size = starts[j + 1] - starts[j]
        first = count
        sizes[j] = rank_small(&values[starts[j]], size, &levels[count], &ranks[starts[j]])
        if sizes[j]:
            count += sizes[j]
            continue
        sorter.sort(&values[starts[j]], size)
        for i in range(size):
            levels[count] = sorter.sorted[i]
            count += not (i and are_same(sorter.sorted[i], sorter.sorted[i - 1]))
            ranks[starts[j] + sorter.order[i]] = count - first - 1
        sizes[j] = count - first
    return np.asarray(sizes), np.array(levels[:count]), np.asarray(ranks)


def standardise(const Py_ssize_t[::1] starts, const double[::1] levels, const double[::1] weights):
    """The levels' scores, and each feature's median and standard deviation.

    Scores about the median keep their digits as floats, whatever an outlier does to the scale.
    """
    cdef Py_ssize_t i, j, stop, features = starts.shape[0] - 1
    cdef float[::1] scores = np.zeros(levels.shape[0], np.float32)
    cdef double[::1] centres = np.zeros(features), scales = np.ones(features)
    cdef double total, passed, mean, variance, score
    for j in range(features):
        stop = starts[j + 1] - (levels[starts[j + 1] - 1] != levels[starts[j + 1] - 1])
        total = passed = mean = variance = 0
        for i in range(starts[j], stop):
            total += weights[i]
        for i in range(starts[j], stop):
            if 2 * passed < total:
                centres[j] = levels[i]
            passed += weights[i]
            mean += weights[i] / total * levels[i]
        for i in range(starts[j], stop):
            variance += weights[i] / total * (levels[i] - mean) * (levels[i] - mean)
        if variance > LEAST_VARIANCE:
            scales[j] = sqrt(variance)
        for i in range(starts[j], stop):
            score = (levels[i] - centres[j]) / scales[j]
            scores[i] = max(min(score, LARGEST_SCORE), -LARGEST_SCORE)
    return np.asarray(scores), np.asarray(centres), np.asarray(scales)
