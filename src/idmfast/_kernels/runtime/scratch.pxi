"""Scratch space: a little on the stack, and then a chain of blocks, which later items reuse.

The sanitiser build gives each array a block of its own, so that it sees one overrun another.
"""

cdef enum:
    STACK_DOUBLES = 1024
    LEAST_BLOCK = 1 << 16  # bytes


cdef bint run_until_escape(ScratchUser function, void* context, Scratch* scratch) noexcept nogil:
    if setjmp(scratch.escape):
        return False
    function(context, scratch)
    return True


cdef bint with_scratch(ScratchUser function, void* context) noexcept nogil:
    cdef double[STACK_DOUBLES] space
    cdef ScratchBlock first = ScratchBlock(next=NULL, size=0)
    cdef ScratchBlock* block
    cdef Scratch scratch
    scratch.at, scratch.kept = Mark(block=&first, free=<char*>space, left=sizeof(space)), NULL
    cdef bint finished = run_until_escape(function, context, &scratch)
    while first.next != NULL:
        block, first.next = first.next, first.next.next
        PyMem_RawFree(block)
    if scratch.kept != NULL:
        PyMem_RawFree(scratch.kept)
    return finished


cdef void* take_from_next_block(Scratch* scratch, size_t count, size_t item_size) noexcept nogil:
    if count > <size_t>PY_SSIZE_T_MAX // 2 // item_size:
        longjmp(scratch.escape, 1)
    cdef size_t size = count * item_size if IDMFAST_SANITIZE else aligned(count * item_size)
    cdef size_t room = size if IDMFAST_SANITIZE else max(size, <size_t>LEAST_BLOCK)
    cdef ScratchBlock* last = scratch.at.block
    cdef ScratchBlock* block = last.next
    if block != NULL and (block.size < size or IDMFAST_SANITIZE):
        last.next = block.next
        PyMem_RawFree(block)
        block = NULL
    if block == NULL:
        block = <ScratchBlock*>PyMem_RawMalloc(sizeof(ScratchBlock) + room)
        if block == NULL:
            longjmp(scratch.escape, 1)
        block[0] = ScratchBlock(next=last.next, size=room)
        last.next = block
    scratch.at = Mark(block=block, free=<char*>(block + 1) + size, left=block.size - size)
    return block + 1


cdef void* kept_block(Scratch* scratch, size_t count, size_t item_size) noexcept nogil:
    if scratch.kept == NULL:
        scratch.kept = PyMem_RawCalloc(count, item_size)
        if scratch.kept == NULL:
            longjmp(scratch.escape, 1)
    return scratch.kept
