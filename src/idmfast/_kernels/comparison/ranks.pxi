"""Draws of the least and the greatest member of a rank test, in one pass over its levels.

A level holds the observations of one rank: some for `a`, and some for `b`. With Gamma weights that
sum to A and B, let C sum the products in which a's level is the higher, and half of those within
a level. Independent samples give a's share of the known pairs as C / (A B).

Paired differences are ranked by size, and are for `a` if positive. A sum of two has the sign of
the larger, so the share is (A^2 + 2 C) / (A + B)^2. Zeros give half their weight to each side.
"""

ctypedef struct Level:
    Py_ssize_t for_a, for_b

ctypedef struct RankDraws:
    const Level* levels  # of all tests, end to end
    const Py_ssize_t* starts
    const Py_ssize_t* zeros
    const double* strengths  # two for each test
    bint is_paired
    uint64_t seed
    Py_ssize_t first_draw, draws
    double* members  # by test, member and draw


cdef inline double prior_share(uint64_t stream, double s, double data) noexcept nogil:
    cdef double prior = gamma_variate(&stream, s)
    return prior / (prior + data)


cdef Bounds draw_members(const RankDraws* job, Py_ssize_t test, Py_ssize_t draw) noexcept nogil:
    cdef uint64_t stream = stream_of(job.seed, job.first_draw + draw)
    cdef double total_a = weight_of(&stream, job.zeros[test]) / 2
    cdef double total_b = total_a, crossed = total_a * total_a / 2
    cdef double weight_a, weight_b, wins, pairs
    cdef Py_ssize_t k
    for k in range(job.starts[test], job.starts[test + 1]):
        weight_a = weight_of(&stream, job.levels[k].for_a)
        weight_b = weight_of(&stream, job.levels[k].for_b)
        crossed += weight_a * (total_b + weight_b / 2)
        total_a += weight_a
        total_b += weight_b
        if stopping_at(k - job.starts[test]):
            break
    if job.is_paired:
        wins = total_a * total_a + 2 * crossed
        total_a = total_b = total_a + total_b
    else:
        wins = crossed
    pairs = total_a * total_b
    if pairs == 0:
        return Bounds(0, 1)
    cdef double prior_a = prior_share(next_bits(&stream), job.strengths[2 * test], total_a)
    cdef double prior_b = prior_a
    if not job.is_paired:
        prior_b = prior_share(next_bits(&stream), job.strengths[2 * test + 1], total_b)
    cdef double won = min(wins / pairs, 1.0), known = (1 - prior_a) * (1 - prior_b)
    # The prior's weight is positive however far it underflows, so neither member equals `won`.
    # That decides the tails at 0, 1/2 and 1 when all pairs are lost, tied or won.
    return Bounds(
        min(won * known, nextafter(won, 0)),
        max(won + (1 - won) * (prior_a + prior_b * (1 - prior_a)), nextafter(won, 1)),
    )


cdef bint draw_ranks(void* context, Py_ssize_t start, Py_ssize_t end, Scratch* _) noexcept nogil:
    cdef const RankDraws* job = <RankDraws*>context
    cdef Py_ssize_t item, test, draw
    cdef Bounds members
    for item in range(start, end):
        test, draw = item // job.draws, item % job.draws
        members = draw_members(job, test, draw)
        job.members[2 * test * job.draws + draw] = members.lower
        job.members[(2 * test + 1) * job.draws + draw] = min(members.upper, 1.0)
        if item % 64 == 63 and stopping():  # one test may be far longer than the mean
            break
    return False


def rank_draws(
    levels, starts, zeros, strengths, bint is_paired, uint64_t seed, Py_ssize_t first_draw,
    Py_ssize_t draws,
):
    """Of shape (tests, 2, draws). A draw depends only on its test, the seed and its number."""
    cdef list held = []
    cdef Py_ssize_t tests = len(zeros)
    members = np.empty((tests, 2, draws))
    cdef RankDraws job = RankDraws(
        levels=<Level*>contents(levels, cnp.NPY_INTP, held),
        starts=<Py_ssize_t*>contents(starts, cnp.NPY_INTP, held),
        zeros=<Py_ssize_t*>contents(zeros, cnp.NPY_INTP, held),
        strengths=<double*>contents(strengths, cnp.NPY_DOUBLE, held),
        is_paired=is_paired, seed=seed, first_draw=first_draw, draws=draws,
        members=<double*>contents(members, cnp.NPY_DOUBLE, held),
    )
    cdef double mean_levels = (job.starts[tests] - job.starts[0]) / <double>max(tests, 1)
    run_parallel(draw_ranks, &job, tests * draws, 80 + 10 * mean_levels, False, "draws")
    return members
