"""Bounds on the probability of the next observation."""


cdef inline void fill(Py_ssize_t n, double** data, const Py_ssize_t* step) noexcept nogil:
    """The five operands are count, total, s, lower and upper."""
    cdef Py_ssize_t i
    cdef Bounds bounds
    if n > 4 and step[0] == step[3] == step[4] == 1 and 0 <= step[1] <= 1 and step[2] == 0:
        loops().event_bounds(data[0], n, data[1], step[1], data[2][0], data[3], data[4])
        return
    for i in range(n):
        bounds = next_bounds(data[0][i * step[0]], data[1][i * step[1]], data[2][i * step[2]])
        data[3][i * step[3]], data[4][i * step[4]] = bounds.lower, bounds.upper


cdef bint event_run(Run* run) noexcept nogil:
    cdef double* data[5]  # OLD
    cdef Py_ssize_t steps[5]
    cdef int k
    for k in range(5):
        data[k], steps[k] = run.operands[k].data, run.operands[k].step
    fill(run.count, data, steps)
    return False


def event_bounds(count, total, s, tuple out=(None, None)):
    cdef Bounds bounds
    if type(count) is type(total) is type(s) is float and out[0] is None:
        bounds = next_bounds(count, total, s)
        return bounds.lower, bounds.upper
    cdef Batch batch = Batch((), (count, total, s), out)
    batch.by_runs(event_run, 1.5)
    return batch.results()


cdef bint valid_row(const double* x, Py_ssize_t n, Py_ssize_t stride) noexcept nogil:
    cdef Py_ssize_t k
    if stride == 1:
        return loops().all_within(x, n, 0, LARGEST)
    for k in range(n):
        if not 0 <= x[k * stride] <= LARGEST:
            return False
    return True


cdef bint rows_run(Run* run) noexcept nogil:
    cdef Py_ssize_t i, width = run.operands[0].width
    cdef double total
    cdef double* data[5]
    cdef Py_ssize_t[5] strides = [run.operands[0].stride, 0, 0, run.operands[2].stride, run.operands[3].stride]
    if (
        width <= CHUNK and run.operands[1].step == 0 and strides[0] == strides[3] == strides[4] == 1
        and run.operands[0].step == run.operands[2].step == run.operands[3].step == width
    ):
        return not loops().row_bounds(
            run.operands[0].data, run.count, width, run.operands[1].data[0], run.operands[2].data, run.operands[3].data
        )
    for i in range(run.count):
        data[0], data[1] = run.operands[0].data + i * run.operands[0].step, &total
        data[2] = run.operands[1].data + i * run.operands[1].step
        data[3], data[4] = run.operands[2].data + i * run.operands[2].step, run.operands[3].data + i * run.operands[3].step
        if not valid_row(data[0], width, strides[0]):
            return True
        total = strided_sum(data[0], width, strides[0])
        fill(width, data, strides)
    return False


def row_bounds(counts, s, tuple out=None):
    """Bounds for each cell of float64 rows, or None if a count is invalid."""
    width = last_axis(counts)
    if width > PIECE:
        if not all_within(counts, 0, LARGEST):
            return None
        total, s = cnp.PyArray_FROM_O(totals(counts)), cnp.PyArray_FROM_O(s)
        return event_bounds(counts, total[..., None], s[..., None], out or (None, None))
    cdef Batch batch = Batch((counts,), (s,), out or (width, width), strided=True)
    return None if width and batch.by_runs(rows_run, 1.5 * width) else batch.results()


ctypedef struct Converting:
    Matrix counts
    const double* s
    Py_ssize_t s_step
    double* lower
    double* upper


