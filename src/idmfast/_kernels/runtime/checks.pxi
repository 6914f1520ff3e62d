"""Validation in one pass, without temporary arrays."""

# Every double from here on is whole, so adding this to a smaller one rounds it.
cdef double ALL_WHOLE = 2.0**52

ctypedef struct PartAndWhole:
    Operand part, whole


cdef bint outside_run(Run* run) noexcept nogil:
    cdef Bounds allowed = (<Bounds*>run.context)[0]
    cdef Operand numbers = (<Operand*>run.operands)[0]
    cdef Py_ssize_t i
    if numbers.step == 1:
        return not loops().all_within(numbers.data, run.count, allowed.lower, allowed.upper)
    for i in range(run.count):
        if not allowed.lower <= number_in(numbers, i) <= allowed.upper:
            return True
    return False


def all_within(array, double low, double high):
    """Whether low <= array <= high throughout. NaN fails."""
    cdef Bounds allowed = Bounds(low, high)
    cdef Batch batch = Batch((), (array.T if array.flags.f_contiguous else array,))
    batch.context = &allowed
    return not batch.by_runs(outside_run, 0.2)


cdef bint excess_run(Run* run) noexcept nogil:
    cdef PartAndWhole operands = (<PartAndWhole*>run.operands)[0]
    cdef Py_ssize_t i
    cdef bint found = False
    for i in range(run.count):
        found |= number_in(operands.part, i) > number_in(operands.whole, i)
    return found


def none_above(part, whole):
    return not Batch((), (part, whole)).by_runs(excess_run, 0.5)


cdef bint fraction_run(Run* run) noexcept nogil:
    """Joins the bits of all the fractions, which vectorises where a comparison would not."""
    cdef Operand numbers = (<Operand*>run.operands)[0]
    cdef uint64_t bits, found = 0
    cdef double size, fraction
    cdef Py_ssize_t i
    for i in range(run.count):
        size = fabs(number_in(numbers, i))
        size = ALL_WHOLE if size > ALL_WHOLE else size
        fraction = (size + ALL_WHOLE) - ALL_WHOLE - size
        memcpy(&bits, &fraction, sizeof(double))
        found |= bits
    return found != 0


def all_whole(values):
    """NaN fails."""
    return not Batch((), (values,)).by_runs(fraction_run, 0.4)


def all_positions(array, size_t size):
    """Whether 0 <= array < size throughout."""
    cdef list held = []
    cdef const size_t* position = <size_t*>contents(array, cnp.NPY_INTP, held)
    cdef Py_ssize_t i, count = array.size
    cdef bint outside = False
    with nogil:
        for i in range(count):
            outside |= position[i] >= size
    return not outside
