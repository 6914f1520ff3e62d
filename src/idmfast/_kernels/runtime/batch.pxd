from libc.setjmp cimport jmp_buf

ctypedef struct ScratchBlock:
    ScratchBlock* next
    size_t size  # of the space that follows it

ctypedef struct Mark:
    ScratchBlock* block
    char* free
    size_t left

# One thread's working memory. A kernel takes arrays from it where it needs them, and they go back
# when its item, run or task ends. If memory runs out, the kernel is left at once and the call
# raises MemoryError. So no kernel checks, and none may take while it owns anything else.
ctypedef struct Scratch:
    Mark at
    void* kept
    jmp_buf escape

ctypedef void (*ScratchUser)(void* context, Scratch* scratch) noexcept nogil

cdef extern from *:
    const bint IDMFAST_SANITIZE  # from setup.py

# For code outside run_parallel. False if memory ran out.
cdef bint with_scratch(ScratchUser function, void* context) noexcept nogil
cdef void* take_from_next_block(Scratch* scratch, size_t count, size_t item_size) noexcept nogil
# Zeros at first, and then the same block for as long as the thread is in this loop. One to a loop.
cdef void* kept_block(Scratch* scratch, size_t count, size_t item_size) noexcept nogil

cdef inline void* take_items(Scratch* scratch, size_t count, size_t item_size) noexcept nogil:
    """Not cleared."""
    if IDMFAST_SANITIZE or count >= scratch.at.left // item_size:
        return take_from_next_block(scratch, count, item_size)
    cdef size_t size = aligned(count * item_size)
    scratch.at.free += size
    scratch.at.left -= size
    return scratch.at.free - size

cdef inline size_t aligned(size_t size) noexcept nogil:
    return (size + 15) // 16 * 16

cdef inline double* take(Scratch* scratch, size_t count) noexcept nogil:
    return <double*>take_items(scratch, count, sizeof(double))

cdef inline Py_ssize_t* take_indices(Scratch* scratch, size_t count) noexcept nogil:
    return <Py_ssize_t*>take_items(scratch, count, sizeof(Py_ssize_t))

cdef inline Mark mark(const Scratch* scratch) noexcept nogil:
    """A function that one item calls many times marks the space, and gives back what it took."""
    return scratch.at

cdef inline void give_back(Scratch* scratch, Mark since) noexcept nogil:
    scratch.at = since

# For a search at its cap that has no outer bound to give. The running loop stops, and raises an
# error that names `search`. The result is NaN, which is all that a caller of the C API gets.
cdef double give_up(const char* search) noexcept nogil

# Handles items start..stop-1. True means bad input.
ctypedef bint (*Task)(void* job, Py_ssize_t start, Py_ssize_t stop, Scratch* scratch) noexcept nogil

# Runs `task` over all items, each of which takes about `item_ns`. True means bad input.
cdef bint run_parallel(
    Task task, void* job, Py_ssize_t items, double item_ns, bint serial=*, str what=*,
) except -1

# For loops that can run long within one item. Once it is true the results are thrown away, so a
# kernel need only return soon. It costs about 30 ns, and is false outside run_parallel.
cdef bint stopping() noexcept nogil

cdef inline bint stopping_at(Py_ssize_t step) noexcept nogil:
    """The same for a loop of cheap steps."""
    return step & 0xFFFF == 0xFFFF and stopping()

# Makes the running loop raise this exception. For a task that has taken the GIL.
cdef void stop(error) noexcept

cdef enum:
    MAX_OPERANDS = 14
    MAX_AXES = 64

ctypedef struct Bounds:
    double lower
    double upper

# The stored entries of one row, contiguous. A sparse row also gives their columns, in order.
ctypedef struct Row:
    const double* values
    const Py_ssize_t* columns  # NULL if dense
    Py_ssize_t size
    Py_ssize_t width  # the number of columns, stored or not

