# A binary heap. The least key comes first, and of equal keys the least item.

ctypedef struct Ranked:
    double key
    Py_ssize_t item

# Its owner gives it room for all entries.
ctypedef struct Heap:
    Ranked* entries
    Py_ssize_t count

cdef inline bint precedes(Ranked one, Ranked other) noexcept nogil:
    return one.key < other.key or (one.key == other.key and one.item < other.item)

cdef inline void push(Heap* heap, Ranked entry) noexcept nogil:
    cdef Py_ssize_t place = heap.count
    while place and precedes(entry, heap.entries[(place - 1) // 2]):
        heap.entries[place] = heap.entries[(place - 1) // 2]
        place = (place - 1) // 2
    heap.entries[place] = entry
    heap.count += 1

cdef inline void replace_first(Heap* heap, Ranked entry) noexcept nogil:
    cdef Py_ssize_t place = 0, child = 1
    while child < heap.count:
        if child + 1 < heap.count and precedes(heap.entries[child + 1], heap.entries[child]):
            child += 1
        if not precedes(heap.entries[child], entry):
            break
        heap.entries[place] = heap.entries[child]
        place, child = child, 2 * child + 1
    heap.entries[place] = entry

cdef inline Ranked pop(Heap* heap) noexcept nogil:
    cdef Ranked first = heap.entries[0]
    heap.count -= 1
    replace_first(heap, heap.entries[heap.count])
    return first