cdef bint converting_task(void* job, Py_ssize_t start, Py_ssize_t stop, Scratch* _) noexcept nogil:
    cdef const Converting* work = <Converting*>job
    cdef double cells[CHUNK]
    cdef Py_ssize_t count, width = work.counts.width
    while start < stop:
        if width > CHUNK:
            count = convert_long_row(work, start, cells)
        else:
            count = 1 if work.s_step else min(stop - start, CHUNK // width)
            load_rows(&work.counts, start, count, cells)
            count *= loops().row_bounds(
                cells, count, width, work.s[start * work.s_step], work.lower + start * width,
                work.upper + start * width,
            )
        if not count:
            return True
        start += count
    return False


cdef bint convert_long_row(const Converting* work, Py_ssize_t row, double* cells) noexcept nogil:
    """False for an invalid count. The row waits for its total where its upper bounds belong."""
    cdef Py_ssize_t size, at = 0, width = work.counts.width
    cdef double* lower = work.lower + row * width
    cdef double* upper = work.upper + row * width
    load_cells(&work.counts, row, 0, width, upper)
    if not loops().all_within(upper, width, 0, LARGEST):
        return False
    cdef double total = strided_sum(upper, width, 1), s = work.s[row * work.s_step]
    while at < width:
        size = min(width - at, <Py_ssize_t>CHUNK)
        memcpy(cells, upper + at, size * sizeof(double))
        loops().event_bounds(cells, size, &total, 0, s, lower + at, upper + at)
        at += size
    return True


def converted_row_bounds(counts, s, cnp.ndarray lower, cnp.ndarray upper):
    """The same for a matrix of integers, into contiguous outputs. False if a count is invalid."""
    cdef list held = []
    cdef Converting work = Converting(
        counts=matrix_of(counts), s=<double*>contents(s, cnp.NPY_DOUBLE, held),
        s_step=0 if type(s) is float else 1, lower=<double*>lower.data, upper=<double*>upper.data,
    )
    return not run_parallel(converting_task, &work, len(counts), 1.5 * work.counts.width, 0)


cdef inline bint is_bare(counts, s) except -1:
    """Whether these are a plain array and a valid number, which need no reading in Python."""
    is_number = type(s) is int or type(s) is float
    return cnp.PyArray_CheckExact(counts) and is_number and 0 < s <= LARGEST


def few_row_bounds(counts, s):
    """row_bounds without its set-up, for a few clean counts. None for any other input."""
    if not is_bare(counts, s):
        return None
    cdef cnp.ndarray array = counts, lower, upper
    cdef int axes = cnp.PyArray_NDIM(array)
    cdef Py_ssize_t size = cnp.PyArray_SIZE(array)
    if not (
        cnp.PyArray_TYPE(array) == cnp.NPY_DOUBLE and cnp.PyArray_ISCARRAY_RO(array)
        and axes > 0 and 0 < size <= CHUNK
    ):
        return None
    cdef Py_ssize_t width = cnp.PyArray_DIM(array, axes - 1)
    lower = cnp.PyArray_EMPTY(axes, cnp.PyArray_DIMS(array), cnp.NPY_DOUBLE, 0)
    upper = cnp.PyArray_EMPTY(axes, cnp.PyArray_DIMS(array), cnp.NPY_DOUBLE, 0)
    if loops().row_bounds(
        <double*>array.data, size // width, width, s, <double*>lower.data, <double*>upper.data
    ):
        return lower, upper
    return None


cdef class ShortRow:
    """A copy of one short row of clean counts, with its prior strength."""

    cdef bytes cells
    cdef readonly double s

    @classmethod
    def read(cls, counts, s):
        """None for any other input."""
        if not is_bare(counts, s):
            return None
        cdef cnp.ndarray array = counts
        cdef Py_ssize_t size = cnp.PyArray_SIZE(array)
        if not (cnp.PyArray_NDIM(array) == 1 and 1 < size <= CHUNK):
            return None
        if not (cnp.PyArray_ISINTEGER(array) or cnp.PyArray_TYPE(array) == cnp.NPY_DOUBLE):
            return None
        cdef int flags = cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST
        array = cnp.PyArray_FROM_OTF(array, cnp.NPY_DOUBLE, flags)
        if not loops().all_within(<double*>array.data, size, 0, LARGEST):
            return None
        cdef ShortRow row = ShortRow.__new__(cls)
        row.cells, row.s = array.data[:size * sizeof(double)], s
        return row

    def to_array(self):
        return np.frombuffer(self.cells)

    def quick_probability(self, event):
        """Bounds for a column of the row; None for any other event."""
        cdef const double* x = <const double*><const char*>self.cells
        cdef Py_ssize_t size = len(self.cells) // sizeof(double)
        if not (type(event) is int and 0 <= event < size):
            return None
        cdef double count = fabs(x[<Py_ssize_t>event])  # not -0.0
        cdef Bounds bounds = next_bounds(count, loops().sum(x, size), self.s)
        return bounds.lower, bounds.upper
