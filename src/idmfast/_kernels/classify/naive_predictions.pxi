"""The predictions of the naive credal classifier.

- Sums of tabulated logs, at the two ends of z, settle most pairs of classes. The others go to the
  exact test in `dominance`.
- A sparse row starts from the sums of the row of zeros, so it costs only its stored entries.
- An unseen category has the count 0 in every class. Then no class dominates, and the bounds are 0
  and 1. Naive Bayes, whose prior has no share for it, leaves the feature out.
"""

# Of each logarithm in a margin, with room to spare. A margin within their sum keeps both classes.
cdef double ROUNDING = 1e-13

ctypedef struct Prediction:
    const Naive* naive
    const Cells* cells
    const double* log_weights  # of the classes
    unsigned char* sets  # this, or `lower` alone, or both ends, are what is wanted
    double* lower
    double* upper

# One thread's arrays. The first three lie together, as in `Naive.logs`, and are summed as one.
ctypedef struct Workspace:
    double* strong  # P(s) for each class
    double* bare  # P(0)
    double* most  # Q(s)
    double* infinite  # how many terms of each sum are
    int* codes
    Pair pair


cdef inline Py_ssize_t workspace_size(const Naive* naive) noexcept nogil:
    return 6 * naive.model.classes + LANES + 2 * naive.model.features + 2 * naive.most_groups


cdef inline Workspace workspace_in(const Naive* naive, double* scratch) noexcept nogil:
    cdef Arena space = Arena(scratch)
    cdef Workspace work
    work.strong = take(&space, naive.model.classes)
    work.bare = take(&space, naive.model.classes)
    work.most = take(&space, naive.model.classes + LANES)  # with room for add_dense to overrun
    work.infinite = take(&space, 3 * naive.model.classes)
    work.codes = <int*>take(&space, naive.model.features)
    work.pair = Pair(
        model=&naive.model, case=NULL, first=0, second=0, head_start=0,
        slots=<Py_ssize_t*>take(&space, naive.model.features),
        first_sizes=take(&space, naive.most_groups), second_sizes=take(&space, naive.most_groups),
    )
    return work


cdef inline bint read_case(const Naive* naive, Row row, int* codes, Case* case) noexcept nogil:
    """Returns whether a value is unseen. It is then coded as missing."""
    cdef Py_ssize_t i, j, unseen = 0
    case[0] = Case(size=row.size, features=row.columns, codes=codes, zeros=NULL)
    for i in range(row.size):
        codes[i] = level_of(&naive.coder, feature_at(case, i), row.values[i])
        unseen += codes[i] == UNSEEN
        codes[i] = max(codes[i], <int>MISSING)
    if row.columns != NULL:
        case.zeros, unseen = &naive.zeros, unseen + naive.unseen_at_zero
        for i in range(row.size if naive.unseen_at_zero else 0):
            j = row.columns[i]
            unseen -= level_of(&naive.coder, j, 0) == UNSEEN
    return unseen > 0


cdef inline void add_dense(
    const Model* model, const Terms* terms, const int* codes, double* sums
) noexcept nogil:
    """A few sums at a time stay in registers across the features. The last few overrun."""
    cdef const double* prior = terms.table + model.starts[model.features] * terms.width
    cdef const double* row
    cdef double held[LANES]
    cdef Py_ssize_t j, i, c = 0
    while c < terms.width:
        for i in range(LANES):
            held[i] = prior[c + i]
        for j in range(model.features):
            row = terms.table + (model.starts[j] + 1 + codes[j]) * terms.width + c
            for i in range(LANES):
                held[i] += row[i]
        for i in range(LANES):
            sums[c + i] = held[i]
        c += LANES


