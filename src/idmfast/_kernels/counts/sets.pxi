"""Weighted sets of categories. Set i has the columns from starts[i] up to starts[i + 1]."""

cdef enum:
    SETS_AHEAD = 12  # observations, which lie scattered in memory
    SET_TYPES = 8  # of sets, by which of three parts of the categories they meet
    SET_CHUNK = 256  # plain sums of so many are joined with compensation

ctypedef struct Layout:
    const Py_ssize_t* starts
    const Py_ssize_t* columns
    const double* weights
    Py_ssize_t count


cdef inline void fetch_set(const void* entry) noexcept:
    """A small set holds its members within its own four cache lines."""
    cdef size_t line
    for line in range(4):
        prefetch(<const void*>(<size_t>entry + 64 * line))


def flatten_sets(list observations, is_one_label):
    """The members of all observations in one list, and where each observation starts."""
    cdef list members = []
    cdef Py_ssize_t i, count = len(observations)
    cdef Py_ssize_t[::1] starts = np.zeros(count + 1, np.intp)
    for i in range(count):
        with cython.boundscheck(True):  # an observation's own code may have changed the list
            entry = observations[i]
        if i + SETS_AHEAD < len(observations):
            fetch_set(PyList_GET_ITEM(observations, i + SETS_AHEAD))
        if type(entry) is set:
            for member in <set>entry:
                members.append(member)
        elif type(entry) is list or type(entry) is frozenset:
            for member in entry:
                members.append(member)
        elif type(entry) is str or type(entry) is int or entry is None or is_one_label(entry):
            members.append(entry)
        else:
            members.extend(entry)
        starts[i + 1] = len(members)
    return members, starts.base


cdef inline uint64_t scrambled(uint64_t column) noexcept nogil:
    column = (column + 1) * 0x9E3779B97F4A7C15ULL
    column = (column ^ (column >> 32)) * 0xD6E8FEB86659FD93ULL
    return column ^ (column >> 32)


def merge_sets(
    const Py_ssize_t[::1] starts, const Py_ssize_t[::1] columns, const double[:] weights,
    Py_ssize_t width,
):
    """The distinct sets as starts, columns and weights, and the weight of those with a column < 0.

    Members may repeat, in any order. A set's hash is the sum of its members', so none is sorted.
    """
    cdef Py_ssize_t count = starts.shape[0] - 1, slots = 2 << int(count).bit_length()
    # Most of these stay untouched, and so cost nothing, if the distinct sets are few.
    cdef Py_ssize_t[::1] table = np.zeros(slots, np.intp)  # 1 + the number of a set
    cdef Py_ssize_t[::1] edges = np.zeros(count + 1, np.intp)
    cdef Py_ssize_t[::1] kept = np.empty(columns.shape[0], np.intp)
    cdef double[:, ::1] sums = np.zeros((count, 2))
    cdef Py_ssize_t[::1] last_in = np.full(width, -1, np.intp)
    cdef DoubleDouble unknown = DoubleDouble(0, 0)
    cdef Py_ssize_t i, j, end, slot, found, distinct = 0
    cdef uint64_t code
    with nogil:
        for i in range(count):
            code, end = 0, edges[distinct]
            for j in range(starts[i], starts[i + 1]):
                if columns[j] < 0:
                    accumulate(&unknown, weights[i])
                    break
                if last_in[columns[j]] != i:
                    last_in[columns[j]], kept[end] = i, columns[j]
                    code, end = code + scrambled(columns[j]), end + 1
            else:
                slot = code & (slots - 1)
                while table[slot]:  # it is at most half full
                    found = table[slot] - 1
                    if edges[found + 1] - edges[found] == end - edges[distinct] and all_marked(
                        &kept[edges[found]], end - edges[distinct], &last_in[0], i
                    ):
                        break
                    slot = (slot + 1) & (slots - 1)
                if not table[slot]:
                    distinct += 1
                    table[slot], edges[distinct] = distinct, end
                accumulate(<DoubleDouble*>&sums[table[slot] - 1, 0], weights[i])
    return (
        edges.base[:distinct + 1].copy(), kept.base[:edges[distinct]].copy(),
        sums.base[:distinct, 0] + sums.base[:distinct, 1], rounded(unknown),
    )


cdef inline bint all_marked(
    const Py_ssize_t* columns, Py_ssize_t count, const Py_ssize_t* marks, Py_ssize_t mark
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(count):
        if marks[columns[j]] != mark:
            return False
    return True


cdef class Sets:
    cdef Layout layout
    cdef list held

    def __init__(self, starts, columns, weights):
        self.held = []
        self.layout = Layout(
            starts=<Py_ssize_t*>contents(starts, cnp.NPY_INTP, self.held),
            columns=<Py_ssize_t*>contents(columns, cnp.NPY_INTP, self.held),
            weights=<double*>contents(weights, cnp.NPY_DOUBLE, self.held), count=len(weights),
        )

    def by_parts_met(self, const unsigned char[::1] parts):
        """Each category has the bit of its part, 1, 2 or 4. The weight of each union of bits."""
        cdef const Layout* sets = &self.layout
        cdef DoubleDouble totals[SET_TYPES]
        cdef double sums[SET_TYPES]
        cdef Py_ssize_t chunk, i, j
        cdef int met
        with nogil:
            for met in range(SET_TYPES):
                totals[met], sums[met] = DoubleDouble(0, 0), 0
            for chunk in range(sets.count // SET_CHUNK + 1):
                for i in range(chunk * SET_CHUNK, min((chunk + 1) * SET_CHUNK, sets.count)):
                    met = 0
                    for j in range(sets.starts[i], sets.starts[i + 1]):
                        met |= parts[sets.columns[j]]
                    sums[met] += sets.weights[i]
                for met in range(SET_TYPES):
                    accumulate(totals + met, sums[met])
                    sums[met] = 0
        return [rounded(totals[met]) for met in range(SET_TYPES)]

    def extreme_sums(self, values):
        """The weighted sums of each set's least value, and of its greatest."""
        cdef Batch batch = Batch((values,), (), (None, None))
        batch.context = &self.layout
        return batch.by_items(extreme_sums_item, 5.0 * self.layout.count)


cdef void extreme_sums_item(Item* item) noexcept nogil:
    cdef const Layout* sets = <Layout*>item.context
    cdef const double* values = item.rows[0].values
    cdef DoubleDouble lower = DoubleDouble(0, 0), upper = lower
    cdef double least, greatest
    cdef Py_ssize_t i, j
    for i in range(sets.count):
        least = greatest = values[sets.columns[sets.starts[i]]]
        for j in range(sets.starts[i] + 1, sets.starts[i + 1]):
            least = min(least, values[sets.columns[j]])
            greatest = max(greatest, values[sets.columns[j]])
        accumulate(&lower, sets.weights[i] * least)
        accumulate(&upper, sets.weights[i] * greatest)
    item.out[0][0], item.out[1][0] = rounded(lower), rounded(upper)
