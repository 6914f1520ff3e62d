"""Weighted sets of categories. Set i has the columns from starts[i] up to starts[i + 1]."""

cdef enum:
    SETS_AHEAD = 12  # observations, which lie scattered in memory
    SET_TYPES = 8  # of sets, by which of three parts of the categories they meet
    SET_CHUNK = 256  # plain sums of so many are joined with compensation

ctypedef struct SetLayout:
    const Py_ssize_t* starts
    const Py_ssize_t* columns
    const double* weights
    Py_ssize_t count

# The set that `merge_sets` looks for among the distinct sets so far.
ctypedef struct WantedSet:
    const Py_ssize_t* starts  # of the distinct sets
    const Py_ssize_t* columns
    const Py_ssize_t* last_in  # for each column, the latest set that held it
    Py_ssize_t number, size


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


cdef inline bint has_set(const void* slot, const void* wanted_set) noexcept nogil:
    """A slot is the number of a distinct set, plus 1."""
    cdef const WantedSet* wanted = <const WantedSet*>wanted_set
    cdef Py_ssize_t j, held = (<const int64_t*>slot)[0] - 1
    if wanted.starts[held + 1] - wanted.starts[held] != wanted.size:
        return False
    for j in range(wanted.starts[held], wanted.starts[held + 1]):
        if wanted.last_in[wanted.columns[j]] != wanted.number:
            return False
    return True


def merge_sets(
    const Py_ssize_t[::1] starts, const Py_ssize_t[::1] columns, const double[:] weights,
    Py_ssize_t width,
):
    """The distinct sets as starts, columns and weights, and the weight of those with a column < 0.

    Members may repeat, in any order. A set's hash is the sum of its members', so none is sorted.
    """
    cdef Py_ssize_t count = starts.shape[0] - 1
    # Most of these stay untouched, and so cost nothing, if the distinct sets are few.
    cdef cnp.ndarray slots = np.zeros(2 << int(count).bit_length(), np.int64)
    cdef Py_ssize_t[::1] new_starts = np.zeros(count + 1, np.intp)
    cdef Py_ssize_t[::1] new_columns = np.empty(columns.shape[0], np.intp)
    cdef double[:, ::1] sums = np.zeros((count, 2))
    cdef Py_ssize_t[::1] last_in = np.full(width, -1, np.intp)
    cdef HashTable table = HashTable(slots.data, len(slots), sizeof(int64_t))
    cdef DoubleDouble unknown = DoubleDouble(0, 0)
    cdef Py_ssize_t i, j, end, distinct = 0
    cdef WantedSet wanted = WantedSet(
        starts=&new_starts[0], columns=<Py_ssize_t*>cnp.PyArray_DATA(new_columns.base),
        last_in=<Py_ssize_t*>cnp.PyArray_DATA(last_in.base), number=0, size=0,
    )
    cdef uint64_t set_hash
    cdef int64_t* slot
    with nogil:
        for i in range(count):
            set_hash = 0
            end = new_starts[distinct]
            for j in range(starts[i], starts[i + 1]):
                if columns[j] < 0:
                    accumulate(&unknown, weights[i])
                    break
                if last_in[columns[j]] != i:
                    last_in[columns[j]] = i
                    new_columns[end] = columns[j]
                    end += 1
                    set_hash += scramble(columns[j] + 1)
            else:
                wanted.number, wanted.size = i, end - new_starts[distinct]
                slot = <int64_t*>probe(table, set_hash, has_set, &wanted)
                if not slot[0]:
                    distinct += 1
                    slot[0] = distinct
                    new_starts[distinct] = end
                accumulate(<DoubleDouble*>&sums[slot[0] - 1, 0], weights[i])
    return (
        new_starts.base[:distinct + 1].copy(), new_columns.base[:new_starts[distinct]].copy(),
        sums.base[:distinct, 0] + sums.base[:distinct, 1], rounded(unknown),
    )


cdef class Sets:
    cdef SetLayout layout
    cdef list held

    def __init__(self, starts, columns, weights):
        self.held = []
        self.layout = SetLayout(
            starts=<Py_ssize_t*>contents(starts, cnp.NPY_INTP, self.held),
            columns=<Py_ssize_t*>contents(columns, cnp.NPY_INTP, self.held),
            weights=<double*>contents(weights, cnp.NPY_DOUBLE, self.held), count=len(weights),
        )

    def by_parts_met(self, const unsigned char[::1] parts):
        """Each category has the bit of its part, 1, 2 or 4. The weight of each union of bits."""
        cdef const SetLayout* sets = &self.layout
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
    cdef const SetLayout* sets = <SetLayout*>item.context
    cdef const double* values = (<Row*>item.inputs).values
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
    put_bounds(item, Bounds(rounded(lower), rounded(upper)))
