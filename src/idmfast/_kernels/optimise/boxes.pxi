"""The set of distributions between a lower and an upper vector."""


cdef DoubleDouble remaining(const double* x, Py_ssize_t size) noexcept nogil:
    """1 minus the sum."""
    cdef DoubleDouble total = widen(1)
    cdef Py_ssize_t k
    for k in range(size):
        accumulate(&total, -x[k])
    return total


cdef inline double towards(DoubleDouble x, double side) noexcept nogil:
    """Rounded outwards: a lower bound of 1 in place of 1 - 1e-17 would rule out all else."""
    return nextafter(x.high, side) if x.low * (side - x.high) > 0 else x.high


cdef void tighten_row(double* lower, double* upper, Py_ssize_t size) noexcept nogil:
    cdef DoubleDouble spare = remaining(lower, size), lacking = remaining(upper, size)
    cdef Py_ssize_t k
    cdef double low, high
    for k in range(size):
        low, high = lower[k], upper[k]
        if rounded(spare) <= 0:  # one point, which rounding may have moved off the simplex
            lower[k] = upper[k] = low / minus(widen(1), spare).high
        elif rounded(lacking) >= 0:
            lower[k] = upper[k] = high / minus(widen(1), lacking).high
        else:
            # Most bounds are tight by far more than the rounding of these tests.
            if rounded(lacking) + high > low - 1e-15:
                lower[k] = max(low, towards(plus(lacking, widen(high)), -1))
            if rounded(spare) + low < high + 1e-15:
                upper[k] = min(high, towards(plus(spare, widen(low)), 2))


cdef void tighten_item(Item* item) noexcept nogil:
    cdef Py_ssize_t size = item.rows[0].size
    memcpy(item.out[0], item.rows[0].values, size * sizeof(double))
    memcpy(item.out[1], item.rows[1].values, size * sizeof(double))
    tighten_row(item.out[0], item.out[1], size)


def tighten(lower, upper):
    """The bounds that points of the set reach."""
    width = last_axis(lower)
    return Batch((lower, upper), (), (width, width)).by_items(tighten_item, 10 * width)


cdef void probability_item(Item* item) noexcept nogil:
    cdef const double* lower = item.rows[0].values
    cdef const double* upper = item.rows[1].values
    cdef const double* inside = item.rows[2].values
    cdef DoubleDouble least = widen(0), most = widen(0)
    cdef DoubleDouble least_left = widen(1), most_left = widen(1)  # by the other categories
    cdef Py_ssize_t k
    for k in range(item.rows[0].size):
        if inside[k]:
            accumulate(&least, lower[k])
            accumulate(&most, upper[k])
        else:
            accumulate(&least_left, -upper[k])
            accumulate(&most_left, -lower[k])
    put_bounds(item, ordered(
        min(max(rounded(least), rounded(least_left)), 1.0),
        max(min(rounded(most), rounded(most_left)), 0.0),
    ))


def probability(lower, upper, columns):
    """An event is held in by its own bounds, and by those of its complement."""
    inside = np.zeros(last_axis(lower))
    inside[columns] = 1
    cdef Batch batch = Batch((lower, upper, inside), (), (None, None))
    return batch.by_items(probability_item, 4 * len(inside))


cdef void expectation_item(Item* item) noexcept nogil:
    cdef const double* lower = item.rows[0].values
    cdef const double* upper = item.rows[1].values
    cdef const double* values = item.rows[2].values
    cdef Py_ssize_t k, size = item.rows[0].size
    cdef Arena space = Arena(item.old_scratch)
    cdef double* prices = take(&space, size)
    cdef double* taken = take(&space, size)
    cdef DoubleDouble spare = remaining(lower, size), total
    cdef int end
    for end in range(2):
        for k in range(size):
            prices[k], taken[k] = -values[k] if end else values[k], upper[k] - lower[k]
        allot(prices, taken, size, spare, taken, space.free)
        total = widen(0)
        for k in range(size):
            accumulate(&total, (lower[k] + taken[k]) * values[k])
        item.out[end][0] = rounded(total)
    item.out[0][0] = min(item.out[0][0], item.out[1][0])


def expectation(lower, upper, values):
    """The spare mass goes to the least values first, or to the greatest."""
    width = last_axis(lower)
    cdef Batch batch = Batch((lower, upper, values), (), (None, None))
    batch.scratch = 2 * width + allot_scratch(width)
    return batch.by_items(expectation_item, 30 * width)


cdef void spare_item(Item* item) noexcept nogil:
    cdef const double* lower = item.rows[0].values
    cdef Py_ssize_t k, size = item.rows[0].size
    cdef DoubleDouble total = widen(0)
    for k in range(size):
        item.out[1][k] = item.rows[1].values[k] - lower[k]
        accumulate(&total, item.out[1][k])
    item.out[0][0] = max(min(rounded(remaining(lower, size)), rounded(total)), 0.0)


def spare_and_room(lower, upper):
    """The mass beyond the lower bounds, and how much of it each category can take."""
    width = last_axis(lower)
    return Batch((lower, upper), (), (None, width)).by_items(spare_item, 4 * width)


cdef void cheapest_item(Item* item) noexcept nogil:
    allot(
        item.rows[0].values, item.rows[1].values, item.rows[0].size, widen(1), item.out[0],
        item.old_scratch,
    )


def cheapest(values, upper):
    """A distribution within the upper bounds under which `values` has the least expectation."""
    width = last_axis(values)
    cdef Batch batch = Batch((values, upper), (), (width,))
    batch.scratch = allot_scratch(width)
    return batch.by_items(cheapest_item, 15 * width)


@cython.final
@cython.wraparound(False)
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
        self.size, self.columns, self.widths = len(columns), columns, widths[columns]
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
                self.choose(depth, False)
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
