"""The k largest counts of each row, and whether every prior keeps them among the k largest.

A heap holds the best k + 1 so far. Most counts lose to its least, so a row costs about its length.
"""

ctypedef struct Ranked:
    double count
    Py_ssize_t column

ctypedef struct Heap:
    Ranked* entries  # the worst comes first
    Py_ssize_t size, room

ctypedef struct Request:
    Py_ssize_t k  # as asked
    Py_ssize_t shown  # no more than there are categories
    bint is_open


cdef inline bint is_worse(Ranked one, Ranked other) noexcept nogil:
    """Of two equal counts, the earlier category ranks higher."""
    return one.count < other.count or (one.count == other.count and one.column > other.column)


cdef void replace_worst(Heap* heap, Ranked entry) noexcept nogil:
    cdef Py_ssize_t place = 0, child = 1
    while child < heap.size:
        if child + 1 < heap.size and is_worse(heap.entries[child + 1], heap.entries[child]):
            child += 1
        if not is_worse(heap.entries[child], entry):
            break
        heap.entries[place] = heap.entries[child]
        place, child = child, 2 * child + 1
    heap.entries[place] = entry


cdef inline void offer(Heap* heap, Ranked entry) noexcept nogil:
    cdef Py_ssize_t place = heap.size
    if heap.size == heap.room:
        if is_worse(heap.entries[0], entry):
            replace_worst(heap, entry)
        return
    while place and is_worse(entry, heap.entries[(place - 1) // 2]):
        heap.entries[place] = heap.entries[(place - 1) // 2]
        place = (place - 1) // 2
    heap.entries[place] = entry
    heap.size += 1


cdef void rank(Row row, Heap* heap) noexcept nogil:
    """Leaves the entries in order, best first."""
    cdef Py_ssize_t i, column = 0
    cdef Ranked worst
    for i in range(row.size):
        offer(heap, Ranked(row.values[i], column_at(row, i)))
    i = 0
    while heap.size < heap.room:  # the zeros that a sparse row leaves out
        if i < row.size and column_at(row, i) == column:
            i += 1
        else:
            offer(heap, Ranked(0, column))
        column += 1
    while heap.size > 1:
        worst = heap.entries[0]
        heap.size -= 1
        replace_worst(heap, heap.entries[heap.size])
        heap.entries[heap.size] = worst


cdef void top_item(Item* item) noexcept nogil:
    cdef const Request* request = <Request*>item.context
    cdef Row row = item.rows[0]
    cdef Heap heap = Heap(
        entries=<Ranked*>item.old_scratch, size=0, room=min(request.shown + 1, row.width)
    )
    rank(row, &heap)
    # `lift` is what the rivals ranked below, down to place k + 1, need to draw level. An open list
    # has any number of rivals with no count, and a short closed one has too few.
    cdef double next_count = heap.entries[request.shown].count if heap.room > request.shown else 0
    cdef double lift = 0 if heap.room > request.k or request.is_open else INFINITY
    cdef Py_ssize_t place
    for place in range(request.shown - 1, -1, -1):
        lift += (request.k - place) * (heap.entries[place].count - next_count)
        next_count = heap.entries[place].count
        item.out[0][place], item.out[1][place] = heap.entries[place].column, next_count
        item.out[2][place] = lift > item.numbers[0]


def top(rows, s, Py_ssize_t k, Py_ssize_t shown, *, bint is_open):
    """For the first `shown` places: the column, its count, and 1 if it is certain."""
    cdef Request request = Request(k=k, shown=shown, is_open=is_open)
    cdef Batch batch = Batch((rows,), (s,), (shown, shown, shown))
    batch.context, batch.scratch = &request, 2 * (shown + 1)
    return batch.by_items(top_item, 2 * row_length(rows) + 30 * shown)
