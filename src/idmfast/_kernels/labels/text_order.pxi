"""Sorts the texts of a TextTable by their first few bytes, and then each tie by its next few.

A sort key has a text's number in its low bits, and as many of its bytes as fit above them.
"""

ctypedef struct TextSort:
    void* table  # the TextTable
    int number_bits
    Py_ssize_t* order


cdef inline uint64_t digits_of(Text text, Py_ssize_t depth, Py_ssize_t count) noexcept nogil:
    """Under eight bytes of a padded text as an integer, with zeros beyond its end."""
    cdef Py_ssize_t present = min(text.length - depth, count)
    if present <= 0:
        return 0
    cdef const uint8_t* at = <const uint8_t*>text.start + depth
    cdef uint64_t word = 0
    cdef int i
    for i in range(8):
        word |= <uint64_t>at[i] << 8 * (7 - i)
    return word >> 8 * (8 - present) << 8 * (count - present)


cdef inline uint64_t number_in_key(uint64_t key, int number_bits) noexcept nogil:
    return key & ((<uint64_t>1 << number_bits) - 1)


cdef inline int byte_length(uint64_t bits) noexcept nogil:
    cdef int length = 0
    while bits:
        bits >>= 8
        length += 1
    return length


cdef void sort_texts(
    TextTable table, uint64_t* keys, Py_ssize_t count, int number_bits, Py_ssize_t depth,
    uint64_t* spare,
) noexcept nogil:
    """These agree before `depth`. To bound the stack, a tie of over half does not recurse."""
    cdef Py_ssize_t i, longest, shared, start, majority_start, majority
    cdef Py_ssize_t step = (64 - number_bits) // 8  # bytes of text in a key
    cdef uint64_t number, varying
    cdef Text text
    while count > 1:
        longest = varying = 0
        for i in range(count):
            number = number_in_key(keys[i], number_bits)
            text = table.text_at(number)
            keys[i] = digits_of(text, depth, step) << number_bits | number
            varying |= keys[i] ^ keys[0]
            longest = max(longest, text.length)
        if longest <= depth:  # they differ only in how many zeros they end in
            for i in range(count):
                keys[i] |= <uint64_t>table.text_at(keys[i]).length << number_bits
            sort_keys(keys, count, number_bits, spare)
            return
        shared = step - byte_length(varying >> number_bits)
        if shared and (shared == step or longest > depth + step):
            depth += shared  # read again, so that the keys hold more bytes that tell
            continue
        depth += step
        sort_keys(keys, count, number_bits, spare)
        start = majority_start = majority = 0
        for i in range(1, count + 1):
            if i < count and keys[i] >> number_bits == keys[start] >> number_bits:
                continue
            if i - start > count // 2:
                majority_start, majority = start, i - start
            elif i - start > 1:
                sort_texts(table, keys + start, i - start, number_bits, depth, spare)
            start = i
        keys += majority_start
        count = majority


cdef void find_text_order(void* context, Scratch* scratch) noexcept nogil:
    cdef const TextSort* sort = <TextSort*>context
    cdef Py_ssize_t i, count = (<TextTable>sort.table).size
    cdef uint64_t* keys = <uint64_t*>take_items(scratch, count, sizeof(uint64_t))
    cdef uint64_t* spare = <uint64_t*>take_items(scratch, count, sizeof(uint64_t))
    for i in range(count):
        keys[i] = i
    sort_texts(<TextTable>sort.table, keys, count, sort.number_bits, 0, spare)
    for i in range(count):
        sort.order[i] = number_in_key(keys[i], sort.number_bits)


def text_order(TextTable table):
    """The positions of the texts in sorted order."""
    cdef cnp.ndarray order = np.empty(table.size, np.intp)
    cdef TextSort sort = TextSort(
        table=<void*>table, number_bits=int(table.size).bit_length(), order=<Py_ssize_t*>order.data
    )
    cdef bint finished
    with nogil:
        finished = with_scratch(find_text_order, &sort)
    if not finished:
        raise MemoryError
    return order
