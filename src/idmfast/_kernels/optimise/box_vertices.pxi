"""Lists the vertices of a box of distributions (boxes.pxi), a block at a time."""


@cython.final
cdef class VertexStream:
    """A depth-first search over which coordinates are at their upper bound, widest first.

    A vertex is such a set that uses up the spare mass, or that leaves a rest which one further
    coordinate takes strictly inside its bounds. Every branch entered leads to a vertex.
    """

    cdef double[:, ::1] ends
    cdef double[::1] point, widths, widths_after, spare, widest_left_out
    cdef Py_ssize_t[::1] columns, left_out, left_out_count
    cdef unsigned char[::1] raised
    cdef Py_ssize_t size, next_free
    cdef double tolerance
    cdef bint finished

    def __init__(self, lower, upper):
        self.ends, self.point = np.array([lower, upper]), np.array(lower)
        # Bounds such as 0.1 are inexact, and must not split one vertex into several.
        self.tolerance = min(2.3e-16 * (8 + 2 * len(lower)), 1e-12)
        widths = upper - lower
        columns = np.argsort(-widths, kind="stable")[:np.sum(widths > 2 * self.tolerance)]
        self.size = len(columns)
        self.columns, self.widths = columns, widths[columns]
        self.widths_after = np.append(np.cumsum(widths[columns][::-1])[::-1], 0.0)[1:]
        self.raised = np.zeros(self.size, np.uint8)
        self.left_out = np.zeros(self.size + 1, np.intp)
        # These hold the state before each depth's choice.
        self.left_out_count = np.zeros(self.size + 1, np.intp)
        self.spare, self.widest_left_out = np.zeros(self.size + 1), np.zeros(self.size + 1)
        self.spare[0] = rounded(remaining(&self.point[0], len(lower)))
        self.descend(0)

    cdef inline void choose(self, Py_ssize_t depth, bint raised) noexcept nogil:
        cdef Py_ssize_t column = self.columns[depth]
        self.raised[depth] = raised
        self.point[column] = self.ends[raised, column]
        self.spare[depth + 1] = self.spare[depth] - self.widths[depth] * raised
        self.widest_left_out[depth + 1] = max(
            self.widest_left_out[depth], self.widths[depth] * (not raised)
        )
        self.left_out[self.left_out_count[depth]] = depth
        self.left_out_count[depth + 1] = self.left_out_count[depth] + (not raised)

    cdef void descend(self, Py_ssize_t start) noexcept nogil:
        cdef Py_ssize_t depth
        for depth in range(start, self.size):
            self.choose(depth, self.widths[depth] <= self.spare[depth] + self.tolerance)
        self.next_free = 0

    cdef void advance(self) noexcept nogil:
        """On to the next set: lower the last raised coordinate that the others can make up for."""
        cdef Py_ssize_t depth
        cdef double room
        for depth in range(self.size - 1, -1, -1):
            room = self.widths_after[depth] + max(self.widest_left_out[depth], self.widths[depth])
            if self.raised[depth] and self.spare[depth] < room - self.tolerance:
                self.choose(depth, raised=False)
                self.descend(depth + 1)
                return
        self.finished = True

    cdef Py_ssize_t write(self, double* out, Py_ssize_t most) noexcept nogil:
        """Write up to `most` vertices of the current set, and return how many."""
        cdef const double* point = &self.point[0]
        cdef double rest = self.spare[self.size]
        cdef Py_ssize_t column, count = 0, width = self.point.shape[0]
        cdef const Py_ssize_t* free = &self.left_out[self.next_free]
        cdef Py_ssize_t candidates = self.left_out_count[self.size] - self.next_free
        if fabs(rest) <= self.tolerance or not self.widest_left_out[self.size]:
            memcpy(out, point, width * sizeof(double))
            self.advance()
            return 1
        while count < candidates and self.widths[free[count]] > rest + self.tolerance:
            if count == most:
                self.next_free += count
                return count
            column = self.columns[free[count]]
            memcpy(out + count * width, point, width * sizeof(double))
            out[count * width + column] = point[column] + rest
            count += 1
        self.advance()
        return count

    def take(self, Py_ssize_t most):
        """The next vertices, as rows; none at the end."""
        cdef Py_ssize_t count = 0, width = self.point.shape[0]
        cdef cnp.ndarray block = np.empty((most, width))
        cdef double* out = <double*>block.data
        with nogil:
            while count < most and not self.finished:
                count += self.write(out + count * width, most - count)
        return block if count == most else block[:count].copy()
