"""The k largest counts of each row, and whether every prior keeps them among the k largest.

A heap holds the best k + 1 so far. Most counts lose to its least, so a row costs about its length.
An entry's item is minus its column, so that of two equal counts the earlier category ranks higher.
"""

ctypedef struct TopRequest:
    Py_ssize_t k  # as asked
    Py_ssize_t shown  # no more than there are categories
    bint is_open

ctypedef struct TopQuery:
    Row counts
    double s

ctypedef struct TopOut:
    double* columns
    double* counts
    double* is_certain


cdef void rank_best(Row row, Py_ssize_t wanted, Ranked* best) noexcept nogil:
    """Best first. The row is at least `wanted` wide."""
    cdef Heap heap = Heap(entries=best, count=0)
    cdef Ranked entry
    cdef Py_ssize_t i, passed = 0, column = 0
    for i in range(min(wanted, row.size)):
        push(&heap, Ranked(row.values[i], -column_at(row, i)))
    for i in range(wanted, row.size):
        if row.values[i] > best[0].key:  # a later column loses a tie
            replace_first(&heap, Ranked(row.values[i], -column_at(row, i)))
    while heap.count < wanted:  # the zeros that a sparse row leaves out
        if passed < row.size and column_at(row, passed) == column:
            passed += 1
        else:
            push(&heap, Ranked(0, -column))
        column += 1
    while heap.count > 1:
        entry = pop(&heap)
        best[heap.count] = entry


cdef void top_item(Item* item) noexcept nogil:
    cdef const TopRequest* request = <TopRequest*>item.context
    cdef const TopQuery* query = <TopQuery*>item.inputs
    cdef const TopOut* out = <TopOut*>item.outputs
    cdef Py_ssize_t place, ranked = min(request.shown + 1, query.counts.width)
    cdef Ranked* best = <Ranked*>take_items(item.scratch, ranked, sizeof(Ranked))
    rank_best(query.counts, ranked, best)
    # `lift` is what the rivals ranked below, down to place k + 1, need to draw level. An open list
    # has any number of rivals with no count, and a short closed one has too few.
    cdef double next_count = best[request.shown].key if ranked > request.shown else 0
    cdef double lift = 0 if ranked > request.k or request.is_open else INFINITY
    for place in range(request.shown - 1, -1, -1):
        lift += (request.k - place) * (best[place].key - next_count)
        next_count = best[place].key
        out.columns[place], out.counts[place] = -best[place].item, best[place].key
        out.is_certain[place] = lift > query.s


def top(rows, s, Py_ssize_t k, Py_ssize_t shown, *, bint is_open):
    """For the first `shown` places: the column, its count, and 1 if it is certain."""
    cdef TopRequest request = TopRequest(k=k, shown=shown, is_open=is_open)
    cdef Batch batch = Batch((rows,), (s,), (shown, shown, shown))
    batch.context = &request
    return batch.by_items(top_item, 2 * row_length(rows) + 30 * shown)
