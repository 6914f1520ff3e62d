"""Counts the two-way tables of many pairs of coded columns.

A column of few states is also kept as one row of bits for each state. A cell of two such columns
is then the number of bits that two rows share, which counts 64 observations at a time.
"""

# At this many states each, the bits of all cells take as long as one pass over the codes.
cdef enum:
    MOST_PACKED_STATES = 10

# A byte has 8 bits and holds 255, so this many words can be summed byte by byte.
cdef Py_ssize_t WORDS_AT_ONCE = 30

ctypedef struct Column:
    const int32_t* codes  # each row's state plus 1, or 0 if it is missing; NULL if not needed
    const uint64_t* bits  # NULL if there are many states
    Py_ssize_t states
    Py_ssize_t totals[MOST_PACKED_STATES]  # of each row of bits
    bint is_complete  # whether those count every observation

ctypedef struct PairCounting:
    const Column* columns
    const Py_ssize_t* pairs
    Py_ssize_t length, words
    double* tables


cdef Py_ssize_t shared_bits(
    const uint64_t* one, const uint64_t* other, Py_ssize_t words
) noexcept nogil:
    """Bits are added in ever wider fields, which vectorises on any processor."""
    cdef Py_ssize_t i, start = 0, total = 0
    cdef uint64_t x, by_byte
    while start < words:
        by_byte = 0
        for i in range(start, min(start + WORDS_AT_ONCE, words)):
            x = one[i] & other[i]
            x -= (x >> 1) & 0x5555555555555555ULL
            x = (x & 0x3333333333333333ULL) + ((x >> 2) & 0x3333333333333333ULL)
            by_byte += (x + (x >> 4)) & 0x0F0F0F0F0F0F0F0FULL
        x = (by_byte & 0x00FF00FF00FF00FFULL) + ((by_byte >> 8) & 0x00FF00FF00FF00FFULL)
        total += (x * 0x0001000100010001ULL) >> 48
        start += WORDS_AT_ONCE
    return total


cdef void count_bits(
    const Column* down, const Column* across, Py_ssize_t words, double* table
) noexcept nogil:
    """The last state of a complete column takes what the others leave."""
    cdef Py_ssize_t i, j, count, row_left
    cdef Py_ssize_t[MOST_PACKED_STATES] column_left
    for j in range(across.states):
        column_left[j] = across.totals[j]
    for i in range(down.states):
        row_left = down.totals[i]
        for j in range(across.states):
            if down.is_complete and i == down.states - 1:
                count = column_left[j]
            elif across.is_complete and j == across.states - 1:
                count = row_left
            else:
                count = shared_bits(down.bits + i * words, across.bits + j * words, words)
            table[i * across.states + j] = count
            row_left -= count
            column_left[j] -= count


cdef void count_codes(
    const Column* down, const Column* across, Py_ssize_t length, double* table, Scratch* scratch
) noexcept nogil:
    """The missing are counted too, in a first row and column, which saves a test."""
    cdef Mark before = mark(scratch)
    cdef Py_ssize_t i, j, width = across.states + 1
    cdef Py_ssize_t* padded = take_indices(scratch, (down.states + 1) * width)
    memset(padded, 0, (down.states + 1) * width * sizeof(Py_ssize_t))
    for i in range(length):
        padded[down.codes[i] * width + across.codes[i]] += 1
    for i in range(down.states):
        for j in range(across.states):
            table[i * across.states + j] = padded[(i + 1) * width + j + 1]
    give_back(scratch, before)


cdef bint count_pairs(
    void* context, Py_ssize_t start, Py_ssize_t stop, Scratch* scratch
) noexcept nogil:
    cdef const PairCounting* counting = <PairCounting*>context
    cdef const Column* down
    cdef const Column* across
    cdef double* table
    cdef Py_ssize_t pair
    for pair in range(start, stop):
        down = &counting.columns[counting.pairs[2 * pair]]
        across = &counting.columns[counting.pairs[2 * pair + 1]]
        table = counting.tables + pair * down.states * across.states
        if down.bits != NULL and across.bits != NULL:
            count_bits(down, across, counting.words, table)
        else:
            count_codes(down, across, counting.length, table, scratch)
    return False


@cython.final
cdef class CodedColumns:
    """Columns with these numbers of states. Each lists its rows' states, and -1 if missing."""

    cdef list held
    cdef Column* columns
    cdef Py_ssize_t length, words
    cdef object states

    def __init__(self, columns, states, Py_ssize_t length):
        cdef unsigned char[::1] space = np.zeros(len(states) * sizeof(Column), np.uint8)
        self.held = [space]
        self.columns = <Column*>&space[0]
        self.states = states
        self.length, self.words = length, length // 64 + 1
        needs_codes = states.max() > MOST_PACKED_STATES
        for place, positions in zip(range(len(states)), columns, strict=True):
            self.columns[place].states = states[place]
            if needs_codes:
                self.keep_codes(&self.columns[place], positions)
            if states[place] <= MOST_PACKED_STATES:
                self.keep_bits(&self.columns[place], positions)

    cdef keep_codes(self, Column* column, positions):
        codes = np.zeros(self.length + 1, np.int32)  # never empty
        np.add(positions, 1, out=codes[: self.length], casting="unsafe")
        cdef const int32_t[::1] kept = codes
        self.held.append(kept)
        column.codes = &kept[0]

    cdef keep_bits(self, Column* column, positions):
        codes = np.full(64 * self.words, -1, np.int8)
        codes[: self.length] = positions
        flags = codes == np.arange(column.states, dtype=np.int8)[:, None]
        cdef const uint64_t[:, ::1] kept = np.packbits(flags, axis=1).view(np.uint64)
        cdef Py_ssize_t state, counted = 0
        self.held.append(kept)
        for state in range(column.states):
            column.bits = &kept[0, 0]
            column.totals[state] = shared_bits(&kept[state, 0], &kept[state, 0], self.words)
            counted += column.totals[state]
        column.is_complete = counted == self.length

    def tables(self, pairs):
        """For an array of one or more pairs of columns, whose tables all have one shape."""
        cdef const Py_ssize_t[:, ::1] places = np.ascontiguousarray(pairs, np.intp)
        shapes = self.states[pairs]
        if (shapes != shapes[0]).any():
            raise ValueError("the tables differ in shape")
        rows, columns = shapes[0]
        result = np.empty((len(pairs), rows, columns))
        cdef double[:, :, ::1] tables = result
        cdef PairCounting counting = PairCounting(
            columns=self.columns, pairs=&places[0, 0], length=self.length, words=self.words,
            tables=&tables[0, 0, 0],
        )
        run_parallel(count_pairs, &counting, len(pairs), 0.5 * self.length + 5 * rows * columns)
        return result
