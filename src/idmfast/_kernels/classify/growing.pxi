"""Grows one binary tree, depth first.

A node tries some random features, and for an oblique tree a few discriminants too. If none of them
gains, it tries the other features until one does, and is otherwise a leaf.
"""

# A lighter node takes no split that fails to repay its charge, since its children seldom would.
cdef double CREDIT_WEIGHT = 32

ctypedef struct Pending:
    int node
    int start, stop  # of its rows
    int depth


@cython.final
cdef class Grower:
    cdef Search search
    cdef list held
    cdef Py_ssize_t max_depth, tried, discriminants, most_terms

    # The tree so far. `grow` enlarges the arrays as they fill.
    cdef Node[::1] nodes
    cdef double[:, ::1] counts
    cdef double[::1] gains
    cdef Term[::1] terms
    cdef int[::1] members
    cdef Py_ssize_t node_count, term_count, member_count, most_members

    # The rows with any weight, each node's together, and the nodes that wait.
    cdef int* rows
    cdef double* weights
    cdef int* places
    cdef Pending* pending
    cdef Py_ssize_t pending_count

    cdef unsigned char* goes_left
    cdef int* numbering  # of each class in the group
    cdef unsigned char* is_listed  # by feature

    def __init__(
        self, Sample sample, weights, features, *, double s, Py_ssize_t max_depth,
        double least_weight, Py_ssize_t tried, Py_ssize_t discriminants, Py_ssize_t most_terms,
        bint charges, uint64_t seed,
    ):
        """`features` are those that vary. With `discriminants`, features are cut at random too."""
        cdef Search* search = &self.search
        self.held = [sample]
        search.rows, search.s, search.least_weight = &sample.rows, s, least_weight
        search.charges, search.random, search.feature_count = charges, seed, len(features)
        self.max_depth, self.tried = max_depth, tried
        self.discriminants, self.most_terms = discriminants, most_terms

        rows = np.flatnonzero(weights)
        places = np.full(len(weights), -1, np.intc)
        places[rows] = np.arange(len(rows))
        self.rows = <int*>self.keep(rows.astype(np.intc))
        self.weights = <double*>self.keep(weights[rows])
        search.group.places = self.places = <int*>self.keep(places)
        search.features = <int*>self.keep(features.astype(np.intc))
        self.allocate_scratch(len(rows))

        self.most_members = len(rows) if sample.has_categories else 0
        self.nodes, self.gains = np.zeros(64, NODE), np.zeros(64)
        self.counts = np.zeros((64, sample.rows.classes))
        self.terms, self.members = np.zeros(64, TERM), np.zeros(64, np.intc)
        self.add_node(0, len(rows), 0)

    cdef void* keep(self, cnp.ndarray array) except NULL:
        self.held.append(array)
        return cnp.PyArray_DATA(array)

    cdef void* new(self, Py_ssize_t count, size_t item_size) except NULL:
        return self.keep(np.empty((count + 1) * item_size, np.uint8))

    cdef int allocate_scratch(self, Py_ssize_t size) except -1:
        cdef Search* search = &self.search
        cdef Py_ssize_t classes = search.rows.classes, entries = size + classes
        cdef Py_ssize_t features = search.rows.features
        self.pending = <Pending*>self.new(size + 1, sizeof(Pending))
        self.goes_left = <unsigned char*>self.new(size, 1)
        self.numbering = <int*>self.new(classes, sizeof(int))
        self.is_listed = <unsigned char*>self.keep(np.zeros(features, np.uint8))
        search.group.classes = <int*>self.new(size, sizeof(int))
        search.group.counts = <double*>self.new(classes, sizeof(double))
        search.group.class_rows = <Py_ssize_t*>self.new(classes, sizeof(Py_ssize_t))
        search.best.terms = <Term*>self.new(MOST_TERMS, sizeof(Term))
        search.best.members = <int*>self.new(size, sizeof(int))
        search.best.projections = <double*>self.new(size, sizeof(double))
        search.projections = <double*>self.new(size, sizeof(double))
        search.column.ranks = <int*>self.new(entries, sizeof(int))
        search.column.positions = <int*>self.new(size, sizeof(int))
        search.gathered.classes = <int*>self.new(entries, sizeof(int))
        search.gathered.weights = <double*>self.new(entries, sizeof(double))
        search.sorted.ranks = <int*>self.new(entries, sizeof(int))
        search.sorted.classes = <int*>self.new(entries, sizeof(int))
        search.sorted.weights = <double*>self.new(entries, sizeof(double))
        search.keys = <uint64_t*>self.new(max(entries, features), sizeof(uint64_t))
        search.spare_keys = <uint64_t*>self.new(max(entries, features), sizeof(uint64_t))
        search.table = <double*>self.new(3 * entries + 16, sizeof(double))
        search.left = <double*>self.new(classes, sizeof(double))
        search.right = <double*>self.new(classes, sizeof(double))
        search.missing = <double*>self.new(classes, sizeof(double))
        search.class_terms = <double*>self.new(classes, sizeof(double))
        search.levelling = <double*>self.new(2 * classes + 2, sizeof(double))
        search.differing = <int*>self.new(features, sizeof(int))
        return 0

    def grow(self):
        """Its nodes, their counts and gains, its terms and members. Call it in `parallel.each`."""
        cdef bint is_stopped = False
        while self.pending_count and not is_stopped:
            self.nodes = with_room(self.nodes, self.node_count + 2, NODE)
            self.counts = with_room(self.counts, self.node_count + 2, float)
            self.gains = with_room(self.gains, self.node_count + 2, float)
            self.terms = with_room(self.terms, self.term_count + MOST_TERMS, TERM)
            self.members = with_room(self.members, self.member_count + self.most_members, np.intc)
            with nogil:
                while self.pending_count and self.has_room() and not is_stopped:
                    self.pending_count -= 1
                    self.split(self.pending[self.pending_count])
                    is_stopped = self.should_stop()
        return (
            self.nodes.base[:self.node_count].copy(), self.counts.base[:self.node_count].copy(),
            self.gains.base[:self.node_count].copy(), self.terms.base[:self.term_count].copy(),
            self.members.base[:self.member_count].copy(),
        )

    cdef inline bint has_room(self) noexcept nogil:
        return (
            self.node_count + 2 <= self.nodes.shape[0]
            and self.term_count + MOST_TERMS <= self.terms.shape[0]
            and self.member_count + self.most_members <= self.members.shape[0]
        )

    cdef inline bint should_stop(self) noexcept nogil:
        return (self.search.group.size > 500 or self.node_count % 64 == 1) and stopping()

    cdef void add_node(self, Py_ssize_t start, Py_ssize_t stop, int depth) noexcept nogil:
        self.pending[self.pending_count] = Pending(self.node_count, start, stop, depth)
        self.pending_count += 1
        self.node_count += 1

    cdef bint load(self, Pending task) noexcept nogil:
        """Counts the node's rows, and returns whether it may be split."""
        cdef Search* search = &self.search
        cdef Group* group = &search.group
        cdef double* counts = &self.counts[task.node, 0]
        cdef Py_ssize_t i, c, size = task.stop - task.start
        group.start, group.size, group.present, group.weight = task.start, size, 0, 0
        group.rows, group.weights = self.rows + task.start, self.weights + task.start
        for i in range(size):
            group.classes[i] = search.rows.labels[group.rows[i]]
            counts[group.classes[i]] += group.weights[i]
        for c in range(search.rows.classes):
            self.numbering[c] = group.present
            group.counts[group.present], group.class_rows[group.present] = counts[c], 0
            group.present += counts[c] > 0
            group.weight += counts[c]
        if group.present < 2 or task.depth >= self.max_depth:
            return False
        if group.weight < 2 * search.least_weight:
            return False
        for i in range(size):
            group.classes[i] = self.numbering[group.classes[i]]
            group.class_rows[group.classes[i]] += 1
        search.information = self.information_of(group.counts, group.present)
        # Two rows have one split, so there is no need to look through every feature for another.
        return size > 2 or search.information > (
            self.information_of(group.counts, 1) + self.information_of(group.counts + 1, 1)
            + 1e-12 * group.weight
        )

    cdef inline double information_of(self, const double* counts, Py_ssize_t size) noexcept nogil:
        return upper_information(
            counts, size, self.search.rows.classes, self.search.s, self.search.levelling
        )

    cdef inline bint try_feature(self, int j) noexcept nogil:
        return try_random(&self.search, j) if self.discriminants else try_best(&self.search, j)

    cdef void find_split(self) noexcept nogil:
        cdef Search* search = &self.search
        cdef Py_ssize_t i, drawn = 0, varied = 0, size = search.feature_count
        cdef int* pool = search.features
        cdef bint tries_all = self.tried >= size
        search.best.node.test = Test.LEAF
        search.best.gain = -INFINITY if search.group.weight >= CREDIT_WEIGHT else 0
        while not tries_all and drawn < size and varied < self.tried and not self.should_stop():
            # Only dense rows can afford to draw again for a feature that is constant here.
            varied += self.try_feature(draw(search, pool, drawn, size)) or is_sparse(search.rows)
            drawn += 1
        for _ in range(self.discriminants):
            try_discriminant(search, self.most_terms)
        if search.best.node.test != Test.LEAF and not tries_all:
            return
        if is_sparse(search.rows):  # most features have nothing but zeros here
            pool, drawn, size = search.differing, 0, self.list_stored_features()
        for i in range(drawn, size):
            self.try_feature(pool[i] if tries_all else draw(search, pool, i, size))
            if (search.best.node.test != Test.LEAF and not tries_all) or self.should_stop():
                return

    cdef Py_ssize_t list_stored_features(self) noexcept nogil:
        """Those that any row of the group has, in order, in `differing`."""
        cdef Search* search = &self.search
        cdef const Rows* rows = search.rows
        cdef Py_ssize_t i, at, row, count = 0
        for i in range(search.group.size):
            row = search.group.rows[i]
            for at in range(rows.row_starts[row], rows.row_starts[row + 1]):
                search.keys[count] = rows.row_features[at]
                count += not self.is_listed[rows.row_features[at]]
                self.is_listed[rows.row_features[at]] = True
        sort_keys(search.keys, count, 0, search.spare_keys)
        for i in range(count):
            search.differing[i], self.is_listed[search.keys[i]] = search.keys[i], False
        return count

    cdef void mark_sides(self) noexcept nogil:
        cdef Search* search = &self.search
        cdef Node node = search.best.node
        cdef unsigned char* goes_left = self.goes_left
        cdef Py_ssize_t i, size = search.group.size
        if node.test == Test.OBLIQUE:
            for i in range(size):
                goes_left[i] = search.best.projections[i] <= node.threshold
            return
        cdef const double* levels = levels_of(search.rows, node.feature)
        cdef bint has_zeros = is_sparse(search.rows)
        gather(search.rows, &search.group, node.feature, &search.column)
        if has_zeros:
            memset(goes_left, passes(&node, search.best.members, 0), size)
        for i in range(search.column.size):
            goes_left[search.column.positions[i] if has_zeros else i] = passes(
                &node, search.best.members, levels[search.column.ranks[i]]
            )

    cdef Py_ssize_t partition(self, Pending task) noexcept nogil:
        """Keeps the order on each side. Returns where the right one begins."""
        cdef int* rows = self.rows
        cdef double* weights = self.weights
        cdef int* right_rows = self.search.sorted.ranks
        cdef double* right_weights = self.search.sorted.weights
        cdef const unsigned char* goes_left = self.goes_left
        cdef Py_ssize_t i, left = task.start, right = 0
        for i in range(task.start, task.stop):
            right_rows[right] = rows[left] = rows[i]
            right_weights[right] = weights[left] = weights[i]
            left += goes_left[i - task.start]
            right = i + 1 - left
        memcpy(rows + left, right_rows, right * sizeof(int))
        memcpy(weights + left, right_weights, right * sizeof(double))
        if is_sparse(self.search.rows):
            for i in range(task.start, task.stop):
                self.places[rows[i]] = i
        return left

    cdef void split(self, Pending task) noexcept nogil:
        if not self.load(task):
            return
        self.find_split()
        cdef Node node = self.search.best.node
        if node.test == Test.LEAF:
            return
        self.mark_sides()
        cdef Py_ssize_t middle = self.partition(task)
        if not task.start < middle < task.stop:  # rounding among weights of very different sizes
            return
        if node.test == Test.OBLIQUE:
            node.first = self.term_count
            memcpy(&self.terms[node.first], self.search.best.terms, node.count * sizeof(Term))
            self.term_count += node.count
        elif node.test == Test.SUBSET:
            node.first = self.member_count
            memcpy(&self.members[node.first], self.search.best.members, node.count * sizeof(int))
            self.member_count += node.count
        node.left = self.node_count
        self.nodes[task.node], self.gains[task.node] = node, self.search.best.gain
        self.add_node(task.start, middle, task.depth + 1)
        self.add_node(middle, task.stop, task.depth + 1)


cdef object with_room(view, Py_ssize_t size, dtype):
    """The same array, or a copy with zeros after it, which is at least this long."""
    array = view.base
    if len(array) >= size:
        return array
    larger = np.zeros((4 * size, *array.shape[1:]), dtype)
    larger[:len(array)] = array
    return larger
