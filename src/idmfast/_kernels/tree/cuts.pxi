"""Node-cutting: the count that is left of a subtree when a node is cut out of it.

With the leaves in depth-first order, a subtree is a range of a row and the cut is a gap in it.
A difference of prefix sums would lose a small count that lies beside a huge one. A segment tree
only adds: for a row of n numbers, entry n + k is number k, and entry i is the sum of entries 2i and
2i + 1. Any range is the sum of at most two entries from each level, whatever n is.
"""

ctypedef struct Gaps:
    Py_ssize_t start, stop  # the range that holds them all
    const Py_ssize_t* starts
    const Py_ssize_t* stops
    Py_ssize_t count


def marked_runs(order, run_starts, run_stops):
    """A mask of the nodes that stand in these runs of `order`, which lists them all."""
    cdef list held = []
    cdef const Py_ssize_t* nodes = <Py_ssize_t*>contents(order, cnp.NPY_INTP, held)
    cdef const Py_ssize_t* starts = <Py_ssize_t*>contents(run_starts, cnp.NPY_INTP, held)
    cdef const Py_ssize_t* stops = <Py_ssize_t*>contents(run_stops, cnp.NPY_INTP, held)
    cdef cnp.ndarray mask = np.zeros(len(order), bool)
    cdef unsigned char* is_marked = <unsigned char*>mask.data
    cdef Py_ssize_t run, place, runs = len(run_starts)
    with nogil:
        for run in range(runs):
            for place in range(starts[run], stops[run]):
                is_marked[nodes[place]] = True
    return mask


cdef void segments_item(Item* item) noexcept nogil:
    cdef const Row* leaves = <Row*>item.inputs
    cdef double* segments = only_output(item)
    cdef Py_ssize_t i, size = leaves.size
    memcpy(segments + size, leaves.values, size * sizeof(double))
    for i in range(size - 1, 0, -1):
        segments[i] = segments[2 * i] + segments[2 * i + 1]
    segments[0] = 0


def segment_trees(rows):
    """One for each of these dense rows, which are not empty."""
    width = last_axis(rows)
    return Batch((rows,), (), (2 * width,)).by_items(segments_item, 2 * width)


cdef void add_range(
    DoubleDouble* total, Row segments, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    start += segments.size // 2
    stop += segments.size // 2
    while start < stop:
        if start & 1:
            accumulate(total, segments.values[start])
        if stop & 1:
            accumulate(total, segments.values[stop - 1])
        start, stop = (start + 1) // 2, stop // 2


cdef void around_item(Item* item) noexcept nogil:
    cdef const Gaps* gaps = <Gaps*>item.context
    cdef Row segments = (<Row*>item.inputs)[0]
    cdef double* sums = only_output(item)
    cdef DoubleDouble total
    cdef Py_ssize_t i
    for i in range(gaps.count):
        total = DoubleDouble(0, 0)
        add_range(&total, segments, gaps.start, gaps.starts[i])
        add_range(&total, segments, gaps.stops[i], gaps.stop)
        sums[i] = rounded(total)


def sums_around(segments, Py_ssize_t start, Py_ssize_t stop, gap_starts, gap_stops):
    """The sum from `start` to `stop` without each gap in turn, on a last axis."""
    cdef list held = []
    cdef Gaps gaps = Gaps(
        start=start, stop=stop, starts=<Py_ssize_t*>contents(gap_starts, cnp.NPY_INTP, held),
        stops=<Py_ssize_t*>contents(gap_stops, cnp.NPY_INTP, held), count=len(gap_starts),
    )
    cdef Batch batch = Batch((segments,), (), (gaps.count,))
    batch.context = &gaps
    return batch.by_items(around_item, 60 * gaps.count)