cdef void add_sparse(
    const Naive* naive, const Terms* terms, const Case* case, double* sums, double* infinite
) noexcept nogil:
    """Each stored value takes the place of a zero. Infinite terms are counted, not subtracted."""
    cdef const double* old
    cdef const double* new
    cdef Py_ssize_t i, j, c, first
    for c in range(terms.width):
        sums[c], infinite[c] = terms.at_zero[c], terms.infinite_at_zero[c]
    for i in range(case.size):
        j = case.features[i]
        first = naive.model.starts[j] + 1
        old = terms.table + (first + max(level_of(&naive.coder, j, 0), <int>MISSING)) * terms.width
        new = terms.table + (first + case.codes[i]) * terms.width
        for c in range(terms.width):
            sums[c] += new[c] - (old[c] if old[c] > -INFINITY else 0.0)
            infinite[c] -= 0.0 if old[c] > -INFINITY else 1.0
    for c in range(terms.width):
        sums[c] = -INFINITY if infinite[c] else sums[c]


cdef inline void add_terms(
    const Naive* naive, const Terms* terms, const Case* case, Workspace* work
) noexcept nogil:
    """The sums begin at `work.strong`."""
    if case.features == NULL:
        add_dense(&naive.model, terms, case.codes, work.strong)
    else:
        add_sparse(naive, terms, case, work.strong, work.infinite)


cdef void undominated(
    const Naive* naive, const Case* case, const double* log_weights, Workspace* work,
    unsigned char* kept,
) noexcept nogil:
    cdef Py_ssize_t c, rival, i, width = naive.model.classes
    cdef double doubt, at_s, bar = -INFINITY
    cdef bint lacks_conservative = False
    for i in range(case.size if naive.any_conservative else 0):
        if naive.model.conservative[feature_at(case, i)] and case.codes[i] < 0:
            lacks_conservative = True
    add_terms(naive, &naive.logs, case, work)
    for c in range(width):
        work.strong[c] += log_weights[c]
        work.bare[c] += log_weights[c]
        work.most[c] += log_weights[c]
        bar = max(bar, min(work.strong[c], work.bare[c]))
    for c in range(width):
        doubt = ROUNDING * (naive.model.features + fabs(work.most[c]) + 100)
        kept[c] = not bar - work.most[c] > doubt
        if not kept[c]:
            continue
        for rival in range(width):
            if rival == c or work.strong[rival] == -INFINITY:
                continue
            # The sums bound the margin at both ends of z, unless a worst level has to be chosen.
            at_s = NAN if lacks_conservative else work.bare[rival] - work.most[c]
            if lacks_conservative or (at_s > doubt and work.strong[rival] - work.bare[c] > doubt):
                work.pair.case, work.pair.first, work.pair.second = case, rival, c
                work.pair.head_start = log_weights[rival] - log_weights[c]
                if dominates(&work.pair, at_s, doubt):
                    kept[c] = False
                    break


cdef void log_sums_of_others(const double* logs, Py_ssize_t size, double* out) noexcept nogil:
    cdef Py_ssize_t c, top = 0
    cdef double second = -INFINITY, rest = 0
    for c in range(1, size):
        second = max(second, min(logs[c], logs[top]))
        if logs[c] > logs[top]:
            top = c
    for c in range(size):
        if c != top and logs[c] > -INFINITY:
            rest += exp(logs[c] - second)
    for c in range(size):
        out[c] = second + log(rest)
        if c != top and logs[top] > -INFINITY:
            out[c] = logs[top] + log(
                1 + max(rest * exp(second - logs[top]) - exp(logs[c] - logs[top]), 0.0)
            )


cdef void enclose(
    const Naive* naive, const Case* case, bint has_unseen, Workspace* work, double* lower,
    double* upper,
) noexcept nogil:
    """With a separate IDM for each class and feature, which holds every prior of the joint one."""
    cdef const Model* model = &naive.model
    cdef Py_ssize_t c, width = model.classes
    cdef double* least = work.strong
    cdef double* most = work.most
    add_terms(naive, &naive.logs, case, work)
    for c in range(width):
        least[c] += -INFINITY if has_unseen else log(model.n[c]) - log(model.n[c] + model.s)
    log_sums_of_others(most, width, lower)
    log_sums_of_others(least, width, upper)
    if width == 1:  # the rival is a class without data
        lower[0] = log(naive.unseen_strength)
    for c in range(width):
        lower[c] = 1 / (1 + exp(lower[c] - least[c])) if lower[c] > -INFINITY else 1
        upper[c] = max(1 / (1 + exp(upper[c] - most[c])), lower[c])


