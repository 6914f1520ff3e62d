"""Plans and workspaces are built without the GIL, from many small arrays of unknown sizes."""

# Memory that is handed out piece by piece and freed at once, and what grows within it.

ctypedef struct Pool:
    void* blocks  # the latest, which begins with the address of the one before
    char* free
    size_t left

ctypedef struct List:
    int* items
    Py_ssize_t count, room

ctypedef struct Ranked:
    double key
    int item
    int version

# The least key comes first, and of equal ones the least item.
ctypedef struct Heap:
    Ranked* entries
    Py_ssize_t count, room

cdef size_t BLOCK = 1 << 15, ALIGNMENT = 16


cdef inline double* doubles(Pool* pool, size_t count) except NULL nogil:
    return <double*>allocate(pool, count, sizeof(double))


cdef inline int* ints(Pool* pool, size_t count) except NULL nogil:
    return <int*>allocate(pool, count, sizeof(int))


cdef inline int append(Pool* pool, List* own, int item) except -1 nogil:
    if own.count == own.room:
        own.items = <int*>enlarged(pool, own.items, own.count, sizeof(int))
        own.room = 2 * own.count + 8
    own.items[own.count] = item
    own.count += 1
    return 0


cdef void* allocate(Pool* pool, size_t count, size_t item_size) except NULL nogil:
    cdef size_t size = (count * item_size // ALIGNMENT + 1) * ALIGNMENT
    cdef char* block
    if size > pool.left:
        block = <char*>PyMem_RawMalloc(max(size, BLOCK) + ALIGNMENT)
        if block == NULL:
            with gil:
                raise MemoryError
        (<void**>block)[0], pool.blocks = pool.blocks, block
        if size >= BLOCK:
            return block + ALIGNMENT
        pool.free, pool.left = block + ALIGNMENT, BLOCK
    pool.free += size
    pool.left -= size
    return pool.free - size


cdef void* zeroed(Pool* pool, size_t count, size_t item_size) except NULL nogil:
    return memset(allocate(pool, count, item_size), 0, count * item_size)


cdef void* enlarged(Pool* pool, void* items, Py_ssize_t count, size_t item_size) except NULL nogil:
    """A copy with room for 2 count + 8."""
    cdef void* copy = allocate(pool, 2 * count + 8, item_size)
    return memcpy(copy, items, count * item_size) if count else copy


cdef void release(Pool* pool) noexcept nogil:
    cdef void* block
    while pool.blocks != NULL:
        block, pool.blocks = pool.blocks, (<void**>pool.blocks)[0]
        PyMem_RawFree(block)
    pool.left = 0


cdef inline bint precedes(Ranked one, Ranked other) noexcept nogil:
    return one.key < other.key or (one.key == other.key and one.item < other.item)


cdef int push(Pool* pool, Heap* heap, Ranked entry) except -1 nogil:
    cdef Py_ssize_t at = heap.count
    if heap.count == heap.room:
        heap.entries = <Ranked*>enlarged(pool, heap.entries, heap.count, sizeof(Ranked))
        heap.room = 2 * heap.count + 8
    while at and precedes(entry, heap.entries[(at - 1) // 2]):
        heap.entries[at] = heap.entries[(at - 1) // 2]
        at = (at - 1) // 2
    heap.entries[at] = entry
    heap.count += 1
    return 0


cdef Ranked pop(Heap* heap) noexcept nogil:
    heap.count -= 1
    cdef Ranked first = heap.entries[0], last = heap.entries[heap.count]
    cdef Py_ssize_t at = 0, child = 1
    while child < heap.count:
        if child + 1 < heap.count and precedes(heap.entries[child + 1], heap.entries[child]):
            child += 1
        if not precedes(heap.entries[child], last):
            break
        heap.entries[at] = heap.entries[child]
        at, child = child, 2 * child + 1
    heap.entries[at] = last
    return first
