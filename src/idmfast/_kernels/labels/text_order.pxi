"""Sorts texts eight bytes at a time: a radix sort on those, then on the next within each tie."""

cdef enum:
    FEW = 24  # texts, for which insertion beats a pass over 256 buckets

ctypedef struct Entry:
    uint64_t digits
    Py_ssize_t number


cdef inline bint is_before(Text one, Text other) noexcept nogil:
    cdef int order = memcmp(one.start, other.start, min(one.length, other.length))
    return order < 0 or (order == 0 and one.length < other.length)


cdef void insertion_sort(TextTable table, Entry* entries, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, place
    cdef Entry moved
    for i in range(1, count):
        moved, place = entries[i], i
        while place and is_before(
            table.text_at(moved.number), table.text_at(entries[place - 1].number)
        ):
            entries[place] = entries[place - 1]
            place -= 1
        entries[place] = moved


cdef inline uint64_t digits_of(Text text, Py_ssize_t depth) noexcept nogil:
    cdef uint64_t digits = 0
    cdef Py_ssize_t at
    for at in range(depth, depth + 8):
        digits = digits << 8 | (<unsigned char>text.start[at] if at < text.length else 0)
    return digits


cdef void radix_sort(
    Entry* entries, Py_ssize_t count, uint64_t varying, Entry* spare
) noexcept nogil:
    cdef Py_ssize_t places[257]
    cdef Py_ssize_t i, bucket
    cdef int shift
    for shift in range(0, 64, 8):
        if not varying >> shift & 0xFF:
            continue
        memset(places, 0, sizeof(places))
        for i in range(count):
            places[(entries[i].digits >> shift & 0xFF) + 1] += 1
        for bucket in range(256):
            places[bucket + 1] += places[bucket]
        for i in range(count):
            bucket = entries[i].digits >> shift & 0xFF
            spare[places[bucket]] = entries[i]
            places[bucket] += 1
        memcpy(entries, spare, count * sizeof(Entry))


cdef void sort_from(
    TextTable table, Entry* entries, Py_ssize_t count, Py_ssize_t depth, Entry* spare
) noexcept nogil:
    """These agree before `depth`. It recurses only where they part, not on a shared stretch."""
    cdef uint64_t varying = 0
    cdef Py_ssize_t i, longest, start = 0
    cdef Text text
    while count > FEW and not varying:
        longest = 0
        for i in range(count):
            text = table.text_at(entries[i].number)
            entries[i].digits, longest = digits_of(text, depth), max(longest, text.length)
            varying |= entries[i].digits ^ entries[0].digits
        if longest <= depth:  # they differ only in zeros at their ends
            break
        depth += 8
    if not varying:
        insertion_sort(table, entries, count)
        return
    radix_sort(entries, count, varying, spare)
    for i in range(1, count + 1):
        if i == count or entries[i].digits != entries[start].digits:
            if i - start > 1:
                sort_from(table, entries + start, i - start, depth, spare)
            start = i


def text_order(TextTable table):
    """The positions of the texts in sorted order."""
    cdef cnp.ndarray result = np.empty(table.size, np.intp)
    cdef Entry* entries = <Entry*>PyMem_Malloc(2 * table.size * sizeof(Entry))
    cdef Py_ssize_t i
    if entries == NULL:
        raise MemoryError
    with nogil:
        for i in range(table.size):
            entries[i].number = i
        sort_from(table, entries, table.size, 0, entries + table.size)
        for i in range(table.size):
            (<Py_ssize_t*>result.data)[i] = entries[i].number
    PyMem_Free(entries)
    return result