cdef void posterior(
    const Naive* naive, const Case* case, Workspace* work, double* out
) noexcept nogil:
    cdef Py_ssize_t c, width = naive.model.classes
    cdef double* sums = work.strong
    cdef double top = -INFINITY, total = 0
    add_terms(naive, &naive.bayes, case, work)
    for c in range(width):
        top = max(top, sums[c])
    for c in range(width):
        sums[c] = exp(sums[c] - top)
        total += sums[c]
    for c in range(width):
        out[c] = sums[c] / total


cdef bint task(void* context, Py_ssize_t start, Py_ssize_t stop, Scratch* own) noexcept nogil:
    cdef double* scratch = <double*>own.kept
    cdef const Prediction* job = <Prediction*>context
    cdef const Naive* naive = job.naive
    cdef Py_ssize_t i, width = naive.model.classes
    cdef Workspace work = workspace_in(naive, scratch)
    cdef Case case
    cdef bint has_unseen
    for i in range(start, stop):
        if naive.model.features * width > 500 and stopping():
            break
        has_unseen = read_case(naive, row_at(job.cells, i), work.codes, &case)
        if job.sets != NULL and has_unseen:
            memset(job.sets + i * width, True, width)
        elif job.sets != NULL:
            undominated(naive, &case, job.log_weights, &work, job.sets + i * width)
        elif job.upper == NULL:
            posterior(naive, &case, &work, job.lower + i * width)
        else:
            enclose(naive, &case, has_unseen, &work, job.lower + i * width, job.upper + i * width)
    return False


cdef Prediction prediction(Tables tables, Block block) except *:
    if block.is_sparse:
        tables.prepare_sparse()
    return Prediction(
        naive=&tables.naive, cells=&block.cells, log_weights=NULL, sets=NULL, lower=NULL, upper=NULL
    )


cdef int run(Prediction* job) except -1:
    cdef double row_ns = mean_row_size(job.cells) * job.naive.model.classes + 20
    return run_parallel(task, job, job.cells.height, row_ns, workspace_size(job.naive))


def probabilities(Tables tables, Block block):
    cdef Prediction job = prediction(tables, block)
    result = np.empty((block.cells.height, tables.naive.model.classes))
    cdef double[:, ::1] out = result
    job.lower = &out[0, 0]
    run(&job)
    return result


def intervals(Tables tables, Block block):
    cdef Prediction job = prediction(tables, block)
    result = np.empty((2, block.cells.height, tables.naive.model.classes))
    cdef double[:, :, ::1] out = result
    job.lower, job.upper = &out[0, 0, 0], &out[1, 0, 0]
    run(&job)
    return result


def sets(Tables tables, Block block, const double[::1] log_weights):
    """The classes that are undominated once their probabilities are weighted."""
    cdef Prediction job = prediction(tables, block)
    result = np.empty((block.cells.height, tables.naive.model.classes), np.bool_)
    cdef unsigned char[:, ::1] out = result.view(np.uint8)
    job.sets, job.log_weights = &out[0, 0], &log_weights[0]
    run(&job)
    return result


def log_likelihoods(Tables tables, Block block):
    """The terms of naive Bayes for the first row, by feature and class."""
    cdef Row row = row_at(&block.cells, 0)
    cdef Py_ssize_t i, j
    cdef int[::1] codes = np.array(tables.held["small"][:, 0])
    for i in range(row.size):
        j = i if row.columns == NULL else row.columns[i]
        codes[j] = level_of(&tables.naive.coder, j, row.values[i])
    slots = tables.held["starts"][:row.width] + 1 + np.maximum(codes, MISSING)
    return np.asarray(tables.held["bayes"])[slots]
