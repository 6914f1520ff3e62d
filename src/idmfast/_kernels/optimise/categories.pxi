"""The rules of actions.pxi when the actions are the categories, and each pays 1 if it occurs.

One distribution gives a category its upper probability and another its lower one together. So a
category is beaten just if its upper bound is below some lower bound, and every rule is a bar that a
bound must reach. To be the most probable somewhere, a category at its upper bound t must also leave
no more than the others can hold without passing it: sum(min(upper, t)) >= 1.
"""

ctypedef struct CategoryRule:
    Rule rule
    bint limited  # whether the inputs are a LimitedMass, and not a FreeMass


cdef double least_peak(const double* upper, Py_ssize_t width) noexcept nogil:
    """The least t with sum(min(upper, t)) = 1, but for rounding; or else the greatest bound.

    Newton's method rises to it from below, and each pass but the last leaves a bound behind.
    """
    cdef double level = 0, greatest = 0
    cdef Py_ssize_t k, above, above_before = width + 1
    cdef DoubleDouble left
    for k in range(width):
        greatest = max(greatest, upper[k])
    while True:
        left, above = widen(1 - 4 * ROUNDING), 0
        for k in range(width):
            above += upper[k] > level
            accumulate(&left, 0 if upper[k] > level else -upper[k])
        if not 0 < above < above_before:
            return min(level, greatest)
        level, above_before = rounded(left) / above, above


cdef void choose_categories_item(Item* item) noexcept nogil:
    cdef const CategoryRule* asked = <CategoryRule*>item.context
    cdef const LimitedMass* limited = <LimitedMass*>item.inputs
    cdef Row row = (<FreeMass*>item.inputs).row
    cdef double s = limited.s if asked.limited else (<FreeMass*>item.inputs).s
    cdef unsigned char* kept = <unsigned char*>only_output(item)
    cdef const double* lower = row.values
    cdef double* upper = take(item.scratch, row.size)
    cdef double* doubts = take(item.scratch, row.size)  # as in `score`
    cdef Py_ssize_t i
    for i in range(row.size):
        if asked.limited:
            upper[i] = lower[i] + min(limited.room.values[i], s)
            doubts[i] = ROUNDING * (lower[i] + (limited.room.values[i] > 0))
        else:
            upper[i] = lower[i] + s
            doubts[i] = ROUNDING * upper[i]
    cdef const double* setting = lower
    cdef const double* meeting = upper
    if asked.rule == MAXIMAX:
        setting = upper
    elif asked.rule == MAXIMIN:
        meeting = lower
    cdef double bar = 0
    for i in range(row.size):
        bar = max(bar, setting[i] - doubts[i])
    if asked.rule == E_ADMISSIBILITY and asked.limited:
        bar = max(bar, least_peak(upper, row.size))
    if row.columns:  # the counts that are not stored are 0
        memset(kept, (0 if asked.rule == MAXIMIN else s) + ROUNDING * s >= bar, row.width)
    for i in range(row.size):
        kept[column_at(row, i)] = meeting[i] + doubts[i] >= bar


def choose_categories(rows, s, room, Py_ssize_t width, Rule rule):
    """Per category, whether the rule keeps it."""
    cdef CategoryRule asked = CategoryRule(rule=rule, limited=room is not None)
    cdef Batch batch = Batch((rows, room) if asked.limited else (rows,), (s,), flag_words(width))
    batch.context = &asked
    flags = batch.by_items(choose_categories_item, 20 + 3 * row_length(rows) + 0.05 * width)
    return as_flags(flags, width)