# One member of the batch, as most kernels see it. A kernel names its operands by a struct of its
# own, in the order that it gave them to `Batch`.
ctypedef struct Item:
    const void* inputs  # a Row for each of the rows, then a double for each of the numbers
    void* outputs  # a double* for each
    void* context
    Scratch* scratch

ctypedef struct BoundsOut:
    double* lower
    double* upper

ctypedef struct BracketsOut:
    BoundsOut inner, outer

# Distances are in doubles.
ctypedef struct Operand:
    double* data
    Py_ssize_t step  # from one member to the next
    Py_ssize_t stride  # within a row
    Py_ssize_t width

# Consecutive members, for kernels too cheap to be called one by one. Such a kernel names its
# operands by a struct of an Operand for each: the rows, the numbers, and then the outputs.
ctypedef struct Run:
    Py_ssize_t count
    Operand operands[MAX_OPERANDS]
    void* context
    Scratch* scratch

ctypedef void (*ItemKernel)(Item* item) noexcept nogil
ctypedef bint (*RunKernel)(Run* run) noexcept nogil  # True means bad input

ctypedef struct Plan:
    int row_count, number_count, operand_count, axes
    Py_ssize_t shape[MAX_AXES]
    Py_ssize_t steps[MAX_AXES][MAX_OPERANDS]
    Run first
    Row sparse[MAX_OPERANDS]
    RunKernel run_kernel
    ItemKernel item_kernel
    bint slow  # whether to look for Ctrl-C before each item


cdef class SparseRows:
    cdef readonly object starts, columns, values
    cdef readonly Py_ssize_t width


cdef class Batch:
    cdef Plan plan
    cdef list held
    cdef list outputs
    cdef Py_ssize_t size
    cdef void* context
    cdef bint serial

    cdef int add(self, array, bint has_rows) except -1
    cdef void merge_axes(self) noexcept
    cdef bint by_runs(self, RunKernel kernel, double item_ns) except -1
    cdef object by_items(self, ItemKernel kernel, double item_ns)
    cdef object results(self)


cdef double row_length(rows) except -1
cdef void* contents(array, int dtype, list held) except NULL

# No kernel has negative indices, which would cost every other index a test.
cdef inline Py_ssize_t last_axis(array) except -1:
    cdef tuple shape = array.shape
    return shape[len(shape) - 1]

cdef inline tuple batch_shape(array):
    cdef tuple shape = array.shape
    return shape[:len(shape) - 1]

cdef inline double* place_in(Operand operand, Py_ssize_t member) noexcept nogil:
    """Of that member's number, or of the start of its row."""
    return operand.data + member * operand.step

cdef inline double number_in(Operand operand, Py_ssize_t member) noexcept nogil:
    return place_in(operand, member)[0]

cdef inline void put_in(Operand operand, Py_ssize_t member, double number) noexcept nogil:
    place_in(operand, member)[0] = number

cdef inline double* only_output(const Item* item) noexcept nogil:
    return (<double**>item.outputs)[0]

cdef inline void put_bounds(const Item* item, Bounds bounds) noexcept nogil:
    cdef const BoundsOut* out = <BoundsOut*>item.outputs
    out.lower[0], out.upper[0] = bounds.lower, bounds.upper

cdef inline Bounds ordered(double one, double other) noexcept nogil:
    """Two ends that rounding may have swapped."""
    return Bounds(one, other) if one <= other else Bounds(other, one)

cdef inline Py_ssize_t column_at(Row row, Py_ssize_t i) noexcept nogil:
    return i if row.columns == NULL else row.columns[i]

# As Batch.by_runs and by_items, for costly kernels that take up to five numbers and give two.
# Members with equal numbers are mostly computed once. They return the results.
cdef object by_distinct_runs(Batch batch, RunKernel kernel, double item_ns)
cdef object by_distinct_items(Batch batch, ItemKernel kernel, double item_ns)
